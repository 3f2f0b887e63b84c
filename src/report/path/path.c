/* path: the steps that made a command as long as it was. */
#include "report/path/path.h"

enum { DEFAULT_LIMIT = 10 };

static const struct ww_column columns[] = {
    {.key = "start_ns"}, {.key = "end_ns"},     {.key = "ns"},          {.key = "tid"},
    {.key = "pid"},      {.key = "name"},       {.key = "command"},     {.key = "cause"},
    {.key = "sentence"}, {.key = "running_ns"}, {.key = "queued_ns"},   {.key = "slack_ns"},
    {.key = "next_pid"}, {.key = "next_name"},  {.key = "next_command"}};

static void write_row(const struct ww_path *path, const struct ww_step *step,
                      const struct ww_charge *charge)
{
    const struct ww_trace *trace = path->job->trace;
    const struct ww_thread *thread = ww_path_thread(path, step->thread);
    const struct ww_process *next = step->rival.process;
    struct ww_sentence sentence = ww_path_say_charge(path, charge);
    struct ww_value cells[WW_LENGTH(columns)] = {
        ww_integer(step->window.start),
        ww_integer(step->window.end),
        ww_integer(ww_window_length(step->window)),
        ww_tid_cell(thread),
        ww_optional(ww_thread_pid(thread)),
        ww_name_cell(trace, thread),
        ww_string(thread->process ? ww_trace_text(trace, thread->process->command) : NULL),
        ww_string(ww_cause_name(charge->cause)),
        ww_string(sentence.text),
        ww_integer(step->running_ns),
        ww_integer(step->queued_ns),
        ww_integer_if(next, step->rival.slack),
        ww_optional(next ? next->pid : WW_NONE),
        ww_string(ww_process_name(&trace->tables.names, next)),
        ww_string(next ? ww_trace_text(trace, next->command) : NULL)};
    ww_table_row(&path->job->table, cells);
}

static int longest_first(const void *left, const void *right)
{
    return WW_COMPARE(ww_window_length(((const struct ww_step *)right)->window),
                      ww_window_length(((const struct ww_step *)left)->window));
}

static int by_time(const void *left, const void *right)
{
    return WW_COMPARE(((const struct ww_step *)left)->window.start,
                      ((const struct ww_step *)right)->window.start);
}

size_t *ww_path_charges_by_id(const struct ww_path *path)
{
    const struct ww_account *account = &path->explainer->account;
    size_t *by_id = calloc(account->charges.count + 1, sizeof *by_id);
    for (size_t i = 0; by_id && i < account->charges.count; i++)
        by_id[account->charges.items[i].id] = i;
    return by_id;
}

static struct ww_error *write_rows(struct ww_path *path, size_t limit)
{
    const struct ww_account *account = &path->explainer->account;
    struct ww_table *table = &path->job->table;
    struct ww_window window = ww_path_window(path);
    size_t *by_id = ww_path_charges_by_id(path);
    if (!by_id)
        return ww_error_no_memory();
    if (limit && limit < path->steps.count) {
        WW_VEC_SORT(&path->steps, longest_first);
        path->steps.count = limit;
        WW_VEC_SORT(&path->steps, by_time);
    }
    ww_table_begin(table, columns, WW_LENGTH(columns));
    for (size_t i = 0; i < path->steps.count && !table->stopped; i++)
        write_row(path, &path->steps.items[i],
                  &account->charges.items[by_id[path->steps.items[i].charge]]);
    free(by_id);
    ww_table_key(table, "pid", ww_optional(ww_thread_pid(ww_path_thread(path, path->subject))));
    ww_table_key(table, "inferred", ww_boolean(path->inferred));
    ww_table_key(table, "start_ns", ww_integer(window.start));
    ww_table_key(table, "end_ns", ww_integer(window.end));
    return NULL;
}

static struct ww_error *report(struct ww_path *path)
{
    struct ww_job *job = path->job;
    int64_t limit = ww_job_is_text(job) ? DEFAULT_LIMIT : 0;
    int64_t family = 0;
    WW_TRY(ww_job_integer(job, "limit", 0, INT32_MAX, &limit));
    WW_TRY(ww_job_integer(job, "family", 1, INT32_MAX, &family));
    WW_TRY(ww_job_load_explainer(job, path->explainer));
    if (!(path->explainer->timeline.facts.recorded & WW_RECORDED_WAKEUPS))
        return ww_error_new(WW_ERROR_INPUT,
                            "%s holds no wake-ups, so it does not show who waited for whom; record "
                            "with `whywait record -- COMMAND`",
                            ww_trace_title(job->trace));
    WW_TRY(ww_path_find_subject(path, (int32_t)family));
    WW_TRY(ww_path_find_steps(path));
    WW_TRY(ww_path_find_rivals(path));
    return ww_job_is_text(job) ? ww_path_write_text(path, (size_t)limit)
                               : write_rows(path, (size_t)limit);
}

void ww_path_deinit(struct ww_path *path)
{
    free(path->steps.items);
    free(path->file_waits.items);
}

static struct ww_error *run(struct ww_job *job)
{
    struct ww_explainer explainer = {0};
    struct ww_path path = {.job = job, .explainer = &explainer};
    struct ww_error *error = report(&path);
    ww_path_deinit(&path);
    ww_explainer_deinit(&explainer);
    return error;
}

const struct ww_report ww_report_path = {
    .info = {"path", "[TRACE]", "the critical path of a command, such as a build or a script",
             "whywait record -- make -j8 && whywait path\nwhywait path perf.data --family 427", 0},
    .rank = 22,
    .takes = (WW_ANALYSIS & ~WW_TAKES_CHOICE) | WW_TAKES_SYMBOLS,
    .max_operands = 1,
    .options =
        (const struct ww_option[]){
            {"family", 0, "PID", "the path of this process (default: the recorded command)"},
            {"limit", 'n', "N",
             "list the N longest processes (default: 10) or, as rows, steps; 0 for all"},
            {0}},
    .run = run,
};
