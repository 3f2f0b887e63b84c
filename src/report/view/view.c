/* view: a trace as one self-contained page. */
#include "report/view/view.h"

#include "export/export.h"
#include "report/view/image.h"
#include "report/view/tracks.h"
#include "trace/timeline_loader.h"

/* page_head and page_tail: viewer/page.html with its style and script, cut where the parts go. */
#include "viewer.inc"

/* viewer/wasm, compiled, and then a 0. A build without the compiler has only that. */
static const unsigned char module[] = {
#include "viewer_module.inc"
};

enum {
    /* Three million switches, for which a browser needs about 700 MB. */
    MOST_INTERVALS = 12000000,
    /* Once detail is lost anyway, the page may as well be quick. */
    MOST_BLOCKS = 1000000,
    /* A window's page has up to so many intervals from around it: a megabyte or two. */
    MOST_AROUND = 500000,
    EXPLAINED_THREADS = 200,
};

/* The timeline's loader, and what the page needs beyond a timeline. */
struct loader {
    struct ww_timeline_loader timeline; /* first, since its callbacks get the same context */
    struct ww_observer inner;
    struct ww_view *view;
};

static void on_switch(void *context, const struct ww_switch *change)
{
    struct loader *loader = context;
    if (ww_window_holds(loader->timeline.trace->window, change->time)) {
        loader->view->switches++;
        loader->view->switches_from_idle += change->previous && !change->previous->index;
    }
    if (loader->inner.switched)
        loader->inner.switched(context, change);
}

static void on_other(void *context, const struct ww_event *event, const struct ww_thread *actor)
{
    struct loader *loader = context;
    struct ww_trace *trace = loader->timeline.trace;
    int64_t now = ww_trace_now(trace);
    loader->inner.other(context, event, actor);
    if (event->kind != WW_EVENT_FREQUENCY || now >= trace->window.end)
        return;
    struct ww_frequencies *cpu = WW_VEC_AT(&loader->view->frequencies, event->power.cpu);
    if (cpu && now <= trace->window.start)
        cpu->changes.count = 0;
    if (!cpu ||
        !WW_VEC_PUSH(&cpu->changes, (struct ww_frequency_change){WW_MAX(now, trace->window.start),
                                                                 event->power.value}))
        ww_trace_fail(trace, ww_error_no_memory());
}

static struct ww_error *load(struct ww_view *view)
{
    struct ww_explainer *explainer = &view->why.explainer;
    struct loader loader = {{.timeline = &explainer->timeline, .trace = view->job->trace},
                            .view = view};
    struct ww_observer observer = loader.inner = ww_timeline_observer(&loader.timeline);
    observer.switched = on_switch;
    observer.other = on_other;
    WW_TRY(ww_job_stall_rule(view->job, &explainer->finder.rule));
    WW_TRY(ww_timeline_load_with(&loader.timeline, &observer));
    ww_hide_titles(view->job->trace);
    ww_explainer_start(explainer);
    ww_prepare_answers(&view->why, &view->why_job, view->job->trace, &view->part);
    view->incidents = ww_job_incidents(view->job, explainer);
    view->endpoints = ww_job_endpoints(view->job, explainer);
    WW_TRY(ww_find_endpoints(&view->endpoints));
    return ww_find_incidents(&view->incidents, EXPLAINED_THREADS);
}

/* The least grain that leaves `most` blocks, and a few for each track. */
static int64_t choose_grain(const struct ww_timeline *timeline, size_t most)
{
    size_t spare = timeline->cpus.count + timeline->tracks.count;
    int64_t grain = 1000;
    while (grain < WW_MAX_SPAN &&
           ww_count_intervals(timeline, timeline->window, grain) > most + 3 * spare)
        grain *= 2;
    return grain;
}

/* A wait is followed across the window's edges, and classed by the thread's other waits. So the
 * page has the whole trace if that has at most `most` intervals, or else what fits around. */
static struct ww_window choose_kept(const struct ww_timeline *timeline, size_t most)
{
    struct ww_window kept = {timeline->facts.start, timeline->facts.end};
    struct ww_window window = timeline->window;
    for (int64_t margin = ww_window_length(kept);
         margin && ww_count_intervals(timeline, kept, 0) > most;) {
        margin /= 2;
        kept = ww_window_cut(kept, window.start - margin, window.end + margin);
    }
    return kept;
}

