/* .etl files: buffers of one CPU each, in no promised order. A prescan lists them with their times,
 * and they are then read in time order. */
#include "read/etw/etw.h"

enum { BUFFER_HEADER = 72 };
enum { EVENTS_LOST = 0x02, BUFFER_LOST = 0x04, WIDE_CPU = 0x20, COMPRESSED = 0x40 };

struct buffer {
    size_t offset;
    int64_t first, last; /* the times of its records */
    int64_t earliest;    /* of the events in it and in all that follow it */
    /* Who leaves in its first batch of switches, and in that of its CPU's next buffer. */
    int64_t first_leaver, next_leaver;
    uint16_t cpu;
    bool follows_loss, precedes_loss;
};

struct etl {
    struct ww_etw etw; /* first, so that its callbacks can find the rest */
    WW_VEC(struct buffer) buffers;
    WW_VEC(uint8_t) unpacked;
    uint64_t unpacked_total;
    enum { PRESCAN, MARK, TRANSLATE } pass;
};

static int probe(const uint8_t *data, size_t size)
{
    bool matches = size >= 152 && ww_load16(data + 54, false) == 4 &&
                   (data[74] == 1 || data[74] == 2) && data[75] == 0xc0 &&
                   !ww_load16(data + 78, false) &&
                   (ww_load32(data + 148, false) == 4 || ww_load32(data + 148, false) == 8);
    return matches ? 100 : 0;
}

static struct ww_error *read_session(struct etl *etl)
{
    enum { PAYLOAD_AT = 104, COUNTER = 1, SYSTEM_TIME = 2, CYCLES = 3, SECOND = 1000000000 };
    struct ww_etw *etw = &etl->etw;
    struct ww_source *source = etw->source;
    const uint8_t *data = source->input->data;
    if (!probe(data, source->input->size) || source->input->size < PAYLOAD_AT + 280)
        return ww_error_at(0, "the header of this .etl is cut short or damaged");
    const uint8_t *header = data + PAYLOAD_AT;
    const uint8_t *tail = header + (data[74] == 1 ? 248 : 256);
    uint32_t clock = ww_load32(tail + 16, false);
    uint64_t rate = clock == SYSTEM_TIME ? 10000000
                    : clock == CYCLES    ? (uint64_t)ww_load32(header + 52, false) * 1000000
                                         : ww_load64(tail, false);
    etw->timebase = ww_timebase_of(SECOND, rate);
    if (clock > CYCLES || !etw->timebase.denominator)
        return ww_error_at((size_t)(tail - data), "the description of the clock is damaged");
    etw->epoch = clock == SYSTEM_TIME ? 116444736000000000 : 0; /* from 1601 to 1970 */
    uint32_t build = ww_load32(header + 8, false);
    ww_etw_set_build(etw, build);
    source->facts->cpus = ww_load32(header + 12, false);
    source->facts->lost_events += ww_load32(header + 48, false);
    if (ww_load32(tail + 20, false))
        ww_warn(source->warnings,
                "%u buffers of events were lost; record with more or larger buffers",
                ww_load32(tail + 20, false));
    char version[32];
    snprintf(version, sizeof version, "%u.%u.%u", header[4], header[5], build);
    ww_facts_detail(source->facts, "kernel",
                    ww_names_text(source->names, ww_names_add_string(source->names, version)));
    return NULL;
}

/* Reads a record's header. Returns its size, or 0 if it is damaged. The hook is 0 for a record that
 * is not the kernel's. */
static inline size_t read_record(const struct ww_etw *etw, const uint8_t *at, size_t room,
                                 struct ww_etw_record *record)
{
    enum { SYSTEM = 32, COMPACT = 24, PERFINFO = 16, CLASSIC = 48, OTHER = 8, MESSAGE_MARK = 0x90 };
    static const struct {
        uint8_t header_size, pointer_size;
    } kinds[256] = {[0x01] = {SYSTEM, 4},  [0x02] = {SYSTEM, 8},   [0x03] = {COMPACT, 4},
                    [0x04] = {COMPACT, 8}, [0x10] = {PERFINFO, 4}, [0x11] = {PERFINFO, 8},
                    [0x0a] = {CLASSIC, 4}, [0x14] = {CLASSIC, 8},  [0x12] = {OTHER, 4},
                    [0x13] = {OTHER, 8},   [0x0b] = {OTHER, 4},    [0x15] = {OTHER, 8}};
    size_t header = at[3] == MESSAGE_MARK ? OTHER : kinds[at[2]].header_size;
    size_t size = ww_load16(header == OTHER || header == CLASSIC ? at : at + 4, false);
    size_t counters = header == PERFINFO ? 8 * (size_t)((at[1] & 7) + (at[1] >> 7)) : 0;
    record->hook = 0;
    if (!header || size < header + counters || size > room)
        return 0;
    if (header == OTHER)
        return size;
    record->payload = (struct ww_cursor){at + header + counters, at + size, false, false};
    record->pointer_size = kinds[at[2]].pointer_size;
    record->time = ww_etw_time(etw, ww_load64(at + (header == PERFINFO ? 8 : 16), false));
    record->tid = header == PERFINFO ? WW_NONE : (int32_t)ww_load32(at + 8, false);
    record->version = header == CLASSIC ? at[6] : at[0];
    int group = header == CLASSIC ? ww_etw_group(ww_load32(at + 24, false)) : at[7];
    record->hook = (uint16_t)(group > 0 ? group << 8 | (header == CLASSIC ? at[4] : at[6]) : 0);
    return size;
}

