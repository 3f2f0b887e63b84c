/* Writing protobuf. Each function is given enough room, and returns the end of what it wrote. */
#ifndef WW_EXPORT_PERFETTO_PROTOBUF_H
#define WW_EXPORT_PERFETTO_PROTOBUF_H

#include "base/varint.h"

#include <stdint.h>
#include <string.h>

/* Longer text is cut, so that a message of a few strings fits in WW_PROTO_ROOM. */
enum { WW_PROTO_MAX_TEXT = 1000, WW_PROTO_ROOM = 4096 };

static inline size_t ww_proto_varint_size(uint64_t value)
{
    size_t size = 1;
    for (; value >= 0x80; value >>= 7)
        size++;
    return size;
}

static inline char *ww_proto_number(char *to, unsigned field, int64_t value)
{
    return ww_varint_put(ww_varint_put(to, field << 3), (uint64_t)value);
}

/* The key and length of a field whose `size` bytes follow. */
static inline char *ww_proto_header(char *to, unsigned field, size_t size)
{
    return ww_varint_put(ww_varint_put(to, field << 3 | 2), size);
}

/* Writes nothing for NULL. */
static inline char *ww_proto_text(char *to, unsigned field, const char *text)
{
    if (!text)
        return to;
    size_t size = strnlen(text, WW_PROTO_MAX_TEXT);
    return (char *)memcpy(ww_proto_header(to, field, size), text, size) + size;
}

/* Begins a nested message, and returns the start of its body. */
static inline char *ww_proto_open(char *to, unsigned field)
{
    return ww_proto_header(to, field, 0);
}

static inline char *ww_proto_close(char *body, const char *end)
{
    size_t size = (size_t)(end - body);
    if (size >= 0x80)
        memmove(body + ww_proto_varint_size(size) - 1, body, size);
    return ww_varint_put(body - 1, size) + size;
}

#endif
