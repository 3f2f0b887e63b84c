/* What is done before and after every report. */
#include "base/text.h"
#include "input/folder.h"
#include "report/explaining.h"
#include "symbol/debuginfod.h"

enum { SECOND = 1000000000 };

bool ww_state_is_recorded(unsigned recorded, enum ww_state state)
{
    static const unsigned needs[WW_STATE_COUNT] = {[WW_INTERRUPTED] = WW_RECORDED_INTERRUPTS,
                                                   [WW_RUNNABLE] = WW_RECORDED_WAKEUPS,
                                                   [WW_PREEMPTED] = WW_RECORDED_PREEMPTIONS,
                                                   [WW_BLOCKED] = WW_RECORDED_WAIT_STATES,
                                                   [WW_STOPPED] = WW_RECORDED_WAIT_STATES};
    return (recorded & needs[state]) == needs[state];
}

static struct ww_error *read_format(struct ww_job *job)
{
    const char *name = ww_job_option(job, "format");
    const char *own = job->report->own_formats;
    job->format_name = name = name ? name : "text";
    int index = ww_word_index("text,json,csv", name, strlen(name));
    if (index == WW_NONE && ww_word_index(own, name, strlen(name)) == WW_NONE)
        return ww_error_new(WW_ERROR_USAGE, "--format takes one of text,json,csv%s%s, not '%s'",
                            own ? "," : "", own ? own : "", name);
    if (job->table.callback)
        job->table.format = WW_FORMAT_ROWS;
    else
        job->table.format = index == WW_NONE || !(job->report->takes & WW_TAKES_FORMAT)
                                ? WW_FORMAT_OWN
                                : (enum ww_format)index;
    return NULL;
}

static bool parse_clock_window(const char *text, struct ww_window *window)
{
    if (*text != ',' && !ww_parse_scaled(&text, SECOND, &window->start))
        return false;
    if (*text++ != ',')
        return false;
    return !*text || (ww_parse_scaled(&text, SECOND, &window->end) && !*text && window->end);
}

static struct ww_error *read_window(struct ww_job *job)
{
    struct ww_window *window = &job->trace_options.window;
    const char *start = ww_job_option(job, "start");
    const char *time = ww_job_option(job, "time");
    WW_TRY(ww_job_duration(job, "stop", &window->end));
    if (time && (start || window->end))
        return ww_error_new(WW_ERROR_USAGE, "give either --time or --start and --stop");
    if (start && (!ww_parse_duration(start, &window->start) || window->start >= WW_MAX_SPAN))
        return ww_error_new(WW_ERROR_USAGE, "--start takes a time such as 1.5s or 20ms, not '%s'",
                            start);
    if (time && !parse_clock_window(time, window))
        return ww_error_new(WW_ERROR_USAGE,
                            "--time takes seconds on the trace's clock, as in 17.8,18.3, not '%s'",
                            time);
    if (window->end && window->end <= window->start)
        return ww_error_new(WW_ERROR_USAGE, "the window must end after it starts");
    job->trace_options.window_on_clock = time;
    return NULL;
}

static struct ww_error *read_choice(struct ww_job *job)
{
    WW_TRY(ww_job_ranges(job, "cpu", &job->choice.cpus));
    WW_TRY(ww_job_ranges(job, "pid", &job->choice.pids));
    WW_TRY(ww_job_ranges(job, "tid", &job->choice.tids));
    WW_TRY(ww_job_ranges(job, "port", &job->choice.ports));
    job->trace_options.ports = job->choice.ports.list.count ? &job->choice.ports : NULL;
    size_t cursor = 0;
    for (const char *name; (name = ww_job_next_option(job, "name", &cursor));)
        if (!WW_VEC_PUSH(&job->choice.names, name))
            return ww_error_no_memory();
    cursor = 0;
    for (const char *path; (path = ww_job_next_option(job, "cgroup", &cursor));)
        if (!WW_VEC_PUSH(&job->choice.cgroups, path))
            return ww_error_no_memory();
    cursor = 0;
    for (const char *name; (name = ww_job_next_option(job, "container", &cursor));)
        if (!WW_VEC_PUSH(&job->choice.containers, name))
            return ww_error_no_memory();
    return NULL;
}

