/* The wait that a switch begins: its object, holder and flags. */
#ifndef WW_LIVE_BPF_SWITCH_WAIT_H
#define WW_LIVE_BPF_SWITCH_WAIT_H

#include "live/bpf/probes_parts.h"

/* The bits of sched_switch's prev_state. */
enum {
    WW_STATE_SLEEPS = 1,
    WW_STATE_BLOCKED = 2,
    WW_STATE_STOPPED = 4 | 8,
    WW_STATE_ENDED = 0x30,
    WW_STATE_IDLES = 0x40 | 0x80,
    WW_STATE_WAITS = WW_STATE_SLEEPS | WW_STATE_BLOCKED | WW_STATE_STOPPED | WW_STATE_IDLES,
};

/* All but its stack. `waiter` is NULL if the thread is not known. */
struct ww_recorded_wait ww_wait_of_switch(struct ww_probes *probes,
                                          const struct ww_probe_switch *record,
                                          const struct ww_known_thread *waiter);

#endif
