#include "export/database.h"

#include "export/export.h"
#include "trace/messages.h"
#include "write/cells.h"

enum table { TRACE, PROCESS, THREAD, SLICE, STATE, WAKEUP, INTERRUPT, IO, MESSAGE, TABLES };

#define EXTENT "start_ns INTEGER, end_ns INTEGER, ns INTEGER, "
#define WHO "thread_id INTEGER REFERENCES thread, tid INTEGER, name TEXT, "
#define WAKER \
    "waker TEXT, waker_thread_id INTEGER REFERENCES thread, waker_tid INTEGER, waker_inferred " \
    "INTEGER, "

static const struct {
    const char *name, *columns, *indexes[2];
} tables[TABLES] = {
    {"trace", "key TEXT PRIMARY KEY, value", {NULL}},
    {"process",
     "id INTEGER PRIMARY KEY, pid INTEGER, name TEXT, start_ns INTEGER, end_ns INTEGER",
     {"pid"}},
    {"thread",
     "id INTEGER PRIMARY KEY, tid INTEGER, name TEXT, process_id INTEGER REFERENCES process, pid "
     "INTEGER, "
     "start_ns INTEGER, end_ns INTEGER, priority INTEGER",
     {"tid", "process_id"}},
    {"slice",
     EXTENT WHO "cpu INTEGER, end_state TEXT, priority INTEGER, delay_ns INTEGER, complete INTEGER",
     {"thread_id, start_ns", "cpu, start_ns"}},
    {"state",
     EXTENT WHO "state TEXT, cpu INTEGER, " WAKER "reason TEXT, stack TEXT",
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
};

struct filler {
    sqlite3 *database;
    struct ww_trace *trace;
    sqlite3_stmt *inserts[TABLES]; /* NULL for a table that is not wanted */
    struct ww_messages messages;
    WW_VEC(char) text;
    struct ww_error *error;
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
    if (sqlite3_open(path, database) != SQLITE_OK)
        return ww_database_error(*database);
    WW_TRY(execute(
        *database,
        sqlite3_mprintf("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA application_id=%d;"
                        "PRAGMA user_version=%d",
                        WW_SCHEMA_APPLICATION, WW_SCHEMA_VERSION)));
    for (size_t i = 0; i < TABLES; i++)
        WW_TRY(execute(*database,
                       sqlite3_mprintf("CREATE TABLE %s (%s)", tables[i].name, tables[i].columns)));
    return NULL;
}

unsigned ww_database_table(const char *name)
{
    for (unsigned i = 0; i < TABLES; i++)
        if (sqlite3_stricmp(name, tables[i].name) == 0)
            return 1U << i;
    return 0;
}

/* Other programs' bindings refuse text that is not UTF-8. */
static void bind_text(struct filler *filler, sqlite3_stmt *insert, int position, const char *text)
{
    size_t size = 0;
    if (!WW_VEC_RESERVE(&filler->text, strlen(text) * 3 + 1)) {
        ww_error_keep(&filler->error, ww_error_no_memory());
        return;
    }
    while (*text)
        size += ww_text_encode(filler->text.items + size, ww_text_next(&text));
    sqlite3_bind_text(insert, position, filler->text.items, (int)size, SQLITE_TRANSIENT);
}

static void insert(struct filler *filler, enum table table, const struct ww_value *values)
{
    sqlite3_stmt *statement = filler->inserts[table];
    if (!statement || filler->error)
        return;
    for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++)
        if (values[i].kind == WW_VALUE_TEXT)
            bind_text(filler, statement, i + 1, values[i].text);
        else if (values[i].kind == WW_VALUE_NULL)
            sqlite3_bind_null(statement, i + 1);
        else
            sqlite3_bind_int64(statement, i + 1, values[i].integer);
    if (sqlite3_step(statement) != SQLITE_DONE)
        ww_error_keep(&filler->error, ww_database_error(filler->database));
    sqlite3_reset(statement);
    if (filler->error)
        ww_machine_fail(filler->trace->machine, ww_error_stopped());
}

static struct ww_value id_of(const struct ww_thread *thread)
{
    return thread && thread->index ? ww_integer(thread->index) : ww_null();
}

static struct ww_value tid_of(const struct filler *filler, const struct ww_thread *thread)
{
    return thread && thread->index ? ww_integer(ww_trace_final(filler->trace, thread)->tid)
                                   : ww_null();
}

static struct ww_value name_of(const struct filler *filler, const struct ww_thread *thread)
{
    return ww_string(
        thread ? ww_thread_name(&filler->trace->names, ww_trace_final(filler->trace, thread))
               : NULL);
}

