#include "explain/role/evidence.h"

#include "explain/role/goroutines.h"
#include "explain/role/markers.h"

static enum ww_rule rule_of_object(const struct ww_object *object)
{
    if (!object)
        return WW_NO_RULE;
    if (object->kind == WW_OBJECT_CHILD)
        return WW_RULE_CHILD;
    if (object->kind == WW_OBJECT_TIMER)
        return WW_RULE_TIMER;
    bool serves = object->side == WW_SIDE_ACCEPTED || object->side == WW_SIDE_LISTENING;
    return serves || object->kind == WW_OBJECT_DEVICE ? WW_RULE_KNOWN_IDLE : WW_NO_RULE;
}

/* Other devices make a writer wait in order to set its pace, as a sound card does. */
static bool writes_to_terminal(const struct ww_timeline *timeline, const struct ww_wait_site *site)
{
    const struct ww_object *object = ww_object_at(&timeline->tables->objects, site->object);
    if (!object || object->kind != WW_OBJECT_DEVICE || !object->name || !site->call)
        return false;
    const char *path = ww_timeline_text(timeline, object->name);
    return strstr(ww_timeline_text(timeline, site->call), "write") &&
           (strstr(path, "/pts/") || strstr(path, "/tty") || strstr(path, "/console"));
}

enum ww_mechanism ww_mechanism_at(struct ww_waits *waits, uint32_t detail)
{
    const struct ww_wait_site *site = &waits->timeline->details.items[detail].site;
    const struct ww_object *object = ww_object_at(&waits->timeline->tables->objects, site->object);
    if (object && object->kind == WW_OBJECT_MECHANISM)
        return (enum ww_mechanism)object->identity;
    return (site->reason && !site->stack ? ww_read_site(&waits->stacks, site)
                                         : ww_read_stack(&waits->stacks, site->stack))
        .mechanism;
}

static enum ww_rule rule_of_detail(struct ww_waits *waits, const struct ww_wait_detail *detail)
{
    static const enum ww_rule by_meaning[] = {
        [WW_MEANS_LOCK] = WW_RULE_LOCK,      [WW_MEANS_ROOM] = WW_RULE_FULL,
        [WW_MEANS_CALL] = WW_RULE_CALL,      [WW_MEANS_DISK] = WW_RULE_DISK,
        [WW_MEANS_TIMER] = WW_RULE_TIMER,    [WW_MEANS_CHILD] = WW_RULE_CHILD,
        [WW_MEANS_IDLE] = WW_RULE_KNOWN_IDLE};
    unsigned flags = detail->site.flags;
    enum ww_mechanism mechanism =
        ww_mechanism_at(waits, (uint32_t)(detail - waits->timeline->details.items));
    if (mechanism)
        return ww_mechanisms[mechanism].link == WW_HOLDS ? WW_RULE_LOCK : WW_RULE_UNINTERRUPTIBLE;
    enum ww_meaning meaning = ww_read_site(&waits->stacks, &detail->site).meaning;
    /* A lock's flag outranks a sleep, since some programs poll for a file lock. */
    if ((flags & WW_WAIT_FOR_LOCK) && meaning != WW_MEANS_IDLE)
        return WW_RULE_LOCK;
    if (meaning)
        return by_meaning[meaning];
    /* Another descriptor may have ended a poll, and then the wait was not for this one. */
    bool for_other = detail->ready_object && detail->ready_object != detail->site.object;
    if ((!for_other && (flags & WW_WAIT_FOR_ROOM)) ||
        writes_to_terminal(waits->timeline, &detail->site))
        return WW_RULE_FULL;
    if (!for_other && (flags & WW_WAIT_FOR_REPLY))
        return WW_RULE_CALL;
    return rule_of_object(
        ww_object_at(&waits->timeline->tables->objects, ww_detail_object(detail)));
}

enum ww_rule ww_detail_evidence(struct ww_waits *waits, uint32_t detail)
{
    if (!detail)
        return WW_NO_RULE;
    uint8_t *kept = WW_VEC_AT(&waits->evidence, detail);
    if (kept && *kept)
        return *kept - 1;
    enum ww_rule rule = rule_of_detail(waits, &waits->timeline->details.items[detail]);
    if (kept)
        *kept = (uint8_t)(rule + 1);
    return rule;
}

