/* Whether io.max holds a thread's IO back, without eBPF. No file shows the throttle's queue. But a
 * thread that goes on waiting for IO on a file whose disk has nothing in flight is held before it.
 */
#ifndef WW_LIVE_PROC_HELD_IO_H
#define WW_LIVE_PROC_HELD_IO_H

#include "live/mechanisms/finder.h"

#include <sys/types.h>

/* It serves one moment, and starts as zeros. */
struct ww_held_io_finder {
    uint64_t proven; /* the note of the limit that was last seen to hold a thread */
    unsigned naps;
};

/* Returns the value of a WW_LIMIT_NOTE, or 0. `device` is that of the thread's file. Where a limit
 * applies it watches the disk, for 0.2 s at most over all calls. */
uint64_t ww_find_held_io(struct ww_held_io_finder *finder, int proc,
                         const struct ww_mechanism_search *search, dev_t device);

#endif
