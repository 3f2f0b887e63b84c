#include "explain/role/owners.h"

enum { MOST_MARKS = 64 }; /* that are looked at around one */

uint32_t ww_request_of_mark(struct ww_waits *waits, const struct ww_turn_mark *mark)
{
    return mark->edge <= WW_ANSWERS_REQUEST ? mark->turn : ww_owner_of(waits, mark->turn).request;
}

static unsigned ways_of_serving(struct ww_waits *waits, size_t thread)
{
    if (!waits->owners.count && !waits->failed && waits->timeline->turns.count)
        ww_find_owners(waits);
    return ww_known_ways_of_serving(waits, thread);
}

bool ww_multiplexes(struct ww_waits *waits, size_t thread)
{
    return ways_of_serving(waits, thread) & WW_MULTIPLEXES;
}

bool ww_leaves_requests_to_workers(struct ww_waits *waits, size_t thread)
{
    return (ways_of_serving(waits, thread) & (WW_WORKERS_ANSWER | WW_OTHERS_ANSWER)) ==
           WW_WORKERS_ANSWER;
}

uint32_t ww_request_at(struct ww_waits *waits, size_t thread, int64_t time)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_thread_track *track = ww_track_of(timeline, thread);
    if (!ww_track_mark(track, 0))
        return 0;
    size_t after = ww_mark_after(waits, track, time);
    const struct ww_turn_mark *last = ww_track_mark(track, after - 1);
    uint32_t request = last ? ww_request_of_mark(waits, last) : 0;
    if (ww_is_unanswered(timeline, request, time))
        return request;
    const struct ww_turn_mark *next = ww_track_mark(track, after);
    request = next && !ww_is_read_mark(next) ? ww_request_of_mark(waits, next) : 0;
    return ww_is_unanswered(timeline, request, time) &&
                   ww_timeline_turn(timeline, request)->read_at <= time
               ? request
               : 0;
}

/* A call from before the recording has no mark, and its thread is not known. */
static uint32_t find_listed_call(const struct ww_timeline *timeline, uint32_t object, int64_t time)
{
    uint32_t number =
        object < timeline->listed_calls.count ? timeline->listed_calls.items[object] : 0;
    return number && ww_timeline_turn(timeline, number)->end > time ? number : 0;
}

uint32_t ww_call_of_wait(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_thread_track *track = ww_track_of(timeline, wait->thread);
    const struct ww_object *socket = ww_wait_on(timeline, wait, WW_OBJECT_SOCKET);
    if (!socket || socket->side != WW_SIDE_CONNECTED)
        return 0;
    uint32_t object = ww_wait_object(timeline, wait);
    size_t after = ww_mark_after(waits, track, wait->start);
    /* The thread that reads a reply need not be the one that asked. */
    for (size_t i = 0; i < 2 * MOST_MARKS; i++) {
        const struct ww_turn_mark *mark =
            ww_track_mark(track, i % 2 ? after + i / 2 : after - 1 - i / 2);
        const struct ww_turn *call =
            mark && mark->edge > WW_ANSWERS_REQUEST ? ww_timeline_turn(timeline, mark->turn) : NULL;
        if (call && ww_turn_connection(timeline, call)->object == object &&
            call->start < wait->end && call->end > wait->start)
            return mark->turn;
    }
    return find_listed_call(timeline, object, wait->start);
}
