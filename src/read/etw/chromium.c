/* The kernel's events inside Chromium's JSON: an array systemTraceEvents.content of objects, each
 * with a payload in base64. */
#include "read/etw/etw.h"

#include "input/json.h"

enum key { GUID, OPCODE, VERSION, CPU, TIME, PAYLOAD, WALL_TIME, TICK, OTHER_KEY };

struct chromium {
    struct ww_etw etw;
    struct ww_json_reader json;
    enum { GUESS, PRESCAN, TRANSLATE } pass;
    unsigned present; /* a bit for each key */
    uint64_t numbers[OTHER_KEY];
    bool is_sync;
    uint8_t payload[1 << 16];
    size_t payload_size;
    uint8_t pointer_size;
    uint64_t clock_shift; /* in microseconds, to the clock of the file's own events */
};

/* Steps over white space, and then over `mark` if that is next. */
static bool take_mark(struct ww_line *text, const char *mark)
{
    while (text->at < text->end && *text->at && strchr(" \t\r\n", *text->at))
        text->at++;
    return ww_line_take(text, mark);
}

/* Steps to just inside the next object or array that has this key. */
static bool enter(struct ww_line *text, const char *key, const char *bracket)
{
    const char *found = ww_line_find(*text, key);
    text->at = found ? found + strlen(key) : text->end;
    return take_mark(text, ":") && take_mark(text, bracket);
}

static bool enter_section(const uint8_t *data, size_t size, struct ww_line *text)
{
    struct ww_lines lines = ww_lines_over(data, size);
    *text = (struct ww_line){lines.at, lines.end};
    return take_mark(text, "{") && enter(text, "\"systemTraceEvents\"", "{");
}

static int probe(const uint8_t *data, size_t size)
{
    struct ww_line text;
    return enter_section(data, size, &text) ? 70 : 0;
}

/* The file does not say how long a pointer is, but a thread's record betrays it. */
static void guess_pointer_size(struct chromium *reader, const struct ww_etw_record *record)
{
    unsigned life = record->hook - WW_ETW_THREAD;
    if (reader->pointer_size || life < WW_ETW_START || life > WW_ETW_LISTED_LAST ||
        record->version < 2)
        return;
    reader->pointer_size = reader->payload_size >= (record->version == 2 ? 68 : 72) ? 8 : 4;
}

static void take_element(struct chromium *reader)
{
    const uint64_t *numbers = reader->numbers;
    if (reader->is_sync && (reader->present >> WALL_TIME & 3) == 3)
        reader->clock_shift = numbers[TICK] - numbers[WALL_TIME];
    int group = ww_etw_group((uint32_t)numbers[GUID]);
    if (reader->is_sync || !(reader->present & 1U << GUID) || group == WW_NONE)
        return;
    if (~reader->present & ((1U << WALL_TIME) - 1) || numbers[OPCODE] > UINT8_MAX) {
        reader->etw.damaged++;
        return;
    }
    struct ww_etw_record record = {
        ww_ticks_ns((struct ww_timebase){1000, 1}, numbers[TIME] + reader->clock_shift),
        WW_NONE,
        ww_cursor_over(reader->payload, reader->payload_size, false),
        (uint16_t)((unsigned)group << 8 | numbers[OPCODE]),
        ww_cpu_number(numbers[CPU]),
        (uint8_t)WW_MIN(numbers[VERSION], UINT8_MAX),
        reader->pointer_size};
    if (reader->pass == GUESS)
        guess_pointer_size(reader, &record);
    else if (reader->pass == PRESCAN)
        ww_etw_prescan(&reader->etw, &record);
    else
        ww_etw_translate(&reader->etw, &record);
}

static void read_payload(struct chromium *reader, const char *text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint32_t bits = 0;
    reader->payload_size = 0;
    for (size_t i = 0; text[i] && text[i] != '='; i++) {
        const char *digit = strchr(digits, text[i]);
        if (!digit || reader->payload_size == sizeof reader->payload) {
            reader->etw.damaged++;
            return;
        }
        bits = bits << 6 | (uint32_t)(digit - digits);
        if (i % 4)
            reader->payload[reader->payload_size++] = (uint8_t)(bits >> (6 - i % 4 * 2));
    }
    reader->present |= 1U << PAYLOAD;
}

