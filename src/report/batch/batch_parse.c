/* Reads a line that `batch` wrote. Keys that it does not know are skipped. */
#include "report/batch/batch.h"

struct parser {
    struct ww_arena *data;
    struct ww_batch_line *line;
    size_t next_field; /* keys usually come in the order in which they are written */
    bool foreign, out_of_memory;
};

static void keep(struct parser *parser, struct ww_value *slot, const struct ww_value *value)
{
    *slot = *value;
    if (value->kind == WW_VALUE_TEXT) {
        slot->text = ww_arena_text(parser->data, value->text, strlen(value->text));
        parser->out_of_memory |= !slot->text;
    } else if (value->kind == WW_VALUE_LIST) {
        size_t size = value->count * sizeof *value->list;
        void *copy = ww_arena_alloc(parser->data, size + 1);
        slot->list = copy ? memcpy(copy, value->list, size) : NULL;
        parser->out_of_memory |= !copy;
    }
}

static void take_member(void *context, const char *key, const struct ww_value *value)
{
    struct parser *parser = context;
    for (size_t i = 0; i < WW_BATCH_FIELDS; i++) {
        size_t field = parser->next_field++ % WW_BATCH_FIELDS;
        if (strcmp(ww_batch_columns[field].key, key) != 0)
            continue;
        parser->foreign |= !value || (value->kind == WW_VALUE_LIST && field != WW_BATCH_HISTOGRAM);
        if (value)
            keep(parser, &parser->line->values[field], value);
        return;
    }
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

struct ww_error *ww_batch_parse(struct ww_json_reader *json, struct ww_line text,
                                struct ww_arena *data, struct ww_batch_line *line)
{
    struct parser parser = {.data = data, .line = line};
    *line = (struct ww_batch_line){0};
    struct ww_error *error = ww_json_read_object(json, &text, take_member, &parser);
    if (error && ww_error_code(error) != WW_ERROR_INPUT)
        return error;
    bool whole = !error && !parser.foreign && !ww_line_length(ww_line_trim(text));
    ww_error_destroy(error);
    if (parser.out_of_memory)
        return ww_error_no_memory();
    if (!whole || !line->values[WW_BATCH_SCHEMA].kind || !line->values[WW_BATCH_TRACE].kind)
        return ww_error_new(WW_ERROR_INPUT, "not a line of `whywait batch`; --merge takes its "
                                            "output, not traces, with one JSON object to a line");
    return check_values(line->values);
}
