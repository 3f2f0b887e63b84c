/* trace-cmd's files: the kernel's ring buffer pages, read in time order across CPUs. */
#include "read/trace_dat/file.h"

#include <inttypes.h>

enum { PADDING = 29, TIME_EXTEND = 30, TIME_STAMP = 31, DELTA_BITS = 27 };
enum { FIRST_LOOK_PAGES = 512, TYPE_CACHE = 256 };

struct reading {
    struct ww_dat_file file;
    struct ww_stream *stream; /* NULL during the first look */
    uint64_t damaged;
    const struct ww_tracepoint_kind *stack_kind, *marker_kind;
    /* Two instances may have recorded one tracepoint. It is taken from the first to show it. */
    uint32_t owners[WW_TRACEPOINT_KINDS];
    struct type {
        uint32_t id_and_instance;
        bool known;
        const struct ww_tracepoint *layout; /* NULL if its events are skipped */
    } types[TYPE_CACHE];
};

static int probe(const uint8_t *data, size_t size)
{
    size_t length = sizeof WW_TRACING_MAGIC - 1;
    return size >= length && memcmp(data, WW_TRACING_MAGIC, length) == 0 ? 100 : 0;
}

static ww_name function_at(void *context, uint64_t address)
{
    struct ww_dat_file *file = context;
    if (file->kallsyms_text.count)
        ww_error_keep(&file->source->names->error,
                      ww_symbols_parse_kallsyms(&file->kernel, file->kallsyms_text.items,
                                                file->kallsyms_text.count));
    file->kallsyms_text.count = 0;
    const struct ww_symbol *symbol = ww_symbol_at(&file->kernel, address);
    return symbol ? ww_names_add_string(file->source->names, symbol->name) : 0;
}

static ww_stack read_stack(struct ww_dat_file *file, const struct ww_tracepoint *layout,
                           struct ww_cursor record)
{
    struct ww_frame frames[WW_MAX_STACK_FRAMES];
    size_t depth = 0;
    ww_cursor_take(&record, layout->fields[0].offset);
    while (depth < WW_LENGTH(frames)) {
        uint64_t address = ww_cursor_word(&record, file->commit.size);
        if (!address || address == UINT64_MAX || address == UINT32_MAX)
            break;
        frames[depth++] =
            ww_kernel_frame(file->source->names, function_at(file, address - 1), address);
    }
    return ww_stacks_add(file->source->stacks, frames, depth);
}

static inline int64_t time_of(const struct ww_dat_file *file, uint64_t ticks)
{
    int64_t ns =
        file->timebase.denominator ? ww_ticks_ns(file->timebase, ticks) : ww_time_ns(ticks);
    return ww_time_ns((uint64_t)ns + (uint64_t)file->time_offset);
}

static inline void release_held(struct reading *reading, struct ww_dat_buffer *buffer)
{
    if (buffer->holds)
        ww_stream_add(reading->stream, &buffer->held);
    buffer->holds = false;
}

static const struct ww_tracepoint *find_layout(struct reading *reading, uint32_t id,
                                               uint32_t instance)
{
    const struct ww_tracepoint *layout = ww_tracepoints_find(&reading->file.tracepoints, id);
    uint32_t *owner = layout ? &reading->owners[ww_tracepoint_kind_number(layout->kind)] : NULL;
    if (!layout || layout->kind == reading->marker_kind)
        return layout;
    *owner = *owner ? *owner : instance + 1;
    reading->file.source->facts->recorded |= layout->kind->recorded;
    return *owner == instance + 1 || layout->kind == reading->stack_kind ? layout : NULL;
}

static inline void take_record(struct reading *reading, struct ww_dat_buffer *buffer, int64_t time,
                               struct ww_cursor record)
{
    struct ww_dat_file *file = &reading->file;
    uint32_t id = ww_load16(record.at, record.big_endian);
    struct type *type = &reading->types[id % TYPE_CACHE];
    if (WW_UNLIKELY(!type->known || type->id_and_instance != (buffer->instance << 16 | id)))
        *type = (struct type){buffer->instance << 16 | id, true,
                              find_layout(reading, id, buffer->instance)};
    buffer->last_time = time;
    if (WW_UNLIKELY(buffer->holds)) {
        if (type->layout && type->layout->kind == reading->stack_kind)
            buffer->held.stack = read_stack(file, type->layout, record);
        release_held(reading, buffer);
    }
    if (!type->layout)
        return;
    struct ww_event *event = reading->stream ? ww_stream_draft(reading->stream) : &buffer->held;
    ww_event_reset(event, WW_EVENT_DESCRIBE, time, buffer->cpu);
    if (!ww_tracepoint_decode(&file->tracepoints, type->layout, record.at, ww_cursor_left(&record),
                              event) ||
        !reading->stream)
        return;
    if (event->kind != WW_EVENT_SWITCH)
        event->name = (ww_name)ww_map_get(&file->names, (uint64_t)event->tid);
    if (file->source->options->stacks &&
        (event->kind == WW_EVENT_SWITCH || event->kind == WW_EVENT_WAKE)) {
        buffer->held = *event;
        buffer->holds = true;
    } else {
        ww_stream_commit(reading->stream);
    }
}

