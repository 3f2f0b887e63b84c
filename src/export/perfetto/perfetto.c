/* Follows the machine through the window, and has what it does written as a Perfetto trace. */
#include "export/perfetto/writer.h"

enum { MOST_CPUS_IN_PERFETTO = 1024 };

/* NULL outside the window. */
static struct ww_exporter *in_window(void *context)
{
    struct ww_exporter *writer = context;
    return writer->open ? writer : NULL;
}

/* A lane for a slice whose CPU is not known. */
static unsigned take_spare_lane(struct ww_exporter *writer, const struct ww_thread *thread)
{
    unsigned lane = writer->trace->facts.cpus;
    while (lane < WW_MAX_CPUS && writer->lanes[lane].thread)
        lane++;
    if (lane == WW_MAX_CPUS) {
        ww_trace_fail(writer->trace,
                      ww_error_new(WW_ERROR_LIMIT, "more than %d threads run at once", lane));
        lane = 0;
    }
    if (lane >= writer->lane_count || !lane)
        ww_warn(writer->trace->options.warnings,
                "the trace does not say on which CPU some slices ran; Perfetto shows them on "
                "made-up CPUs from number %u on",
                writer->trace->facts.cpus);
    writer->lane_count = WW_MAX(writer->lane_count, lane + 1);
    return writer->tasks[thread->index].lane = (uint16_t)lane;
}

static void change(struct ww_exporter *writer, unsigned lane, int64_t time,
                   const struct ww_thread *next, bool seen_in)
{
    struct ww_lane *own = &writer->lanes[lane];
    const struct ww_thread *previous = own->thread;
    ww_export_change(writer, lane, time, next, seen_in);
    own->departing = false;
    if (!previous)
        return;
    struct ww_task *task = &writer->tasks[previous->index];
    if (own->departure.state == WW_EXITED) {
        ww_export_bury(writer, previous, lane);
    } else if (previous->index && own->departure.seen && previous != next &&
               task->next_state != own->departure.state) {
        ww_export_state(writer, previous, task->next_state, time, lane);
        if (task->next_state == WW_RUNNABLE) /* its wake-up overtook the switch */
            ww_export_wake(writer, time, previous, &task->waker);
    }
}

static struct ww_departure departure_of(const struct ww_slice *slice)
{
    return (struct ww_departure){slice->complete || slice->end_state != WW_UNKNOWN,
                                 slice->end_state, slice->letter, slice->ended_by_loss,
                                 *slice->site};
}

static void end_slice_without_cpu(struct ww_exporter *writer, const struct ww_slice *slice)
{
    unsigned lane = writer->tasks[slice->thread->index].lane;
    int64_t end = WW_MAX(slice->end, writer->trace->window.start);
    if (writer->lanes[lane].thread != slice->thread)
        change(writer, lane = take_spare_lane(writer, slice->thread), end, slice->thread, false);
    writer->lanes[lane].departure = departure_of(slice);
    change(writer, lane, end, NULL, false);
}

static void close_window(struct ww_exporter *writer)
{
    for (unsigned lane = 0; lane < writer->lane_count; lane++)
        ww_export_cut(writer, lane, ww_trace_now(writer->trace));
    ww_export_mark_time(writer, ww_trace_now(writer->trace));
    ww_export_flush(writer);
    writer->at_end = ww_export_counts_of(&writer->trace->later_facts);
    ww_export_totals(writer);
    writer->open = false;
}

static void on_slice(void *context, const struct ww_slice *slice)
{
    struct ww_exporter *writer = in_window(context);
    if (!writer)
        return;
    writer->tasks[slice->thread->index].next_state = slice->end_state;
    if (slice->cpu != WW_NO_CPU && writer->lanes[slice->cpu].thread == slice->thread) {
        writer->lanes[slice->cpu].departure = departure_of(slice);
        writer->lanes[slice->cpu].departing = true;
    } else if (slice->thread->index) {
        end_slice_without_cpu(writer, slice);
    }
}

static void on_cpu_interval(void *context, const struct ww_cpu_interval *interval)
{
    struct ww_exporter *writer = in_window(context);
    if (!writer ||
        (interval->next_thread == interval->thread && !writer->lanes[interval->cpu].departing))
        return;
    ww_export_enter_interrupts(writer, interval->cpu);
    change(writer, interval->cpu, interval->end, interval->next_thread, interval->ends_at_switch);
}

static void on_switch(void *context, const struct ww_switch *record)
{
    struct ww_exporter *writer = in_window(context);
    if (writer && WW_UNLIKELY(record->cpu == WW_NO_CPU) && record->next && record->next->index)
        change(writer, take_spare_lane(writer, record->next), record->time, record->next, true);
}

