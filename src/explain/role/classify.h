/* The one function that gives a wait its rule, and so its kind. Every command, `watch` and the page
 * ask here. docs/why.md lists the rules. */
#ifndef WW_EXPLAIN_ROLE_CLASSIFY_H
#define WW_EXPLAIN_ROLE_CLASSIFY_H

#include "explain/role/namesakes.h"
#include "explain/role/peers.h"
#include "explain/role/profile.h"
#include "explain/role/requests.h"

/* The whole wait that a queued or waiting interval is part of. */
struct ww_wait ww_wait_at(struct ww_waits *waits, size_t thread, size_t index);
/* The stretch or else the wait in which the thread is at that time. False if it is in neither. */
bool ww_wait_around(struct ww_waits *waits, size_t thread, int64_t time, struct ww_wait *wait);
/* Whether it went unanswered, and the trace ends before the thread has retried it or given up. */
bool ww_may_be_tried_again(struct ww_waits *waits, const struct ww_wait *wait);
/* The wait that one of an event loop's calls stands for. */
struct ww_wait ww_wait_of_call(struct ww_waits *waits, size_t thread, size_t call);
/* The same for the call with this number, which must have a writer. */
struct ww_wait ww_wait_of_turn(struct ww_waits *waits, uint32_t call);
/* The wait from the first read of that call's reply to the last. Its rule is WW_NO_RULE if there is
 * none, or if the reader may have set the pace itself. */
struct ww_wait ww_wait_for_rest(struct ww_waits *waits, uint32_t call);

/* How a thread spent a window. */
struct ww_time_by_kind {
    int64_t running_ns, unknown_ns;
    int64_t ns[WW_KIND_COUNT];           /* of waits */
    int64_t stretched_ns[WW_KIND_COUNT]; /* the parts of `running_ns` that were waits too */
};
void ww_add_time_by_kind(struct ww_waits *waits, size_t thread, struct ww_window window,
                         struct ww_time_by_kind *time);

#endif
