/* Numbered jobs that several threads prepare and the calling thread finishes, in order. */
#ifndef WW_READ_FTRACE_TEXT_RELAY_H
#define WW_READ_FTRACE_TEXT_RELAY_H

#include "base/error.h"

enum { WW_RELAY_SLOTS = 8 };

/* A job keeps its result in the slot `number % WW_RELAY_SLOTS`, which is its own from the start of
 * `prepare` to the end of `finish`. */
struct ww_relay {
    size_t jobs;
    void (*prepare)(void *context, size_t number);
    struct ww_error *(*finish)(void *context, size_t number);
    void *context;
};

/* Stops at the first failure. No thread outlives the call. */
struct ww_error *ww_relay_run(const struct ww_relay *relay);

#endif
