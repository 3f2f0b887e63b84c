#include "input/pasted.h"

#include "base/file.h"
#include "base/map.h"

#include <stdlib.h>

#define DIGITS "0123456789"
#define EN_DASH "\xe2\x80\x93"
#define NO_BREAK_SPACE "\xc2\xa0"

static bool take_one_of(struct ww_line *line, const char *characters)
{
    bool found = line->at < line->end && *line->at && strchr(characters, *line->at);
    line->at += found;
    return found;
}

static bool take_word(struct ww_line *line)
{
    const char *space = ww_line_find(*line, " ");
    line->at = space ? space : line->end;
    return ww_line_take_all_of(line, " ");
}

/* In `shape`, 9 stands for any digit. */
static bool take_shape(struct ww_line *line, const char *shape)
{
    struct ww_line rest = *line;
    for (; *shape; shape++)
        if (!take_one_of(&rest, *shape == '9' ? DIGITS : (char[]){*shape, '\0'}))
            return false;
    *line = rest;
    return true;
}

bool ww_has_color(struct ww_line text)
{
    while ((text.at = ww_line_find(text, "\033["))) {
        text.at += 2;
        if (!ww_line_take(&text, "39") && !ww_line_take(&text, "22"))
            ww_line_take_all_of(&text, "0");
        if (ww_line_take(&text, "m"))
            return true;
    }
    return false;
}

static bool take_color_code(struct ww_line *line)
{
    struct ww_line rest = *line;
    if (!ww_line_take(&rest, "\033["))
        return false;
    ww_line_take_all_of(&rest, DIGITS ";");
    if (!take_one_of(&rest, "mK"))
        return false;
    *line = rest;
    return true;
}

/* An editor turns a hyphen that stands alone into a dash. */
static char take_character(struct ww_line *line, bool after_blank)
{
    struct ww_line rest = *line;
    if (after_blank && ww_line_take(&rest, EN_DASH " ")) {
        line->at = rest.at - 1;
        return '-';
    }
    return (char)(ww_line_take(line, NO_BREAK_SPACE) ? ' ' : *line->at++);
}

struct ww_line ww_line_plain(struct ww_line line, char *buffer)
{
    bool colored = ww_has_color(line);
    if (!colored && !ww_line_find(line, NO_BREAK_SPACE) && !ww_line_find(line, EN_DASH " "))
        return line;
    char *to = buffer;
    while (line.at < line.end)
        if (!colored || !take_color_code(&line)) {
            *to = take_character(&line, to == buffer || to[-1] == ' ' || to[-1] == '\t');
            to++;
        }
    return (struct ww_line){buffer, to};
}

/* "03-02 11:20:05.113 ", also with a year, or "2025-03-02T11:20:05.113Z ". */
static bool take_log_time(struct ww_line *line)
{
    struct ww_line rest = *line;
    take_shape(&rest, "9999-");
    if (!take_shape(&rest, "99-99") || !take_one_of(&rest, " T") || !take_shape(&rest, "99:99:99"))
        return false;
    ww_line_take_all_of(&rest, DIGITS ".,:+-Z");
    if (rest.at < rest.end && !ww_line_take(&rest, " "))
        return false;
    *line = rest;
    return true;
}

/* Logcat's columns after the time, in these forms:
 *
 *      6100  6107 F art     : TEXT
 *     F/art     ( 6100): TEXT
 *     6100-6107/org.demo A/art: TEXT
 *     6100-6107  art    org.demo    A  TEXT      */
static bool take_logcat_columns(struct ww_line *line, bool after_time)
{
    static const char levels[] = "VDIWEFA";
    enum { LONGEST_TAG = 96 };
    struct ww_line rest = *line;
    ww_line_take_all_of(&rest, after_time ? " " : "");
    if (after_time && ww_line_take_all_of(&rest, DIGITS) && take_shape(&rest, "-9")) {
        ww_line_take_all_of(&rest, DIGITS);
        bool in_columns = ww_line_take_all_of(&rest, " ");
        if (!take_word(&rest))
            return false;
        if (in_columns) {
            if (!take_word(&rest) || !take_one_of(&rest, levels) ||
                (rest.at < rest.end && !ww_line_take(&rest, "  ")))
                return false;
            *line = rest;
            return true;
        }
    }
    ww_line_take_all_of(&rest, after_time ? DIGITS " " : "");
    if (!take_one_of(&rest, levels) || !take_one_of(&rest, after_time ? " /" : "/"))
        return false;
    struct ww_line tag = {rest.at, rest.at + WW_MIN(ww_line_length(rest), LONGEST_TAG)};
    const char *colon = ww_line_find(tag, ": ");
    if (!colon && !(tag.end == rest.end && tag.end[-1] == ':'))
        return false;
    line->at = colon ? colon + 2 : rest.end;
    return true;
}

/* "art/runtime/runtime.cc:431] ". */
static void skip_source_line(struct ww_line *line)
{
    const char *space = ww_line_find(*line, " ");
    struct ww_line rest = {
        ww_line_find((struct ww_line){line->at, space ? space : line->end}, ".cc:"), line->end};
    if (rest.at && ww_line_take(&rest, ".cc:") && ww_line_take_all_of(&rest, DIGITS) &&
        ww_line_take(&rest, "]")) {
        ww_line_take(&rest, " ");
        *line = rest;
    }
}

uint64_t ww_line_skip_margin(struct ww_line *line)
{
    while (ww_line_take(line, ">"))
        ww_line_take(line, " ");
    bool timed = take_log_time(line);
    const char *columns = line->at;
    uint64_t logger =
        take_logcat_columns(line, timed)
            ? ww_hash_bytes(columns,
                            ww_line_length(ww_line_trim((struct ww_line){columns, line->at}))) |
                  1
            : 0;
    skip_source_line(line);
    return logger;
}

/* `buffer` has room for two lines of the longest kind, and a newline. */
static struct ww_error *write_plain(const struct ww_input *text, char *buffer, int fd)
{
    struct ww_lines lines = ww_lines_over(text->data, text->size);
    size_t used = 0;
    for (struct ww_line line; ww_lines_next(&lines, &line);) {
        ww_input_mark_read(text, line.at, (size_t)(lines.at - line.at));
        line = ww_line_plain(line, buffer + used);
        ww_line_skip_margin(&line);
        memmove(buffer + used, line.at, ww_line_length(line));
        used += ww_line_length(line);
        if (!lines.cut)
            buffer[used++] = '\n';
        if (used > WW_MAX_LINE_BYTES) {
            WW_TRY(ww_scratch_write(fd, buffer, used));
            used = 0;
        }
    }
    WW_TRY(ww_lines_check(&lines));
    return ww_scratch_write(fd, buffer, used);
}

struct ww_error *ww_input_plain(const struct ww_input *text, struct ww_input *plain)
{
    int fd;
    WW_TRY(ww_scratch_open(&fd));
    char *buffer = malloc(2 * (size_t)WW_MAX_LINE_BYTES + 1);
    struct ww_error *error = buffer ? write_plain(text, buffer, fd) : ww_error_no_memory();
    error = ww_input_outcome(text, error);
    if (!error)
        error = ww_input_map(plain, fd);
    free(buffer);
    ww_scratch_close(fd);
    return error;
}
