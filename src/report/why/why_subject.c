/* Finds the threads and the time that `why` is asked about. */
#include "report/why/why.h"

static void consider_spans(struct ww_why *why, uint32_t thread, const char *pattern)
{
    const struct ww_timeline *timeline = &why->explainer.timeline;
    const struct ww_track_extras *extras = timeline->tracks.items[thread].extras;
    for (size_t i = 0; extras && i < extras->spans.count; i++) {
        const struct ww_span *span = &extras->spans.items[i];
        if (span->unfinished || !ww_window_holds(timeline->window, span->start) ||
            !ww_name_matches(pattern, ww_timeline_text(timeline, span->name)))
            continue;
        why->span_count++;
        if (span->end - span->start > why->span.end - why->span.start) {
            why->span = *span;
            why->subjects.items[0] = thread;
        }
    }
}

static struct ww_error *find_span(struct ww_why *why, const char *pattern)
{
    struct ww_timeline *timeline = &why->explainer.timeline;
    if (!(timeline->facts.recorded & WW_RECORDED_SPANS))
        return ww_error_new(WW_ERROR_INPUT,
                            "%s holds no application markers; record ftrace's print events, as "
                            "atrace and Perfetto do",
                            ww_trace_title(why->job->trace));
    if (!WW_VEC_PUSH(&why->subjects, 0))
        return ww_error_no_memory();
    for (uint32_t i = 1; i < timeline->tracks.count; i++)
        if (ww_job_has_thread(why->job, ww_timeline_thread(timeline, i)))
            consider_spans(why, i, pattern);
    if (!why->subjects.items[0])
        return ww_error_new(WW_ERROR_USAGE,
                            "no finished span matches '%s'; try a glob such as '*%s*'", pattern,
                            pattern);
    timeline->window = (struct ww_window){why->span.start, why->span.end};
    return NULL;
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
        return find_span(why, span);
    for (uint32_t i = 1; i < timeline->tracks.count; i++)
        if (ww_job_has_thread(job, ww_timeline_thread(timeline, i)) &&
            ww_window_length(ww_timeline_life(timeline, i)) > 0 && !WW_VEC_PUSH(&why->subjects, i))
            return ww_error_no_memory();
    return ww_job_require_threads(job, timeline);
}
