/* Windows has neither wcwidth nor fnmatch. */
#include "base/text.h"

#include "base/error.h"

/* By whole blocks of Unicode, which is enough to keep a table's columns in line. */
int ww_character_width(uint32_t character)
{
    static const struct {
        uint32_t first, last;
        int width;
    } blocks[] = {{0x300, 0x36f, 0},   {0x1100, 0x115f, 2},   {0x200b, 0x200f, 0},
                  {0x2e80, 0xa4cf, 2}, {0xac00, 0xd7a3, 2},   {0xf900, 0xfaff, 2},
                  {0xfe00, 0xfe0f, 0}, {0xfe30, 0xfe6f, 2},   {0xff00, 0xff60, 2},
                  {0xffe0, 0xffe6, 2}, {0x1f300, 0x1faff, 2}, {0x20000, 0x3fffd, 2}};
    for (size_t i = 0; i < WW_LENGTH(blocks); i++)
        if (character >= blocks[i].first && character <= blocks[i].last)
            return blocks[i].width;
    return 1;
}

static uint32_t next_literal(const char **pattern)
{
    *pattern += (*pattern)[0] == '\\' && (*pattern)[1];
    return ww_text_next(pattern);
}

/* Steps over a set such as [!a-z_]. One that is never closed is an ordinary bracket. */
static bool set_matches(const char **pattern, uint32_t character)
{
    const char *at = ++*pattern;
    bool negated = *at == '!' || *at == '^';
    bool found = false;
    for (const char *first = at += negated; *at && (*at != ']' || at == first);) {
        uint32_t low = next_literal(&at);
        uint32_t high = low;
        if (at[0] == '-' && at[1] && at[1] != ']') {
            at++;
            high = next_literal(&at);
        }
        found |= low <= character && character <= high;
    }
    if (!*at)
        return character == '[';
    *pattern = at + 1;
    return found != negated;
}

/* Steps over one element of the pattern, other than a star. */
static bool element_matches(const char **pattern, uint32_t character)
{
    if (**pattern == '[')
        return set_matches(pattern, character);
    bool is_wild = **pattern == '?';
    return **pattern && (next_literal(pattern) == character || is_wild);
}

/* After a mismatch, the last star takes one more character. */
bool ww_glob_matches(const char *pattern, const char *text)
{
    const char *after_star = NULL;
    const char *star_took = NULL;
    while (*text || *pattern == '*') {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_took = text;
        } else if (!element_matches(&pattern, ww_text_next(&text))) {
            if (!after_star)
                return false;
            ww_text_next(&star_took);
            pattern = after_star;
            text = star_took;
        }
    }
    return !*pattern;
}
