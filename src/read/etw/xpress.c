/* Plain XPRESS (LZ77 without a Huffman stage), with which .etl buffers are compressed. */
#include "read/etw/etw.h"

/* Two long matches share a byte for their next four bits. `*saved` is the second half, or -1. */
static uint64_t read_long_length(struct ww_cursor *packed, int *saved)
{
    unsigned half = (unsigned)*saved;
    if (*saved < 0) {
        unsigned byte = ww_cursor_u8(packed);
        half = byte & 15;
        *saved = (int)(byte >> 4);
    } else {
        *saved = -1;
    }
    if (half < 15)
        return half + 10;
    uint64_t length = ww_cursor_u8(packed);
    if (length < 255)
        return length + 25;
    length = ww_cursor_u16(packed);
    return (length ? length : ww_cursor_u32(packed)) + 3;
}

bool ww_xpress_expand(struct ww_cursor packed, uint8_t *to, size_t size)
{
    enum { STRIDE = 8 };
    uint32_t control = 0;
    int saved = -1;
    for (size_t at = 0, bits = 0; at < size && !packed.failed; control <<= 1, bits--) {
        if (!bits) {
            control = ww_cursor_u32(&packed);
            bits = 32;
        }
        if (!(control >> 31)) {
            to[at++] = ww_cursor_u8(&packed);
            continue;
        }
        unsigned match = ww_cursor_u16(&packed);
        size_t distance = (match >> 3) + 1;
        uint64_t length = (match & 7) < 7 ? (match & 7) + 3 : read_long_length(&packed, &saved);
        if (distance > at || length > size - at)
            return false;
        size_t end = at + (size_t)length;
        for (; distance >= STRIDE && at < end && size - at >= STRIDE; at += STRIDE)
            memcpy(to + at, to + at - distance, STRIDE);
        for (; at < end; at++)
            to[at] = to[at - distance];
        at = end;
    }
    return !packed.failed;
}
