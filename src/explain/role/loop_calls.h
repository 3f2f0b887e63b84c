/* Which wait is meant by a time or a window. An event loop's call is a wait that lies over the
 * thread's sleeps and over its other calls, so the thread's state does not settle that. */
#ifndef WW_EXPLAIN_ROLE_LOOP_CALLS_H
#define WW_EXPLAIN_ROLE_LOOP_CALLS_H

#include "explain/role/classify.h"

/* Whether the sleep lies in a call of an event loop, which then stands for it. */
bool ww_is_within_loop_call(struct ww_waits *waits, const struct ww_wait *sleep);
/* As ww_wait_around, but it gives the call that stands for a sleep. */
bool ww_call_or_wait_around(struct ww_waits *waits, size_t thread, int64_t time,
                            struct ww_wait *wait);
/* The wait or call that begins and ends with the window. False if the thread has none. */
bool ww_wait_spanning(struct ww_waits *waits, size_t thread, struct ww_window window,
                      struct ww_wait *wait);

#endif
