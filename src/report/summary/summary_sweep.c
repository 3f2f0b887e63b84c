/* Sweeps through the trace once and fills the summary's steps. */
#include "report/summary/summary.h"

WW_HOT struct ww_summary_cpu *cpu_state(struct ww_summary *summary, unsigned number)
{
    struct ww_summary_cpu *state = WW_VEC_AT(&summary->cpus, number);
    if (WW_UNLIKELY(!state))
        ww_trace_fail(summary->job->trace, ww_error_no_memory());
    return state ? state : &summary->spare_cpu;
}

WW_HOT struct ww_tally *thread_tally(struct ww_summary *summary, const struct ww_thread *thread)
{
    return ww_tally_of(summary, &summary->now->threads, thread->index);
}

/* ---- The look-ahead ---- */

/* Counts a thread's running towards a closed step. Running that ends in a wait counts for nothing,
 * as in Apple's model, and nor does any that follows it. */
static void look_ahead(struct ww_step *step, const struct ww_thread *thread, struct ww_window run,
                       bool stops)
{
    struct ww_tally *tally =
        step->looks_ahead ? ww_tally_find(&step->threads, thread->index) : NULL;
    if (!tally || tally->stopped || (tally->stopped = stops))
        return;
    int64_t ns =
        ww_window_overlap((struct ww_window){step->window.end, step->horizon}, run.start, run.end);
    tally->sums[WW_SUM_FUTURE] = WW_MIN(tally->sums[WW_SUM_FUTURE] + ns, tally->kept_off);
}

WW_COLD void look_ahead_at_interval(struct ww_summary *summary, const struct ww_cpu_interval *cpu)
{
    int64_t end = cpu->end;
    const struct ww_thread *thread = cpu->thread;
    bool stops =
        !ww_state_in(ww_thread_open_interval(thread)->state, WW_ON_CPU_STATES | WW_QUEUED_STATES);
    for (size_t i = summary->oldest; i < summary->newest; i++) {
        struct ww_step *step = &summary->steps[i % WW_HELD_STEPS];
        look_ahead(step, thread, (struct ww_window){cpu->start, end}, stops);
        if (cpu->next == WW_CPU_IDLE)
            look_ahead(step, thread, (struct ww_window){end, end}, true);
    }
}

/* ---- CPUs ---- */

WW_HOT void count_run(struct ww_tally *tally, int64_t ns, bool has_switch, bool switched_in)
{
    tally->sums[WW_SUM_RUN] += ns;
    tally->sums[WW_SUM_SWITCHES] += has_switch;
    tally->sums[WW_SUM_SWITCH_INS] += switched_in;
}

WW_HOT void note_runner(struct ww_summary_cpu *state, const struct ww_thread *thread,
                        struct ww_tally *of_thread, int64_t end)
{
    of_thread->threads = 1;
    of_thread->ran_unplaced |= state->cover == WW_COVER_RUN;
    state->last_runner = thread;
    state->last_run_end = end;
}

/* The thread that is charged with the time in which the CPU runs none, or NULL. */
WW_HOT const struct ww_thread *last_runner_in(const struct ww_step *step,
                                              const struct ww_summary_cpu *state)
{
    return state->last_run_end > step->window.start ? state->last_runner : NULL;
}

static void count_cpu_interval(struct ww_summary *summary, const struct ww_cpu_interval *cpu,
                               struct ww_summary_cpu *state, int64_t end)
{
    struct ww_step *step = summary->now;
    if (!ww_window_touches(step->window, cpu->start, end))
        return;
    int64_t ns = ww_window_overlap(step->window, cpu->start, end);
    struct ww_tally *of_cpu = ww_tally_of(summary, &step->cpus, cpu->cpu);
    if (cpu->state == WW_CPU_RUN) {
        struct ww_tally *of_thread = thread_tally(summary, cpu->thread);
        bool switched_in = cpu->begins_at_switch && cpu->start >= step->window.start;
        count_run(of_cpu, ns, cpu->begins_at_switch, switched_in);
        count_run(of_thread, ns, cpu->begins_at_switch, switched_in);
        note_runner(state, cpu->thread, of_thread, end);
        return;
    }
    enum ww_quantity quantity = cpu->state == WW_CPU_IDLE        ? WW_SUM_IDLE
                                : cpu->state == WW_CPU_INTERRUPT ? WW_SUM_INTERRUPT
                                                                 : WW_SUM_UNKNOWN;
    of_cpu->sums[quantity] += ns;
    of_cpu->sums[WW_SUM_INTERRUPTS] += quantity == WW_SUM_INTERRUPT;
    if (quantity == WW_SUM_UNKNOWN)
        state->last_runner = NULL;
    if (last_runner_in(step, state))
        thread_tally(summary, state->last_runner)->sums[quantity] += ns;
    if (quantity == WW_SUM_INTERRUPT && cpu->thread && cpu->thread->index)
        thread_tally(summary, cpu->thread)->kept_off += ns;
}

