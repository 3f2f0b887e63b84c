/* stalls: each thread's worst stall, with its cause in a sentence. */
#include "report/stalls.h"

#include <inttypes.h>

/* A row's line of text, which the rows of one pool share. */
struct line {
    int64_t ns, tid;
    struct ww_words name, stem;
    struct ww_sentence sentence;
    size_t threads;
};

struct stalls {
    struct ww_job *job;
    struct ww_timeline timeline;
    struct ww_stall_finder finder;
    struct ww_account account;
    WW_VEC(struct line) lines;
    struct ww_map line_indices;
    int64_t total_ns, inferred_ns, unknown_ns;
};

static const struct ww_column columns[] = {
    {.key = "tid"},         {.key = "name"},      {.key = "pid"},       {.key = "process"},
    {.key = "start_ns"},    {.key = "end_ns"},    {.key = "ns"},        {.key = "verdict"},
    {.key = "by_tid"},      {.key = "by_name"},   {.key = "inferred"},  {.key = "sentence"},
    {.key = "count"},       {.key = "total_ns"},  {.key = "period_ns"}, {.key = "idle_cpus"},
    {.key = "inferred_ns"}, {.key = "unknown_ns"}};

struct ww_error *ww_job_stall_rule(const struct ww_job *job, struct ww_stall_finder *finder)
{
    finder->shortest = WW_DEFAULT_SHORTEST_STALL;
    finder->every_wait = ww_job_option(job, "all");
    return ww_job_duration(job, "min", &finder->shortest);
}

void ww_write_doubt(struct ww_out *out, const struct ww_timeline *timeline, int64_t total_ns,
                    int64_t inferred_ns, int64_t unknown_ns)
{
    double percent = 100 / (double)WW_MAX(total_ns, 1);
    if ((double)(inferred_ns + unknown_ns) * percent < 1)
        return;
    const char *advice = ww_advise_on_doubt(timeline, inferred_ns > unknown_ns);
    ww_out_printf(out, "Of this time %.0f%% is inferred and %.0f%% unknown%s%s.\n",
                  (double)inferred_ns * percent, (double)unknown_ns * percent,
                  advice ? ". To settle it, " : "", advice ? advice : "");
}

static void write_row(struct stalls *stalls, const struct ww_worst_stall *worst,
                      const struct ww_finding *finding, const char *sentence)
{
    const struct ww_trace *trace = stalls->job->trace;
    const struct ww_timeline *timeline = &stalls->timeline;
    const struct ww_stall *stall = &worst->stall;
    const struct ww_thread *thread = ww_timeline_thread(timeline, stall->thread);
    const struct ww_thread *by = finding->by ? ww_timeline_thread(timeline, finding->by) : NULL;
    bool idle_known = trace->facts.recorded & WW_RECORDED_IDLE;
    ww_table_row(
        &stalls->job->table,
        (struct ww_value[]){
            ww_tid_cell(thread), ww_name_cell(trace, thread), ww_optional(ww_thread_pid(thread)),
            ww_string(ww_process_name(&trace->names, thread->process)), ww_integer(stall->start),
            ww_integer(stall->end), ww_integer(stall->end - stall->start),
            ww_string(ww_verdict_name(finding->verdict)), ww_tid_cell(by), ww_name_cell(trace, by),
            ww_boolean(finding->inferred), ww_string(sentence), ww_integer(worst->count),
            ww_integer(worst->total_ns), ww_optional(worst->period),
            idle_known && finding->verdict == WW_VERDICT_CONTENTION
                ? ww_real(ww_timeline_idle_cpus(timeline, ww_stall_window(stall)))
                : ww_null(),
            ww_integer(stalls->account.inferred_ns), ww_integer(stalls->account.unknown_ns)});
}

/* Threads of one pool that stalled in one way share the line of the worst. */
static bool add_line(struct stalls *stalls, const struct ww_stall *stall,
                     const struct ww_finding *finding, const struct ww_sentence *sentence)
{
    const struct ww_timeline *timeline = &stalls->timeline;
    struct line line = {.ns = stall->end - stall->start,
                        .tid = ww_timeline_thread(timeline, stall->thread)->tid,
                        .name = ww_say_thread(timeline, stall->thread),
                        .sentence = *sentence,
                        .threads = 1};
    const char *name = ww_timeline_name(timeline, stall->thread);
    line.stem = name ? ww_pool_stem(name) : line.name;
    uint64_t key =
        ww_hash_add(ww_hash_bytes(line.stem.text, strlen(line.stem.text)), finding->verdict);
    uint64_t position = ww_map_get(&stalls->line_indices, key);
    if (!position)
        return WW_VEC_PUSH(&stalls->lines, line) &&
               ww_map_put(&stalls->line_indices, key, stalls->lines.count);
    struct line *shared = &stalls->lines.items[position - 1];
    shared->threads++;
    if (strcmp(shared->name.text, line.name.text) != 0)
        shared->name = shared->stem;
    return true;
}

