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
    WW_TRY(ww_job_family(job));
    if (job->choice.cpus.list.count)
        return ww_error_new(WW_ERROR_USAGE, "an account covers all CPUs; leave out --cpu");
    if (ww_job_option(job, "request"))
        return ww_why_find_request(why);
    if (!span && !ww_choice_names_threads(&job->choice))
        return ww_error_new(
            WW_ERROR_USAGE,
            "say which thread with --tid, --name, --pid, --port or --family, "
            "which request with --request, or which marker with --span; `whywait stalls` finds "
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

struct pooled_subject {
    uint64_t first; /* the place of its pool's first subject, plus 1 */
    uint32_t thread;
};

static int by_pool(const void *left, const void *right)
{
    const struct pooled_subject *a = left;
    const struct pooled_subject *b = right;
    return a->first != b->first ? WW_COMPARE(a->first, b->first) : WW_COMPARE(a->thread, b->thread);
}

bool ww_why_sort_by_pool(struct ww_why *why)
{
    WW_VEC(struct pooled_subject) pooled = {0};
    struct ww_map firsts = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < why->subjects.count; i++) {
        uint64_t pool = ww_service_pool_key(&why->explainer.waits, why->subjects.items[i]);
        ok = (ww_map_get(&firsts, pool) || ww_map_put(&firsts, pool, i + 1)) &&
             WW_VEC_PUSH(&pooled, (struct pooled_subject){ww_map_get(&firsts, pool),
                                                          why->subjects.items[i]});
    }
    WW_VEC_SORT(&pooled, by_pool);
    for (size_t i = 0; ok && i < pooled.count; i++)
        why->subjects.items[i] = pooled.items[i].thread;
    free(pooled.items);
    ww_map_deinit(&firsts);
    return ok;
}

size_t ww_why_pool_size(struct ww_why *why, size_t first)
{
    struct ww_waits *waits = &why->explainer.waits;
    uint64_t pool = ww_service_pool_key(waits, why->subjects.items[first]);
    size_t count = 1;
    /* Whoever names threads by number wants each of them. */
    while (!why->job->choice.tids.list.count && first + count < why->subjects.count &&
           ww_service_pool_key(waits, why->subjects.items[first + count]) == pool)
        count++;
    return count;
}
