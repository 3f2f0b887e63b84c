/* The role of a site whose waits are for a lock, or whose evidence leaves doubt: on a condition
 * variable, a semaphore, a poll or a pipe. It is settled once, by what the threads that ended its
 * longest waits were doing meanwhile.
 *
 * If the threads at the end of those chains were at rest, nobody had asked for anything, and the
 * site is idle. So are a thread's only site, epoll, and a lock whose holder awaits work where the
 * waiter will next. A site is in the middle of work if its wakers wait there too, as on a shared
 * lock, or if two of these hold: the thread comes there at most a quarter as often as to its usual
 * site; it spends less time there than at its others; the end of the chain was busy; it had just
 * woken its waker, as a caller does. */
#ifndef WW_EXPLAIN_ROLE_SITES_H
#define WW_EXPLAIN_ROLE_SITES_H

#include "explain/role/profile.h"

enum ww_rule ww_role_of_site(struct ww_waits *waits, size_t thread, struct ww_site_profile *site);
/* Whether the thread breaks off its usual rounds to wait for the end of another of its process. */
bool ww_joins_in_mid_loop(struct ww_waits *waits, const struct ww_wait *wait);

#endif
