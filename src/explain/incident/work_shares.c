/* Finds why a piece of work took its time. A stall has one cause; work has a few, side by side. */
#include "explain/incident/work.h"
#include "explain/role/markers.h"

/* What kept a late frame from beginning on time is part of the reason for it. */
static struct ww_window stage_of_main_thread(const struct ww_work *work)
{
    return (struct ww_window){
        work->extent.start - (work->at_fault ? work->delay_ns : 0),
        work->kind == WW_WORK_FRAME ? WW_MIN(work->handed_on, work->extent.end) : work->extent.end};
}

struct ww_work_stage ww_main_stage(const struct ww_timeline *timeline, const struct ww_work *work)
{
    struct ww_work_stage stage = {work->lacks_app ? 0 : work->thread, stage_of_main_thread(work)};
    struct ww_window drawing = ww_window_cut(work->extent, work->handed_on, work->drawn);
    if (work->renderer && ww_window_length(drawing) > ww_window_length(stage.window))
        return (struct ww_work_stage){work->renderer, drawing};
    const struct ww_thread_track *track = &timeline->tracks.items[work->thread];
    if (track->intervals.count)
        stage.window = ww_window_cut(stage.window, track->intervals.items->start, track->end);
    stage.thread = track->intervals.count && ww_window_length(stage.window) > 0 ? stage.thread : 0;
    return stage;
}

static uint64_t key_of(const struct ww_account *account, const struct ww_charge *charge)
{
    const struct ww_link *first = ww_first_link(account, charge->link);
    if (!first) /* being interrupted is part of running, and a CPU's waking part of queueing */
        return charge->state == WW_INTERRUPTED      ? WW_CAUSE_RUNNING
               : charge->cause == WW_CAUSE_IDLE_CPU ? WW_CAUSE_CPU
                                                    : charge->cause;
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_process *process = ww_timeline_thread(timeline, first->thread)->process;
    bool is_call = first->wait.kind == WW_KIND_CALL && process;
    return ww_hash_add(first->wait.kind + 1U, is_call ? process->index : first->thread);
}

static int largest_first(const void *left, const void *right)
{
    const struct ww_work_share *a = left;
    const struct ww_work_share *b = right;
    return a->ns != b->ns ? WW_COMPARE(b->ns, a->ns) : WW_COMPARE(a->longest, b->longest);
}

static size_t gather_shares(const struct ww_account *account,
                            struct ww_work_share shares[WW_MOST_WORK_SHARES])
{
    size_t count = 0;
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        uint64_t key = key_of(account, charge);
        size_t at = 0;
        while (at < count && shares[at].key != key)
            at++;
        if (at == count && count < WW_MOST_WORK_SHARES)
            shares[count++] = (struct ww_work_share){key, charge, 0};
        if (at < count)
            shares[at].ns += charge->ns;
    }
    ww_sort(shares, count, sizeof *shares, largest_first);
    return count;
}

/* How long a thread has been on a CPU in a window, up to the start of each interval. */
struct running_times {
    const struct ww_thread_track *track;
    struct ww_window window;
    size_t first; /* the interval that `sums` begins with */
    int64_t *sums;
};

/* Its `sums` is NULL without memory. */
static struct running_times sum_running_times(const struct ww_thread_track *track,
                                              struct ww_window window)
{
    struct ww_index_range range = ww_track_range(track, window);
    struct running_times times = {track, window, range.first,
                                  calloc(range.after - range.first + 1, sizeof *times.sums)};
    for (size_t i = range.first; times.sums && i < range.after; i++)
        times.sums[i - range.first + 1] =
            times.sums[i - range.first] +
            (ww_state_in(track->intervals.items[i].state, WW_ON_CPU_STATES)
                 ? ww_window_length(ww_track_within(track, i, window))
                 : 0);
    return times;
}

static int64_t running_until(const struct running_times *times, int64_t time)
{
    struct ww_window before = {times->window.start, WW_MIN(time, times->window.end)};
    if (ww_window_length(before) <= 0)
        return 0;
    size_t index = ww_track_find(times->track, before.end - 1);
    bool runs = ww_state_in(times->track->intervals.items[index].state, WW_ON_CPU_STATES);
    return times->sums[index - times->first] +
           (runs ? ww_window_length(ww_track_within(times->track, index, before)) : 0);
}

static struct ww_work_step measure_step(const struct running_times *times,
                                        const struct ww_span *span)
{
    return (struct ww_work_step){
        span, span ? running_until(times, span->end) - running_until(times, span->start) : 0};
}

/* The marker in which the thread ran longest; or else one inside that which has most of its time.
 */
static struct ww_work_step busiest_step(const struct ww_timeline *timeline,
                                        const struct running_times *times,
                                        struct ww_work_stage stage, const struct ww_work *work)
{
    struct ww_index_range range = ww_track_spans(times->track, stage.window);
    /* What held a frame back began before the frame was due. */
    struct ww_work_step best =
        measure_step(times, stage.window.start < work->extent.start
                                ? ww_work_marker_over(timeline, stage.thread, stage.window.start,
                                                      stage.window, work->delay_ns / 2)
                                : NULL);
    for (size_t i = range.first; i < range.after; i++) {
        const struct ww_span *span = &times->track->extras->spans.items[i];
        if (span->end > stage.window.end || ww_timeline_text(timeline, span->name) == work->name)
            continue;
        struct ww_work_step step = measure_step(times, span);
        bool is_inside = best.span && span->start < best.span->end;
        if (step.running_ns * (is_inside ? 2 : 1) > best.running_ns &&
            ww_marker_names_work(timeline, times->track, span))
            best = step;
    }
    return best;
}

struct ww_error *ww_judge_work(struct ww_explainer *explainer, const struct ww_work *work,
                               struct ww_work_finding *found)
{
    const struct ww_timeline *timeline = &explainer->timeline;
    struct ww_work_stage stage = ww_main_stage(timeline, work);
    *found = (struct ww_work_finding){
        .stage = stage, .finding.verdict = WW_VERDICT_OTHER, .cause = (uint32_t)work->pid};
    if (!stage.thread)
        return NULL;
    WW_TRY(ww_explain_time(explainer, stage.thread, stage.window, &found->finding));
    found->share_count = gather_shares(&explainer->account, found->shares);
    struct running_times times =
        sum_running_times(&timeline->tracks.items[stage.thread], stage.window);
    if (!times.sums)
        return ww_error_no_memory();
    found->step = busiest_step(timeline, &times, stage, work);
    free(times.sums);
    found->cause = ww_hash_add(stage.thread, found->shares->key);
    if (found->share_count && found->shares->key == WW_CAUSE_RUNNING && found->step.span) {
        struct ww_words stem = ww_pool_stem(ww_timeline_text(timeline, found->step.span->name));
        found->cause = ww_hash_add(found->cause, ww_hash_text(stem.text));
    }
    return NULL;
}
