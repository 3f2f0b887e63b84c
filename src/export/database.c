/* The database's schema, and the tables that need no pass of their own. */
#include "export/database_parts.h"
#include "export/export.h"

#define EXTENT "start_ns INTEGER, end_ns INTEGER, ns INTEGER, "
#define WHO "thread_id INTEGER REFERENCES thread, tid INTEGER, name TEXT, "
#define BY "by_thread_id INTEGER REFERENCES thread, by_tid INTEGER, by_name TEXT, "
#define WAKER \
    "waker TEXT, waker_thread_id INTEGER REFERENCES thread, waker_tid INTEGER, waker_inferred " \
    "INTEGER, "

static const struct {
    const char *name, *columns, *indexes[2];
} tables[WW_SQL_TABLES] = {
    {"trace", "key TEXT PRIMARY KEY, value", {NULL}},
    {"process",
     "id INTEGER PRIMARY KEY, pid INTEGER, name TEXT, start_ns INTEGER, end_ns INTEGER, parent_id "
     "INTEGER REFERENCES process, command TEXT",
     {"pid"}},
    {"thread",
     "id INTEGER PRIMARY KEY, tid INTEGER, name TEXT, process_id INTEGER REFERENCES process, pid "
     "INTEGER, "
     "start_ns INTEGER, end_ns INTEGER, priority INTEGER, cgroup TEXT",
     {"tid", "process_id"}},
    {"object",
     "id INTEGER PRIMARY KEY, kind TEXT, text TEXT, local TEXT, remote TEXT, side TEXT",
     {NULL}},
    {"slice",
     EXTENT WHO "cpu INTEGER, end_state TEXT, priority INTEGER, delay_ns INTEGER, complete INTEGER",
     {"thread_id, start_ns", "cpu, start_ns"}},
    {"state",
     EXTENT WHO
     "state TEXT, cpu INTEGER, " WAKER
     "reason TEXT, stack TEXT, call TEXT, object_id INTEGER REFERENCES object, object TEXT, code "
     "TEXT, span TEXT, ending TEXT, holder_thread_id INTEGER REFERENCES thread, cut INTEGER",
     {"thread_id, start_ns", "start_ns"}},
    {"wakeup",
     "time_ns INTEGER, " WHO WAKER "cpu INTEGER, interrupt TEXT, stack TEXT",
     {"thread_id, time_ns", "waker_thread_id"}},
    {"interrupt",
     EXTENT "cpu INTEGER, number INTEGER, name TEXT, soft INTEGER, depth INTEGER",
     {"cpu, start_ns"}},
    {"io", EXTENT WHO "device INTEGER, bytes INTEGER, write INTEGER", {"thread_id, start_ns"}},
    {"message",
     "send_ns INTEGER, receive_ns INTEGER, sender_thread_id INTEGER REFERENCES thread, sender_tid "
     "INTEGER, "
     "receiver_thread_id INTEGER REFERENCES thread, receiver_tid INTEGER, code INTEGER, voucher "
     "TEXT, status TEXT",
     {"send_ns"}},
    {"stall",
     "id INTEGER PRIMARY KEY, " EXTENT WHO
     "kind TEXT, open INTEGER, count INTEGER, total_ns INTEGER, verdict TEXT, " BY
     "by_code TEXT, inferred INTEGER, call TEXT, object TEXT, code TEXT, span TEXT, sentence TEXT",
     {"thread_id, start_ns"}},
    {"cause",
     "stall_id INTEGER REFERENCES stall, ns INTEGER, cause TEXT, " WHO "depth INTEGER, " BY
     "inferred INTEGER, call TEXT, object TEXT, code TEXT",
     {"stall_id"}},
    {"request",
     "id INTEGER PRIMARY KEY, " EXTENT WHO
     "port INTEGER, path TEXT, label TEXT, queued_ns INTEGER, open INTEGER, calls INTEGER, "
     "object_id INTEGER REFERENCES object, inferred INTEGER",
     {"port, label", "start_ns"}},
    {"call",
     "id INTEGER PRIMARY KEY, " EXTENT WHO
     "port INTEGER, label TEXT, open INTEGER, object_id INTEGER REFERENCES object, "
     "request_id INTEGER REFERENCES request, served_request_id INTEGER REFERENCES request, "
     "inferred INTEGER",
     {"request_id"}},
};

