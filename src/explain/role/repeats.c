/* Names all that makes classify.c look at a brief sleep's own time. test_repeats holds the two
 * together. */
#include "explain/role/repeats.h"

#include "explain/role/guesses.h"

/* Whether markers, requests or calls say what the thread is in the middle of. */
static bool has_context(const struct ww_thread_track *track)
{
    const struct ww_track_extras *extras = track->extras;
    return extras && (extras->spans.count || extras->binder_calls.count || extras->marks.count ||
                      extras->calls.count);
}

static bool may_await_call(const struct ww_timeline *timeline, const struct ww_wait *sleep)
{
    const struct ww_object *socket = ww_wait_on(timeline, sleep, WW_OBJECT_SOCKET);
    return (timeline->turns.count && socket && socket->side == WW_SIDE_CONNECTED) ||
           (ww_wait_ending(timeline, sleep)->by_packet &&
            !(timeline->facts.recorded & WW_RECORDED_OBJECTS));
}

static bool is_guessed_alone(struct ww_waits *waits, const struct ww_wait *sleep)
{
    if (ww_place_of(waits, sleep->detail))
        return false;
    const struct ww_site_profile *site = ww_site_of(waits, sleep->thread, sleep->last);
    return !site || !ww_shares_guess(sleep, site);
}

static bool may_be_retry(struct ww_waits *waits, const struct ww_thread_track *track, size_t index)
{
    while (index--)
        if (ww_state_in(track->intervals.items[index].state, WW_WAITING_STATES))
            return ww_may_resume(waits, track, index);
    return false;
}

bool ww_limit_to_repeats(struct ww_waits *waits, const struct ww_wait *wait,
                         struct ww_streak_limits *limits)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_thread_track *track = ww_track_of(timeline, wait->thread);
    const struct ww_track_interval *sleep = ww_wait_ending(timeline, wait);
    if (ww_wait_length(wait) >= WW_BRIEF_SLEEP_NS || sleep->state != WW_SLEEPING ||
        has_context(track) || sleep->by_signal || ww_may_resume(waits, track, wait->last) ||
        may_be_retry(waits, track, wait->last) || may_await_call(timeline, wait) ||
        is_guessed_alone(waits, wait))
        return false;
    limits->sleep_ns = WW_MIN(limits->sleep_ns, WW_BRIEF_SLEEP_NS - 1);
    /* A waker that is about to exit may be what the thread joins. */
    if (sleep->waker_kind == WW_WAKER_THREAD)
        limits->until = WW_MIN(limits->until, ww_exit_begins(timeline, sleep->waker));
    return true;
}
