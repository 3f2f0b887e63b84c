/* Showing untrusted names and amounts to people, and reading amounts from them. */
#ifndef WW_BASE_TEXT_H
#define WW_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline bool ww_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static inline bool ww_ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* ww_text_printable writes at most this many bytes for each that it reads. */
enum { WW_TEXT_GROWTH = 4 };
enum { WW_REPLACEMENT_CHARACTER = 0xfffd };

/* Decodes one character of a NUL-ended string and steps past it. A byte that is not valid UTF-8
 * gives WW_REPLACEMENT_CHARACTER. */
uint32_t ww_text_next(const char **text);
/* Writes one to four bytes of UTF-8 and returns how many. */
size_t ww_text_encode(char *to, uint32_t character);
/* Whether a terminal would act on the character rather than show it. */
bool ww_text_is_control(uint32_t character);
/* How many bytes at the start, of `size`, are printable ASCII other than the double quote. Text and
 * CSV copy such a run whole. */
size_t ww_text_plain_run(const char *text, size_t size);
/* Copies `text` with control characters escaped and bad UTF-8 replaced, cutting it between
 * characters to fit `size`. Returns the terminal columns that the copy takes. */
size_t ww_text_printable(char *to, size_t size, const char *text);

/* A short string returned by value, to be used within one expression. */
struct ww_words {
    char text[160];
};

/* A printable name; "?" for NULL. */
struct ww_words ww_say_name(const char *name);
/* "850 ns", "12.3 us", "154.9 ms", "2.01 s". */
struct ww_words ww_say_duration(int64_t ns);
/* Seconds on the trace's clock with six decimals, cut and not rounded, as perf prints them. */
struct ww_words ww_say_time(int64_t ns);
/* "512 B", "84 KB", "4.0 MB", in powers of 1024. */
struct ww_words ww_say_bytes(int64_t bytes);

/* Reads a decimal number of `unit_ns` at `*text` exactly, and steps past it. */
bool ww_parse_scaled(const char **text, int64_t unit_ns, int64_t *ns);
/* Reads all of "1.5s", "20ms", "7us", "100ns" or "2m". A bare number is seconds. */
bool ww_parse_duration(const char *text, int64_t *ns);

/* ---- Each system has its own of these ---- */

/* The columns that it takes on a terminal; negative if that is not known. */
int ww_character_width(uint32_t character);
/* As a POSIX shell matches *, ? and [a-z], except that a slash or a leading dot is not special. */
bool ww_glob_matches(const char *pattern, const char *text);

#endif