struct ww_error *ww_database_error(sqlite3 *database)
{
    return ww_error_new(sqlite3_errcode(database) == SQLITE_ERROR ? WW_ERROR_USAGE
                                                                  : WW_ERROR_SYSTEM,
                        "SQLite: %s", sqlite3_errmsg(database));
}

/* Takes the statements from sqlite3_mprintf. */
static struct ww_error *execute(sqlite3 *database, char *statements)
{
    int status = statements ? sqlite3_exec(database, statements, NULL, NULL, NULL) : SQLITE_NOMEM;
    sqlite3_free(statements);
    return status == SQLITE_OK ? NULL : ww_database_error(database);
}

struct ww_error *ww_database_create(const char *path, sqlite3 **database)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, database, flags, NULL) != SQLITE_OK)
        return ww_database_error(*database);
    WW_TRY(execute(
        *database,
        sqlite3_mprintf("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA application_id=%d;"
                        "PRAGMA user_version=%d",
                        WW_SCHEMA_APPLICATION, WW_SCHEMA_VERSION)));
    for (size_t i = 0; i < WW_SQL_TABLES; i++)
        WW_TRY(execute(*database,
                       sqlite3_mprintf("CREATE TABLE %s (%s)", tables[i].name, tables[i].columns)));
    return NULL;
}

/* The definition of the column after this one, or NULL. */
static const char *next_column(const char *definition)
{
    const char *comma = strchr(definition, ',');
    return comma ? comma + 2 : NULL;
}

/* NULL stands for all. */
static void want_columns(struct ww_sql_wanted *wanted, size_t table, const char *column)
{
    uint32_t bit = 1;
    wanted->columns[table] |= bit; /* which may be the key, and also goes by the name rowid */
    for (const char *at = tables[table].columns; at; at = next_column(at), bit <<= 1)
        if (!column || (ww_starts_with(at, column) && strcspn(at, " ") == strlen(column)))
            wanted->columns[table] |= bit;
}

void ww_database_want(struct ww_sql_wanted *wanted, const char *table, const char *column)
{
    for (size_t i = 0; i < WW_SQL_TABLES; i++)
        if (sqlite3_stricmp(table, tables[i].name) == 0)
            want_columns(wanted, i, column);
}

void ww_database_want_named(struct ww_sql_wanted *wanted, const char *query)
{
    for (size_t i = 0; i < WW_SQL_TABLES; i++) {
        char pattern[32];
        snprintf(pattern, sizeof pattern, "%%%s%%", tables[i].name);
        if (sqlite3_strlike(pattern, query, 0) == 0)
            want_columns(wanted, i, NULL);
    }
}

/* A copy that lasts until the table's rows are written. Other programs' bindings refuse text that
 * is not UTF-8. */
static const char *hold_text(struct ww_filler *filler, struct ww_held_rows *held, const char *text)
{
    size_t size = 0;
    while ((signed char)text[size] > 0)
        size++;
    if (!text[size])
        return ww_arena_text(&held->texts, text, size);
    if (!WW_VEC_RESERVE(&filler->text, strlen(text) * 3))
        return NULL;
    for (size = 0; *text;)
        size += ww_text_encode(filler->text.items + size, ww_text_next(&text));
    return ww_arena_text(&held->texts, filler->text.items, size);
}

static void write_values(struct ww_filler *filler, sqlite3_stmt *insert,
                         const struct ww_value *values)
{
    for (int i = 0, count = sqlite3_bind_parameter_count(insert); i < count; i++)
        if (values[i].kind == WW_VALUE_TEXT)
            sqlite3_bind_text(insert, i + 1, values[i].text, -1, SQLITE_STATIC);
        else if (values[i].kind == WW_VALUE_NULL)
            sqlite3_bind_null(insert, i + 1);
        else
            sqlite3_bind_int64(insert, i + 1, values[i].integer);
    if (sqlite3_step(insert) != SQLITE_DONE)
        ww_error_keep(&filler->error, ww_database_error(filler->database));
    sqlite3_reset(insert);
}