static void read_page(struct reading *reading, struct ww_dat_buffer *buffer)
{
    struct ww_cursor page = buffer->page;
    uint64_t ticks = buffer->page_ticks;
    bool first = true;
    while (ww_cursor_left(&page) >= 4 && !page.failed) {
        uint32_t head = ww_cursor_u32(&page);
        uint32_t type = page.big_endian ? head >> DELTA_BITS : head & 31;
        uint64_t delta = page.big_endian ? head & ((1U << DELTA_BITS) - 1) : head >> 5;
        if (WW_UNLIKELY(type >= PADDING)) {
            if (type == PADDING && !delta)
                break;
            uint64_t word = ww_cursor_u32(&page);
            if (type == PADDING)
                ww_cursor_take(&page, word - 4);
            else
                delta |= word << DELTA_BITS;
            ticks = type == TIME_STAMP ? (ticks >> 59 << 59) | delta : ticks + delta;
            continue;
        }
        ticks += delta;
        uint64_t size = type ? type * 4 : ((uint64_t)ww_cursor_u32(&page) - 4 + 3) & ~(uint64_t)3;
        struct ww_cursor record = ww_cursor_split(&page, size);
        if (ww_cursor_left(&record) < 2)
            continue;
        take_record(reading, buffer, time_of(&reading->file, ticks), record);
        if (first && reading->stream)
            ww_stream_skip(reading->stream, buffer->last_time);
        first = false;
    }
    if (!first && reading->stream)
        ww_stream_skip(reading->stream, buffer->last_time);
    reading->damaged += page.failed;
}

static void add_loss(struct reading *reading, struct ww_dat_buffer *buffer, uint64_t count)
{
    /* Before a CPU's first event it is unknown anyway, so there only the count matters. */
    struct ww_event loss = ww_event_at(WW_EVENT_LOSS, buffer->last_time, buffer->cpu);
    loss.loss.count = count;
    if (!reading->stream)
        return;
    release_held(reading, buffer);
    ww_stream_add(reading->stream, &loss);
}

/* Moves to the next page, and marks a gap before it while the time of that can still be told. */
static struct ww_error *turn_page(struct reading *reading, struct ww_dat_buffer *buffer)
{
    const uint64_t missed = 1U << 31;
    const uint64_t count_follows = 1U << 30;
    struct ww_dat_file *file = &reading->file;
    while (!ww_cursor_left(&buffer->pages) && ww_cursor_left(&buffer->chunks) &&
           !buffer->chunks.failed) {
        WW_TRY(ww_dat_unpack(file, &buffer->chunks, &buffer->unpacked));
        buffer->pages =
            ww_cursor_over(buffer->unpacked.items, buffer->unpacked.count, file->whole.big_endian);
    }
    struct ww_cursor page = ww_cursor_split(&buffer->pages, buffer->page_size);
    buffer->page_ticks = ww_cursor_u64(&page);
    uint64_t commit = ww_cursor_word(&page, file->commit.size);
    buffer->page_time = page.failed ? INT64_MAX : time_of(file, buffer->page_ticks);
    if (page.failed) {
        /* The other CPUs go on, and this one must not seem to stay as it is. */
        if (file->cut && buffer->data.end == file->whole.end)
            add_loss(reading, buffer, 0);
        release_held(reading, buffer);
        return NULL;
    }
    buffer->page = ww_cursor_split(&page, commit & (count_follows - 1));
    if ((commit & missed) || buffer->page.failed)
        add_loss(reading, buffer,
                 commit & count_follows ? ww_cursor_word(&page, file->commit.size) : 0);
    return NULL;
}

