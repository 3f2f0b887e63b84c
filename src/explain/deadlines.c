/* Makes rows of late frames and of start-ups, which are what the user of a phone waits for. */
#include "explain/incident.h"
#include "explain/work.h"

static bool is_wanted(const void *context, const struct ww_work *work)
{
    const struct ww_incidents *incidents = context;
    const struct ww_explainer *explainer = incidents->explainer;
    const struct ww_timeline *timeline = &explainer->timeline;
    return (work->is_startup || work->at_fault) && work->thread &&
           timeline->tracks.items[work->thread].intervals.count &&
           ww_window_length(work->extent) >= explainer->finder.rule.shortest &&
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
                    const struct ww_work_story *story)
{
    const struct ww_explainer *explainer = incidents->explainer;
    const struct ww_account *account = &explainer->account;
    struct ww_sentence sentence = {0};
    if (work->is_startup)
        ww_sentence_add(&sentence, "start-up of %s; ",
                        ww_say_name(strchr(work->name, ' ') + 1).text);
    else if (work->budget_ns)
        ww_sentence_add(&sentence, "late frame, over %s%s; ", ww_say_duration(work->budget_ns).text,
                        work->inferred ? " (inferred)" : "");
    else
        ww_sentence_add(&sentence, "late frame; ");
    ww_sentence_add(&sentence, "%s", story->sentence.text);
    bool explained = story->finding.main;
    struct ww_stall_row row = {
        .worst = {.group.longest = as_wait(&explainer->timeline, work), .period = WW_NONE},
        .verdict = story->finding.verdict,
        .by = story->finding.by,
        .by_code = story->finding.by_code.function,
        .sentence = ww_arena_text(&incidents->arena, sentence.text, sentence.used),
        .explained_ns = explained ? ww_account_total(account) : 0,
        .inferred_ns = explained ? account->inferred_ns : 0,
        .unknown_ns = explained ? account->unknown_ns : 0,
        .cause = story->cause,
        .inferred = work->inferred || story->finding.inferred,
        .deadline = work->is_startup ? "startup" : "frame",
        .work = work->name};
    return row.sentence && WW_VEC_PUSH(&incidents->rows, row);
}

/* The slowest comes first, and stands for the others that have its cause. */
static struct ww_error *add_rows(struct ww_incidents *incidents, const struct ww_works *works,
                                 struct ww_map *numbers)
{
    for (size_t i = 0; i < works->count; i++) {
        const struct ww_work *work = &works->items[i];
        struct ww_work_story story;
        WW_TRY(ww_explain_work(incidents->explainer, work, &story));
        story.cause = ww_hash_add(story.cause, work->is_startup);
        uint64_t number = ww_map_get(numbers, story.cause);
        if (!number && !(add_row(incidents, work, &story) &&
                         ww_map_put(numbers, story.cause, number = incidents->rows.count)))
            return ww_error_no_memory();
        struct ww_worst_stall *worst = &incidents->rows.items[number - 1].worst;
        worst->alike = worst->count = ++worst->group.count;
        worst->harm = worst->total_ns = worst->group.total_ns += ww_window_length(work->extent);
    }
    return NULL;
}

struct ww_error *ww_add_deadline_rows(struct ww_incidents *incidents)
{
    struct ww_works works = {0};
    struct ww_map numbers = {0};
    size_t first = incidents->rows.count;
    struct ww_error *error = ww_find_work(
        &incidents->explainer->waits, (struct ww_work_filter){true, is_wanted, incidents}, &works);
    error = error ? error : add_rows(incidents, &works, &numbers);
    for (size_t i = first; !error && i < incidents->rows.count; i++) {
        struct ww_stall_row *row = &incidents->rows.items[i];
        struct ww_sentence sentence = {0};
        ww_sentence_add(&sentence, "%s", row->sentence);
        if (row->worst.count > 1)
            ww_sentence_add(&sentence, "; %s times", ww_say_count(row->worst.count).text);
        if (!(row->sentence = ww_arena_text(&incidents->arena, sentence.text, sentence.used)))
            error = ww_error_no_memory();
    }
    incidents->deadline_rows = incidents->rows.count - first;
    free(works.items);
    ww_map_deinit(&numbers);
    return error;
}
