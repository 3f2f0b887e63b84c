#include "live/labels/words.h"

#include <string.h>

enum { LONGEST_NAME = 40, LONGEST_WORD = 20 };

size_t ww_span_of_letters(const uint8_t *bytes, size_t size, const char *others)
{
    size_t span = 0;
    while (span < size &&
           (ww_is_letter(bytes[span]) || (bytes[span] && strchr(others, bytes[span]))))
        span++;
    return span;
}

bool ww_is_among(const char *list, const uint8_t *word, size_t size)
{
    char wanted[LONGEST_NAME + 3] = " ";
    if (!size || size > LONGEST_NAME)
        return false;
    for (size_t i = 0; i < size; i++) {
        if (word[i] <= ' ')
            return false;
        wanted[i + 1] = (char)(ww_is_upper(word[i]) ? word[i] | 0x20 : word[i]);
    }
    wanted[size + 1] = ' ';
    return strstr(list, wanted);
}

/* Random letters have long runs of consonants, or change their case too often. */
static bool letters_read_as_words(const uint8_t *letters, size_t size)
{
    enum { MOST_CONSONANTS = 5, MOST_CAPITALS = 4, SHORTEST_HEX = 8, LETTERS_A_CAPITAL = 3 };
    size_t consonants = 0;
    size_t capitals = 0;
    size_t inner_capitals = 0;
    size_t hex = 0;
    size_t word = 0;
    for (size_t i = 0; i < size; i++) {
        bool is_capital = ww_is_upper(letters[i]);
        consonants = strchr("aeiouy", letters[i] | 0x20) ? 0 : consonants + 1;
        capitals = is_capital ? capitals + 1 : 0;
        word = is_capital ? 1 : word + 1;
        inner_capitals += i && is_capital;
        hex += (letters[i] | 0x20) <= 'f';
        if (consonants > MOST_CONSONANTS || capitals > MOST_CAPITALS || word > LONGEST_WORD)
            return false;
    }
    return (hex < size || size < SHORTEST_HEX) && inner_capitals * LETTERS_A_CAPITAL < size + !size;
}

/* As in v2, v1.1 and v1beta1. */
static bool is_version(const uint8_t *part, size_t size)
{
    size_t at = 1;
    if (size < 2 || (part[0] | 0x20) != 'v' || !ww_is_digit(part[1]))
        return false;
    while (at < size && at < 4 && (ww_is_digit(part[at]) || part[at] == '.'))
        at++;
    size_t stage = ww_span_of_letters(part + at, size - at, "");
    if (!ww_is_among(" alpha beta ", part + at, stage))
        return at == size && (size < 4 || part[2] == '.');
    at += stage;
    return at == size || (at + 1 == size && ww_is_digit(part[at]));
}

/* Any other dot may be that of a host's or a person's name. */
static size_t without_extension(const uint8_t *part, size_t size)
{
    static const char extensions[] =
        " action asp aspx atom avif bin cgi css csv do gif gz htm html ico jpeg jpg js json jsp map"
        " md mjs mp3 mp4 otf pdf php pl png py rss svg ttf txt wasm webm webp woff woff2 xml yaml"
        " zip ";
    size_t dot = size;
    while (dot && part[dot - 1] != '.')
        dot--;
    if (!dot || !ww_is_among(extensions, part + dot, size - dot))
        return size;
    return dot > 4 && memcmp(part + dot - 5, ".min", 4) == 0 ? dot - 5 : dot - 1;
}

bool ww_reads_as_name(const uint8_t *part, size_t size)
{
    static const char odd_names[] = " .well-known 2fa a11y base64 ec2 graphql http2 i18n ipv4 ipv6"
                                    " k8s l10n md5 oauth1 oauth2 s3 saml2 sha1 sha256 utf8 xmlrpc ";
    if (size > LONGEST_NAME)
        return false;
    size = without_extension(part, size);
    if (is_version(part, size))
        return true;
    if (ww_span_of_letters(part, size, "-_") < size)
        return ww_is_among(odd_names, part, size);
    for (size_t at = 0; at < size; at++) {
        size_t letters = ww_span_of_letters(part + at, size - at, "");
        if (!letters_read_as_words(part + at, letters))
            return ww_is_among(odd_names, part, size);
        at += letters;
    }
    return true;
}
