/* FastCGI: the method and the path among a request's parameters. */
#include "live/labels/paths.h"

enum { HEADER_SIZE = 8, VERSION = 1, BEGIN_REQUEST = 1, PARAMS = 4 };

/* Joins the contents of the records of parameters. Returns whether their end was seen. */
static bool join_parameters(const struct ww_turn_start *turn, uint8_t *joined, size_t *size)
{
    for (size_t at = 0; at + HEADER_SIZE <= turn->size;) {
        const uint8_t *header = turn->bytes + at;
        size_t length = ww_load16(header + 4, true);
        if (at && (header[0] != VERSION || header[1] != PARAMS || !length))
            return true;
        size_t seen = at ? WW_MIN(length, turn->size - at - HEADER_SIZE) : 0;
        memcpy(joined + *size, header + HEADER_SIZE, seen);
        *size += seen;
        at += HEADER_SIZE + length + header[6];
    }
    return false;
}

/* SIZE_MAX if it is cut off. */
static size_t take_length(struct ww_cursor *pairs)
{
    size_t size = pairs->at < pairs->end && *pairs->at & 0x80 ? 4 : 1;
    if (ww_cursor_left(pairs) < size)
        return SIZE_MAX;
    pairs->at += size;
    return size == 1 ? pairs->at[-1] : ww_load32(pairs->at - 4, true) & INT32_MAX;
}

struct parameter {
    struct ww_cursor value; /* its `at` is NULL if it was not found */
    bool is_cut;
};

static struct parameter find_parameter(struct ww_cursor pairs, const char *name)
{
    for (;;) {
        size_t name_size = take_length(&pairs);
        size_t value_size = take_length(&pairs);
        if (name_size > ww_cursor_left(&pairs) || value_size == SIZE_MAX)
            return (struct parameter){0};
        bool is_wanted = name_size == strlen(name) && memcmp(pairs.at, name, name_size) == 0;
        pairs.at += name_size;
        size_t seen = WW_MIN(value_size, ww_cursor_left(&pairs));
        if (is_wanted)
            return (struct parameter){ww_cursor_over(pairs.at, seen, false), seen < value_size};
        pairs.at += seen;
    }
}

enum ww_parsing ww_parse_fastcgi(const struct ww_turn_start *turn)
{
    enum { BEGIN_SIZE = 8 };
    const uint8_t *bytes = turn->bytes;
    if (bytes[0] != VERSION || (turn->size > 1 && bytes[1] != BEGIN_REQUEST) ||
        (turn->size > 5 && ww_load16(bytes + 4, true) != BEGIN_SIZE))
        return WW_OTHER_PROTOCOL;
    uint8_t joined[WW_TURN_WINDOW];
    size_t size = 0;
    bool is_all = join_parameters(turn, joined, &size) || turn->is_full;
    struct ww_cursor pairs = ww_cursor_over(joined, size, false);
    struct parameter method = find_parameter(pairs, "REQUEST_METHOD");
    struct parameter target = find_parameter(pairs, "REQUEST_URI");
    if (!is_all && (!method.value.at || !target.value.at || method.is_cut || target.is_cut))
        return WW_NEEDS_MORE;
    if (!target.value.at)
        target = find_parameter(pairs, "SCRIPT_NAME");
    if (method.value.at && target.value.at && ww_is_http_method(method.value))
        ww_label_path(turn, method.value, target.value, target.is_cut);
    return WW_PARSED;
}
