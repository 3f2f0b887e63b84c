/* Each thread's sites, and those at which it rests. One pass over the thread finds them. */
#ifndef WW_EXPLAIN_ROLE_PROFILE_H
#define WW_EXPLAIN_ROLE_PROFILE_H

#include "explain/role/evidence.h"

/* A thread waits for work in nearly every round. A site where it waits this many times less often
 * than at another is not where it waits for work. */
enum { WW_RARITY = 4 };

/* For the function below. */
const struct ww_thread_profile *ww_make_profile(struct ww_waits *waits, size_t thread);

/* Never NULL. */
static inline const struct ww_thread_profile *ww_profile_of(struct ww_waits *waits, size_t thread)
{
    return thread < waits->profiles.count && waits->profiles.items[thread]
               ? waits->profiles.items[thread]
               : ww_make_profile(waits, thread);
}

/* Whether the thread seldom leaves a CPU of its own accord, like a batch job or a busy loop. */
bool ww_is_cpu_bound(struct ww_waits *waits, size_t thread);
/* Whether `thread` has ended a sleep of `sleeper`'s. Always false in a trace that has sites. */
bool ww_has_woken(struct ww_waits *waits, size_t thread, size_t sleeper);

/* The site of a sleep. NULL for any other wait, and without memory. */
struct ww_site_profile *ww_site_of(struct ww_waits *waits, size_t thread, size_t index);
/* Whether the thread had nothing to do in this sleep, as far as it alone shows: it awaited work, or
 * the next tick. */
bool ww_is_at_rest(struct ww_waits *waits, const struct ww_wait *sleep);

#endif