static struct ww_error *read_pages(struct reading *reading, uint64_t most)
{
    struct ww_dat_file *file = &reading->file;
    struct ww_dat_buffer *buffers = file->buffers.items;
    const struct ww_input *input = file->source->input;
    for (size_t i = 0; i < file->buffers.count; i++) {
        struct ww_cursor none = ww_cursor_over(NULL, 0, false);
        buffers[i].pages = buffers[i].packed ? none : buffers[i].data;
        buffers[i].chunks = buffers[i].packed ? buffers[i].data : none;
        ww_cursor_take(&buffers[i].chunks, 4);
        buffers[i].last_time = WW_TIMELESS;
        WW_TRY(turn_page(reading, &buffers[i]));
    }
    while (most--) {
        struct ww_dat_buffer *next = NULL;
        int64_t earliest = INT64_MAX;
        size_t left = 0;
        for (struct ww_dat_buffer *buffer = buffers; buffer < buffers + file->buffers.count;
             buffer++) {
            next = buffer->page_time < (next ? next->page_time : INT64_MAX) ? buffer : next;
            earliest = WW_MIN(earliest, buffer->holds ? buffer->held.time : buffer->page_time);
            left += ww_cursor_left(buffer->packed ? &buffer->chunks : &buffer->pages);
        }
        if (!next)
            break;
        WW_TRY(reading->stream ? ww_stream_promise(reading->stream, earliest - 1) : NULL);
        read_page(reading, next);
        WW_TRY(turn_page(reading, next));
        if (ww_input_mark_read(input, (next->packed ? next->chunks : next->pages).at,
                               next->page_size))
            file->source->done = 1 - (double)left / (double)input->size;
    }
    return NULL;
}

static void warn_of_clock(const struct ww_dat_file *file)
{
    static const char *const not_in_ns[] = {"counter", "uptime", "x86-tsc", "ppc-tb"};
    for (size_t i = 0; file->clock && !file->timebase.denominator && i < WW_LENGTH(not_in_ns); i++)
        if (strcmp(file->clock, not_in_ns[i]) == 0)
            ww_warn(file->source->warnings,
                    "the clock %s does not count nanoseconds, so all times are in its own ticks; "
                    "record with -C mono",
                    file->clock);
}

static struct ww_error *read_file(struct reading *reading)
{
    struct ww_dat_file *file = &reading->file;
    struct ww_source *source = file->source;
    struct ww_state_evidence evidence = {0};
    WW_TRY(ww_dat_read_header(file));
    if (source->options->kallsyms) {
        file->kallsyms_text.count = 0;
        WW_TRY(ww_symbols_load_kallsyms(&file->kernel, source->options->kallsyms));
    }
    ww_input_release(source->input);
    file->tracepoints.evidence = &evidence;
    struct ww_error *error = read_pages(reading, FIRST_LOOK_PAGES);
    file->tracepoints.evidence = NULL;
    WW_TRY(error);
    ww_state_code_settle(&file->tracepoints.states, &evidence, source->facts);
    ww_facts_detail(source->facts, "clock", file->clock);
    warn_of_clock(file);
    reading->stream = source->stream;
    reading->damaged = 0;
    WW_TRY(read_pages(reading, UINT64_MAX));
    if (file->cut)
        ww_warn(source->warnings, "the file is cut short, so some CPUs end early or are missing");
    if (reading->damaged)
        ww_warn(source->warnings, "%" PRIu64 " damaged pages were skipped", reading->damaged);
    return NULL;
}

static struct ww_error *read_trace_dat(struct ww_source *source)
{
    struct reading reading = {
        .file = {.source = source,
                 .whole = ww_cursor_over(source->input->data, source->input->size, false),
                 .codec.file_size = source->input->size},
        .stack_kind = ww_tracepoint_kind_named("kernel_stack", strlen("kernel_stack")),
        .marker_kind = ww_tracepoint_kind_named("print", strlen("print"))};
    struct ww_dat_file *file = &reading.file;
    source->facts->format = "trace.dat";
    source->facts->os = "linux";
    source->facts->advice = "trace-cmd record -e sched -e irq -e block COMMAND";
    ww_tracepoints_init(&file->tracepoints, source->names, false);
    file->tracepoints.function_at = function_at;
    file->tracepoints.context = file;
    struct ww_error *error = read_file(&reading);
    for (size_t i = 0; i < file->buffers.count; i++)
        free(file->buffers.items[i].unpacked.items);
    free(file->buffers.items);
    free(file->kallsyms_text.items);
    ww_symbols_deinit(&file->kernel);
    ww_map_deinit(&file->names);
    ww_codec_deinit(&file->codec);
    ww_tracepoints_deinit(&file->tracepoints);
    return error;
}

const struct ww_reader ww_reader_trace_dat = {"trace.dat", probe, read_trace_dat};
