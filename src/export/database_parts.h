/* What the files that fill the database share. */
#ifndef WW_EXPORT_DATABASE_PARTS_H
#define WW_EXPORT_DATABASE_PARTS_H

#include "explain/role/interval_facts.h"
#include "export/database.h"
#include "trace/messages.h"
#include "write/cells.h"

/* Rows go to SQLite several at a time, since each statement has a cost of its own. */
struct ww_held_rows {
    size_t rows;                    /* so far, written or not */
    WW_VEC(struct ww_value) values; /* of the wanted columns */
    struct ww_arena texts;
};

struct ww_filler {
    sqlite3 *database;
    struct ww_trace *trace;
    struct ww_sql_wanted wanted;
    sqlite3_stmt *inserts[WW_SQL_TABLES]; /* NULL for a table that is not wanted */
    struct ww_held_rows held[WW_SQL_TABLES];
    struct ww_messages messages;
    struct ww_interval_describer describer;
    WW_VEC(char) text;
    struct ww_error *error; /* the first */
};

/* Does nothing for a table that is not wanted, or after an error. */
void ww_sql_insert(struct ww_filler *filler, enum ww_sql_table table,
                   const struct ww_value *values);

/* Each makes a pass over the scanned trace. */
struct ww_error *ww_sql_fill_events(struct ww_filler *filler);
struct ww_error *ww_sql_fill_from_timeline(struct ww_filler *filler);

struct ww_waits;
void ww_sql_fill_requests(struct ww_filler *filler, struct ww_waits *waits);

/* Cells for a thread, which may be NULL, with its last identity. */

static inline struct ww_value ww_sql_id(const struct ww_thread *thread)
{
    return thread && thread->index ? ww_integer(thread->index) : ww_null();
}

static inline struct ww_value ww_sql_tid(const struct ww_filler *filler,
                                         const struct ww_thread *thread)
{
    return thread && thread->index ? ww_integer(ww_trace_final(filler->trace, thread)->tid)
                                   : ww_null();
}

static inline struct ww_value ww_sql_name(const struct ww_filler *filler,
                                          const struct ww_thread *thread)
{
    return ww_string(
        thread ? ww_thread_name(&filler->trace->tables.names, ww_trace_final(filler->trace, thread))
               : NULL);
}

#define WW_SQL_WHO(filler, thread) \
    ww_sql_id(thread), ww_sql_tid(filler, thread), ww_sql_name(filler, thread)

#endif
