/* The times in which some CPU was losing events. The other CPUs go on recording, so a turn can also
 * begin inside one, and lose its answer. */
#ifndef WW_TRACE_TURN_GAPS_H
#define WW_TRACE_TURN_GAPS_H

#include "trace/turn_loader.h"

/* For a loss marker. `cpu` may be WW_NO_CPU. */
void ww_begin_gap(struct ww_turn_loader *loader, uint16_t cpu, int64_t now);
/* Call it before each event while there are `cpus_in_gap`. */
void ww_extend_gap(struct ww_turn_loader *loader, int64_t now);
/* Both ends of the window count. */
bool ww_touches_gap(const struct ww_turn_loader *loader, struct ww_window window);

#endif