static void choose_detail(struct ww_view *view, int64_t most)
{
    const struct ww_timeline *timeline = ww_view_timeline(view);
    size_t count = ww_count_intervals(timeline, timeline->window, 0);
    size_t limit = most ? (size_t)most : MOST_INTERVALS;
    if (count > limit) {
        view->grain = choose_grain(timeline, most ? limit : MOST_BLOCKS);
        ww_warn(&view->job->warnings,
                "intervals shorter than %s are merged in the page, which then explains only the "
                "leading stalls; for full detail, choose a window with --start and --stop",
                ww_say_duration(view->grain).text);
    } else if (sizeof module > 1) {
        view->kept = choose_kept(timeline, WW_MIN(count + MOST_AROUND, limit));
    } else {
        ww_warn(&view->job->warnings, "this whywait was built without a WebAssembly compiler, so "
                                      "the page explains only the leading stalls");
    }
}

static struct ww_error *write_module(struct ww_view *view)
{
    ww_out_bytes(&view->part, module, sizeof module - 1);
    return NULL;
}

static struct ww_error *write_image(struct ww_view *view)
{
    ww_image_write(&view->part, ww_view_timeline(view), view->kept);
    return NULL;
}

static struct ww_error *write_tracks(struct ww_view *view)
{
    ww_write_tracks(&view->part, ww_view_timeline(view), view->grain);
    return NULL;
}

static struct ww_error *write_answers(struct ww_view *view)
{
    WW_TRY(ww_view_write_answers(view));
    return ww_view_write_request_answers(view);
}

static struct ww_error *report(struct ww_view *view)
{
    struct ww_job *job = view->job;
    int64_t most = 0;
    WW_TRY(ww_job_integer(job, "intervals", 1, 100000000, &most));
    WW_TRY(ww_job_family(job));
    WW_TRY(load(view));
    choose_detail(view, most);
    ww_out_bytes(job->out, page_head, sizeof page_head);
    WW_TRY(ww_view_add_part(view, "path", ww_view_write_path));
    WW_TRY(ww_view_add_part(view, "facts", ww_view_write_facts));
    /* The module makes the tracks from the image, so no page has the intervals twice. */
    if (ww_window_length(view->kept) > 0) {
        WW_TRY(ww_view_add_part(view, "module", write_module));
        WW_TRY(ww_view_add_part(view, "image", write_image));
    } else {
        WW_TRY(ww_view_add_part(view, "tracks", write_tracks));
        WW_TRY(ww_view_add_part(view, "answers", write_answers));
    }
    ww_out_bytes(job->out, page_tail, sizeof page_tail);
    return NULL;
}

static struct ww_error *run(struct ww_job *job)
{
    struct ww_view *view = calloc(1, sizeof *view);
    if (!view)
        return ww_error_no_memory();
    view->job = job;
    job->trace->tables.names.hides_arguments = !ww_job_option(job, "args");
    struct ww_error *error = report(view);
    ww_path_deinit(&view->path);
    ww_incidents_deinit(&view->incidents);
    ww_endpoints_deinit(&view->endpoints);
    ww_explainer_deinit(&view->why.explainer);
    for (size_t i = 0; i < view->frequencies.count; i++)
        free(view->frequencies.items[i].changes.items);
    free(view->frequencies.items);
    ww_map_deinit(&view->text_numbers);
    free(view->texts.items);
    free(view);
    return error;
}

const struct ww_report ww_report_view = {
    .info = {"view", "[TRACE]", "write one page for a browser, which explains any wait on a click",
             "whywait view perf.data\nwhywait view perf.data --start 1s --stop 1.5s -o bug.html",
             WW_REPORT_WRITES_PAGE},
    .rank = 130,
    .takes = (WW_ANALYSIS & ~WW_TAKES_FORMAT) | WW_TAKES_SYMBOLS,
    .max_operands = 1,
    .default_output = "trace.html",
    .options =
        (const struct ww_option[]){
            WW_STALL_OPTIONS,
            {"family", 0, "PID", "only this process and its descendants, with their critical path"},
            {"intervals", 0, "N",
             "merge short intervals if there are more than this (default: 12000000)"},
            WW_ARGS_OPTION,
            {"output", 'o', "FILE", "the page (default: trace.html)"},
            {0}},
    .run = run,
};
