#include "explain/role/loop_calls.h"

#include "explain/role/goroutines.h"

bool ww_is_within_loop_call(struct ww_waits *waits, const struct ww_wait *sleep)
{
    const struct ww_thread_track *track = ww_track_of(waits->timeline, sleep->thread);
    const struct ww_turn *call = ww_timeline_turn(waits->timeline, sleep->turn);
    if (call)
        return (call->flags & WW_TURN_IS_LOOPS) && sleep->start < call->answered_at &&
               ww_rule_holds_up(ww_rule_of_call(waits, sleep->turn));
    if (!track->intervals.items[sleep->last].by_reply)
        return false;
    struct ww_index_range calls = ww_track_calls(track, ww_wait_window(sleep));
    return calls.first < calls.after;
}

bool ww_call_or_wait_around(struct ww_waits *waits, size_t thread, int64_t time,
                            struct ww_wait *wait)
{
    if (!ww_wait_around(waits, thread, time, wait))
        return false;
    if (wait->is_stretch || !ww_is_within_loop_call(waits, wait))
        return true;
    int64_t end = wait->turn ? ww_timeline_turn(waits->timeline, wait->turn)->answered_at : 0;
    struct ww_index_range calls =
        ww_track_calls(ww_track_of(waits->timeline, thread),
                       wait->turn ? (struct ww_window){end - 1, end} : ww_wait_window(wait));
    for (size_t i = calls.after; i-- > calls.first;) {
        struct ww_wait call = ww_wait_of_call(waits, thread, i);
        if ((!wait->turn || call.turn == wait->turn) &&
            ww_window_holds(ww_wait_window(&call), time)) {
            *wait = call;
            break;
        }
    }
    return true;
}

bool ww_wait_spanning(struct ww_waits *waits, size_t thread, struct ww_window window,
                      struct ww_wait *wait)
{
    struct ww_index_range calls = ww_track_calls(ww_track_of(waits->timeline, thread),
                                                 (struct ww_window){window.end - 1, window.end});
    for (size_t i = calls.first; i < calls.after; i++) {
        *wait = ww_wait_of_call(waits, thread, i);
        if (ww_same_window(ww_wait_window(wait), window))
            return true;
    }
    struct ww_index_range goroutines = ww_goroutine_waits_of(waits->timeline, thread);
    for (size_t i = goroutines.first; i < goroutines.after; i++)
        if (ww_goroutine_is_held_up(waits->timeline, thread, i, wait) &&
            ww_same_window(ww_wait_window(wait), window))
            return true;
    return ww_wait_around(waits, thread, window.start, wait) &&
           ww_same_window(ww_wait_window(wait), window);
}
