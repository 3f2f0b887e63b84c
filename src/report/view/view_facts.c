/* What the page is told beyond the tracks: names, the load over time, and the explained stalls. */
#include "report/view/view.h"

#include <inttypes.h>

enum { LOAD_STEPS = 800, MOST_STALLS = 20, MOST_ARROWS = 24 };

static void write_threads(const struct ww_view *view)
{
    struct ww_out *out = view->job->out;
    const struct ww_names *names = &view->job->trace->tables.names;
    const struct ww_process *process = NULL;
    ww_out_text(out, ",\"processes\":[");
    for (size_t i = 0; i < view->threads.count; i++) {
        const struct ww_thread *thread =
            ww_timeline_thread(&view->explainer.timeline, view->threads.items[i]);
        if (!i || thread->process != process) {
            process = thread->process;
            ww_out_printf(out, "%s{\"pid\":", i ? "]},\n" : "");
            ww_json_value(out, ww_optional(ww_thread_pid(thread)), WW_PLAIN);
            ww_out_text(out, ",\"name\":");
            ww_out_json_string(out, ww_process_name(names, process));
            ww_out_text(out, ",\"threads\":[");
        } else {
            ww_out_char(out, ',');
        }
        ww_out_printf(out, "[\"%" PRId64 "\",", thread->tid);
        ww_out_json_string(out, ww_thread_name(names, thread));
        ww_out_char(out, ']');
    }
    ww_out_text(out, view->threads.count ? "]}],\"texts\":[" : "],\"texts\":[");
    for (size_t i = 0; i < view->texts.count; i++) {
        ww_out_text(out, i ? ",\n" : "");
        ww_out_json_string(out, view->texts.items[i]);
    }
    ww_out_char(out, ']');
}

/* How many threads were in these states, in hundredths, for each step. */
static void write_load(const struct ww_view *view, const char *key, unsigned states)
{
    const struct ww_timeline *timeline = &view->explainer.timeline;
    struct ww_window window = timeline->window;
    double step = (double)WW_MAX(window.end - window.start, 1) / LOAD_STEPS;
    /* A stay adds one from its start on and takes one from its end on, so its length costs nothing.
     */
    double changes[LOAD_STEPS + 2] = {0};
    for (size_t thread = 1; thread < timeline->tracks.count; thread++) {
        const struct ww_thread_track *line = &timeline->tracks.items[thread];
        for (size_t i = 0; i < 2 * line->intervals.count; i++) {
            if (!ww_state_in(line->intervals.items[i / 2].state, states))
                continue;
            int64_t time = i % 2 ? ww_track_end(line, i / 2) : line->intervals.items[i / 2].start;
            double at = (double)ww_window_overlap(window, window.start, time) / step;
            size_t whole = WW_MIN((size_t)at, LOAD_STEPS);
            changes[whole] += (i % 2 ? -1 : 1) * ((double)whole + 1 - at);
            changes[whole + 1] += (i % 2 ? -1 : 1) * (at - (double)whole);
        }
    }
    ww_out_printf(view->job->out, ",\n\"%s\":[", key);
    double load = 0;
    for (size_t i = 0; i < LOAD_STEPS; i++)
        ww_out_printf(view->job->out, "%s%" PRId64, i ? "," : "",
                      (int64_t)((load += changes[i]) * 100 + 0.5));
    ww_out_char(view->job->out, ']');
}

