/* Waits on a connection whose own flags do not say whether they are for a reply. */
#ifndef WW_EXPLAIN_REPLIES_H
#define WW_EXPLAIN_REPLIES_H

#include "explain/wait.h"

/* Whether the data that ended the wait had been sent long before, and TCP held it back: Nagle's
 * algorithm keeps a second small write until the first is acknowledged, and the ACK is delayed. */
bool ww_awaits_delayed_ack(struct ww_waits *waits, const struct ww_wait *wait);

/* Whether a caller has had the start of a reply, such as HTTP's head, and waits for more of it. */
bool ww_awaits_rest_of_reply(struct ww_waits *waits, const struct ww_wait *wait);

/* Whether sleeps, of which a reply ended the last, began after the request. They need not have:
 * a loop may first wait for its timer, and in Go one thread sends while another polls. */
bool ww_sleeps_through_call(const struct ww_timeline *timeline, const struct ww_thread_track *track,
                            struct ww_index_range sleeps);

/* Whether an event loop's call is only an acknowledgement on a stream, as a replica sends: what
 * comes on that socket comes whenever another client gives the idle server something to pass on. */
bool ww_is_on_pushed_stream(struct ww_waits *waits, const struct ww_wait *call);

#endif