static struct ww_value text_of(const struct filler *filler, ww_name name)
{
    return ww_string(ww_names_text(&filler->trace->names, name));
}

/* The values of EXTENT, WHO and WAKER. */
#define EXTENT_OF(window, from, to) \
    ww_integer(WW_MAX(from, (window).start)), ww_integer(WW_MIN(to, (window).end)), \
        ww_integer(ww_window_overlap(window, from, to))
#define WHO_IS(thread) id_of(thread), tid_of(filler, thread), name_of(filler, thread)
#define WAKER_IS(waker) \
    ww_string(ww_waker_name((waker)->kind)), id_of((waker)->thread), \
        tid_of(filler, (waker)->thread), ww_integer_if((waker)->kind, (waker)->inferred)

static void on_slice(void *context, const struct ww_slice *slice)
{
    struct filler *filler = context;
    struct ww_window window = filler->trace->window;
    const struct ww_thread *thread = slice->thread;
    if (thread->index && ww_window_touches(window, slice->start, slice->end))
        insert(filler, SLICE,
               (struct ww_value[]){EXTENT_OF(window, slice->start, slice->end), WHO_IS(thread),
                                   ww_cpu_cell(slice->cpu),
                                   ww_string(ww_state_name(slice->end_state)),
                                   ww_priority_cell(thread->priority), ww_optional(slice->delay),
                                   ww_integer(slice->complete)});
}

static void on_interval(void *context, const struct ww_thread *thread, int64_t end,
                        enum ww_state next, const struct ww_waker *waker)
{
    static const struct ww_waker nobody;
    struct filler *filler = context;
    struct ww_window window = filler->trace->window;
    bool left_so = ww_thread_just_left(thread);
    bool has_cpu =
        thread->cpu != WW_NO_CPU && ww_state_in(thread->state, WW_ON_CPU_STATES | WW_QUEUED_STATES);
    (void)next;
    waker = waker ? waker : &nobody;
    if (ww_window_overlap(window, thread->since, end) &&
        ww_trace_final(filler->trace, thread)->seen)
        insert(filler, STATE,
               (struct ww_value[]){EXTENT_OF(window, thread->since, end), WHO_IS(thread),
                                   ww_string(ww_state_name(thread->state)),
                                   ww_integer_if(has_cpu, thread->cpu), WAKER_IS(waker),
                                   text_of(filler, left_so ? thread->reason : 0),
                                   text_of(filler, left_so ? thread->stack : 0)});
}

static void on_wake(void *context, const struct ww_thread *thread, const struct ww_waker *waker)
{
    struct filler *filler = context;
    int64_t now = filler->trace->machine->now;
    if (ww_window_holds(filler->trace->window, now))
        insert(filler, WAKEUP,
               (struct ww_value[]){ww_integer(now), WHO_IS(thread), WAKER_IS(waker),
                                   ww_cpu_cell(waker->cpu), text_of(filler, waker->interrupt),
                                   text_of(filler, waker->stack)});
}

static void on_interrupt(void *context, const struct ww_cpu *cpu,
                         const struct ww_open_interrupt *open, int64_t end)
{
    struct filler *filler = context;
    struct ww_window window = filler->trace->window;
    if (ww_window_touches(window, open->start, end))
        insert(filler, INTERRUPT,
               (struct ww_value[]){EXTENT_OF(window, open->start, end), ww_integer(cpu->number),
                                   ww_integer(open->id.number), text_of(filler, open->id.name),
                                   ww_integer(open->id.soft), ww_integer(cpu->depth - 1)});
}

static void on_activity(void *context, const struct ww_activity *activity)
{
    struct filler *filler = context;
    struct ww_window window = filler->trace->window;
    if (activity->kind == WW_ACTIVITY_IO &&
        ww_window_touches(window, activity->start, activity->end))
        insert(filler, IO,
               (struct ww_value[]){EXTENT_OF(window, activity->start, activity->end),
                                   WHO_IS(activity->thread), ww_integer(activity->device),
                                   ww_integer((int64_t)activity->bytes),
                                   ww_integer((activity->flags & WW_ACTIVITY_WRITE) != 0)});
}

static void on_message(void *context, const struct ww_message *message)
{
    struct filler *filler = context;
    struct ww_words voucher = ww_say_voucher(&filler->messages, message->voucher);
    if (ww_window_holds(filler->trace->window,
                        message->send.time == WW_NONE ? message->receive.time : message->send.time))
        insert(filler, MESSAGE,
               (struct ww_value[]){
                   ww_optional(message->send.time), ww_optional(message->receive.time),
                   id_of(message->send.thread), tid_of(filler, message->send.thread),
                   id_of(message->receive.thread), tid_of(filler, message->receive.thread),
                   ww_integer(message->code), ww_string(*voucher.text ? voucher.text : NULL),
                   ww_string(ww_message_status_name(message->status))});
}

