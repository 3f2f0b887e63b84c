/* map with a row per step of time, so that duration shows. */
#include "report/map/map.h"
#include "trace/queue_watch.h"

struct holder {
    const struct ww_thread *thread; /* NULL for unknown */
    int64_t ns;
};

struct steps {
    struct ww_map_grid *grid;
    int64_t length;
    struct ww_window step;
    size_t cpus;
    struct holder *longest; /* by CPU */
    int64_t *tids;          /* room for a row */
    struct ww_map held;     /* by CPU and thread: nanoseconds in this step */
    struct ww_queue_watch watch;
    double queued_ns;
};

static void count_cpu_interval(struct steps *steps, const struct ww_cpu_interval *cpu, int64_t end)
{
    int64_t ns = ww_window_overlap(steps->step, cpu->start, end);
    if (!ns || cpu->cpu >= steps->cpus)
        return;
    uint64_t key = (uint64_t)cpu->cpu << 32 | (cpu->thread ? cpu->thread->index : UINT32_MAX);
    ns += (int64_t)ww_map_get(&steps->held, key);
    if (!ww_map_put(&steps->held, key, (uint64_t)ns))
        ww_trace_fail(steps->grid->job->trace, ww_error_no_memory());
    if (ns > steps->longest[cpu->cpu].ns)
        steps->longest[cpu->cpu] = (struct holder){cpu->thread, ns};
}

static void on_cpu_interval(void *context, const struct ww_cpu_interval *interval)
{
    count_cpu_interval(context, interval, interval->end);
}

static void count_queued(struct steps *steps, const struct ww_thread_interval *interval,
                         int64_t end)
{
    const struct ww_job *job = steps->grid->job;
    if (ww_state_in(interval->state, WW_QUEUED_STATES) &&
        ww_choice_has_cpu(&job->choice, interval->cpu) && ww_job_has_thread(job, interval->thread))
        steps->queued_ns += (double)ww_window_overlap(steps->step, interval->start, end);
}

static void on_interval(void *context, const struct ww_thread_interval *interval)
{
    struct steps *steps = context;
    count_queued(steps, interval, interval->end);
    if (!ww_queue_watch_note(&steps->watch, interval))
        ww_trace_fail(steps->grid->job->trace, ww_error_no_memory());
}

static bool has_column(const struct steps *steps, size_t cpu)
{
    const struct ww_job *job = steps->grid->job;
    return ww_choice_has_cpu(&job->choice, (unsigned)cpu) &&
           (!steps->grid->compact || job->trace->active_cpus.items[cpu]);
}

static void print_step(struct steps *steps, struct ww_value waiting)
{
    struct ww_map_grid *grid = steps->grid;
    struct ww_out *out = grid->job->out;
    ww_out_text(out, "  ");
    for (size_t cpu = 0; cpu < steps->cpus; cpu++) {
        const struct ww_thread *thread = steps->longest[cpu].thread;
        if (has_column(steps, cpu))
            ww_out_advance(out, ww_map_put_cell(grid, ww_out_room(out, WW_MAP_CELL_ROOM), 0, ' ',
                                                thread ? ww_map_label_of(grid, thread) : NULL));
    }
    ww_map_print_time(steps->grid, steps->step.start);
    ww_out_printf(out, waiting.kind == WW_VALUE_REAL ? "%5.1f waiting" : "    - waiting",
                  waiting.real);
    for (size_t cpu = 0; cpu < steps->cpus; cpu++) {
        const struct ww_thread *thread = steps->longest[cpu].thread;
        if (thread && has_column(steps, cpu) &&
            ww_map_needs_legend(grid, ww_map_label_of(grid, thread), thread)) {
            ww_out_text(out, "  ");
            ww_map_print_legend(grid, ww_map_label_of(grid, thread), thread);
        }
    }
    ww_out_char(out, '\n');
}

static void write_step(struct steps *steps)
{
    struct ww_job *job = steps->grid->job;
    bool known = job->trace->facts.recorded & WW_RECORDED_WAKEUPS;
    struct ww_value waiting =
        known ? ww_real(steps->queued_ns / (double)(steps->step.end - steps->step.start))
              : ww_null();
    if (ww_job_is_text(job)) {
        print_step(steps, waiting);
        return;
    }
    for (size_t cpu = 0; cpu < steps->cpus; cpu++)
        steps->tids[cpu] = steps->longest[cpu].thread && has_column(steps, cpu)
                               ? steps->longest[cpu].thread->tid
                               : WW_NONE;
    ww_table_row(&job->table,
                 (struct ww_value[]){ww_integer(steps->step.start), ww_integer(steps->step.end),
                                     ww_list(steps->tids, steps->cpus), waiting});
}

/* Returns the time of the next tick. */
static int64_t open_step(struct steps *steps, int64_t start)
{
    struct ww_trace *trace = steps->grid->job->trace;
    steps->step =
        (struct ww_window){start, WW_MIN(start + steps->length, ww_trace_extent(trace).end)};
    steps->queued_ns = 0;
    memset(steps->longest, 0, steps->cpus * sizeof *steps->longest);
    ww_map_deinit(&steps->held);
    return steps->step.end > start ? steps->step.end : WW_NO_TICK;
}

static int64_t on_begin(void *context)
{
    struct steps *steps = context;
    return open_step(steps, steps->grid->job->trace->window.start);
}

static int64_t on_tick(void *context, int64_t time)
{
    struct steps *steps = context;
    const struct ww_machine *machine = steps->grid->job->trace->machine;
    for (size_t i = 0; ww_machine_open_cpu(machine, i); i++)
        count_cpu_interval(steps, ww_machine_open_cpu(machine, i), time);
    ww_queue_watch_prune(&steps->watch);
    for (size_t i = 0; i < steps->watch.threads.count; i++)
        count_queued(steps, ww_thread_open_interval(steps->watch.threads.items[i]), time);
    write_step(steps);
    return open_step(steps, time);
}

struct ww_error *ww_map_steps(struct ww_map_grid *grid, int64_t step)
{
    static const struct ww_column columns[] = {
        {.key = "start_ns"}, {.key = "end_ns"}, {.key = "tids"}, {.key = "waiting"}};
    struct ww_trace *trace = grid->job->trace;
    WW_TRY(ww_trace_prepare_sweep(trace));
    WW_TRY(ww_trace_check_step(trace, step));
    size_t cpus = trace->active_cpus.count;
    struct steps steps = {.grid = grid,
                          .length = step,
                          .cpus = cpus,
                          .longest = calloc(cpus + 1, sizeof *steps.longest),
                          .tids = calloc(cpus + 1, sizeof *steps.tids)};
    struct ww_observer observer = {.context = &steps,
                                   .begin = on_begin,
                                   .tick = on_tick,
                                   .interval = on_interval,
                                   .interval_states = WW_ALL_STATES,
                                   .cpu_interval = on_cpu_interval};
    ww_table_begin(&grid->job->table, columns, WW_LENGTH(columns));
    struct ww_error *error =
        steps.longest && steps.tids ? ww_trace_replay(trace, &observer) : ww_error_no_memory();
    free(steps.longest);
    free(steps.tids);
    ww_map_deinit(&steps.held);
    ww_queue_watch_deinit(&steps.watch);
    return error;
}
