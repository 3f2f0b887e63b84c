/* Keeps a long trace's timeline out of memory. While it is loaded, the older part of each long
 * array goes to a scratch file. At the end the pieces are joined in a second file, which is mapped.
 */
#ifndef WW_TRACE_SPILL_H
#define WW_TRACE_SPILL_H

#include "timeline/timeline.h"

/* A zeroed one is empty. */
struct ww_spill {
    WW_VEC(struct ww_spilled_piece {
        uint64_t array;  /* its kind and its thread or CPU, in the order of the second file */
        uint64_t start;  /* in the array, in bytes */
        uint64_t offset; /* in the file */
        size_t size;
    })
    pieces;
    struct ww_map sizes; /* by array: how many of its bytes lie before those in memory */
    uint64_t file_size;
    int file;
    struct ww_joiner *joiner; /* the second file; NULL until both are open */
};

/* Takes all but the last few items out of the long arrays. Until ww_spill_finish, indices in them
 * count from what is left. A CPU's count stays the same modulo WW_IDLE_MARK_STRIDE. */
struct ww_error *ww_spill_arrays(struct ww_spill *spill, struct ww_timeline *timeline);
/* Makes the arrays whole again. Does nothing if none was spilled. */
struct ww_error *ww_spill_finish(struct ww_spill *spill, struct ww_timeline *timeline);
void ww_spill_deinit(struct ww_spill *spill);

#endif