static bool kill_is_chosen(const struct stalls *stalls, const struct ww_kill *kill)
{
    const struct ww_job *job = stalls->job;
    if (kill->thread)
        return ww_job_has_thread(job, kill->thread);
    return ww_choice_matches(&job->choice, WW_NONE, kill->process->pid, NULL,
                             ww_process_name(&job->trace->names, kill->process));
}

static const char *victim_name(const struct stalls *stalls, const struct ww_kill *kill)
{
    const struct ww_names *names = &stalls->job->trace->names;
    return kill->thread ? ww_thread_name(names, kill->thread)
                        : ww_process_name(names, kill->process);
}

static void write_kill_keys(struct stalls *stalls)
{
    static const struct ww_column keys[] = {{.key = "time_ns"}, {.key = "tid"},
                                            {.key = "pid"},     {.key = "name"},
                                            {.key = "by_tid"},  {.key = "by_name"}};
    struct ww_table *table = &stalls->job->table;
    ww_table_open_list(table, "kills");
    for (size_t i = 0; i < stalls->timeline.kills.count; i++) {
        const struct ww_kill *kill = &stalls->timeline.kills.items[i];
        if (kill_is_chosen(stalls, kill))
            ww_table_list_item(
                table, keys, WW_LENGTH(keys),
                (struct ww_value[]){ww_integer(kill->time), ww_tid_cell(kill->thread),
                                    ww_optional(kill->process ? kill->process->pid : WW_NONE),
                                    ww_string(victim_name(stalls, kill)), ww_tid_cell(kill->actor),
                                    ww_name_cell(stalls->job->trace, kill->actor)});
    }
    ww_table_close_list(table);
}

static void write_line(const struct ww_job *job, const char *length, const char *name, size_t width,
                       const char *sentence)
{
    ww_out_printf(job->out, "%11s  %s", length, ww_job_color(job, "\033[1m"));
    size_t columns_used = ww_out_name(job->out, name);
    ww_out_text(job->out, ww_job_color(job, "\033[0m"));
    ww_out_repeat(job->out, ' ', WW_MAX(width, columns_used) - columns_used + 2);
    ww_out_printf(job->out, "%s\n", sentence);
}

static void write_heading(const struct stalls *stalls)
{
    const struct ww_job *job = stalls->job;
    const struct ww_facts *facts = &job->trace->facts;
    struct ww_window window = stalls->timeline.window;
    ww_out_name(job->out, ww_trace_title(job->trace));
    ww_out_printf(job->out, ": %s, %u CPU%s, ", ww_say_duration(window.end - window.start).text,
                  facts->cpus, facts->cpus == 1 ? "" : "s");
    if (job->choice.family)
        ww_out_printf(job->out, "pid %d and its children, ", job->choice.family);
    if (facts->lost_events)
        ww_out_printf(job->out, "%" PRIu64 " events lost\n", facts->lost_events);
    else
        ww_out_printf(job->out, "%s events lost\n", facts->repairs[WW_REPAIR_LOSS] ? "some" : "no");
}

