/* Which sleeps need not be classed, because they are sure to have the rule of an earlier one. */
#ifndef WW_EXPLAIN_ROLE_REPEATS_H
#define WW_EXPLAIN_ROLE_REPEATS_H

#include "explain/role/streak.h"
#include "explain/role/waits.h"

/* For a result of ww_wait_at: narrows `limits` to the streak whose sleeps each are a wait with that
 * rule. False if the wait says nothing of any other. */
bool ww_limit_to_repeats(struct ww_waits *waits, const struct ww_wait *wait,
                         struct ww_streak_limits *limits);

#endif
