/* The containers of kdebug, versions 0 to 3, with their maps of threads and CPUs. */
#include "read/kdebug/file.h"

enum { PAGE = 4096, BLOCK_RECORDS = 4096, NAME_SIZE = 20, CPU_ENTRY = 16, V2_HEADER = 288 };

static struct ww_cursor whole_of(const struct ww_kdebug *file)
{
    return ww_cursor_over(file->input->data, file->input->size, false);
}

static uint64_t thread_entry_size(bool wide)
{
    return wide ? 32 : 28;
}

static void read_thread_map(struct ww_kdebug *file, struct ww_cursor map)
{
    struct ww_names *names = file->source->names;
    while (ww_cursor_left(&map) >= thread_entry_size(file->wide)) {
        uint64_t tid = ww_cursor_word(&map, file->wide ? 8 : 4);
        int32_t pid = (int32_t)ww_cursor_u32(&map);
        ww_name name = ww_names_add(names, ww_cursor_take(&map, NAME_SIZE), NAME_SIZE);
        const char *text = name ? ww_names_text(names, name) : "";
        if (!tid || tid > INT64_MAX || pid < 0)
            continue;
        if (pid == 1 && strcmp(text, "kernel_task") == 0)
            pid = 0;
        file->looks_like_arm |= strcmp(text, "SpringBoard") == 0 || strcmp(text, "backboardd") == 0;
        ww_kdebug_check(file, ww_map_put(&file->processes, (uint64_t)pid, 1) &&
                                  (!pid || ww_map_put(&file->user_threads, tid, 1)));
        struct ww_event event = ww_event_at(WW_EVENT_PROCESS_NAME, WW_TIMELESS, WW_NO_CPU);
        ww_event_set_task(&event, (int64_t)tid, pid, name);
        ww_stream_add(file->source->stream, &event);
        event.kind = WW_EVENT_DESCRIBE;
        event.task.name = 0;
        ww_stream_add(file->source->stream, &event);
    }
}

static void read_cpu_map(struct ww_kdebug *file, struct ww_cursor map)
{
    enum { COPROCESSOR = 1, WIDE_ENTRY = 40 };
    ww_cursor_u32(&map);
    uint64_t count = ww_cursor_u32(&map);
    uint64_t size = count && ww_cursor_left(&map) == count * WIDE_ENTRY ? WIDE_ENTRY : CPU_ENTRY;
    for (; count && ww_cursor_left(&map) >= size; count--) {
        const uint8_t *entry = ww_cursor_take(&map, size);
        uint32_t number = ww_load32(entry, false);
        struct ww_kdebug_cpu *cpu = number < WW_MAX_CPUS ? WW_VEC_AT(&file->cpus, number) : NULL;
        if (!cpu)
            continue;
        cpu->coprocessor = ww_load32(entry + 4, false) & COPROCESSOR;
        cpu->active = !cpu->coprocessor;
        file->looks_like_arm |= memcmp(entry + 8, "AP-", 3) == 0;
    }
}

static struct ww_error *add_records(struct ww_kdebug *file, struct ww_cursor records)
{
    size_t size = ww_kdebug_record_size(file);
    if (ww_cursor_left(&records) % size)
        ww_warn(file->source->warnings, "the file is cut short; its whole records were read");
    for (size_t count; (count = WW_MIN(ww_cursor_left(&records) / size, BLOCK_RECORDS));) {
        const uint8_t *start = ww_cursor_take(&records, count * size);
        if (!WW_VEC_PUSH(&file->blocks, (struct ww_kdebug_block){start, records.at, 0}))
            return ww_error_no_memory();
    }
    return NULL;
}

/* The parts of a file of version 0, 1 or 2. */
struct layout {
    struct ww_cursor threads, gap, records;
};

static struct layout lay_out(const struct ww_kdebug *file, uint32_t magic, bool wide)
{
    struct ww_cursor rest = whole_of(file);
    bool has_magic = magic == WW_KDEBUG_V1 || magic == WW_KDEBUG_V2;
    struct ww_cursor header = ww_cursor_split(&rest, magic == WW_KDEBUG_V2 ? V2_HEADER
                                                     : !has_magic          ? 4
                                                     : wide                ? 24
                                                                           : 20);
    ww_cursor_take(&header, has_magic ? 4 : 0);
    struct layout layout = {
        .threads = ww_cursor_split(&rest, ww_cursor_u32(&header) * thread_entry_size(wide))};
    layout.gap =
        ww_cursor_split(&rest, has_magic ? -(size_t)(rest.at - file->input->data) % PAGE : 0);
    layout.records = rest;
    return layout;
}

/* The word size is not recorded, so see which gives records that make sense. */
static int score(struct layout layout, bool wide)
{
    enum { TRIED = 64 };
    int points = 0;
    uint64_t before = 0;
    const uint8_t *at;
    for (int i = 0; i < TRIED && (at = ww_cursor_take(&layout.records, wide ? 64 : 32)); i++) {
        struct ww_kdebug_record record = ww_kdebug_record_at(wide, at);
        bool sound = record.ticks && record.ticks >= before && record.cpu < 128 &&
                     record.id >> 24 && !(wide && ww_load64(at + 56, false));
        points += sound ? 1 + wide : -2 - 2 * wide;
        before = record.ticks;
    }
    return layout.threads.failed ? INT32_MIN : points;
}

