/* The shape of an HTTP request's method and path. */
#ifndef WW_LIVE_LABELS_PATHS_H
#define WW_LIVE_LABELS_PATHS_H

#include "live/labels/protocol.h"

enum {
    WW_MOST_PATH_PARTS = 1 << 14,
    WW_MOST_BRANCHES = 32, /* different parts after one beginning, apart from frequent ones */
};

void ww_routes_clear(struct ww_routes *routes);

/* Writes the turn's label. `method` must be a known one. `is_cut` says that the target went on. */
void ww_label_path(const struct ww_turn_start *turn, struct ww_cursor method,
                   struct ww_cursor target, bool is_cut);

#endif
