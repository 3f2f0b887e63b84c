/* The waits in which a thread ran: it spun for a lock, or reclaimed memory. Its states stay as they
 * are, so that its CPU time does. */
#ifndef WW_EXPLAIN_ROLE_STRETCHES_H
#define WW_EXPLAIN_ROLE_STRETCHES_H

#include "explain/role/evidence.h"

/* What lies in the window of one of the thread's stretches, as a wait. */
struct ww_wait ww_wait_in_stretch(struct ww_waits *waits, size_t thread,
                                  const struct ww_stretch *stretch, struct ww_window window);

/* The whole wait of which the stretch at `index` is a part, with the sleeps in it. The site is that
 * of its longest part. */
struct ww_wait ww_wait_of_stretch(struct ww_waits *waits, size_t thread, size_t index);

/* False, with `*wait` unchanged, if the thread is in no stretch at that time. */
bool ww_find_stretch(struct ww_waits *waits, size_t thread, int64_t time, struct ww_wait *wait);

/* Whether the stretch is a kernel thread's work of reclaim or compaction, which is no wait of its
 * own. */
bool ww_frees_memory_for_others(struct ww_waits *waits, const struct ww_wait *stretch);

#endif