static uint32_t cover_of(struct ww_summary *summary, enum ww_cpu_state state,
                         const struct ww_thread *thread)
{
    const struct ww_trace *trace = summary->job->trace;
    if (state != WW_CPU_RUN)
        return state == WW_CPU_IDLE ? WW_COVER_IDLE : WW_COVER_NOTHING;
    const struct ww_process *process =
        trace->scanned ? ww_trace_final(trace, thread)->process : thread->process;
    return process && WW_VEC_REACH(&summary->covers.all, WW_COVER_PROCESS + process->index)
               ? WW_COVER_PROCESS + process->index
               : WW_COVER_RUN;
}

WW_HOT void change_cover(struct ww_summary *summary, struct ww_summary_cpu *state, int64_t time,
                         uint32_t cover)
{
    struct ww_cover_change change = {time, state->cover, cover};
    state->cover = cover;
    if (change.from != change.to)
        ww_covers_change(summary, change);
}

WW_COLD void on_cpu_interval(void *context, const struct ww_cpu_interval *cpu)
{
    struct ww_summary *summary = context;
    if (!ww_choice_has_cpu(&summary->job->choice, cpu->cpu))
        return;
    struct ww_summary_cpu *state = cpu_state(summary, cpu->cpu);
    count_cpu_interval(summary, cpu, state, cpu->end);
    if (summary->oldest < summary->newest && cpu->state == WW_CPU_RUN)
        look_ahead_at_interval(summary, cpu);
    change_cover(summary, state, cpu->end, cover_of(summary, cpu->next, cpu->next_thread));
}

/* The fast path through a first pass whose one step has the whole trace, from switch to switch of
 * threads that have their tallies. */
WW_HOT bool take_plain_cpu_interval(struct ww_summary *summary, const struct ww_cpu_interval *cpu)
{
    struct ww_step *step = summary->steps;
    struct ww_tally *of_cpu = ww_tally_find(&step->cpus, cpu->cpu);
    int64_t ns = cpu->end - cpu->start;
    if (WW_UNLIKELY(!of_cpu || ns < 0 || !cpu->begins_at_switch || cpu->cpu >= summary->cpus.count))
        return false;
    struct ww_summary_cpu *state = &summary->cpus.items[cpu->cpu];
    uint32_t cover = WW_COVER_IDLE;
    if (cpu->next != WW_CPU_IDLE &&
        WW_UNLIKELY(cpu->next != WW_CPU_RUN || !cpu->next_thread->process ||
                    (cover = WW_COVER_PROCESS + cpu->next_thread->process->index) >=
                        summary->covers.all.count))
        return false;
    struct ww_tally *of_thread;
    if (cpu->state == WW_CPU_RUN) {
        if (WW_UNLIKELY(!(of_thread = ww_tally_find(&step->threads, cpu->thread->index))))
            return false;
        count_run(of_cpu, ns, true, true);
        count_run(of_thread, ns, true, true);
        note_runner(state, cpu->thread, of_thread, cpu->end);
    } else {
        if (WW_UNLIKELY(cpu->state != WW_CPU_IDLE || !last_runner_in(step, state) ||
                        !(of_thread = ww_tally_find(&step->threads, state->last_runner->index))))
            return false;
        of_cpu->sums[WW_SUM_IDLE] += ns;
        of_thread->sums[WW_SUM_IDLE] += ns;
    }
    change_cover(summary, state, cpu->end, cover);
    return true;
}

