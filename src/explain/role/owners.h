/* The request that a thread works for, and that a call was made for.
 *
 * For a thread that serves one request at a time this is certain. An event loop is taken to act on
 * what it has read in the order in which it read it. */
#ifndef WW_EXPLAIN_ROLE_OWNERS_H
#define WW_EXPLAIN_ROLE_OWNERS_H

#include "explain/role/waits.h"

/* For the function below. */
void ww_find_owners(struct ww_waits *waits);

static inline struct ww_turn_owner ww_owner_of(struct ww_waits *waits, uint32_t turn)
{
    if (WW_UNLIKELY(turn >= waits->owners.count) && turn)
        ww_find_owners(waits);
    return turn < waits->owners.count ? waits->owners.items[turn] : (struct ww_turn_owner){0};
}

/* The request that a mark's turn is, or was made for; or 0. */
uint32_t ww_request_of_mark(struct ww_waits *waits, const struct ww_turn_mark *mark);
/* Whether the threads of the thread's process set requests aside, or hand them to each other. */
bool ww_multiplexes(struct ww_waits *waits, size_t thread);
/* The request that the thread had last worked on at that time, or that it next answers, if that was
 * unanswered then; otherwise 0. */
uint32_t ww_request_at(struct ww_waits *waits, size_t thread, int64_t time);
/* The call on whose socket the thread waits, or 0. */
uint32_t ww_call_of_wait(struct ww_waits *waits, const struct ww_wait *wait);
/* The time from which the thread had been awake at `time`, or else `earliest`. `*sleep` gets the
 * index of the sleep that ended then, plus 1, or 0. */
int64_t ww_awake_since(const struct ww_thread_track *track, int64_t time, int64_t earliest,
                       size_t *sleep);

#endif
