/* A payload that is put together field by field, for the formats that do not keep the kernel's. */
#ifndef WW_READ_TRACEPOINT_FIELDS_H
#define WW_READ_TRACEPOINT_FIELDS_H

#include "read/tracepoint/tracepoint.h"

enum { WW_LONGEST_FIELD = 256 };

struct ww_fields {
    struct ww_tracepoint layout;
    uint8_t bytes[WW_TRACEPOINT_FIELDS * WW_LONGEST_FIELD];
};

static inline void ww_fields_begin(struct ww_fields *fields, const struct ww_tracepoint_kind *kind)
{
    fields->layout = (struct ww_tracepoint){.kind = kind};
}

static inline bool ww_fields_has(const struct ww_fields *fields, size_t index)
{
    return fields->layout.fields[index].size;
}

/* `index` is the field's in the kind. Text past WW_LONGEST_FIELD is cut. */
static inline void ww_fields_set_text(struct ww_fields *fields, size_t index, const void *text,
                                      size_t length)
{
    uint8_t *to = fields->bytes + index * WW_LONGEST_FIELD;
    length = WW_MIN(length, WW_LONGEST_FIELD - 1);
    /* Padded like a kernel's name, a short one can use the pool's cache. */
    memset(to, 0, WW_COMM_SIZE);
    memcpy(to, text, length);
    fields->layout.fields[index] = (struct ww_field){
        (uint16_t)(to - fields->bytes), (uint16_t)WW_MAX(length, WW_COMM_SIZE), WW_FIELD_TEXT};
}

static inline void ww_fields_set_number(struct ww_fields *fields, size_t index, uint64_t value)
{
    memcpy(fields->bytes + index * WW_LONGEST_FIELD, &value, sizeof value);
    fields->layout.fields[index] =
        (struct ww_field){(uint16_t)(index * WW_LONGEST_FIELD), sizeof value, WW_FIELD_INLINE};
}

/* As ww_tracepoint_decoder. `set` must have the host's byte order. */
static inline bool ww_fields_decode(const struct ww_fields *fields, struct ww_tracepoints *set,
                                    struct ww_event *event)
{
    return fields->layout.kind->decode(
        &(struct ww_payload){set, &fields->layout, fields->bytes, sizeof fields->bytes}, event);
}

#endif
