#include "trace/figures.h"

struct counter {
    struct ww_timeline_loader loader; /* first, since it is the observer's context */
    struct ww_observer loading;
    struct ww_thread_figures *figures;
};

bool ww_figures_merge(struct ww_figures *into, const struct ww_figures *from)
{
    for (size_t state = 0; state < WW_STATE_COUNT; state++)
        into->ns[state] += from->ns[state];
    into->switches += from->switches;
    return ww_histogram_merge(&into->delays, &from->delays);
}

static bool count_interval(struct counter *counter, const struct ww_thread_interval *interval)
{
    struct ww_window window = counter->loader.trace->window;
    struct ww_figures *figures = WW_VEC_AT(counter->figures, interval->thread->index);
    if (!figures)
        return false;
    figures->ns[interval->state] += ww_window_overlap(window, interval->start, interval->end);
    bool is_delay = ww_state_in(interval->state, WW_QUEUED_STATES) &&
                    ww_state_in(interval->next, WW_ON_CPU_STATES) &&
                    ww_window_holds(window, interval->end);
    return !is_delay || ww_histogram_add(&figures->delays, interval->end - interval->start);
}

static void on_switch(void *context, const struct ww_switch *change)
{
    struct counter *counter = context;
    if (!change->next || !ww_window_holds(counter->loader.trace->window, change->time))
        return;
    if (WW_VEC_REACH(counter->figures, change->next->index))
        counter->figures->items[change->next->index].switches++;
    else
        ww_trace_fail(counter->loader.trace, ww_error_no_memory());
}

static void on_interval(void *context, const struct ww_thread_interval *interval)
{
    struct counter *counter = context;
    counter->loading.interval(context, interval);
    if (!count_interval(counter, interval))
        ww_trace_fail(counter->loader.trace, ww_error_no_memory());
}

struct ww_error *ww_figures_load(struct ww_thread_figures *figures, struct ww_timeline *timeline,
                                 struct ww_trace *trace)
{
    struct counter counter = {.loader = {.timeline = timeline, .trace = trace}, .figures = figures};
    struct ww_observer observer = counter.loading = ww_timeline_observer(&counter.loader);
    observer.interval = on_interval;
    observer.switched = on_switch;
    WW_TRY(ww_timeline_load_with(&counter.loader, &observer));
    return WW_VEC_REACH(figures, timeline->tracks.count) ? NULL : ww_error_no_memory();
}

void ww_thread_figures_deinit(struct ww_thread_figures *figures)
{
    for (size_t i = 0; i < figures->count; i++)
        ww_histogram_deinit(&figures->items[i].delays);
    free(figures->items);
    *figures = (struct ww_thread_figures){0};
}
