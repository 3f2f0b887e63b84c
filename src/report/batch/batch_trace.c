/* Turns one trace into the lines of `batch`. */
#include "report/batch/batch.h"

#include "trace/several.h"

const struct ww_column ww_batch_columns[WW_BATCH_FIELDS] = {{.key = "schema"},
                                                            {.key = "trace"},
                                                            {.key = "error"},
                                                            {.key = "tid"},
                                                            {.key = "pid"},
                                                            {.key = "name"},
                                                            {.key = "process"},
                                                            {.key = "pool"},
                                                            {.key = "process_pool"},
                                                            WW_STATE_COLUMNS,
                                                            {.key = "switches"},
                                                            {.key = "stalls"},
                                                            {.key = "stall_ns"},
                                                            {.key = "stall_start_ns"},
                                                            {.key = "verdict"},
                                                            {.key = "by_name"},
                                                            {.key = "inferred"},
                                                            {.key = "sentence"},
                                                            {.key = "delays"},
                                                            {.key = "delay_total_ns"},
                                                            {.key = "delay_min_ns"},
                                                            {.key = "delay_max_ns"},
                                                            {.key = "delay_histogram"}};

struct analysis {
    struct ww_batch_result *result;
    struct ww_trace *trace;
    struct ww_explainer explainer;
    struct ww_thread_figures figures;
    bool out_of_memory;
};

static struct ww_value text_of(struct analysis *analysis, const char *text)
{
    const char *copy = text ? ww_arena_text(&analysis->result->data, text, strlen(text)) : NULL;
    analysis->out_of_memory |= text && !copy;
    return ww_string(copy);
}

/* Cut as text cuts it, so that a line stays short enough to be read back. */
static struct ww_value name_of(struct analysis *analysis, const char *name)
{
    bool long_name = name && strlen(name) >= sizeof(struct ww_words);
    return text_of(analysis, long_name ? ww_say_name(name).text : name);
}

static struct ww_value stem_of(struct analysis *analysis, const char *name)
{
    return text_of(analysis, name ? ww_pool_stem(name).text : NULL);
}

static struct ww_error *put_delays(struct analysis *analysis, const struct ww_histogram *delays,
                                   struct ww_value *values)
{
    size_t room = 2 * (size_t)WW_MIN(delays->count, WW_HISTOGRAM_BUCKETS);
    int64_t *pairs = ww_arena_alloc(&analysis->result->data, (room + 1) * sizeof *pairs);
    size_t used = 0;
    uint64_t count;
    if (!pairs)
        return ww_error_no_memory();
    for (unsigned bucket = 0; (count = ww_histogram_next(delays, &bucket)); bucket++) {
        pairs[used++] = bucket;
        pairs[used++] = (int64_t)count;
    }
    values[WW_BATCH_DELAYS] = ww_integer(delays->count);
    values[WW_BATCH_DELAY_TOTAL] = ww_integer(delays->total);
    values[WW_BATCH_DELAY_MIN] = ww_integer_if(delays->count, delays->min);
    values[WW_BATCH_DELAY_MAX] = ww_integer_if(delays->count, delays->max);
    values[WW_BATCH_HISTOGRAM] = ww_list(pairs, used);
    return NULL;
}

static struct ww_error *put_stall(struct analysis *analysis, size_t thread, struct ww_value *values)
{
    struct ww_explainer *explainer = &analysis->explainer;
    struct ww_finding finding;
    WW_TRY(ww_find_stalls(&explainer->finder, thread));
    values[WW_BATCH_STALLS] = ww_integer(0);
    if (!explainer->finder.groups.count)
        return NULL;
    struct ww_worst_stall worst = ww_worst_of_stalls(&explainer->finder);
    WW_TRY(ww_explain_group(explainer, &worst.group, &finding));
    values[WW_BATCH_STALLS] = ww_integer(worst.count);
    values[WW_BATCH_STALL_NS] = ww_integer(ww_wait_length(&worst.group.longest));
    values[WW_BATCH_STALL_START] = ww_integer(worst.group.longest.start);
    values[WW_BATCH_VERDICT] = ww_string(ww_verdict_name(finding.verdict));
    values[WW_BATCH_BY_NAME] =
        name_of(analysis, finding.by ? ww_timeline_name(&explainer->timeline, finding.by) : NULL);
    values[WW_BATCH_INFERRED] = ww_boolean(finding.inferred);
    values[WW_BATCH_SENTENCE] =
        text_of(analysis, ww_say_finding(&explainer->account, &finding, &worst).text);
    return NULL;
}

