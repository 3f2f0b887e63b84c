#include "trace/timeline_loader.h"

#include "trace/sampled_spins.h"
#include "trace/track_loader.h"

/* A trace of up to this many intervals, about 50 MiB of timeline, needs no scratch file. */
enum { MOST_IN_MEMORY = 2 << 20, SPILL_STRIDE = 1 << 20 };
enum { ITEMS_PER_TRANSFER = 2 }; /* its mark and its half of a turn take as much as two intervals */

/* NULL, with the pass failed, without memory. */
static struct ww_track_extras *extras_of(struct ww_timeline_loader *loader,
                                         const struct ww_thread *thread)
{
    struct ww_track_extras *extras = ww_timeline_make_extras(loader->timeline, thread->index);
    ww_loader_check(loader, extras);
    return extras;
}

static void on_activity(void *context, const struct ww_activity *activity)
{
    struct ww_timeline_loader *loader = context;
    struct ww_disk_request request = {.start = activity->start,
                                      .end = activity->end,
                                      .bytes = activity->bytes & INT64_MAX,
                                      .writes = (activity->flags & WW_ACTIVITY_WRITE) != 0,
                                      .thread = activity->thread ? activity->thread->index : 0,
                                      .device = activity->device};
    if (activity->kind == WW_ACTIVITY_IO && request.end > request.start)
        ww_loader_check(loader, WW_VEC_PUSH(&loader->timeline->disk_requests, request));
}

static void on_call(void *context, const struct ww_call *call)
{
    const struct ww_waker *replier = &call->replier;
    struct ww_track_extras *extras = extras_of(context, call->thread);
    struct ww_track_call kept = {call->end, call->start, replier->object,
                                 replier->thread ? replier->thread->index : 0,
                                 .inferred = replier->inferred};
    ww_loader_check(context, extras && WW_VEC_PUSH(&extras->calls, kept));
}

static void on_kill(void *context, const struct ww_kill *kill)
{
    struct ww_timeline_loader *loader = context;
    if (ww_window_holds(loader->trace->window, kill->time))
        ww_loader_check(loader, WW_VEC_PUSH(&loader->timeline->kills, *kill));
}

static void take_cpu_event(struct ww_timeline_loader *loader, const struct ww_event *event,
                           int64_t now)
{
    bool throttles = event->kind == WW_EVENT_THROTTLE;
    uint16_t number = throttles ? event->throttle.cpu : event->steal.cpu;
    if (!ww_machine_open_cpu(loader->trace->machine, number))
        return;
    struct ww_cpu_track *cpu = WW_VEC_AT(&loader->timeline->cpus, number);
    if (throttles)
        ww_loader_check(loader, cpu && WW_VEC_PUSH(&cpu->throttles,
                                                   (struct ww_throttle){now, event->throttle.until,
                                                                        event->throttle.cgroup}));
    else
        ww_loader_check(loader,
                        cpu && WW_VEC_PUSH(&cpu->steals, (struct ww_steal){event->steal.since, now,
                                                                           event->steal.ns}));
}

static uint32_t detail_of_stretch(struct ww_timeline_loader *loader, const struct ww_event *event,
                                  const struct ww_thread *actor, uint32_t continued)
{
    const struct ww_thread *holder =
        event->stretch.holder > 0 ? ww_machine_thread(loader->trace->machine, event->stretch.holder)
                                  : NULL;
    struct ww_wait_detail detail = {.site = {.call = event->stretch.call,
                                             .stack = event->stack,
                                             .object = event->stretch.object}};
    if (continued && !event->stack)
        detail = loader->timeline->details.items[continued];
    detail.site.holder = holder && holder != actor ? holder->index : 0;
    return ww_store_detail(loader, &detail);
}

static void take_stretch(struct ww_timeline_loader *loader, const struct ww_event *event,
                         const struct ww_thread *actor, int64_t now)
{
    const struct ww_object *object =
        ww_object_at(&loader->trace->tables.objects, event->stretch.object);
    struct ww_track_extras *extras = extras_of(loader, actor);
    if (!extras || !object || object->kind != WW_OBJECT_MECHANISM || !object->identity ||
        object->identity >= WW_MECHANISM_COUNT || event->stretch.since < 0 ||
        event->stretch.since >= now)
        return;
    uint64_t since = (uint64_t)event->stretch.since + 1;
    const struct ww_stretch *items = extras->stretches.items;
    size_t kept = extras->stretches.count;
    struct ww_stretch stretch = {
        .start = WW_MAX(event->stretch.since, loader->trace->facts.start),
        .end = now,
        .continues = kept && ww_map_get(&loader->stretch_starts, actor->index) == since,
        .open = event->stretch.goes_on};
    while (!stretch.continues && kept && items[kept - 1].start >= stretch.start)
        kept--;
    extras->stretches.count = kept;
    stretch.start = kept ? WW_MAX(stretch.start, items[kept - 1].end) : stretch.start;
    stretch.detail =
        detail_of_stretch(loader, event, actor, stretch.continues ? items[kept - 1].detail : 0);
    if (stretch.start < now)
        ww_loader_check(loader, stretch.detail && WW_VEC_PUSH(&extras->stretches, stretch) &&
                                    ww_map_put(&loader->stretch_starts, actor->index, since));
}

