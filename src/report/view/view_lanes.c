/* What is drawn beside the tracks: markers, frames, a critical path, the CPUs' frequencies, and the
 * load over time. */
#include "explain/incident/work.h"
#include "report/view/tracks.h"
#include "report/view/view.h"

#include <inttypes.h>

enum { LOAD_STEPS = 2000 };
enum box_look { BOX_PLAIN = 1, BOX_LATE, BOX_UNFINISHED, BOX_FRAME };

/* A set of labelled boxes, which is begun by its first. The page stacks those that overlap. */
struct boxes {
    struct ww_view *view;
    size_t sets, count; /* written so far: in all, and in this set */
    const char *title;
    uint32_t owner; /* the thread above which it is drawn, or 0 */

    int64_t grain;           /* shorter boxes are thinned out; 0 if none are */
    struct ww_map last_sets; /* by label, the last set that has it, counted from 1 */
    size_t thinned;          /* how many were left out */
};

/* Of the short boxes, a set keeps the late ones and, for a search to find, one with each label. */
static bool is_thinned_out(struct boxes *boxes, int64_t ns, size_t label, enum box_look look)
{
    if (!boxes->grain || !boxes->owner)
        return false;
    size_t set = boxes->sets + !boxes->count;
    if (ww_map_get(&boxes->last_sets, label + 1) == set)
        return ns < boxes->grain && look != BOX_LATE;
    boxes->view->failed |= !ww_map_put(&boxes->last_sets, label + 1, set);
    return false;
}

/* Boxes come by start, the outer one first. A click on one explains that time of `thread`. */
static void add_box(struct boxes *boxes, struct ww_window extent, const char *label,
                    uint32_t thread, enum box_look look)
{
    struct ww_view *view = boxes->view;
    struct ww_window window = ww_view_timeline(view)->window;
    if (ww_window_overlap(window, extent.start, extent.end) <= 0 &&
        !ww_window_holds(window, extent.start))
        return;
    size_t number = ww_view_text_number(view, label);
    if (is_thinned_out(boxes, ww_window_length(extent), number, look)) {
        boxes->thinned++;
        return;
    }
    if (boxes->count++)
        ww_out_char(&view->part, ',');
    else
        ww_out_printf(&view->part, "%s{\"title\":\"%s\",\"owner\":%u,\"boxes\":[",
                      boxes->sets++ ? "]}," : "", boxes->title, boxes->owner);
    ww_out_printf(&view->part, "%" PRId64 ",%" PRId64 ",%zu,%u,%d", extent.start - window.start,
                  ww_window_length(extent), number, thread, look);
}

static void begin_set(struct boxes *boxes, const char *title, uint32_t owner)
{
    boxes->count = 0;
    boxes->title = title;
    boxes->owner = owner;
}

static void add_markers(struct boxes *boxes, uint32_t thread)
{
    const struct ww_timeline *timeline = ww_view_timeline(boxes->view);
    const struct ww_track_extras *extras = timeline->tracks.items[thread].extras;
    begin_set(boxes, "markers", thread);
    for (size_t i = 0; extras && i < extras->spans.count; i++) {
        const struct ww_span *span = &extras->spans.items[i];
        add_box(boxes, (struct ww_window){span->start, span->end},
                ww_timeline_text(timeline, span->name), thread,
                span->unfinished ? BOX_UNFINISHED : BOX_PLAIN);
    }
}

/* A thread's own markers are drawn as they nest, with those that never end. */
static bool is_drawn_as_work(const void *context, const struct ww_work *work)
{
    (void)context;
    return work->kind != WW_WORK_MARKER;
}

static int by_lane(const void *left, const void *right)
{
    const struct ww_work *a = left;
    const struct ww_work *b = right;
    if (a->thread != b->thread)
        return WW_COMPARE(a->thread, b->thread);
    if (a->kind != b->kind)
        return WW_COMPARE(a->kind, b->kind);
    return a->extent.start != b->extent.start ? WW_COMPARE(a->extent.start, b->extent.start)
                                              : WW_COMPARE(b->extent.end, a->extent.end);
}

static enum box_look look_of(const struct ww_work *work)
{
    if (work->late)
        return BOX_LATE;
    return work->kind == WW_WORK_FRAME ? BOX_FRAME : BOX_PLAIN;
}

static struct ww_error *add_work(struct boxes *boxes)
{
    static const char *const titles[] = {[WW_WORK_ASYNC] = "async markers",
                                         [WW_WORK_FRAME] = "frames",
                                         [WW_WORK_BINDER] = "binder calls"};
    struct ww_explainer *explainer = &boxes->view->why.explainer;
    struct ww_works works = {0};
    struct ww_error *error =
        ww_find_work(&explainer->waits, (struct ww_work_filter){.wants = is_drawn_as_work}, &works);
    WW_VEC_SORT(&works, by_lane);
    for (size_t i = 0; i < works.count; i++) {
        const struct ww_work *work = &works.items[i];
        if (!i || work[-1].thread != work->thread || work[-1].kind != work->kind)
            begin_set(boxes, titles[work->kind], work->thread);
        add_box(boxes, work->extent, work->name, ww_main_stage(&explainer->timeline, work).thread,
                look_of(work));
    }
    free(works.items);
    return error;
}

