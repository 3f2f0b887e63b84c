/* Every thread of a trace at one instant, in one pass and in memory that follows the threads. */
#include "report/dump/dump.h"

enum { FREED_CPU = WW_WAKER_INTERRUPT + 1 };

struct sight {
    /* Up to the instant. */
    int64_t ns[WW_STATE_COUNT];
    int64_t slices, slice_start;
    uint16_t cpu;

    /* Of the interval that holds it. */
    bool found, seen_queued, reason_may_follow;
    uint8_t state, waker_kind;
    bool waker_inferred;
    int64_t since, until, tid, waker_tid;
    const char *name, *waker_name;
    ww_name reason, stack;
};

struct instant {
    struct ww_job *job;
    WW_VEC(struct sight) sights; /* by thread index */
};

static const struct ww_column columns[] = {
    {"pid", "pid", WW_PLAIN},
    {"tid", "tid", WW_PLAIN},
    {"name", "name", WW_PLAIN},
    {"state", "state", WW_PLAIN},
    {"since_ns", "since", WW_INSTANT},
    {"until_ns", "until", WW_INSTANT},
    {"run_ns", "run ms", WW_DURATION},
    {"wait_ns", "wait ms", WW_DURATION},
    {"timeslices", "slices", WW_PLAIN},
    {"utime_ticks", NULL, WW_PLAIN},
    {"stime_ticks", NULL, WW_PLAIN},
    {"core", "core", WW_PLAIN},
    {"sleeping_ns", NULL, WW_DURATION},
    {"blocked_ns", NULL, WW_DURATION},
    {"stopped_ns", NULL, WW_DURATION},
    {"unknown_ns", NULL, WW_DURATION},
    {"starved", NULL, WW_PLAIN},
    {"process", NULL, WW_PLAIN},
    {"waker", "ended by", WW_PLAIN},
    {"waker_tid", "waker", WW_PLAIN},
    {"waker_name", "waker's name", WW_PLAIN},
    {"waker_inferred", NULL, WW_PLAIN},
    {"reason", "reason", WW_PLAIN},
    {"stack", "stack", WW_STACK},
};

static void name_waker(const struct ww_trace *trace, struct sight *sight,
                       const struct ww_thread *waker)
{
    sight->waker_tid = waker->tid;
    sight->waker_name = ww_thread_name(&trace->names, waker);
}

static void capture(const struct ww_trace *trace, struct sight *sight,
                    const struct ww_thread *thread, int64_t end, const struct ww_waker *waker)
{
    /* A thread that has been woken is still where it left the CPU. */
    bool left_so =
        sight->slices && ww_state_in(thread->state, WW_WAITING_STATES | WW_QUEUED_STATES);
    sight->found = true;
    sight->state = thread->state;
    sight->since = thread->since;
    sight->until = trace->machine->finishing ? WW_NONE : end;
    sight->tid = thread->tid;
    sight->name = ww_thread_name(&trace->names, thread);
    left_so |= ww_thread_just_left(thread);
    sight->reason = left_so && thread->since == thread->last_out ? thread->reason : 0;
    sight->stack = left_so ? thread->stack : 0;
    sight->seen_queued = ww_state_in(thread->state, WW_QUEUED_STATES);
    sight->reason_may_follow = ww_state_in(thread->state, WW_WAITING_STATES);
    sight->waker_tid = WW_NONE;
    if (!waker)
        return;
    sight->waker_kind = waker->kind;
    sight->waker_inferred = waker->inferred;
    sight->waker_name = ww_names_text(&trace->names, waker->interrupt);
    if (waker->thread)
        name_waker(trace, sight, waker->thread);
}

static void on_interval(void *context, const struct ww_thread *thread, int64_t end,
                        enum ww_state next, const struct ww_waker *waker)
{
    struct instant *instant = context;
    const struct ww_trace *trace = instant->job->trace;
    int64_t at = trace->window.start;
    struct sight *sight = WW_VEC_AT(&instant->sights, thread->index);
    (void)next;
    if (WW_UNLIKELY(!sight)) {
        ww_machine_fail(trace->machine, ww_error_no_memory());
        return;
    }
    if (thread->since > at) {
        sight->reason_may_follow &=
            !ww_state_in(thread->state, WW_ON_CPU_STATES | WW_WAITING_STATES);
        return;
    }
    sight->ns[thread->state] += WW_MIN(end, at) - thread->since;
    if (ww_state_in(thread->state, WW_ON_CPU_STATES)) {
        sight->slices += !sight->slices || sight->slice_start != thread->slice_start;
        sight->slice_start = thread->slice_start;
        sight->cpu = thread->cpu;
    }
    if (end > at)
        capture(trace, sight, thread, end, waker);
}

