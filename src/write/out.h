/* Buffered output with formatting that is cheap enough for every event. */
#ifndef WW_WRITE_OUT_H
#define WW_WRITE_OUT_H

#include "base/error.h"

#include <string.h>

enum { WW_OUT_SIZE = 1 << 17, WW_OUT_MAX_ROOM = 1 << 16 };

/* Writes after a failure are dropped; ww_out_flush returns the failure. */
struct ww_out {
    FILE *stream; /* NULL discards */
    size_t used;
    int failure; /* an errno */
    char buffer[WW_OUT_SIZE];
};

/* Hands the buffer to the stream. */
void ww_out_drain(struct ww_out *out);
/* A closed pipe gives WW_ERROR_STOPPED. */
struct ww_error *ww_out_flush(struct ww_out *out);

/* Room for up to WW_OUT_MAX_ROOM bytes. Fill it, then call ww_out_advance with the end. */
static inline char *ww_out_room(struct ww_out *out, size_t size)
{
    if (WW_UNLIKELY(size > WW_OUT_SIZE - out->used))
        ww_out_drain(out);
    return out->buffer + out->used;
}

static inline void ww_out_advance(struct ww_out *out, const char *end)
{
    out->used = (size_t)(end - out->buffer);
}

static inline void ww_out_char(struct ww_out *out, char character)
{
    *ww_out_room(out, 1) = character;
    out->used++;
}

void ww_out_bytes(struct ww_out *out, const void *data, size_t size);

/* For the program's own text. Names from a trace go through ww_out_name or ww_say_name. */
static inline void ww_out_text(struct ww_out *out, const char *text)
{
    ww_out_bytes(out, text, strlen(text));
}

WW_PRINTF(2, 3) void ww_out_printf(struct ww_out *out, const char *format, ...);
void ww_out_repeat(struct ww_out *out, char character, size_t count);
void ww_out_integer(struct ww_out *out, int64_t value);
/* Untrusted text of any length, made safe for a terminal. Returns the columns that it takes. */
size_t ww_out_name(struct ww_out *out, const char *name);
/* A quoted JSON string, or null for NULL. It is also safe inside an HTML script element. */
void ww_out_json_string(struct ww_out *out, const char *text);
void ww_out_json_span(struct ww_out *out, const char *text, size_t size);
/* A stack, innermost frame first, joined by " <- " and cut after `max_frames`. */
void ww_out_stack(struct ww_out *out, const char *stack, size_t max_frames);

/* Writes `value`, of which the last `decimals` digits are a fraction, right-aligned in `width`.
 * Needs 24 bytes more room than `width`. Returns the end. */
char *ww_put_decimal(char *to, uint64_t value, unsigned decimals, unsigned width);

static inline char *ww_put_text(char *to, const char *text)
{
    size_t size = strlen(text);
    return (char *)memcpy(to, text, size) + size; /* NOLINT(bugprone-not-null-terminated-result) */
}

#endif
