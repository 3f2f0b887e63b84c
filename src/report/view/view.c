/* view: a trace as one self-contained page. */
#include "report/view/view.h"

/* viewer/page.html with its style and script, cut where the tracks and then the facts go. */
#include "viewer.inc"

enum { MOST_INTERVALS = 4500000 }; /* a million switches make up to four million */

struct ranked {
    int64_t process_ns, process, tid;
    uint32_t index;
};

static int busiest_process_first(const void *left, const void *right)
{
    const struct ranked *a = left;
    const struct ranked *b = right;
    if (a->process != b->process)
        return a->process_ns != b->process_ns ? WW_COMPARE(b->process_ns, a->process_ns)
                                              : WW_COMPARE(a->process, b->process);
    return a->tid != b->tid ? WW_COMPARE(a->tid, b->tid) : WW_COMPARE(a->index, b->index);
}

static bool rank_threads(struct ww_view *view, struct ranked *ranked, int64_t *process_ns)
{
    const struct ww_timeline *timeline = &view->explainer.timeline;
    size_t count = 0;
    for (uint32_t index = 1; index < timeline->tracks.count; index++) {
        const struct ww_thread *thread = ww_timeline_thread(timeline, index);
        const struct ww_thread_track *line = &timeline->tracks.items[index];
        if (!ww_timeline_shows(timeline, index))
            continue;
        ranked[count] = (struct ranked){0, thread->process ? thread->process->index + 1 : 0,
                                        thread->tid, index};
        for (size_t i = 0; i < line->intervals.count; i++)
            if (line->intervals.items[i].state == WW_RUNNING)
                process_ns[ranked[count].process] +=
                    ww_track_end(line, i) - line->intervals.items[i].start;
        count++;
    }
    for (size_t i = 0; i < count; i++)
        ranked[i].process_ns = process_ns[ranked[i].process];
    ww_sort(ranked, count, sizeof *ranked, busiest_process_first);
    if (!WW_VEC_REACH(&view->indices, timeline->tracks.count) ||
        !WW_VEC_RESERVE(&view->threads, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        view->threads.items[view->threads.count++] = ranked[i].index;
        view->indices.items[ranked[i].index] = (uint32_t)i + 1;
    }
    return true;
}

static struct ww_error *report(struct ww_view *view)
{
    struct ww_job *job = view->job;
    int64_t most = MOST_INTERVALS;
    WW_TRY(ww_job_integer(job, "intervals", 1, 100000000, &most));
    WW_TRY(ww_job_load_explainer(job, &view->explainer));
    struct ranked *ranked = calloc(view->explainer.timeline.tracks.count, sizeof *ranked);
    int64_t *process_ns =
        calloc(view->explainer.timeline.tables->tasks.processes.count + 1, sizeof *process_ns);
    bool ok = ranked && process_ns && rank_threads(view, ranked, process_ns);
    free(ranked);
    free(process_ns);
    if (!ok)
        return ww_error_no_memory();
    ww_view_choose_grain(view, (size_t)most);
    if (view->grain)
        ww_warn(&job->warnings,
                "intervals shorter than %s are merged in the page; for full detail, choose a "
                "window with --start and --stop",
                ww_say_duration(view->grain).text);
    ww_out_bytes(job->out, viewer_part_0, sizeof viewer_part_0);
    WW_TRY(ww_view_write_tracks(view));
    ww_out_bytes(job->out, viewer_part_1, sizeof viewer_part_1);
    WW_TRY(ww_view_write_facts(view));
    ww_out_bytes(job->out, viewer_part_2, sizeof viewer_part_2);
    return NULL;
}

static struct ww_error *run(struct ww_job *job)
{
    struct ww_view *view = calloc(1, sizeof *view);
    if (!view)
        return ww_error_no_memory();
    view->job = job;
    struct ww_error *error = report(view);
    ww_explainer_deinit(&view->explainer);
    ww_map_deinit(&view->text_indices);
    free(view->threads.items);
    free(view->indices.items);
    free(view->texts.items);
    free(view);
    return error;
}

const struct ww_report ww_report_view = {
    .info = {"view", "[TRACE]", "write the timeline and its stalls as one page for a browser",
             "whywait view perf.data\nwhywait view perf.data --start 1s --stop 1.5s -o bug.html",
             WW_REPORT_WRITES_PAGE},
    .rank = 130,
    .takes = (WW_ANALYSIS & ~WW_TAKES_FORMAT) | WW_TAKES_SYMBOLS,
    .max_operands = 1,
    .default_output = "trace.html",
    .options =
        (const struct ww_option[]){
            WW_STALL_OPTIONS,
            {"intervals", 0, "N",
             "merge short intervals until this many are left (default: 4500000)"},
            {"output", 'o', "FILE", "the page (default: trace.html)"},
            {0}},
    .run = run,
};
