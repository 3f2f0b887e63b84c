/* Numbered jobs that several threads prepare and the calling thread finishes, in order. */
#ifndef WW_BASE_ORDERED_POOL_H
#define WW_BASE_ORDERED_POOL_H

#include "base/threads.h"

enum { WW_POOL_MAX_THREADS = 256, WW_POOL_MAX_SLOTS = 8 * WW_POOL_MAX_THREADS };

/* A job keeps its result in the slot `number % slots`, which is its own from the start of
 * `prepare` to the end of `finish`. */
struct ww_ordered_pool {
    size_t jobs;
    size_t threads; /* the caller's included */
    size_t slots;
    void (*prepare)(void *context, size_t number);
    struct ww_error *(*finish)(void *context, size_t number);
    void *context;
};

/* Stops at the first failure. No thread outlives the call. */
struct ww_error *ww_ordered_pool_run(const struct ww_ordered_pool *pool);

#endif