static void on_other(void *context, const struct ww_event *event, const struct ww_thread *actor)
{
    struct ww_timeline_loader *loader = context;
    int64_t now = ww_trace_now(loader->trace);
    loader->turns.start = loader->trace->facts.start;
    loader->turns.machine = loader->trace->machine;
    ww_turn_loader_note(&loader->turns, event, actor, now);
    if (event->kind == WW_EVENT_WAIT_SITE)
        return;
    if (event->kind == WW_EVENT_TRANSFER) {
        ww_count_items(loader, ITEMS_PER_TRANSFER);
        return;
    }
    loader->spans.has_binder = !loader->trace->facts.higher_priority_wins;
    ww_loader_check(loader,
                    ww_span_loader_note(&loader->spans, loader->timeline, event, actor, now));
    if (event->kind == WW_EVENT_THROTTLE || event->kind == WW_EVENT_STEAL) {
        take_cpu_event(loader, event, now);
    } else if (event->kind == WW_EVENT_GOROUTINE) {
        struct ww_goroutine_wait wait = {.start = event->goroutine.since,
                                         .end = now,
                                         .pid = event->goroutine.pid,
                                         .goroutine = event->goroutine.id,
                                         .holder = event->goroutine.holder,
                                         .stack = event->stack,
                                         .holders_stack = event->goroutine.holders_stack,
                                         .reason = event->flags & WW_GO_REASON_MASK,
                                         .flags = event->flags & ~WW_GO_REASON_MASK};
        ww_loader_check(loader, WW_VEC_PUSH(&loader->timeline->goroutine_waits, wait));
    } else if (event->kind == WW_EVENT_STRETCH && actor && actor->index) {
        take_stretch(loader, event, actor, now);
    } else if (event->kind == WW_EVENT_SAMPLE && event->stack && actor && actor->index) {
        struct ww_track_extras *extras = extras_of(loader, actor);
        ww_loader_check(
            loader, extras && WW_VEC_PUSH(&extras->samples, (struct ww_sample){now, event->stack}));
    }
}

struct ww_observer ww_timeline_observer(struct ww_timeline_loader *loader)
{
    return (struct ww_observer){.context = loader,
                                .interval = ww_load_interval,
                                .wants_details = true,
                                .cpu_interval = ww_load_cpu_interval,
                                .activity = on_activity,
                                .call = on_call,
                                .kill = on_kill,
                                .other = on_other};
}

static int by_start(const void *left, const void *right)
{
    const struct ww_disk_request *a = left;
    const struct ww_disk_request *b = right;
    return a->start != b->start ? WW_COMPARE(a->start, b->start) : WW_COMPARE(a->end, b->end);
}

static int by_pid_and_start(const void *left, const void *right)
{
    const struct ww_goroutine_wait *a = left;
    const struct ww_goroutine_wait *b = right;
    return a->pid != b->pid       ? WW_COMPARE(a->pid, b->pid)
           : a->start != b->start ? WW_COMPARE(a->start, b->start)
                                  : WW_COMPARE(a->goroutine, b->goroutine);
}

/* Where the trace misses whole CPUs, a thread that nobody woke may have been running on one. Where
 * it misses switches at random, any wait may be several. */
static void doubt_waits(struct ww_timeline *timeline)
{
    bool all = ww_facts_miss_switches(&timeline->facts);
    for (size_t i = 0; (all || timeline->facts.misses_cpus) && i < timeline->tracks.count; i++) {
        struct ww_thread_track *track = &timeline->tracks.items[i];
        for (size_t at = 0; at < track->intervals.count; at++) {
            struct ww_track_interval *interval = &track->intervals.items[at];
            ww_pager_note(track->pager, WW_PAGER_STEP);
            bool waits = ww_state_in(interval->state, WW_WAITING_STATES);
            bool queued = ww_state_in(interval->state, WW_QUEUED_STATES);
            if (all ? waits || queued : waits ? !interval->waker_kind : queued && interval->open)
                interval->state = WW_UNKNOWN;
        }
    }
}

