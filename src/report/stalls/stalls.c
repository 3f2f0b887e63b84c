/* stalls: each thread's worst stall, with its cause in a sentence. */
#include "report/stalls/stalls.h"

#include "report/path/path.h"

const struct ww_column ww_stall_columns[WW_STALL_CELLS] = {
    {.key = "tid"},         {.key = "name"},        {.key = "pid"},       {.key = "process"},
    {.key = "start_ns"},    {.key = "end_ns"},      {.key = "ns"},        {.key = "verdict"},
    {.key = "by_tid"},      {.key = "by_name"},     {.key = "inferred"},  {.key = "sentence"},
    {.key = "count"},       {.key = "total_ns"},    {.key = "period_ns"}, {.key = "idle_cpus"},
    {.key = "inferred_ns"}, {.key = "unknown_ns"},  {.key = "open"},      {.key = "incident"},
    {.key = "by_pid"},      {.key = "by_process"},  {.key = "by_code"},   {.key = "kind"},
    {.key = "advice"},      {.key = "cgroup"},      WW_WAIT_COLUMNS,      {.key = "rule"},
    {.key = "port"},        {.key = "label"},       {.key = "request"},   {.key = "mechanism"},
    {.key = "container"},   {.key = "by_container"}};

void ww_stall_cells(struct ww_explainer *explainer, const struct ww_stall_row *row,
                    struct ww_value cells[WW_STALL_CELLS])
{
    const struct ww_timeline *timeline = &explainer->timeline;
    const struct ww_names *names = &timeline->tables->names;
    const struct ww_wait *stall = &row->worst.group.longest;
    const struct ww_thread *thread = ww_timeline_thread(timeline, stall->thread);
    const struct ww_thread *by = ww_timeline_thread_if(timeline, row->by);
    bool idle_known = timeline->facts.recorded & WW_RECORDED_IDLE;
    const struct ww_value own[] = {
        ww_tid_cell(thread),
        ww_string(ww_thread_name(names, thread)),
        ww_optional(ww_thread_pid(thread)),
        ww_string(ww_process_name(names, thread->process)),
        ww_integer(stall->start),
        ww_integer(stall->end),
        ww_integer(ww_wait_length(stall)),
        ww_string(ww_verdict_name(row->verdict)),
        ww_tid_cell(by),
        ww_string(by ? ww_thread_name(names, by) : NULL),
        ww_boolean(row->inferred),
        ww_string(row->sentence),
        ww_integer(row->worst.count),
        ww_integer(row->worst.total_ns),
        ww_optional(row->worst.period),
        idle_known && row->verdict == WW_VERDICT_CONTENTION ? ww_real(row->idle_cpus) : ww_null(),
        ww_integer(row->inferred_ns),
        ww_integer(row->unknown_ns),
        ww_boolean(stall->open),
        ww_integer(row->incident),
        ww_optional(by ? ww_thread_pid(by) : WW_NONE),
        ww_string(by ? ww_process_name(names, by->process) : NULL),
        ww_string(ww_names_text(names, row->by_code)),
        ww_string(row->deadline ? row->deadline : ww_row_kind_name(row)),
        ww_string(row->advice),
        ww_string(ww_cgroup_path(&timeline->tables->objects, thread->cgroup))};
    memcpy(cells, own, sizeof own);
    ww_wait_cells(&explainer->waits, stall, cells + WW_LENGTH(own));
    if (row->work)
        cells[WW_LENGTH(own) + WW_WAIT_CELLS - 1] = ww_string(row->work->name);
    const struct ww_endpoint *endpoint = row->endpoint;
    if (endpoint)
        cells[WW_LENGTH(own) + WW_WAIT_CELLS - 2] = ww_string(ww_names_text(names, row->code));
    const struct ww_value last[] = {
        ww_string(ww_rules[stall->rule].key),
        endpoint && endpoint->port ? ww_integer(endpoint->port) : ww_null(),
        ww_string(endpoint ? ww_names_text(names, endpoint->label) : NULL),
        ww_integer_if(endpoint, stall->turn),
        ww_string(ww_mechanisms[row->mechanism].key),
        ww_string(ww_cgroup_container(&timeline->tables->objects, thread->cgroup)),
        ww_string(ww_cgroup_container(&timeline->tables->objects, by ? by->cgroup : 0))};
    memcpy(cells + WW_LENGTH(own) + WW_WAIT_CELLS, last, sizeof last);
}

bool ww_kill_is_chosen(const struct ww_job *job, const struct ww_kill *kill)
{
    if (kill->thread)
        return ww_job_has_thread(job, kill->thread);
    return ww_choice_matches(&job->choice, WW_NONE, kill->process->pid, NULL,
                             ww_victim_name(job, kill));
}

const char *ww_victim_name(const struct ww_job *job, const struct ww_kill *kill)
{
    const struct ww_names *names = &job->trace->tables.names;
    return kill->thread ? ww_thread_name(names, kill->thread)
                        : ww_process_name(names, kill->process);
}

static void write_kills(struct ww_job *job, const struct ww_timeline *timeline)
{
    static const struct ww_column keys[] = {{.key = "time_ns"}, {.key = "tid"},
                                            {.key = "pid"},     {.key = "name"},
                                            {.key = "by_tid"},  {.key = "by_name"}};
    ww_table_open_list(&job->table, "kills");
    for (size_t i = 0; i < timeline->kills.count; i++) {
        const struct ww_kill *kill = &timeline->kills.items[i];
        if (ww_kill_is_chosen(job, kill))
            ww_table_list_item(
                &job->table, keys, WW_LENGTH(keys),
                (struct ww_value[]){ww_integer(kill->time), ww_tid_cell(kill->thread),
                                    ww_optional(kill->process ? kill->process->pid : WW_NONE),
                                    ww_string(ww_victim_name(job, kill)), ww_tid_cell(kill->actor),
                                    ww_name_cell(job->trace, kill->actor)});
    }
    ww_table_close_list(&job->table);
}

