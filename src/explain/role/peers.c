#include "explain/role/peers.h"

#include "explain/role/markers.h"

#include <strings.h>

enum use {
    AT_SOCKET,
    PEER_OF_SOCKET,
    READS_PIPE,
    WRITES_PIPE,
    THREAD_ON_OBJECT,
    THREAD_AT_PLACE,
    LAST_IN_FUNCTION,
};

static uint64_t key_of(enum use use, uint32_t first, uint64_t second)
{
    return ww_hash_add((uint64_t)first << 8 | use, second);
}

static uint64_t key_of_socket(const struct ww_object *socket)
{
    return key_of(AT_SOCKET, 0, ww_ends_key(socket->network, socket->local, socket->remote));
}

static bool note_at_socket(struct ww_waits *waits, const struct ww_object *socket, uint32_t thread)
{
    uint64_t anywhere = ww_ends_key(0, socket->local, socket->remote);
    return ww_map_put(&waits->users, key_of_socket(socket), thread) &&
           (!socket->network || ww_socket_is_on_loopback(waits->timeline, socket) ||
            ww_map_put(&waits->users, key_of(AT_SOCKET, 0, anywhere), thread));
}

static bool note_wait(struct ww_waits *waits, uint32_t thread, uint32_t index)
{
    const struct ww_wait_detail *detail = &waits->timeline->details.items[index];
    uint32_t id = ww_detail_object(detail);
    const struct ww_object *object = ww_object_at(&waits->timeline->tables->objects, id);
    bool ok =
        !detail->site.stack ||
        ww_map_put(&waits->users, key_of(THREAD_AT_PLACE, thread, ww_place_of(waits, index)), 1);
    if (!object)
        return ok;
    if (object->kind == WW_OBJECT_SOCKET && detail->site.holder)
        ok &= ww_map_put(&waits->users, key_of(PEER_OF_SOCKET, id, 0), detail->site.holder);
    if (object->kind == WW_OBJECT_SOCKET && object->local && object->remote)
        ok &= note_at_socket(waits, object, thread);
    else if (object->kind == WW_OBJECT_PIPE)
        ok &= ww_map_put(
            &waits->users,
            key_of(detail->site.flags & WW_WAIT_FOR_ROOM ? WRITES_PIPE : READS_PIPE, id, 0),
            thread);
    /* A writer does not queue with the readers of its pipe. */
    if (detail->site.flags & WW_WAIT_FOR_ROOM)
        return ok;
    return ok && ww_map_put(&waits->users, key_of(THREAD_ON_OBJECT, thread, id), 1);
}

/* A peer that never has to wait on its end shows only by the packets that it sends. */
static bool note_sender(struct ww_waits *waits, const struct ww_thread_track *track, size_t index)
{
    const struct ww_track_interval *wait = &track->intervals.items[index];
    if (!wait->by_packet || wait->waker_kind != WW_WAKER_THREAD ||
        ww_timeline_thread(waits->timeline, wait->waker)->in_kernel)
        return true;
    uint32_t socket = ww_detail_object(ww_track_detail(waits->timeline, track, index));
    return ww_map_put(&waits->users, key_of(PEER_OF_SOCKET, socket, 0), wait->waker);
}

/* One that never waits at all shows by its reads and writes. */
static bool note_user(struct ww_waits *waits, const struct ww_connection *connection)
{
    const struct ww_object *socket =
        ww_object_at(&waits->timeline->tables->objects, connection->object);
    return connection->user <= ww_map_get(&waits->users, key_of_socket(socket)) ||
           note_at_socket(waits, socket, connection->user);
}

static uint64_t function_of(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_process *process = ww_timeline_thread(waits->timeline, wait->thread)->process;
    ww_stack stack = ww_wait_detail(waits->timeline, wait)->site.stack;
    return (uint64_t)(process ? process->index : 0) << 32 |
           ww_read_stack(&waits->stacks, stack).code;
}

static bool note_last_wait(struct ww_waits *waits, uint32_t thread)
{
    const struct ww_thread_track *track = ww_track_of(waits->timeline, thread);
    if (!track->details.count)
        return true;
    size_t index = ww_last_sleep_before_exit(waits->timeline, thread);
    /* That of a thread which was killed is the one that the signal ended. */
    if (index == track->intervals.count || !track->intervals.items[index].by_signal)
        index = track->intervals.count - 1;
    if (index >= track->details.count)
        return true;
    struct ww_wait last = ww_single_wait(track, thread, index);
    enum ww_rule rule = ww_evidence_of(waits, &last);
    return (rule != WW_NO_RULE && rule != WW_RULE_KNOWN_IDLE) ||
           ww_map_put(&waits->users, key_of(LAST_IN_FUNCTION, 0, function_of(waits, &last)),
                      thread);
}

