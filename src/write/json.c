/* A table as one JSON object. */
#include "write/table.h"

#include <math.h>

enum { SCHEMA = 1 };

static void write_frames(struct ww_out *out, const char *stack)
{
    ww_out_char(out, '[');
    while (*stack) {
        size_t size = strcspn(stack, "\n");
        ww_out_json_span(out, stack, size);
        stack += size + (stack[size] != 0);
        ww_out_text(out, *stack ? "," : "");
    }
    ww_out_char(out, ']');
}

/* printf would follow the caller's locale, which may write a comma. */
static void write_real(struct ww_out *out, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.15g", value);
    text[strcspn(text, ",")] = strchr(text, ',') ? '.' : 0;
    ww_out_text(out, isfinite(value) ? text : "null");
}

void ww_json_value(struct ww_out *out, struct ww_value value, enum ww_look look)
{
    if (value.kind == WW_VALUE_INTEGER) {
        ww_out_integer(out, value.integer);
    } else if (value.kind == WW_VALUE_TEXT && look == WW_STACK) {
        write_frames(out, value.text);
    } else if (value.kind == WW_VALUE_TEXT) {
        ww_out_json_string(out, value.text);
    } else if (value.kind == WW_VALUE_REAL) {
        write_real(out, value.real);
    } else if (value.kind == WW_VALUE_LIST) {
        ww_out_char(out, '[');
        for (size_t i = 0; i < value.count; i++) {
            ww_out_text(out, i ? "," : "");
            if (value.list[i] == WW_NONE)
                ww_out_text(out, "null");
            else
                ww_out_integer(out, value.list[i]);
        }
        ww_out_char(out, ']');
    } else {
        ww_out_text(out, value.kind == WW_VALUE_NULL ? "null" : value.integer ? "true" : "false");
    }
}

static void write_key(struct ww_table *table, const char *key)
{
    if (!table->opened)
        ww_out_printf(table->out, "{\"schema\":%d", SCHEMA);
    if (table->row_count && !table->rows_closed)
        ww_out_text(table->out, "\n]");
    ww_out_text(table->out, table->group_empty ? "" : ",\n");
    ww_out_json_string(table->out, key);
    ww_out_char(table->out, ':');
    table->opened = true;
    table->rows_closed = table->row_count > 0;
    table->group_empty = false;
}

void ww_table_key(struct ww_table *table, const char *key, struct ww_value value)
{
    if (table->format != WW_FORMAT_JSON)
        return;
    write_key(table, key);
    ww_json_value(table->out, value, WW_PLAIN);
}

void ww_table_open_group(struct ww_table *table, const char *key)
{
    if (table->format != WW_FORMAT_JSON)
        return;
    write_key(table, key);
    ww_out_char(table->out, '{');
    table->group_empty = true;
}

void ww_table_close_group(struct ww_table *table)
{
    if (table->format == WW_FORMAT_JSON)
        ww_out_char(table->out, '}');
    table->group_empty = false;
}

void ww_json_object(struct ww_out *out, const struct ww_column *columns, size_t count,
                    const struct ww_value *values)
{
    char before = '{';
    for (size_t i = 0; i < count; i++) {
        if (!columns[i].key)
            continue;
        ww_out_char(out, before);
        ww_out_json_string(out, columns[i].key);
        ww_out_char(out, ':');
        ww_json_value(out, values[i], columns[i].look);
        before = ',';
    }
    ww_out_text(out, before == '{' ? "{}" : "}");
}

void ww_table_open_list(struct ww_table *table, const char *key)
{
    if (table->format != WW_FORMAT_JSON)
        return;
    write_key(table, key);
    ww_out_char(table->out, '[');
    table->group_empty = true;
}

void ww_table_list_item(struct ww_table *table, const struct ww_column *keys, size_t count,
                        const struct ww_value *values)
{
    if (table->format != WW_FORMAT_JSON)
        return;
    ww_out_text(table->out, table->group_empty ? "\n" : ",\n");
    ww_json_object(table->out, keys, count, values);
    table->group_empty = false;
}

void ww_table_close_list(struct ww_table *table)
{
    if (table->format == WW_FORMAT_JSON)
        ww_out_char(table->out, ']');
    table->group_empty = false;
}

void ww_json_row(struct ww_table *table, const struct ww_value *values)
{
    if (!table->row_count)
        write_key(table, "rows");
    ww_out_text(table->out, table->row_count ? ",\n" : "[\n");
    ww_json_object(table->out, table->columns, table->column_count, values);
}

void ww_json_finish(struct ww_table *table, const struct ww_warnings *warnings)
{
    if (!table->row_count)
        ww_table_key(table, "rows", ww_list(NULL, 0));
    write_key(table, "warnings");
    ww_out_char(table->out, '[');
    for (size_t i = 0; i < warnings->messages.count; i++) {
        ww_out_text(table->out, i ? "," : "");
        ww_out_json_string(table->out, warnings->messages.items[i]);
    }
    ww_out_text(table->out, "]}\n");
}
