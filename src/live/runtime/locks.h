/* The locks of a program's own language, which the kernel sees only as futexes. */
#ifndef WW_LIVE_RUNTIME_LOCKS_H
#define WW_LIVE_RUNTIME_LOCKS_H

#include "live/proc/waits.h"
#include "live/runtime/runtimes.h"

/* Whether the process's runtime can say who holds a lock. */
bool ww_knows_holders(const struct ww_runtimes *runtimes, int32_t pid);

/* If the thread waits for such a lock, makes `wait` say so. Returns the holder's inner tid, or 0.
 * `pid_in_kernel` is as in struct ww_wait_reader. */
int32_t ww_look_at_runtime_lock(const struct ww_runtimes *runtimes, int32_t pid,
                                int32_t pid_in_kernel, int32_t inner_tid,
                                struct ww_live_wait *wait);

#endif
