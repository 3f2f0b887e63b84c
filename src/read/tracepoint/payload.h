/* Reading a payload's fields by their index in the tracepoint kind's list. */
#ifndef WW_READ_TRACEPOINT_PAYLOAD_H
#define WW_READ_TRACEPOINT_PAYLOAD_H

#include "read/tracepoint/tracepoint.h"

static inline bool ww_payload_has(const struct ww_payload *payload, size_t index)
{
    return payload->layout->fields[index].size != 0;
}

/* 0 for a field that the format lacks. */
static inline uint64_t ww_payload_number(const struct ww_payload *payload, size_t index)
{
    struct ww_field field = payload->layout->fields[index];
    const uint8_t *at = payload->data + field.offset;
    bool big_endian = payload->set->big_endian;
    if (field.size == 4)
        return ww_load32(at, big_endian);
    if (field.size == 8)
        return ww_load64(at, big_endian);
    return field.size == 2 ? ww_load16(at, big_endian) : field.size == 1 ? *at : 0;
}

static inline int32_t ww_payload_int(const struct ww_payload *payload, size_t index)
{
    return (int32_t)ww_payload_number(payload, index);
}

/* The bytes of a text field, wherever they are kept; failed if they lie outside the payload. */
static inline struct ww_cursor ww_payload_text(const struct ww_payload *payload, size_t index)
{
    struct ww_field field = payload->layout->fields[index];
    struct ww_cursor all = ww_cursor_over(payload->data, payload->size, false);
    if (field.storage <= WW_FIELD_TEXT)
        return ww_cursor_slice(all, field.offset,
                               field.size == UINT16_MAX ? payload->size - field.offset
                                                        : field.size);
    uint64_t location = ww_payload_number(payload, index);
    uint64_t base = field.storage == WW_FIELD_REL_LOC ? field.offset + 4U : 0;
    return ww_cursor_slice(all, base + (location & 0xffff), location >> 16);
}

static inline ww_name ww_payload_name(const struct ww_payload *payload, size_t index)
{
    struct ww_cursor text = ww_payload_text(payload, index);
    if (ww_cursor_left(&text) == WW_COMM_SIZE)
        return ww_names_add_comm(payload->set->names, text.at);
    return ww_names_add(payload->set->names, text.at, ww_cursor_left(&text));
}

#endif
