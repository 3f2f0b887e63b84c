/* Spins for the kernel's locks that only samples show: all for spinlocks, which are too frequent to
 * time, and those for a mutex or rwsem that no stretch was recorded for. */
#ifndef WW_TRACE_SAMPLED_SPINS_H
#define WW_TRACE_SAMPLED_SPINS_H

#include "trace/timeline_loader.h"

/* Adds them to the finished tracks, as inferred stretches. False without memory. */
bool ww_infer_spins(struct ww_timeline_loader *loader);

#endif
