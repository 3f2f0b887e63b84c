/* states: every interval of every thread, or the time off the CPU by stack. */
#include "explain/role/interval_facts.h"
#include "report/report.h"
#include "write/folded.h"

struct folded {
    const char *name;
    const char *stack; /* or the reason, or NULL */
    uint8_t state;
    int64_t ns;
};

struct states {
    struct ww_job *job;
    unsigned wanted; /* a mask of states */
    int64_t shortest;
    struct ww_interval_describer describer;
    WW_VEC(struct folded) folded;
    struct ww_map folded_indices;
};

static const struct ww_column columns[] = {
    {"start_ns", "start", WW_INSTANT},
    {"end_ns", NULL, WW_INSTANT},
    {NULL, "ms", WW_DURATION},
    {"tid", "tid", WW_PLAIN},
    {"name", "name", WW_PLAIN},
    {"state", "state", WW_PLAIN},
    {"cpu", "cpu", WW_PLAIN},
    {"waker", "ended by", WW_PLAIN},
    {"waker_tid", "waker", WW_PLAIN},
    {"waker_name", "waker's name", WW_PLAIN},
    {"waker_inferred", NULL, WW_PLAIN},
    {"reason", "reason", WW_PLAIN},
    {"wait_mode", "mode", WW_PLAIN},
    {NULL, "call", WW_PLAIN},
    {NULL, "object", WW_PLAIN},
    {NULL, "span", WW_PLAIN},
    {"stack", "stack", WW_STACK},
    {"waker_stack", NULL, WW_STACK},
    {"call", NULL, WW_PLAIN},
    {"object", NULL, WW_PLAIN},
    {"code", NULL, WW_PLAIN},
    {"span", NULL, WW_PLAIN},
    {"ending", NULL, WW_PLAIN},
    {"holder_tid", NULL, WW_PLAIN},
    {"cut", NULL, WW_PLAIN},
};

static bool fold(struct states *states, struct folded line)
{
    uint64_t key =
        ww_hash_add(ww_hash_add((uintptr_t)line.name, (uintptr_t)line.stack), line.state);
    uint64_t number = ww_map_get(&states->folded_indices, key);
    if (number)
        states->folded.items[number - 1].ns += line.ns;
    return number || (WW_VEC_PUSH(&states->folded, line) &&
                      ww_map_put(&states->folded_indices, key, states->folded.count));
}

static void write_row(struct ww_job *job, const struct ww_thread_interval *interval,
                      const struct ww_interval_facts *facts, struct ww_window part)
{
    struct ww_trace *trace = job->trace;
    const struct ww_wait_site *site = ww_interval_site(interval);
    const struct ww_waker *waker = facts->waker;
    const char *waker_kind = ww_waker_name(waker->kind);
    if (waker->inferred && waker->thread && ww_job_is_text(job))
        waker_kind = "thread?";
    ww_table_row(&job->table,
                 (struct ww_value[]){
                     ww_integer(part.start),
                     ww_integer(part.end),
                     ww_integer(ww_window_length(part)),
                     ww_tid_cell(interval->thread),
                     ww_name_cell(trace, interval->thread),
                     ww_string(ww_state_name(interval->state)),
                     ww_cpu_cell(ww_interval_cpu(interval)),
                     ww_string(waker_kind),
                     ww_tid_cell(waker->thread),
                     waker->thread ? ww_name_cell(trace, waker->thread)
                                   : ww_string(ww_trace_text(trace, waker->interrupt)),
                     waker_kind ? ww_boolean(waker->inferred) : ww_null(),
                     ww_string(facts->reason),
                     ww_string(site->flags & WW_WAIT_IN_USER_MODE     ? "user"
                               : site->flags & WW_WAIT_IN_KERNEL_MODE ? "kernel"
                                                                      : NULL),
                     ww_string(facts->call),
                     ww_string(facts->object),
                     ww_string(facts->span),
                     ww_stack_cell(trace, facts->stack),
                     ww_stack_cell(trace, waker->stack),
                     ww_string(facts->call),
                     ww_string(facts->object),
                     ww_string(facts->code),
                     ww_string(facts->span),
                     ww_string(facts->ending),
                     ww_tid_cell(site->holder ? trace->tasks->threads.items[site->holder] : NULL),
                     ww_boolean(facts->cut)});
}

static bool is_wanted(const struct states *states, const struct ww_thread_interval *interval)
{
    const struct ww_job *job = states->job;
    bool only_listed = interval->next == WW_EXITED && !interval->thread->seen &&
                       !ww_choice_names_threads(&job->choice);
    return ww_state_in(interval->state, states->wanted) && !only_listed &&
           ww_window_overlap(job->trace->window, interval->start, interval->end) > 0 &&
           interval->end - interval->start >= states->shortest &&
           ww_choice_has_cpu(&job->choice, interval->cpu) &&
           ww_job_has_thread(job, interval->thread);
}

static void on_interval(void *context, const struct ww_thread_interval *interval)
{
    struct states *states = context;
    struct ww_trace *trace = states->job->trace;
    if (!is_wanted(states, interval))
        return;
    struct ww_interval_facts facts =
        ww_describe_interval(&states->describer, interval, trace->window);
    struct ww_window part = ww_window_cut(trace->window, interval->start, interval->end);
    if (states->job->table.format != WW_FORMAT_OWN) {
        write_row(states->job, interval, &facts, part);
        return;
    }
    const char *stack = facts.stack    ? ww_stack_text(&trace->tables.stacks, facts.stack)
                        : facts.reason ? facts.reason
                                       : facts.call;
    if (!fold(states, (struct folded){ww_thread_name(&trace->tables.names, interval->thread), stack,
                                      interval->state, ww_window_length(part)}))
        ww_trace_fail(trace, ww_error_no_memory());
}

static void on_other(void *context, const struct ww_event *event, const struct ww_thread *actor)
{
    struct states *states = context;
    if (!ww_describer_note(&states->describer, event, actor))
        ww_trace_fail(states->job->trace, ww_error_no_memory());
}

static void write_folded(const struct states *states)
{
    struct ww_out *out = states->job->out;
    for (size_t i = 0; i < states->folded.count; i++) {
        const struct folded *line = &states->folded.items[i];
        ww_out_folded_frame(out, line->name ? line->name : "?", SIZE_MAX);
        ww_out_printf(out, ";%s", ww_state_name(line->state));
        ww_out_folded_stack(out, line->stack ? line->stack : "");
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
                                                             .wants_details = true,
                                                             .other = on_other}));
    write_folded(states);
    return NULL;
}

static struct ww_error *run(struct ww_job *job)
{
    struct states states = {
        .job = job, .shortest = 1, .describer.stacks.tables = &job->trace->tables};
    struct ww_error *error = report(&states);
    ww_interval_describer_deinit(&states.describer);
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
