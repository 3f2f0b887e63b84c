/* latency: how long threads waited for a CPU. */
#include "report/latency/latency.h"

enum sort_key {
    BY_AVERAGE,
    BY_MAX,
    BY_COUNT,
    BY_RUNTIME,
    BY_TID,
    BY_TOTAL,
    BY_P50,
    BY_P90,
    BY_P99
};
static const char sort_words[] = "avg,max,switch,runtime,pid,total,p50,p90,p99";

struct latency {
    struct ww_job *job;
    struct ww_window window;
    /* How many rows take an interval with no further check: none if anything is chosen. */
    size_t plain_rows;
    WW_VEC(struct ww_delays) rows; /* by thread index, until merged */
    WW_VEC(struct ww_delay_bins)
    bins; /* by thread index; exact, which the percentiles' buckets are not */
    bool wants_bins, linear;
};

static bool add_to_bins(struct latency *latency, uint32_t index, int64_t delay)
{
    struct ww_delay_bins *bins = WW_VEC_AT(&latency->bins, index);
    int64_t bin = latency->linear ? delay / 100000
                  : delay < 1000  ? 0
                                  : 64 - __builtin_clzll((uint64_t)delay / 1000);
    if (bins)
        bins->counts[WW_MIN(bin, WW_DELAY_BINS - 1)]++;
    return bins;
}

static bool has_delays(const struct ww_delays *row)
{
    return row->held.count || row->all.count;
}

static bool count_held(struct ww_histogram *into, struct ww_delays *from)
{
    bool ok = ww_histogram_add_all(into, from->held.items, from->held.count);
    from->held.count = 0;
    return ok;
}

static void free_delays(struct ww_delays *row)
{
    ww_histogram_deinit(&row->all);
    free(row->held.items);
}

WW_COLD void keep_delay(struct latency *latency, uint32_t index, int64_t length)
{
    enum { MOST_HELD = 1024 };
    struct ww_delays *row = &latency->rows.items[index];
    bool ok = row->held.count < MOST_HELD || count_held(&row->all, row);
    ok &= length == (uint32_t)length ? WW_VEC_PUSH(&row->held, (uint32_t)length)
                                     : ww_histogram_add(&row->all, length);
    if (!ok || (latency->wants_bins && !add_to_bins(latency, index, length)))
        ww_trace_fail(latency->job->trace, ww_error_no_memory());
}

/* `plain` is a constant that says that there is no window, and no histogram to print. */
WW_HOT void take_interval(struct latency *latency, const struct ww_thread_interval *interval,
                          bool plain)
{
    uint32_t index = interval->thread->index;
    struct ww_delays *row = &latency->rows.items[index];
    int64_t length = interval->end - interval->start;
    if (interval->state <= WW_INTERRUPTED) {
        row->runtime += plain ? WW_MAX(length, 0)
                              : ww_window_overlap(latency->window, interval->start, interval->end);
        return;
    }
    if (interval->next > WW_INTERRUPTED ||
        !(plain || ww_window_holds(latency->window, interval->end)))
        return;
    if (WW_UNLIKELY(length > row->longest || !has_delays(row))) {
        row->longest = length;
        row->max_start = interval->start;
    }
    bool preempted = interval->state == WW_PREEMPTED;
    row->preempt_count += preempted;
    row->preempt_total += preempted * length;
    if (plain && length == (uint32_t)length && row->held.count < row->held.capacity)
        row->held.items[row->held.count++] = (uint32_t)length;
    else
        keep_delay(latency, index, length);
}

WW_COLD void take_if_chosen(struct latency *latency, const struct ww_thread_interval *interval)
{
    const struct ww_job *job = latency->job;
    if (!WW_VEC_REACH(&latency->rows, interval->thread->index))
        ww_trace_fail(job->trace, ww_error_no_memory());
    else if (ww_choice_has_cpu(&job->choice, interval->cpu))
        take_interval(latency, interval, false);
    if (ww_job_has_all_time(job) && !latency->wants_bins)
        latency->plain_rows = latency->rows.count;
}

static void on_interval(void *context, const struct ww_thread_interval *interval)
{
    struct latency *latency = context;
    if (WW_UNLIKELY(interval->thread->index >= latency->plain_rows))
        take_if_chosen(latency, interval);
    else
        take_interval(latency, interval, true);
}

