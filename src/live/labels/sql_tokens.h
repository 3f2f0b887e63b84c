/* Splits SQL into tokens, as far as is needed to find all its literals and comments. */
#ifndef WW_LIVE_LABELS_SQL_TOKENS_H
#define WW_LIVE_LABELS_SQL_TOKENS_H

#include "live/labels/sql.h"

enum ww_sql_token {
    WW_SQL_SPACE,   /* or a comment */
    WW_SQL_LITERAL, /* or a placeholder, or anything else that must not be shown */
    WW_SQL_NAME,    /* a word, or a plain one in quotes */
    WW_SQL_SIGN,    /* one character */
};

/* Set the first group and zero the rest. */
struct ww_sql_scanner {
    const uint8_t *at, *end;
    enum ww_sql_dialect dialect;
    bool has_escapes; /* a backslash escapes in a plain string */

    bool met_backslash; /* in a plain string */
    bool is_in_string;  /* the text ended there */
    bool is_invalid;    /* it has a backslash outside of strings */
};

/* Moves past the next token. There must be text left. */
enum ww_sql_token ww_scan_sql(struct ww_sql_scanner *scanner);

#endif
