/* HTTP/1: the request line. */
#include "live/labels/paths.h"

bool ww_is_http_method(struct ww_cursor word)
{
    static const char methods[] =
        " get post put delete head patch options connect trace copy lock"
        " mkcol move propfind proppatch purge query report search unlock ";
    for (const uint8_t *at = word.at; at < word.end; at++)
        if (!ww_is_upper(*at))
            return false;
    return ww_is_among(methods, word.at, ww_cursor_left(&word));
}

enum ww_parsing ww_parse_http(const struct ww_turn_start *turn)
{
    enum { LONGEST_METHOD = 9 };
    static const char version[] = " HTTP/1.";
    size_t length = ww_span_of_letters(turn->bytes, WW_MIN(turn->size, LONGEST_METHOD + 1), "");
    if (length == turn->size)
        return WW_NEEDS_MORE;
    struct ww_cursor method = ww_cursor_over(turn->bytes, length, false);
    if (turn->bytes[length] != ' ' || !ww_is_http_method(method))
        return WW_OTHER_PROTOCOL;
    size_t end = ++length;
    while (end < turn->size && turn->bytes[end] > ' ')
        end++;
    size_t seen = WW_MIN(turn->size - end, sizeof version - 1);
    if (memcmp(turn->bytes + end, version, seen) != 0)
        return WW_OTHER_PROTOCOL;
    if (seen < sizeof version - 1 && !turn->is_full)
        return WW_NEEDS_MORE;
    ww_label_path(turn, method, ww_cursor_over(turn->bytes + length, end - length, false), !seen);
    return WW_PARSED;
}
