/* threads: each thread's time in each state. */
#include "report/report.h"

struct totals {
    int64_t ns[WW_STATE_COUNT];
    int64_t elsewhere_ns; /* the part of its unknown time that --cpu left out */
    int64_t key;          /* to sort by */
    uint32_t index;
    bool on_chosen_cpu;
};

struct threads {
    struct ww_job *job;
    WW_VEC(struct totals) totals; /* by thread index, until sorted */
};

static void on_interval(void *context, const struct ww_thread_interval *interval)
{
    struct threads *threads = context;
    struct ww_job *job = threads->job;
    struct totals *totals = WW_VEC_AT(&threads->totals, interval->thread->index);
    if (WW_UNLIKELY(!totals)) {
        ww_trace_fail(job->trace, ww_error_no_memory());
        return;
    }
    int64_t ns = ww_window_overlap(job->trace->window, interval->start, interval->end);
    /* With --cpu, what a thread did on other CPUs is not looked at. */
    if (WW_UNLIKELY(job->choice.cpus.list.count) &&
        ww_state_in(interval->state, WW_ON_CPU_STATES | WW_QUEUED_STATES) &&
        !ww_choice_has_cpu(&job->choice, interval->cpu)) {
        totals->ns[WW_UNKNOWN] += ns;
        totals->elsewhere_ns += ns;
        return;
    }
    totals->ns[interval->state] += ns;
    totals->on_chosen_cpu |= ns && ww_state_in(interval->state, WW_ON_CPU_STATES);
}

enum { BAR_CELLS = 20, BAR_SIZE = BAR_CELLS + 10 * (WW_STATE_COUNT + 1) };

/* Letters as well as colours, so that the bar reads without them. */
static const char bar_letters[WW_STATE_COUNT + 1] = "#irp.DT?";
static const char *const bar_colors[WW_STATE_COUNT] = {
    "\033[32m", "\033[36m", "\033[33m", "\033[35m", "\033[90m", "\033[31m", "\033[34m", "\033[90m"};

static const char *draw_bar(const struct ww_job *job, const struct totals *totals,
                            char bar[BAR_SIZE])
{
    struct ww_window window = ww_trace_extent(job->trace);
    char *to = bar;
    int64_t sum = 0;
    int64_t drawn = 0;
    if (!(job->style & WW_STYLE_TERMINAL) || window.end == window.start)
        return NULL;
    for (size_t state = 0; state < WW_STATE_COUNT; state++) {
        sum += totals->ns[state];
        to = ww_put_text(to, ww_job_color(job, bar_colors[state]));
        for (; drawn < (2 * sum * BAR_CELLS / (window.end - window.start) + 1) / 2; drawn++)
            *to++ = bar_letters[state];
    }
    *ww_put_text(to, ww_job_color(job, "\033[0m")) = 0;
    return bar;
}

static const struct ww_column columns[] = {
    {"tid", "tid", WW_PLAIN},
    {"pid", "pid", WW_PLAIN},
    {"name", "name", WW_PLAIN},
    {"process", NULL, WW_PLAIN},
    {"start_ns", NULL, WW_INSTANT},
    {"end_ns", NULL, WW_INSTANT},
    {"running_ns", "running ms", WW_DURATION},
    {"interrupted_ns", "interrupted", WW_DURATION},
    {"runnable_ns", "runnable", WW_DURATION},
    {"preempted_ns", "preempted", WW_DURATION},
    {"sleeping_ns", "sleeping", WW_DURATION},
    {"blocked_ns", "blocked", WW_DURATION},
    {"stopped_ns", "stopped", WW_DURATION},
    {"unknown_ns", "unknown", WW_DURATION},
    {"priority", NULL, WW_PLAIN},
    {"elsewhere_ns", "of which on other CPUs", WW_DURATION},
    {"cgroup", NULL, WW_PLAIN},
    {"command", NULL, WW_PLAIN},
    {"container", NULL, WW_PLAIN},
    {NULL, "# runs, r p wait for a CPU, D blocked", WW_DRAWING},
};
enum { FIRST_STATE_COLUMN = 6 };