static struct ww_error *add_line(struct analysis *analysis, const char *path, size_t index)
{
    const struct ww_trace *trace = analysis->trace;
    const struct ww_thread *thread = ww_timeline_thread(&analysis->explainer.timeline, index);
    const struct ww_figures *figures = &analysis->figures.items[index];
    const char *name = ww_thread_name(&trace->tables.names, thread);
    const char *process = ww_process_name(&trace->tables.names, thread->process);
    struct ww_batch_line line = {{ww_integer(WW_BATCH_VERSION), ww_string(path), ww_null(),
                                  ww_tid_cell(thread), ww_optional(ww_thread_pid(thread)),
                                  name_of(analysis, name), name_of(analysis, process),
                                  stem_of(analysis, name), stem_of(analysis, process)}};
    for (enum ww_state state = 0; state < (int)WW_STATE_COUNT; state++)
        line.values[WW_BATCH_STATES + state] =
            ww_integer_if(ww_state_is_recorded(trace->facts.recorded, state), figures->ns[state]);
    line.values[WW_BATCH_SWITCHES] = ww_integer(figures->switches);
    WW_TRY(put_stall(analysis, index, line.values));
    /* Without wake-ups only preemptions are seen, which would bend a fleet's percentiles. */
    if (trace->facts.recorded & WW_RECORDED_WAKEUPS)
        WW_TRY(put_delays(analysis, &figures->delays, line.values));
    return !analysis->out_of_memory && WW_VEC_PUSH(&analysis->result->lines, line)
               ? NULL
               : ww_error_no_memory();
}

static struct ww_error *analyse(struct analysis *analysis, const struct ww_job *job,
                                const char *path)
{
    const struct ww_timeline *timeline = &analysis->explainer.timeline;
    WW_TRY(ww_figures_load(&analysis->figures, &analysis->explainer.timeline, analysis->trace));
    ww_explainer_start(&analysis->explainer);
    for (size_t i = 1; i < timeline->tracks.count; i++)
        if (ww_timeline_shows(timeline, i) &&
            ww_choice_has_thread(&job->choice, &analysis->trace->tables,
                                 ww_timeline_thread(timeline, i)))
            WW_TRY(add_line(analysis, path, i));
    return NULL;
}

/* Consumes `error`. */
static void add_failure(struct ww_batch_result *result, const char *path, struct ww_error *error)
{
    const char *message = ww_error_message(error);
    message = ww_arena_text(&result->data, message, strlen(message));
    struct ww_batch_line line = {
        {ww_integer(WW_BATCH_VERSION), ww_string(path), ww_string(message)}};
    result->out_of_memory |= !message || !WW_VEC_PUSH(&result->lines, line);
    ww_error_destroy(error);
}

/* "PATH#NAME", which every command takes. */
static const char *path_of_entry(struct ww_batch_result *result, const char *path, const char *name)
{
    size_t size = strlen(path) + strlen(name) + 2;
    char *text = ww_arena_alloc(&result->data, size);
    if (text)
        snprintf(text, size, "%s#%s", path, name);
    result->out_of_memory |= !text;
    return text ? text : path;
}

void ww_batch_analyse(const struct ww_job *job, const struct ww_stall_rule *rule, const char *path,
                      struct ww_batch_result *result)
{
    struct ww_trace_options options = {.read = job->trace_options.read,
                                       .window = job->trace_options.window,
                                       .window_on_clock = job->trace_options.window_on_clock,
                                       .warnings = &result->warnings};
    struct ww_catalog catalog = {0};
    struct ww_error *refusal = ww_find_traces(&catalog, path, &options);
    size_t count = refusal ? 0 : catalog.entries.count;
    if (refusal)
        add_failure(result, path, ww_error_within(ww_input_title(path), refusal));
    for (size_t i = 0; i < count; i++) {
        const struct ww_catalog_entry *entry = &catalog.entries.items[i];
        const char *title = count > 1 ? path_of_entry(result, path, entry->name) : path;
        struct analysis analysis = {.result = result, .explainer.finder.rule = *rule};
        size_t lines_before = result->lines.count;
        struct ww_error *error = ww_trace_create_from(title, entry, &options, &analysis.trace);
        if (!error)
            error = analyse(&analysis, job, title);
        result->any_usable |= !error;
        if (error) {
            result->lines.count = lines_before;
            add_failure(result, title, error);
        }
        ww_explainer_deinit(&analysis.explainer);
        ww_thread_figures_deinit(&analysis.figures);
        ww_trace_destroy(analysis.trace);
    }
    ww_catalog_deinit(&catalog);
}

void ww_batch_result_deinit(struct ww_batch_result *result)
{
    free(result->lines.items);
    ww_arena_deinit(&result->data);
    ww_warnings_deinit(&result->warnings);
    *result = (struct ww_batch_result){0};
}
