/* Tells of each wait and turn as it ends, in time order, long before any of it is analysed. */
#ifndef WW_LIVE_BPF_OBSERVER_H
#define WW_LIVE_BPF_OBSERVER_H

#include "live/bpf/open_turns.h"

struct ww_wait_ending {
    int64_t time;
    bool by_timer;
};

/* All callbacks are needed. They run for nearly every event. */
struct ww_probe_observer {
    void *context;
    /* `thread->wait` has ended. */
    void (*woken)(void *context, struct ww_known_thread *thread, struct ww_wait_ending ending);
    /* It has got a CPU, from `previous`; that is NULL if the CPU was idle. */
    void (*queued)(void *context, struct ww_known_thread *thread, struct ww_window wait,
                   const struct ww_known_thread *previous);
    /* It has spun for a lock, or done a mechanism's work. */
    void (*ran_in_mechanism)(void *context, struct ww_known_thread *thread, struct ww_window wait,
                             bool goes_on);
    /* A request or a call, open from `turn->since`, has got the first of its answer, or its
     * connection has closed. Long polls are among them. */
    void (*turn_ended)(void *context, const struct ww_known_end *turn, int64_t time);
    /* The cgroup has used up its quota. */
    void (*throttled)(void *context, const struct ww_definition *cgroup, struct ww_window pause);
};

#endif
