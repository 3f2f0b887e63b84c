/* Which goroutine's wait kept a request. Nothing recorded ties a goroutine to a connection, so this
 * is inferred from their times. */
#ifndef WW_EXPLAIN_ROLE_GOROUTINES_H
#define WW_EXPLAIN_ROLE_GOROUTINES_H

#include "timeline/timeline.h"

/* The wait in the thread's process that best fits the time for which a request was set aside, or
 * NULL. It may go on past the window, until the answer. */
const struct ww_goroutine_wait *ww_goroutine_wait_over(const struct ww_timeline *timeline,
                                                       uint32_t thread, struct ww_window window,
                                                       int64_t answered_at);
/* The same from when the request with that number was read until it was answered. */
const struct ww_goroutine_wait *ww_goroutine_wait_of(const struct ww_timeline *timeline,
                                                     uint32_t request);
/* Whether another function waited from the same look to the same look, and so fits as well. */
bool ww_goroutine_wait_has_rival(const struct ww_timeline *timeline,
                                 const struct ww_goroutine_wait *wait);
/* The wait for a lock in which its holder stayed to the end, or NULL. */
const struct ww_goroutine_wait *ww_holders_lock_wait(const struct ww_timeline *timeline,
                                                     const struct ww_goroutine_wait *wait);
/* The application's innermost function, or 0. */
ww_name ww_goroutine_code(const struct ww_timeline *timeline, ww_stack stack);

#endif