static int64_t on_begin(void *context)
{
    struct latency *latency = context;
    latency->window = latency->job->trace->window;
    return WW_NO_TICK;
}

static bool merge_into(struct ww_delays *into, struct ww_delays *from)
{
    if (from->longest > into->longest)
        into->max_start = from->max_start;
    into->longest = WW_MAX(into->longest, from->longest);
    into->runtime += from->runtime;
    into->preempt_count += from->preempt_count;
    into->preempt_total += from->preempt_total;
    into->threads++;
    return ww_histogram_merge(&into->all, &from->all) && count_held(&into->all, from);
}

/* Keeps the chosen threads that had a delay, merged by name if asked, and sums their bins. */
static struct ww_error *gather(struct latency *latency, bool merge, struct ww_delay_bins *bins)
{
    struct ww_job *job = latency->job;
    struct ww_delays *rows = latency->rows.items;
    struct ww_map indices = {0};
    size_t kept = 0;
    bool good = true;
    for (size_t i = 1; i < latency->rows.count; i++) {
        struct ww_delays row = rows[i];
        rows[i] = (struct ww_delays){0};
        row.thread = job->trace->tables.tasks.threads.items[i];
        row.name = ww_thread_name(&job->trace->tables.names, row.thread);
        row.threads = 1;
        bool chosen = has_delays(&row) && ww_job_has_thread(job, row.thread);
        for (size_t bin = 0; chosen && i < latency->bins.count && bin < WW_DELAY_BINS; bin++)
            bins->counts[bin] += latency->bins.items[i].counts[bin];
        uint64_t position = ww_map_get(&indices, (uintptr_t)row.name);
        if (chosen && !position) {
            good &= count_held(&row.all, &row);
            rows[kept++] = row;
            good &= !merge || !row.name || ww_map_put(&indices, (uintptr_t)row.name, kept);
            continue;
        }
        good &= !chosen || merge_into(&rows[position - 1], &row);
        free_delays(&row);
    }
    latency->rows.count = kept;
    ww_map_deinit(&indices);
    return good ? NULL : ww_error_no_memory();
}

static int64_t key_of(const struct ww_delays *row, enum sort_key key)
{
    const int64_t plain[] = {row->all.total / row->all.count,
                             row->all.max,
                             row->all.count,
                             row->runtime,
                             row->thread->tid,
                             row->all.total};
    return key <= BY_TOTAL ? plain[key]
                           : ww_histogram_percentile(&row->all, key == BY_P50   ? 50
                                                                : key == BY_P90 ? 90
                                                                                : 99);
}

static int by_keys(const void *left, const void *right)
{
    const struct ww_delays *a = left;
    const struct ww_delays *b = right;
    for (size_t i = 0; i < WW_LENGTH(a->keys); i++)
        if (a->keys[i] != b->keys[i])
            return WW_COMPARE(b->keys[i], a->keys[i]);
    return WW_COMPARE(a->thread->index, b->thread->index);
}

static const struct ww_column columns[] = {
    {.key = "tid"},          {.key = "name"},      {.key = "threads"},
    {.key = "runtime_ns"},   {.key = "count"},     {.key = "total_ns"},
    {.key = "avg_ns"},       {.key = "p50_ns"},    {.key = "p90_ns"},
    {.key = "p99_ns"},       {.key = "max_ns"},    {.key = "max_start_ns"},
    {.key = "wakeup_count"}, {.key = "wakeup_ns"}, {.key = "preempt_count"},
    {.key = "preempt_ns"},
};

static void write_row(struct ww_job *job, const struct ww_delays *row)
{
    const struct ww_histogram *all = &row->all;
    bool wakeups =
        (job->trace->facts.recorded & WW_RECORDED_WAKEUPS) || all->count > row->preempt_count;
    bool preemptions = job->trace->facts.recorded & WW_RECORDED_PREEMPTIONS;
    ww_table_row(&job->table,
                 (struct ww_value[]){ww_integer_if(row->threads == 1, row->thread->tid),
                                     ww_string(row->name), ww_integer(row->threads),
                                     ww_integer(row->runtime), ww_integer(all->count),
                                     ww_integer(all->total), ww_integer(all->total / all->count),
                                     ww_integer(ww_histogram_percentile(all, 50)),
                                     ww_integer(ww_histogram_percentile(all, 90)),
                                     ww_integer(ww_histogram_percentile(all, 99)),
                                     ww_integer(all->max), ww_integer(row->max_start),
                                     ww_integer_if(wakeups, all->count - row->preempt_count),
                                     ww_integer_if(wakeups, all->total - row->preempt_total),
                                     ww_integer_if(preemptions, row->preempt_count),
                                     ww_integer_if(preemptions, row->preempt_total)});
}

