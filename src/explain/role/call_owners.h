/* Finds the request that each call was made for, and whether that is a guess. See owners.h. */
#ifndef WW_EXPLAIN_ROLE_CALL_OWNERS_H
#define WW_EXPLAIN_ROLE_CALL_OWNERS_H

#include "explain/role/waits.h"

/* How a process serves. */
enum {
    WW_MULTIPLEXES = 1,    /* its threads set requests aside, or hand them to each other */
    WW_WORKERS_ANSWER = 2, /* some thread but its first does so, one request at a time */
    WW_OTHERS_ANSWER = 4,
};

/* Fills `owners`, `guessed_owners` and `ways_of_serving`. */
void ww_find_owners(struct ww_waits *waits);

/* Those of the thread's process, or 0 before ww_find_owners. */
static inline unsigned ww_known_ways_of_serving(const struct ww_waits *waits, size_t thread)
{
    const struct ww_process *process = ww_timeline_thread(waits->timeline, thread)->process;
    return process && process->index < waits->ways_of_serving.count
               ? waits->ways_of_serving.items[process->index]
               : 0;
}

#endif
