/* PostgreSQL: a simple query, or the first statement that the extended protocol binds. */
#include "live/labels/sql.h"

#include <stdio.h>
#include <strings.h>

enum { HEADER_SIZE = 5 };

struct message {
    char type;
    struct ww_cursor body; /* as much as was seen */
    bool is_cut;
};

/* The header must be there, and valid. Moves `*at` past the message. */
static struct message message_at(const struct ww_turn_start *turn, size_t *at)
{
    const uint8_t *header = turn->bytes + *at;
    size_t size = ww_load32(header + 1, true) - 4;
    size_t seen = WW_MIN(size, turn->size - *at - HEADER_SIZE);
    *at += HEADER_SIZE + size;
    return (struct message){(char)header[0], ww_cursor_over(header + HEADER_SIZE, seen, false),
                            seen < size};
}

/* Whether the bytes are messages up to one that asks for an answer. `*end` is after the last that
 * is known to be one. */
static enum ww_parsing check_messages(const struct ww_turn_start *turn, size_t *end)
{
    /* On a connection that is not known yet, 16 MB or more are likelier a packet of MySQL. */
    unsigned largest_high_byte = turn->conversation->protocol ? 0x3f : 0;
    enum ww_parsing verdict = WW_NEEDS_MORE;
    while (*end < turn->size) {
        const uint8_t *header = turn->bytes + *end;
        size_t left = turn->size - *end;
        if (!header[0] || !strchr("QPBDECSH", header[0]) ||
            (left > 1 && header[1] > largest_high_byte) ||
            (left >= HEADER_SIZE && ww_load32(header + 1, true) < 4))
            return verdict == WW_PARSED ? verdict : WW_OTHER_PROTOCOL;
        if (left < HEADER_SIZE)
            break;
        struct message message = message_at(turn, end);
        size_t size = ww_cursor_left(&message.body);
        bool is_bare = message.type == 'S' || message.type == 'H';
        bool is_query = message.type == 'Q' && !message.is_cut;
        if ((is_bare && (size || message.is_cut)) || (is_query && (!size || message.body.end[-1])))
            return WW_OTHER_PROTOCOL;
        verdict = is_bare || is_query ? WW_PARSED : verdict;
    }
    return turn->is_full ? WW_PARSED : verdict;
}

struct string {
    const uint8_t *bytes;
    size_t size;
    bool is_cut;
};

static struct string take_string(struct ww_cursor *body)
{
    size_t left = ww_cursor_left(body);
    struct string string = {body->at, strnlen((const char *)body->at, left), false};
    string.is_cut = string.size == left;
    body->at += string.size + !string.is_cut;
    return string;
}

/* For a statement that was prepared before the recording, its name is all there is. */
static void label_binding(const struct ww_turn_start *turn, struct string name)
{
    enum { LONGEST_NAME = 63 };
    char text[sizeof "execute " + LONGEST_NAME];
    char shown[WW_LABEL_SIZE] = "execute ?";
    if (name.size && name.size <= LONGEST_NAME &&
        !ww_statement_named(turn, name.bytes, name.size) &&
        ww_span_of_letters(name.bytes, name.size, "_0123456789") == name.size) {
        int size = snprintf(text, sizeof text, "execute %.*s", (int)name.size, name.bytes);
        ww_shape_sql((const uint8_t *)text, (size_t)size, false, WW_POSTGRES, shown);
    }
    ww_label_execution(turn, name.bytes, name.size, shown);
}

/* Drivers send a BEGIN along with the statement that matters. */
static bool lacks_label(const struct ww_turn_start *turn)
{
    return !*turn->label ||
           (strncasecmp(turn->label, "begin", 5) == 0 && !strchr(turn->label, ';'));
}

enum ww_parsing ww_parse_postgres(const struct ww_turn_start *turn)
{
    size_t end = 0;
    enum ww_parsing verdict = check_messages(turn, &end);
    char prepared[WW_LABEL_SIZE] = ""; /* and not bound since */
    for (size_t at = 0; verdict == WW_PARSED && at < end;) {
        struct message message = message_at(turn, &at);
        struct string first = take_string(&message.body);
        struct string second = take_string(&message.body);
        if (message.is_cut && !turn->is_full)
            break;
        if (message.type == 'Q' && lacks_label(turn)) {
            ww_shape_sql(first.bytes, first.size, first.is_cut, WW_POSTGRES, turn->label);
        } else if (message.type == 'P' && !first.is_cut) {
            ww_shape_sql(second.bytes, second.size, second.is_cut, WW_POSTGRES, prepared);
            ww_remember_statement(turn, first.bytes, first.size, prepared);
        } else if (message.type == 'B' && !second.is_cut && lacks_label(turn)) {
            label_binding(turn, second);
            *prepared = 0;
        }
    }
    if (*prepared && turn->is_full && lacks_label(turn)) /* its binding may be out of sight */
        memcpy(turn->label, prepared, sizeof prepared);
    else if (!*turn->label)
        ww_label_preparation(turn, prepared);
    return verdict;
}
