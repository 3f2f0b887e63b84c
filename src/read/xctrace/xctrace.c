/* The XML of `xctrace export`. A cell is found by its position among the schema's columns, and a
 * value that has occurred before is only a reference to its id. */
#include "read/xctrace/rows.h"

#include "input/lines.h"

#include <expat.h>
#include <strings.h>

#define EXPORT_COMMAND \
    "xctrace export --input NAME.trace --xpath " \
    "'/trace-toc/run[@number=\"1\"]/data/table[@schema=\"thread-state\"]' --output " \
    "thread-state.xml"

enum { DEEPEST = 256, PIECE = 1 << 20, ROW_DEPTH = 3 };
enum column { START, THREAD, STATE, DURATION, PROCESS, CORE, PRIORITY, WAKER, NOTE, COLUMNS };

/* An element, with what its children said. A number that it lacks is WW_NONE. */
struct value {
    int64_t number; /* its content, a thread's tid, or a state */
    int32_t pid;
    ww_name name, process_name;
};
static const struct value nothing = {WW_NONE, WW_NONE, 0, 0};

struct xctrace {
    struct ww_source *source;
    XML_Parser parser;
    struct ww_error *error;
    struct open_element {
        struct value value;
        size_t id;
        bool is_reference;
        bool names_waker; /* it is a sentence whose first thread is the waker */
    } open[DEEPEST + 1];
    size_t depth;
    char text[64];
    size_t text_length;
    WW_VEC(struct value) values; /* by id */

    char other_table[64];
    bool in_table, has_table, in_row;
    size_t indices[COLUMNS], column_count; /* from 1; 0 if the schema lacks that column */
    size_t cell_count;
    struct value cells[COLUMNS];
    struct ww_xctrace_rows rows;
    struct ww_map described;
    uint64_t skipped;
};

static int probe(const uint8_t *data, size_t size)
{
    struct ww_line start = {(const char *)data, (const char *)data + WW_MIN(size, 4096)};
    return ww_line_find(start, "<trace-query-result") || ww_line_find(start, "<trace-toc") ? 65 : 0;
}

static void fail(struct xctrace *reader, struct ww_error *error)
{
    ww_error_keep(&reader->error, error);
    XML_StopParser(reader->parser, XML_FALSE);
}

static const char *attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcmp(*attributes, name) == 0)
            return attributes[1];
    return NULL;
}

/* Names are only in the display text: "NAME (PID)" for a process, and for a thread
 * "NAME (0xTID) (PROCESS, pid: PID)", where some versions leave out the first brackets. */
static ww_name name_in(struct ww_names *names, const char *shown, bool thread)
{
    const char *end = NULL;
    for (const char *at = shown; (at = strstr(at, thread ? "0x" : " (")); at++) {
        const char *after = at + 2 + strspn(at + 2, "0123456789abcdef");
        if (!thread || (!end && (strncmp(after, ") (", 3) == 0 || strncmp(after, " (", 2) == 0)))
            end = at;
    }
    end = end ? end : shown + strlen(shown);
    end -= thread && end > shown && end[-1] == '(';
    while (end > shown && end[-1] == ' ')
        end--;
    return ww_names_add(names, shown, (size_t)(end - shown));
}

static int64_t state_named(const char *name)
{
    static const struct {
        const char *name;
        int state;
    } states[] = {{"Running", WW_RUNNING},     {"Interrupted", WW_INTERRUPTED},
                  {"Runnable", WW_RUNNABLE},   {"Preempted", WW_PREEMPTED},
                  {"Throttled", WW_PREEMPTED}, {"Blocked", WW_SLEEPING},
                  {"Idle", WW_XCTRACE_IDLE},   {"Terminated", WW_EXITED}};
    for (size_t i = 0; i < WW_LENGTH(states); i++)
        if (strcasecmp(name, states[i].name) == 0)
            return states[i].state;
    return WW_UNKNOWN;
}

static void begin_schema(struct xctrace *reader, const char *name)
{
    reader->in_table = name && strcmp(name, "thread-state") == 0;
    reader->has_table |= reader->in_table;
    snprintf(reader->other_table, sizeof reader->other_table, "%s", name ? name : "?");
    memset(reader->indices, 0, sizeof reader->indices);
    reader->column_count = 0;
}

