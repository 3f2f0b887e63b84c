/* The threads by index, and those that the page lists, process by process. */
#include "report/view/view.h"

#include <inttypes.h>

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

/* Whether the job chooses it. Where CPUs are chosen, it must have run or queued on one of them. */
static bool is_listed(const struct ww_view *view, uint32_t index)
{
    const struct ww_timeline *timeline = ww_view_timeline(view);
    const struct ww_thread_track *track = &timeline->tracks.items[index];
    const struct ww_choice *choice = &view->job->choice;
    struct ww_index_range range = ww_track_range(track, timeline->window);
    if (!ww_timeline_shows(timeline, index) ||
        !ww_job_has_thread(view->job, ww_timeline_thread(timeline, index)))
        return false;
    for (size_t i = range.first; choice->cpus.list.count && i < range.after; i++)
        if (ww_state_in(track->intervals.items[i].state, WW_ON_CPU_STATES | WW_QUEUED_STATES) &&
            ww_choice_has_cpu(choice, track->intervals.items[i].cpu))
            return true;
    return !choice->cpus.list.count;
}

/* Returns how many threads are listed. `process_ns` is zeroed, with one for each process, plus 1.
 */
static size_t rank_threads(const struct ww_view *view, struct ranked *ranked, int64_t *process_ns)
{
    const struct ww_timeline *timeline = ww_view_timeline(view);
    size_t count = 0;
    for (uint32_t index = 1; index < timeline->tracks.count; index++) {
        const struct ww_thread *thread = ww_timeline_thread(timeline, index);
        const struct ww_thread_track *track = &timeline->tracks.items[index];
        struct ww_index_range range = ww_track_range(track, timeline->window);
        if (!is_listed(view, index))
            continue;
        ranked[count] = (struct ranked){0, thread->process ? thread->process->index + 1 : 0,
                                        thread->tid, index};
        for (size_t i = range.first; i < range.after; i++)
            if (track->intervals.items[i].state == WW_RUNNING)
                process_ns[ranked[count].process] +=
                    ww_window_length(ww_track_within(track, i, timeline->window));
        count++;
    }
    for (size_t i = 0; i < count; i++)
        ranked[i].process_ns = process_ns[ranked[i].process];
    ww_sort(ranked, count, sizeof *ranked, busiest_process_first);
    return count;
}

static void write_processes(struct ww_view *view, const struct ranked *ranked, size_t count)
{
    const struct ww_timeline *timeline = ww_view_timeline(view);
    struct ww_out *out = &view->part;
    ww_out_text(out, ",\"processes\":[");
    for (size_t i = 0; i < count; i++) {
        const struct ww_thread *thread = ww_timeline_thread(timeline, ranked[i].index);
        if (!i || ranked[i].process != ranked[i - 1].process)
            ww_out_printf(out, "%s{\"pid\":%d,\"name\":%zu,\"threads\":[", i ? "]}," : "",
                          ww_thread_pid(thread),
                          ww_view_text_number(
                              view, ww_process_name(&timeline->tables->names, thread->process)));
        else
            ww_out_char(out, ',');
        ww_out_integer(out, ranked[i].index);
    }
    ww_out_text(out, count ? "]}]" : "]");
}

void ww_view_write_threads(struct ww_view *view)
{
    const struct ww_timeline *timeline = ww_view_timeline(view);
    struct ww_out *out = &view->part;
    size_t alive = 0;
    /* A tid is text, since Apple's have 64 bits. */
    ww_out_text(out, ",\"tids\":[");
    for (size_t i = 0; i < timeline->tracks.count; i++)
        ww_out_printf(out, "%s\"%" PRId64 "\"", i ? "," : "", ww_timeline_thread(timeline, i)->tid);
    ww_out_text(out, "],\"threadNames\":[");
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        ww_out_printf(out, "%s%zu", i ? "," : "",
                      ww_view_text_number(view, ww_timeline_name(timeline, i)));
        alive += i && ww_timeline_shows(timeline, i);
    }
    ww_out_printf(out, "],\"threadCount\":%zu", alive);
    struct ranked *ranked = calloc(timeline->tracks.count + 1, sizeof *ranked);
    int64_t *process_ns = calloc(timeline->tables->tasks.processes.count + 1, sizeof *process_ns);
    if (ranked && process_ns)
        write_processes(view, ranked, rank_threads(view, ranked, process_ns));
    view->failed |= !ranked || !process_ns;
    free(ranked);
    free(process_ns);
}
