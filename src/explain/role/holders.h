/* Guesses at who holds a lock, for a wait that nobody ended and whose object has no owner. */
#ifndef WW_EXPLAIN_ROLE_HOLDERS_H
#define WW_EXPLAIN_ROLE_HOLDERS_H

#include "explain/role/owners.h"

/* A thread's index, or 0. */
uint32_t ww_guess_holder(struct ww_waits *waits, const struct ww_wait *wait);

/* Whether it is the last wait of a process whose title says so, as PostgreSQL's do. */
bool ww_is_idle_in_transaction(const struct ww_timeline *timeline, const struct ww_wait *wait);

#endif
