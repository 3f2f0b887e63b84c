/* MySQL and MariaDB: a query, or the preparation or execution of a statement. */
#include "live/labels/sql.h"

enum { HEADER_SIZE = 4, ID_SIZE = 4 };
enum { QUERY = 3, PREPARE = 0x16, EXECUTE = 0x17, CLOSE = 0x19, EXECUTE_IN_BULK = 0xfa };

/* MariaDB's id for the statement that was prepared last. Each waits under it for its own. */
static const uint8_t LATEST[ID_SIZE] = {0xff, 0xff, 0xff, 0xff};

static void take_text(const struct ww_turn_start *turn, unsigned command, const uint8_t *text,
                      size_t size, bool is_cut)
{
    /* Since MySQL 8.0.23 a query begins with its count of attributes, and of sets of those. */
    size_t skipped = command == QUERY && size >= 2 && text[0] == 0 && text[1] == 1 ? 2 : 0;
    char shape[WW_LABEL_SIZE] = "";
    if (size > skipped && text[skipped] >= '\t')
        ww_shape_sql(text + skipped, size - skipped, is_cut, WW_MYSQL, shape);
    if (command == QUERY) {
        memcpy(turn->label, shape, sizeof shape);
        return;
    }
    ww_remember_statement(turn, LATEST, ID_SIZE, shape);
    ww_label_preparation(turn, shape);
    turn->conversation->awaits_statement_id = true;
}

/* The id is followed by flags, and by a count of iterations that is always 1. */
static enum ww_parsing take_execution(const struct ww_turn_start *turn, unsigned command,
                                      const uint8_t *body, size_t length, size_t seen)
{
    enum { FIXED_SIZE = ID_SIZE + 5 };
    if (length < FIXED_SIZE)
        return WW_OTHER_PROTOCOL;
    if (seen < FIXED_SIZE)
        return WW_NEEDS_MORE;
    if (command == EXECUTE ? ww_load32(body + ID_SIZE + 1, false) != 1
                           : !turn->conversation->protocol)
        return WW_OTHER_PROTOCOL;
    ww_label_execution(turn, body, ID_SIZE, "execute ?");
    return WW_PARSED;
}

enum ww_parsing ww_parse_mysql(const struct ww_turn_start *turn)
{
    /* The closing of a statement has no answer, so it is in the turn of the next command. */
    for (size_t at = 0; at + HEADER_SIZE < turn->size; at += HEADER_SIZE + 1 + ID_SIZE) {
        size_t length = ww_load32(turn->bytes + at, false); /* its high byte counts the packets */
        unsigned command = turn->bytes[at + HEADER_SIZE];
        if (!length-- || length >> 24)
            return WW_OTHER_PROTOCOL;
        const uint8_t *body = turn->bytes + at + HEADER_SIZE + 1;
        size_t seen = WW_MIN(length, turn->size - at - HEADER_SIZE - 1);
        if (command == EXECUTE || command == EXECUTE_IN_BULK)
            return take_execution(turn, command, body, length, seen);
        if (command == CLOSE && length == ID_SIZE)
            continue;
        if (command != QUERY && command != PREPARE)
            return WW_OTHER_PROTOCOL;
        if (seen < length && !turn->is_full)
            return WW_NEEDS_MORE;
        take_text(turn, command, body, seen, seen < length);
        return WW_PARSED;
    }
    return WW_NEEDS_MORE;
}

enum ww_parsing ww_parse_mysql_answer(const struct ww_turn_start *answer)
{
    if (!answer->conversation->awaits_statement_id)
        return WW_OTHER_PROTOCOL;
    if (answer->size < WW_ANSWER_WINDOW)
        return WW_NEEDS_MORE;
    answer->conversation->awaits_statement_id = false;
    const char *latest = ww_statement_named(answer, LATEST, ID_SIZE);
    if (latest && answer->bytes[HEADER_SIZE] == 0) {
        char shape[WW_LABEL_SIZE];
        memcpy(shape, latest, strlen(latest) + 1);
        ww_remember_statement(answer, answer->bytes + HEADER_SIZE + 1, ID_SIZE, shape);
    }
    return WW_PARSED;
}
