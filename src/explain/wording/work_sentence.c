/* Says why a piece of work took its time. */
#include "explain/role/markers.h"
#include "explain/wording/rows.h"

#include <inttypes.h>

static void add_share(struct ww_work_story *story, const struct ww_account *account,
                      const struct ww_work_share *share, struct ww_work_step step,
                      const struct ww_work *work)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    struct ww_sentence cause = ww_say_cause(account, share->longest, false);
    if (share->key == WW_CAUSE_CPU)
        ww_sentence_add(&story->sentence, "%s: queued for a CPU%s%s",
                        ww_say_duration(share->ns).text, share->longest->by ? ", most behind " : "",
                        share->longest->by ? ww_say_thread(timeline, share->longest->by).text : "");
    else
        ww_sentence_add(&story->sentence, "%s: %s", ww_say_duration(share->ns).text, cause.text);
    const struct ww_link *first = ww_first_link(account, share->longest->link);
    const struct ww_span *marker =
        share->key == WW_CAUSE_RUNNING || share->key == WW_CAUSE_CPU
            ? NULL
            : ww_work_marker_at(timeline, account->links.items->thread,
                                first ? first->wait.start : share->longest->longest_start);
    if (marker && ww_timeline_text(timeline, marker->name) != work->name)
        ww_sentence_add(&story->sentence, ", during %s",
                        ww_say_function(timeline, marker->name).text);
    if (share->longest->inferred && share->key != WW_CAUSE_CPU)
        ww_sentence_add(&story->sentence, " (inferred)");
    if (share->key == WW_CAUSE_RUNNING && step.span && step.running_ns >= share->ns / 8)
        ww_sentence_add(&story->sentence, " (%s in %s)", ww_say_duration(step.running_ns).text,
                        ww_say_function(timeline, step.span->name).text);
}

/* Names the parts of a frame that the main stage leaves out, where they matter. */
static void add_later_stages(struct ww_work_story *story, const struct ww_work *work)
{
    int64_t rest = work->extent.end - work->drawn;
    const char *verdict =
        work->jank & WW_JANK_COMPOSITOR_CPU          ? "SurfaceFlinger missed its deadline"
        : work->jank & WW_JANK_COMPOSITOR_GPU        ? "SurfaceFlinger's GPU work was late"
        : work->jank & WW_JANK_DISPLAY               ? "the display was late"
        : work->jank & WW_JANK_COMPOSITOR_SCHEDULING ? "SurfaceFlinger was scheduled late"
        : work->jank & WW_JANK_DROPPED               ? "it was dropped"
                                                     : NULL;
    if (rest > ww_window_length(work->extent) / 4)
        ww_sentence_add(&story->sentence, "%s%s: after drawing, on the GPU or in a queue",
                        story->sentence.used ? "; " : "", ww_say_duration(rest).text);
    if (verdict)
        ww_sentence_add(&story->sentence, "%s%s", story->sentence.used ? "; " : "", verdict);
}

static void add_shares(struct ww_work_story *story, const struct ww_account *account,
                       const struct ww_work_finding *found, const struct ww_work *work)
{
    enum { MOST_TOLD = 3, SMALLEST_PART = 8 };
    if (work->at_fault && work->delay_ns)
        ww_sentence_add(&story->sentence, "began %" PRId64 " ms late; ", work->delay_ns / 1000000);
    if (found->stage.thread != work->thread)
        ww_sentence_add(&story->sentence, "on %s, ",
                        ww_say_thread(ww_account_timeline(account), found->stage.thread).text);
    for (size_t i = 0; i < WW_MIN(found->share_count, MOST_TOLD); i++) {
        if (i && found->shares[i].ns < ww_account_total(account) / SMALLEST_PART)
            break;
        ww_sentence_add(&story->sentence, "%s", i ? "; " : "");
        add_share(story, account, &found->shares[i], found->step, work);
    }
}

struct ww_error *ww_explain_work(struct ww_explainer *explainer, const struct ww_work *work,
                                 struct ww_work_story *story)
{
    struct ww_work_finding found;
    WW_TRY(ww_judge_work(explainer, work, &found));
    *story = (struct ww_work_story){.finding = found.finding};
    int64_t unborn_ns = found.stage.window.start - work->extent.start;
    if (found.stage.thread)
        add_shares(story, &explainer->account, &found, work);
    else if (work->lacks_app)
        ww_sentence_add(&story->sentence, "the trace does not show the app's main thread");
    if (work->kind == WW_WORK_FRAME)
        add_later_stages(story, work);
    else if (found.stage.thread && unborn_ns > ww_window_length(work->extent) / 8)
        ww_sentence_add(&story->sentence, "; %s: before its thread began",
                        ww_say_duration(unborn_ns).text);
    return NULL;
}