static void note_leaver(struct ww_etw *etw, uint16_t cpu, const struct ww_etw_switch *change)
{
    const struct etl *etl = (const struct etl *)etw;
    struct buffer *buffer = &etl->buffers.items[etl->buffers.count - 1];
    (void)cpu;
    buffer->first_leaver = buffer->first_leaver == WW_NONE ? change->from : buffer->first_leaver;
    etw->earliest = WW_MIN(etw->earliest, change->time);
}

static inline void prescan_record(struct etl *etl, struct buffer *buffer,
                                  const struct ww_etw_record *record)
{
    buffer->first = WW_MIN(buffer->first, record->time);
    buffer->last = WW_MAX(buffer->last, record->time);
    if (WW_UNLIKELY(buffer->first_leaver == WW_NONE) &&
        (record->hook == WW_ETW_SWITCH_BATCH || record->hook == WW_ETW_SWITCH)) {
        ww_etw_read_switches(&etl->etw, record, note_leaver);
        ww_etw_end_batch(&etl->etw, record->cpu, WW_NONE, note_leaver);
    }
    ww_etw_prescan(&etl->etw, record);
}

/* Returns false if part of the buffer could not be read. */
static bool read_records(struct etl *etl, struct buffer *buffer, const uint8_t *data, size_t size)
{
    struct ww_etw_record record = {.cpu = buffer->cpu};
    for (size_t at = 0; at + 8 <= size && ww_load32(data + at, false) != UINT32_MAX;) {
        size_t length = read_record(&etl->etw, data + at, size - at, &record);
        if (!length)
            return false;
        ww_prefetch_ahead(data + at, 2048);
        at += (length + 7) & ~(size_t)7;
        if (record.hook && etl->pass == TRANSLATE)
            ww_etw_translate(&etl->etw, &record);
        else if (record.hook && etl->pass == PRESCAN)
            prescan_record(etl, buffer, &record);
        else if (record.hook)
            ww_etw_mark(&etl->etw, &record);
    }
    return true;
}

static struct ww_error *read_buffer(struct etl *etl, struct buffer *buffer)
{
    const struct ww_input *input = etl->etw.source->input;
    const uint8_t *head = input->data + buffer->offset;
    size_t stored = WW_MIN(ww_load32(head, false), input->size - buffer->offset) - BUFFER_HEADER;
    size_t used = ww_load32(head + 48, false) - (size_t)BUFFER_HEADER;
    bool cut = stored + BUFFER_HEADER < ww_load32(head, false);
    bool whole = used <= WW_MAX_BLOCK_BYTES;
    if (whole && (ww_load16(head + 52, false) & COMPRESSED)) {
        WW_TRY(etl->pass == PRESCAN ? ww_check_expansion(input->size, etl->unpacked_total += used)
                                    : NULL);
        if (!WW_VEC_RESERVE(&etl->unpacked, used + 1))
            return ww_error_no_memory();
        whole = ww_xpress_expand(ww_cursor_over(head + BUFFER_HEADER, stored, false),
                                 etl->unpacked.items, used) &&
                read_records(etl, buffer, etl->unpacked.items, used);
    } else if (whole) {
        whole =
            read_records(etl, buffer, head + BUFFER_HEADER, WW_MIN(used, stored)) && used <= stored;
    }
    etl->etw.damaged += !whole && !cut;
    buffer->precedes_loss |= !whole;
    ww_input_mark_read(input, head, BUFFER_HEADER + stored);
    return NULL;
}

