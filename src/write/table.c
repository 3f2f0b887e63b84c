#include "write/table.h"

void ww_table_begin(struct ww_table *table, const struct ww_column *columns, size_t count)
{
    table->columns = columns;
    table->column_count = WW_MIN(count, WW_MAX_COLUMNS);
}

static void call_back(struct ww_table *table, const struct ww_value *values)
{
    const char *keys[WW_MAX_COLUMNS];
    struct ww_value kept[WW_MAX_COLUMNS];
    size_t count = 0;
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].key) {
            keys[count] = table->columns[i].key;
            kept[count++] = values[i];
        }
    table->stopped = !table->callback(table->context, count, keys, kept);
}

void ww_table_row(struct ww_table *table, const struct ww_value *values)
{
    if (table->stopped)
        return;
    if (table->format == WW_FORMAT_TEXT)
        ww_text_row(table, values);
    else if (table->format == WW_FORMAT_JSON)
        ww_json_row(table, values);
    else if (table->format == WW_FORMAT_CSV)
        ww_csv_row(table, values);
    else if (table->format == WW_FORMAT_ROWS)
        call_back(table, values);
    table->row_count++;
}

void ww_table_end(struct ww_table *table)
{
    ww_table_end_text(table);
    if (table->format == WW_FORMAT_CSV && !table->row_count && table->column_count)
        ww_csv_header(table);
    table->column_count = 0;
}

struct ww_error *ww_table_finish(struct ww_table *table, const struct ww_warnings *warnings)
{
    ww_table_end(table);
    if (table->format == WW_FORMAT_JSON)
        ww_json_finish(table, warnings);
    return table->out_of_memory ? ww_error_no_memory() : NULL;
}

void ww_table_deinit(struct ww_table *table)
{
    free(table->held.items);
    free(table->layout.items);
    ww_arena_deinit(&table->held_data);
}