static struct ww_error *prepare_insert(struct ww_filler *filler, enum ww_sql_table table,
                                       size_t rows, sqlite3_stmt **insert)
{
    sqlite3_str *text = sqlite3_str_new(filler->database);
    sqlite3_str_appendf(text, "INSERT INTO %s VALUES", tables[table].name);
    for (size_t row = 0; row < rows; row++) {
        uint32_t wanted = filler->wanted.columns[table];
        sqlite3_str_appendall(text, row ? ",(?" : "(?");
        for (const char *at = tables[table].columns; (at = next_column(at));)
            sqlite3_str_appendall(text, (wanted >>= 1) & 1 ? ",?" : ",NULL");
        sqlite3_str_appendall(text, ")");
    }
    char *whole = sqlite3_str_finish(text);
    int status =
        whole ? sqlite3_prepare_v2(filler->database, whole, -1, insert, NULL) : SQLITE_NOMEM;
    sqlite3_free(whole);
    return status ? ww_database_error(filler->database) : NULL;
}

enum { ROWS_AT_ONCE = 16, ROWS_PER_ARENA = 16 * ROWS_AT_ONCE };

void ww_sql_insert(struct ww_filler *filler, enum ww_sql_table table, const struct ww_value *values)
{
    struct ww_held_rows *held = &filler->held[table];
    if (!filler->inserts[table] || filler->error)
        return;
    for (uint32_t left = filler->wanted.columns[table]; left; left &= left - 1) {
        struct ww_value value = values[__builtin_ctz(left)];
        if ((value.kind == WW_VALUE_TEXT && !(value.text = hold_text(filler, held, value.text))) ||
            !WW_VEC_PUSH(&held->values, value))
            ww_error_keep(&filler->error, ww_error_no_memory());
    }
    if (++held->rows % ROWS_AT_ONCE == 0 && !filler->error) {
        write_values(filler, filler->inserts[table], held->values.items);
        held->values.count = 0;
    }
    if (held->rows % ROWS_PER_ARENA == 0)
        ww_arena_deinit(&held->texts);
    if (filler->error)
        ww_trace_fail(filler->trace, ww_error_stopped());
}

static void insert_tasks(struct ww_filler *filler)
{
    const struct ww_trace *trace = filler->trace;
    const struct ww_facts *facts = &trace->facts;
    struct ww_window window = ww_trace_extent(trace);
    const struct ww_value pairs[][2] = {
        {ww_string("schema"), ww_integer(WW_SCHEMA_VERSION)},
        {ww_string("format"), ww_string(facts->format)},
        {ww_string("os"), ww_string(facts->os)},
        {ww_string("cpus"), ww_integer_if(facts->cpus, facts->cpus)},
        {ww_string("start_ns"), ww_integer(window.start)},
        {ww_string("end_ns"), ww_integer(window.end)},
        {ww_string("lost_events"), ww_integer((int64_t)facts->lost_events)}};
    for (size_t i = 0; i < WW_LENGTH(pairs); i++)
        ww_sql_insert(filler, WW_SQL_TRACE, pairs[i]);
    for (size_t i = 0; i < trace->tables.tasks.processes.count; i++) {
        const struct ww_process *process = trace->tables.tasks.processes.items[i];
        const struct ww_process *parent = ww_process_parent(process);
        ww_sql_insert(filler, WW_SQL_PROCESS,
                      (struct ww_value[]){ww_integer(process->index + 1), ww_integer(process->pid),
                                          ww_string(ww_process_name(&trace->tables.names, process)),
                                          ww_integer(process->start), ww_optional(process->end),
                                          parent ? ww_integer(parent->index + 1) : ww_null(),
                                          ww_string(ww_trace_text(trace, process->command))});
    }
    for (size_t i = 1; i < trace->tables.tasks.threads.count; i++) {
        const struct ww_thread *thread = trace->tables.tasks.threads.items[i];
        ww_sql_insert(filler, WW_SQL_THREAD,
                      (struct ww_value[]){
                          WW_SQL_WHO(filler, thread),
                          thread->process ? ww_integer(thread->process->index + 1) : ww_null(),
                          ww_optional(ww_thread_pid(thread)), ww_integer(thread->start),
                          ww_optional(thread->end), ww_priority_cell(thread->priority),
                          ww_string(ww_cgroup_path(&trace->tables.objects, thread->cgroup))});
    }
}

