/* Lists of words, and which words of a request are safe to show. */
#ifndef WW_LIVE_LABELS_WORDS_H
#define WW_LIVE_LABELS_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline bool ww_is_digit(unsigned byte)
{
    return byte - '0' < 10;
}

static inline bool ww_is_upper(unsigned byte)
{
    return byte - 'A' < 26;
}

static inline bool ww_is_letter(unsigned byte)
{
    return ww_is_upper(byte & ~0x20U);
}

/* How many of the first bytes are letters, or among `others`. */
size_t ww_span_of_letters(const uint8_t *bytes, size_t size, const char *others);

/* `list` has words in lower case, with a space before and after each. Case does not matter. */
bool ww_is_among(const char *list, const uint8_t *word, size_t size);

/* Whether a part of a path reads as a programmer's name for something, and not as an id, a token
 * or an address. */
bool ww_reads_as_name(const uint8_t *part, size_t size);

#endif
