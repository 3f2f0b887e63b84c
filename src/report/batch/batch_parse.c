/* Reads a line that `batch` wrote. Keys that it does not know are skipped. */
#include "report/batch/batch.h"

#include <yajl/yajl_parse.h>

struct parser {
    struct ww_arena *data;
    struct ww_batch_line *line;
    struct ww_value *slot; /* of the key just read, or NULL */
    size_t depth;
    size_t next_field; /* keys usually come in the order in which they are written */
    size_t list_room;
    int64_t *list; /* while the histogram is open */
    bool out_of_memory;
};

static int put(struct parser *parser, struct ww_value value)
{
    if (parser->list) {
        if (value.kind != WW_VALUE_INTEGER || parser->slot->count == parser->list_room)
            return false;
        parser->list[parser->slot->count++] = value.integer;
    } else if (parser->depth == 1 && parser->slot) {
        *parser->slot = value;
    }
    return parser->depth > 0;
}

static int on_null(void *context)
{
    return put(context, ww_null());
}

static int on_boolean(void *context, int value)
{
    return put(context, ww_boolean(value));
}

static int on_integer(void *context, long long value)
{
    return put(context, ww_integer(value));
}

static int on_real(void *context, double value)
{
    return put(context, ww_real(value));
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
    struct parser *parser = context;
    const char *copy = ww_arena_text(parser->data, (const char *)text, size);
    parser->out_of_memory = !copy;
    return copy && put(parser, ww_string(copy));
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
    struct parser *parser = context;
    parser->slot = NULL;
    for (size_t i = 0; parser->depth == 1 && !parser->slot && i < WW_BATCH_FIELDS; i++) {
        size_t field = parser->next_field++ % WW_BATCH_FIELDS;
        const char *key = ww_batch_columns[field].key;
        if (strlen(key) == size && memcmp(key, text, size) == 0)
            parser->slot = &parser->line->values[field];
    }
    return true;
}

static int on_object(void *context)
{
    struct parser *parser = context;
    parser->depth++;
    return !parser->slot;
}

static int on_array(void *context)
{
    struct parser *parser = context;
    if (!parser->depth++ || parser->list)
        return false;
    if (!parser->slot)
        return true;
    if (parser->slot != &parser->line->values[WW_BATCH_HISTOGRAM] || parser->slot->kind)
        return false;
    parser->list = ww_arena_alloc(parser->data, parser->list_room * sizeof *parser->list);
    parser->out_of_memory = !parser->list;
    *parser->slot = ww_list(parser->list, 0);
    return parser->list != NULL;
}

static int on_close(void *context)
{
    struct parser *parser = context;
    parser->depth--;
    parser->list = NULL;
    parser->slot = NULL;
    return true;
}

static enum ww_value_kind kind_of(size_t field)
{
    const uint32_t texts = 1U << WW_BATCH_TRACE | 1U << WW_BATCH_ERROR | 1U << WW_BATCH_NAME |
                           1U << WW_BATCH_PROCESS | 1U << WW_BATCH_POOL |
                           1U << WW_BATCH_PROCESS_POOL | 1U << WW_BATCH_VERDICT |
                           1U << WW_BATCH_BY_NAME | 1U << WW_BATCH_SENTENCE;
    return texts >> field & 1            ? WW_VALUE_TEXT
           : field == WW_BATCH_INFERRED  ? WW_VALUE_BOOLEAN
           : field == WW_BATCH_HISTOGRAM ? WW_VALUE_LIST
                                         : WW_VALUE_INTEGER;
}

static bool histogram_adds_up(const struct ww_value *values)
{
    const struct ww_value *pairs = &values[WW_BATCH_HISTOGRAM];
    int64_t left = values[WW_BATCH_DELAYS].integer;
    for (size_t i = 0; i + 1 < pairs->count; i += 2) {
        if (pairs->list[i] < 0 || pairs->list[i] >= WW_HISTOGRAM_BUCKETS ||
            pairs->list[i + 1] <= 0 || pairs->list[i + 1] > left)
            return false;
        left -= pairs->list[i + 1];
    }
    return pairs->count % 2 == 0 && !left &&
           (!pairs->count || (values[WW_BATCH_DELAY_MIN].kind && values[WW_BATCH_DELAY_MAX].kind));
}

static struct ww_error *check_values(const struct ww_value *values)
{
    for (size_t field = 0; field < WW_BATCH_FIELDS; field++) {
        const struct ww_value *value = &values[field];
        bool is_amount = value->kind == WW_VALUE_INTEGER && field >= WW_BATCH_STATES &&
                         field != WW_BATCH_STALL_START;
        if ((value->kind && value->kind != kind_of(field)) ||
            (is_amount && (value->integer < 0 || value->integer > WW_MAX_SPAN)))
            return ww_error_new(WW_ERROR_INPUT,
                                "\"%s\" has a value that `whywait batch` never writes",
                                ww_batch_columns[field].key);
    }
    if (values[WW_BATCH_SCHEMA].integer != WW_BATCH_VERSION)
        return ww_error_new(WW_ERROR_INPUT, "a newer whywait wrote it; upgrade this one");
    return histogram_adds_up(values)
               ? NULL
               : ww_error_new(WW_ERROR_INPUT, "\"delay_histogram\" does not add up to \"delays\"");
}

struct ww_error *ww_batch_parse(const char *text, size_t size, struct ww_arena *data,
                                struct ww_batch_line *line)
{
    static const yajl_callbacks callbacks = {on_null,  on_boolean, on_integer, on_real,
                                             NULL,     on_string,  on_object,  on_key,
                                             on_close, on_array,   on_close};
    struct parser parser = {.data = data, .line = line, .list_room = size / 2 + 1};
    *line = (struct ww_batch_line){0};
    yajl_handle handle = yajl_alloc(&callbacks, NULL, &parser);
    if (!handle)
        return ww_error_no_memory();
    bool whole = yajl_parse(handle, (const unsigned char *)text, size) == yajl_status_ok &&
                 yajl_complete_parse(handle) == yajl_status_ok;
    yajl_free(handle);
    if (parser.out_of_memory)
        return ww_error_no_memory();
    if (!whole || !line->values[WW_BATCH_SCHEMA].kind || !line->values[WW_BATCH_TRACE].kind)
        return ww_error_new(WW_ERROR_INPUT, "not a line of `whywait batch`; --merge takes its "
                                            "output, not traces, with one JSON object to a line");
    return check_values(line->values);
}