/* A number in a string is hexadecimal. */
static bool read_number(const struct ww_value *value, uint64_t *number)
{
    char *end = NULL;
    if (value->kind == WW_VALUE_TEXT)
        *number = strtoull(value->text, &end, 16);
    else if (value->kind == WW_VALUE_INTEGER)
        *number = (uint64_t)value->integer;
    else if (value->kind == WW_VALUE_REAL && value->real >= 0 && value->real < (double)WW_MAX_TIME)
        *number = (uint64_t)value->real;
    else
        return false;
    return !end || end != value->text;
}

static void take_member(void *context, const char *name, const struct ww_value *value)
{
    static const char *const keys[] = {"guid", "op",      "ver",      "cpu",
                                       "ts",   "payload", "walltime", "tick"};
    struct chromium *reader = context;
    enum key key = 0;
    while (key < OTHER_KEY && strcmp(name, keys[key]) != 0)
        key++;
    if (key == OTHER_KEY || !value)
        return;
    bool is_text = value->kind == WW_VALUE_TEXT;
    if (key == GUID)
        reader->is_sync = is_text && strcmp(value->text, "ClockSync") == 0;
    if (key != PAYLOAD)
        reader->present |= (unsigned)read_number(value, &reader->numbers[key]) << key;
    else if (is_text)
        read_payload(reader, value->text);
}

/* `text` begins inside the array. */
static struct ww_error *read_elements(struct chromium *reader, struct ww_line text)
{
    struct ww_source *source = reader->etw.source;
    for (; !take_mark(&text, "]"); take_mark(&text, ",")) {
        const char *element = text.at;
        reader->present = 0;
        reader->is_sync = false;
        struct ww_error *error = ww_json_read_object(&reader->json, &text, take_member, reader);
        size_t at = (size_t)(text.at - (const char *)source->input->data);
        if (ww_error_code(error) == WW_ERROR_INPUT) {
            struct ww_error *placed =
                text.at == text.end ? NULL : ww_error_at(at, "%s", ww_error_message(error));
            ww_error_destroy(error);
            if (!placed)
                ww_warn(source->warnings, "the file is cut short; its whole events were read");
            return placed;
        }
        WW_TRY(error);
        take_element(reader);
        if (ww_input_mark_read(source->input, element, (size_t)(text.at - element))) {
            source->done = (double)at / (double)source->input->size;
            WW_TRY(ww_stream_check(source->stream));
        }
    }
    return NULL;
}

static struct ww_error *read_passes(struct chromium *reader)
{
    const struct ww_input *input = reader->etw.source->input;
    struct ww_line text;
    if (!enter_section(input->data, input->size, &text) || !enter(&text, "\"content\"", "["))
        return ww_error_at((size_t)(text.at - (const char *)input->data),
                           "the JSON has no array systemTraceEvents.content");
    for (reader->pass = GUESS; reader->pass <= TRANSLATE; reader->pass++) {
        ww_input_release(input);
        WW_TRY(read_elements(reader, text));
        reader->pointer_size = reader->pointer_size ? reader->pointer_size : 8;
        if (reader->pass == PRESCAN)
            ww_etw_settle(&reader->etw);
    }
    return NULL;
}

static struct ww_error *read_chromium(struct ww_source *source)
{
    struct chromium *reader = calloc(1, sizeof *reader);
    if (!reader)
        return ww_error_no_memory();
    reader->etw.source = source;
    source->facts->format = "etw-json";
    ww_etw_init(&reader->etw);
    struct ww_error *error = read_passes(reader);
    ww_etw_deinit(&reader->etw);
    ww_json_reader_deinit(&reader->json);
    free(reader);
    return error;
}

const struct ww_reader ww_reader_etw_json = {"etw-json", probe, read_chromium};