static void on_plain_cpu_interval(void *context, const struct ww_cpu_interval *cpu)
{
    if (!take_plain_cpu_interval(context, cpu))
        on_cpu_interval(context, cpu);
}

static void count_power(struct ww_summary *summary, unsigned cpu, int64_t time)
{
    struct ww_summary_cpu *state = cpu_state(summary, cpu);
    struct ww_step *step = summary->now;
    struct ww_power_tally *power =
        state->khz || state->idle_state ? WW_VEC_AT(&step->power, cpu) : NULL;
    if (power && state->khz) {
        int64_t ns = ww_window_overlap(step->window, state->khz_since, time);
        power->khz_ns += (double)state->khz * (double)ns;
        power->known_ns += ns;
    }
    if (power && state->idle_state)
        power->idle_state_ns[state->idle_state - 1] +=
            ww_window_overlap(step->window, state->idle_state_since, time);
    state->khz_since = state->idle_state_since = time;
}

static void on_other(void *context, const struct ww_event *event, const struct ww_thread *actor)
{
    struct ww_summary *summary = context;
    (void)actor;
    if ((event->kind != WW_EVENT_FREQUENCY && event->kind != WW_EVENT_IDLE_STATE) ||
        !ww_choice_has_cpu(&summary->job->choice, event->power.cpu))
        return;
    count_power(summary, event->power.cpu, ww_trace_now(summary->job->trace));
    struct ww_summary_cpu *state = cpu_state(summary, event->power.cpu);
    if (event->kind == WW_EVENT_FREQUENCY)
        state->khz = WW_MIN(WW_MAX(event->power.value, 0), UINT32_MAX);
    else
        state->idle_state =
            (uint8_t)(event->power.value < 0 ? 0
                                             : WW_MIN(event->power.value, WW_IDLE_STATES - 1) + 1);
}

/* ---- Threads and activities ---- */

WW_COLD void on_interval(void *context, const struct ww_thread_interval *interval)
{
    struct ww_summary *summary = context;
    if (ww_state_in(interval->state, WW_QUEUED_STATES))
        ww_count_queued(summary, interval, interval->end);
    if (!summary->stepping)
        return;
    ww_leave_crowd(summary, interval->thread);
    if (!ww_queue_watch_note(&summary->watch, interval))
        ww_summary_fail(summary);
}

/* The same fast path, for a thread that was queued. */
static void on_plain_interval(void *context, const struct ww_thread_interval *queued)
{
    struct ww_step *step = ((struct ww_summary *)context)->steps;
    struct ww_tally *of_thread = ww_tally_find(&step->threads, queued->thread->index);
    struct ww_tally *of_cpu = ww_tally_find(&step->cpus, queued->cpu);
    int64_t ns = queued->end - queued->start;
    if (WW_UNLIKELY(!of_thread || !of_cpu || ns < 0)) {
        on_interval(context, queued);
        return;
    }
    of_thread->sums[WW_SUM_QUEUED] += ns;
    of_cpu->sums[WW_SUM_QUEUED] += ns;
}

static void on_requeued(void *context, const struct ww_thread *thread)
{
    ww_leave_crowd(context, thread);
}

static void add_for_thread(struct ww_summary *summary, const struct ww_thread *thread,
                           enum ww_quantity quantity, int64_t amount)
{
    summary->now->total.sums[quantity] += amount;
    if (thread)
        thread_tally(summary, thread)->sums[quantity] += amount;
}

static void count_activities(struct ww_summary *summary, const struct ww_thread *thread,
                             unsigned kind, int64_t count, int64_t ns)
{
    static const enum ww_quantity times[] = {WW_SUM_IO_NS, WW_SUM_FAULT_NS, WW_SUM_PRESSURE};
    add_for_thread(summary, thread, times[kind], ns);
    if (kind != WW_ACTIVITY_PRESSURE)
        add_for_thread(summary, thread, kind == WW_ACTIVITY_IO ? WW_SUM_IO_OPS : WW_SUM_FAULTS,
                       count);
}