static void on_start(void *context, const char *tag, const char **attributes)
{
    struct xctrace *reader = context;
    if (reader->depth == DEEPEST) {
        fail(reader,
             ww_error_new(WW_ERROR_LIMIT, "elements are nested more than %d deep", DEEPEST));
        return;
    }
    struct open_element *element = &reader->open[++reader->depth];
    const char *reference = attribute(attributes, "ref");
    const char *id = reference ? reference : attribute(attributes, "id");
    const char *shown = attribute(attributes, "fmt");
    *element = (struct open_element){nothing, id ? (size_t)strtoull(id, NULL, 10) : 0, reference,
                                     shown && strstr(shown, "made runnable by")};
    reader->text_length = 0;
    if (reference && element->id < reader->values.count)
        element->value = reader->values.items[element->id];
    else if (shown && strcmp(tag, "thread") == 0)
        element->value.name = name_in(reader->source->names, shown, true);
    else if (shown && strcmp(tag, "process") == 0)
        element->value.process_name = name_in(reader->source->names, shown, false);
    if (reader->depth != ROW_DEPTH)
        return;
    if (strcmp(tag, "schema") == 0)
        begin_schema(reader, attribute(attributes, "name"));
    reader->in_row = reader->in_table && strcmp(tag, "row") == 0;
    reader->cell_count = 0;
    for (size_t i = 0; i < COLUMNS; i++)
        reader->cells[i] = nothing;
}

static void on_text(void *context, const char *text, int length)
{
    struct xctrace *reader = context;
    size_t size = WW_MIN((size_t)length, sizeof reader->text - 1 - reader->text_length);
    memcpy(reader->text + reader->text_length, text, size);
    reader->text_length += size;
}

/* The kernel has a thread "idle #N" for each CPU, which runs when no other does. */
static bool is_idle_thread(const struct xctrace *reader, struct value thread, struct value process)
{
    static const char prefix[] = "idle #";
    const char *name = ww_names_text(reader->source->names, thread.name);
    return (thread.pid == WW_NONE ? process.pid : thread.pid) == 0 && name &&
           strncmp(name, prefix, sizeof prefix - 1) == 0;
}

static void describe(struct xctrace *reader, struct value thread, struct value process)
{
    if (thread.number <= 0 || is_idle_thread(reader, thread, process) ||
        ww_map_get(&reader->described, (uint64_t)thread.number))
        return;
    process = thread.pid == WW_NONE ? process : thread;
    struct ww_event event = ww_event_at(WW_EVENT_PROCESS_NAME, WW_TIMELESS, WW_NO_CPU);
    ww_event_set_task(&event, thread.number, process.pid, process.process_name);
    ww_stream_add(reader->source->stream, &event);
    event.kind = WW_EVENT_DESCRIBE;
    event.task.name = thread.name;
    ww_stream_add(reader->source->stream, &event);
    if (!ww_map_put(&reader->described, (uint64_t)thread.number, 1))
        fail(reader, ww_error_no_memory());
}

static void end_row(struct xctrace *reader)
{
    const struct value *cells = reader->cells;
    int64_t priority = cells[PRIORITY].number;
    int64_t state = cells[STATE].number;
    reader->in_row = false;
    if (cells[START].number < 0 || cells[THREAD].number <= 0 || state < 0 ||
        state > WW_XCTRACE_IDLE || reader->cell_count != reader->column_count) {
        reader->skipped++;
        return;
    }
    describe(reader, cells[THREAD], cells[PROCESS]);
    /* Before the waker had a column of its own, it was only in the note. */
    struct value waker = cells[reader->indices[WAKER] ? WAKER : NOTE];
    describe(reader, waker, nothing);
    struct ww_xctrace_row row = {
        ww_time_ns((uint64_t)cells[START].number),
        ww_time_ns((uint64_t)cells[START].number + (uint64_t)WW_MAX(cells[DURATION].number, 0)),
        cells[THREAD].number,
        is_idle_thread(reader, waker, nothing) ? 0
        : waker.number > 0                     ? waker.number
                                               : WW_NONE,
        cells[CORE].number < 0 ? WW_NO_CPU : ww_cpu_number((uint64_t)cells[CORE].number),
        (int16_t)(priority >= 0 && priority <= UINT8_MAX ? priority : WW_NO_PRIORITY),
        (uint8_t)state,
        is_idle_thread(reader, cells[THREAD], cells[PROCESS])};
    if (!WW_VEC_PUSH(&reader->rows, row))
        fail(reader, ww_error_no_memory());
}

static void add_column(struct xctrace *reader)
{
    static const char *const mnemonics[COLUMNS] = {
        "start",   "thread", "state",    "duration",
        "process", "core",   "priority", "made-runnable-by-thread",
        "note"};
    reader->column_count++;
    for (size_t i = 0; i < COLUMNS; i++)
        if (strcmp(reader->text, mnemonics[i]) == 0)
            reader->indices[i] = reader->column_count;
}

