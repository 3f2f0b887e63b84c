/* This runs three times for each switch. So the usual interval is stored without a call, and each
 * rarer case is a function that the usual path ends with. */
#include "trace/track_loader.h"

void ww_count_items(struct ww_timeline_loader *loader, size_t count)
{
    if (WW_UNLIKELY((loader->items += count) >= loader->next_spill)) {
        loader->next_spill += loader->spill_stride;
        ww_trace_fail(loader->trace, ww_spill_arrays(&loader->spill, loader->timeline));
    }
}

/* ---- Details ---- */

/* So many entries are cleared by one instruction. */
enum { FEW_DETAILS = 4 };

static const struct ww_waker nobody;

uint32_t ww_store_detail(struct ww_timeline_loader *loader, const struct ww_wait_detail *detail)
{
    struct ww_timeline *timeline = loader->timeline;
    const struct ww_wait_site *site = &detail->site;
    uint64_t key = ww_hash_add((uint64_t)site->reason << 32 | site->call,
                               (uint64_t)site->stack << 32 | site->object);
    key = ww_hash_add(key, (uint64_t)site->holder << 32 | site->stack_pointer);
    key = ww_hash_add(key, (uint64_t)detail->waker_stack << 32 | detail->ready_object);
    key = ww_hash_add(key, site->flags);
    uint64_t index = ww_map_get(&loader->detail_indices, key);
    if (!index && !(WW_VEC_PUSH(&timeline->details, *detail) &&
                    ww_map_put(&loader->detail_indices, key, index = timeline->details.count - 1)))
        return 0;
    return (uint32_t)index;
}

static inline bool is_same_detail(const struct ww_wait_detail *kept,
                                  const struct ww_wait_site *site, const struct ww_waker *waker)
{
    return kept->site.stack == site->stack && kept->waker_stack == waker->stack &&
           kept->site.object == site->object && kept->ready_object == waker->object &&
           kept->site.call == site->call && kept->site.reason == site->reason &&
           kept->site.holder == site->holder && kept->site.flags == site->flags &&
           kept->site.stack_pointer == site->stack_pointer;
}

WW_COLD void add_any_detail(struct ww_timeline_loader *loader, struct ww_thread_track *track,
                            const struct ww_wait_site *site, const struct ww_waker *waker)
{
    uint32_t index =
        ww_store_detail(loader, &(struct ww_wait_detail){*site, waker->stack, waker->object});
    uint32_t *kept = index ? WW_VEC_AT(&track->details, track->intervals.count - 1) : NULL;
    if (kept)
        *kept = index;
    ww_loader_check(loader, kept);
}

/* For the track's last interval. Most have the detail of the thread's wait before. */
WW_COLD void add_detail(struct ww_timeline_loader *loader, struct ww_thread_track *track,
                        const struct ww_wait_site *site, const struct ww_waker *waker)
{
    uint32_t *details = track->details.items;
    size_t known = track->details.count;
    size_t count = track->intervals.count;
    if (!known || count > known + FEW_DETAILS || known + FEW_DETAILS > track->details.capacity ||
        !is_same_detail(&loader->timeline->details.items[details[known - 1]], site, waker)) {
        add_any_detail(loader, track, site, waker);
        return;
    }
    memset(details + known, 0, FEW_DETAILS * sizeof *details);
    details[count - 1] = details[known - 1];
    track->details.count = count;
}

/* ---- Threads ---- */

WW_HOT void add_detail_of_wait(struct ww_timeline_loader *loader, struct ww_thread_track *track,
                               const struct ww_wait_site *site, const struct ww_waker *waker)
{
    if (site->reason | site->call | site->stack | site->object | site->holder |
        (site->flags & ~(unsigned)WW_TRACK_FLAGS) | waker->stack | waker->object)
        add_detail(loader, track, site, waker);
}

/* Completes the track's last wait, which something other than a plain wake-up ended. */
WW_COLD void add_ending(struct ww_timeline_loader *loader, struct ww_thread_track *track,
                        const struct ww_thread_interval *interval, const struct ww_waker *waker)
{
    size_t index = track->intervals.count - 1;
    struct ww_track_interval *wait = &track->intervals.items[index];
    wait->has_device = waker->has_device;
    wait->open = interval->open;
    wait->by_signal = waker->signal;
    wait->by_reply = waker->reply;
    wait->by_packet = waker->packet;
    if (waker->has_device && !waker->thread)
        wait->device = waker->device;
    if (waker->reply)
        ww_turn_loader_note_reply(&loader->turns, waker->object, interval->end);
    /* A program's own timer fires in a hard interrupt, so this was none. */
    if (waker->softirq_on && interval->state == WW_SLEEPING) {
        wait->interrupt = loader->some_softirq;
        struct ww_softirq_wakeup wakeup = {interval->thread->index, (uint32_t)index,
                                           waker->softirq_on->index};
        ww_loader_check(loader, WW_VEC_PUSH(&loader->softirq_wakeups, wakeup));
    }
    add_detail_of_wait(loader, track, ww_interval_site(interval), waker);
}

/* These two fill in their entry where it lies. Copying one that was just written field by field
 * would stall the processor. The track must have room for it. */

WW_HOT void add_wait(struct ww_timeline_loader *loader, struct ww_thread_track *track,
                     const struct ww_thread_interval *interval)
{
    const struct ww_waker *waker = interval->waker ? interval->waker : &nobody;
    const struct ww_wait_site *site = ww_interval_site(interval);
    track->intervals.items[track->intervals.count++] =
        (struct ww_track_interval){.start = interval->start,
                                   .waker = waker->thread ? waker->thread->index : waker->interrupt,
                                   .cpu = interval->cpu & WW_TRACK_NO_CPU,
                                   .state = interval->state,
                                   .waker_kind = waker->kind,
                                   .flags = site->flags & WW_TRACK_FLAGS,
                                   .inferred = waker->inferred};
    if ((waker->has_device | interval->open | waker->signal | waker->reply | waker->packet) ||
        waker->softirq_on)
        add_ending(loader, track, interval, waker);
    else
        add_detail_of_wait(loader, track, site, waker);
}

