/* Makes rows of late frames and of start-ups, which are what the user of a phone waits for. */
#include "explain/incident/incident.h"

static bool is_wanted(const void *context, const struct ww_work *work)
{
    const struct ww_incidents *incidents = context;
    const struct ww_explainer *explainer = incidents->explainer;
    const struct ww_timeline *timeline = &explainer->timeline;
    return (work->is_startup || work->at_fault) && work->thread &&
           timeline->tracks.items[work->thread].intervals.count &&
           ww_window_length(work->extent) + work->delay_ns >= explainer->finder.rule.shortest &&
           (!incidents->has_thread ||
            incidents->has_thread(incidents->context, ww_timeline_thread(timeline, work->thread)));
}

/* The work in the form of a wait, whose account is that of the thread's time in it. */
static struct ww_wait as_wait(const struct ww_timeline *timeline, const struct ww_work *work)
{
    const struct ww_thread_track *track = &timeline->tracks.items[work->thread];
    return (struct ww_wait){.start = work->extent.start,
                            .end = work->extent.end,
                            .thread = work->thread,
                            .first = (uint32_t)ww_track_find(track, work->extent.start),
                            .last = (uint32_t)ww_track_find(track, work->extent.end - 1),
                            .kind = WW_KIND_SPAN};
}

static bool add_row(struct ww_incidents *incidents, const struct ww_work *work,
                    const struct ww_work_finding *story)
{
    const struct ww_explainer *explainer = incidents->explainer;
    const struct ww_account *account = &explainer->account;
    struct ww_work *kept = ww_arena_alloc(&incidents->arena, sizeof *kept);
    bool explained = story->finding.main;
    struct ww_stall_row row = {
        .worst = {.group.longest = as_wait(&explainer->timeline, work), .period = WW_NONE},
        .verdict = story->finding.verdict,
        .mechanism = explained ? ww_finding_mechanism(account, &story->finding) : WW_NO_MECHANISM,
        .by = story->finding.by,
        .by_code = story->finding.by_code.function,
        .explained_ns = explained ? ww_account_total(account) : 0,
        .inferred_ns = explained ? account->inferred_ns : 0,
        .unknown_ns = explained ? account->unknown_ns : 0,
        .cause = story->cause,
        .inferred = work->inferred || story->finding.inferred,
        .deadline = work->is_startup ? "startup" : "frame",
        .work = kept ? memcpy(kept, work, sizeof *work) : NULL};
    return kept && WW_VEC_PUSH(&incidents->rows, row);
}

/* A stall in the middle of such work is part of that incident, and not a second one. */
static void adopt_stall(struct ww_incidents *incidents, const struct ww_map *stall_numbers,
                        const struct ww_work *work, uint32_t thread, uint64_t cause)
{
    uint64_t number = ww_map_get(stall_numbers, thread);
    struct ww_stall_row *row = number ? &incidents->rows.items[number - 1] : NULL;
    if (row && !row->worst.group.adds_up &&
        row->worst.group.longest.start >= work->extent.start - work->delay_ns &&
        row->worst.group.longest.end <= work->extent.end) {
        row->cause = cause;
        row->class = WW_INCIDENT_PROBLEM;
    }
}

/* Rows' indices plus 1. */
struct row_numbers {
    struct ww_map by_cause;  /* of deadlines */
    struct ww_map by_thread; /* of stalls */
    struct ww_map frames;    /* 1 for each that is counted, by process and start */
};

/* The slowest comes first, and stands for the others that have its cause. */
static struct ww_error *add_rows(struct ww_incidents *incidents, const struct ww_works *works,
                                 struct row_numbers *numbers)
{
    size_t first = incidents->rows.count;
    for (size_t i = 0; works->count && i < first; i++)
        if (!ww_map_put(&numbers->by_thread, incidents->rows.items[i].worst.group.longest.thread,
                        i + 1))
            return ww_error_no_memory();
    for (size_t i = 0; i < works->count; i++) {
        const struct ww_work *work = &works->items[i];
        struct ww_work_finding story;
        /* The frame timeline lists a frame once for each layer that it drew. */
        uint64_t frame = ww_hash_add((uint32_t)work->pid, (uint64_t)work->extent.start);
        if (!work->is_startup && ww_map_get(&numbers->frames, frame))
            continue;
        if (!work->is_startup && !ww_map_put(&numbers->frames, frame, 1))
            return ww_error_no_memory();
        WW_TRY(ww_judge_work(incidents->explainer, work, &story));
        story.cause = ww_hash_add(story.cause, work->is_startup);
        uint64_t number = ww_map_get(&numbers->by_cause, story.cause);
        if (!number &&
            !(add_row(incidents, work, &story) &&
              ww_map_put(&numbers->by_cause, story.cause, number = incidents->rows.count)))
            return ww_error_no_memory();
        if (!WW_VEC_PUSH(&incidents->counted_work,
                         (struct ww_counted_work){work->extent, story.cause}))
            return ww_error_no_memory();
        struct ww_worst_stall *worst = &incidents->rows.items[number - 1].worst;
        worst->alike = worst->count = ++worst->group.count;
        worst->total_ns = worst->group.total_ns += ww_window_length(work->extent);
        worst->harm += ww_window_length(work->extent) + work->delay_ns;
        adopt_stall(incidents, &numbers->by_thread, work, work->thread, story.cause);
        adopt_stall(incidents, &numbers->by_thread, work, work->renderer, story.cause);
    }
    incidents->deadline_rows = incidents->rows.count - first;
    return NULL;
}

struct ww_error *ww_add_deadline_rows(struct ww_incidents *incidents)
{
    struct ww_works works = {0};
    struct row_numbers numbers = {0};
    struct ww_error *error = ww_find_work(
        &incidents->explainer->waits, (struct ww_work_filter){true, is_wanted, incidents}, &works);
    error = error ? error : add_rows(incidents, &works, &numbers);
    free(works.items);
    ww_map_deinit(&numbers.by_cause);
    ww_map_deinit(&numbers.by_thread);
    ww_map_deinit(&numbers.frames);
    return error;
}
