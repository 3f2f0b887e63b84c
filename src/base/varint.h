/* Numbers of seven bits to a byte, the lowest first, as protobuf has them. */
#ifndef WW_BASE_VARINT_H
#define WW_BASE_VARINT_H

#include "base/cursor.h"

enum { WW_LONGEST_VARINT = 10 };

/* Returns the end of what it wrote. */
static inline char *ww_varint_put(char *to, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *to++ = (char)(value | 0x80);
    *to++ = (char)value;
    return to;
}

/* Takes a varint of up to 8 bytes, such as a time, without a loop. That many can be read. */
static inline __attribute__((always_inline)) bool ww_varint_take_word(struct ww_cursor *cursor,
                                                                      uint64_t *value)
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
static inline __attribute__((always_inline)) uint64_t ww_varint_take(struct ww_cursor *cursor)
{
    if (cursor->at < cursor->end && *cursor->at < 0x80)
        return *cursor->at++;
    if (cursor->end - cursor->at >= 2 && cursor->at[1] < 0x80) {
        cursor->at += 2;
        return (cursor->at[-2] & 0x7fU) | (uint64_t)cursor->at[-1] << 7;
    }
    uint64_t value = 0;
    if (cursor->end - cursor->at >= 8 && ww_varint_take_word(cursor, &value))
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

#endif