static void add_critical_path(struct boxes *boxes)
{
    const struct ww_path *path = &boxes->view->path;
    begin_set(boxes, "critical path", 0);
    for (size_t i = 0; i < path->steps.count; i++) {
        const struct ww_step *step = &path->steps.items[i];
        add_box(boxes, step->window, ww_timeline_name(ww_view_timeline(boxes->view), step->thread),
                step->thread, BOX_PLAIN);
    }
}

static void write_frequencies(struct ww_view *view)
{
    ww_out_text(&view->part, ",\"frequencies\":[");
    for (size_t cpu = 0; cpu < view->frequencies.count; cpu++) {
        const struct ww_frequencies *own = &view->frequencies.items[cpu];
        ww_out_text(&view->part, cpu ? ",[" : "[");
        for (size_t i = 0; i < own->changes.count; i++)
            ww_out_printf(&view->part, "%s%" PRId64 ",%" PRId64, i ? "," : "",
                          own->changes.items[i].time - ww_view_timeline(view)->window.start,
                          own->changes.items[i].khz);
        ww_out_char(&view->part, ']');
    }
    ww_out_char(&view->part, ']');
}

/* How many threads were in these states, in hundredths, for each step. */
static void write_load(struct ww_view *view, const char *key, unsigned states)
{
    const struct ww_timeline *timeline = ww_view_timeline(view);
    struct ww_window window = timeline->window;
    double step = (double)WW_MAX(window.end - window.start, 1) / LOAD_STEPS;
    /* An interval adds one from its start on and takes one from its end on, so its length costs
     * nothing. */
    double changes[LOAD_STEPS + 2] = {0};
    for (size_t thread = 1; thread < timeline->tracks.count; thread++) {
        const struct ww_thread_track *track = &timeline->tracks.items[thread];
        struct ww_index_range range = ww_track_range(track, window);
        for (size_t i = 2 * range.first; i < 2 * range.after; i++) {
            if (!ww_state_in(track->intervals.items[i / 2].state, states))
                continue;
            int64_t time = i % 2 ? ww_track_end(track, i / 2) : track->intervals.items[i / 2].start;
            double at = (double)ww_window_overlap(window, window.start, time) / step;
            size_t whole = WW_MIN((size_t)at, LOAD_STEPS);
            changes[whole] += (i % 2 ? -1 : 1) * ((double)whole + 1 - at);
            changes[whole + 1] += (i % 2 ? -1 : 1) * (at - (double)whole);
        }
    }
    ww_out_printf(&view->part, ",\"%s\":[", key);
    double load = 0;
    for (size_t i = 0; i < LOAD_STEPS; i++)
        ww_out_printf(&view->part, "%s%" PRId64, i ? "," : "",
                      (int64_t)((load += changes[i]) * 100 + 0.5));
    ww_out_char(&view->part, ']');
}

/* A merged page keeps every box, unless its markers outnumber what is left of its intervals. */
static int64_t choose_box_grain(const struct ww_view *view)
{
    const struct ww_timeline *timeline = ww_view_timeline(view);
    size_t markers = 0;
    if (!view->grain)
        return 0;
    for (size_t thread = 1; thread < timeline->tracks.count; thread++) {
        const struct ww_track_extras *extras = timeline->tracks.items[thread].extras;
        markers += extras ? extras->spans.count : 0;
    }
    return markers > ww_count_intervals(timeline, timeline->window, view->grain) ? view->grain : 0;
}

static struct ww_error *write_boxes(struct boxes *boxes)
{
    struct ww_out *out = &boxes->view->part;
    ww_out_text(out, ",\"boxSets\":[");
    add_critical_path(boxes);
    WW_TRY(add_work(boxes));
    for (uint32_t thread = 1; thread < ww_view_timeline(boxes->view)->tracks.count; thread++)
        add_markers(boxes, thread);
    ww_out_printf(out, "%s],\"thinnedBoxes\":%zu", boxes->sets ? "]}" : "", boxes->thinned);
    return NULL;
}

struct ww_error *ww_view_write_lanes(struct ww_view *view)
{
    struct boxes boxes = {.view = view, .grain = choose_box_grain(view)};
    struct ww_error *error = write_boxes(&boxes);
    ww_map_deinit(&boxes.last_sets);
    WW_TRY(error);
    write_frequencies(view);
    write_load(view, "running", WW_ON_CPU_STATES);
    write_load(view, "queued", WW_QUEUED_STATES);
    return NULL;
}
