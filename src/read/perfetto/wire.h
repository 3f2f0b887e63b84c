/* Protobuf's wire format. A message is a cursor, which fails where the encoding is broken:
 *
 *     for (struct ww_wire_field field; ww_wire_next(&message, &field);)
 *         if (field.key == WW_WIRE_NUMBER(1)) use(field.value);
 *         else if (field.key == WW_WIRE_BYTES(2)) parse(ww_wire_bytes(&field));
 *     if (message.failed) ...
 */
#ifndef WW_READ_PERFETTO_WIRE_H
#define WW_READ_PERFETTO_WIRE_H

#include "base/error.h"
#include "base/varint.h"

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

/* False at the message's end and on failure. */
WW_WIRE_INLINE bool ww_wire_next(struct ww_cursor *message, struct ww_wire_field *field)
{
    if (message->at == message->end)
        return false;
    field->key = ww_varint_take(message);
    unsigned type = field->key & 7;
    if (type == WW_WIRE_VARINT || type == WW_WIRE_LENGTH)
        field->value = ww_varint_take(message);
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

/* Steps over a run of fields with this one-byte key of WW_WIRE_BYTES, as long as they are short. */
WW_WIRE_INLINE void ww_wire_skip_short(struct ww_cursor *message, uint8_t key)
{
    enum { LONGEST = 2 + 0x7f, LOOK_AHEAD = 2048 };
    const uint8_t *at = message->at;
    for (; message->end - at >= LONGEST && at[0] == key && at[1] < 0x80; at += 2 + at[1])
        __builtin_prefetch((const void *)((uintptr_t)at + LOOK_AHEAD));
    message->at = at;
}

/* ---- For a fast path that knows which field comes next ----
 * Each takes the field with that one-byte key, or changes nothing and returns false. None looks at
 * the message's end, so the caller compares that afterwards, and sees to it that enough bytes can
 * be read. */

enum { WW_WIRE_EXPECTED_NUMBER = 9 }; /* the most that a number takes, with its key */

/* Branches on the length, which repeats, so that the next field need not wait for this one. */
WW_WIRE_INLINE bool ww_wire_expect(const uint8_t **at, uint8_t key, uint64_t *value)
{
    const uint8_t *bytes = *at;
    if (bytes[0] != key)
        return false;
    if (bytes[1] < 0x80) {
        *value = bytes[1];
        *at += 2;
        return true;
    }
    if (bytes[2] < 0x80) {
        *value = (bytes[1] & 0x7fU) | (uint64_t)bytes[2] << 7;
        *at += 3;
        return true;
    }
    struct ww_cursor rest = {.at = bytes + 1};
    if (!ww_varint_take_word(&rest, value))
        return false;
    *at = rest.at;
    return true;
}

/* For bytes that number at most `longest`, which is below 128. */
WW_WIRE_INLINE bool ww_wire_expect_bytes(const uint8_t **at, uint8_t key, uint8_t longest,
                                         struct ww_wire_field *field)
{
    const uint8_t *bytes = *at;
    if (bytes[0] != key || bytes[1] > longest)
        return false;
    *field = (struct ww_wire_field){key, bytes[1], bytes + 2};
    *at += 2 + bytes[1];
    return true;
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
