/* The Trace Event JSON of chrome://tracing: a row of slices for each CPU, a row of states for each
 * thread, and a flow for each wake-up by a thread. */
#include "export/export.h"

#include <inttypes.h>

/* The made-up processes of the CPUs, and of threads whose own is not known. */
enum { CPUS_PID = INT32_MAX, UNKNOWN_PID = INT32_MAX - 1 };

struct chrome {
    struct ww_trace *trace;
    struct ww_out *out;
    uint64_t flows;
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
    begin_event(chrome->out, "X", ww_thread_name(&chrome->trace->names, thread), CPUS_PID,
                slice->cpu);
    put_extent(chrome, ",\"cat\":\"cpu\",\"args\":{\"tid\":", slice->start, slice->end);
    ww_out_integer(chrome->out, thread->tid);
    ww_out_text(chrome->out, "}}");
}

static void on_interval(void *context, const struct ww_thread *thread, int64_t end,
                        enum ww_state next, const struct ww_waker *waker)
{
    struct chrome *chrome = context;
    struct ww_out *out = chrome->out;
    (void)next;
    if (!ww_window_overlap(chrome->trace->window, thread->since, end))
        return;
    begin_thread_event(chrome, "X", ww_state_name(thread->state), thread);
    put_extent(chrome, ",\"cat\":\"state\"", thread->since, end);
    if (waker && waker->thread)
        ww_out_printf(out, ",\"args\":{\"waker_tid\":%" PRId64 "}",
                      ww_trace_final(chrome->trace, waker->thread)->tid);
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
    struct chrome chrome = {trace, out, 0};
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
    for (size_t i = 1; i < trace->first_pass.threads.count; i++) {
        const struct ww_thread *thread = trace->first_pass.threads.items[i];
        if (!thread->seen || !ww_window_touches(trace->window, thread->start,
                                                ww_thread_end_time(&trace->facts, thread)))
            continue;
        begin_thread_event(&chrome, "M", "process_name", thread);
        put_name(out, thread->process ? ww_process_name(&trace->names, thread->process)
                                      : "unknown processes");
        begin_thread_event(&chrome, "M", "thread_name", thread);
        put_name(out, ww_thread_name(&trace->names, thread));
    }
    WW_TRY(ww_trace_replay(
        trace, &(struct ww_observer){.context = &chrome,
                                     .slice = on_slice,
                                     .interval = on_interval,
                                     .interval_states = WW_ALL_STATES & ~WW_STATE_BIT(WW_UNKNOWN),
                                     .wants_wakers = true}));
    ww_out_text(out, "\n]}\n");
    return NULL;
}
