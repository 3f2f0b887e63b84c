/* A table as CSV. Null is an empty cell, and a list's items are separated by spaces. */
#include "base/text.h"
#include "write/table.h"

static void write_text(struct ww_out *out, const char *text, enum ww_look look)
{
    bool quoted = strpbrk(text, "\",;") || look == WW_STACK;
    ww_out_text(out, quoted ? "\"" : "");
    char first = text[strspn(text, " ")];
    if (first && strchr("=+-@", first)) /* a spreadsheet would run it */
        ww_out_char(out, '\'');
    for (const char *end = text + strlen(text); text < end;) {
        size_t run = ww_text_plain_run(text, (size_t)(end - text));
        ww_out_bytes(out, text, run);
        if ((text += run) == end)
            break;
        uint32_t character = ww_text_next(&text);
        char encoded[8] = {0};
        ww_text_encode(encoded, character);
        if (character == '"')
            ww_out_text(out, "\"\"");
        else if (character == '\n' && look == WW_STACK)
            ww_out_text(out, " <- ");
        else if (ww_text_is_control(character))
            ww_out_name(out, encoded);
        else
            ww_out_text(out, encoded);
    }
    ww_out_text(out, quoted ? "\"" : "");
}

static void write_value(struct ww_out *out, struct ww_value value, enum ww_look look)
{
    if (value.kind == WW_VALUE_TEXT) {
        write_text(out, value.text, look);
    } else if (value.kind == WW_VALUE_LIST) {
        for (size_t i = 0; i < value.count; i++) {
            ww_out_text(out, i ? " " : "");
            ww_json_value(out, ww_optional(value.list[i]), WW_PLAIN);
        }
    } else if (value.kind != WW_VALUE_NULL) {
        ww_json_value(out, value, WW_PLAIN);
    }
}

/* With no `values`, the header. */
static void write_line(struct ww_table *table, const struct ww_value *values)
{
    bool first = true;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct ww_column *column = &table->columns[i];
        if (!column->key)
            continue;
        if (!first)
            ww_out_char(table->out, ',');
        if (values)
            write_value(table->out, values[i], column->look);
        else
            write_text(table->out, column->key, WW_PLAIN);
        first = false;
    }
    ww_out_char(table->out, '\n');
}

void ww_csv_header(struct ww_table *table)
{
    write_line(table, NULL);
}

void ww_csv_row(struct ww_table *table, const struct ww_value *values)
{
    if (!table->row_count)
        ww_csv_header(table);
    write_line(table, values);
}
