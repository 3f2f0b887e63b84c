/* top --trace: a map of the CPUs, and the worst stalls of the last seconds. */
#include "report/top/top.h"

#include "report/explaining.h"
#include "trace/timeline_loader.h"

enum { MOST_BYTES = 64 << 20, MOST_STALLS = 8, MOST_CPUS = 64, LETTERS = 26 };
static const int64_t RECENT_NS = 5000000000;

struct ww_error *ww_top_trace_start(struct ww_top *top)
{
    if (!(top->trace = calloc(1, sizeof *top->trace)))
        return ww_error_no_memory();
    struct ww_recent *recent = &top->trace->recent;
    recent->flight.length_ns = WW_MAX(RECENT_NS, top->interval_ns);
    recent->flight.most_bytes = MOST_BYTES;
    return ww_recent_open(recent, (struct ww_capture_options){.least = WW_REACH_TRACEPOINTS},
                          &top->job->warnings);
}

/* The turn that stands for a stretch: one whose thread held most of it, if any did. */
static struct ww_cpu_track_interval main_interval(const struct ww_cpu_track *cpu,
                                                  struct ww_window window)
{
    struct ww_cpu_track_interval leader = {0};
    int64_t lead = 0;
    for (size_t at = ww_cpu_track_find(cpu, window.start);
         at < cpu->intervals.count && cpu->intervals.items[at].start < window.end; at++) {
        struct ww_cpu_track_interval interval = cpu->intervals.items[at];
        int64_t ns = ww_window_overlap(window, interval.start, ww_cpu_track_end(cpu, at));
        lead += interval.thread == leader.thread && interval.known == leader.known ? ns : -ns;
        leader = lead < 0 ? interval : leader;
        lead = lead < 0 ? -lead : lead;
    }
    return leader;
}

static bool draw_map(struct ww_top *top, const struct ww_timeline *timeline)
{
    uint32_t lettered[LETTERS];
    size_t letters = 0;
    struct ww_sentence legend = {0};
    int64_t step = WW_MAX(top->sampler.interval_ns / (int64_t)top->map_width, 1);
    int64_t start = timeline->window.end - step * (int64_t)top->map_width;
    ww_sentence_add(&legend, "%s a column:  . idle  ? unknown", ww_say_duration(step).text);
    top->trace->map.count = 0;
    for (size_t cpu = 0; cpu < WW_MIN(timeline->cpus.count, MOST_CPUS); cpu++) {
        struct ww_sentence line = {0};
        ww_sentence_add(&line, "CPU %-3zu ", cpu);
        for (int64_t time = start; time < timeline->window.end; time += step) {
            struct ww_cpu_track_interval interval =
                main_interval(&timeline->cpus.items[cpu], (struct ww_window){time, time + step});
            size_t letter = 0;
            while (letter < letters && lettered[letter] != interval.thread)
                letter++;
            if (interval.thread && letter == letters && letters < LETTERS) {
                lettered[letters++] = interval.thread;
                ww_sentence_add(&legend, "  %c %s", (int)('A' + letter),
                                ww_say_thread(timeline, interval.thread).text);
            }
            ww_sentence_add(&line, "%c",
                            !interval.known    ? '?'
                            : !interval.thread ? '.'
                            : letter < letters ? (int)('A' + letter)
                                               : '#');
        }
        if (!WW_VEC_PUSH(&top->trace->map, line))
            return false;
    }
    return WW_VEC_PUSH(&top->trace->map, legend);
}

static bool is_watched(const void *context, const struct ww_thread *thread)
{
    const struct ww_top *top = context;
    if (!ww_choice_has_thread(&top->job->choice, &top->trace->recent.trace->tables, thread))
        return false;
    const struct ww_proc_ids *pids = top->sampler.pids;
    for (size_t i = 0; pids && i < pids->count; i++)
        if (ww_thread_pid(thread) == pids->items[i])
            return true;
    return !pids;
}

static struct ww_error *list_stalls(struct ww_top *top, struct ww_incidents *incidents)
{
    const struct ww_timeline *timeline = &incidents->explainer->timeline;
    WW_TRY(ww_find_incidents(incidents, ww_threads_to_explain(MOST_STALLS)));
    for (size_t i = 0; i < incidents->rows.count && top->trace->stalls.count < MOST_STALLS;
         i = ww_incident_end(incidents, i)) {
        const struct ww_stall_row *row = &incidents->rows.items[i];
        struct ww_top_stall stall = {
            .tid = ww_timeline_thread(timeline, row->worst.group.longest.thread)->tid,
            .ns = ww_group_headline(&row->worst.group),
            .name = ww_say_victims(incidents, i, ww_incident_end(incidents, i))};
        ww_sentence_add(&stall.sentence, "%s%s", row->worst.group.adds_up ? "in all: " : "",
                        row->sentence);
        if (!WW_VEC_PUSH(&top->trace->stalls, stall))
            return ww_error_no_memory();
    }
    return draw_map(top, timeline) ? NULL : ww_error_no_memory();
}

struct ww_error *ww_top_trace_analyse(struct ww_top *top)
{
    struct ww_recent *recent = &top->trace->recent;
    struct ww_explainer explainer = {.finder.rule.shortest = WW_DEFAULT_SHORTEST_STALL};
    struct ww_incidents incidents = {
        .explainer = &explainer, .has_thread = is_watched, .context = top};
    top->trace->stalls.count = 0;
    struct ww_error *error = ww_recent_look(recent);
    error = error ? error : ww_timeline_load(&explainer.timeline, recent->trace);
    ww_explainer_start(&explainer);
    error = error ? error : list_stalls(top, &incidents);
    if (explainer.timeline.facts.lost_events)
        ww_warn(&top->job->warnings, "some events were lost, so the map and stalls had gaps");
    ww_incidents_deinit(&incidents);
    ww_explainer_deinit(&explainer);
    ww_recent_end_look(recent);
    return error;
}

void ww_top_trace_destroy(struct ww_top_trace *trace)
{
    if (!trace)
        return;
    ww_recent_close(&trace->recent);
    free(trace->map.items);
    free(trace->stalls.items);
    free(trace);
}
