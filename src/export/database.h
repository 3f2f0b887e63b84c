/* A trace as SQLite tables. docs/sql.md describes them; a released column never changes. */
#ifndef WW_EXPORT_DATABASE_H
#define WW_EXPORT_DATABASE_H

#include "trace/trace.h"

#include <sqlite3.h>

enum { WW_SCHEMA_VERSION = 1, WW_SCHEMA_APPLICATION = 0x77687977 /* "whyw" */ };

/* Opens a database and makes the tables, empty. The path "" is a temporary one. `*database` needs
 * closing in any case. */
struct ww_error *ww_database_create(const char *path, sqlite3 **database);
/* The table's bit in a mask, or 0. */
unsigned ww_database_table(const char *name);
/* Fills the `wanted` tables with the trace's window, and indexes them if asked. */
struct ww_error *ww_database_fill(sqlite3 *database, struct ww_trace *trace, unsigned wanted,
                                  bool indexed);
WW_NEVER_NULL struct ww_error *ww_database_error(sqlite3 *database);

#endif
