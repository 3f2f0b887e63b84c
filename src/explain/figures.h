/* A timeline together with each thread's totals, for what compares and judges whole runs. */
#ifndef WW_EXPLAIN_FIGURES_H
#define WW_EXPLAIN_FIGURES_H

#include "base/histogram.h"
#include "explain/timeline.h"

/* Of one thread or of several, within the window. A zeroed one is empty. */
struct ww_figures {
    int64_t ns[WW_STATE_COUNT];
    int64_t switches;           /* onto a CPU */
    struct ww_histogram delays; /* those that `latency` counts */
};

/* False without memory. */
bool ww_figures_merge(struct ww_figures *into, const struct ww_figures *from);

/* A zeroed one is empty. */
struct ww_measured_run {
    struct ww_timeline timeline;       /* first, since it is the observer's context */
    WW_VEC(struct ww_figures) figures; /* by thread index, as many as the timeline has lines */
    struct ww_observer timeline_observer;
};

struct ww_error *ww_measured_run_load(struct ww_measured_run *run, struct ww_trace *trace);
void ww_measured_run_deinit(struct ww_measured_run *run);

#endif