static void write_stall(const struct ww_view *view, const struct ww_account *account,
                        const struct ww_worst_stall *worst, const struct ww_finding *finding)
{
    struct ww_out *out = view->job->out;
    const struct ww_charge *main = finding->main;
    const struct ww_link *links = account->links.items;
    int64_t origin = view->explainer.timeline.window.start;
    /* Interrupts cut a charge into stretches, so the whole stay around the longest is marked. */
    const struct ww_thread_track *line =
        &view->explainer.timeline.tracks.items[links[main->link].thread];
    size_t interval = ww_track_find(line, main->longest_start);
    struct ww_window marked = {main->longest_start, main->longest_start + main->longest};
    if (line->intervals.count)
        marked = ww_track_within(line, interval, ww_wait_window(&worst->group.longest));
    ww_out_printf(out,
                  "{\"thread\":%u,\"start\":%" PRId64 ",\"end\":%" PRId64
                  ",\"verdict\":\"%s\",\"by\":%u,\"sentence\":",
                  ww_view_number(view, worst->group.longest.thread),
                  worst->group.longest.start - origin, worst->group.longest.end - origin,
                  ww_verdict_name(finding->verdict), ww_view_number(view, finding->by));
    ww_out_json_string(out, ww_say_finding(account, finding, worst).text);
    ww_out_printf(out,
                  ",\"cause\":{\"thread\":%u,\"cpu\":%d,\"start\":%" PRId64 ",\"end\":%" PRId64
                  "},\"wakes\":[",
                  ww_view_number(view, links[main->link].thread),
                  main->cpu == WW_NO_CPU ? WW_NONE : main->cpu, marked.start - origin,
                  marked.end - origin);
    /* From the cause towards the subject. A long chain keeps both its ends. */
    const char *comma = "";
    for (uint32_t at = main->link; at; at = links[at].parent) {
        if (links[at].length > MOST_ARROWS && at != main->link)
            continue;
        ww_out_printf(out, "%s{\"time\":%" PRId64 ",\"from\":%u,\"to\":%u}", comma,
                      links[at].wait.end - origin, ww_view_number(view, links[at].thread),
                      ww_view_number(view, links[links[at].parent].thread));
        comma = ",";
    }
    ww_out_text(out, "]}");
}

static struct ww_error *write_stalls(struct ww_view *view, struct ww_incidents *incidents)
{
    WW_TRY(ww_find_incidents(incidents, ww_threads_to_explain(MOST_STALLS)));
    ww_limit_rows(incidents, MOST_STALLS);
    bool has_wakeups = view->job->trace->facts.recorded & WW_RECORDED_WAKEUPS;
    ww_out_printf(view->job->out, ",\"hasWakeups\":%s,\"shortest\":%" PRId64 ",\"stalls\":[",
                  has_wakeups ? "true" : "false", view->explainer.finder.rule.shortest);
    for (size_t i = 0; i < incidents->rows.count; i++) {
        struct ww_finding finding;
        WW_TRY(ww_explain_group(&view->explainer, &incidents->rows.items[i].worst.group, &finding));
        ww_out_text(view->job->out, i ? ",\n" : "\n");
        write_stall(view, &view->explainer.account, &incidents->rows.items[i].worst, &finding);
    }
    ww_out_text(view->job->out, "]}");
    return NULL;
}

struct ww_error *ww_view_write_facts(struct ww_view *view)
{
    struct ww_job *job = view->job;
    struct ww_out *out = job->out;
    const struct ww_facts *facts = &job->trace->facts;
    struct ww_window window = view->explainer.timeline.window;
    ww_out_text(out, "{\"title\":");
    ww_out_json_string(out, ww_trace_title(job->trace));
    ww_out_text(out, ",\"os\":");
    ww_out_json_string(out, facts->os);
    /* The origin is text, since JavaScript's numbers have only 53 bits. */
    ww_out_printf(out,
                  ",\"origin\":\"%" PRId64 "\",\"length\":%" PRId64
                  ",\"cpus\":%zu,\"switches\":%" PRIu64 ",\"warnings\":[",
                  window.start, window.end - window.start, view->explainer.timeline.cpus.count,
                  facts->switches);
    for (size_t i = 0; i < job->warnings.messages.count; i++) {
        ww_out_text(out, i ? "," : "");
        ww_out_json_string(out, job->warnings.messages.items[i]);
    }
    ww_out_char(out, ']');
    write_threads(view);
    write_load(view, "running", WW_ON_CPU_STATES);
    write_load(view, "queued", WW_QUEUED_STATES);
    struct ww_incidents incidents = ww_job_incidents(job, &view->explainer);
    struct ww_error *error = write_stalls(view, &incidents);
    ww_incidents_deinit(&incidents);
    return error;
}
