/* What the files of `view` share. The page holds its data as named parts; viewer/data.js reads
 * them, and describes each. */
#ifndef WW_REPORT_VIEW_H
#define WW_REPORT_VIEW_H

#include "report/path/path.h"
#include "report/view/answer.h"

/* A CPU's speed from this time on. */
struct ww_frequency_change {
    int64_t time, khz;
};

struct ww_view {
    struct ww_job *job;
    struct ww_why why; /* its explainer has the timeline */
    struct ww_job why_job;
    struct ww_incidents incidents;
    struct ww_endpoints endpoints;
    struct ww_path path;                   /* without steps if the page shows none */
    uint64_t switches, switches_from_idle; /* in the window */
    WW_VEC(struct ww_frequencies { WW_VEC(struct ww_frequency_change) changes; })
    frequencies; /* by CPU */

    int64_t grain; /* shorter intervals are merged; 0 if none are */
    /* The time that the page can explain by itself; empty if it has prepared answers only. */
    struct ww_window kept;

    struct ww_out part;         /* to which the part in hand is written */
    WW_VEC(const char *) texts; /* that the facts refer to */
    struct ww_map text_numbers;
    bool failed; /* memory ran out */
};

static inline const struct ww_timeline *ww_view_timeline(const struct ww_view *view)
{
    return &view->why.explainer.timeline;
}

/* view_parts.c: calls `write`, which writes to `view->part`, and packs that into the page. */
struct ww_error *ww_view_add_part(struct ww_view *view, const char *name,
                                  struct ww_error *(*write)(struct ww_view *view));

/* view_path.c: finds `path`, and writes what `whywait path` says of it; nothing if there is none.
 */
struct ww_error *ww_view_write_path(struct ww_view *view);

/* view_facts.c: the JSON that describes the trace, its threads and its stalls. */
struct ww_error *ww_view_write_facts(struct ww_view *view);
/* The index of a text among the facts' `texts`, plus 1; 0 for NULL. It must outlive the view. */
size_t ww_view_text_number(struct ww_view *view, const char *text);

/* These write members of that JSON, each with a comma before it. */

/* view_threads.c: the threads and their processes. */
void ww_view_write_threads(struct ww_view *view);
/* view_stalls.c: the incidents and the kills. */
struct ww_error *ww_view_write_stalls(struct ww_view *view);
/* view_requests.c: the services and labels, and their requests. */
struct ww_error *ww_view_write_endpoints(struct ww_view *view);
/* view_lanes.c: what is drawn beside the tracks: markers, frequencies and the load. */
struct ww_error *ww_view_write_lanes(struct ww_view *view);

/* view_stalls.c: the answers for the leading stalls, for a page that cannot work them out. */
struct ww_error *ww_view_write_answers(struct ww_view *view);
/* view_requests.c: the same for the slowest requests of the leading services. */
struct ww_error *ww_view_write_request_answers(struct ww_view *view);

#endif
