/* Pairs the events that begin and end spans, for a timeline: markers, binder calls and frames. */
#ifndef WW_TRACE_SPAN_LOADER_H
#define WW_TRACE_SPAN_LOADER_H

#include "model/event.h"
#include "timeline/timeline.h"

/* Set `has_binder` and zero the rest. */
struct ww_span_loader {
    bool has_binder; /* messages are binder's. Mach's do not say which is a reply */

    WW_VEC(struct ww_open_spans {
        /* The innermost of each kind, as its index in the thread's plus 1; or 0. */
        uint32_t marker, binder_call;
        uint32_t depth;        /* of the markers, which may be more than are kept */
        uint32_t binder_depth; /* of the calls */
        bool called_back;      /* it has received a request during its innermost call */
        bool listed;           /* in `in_spans` */
    })
    open;                      /* by thread index */
    WW_VEC(uint32_t) in_spans; /* the threads that have opened one since the last loss */
    /* By a binder transaction's id: its caller and that call's number; 1 for a reply. */
    struct ww_map transactions;
    struct ww_map open_async; /* by id: its index in the process spans, plus 1 */
    WW_VEC(int64_t) vsync_gaps;
    int64_t last_vsync;
};

/* Call it for each event of an observer's `other`. `actor` may be NULL. False without memory. */
bool ww_span_loader_note(struct ww_span_loader *loader, struct ww_timeline *timeline,
                         const struct ww_event *event, const struct ww_thread *actor, int64_t now);
/* Call it once the timeline has its facts. */
void ww_span_loader_finish(struct ww_span_loader *loader, struct ww_timeline *timeline);
void ww_span_loader_deinit(struct ww_span_loader *loader);

#endif
