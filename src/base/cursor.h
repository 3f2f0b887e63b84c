/* Reading bytes with every bounds and byte-order check in one place. */
#ifndef WW_BASE_CURSOR_H
#define WW_BASE_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Unchecked loads at any alignment, for paths that have checked a whole record at once. */

static inline bool ww_host_is_big_endian(void)
{
    const uint16_t one = 1;
    return *(const uint8_t *)&one == 0;
}

static inline uint16_t ww_load16(const uint8_t *at, bool big_endian)
{
    uint16_t value;
    memcpy(&value, at, sizeof value);
    return big_endian == ww_host_is_big_endian() ? value : __builtin_bswap16(value);
}

static inline uint32_t ww_load32(const uint8_t *at, bool big_endian)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return big_endian == ww_host_is_big_endian() ? value : __builtin_bswap32(value);
}

static inline uint64_t ww_load64(const uint8_t *at, bool big_endian)
{
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return big_endian == ww_host_is_big_endian() ? value : __builtin_bswap64(value);
}

/* A read past the end sets `failed`, which stays set, and yields zero or NULL. So a parser reads
 * a whole structure and tests `failed` once. */
struct ww_cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool big_endian;
    bool failed;
};

static inline struct ww_cursor ww_cursor_over(const void *data, size_t size, bool big_endian)
{
    const uint8_t *bytes = data ? data : "";
    return (struct ww_cursor){bytes, bytes + size, big_endian, false};
}

static inline size_t ww_cursor_left(const struct ww_cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

/* Steps over `size` bytes and returns their start. */
static inline const uint8_t *ww_cursor_take(struct ww_cursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor->at;
    if (cursor->failed || size > ww_cursor_left(cursor)) {
        cursor->failed = true;
        return NULL;
    }
    cursor->at += size;
    return start;
}

/* Steps over `size` bytes and returns a cursor on them, which has failed if they are missing. */
static inline struct ww_cursor ww_cursor_split(struct ww_cursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor->at;
    bool missing = !ww_cursor_take(cursor, size);
    return (struct ww_cursor){start, cursor->at, cursor->big_endian, missing};
}

/* A cursor on `size` bytes at `offset` from where `cursor` stands. */
static inline struct ww_cursor ww_cursor_slice(struct ww_cursor cursor, uint64_t offset,
                                               uint64_t size)
{
    ww_cursor_take(&cursor, offset);
    return ww_cursor_split(&cursor, size);
}

static inline uint8_t ww_cursor_u8(struct ww_cursor *cursor)
{
    const uint8_t *at = ww_cursor_take(cursor, 1);
    return at ? *at : 0;
}

static inline uint16_t ww_cursor_u16(struct ww_cursor *cursor)
{
    const uint8_t *at = ww_cursor_take(cursor, 2);
    return at ? ww_load16(at, cursor->big_endian) : 0;
}

static inline uint32_t ww_cursor_u32(struct ww_cursor *cursor)
{
    const uint8_t *at = ww_cursor_take(cursor, 4);
    return at ? ww_load32(at, cursor->big_endian) : 0;
}

static inline uint64_t ww_cursor_u64(struct ww_cursor *cursor)
{
    const uint8_t *at = ww_cursor_take(cursor, 8);
    return at ? ww_load64(at, cursor->big_endian) : 0;
}

/* A word of 4 or 8 bytes. */
static inline uint64_t ww_cursor_word(struct ww_cursor *cursor, size_t size)
{
    return size == 8 ? ww_cursor_u64(cursor) : ww_cursor_u32(cursor);
}

/* A NUL-ended string; "" on failure. */
static inline const char *ww_cursor_string(struct ww_cursor *cursor)
{
    const uint8_t *nul = cursor->at ? memchr(cursor->at, 0, ww_cursor_left(cursor)) : NULL;
    const uint8_t *text =
        ww_cursor_take(cursor, nul ? (uint64_t)(nul - cursor->at) + 1 : UINT64_MAX);
    return text ? (const char *)text : "";
}

#endif