static void write_unclassed(struct ww_job *job, const struct ww_incidents *incidents, size_t limit)
{
    static const struct ww_column keys[] = {{.key = "tid"},    {.key = "name"}, {.key = "start_ns"},
                                            {.key = "end_ns"}, {.key = "ns"},   {.key = "open"},
                                            WW_WAIT_COLUMNS};
    ww_table_open_list(&job->table, "unclassed");
    for (size_t i = 0; i < WW_MIN(incidents->unclassed.count, limit); i++) {
        const struct ww_wait *wait = &incidents->unclassed.items[i];
        const struct ww_thread *thread =
            ww_timeline_thread(&incidents->explainer->timeline, wait->thread);
        struct ww_value cells[WW_LENGTH(keys)] = {
            ww_tid_cell(thread),   ww_name_cell(job->trace, thread), ww_integer(wait->start),
            ww_integer(wait->end), ww_integer(ww_wait_length(wait)), ww_boolean(wait->open)};
        ww_wait_cells(&incidents->explainer->waits, wait, cells + WW_LENGTH(keys) - WW_WAIT_CELLS);
        ww_table_list_item(&job->table, keys, WW_LENGTH(keys), cells);
    }
    ww_table_close_list(&job->table);
}

static struct ww_error *write_rows(struct ww_job *job, struct ww_incidents *incidents, size_t limit)
{
    ww_limit_rows(incidents, limit);
    for (size_t i = 0; i < incidents->rows.count; i++)
        WW_TRY(ww_tell_row(incidents, &incidents->rows.items[i]));
    ww_table_begin(&job->table, ww_stall_columns, WW_STALL_CELLS);
    for (size_t i = 0; i < incidents->rows.count && !job->table.stopped; i++) {
        struct ww_value cells[WW_STALL_CELLS];
        ww_stall_cells(incidents->explainer, &incidents->rows.items[i], cells);
        ww_table_row(&job->table, cells);
    }
    ww_table_key(&job->table, "stalled_threads", ww_integer((int64_t)incidents->stalled_threads));
    write_kills(job, &incidents->explainer->timeline);
    write_unclassed(job, incidents, limit);
    return NULL;
}

/* A process that was killed may have no thread in the trace. */
static struct ww_error *require_subject(const struct ww_job *job,
                                        const struct ww_timeline *timeline)
{
    for (size_t i = 0; i < timeline->kills.count; i++)
        if (ww_kill_is_chosen(job, &timeline->kills.items[i]))
            return NULL;
    return ww_job_require_threads(job, timeline);
}

/* Whoever chooses threads, a time or a kind of stall has asked for stalls. */
static bool wants_path(const struct ww_job *job)
{
    static const char *const choices[] = {"pid", "tid", "name", "cgroup", "container", "port",
                                          "cpu", "min", "all",  "start",  "stop",      "time"};
    for (size_t i = 0; i < WW_LENGTH(choices); i++)
        if (ww_job_option(job, choices[i]))
            return false;
    return ww_job_option(job, "with-path");
}

static struct ww_error *report(struct ww_job *job, struct ww_incidents *incidents)
{
    int64_t limit = 20;
    WW_TRY(ww_job_integer(job, "limit", 0, INT32_MAX, &limit));
    WW_TRY(ww_job_family(job));
    WW_TRY(ww_job_load_explainer(job, incidents->explainer));
    WW_TRY(require_subject(job, &incidents->explainer->timeline));
    incidents->tells_on_demand = limit || ww_job_is_text(job);
    WW_TRY(ww_find_incidents(incidents, ww_threads_to_explain((size_t)limit)));
    if (!ww_job_is_text(job))
        return write_rows(job, incidents, limit ? (size_t)limit : SIZE_MAX);
    WW_TRY(ww_stalls_tell_lines(incidents, (size_t)limit));
    return wants_path(job) ? ww_write_path_and_stalls(job, incidents, (size_t)limit)
                           : ww_stalls_write_text(job, incidents, (size_t)limit);
}

static struct ww_error *run(struct ww_job *job)
{
    struct ww_explainer explainer = {0};
    struct ww_incidents incidents = ww_job_incidents(job, &explainer);
    incidents.with_requests = true;
    struct ww_error *error = report(job, &incidents);
    ww_incidents_deinit(&incidents);
    ww_explainer_deinit(&explainer);
    return error;
}

const struct ww_report ww_report_stalls = {
    .info = {"stalls", "[TRACE]", "the worst stalls, each with its cause (the default command)",
             "whywait perf.data\nwhywait stalls perf.data --name 'pool-*' --min 1ms", 0},
    .rank = 10,
    .takes = WW_ANALYSIS | WW_TAKES_SYMBOLS,
    .max_operands = 1,
    .options =
        (const struct ww_option[]){
            WW_STALL_OPTIONS,
            {"limit", 'n', "N",
             "list this many incidents or, as rows, threads (default: 20; 0 for all)"},
            WW_FAMILY_OPTION,
            {"with-path", 0, NULL,
             "lead with a recorded command's critical path, as `whywait TRACE` does"},
            {0}},
    .run = run,
};
