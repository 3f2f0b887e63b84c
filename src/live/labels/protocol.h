/* What a protocol's parser is given, and what it makes. A parser sees the start of a turn again
 * each time that more of it has come, so it changes nothing until it is done. */
#ifndef WW_LIVE_LABELS_PROTOCOL_H
#define WW_LIVE_LABELS_PROTOCOL_H

#include "base/cursor.h"
#include "base/error.h"
#include "live/labels/labeler.h"
#include "live/labels/words.h"

#include <string.h>

enum ww_parsing { WW_OTHER_PROTOCOL, WW_NEEDS_MORE, WW_PARSED };

struct ww_turn_start {
    const uint8_t *bytes;
    size_t size;  /* at least 1 */
    bool is_full; /* no more of it will be seen */
    uint64_t service;
    struct ww_labeler *labeler;
    struct ww_conversation *conversation;
    char *label; /* of WW_LABEL_SIZE. It is empty at first, and stays so for a turn without one */
};

typedef enum ww_parsing ww_protocol_parser(const struct ww_turn_start *turn);

ww_protocol_parser ww_parse_http, ww_parse_fastcgi, ww_parse_postgres, ww_parse_mysql,
    ww_parse_redis, ww_parse_memcached;

/* Takes the start of the answer to a MySQL turn that prepared a statement. */
enum ww_parsing ww_parse_mysql_answer(const struct ww_turn_start *answer);

bool ww_is_http_method(struct ww_cursor word);

/* statements.c. A statement's name is any bytes. */
void ww_remember_statement(const struct ww_turn_start *turn, const void *name, size_t size,
                           const char *shape);
/* NULL if its preparation was not seen. */
const char *ww_statement_named(const struct ww_turn_start *turn, const void *name, size_t size);

#endif
