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

/* Takes a varint of up to 8 bytes, such as a time, without a loop. That many can be read. */
WW_WIRE_INLINE bool ww_wire_unpack_word(struct ww_cursor *cursor, uint64_t *value)
{
    uint64_t word = ww_load64(cursor->at, false);
    uint64_t last_bytes = ~word & 0x8080808080808080;
    if (!last_bytes)
        return false;
    cursor->at += __builtin_ctzll(last_bytes) / 8 + 1;
    word &= last_bytes ^ (last_bytes - 1);
    word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
    word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
    *value = (word & 0x0fffffff) | (word & 0x0fffffff00000000) >> 4;
    return true;
}

/* On failure it gives 0 and steps to the end. Padded encodings are accepted. */
WW_WIRE_INLINE uint64_t ww_wire_varint(struct ww_cursor *cursor)
{
    if (cursor->at < cursor->end && *cursor->at < 0x80)
        return *cursor->at++;
    if (cursor->end - cursor->at >= 2 && cursor->at[1] < 0x80) {
        cursor->at += 2;
        return (cursor->at[-2] & 0x7fU) | (uint64_t)cursor->at[-1] << 7;
    }
    uint64_t value = 0;
    if (cursor->end - cursor->at >= 8 && ww_wire_unpack_word(cursor, &value))
        return value;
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
    if (!ww_wire_unpack_word(&rest, value))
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
