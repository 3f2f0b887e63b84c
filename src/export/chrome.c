/* The Trace Event JSON of chrome://tracing: a row of slices for each CPU, a row of states for each
 * thread, and a flow for each wake-up by a thread. */
#include "explain/role/interval_facts.h"
#include "export/export.h"

/* The made-up processes of the CPUs, and of threads whose own is not known. */
enum { CPUS_PID = INT32_MAX, UNKNOWN_PID = INT32_MAX - 1 };

struct chrome {
    struct ww_trace *trace;
    struct ww_out *out;
    uint64_t flows;
    struct ww_interval_describer describer;
};

static void put_microseconds(struct ww_out *out, const char *key, int64_t ns)
{
    ww_out_text(out, key);
    ww_out_advance(out, ww_put_decimal(ww_out_room(out, 32), (uint64_t)ns, 3, 0));
}

static void begin_event(struct ww_out *out, const char *phase, const char *name, int64_t pid,
                        int64_t tid)
{
    ww_out_text(out, ",\n{\"ph\":\"");
    ww_out_text(out, phase);
    ww_out_text(out, "\",\"name\":");
    ww_out_json_string(out, name ? name : "?");
    ww_out_text(out, ",\"pid\":");
    ww_out_integer(out, pid);
    ww_out_text(out, ",\"tid\":");
    ww_out_integer(out, tid);
}

static void begin_thread_event(struct chrome *chrome, const char *phase, const char *name,
                               const struct ww_thread *thread)
{
    thread = ww_trace_final(chrome->trace, thread);
    begin_event(chrome->out, phase, name, thread->process ? thread->process->pid : UNKNOWN_PID,
                thread->tid);
}

static void put_extent(struct chrome *chrome, const char *category, int64_t start, int64_t end)
{
    struct ww_window window = chrome->trace->window;
    put_microseconds(chrome->out, ",\"ts\":", WW_MAX(start, window.start));
    put_microseconds(chrome->out, ",\"dur\":", ww_window_overlap(window, start, end));
    ww_out_text(chrome->out, category);
}

static void put_name(struct ww_out *out, const char *name)
{
    ww_out_text(out, ",\"args\":{\"name\":");
    ww_out_json_string(out, name ? name : "?");
    ww_out_text(out, "}}");
}

static void on_slice(void *context, const struct ww_slice *slice)
{
    struct chrome *chrome = context;
    const struct ww_thread *thread = ww_trace_final(chrome->trace, slice->thread);
    if (!thread->index || slice->cpu == WW_NO_CPU ||
        !ww_window_overlap(chrome->trace->window, slice->start, slice->end))
        return;
    begin_event(chrome->out, "X", ww_thread_name(&chrome->trace->tables.names, thread), CPUS_PID,
                slice->cpu);
    put_extent(chrome, ",\"cat\":\"cpu\",\"args\":{\"tid\":", slice->start, slice->end);
    ww_out_integer(chrome->out, thread->tid);
    ww_out_text(chrome->out, "}}");
}

static void put_argument(struct ww_out *out, const char *key, const char *text)
{
    if (!text)
        return;
    ww_out_printf(out, ",\"%s\":", key);
    ww_out_json_string(out, text);
}

static void put_arguments(struct chrome *chrome, const struct ww_interval_facts *facts)
{
    const struct ww_thread *waker = facts->waker->thread;
    struct ww_out *out = chrome->out;
    if (!waker && !facts->reason && !facts->call && !facts->object)
        return;
    ww_out_text(out, ",\"args\":{\"waker_tid\":");
    if (waker)
        ww_out_integer(out, ww_trace_final(chrome->trace, waker)->tid);
    else
        ww_out_text(out, "null");
    put_argument(out, "reason", facts->reason);
    put_argument(out, "call", facts->call);
    put_argument(out, "object", facts->object);
    put_argument(out, "code", facts->code);
    ww_out_char(out, '}');
}

static void on_interval(void *context, const struct ww_thread_interval *interval)
{
    struct chrome *chrome = context;
    struct ww_out *out = chrome->out;
    const struct ww_thread *thread = interval->thread;
    const struct ww_waker *waker = interval->waker;
    int64_t end = interval->end;
    if (interval->state == WW_UNKNOWN ||
        !ww_window_overlap(chrome->trace->window, interval->start, end))
        return;
    struct ww_interval_facts facts =
        ww_describe_interval(&chrome->describer, interval, chrome->trace->window);
    begin_thread_event(chrome, "X", ww_state_name(interval->state), thread);
    put_extent(chrome, ",\"cat\":\"state\"", interval->start, end);
    put_arguments(chrome, &facts);
    ww_out_char(out, '}');
    for (int side = 0; side < 2 && waker && waker->thread && end < chrome->trace->window.end;
         side++) {
        begin_thread_event(chrome, side ? "f" : "s", "wake", side ? thread : waker->thread);
        put_microseconds(out, ",\"ts\":", end);
        ww_out_text(out, ",\"cat\":\"wake\",\"id\":");
        ww_out_integer(out, (int64_t)(chrome->flows++ / 2));
        ww_out_char(out, '}');
    }
}

struct ww_error *ww_export_chrome(struct ww_trace *trace, struct ww_out *out)
{
    struct chrome chrome = {trace, out, .describer.stacks.tables = &trace->tables};
    WW_TRY(ww_trace_prescan(trace));
    ww_out_printf(out,
                  "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_"
                  "name\",\"pid\":%d",
                  CPUS_PID);
    put_name(out, "CPUs");
    for (unsigned cpu = 0; cpu < trace->facts.cpus; cpu++) {
        begin_event(out, "M", "thread_name", CPUS_PID, cpu);
        ww_out_printf(out, ",\"args\":{\"name\":\"CPU %u\"}}", cpu);
    }
    for (size_t i = 1; i < trace->tables.tasks.threads.count; i++) {
        const struct ww_thread *thread = trace->tables.tasks.threads.items[i];
        if (!thread->seen || !ww_window_touches(trace->window, thread->start,
                                                ww_thread_end_time(&trace->facts, thread)))
            continue;
        begin_thread_event(&chrome, "M", "process_name", thread);
        put_name(out, thread->process ? ww_process_name(&trace->tables.names, thread->process)
                                      : "unknown processes");
        begin_thread_event(&chrome, "M", "thread_name", thread);
        put_name(out, ww_thread_name(&trace->tables.names, thread));
    }
    struct ww_error *error = ww_trace_replay(trace, &(struct ww_observer){.context = &chrome,
                                                                          .slice = on_slice,
                                                                          .interval = on_interval,
                                                                          .wants_details = true});
    ww_interval_describer_deinit(&chrome.describer);
    ww_out_text(out, error ? "" : "\n]}\n");
    return error;
}