bool ww_job_should_stop(void *context)
{
    struct ww_job *job = context;
    job->cancelled |= job->listener.cancelled && job->listener.cancelled(job->listener.context);
    return job->cancelled || job->table.stopped || job->out->failure;
}

static struct ww_error *read_shared_options(struct ww_job *job)
{
    unsigned takes = job->report->takes;
    job->trace_options =
        (struct ww_trace_options){.read = {.format = ww_job_option(job, "input-format"),
                                           .timebase = ww_job_option(job, "timebase"),
                                           .kallsyms = ww_job_option(job, "kallsyms"),
                                           .vmlinux = ww_job_option(job, "vmlinux"),
                                           .symfs = ww_job_option(job, "symfs"),
                                           .stacks = takes & WW_TAKES_SYMBOLS},
                                  .warnings = &job->warnings,
                                  .listener = job->listener,
                                  .cancelled = ww_job_should_stop,
                                  .context = job};
    if (ww_job_option(job, "debuginfod"))
        WW_TRY(ww_fetcher_create(job->listener, &job->trace_options.read.fetcher));
    WW_TRY(read_format(job));
    WW_TRY(takes & WW_TAKES_WINDOW ? read_window(job) : NULL);
    return takes & WW_TAKES_CHOICE ? read_choice(job) : NULL;
}

/* Takes the trace off the operands, so that the report sees only those that follow it. */
static struct ww_error *take_trace_path(struct ww_job *job, const char **path)
{
    *path = ww_job_option(job, "input");
    if (*path && job->operand_count == job->report->max_operands)
        return ww_error_new(WW_ERROR_USAGE, "name the trace either with -i or as an operand");
    if (!*path && job->operand_count == job->report->max_operands) {
        *path = *job->operands++;
        job->operand_count--;
    }
    if (*path)
        return NULL;
    *path = "perf.data";
    if (ww_path_kind(*path) != WW_PATH_MISSING)
        return NULL;
    return ww_error_new(WW_ERROR_SYSTEM, "there is no perf.data here; name a trace%s",
                        WW_LIVE ? ", or make one with `sudo whywait record -- COMMAND`" : "");
}

static bool names_input(const struct ww_setting *setting)
{
    return ww_word_index("input,kallsyms,vmlinux,budgets", setting->name, strlen(setting->name)) !=
           WW_NONE;
}

/* `input` may name one of the file's traces. */
static bool is_file_of(const char *input, const char *output)
{
    char file[WW_PATH_SIZE];
    snprintf(file, sizeof file, "%.*s", (int)ww_catalog_path_length(input), input);
    return ww_same_file(file, output);
}

struct ww_error *ww_job_protect_inputs(const struct ww_job *job, const char *trace,
                                       const char *output)
{
    bool is_input = trace && is_file_of(trace, output);
    for (size_t i = 0; i < job->operand_count; i++)
        is_input |= is_file_of(job->operands[i], output);
    for (size_t i = 0; i < job->setting_count; i++)
        if (names_input(&job->settings[i]))
            is_input |= is_file_of(job->settings[i].value, output);
    if (is_input)
        return ww_error_new(WW_ERROR_USAGE,
                            "%s: the output would replace the input; choose another name", output);
    return NULL;
}

/* False if there is no such file: an operand may also be a query. */
static bool narrow_to(struct ww_audience *audience, const char *input, const char *output)
{
    char file[WW_PATH_SIZE];
    if (!input)
        return false;
    snprintf(file, sizeof file, "%.*s", (int)ww_catalog_path_length(input), input);
    if (strcmp(file, "-") != 0 && ww_path_kind(file) == WW_PATH_MISSING)
        return false;
    ww_audience_narrow(audience, file, output);
    return true;
}

