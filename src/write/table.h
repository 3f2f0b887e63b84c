/* Rows as text, JSON, CSV or callbacks, from one table of columns. */
#ifndef WW_WRITE_TABLE_H
#define WW_WRITE_TABLE_H

#include "base/arena.h"
#include "base/vec.h"
#include "base/warnings.h"
#include "write/out.h"

enum ww_format {
    WW_FORMAT_TEXT,
    WW_FORMAT_JSON,
    WW_FORMAT_CSV,
    WW_FORMAT_ROWS, /* to a callback */
    WW_FORMAT_OWN,  /* one that the report writes itself, such as "folded" */
};

/* How text shows a value. */
enum ww_look {
    WW_PLAIN,
    WW_DURATION, /* nanoseconds, shown as milliseconds */
    WW_INSTANT,  /* nanoseconds, shown as seconds */
    WW_BYTES,
    WW_STACK,   /* frames joined by newlines; an array in JSON. Last in text */
    WW_DRAWING, /* the program's own terminal art, not escaped. Last in text */
};

struct ww_column {
    const char *key;   /* in JSON, CSV and callbacks; NULL if only text has the column */
    const char *title; /* in text; NULL if text leaves the column out */
    enum ww_look look;
};

enum { WW_MAX_COLUMNS = 2000 };

struct ww_table {
    enum ww_format format;
    struct ww_out *out;
    ww_row_callback *callback;
    void *context;
    bool stopped; /* the callback wants no more, or memory ran out */

    const struct ww_column *columns;
    size_t column_count;
    uint64_t row_count;
    bool opened, rows_closed, group_empty, out_of_memory;
    /* Text holds back the first rows, to find the widths of the columns. */
    WW_VEC(struct ww_value) held;
    struct ww_arena held_data;
    WW_VEC(struct ww_text_column {
        size_t width;
        bool shown, left;
    })
    layout;
};

static inline struct ww_value ww_null(void)
{
    return (struct ww_value){.kind = WW_VALUE_NULL};
}
static inline struct ww_value ww_integer(int64_t value)
{
    return (struct ww_value){.kind = WW_VALUE_INTEGER, .integer = value};
}
static inline struct ww_value ww_integer_if(bool known, int64_t value)
{
    return known ? ww_integer(value) : ww_null();
}
/* Null for WW_NONE. */
static inline struct ww_value ww_optional(int64_t value)
{
    return ww_integer_if(value != WW_NONE, value);
}
static inline struct ww_value ww_real(double value)
{
    return (struct ww_value){.kind = WW_VALUE_REAL, .real = value};
}
static inline struct ww_value ww_boolean(bool value)
{
    return (struct ww_value){.kind = WW_VALUE_BOOLEAN, .integer = value};
}
/* Null for NULL. */
static inline struct ww_value ww_string(const char *text)
{
    return (struct ww_value){.kind = text ? WW_VALUE_TEXT : WW_VALUE_NULL, .text = text};
}
/* An item of WW_NONE is null. */
static inline struct ww_value ww_list(const int64_t *items, size_t count)
{
    return (struct ww_value){.kind = WW_VALUE_LIST, .count = (uint32_t)count, .list = items};
}

/* Declares the columns, which must outlive ww_table_finish or the next ww_table_end_text. Nothing
 * is written yet. */
void ww_table_begin(struct ww_table *table, const struct ww_column *columns, size_t count);
/* One value for each column. */
void ww_table_row(struct ww_table *table, const struct ww_value *values);
/* Writes the rows that text holds back, so that other text or another table can follow. Text leaves
 * out a column that is null in every row. Does nothing in other formats. */
void ww_table_end_text(struct ww_table *table);

/* The same in every format, after the last row: the columns are no longer needed. */
void ww_table_end(struct ww_table *table);

/* A key of the JSON object, before the first row or after the last. Other formats ignore keys. */
void ww_table_key(struct ww_table *table, const char *key, struct ww_value value);
/* The keys between these two calls form a nested object. */
void ww_table_open_group(struct ww_table *table, const char *key);
void ww_table_close_group(struct ww_table *table);

/* A key whose value is an array of objects, each with one value for each of its `keys`. */
void ww_table_open_list(struct ww_table *table, const char *key);
void ww_table_list_item(struct ww_table *table, const struct ww_column *keys, size_t count,
                        const struct ww_value *values);
void ww_table_close_list(struct ww_table *table);

/* Completes the output, without flushing it. */
struct ww_error *ww_table_finish(struct ww_table *table, const struct ww_warnings *warnings);
void ww_table_deinit(struct ww_table *table);

/* ---- For the formats ---- */

void ww_text_row(struct ww_table *table, const struct ww_value *values);
void ww_json_row(struct ww_table *table, const struct ww_value *values);
void ww_json_value(struct ww_out *out, struct ww_value value, enum ww_look look);
void ww_json_object(struct ww_out *out, const struct ww_column *columns, size_t count,
                    const struct ww_value *values);
void ww_json_finish(struct ww_table *table, const struct ww_warnings *warnings);
void ww_csv_header(struct ww_table *table);
void ww_csv_row(struct ww_table *table, const struct ww_value *values);

#endif
