/* A trace as SQLite tables. docs/sql.md describes them; a released column never changes. */
#ifndef WW_EXPORT_DATABASE_H
#define WW_EXPORT_DATABASE_H

#include "trace/trace.h"

#include <sqlite3.h>

enum { WW_SCHEMA_VERSION = 1, WW_SCHEMA_APPLICATION = 0x77687977 /* "whyw" */ };

/* Those before WW_SQL_SLICE come from the trace's tables, and those from WW_SQL_STALL on from its
 * timeline. */
enum ww_sql_table {
    WW_SQL_TRACE,
    WW_SQL_PROCESS,
    WW_SQL_THREAD,
    WW_SQL_OBJECT,
    WW_SQL_SLICE,
    WW_SQL_STATE,
    WW_SQL_WAKEUP,
    WW_SQL_INTERRUPT,
    WW_SQL_IO,
    WW_SQL_MESSAGE,
    WW_SQL_STALL,
    WW_SQL_CAUSE,
    WW_SQL_REQUEST,
    WW_SQL_CALL,
    WW_SQL_TABLES
};

/* For each table, a mask of the columns to fill. The others stay NULL. */
struct ww_sql_wanted {
    uint32_t columns[WW_SQL_TABLES];
};

/* Opens a database and makes the tables, empty. The path "" is a temporary one. `*database` needs
 * closing in any case. */
struct ww_error *ww_database_create(const char *path, sqlite3 **database);
/* Adds a table, if there is one of that name, and its column. */
void ww_database_want(struct ww_sql_wanted *wanted, const char *table, const char *column);
/* Adds all of each table whose name occurs in the text. */
void ww_database_want_named(struct ww_sql_wanted *wanted, const char *query);
/* Fills the `wanted` tables with the trace's window, and indexes them if asked. */
struct ww_error *ww_database_fill(sqlite3 *database, struct ww_trace *trace,
                                  struct ww_sql_wanted wanted, bool indexed);
WW_NEVER_NULL struct ww_error *ww_database_error(sqlite3 *database);

#endif
