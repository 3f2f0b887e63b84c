/* The threads to which an event loop gives work that would block it. */
#ifndef WW_EXPLAIN_ROLE_HELPERS_H
#define WW_EXPLAIN_ROLE_HELPERS_H

#include "explain/role/waits.h"

/* Whether the thread is in the process of that event loop, and touches no connection itself. */
bool ww_helps_loop(struct ww_waits *waits, size_t thread, size_t loop);
/* Whether its stacks show it in libuv's pool, which does Node's file, DNS and crypto work. */
bool ww_is_in_libuv_pool(const struct ww_timeline *timeline, size_t thread);
/* Whether it was at work already just before that time. */
bool ww_was_busy_before(const struct ww_timeline *timeline, size_t thread, int64_t time);

#endif
