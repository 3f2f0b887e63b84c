#include "explain/figures.h"

bool ww_figures_merge(struct ww_figures *into, const struct ww_figures *from)
{
    for (size_t state = 0; state < WW_STATE_COUNT; state++)
        into->ns[state] += from->ns[state];
    into->switches += from->switches;
    return ww_histogram_merge(&into->delays, &from->delays);
}

static bool count_interval(struct ww_measured_run *run, const struct ww_thread *thread, int64_t end,
                           enum ww_state next)
{
    struct ww_window window = run->timeline.window;
    struct ww_figures *figures = WW_VEC_AT(&run->figures, thread->index);
    if (!figures)
        return false;
    figures->ns[thread->state] += ww_window_overlap(window, thread->since, end);
    bool is_delay = ww_state_in(thread->state, WW_QUEUED_STATES) &&
                    ww_state_in(next, WW_ON_CPU_STATES) && ww_window_holds(window, end);
    return !is_delay || ww_histogram_add(&figures->delays, end - thread->since);
}

static void on_change(void *context, uint16_t cpu, const struct ww_thread *previous,
                      const struct ww_thread *next)
{
    struct ww_measured_run *run = context;
    (void)cpu, (void)previous;
    if (!next || !ww_window_holds(run->timeline.window, run->timeline.machine->now))
        return;
    if (WW_VEC_REACH(&run->figures, next->index))
        run->figures.items[next->index].switches++;
    else
        ww_machine_fail(run->timeline.machine, ww_error_no_memory());
}

static void on_interval(void *context, const struct ww_thread *thread, int64_t end,
                        enum ww_state next, const struct ww_waker *waker)
{
    struct ww_measured_run *run = context;
    run->timeline_observer.interval(context, thread, end, next, waker);
    if (!count_interval(run, thread, end, next))
        ww_machine_fail(run->timeline.machine, ww_error_no_memory());
}

struct ww_error *ww_measured_run_load(struct ww_measured_run *run, struct ww_trace *trace)
{
    struct ww_observer observer = ww_timeline_observer(&run->timeline, &trace->window);
    run->timeline_observer = observer;
    observer.interval = on_interval;
    observer.change = on_change;
    WW_TRY(ww_trace_replay(trace, &observer));
    return WW_VEC_REACH(&run->figures, run->timeline.lines.count) ? NULL : ww_error_no_memory();
}

void ww_measured_run_deinit(struct ww_measured_run *run)
{
    for (size_t i = 0; i < run->figures.count; i++)
        ww_histogram_deinit(&run->figures.items[i].delays);
    free(run->figures.items);
    ww_timeline_deinit(&run->timeline);
    *run = (struct ww_measured_run){0};
}
