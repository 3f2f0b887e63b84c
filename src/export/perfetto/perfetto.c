/* Follows the machine through the window, and has what it does written as a Perfetto trace. */
#include "export/perfetto/writer.h"

enum { MOST_CPUS_IN_PERFETTO = 1024 };

/* The machine says where a thread is queued, and whether a wake-up overtook its switch-out, only
 * after it has told of the event. So each callback first writes the wake-up that is still owed. */
static struct ww_exporter *catch_up(void *context)
{
    struct ww_exporter *writer = context;
    const struct ww_thread *thread = writer->woken;
    if (!thread)
        return writer->open ? writer : NULL;
    writer->woken = NULL;
    if (thread->state == WW_RUNNABLE)
        ww_export_wake(writer, thread->since, thread, &writer->tasks[thread->index].waker);
    return writer;
}

/* A lane for a slice whose CPU is not known. */
static unsigned take_spare_lane(struct ww_exporter *writer, const struct ww_thread *thread)
{
    unsigned lane = writer->trace->facts.cpus;
    while (lane < WW_MAX_CPUS && writer->lanes[lane].thread)
        lane++;
    if (lane == WW_MAX_CPUS) {
        ww_machine_fail(writer->machine,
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
    if (own->departure.state == WW_EXITED)
        ww_export_bury(writer, previous, lane);
    else if (previous->woken_early && ww_state_in(own->departure.state, WW_WAITING_STATES))
        writer->woken = previous;
}

static struct ww_departure departure_of(const struct ww_slice *slice)
{
    return (struct ww_departure){slice->complete || slice->end_state != WW_UNKNOWN,
                                 slice->end_state, slice->letter};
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
        ww_export_cut(writer, lane, writer->machine->now);
    ww_export_mark_time(writer, writer->machine->now);
    ww_export_flush(writer);
    writer->open = false;
}

/* NULL outside the window. */
static struct ww_exporter *resume(void *context)
{
    struct ww_exporter *writer = catch_up(context);
    if (writer && WW_UNLIKELY(writer->machine->finishing))
        close_window(writer);
    return writer && writer->open ? writer : NULL;
}

static void on_slice(void *context, const struct ww_slice *slice)
{
    struct ww_exporter *writer = resume(context);
    if (!writer)
        return;
    if (slice->cpu != WW_NO_CPU && writer->lanes[slice->cpu].thread == slice->thread) {
        writer->lanes[slice->cpu].departure = departure_of(slice);
        writer->lanes[slice->cpu].departing = true;
    } else if (slice->thread->index) {
        end_slice_without_cpu(writer, slice);
    }
}

static void on_cpu_interval(void *context, const struct ww_cpu *cpu, int64_t end,
                            enum ww_cpu_state next, const struct ww_thread *thread)
{
    struct ww_exporter *writer = resume(context);
    (void)next;
    if (!writer || (thread == cpu->thread && !writer->lanes[cpu->number].departing))
        return;
    ww_export_enter_interrupts(writer, cpu->number);
    change(writer, cpu->number, end, thread,
           thread && (thread->index ? thread->slice_seen_in : cpu->idle_seen_in));
}

static void on_change(void *context, uint16_t cpu, const struct ww_thread *previous,
                      const struct ww_thread *next)
{
    struct ww_exporter *writer = context;
    (void)previous;
    if (WW_UNLIKELY(cpu == WW_NO_CPU) && writer->open && next && next->index)
        change(writer, take_spare_lane(writer, next), writer->machine->now, next, true);
}

static void on_interval(void *context, const struct ww_thread *thread, int64_t end,
                        enum ww_state next, const struct ww_waker *waker)
{
    struct ww_exporter *writer = context;
    (void)end, (void)waker;
    if (writer->woken == thread && thread->state == WW_RUNNABLE)
        catch_up(writer);
    if (next == WW_EXITED && resume(writer)) {
        ww_export_enter_interrupts(writer, 0);
        ww_export_bury(writer, thread, 0);
    }
}

static void on_wake(void *context, const struct ww_thread *thread, const struct ww_waker *waker)
{
    struct ww_exporter *writer = catch_up(context);
    ((struct ww_exporter *)context)->tasks[thread->index].waker = *waker;
    if (writer && !ww_state_in(thread->state, WW_ON_CPU_STATES | WW_QUEUED_STATES))
        writer->woken = thread;
}

static void on_migrate(void *context, const struct ww_thread *thread, const struct ww_event *event,
                       const struct ww_thread *actor)
{
    struct ww_exporter *writer = resume(context);
    (void)actor;
    if (writer && thread->seen)
        ww_export_migrate(writer, thread, event);
}

static void on_interrupt(void *context, const struct ww_cpu *cpu,
                         const struct ww_open_interrupt *interrupt, int64_t end)
{
    struct ww_exporter *writer = resume(context);
    (void)interrupt;
    if (!writer)
        return;
    ww_export_enter_interrupts(writer, cpu->number);
    ww_export_exit_interrupt(writer, cpu->number, end);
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
    bool open = resume(writer);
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
}

/* Only a switch-out gives a thread a state in Perfetto, so it gets a slice of no length. */
static void open_waiting_thread(struct ww_exporter *writer, const struct ww_thread *thread)
{
    int64_t now = writer->machine->now;
    unsigned lane = thread->cpu < writer->trace->facts.cpus ? thread->cpu : 0;
    ww_export_change(writer, lane, now, thread, false);
    writer->lanes[lane].departure = (struct ww_departure){true, thread->state, 0};
    ww_export_change(writer, lane, now, NULL, false);
    writer->tasks[thread->index].awaits_first_wake = false;
}

static void open_cpu(struct ww_exporter *writer, const struct ww_cpu *cpu)
{
    const struct ww_lane *own = &writer->lanes[cpu->number];
    if (cpu->thread)
        change(writer, cpu->number, writer->machine->now, cpu->thread, false);
    if (own->frequency)
        ww_export_power(writer, WW_FTRACE_FREQUENCY, cpu->number, own->frequency);
    if (own->idle_state)
        ww_export_power(writer, WW_FTRACE_IDLE, cpu->number, own->idle_state - 1);
}

static void open_window(struct ww_exporter *writer)
{
    const struct ww_machine *machine = writer->machine;
    writer->open = true;
    ww_export_write_preamble(writer);
    ww_export_mark_time(writer, machine->now);
    for (size_t i = 1; i < machine->threads.count; i++)
        if (ww_state_in(machine->threads.items[i]->state, WW_QUEUED_STATES | WW_WAITING_STATES))
            open_waiting_thread(writer, machine->threads.items[i]);
    for (size_t i = 0; i < machine->cpus.count; i++)
        open_cpu(writer, &machine->cpus.items[i]);
    for (size_t i = 1; i < machine->threads.count; i++) {
        const struct ww_thread *thread = machine->threads.items[i];
        if (thread->state == WW_RUNNING && thread->cpu == WW_NO_CPU)
            change(writer, take_spare_lane(writer, thread), machine->now, thread, false);
    }
}

static void on_tick(void *context, int64_t time)
{
    struct ww_exporter *writer = context;
    if (time == writer->trace->window.start) {
        open_window(writer);
        writer->machine->next_tick = writer->trace->window.end;
    } else {
        catch_up(writer);
        close_window(writer);
        ww_machine_fail(writer->machine, ww_error_stopped());
    }
}

static void on_begin(void *context, struct ww_machine *machine)
{
    struct ww_exporter *writer = context;
    writer->machine = machine;
    machine->next_tick = writer->trace->window.start;
}

static void on_end(void *context)
{
    resume(context);
}

static struct ww_error *play(struct ww_exporter *writer)
{
    struct ww_trace *trace = writer->trace;
    if (!writer->lanes || !writer->tasks || !writer->process_introduced)
        return ww_error_no_memory();
    if (trace->facts.cpus > MOST_CPUS_IN_PERFETTO)
        ww_warn(trace->options.warnings, "Perfetto may leave out the CPUs from number %d on",
                MOST_CPUS_IN_PERFETTO);
    return ww_error_unless_stopped(ww_trace_replay(
        trace, &(struct ww_observer){.context = writer,
                                     .begin = on_begin,
                                     .tick = on_tick,
                                     .interval = on_interval,
                                     .interval_states = WW_ALL_STATES & ~WW_ON_CPU_STATES,
                                     .piece = on_cpu_interval,
                                     .slice = on_slice,
                                     .change = on_change,
                                     .wake = on_wake,
                                     .migrate = on_migrate,
                                     .interrupt = on_interrupt,
                                     .other = on_other,
                                     .end = on_end}));
}

struct ww_error *ww_export_perfetto(struct ww_trace *trace, struct ww_out *out)
{
    WW_TRY(ww_trace_prescan(trace));
    struct ww_exporter writer = {
        .trace = trace,
        .out = out,
        .lanes = calloc(WW_MAX_CPUS, sizeof *writer.lanes),
        .lane_count = WW_MAX(trace->facts.cpus, 1),
        .tasks = calloc(trace->first_pass.threads.count, sizeof *writer.tasks),
        .process_introduced = calloc(trace->first_pass.processes.count + 1, sizeof(bool)),
        .spare_id = INT32_MAX};
    struct ww_error *error = play(&writer);
    for (unsigned lane = 0; writer.lanes && lane < writer.lane_count; lane++)
        free(writer.lanes[lane].bundle.items);
    free(writer.lanes);
    free(writer.tasks);
    free(writer.process_introduced);
    ww_map_deinit(&writer.by_id);
    ww_map_deinit(&writer.by_tid);
    return error;
}
