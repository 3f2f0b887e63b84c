#include "read/tracepoint/tracing_data.h"

void ww_tracing_read_start(struct ww_cursor *cursor, struct ww_tracing_header *header)
{
    const uint8_t *magic = ww_cursor_take(cursor, sizeof WW_TRACING_MAGIC - 1);
    cursor->failed |= !magic || memcmp(magic, WW_TRACING_MAGIC, sizeof WW_TRACING_MAGIC - 1) != 0;
    header->version = ww_cursor_string(cursor);
    cursor->big_endian = ww_cursor_u8(cursor);
    header->long_size = ww_cursor_u8(cursor);
    header->page_size = ww_cursor_u32(cursor);
}

void ww_tracing_read_headers(struct ww_cursor *cursor, struct ww_tracing_header *header)
{
    cursor->failed |= strcmp(ww_cursor_string(cursor), "header_page") != 0;
    header->header_page = ww_cursor_split(cursor, ww_cursor_u64(cursor));
    cursor->failed |= strcmp(ww_cursor_string(cursor), "header_event") != 0;
    ww_cursor_take(cursor, ww_cursor_u64(cursor));
}

struct ww_error *ww_tracing_read_formats(struct ww_cursor *cursor, struct ww_tracepoints *set)
{
    for (uint32_t left = ww_cursor_u32(cursor); left > 0 && !cursor->failed; left--) {
        struct ww_cursor text = ww_cursor_split(cursor, ww_cursor_u64(cursor));
        WW_TRY(ww_tracepoints_add_format(set, (const char *)text.at, ww_cursor_left(&text)));
    }
    return NULL;
}

struct ww_error *ww_tracing_read_systems(struct ww_cursor *cursor, struct ww_tracepoints *set)
{
    for (uint32_t left = ww_cursor_u32(cursor); left > 0 && !cursor->failed; left--) {
        ww_cursor_string(cursor);
        WW_TRY(ww_tracing_read_formats(cursor, set));
    }
    return NULL;
}

struct ww_error *ww_tracing_read(struct ww_cursor *cursor, struct ww_tracepoints *set,
                                 struct ww_tracing_header *header)
{
    ww_tracing_read_start(cursor, header);
    set->big_endian = cursor->big_endian;
    ww_tracing_read_headers(cursor, header);
    WW_TRY(ww_tracing_read_formats(cursor, set));
    WW_TRY(ww_tracing_read_systems(cursor, set));
    header->kallsyms = ww_cursor_split(cursor, ww_cursor_u32(cursor));
    return NULL;
}