/* `change` is 1 as the activity begins, and -1 as it ends. */
static void change_open_sum(struct ww_summary *summary, const struct ww_activity *activity,
                            int change)
{
    uint64_t key = ww_hash_add(ww_summary_rows_key(summary, activity->thread), activity->kind);
    uint64_t number = ww_map_get(&summary->open_sum_numbers, key);
    struct ww_open_sum none = {.key = key, .thread = activity->thread, .kind = activity->kind};
    if (!number &&
        !(WW_VEC_PUSH(&summary->open_sums, none) &&
          ww_map_put(&summary->open_sum_numbers, key, number = summary->open_sums.count))) {
        ww_summary_fail(summary);
        return;
    }
    struct ww_open_sum *sum = &summary->open_sums.items[number - 1];
    sum->count += change;
    sum->late_ns += change * WW_MAX(activity->start - summary->now->window.start, 0);
}

/* Counts them as far as the end of the step, and drops the sums that have become empty. */
static void count_open_sums(struct ww_summary *summary, int64_t end)
{
    size_t kept = 0;
    for (size_t i = 0; i < summary->open_sums.count; i++) {
        struct ww_open_sum sum = summary->open_sums.items[i];
        if (sum.count <= 0) {
            ww_map_remove(&summary->open_sum_numbers, sum.key);
            continue;
        }
        count_activities(summary, sum.thread, sum.kind, sum.count,
                         sum.count * (end - summary->now->window.start) - sum.late_ns);
        sum.late_ns = 0;
        summary->open_sums.items[kept++] = sum;
        ww_map_slot(&summary->open_sum_numbers, sum.key)->value = kept;
    }
    summary->open_sums.count = kept;
}

static void on_activity_begins(void *context, const struct ww_activity *activity)
{
    change_open_sum(context, activity, 1);
}

static void on_activity(void *context, const struct ww_activity *activity)
{
    struct ww_summary *summary = context;
    struct ww_window window = summary->now->window;
    if (summary->stepping && !(activity->flags & WW_ACTIVITY_INSTANT))
        change_open_sum(summary, activity, -1);
    if (activity->kind == WW_ACTIVITY_IO && ww_window_holds(window, activity->end))
        add_for_thread(summary, activity->thread, WW_SUM_IO_BYTES, (int64_t)activity->bytes);
    if (ww_window_touches(window, activity->start, activity->end))
        count_activities(summary, activity->thread, activity->kind, 1,
                         ww_window_overlap(window, activity->start, activity->end));
}

static void on_kill(void *context, const struct ww_kill *kill)
{
    struct ww_summary *summary = context;
    if (!ww_window_holds(summary->now->window, kill->time))
        return;
    add_for_thread(summary, kill->thread, WW_SUM_KILLS, 1);
    if (!kill->thread)
        ww_tally_of(summary, &summary->now->processes, kill->process->index)->sums[WW_SUM_KILLS]++;
}

/* ---- Steps ---- */

/* The last step of a trace stays open to the end, so that it has the events of the last instant. */
static void open_step(struct ww_summary *summary, int64_t start)
{
    const struct ww_trace *trace = summary->job->trace;
    int64_t end =
        summary->length ? WW_MIN(start + summary->length, trace->window.end) : trace->window.end;
    summary->now = &summary->steps[summary->newest % WW_HELD_STEPS];
    if (start >= trace->window.end)
        ww_step_reset(summary->now, (struct ww_window){INT64_MAX, INT64_MAX});
    else
        ww_step_reset(summary->now,
                      (struct ww_window){
                          start, summary->stepping && end < trace->facts.end ? end : INT64_MAX});
}

static int64_t next_tick(const struct ww_summary *summary)
{
    int64_t next = summary->now->window.end;
    for (size_t i = summary->oldest; i < summary->newest; i++)
        if (summary->steps[i % WW_HELD_STEPS].looks_ahead)
            next = WW_MIN(next, summary->steps[i % WW_HELD_STEPS].horizon);
    return next;
}

static int64_t on_begin(void *context)
{
    struct ww_summary *summary = context;
    open_step(summary, summary->job->trace->window.start);
    return next_tick(summary);
}

