/* The block of format texts that perf.data embeds and trace.dat version 6 begins with. */
#ifndef WW_READ_TRACEPOINT_TRACING_DATA_H
#define WW_READ_TRACEPOINT_TRACING_DATA_H

#include "read/tracepoint/tracepoint.h"

#define WW_TRACING_MAGIC "\x17\x08\x44tracing"

struct ww_tracing_header {
    const char *version;
    unsigned long_size;
    uint32_t page_size;
    struct ww_cursor header_page, kallsyms;
};

/* Each of these steps over its part; the caller tests `cursor->failed`. */

/* The magic, version, byte order, which the cursor takes on, word size and page size. */
void ww_tracing_read_start(struct ww_cursor *cursor, struct ww_tracing_header *header);
/* header_page and header_event. */
void ww_tracing_read_headers(struct ww_cursor *cursor, struct ww_tracing_header *header);
/* A count and that many formats. */
struct ww_error *ww_tracing_read_formats(struct ww_cursor *cursor, struct ww_tracepoints *set);
/* A count and that many systems, each a name and its formats. */
struct ww_error *ww_tracing_read_systems(struct ww_cursor *cursor, struct ww_tracepoints *set);
/* All of the above and then the kernel's symbols. */
struct ww_error *ww_tracing_read(struct ww_cursor *cursor, struct ww_tracepoints *set,
                                 struct ww_tracing_header *header);

#endif
