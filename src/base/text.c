#include "base/text.h"

#include "base/error.h"

#include <string.h>

uint32_t ww_text_next(const char **text)
{
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return WW_REPLACEMENT_CHARACTER;
    int more = 1 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t character = bytes[0] & (0x3fU >> more);
    for (int i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return WW_REPLACEMENT_CHARACTER;
        character = character << 6 | (bytes[i] & 0x3fU);
    }
    if (character < smallest[more] || character > 0x10ffff || (character & ~0x7ffU) == 0xd800)
        return WW_REPLACEMENT_CHARACTER;
    *text += more;
    return character;
}

size_t ww_text_encode(char *to, uint32_t character)
{
    static const unsigned char lead[] = {0, 0xc0, 0xe0, 0xf0};
    size_t more = (size_t)(character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    for (size_t i = more; i > 0; i--, character >>= 6)
        to[i] = (char)(0x80 | (character & 0x3f));
    to[0] = (char)(lead[more] | character);
    return more + 1;
}

bool ww_text_is_control(uint32_t character)
{
    bool reorders = (character >= 0x2028 && character <= 0x202e) ||
                    (character >= 0x2066 && character <= 0x2069);
    return character < 0x20 || (character >= 0x7f && character < 0xa0) || reorders;
}

size_t ww_text_plain_run(const char *text, size_t size)
{
    const uint64_t ones = 0x0101010101010101;
    size_t run = 0;
    /* Eight at a time: any other byte sets a top bit in one of these terms. */
    for (uint64_t word; run + sizeof word <= size; run += sizeof word) {
        memcpy(&word, text + run, sizeof word);
        if ((word | (word + ones) | (word - ' ' * ones) | ((word ^ '"' * ones) - ones)) &
            0x80 * ones)
            break;
    }
    while (run < size && text[run] >= ' ' && text[run] <= '~' && text[run] != '"')
        run++;
    return run;
}

size_t ww_text_printable(char *to, size_t size, const char *text)
{
    size_t used = ww_text_plain_run(text, strnlen(text, size - 1));
    size_t columns = used;
    memcpy(to, text, used);
    text += used;
    while (*text) {
        uint32_t character = ww_text_next(&text);
        char piece[12];
        size_t length;
        int width;
        if (ww_text_is_control(character)) {
            width =
                snprintf(piece, sizeof piece, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
            length = (size_t)width;
        } else {
            length = ww_text_encode(piece, character);
            width = character < 0x80 ? 1 : ww_character_width(character);
        }
        if (used + length >= size)
            break;
        memcpy(to + used, piece, length);
        used += length;
        columns += width < 0 ? 1 : (size_t)width;
    }
    to[used] = 0;
    return columns;
}

struct ww_words ww_say_name(const char *name)
{
    struct ww_words words;
    ww_text_printable(words.text, sizeof words.text, name ? name : "?");
    return words;
}

struct ww_words ww_say_duration(int64_t ns)
{
    struct ww_words words;
    double amount = (double)ns;
    double size = amount < 0 ? -amount : amount;
    if (size < 1e3)
        snprintf(words.text, sizeof words.text, "%.0f ns", amount);
    else if (size < 999950)
        snprintf(words.text, sizeof words.text, "%.1f us", amount / 1e3);
    else if (size < 999950e3)
        snprintf(words.text, sizeof words.text, "%.1f ms", amount / 1e6);
    else
        snprintf(words.text, sizeof words.text, "%.2f s", amount / 1e9);
    return words;
}

struct ww_words ww_say_time(int64_t ns)
{
    struct ww_words words;
    snprintf(words.text, sizeof words.text, "%lld.%06lld", (long long)(ns / 1000000000),
             (long long)(ns % 1000000000 / 1000));
    return words;
}

struct ww_words ww_say_bytes(int64_t bytes)
{
    static const char *const units[] = {"B", "KB", "MB", "GB", "TB"};
    struct ww_words words;
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < WW_LENGTH(units); unit++)
        amount /= 1024;
    snprintf(words.text, sizeof words.text, "%.*f %s", unit >= 2, amount, units[unit]);
    return words;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool ww_parse_scaled(const char **text, int64_t unit_ns, int64_t *ns)
{
    const char *at = *text;
    const int64_t most = INT64_MAX / 2 / unit_ns;
    int64_t whole = 0;
    if (!is_digit(at[0]) && !(at[0] == '.' && is_digit(at[1])))
        return false;
    for (; is_digit(*at); at++) {
        if (whole > most / 10)
            return false;
        whole = whole * 10 + (*at - '0');
    }
    *ns = whole * unit_ns;
    if (*at == '.')
        for (at++; is_digit(*at); at++) {
            unit_ns /= 10;
            *ns += (*at - '0') * unit_ns;
        }
    *text = at;
    return true;
}

bool ww_parse_duration(const char *text, int64_t *ns)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"ns", 1},         {"us", 1000},     {"µs", 1000},      {"ms", 1000000},
                 {"s", 1000000000}, {"", 1000000000}, {"m", 60000000000}};
    const char *number_end = text + strspn(text, "0123456789.");
    const char *unit = number_end + strspn(number_end, " ");
    for (size_t i = 0; i < WW_LENGTH(units); i++)
        if (strcmp(unit, units[i].name) == 0)
            return ww_parse_scaled(&text, units[i].ns, ns) && text == number_end;
    return false;
}
