#include "explain/timeline.h"

static void fail(struct ww_timeline *timeline)
{
    ww_machine_fail(timeline->machine, ww_error_no_memory());
}

static void on_begin(void *context, struct ww_machine *machine)
{
    struct ww_timeline *timeline = context;
    timeline->machine = machine;
    timeline->window = *timeline->asked;
}

static inline struct ww_thread_track *line_of(struct ww_timeline *timeline,
                                              const struct ww_thread *thread)
{
    struct ww_thread_track *line = WW_VEC_AT(&timeline->lines, thread->index);
    if (WW_UNLIKELY(!line))
        fail(timeline);
    return line;
}

/* Adds the thread's open interval, or what is left of it, if that is in the window. */
static inline struct ww_track_interval *add_stay(struct ww_timeline *timeline,
                                                 struct ww_thread_track *line,
                                                 const struct ww_thread *thread, int64_t end,
                                                 unsigned cpu)
{
    int64_t start = WW_MAX(thread->since, line->end);
    if (WW_UNLIKELY(start >= timeline->window.end && !line->open_stays) || end <= start)
        return NULL;
    line->end = end;
    if (WW_UNLIKELY(end <= timeline->window.start))
        return NULL;
    struct ww_track_interval interval = {.start = start,
                                         .priority = thread->priority,
                                         .cpu = cpu & WW_TRACK_NO_CPU,
                                         .state = thread->state,
                                         .moved = line->open_stays != 0};
    if (WW_VEC_PUSH(&line->intervals, interval))
        return &line->intervals.items[line->intervals.count - 1];
    fail(timeline);
    return NULL;
}

static void note_whereabouts(struct ww_timeline *timeline, struct ww_thread_track *line,
                             struct ww_wait_site sites)
{
    if (WW_VEC_REACH(&line->sites, line->intervals.count - 1))
        line->sites.items[line->intervals.count - 1] = sites;
    else
        fail(timeline);
}

static inline void describe_wait(struct ww_timeline *timeline, struct ww_thread_track *line,
                                 struct ww_track_interval *interval, const struct ww_thread *thread,
                                 const struct ww_waker *waker)
{
    struct ww_wait_site where = {line->early_reason ? line->early_reason : thread->reason,
                                 thread->stack, waker ? waker->stack : 0};
    interval->wait_flags = thread->wait_flags | line->early_flags;
    interval->waker = 0;
    if (waker) {
        interval->waker_kind = waker->kind;
        interval->inferred = waker->inferred;
        interval->has_device = waker->has_device;
        interval->waker = waker->thread       ? waker->thread->index
                          : waker->has_device ? waker->device
                                              : waker->interrupt;
    }
    if (where.reason | where.stack | where.waker_stack)
        note_whereabouts(timeline, line, where);
}

static void on_interval(void *context, const struct ww_thread *thread, int64_t end,
                        enum ww_state next, const struct ww_waker *waker)
{
    struct ww_timeline *timeline = context;
    struct ww_thread_track *line = line_of(timeline, thread);
    if (!line)
        return;
    /* A repair may have changed what the interval was since its first parts were noted. */
    for (size_t i = 1; i <= line->open_stays; i++)
        line->intervals.items[line->intervals.count - i].state = thread->state;
    struct ww_track_interval *interval = add_stay(timeline, line, thread, end, thread->cpu);
    if (interval) {
        interval->cut = next == WW_EXITED;
        if (ww_state_in(thread->state, WW_WAITING_STATES))
            describe_wait(timeline, line, interval, thread, waker);
        else if (thread->state == WW_PREEMPTED && !interval->moved && line->intervals.count > 1)
            interval->inferred =
                interval[-1].cpu != interval->cpu; /* it migrated, nobody knows when */
    }
    line->open_stays = line->early_reason = line->early_flags = 0;
    line->waker_cpu = waker ? waker->cpu : WW_NO_CPU;
}

static void on_migrate(void *context, const struct ww_thread *thread, const struct ww_event *event,
                       const struct ww_thread *actor)
{
    struct ww_timeline *timeline = context;
    const struct ww_machine *machine = timeline->machine;
    struct ww_thread_track *line = line_of(timeline, thread);
    (void)actor;
    if (!line || !ww_state_in(thread->state, WW_QUEUED_STATES))
        return;
    /* A waker that chooses the CPU does so before the thread is in any queue. */
    bool part_of_wakeup = event->cpu == line->waker_cpu && event->cpu != WW_NO_CPU &&
                          machine->cpus.items[event->cpu].since <= thread->since;
    line->waker_cpu = WW_NO_CPU;
    if (!part_of_wakeup && add_stay(timeline, line, thread, machine->now, event->migrate.from))
        line->open_stays++;
}

