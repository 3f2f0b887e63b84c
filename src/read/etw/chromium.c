/* The kernel's events inside Chromium's JSON: an array systemTraceEvents.content of objects, each
 * with a payload in base64. */
#include "read/etw/etw.h"

#include "input/lines.h"

#include <yajl/yajl_parse.h>

enum { SECTION = 1, CONTENT = 2, ELEMENT = 4, PIECE = 1 << 20, DEEPEST = 512 };
enum key { GUID, OPCODE, VERSION, CPU, TIME, PAYLOAD, WALL_TIME, TICK, OTHER_KEY };

struct chromium {
    struct ww_etw etw;
    enum { GUESS, PRESCAN, TRANSLATE } pass;
    size_t depth;
    bool in_section, in_content;
    enum key key;
    unsigned present; /* a bit for each key */
    uint64_t numbers[OTHER_KEY];
    bool is_sync;
    uint8_t payload[1 << 16];
    size_t payload_size;
    uint8_t pointer_size;
    uint64_t clock_shift; /* in microseconds, to the clock of the file's own events */
};

static int probe(const uint8_t *data, size_t size)
{
    struct ww_lines lines = ww_lines_over(data, size);
    struct ww_line text = {lines.at, lines.end};
    while (text.at < text.end && *text.at && strchr(" \t\r\n", *text.at))
        text.at++;
    if (!ww_line_take(&text, "{") || !(text.at = ww_line_find(text, "\"systemTraceEvents\"")))
        return 0;
    for (text.at += strlen("\"systemTraceEvents\"");
         text.at < text.end && *text.at && strchr(" \t\r\n:", *text.at);)
        text.at++;
    return ww_line_take(&text, "{") ? 70 : 0;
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

static bool at_field(const struct chromium *reader)
{
    return reader->in_content && reader->depth == ELEMENT && reader->key != OTHER_KEY;
}

static int on_open(void *context)
{
    struct chromium *reader = context;
    if (++reader->depth == ELEMENT) {
        reader->present = 0;
        reader->is_sync = false;
        reader->key = OTHER_KEY;
    }
    return reader->depth < DEEPEST;
}

static int on_close(void *context)
{
    struct chromium *reader = context;
    if (reader->depth-- == ELEMENT && reader->in_content)
        take_element(reader);
    return true;
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
    static const char *const keys[] = {"guid", "op",      "ver",      "cpu",
                                       "ts",   "payload", "walltime", "tick"};
    struct chromium *reader = context;
    struct ww_line key = {(const char *)text, (const char *)text + size};
    if (reader->depth == SECTION)
        reader->in_section = ww_line_is(key, "systemTraceEvents");
    if (reader->depth <= CONTENT)
        reader->in_content =
            reader->depth == CONTENT && reader->in_section && ww_line_is(key, "content");
    for (reader->key = 0; reader->key < OTHER_KEY && !ww_line_is(key, keys[reader->key]);)
        reader->key++;
    return true;
}

static void read_number(struct chromium *reader, const char *text, size_t size, int base)
{
    char digits[24] = "";
    char *end;
    memcpy(digits, text, WW_MIN(size, sizeof digits - 1));
    reader->numbers[reader->key] = strtoull(digits, &end, base);
    reader->present |= (unsigned)(end != digits) << reader->key;
}

static int on_number(void *context, const char *text, size_t size)
{
    if (at_field(context) && ((struct chromium *)context)->key != PAYLOAD)
        read_number(context, text, size, 10);
    return true;
}

static void read_payload(struct chromium *reader, const unsigned char *text, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint32_t bits = 0;
    reader->payload_size = 0;
    for (size_t i = 0; i < size && text[i] != '='; i++) {
        const char *digit = text[i] ? strchr(digits, text[i]) : NULL;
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

static int on_string(void *context, const unsigned char *text, size_t size)
{
    struct chromium *reader = context;
    if (!at_field(reader))
        return true;
    if (reader->key == GUID)
        reader->is_sync = size == strlen("ClockSync") && memcmp(text, "ClockSync", size) == 0;
    if (reader->key == PAYLOAD)
        read_payload(reader, text, size);
    else
        read_number(reader, (const char *)text, size, 16);
    return true;
}

static struct ww_error *parse(struct chromium *reader, yajl_handle parser)
{
    struct ww_source *source = reader->etw.source;
    const uint8_t *data = source->input->data;
    size_t size = source->input->size;
    for (size_t at = (size_t)((const uint8_t *)ww_lines_over(data, size).at - data); at < size;
         at += PIECE) {
        yajl_status status = yajl_parse(parser, data + at, WW_MIN(size - at, PIECE));
        if (status != yajl_status_ok)
            return ww_error_at(at + yajl_get_bytes_consumed(parser), "the JSON is %s",
                               status == yajl_status_error ? "damaged" : "nested too deeply");
        ww_input_release(source->input, at, at + PIECE);
        source->done = (double)at / (double)size;
        WW_TRY(ww_stream_check(source->stream));
    }
    if (reader->depth)
        ww_warn(source->warnings, "the file is cut short; its whole events were read");
    return NULL;
}

static struct ww_error *read_passes(struct chromium *reader)
{
    static const yajl_callbacks callbacks = {.yajl_number = on_number,
                                             .yajl_string = on_string,
                                             .yajl_start_map = on_open,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_close,
                                             .yajl_start_array = on_open,
                                             .yajl_end_array = on_close};
    for (reader->pass = GUESS; reader->pass <= TRANSLATE; reader->pass++) {
        yajl_handle parser = yajl_alloc(&callbacks, NULL, reader);
        if (!parser)
            return ww_error_no_memory();
        yajl_config(parser, yajl_dont_validate_strings, 1);
        yajl_config(parser, yajl_allow_trailing_garbage, 1);
        reader->depth = 0;
        struct ww_error *error = parse(reader, parser);
        yajl_free(parser);
        WW_TRY(error);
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
    free(reader);
    return error;
}

const struct ww_reader ww_reader_etw_json = {"etw-json", probe, read_chromium};
