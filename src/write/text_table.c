/* A table as aligned text. */
#include "base/text.h"
#include "write/table.h"

#include <inttypes.h>

enum { HELD_ROWS = 2000, WIDEST = 40, GAP = 2 };

/* Returns the end of the words. */
static char *say_integer(struct ww_words *words, int64_t value, enum ww_look look)
{
    char *to = words->text;
    uint64_t size = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    if (value < 0)
        *to++ = '-';
    if (look == WW_DURATION)
        return ww_put_decimal(to, (size + 500) / 1000, 3, 0);
    if (look == WW_INSTANT)
        return ww_put_decimal(to, size / 1000, 6, 0);
    if (look == WW_BYTES && value >= 0)
        return ww_put_text(to, ww_say_bytes(value).text);
    return ww_put_decimal(to, size, 0, 0);
}

/* Returns the columns that the words take. Long text and lists are cut. No NUL need end them. */
static size_t say(struct ww_words *words, struct ww_value value, enum ww_look look)
{
    if (value.kind == WW_VALUE_TEXT)
        return ww_text_printable(words->text, sizeof words->text, value.text);
    if (value.kind == WW_VALUE_INTEGER)
        return (size_t)(say_integer(words, value.integer, look) - words->text);
    if (value.kind == WW_VALUE_NULL)
        return (size_t)(ww_put_text(words->text, "-") - words->text);
    if (value.kind == WW_VALUE_REAL) {
        snprintf(words->text, sizeof words->text, "%.2f", value.real);
    } else if (value.kind == WW_VALUE_LIST && value.count) {
        size_t used = 0;
        for (size_t i = 0; i < value.count && used < sizeof words->text; i++)
            used += (size_t)snprintf(words->text + used, sizeof words->text - used, "%s%" PRId64,
                                     i ? "," : "", value.list[i]);
    } else {
        *ww_put_text(words->text, value.kind != WW_VALUE_BOOLEAN ? "-"
                                  : value.integer                ? "yes"
                                                                 : "no") = 0;
    }
    return strlen(words->text);
}

/* With no `values`, the header. */
static void write_line(struct ww_table *table, const struct ww_value *values)
{
    size_t owed = 0; /* spaces, which the end of a line does not get */
    for (size_t i = 0; i < table->column_count; i++) {
        const struct ww_text_column *layout = &table->layout.items[i];
        enum ww_look look = values ? table->columns[i].look : WW_PLAIN;
        struct ww_value value = values ? values[i] : ww_string(table->columns[i].title);
        if (!layout->shown || (look >= WW_STACK && value.kind == WW_VALUE_NULL))
            continue;
        struct ww_words words;
        bool is_text = value.kind == WW_VALUE_TEXT;
        /* A stack is not measured: it is longer than its column. */
        size_t width = is_text && look == WW_STACK && strlen(value.text) > WIDEST
                           ? WIDEST
                           : say(&words, value, look);
        size_t padding = layout->width - WW_MIN(width, layout->width);
        ww_out_repeat(table->out, ' ', width ? owed + (layout->left ? 0 : padding) : 0);
        if (!is_text)
            ww_out_bytes(table->out, words.text, width);
        else if (look == WW_STACK)
            ww_out_stack(table->out, value.text, SIZE_MAX);
        else if (look == WW_DRAWING)
            ww_out_text(table->out, value.text);
        else
            ww_out_name(table->out, value.text);
        owed = (width ? 0 : owed) + GAP + (layout->left || !width ? padding : 0);
    }
    ww_out_char(table->out, '\n');
}

static void release_held(struct ww_table *table, bool more_follow)
{
    size_t count = table->column_count;
    for (size_t i = 0; i < count; i++) {
        const struct ww_column *column = &table->columns[i];
        struct ww_words words;
        struct ww_text_column layout = {say(&words, ww_string(column->title), WW_PLAIN),
                                        more_follow, column->look >= WW_STACK};
        for (size_t at = i; column->title && at < table->held.count; at += count) {
            struct ww_value value = table->held.items[at];
            size_t width = column->look >= WW_STACK ? 0 : say(&words, value, column->look);
            layout.width = WW_MAX(layout.width, WW_MIN(width, WIDEST));
            layout.shown |= value.kind != WW_VALUE_NULL;
            layout.left |= value.kind == WW_VALUE_TEXT || value.kind == WW_VALUE_LIST;
        }
        layout.shown &= column->title != NULL;
        table->out_of_memory |= !WW_VEC_PUSH(&table->layout, layout);
    }
    table->stopped |= table->out_of_memory;
    if (!table->stopped)
        write_line(table, NULL);
    for (size_t at = 0; at < table->held.count && !table->stopped; at += count)
        write_line(table, &table->held.items[at]);
    table->held.count = 0;
    ww_arena_deinit(&table->held_data);
}

static bool hold(struct ww_table *table, struct ww_value value)
{
    if (value.kind == WW_VALUE_TEXT || value.kind == WW_VALUE_LIST) {
        size_t size =
            value.kind == WW_VALUE_TEXT ? strlen(value.text) + 1 : value.count * sizeof *value.list;
        void *copy = ww_arena_alloc(&table->held_data, size + 1);
        if (!copy)
            return false;
        if (value.kind == WW_VALUE_TEXT)
            value.text = memcpy(copy, value.text, size);
        else if (size)
            value.list = memcpy(copy, value.list, size);
    }
    return WW_VEC_PUSH(&table->held, value);
}

void ww_text_row(struct ww_table *table, const struct ww_value *values)
{
    if (table->layout.count) {
        write_line(table, values);
        return;
    }
    for (size_t i = 0; i < table->column_count; i++)
        table->out_of_memory |= !hold(table, table->columns[i].title ? values[i] : ww_null());
    table->stopped |= table->out_of_memory;
    if (table->held.count >= HELD_ROWS * table->column_count)
        release_held(table, true);
}

void ww_table_end_text(struct ww_table *table)
{
    if (table->held.count)
        release_held(table, false);
    table->layout.count = 0;
}