static void write_text(struct stalls *stalls, size_t shown)
{
    enum { WIDEST = 28 };
    const struct ww_job *job = stalls->job;
    const struct ww_timeline *timeline = &stalls->timeline;
    size_t width = 0;
    write_heading(stalls);
    for (size_t i = 0; i < stalls->lines.count; i++) {
        struct line *line = &stalls->lines.items[i];
        size_t used = strlen(line->name.text);
        if (line->threads > 1)
            snprintf(line->name.text + used, sizeof line->name.text - used, " (%zu)",
                     line->threads);
        width = WW_MAX(width, WW_MIN(strlen(line->name.text), WIDEST));
    }
    for (size_t i = 0; i < stalls->lines.count; i++) {
        const struct line *line = &stalls->lines.items[i];
        write_line(job, ww_say_duration(line->ns).text, line->name.text, width,
                   line->sentence.text);
    }
    for (size_t i = 0; i < timeline->kills.count; i++) {
        const struct ww_kill *kill = &timeline->kills.items[i];
        struct ww_sentence sentence = {0};
        ww_sentence_add(&sentence, "out of memory%s%s", kill->actor ? ", triggered by " : "",
                        kill->actor ? ww_say_thread(timeline, kill->actor->index).text : "");
        if (kill_is_chosen(stalls, kill))
            write_line(job, "killed", ww_say_name(victim_name(stalls, kill)).text, width,
                       sentence.text);
    }
    if (!shown)
        ww_out_printf(job->out, "No stall of %s or more. --min lowers that%s.\n",
                      ww_say_duration(stalls->finder.shortest).text,
                      stalls->finder.every_wait ? "" : ", and --all lists every wait");
    if (shown < stalls->finder.worst.count)
        ww_out_printf(job->out, "%zu more threads stalled; --limit lists them.\n",
                      stalls->finder.worst.count - shown);
    ww_write_doubt(job->out, timeline, stalls->total_ns, stalls->inferred_ns, stalls->unknown_ns);
    if (!(job->trace->facts.recorded & WW_RECORDED_WAKEUPS) &&
        stalls->unknown_ns * 100 <= stalls->total_ns)
        ww_out_printf(job->out, "Waits for other threads cannot be seen; %s.\n",
                      ww_advise_on_doubt(timeline, false));
    if (shown && (job->style & WW_STYLE_TERMINAL))
        ww_out_printf(job->out, "For the chain behind one: whywait why %s --tid %" PRId64 "\n",
                      ww_say_name(job->trace->path).text, stalls->lines.items[0].tid);
}

static struct ww_error *report(struct stalls *stalls)
{
    struct ww_job *job = stalls->job;
    int64_t limit = 20;
    WW_TRY(ww_job_stall_rule(job, &stalls->finder));
    WW_TRY(ww_job_integer(job, "limit", 0, INT32_MAX, &limit));
    int64_t family = 0;
    WW_TRY(ww_job_integer(job, "family", 1, INT32_MAX, &family));
    job->choice.family = (int32_t)family;
    WW_TRY(ww_timeline_load(&stalls->timeline, job->trace));
    WW_TRY(ww_find_worst_stalls(&stalls->finder));
    size_t shown = WW_MIN(stalls->finder.worst.count, limit ? (size_t)limit : SIZE_MAX);
    if (!ww_job_is_text(job))
        ww_table_begin(&job->table, columns, WW_LENGTH(columns));
    for (size_t i = 0; i < shown && !job->table.stopped; i++) {
        const struct ww_worst_stall *worst = &stalls->finder.worst.items[i];
        struct ww_finding finding;
        WW_TRY(ww_stall_judge(&stalls->account, &worst->stall, &finding));
        struct ww_sentence sentence = ww_say_finding(&stalls->account, &finding, worst);
        stalls->total_ns += worst->stall.end - worst->stall.start;
        stalls->inferred_ns += stalls->account.inferred_ns;
        stalls->unknown_ns += stalls->account.unknown_ns;
        if (!ww_job_is_text(job))
            write_row(stalls, worst, &finding, sentence.text);
        else if (!add_line(stalls, &worst->stall, &finding, &sentence))
            return ww_error_no_memory();
    }
    if (ww_job_is_text(job))
        write_text(stalls, shown);
    ww_table_key(&job->table, "stalled_threads", ww_integer((int64_t)stalls->finder.worst.count));
    write_kill_keys(stalls);
    return NULL;
}

static struct ww_error *run(struct ww_job *job)
{
    struct stalls stalls = {.job = job};
    stalls.finder.timeline = stalls.account.timeline = &stalls.timeline;
    stalls.finder.only = &job->choice;
    struct ww_error *error = report(&stalls);
    free(stalls.lines.items);
    ww_map_deinit(&stalls.line_indices);
    ww_account_deinit(&stalls.account);
    ww_stall_finder_deinit(&stalls.finder);
    ww_timeline_deinit(&stalls.timeline);
    return error;
}

const struct ww_report ww_report_stalls = {
    .info = {"stalls", "[TRACE]", "the worst stalls, each with its cause (the default command)",
             "whywait perf.data\nwhywait stalls perf.data --name 'worker-*' --min 1ms", 0},
    .rank = 10,
    .takes = WW_ANALYSIS | WW_TAKES_SYMBOLS,
    .max_operands = 1,
    .options =
        (const struct ww_option[]){
            WW_STALL_OPTIONS,
            {"limit", 'n', "N", "list this many threads (default: 20; 0 for all)"},
            {"family", 0, "PID", "only this process and those that it started"},
            {0}},
    .run = run,
};