static void insert_objects(struct ww_filler *filler)
{
    static const char *const sides[] = {NULL, "connected", "accepted", "listening"};
    const struct ww_trace *trace = filler->trace;
    const struct ww_objects *objects = &trace->tables.objects;
    for (uint32_t id = 1; id <= objects->list.count; id++) {
        const struct ww_object *object = ww_object_at(objects, id);
        ww_sql_insert(filler, WW_SQL_OBJECT,
                      (struct ww_value[]){ww_integer(id),
                                          ww_string(ww_object_kind_name(object->kind)),
                                          ww_string(ww_object_text(objects, id)),
                                          ww_string(ww_trace_text(trace, object->local)),
                                          ww_string(ww_trace_text(trace, object->remote)),
                                          ww_string(sides[object->side])});
    }
}

static void write_rest(struct ww_filler *filler, enum ww_sql_table table)
{
    const struct ww_held_rows *held = &filler->held[table];
    size_t rows = held->rows % ROWS_AT_ONCE;
    sqlite3_stmt *insert = NULL;
    if (rows && !filler->error && !(filler->error = prepare_insert(filler, table, rows, &insert)))
        write_values(filler, insert, held->values.items);
    sqlite3_finalize(insert);
}

static struct ww_error *fill(struct ww_filler *filler, bool indexed)
{
    unsigned wanted = 0;
    for (enum ww_sql_table table = 0; table < WW_SQL_TABLES; table++)
        wanted |= filler->wanted.columns[table] ? 1U << table : 0;
    for (enum ww_sql_table table = 0; table < WW_SQL_TABLES; table++)
        WW_TRY(wanted >> table & 1
                   ? prepare_insert(filler, table, ROWS_AT_ONCE, &filler->inserts[table])
                   : NULL);
    WW_TRY(ww_trace_prescan(filler->trace));
    WW_TRY(execute(filler->database, sqlite3_mprintf("BEGIN")));
    insert_tasks(filler);
    insert_objects(filler);
    if (wanted & ((1U << WW_SQL_STALL) - (1U << WW_SQL_SLICE)))
        ww_error_keep(&filler->error, ww_sql_fill_events(filler));
    if (wanted >> WW_SQL_STALL && !filler->error)
        ww_error_keep(&filler->error, ww_sql_fill_from_timeline(filler));
    for (enum ww_sql_table table = 0; table < WW_SQL_TABLES; table++)
        write_rest(filler, table);
    WW_TRY(ww_error_take(&filler->error));
    for (size_t i = 0; indexed && i < 2 * WW_SQL_TABLES; i++)
        if (tables[i / 2].indexes[i % 2])
            WW_TRY(execute(filler->database,
                           sqlite3_mprintf("CREATE INDEX %s_%d ON %s (%s)", tables[i / 2].name,
                                           (int)(i % 2 + 1), tables[i / 2].name,
                                           tables[i / 2].indexes[i % 2])));
    return execute(filler->database, sqlite3_mprintf("COMMIT"));
}

struct ww_error *ww_database_fill(sqlite3 *database, struct ww_trace *trace,
                                  struct ww_sql_wanted wanted, bool indexed)
{
    struct ww_filler filler = {.database = database, .trace = trace, .wanted = wanted};
    struct ww_error *error = fill(&filler, indexed);
    for (size_t i = 0; i < WW_SQL_TABLES; i++) {
        sqlite3_finalize(filler.inserts[i]);
        free(filler.held[i].values.items);
        ww_arena_deinit(&filler.held[i].texts);
    }
    free(filler.text.items);
    return error;
}

struct ww_error *ww_export_sqlite(struct ww_trace *trace, const char *path)
{
    sqlite3 *database;
    struct ww_sql_wanted all = {0};
    for (size_t i = 0; i < WW_SQL_TABLES; i++)
        want_columns(&all, i, NULL);
    struct ww_error *error = ww_database_create(path, &database);
    error = error ? error : ww_database_fill(database, trace, all, true);
    sqlite3_close(database);
    return error;
}
