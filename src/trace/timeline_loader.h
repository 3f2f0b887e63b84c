/* Fills a timeline from the machine's finished records. */
#ifndef WW_TRACE_TIMELINE_LOADER_H
#define WW_TRACE_TIMELINE_LOADER_H

#include "trace/span_loader.h"
#include "trace/spill.h"
#include "trace/trace.h"
#include "trace/turn_loader.h"

/* Set the first two and zero the rest. */
struct ww_timeline_loader {
    struct ww_timeline *timeline; /* empty */
    struct ww_trace *trace;

    WW_VEC(struct ww_softirq_wakeup) softirq_wakeups;
    struct ww_map detail_indices; /* by a hash of the content */
    struct ww_map stretch_starts; /* by thread index: the `since` of its latest, plus 1 */
    struct ww_span_loader spans;
    struct ww_turn_loader turns;
    ww_name some_softirq; /* added before the pass, in which only the reader may add names */
    struct ww_spill spill;
    size_t items; /* the timeline's size so far, in threads' intervals */
    /* The count at which the arrays are next spilled, and how many more follow between spills.
     * Both get a default if they are 0. */
    size_t next_spill, spill_stride;
};

/* For a caller that adds callbacks of its own. The observer's context is `loader`. */
struct ww_observer ww_timeline_observer(struct ww_timeline_loader *loader);
/* Plays the trace to that observer, completes the timeline and frees the loader's own memory. */
struct ww_error *ww_timeline_load_with(struct ww_timeline_loader *loader,
                                       const struct ww_observer *observer);

/* The timeline needs ww_timeline_deinit in any case, and must not outlive the trace. */
struct ww_error *ww_timeline_load(struct ww_timeline *timeline, struct ww_trace *trace);

#endif
