/* Protobuf's wire format. A message is a cursor, which fails where the encoding is broken:
 *
 *     for (struct ww_wire_field field; ww_wire_next(&message, &field);)
 *         if (field.key == WW_WIRE_NUMBER(1)) use(field.value);
 *         else if (field.key == WW_WIRE_BYTES(2)) parse(ww_wire_bytes(&field));
 *     if (message.failed) ...
 */
#ifndef WW_READ_PERFETTO_WIRE_H
#define WW_READ_PERFETTO_WIRE_H

#include "base/cursor.h"
#include "base/error.h"

#define WW_WIRE_INLINE static inline __attribute__((always_inline))

enum { WW_WIRE_VARINT = 0, WW_WIRE_FIXED64 = 1, WW_WIRE_LENGTH = 2, WW_WIRE_FIXED32 = 5 };

/* The keys of a varint field, and of a string, message or packed array. */
#define WW_WIRE_NUMBER(field) ((field) << 3 | WW_WIRE_VARINT)
#define WW_WIRE_BYTES(field) ((field) << 3 | WW_WIRE_LENGTH)

struct ww_wire_field {
    uint64_t key;        /* the field's number times 8, plus its wire type */
    uint64_t value;      /* a varint, or else the length of `data` */
    const uint8_t *data; /* empty for a varint */
};

/* On failure it gives 0 and steps to the end. Padded encodings are accepted. */
WW_WIRE_INLINE uint64_t ww_wire_varint(struct ww_cursor *cursor)
{
    if (cursor->at < cursor->end && *cursor->at < 0x80)
        return *cursor->at++;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint64_t byte = *cursor->at++;
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    cursor->at = cursor->end;
    return 0;
}

/* False at the message's end and on failure. */
WW_WIRE_INLINE bool ww_wire_next(struct ww_cursor *message, struct ww_wire_field *field)
{
    if (message->at == message->end)
        return false;
    field->key = ww_wire_varint(message);
    unsigned type = field->key & 7;
    if (type == WW_WIRE_VARINT || type == WW_WIRE_LENGTH)
        field->value = ww_wire_varint(message);
    else
        field->value = type == WW_WIRE_FIXED64 ? 8 : type == WW_WIRE_FIXED32 ? 4 : UINT64_MAX;
    field->data = message->at;
    if (type != WW_WIRE_VARINT)
        ww_cursor_take(message, field->value);
    message->failed |= field->key < 8;
    return !message->failed;
}

WW_WIRE_INLINE struct ww_cursor ww_wire_bytes(const struct ww_wire_field *field)
{
    size_t size = (field->key & 7) == WW_WIRE_VARINT ? 0 : (size_t)field->value;
    return (struct ww_cursor){field->data, field->data + size, false, false};
}

/* A flat message, by field number. An absent field has the key 0, the value 0 and no bytes. */
enum { WW_WIRE_RECORD_FIELDS = 16 };
struct ww_wire_record {
    struct ww_wire_field fields[WW_WIRE_RECORD_FIELDS];
};

/* Keeps the last of each of the fields below `count`. False if the message is broken. */
WW_WIRE_INLINE bool ww_wire_read_record(struct ww_cursor message, struct ww_wire_record *record,
                                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        record->fields[i] = (struct ww_wire_field){.data = message.at};
    for (struct ww_wire_field field; ww_wire_next(&message, &field);)
        if (field.key >> 3 < count)
            record->fields[field.key >> 3] = field;
    return !message.failed;
}

#endif
