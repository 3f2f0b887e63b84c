/* spans: the marked pieces of work, slowest first, each with where its time went. */
#include "report/explaining.h"

static const struct ww_column columns[] = {{NULL, "ms", WW_DURATION},
                                           {"start_ns", "start", WW_INSTANT},
                                           {"end_ns", NULL, WW_INSTANT},
                                           {"ns", NULL, WW_DURATION},
                                           {"kind", NULL, WW_PLAIN},
                                           {NULL, "kind", WW_PLAIN},
                                           {"tid", "tid", WW_PLAIN},
                                           {"pid", NULL, WW_PLAIN},
                                           {"name", "name", WW_PLAIN},
                                           {"span", NULL, WW_PLAIN},
                                           {"late", NULL, WW_PLAIN},
                                           {"budget_ns", NULL, WW_DURATION},
                                           {"inferred", NULL, WW_PLAIN},
                                           {"sentence", NULL, WW_PLAIN},
                                           {NULL, "span, and where its time went", WW_DRAWING}};

static struct ww_error *write_row(struct ww_job *job, struct ww_explainer *explainer,
                                  const struct ww_work *work)
{
    const struct ww_thread *thread = ww_timeline_thread_if(&explainer->timeline, work->thread);
    struct ww_work_story story;
    struct ww_sentence shown = {0};
    WW_TRY(ww_explain_work(explainer, work, &story));
    ww_sentence_add(&shown, "%s", ww_say_name(work->name).text);
    ww_sentence_add(&shown, "%s%s", story.sentence.used ? "; " : "", story.sentence.text);
    const char *kind = ww_work_kind_name(work->kind);
    const char *late = work->inferred ? "late frame (inferred)" : "late frame";
    ww_table_row(
        &job->table,
        (struct ww_value[]){
            ww_integer(ww_window_length(work->extent)), ww_integer(work->extent.start),
            ww_integer(work->extent.end), ww_integer(ww_window_length(work->extent)),
            ww_string(kind), ww_string(work->late ? late : kind), ww_tid_cell(thread),
            ww_optional(work->pid), ww_name_cell(job->trace, thread), ww_string(work->name),
            work->kind == WW_WORK_FRAME ? ww_boolean(work->late) : ww_null(),
            ww_integer_if(work->budget_ns, work->budget_ns),
            ww_boolean(work->inferred || story.finding.inferred),
            ww_string(story.sentence.used ? story.sentence.text : NULL), ww_string(shown.text)});
    return NULL;
}

static struct ww_error *report(struct ww_job *job, struct ww_explainer *explainer,
                               struct ww_works *works)
{
    int64_t limit = 20;
    int64_t shortest = 0;
    size_t count = 0;
    WW_TRY(ww_job_integer(job, "limit", 0, INT32_MAX, &limit));
    WW_TRY(ww_job_duration(job, "min", &shortest));
    WW_TRY(ww_job_load_explainer(job, explainer));
    WW_TRY(ww_job_require_threads(job, &explainer->timeline));
    WW_TRY(ww_job_find_work(job, explainer, works));
    while (count < works->count && ww_window_length(works->items[count].extent) >= shortest)
        count++;
    size_t shown = limit ? WW_MIN(count, (size_t)limit) : count;
    if (!count && ww_job_is_text(job)) {
        ww_out_text(job->out,
                    ww_job_option(job, "late") ? "No late frame.\n" : "No finished span.\n");
        return NULL;
    }
    ww_table_begin(&job->table, columns, WW_LENGTH(columns));
    for (size_t i = 0; i < shown && !job->table.stopped && !job->out->failure; i++)
        WW_TRY(write_row(job, explainer, &works->items[i]));
    ww_table_key(&job->table, "spans", ww_integer((int64_t)count));
    if (shown < count && ww_job_is_text(job)) {
        ww_table_end(&job->table);
        ww_out_printf(job->out, "%zu more; --limit lists them.\n", count - shown);
    }
    return NULL;
}

static struct ww_error *run(struct ww_job *job)
{
    struct ww_explainer explainer = {0};
    struct ww_works works = {0};
    struct ww_error *error = report(job, &explainer, &works);
    free(works.items);
    ww_explainer_deinit(&explainer);
    return error;
}

const struct ww_report ww_report_spans = {
    .info = {"spans", "[TRACE]", "the slowest markers, frames and binder calls, each explained",
             "whywait spans app.pftrace --late\nwhywait spans app.pftrace --span 'launching*'", 0},
    .rank = 26,
    .takes = (WW_ANALYSIS & ~WW_TAKES_CPUS) | WW_TAKES_SYMBOLS,
    .max_operands = 1,
    .options =
        (const struct ww_option[]){{"span", 0, "GLOB", "only spans of this name"},
                                   {"late", 0, NULL, "only frames that missed their deadline"},
                                   {"min", 0, "TIME", "only spans that took this long"},
                                   {"limit", 'n', "N", "list this many (default: 20; 0 for all)"},
                                   {0}},
    .run = run,
};
