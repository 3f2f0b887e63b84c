/* Giving a recorded wait the kernel's mechanism for its object, where there is one. */
#ifndef WW_LIVE_BPF_MECHANISM_WAIT_H
#define WW_LIVE_BPF_MECHANISM_WAIT_H

#include "live/bpf/probes_parts.h"

/* The wait must have its stack, if it gets one. `noted` may be NULL. */
void ww_add_mechanism(struct ww_probes *probes, const struct ww_known_thread *thread,
                      const struct ww_noted_mechanism *noted, struct ww_recorded_wait *wait);

/* Whether it is for a FUSE daemon's answer about a file. Such a wait is interruptible. */
bool ww_awaits_fuse(const struct ww_probes *probes, const struct ww_recorded_wait *wait);

#endif