static void on_wait_reason(void *context, const struct ww_thread *thread, ww_name reason,
                           unsigned wait_flags)
{
    enum { REACH = 3 }; /* the reason comes before the thread has left the CPU again */
    struct ww_timeline *timeline = context;
    struct ww_thread_track *line = line_of(timeline, thread);
    if (line && ww_state_in(thread->state, WW_WAITING_STATES)) {
        line->early_reason = reason;
        line->early_flags = (uint8_t)wait_flags;
        return;
    }
    if (!line || line->end < thread->since)
        return;
    for (size_t i = line->intervals.count; i-- && i + REACH >= line->intervals.count;) {
        if (!ww_state_in(line->intervals.items[i].state, WW_WAITING_STATES))
            continue;
        line->intervals.items[i].wait_flags |= wait_flags;
        if (!WW_VEC_REACH(&line->sites, i))
            fail(timeline);
        else if (reason)
            line->sites.items[i].reason = reason;
        return;
    }
}

static void on_cpu_interval(void *context, const struct ww_cpu *cpu, int64_t end,
                            enum ww_cpu_state next, const struct ww_thread *next_thread)
{
    struct ww_timeline *timeline = context;
    (void)next;
    (void)next_thread;
    if (ww_window_overlap(timeline->window, cpu->since, end) == 0)
        return;
    struct ww_cpu_track *line = WW_VEC_AT(&timeline->cpus, cpu->number);
    struct ww_cpu_track_interval turn = {cpu->since, cpu->thread ? cpu->thread->index : 0,
                                         cpu->state, cpu->thread != NULL};
    if (line && WW_VEC_PUSH(&line->intervals, turn))
        line->end = end;
    else
        fail(timeline);
}

static void on_activity(void *context, const struct ww_activity *activity)
{
    struct ww_timeline *timeline = context;
    struct ww_request request = {.start = activity->start,
                                 .end = activity->end,
                                 .bytes = activity->bytes,
                                 .thread = activity->thread ? activity->thread->index : 0,
                                 .device = activity->device};
    if (activity->kind == WW_ACTIVITY_IO &&
        ww_window_overlap(timeline->window, request.start, request.end) &&
        !WW_VEC_PUSH(&timeline->requests, request))
        fail(timeline);
}

static void on_kill(void *context, const struct ww_thread *thread, const struct ww_process *process,
                    const struct ww_thread *actor)
{
    struct ww_timeline *timeline = context;
    struct ww_kill kill = {timeline->machine->now, thread, actor, process};
    if (ww_window_holds(timeline->window, kill.time) && !WW_VEC_PUSH(&timeline->kills, kill))
        fail(timeline);
}

static int by_start(const void *left, const void *right)
{
    const struct ww_request *a = left;
    const struct ww_request *b = right;
    return a->start != b->start ? WW_COMPARE(a->start, b->start) : WW_COMPARE(a->end, b->end);
}

static void on_end(void *context)
{
    struct ww_timeline *timeline = context;
    const struct ww_machine *machine = timeline->machine;
    if (!machine)
        return;
    timeline->window.end = WW_MIN(timeline->window.end, machine->now);
    if (!WW_VEC_REACH(&timeline->lines, machine->threads.count - 1) ||
        (machine->cpus.count && !WW_VEC_REACH(&timeline->cpus, machine->cpus.count - 1)))
        fail(timeline);
    WW_VEC_SORT(&timeline->requests, by_start);
    int64_t latest = 0;
    for (size_t i = 0; i < timeline->requests.count; i++) {
        struct ww_request *request = &timeline->requests.items[i];
        request->latest_end = latest = WW_MAX(latest, request->end);
    }
}

struct ww_observer ww_timeline_observer(struct ww_timeline *timeline,
                                        const struct ww_window *window)
{
    timeline->asked = window;
    return (struct ww_observer){.context = timeline,
                                .begin = on_begin,
                                .interval = on_interval,
                                .interval_states = WW_ALL_STATES,
                                .wants_wakers = true,
                                .piece = on_cpu_interval,
                                .migrate = on_migrate,
                                .wait_reason = on_wait_reason,
                                .activity = on_activity,
                                .kill = on_kill,
                                .end = on_end};
}

struct ww_error *ww_timeline_load(struct ww_timeline *timeline, struct ww_trace *trace)
{
    struct ww_observer observer = ww_timeline_observer(timeline, &trace->window);
    return ww_trace_replay(trace, &observer);
}

void ww_timeline_deinit(struct ww_timeline *timeline)
{
    for (size_t i = 0; i < timeline->lines.count; i++) {
        free(timeline->lines.items[i].intervals.items);
        free(timeline->lines.items[i].sites.items);
    }
    for (size_t i = 0; i < timeline->cpus.count; i++)
        free(timeline->cpus.items[i].intervals.items);
    free(timeline->lines.items);
    free(timeline->cpus.items);
    free(timeline->requests.items);
    free(timeline->kills.items);
    *timeline = (struct ww_timeline){0};
}
