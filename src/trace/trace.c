#include "trace/trace.h"

#include "base/text.h"
#include "input/folder.h"
#include "trace/servers.h"
#include "trace/several.h"

#include <inttypes.h>

const char *ww_trace_title(const struct ww_trace *trace)
{
    const char *name = ww_path_name(trace->path);
    return *name && name != trace->path ? name : ww_input_title(trace->path);
}

struct ww_error *ww_trace_create_with(const char *title, const struct ww_reader *reader,
                                      const void *data, const struct ww_trace_options *options,
                                      struct ww_trace **trace)
{
    struct ww_trace *made = calloc(1, sizeof *made);
    *trace = NULL;
    if (!made || !(made->path = strdup(title))) {
        free(made);
        return ww_error_no_memory();
    }
    made->options = *options;
    made->reader = reader;
    made->input.data = data;
    made->tasks = &made->tables.tasks;
    ww_tables_init(&made->tables);
    *trace = made;
    return NULL;
}

struct ww_error *ww_trace_create(const char *path, const struct ww_trace_options *options,
                                 struct ww_trace **trace)
{
    struct ww_trace *made;
    *trace = NULL;
    struct ww_error *error = ww_trace_create_with(path, NULL, NULL, options, &made);
    if (!made)
        return error;
    error = ww_find_traces(&made->catalog, path, options);
    if (error) {
        ww_trace_destroy(made);
    } else {
        ww_warn_of_several(&made->catalog, path, options->warnings);
        made->input = made->catalog.entries.items->input;
        made->reader = made->catalog.entries.items->reader;
        *trace = made;
    }
    return ww_error_within(ww_input_title(path), error);
}

void ww_trace_destroy(struct ww_trace *trace)
{
    if (!trace)
        return;
    ww_machine_destroy(trace->machine);
    ww_tasks_clear(&trace->later_tasks);
    ww_corrections_clear(&trace->corrections);
    ww_tables_deinit(&trace->tables);
    free(trace->active_cpus.items);
    ww_catalog_deinit(&trace->catalog);
    free(trace->path);
    free(trace);
}

struct pass {
    struct ww_trace *trace;
    struct ww_source source;
    struct ww_stream stream;
    bool header_is_enough;
    double reported;
};

static void begin(struct pass *pass, int64_t time)
{
    struct ww_trace *trace = pass->trace;
    struct ww_window asked = trace->options.window;
    time = WW_MIN(time, pass->stream.first_skipped);
    if (time >= WW_MAX_TIME)
        return;
    int64_t origin = trace->options.window_on_clock ? 0 : time;
    trace->window.start = WW_MAX(origin + asked.start, time);
    trace->window.end = asked.end ? origin + asked.end : INT64_MAX;
    ww_machine_begin(trace->machine, time);
}

static struct ww_error *feed(void *context, const struct ww_event *events, size_t count)
{
    struct pass *pass = context;
    struct ww_trace *trace = pass->trace;
    const struct ww_trace_options *options = &trace->options;
    WW_TRY(ww_input_outcome(&trace->input, ww_error_take(&trace->tables.names.error)));
    if ((pass->header_is_enough && pass->source.facts->declared) ||
        (options->cancelled && options->cancelled(options->context)))
        return ww_error_stopped();
    if (options->listener.progress && pass->source.done >= pass->reported + 0.005)
        options->listener.progress(options->listener.context, pass->reported = pass->source.done);
    for (; count && pass->source.facts->start == WW_NONE; events++, count--) {
        if (events->time >= 0)
            begin(pass, events->time);
        WW_TRY(ww_machine_feed(trace->machine, events, 1));
    }
    return ww_machine_feed(trace->machine, events, count);
}

