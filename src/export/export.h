/* The window of a trace in other programs' formats. docs/view.md describes each. */
#ifndef WW_EXPORT_EXPORT_H
#define WW_EXPORT_EXPORT_H

#include "trace/trace.h"
#include "write/out.h"

/* Each streams: memory follows threads and CPUs, not the trace's length. */
struct ww_error *ww_export_perfetto(struct ww_trace *trace, struct ww_out *out);
struct ww_error *ww_export_chrome(struct ww_trace *trace, struct ww_out *out);
/* `path` is an empty file, which the caller removes on failure. */
struct ww_error *ww_export_sqlite(struct ww_trace *trace, const char *path);

/* If a scanned trace's names hide arguments, cuts those of its main threads to their first word. */
void ww_hide_titles(struct ww_trace *trace);

#endif