/* `noted_for` has, by detail, the last thread that it was noted for. */
static bool note_waits(struct ww_waits *waits, uint32_t thread, uint32_t *noted_for)
{
    const struct ww_thread_track *track = ww_track_of(waits->timeline, thread);
    bool ok = note_last_wait(waits, thread);
    bool on_socket = false;
    for (size_t i = 0, previous = 0; i < track->details.count; i++) {
        uint32_t detail = track->details.items[i];
        ww_pager_note(track->pager, WW_PAGER_STEP);
        if (!detail || (detail == previous && !on_socket))
            continue;
        const struct ww_wait_detail *facts = &waits->timeline->details.items[detail];
        const struct ww_object *object =
            ww_object_at(&waits->timeline->tables->objects, ww_detail_object(facts));
        on_socket = object && object->kind == WW_OBJECT_SOCKET;
        ok &= !on_socket || note_sender(waits, track, i);
        /* A socket's peer is its latest holder, so only that is worth noting again. */
        if (detail != previous && (noted_for[detail] != thread || facts->site.holder))
            ok &= note_wait(waits, thread, detail);
        noted_for[detail] = thread;
        previous = detail;
    }
    return ok;
}

static void find_users(struct ww_waits *waits)
{
    const struct ww_timeline *timeline = waits->timeline;
    uint32_t *noted_for = calloc(timeline->details.count, sizeof *noted_for);
    waits->failed |= !noted_for;
    for (uint32_t thread = 1; noted_for && thread < timeline->tracks.count; thread++)
        waits->failed |= !note_waits(waits, thread, noted_for);
    for (size_t i = 0; i < timeline->connections.count; i++)
        waits->failed |= !note_user(waits, &timeline->connections.items[i]);
    free(noted_for);
    waits->users_known = true;
}

static uint32_t look_up(struct ww_waits *waits, enum use use, uint32_t first, uint64_t second)
{
    if (!waits->users_known)
        find_users(waits);
    return (uint32_t)ww_map_get(&waits->users, key_of(use, first, second));
}

/* In the order of ww_peer_of, which joins turns. */
static uint32_t user_of_other_end(struct ww_waits *waits, uint32_t id)
{
    const struct ww_objects *objects = &waits->timeline->tables->objects;
    const struct ww_object *near = ww_object_at(objects, id);
    const struct ww_object *far = ww_object_at(objects, ww_far_end(waits->timeline, id));
    uint32_t user =
        look_up(waits, AT_SOCKET, 0, ww_ends_key(near->network, near->remote, near->local));
    return user ? user
                : look_up(waits, AT_SOCKET, 0,
                          far ? ww_ends_key(far->network, far->local, far->remote)
                              : ww_ends_key(0, near->remote, near->local));
}

uint32_t ww_other_end(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    uint32_t id = ww_wait_object(timeline, wait);
    const struct ww_object *object = ww_object_at(&timeline->tables->objects, id);
    uint32_t user = 0;
    if (object && object->kind == WW_OBJECT_SOCKET) {
        user = user_of_other_end(waits, id);
        user = user ? user : look_up(waits, PEER_OF_SOCKET, id, 0);
    } else if (object && object->kind == WW_OBJECT_PIPE) {
        user = look_up(waits, wait->kind == WW_KIND_ROOM ? READS_PIPE : WRITES_PIPE, id, 0);
    }
    return user == wait->thread ? 0 : user;
}

bool ww_thread_waits_like(struct ww_waits *waits, size_t thread, uint32_t detail)
{
    const struct ww_wait_site *site = &waits->timeline->details.items[detail].site;
    return (site->object && look_up(waits, THREAD_ON_OBJECT, (uint32_t)thread, site->object)) ||
           (ww_stack_reaches_program(&waits->stacks, site->stack) &&
            look_up(waits, THREAD_AT_PLACE, (uint32_t)thread, ww_place_of(waits, detail)));
}

uint32_t ww_colleague_in_function(struct ww_waits *waits, const struct ww_wait *wait)
{
    uint32_t colleague = look_up(waits, LAST_IN_FUNCTION, 0, function_of(waits, wait));
    return colleague == wait->thread ? 0 : colleague;
}

uint32_t ww_thread_with_tid(struct ww_waits *waits, int64_t tid, int64_t time)
{
    const struct ww_timeline *timeline = waits->timeline;
    if (!waits->by_tid.count)
        for (size_t i = timeline->tracks.count; i-- > 1;)
            waits->failed |=
                !ww_map_put(&waits->by_tid, (uint64_t)ww_timeline_thread(timeline, i)->tid, i);
    size_t index = tid > 0 ? (size_t)ww_map_get(&waits->by_tid, (uint64_t)tid) : 0;
    for (; index && index < timeline->tracks.count; index++) {
        const struct ww_thread *thread = ww_timeline_thread(timeline, index);
        if (thread->tid == tid && (thread->end == WW_NONE || thread->end > time))
            return (uint32_t)index;
    }
    return 0;
}

uint32_t ww_marked_holder(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_thread_track *track = &waits->timeline->tracks.items[wait->thread];
    if (!track->extras)
        return 0;
    const struct ww_span *call = ww_track_binder_call_at(track, wait->start);
    if (wait->kind == WW_KIND_CALL)
        return call ? call->server : 0;
    return wait->kind == WW_KIND_LOCK
               ? ww_thread_with_tid(waits, ww_read_marked_lock(waits->timeline, wait).owner_tid,
                                    wait->start)
               : 0;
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
    enum { SILENCE_NS = 30000000 };
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_object *socket =
        ww_is_ack_delay(ww_wait_length(wait)) ? ww_wait_on(timeline, wait, WW_OBJECT_SOCKET) : NULL;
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
