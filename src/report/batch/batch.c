/* batch: many traces side by side, as one line for each trace and thread. */
#include "report/batch/batch.h"

#include "base/ordered_pool.h"

#include <dirent.h>
#include <sys/stat.h>

enum { SLOTS_PER_THREAD = 4 };

struct batch {
    struct ww_job *job;
    struct ww_stall_rule rule;
    WW_VEC(const char *) paths;
    WW_VEC(const char *) waiting; /* a stack of those not yet looked at */
    struct ww_arena texts;
    struct ww_batch_result *results;
    size_t slots, failures;
};

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int in_byte_order(const struct dirent **left, const struct dirent **right)
{
    return strcmp((*left)->d_name, (*right)->d_name);
}

/* NULL without memory. */
static const char *join(struct batch *batch, const char *folder, const char *name)
{
    size_t length = strlen(folder);
    size_t size = length + strlen(name) + 2;
    char *path = ww_arena_alloc(&batch->texts, size);
    if (path)
        snprintf(path, size, "%s%s%s", folder, folder[length - 1] == '/' ? "" : "/", name);
    return path;
}

/* Whether `perf record --threads` made the folder, which is then one trace. */
static bool is_one_trace(struct batch *batch, const char *folder)
{
    struct stat status;
    const char *header = join(batch, folder, "data");
    const char *first = join(batch, folder, "data.0");
    return header && first && stat(header, &status) == 0 && stat(first, &status) == 0;
}

/* Pushes a folder's entries so that they come off in the order of their names. */
static struct ww_error *push_entries(struct batch *batch, const char *folder)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, in_byte_order);
    if (count < 0) /* its error line will say why */
        return WW_VEC_PUSH(&batch->paths, folder) ? NULL : ww_error_no_memory();
    bool ok = true;
    while (count--) {
        struct stat status;
        const char *path = join(batch, folder, entries[count]->d_name);
        free(entries[count]);
        ok &= path != NULL;
        /* A link to a folder could lead in a circle, and a pipe would block. */
        if (!path || (lstat(path, &status) == 0 && !S_ISDIR(status.st_mode) &&
                      stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
            continue;
        ok &= WW_VEC_PUSH(&batch->waiting, path);
    }
    free(entries);
    return ok ? NULL : ww_error_no_memory();
}

static struct ww_error *list_paths(struct batch *batch)
{
    const struct ww_job *job = batch->job;
    const char *output = ww_job_option(job, "output");
    for (size_t i = job->operand_count; i--;)
        if (!WW_VEC_PUSH(&batch->waiting, job->operands[i]))
            return ww_error_no_memory();
    while (batch->waiting.count) {
        const char *path = batch->waiting.items[--batch->waiting.count];
        struct stat status;
        if (stat(path, &status) == 0 && S_ISDIR(status.st_mode) && !is_one_trace(batch, path))
            WW_TRY(push_entries(batch, path));
        else if (output && strcmp(output, "-") != 0 && ww_same_file(path, output))
            return ww_job_protect_inputs(job, path, output);
        else if (!(job->outfile.draft && ww_same_file(path, job->outfile.draft)) &&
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
    for (size_t i = 0; !result->error && i < result->lines.count; i++)
        write_line(job, &result->lines.items[i], WW_BATCH_FIELDS);
    for (size_t i = 0; i < result->warnings.messages.count; i++) {
        const char *message = result->warnings.messages.items[i];
        const char *title = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
        bool has_title = strncmp(message, title, strlen(title)) == 0;
        ww_warn(&job->warnings, "%s%s%s", path, has_title ? "" : ": ",
                message + (has_title ? strlen(title) : 0));
    }
    if (result->error) {
        const char *message = ww_error_message(result->error);
        write_line(job,
                   &(struct ww_batch_line){
                       {ww_integer(WW_BATCH_VERSION), ww_string(path), ww_string(message)}},
                   WW_BATCH_ERROR + 1);
        ww_warn(&job->warnings, "%s", message);
        batch->failures++;
    }
    ww_batch_result_deinit(result);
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
