/* top --trace. Each round plays the latest events through a fresh machine, so that neither ended
 * threads nor old intervals pile up. */
#include "report/top/top.h"

#include "live/record/feed.h"

enum { MOST_EVENTS = 400000, MOST_STALLS = 8, MOST_CPUS = 64, LETTERS = 26 };
static const int64_t RECENT_NS = 5000000000;

static void drop_events(struct ww_top_trace *trace, size_t count)
{
    trace->events.count -= count;
    if (count)
        memmove(trace->events.items, trace->events.items + count,
                trace->events.count * sizeof(struct ww_event));
}

static struct ww_error *keep_events(void *context, const struct ww_event *events, size_t count)
{
    struct ww_top_trace *trace = context;
    if (trace->events.count + count > MOST_EVENTS)
        drop_events(trace, trace->events.count / 4);
    if (!WW_VEC_RESERVE(&trace->events, trace->events.count + count))
        return ww_error_no_memory();
    memcpy(trace->events.items + trace->events.count, events, count * sizeof *events);
    trace->events.count += count;
    return ww_error_take(&trace->names.error);
}

struct ww_error *ww_top_trace_start(struct ww_top *top)
{
    struct ww_top_trace *trace = top->trace = calloc(1, sizeof *trace);
    return trace ? ww_feed_create(&trace->names, &trace->facts, &top->job->warnings, keep_events,
                                  trace, &trace->feed)
                 : ww_error_no_memory();
}

struct ww_error *ww_top_trace_poll(struct ww_top_trace *trace)
{
    return ww_feed_poll(trace->feed, &trace->until);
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

static bool is_watched(const struct ww_top *top, const struct ww_timeline *timeline, size_t index)
{
    const struct ww_proc_ids *pids = top->sampler.pids;
    for (size_t i = 0; pids && i < pids->count; i++)
        if (ww_thread_pid(ww_timeline_thread(timeline, index)) == pids->items[i])
            return true;
    return !pids;
}

static struct ww_error *list_stalls(struct ww_top *top, struct ww_stall_finder *finder,
                                    struct ww_account *account)
{
    const struct ww_timeline *timeline = finder->timeline;
    WW_TRY(ww_find_worst_stalls(finder));
    for (size_t i = 0; i < finder->worst.count && top->trace->stalls.count < MOST_STALLS; i++) {
        const struct ww_worst_stall *worst = &finder->worst.items[i];
        struct ww_finding finding;
        if (!is_watched(top, timeline, worst->stall.thread))
            continue;
        WW_TRY(ww_stall_judge(account, &worst->stall, &finding));
        struct ww_top_stall stall = {ww_timeline_thread(timeline, worst->stall.thread)->tid,
                                     worst->stall.end - worst->stall.start,
                                     ww_say_thread(timeline, worst->stall.thread),
                                     ww_say_finding(account, &finding, worst)};
        if (!WW_VEC_PUSH(&top->trace->stalls, stall))
            return ww_error_no_memory();
    }
    return draw_map(top, timeline) ? NULL : ww_error_no_memory();
}

struct ww_error *ww_top_trace_analyse(struct ww_top *top)
{
    struct ww_top_trace *trace = top->trace;
    WW_TRY(ww_top_trace_poll(trace));
    size_t old = 0;
    while (old < trace->events.count &&
           trace->events.items[old].time < trace->until - WW_MAX(RECENT_NS, top->interval_ns))
        old++;
    drop_events(trace, old);
    trace->stalls.count = 0;

    struct ww_facts facts = trace->facts;
    struct ww_machine machine;
    struct ww_timeline timeline = {0};
    struct ww_window all = {0, INT64_MAX};
    struct ww_observer observer = ww_timeline_observer(&timeline, &all);
    struct ww_stall_finder finder = {&timeline, WW_DEFAULT_SHORTEST_STALL,
                                     .only = &top->job->choice};
    struct ww_account account = {.timeline = &timeline};
    struct ww_error *error = ww_machine_init(&machine, &facts, &trace->names, &observer, NULL);
    if (!error && trace->events.count)
        error = ww_machine_feed(&machine, trace->events.items, trace->events.count);
    error = error ? error : ww_machine_finish(&machine, trace->until);
    error = error ? error : list_stalls(top, &finder, &account);
    if (facts.lost_events)
        ww_warn(&top->job->warnings, "some events were lost, so the map and stalls had gaps");
    ww_account_deinit(&account);
    ww_stall_finder_deinit(&finder);
    ww_timeline_deinit(&timeline);
    ww_machine_deinit(&machine);
    return error;
}

void ww_top_trace_destroy(struct ww_top_trace *trace)
{
    if (!trace)
        return;
    ww_feed_destroy(trace->feed);
    ww_names_deinit(&trace->names);
    free(trace->events.items);
    free(trace->map.items);
    free(trace->stalls.items);
    free(trace);
}
