/* The rows of Instruments' thread-state table: one interval of one thread each, in any order. */
#ifndef WW_READ_XCTRACE_ROWS_H
#define WW_READ_XCTRACE_ROWS_H

#include "read/reader.h"

/* Beyond enum ww_state. */
enum { WW_XCTRACE_IDLE = WW_EXITED + 1 };

struct ww_xctrace_row {
    int64_t start, end, tid;
    int64_t waker; /* or WW_NONE */
    uint16_t cpu;
    int16_t priority;
    uint8_t state;
    bool is_idle_thread;
};

struct ww_xctrace_rows {
    struct ww_xctrace_row *items;
    size_t count, capacity;
};

/* Sorts the rows and adds the events that would have led to them. */
struct ww_error *ww_xctrace_add_events(struct ww_xctrace_rows *rows, struct ww_source *source);

#endif
