/* Each thread's totals, gathered beside a timeline, for what compares and judges whole runs. */
#ifndef WW_TRACE_FIGURES_H
#define WW_TRACE_FIGURES_H

#include "base/histogram.h"
#include "trace/timeline_loader.h"

/* Of one thread or of several, within the window. A zeroed one is empty. */
struct ww_figures {
    int64_t ns[WW_STATE_COUNT];
    int64_t switches;           /* onto a CPU */
    struct ww_histogram delays; /* those that `latency` counts */
};

/* False without memory. */
bool ww_figures_merge(struct ww_figures *into, const struct ww_figures *from);

/* By thread index, one for each. A zeroed one is empty. */
struct ww_thread_figures {
    struct ww_figures *items;
    size_t count, capacity;
};

/* Loads the timeline, and fills `figures` in the same pass. */
struct ww_error *ww_figures_load(struct ww_thread_figures *figures, struct ww_timeline *timeline,
                                 struct ww_trace *trace);
void ww_thread_figures_deinit(struct ww_thread_figures *figures);

#endif
