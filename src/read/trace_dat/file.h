/* What the parts of the trace.dat reader share. */
#ifndef WW_READ_TRACE_DAT_FILE_H
#define WW_READ_TRACE_DAT_FILE_H

#include "base/ticks.h"
#include "input/codec.h"
#include "read/reader.h"
#include "read/tracepoint/tracing_data.h"
#include "symbol/table.h"

/* The pages of one CPU in one instance. */
struct ww_dat_buffer {
    struct ww_cursor data; /* in the file */
    uint32_t instance, page_size;
    uint16_t cpu;
    bool packed;

    /* How far the reading has come. */
    struct ww_cursor chunks, pages, page;
    struct ww_unpacked unpacked;
    uint64_t page_ticks;
    int64_t page_time;    /* INT64_MAX at the end */
    int64_t last_time;    /* of its latest event, or WW_NONE */
    struct ww_event held; /* until it is clear whether a stack follows */
    bool holds;
};

struct ww_dat_file {
    struct ww_source *source;
    struct ww_cursor whole;
    struct ww_tracing_header header;
    struct ww_tracepoints tracepoints;
    struct ww_codec codec;
    struct ww_field commit; /* in a page's header; the events follow it */
    WW_VEC(struct ww_dat_buffer) buffers;
    uint32_t instances;
    struct ww_timebase timebase;
    int64_t time_offset;
    const char *clock;
    struct ww_map names; /* by tid, from the kernel's cache */
    WW_VEC(uint8_t) kallsyms_text;
    struct ww_symbol_table kernel; /* parsed when it is first needed */
    bool cut;
};

/* header.c: everything but the pages, in version 6 or 7. */
struct ww_error *ww_dat_read_header(struct ww_dat_file *file);
/* Unpacks a block that follows its two sizes. `from` fails if it is cut short. */
struct ww_error *ww_dat_unpack(struct ww_dat_file *file, struct ww_cursor *from,
                               struct ww_unpacked *to);

#endif
