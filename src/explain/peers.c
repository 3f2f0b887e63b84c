/* Finds the other threads that use what a thread waits on. */
#include "explain/wait.h"

enum use {
    AT_SOCKET,
    PEER_OF_SOCKET,
    READS_PIPE,
    ONLY_READER,
    WRITES_PIPE,
    THREAD_ON_OBJECT,
    THREAD_AT_STACK
};

static const uint32_t SEVERAL = UINT32_MAX; /* in place of a thread */

static uint64_t key_of(enum use use, uint32_t first, uint32_t second)
{
    return ww_hash_add(use, (uint64_t)first << 32 | second);
}

static bool note_wait(struct ww_waits *waits, uint32_t thread, const struct ww_wait_detail *detail)
{
    uint32_t id = ww_detail_object(detail);
    const struct ww_object *object = ww_object_at(&waits->timeline->tables->objects, id);
    bool ok = !detail->site.stack ||
              ww_map_put(&waits->users, key_of(THREAD_AT_STACK, thread, detail->site.stack), 1);
    if (!object)
        return ok;
    if (object->kind == WW_OBJECT_PIPE &&
        !(detail->site.flags & (WW_WAIT_FOR_ROOM | WW_WAIT_AMONG_OTHERS))) {
        uint64_t only = ww_map_get(&waits->users, key_of(ONLY_READER, id, 0));
        ok &= ww_map_put(&waits->users, key_of(ONLY_READER, id, 0),
                         only && only != thread ? SEVERAL : thread);
    }
    if (object->kind == WW_OBJECT_SOCKET && detail->site.holder)
        ok &= ww_map_put(&waits->users, key_of(PEER_OF_SOCKET, id, 0), detail->site.holder);
    if (object->kind == WW_OBJECT_SOCKET && object->local && object->remote)
        ok &= ww_map_put(&waits->users, key_of(AT_SOCKET, object->local, object->remote), thread);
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

static uint32_t look_up(struct ww_waits *waits, enum use use, uint32_t first, uint32_t second)
{
    const struct ww_timeline *timeline = waits->timeline;
    for (uint32_t thread = 1; !waits->users_known && thread < timeline->tracks.count; thread++) {
        const struct ww_thread_track *track = &timeline->tracks.items[thread];
        for (size_t i = 0, previous = 0; i < track->details.count; i++) {
            uint32_t detail = track->details.items[i];
            ww_pager_note(track->pager, WW_PAGER_STEP);
            waits->failed |= detail && !note_sender(waits, track, i);
            if (!detail || detail == previous)
                continue;
            waits->failed |= !note_wait(waits, thread, &timeline->details.items[detail]);
            previous = detail;
        }
    }
    waits->users_known = true;
    return (uint32_t)ww_map_get(&waits->users, key_of(use, first, second));
}

uint32_t ww_other_end(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    uint32_t id = ww_wait_object(timeline, wait);
    const struct ww_object *object = ww_object_at(&timeline->tables->objects, id);
    uint32_t user = 0;
    if (object && object->kind == WW_OBJECT_SOCKET) {
        user = look_up(waits, AT_SOCKET, object->remote, object->local);
        user = user ? user : look_up(waits, PEER_OF_SOCKET, id, 0);
    } else if (object && object->kind == WW_OBJECT_PIPE) {
        user = look_up(waits, wait->kind == WW_KIND_ROOM ? READS_PIPE : WRITES_PIPE, id, 0);
    }
    return user == wait->thread ? 0 : user;
}

bool ww_has_several_readers(struct ww_waits *waits, uint32_t id)
{
    const struct ww_object *object = ww_object_at(&waits->timeline->tables->objects, id);
    return object && object->kind == WW_OBJECT_PIPE &&
           look_up(waits, ONLY_READER, id, 0) == SEVERAL;
}

bool ww_thread_waits_like(struct ww_waits *waits, size_t thread, const struct ww_wait_site *site)
{
    /* A stack that ends in the C library, for lack of frame pointers, is any caller's. */
    enum { LIBRARY_FRAMES = 2 };
    struct ww_stack_reading reading = ww_read_stack(&waits->stacks, site->stack);
    bool tells = reading.code || ww_stack_depth(&waits->timeline->tables->stacks, site->stack) >
                                     reading.user_level + (size_t)LIBRARY_FRAMES;
    return (site->object && look_up(waits, THREAD_ON_OBJECT, (uint32_t)thread, site->object)) ||
           (tells && look_up(waits, THREAD_AT_STACK, (uint32_t)thread, site->stack));
}