/* Writes the end of an interval off the CPU. A slice's end is written with its CPU's switch. */
static void on_interval(void *context, const struct ww_thread_interval *interval)
{
    struct ww_exporter *writer = context;
    const struct ww_thread *thread = interval->thread;
    struct ww_task *task = &writer->tasks[thread->index];
    bool was_woken = task->is_woken;
    task->is_woken = false;
    if (!writer->open)
        return;
    if (ww_state_in(interval->state, WW_ON_CPU_STATES)) {
        /* A slice with no CPU has been written already. */
        if (interval->cpu == WW_NO_CPU && interval->next != task->next_state &&
            interval->next != WW_EXITED)
            ww_export_state(writer, thread, interval->next, interval->end, 0);
        task->next_state = interval->next;
        return;
    }
    unsigned lane = ww_export_lane_for(writer, was_woken ? task->waker.cpu : 0);
    ww_export_show_wait(writer, thread, NULL, interval->end, lane);
    if (was_woken)
        ww_export_wake(writer, interval->end, thread, &task->waker);
    if (interval->next == WW_EXITED)
        ww_export_bury(writer, thread, lane);
    else if (!ww_state_in(interval->next, WW_ON_CPU_STATES) &&
             (!was_woken || interval->next != WW_RUNNABLE))
        ww_export_state(writer, thread, interval->next, interval->end, lane);
}

static void on_birth(void *context, const struct ww_thread *thread, enum ww_state state)
{
    struct ww_exporter *writer = in_window(context);
    if (!writer)
        return;
    unsigned lane = ww_export_lane_for(writer, 0);
    ww_export_id(writer, thread, lane);
    if (state != WW_SLEEPING)
        ww_export_state(writer, thread, state, thread->start, lane);
}

static void on_wake(void *context, const struct ww_thread *thread, const struct ww_waker *waker)
{
    struct ww_task *task = &((struct ww_exporter *)context)->tasks[thread->index];
    task->waker = *waker;
    task->is_woken = waker->ends_wait;
}

static void on_migrate(void *context, const struct ww_thread *thread, const struct ww_event *event,
                       const struct ww_thread *actor)
{
    struct ww_exporter *writer = in_window(context);
    (void)actor;
    if (writer && thread->seen)
        ww_export_migrate(writer, thread, event);
}

static void on_interrupt(void *context, const struct ww_interrupt *interrupt)
{
    struct ww_exporter *writer = in_window(context);
    if (!writer)
        return;
    ww_export_enter_interrupts(writer, interrupt->cpu);
    ww_export_exit_interrupt(writer, interrupt->cpu, interrupt->end);
}

/* Stores the events for which Perfetto has no message, unless the intervals already imply them. */
static void store(struct ww_exporter *writer, const struct ww_event *event,
                  const struct ww_thread *actor)
{
    struct ww_event kept = *event;
    bool is_site = event->kind == WW_EVENT_WAIT_SITE;
    if (event->kind == WW_EVENT_FORK || event->kind == WW_EVENT_GONE ||
        event->kind == WW_EVENT_STATE || event->kind == WW_EVENT_PLACEMENT ||
        event->kind == WW_EVENT_PROCESS_DETAILS || (is_site && !(event->flags & WW_SITE_LISTED)))
        return;
    kept.time = ww_trace_now(writer->trace);
    kept.flags |= is_site ? WW_SITE_ADDS : 0;
    kept.site.flags |= is_site ? ww_thread_open_site(actor)->flags : 0;
    ww_export_store(writer, &kept, actor, ww_export_lane_for(writer, event->cpu));
}

static void note_loss(struct ww_exporter *writer, unsigned cpu)
{
    unsigned end = cpu == WW_NO_CPU ? writer->trace->facts.cpus : cpu + 1;
    for (unsigned lane = cpu == WW_NO_CPU ? 0 : cpu; lane < end; lane++)
        ww_export_mark_loss(writer, lane);
}

static void on_other(void *context, const struct ww_event *event, const struct ww_thread *actor)
{
    struct ww_exporter *writer = context;
    bool open = writer->open;
    if (event->kind == WW_EVENT_FREQUENCY && open)
        ww_export_power(writer, WW_FTRACE_FREQUENCY, event->power.cpu, event->power.value);
    else if (event->kind == WW_EVENT_FREQUENCY)
        writer->lanes[event->power.cpu].frequency = event->power.value;
    else if (event->kind == WW_EVENT_IDLE_STATE && open)
        ww_export_power(writer, WW_FTRACE_IDLE, event->power.cpu, event->power.value);
    else if (event->kind == WW_EVENT_IDLE_STATE)
        writer->lanes[event->power.cpu].idle_state = event->power.value + 1;
    else if (event->kind == WW_EVENT_LOSS && open)
        note_loss(writer, event->cpu);
    else if ((event->kind == WW_EVENT_SPAN_BEGIN || event->kind == WW_EVENT_SPAN_END) && open &&
             actor && actor->index)
        ww_export_span(writer, event, actor);
    else if (open)
        store(writer, event, actor);
}