struct ww_error *ww_job_open_output(const struct ww_job *job, const char *trace, const char *path,
                                    struct ww_outfile *file)
{
    WW_TRY(ww_job_protect_inputs(job, trace, path));
    struct ww_audience audience = {0};
    bool has_trace = narrow_to(&audience, trace ? trace : ww_job_option(job, "input"), path);
    for (size_t i = 0; i < job->operand_count; i++)
        has_trace |= narrow_to(&audience, job->operands[i], path);
    for (size_t i = 0; i < job->setting_count; i++)
        if (names_input(&job->settings[i]))
            narrow_to(&audience, job->settings[i].value, path);
    /* A query alone is about perf.data. Any other report without a trace reads /proc, where others
     * see less than this user. */
    if (!has_trace && !(job->operand_count && narrow_to(&audience, "perf.data", path)))
        audience.reach = WW_ONLY_OWNER;
    return ww_outfile_open_for(file, path, audience);
}

static struct ww_error *open_output(struct ww_job *job, const char *trace)
{
    const char *path = ww_job_option(job, "output");
    path = path ? path : job->report->default_output;
    if (!path || strcmp(path, "-") == 0)
        return NULL;
    if (ww_job_option(job, "junit") && ww_outputs_collide(path, ww_job_option(job, "junit")))
        return ww_error_new(WW_ERROR_USAGE, "%s: -o and --junit name the same file; choose two",
                            path);
    WW_TRY(ww_job_open_output(job, trace, path, &job->outfile));
    job->out->stream = job->outfile.stream;
    job->style = 0;
    return NULL;
}

static void warn_if_nobody_is_chosen(struct ww_job *job)
{
    const struct ww_tasks *tasks = &job->trace->tables.tasks;
    for (size_t i = 0; i < tasks->threads.count; i++)
        if (ww_job_has_thread(job, tasks->threads.items[i]))
            return;
    if (job->trace->scanned && !job->table.row_count)
        ww_warn(&job->warnings, "no thread ends the trace with that --pid, --tid, --name, --port, "
                                "--cgroup or --container; "
                                "`whywait threads` lists them");
}

static struct ww_error *run(struct ww_job *job)
{
    const struct ww_report *report = job->report;
    const char *trace = NULL;
    if (job->operand_count > report->max_operands)
        return ww_error_new(
            WW_ERROR_USAGE, "too many operands from '%s' on; the form is: whywait %s [OPTIONS] %s",
            job->operands[report->max_operands], report->info.name, report->info.operands);
    WW_TRY(read_shared_options(job));
    WW_TRY(report->takes & WW_TAKES_TRACE ? take_trace_path(job, &trace) : NULL);
    WW_TRY(report->takes & WW_TAKES_OUTPUT && !job->table.callback ? open_output(job, trace)
                                                                   : NULL);
    WW_TRY(trace ? ww_trace_create(trace, &job->trace_options, &job->trace) : NULL);
    WW_TRY(ww_error_unless_stopped(report->run(job)));
    if (job->cancelled)
        return ww_error_new(WW_ERROR_CANCELLED, "cancelled");
    WW_TRY(job->trace && job->trace->scanned ? ww_job_require_containers(job, &job->trace->tables)
                                             : NULL);
    if (job->trace)
        warn_if_nobody_is_chosen(job);
    WW_TRY(ww_table_finish(&job->table, &job->warnings));
    return ww_out_flush(job->out);
}

struct ww_error *ww_job_run(struct ww_job *job, FILE *stream)
{
    job->table.out = job->out = malloc(sizeof *job->out);
    if (!job->out)
        return ww_error_no_memory();
    job->out->stream = stream;
    job->out->used = 0;
    job->out->failure = 0;
    struct ww_error *error = run(job);
    if (job->outfile.stream)
        error = ww_outfile_close(&job->outfile, error);
    for (size_t i = 0; job->listener.warning && i < job->warnings.messages.count; i++)
        job->listener.warning(job->listener.context, job->warnings.messages.items[i]);
    ww_trace_destroy(job->trace);
    ww_fetcher_destroy(job->trace_options.read.fetcher);
    ww_choice_deinit(&job->choice);
    ww_warnings_deinit(&job->warnings);
    ww_table_deinit(&job->table);
    free(job->out);
    return error;
}