static void write_all(struct latency *latency, const struct ww_delay_bins *bins)
{
    struct ww_job *job = latency->job;
    if (ww_job_is_text(job)) {
        ww_print_latency(job, latency->rows.items, latency->rows.count);
        if (latency->wants_bins)
            ww_print_delay_bins(job->out, bins);
        return;
    }
    ww_table_begin(&job->table, columns, WW_LENGTH(columns));
    for (size_t i = 0; i < latency->rows.count; i++)
        write_row(job, &latency->rows.items[i]);
    if (!latency->wants_bins)
        return;
    int64_t floors[WW_DELAY_BINS];
    for (unsigned bin = 0; bin < WW_DELAY_BINS; bin++)
        floors[bin] = ww_delay_bin_floor(bins, bin);
    ww_table_open_group(&job->table, "histogram");
    ww_table_key(&job->table, "from_ns", ww_list(floors, WW_DELAY_BINS));
    ww_table_key(&job->table, "counts", ww_list(bins->counts, WW_DELAY_BINS));
    ww_table_close_group(&job->table);
}

static struct ww_error *report(struct latency *latency)
{
    struct ww_job *job = latency->job;
    unsigned sort[5] = {BY_AVERAGE, BY_MAX, BY_COUNT, BY_RUNTIME, BY_TID};
    size_t sort_count = WW_LENGTH(sort);
    unsigned linear = 0;
    WW_TRY(ww_job_words(job, "sort", sort_words, sort, &sort_count));
    WW_TRY(ww_job_words(job, "hist-mode", "log,linear", &linear, &(size_t){1}));
    WW_TRY(ww_job_ranges(job, "CPU", &job->choice.cpus));
    struct ww_delay_bins bins = {.linear = latency->linear = linear};
    latency->wants_bins = ww_job_option(job, "histogram") || ww_job_option(job, "hist-mode");
    WW_TRY(ww_trace_replay(
        job->trace, &(struct ww_observer){.context = latency,
                                          .begin = on_begin,
                                          .interval = on_interval,
                                          .interval_states = WW_ON_CPU_STATES | WW_QUEUED_STATES}));

    if (!(job->trace->facts.recorded & WW_RECORDED_WAKEUPS))
        ww_warn(&job->warnings,
                "the trace holds no wake-ups, so only delays after preemption are counted; record "
                "with: %s",
                job->trace->facts.advice);
    WW_TRY(gather(latency, !ww_job_option(job, "pids"), &bins));
    for (size_t i = 0; i < latency->rows.count; i++)
        for (size_t key = 0; key < sort_count; key++)
            latency->rows.items[i].keys[key] = key_of(&latency->rows.items[i], sort[key]);
    WW_VEC_SORT(&latency->rows, by_keys);
    write_all(latency, &bins);
    return NULL;
}

static struct ww_error *run(struct ww_job *job)
{
    struct latency latency = {.job = job};
    struct ww_error *error = report(&latency);
    for (size_t i = 0; i < latency.rows.count; i++)
        free_delays(&latency.rows.items[i]);
    free(latency.rows.items);
    free(latency.bins.items);
    return error;
}

const struct ww_report ww_report_latency = {
    .info = {"latency", "[TRACE]", "how long threads waited for a CPU, with percentiles",
             "whywait latency perf.data -p --sort max --histogram", 0},
    .rank = 50,
    .takes = WW_ANALYSIS,
    .max_operands = 1,
    .options =
        (const struct ww_option[]){
            {"sort", 's', "KEYS", "some of avg,max,switch,runtime,pid,total,p50,p90,p99"},
            {"pids", 'p', NULL, "one row per thread, not per name"},
            {"CPU", 0, "LIST", "perf's spelling of --cpu"},
            {"histogram", 'H', NULL, "add a histogram of the delays"},
            {"hist-mode", 0, "MODE", "its bins: log (default) or linear"},
            {0}},
    .run = run,
};
