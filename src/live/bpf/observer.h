/* Tells of each wait as it ends, in time order, long before any of it is analysed. */
#ifndef WW_LIVE_BPF_OBSERVER_H
#define WW_LIVE_BPF_OBSERVER_H

#include "live/bpf/threads.h"

struct ww_wait_ending {
    int64_t time;
    bool by_timer, by_reply;
};

/* All callbacks are needed. They run for nearly every event. */
struct ww_probe_observer {
    void *context;
    /* `thread->wait` has ended. */
    void (*woken)(void *context, struct ww_known_thread *thread, struct ww_wait_ending ending);
    /* It has got a CPU, from `previous`; that is NULL if the CPU was idle. */
    void (*queued)(void *context, struct ww_known_thread *thread, struct ww_window wait,
                   const struct ww_known_thread *previous);
    /* An event loop has got the reply to a call. */
    void (*answered)(void *context, struct ww_known_thread *thread, struct ww_window call);
    /* The cgroup has used up its quota. */
    void (*throttled)(void *context, const struct ww_definition *cgroup, struct ww_window pause);
};

#endif
