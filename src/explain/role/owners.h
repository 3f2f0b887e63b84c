/* The request that a thread works for, and that a call was made for.
 *
 * For a thread that serves one request at a time this is certain. In an event loop the reads and
 * writes around a call may settle it. If not, it is a guess from the order of the reads. */
#ifndef WW_EXPLAIN_ROLE_OWNERS_H
#define WW_EXPLAIN_ROLE_OWNERS_H

#include "explain/role/call_owners.h"
#include "explain/role/marks.h"

static inline struct ww_turn_owner ww_owner_of(struct ww_waits *waits, uint32_t turn)
{
    if (WW_UNLIKELY(turn >= waits->owners.count) && turn)
        ww_find_owners(waits);
    return turn < waits->owners.count ? waits->owners.items[turn] : (struct ww_turn_owner){0};
}

static inline bool ww_owner_is_guessed(struct ww_waits *waits, uint32_t call)
{
    return ww_owner_of(waits, call).request && waits->guessed_owners[call];
}

/* The request that a mark's turn is, or was made for; or 0. */
uint32_t ww_request_of_mark(struct ww_waits *waits, const struct ww_turn_mark *mark);
/* Whether the threads of the thread's process set requests aside, or hand them to each other. */
bool ww_multiplexes(struct ww_waits *waits, size_t thread);
/* Whether only workers answer in the thread's process, and never its first thread. */
bool ww_leaves_requests_to_workers(struct ww_waits *waits, size_t thread);
/* The request that the thread had last worked on at that time, or that it next answers, if that was
 * unanswered then; otherwise 0. */
uint32_t ww_request_at(struct ww_waits *waits, size_t thread, int64_t time);
/* The call on whose socket the thread waits, or 0. */
uint32_t ww_call_of_wait(struct ww_waits *waits, const struct ww_wait *wait);

#endif