static struct ww_error *prescan(struct etl *etl, uint64_t *unreadable, bool *cut)
{
    struct ww_source *source = etl->etw.source;
    const struct ww_input *input = source->input;
    size_t offset = 0;
    while (offset < input->size && input->size - offset >= BUFFER_HEADER) {
        const uint8_t *head = input->data + offset;
        uint32_t size = ww_load32(head, false);
        unsigned flags = ww_load16(head + 52, false);
        if (!size && !ww_load32(head + 48, false)) /* an unfinished file ends in zeros */
            return NULL;
        if (size < BUFFER_HEADER || size > WW_MAX_BLOCK_BYTES)
            return ww_error_at(offset, "a buffer is damaged: it gives its size as %u", size);
        struct buffer found = {
            offset,
            INT64_MAX,
            WW_NONE,
            0,
            WW_NONE,
            WW_NONE,
            ww_cpu_number(flags & WIDE_CPU ? ww_load16(head + 40, false) : head[40]),
            flags & (EVENTS_LOST | BUFFER_LOST),
            false};
        if (!WW_VEC_PUSH(&etl->buffers, found))
            return ww_error_no_memory();
        struct buffer *buffer = &etl->buffers.items[etl->buffers.count - 1];
        etl->etw.earliest = INT64_MAX;
        WW_TRY(read_buffer(etl, buffer));
        ww_etw_end_batch(&etl->etw, buffer->cpu, WW_NONE, note_leaver);
        buffer->earliest = WW_MIN(buffer->first, etl->etw.earliest);
        if (buffer->first == INT64_MAX) {
            *unreadable += buffer->precedes_loss && size <= input->size - offset;
            etl->buffers.count--;
        }
        offset += size;
    }
    if ((*cut = offset != input->size))
        ww_warn(source->warnings, "the file is cut short; some CPUs' last events are missing");
    return NULL;
}

static int by_time(const void *left, const void *right)
{
    const struct buffer *a = left;
    const struct buffer *b = right;
    return a->first != b->first ? WW_COMPARE(a->first, b->first) : WW_COMPARE(a->offset, b->offset);
}

/* Tells each buffer what it must know of those after it. */
static struct ww_error *link_buffers(struct etl *etl, bool cut)
{
    const struct buffer **next = calloc(WW_MAX_CPUS + 1, sizeof *next);
    if (!next)
        return ww_error_no_memory();
    WW_VEC_SORT(&etl->buffers, by_time);
    int64_t earliest = INT64_MAX;
    for (size_t i = etl->buffers.count; i--;) {
        struct buffer *buffer = &etl->buffers.items[i];
        const struct buffer *after = next[buffer->cpu];
        buffer->earliest = earliest = WW_MIN(earliest, buffer->earliest);
        buffer->precedes_loss |= after ? after->follows_loss : cut;
        if (after && !buffer->precedes_loss)
            buffer->next_leaver =
                after->first_leaver == WW_NONE ? after->next_leaver : after->first_leaver;
        next[buffer->cpu] = buffer;
    }
    free(next);
    return NULL;
}

static struct ww_error *translate_buffer(struct etl *etl, struct buffer *buffer)
{
    struct ww_etw *etw = &etl->etw;
    struct ww_stream *stream = etw->source->stream;
    WW_TRY(ww_stream_promise(stream, (etw->floor = buffer->earliest) - 1));
    WW_TRY(read_buffer(etl, buffer));
    ww_etw_end_batch(etw, buffer->cpu, buffer->next_leaver, ww_etw_add_switch);
    struct ww_event loss = ww_event_at(WW_EVENT_LOSS, buffer->last, buffer->cpu);
    if (buffer->precedes_loss && buffer->last < etw->latest)
        ww_stream_add(stream, &loss);
    if (!etw->switches) { /* nothing better says how long the trace is */
        ww_stream_skip(stream, buffer->first);
        ww_stream_skip(stream, buffer->last);
    }
    return NULL;
}

static struct ww_error *read_file(struct etl *etl)
{
    struct ww_etw *etw = &etl->etw;
    uint64_t unreadable = 0;
    bool cut = false;
    WW_TRY(read_session(etl));
    WW_TRY(prescan(etl, &unreadable, &cut));
    WW_TRY(link_buffers(etl, cut));
    ww_etw_settle(etw);
    etl->pass = MARK;
    for (size_t i = 0; ww_etw_wants_marks(etw) && i < etl->buffers.count; i++)
        WW_TRY(read_buffer(etl, &etl->buffers.items[i]));
    ww_etw_sort_marks(etw);
    etw->damaged = unreadable;
    etl->pass = TRANSLATE;
    for (size_t i = 0; i < etl->buffers.count; i++) {
        etw->source->done = (double)i / (double)etl->buffers.count;
        WW_TRY(translate_buffer(etl, &etl->buffers.items[i]));
    }
    return NULL;
}

static struct ww_error *read_etl(struct ww_source *source)
{
    struct etl etl = {.etw.source = source};
    source->facts->format = "etl";
    ww_etw_init(&etl.etw);
    struct ww_error *error = read_file(&etl);
    ww_etw_deinit(&etl.etw);
    free(etl.buffers.items);
    free(etl.unpacked.items);
    return error;
}

const struct ww_reader ww_reader_etl = {"etl", probe, read_etl};