/* A stretch that was last seen to go on lasts to the end of the trace, if that came soon after.
 * Otherwise the thread went to sleep in it, or its end was lost. */
static void settle_open_stretches(struct ww_timeline *timeline)
{
    enum { BETWEEN_SAMPLES_NS = 50000000 };
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        const struct ww_thread_track *track = &timeline->tracks.items[i];
        size_t count = track->extras ? track->extras->stretches.count : 0;
        for (size_t at = 0; at < count; at++) {
            struct ww_stretch *stretch = &track->extras->stretches.items[at];
            stretch->open &= at + 1 == count && track->end == timeline->facts.end &&
                             track->end - stretch->end < BETWEEN_SAMPLES_NS;
            stretch->end = stretch->open ? track->end : stretch->end;
        }
        if (count && !track->intervals.count)
            track->extras->stretches.count = 0;
    }
}

static struct ww_error *complete(struct ww_timeline_loader *loader)
{
    struct ww_timeline *timeline = loader->timeline;
    struct ww_trace *trace = loader->trace;
    timeline->facts = trace->facts;
    timeline->window = ww_trace_extent(trace);
    ww_span_loader_finish(&loader->spans, timeline);
    ww_turn_loader_finish(&loader->turns, trace->facts.end);
    if (loader->turns.failed ||
        !WW_VEC_REACH(&timeline->tracks, trace->tables.tasks.threads.count - 1) ||
        (trace->facts.cpus && !WW_VEC_REACH(&timeline->cpus, trace->facts.cpus - 1)))
        return ww_error_no_memory();
    if (timeline->cpus.count > WW_FEW_CPUS)
        timeline->idle_sums = calloc(1, sizeof *timeline->idle_sums);
    WW_TRY(ww_spill_finish(&loader->spill, timeline));
    /* A later pass has threads of its own, which do not last. */
    for (size_t i = 0; i < timeline->kills.count; i++) {
        struct ww_kill *kill = &timeline->kills.items[i];
        kill->thread = kill->thread ? ww_trace_final(trace, kill->thread) : NULL;
        kill->actor = kill->actor ? ww_trace_final(trace, kill->actor) : NULL;
        kill->process = kill->process ? ww_trace_final_process(trace, kill->process) : NULL;
    }
    doubt_waits(timeline);
    settle_open_stretches(timeline);
    if (!ww_infer_spins(loader))
        return ww_error_no_memory();
    if (timeline->facts.guesses_wakers && !ww_timeline_clear_bystanders(timeline))
        return ww_error_no_memory();
    if (!ww_timeline_find_senders(timeline, loader->softirq_wakeups.items,
                                  loader->softirq_wakeups.count) ||
        !ww_timeline_find_quotas(timeline))
        return ww_error_no_memory();
    WW_VEC_SORT(&timeline->goroutine_waits, by_pid_and_start);
    WW_VEC_SORT(&timeline->disk_requests, by_start);
    int64_t latest = 0;
    for (size_t i = 0; i < timeline->disk_requests.count; i++) {
        struct ww_disk_request *request = &timeline->disk_requests.items[i];
        request->latest_end = latest = WW_MAX(latest, request->end);
    }
    return NULL;
}

struct ww_error *ww_timeline_load_with(struct ww_timeline_loader *loader,
                                       const struct ww_observer *observer)
{
    loader->timeline->tables = &loader->trace->tables;
    loader->turns.timeline = loader->timeline;
    loader->some_softirq = ww_names_add_string(&loader->trace->tables.names, WW_SOME_SOFTIRQ);
    if (!loader->spill_stride) {
        loader->next_spill = MOST_IN_MEMORY;
        loader->spill_stride = SPILL_STRIDE;
    }
    struct ww_error *error = WW_VEC_REACH(&loader->timeline->details, 0)
                                 ? ww_trace_replay(loader->trace, observer)
                                 : ww_error_no_memory();
    error = error ? error : complete(loader);
    ww_map_deinit(&loader->detail_indices);
    ww_map_deinit(&loader->stretch_starts);
    free(loader->softirq_wakeups.items);
    ww_span_loader_deinit(&loader->spans);
    ww_turn_loader_deinit(&loader->turns);
    ww_spill_deinit(&loader->spill);
    return error;
}

struct ww_error *ww_timeline_load(struct ww_timeline *timeline, struct ww_trace *trace)
{
    struct ww_timeline_loader loader = {.timeline = timeline, .trace = trace};
    struct ww_observer observer = ww_timeline_observer(&loader);
    return ww_timeline_load_with(&loader, &observer);
}