static void on_other(void *context, const struct ww_event *event, const struct ww_thread *actor)
{
    struct filler *filler = context;
    ww_messages_note(&filler->messages, filler->trace->machine, event, actor);
}

static void insert_tasks(struct filler *filler)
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
        insert(filler, TRACE, pairs[i]);
    for (size_t i = 0; i < trace->first_pass.processes.count; i++) {
        const struct ww_process *process = trace->first_pass.processes.items[i];
        insert(filler, PROCESS,
               (struct ww_value[]){ww_integer(process->index + 1), ww_integer(process->pid),
                                   ww_string(ww_process_name(&trace->names, process)),
                                   ww_integer(process->start), ww_optional(process->end)});
    }
    for (size_t i = 1; i < trace->first_pass.threads.count; i++) {
        const struct ww_thread *thread = trace->first_pass.threads.items[i];
        insert(filler, THREAD,
               (struct ww_value[]){WHO_IS(thread),
                                   thread->process ? ww_integer(thread->process->index + 1)
                                                   : ww_null(),
                                   ww_optional(ww_thread_pid(thread)), ww_integer(thread->start),
                                   ww_optional(thread->end), ww_priority_cell(thread->priority)});
    }
}

static struct ww_error *prepare_insert(struct filler *filler, enum table table)
{
    char text[256];
    int used = snprintf(text, sizeof text, "INSERT INTO %s VALUES (?", tables[table].name);
    for (const char *at = tables[table].columns; (at = strchr(at + 1, ','));)
        used += snprintf(text + used, sizeof text - (size_t)used, ",?");
    snprintf(text + used, sizeof text - (size_t)used, ")");
    return sqlite3_prepare_v2(filler->database, text, -1, &filler->inserts[table], NULL)
               ? ww_database_error(filler->database)
               : NULL;
}

static struct ww_error *fill(struct filler *filler, unsigned wanted, bool indexed)
{
    sqlite3_stmt *const *inserts = filler->inserts;
    for (enum table table = 0; table < TABLES; table++)
        WW_TRY(wanted >> table & 1 ? prepare_insert(filler, table) : NULL);
    WW_TRY(ww_trace_prescan(filler->trace));
    WW_TRY(execute(filler->database, sqlite3_mprintf("BEGIN")));
    insert_tasks(filler);
    struct ww_observer observer = {.context = filler,
                                   .slice = inserts[SLICE] ? on_slice : NULL,
                                   .interval = inserts[STATE] ? on_interval : NULL,
                                   .interval_states = WW_ALL_STATES,
                                   .wants_wakers = true,
                                   .wake = inserts[WAKEUP] ? on_wake : NULL,
                                   .interrupt = inserts[INTERRUPT] ? on_interrupt : NULL,
                                   .activity = on_activity,
                                   .other = inserts[MESSAGE] ? on_other : NULL};
    ww_error_keep(&filler->error,
                  wanted >> SLICE ? ww_trace_replay(filler->trace, &observer) : NULL);
    if (!filler->error)
        ww_messages_finish(&filler->messages, filler->trace->machine);
    WW_TRY(ww_error_take(&filler->error));
    for (size_t i = 0; indexed && i < 2 * TABLES; i++)
        if (tables[i / 2].indexes[i % 2])
            WW_TRY(execute(filler->database,
                           sqlite3_mprintf("CREATE INDEX %s_%d ON %s (%s)", tables[i / 2].name,
                                           (int)(i % 2 + 1), tables[i / 2].name,
                                           tables[i / 2].indexes[i % 2])));
    return execute(filler->database, sqlite3_mprintf("COMMIT"));
}

struct ww_error *ww_database_fill(sqlite3 *database, struct ww_trace *trace, unsigned wanted,
                                  bool indexed)
{
    struct filler filler = {database, trace,
                            .messages = {.context = &filler, .message = on_message}};
    struct ww_error *error = fill(&filler, wanted, indexed);
    for (size_t i = 0; i < TABLES; i++)
        sqlite3_finalize(filler.inserts[i]);
    ww_messages_deinit(&filler.messages);
    free(filler.text.items);
    return error;
}

struct ww_error *ww_export_sqlite(struct ww_trace *trace, const char *path)
{
    sqlite3 *database;
    struct ww_error *error = ww_database_create(path, &database);
    error = error ? error : ww_database_fill(database, trace, (1U << TABLES) - 1, true);
    sqlite3_close(database);
    return error;
}
