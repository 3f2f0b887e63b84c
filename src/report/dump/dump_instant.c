/* Every thread of a trace at one instant, in one pass and in memory that follows the threads. */
#include "explain/role/interval_facts.h"
#include "report/dump/dump.h"

enum { FREED_CPU = WW_WAKER_INTERRUPT + 1 };

struct sight {
    /* Up to the instant. */
    int64_t ns[WW_STATE_COUNT];
    int64_t slices;
    uint16_t cpu;   /* where it last ran */
    ww_stack stack; /* with which it last left that CPU */

    /* Of the interval that holds it. */
    bool found, seen_queued;
    uint8_t state, waker_kind;
    bool waker_inferred;
    int64_t since, until, tid, waker_tid;
    const char *name, *waker_name;
    struct ww_interval_facts facts; /* without its waker */
};

struct instant {
    struct ww_job *job;
    struct ww_interval_describer describer;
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
    {NULL, "call", WW_PLAIN},
    {NULL, "object", WW_PLAIN},
    {"stack", "stack", WW_STACK},
    {"call", NULL, WW_PLAIN},
    {"object", NULL, WW_PLAIN},
    {"code", NULL, WW_PLAIN},
    {"span", NULL, WW_PLAIN},
};

static void name_waker(const struct ww_trace *trace, struct sight *sight,
                       const struct ww_thread *waker)
{
    sight->waker_tid = waker->tid;
    sight->waker_name = ww_thread_name(&trace->tables.names, waker);
}

static void capture(struct instant *instant, struct sight *sight,
                    const struct ww_thread_interval *interval)
{
    const struct ww_trace *trace = instant->job->trace;
    sight->facts =
        ww_describe_interval(&instant->describer, interval, (struct ww_window){0, INT64_MAX});
    const struct ww_waker *waker = sight->facts.waker;
    sight->found = true;
    sight->state = interval->state;
    sight->since = interval->start;
    sight->until = interval->open ? WW_NONE : interval->end;
    sight->tid = interval->thread->tid;
    sight->name = ww_thread_name(&trace->tables.names, interval->thread);
    sight->seen_queued = ww_state_in(interval->state, WW_QUEUED_STATES);
    /* A thread that has been woken is still where it left the CPU. */
    sight->stack = interval->state == WW_RUNNABLE ? sight->stack : sight->facts.stack;
    sight->waker_tid = WW_NONE;
    sight->waker_kind = waker->kind;
    sight->waker_inferred = waker->inferred;
    sight->waker_name = ww_trace_text(trace, waker->interrupt);
    if (waker->thread)
        name_waker(trace, sight, waker->thread);
}

/* NULL if the record begins after the instant, and without memory. */
static struct sight *sight_for(struct instant *instant, const struct ww_thread *thread,
                               int64_t start)
{
    if (start > instant->job->trace->window.start || !thread->index)
        return NULL;
    struct sight *sight = WW_VEC_AT(&instant->sights, thread->index);
    if (WW_UNLIKELY(!sight))
        ww_trace_fail(instant->job->trace, ww_error_no_memory());
    return sight;
}

static void on_interval(void *context, const struct ww_thread_interval *interval)
{
    struct instant *instant = context;
    int64_t at = instant->job->trace->window.start;
    struct sight *sight = sight_for(instant, interval->thread, interval->start);
    if (!sight)
        return;
    sight->ns[interval->state] += WW_MIN(interval->end, at) - interval->start;
    if (interval->end > at)
        capture(instant, sight, interval);
    else
        sight->stack = ww_interval_site(interval)->stack;
}

static void on_slice(void *context, const struct ww_slice *slice)
{
    struct sight *sight = sight_for(context, slice->thread, slice->start);
    if (!sight)
        return;
    sight->slices++;
    sight->cpu = slice->cpu;
}

/* A wait for a CPU is ended by the thread that gives that CPU up. */
static void on_switch(void *context, const struct ww_switch *change)
{
    struct instant *instant = context;
    if (!change->next || change->next->index >= instant->sights.count)
        return;
    struct sight *sight = &instant->sights.items[change->next->index];
    if (sight->seen_queued && change->previous && sight->until == change->time) {
        sight->waker_kind = FREED_CPU;
        name_waker(instant->job->trace, sight, change->previous);
    }
    sight->seen_queued = false;
}

static void on_other(void *context, const struct ww_event *event, const struct ww_thread *actor)
{
    struct instant *instant = context;
    if (!ww_describer_note(&instant->describer, event, actor))
        ww_trace_fail(instant->job->trace, ww_error_no_memory());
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
        ww_string(sight->name ? sight->name : ww_thread_name(&trace->tables.names, thread)),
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
        ww_string(ww_process_name(&trace->tables.names, thread->process)),
        ww_string(waker),
        ww_optional(sight->waker_tid),
        ww_string(sight->waker_name),
        waker ? ww_boolean(sight->waker_inferred) : ww_null(),
        ww_string(sight->facts.reason),
        ww_string(sight->facts.call),
        ww_string(sight->facts.object),
        ww_stack_cell(job->trace, sight->stack),
        ww_string(sight->facts.call),
        ww_string(sight->facts.object),
        ww_string(sight->facts.code),
        ww_string(sight->facts.span),
    };
    ww_table_row(&job->table, row);
}

static bool is_listed(const struct ww_job *job, const struct ww_thread *thread,
                      const struct sight *sight)
{
    const char *process = ww_process_name(&job->trace->tables.names, thread->process);
    return sight->found &&
           (thread->seen || ww_choice_names_threads(&job->choice) || ww_job_option(job, "all")) &&
           ww_choice_has_cpu(&job->choice, sight->slices ? sight->cpu : WW_NO_CPU) &&
           ww_choice_has_cgroup(&job->choice, &job->trace->tables.objects, thread->cgroup) &&
           (ww_job_has_thread(job, thread) ||
            ww_choice_matches(&job->choice, sight->tid, ww_thread_pid(thread), sight->name,
                              process));
}

struct ww_error *ww_dump_write_instant(struct ww_job *job)
{
    struct instant instant = {.job = job, .describer.stacks.tables = &job->trace->tables};
    struct ww_error *error =
        ww_trace_replay(job->trace, &(struct ww_observer){.context = &instant,
                                                          .interval = on_interval,
                                                          .wants_details = true,
                                                          .slice = on_slice,
                                                          .switched = on_switch,
                                                          .other = on_other});
    if (!error) {
        ww_table_key(&job->table, "at_ns", ww_integer(job->trace->window.start));
        ww_table_begin(&job->table, columns, WW_LENGTH(columns));
    }
    for (size_t i = 1; !error && i < instant.sights.count; i++) {
        const struct ww_thread *thread = job->trace->tables.tasks.threads.items[i];
        if (is_listed(job, thread, &instant.sights.items[i]))
            write_row(job, thread, &instant.sights.items[i]);
    }
    free(instant.sights.items);
    ww_interval_describer_deinit(&instant.describer);
    return error;
}