static struct ww_error *play(struct pass *pass)
{
    struct ww_trace *trace = pass->trace;
    ww_input_release(pass->source.input);
    WW_TRY(trace->reader->read(&pass->source));
    WW_TRY(ww_stream_flush(&pass->stream, INT64_MAX));
    WW_TRY(ww_error_take(&trace->tables.names.error));
    if (pass->source.facts->start == WW_NONE)
        begin(pass, INT64_MAX);
    return ww_machine_finish(trace->machine, pass->stream.last_skipped);
}

static void warn_of_repairs(const struct ww_trace *trace)
{
    const struct ww_facts *facts = &trace->facts;
    const uint64_t *repairs = facts->repairs;
    /* A few wake-ups go missing as recording starts and stops. */
    bool wakeups_missing =
        repairs[WW_REPAIR_MISSED_WAKEUP] > 16 + facts->switches / 20 && !facts->partial;
    uint64_t contradictions = repairs[WW_REPAIR_WRONG_THREAD] -
                              ww_facts_harmless_mismatches(facts) + repairs[WW_REPAIR_TWO_CPUS] +
                              repairs[WW_REPAIR_LATE_EVENT] +
                              (wakeups_missing ? repairs[WW_REPAIR_MISSED_WAKEUP] : 0);
    char loss[64] = "";
    char contradicted[64] = "";
    if (facts->lost_events)
        snprintf(loss, sizeof loss, "%" PRIu64 " events were lost", facts->lost_events);
    else if (repairs[WW_REPAIR_LOSS])
        snprintf(loss, sizeof loss, "events were lost");
    if (contradictions)
        snprintf(contradicted, sizeof contradicted, "%" PRIu64 " %s contradicted what went before",
                 contradictions, contradictions == 1 ? "event" : "events");
    if (*loss || *contradicted)
        ww_warn(trace->options.warnings,
                "%s: %s%s%s; time that cannot be told counts as unknown, and `whywait info` lists "
                "the repairs%s",
                ww_trace_title(trace), loss, *loss && *contradicted ? " and " : "", contradicted,
                *loss ? ". Record with larger buffers" : "");
}

static void warn_of_gaps(const struct ww_trace *trace)
{
    if (ww_facts_miss_switches(&trace->facts))
        ww_warn(trace->options.warnings,
                "%s: only a sample of the switches was recorded, so no wait can be measured; "
                "record each one, as with perf record -c 1",
                ww_trace_title(trace));
    else if (trace->facts.misses_cpus)
        ww_warn(trace->options.warnings,
                "%s: threads ran on CPUs that were not recorded, so some waits count as unknown; "
                "record all CPUs",
                ww_trace_title(trace));
}

static struct ww_error *check_usable(const struct ww_trace *trace)
{
    const struct ww_facts *facts = &trace->facts;
    struct ww_window window = trace->window;
    if (!trace->facts.has_switches && trace->options.allow_no_switches)
        return NULL;
    if (!trace->facts.has_switches)
        return ww_error_new(WW_ERROR_INPUT,
                            "the trace holds no context switches; record them with: %s",
                            facts->advice);
    if (window.end <= window.start || (window.start >= facts->end && window.start > facts->start))
        return ww_error_new(WW_ERROR_USAGE,
                            "the window lies outside the trace, which lasts %s, from %s to %s",
                            ww_say_duration(facts->end - facts->start).text,
                            ww_say_time(facts->start).text, ww_say_time(facts->end).text);
    return NULL;
}

static struct ww_error *note_active_cpus(struct ww_trace *trace)
{
    /* The machine refuses a header's count only once an event comes. */
    if (trace->facts.cpus > WW_MAX_CPUS)
        return ww_error_new(WW_ERROR_LIMIT, "the trace has more than %d CPUs", WW_MAX_CPUS);
    for (size_t cpu = 0; cpu < trace->facts.cpus; cpu++)
        if (!WW_VEC_PUSH(&trace->active_cpus, ww_machine_saw_cpu(trace->machine, cpu)))
            return ww_error_no_memory();
    return NULL;
}

enum purpose { OBSERVING, READING_HEADER, GATHERING_CORRECTIONS };

