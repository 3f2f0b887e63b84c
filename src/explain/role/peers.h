/* The other threads that use what a thread waits on. */
#ifndef WW_EXPLAIN_ROLE_PEERS_H
#define WW_EXPLAIN_ROLE_PEERS_H

#include "explain/role/evidence.h"

/* The index of the thread that has this tid at that time, or has it next; 0 if there is none. */
uint32_t ww_thread_with_tid(struct ww_waits *waits, int64_t tid, int64_t time);
/* The server of the wait's binder call, or the owner that a marker gives its lock; 0 for neither.
 */
uint32_t ww_marked_holder(struct ww_waits *waits, const struct ww_wait *wait);
/* The thread that last waited at the other end of a socket or pipe, or 0. */
uint32_t ww_other_end(struct ww_waits *waits, const struct ww_wait *wait);
/* Whether the thread waits on the detail's object, but for room, or at its place, at some time. */
bool ww_thread_waits_like(struct ww_waits *waits, size_t thread, uint32_t detail);
/* Another thread of the process that, as the trace ends, waits in the same function as this wait,
 * but for no lock; or 0. */
uint32_t ww_colleague_in_function(struct ww_waits *waits, const struct ww_wait *wait);
/* Whether the data that ends a wait on a socket was held back for a delayed ACK. */
bool ww_awaits_delayed_ack(struct ww_waits *waits, const struct ww_wait *wait);

/* Linux delays an ACK by 40 ms, which its timer rounds up by a tick of at most 10 ms. What waits
 * for it begins a little after the timer was set. */
static inline bool ww_is_ack_delay(int64_t ns)
{
    enum { SHORTEST_NS = 35000000, LONGEST_NS = 55000000 };
    return ns >= SHORTEST_NS && ns <= LONGEST_NS;
}

#endif
