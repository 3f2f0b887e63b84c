/* A wait inside a Go program, which the kernel cannot see. The recorder finds it by looking at the
 * goroutines now and then, so each of its ends is late by up to the time between two looks. */
#ifndef WW_MODEL_GOROUTINE_WAIT_H
#define WW_MODEL_GOROUTINE_WAIT_H

#include "model/stacks.h"

/* Recordings store these numbers. Those up to WW_GO_SEND are waits on one object. */
enum ww_goroutine_reason {
    WW_GO_NO_REASON,
    WW_GO_MUTEX,
    WW_GO_RWMUTEX,
    WW_GO_RECEIVE,
    WW_GO_SEND,
    WW_GO_SELECT,
    WW_GO_COND,
    WW_GO_WAIT_GROUP,
};

/* An event has these beside the reason. A wait is broken off by the end of its process. */
enum {
    WW_GO_REASON_MASK = 15,
    WW_GO_BEGAN_EARLIER = 16,
    WW_GO_IS_OPEN = 32,
    WW_GO_BROKEN_OFF = 64
};

struct ww_goroutine_wait {
    int64_t start, end;
    int32_t pid;
    uint32_t goroutine, holder; /* the low bits of their ids; the holder is inferred, or 0 */
    ww_stack stack, holders_stack;
    uint16_t reason, flags;
};

static inline bool ww_go_is_lock(unsigned reason)
{
    return reason == WW_GO_MUTEX || reason == WW_GO_RWMUTEX;
}

/* What follows "waited". */
static inline const char *ww_go_reason_words(unsigned reason)
{
    static const char *const words[] = {"inside the program",   "for a Mutex",
                                        "for a RWMutex",        "for a channel",
                                        "to send on a channel", "for a channel of a select",
                                        "for a Cond",           "for a WaitGroup"};
    return words[reason <= WW_GO_WAIT_GROUP ? reason : WW_GO_NO_REASON];
}

#endif