static void write_row(struct ww_job *job, const struct totals *totals)
{
    const struct ww_trace *trace = job->trace;
    const struct ww_thread *thread = trace->tables.tasks.threads.items[totals->index];
    struct ww_window window = ww_trace_extent(trace);
    char bar[BAR_SIZE];
    struct ww_value row[WW_LENGTH(columns)] = {
        ww_tid_cell(thread),
        ww_optional(ww_thread_pid(thread)),
        ww_name_cell(trace, thread),
        ww_string(ww_process_name(&trace->tables.names, thread->process)),
        ww_integer(WW_MAX(thread->start, window.start)),
        ww_integer(WW_MIN(ww_thread_end_time(&trace->facts, thread), window.end))};
    for (unsigned state = 0; state < WW_STATE_COUNT; state++)
        row[FIRST_STATE_COLUMN + state] =
            ww_integer_if(totals->ns[state] || ww_state_is_recorded(trace->facts.recorded, state),
                          totals->ns[state]);
    row[FIRST_STATE_COLUMN + WW_STATE_COUNT] = ww_priority_cell(thread->priority);
    row[FIRST_STATE_COLUMN + WW_STATE_COUNT + 1] =
        ww_integer_if(job->choice.cpus.list.count, totals->elsewhere_ns);
    row[FIRST_STATE_COLUMN + WW_STATE_COUNT + 2] =
        ww_string(ww_cgroup_path(&trace->tables.objects, thread->cgroup));
    row[FIRST_STATE_COLUMN + WW_STATE_COUNT + 3] =
        ww_string(ww_trace_text(trace, thread->process ? thread->process->command : 0));
    row[FIRST_STATE_COLUMN + WW_STATE_COUNT + 4] =
        ww_string(ww_cgroup_container(&trace->tables.objects, thread->cgroup));
    row[FIRST_STATE_COLUMN + WW_STATE_COUNT + 5] = ww_string(draw_bar(job, totals, bar));
    ww_table_row(&job->table, row);
}

static bool is_listed(const struct ww_job *job, const struct ww_thread *thread,
                      const struct totals *totals)
{
    const struct ww_trace *trace = job->trace;
    return (thread->seen || ww_choice_names_threads(&job->choice) || ww_job_option(job, "all")) &&
           ww_job_has_thread(job, thread) &&
           (!job->choice.cpus.list.count || totals->on_chosen_cpu) &&
           ww_window_touches(trace->window, thread->start,
                             ww_thread_end_time(&trace->facts, thread));
}

static int by_key(const void *left, const void *right)
{
    const struct totals *a = left;
    const struct totals *b = right;
    return a->key != b->key ? WW_COMPARE(b->key, a->key) : WW_COMPARE(a->index, b->index);
}

static struct ww_error *report(struct threads *threads)
{
    struct ww_job *job = threads->job;
    unsigned sort = WW_RUNNING;
    int64_t limit = 0;
    WW_TRY(ww_job_words(
        job, "sort", "running,interrupted,runnable,preempted,sleeping,blocked,stopped,unknown,tid",
        &sort, &(size_t){1}));
    WW_TRY(ww_job_integer(job, "limit", 0, INT32_MAX, &limit));
    WW_TRY(ww_trace_replay(job->trace, &(struct ww_observer){.context = threads,
                                                             .interval = on_interval,
                                                             .interval_states = WW_ALL_STATES}));

    size_t kept = 0;
    for (uint32_t i = 1; i < threads->totals.count; i++) {
        const struct ww_thread *thread = job->trace->tables.tasks.threads.items[i];
        struct totals totals = threads->totals.items[i];
        totals.index = i;
        totals.key = sort < WW_STATE_COUNT ? totals.ns[sort] : -thread->tid;
        if (is_listed(job, thread, &totals))
            threads->totals.items[kept++] = totals;
    }
    threads->totals.count = kept;
    WW_VEC_SORT(&threads->totals, by_key);
    ww_table_begin(&job->table, columns, WW_LENGTH(columns));
    for (size_t i = 0; i < kept && (!limit || (int64_t)i < limit); i++)
        write_row(job, &threads->totals.items[i]);
    return NULL;
}

static struct ww_error *run(struct ww_job *job)
{
    struct threads threads = {.job = job};
    struct ww_error *error = report(&threads);
    free(threads.totals.items);
    return error;
}

const struct ww_report ww_report_threads = {
    .info = {"threads", "[TRACE]", "each thread's time in each state",
             "whywait threads perf.data --sort runnable --limit 10", 0},
    .rank = 30,
    .takes = WW_ANALYSIS,
    .max_operands = 1,
    .options =
        (const struct ww_option[]){
            {"sort", 's', "KEY", "a state (default: running) or tid"},
            {"limit", 0, "N", "only the first N threads (default: 0, for all)"},
            {"all", 0, NULL, "also threads that are listed in the trace but in no event"},
            {0}},
    .run = run,
};
