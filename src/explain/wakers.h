/* What a wait's waker did in the meantime, as evidence of whether it held the thread up. */
#ifndef WW_EXPLAIN_WAKERS_H
#define WW_EXPLAIN_WAKERS_H

#include "explain/wait.h"

enum { WW_WAKER_SAMPLES = 8 };

/* Counts of evenly spaced instants, which cost the same for a wait of any length. */
struct ww_waker_activity {
    int busy;    /* on a CPU, queued or blocked */
    int in_call; /* asleep until a reply comes */
    int idle;    /* waiting for work, by that wait's own evidence */
};

/* These four are for a wait that a thread ended. */
struct ww_waker_activity ww_watch_waker(struct ww_waits *waits, const struct ww_wait *wait);
/* The same for the thread that woke the waker, if that slept through the wait and only relays. */
struct ww_waker_activity ww_watch_wakers_waker(struct ww_waits *waits, const struct ww_wait *wait);
/* The waker's wait that the thread ended just before it began its own; NULL if there is none. */
const struct ww_track_interval *ww_wait_that_it_ended(const struct ww_waits *waits,
                                                      const struct ww_wait *wait);
/* Whether the thread woke its waker from a sleep just before it began to wait, as a caller does. */
bool ww_woke_its_waker(const struct ww_waits *waits, const struct ww_wait *wait);

/* Whether the thread only waits for its turn to wait for work. In many pools one idle worker waits
 * on the pipe, the listening socket or the next job's timer, and the others queue behind it. */
bool ww_takes_turns(struct ww_waits *waits, const struct ww_wait *wait);
/* Whether it is the worker at the head of such a queue, and reads the pipe that they share. */
bool ww_has_its_turn(struct ww_waits *waits, const struct ww_wait *wait);
/* Whether the server was idle during the call, and answered once another client had sent it
 * something. */
bool ww_is_answered_for_another(struct ww_waits *waits, const struct ww_wait *call);

#endif
