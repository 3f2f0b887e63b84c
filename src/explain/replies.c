#include "explain/replies.h"

#include "explain/wakers.h"

#include <strings.h>

static const struct ww_object *socket_of(const struct ww_timeline *timeline,
                                         const struct ww_wait *wait)
{
    const struct ww_object *object =
        ww_object_at(&timeline->tables->objects, ww_wait_object(timeline, wait));
    return object && object->kind == WW_OBJECT_SOCKET ? object : NULL;
}

static bool is_ended_by_kernel(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    const struct ww_track_interval *ending = ww_wait_ending(timeline, wait);
    return ending->waker_kind == WW_WAKER_INTERRUPT ||
           (ending->waker_kind == WW_WAKER_THREAD &&
            ww_timeline_thread(timeline, ending->waker)->in_kernel);
}

bool ww_awaits_delayed_ack(struct ww_waits *waits, const struct ww_wait *wait)
{
    /* Linux delays an ACK by 40 ms, which its timer rounds up by a tick of at most 10 ms. The wait
     * begins a little after the timer was set. */
    enum { SHORTEST_NS = 35000000, LONGEST_NS = 55000000, SILENCE_NS = 30000000 };
    const struct ww_timeline *timeline = waits->timeline;
    int64_t length = wait->end - wait->start;
    const struct ww_object *socket =
        length >= SHORTEST_NS && length <= LONGEST_NS ? socket_of(timeline, wait) : NULL;
    if (!socket || !socket->name || wait->call || !is_ended_by_kernel(timeline, wait) ||
        strcasecmp(ww_timeline_text(timeline, socket->name), "tcp") != 0)
        return false;
    /* A peer that slept through the packet's arrival did not send it then. */
    const struct ww_thread_track *peer = &timeline->tracks.items[ww_other_end(waits, wait)];
    size_t index = ww_track_find(peer, wait->end - 1);
    return peer != timeline->tracks.items && index < peer->intervals.count &&
           peer->intervals.items[index].state == WW_SLEEPING &&
           peer->intervals.items[index].start <= wait->end - SILENCE_NS;
}

/* Whether the thread went back to its event loop, or to waiting for work, in the window. */
static bool turns_away(struct ww_waits *waits, uint32_t thread, struct ww_window window)
{
    enum { REACH = 256 };
    const struct ww_thread_track *track = &waits->timeline->tracks.items[thread];
    struct ww_index_range range = ww_track_range(track, window);
    for (size_t i = range.first; i < WW_MIN(range.after, range.first + REACH); i++) {
        if (track->intervals.items[i].state != WW_SLEEPING)
            continue;
        struct ww_wait sleep = ww_single_wait(track, thread, i);
        enum ww_wait_kind kind = ww_evidence_at(waits, track, i);
        if (!ww_kind_holds_up(kind) &&
            (kind != WW_KIND_TIMER || ww_is_poll(waits->timeline, &sleep)))
            return true;
    }
    return false;
}

bool ww_awaits_rest_of_reply(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_object *socket = socket_of(timeline, wait);
    if (!socket || socket->side != WW_SIDE_CONNECTED)
        return false;
    if (ww_awaits_delayed_ack(waits, wait))
        return true;
    const struct ww_thread_track *track = &timeline->tracks.items[wait->thread];
    size_t before = ww_adjacent_wait(track, wait->first, -1);
    struct ww_wait call = ww_single_wait(track, wait->thread, before);
    const struct ww_track_interval *head = ww_wait_ending(timeline, &call);
    const struct ww_track_interval *rest = ww_wait_ending(timeline, wait);
    /* A subscriber also reads on after a reply, but its server has then turned to other things. */
    return before != wait->first && socket_of(timeline, &call) == socket &&
           ww_evidence_at(waits, track, before) == WW_KIND_CALL &&
           head->waker_kind == WW_WAKER_THREAD && rest->waker_kind == WW_WAKER_THREAD &&
           head->waker == rest->waker && !is_ended_by_kernel(timeline, wait) &&
           !turns_away(waits, rest->waker, (struct ww_window){call.end, wait->end});
}

bool ww_sleeps_through_call(const struct ww_timeline *timeline, const struct ww_thread_track *track,
                            struct ww_index_range sleeps)
{
    enum { UNRECORDED_NS = 2000000 }; /* calls of under a millisecond have no record of their own */
    size_t last = sleeps.after - 1;
    struct ww_window sleep = {track->intervals.items[sleeps.first].start,
                              ww_track_end(track, last)};
    if (ww_window_length(sleep) < UNRECORDED_NS ||
        (ww_track_detail(timeline, track, sleeps.first)->site.flags & WW_WAIT_FOR_REPLY))
        return true;
    struct ww_index_range calls = ww_track_calls(track, sleep);
    for (size_t i = calls.first; i < calls.after; i++)
        if (track->extras->calls.items[i].start < sleep.start + UNRECORDED_NS)
            return true;
    return false;
}

bool ww_is_on_pushed_stream(struct ww_waits *waits, const struct ww_wait *call)
{
    enum { REACH = 64, FEWEST_PUSHES = 4 };
    const struct ww_thread_track *track = &waits->timeline->tracks.items[call->thread];
    uint32_t socket = ww_wait_object(waits->timeline, call);
    struct ww_wait last = ww_single_wait(track, call->thread, call->last);
    unsigned arrivals = 0;
    unsigned pushes = 0;
    if (ww_wait_ending(waits->timeline, &last)->state != WW_SLEEPING ||
        !ww_is_answered_for_another(waits, &last))
        return false;
    for (size_t i = call->last - WW_MIN(call->last, REACH);
         i < WW_MIN(call->last + (size_t)REACH, track->intervals.count); i++) {
        if (ww_track_detail(waits->timeline, track, i)->ready_object != socket)
            continue;
        struct ww_wait sleep = ww_single_wait(track, call->thread, i);
        arrivals++;
        pushes += ww_is_answered_for_another(waits, &sleep);
    }
    return pushes >= FEWEST_PUSHES && pushes * 4 >= arrivals * 3;
}
