/* Which goroutines' waits are stalls, and which kept a request. Nothing recorded ties a goroutine
 * to a connection, so that is inferred from their times. */
#ifndef WW_EXPLAIN_ROLE_GOROUTINES_H
#define WW_EXPLAIN_ROLE_GOROUTINES_H

#include "explain/role/wait.h"

enum { WW_LONGEST_GO_CYCLE = 4 };

/* The goroutines' waits that a thread stands for: all of its process's, if it is the first. */
struct ww_index_range ww_goroutine_waits_of(const struct ww_timeline *timeline, size_t thread);
/* One of those as a wait of that thread's. False unless it is a long one for a lock, in the window,
 * that is no way of awaiting work. */
bool ww_goroutine_is_held_up(const struct ww_timeline *timeline, size_t thread, size_t index,
                             struct ww_wait *wait);
/* Whether the goroutine's wait is a request's own, or is for the same holder, in a handler, or in
 * the deadlock behind that. */
bool ww_goroutine_wait_is_behind(const struct ww_timeline *timeline,
                                 const struct ww_goroutine_wait *wait, uint32_t request);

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
/* If the wait leads into a deadlock, fills in its holder's wait, that one's holder's and so on, and
 * returns their number. Otherwise 0. */
size_t ww_find_go_deadlock(const struct ww_timeline *timeline, const struct ww_goroutine_wait *wait,
                           const struct ww_goroutine_wait *holders[WW_LONGEST_GO_CYCLE]);
/* The application's innermost function, or 0. */
ww_name ww_goroutine_code(const struct ww_timeline *timeline, ww_stack stack);

#endif