/* For a thread that ran or was queued, from `start` until the interval's end or until `move`, which
 * may be NULL. */
WW_HOT void add_part(struct ww_timeline_loader *loader, struct ww_thread_track *track,
                     const struct ww_thread_interval *interval, int64_t start,
                     const struct ww_migration *move)
{
    unsigned cpu = (move ? move->from : interval->cpu) & WW_TRACK_NO_CPU;
    const struct ww_wait_site *site = interval->site;
    size_t index = track->intervals.count++;
    struct ww_track_interval *part = &track->intervals.items[index];
    /* It left one CPU and next ran on another, and the trace does not say when it moved. */
    bool inferred = interval->state == WW_PREEMPTED && !move && start == interval->start && index &&
                    part[-1].cpu != cpu;
    *part = (struct ww_track_interval){.start = start,
                                       .priority = interval->priority,
                                       .cpu = cpu,
                                       .state = interval->state,
                                       .inferred = inferred,
                                       .moved = start != interval->start,
                                       .open = interval->open &&
                                               (!move || move->time >= interval->end)};
    if (site && (site->reason | site->call | site->stack))
        add_detail(loader, track, site, &nobody);
}

/* Adds a part for each CPU on which the thread was queued. */
WW_COLD void add_parts(struct ww_timeline_loader *loader, struct ww_thread_track *track,
                       const struct ww_thread_interval *interval)
{
    int64_t start = interval->start;
    if (!WW_VEC_RESERVE(&track->intervals,
                        track->intervals.count + interval->migration_count + 1)) {
        ww_loader_check(loader, false);
        return;
    }
    for (size_t i = 0; i < interval->migration_count; i++) {
        const struct ww_migration *migration = &interval->migrations[i];
        if (migration->time <= start)
            continue;
        add_part(loader, track, interval, start, migration);
        if (migration->time >= interval->end)
            return;
        start = migration->time;
    }
    add_part(loader, track, interval, start, NULL);
}

WW_HOT void add_interval(struct ww_timeline_loader *loader, struct ww_thread_track *track,
                         const struct ww_thread_interval *interval)
{
    track->end = interval->end;
    if (ww_state_in(interval->state, WW_WAITING_STATES))
        add_wait(loader, track, interval);
    else if (WW_UNLIKELY(interval->migration_count) &&
             ww_state_in(interval->state, WW_QUEUED_STATES))
        add_parts(loader, track, interval);
    else
        add_part(loader, track, interval, interval->start, NULL);
}

WW_COLD void make_room_and_add(struct ww_timeline_loader *loader,
                               const struct ww_thread_interval *interval)
{
    struct ww_thread_track *track = WW_VEC_AT(&loader->timeline->tracks, interval->thread->index);
    ww_count_items(loader, 1);
    if (track && WW_VEC_RESERVE(&track->intervals, track->intervals.count + 1))
        add_interval(loader, track, interval);
    else
        ww_loader_check(loader, false);
}

void ww_load_interval(void *context, const struct ww_thread_interval *interval)
{
    struct ww_timeline_loader *loader = context;
    struct ww_thread_track *tracks = loader->timeline->tracks.items;
    size_t thread = interval->thread->index;
    if (interval->end <= interval->start)
        return;
    if (WW_UNLIKELY(thread >= loader->timeline->tracks.count ||
                    tracks[thread].intervals.count == tracks[thread].intervals.capacity ||
                    loader->items + 1 >= loader->next_spill)) {
        make_room_and_add(loader, interval);
        return;
    }
    loader->items++;
    add_interval(loader, &tracks[thread], interval);
}

/* ---- CPUs ---- */

WW_HOT void add_cpu_interval(struct ww_cpu_track *track, const struct ww_cpu_interval *interval)
{
    track->intervals.items[track->intervals.count++] = (struct ww_cpu_track_interval){
        interval->start, interval->thread ? interval->thread->index : 0, interval->state,
        interval->thread != NULL};
    track->idle_ns += interval->state == WW_CPU_IDLE ? interval->end - interval->start : 0;
    track->end = interval->end;
}

static bool is_due_a_mark(const struct ww_cpu_track *track)
{
    return track->intervals.count % WW_IDLE_MARK_STRIDE == 0;
}

WW_COLD void make_room_and_add_to_cpu(struct ww_timeline_loader *loader,
                                      const struct ww_cpu_interval *interval)
{
    struct ww_cpu_track *track = WW_VEC_AT(&loader->timeline->cpus, interval->cpu);
    if (track && (!is_due_a_mark(track) || WW_VEC_PUSH(&track->idle_marks, track->idle_ns)) &&
        WW_VEC_RESERVE(&track->intervals, track->intervals.count + 1))
        add_cpu_interval(track, interval);
    else
        ww_loader_check(loader, false);
}

void ww_load_cpu_interval(void *context, const struct ww_cpu_interval *interval)
{
    struct ww_timeline_loader *loader = context;
    struct ww_cpu_track *cpus = loader->timeline->cpus.items;
    size_t cpu = interval->cpu;
    if (interval->end <= interval->start)
        return;
    if (WW_UNLIKELY(cpu >= loader->timeline->cpus.count || is_due_a_mark(&cpus[cpu]) ||
                    cpus[cpu].intervals.count == cpus[cpu].intervals.capacity))
        make_room_and_add_to_cpu(loader, interval);
    else
        add_cpu_interval(&cpus[cpu], interval);
}
