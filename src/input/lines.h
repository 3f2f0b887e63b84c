/* A cursor over the lines of a text file as people save it: with a byte order mark, CR LF or
 * CR alone, or no newline at the end. */
#ifndef WW_INPUT_LINES_H
#define WW_INPUT_LINES_H

#include "base/error.h"
#include "base/limits.h"

#include <string.h>

/* A stretch of text, not NUL-ended. */
struct ww_line {
    const char *at, *end;
};

struct ww_lines {
    const char *at, *end; /* what is left */
    uint64_t number;      /* of the line given last, from 1 */
    bool bare_returns;    /* lines end with CR alone */
    bool cut;             /* that line had no newline */
    bool too_long;        /* it was past WW_MAX_LINE_BYTES, and so was not given */
};

static inline struct ww_lines ww_lines_over(const void *data, size_t size)
{
    const char *text = data ? data : "";
    size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    size_t reach = WW_MIN(size, (size_t)WW_MAX_LINE_BYTES);
    return (struct ww_lines){.at = text + mark,
                             .end = text + size,
                             .bare_returns =
                                 !memchr(text, '\n', reach) && memchr(text, '\r', reach)};
}

/* The character that ends a line. */
static inline char ww_lines_ending(const struct ww_lines *lines)
{
    return lines->bare_returns ? '\r' : '\n';
}

/* Gives the next line without its CRs and LF. False at the end, or at a line past the limit, which
 * ww_lines_check then reports. */
static inline bool ww_lines_next(struct ww_lines *lines, struct ww_line *line)
{
    size_t left = (size_t)(lines->end - lines->at);
    if (!left || lines->too_long)
        return false;
    const char *newline =
        memchr(lines->at, ww_lines_ending(lines), WW_MIN(left, (size_t)WW_MAX_LINE_BYTES + 1));
    lines->number++;
    if (WW_UNLIKELY(!newline)) {
        lines->too_long = left > WW_MAX_LINE_BYTES;
        lines->cut = !lines->too_long;
        if (lines->too_long)
            return false;
    }
    *line = (struct ww_line){lines->at, newline ? newline : lines->end};
    lines->at = newline ? newline + 1 : lines->end;
    while (line->end > line->at && line->end[-1] == '\r')
        line->end--;
    return true;
}

/* The refusal of a line that was too long, or NULL. */
static inline struct ww_error *ww_lines_check(const struct ww_lines *lines)
{
    if (!lines->too_long)
        return NULL;
    return ww_error_new(WW_ERROR_LIMIT,
                        "line %llu: longer than the limit of %d bytes; the file is damaged or has "
                        "lost its newlines, so copy it again",
                        (unsigned long long)lines->number, WW_MAX_LINE_BYTES);
}

static inline size_t ww_line_length(struct ww_line line)
{
    return (size_t)(line.end - line.at);
}

static inline bool ww_line_is(struct ww_line line, const char *text)
{
    return ww_line_length(line) == strlen(text) && memcmp(line.at, text, strlen(text)) == 0;
}

/* Steps over `text` if the line begins with it. */
static inline bool ww_line_take(struct ww_line *line, const char *text)
{
    size_t length = strlen(text);
    if (ww_line_length(*line) < length || memcmp(line->at, text, length) != 0)
        return false;
    line->at += length;
    return true;
}

/* The first place of `text`, which must not be empty, or NULL. */
static inline const char *ww_line_find(struct ww_line line, const char *text)
{
    size_t length = strlen(text);
    for (; ww_line_length(line) >= length; line.at++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a NULL line has no length */
        line.at = memchr(line.at, text[0], ww_line_length(line) - length + 1);
        if (!line.at || memcmp(line.at, text, length) == 0)
            return line.at;
    }
    return NULL;
}

/* Without the spaces and tabs at either end. */
static inline struct ww_line ww_line_trim(struct ww_line line)
{
    while (line.at < line.end && (*line.at == ' ' || *line.at == '\t'))
        line.at++;
    while (line.at < line.end && (line.end[-1] == ' ' || line.end[-1] == '\t'))
        line.end--;
    return line;
}

/* Steps over any of these characters, and says whether there was one. */
static inline bool ww_line_take_all_of(struct ww_line *line, const char *characters)
{
    const char *start = line->at;
    while (line->at < line->end && *line->at && strchr(characters, *line->at))
        line->at++;
    return line->at > start;
}

#endif
