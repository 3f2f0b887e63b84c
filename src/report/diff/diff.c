/* diff: what changed between two runs. */
#include "report/diff/diff.h"

static struct ww_error *read_threshold(struct ww_diff *diff)
{
    enum { MILLION = 1000000 };
    const char *text = ww_job_option(diff->job, "fail-above");
    const char *at = text;
    int64_t millionths = 0;
    diff->fail_share = -1;
    diff->least_share = 0.05;
    diff->fail_measures = WW_QUEUED_STATES | WW_STATE_BIT(WW_BLOCKED) | 1U << WW_MEASURE_STALLED |
                          1U << WW_MEASURE_P50 | 1U << WW_MEASURE_P90 | 1U << WW_MEASURE_P99;
    if (!text)
        return ww_job_option(diff->job, "fail-on")
                   ? ww_error_new(WW_ERROR_USAGE, "--fail-on needs --fail-above")
                   : NULL;
    if (!ww_parse_scaled(&at, MILLION / 100, &millionths) || (*at && strcmp(at, "%") != 0))
        return ww_error_new(WW_ERROR_USAGE, "--fail-above takes a share such as 20%%, not '%s'",
                            text);
    diff->fail_share = (double)millionths / MILLION;
    diff->least_share = WW_MIN(diff->least_share, diff->fail_share);
    return ww_job_word_mask(diff->job, "fail-on", WW_MEASURE_WORDS, &diff->fail_measures);
}

static int64_t length_of(const struct ww_diff_side *side)
{
    return WW_MAX(side->explainer.timeline.window.end - side->explainer.timeline.window.start, 1);
}

static struct ww_error *load_sides(struct ww_diff *diff)
{
    struct ww_job *job = diff->job;
    if (job->operand_count != WW_SIDES)
        return ww_error_new(WW_ERROR_USAGE, "name two traces: whywait diff BEFORE AFTER");
    diff->recorded = ~0U;
    for (int which = 0; which < WW_SIDES; which++) {
        struct ww_diff_side *side = &diff->sides[which];
        WW_TRY(ww_job_stall_rule(job, &side->explainer.finder.rule));
        WW_TRY(ww_trace_create(job->operands[which], &job->trace_options, &side->trace));
        WW_TRY(ww_figures_load(&side->figures, &side->explainer.timeline, side->trace));
        ww_explainer_start(&side->explainer);
        diff->recorded &= side->trace->facts.recorded;
        if (!(side->trace->facts.recorded & WW_RECORDED_WAKEUPS))
            ww_warn(&job->warnings,
                    "%s holds no wake-ups, so delays, stalls and causes are not compared",
                    ww_trace_title(side->trace));
    }
    return NULL;
}

/* The longer trace is scaled down. Scaling up would tell of time that was never recorded. */
static void set_scales(struct ww_diff *diff)
{
    int64_t before = length_of(&diff->sides[WW_BEFORE]);
    int64_t after = length_of(&diff->sides[WW_AFTER]);
    bool scales = !ww_job_option(diff->job, "no-scale");
    diff->length = scales ? WW_MIN(before, after) : WW_MAX(before, after);
    diff->sides[WW_BEFORE].scale = scales ? (double)diff->length / (double)before : 1;
    diff->sides[WW_AFTER].scale = scales ? (double)diff->length / (double)after : 1;
}

static struct ww_error *read_floors(struct ww_diff *diff)
{
    enum { MILLISECOND = 1000000, PARTS_OF_LENGTH = 200 };
    diff->delay_floor = MILLISECOND;
    diff->total_floor = WW_MAX(ww_diff_scaled(diff, WW_BEFORE, length_of(&diff->sides[WW_BEFORE])) /
                                   PARTS_OF_LENGTH,
                               MILLISECOND);
    WW_TRY(ww_job_duration(diff->job, "floor", &diff->delay_floor));
    return ww_job_duration(diff->job, "floor", &diff->total_floor);
}

static int weightiest_first(const void *left, const void *right)
{
    const struct ww_pool *a = left;
    const struct ww_pool *b = right;
    int order =
        a->weight != b->weight ? WW_COMPARE(b->weight, a->weight) : strcmp(a->name, b->name);
    return order || !a->process ? order : strcmp(a->process, b->process);
}

static struct ww_error *write_services(struct ww_diff *diff, size_t limit)
{
    for (size_t i = 0; i < WW_MIN(diff->services.count, limit) && !diff->job->table.stopped; i++)
        WW_TRY(ww_diff_write_service(diff, &diff->services.items[i]));
    if (diff->services.count > limit && ww_job_is_text(diff->job))
        ww_out_printf(diff->job->out, "\n%zu more kinds of request changed; --limit lists them.\n",
                      diff->services.count - limit);
    return NULL;
}

