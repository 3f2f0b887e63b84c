/* The intervals of every CPU and thread in the timeline's window, as the page draws them.
 * viewer/data.js reads them, and describes the bytes. The WebAssembly module has this code too. */
#ifndef WW_REPORT_VIEW_TRACKS_H
#define WW_REPORT_VIEW_TRACKS_H

#include "timeline/timeline.h"
#include "write/out.h"

/* How many intervals overlap the window, where those shorter than `grain` are merged into blocks.
 * A grain of 0 merges none. */
size_t ww_count_intervals(const struct ww_timeline *timeline, struct ww_window window,
                          int64_t grain);

void ww_write_tracks(struct ww_out *out, const struct ww_timeline *timeline, int64_t grain);

#endif
