/* Choosing among the traces of one path. */
#ifndef WW_TRACE_SEVERAL_H
#define WW_TRACE_SEVERAL_H

#include "trace/trace.h"

/* Opens the catalog of `path` and leaves in it, in order, the traces that are worth reading: the
 * one that "#NAME" or "#NUMBER" names, or those that hold context switches, or else the first.
 * Errors do not name the file. The catalog needs ww_catalog_deinit in any case. */
struct ww_error *ww_find_traces(struct ww_catalog *catalog, const char *path,
                                const struct ww_trace_options *options);
/* Says that only the first is read, if there are several, and how to name another. */
void ww_warn_of_several(const struct ww_catalog *catalog, const char *path,
                        struct ww_warnings *warnings);

/* A trace of a catalog that outlives it. */
struct ww_error *ww_trace_create_from(const char *title, const struct ww_catalog_entry *entry,
                                      const struct ww_trace_options *options,
                                      struct ww_trace **trace);

#endif
