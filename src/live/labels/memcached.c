/* memcached: the command's word, in the text, meta and binary protocols. */
#include "live/labels/protocol.h"

#include <stdio.h>

static enum ww_parsing parse_binary(const struct ww_turn_start *turn)
{
    enum { HEADER_SIZE = 12, MOST_EXTRAS = 20, LONGEST_KEY = 250 };
    /* By opcode. The forms that are quiet, or that return the key, go by the plain one's word. */
    static const char *const words[] = {
        "get",    "set",       "add",   "replace",   "delete",  "incr",    "decr",
        "quit",   "flush_all", "get",   "noop",      "version", "get",     "get",
        "append", "prepend",   "stats", "set",       "add",     "replace", "delete",
        "incr",   "decr",      "quit",  "flush_all", "append",  "prepend", "verbosity",
        "touch",  "gat",       "gat",   "",          "sasl",    "sasl",    "sasl"};
    const uint8_t *header = turn->bytes;
    if (turn->size < HEADER_SIZE)
        return WW_NEEDS_MORE;
    size_t key_size = ww_load16(header + 2, true);
    /* A MySQL packet of 128 bytes begins alike, but has its command where the extras are counted.
     */
    if (header[1] >= WW_LENGTH(words) || key_size > LONGEST_KEY || header[4] > MOST_EXTRAS ||
        header[4] % 4 || header[5] || ww_load32(header + 8, true) < key_size + header[4])
        return WW_OTHER_PROTOCOL;
    snprintf(turn->label, WW_LABEL_SIZE, "%s", words[header[1]]);
    return WW_PARSED;
}

enum ww_parsing ww_parse_memcached(const struct ww_turn_start *turn)
{
    enum { BINARY_REQUEST = 0x80, LONGEST_WORD = 9 };
    static const char commands[] = " get gets set add replace append prepend cas delete incr decr"
                                   " touch gat gats mg ms md ma mn me stats flush_all version ";
    if (turn->bytes[0] == BINARY_REQUEST)
        return parse_binary(turn);
    size_t size = ww_span_of_letters(turn->bytes, WW_MIN(turn->size, LONGEST_WORD + 1), "_");
    if (size == turn->size)
        return WW_NEEDS_MORE;
    for (size_t i = 0; i < size; i++)
        if (ww_is_upper(turn->bytes[i]))
            return WW_OTHER_PROTOCOL;
    if ((turn->bytes[size] != ' ' && turn->bytes[size] != '\r') ||
        !ww_is_among(commands, turn->bytes, size))
        return WW_OTHER_PROTOCOL;
    snprintf(turn->label, WW_LABEL_SIZE, "%.*s", (int)size, (const char *)turn->bytes);
    return WW_PARSED;
}
