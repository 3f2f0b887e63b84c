/* states: every interval of every thread, or the time off the CPU by stack. */
#include "report/report.h"
#include "write/folded.h"

struct interval {
    int64_t start, end, tid, waker_tid;
    const char *name, *waker_name;
    ww_name reason, stack, waker_stack;
    uint16_t cpu;
    uint8_t state, waker_kind, wait_flags;
    bool waker_inferred, held;
};

struct folded {
    const char *name;
    ww_name stack;
    uint8_t state;
    int64_t ns;
};

struct states {
    struct ww_job *job;
    unsigned wanted; /* a mask of states */
    int64_t shortest;
    /* By thread index: a blocked wait whose reason may still come, just after its wake-up. */
    WW_VEC(struct interval) held;
    WW_VEC(struct folded) folded;
    struct ww_map folded_indices;
};

static const struct ww_column columns[] = {
    {"start_ns", "start", WW_INSTANT},  {"end_ns", NULL, WW_INSTANT},
    {NULL, "ms", WW_DURATION},          {"tid", "tid", WW_PLAIN},
    {"name", "name", WW_PLAIN},         {"state", "state", WW_PLAIN},
    {"cpu", "cpu", WW_PLAIN},           {"waker", "ended by", WW_PLAIN},
    {"waker_tid", "waker", WW_PLAIN},   {"waker_name", "waker's name", WW_PLAIN},
    {"waker_inferred", NULL, WW_PLAIN}, {"reason", "reason", WW_PLAIN},
    {"wait_mode", "mode", WW_PLAIN},    {"stack", "stack", WW_STACK},
    {"waker_stack", NULL, WW_STACK},
};

static bool fold(struct states *states, const struct interval *interval)
{
    ww_name stack = interval->stack ? interval->stack : interval->reason;
    uint64_t key = ww_hash_add(ww_hash_add((uintptr_t)interval->name, stack), interval->state);
    uint64_t position = ww_map_get(&states->folded_indices, key);
    if (!position && !(WW_VEC_PUSH(&states->folded,
                                   (struct folded){interval->name, stack, interval->state, 0}) &&
                       ww_map_put(&states->folded_indices, key, position = states->folded.count)))
        return false;
    states->folded.items[position - 1].ns += interval->end - interval->start;
    return true;
}

static void emit(struct states *states, const struct interval *interval)
{
    struct ww_job *job = states->job;
    const struct ww_names *names = &job->trace->names;
    const char *waker = ww_waker_name(interval->waker_kind);
    if (job->table.format == WW_FORMAT_OWN) {
        ww_machine_fail(job->trace->machine, fold(states, interval) ? NULL : ww_error_no_memory());
        return;
    }
    if (interval->waker_inferred && interval->waker_kind == WW_WAKER_THREAD && ww_job_is_text(job))
        waker = "thread?";
    ww_table_row(
        &job->table,
        (struct ww_value[]){ww_integer(interval->start), ww_integer(interval->end),
                            ww_integer(interval->end - interval->start), ww_integer(interval->tid),
                            ww_string(interval->name), ww_string(ww_state_name(interval->state)),
                            ww_cpu_cell(interval->cpu), ww_string(waker),
                            ww_optional(interval->waker_tid), ww_string(interval->waker_name),
                            waker ? ww_boolean(interval->waker_inferred) : ww_null(),
                            ww_string(ww_names_text(names, interval->reason)),
                            ww_string(interval->wait_flags & WW_WAIT_IN_USER_MODE     ? "user"
                                      : interval->wait_flags & WW_WAIT_IN_KERNEL_MODE ? "kernel"
                                                                                      : NULL),
                            ww_string(ww_names_text(names, interval->stack)),
                            ww_string(ww_names_text(names, interval->waker_stack))});
}

static void release(struct states *states, size_t index)
{
    if (index < states->held.count && states->held.items[index].held) {
        states->held.items[index].held = false;
        emit(states, &states->held.items[index]);
    }
}

static bool is_wanted(const struct states *states, const struct ww_thread *thread, int64_t end,
                      enum ww_state next)
{
    const struct ww_job *job = states->job;
    bool only_listed = next == WW_EXITED && !thread->seen && !ww_choice_names_threads(&job->choice);
    return ww_state_in(thread->state, states->wanted) && !only_listed &&
           ww_window_overlap(job->trace->window, thread->since, end) >= states->shortest &&
           ww_choice_has_cpu(&job->choice, thread->cpu) && ww_job_has_thread(job, thread);
}