/* Whether a kernel worker ended the wait that had been idle in it, until the disk woke it. */
static bool is_ended_for_disk(const struct ww_timeline *timeline,
                              const struct ww_thread_track *track, size_t index)
{
    enum { REACH = 32 }; /* interrupts cut a slice into several intervals */
    const struct ww_track_interval *wait = &track->intervals.items[index];
    if (wait->waker_kind != WW_WAKER_THREAD)
        return false;
    const struct ww_thread_track *worker = &timeline->tracks.items[wait->waker];
    size_t at = ww_track_find(worker, ww_track_end(track, index));
    for (size_t back = 1; back < REACH && back <= at; back++) {
        const struct ww_track_interval *before = &worker->intervals.items[at - back];
        if (ww_state_in(before->state, WW_WAITING_STATES))
            return (before->flags & WW_WAIT_FOR_WORK) && before->waker_kind == WW_WAKER_IO &&
                   ww_track_end(worker, at - back) > wait->start;
    }
    return false;
}

enum ww_rule ww_evidence_at(struct ww_waits *waits, const struct ww_thread_track *track,
                            size_t index)
{
    const struct ww_track_interval *wait = &track->intervals.items[index];
    /* A thread that was born as the recorder started seems never to have run, until it is listed.
     */
    if ((wait->flags & WW_WAIT_FOR_WORK) &&
        !ww_track_detail(waits->timeline, track, index)->site.call)
        return WW_RULE_KNOWN_IDLE;
    /* Windows and Apple's systems suspend whole programs that are not in use. */
    if (wait->state == WW_STOPPED)
        return waits->timeline->facts.higher_priority_wins ? WW_RULE_KNOWN_IDLE : WW_RULE_STOPPED;
    /* Linux's io_uring marks its sleeps so, whatever they are for. */
    if ((wait->flags & WW_WAIT_FOR_IO) &&
        (wait->state != WW_SLEEPING || !(waits->timeline->facts.recorded & WW_RECORDED_OBJECTS)))
        return WW_RULE_DISK;
    if (wait->by_reply &&
        ww_sleeps_through_call(waits->timeline, track, (struct ww_index_range){index, index + 1}))
        return WW_RULE_CALL;
    uint32_t detail = ww_track_detail_index(track, index);
    enum ww_rule rule = ww_detail_evidence(waits, detail);
    if (wait->state == WW_BLOCKED &&
        (wait->waker_kind == WW_WAKER_IO || is_ended_for_disk(waits->timeline, track, index)))
        return WW_RULE_DISK;
    /* A page fault or a lock in the kernel can interrupt any call; vfork waits uninterruptibly. */
    if (wait->state == WW_BLOCKED)
        return rule == WW_NO_RULE || rule == WW_RULE_CALL || rule == WW_RULE_FULL ||
                       rule == WW_RULE_TIMER ||
                       (rule == WW_RULE_KNOWN_IDLE &&
                        waits->timeline->details.items[detail].site.call)
                   ? WW_RULE_UNINTERRUPTIBLE
                   : rule;
    if (rule == WW_NO_RULE && track->extras &&
        (track->extras->spans.count || track->extras->binder_calls.count))
        rule = ww_marked_rule(waits->timeline, track, index);
    if (rule != WW_NO_RULE)
        return rule;
    if ((wait->flags & WW_WAIT_FOR_TIMER) || ww_ends_by_timer(waits->timeline, wait))
        return WW_RULE_TIMER;
    /* Asynchronous IO sleeps interruptibly, as does all IO on Windows. */
    return wait->waker_kind == WW_WAKER_IO && detail ? WW_RULE_DISK : WW_NO_RULE;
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

static uint64_t nameless_place(uint64_t key)
{
    return ww_hash_add(key, 0) << 2 | 1;
}

static bool is_on_pipe(const struct ww_timeline *timeline, const struct ww_wait_site *site)
{
    const struct ww_object *object = ww_object_at(&timeline->tables->objects, site->object);
    return object && object->kind == WW_OBJECT_PIPE && !(site->flags & WW_WAIT_AMONG_OTHERS);
}

/* Without a function of the program's, the frames themselves stand for the place. Generated code
 * has other frames each time that it is compiled, so only those further in count. */
static uint64_t place_of_stack(struct ww_waits *waits, const struct ww_wait_site *site)
{
    const struct ww_stacks *stacks = &waits->timeline->tables->stacks;
    struct ww_stack_reading reading = ww_read_stack(&waits->stacks, site->stack);
    size_t depth = ww_stack_depth(stacks, site->stack);
    uint64_t place = (uint64_t)ww_site_call(stacks, site) << 4 | reading.meaning;
    if (reading.code)
        return (uint64_t)reading.code << 32 | (uint32_t)(place << 2) | WW_PLACE_NAMES_CODE;
    /* An interpreter reads one pipe through several of its own functions, as it warms up. */
    if (is_on_pipe(waits->timeline, site))
        return nameless_place(place);
    for (size_t level = reading.user_level < depth ? reading.user_level : 0; level < depth;
         level++) {
        const struct ww_frame *frame = ww_stack_frame(stacks, site->stack, level);
        if (frame->flags & WW_FRAME_JIT)
            return nameless_place(place);
        place = ww_hash_add(place, frame->function);
    }
    /* A stack that ends in the C library is any caller's. */
    return nameless_place(ww_hash_add(
        place, ww_stack_reaches_program(&waits->stacks, site->stack) ? 0 : site->stack_pointer));
}

/* A short wait may have no stack. It is then where the others with its stack pointer are. */
void ww_find_places(struct ww_waits *waits)
{
    const struct ww_timeline *timeline = waits->timeline;
    struct ww_map by_stack = {0};
    struct ww_map by_pointer = {0};
    waits->failed |= !WW_VEC_REACH(&waits->places, timeline->details.count - 1);
    for (int has_stack = 1; has_stack >= 0; has_stack--) {
        for (size_t i = 1; i < waits->places.count; i++) {
            const struct ww_wait_site *site = &timeline->details.items[i].site;
            uint64_t pointer = (uint64_t)site->stack_pointer << 32 | site->call;
            uint64_t key =
                ww_hash_add((uint64_t)site->stack << 1 | is_on_pipe(timeline, site), pointer);
            uint64_t *place = &waits->places.items[i];
            if (!has_stack && !site->stack && site->stack_pointer) {
                *place = ww_map_get(&by_pointer, pointer);
                *place = *place ? *place : nameless_place(pointer);
            } else if (has_stack && site->stack && !(*place = ww_map_get(&by_stack, key))) {
                *place = place_of_stack(waits, site);
                /* An interpreter has one stack pointer for many functions. */
                uint64_t other = ww_map_get(&by_pointer, pointer);
                bool is_shared =
                    other && other != *place && ((other | *place) & WW_PLACE_NAMES_CODE);
                waits->failed |=
                    !ww_map_put(&by_stack, key, *place) ||
                    !ww_map_put(&by_pointer, pointer, is_shared ? nameless_place(pointer) : *place);
            }
        }
    }
    ww_map_deinit(&by_stack);
    ww_map_deinit(&by_pointer);
}

bool ww_missed_a_timeout(struct ww_waits *waits, const struct ww_thread_track *track, size_t index)
{
    enum { REACH = 16 };
    if (track->intervals.items[index].open ||
        ww_detail_evidence(waits, ww_track_detail_index(track, index)) != WW_RULE_LOCK)
        return false;
    for (size_t back = 1; back <= WW_MIN(index, REACH); back++) {
        const struct ww_track_interval *before = &track->intervals.items[index - back];
        if (ww_state_in(before->state, WW_WAITING_STATES) && before->waker_kind != WW_WAKER_NONE)
            return ww_ends_by_timer(waits->timeline, before) &&
                   ww_place_at(waits, track, index - back) == ww_place_at(waits, track, index);
    }
    return false;
}

struct ww_wait_texts ww_describe_wait(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_wait_site *site = &ww_wait_detail(timeline, wait)->site;
    const struct ww_span *span =
        ww_track_span_at(&timeline->tracks.items[wait->thread], wait->start);
    const struct ww_goroutine_wait *goroutine = ww_wait_goroutine(timeline, wait);
    return (struct ww_wait_texts){
        ww_timeline_text(timeline, ww_site_call(&timeline->tables->stacks, site)),
        ww_object_text(&timeline->tables->objects, ww_wait_object(timeline, wait)),
        ww_timeline_text(timeline, goroutine ? ww_goroutine_code(timeline, goroutine->stack)
                                             : ww_read_stack(&waits->stacks, site->stack).code),
        ww_timeline_text(timeline, span ? span->name : 0)};
}