static struct ww_error *read_flat_file(struct ww_kdebug *file, uint32_t magic)
{
    struct ww_cursor header = ww_cursor_slice(whole_of(file), 20, 12);
    if (magic == WW_KDEBUG_V2) {
        file->wide = ww_cursor_u32(&header) & 1;
        file->timebase = ww_timebase_of(1000000000, ww_cursor_u64(&header));
    } else {
        file->wide =
            score(lay_out(file, magic, true), true) >= score(lay_out(file, magic, false), false);
    }
    struct layout layout = lay_out(file, magic, file->wide);
    if (layout.records.failed)
        return ww_error_at(
            file->input->size,
            "the file ends inside its map of threads, or that is damaged; copy or record it again");
    if (magic != WW_KDEBUG_V1 && magic != WW_KDEBUG_V2 && score(layout, file->wide) <= 0)
        return ww_error_at(
            0, "not kdebug: it has no known header, and no records where version 0 has them");
    read_thread_map(file, layout.threads);
    if (magic == WW_KDEBUG_V1 && ww_cursor_left(&layout.gap) > 24 &&
        ww_load32(layout.gap.at, false) == WW_KDEBUG_V1)
        read_cpu_map(file, layout.gap);
    return add_records(file, layout.records);
}

static struct ww_error *read_chunks(struct ww_kdebug *file)
{
    enum { CPU_MAP = 0x1c, THREAD_MAP = 0x1d, EVENTS = 0x1e };
    struct ww_cursor rest = whole_of(file);
    ww_cursor_take(&rest, 16);
    uint32_t numerator = ww_cursor_u32(&rest);
    file->timebase = ww_timebase_of(numerator, ww_cursor_u32(&rest));
    ww_cursor_take(&rest, 28);
    file->wide = ww_cursor_u32(&rest) & 1;
    if (rest.failed)
        return ww_error_at(file->input->size, "the file ends inside its header; copy it again");
    while (ww_cursor_left(&rest)) {
        size_t offset = (size_t)(rest.at - file->input->data);
        uint32_t tag = ww_cursor_u32(&rest);
        uint32_t version = ww_cursor_u32(&rest);
        uint64_t size = ww_cursor_u64(&rest);
        if (rest.failed || size > ww_cursor_left(&rest))
            ww_warn(file->source->warnings,
                    "the file is cut short or damaged in the chunk at offset %zu; the whole "
                    "records up to there were read",
                    offset);
        if (rest.failed)
            break;
        struct ww_cursor chunk = ww_cursor_split(&rest, WW_MIN(size, ww_cursor_left(&rest)));
        ww_cursor_take(&rest, WW_MIN(-size % 8, ww_cursor_left(&rest)));
        tag = tag & 0xff ? tag : tag >> 8; /* descriptions differ on which byte has the number */
        if (tag == THREAD_MAP)
            read_thread_map(file, chunk);
        else if (tag == CPU_MAP)
            read_cpu_map(file, chunk);
        else if (tag == EVENTS && version > 1)
            return ww_error_at(offset,
                               "events in a chunk of version %u.%u cannot be read; record with "
                               "`ktrace dump` and no compression",
                               version & 0xffff, version >> 16);
        else if (tag == EVENTS && ww_cursor_take(&chunk, 8))
            WW_TRY(add_records(file, chunk));
    }
    return NULL;
}

static struct ww_error *settle_timebase(struct ww_kdebug *file)
{
    char text[64];
    WW_TRY(ww_read_timebase(file->source->options, &file->timebase));
    bool guessed = !file->timebase.denominator;
    if (guessed) {
        file->timebase =
            file->looks_like_arm ? (struct ww_timebase){125, 3} : (struct ww_timebase){1, 1};
        ww_warn(
            file->source->warnings,
            "the file does not say how long a tick is; guessing %s. Otherwise give --timebase %s",
            file->looks_like_arm ? "125/3 ns, as on Apple's own chips" : "1 ns, as on an Intel Mac",
            file->looks_like_arm ? "1/1" : "125/3, as for Apple's own chips");
    }
    snprintf(text, sizeof text, "%llu/%llu%s", (unsigned long long)file->timebase.numerator,
             (unsigned long long)file->timebase.denominator, guessed ? " (guessed)" : "");
    ww_facts_detail(
        file->source->facts, "timebase",
        ww_names_text(file->source->names, ww_names_add_string(file->source->names, text)));
    return NULL;
}

struct ww_error *ww_kdebug_read_container(struct ww_kdebug *file)
{
    file->input = file->source->input;
    if (ww_kdebug_is_packed(file->input->data, file->input->size)) {
        WW_TRY(ww_kdebug_unpack(file));
        file->input = &file->unpacked;
    }
    struct ww_cursor start = whole_of(file);
    uint32_t magic = ww_cursor_u32(&start);
    WW_TRY(magic == WW_KDEBUG_V3 || magic == WW_KDEBUG_EARLY_V3 ? read_chunks(file)
                                                                : read_flat_file(file, magic));
    return settle_timebase(file);
}
