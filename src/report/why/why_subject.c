/* Finds the threads and the time that `why` is asked about. */
#include "report/why/why.h"

static struct ww_error *find_span(struct ww_why *why)
{
    struct ww_timeline *timeline = &why->explainer.timeline;
    struct ww_works works = {0};
    struct ww_error *error = ww_job_find_work(why->job, &why->explainer, &works);
    struct ww_work_stage stage = {0};
    if (!error) {
        stage = ww_main_stage(timeline, works.items);
        why->span = works.items->name;
        why->span_count = works.count;
    }
    free(works.items);
    WW_TRY(error);
    if (!stage.thread)
        return ww_error_new(WW_ERROR_INPUT, "the trace shows no thread at work in that span");
    timeline->window = stage.window;
    return WW_VEC_PUSH(&why->subjects, stage.thread) ? NULL : ww_error_no_memory();
}

struct ww_error *ww_why_find_subjects(struct ww_why *why)
{
    struct ww_job *job = why->job;
    const struct ww_timeline *timeline = &why->explainer.timeline;
    const char *span = ww_job_option(job, "span");
    if (job->choice.cpus.list.count)
        return ww_error_new(WW_ERROR_USAGE, "an account covers all CPUs; leave out --cpu");
    if (!span && !ww_choice_names_threads(&job->choice))
        return ww_error_new(WW_ERROR_USAGE, "say which thread with --tid, --name or --pid, or "
                                            "which marker with --span; `whywait stalls` finds "
                                            "the threads that stalled");
    WW_TRY(ww_job_load_explainer(job, &why->explainer));
    if (span)
        return find_span(why);
    for (uint32_t i = 1; i < timeline->tracks.count; i++)
        if (ww_job_has_thread(job, ww_timeline_thread(timeline, i)) &&
            ww_window_length(ww_timeline_life(timeline, i)) > 0 && !WW_VEC_PUSH(&why->subjects, i))
            return ww_error_no_memory();
    return ww_job_require_threads(job, timeline);
}
