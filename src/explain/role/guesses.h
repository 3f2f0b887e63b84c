/* The guesses for traces that do not say where a thread waited, or on what. Add none: ask instead
 * which fact the trace lacks. */
#ifndef WW_EXPLAIN_ROLE_GUESSES_H
#define WW_EXPLAIN_ROLE_GUESSES_H

#include "explain/role/profile.h"

enum { WW_BRIEF_SLEEP_NS = 1000000 };

/* One of many brief sleeps says nothing that its waker's others do not, and costs as much. */
static inline bool ww_shares_guess(const struct ww_wait *sleep, const struct ww_site_profile *site)
{
    enum { MANY = 16 };
    return site->woken >= MANY && ww_wait_length(sleep) < WW_BRIEF_SLEEP_NS && !sleep->open;
}

/* For a sleep that has no place. */
enum ww_rule ww_guess_sleep(struct ww_waits *waits, const struct ww_wait *wait,
                            struct ww_site_profile *site);
/* Whether a wait that a packet ends may be for a reply. Unless sockets are recorded, that looks
 * like a wait for the next request. */
bool ww_may_await_reply(const struct ww_timeline *timeline, const struct ww_wait *wait,
                        const struct ww_site_profile *site);
/* Whether an uninterruptible wait is how its thread idles, as a driver's does. */
bool ww_idles_blocked(struct ww_waits *waits, const struct ww_wait *wait);

#endif