/* A wait for a CPU is ended by the thread that gives that CPU up. */
static void on_change(void *context, uint16_t cpu, const struct ww_thread *previous,
                      const struct ww_thread *next)
{
    struct instant *instant = context;
    const struct ww_trace *trace = instant->job->trace;
    (void)cpu;
    if (!next || next->index >= instant->sights.count)
        return;
    struct sight *sight = &instant->sights.items[next->index];
    if (sight->seen_queued && previous && sight->until == trace->machine->now) {
        sight->waker_kind = FREED_CPU;
        name_waker(trace, sight, previous);
    }
    sight->seen_queued = false;
}

static void on_wait_reason(void *context, const struct ww_thread *thread, ww_name reason,
                           unsigned wait_flags)
{
    struct instant *instant = context;
    (void)wait_flags;
    if (reason && thread->index < instant->sights.count &&
        instant->sights.items[thread->index].reason_may_follow)
        instant->sights.items[thread->index].reason = reason;
}

static struct ww_value total_cell(const struct ww_trace *trace, const struct sight *sight,
                                  enum ww_state state)
{
    return ww_integer_if(sight->ns[state] || ww_state_is_recorded(trace->facts.recorded, state),
                         sight->ns[state]);
}

static void write_row(struct ww_job *job, const struct ww_thread *thread, const struct sight *sight)
{
    const struct ww_trace *trace = job->trace;
    const char *waker = sight->waker_kind == FREED_CPU ? "cpu" : ww_waker_name(sight->waker_kind);
    int64_t counters[WW_COUNTER_COUNT] = {sight->ns[WW_RUNNING] + sight->ns[WW_INTERRUPTED],
                                          sight->ns[WW_RUNNABLE] + sight->ns[WW_PREEMPTED]};
    if (!ww_state_is_recorded(trace->facts.recorded, WW_RUNNABLE))
        counters[WW_WAIT_NS] = WW_NONE;
    if (sight->waker_inferred && sight->waker_kind == WW_WAKER_THREAD && ww_job_is_text(job))
        waker = "thread?";
    struct ww_value row[WW_LENGTH(columns)] = {
        ww_optional(ww_thread_pid(thread)),
        ww_integer(sight->tid),
        ww_string(sight->name ? sight->name : ww_thread_name(&trace->names, thread)),
        ww_string(ww_state_name(sight->state)),
        ww_integer(sight->since),
        ww_optional(sight->until),
        ww_integer(counters[WW_RUN_NS]),
        ww_optional(counters[WW_WAIT_NS]),
        ww_integer(sight->slices),
        ww_null(),
        ww_null(),
        ww_cpu_cell(sight->slices ? sight->cpu : WW_NO_CPU),
        total_cell(trace, sight, WW_SLEEPING),
        total_cell(trace, sight, WW_BLOCKED),
        total_cell(trace, sight, WW_STOPPED),
        total_cell(trace, sight, WW_UNKNOWN),
        ww_starved_cell(counters),
        ww_string(ww_process_name(&trace->names, thread->process)),
        ww_string(waker),
        ww_optional(sight->waker_tid),
        ww_string(sight->waker_name),
        waker ? ww_boolean(sight->waker_inferred) : ww_null(),
        ww_string(ww_names_text(&trace->names, sight->reason)),
        ww_string(ww_names_text(&trace->names, sight->stack)),
    };
    ww_table_row(&job->table, row);
}

static bool is_listed(const struct ww_job *job, const struct ww_thread *thread,
                      const struct sight *sight)
{
    const char *process = ww_process_name(&job->trace->names, thread->process);
    return sight->found &&
           (thread->seen || ww_choice_names_threads(&job->choice) || ww_job_option(job, "all")) &&
           ww_choice_has_cpu(&job->choice, sight->slices ? sight->cpu : WW_NO_CPU) &&
           (ww_job_has_thread(job, thread) ||
            ww_choice_matches(&job->choice, sight->tid, ww_thread_pid(thread), sight->name,
                              process));
}

struct ww_error *ww_dump_write_instant(struct ww_job *job)
{
    struct instant instant = {.job = job};
    struct ww_error *error =
        ww_trace_replay(job->trace, &(struct ww_observer){.context = &instant,
                                                          .interval = on_interval,
                                                          .interval_states = WW_ALL_STATES,
                                                          .wants_wakers = true,
                                                          .change = on_change,
                                                          .wait_reason = on_wait_reason});
    if (!error) {
        ww_table_key(&job->table, "at_ns", ww_integer(job->trace->window.start));
        ww_table_begin(&job->table, columns, WW_LENGTH(columns));
    }
    for (size_t i = 1; !error && i < instant.sights.count; i++) {
        const struct ww_thread *thread = job->trace->first_pass.threads.items[i];
        if (is_listed(job, thread, &instant.sights.items[i]))
            write_row(job, thread, &instant.sights.items[i]);
    }
    free(instant.sights.items);
    return error;
}