static void on_end(void *context, const char *tag)
{
    struct xctrace *reader = context;
    if (reader->error)
        return;
    struct open_element *element = &reader->open[reader->depth--];
    struct value *value = &element->value;
    struct value *parent = &reader->open[reader->depth].value;
    reader->text[reader->text_length] = 0;
    if (!element->is_reference && strcmp(tag, "thread-state") == 0)
        value->number = state_named(reader->text);
    else if (!element->is_reference && *reader->text >= '0' && *reader->text <= '9' &&
             strcmp(tag, "narrative") != 0)
        value->number = strtoll(reader->text, NULL, 10);
    if (strcmp(tag, "mnemonic") == 0)
        add_column(reader);
    reader->text_length = 0;
    /* Ids count up from 1, so one far ahead is damage and must not cost memory. */
    if (element->id && !element->is_reference && element->id < reader->values.count + 1024) {
        while (reader->values.count <= element->id)
            if (!WW_VEC_PUSH(&reader->values, nothing)) {
                fail(reader, ww_error_no_memory());
                return;
            }
        reader->values.items[element->id] = *value;
    }
    if (strcmp(tag, "tid") == 0)
        parent->number = value->number;
    else if (strcmp(tag, "pid") == 0)
        parent->pid = (int32_t)value->number;
    else if (strcmp(tag, "thread") == 0 && reader->open[reader->depth].names_waker &&
             parent->number == WW_NONE)
        *parent = *value;
    else if (strcmp(tag, "process") == 0 && !reader->open[reader->depth].names_waker)
        *parent = (struct value){parent->number, value->pid, parent->name, value->process_name};
    if (reader->in_row && reader->depth == ROW_DEPTH) {
        reader->cell_count++;
        for (size_t i = 0; i < COLUMNS; i++)
            reader->cells[i] = reader->indices[i] == reader->cell_count ? *value : reader->cells[i];
    } else if (reader->in_row && reader->depth < ROW_DEPTH) {
        end_row(reader);
    }
}

static struct ww_error *parse(struct xctrace *reader)
{
    struct ww_source *source = reader->source;
    const char *data = (const char *)source->input->data;
    size_t size = source->input->size;
    /* xctrace prints a line of its own above the XML when that goes to standard output. */
    const char *root = ww_line_find((struct ww_line){data, data + WW_MIN(size, 4096)}, "<trace-");
    /* Exports of other tables may come first. */
    const char *table =
        ww_line_find((struct ww_line){data, data + size}, "<schema name=\"thread-state\"");
    for (const char *later = root; later && table && later < table;
         later = ww_line_find((struct ww_line){later + 1, table}, "<trace-query-result"))
        root = later;
    size_t start = root ? (size_t)(root - data) : 0;
    for (size_t at = start; at < size; at += PIECE) {
        if (XML_Parse(reader->parser, data + at, (int)WW_MIN(size - at, PIECE), false) !=
            XML_STATUS_OK) {
            WW_TRY(ww_error_take(&reader->error));
            if (XML_GetErrorCode(reader->parser) == XML_ERROR_JUNK_AFTER_DOC_ELEMENT)
                break;
            return ww_error_at(start + (uint64_t)XML_GetCurrentByteIndex(reader->parser),
                               "the XML is damaged: %s",
                               XML_ErrorString(XML_GetErrorCode(reader->parser)));
        }
        ww_input_mark_read(source->input, data + at, PIECE);
        source->done = (double)at / (double)size;
    }
    if (!reader->has_table)
        return ww_error_new(
            WW_ERROR_INPUT,
            "this export holds %s%s, and not the table thread-state; from a System Trace, run: %s",
            *reader->other_table ? "the table " : "only a list of contents", reader->other_table,
            EXPORT_COMMAND);
    if (reader->depth)
        ww_warn(source->warnings, "the file is cut short; its whole rows were read");
    if (reader->skipped)
        ww_warn(source->warnings, "%llu rows without a start, thread or state were skipped",
                (unsigned long long)reader->skipped);
    return ww_xctrace_add_events(&reader->rows, source);
}

static struct ww_error *read_xctrace(struct ww_source *source)
{
    struct xctrace reader = {.source = source, .parser = XML_ParserCreate("UTF-8")};
    if (!reader.parser)
        return ww_error_no_memory();
    source->facts->format = "xctrace";
    source->facts->os = "darwin";
    source->facts->higher_priority_wins = source->facts->partial = true;
    source->facts->recorded = WW_RECORDED_PREEMPTIONS;
    source->facts->advice =
        "xctrace record --template 'System Trace' --all-processes, then " EXPORT_COMMAND;
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader.parser, on_text);
    struct ww_error *error = parse(&reader);
    XML_ParserFree(reader.parser);
    ww_map_deinit(&reader.described);
    free(reader.values.items);
    free(reader.rows.items);
    return error;
}

const struct ww_reader ww_reader_xctrace = {"xctrace", probe, read_xctrace};
