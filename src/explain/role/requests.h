/* Whether a server worked on a request, or only kept it until there was something to say. */
#ifndef WW_EXPLAIN_ROLE_REQUESTS_H
#define WW_EXPLAIN_ROLE_REQUESTS_H

#include "explain/role/owners.h"

enum ww_fate {
    WW_FATE_NOT_KNOWN_YET,
    WW_FATE_SERVED, /* its time is the server's doing */
    WW_FATE_PARKED, /* a long poll, a subscription, or data that needs no answer */
    /* These two were open as the trace ended. */
    WW_FATE_SET_ASIDE, /* and the server rested, so it is parked or has hung */
    WW_FATE_UNSEEN,    /* and the trace does not show which thread had it */
};

/* Whether its data mostly comes unasked. */
bool ww_is_stream(const struct ww_connection *connection);

/* All take the number of a request. */

enum ww_fate ww_fate_of(struct ww_waits *waits, uint32_t request);
/* Whether it is from before the recording and has no answer, and its process's first thread, which
 * stands in as its reader, is not the one that has it. */
bool ww_server_is_unseen(struct ww_waits *waits, uint32_t request);
/* Whether the thread that read it rested, or turned to a later request, before it was answered. */
bool ww_was_set_aside(struct ww_waits *waits, uint32_t request);
/* The time of the last byte of its reply. What a resting server sends later is no part of that. */
int64_t ww_request_end(struct ww_waits *waits, uint32_t request);

/* Whether the thread leaves its request alone in this sleep, as an event loop does. */
bool ww_sets_requests_aside(struct ww_waits *waits, const struct ww_wait *sleep);
/* The rule for waiting on the call with this number. */
enum ww_rule ww_rule_of_call(struct ww_waits *waits, uint32_t call);
/* The same for a wait after its reply's first bytes: the server was still writing, or TCP held the
 * rest back. WW_NO_RULE if the trace shows neither. */
enum ww_rule ww_rule_of_rest(struct ww_waits *waits, uint32_t call, struct ww_window wait);

#endif