/* Only a switch-out gives a thread a state in Perfetto, so it gets a slice of no length. */
static void open_waiting_thread(struct ww_exporter *writer, const struct ww_thread *thread)
{
    int64_t now = ww_trace_now(writer->trace);
    const struct ww_thread_interval *open = ww_thread_open_interval(thread);
    const struct ww_wait_site *site = ww_thread_open_site(thread);
    unsigned lane = open->cpu < writer->trace->facts.cpus ? open->cpu : 0;
    ww_export_change(writer, lane, now, thread, false);
    writer->lanes[lane].departure =
        (struct ww_departure){true, open->state, 0, false, site ? *site : (struct ww_wait_site){0}};
    ww_export_change(writer, lane, now, NULL, false);
}

static void open_cpu(struct ww_exporter *writer, const struct ww_cpu_interval *cpu)
{
    const struct ww_lane *own = &writer->lanes[cpu->cpu];
    if (cpu->thread)
        change(writer, cpu->cpu, ww_trace_now(writer->trace), cpu->thread, false);
    if (own->frequency)
        ww_export_power(writer, WW_FTRACE_FREQUENCY, cpu->cpu, own->frequency);
    if (own->idle_state)
        ww_export_power(writer, WW_FTRACE_IDLE, cpu->cpu, own->idle_state - 1);
}

static void open_window(struct ww_exporter *writer)
{
    const struct ww_tasks *tasks = writer->trace->tasks;
    const struct ww_machine *machine = writer->trace->machine;
    writer->open = true;
    writer->at_start = ww_export_counts_of(&writer->trace->later_facts);
    ww_export_write_preamble(writer);
    ww_export_mark_time(writer, ww_machine_now(machine));
    for (size_t i = 1; i < tasks->threads.count; i++)
        if (ww_state_in(ww_thread_open_interval(tasks->threads.items[i])->state,
                        WW_QUEUED_STATES | WW_WAITING_STATES))
            open_waiting_thread(writer, tasks->threads.items[i]);
    for (size_t i = 0; ww_machine_open_cpu(machine, i); i++)
        open_cpu(writer, ww_machine_open_cpu(machine, i));
    for (size_t i = 1; i < tasks->threads.count; i++) {
        const struct ww_thread *thread = tasks->threads.items[i];
        const struct ww_thread_interval *open = ww_thread_open_interval(thread);
        if (open->state == WW_RUNNING && open->cpu == WW_NO_CPU)
            change(writer, take_spare_lane(writer, thread), ww_machine_now(machine), thread, false);
    }
}

static int64_t on_tick(void *context, int64_t time)
{
    struct ww_exporter *writer = context;
    if (time == writer->trace->window.start) {
        open_window(writer);
        return writer->trace->window.end;
    }
    close_window(writer);
    ww_trace_fail(writer->trace, ww_error_stopped());
    return WW_NO_TICK;
}

static int64_t on_begin(void *context)
{
    return ((struct ww_exporter *)context)->trace->window.start;
}

static void on_closing(void *context)
{
    if (in_window(context))
        close_window(context);
}

static struct ww_error *play(struct ww_exporter *writer)
{
    struct ww_trace *trace = writer->trace;
    if (!writer->lanes || !writer->tasks || !writer->process_introduced)
        return ww_error_no_memory();
    if (trace->facts.cpus > MOST_CPUS_IN_PERFETTO)
        ww_warn(trace->options.warnings, "Perfetto may leave out the CPUs from number %d on",
                MOST_CPUS_IN_PERFETTO);
    return ww_error_unless_stopped(
        ww_trace_replay(trace, &(struct ww_observer){.context = writer,
                                                     .begin = on_begin,
                                                     .tick = on_tick,
                                                     .interval = on_interval,
                                                     .interval_states = WW_ALL_STATES,
                                                     .birth = on_birth,
                                                     .cpu_interval = on_cpu_interval,
                                                     .slice = on_slice,
                                                     .switched = on_switch,
                                                     .wake = on_wake,
                                                     .migrate = on_migrate,
                                                     .interrupt = on_interrupt,
                                                     .other = on_other,
                                                     .closing = on_closing}));
}

struct ww_error *ww_export_perfetto(struct ww_trace *trace, struct ww_out *out)
{
    WW_TRY(ww_trace_prepare_sweep(trace));
    struct ww_exporter writer = {
        .trace = trace,
        .out = out,
        .lanes = calloc(WW_MAX_CPUS, sizeof *writer.lanes),
        .lane_count = WW_MAX(trace->facts.cpus, 1),
        .tasks = calloc(trace->tables.tasks.threads.count, sizeof *writer.tasks),
        .process_introduced = calloc(trace->tables.tasks.processes.count + 1, sizeof(bool)),
        .spare_id = INT32_MAX};
    struct ww_error *error = play(&writer);
    error = error ? error : ww_export_requests(&writer);
    for (unsigned lane = 0; writer.lanes && lane < writer.lane_count; lane++) {
        free(writer.lanes[lane].bundle.items);
        free(writer.lanes[lane].interrupts);
    }
    ww_map_deinit(&writer.defined);
    free(writer.lanes);
    free(writer.tasks);
    free(writer.process_introduced);
    ww_map_deinit(&writer.by_id);
    ww_map_deinit(&writer.by_tid);
    return error;
}
