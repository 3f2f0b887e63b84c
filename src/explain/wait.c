/* A wait's own evidence, and the joining of its retries. */
#include "explain/wait.h"

#include "explain/markers.h"
#include "explain/replies.h"
#include "explain/wakers.h"

const char *ww_wait_kind_name(enum ww_wait_kind kind)
{
    static const char *const names[] = {"cpu",       "disk",  "kernel", "lock",    "full",
                                        "stopped",   "call",  "thread", "starved", "span",
                                        "unclassed", "timer", "child",  "idle"};
    return names[kind];
}

void ww_waits_deinit(struct ww_waits *waits)
{
    for (size_t i = 0; i < waits->profiles.count; i++) {
        if (waits->profiles.items[i])
            free(waits->profiles.items[i]->sites.items);
        free(waits->profiles.items[i]);
    }
    free(waits->profiles.items);
    free(waits->evidence.items);
    ww_map_deinit(&waits->site_indices);
    ww_map_deinit(&waits->users);
    ww_map_deinit(&waits->by_tid);
    ww_stack_reader_deinit(&waits->stacks);
}

static enum ww_wait_kind kind_of_object(const struct ww_object *object)
{
    if (!object)
        return WW_KIND_DOUBTFUL;
    if (object->kind == WW_OBJECT_CHILD)
        return WW_KIND_CHILD;
    if (object->kind == WW_OBJECT_TIMER)
        return WW_KIND_TIMER;
    bool serves = object->side == WW_SIDE_ACCEPTED || object->side == WW_SIDE_LISTENING;
    return serves || object->kind == WW_OBJECT_DEVICE ? WW_KIND_IDLE : WW_KIND_DOUBTFUL;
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

static enum ww_wait_kind kind_of_detail(struct ww_waits *waits, const struct ww_wait_detail *detail)
{
    static const enum ww_wait_kind by_meaning[] = {
        [WW_MEANS_LOCK] = WW_KIND_LOCK,   [WW_MEANS_ROOM] = WW_KIND_ROOM,
        [WW_MEANS_CALL] = WW_KIND_CALL,   [WW_MEANS_DISK] = WW_KIND_DISK,
        [WW_MEANS_TIMER] = WW_KIND_TIMER, [WW_MEANS_CHILD] = WW_KIND_CHILD,
        [WW_MEANS_IDLE] = WW_KIND_IDLE};
    unsigned flags = detail->site.flags;
    enum ww_meaning meaning = ww_read_site(&waits->stacks, &detail->site).meaning;
    /* A lock's flag outranks a sleep, since some programs poll for a file lock. */
    if ((flags & WW_WAIT_FOR_LOCK) && meaning != WW_MEANS_IDLE)
        return WW_KIND_LOCK;
    if (meaning)
        return by_meaning[meaning];
    /* Another descriptor may have ended a poll, and then the wait was not for this one. */
    bool for_other = detail->ready_object && detail->ready_object != detail->site.object;
    if ((!for_other && (flags & WW_WAIT_FOR_ROOM)) ||
        writes_to_terminal(waits->timeline, &detail->site))
        return WW_KIND_ROOM;
    if (!for_other && (flags & WW_WAIT_FOR_REPLY))
        return WW_KIND_CALL;
    return kind_of_object(
        ww_object_at(&waits->timeline->tables->objects, ww_detail_object(detail)));
}

static enum ww_wait_kind detail_evidence(struct ww_waits *waits, uint32_t detail)
{
    if (!detail)
        return WW_KIND_DOUBTFUL;
    uint8_t *kept = WW_VEC_AT(&waits->evidence, detail);
    if (kept && *kept)
        return *kept - 1;
    enum ww_wait_kind kind = kind_of_detail(waits, &waits->timeline->details.items[detail]);
    if (kept)
        *kept = (uint8_t)(kind + 1);
    return kind;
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

enum ww_wait_kind ww_evidence_at(struct ww_waits *waits, const struct ww_thread_track *track,
                                 size_t index)
{
    const struct ww_track_interval *wait = &track->intervals.items[index];
    if (wait->flags & WW_WAIT_FOR_WORK)
        return WW_KIND_IDLE;
    /* Windows and Apple's systems suspend whole programs that are not in use. */
    if (wait->state == WW_STOPPED)
        return waits->timeline->facts.higher_priority_wins ? WW_KIND_IDLE : WW_KIND_STOPPED;
    if (wait->flags & WW_WAIT_FOR_IO)
        return WW_KIND_DISK;
    if (wait->by_reply &&
        ww_sleeps_through_call(waits->timeline, track, (struct ww_index_range){index, index + 1}))
        return WW_KIND_CALL;
    uint32_t detail = ww_track_detail_index(track, index);
    enum ww_wait_kind kind = detail_evidence(waits, detail);
    if (wait->state == WW_BLOCKED &&
        (wait->waker_kind == WW_WAKER_IO || is_ended_for_disk(waits->timeline, track, index)))
        return WW_KIND_DISK;
    /* A page fault or a lock in the kernel can interrupt any call; vfork waits uninterruptibly. */
    if (wait->state == WW_BLOCKED)
        return kind == WW_KIND_DOUBTFUL || kind == WW_KIND_CALL || kind == WW_KIND_ROOM ||
                       kind == WW_KIND_TIMER ||
                       (kind == WW_KIND_IDLE && waits->timeline->details.items[detail].site.call)
                   ? WW_KIND_KERNEL
                   : kind;
    if (kind == WW_KIND_DOUBTFUL && WW_UNLIKELY(track->extras))
        kind = ww_marked_kind(waits->timeline, track, index);
    if (kind != WW_KIND_DOUBTFUL)
        return kind;
    if ((wait->flags & WW_WAIT_FOR_TIMER) || ww_ends_by_timer(waits->timeline, wait))
        return WW_KIND_TIMER;
    if (WW_UNLIKELY(track->extras) && wait->waker_kind <= WW_WAKER_THREAD &&
        ww_is_marked_work(waits->timeline, track,
                          (struct ww_window){wait->start, ww_track_end(track, index)}))
        return WW_KIND_SPAN;
    /* Asynchronous IO sleeps interruptibly, as does all IO on Windows. */
    return wait->waker_kind == WW_WAKER_IO && detail ? WW_KIND_DISK : WW_KIND_DOUBTFUL;
}

/* Whether the wait at `later` goes on with the one at `earlier`, which was unanswered. */
static bool is_retry(const struct ww_timeline *timeline, const struct ww_thread_track *track,
                     size_t earlier, size_t later)
{
    const struct ww_track_interval *before = &track->intervals.items[earlier];
    const struct ww_wait_site *first = &ww_track_detail(timeline, track, earlier)->site;
    const struct ww_wait_site *second = &ww_track_detail(timeline, track, later)->site;
    const struct ww_object *object = ww_object_at(&timeline->tables->objects, first->object);
    uint64_t key = ww_site_key(timeline, track, earlier);
    /* A condition variable takes turns between two futex words. */
    return ww_may_resume(timeline, track, earlier) &&
           before->state == track->intervals.items[later].state && key &&
           key == ww_site_key(timeline, track, later) &&
           (first->object == second->object || (object && object->kind == WW_OBJECT_FUTEX));
}

size_t ww_adjacent_wait(const struct ww_thread_track *track, size_t index, int direction)
{
    /* A retry only looks at a flag or a clock, which takes far less than this. */
    enum { LONGEST_RUN_NS = 1000000, MOST_INTERVALS = 16 };
    int64_t ran = 0;
    size_t at = index + (size_t)direction;
    for (int steps = 0; at < track->intervals.count && steps < MOST_INTERVALS;
         steps++, at += (size_t)direction) {
        unsigned state = track->intervals.items[at].state;
        if (ww_state_in(state, WW_WAITING_STATES))
            return at;
        ran += state == WW_RUNNING ? ww_track_length(track, at) : 0;
        if (state == WW_UNKNOWN || ran > LONGEST_RUN_NS)
            break;
    }
    return index;
}

static struct ww_index_range with_retries(const struct ww_timeline *timeline,
                                          const struct ww_thread_track *track, size_t index)
{
    size_t first = index;
    size_t last = index;
    for (size_t next; (next = ww_adjacent_wait(track, last, 1)) != last &&
                      is_retry(timeline, track, last, next);)
        last = next;
    for (size_t previous; (previous = ww_adjacent_wait(track, first, -1)) != first &&
                          is_retry(timeline, track, previous, first);)
        first = previous;
    return (struct ww_index_range){first, last + 1};
}

static struct ww_wait queue_wait(const struct ww_thread_track *track, size_t thread, size_t index)
{
    size_t first = index;
    size_t last = index;
    while (first && track->intervals.items[first].moved)
        first--;
    while (last + 1 < track->intervals.count && track->intervals.items[last + 1].moved)
        last++;
    return ww_wait_over(track, thread, (struct ww_index_range){first, last + 1}, WW_KIND_CPU);
}

/* A thread whose only way to wait is uninterruptible, and which does little else, idles so. */
static bool idles_blocked(struct ww_waits *waits, size_t thread)
{
    enum { PERCENT_BLOCKED = 98 };
    const struct ww_thread_profile *profile = ww_profile_of(waits, thread);
    int64_t known = 0;
    for (size_t state = 0; state < WW_UNKNOWN; state++)
        known += profile->ns[state];
    return !profile->sleeps && profile->ns[WW_BLOCKED] / PERCENT_BLOCKED > known / 100;
}

bool ww_is_recorder_thread(const struct ww_timeline *timeline, size_t thread)
{
    const char *name = ww_timeline_name(timeline, thread);
    return timeline->facts.recorder_pid &&
           (ww_thread_pid(ww_timeline_thread(timeline, thread)) == timeline->facts.recorder_pid ||
            (name && strcmp(name, WW_FILE_HELPER_NAME) == 0));
}

/* A recorder holds its command back until it is ready. */
static bool is_ended_by_recorder(const struct ww_timeline *timeline,
                                 const struct ww_track_interval *wait)
{
    return wait->state == WW_SLEEPING && wait->waker_kind == WW_WAKER_THREAD &&
           ww_is_recorder_thread(timeline, wait->waker);
}

static enum ww_wait_kind classify(struct ww_waits *waits, const struct ww_thread_track *track,
                                  const struct ww_wait *wait)
{
    const struct ww_track_interval *ending = &track->intervals.items[wait->last];
    enum ww_wait_kind kind = ww_evidence_at(waits, track, wait->last);
    if (is_ended_by_recorder(waits->timeline, ending))
        return WW_KIND_IDLE;
    /* Where calls are recorded, a wait without one is a kernel thread's. */
    bool in_call = ww_wait_detail(waits->timeline, wait)->site.call;
    bool unnamed_device = ending->waker_kind == WW_WAKER_INTERRUPT && !ending->interrupt &&
                          !(ending->flags & WW_WAIT_NOT_FOR_IO);
    if (kind == WW_KIND_KERNEL && !in_call && !unnamed_device && idles_blocked(waits, wait->thread))
        return WW_KIND_IDLE;
    if ((kind == WW_KIND_CALL && ww_expects_no_reply(waits, wait->thread, wait->last)) ||
        (kind == WW_KIND_LOCK && ww_takes_turns(waits, wait)))
        return WW_KIND_IDLE;
    if (kind == WW_KIND_CHILD && ww_joins_in_mid_loop(waits, wait))
        return WW_KIND_THREAD;
    if (kind == WW_KIND_DOUBTFUL && wait->detail && ww_awaits_rest_of_reply(waits, wait))
        return WW_KIND_CALL;
    return kind == WW_KIND_DOUBTFUL ? ww_settle_doubt(waits, wait) : kind;
}

struct ww_wait ww_wait_at(struct ww_waits *waits, size_t thread, size_t index)
{
    const struct ww_thread_track *track = &waits->timeline->tracks.items[thread];
    if (ww_state_in(track->intervals.items[index].state, WW_QUEUED_STATES))
        return queue_wait(track, thread, index);
    struct ww_index_range single = {index, index + 1};
    struct ww_index_range range = ww_may_be_retried(waits, thread, index)
                                      ? with_retries(waits->timeline, track, index)
                                      : single;
    if (track->intervals.items[range.after - 1].by_reply &&
        !ww_sleeps_through_call(waits->timeline, track, range))
        range = single;
    struct ww_wait joined = ww_wait_over(track, thread, range, WW_KIND_DOUBTFUL);
    enum ww_wait_kind kind = classify(waits, track, &joined);
    if (kind <= WW_KIND_UNCLASSED)
        return ww_wait_over(track, thread, range, kind);
    /* The timeouts of an idle thread are its own timer's, and no part of a longer wait. */
    return ww_wait_over(track, thread, single, index == joined.last ? kind : WW_KIND_TIMER);
}

struct ww_wait ww_wait_of_call(struct ww_waits *waits, size_t thread, size_t call)
{
    const struct ww_thread_track *track = &waits->timeline->tracks.items[thread];
    const struct ww_track_call *made = &track->extras->calls.items[call];
    uint32_t last = (uint32_t)ww_track_find(track, made->end - 1);
    return (struct ww_wait){.start = made->start,
                            .end = made->end,
                            .thread = (uint32_t)thread,
                            .first = (uint32_t)ww_track_find(track, made->start),
                            .last = last,
                            .detail = ww_track_detail_index(track, last),
                            .call = (uint32_t)call + 1,
                            .kind = WW_KIND_CALL};
}

bool ww_exits_after(const struct ww_timeline *timeline, size_t thread, int64_t time)
{
    enum { LAST_INTERVALS = 16 };
    const struct ww_thread_track *track = &timeline->tracks.items[thread];
    if (ww_timeline_thread(timeline, thread)->end == WW_NONE)
        return false;
    size_t index = ww_track_find(track, time);
    if (index + LAST_INTERVALS < track->intervals.count)
        return false;
    for (; index < track->intervals.count; index++)
        if (track->intervals.items[index].state == WW_SLEEPING)
            return false;
    return true;
}

bool ww_is_broken_off(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    const struct ww_track_interval *ending = ww_wait_ending(timeline, wait);
    if (!ending->by_signal || ending->state != WW_SLEEPING || wait->call)
        return false;
    if (wait->kind == WW_KIND_LOCK || wait->kind == WW_KIND_ROOM || wait->kind == WW_KIND_CALL)
        return true;
    /* A child's end is a signal too, as is another thread's call of exit. Both may be awaited. */
    const struct ww_process *own = ww_timeline_thread(timeline, wait->thread)->process;
    const struct ww_process *sender = ending->waker_kind == WW_WAKER_THREAD
                                          ? ww_timeline_thread(timeline, ending->waker)->process
                                          : NULL;
    return sender && sender != own && ww_process_parent(sender) != own &&
           ww_exits_after(timeline, wait->thread, wait->end);
}

bool ww_is_poll(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    const char *call = ww_timeline_text(
        timeline, ww_site_call(&timeline->tables->stacks, &ww_wait_detail(timeline, wait)->site));
    return !call || strstr(call, "poll") || strstr(call, "select") || strstr(call, "io_uring");
}

static bool may_be_lock(const struct ww_wait *wait)
{
    return wait->kind == WW_KIND_THREAD || wait->kind == WW_KIND_UNCLASSED;
}

bool ww_may_share_queue(const struct ww_timeline *timeline, const struct ww_wait *a,
                        const struct ww_wait *b)
{
    const struct ww_stacks *stacks = &timeline->tables->stacks;
    const struct ww_wait_site *first = &ww_wait_detail(timeline, a)->site;
    const struct ww_wait_site *second = &ww_wait_detail(timeline, b)->site;
    bool alike =
        a->kind == WW_KIND_LOCK ? b->kind == WW_KIND_LOCK : may_be_lock(a) && may_be_lock(b);
    return alike && first->object == second->object &&
           ww_site_call(stacks, first) == ww_site_call(stacks, second);
}

struct ww_wait_texts ww_describe_wait(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_wait_site *site = &ww_wait_detail(timeline, wait)->site;
    const struct ww_span *span =
        ww_track_span_at(&timeline->tracks.items[wait->thread], wait->start);
    return (struct ww_wait_texts){
        ww_timeline_text(timeline, ww_site_call(&timeline->tables->stacks, site)),
        ww_object_text(&timeline->tables->objects, ww_wait_object(timeline, wait)),
        ww_timeline_text(timeline, ww_read_stack(&waits->stacks, site->stack).code),
        ww_timeline_text(timeline, span ? span->name : 0)};
}

/* Linux starts each of its own threads in this function, so it is near the end of their stacks. */
static bool begins_in_kernel(const struct ww_tables *tables, ww_stack stack)
{
    enum { REACH = 3 };
    size_t depth = ww_stack_depth(&tables->stacks, stack);
    for (size_t level = depth - WW_MIN(depth, REACH); level < depth; level++) {
        ww_name function = ww_stack_frame(&tables->stacks, stack, level)->function;
        if (strcmp(ww_names_text(&tables->names, function), "kthread") == 0)
            return true;
    }
    return false;
}

bool ww_is_kernel_thread(const struct ww_timeline *timeline, size_t thread)
{
    enum { KTHREADD = 2, INTERVALS = 64 };
    const struct ww_thread *known = ww_timeline_thread(timeline, thread);
    const struct ww_thread_track *track = &timeline->tracks.items[thread];
    const struct ww_process *parent = known->process ? ww_process_parent(known->process) : NULL;
    if (known->in_kernel || timeline->facts.higher_priority_wins ||
        (timeline->facts.recorded & WW_RECORDED_CGROUPS))
        return known->in_kernel;
    /* Only the kernel's threads sleep in Linux's state I. The first interval may be a birth. */
    for (size_t i = 1; i < WW_MIN(track->intervals.count, INTERVALS); i++)
        if ((track->intervals.items[i].flags & WW_WAIT_FOR_WORK) ||
            begins_in_kernel(timeline->tables, ww_track_detail(timeline, track, i)->site.stack))
            return true;
    return parent && parent->pid == KTHREADD;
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

struct ww_time_by_kind ww_time_by_kind(struct ww_waits *waits, size_t thread,
                                       struct ww_window window)
{
    const struct ww_thread_track *track = &waits->timeline->tracks.items[thread];
    struct ww_index_range range = ww_track_range(track, window);
    struct ww_time_by_kind time = {0};
    for (size_t i = range.first; i < range.after; i++) {
        unsigned state = track->intervals.items[i].state;
        if (ww_state_in(state, WW_QUEUED_STATES | WW_WAITING_STATES)) {
            struct ww_wait wait = ww_wait_at(waits, thread, i);
            time.ns[wait.kind] +=
                ww_window_overlap(window, track->intervals.items[i].start, wait.end);
            i = wait.last;
        } else {
            *(state == WW_UNKNOWN ? &time.unknown_ns : &time.running_ns) +=
                ww_window_length(ww_track_within(track, i, window));
        }
    }
    return time;
}