static void on_interval(void *context, const struct ww_thread *thread, int64_t end,
                        enum ww_state next, const struct ww_waker *waker)
{
    struct states *states = context;
    const struct ww_trace *trace = states->job->trace;
    release(states, thread->index);
    if (!is_wanted(states, thread, end, next))
        return;
    bool left_so = ww_thread_just_left(thread);
    struct interval interval = {
        .start = WW_MAX(thread->since, trace->window.start),
        .end = WW_MIN(end, trace->window.end),
        .tid = thread->tid,
        .waker_tid = WW_NONE,
        .name = ww_thread_name(&trace->names, thread),
        .state = thread->state,
        .wait_flags = left_so ? thread->wait_flags : 0,
        .reason = left_so ? thread->reason : 0,
        .stack = left_so ? thread->stack : 0,
        .cpu = ww_state_in(thread->state, WW_ON_CPU_STATES | WW_QUEUED_STATES) ? thread->cpu
                                                                               : WW_NO_CPU};
    if (waker) {
        interval.waker_kind = waker->kind;
        interval.waker_inferred = waker->inferred;
        interval.waker_stack = waker->stack;
        interval.waker_tid = waker->thread ? waker->thread->tid : WW_NONE;
        interval.waker_name = waker->thread ? ww_thread_name(&trace->names, waker->thread)
                                            : ww_names_text(&trace->names, waker->interrupt);
    }
    struct interval *held =
        waker && thread->state == WW_BLOCKED ? WW_VEC_AT(&states->held, thread->index) : NULL;
    interval.held = true;
    if (held)
        *held = interval;
    else
        emit(states, &interval);
}

static void on_wait_reason(void *context, const struct ww_thread *thread, ww_name reason,
                           unsigned wait_flags)
{
    struct states *states = context;
    (void)wait_flags;
    if (reason && thread->index < states->held.count)
        states->held.items[thread->index].reason = reason;
    release(states, thread->index);
}

static void write_folded(const struct states *states)
{
    struct ww_out *out = states->job->out;
    for (size_t i = 0; i < states->folded.count; i++) {
        const struct folded *line = &states->folded.items[i];
        const char *stack =
            line->stack ? ww_names_text(&states->job->trace->names, line->stack) : "";
        ww_out_folded_frame(out, line->name ? line->name : "?", SIZE_MAX);
        ww_out_printf(out, ";%s", ww_state_name(line->state));
        ww_out_folded_stack(out, stack);
        ww_out_char(out, ' ');
        ww_out_integer(out, (line->ns + 500) / 1000);
        ww_out_char(out, '\n');
    }
}

static struct ww_error *report(struct states *states)
{
    struct ww_job *job = states->job;
    unsigned cpus;
    unsigned recorded;
    states->wanted =
        job->table.format == WW_FORMAT_OWN ? WW_QUEUED_STATES | WW_WAITING_STATES : WW_ALL_STATES;
    WW_TRY(ww_job_word_mask(
        job, "state", "running,interrupted,runnable,preempted,sleeping,blocked,stopped,unknown",
        &states->wanted));
    WW_TRY(ww_job_duration(job, "min", &states->shortest));
    /* So that a trace without switches is refused before any row. */
    WW_TRY(ww_trace_describe(job->trace, &cpus, &recorded));
    ww_table_begin(&job->table, columns, WW_LENGTH(columns));
    WW_TRY(ww_trace_replay(job->trace, &(struct ww_observer){.context = states,
                                                             .interval = on_interval,
                                                             .interval_states = WW_ALL_STATES,
                                                             .wants_wakers = true,
                                                             .wait_reason = on_wait_reason}));
    write_folded(states);
    return NULL;
}

static struct ww_error *run(struct ww_job *job)
{
    struct states states = {.job = job, .shortest = 1};
    struct ww_error *error = report(&states);
    free(states.held.items);
    free(states.folded.items);
    ww_map_deinit(&states.folded_indices);
    return error;
}

const struct ww_report ww_report_states = {
    .info = {"states", "[TRACE]", "every state interval, with its waker, reason and stack",
             "whywait states perf.data --name control --min 1ms\nwhywait states perf.data --format "
             "folded",
             0},
    .rank = 40,
    .takes = WW_ANALYSIS | WW_TAKES_SYMBOLS,
    .max_operands = 1,
    .own_formats = "folded",
    .options =
        (const struct ww_option[]){
            {"state", 0, "LIST", "only these states, as in blocked,runnable"},
            {"min", 0, "TIME", "only intervals at least this long"},
            {"format", 0, "FORMAT",
             "text (default), json, csv, or folded: microseconds off the CPU by stack"},
            {0}},
    .run = run,
};
