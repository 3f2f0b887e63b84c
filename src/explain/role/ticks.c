#include "explain/role/ticks.h"

#include "explain/role/markers.h"

/* The wait from which the waker had just come. False if it had been at work for a while. */
static bool find_wakers_wait(struct ww_waits *waits, const struct ww_wait *wait,
                             struct ww_wait *wakers)
{
    enum { REACH = 16, LONGEST_RELAY_NS = 2000000 };
    uint32_t waker = ww_wait_waker(waits->timeline, wait);
    const struct ww_thread_track *track = ww_track_of(waits->timeline, waker);
    if (!waker || !track->intervals.count)
        return false;
    size_t index = ww_track_find(track, wait->end - 1);
    for (size_t back = 1; back < REACH && back <= index; back++) {
        if (!ww_state_in(track->intervals.items[index - back].state, WW_WAITING_STATES))
            continue;
        *wakers = ww_wait_at(waits, waker, index - back);
        return wait->end - wakers->end < LONGEST_RELAY_NS;
    }
    return false;
}

/* How long the timer ran whose end idle threads passed on to this wait; 0 if there is none. */
static int64_t length_of_tick(struct ww_waits *waits, struct ww_wait wait)
{
    enum { MOST_RELAYS = 3 };
    struct ww_wait wakers;
    for (int i = 0; i < MOST_RELAYS && find_wakers_wait(waits, &wait, &wakers);
         i++, wait = wakers) {
        if (ww_kind_holds_up(wakers.kind))
            break;
        if (ww_ends_by_timer(waits->timeline, ww_wait_ending(waits->timeline, &wakers)))
            return ww_wait_length(&wakers);
    }
    return 0;
}

bool ww_was_late_for_tick(struct ww_waits *waits, const struct ww_wait *wait, int64_t since)
{
    enum { MOST_MARKERS = 64 };
    const struct ww_thread_track *track = ww_track_of(waits->timeline, wait->thread);
    struct ww_window before = {since, wait->start};
    size_t after = ww_track_spans(track, before).after;
    int64_t tick_ns = after && since < wait->start ? length_of_tick(waits, *wait) : 0;
    for (int i = 0; tick_ns && after && i < MOST_MARKERS; i++) {
        const struct ww_span *span = &track->extras->spans.items[after - 1];
        while (span->parent)
            span = ww_span_parent(track, span);
        if (span->end <= since)
            break;
        if (!span->unfinished && span->end <= wait->start &&
            ww_window_overlap(before, span->start, span->end) > tick_ns &&
            !ww_marker_says_idle(waits->timeline, track, span))
            return true;
        after = (size_t)(span - track->extras->spans.items);
    }
    return false;
}