/* Counts all that is still open as far as `time`. */
static void close_step(struct ww_summary *summary, int64_t time)
{
    const struct ww_machine *machine = summary->job->trace->machine;
    struct ww_step *step = summary->now;
    for (unsigned i = 0; ww_machine_open_cpu(machine, i); i++) {
        struct ww_summary_cpu *state = cpu_state(summary, i);
        if (!ww_choice_has_cpu(&summary->job->choice, i))
            continue;
        count_cpu_interval(summary, ww_machine_open_cpu(machine, i), state, time);
        count_power(summary, i, time);
    }
    ww_covers_settle(summary, time);
    ww_count_queues(summary);
    count_open_sums(summary, time);

    int64_t horizon = time + WW_LOOK_AHEAD_STEPS * (time - step->window.start);
    step->looks_ahead = horizon <= summary->job->trace->facts.end;
    step->horizon = step->looks_ahead ? horizon : WW_NONE;
    for (size_t i = 0; i < step->threads.list.count; i++) {
        struct ww_tally *tally = &step->threads.list.items[i];
        tally->stopped = !ww_state_in(
            ww_thread_open_interval(summary->job->trace->tasks->threads.items[tally->index])->state,
            WW_ON_CPU_STATES | WW_QUEUED_STATES);
    }
}

static void reach_horizon(struct ww_summary *summary, struct ww_step *step)
{
    const struct ww_machine *machine = summary->job->trace->machine;
    const struct ww_cpu_interval *cpu;
    for (size_t i = 0; (cpu = ww_machine_open_cpu(machine, i)); i++)
        if (cpu->state == WW_CPU_RUN && ww_choice_has_cpu(&summary->job->choice, cpu->cpu))
            look_ahead(step, cpu->thread, (struct ww_window){cpu->start, step->horizon}, false);
    step->looks_ahead = false;
}

static int64_t on_tick(void *context, int64_t time)
{
    struct ww_summary *summary = context;
    bool closes = time == summary->now->window.end;
    if (closes) {
        close_step(summary, time);
        summary->newest++;
    }
    for (size_t i = summary->oldest; i < summary->newest; i++) {
        struct ww_step *step = &summary->steps[i % WW_HELD_STEPS];
        if (step->looks_ahead && step->horizon == time)
            reach_horizon(summary, step);
        if (i == summary->oldest && !step->looks_ahead) {
            ww_summary_roll_up(summary, step);
            ww_summary_write(summary, step);
            summary->oldest++;
        }
    }
    if (closes)
        open_step(summary, time);
    return next_tick(summary);
}

static void on_end(void *context)
{
    struct ww_summary *summary = context;
    int64_t now = ww_trace_now(summary->job->trace);
    if (!summary->now)
        return;
    for (unsigned i = 0; i < summary->cpus.count; i++)
        count_power(summary, i, now);
    ww_covers_settle(summary, now);
    summary->now->window.end = now;
}

struct ww_error *ww_summary_sweep(struct ww_summary *summary)
{
    struct ww_trace *trace = summary->job->trace;
    if (!(summary->covers.queue = malloc(WW_COVER_QUEUE * sizeof *summary->covers.queue)) ||
        !WW_VEC_REACH(&summary->covers.all, WW_COVER_RUN))
        return ww_error_no_memory();
    bool plain = !summary->stepping && !trace->scanned && ww_job_has_all_time(summary->job);
    WW_TRY(ww_trace_replay(
        trace, &(struct ww_observer){
                   .context = summary,
                   .begin = on_begin,
                   .tick = on_tick,
                   .interval = plain ? on_plain_interval : on_interval,
                   .interval_states = summary->stepping ? WW_ALL_STATES : WW_QUEUED_STATES,
                   .requeued = on_requeued,
                   .cpu_interval = plain ? on_plain_cpu_interval : on_cpu_interval,
                   .activity = on_activity,
                   .activity_begins = summary->stepping ? on_activity_begins : NULL,
                   .kill = on_kill,
                   .other = on_other,
                   .end = on_end}));
    ww_summary_roll_up(summary, summary->now);
    return summary->out_of_memory ? ww_error_no_memory() : NULL;
}
