#include "report/sql/sql.h"

#include "base/text.h"
#include "export/database.h"
#include "input/folder.h"

struct sql {
    struct ww_job *job;
    sqlite3 *database;
    sqlite3_stmt *statement;
    struct ww_sql_wanted read; /* by the query */
    struct ww_column columns[WW_MAX_COLUMNS];
    struct ww_value values[WW_MAX_COLUMNS];
    struct ww_arena titles;
};

/* SQLite asks leave for all that a statement will do, which also tells the columns that it needs.
 */
static int authorize(void *context, int action, const char *table, const char *column,
                     const char *schema, const char *view)
{
    struct sql *sql = context;
    (void)schema, (void)view;
    if (action == SQLITE_READ)
        ww_database_want(&sql->read, table, column);
    return action == SQLITE_ATTACH ? SQLITE_DENY : SQLITE_OK;
}

static struct ww_error *prepare(struct sql *sql, const char *query)
{
    const char *rest;
    sqlite3_stmt *second = NULL;
    sqlite3_finalize(sql->statement);
    /* SQLite asks no leave for the columns on which these two join. */
    if (sqlite3_strlike("%using%", query, 0) == 0 || sqlite3_strlike("%natural%", query, 0) == 0)
        ww_database_want_named(&sql->read, query);
    sqlite3_set_authorizer(sql->database, authorize, sql);
    int status = sqlite3_prepare_v2(sql->database, query, -1, &sql->statement, &rest);
    status = status ? status : sqlite3_prepare_v2(sql->database, rest, -1, &second, NULL);
    if (status)
        return ww_error_new(WW_ERROR_USAGE,
                            "SQLite: %s. `SELECT sql FROM sqlite_schema` lists the tables",
                            sqlite3_errmsg(sql->database));
    sqlite3_finalize(second);
    if (!sql->statement || second || !sqlite3_stmt_readonly(sql->statement) ||
        !sqlite3_column_count(sql->statement))
        return ww_error_new(
            WW_ERROR_USAGE,
            "give one SELECT statement; for more, use `whywait export --to sqlite`");
    return NULL;
}

static bool is_database(const char *path)
{
    char start[16];
    FILE *file = ww_path_kind(path) == WW_PATH_FILE ? fopen(path, "rb") : NULL;
    bool found = file && fread(start, sizeof start, 1, file) &&
                 memcmp(start, "SQLite format 3", sizeof start) == 0;
    if (file)
        fclose(file);
    return found;
}

static struct ww_error *open_export(struct sql *sql, const char *path)
{
    struct ww_window window = sql->job->trace_options.window;
    if (window.start || window.end)
        return ww_error_new(WW_ERROR_USAGE, "an export takes no window; put that in the query");
    if (sqlite3_open_v2(path, &sql->database, SQLITE_OPEN_READONLY, NULL) ||
        sqlite3_prepare_v2(sql->database,
                           "SELECT * FROM pragma_application_id, pragma_user_version", -1,
                           &sql->statement, NULL) ||
        sqlite3_step(sql->statement) != SQLITE_ROW)
        return ww_database_error(sql->database);
    if (sqlite3_column_int(sql->statement, 0) != WW_SCHEMA_APPLICATION)
        return ww_error_new(WW_ERROR_INPUT, "this database is no export of whywait's; use sqlite3");
    if (sqlite3_column_int(sql->statement, 1) > WW_SCHEMA_VERSION)
        ww_warn(&sql->job->warnings,
                "%s is from a newer whywait, and may have further tables and columns", path);
    return NULL;
}

static struct ww_value value_at(sqlite3_stmt *statement, int index)
{
    int type = sqlite3_column_type(statement, index);
    if (type == SQLITE_INTEGER)
        return ww_integer(sqlite3_column_int64(statement, index));
    return type == SQLITE_FLOAT ? ww_real(sqlite3_column_double(statement, index))
                                : ww_string((const char *)sqlite3_column_text(statement, index));
}

static struct ww_error *write_rows(struct sql *sql)
{
    struct ww_job *job = sql->job;
    int count = WW_MIN(sqlite3_column_count(sql->statement), WW_MAX_COLUMNS);
    for (int i = 0; i < count; i++) {
        const char *name = sqlite3_column_name(sql->statement, i);
        struct ww_words title = ww_say_name(name);
        sql->columns[i] = (struct ww_column){
            name ? ww_arena_text(&sql->titles, name, strlen(name)) : NULL,
            ww_arena_text(&sql->titles, title.text, strlen(title.text)), WW_PLAIN};
        if (!sql->columns[i].key || !sql->columns[i].title)
            return ww_error_no_memory();
    }
    ww_table_begin(&job->table, sql->columns, (size_t)count);
    int status = SQLITE_DONE;
    while (!job->table.stopped && !job->out->failure &&
           (status = sqlite3_step(sql->statement)) == SQLITE_ROW) {
        for (int i = 0; i < count; i++)
            sql->values[i] = value_at(sql->statement, i);
        ww_table_row(&job->table, sql->values);
    }
    if (status != SQLITE_DONE && status != SQLITE_ROW)
        return ww_database_error(sql->database);
    ww_table_end(&job->table);
    return NULL;
}

static struct ww_error *report(struct sql *sql)
{
    struct ww_job *job = sql->job;
    const char *path = job->operand_count == 2 ? job->operands[0] : ww_job_option(job, "input");
    path = path ? path : "perf.data";
    if (!job->operand_count ||
        (job->operand_count == 1 && ww_same_file(job->operands[0], job->operands[0])))
        return ww_error_new(WW_ERROR_USAGE,
                            "give a query, as in: whywait sql TRACE 'SELECT * FROM thread'");
    const char *query = job->operands[job->operand_count - 1];
    bool exported = is_database(path);
    WW_TRY(exported ? ww_error_within(path, open_export(sql, path))
                    : ww_database_create("", &sql->database));
    WW_TRY(prepare(sql, query));
    if (!exported) {
        WW_TRY(ww_trace_create(path, &job->trace_options, &job->trace));
        job->trace->options.allow_no_switches =
            !sql->read.columns[WW_SQL_SLICE] && !sql->read.columns[WW_SQL_STATE];
        WW_TRY(ww_database_fill(sql->database, job->trace, sql->read, false));
    }
    return write_rows(sql);
}

struct ww_error *ww_sql_run(struct ww_job *job)
{
    struct sql *sql = calloc(1, sizeof *sql);
    if (!sql)
        return ww_error_no_memory();
    sql->job = job;
    struct ww_error *error = report(sql);
    sqlite3_finalize(sql->statement);
    sqlite3_close(sql->database);
    ww_arena_deinit(&sql->titles);
    free(sql);
    return error;
}
