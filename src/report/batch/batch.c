/* batch: many traces side by side, as one line for each trace and thread. */
#include "report/batch/batch.h"

#include "base/ordered_pool.h"
#include "input/folder.h"

enum { SLOTS_PER_THREAD = 4 };

struct batch {
    struct ww_job *job;
    struct ww_stall_rule rule;
    struct ww_paths paths;
    struct ww_paths waiting; /* a stack of those not yet looked at */
    struct ww_arena texts;
    struct ww_batch_result *results;
    size_t slots, failures;
};

static struct ww_error *list_paths(struct batch *batch)
{
    const struct ww_job *job = batch->job;
    const char *output = ww_job_option(job, "output");
    for (size_t i = job->operand_count; i--;)
        if (!WW_VEC_PUSH(&batch->waiting, job->operands[i]))
            return ww_error_no_memory();
    while (batch->waiting.count) {
        const char *path = batch->waiting.items[--batch->waiting.count];
        if (ww_path_kind(path) == WW_PATH_FOLDER && !ww_folder_is_trace(path)) {
            struct ww_error *error = ww_folder_push_entries(path, &batch->texts, &batch->waiting);
            if (ww_error_code(error) != WW_ERROR_SYSTEM) {
                WW_TRY(error);
                continue;
            }
            ww_error_destroy(error); /* its error line will say why */
        }
        if (output && strcmp(output, "-") != 0 && ww_same_file(path, output))
            return ww_job_protect_inputs(job, path, output);
        if (!(job->outfile.draft && ww_same_file(path, job->outfile.draft)) &&
            !WW_VEC_PUSH(&batch->paths, path))
            return ww_error_no_memory();
    }
    return NULL;
}

static void analyse(void *context, size_t number)
{
    struct batch *batch = context;
    ww_batch_analyse(batch->job, &batch->rule, batch->paths.items[number],
                     &batch->results[number % batch->slots]);
}

static void write_line(struct ww_job *job, const struct ww_batch_line *line, size_t fields)
{
    if (!ww_job_is_text(job)) {
        ww_table_row(&job->table, line->values);
        return;
    }
    ww_json_object(job->out, ww_batch_columns, fields, line->values);
    ww_out_char(job->out, '\n');
}

static struct ww_error *write_result(void *context, size_t number)
{
    struct batch *batch = context;
    struct ww_job *job = batch->job;
    struct ww_batch_result *result = &batch->results[number % batch->slots];
    const char *path = batch->paths.items[number];
    for (size_t i = 0; i < result->warnings.messages.count; i++) {
        const char *message = result->warnings.messages.items[i];
        const char *title = ww_path_name(path);
        bool has_title = strncmp(message, title, strlen(title)) == 0;
        ww_warn(&job->warnings, "%s%s%s", path, has_title ? "" : ": ",
                message + (has_title ? strlen(title) : 0));
    }
    if (result->out_of_memory)
        return ww_error_no_memory();
    for (size_t i = 0; i < result->lines.count; i++) {
        const struct ww_value *failure = &result->lines.items[i].values[WW_BATCH_ERROR];
        write_line(job, &result->lines.items[i],
                   failure->kind ? WW_BATCH_ERROR + 1 : WW_BATCH_FIELDS);
        if (failure->kind)
            ww_warn(&job->warnings, "%s", failure->text);
    }
    batch->failures += !result->any_usable;
    ww_batch_result_deinit(result);
    if (ww_job_should_stop(job))
        return ww_error_stopped();
    if (job->listener.progress)
        job->listener.progress(job->listener.context,
                               (double)(number + 1) / (double)batch->paths.count);
    return job->table.stopped ? ww_error_stopped() : ww_out_flush(job->out);
}

static struct ww_error *report(struct batch *batch)
{
    struct ww_job *job = batch->job;
    int64_t threads = (int64_t)ww_core_count(WW_POOL_MAX_THREADS);
    bool merges = ww_job_option(job, "merge");
    WW_TRY(ww_job_integer(job, "jobs", 1, WW_POOL_MAX_THREADS, &threads));
    WW_TRY(ww_job_stall_rule(job, &batch->rule));
    if (merges && job->choice.ports.list.count)
        return ww_error_new(WW_ERROR_USAGE,
                            "the lines hold no ports; give --port as you make them");
    if (merges && ww_choice_names_cgroups(&job->choice))
        return ww_error_new(
            WW_ERROR_USAGE,
            "the lines hold no cgroups; give --cgroup or --container as you make them");
    if (merges && !job->operand_count)
        return ww_batch_merge(job, (const char *[]){"-"}, 1);
    WW_TRY(list_paths(batch));
    if (!batch->paths.count)
        return ww_error_new(WW_ERROR_USAGE, "name traces, or folders that hold some");
    if (merges)
        return ww_batch_merge(job, batch->paths.items, batch->paths.count);
    if (!(batch->results = calloc((size_t)threads * SLOTS_PER_THREAD, sizeof *batch->results)))
        return ww_error_no_memory();
    batch->slots = (size_t)threads * SLOTS_PER_THREAD;
    if (!ww_job_is_text(job))
        ww_table_begin(&job->table, ww_batch_columns, WW_BATCH_FIELDS);
    WW_TRY(ww_ordered_pool_run(&(struct ww_ordered_pool){
        batch->paths.count, (size_t)threads, batch->slots, analyse, write_result, batch}));
    job->status = batch->failures == batch->paths.count ? WW_STATUS_UNUSABLE : 0;
    return NULL;
}

static struct ww_error *run(struct ww_job *job)
{
    struct batch batch = {.job = job};
    struct ww_error *error = report(&batch);
    for (size_t i = 0; i < batch.slots; i++)
        ww_batch_result_deinit(&batch.results[i]);
    free(batch.results);
    free(batch.paths.items);
    free(batch.waiting.items);
    ww_arena_deinit(&batch.texts);
    return error;
}

const struct ww_report ww_report_batch = {
    .info = {"batch", "PATH...", "many traces side by side, as JSON lines that can be merged",
             "whywait batch traces -j 2 -o lines.jsonl\nwhywait batch --merge lines.jsonl", 0},
    .rank = 180,
    .takes =
        WW_TAKES_FORMAT | WW_TAKES_OUTPUT | WW_TAKES_READING | WW_TAKES_WINDOW | WW_TAKES_THREADS,
    .max_operands = SIZE_MAX,
    .options =
        (const struct ww_option[]){
            {"jobs", 'j', "N", "analyse this many traces at a time (default: one for each core)"},
            {"merge", 0, NULL, "fold such lines into percentiles and the commonest culprits"},
            {"limit", 'n', "N", "with --merge, list this many (default: 20 in text; 0 for all)"},
            WW_STALL_OPTIONS,
            {0}},
    .run = run,
};