static struct ww_error *make_pass(struct ww_trace *trace, const struct ww_observer *observer,
                                  enum purpose purpose)
{
    struct ww_facts *facts = trace->scanned ? &trace->later_facts : &trace->facts;
    struct pass pass = {.trace = trace, .header_is_enough = purpose == READING_HEADER};
    pass.source = (struct ww_source){.input = &trace->input,
                                     .options = &trace->options.read,
                                     .names = &trace->tables.names,
                                     .stacks = &trace->tables.stacks,
                                     .objects = &trace->tables.objects,
                                     .facts = facts,
                                     .stream = &pass.stream,
                                     .warnings = trace->options.warnings};
    *facts = (struct ww_facts){0};
    ww_machine_destroy(trace->machine);
    trace->tasks = trace->scanned ? &trace->later_tasks : &trace->tables.tasks;
    ww_tasks_clear(trace->tasks);
    bool corrects = purpose == GATHERING_CORRECTIONS || trace->corrections.complete;
    WW_TRY(ww_machine_create(facts, trace->tasks, &trace->tables, observer,
                             corrects ? &trace->corrections : NULL, &trace->machine));
    WW_TRY(ww_stream_init(&pass.stream, WW_STREAM_HOLD, feed, &pass));
    struct ww_error *error = ww_input_outcome(&trace->input, play(&pass));
    ww_stream_deinit(&pass.stream);
    WW_TRY(error);
    if (!trace->scanned) {
        warn_of_repairs(trace);
        warn_of_gaps(trace);
        WW_TRY(note_active_cpus(trace));
    }
    trace->scanned = true;
    return check_usable(trace);
}

/* This waits for the first pass, since a report may set options of the trace until then. */
static struct ww_error *find_servers_once(struct ww_trace *trace)
{
    const struct ww_ranges *ports = trace->options.ports;
    trace->options.ports = NULL;
    return ports ? ww_find_servers(trace, ports, true) : NULL;
}

struct ww_error *ww_trace_replay(struct ww_trace *trace, const struct ww_observer *observer)
{
    WW_TRY(find_servers_once(trace));
    return ww_error_within(ww_input_title(trace->path), make_pass(trace, observer, OBSERVING));
}

struct ww_error *ww_trace_prescan(struct ww_trace *trace)
{
    return trace->scanned ? NULL : ww_trace_replay(trace, &(struct ww_observer){0});
}

struct ww_error *ww_trace_prepare_sweep(struct ww_trace *trace)
{
    WW_TRY(find_servers_once(trace));
    if (trace->corrections.complete)
        return NULL;
    return ww_error_within(ww_input_title(trace->path),
                           make_pass(trace, &(struct ww_observer){0}, GATHERING_CORRECTIONS));
}

void ww_trace_fail(const struct ww_trace *trace, struct ww_error *error)
{
    ww_machine_fail(trace->machine, error);
}

struct ww_error *ww_trace_describe(struct ww_trace *trace, unsigned *cpus, unsigned *recorded)
{
    struct ww_error *error =
        trace->scanned ? NULL : make_pass(trace, &(struct ww_observer){0}, READING_HEADER);
    *cpus = trace->facts.cpus;
    *recorded = trace->facts.recorded;
    if (*cpus > WW_MAX_CPUS)
        *cpus = 0; /* the machine refuses it */
    return ww_error_within(ww_input_title(trace->path), ww_error_unless_stopped(error));
}

struct ww_error *ww_trace_check_step(const struct ww_trace *trace, int64_t step)
{
    struct ww_window window = ww_trace_extent(trace);
    if ((window.end - window.start - 1) / step < WW_MAX_STEPS)
        return NULL;
    return ww_error_new(
        WW_ERROR_LIMIT,
        "steps of %s cut %s into more than %d; choose a longer --step or a shorter window",
        ww_say_duration(step).text, ww_say_duration(window.end - window.start).text, WW_MAX_STEPS);
}
