/* Taking numbers, names and keyed fields off a line. What fails leaves the line unspecified. */
#ifndef WW_READ_FTRACE_TEXT_SCAN_H
#define WW_READ_FTRACE_TEXT_SCAN_H

#include "input/lines.h"

static inline bool ww_is_digit(char character)
{
    return (unsigned char)(character - '0') < 10;
}

static inline bool ww_is_blank(char character)
{
    return character == ' ' || character == '\t';
}

/* -1 for anything else. */
static inline int ww_hex_digit(char character)
{
    unsigned letter = (unsigned char)((character | 0x20) - 'a');
    return ww_is_digit(character) ? character - '0' : letter < 6 ? (int)letter + 10 : -1;
}

static inline void ww_scan_blanks(struct ww_line *line)
{
    while (ww_line_take(line, "    "))
        continue;
    while (line->at < line->end && ww_is_blank(*line->at))
        line->at++;
}

/* Takes what comes before the next space. */
static inline struct ww_line ww_scan_word(struct ww_line *line)
{
    const char *space = memchr(line->at, ' ', ww_line_length(*line));
    struct ww_line word = {line->at, space ? space : line->end};
    line->at = word.end;
    return word;
}

static inline bool ww_scan_decimal(struct ww_line *line, uint64_t *value)
{
    enum { MOST_DIGITS = 20 };
    const char *start = line->at;
    const char *at = start;
    uint64_t sum = 0;
    for (; at < line->end && ww_is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    line->at = at;
    *value = sum;
    return at > start && at - start <= MOST_DIGITS;
}

/* With or without "0x". */
static inline bool ww_scan_hex(struct ww_line *line, uint64_t *value)
{
    ww_line_take(line, "0x");
    const char *start = line->at;
    for (*value = 0; line->at < line->end && ww_hex_digit(*line->at) >= 0; line->at++)
        *value = *value << 4 | (uint64_t)ww_hex_digit(*line->at);
    return line->at > start;
}

static inline bool ww_scan_int(struct ww_line *line, int32_t *value)
{
    bool negative = ww_line_take(line, "-");
    uint64_t size;
    bool found = ww_scan_decimal(line, &size);
    *value = (int32_t)(negative ? 0 - size : size);
    return found && size <= UINT32_MAX;
}

/* Decimal, also with leading zeros or a sign, or hexadecimal after "0x". */
static inline bool ww_scan_number(struct ww_line *line, uint64_t *value)
{
    if (ww_line_take(line, "0x"))
        return ww_scan_hex(line, value);
    bool negative = ww_line_take(line, "-");
    bool found = ww_scan_decimal(line, value);
    *value = negative ? 0 - *value : *value;
    return found;
}

/* Steps past the next `text`, for which a fast path is expected. Returns its place or NULL. */
static inline const char *ww_scan_past(struct ww_line *line, const char *text)
{
    for (const char *at = line->at; at < line->end; at++) {
        struct ww_line rest = {at, line->end};
        if (*at == text[0] && ww_line_take(&rest, text)) {
            *line = rest;
            return at;
        }
    }
    return NULL;
}

/* What follows the last `key`, such as "pid=", that begins a word. The last is meant because a
 * thread's name, which may look like a field, comes before the fields. `at` is NULL without one. */
static inline struct ww_line ww_scan_last_field(struct ww_line body, const char *key)
{
    for (const char *at = body.end; at > body.at;) {
        struct ww_line rest = {--at, body.end};
        if (*at == key[0] && (at == body.at || at[-1] == ' ') && ww_line_take(&rest, key))
            return rest;
    }
    return (struct ww_line){NULL, NULL};
}

static inline bool ww_scan_keyed(struct ww_line body, const char *key, uint64_t *value)
{
    struct ww_line rest = ww_scan_last_field(body, key);
    return rest.at && ww_scan_number(&rest, value);
}

#endif