static struct ww_error *report(struct ww_diff *diff)
{
    struct ww_job *job = diff->job;
    int64_t limit = ww_job_is_text(job) ? 10 : 0;
    size_t changed = 0;
    size_t regressions = 0;
    WW_TRY(read_threshold(diff));
    WW_TRY(ww_job_integer(job, "limit", 0, INT32_MAX, &limit));
    WW_TRY(load_sides(diff));
    set_scales(diff);
    WW_TRY(read_floors(diff));
    WW_TRY(ww_diff_find_pools(diff));
    WW_TRY(diff->pools.count
               ? NULL
               : ww_job_require_containers(job, &diff->sides[WW_AFTER].trace->tables));
    if (!diff->pools.count)
        return ww_error_new(WW_ERROR_USAGE, "neither trace has a thread with that --pid, --tid or "
                                            "--name; `whywait threads` lists them");
    for (size_t i = 0; i < diff->pools.count; i++) {
        WW_TRY(ww_diff_compare(diff, &diff->pools.items[i]));
        changed += diff->changes.count > 0;
        for (size_t j = 0; j < diff->changes.count; j++)
            regressions += ww_change_is_regression(diff, &diff->changes.items[j]);
    }
    WW_TRY(ww_diff_find_services(diff));
    for (size_t i = 0; i < diff->services.count; i++)
        for (size_t j = 0; j < diff->services.items[i].change_count; j++)
            regressions += ww_change_is_regression(diff, &diff->services.items[i].changes[j]);
    job->status = regressions ? WW_STATUS_BROKEN : 0;
    WW_VEC_SORT(&diff->pools, weightiest_first);
    size_t shown = limit ? WW_MIN(changed, (size_t)limit) : changed;
    ww_diff_write_heading(diff);
    WW_TRY(write_services(diff, limit ? (size_t)limit : SIZE_MAX));
    for (size_t i = 0; i < shown && !job->table.stopped; i++) {
        WW_TRY(ww_diff_compare(diff, &diff->pools.items[i]));
        WW_TRY(ww_diff_add_causes(diff, &diff->pools.items[i]));
        ww_diff_write_pool(diff, &diff->pools.items[i]);
    }
    ww_diff_write_ending(diff, shown, changed, regressions);
    return NULL;
}

static struct ww_error *run(struct ww_job *job)
{
    struct ww_diff diff = {.job = job};
    struct ww_error *error = report(&diff);
    for (int which = 0; which < WW_SIDES; which++) {
        struct ww_diff_side *side = &diff.sides[which];
        for (size_t i = 0; i < diff.pools.count; i++)
            ww_histogram_deinit(&diff.pools.items[i].sides[which].figures.delays);
        free(side->next_of_pool.items);
        ww_endpoints_deinit(&side->endpoints);
        ww_explainer_deinit(&side->explainer);
        ww_thread_figures_deinit(&side->figures);
        ww_trace_destroy(side->trace);
    }
    free(diff.pools.items);
    free(diff.services.items);
    free(diff.changes.items);
    ww_map_deinit(&diff.labels);
    ww_names_deinit(&diff.texts);
    return error;
}

const struct ww_report ww_report_diff = {
    .info = {"diff", "A B", "what changed between two runs, and why",
             "whywait diff before.data after.data\n"
             "whywait diff before.data after.data --name audio --fail-above 20%",
             0},
    .rank = 160,
    .takes = WW_TAKES_FORMAT | WW_TAKES_OUTPUT | WW_TAKES_READING | WW_TAKES_WINDOW |
             WW_TAKES_THREADS | WW_TAKES_SYMBOLS,
    .max_operands = 2,
    .options =
        (const struct ww_option[]){
            {"fail-above", 0, "PERCENT", "exit with 1 if a wait grew by more, as in 20%"},
            {"fail-on", 0, "LIST", "the figures that count for that, as in p99,running"},
            {"floor", 0, "TIME",
             "a smaller change is noise (default: 1ms, or 0.5% of A for totals)"},
            {"no-scale", 0, NULL, "compare totals as they are, for runs that did the same work"},
            {"limit", 'n', "N", "list this many threads or pools (default: 10 in text; 0 for all)"},
            WW_STALL_OPTIONS,
            {0}},
    .run = run,
};
