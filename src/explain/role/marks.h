/* Searches near a time in a thread's reads and writes, and in its sleeps. */
#ifndef WW_EXPLAIN_ROLE_MARKS_H
#define WW_EXPLAIN_ROLE_MARKS_H

#include "explain/role/waits.h"

static inline bool ww_is_unanswered(const struct ww_timeline *timeline, uint32_t request,
                                    int64_t time)
{
    const struct ww_turn *turn = ww_timeline_turn(timeline, request);
    return turn && !(turn->flags & WW_TURN_IS_PLUMBING) && ww_turn_is_pending(turn, time);
}

/* As ww_track_mark_after, and quicker for a time just after the last that was asked for. */
size_t ww_mark_after(struct ww_waits *waits, const struct ww_thread_track *track, int64_t time);
/* The time from which the thread had been awake at `time`, or else `earliest`. `*sleep` gets the
 * index of the sleep that ended then, plus 1, or 0. */
int64_t ww_awake_since(const struct ww_thread_track *track, int64_t time, int64_t earliest,
                       size_t *sleep);

#endif
