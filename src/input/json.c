/* SQLite does the parsing. `sql` needs it anyway, every system has it, and it keeps all 64 bits of
 * an integer. */
#include "input/json.h"

#include <sqlite3.h>
#include <stdlib.h>

enum { KEY, TYPE, VALUE, ID, PARENT };

void ww_json_reader_deinit(struct ww_json_reader *reader)
{
    sqlite3_finalize(reader->members);
    sqlite3_close(reader->database);
    *reader = (struct ww_json_reader){0};
}

static struct ww_error *damaged(void)
{
    return ww_error_new(WW_ERROR_INPUT, "the JSON is damaged");
}

static struct ww_error *too_deep(void)
{
    return ww_error_new(WW_ERROR_INPUT, "the JSON is nested too deeply");
}

/* SQLite must be told where the object ends. Looking at what stands between the strings keeps a
 * stray quote from passing for a file that is cut short. */
static struct ww_error *step_past_object(struct ww_line *text)
{
    const char *end = text->at + WW_MIN(ww_line_length(*text), WW_MAX_LINE_BYTES);
    bool quoted = false;
    int depth = 0;
    for (; text->at < end; text->at++) {
        char c = *text->at;
        if (quoted) {
            text->at += c == '\\' && text->at + 1 < end;
            quoted = c != '"';
        } else if (c == '{' || (depth && c == '[')) {
            if (++depth > WW_JSON_MOST_DEPTH)
                return too_deep();
        } else if (!c || !strchr(depth ? "\":,0123456789]} \t\r\n+-.Etruefalsn" : " \t\r\n", c)) {
            break;
        } else if ((c == '}' || c == ']') && !--depth) {
            text->at++;
            return NULL;
        } else {
            quoted = c == '"';
        }
    }
    return damaged();
}

/* `list` is as SQLite writes it, without spaces. False without memory. */
static bool pass_list(const char *key, const char *list, ww_json_member *take, void *context)
{
    int64_t *items = calloc(strlen(list), sizeof *items);
    uint32_t count = 0;
    if (!items)
        return false;
    bool integers = list[1 + strspn(list + 1, "-0123456789,")] == ']';
    for (char *at = (char *)list; integers && *at != ']' && at[1] != ']';)
        items[count++] = strtoll(at + 1, &at, 10);
    take(context, key, integers ? &(struct ww_value){WW_VALUE_LIST, count, .list = items} : NULL);
    free(items);
    return true;
}

/* False without memory. */
static bool read_value(sqlite3_stmt *row, const char *type, struct ww_value *value)
{
    int storage = sqlite3_column_type(row, VALUE);
    *value = (struct ww_value){.kind = WW_VALUE_NULL};
    if (storage == SQLITE_INTEGER)
        *value = (struct ww_value){strcmp(type, "integer") ? WW_VALUE_BOOLEAN : WW_VALUE_INTEGER,
                                   .integer = sqlite3_column_int64(row, VALUE)};
    else if (storage == SQLITE_FLOAT)
        *value = (struct ww_value){WW_VALUE_REAL, .real = sqlite3_column_double(row, VALUE)};
    else if (storage != SQLITE_NULL)
        *value =
            (struct ww_value){WW_VALUE_TEXT, .text = (const char *)sqlite3_column_text(row, VALUE)};
    return value->kind != WW_VALUE_TEXT || value->text;
}

/* False without memory. */
static bool pass_member(sqlite3_stmt *row, ww_json_member *take, void *context)
{
    const char *key = (const char *)sqlite3_column_text(row, KEY);
    const char *type = (const char *)sqlite3_column_text(row, TYPE);
    struct ww_value value;
    if (!key || !type || !read_value(row, type, &value))
        return false;
    if (value.kind == WW_VALUE_TEXT && strcmp(type, "array") == 0)
        return pass_list(key, value.text, take, context);
    take(context, key, strcmp(type, "object") == 0 ? NULL : &value);
    return true;
}

static struct ww_error *prepare(struct ww_json_reader *reader, const char *query)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    if (reader->members ||
        (sqlite3_open_v2(":memory:", &reader->database, flags, NULL) == SQLITE_OK &&
         sqlite3_prepare_v2(reader->database, query, -1, &reader->members, NULL) == SQLITE_OK))
        return NULL;
    struct ww_error *error = ww_error_new(WW_ERROR_SYSTEM, "SQLite cannot read JSON: %s",
                                          sqlite3_errmsg(reader->database));
    ww_json_reader_deinit(reader);
    return error;
}

struct ww_error *ww_json_read_object(struct ww_json_reader *reader, struct ww_line *text,
                                     ww_json_member *take, void *context)
{
    const char *start = text->at;
    WW_TRY(prepare(reader, "SELECT key, type, value FROM json_each(?)"));
    WW_TRY(step_past_object(text));
    int status =
        sqlite3_bind_text(reader->members, 1, start, (int)(text->at - start), SQLITE_STATIC);
    while (status == SQLITE_OK && (status = sqlite3_step(reader->members)) == SQLITE_ROW)
        status = pass_member(reader->members, take, context) ? SQLITE_OK : SQLITE_NOMEM;
    sqlite3_reset(reader->members);
    if (status == SQLITE_DONE)
        return NULL;
    text->at = start;
    return status == SQLITE_NOMEM ? ww_error_no_memory() : damaged();
}

static struct ww_error *pass_nodes(sqlite3_stmt *row, ww_json_node *take, void *context)
{
    int64_t ancestors[WW_JSON_MOST_DEPTH];
    size_t depth = 0;
    int status;
    while ((status = sqlite3_step(row)) == SQLITE_ROW) {
        int64_t parent = sqlite3_column_int64(row, PARENT);
        while (depth && ancestors[depth - 1] != parent)
            depth--;
        if (depth == WW_JSON_MOST_DEPTH)
            return too_deep();
        bool named = sqlite3_column_type(row, KEY) == SQLITE_TEXT;
        const char *key = named ? (const char *)sqlite3_column_text(row, KEY) : NULL;
        const char *type = (const char *)sqlite3_column_text(row, TYPE);
        struct ww_value value;
        if (!type || (named && !key) || !read_value(row, type, &value))
            return ww_error_no_memory();
        bool holds_more = strcmp(type, "object") == 0 || strcmp(type, "array") == 0;
        take(context, depth, key, holds_more ? NULL : &value);
        if (holds_more)
            ancestors[depth++] = sqlite3_column_int64(row, ID);
    }
    if (status == SQLITE_NOMEM)
        return ww_error_no_memory();
    return status == SQLITE_DONE
               ? NULL
               : ww_error_new(WW_ERROR_INPUT, "the JSON is damaged, cut short or followed by other "
                                              "text; save it again, in a file of its own");
}

struct ww_error *ww_json_walk(struct ww_line text, ww_json_node *take, void *context)
{
    struct ww_json_reader reader = {0};
    WW_TRY(prepare(&reader, "SELECT key, type, atom, id, parent FROM json_tree(?)"));
    struct ww_error *error =
        sqlite3_bind_text64(reader.members, 1, text.at, ww_line_length(text), SQLITE_STATIC,
                            SQLITE_UTF8) == SQLITE_OK
            ? pass_nodes(reader.members, take, context)
            : ww_error_new(WW_ERROR_LIMIT, "the JSON is larger than SQLite's limit of %d bytes",
                           sqlite3_limit(reader.database, SQLITE_LIMIT_LENGTH, -1));
    ww_json_reader_deinit(&reader);
    return error;
}
