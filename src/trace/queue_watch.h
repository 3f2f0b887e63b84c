/* Finds the threads that are waiting for a CPU at a tick, at a cost that follows their number and
 * not that of all threads. A zeroed one is empty. */
#ifndef WW_TRACE_QUEUE_WATCH_H
#define WW_TRACE_QUEUE_WATCH_H

#include "model/machine.h"

struct ww_queue_watch {
    WW_VEC(const struct ww_thread *) threads;
    WW_VEC(bool) listed; /* by thread index */
};

/* False without memory. */
static inline bool ww_queue_watch_add(struct ww_queue_watch *watch, const struct ww_thread *thread)
{
    bool *listed = WW_VEC_AT(&watch->listed, thread->index);
    return listed && (*listed || (*listed = WW_VEC_PUSH(&watch->threads, thread)));
}

/* Puts the last of `threads` in the place of this one. */
static inline void ww_queue_watch_drop(struct ww_queue_watch *watch, size_t place)
{
    watch->listed.items[watch->threads.items[place]->index] = false;
    watch->threads.items[place] = watch->threads.items[--watch->threads.count];
}

/* Call it with each finished interval of a pass with corrections. False without memory. */
static inline bool ww_queue_watch_note(struct ww_queue_watch *watch,
                                       const struct ww_thread_interval *interval)
{
    return !ww_state_in(interval->next, WW_QUEUED_STATES) ||
           ww_queue_watch_add(watch, interval->thread);
}

/* Leaves in `threads` exactly those that are queued now. */
static inline void ww_queue_watch_prune(struct ww_queue_watch *watch)
{
    size_t kept = 0;
    for (size_t i = 0; i < watch->threads.count; i++) {
        const struct ww_thread *thread = watch->threads.items[i];
        watch->listed.items[thread->index] =
            ww_state_in(ww_thread_open_interval(thread)->state, WW_QUEUED_STATES);
        if (watch->listed.items[thread->index])
            watch->threads.items[kept++] = thread;
    }
    watch->threads.count = kept;
}

static inline void ww_queue_watch_deinit(struct ww_queue_watch *watch)
{
    free(watch->threads.items);
    free(watch->listed.items);
    *watch = (struct ww_queue_watch){0};
}

#endif
