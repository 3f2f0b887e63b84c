/* Fetching binaries and debug files from the servers in DEBUGINFOD_URLS, by build id. Nothing else
 * in the library uses the network, and this only when a user asks for it. */
#ifndef WW_SYMBOL_DEBUGINFOD_H
#define WW_SYMBOL_DEBUGINFOD_H

#include "base/error.h"
#include "symbol/build_id.h"

struct ww_fetcher;

/* The listener's `note` hears of each request before it is made. */
struct ww_error *ww_fetcher_create(struct ww_listener listener, struct ww_fetcher **fetcher);
/* Accepts NULL. */
void ww_fetcher_destroy(struct ww_fetcher *fetcher);

enum ww_fetched { WW_FETCH_BINARY, WW_FETCH_DEBUG_FILE };

/* An open file, or -1. Accepts a NULL fetcher. `path` is the binary's, for the note. */
int ww_fetch(struct ww_fetcher *fetcher, enum ww_fetched what, const struct ww_build_id *id,
             const char *path);

#endif
