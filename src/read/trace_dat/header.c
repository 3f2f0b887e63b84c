/* The sections and options of trace.dat. */
#include "read/trace_dat/file.h"

enum option {
    DONE = 0,
    DATE = 1,
    BUFFER = 3,
    CLOCK = 4,
    UNAME = 5,
    OFFSET = 7,
    CPU_COUNT = 8,
    TSC_TO_NS = 14,
    HEADERS = 16,
    FTRACE_FORMATS = 17,
    FORMATS = 18,
    KALLSYMS = 19,
    NAMES = 21,
    TEXT_BUFFER = 22
};
enum { TAG_SIZE = 10, PACKED = 1, MOST_BUFFERS = 4 * WW_MAX_CPUS, MOST_OPTION_SECTIONS = 4096 };

static size_t offset_of(const struct ww_dat_file *file, struct ww_cursor cursor)
{
    return (size_t)WW_MIN((uintptr_t)cursor.at - (uintptr_t)file->whole.at,
                          file->source->input->size);
}

static struct ww_error *damaged(const struct ww_dat_file *file, struct ww_cursor at,
                                const char *part)
{
    return ww_error_at(offset_of(file, at),
                       "the %s is cut short or damaged; copy or record the "
                       "trace again",
                       part);
}

static struct ww_error *refuse_text(void)
{
    return ww_error_new(WW_ERROR_INPUT,
                        "it holds a latency tracer's text; record with `trace-cmd "
                        "record -e sched`, or read the output of `trace-cmd report`");
}

struct ww_error *ww_dat_unpack(struct ww_dat_file *file, struct ww_cursor *from,
                               struct ww_unpacked *to)
{
    size_t offset = offset_of(file, *from);
    uint32_t size = ww_cursor_u32(from);
    ww_cursor_u32(from);
    struct ww_cursor block = ww_cursor_split(from, size);
    to->count = 0;
    return from->failed ? NULL : ww_codec_unpack(&file->codec, block, offset, to);
}

/* What is missing at the file's end is taken for a cut. */
static struct ww_error *add_buffer(struct ww_dat_file *file, struct ww_cursor *entry,
                                   struct ww_dat_buffer buffer)
{
    uint64_t offset = ww_cursor_u64(entry);
    uint64_t size = ww_cursor_u64(entry);
    offset = WW_MIN(offset, ww_cursor_left(&file->whole));
    uint64_t room = ww_cursor_left(&file->whole) - offset;
    if (!size || entry->failed)
        return NULL;
    if (buffer.page_size < 64 || file->buffers.count == MOST_BUFFERS)
        return damaged(file, *entry, "list of buffers");
    file->cut |= size > room;
    /* The size leaves out the count of chunks. */
    buffer.data =
        ww_cursor_slice(file->whole, offset, WW_MIN(WW_MIN(size, room) + 4 * buffer.packed, room));
    buffer.instance = file->instances;
    file->source->facts->cpus = WW_MAX(file->source->facts->cpus, buffer.cpu + 1U);
    return WW_VEC_PUSH(&file->buffers, buffer) ? NULL : ww_error_no_memory();
}

static bool take_tag(struct ww_cursor *cursor, const char *tag)
{
    bool found = ww_cursor_left(cursor) >= TAG_SIZE && memcmp(cursor->at, tag, TAG_SIZE) == 0;
    return found && ww_cursor_take(cursor, TAG_SIZE);
}

static struct ww_error *read_old_buffers(struct ww_dat_file *file, struct ww_cursor list,
                                         uint32_t cpus)
{
    if (take_tag(&list, "latency  "))
        return refuse_text();
    list.failed |= !take_tag(&list, "flyrecord");
    for (uint32_t cpu = 0; cpu < cpus && !list.failed; cpu++)
        WW_TRY(add_buffer(file, &list,
                          (struct ww_dat_buffer){.cpu = ww_cpu_number(cpu),
                                                 .page_size = file->header.page_size}));
    file->instances++;
    return list.failed ? damaged(file, list, "list of buffers") : NULL;
}

static const char *keep(struct ww_dat_file *file, const char *text, size_t size)
{
    return ww_names_text(file->source->names, ww_names_add(file->source->names, text, size));
}

static struct ww_error *read_new_buffers(struct ww_dat_file *file, struct ww_cursor list)
{
    struct ww_cursor section = ww_cursor_slice(file->whole, ww_cursor_u64(&list), 4);
    ww_cursor_u16(&section);
    struct ww_dat_buffer buffer = {.packed = ww_cursor_u16(&section) & PACKED};
    ww_cursor_string(&list);
    const char *clock = ww_cursor_string(&list);
    buffer.page_size = ww_cursor_u32(&list);
    size_t before = file->buffers.count;
    for (uint32_t left = ww_cursor_u32(&list); left && !list.failed; left--) {
        buffer.cpu = ww_cpu_number(ww_cursor_u32(&list));
        WW_TRY(add_buffer(file, &list, buffer));
    }
    if (file->buffers.count > before)
        file->clock = keep(file, clock, strlen(clock));
    file->instances++;
    return list.failed ? damaged(file, list, "list of buffers") : NULL;
}

/* Lines of a tid and its name. */
static struct ww_error *read_names(struct ww_dat_file *file, struct ww_cursor text)
{
    while (ww_cursor_left(&text)) {
        const uint8_t *newline = memchr(text.at, '\n', ww_cursor_left(&text));
        const uint8_t *end = newline ? newline : text.end;
        uint64_t tid = 0;
        for (; text.at < end && *text.at >= '0' && *text.at <= '9'; text.at++)
            tid = tid * 10 + (*text.at - '0');
        ww_name name = end - text.at > 1 ? ww_names_add(file->source->names, text.at + 1,
                                                        (size_t)(end - text.at - 1))
                                         : 0;
        if (tid && name && !ww_map_put(&file->names, tid, name))
            return ww_error_no_memory();
        text.at = newline ? newline + 1 : end;
    }
    return NULL;
}

static struct ww_error *keep_kallsyms(struct ww_dat_file *file, struct ww_cursor text)
{
    size_t size = file->source->options->stacks ? ww_cursor_left(&text) : 0;
    if (!WW_VEC_RESERVE(&file->kallsyms_text, size + 1))
        return ww_error_no_memory();
    memcpy(file->kallsyms_text.items, text.at, file->kallsyms_text.count = size);
    return NULL;
}

static void read_page_layout(struct ww_dat_file *file)
{
    char text[1024] = "";
    struct ww_cursor format = file->header.header_page;
    if (!format.failed)
        memcpy(text, format.at, WW_MIN(ww_cursor_left(&format), sizeof text - 1));
    file->commit = ww_format_field(text, "commit");
}

/* The options that mean the same in both versions. Unknown ones are passed over. */
static void read_option(struct ww_dat_file *file, unsigned id, struct ww_cursor body)
{
    struct ww_facts *facts = file->source->facts;
    char text[256] = "";
    char words[3][128] = {""};
    memcpy(text, body.at, WW_MIN(ww_cursor_left(&body), sizeof text - 1));
    if (id == DATE || id == OFFSET) {
        file->time_offset += strtoll(text, NULL, 0) * (id == DATE ? 1000 : 1);
    } else if (id == CPU_COUNT) {
        unsigned count = ww_cursor_u32(&body);
        facts->cpus = WW_MAX(facts->cpus, count);
    } else if (id == CLOCK && strchr(text, '[')) {
        file->clock = keep(file, strchr(text, '[') + 1, strcspn(strchr(text, '[') + 1, "]"));
    } else if (id == UNAME &&
               sscanf(text, "%*s %127s %127s %127s", words[0], words[1], words[2]) == 3) {
        ww_facts_detail(facts, "kernel", keep(file, words[1], sizeof words[1]));
        ww_facts_detail(facts, "architecture", keep(file, words[2], sizeof words[2]));
        file->tracepoints.calls.architecture = ww_architecture_named(words[2]);
    } else if (id == TSC_TO_NS) {
        uint32_t multiplier = ww_cursor_u32(&body);
        uint32_t shift = ww_cursor_u32(&body);
        file->timebase = ww_timebase_of(multiplier, shift < 64 ? (uint64_t)1 << shift : 0);
    }
}

static struct ww_error *read_version_6(struct ww_dat_file *file)
{
    struct ww_cursor rest = file->whole;
    WW_TRY(ww_tracing_read(&rest, &file->tracepoints, &file->header));
    read_page_layout(file);
    WW_TRY(keep_kallsyms(file, file->header.kallsyms));
    ww_cursor_take(&rest, ww_cursor_u32(&rest));
    WW_TRY(read_names(file, ww_cursor_split(&rest, ww_cursor_u64(&rest))));
    uint32_t cpus = file->source->facts->cpus = ww_cursor_u32(&rest);
    bool has_options = take_tag(&rest, "options  ");
    for (unsigned id; has_options && (id = ww_cursor_u16(&rest)) != DONE;) {
        struct ww_cursor body = ww_cursor_split(&rest, ww_cursor_u32(&rest));
        struct ww_cursor list = file->whole;
        if (id != BUFFER)
            read_option(file, id, body);
        else if (ww_cursor_take(&list, ww_cursor_u64(&body)) && ww_cursor_left(&list))
            WW_TRY(read_old_buffers(file, list, cpus));
        else
            file->cut = true;
    }
    return rest.failed ? damaged(file, rest, "header") : read_old_buffers(file, rest, cpus);
}

/* Finds a section's content, which lasts until `unpacked` is used again. */
static struct ww_error *open_section(struct ww_dat_file *file, uint64_t offset, unsigned id,
                                     struct ww_unpacked *unpacked, struct ww_cursor *content)
{
    struct ww_cursor head = file->whole;
    ww_cursor_take(&head, offset);
    bool matches = ww_cursor_u16(&head) == id;
    bool packed = ww_cursor_u16(&head) & PACKED;
    ww_cursor_u32(&head);
    *content = ww_cursor_split(&head, ww_cursor_u64(&head));
    WW_TRY(matches && packed ? ww_dat_unpack(file, content, unpacked) : NULL);
    if (!matches || content->failed)
        return ww_error_at(WW_MIN(offset, file->source->input->size),
                           "a section is missing or damaged. Version 7 keeps its index at the end, "
                           "so a file that is cut short cannot be read; copy or record it again");
    if (packed)
        *content = ww_cursor_over(unpacked->items, unpacked->count, head.big_endian);
    return NULL;
}

static struct ww_error *read_section(struct ww_dat_file *file, unsigned id, uint64_t offset,
                                     struct ww_unpacked *unpacked)
{
    struct ww_cursor content;
    if (id == KALLSYMS && !file->source->options->stacks)
        return NULL;
    WW_TRY(open_section(file, offset, id, unpacked, &content));
    if (id == HEADERS) {
        ww_tracing_read_headers(&content, &file->header);
        read_page_layout(file);
    } else if (id == FTRACE_FORMATS) {
        WW_TRY(ww_tracing_read_formats(&content, &file->tracepoints));
    } else if (id == FORMATS) {
        WW_TRY(ww_tracing_read_systems(&content, &file->tracepoints));
    } else if (id == KALLSYMS) {
        WW_TRY(keep_kallsyms(file, ww_cursor_split(&content, ww_cursor_u32(&content))));
    } else {
        WW_TRY(read_names(file, ww_cursor_split(&content, ww_cursor_u64(&content))));
    }
    return content.failed ? ww_error_at(offset, "a section is damaged") : NULL;
}

static struct ww_error *read_option_sections(struct ww_dat_file *file, uint64_t offset,
                                             struct ww_unpacked unpacked[2])
{
    uint32_t sections_read = 0; /* a bit for each id */
    for (unsigned count = 0; offset; count++) {
        struct ww_cursor options;
        WW_TRY(open_section(file, offset, DONE, &unpacked[0], &options));
        for (unsigned id = 1; id != DONE;) {
            id = ww_cursor_u16(&options);
            struct ww_cursor body = ww_cursor_split(&options, ww_cursor_u32(&options));
            if (options.failed || count == MOST_OPTION_SECTIONS)
                return ww_error_at(offset, "the options are damaged");
            if (id == DONE) {
                uint64_t next = ww_cursor_u64(&body);
                if (next && next <= offset)
                    return ww_error_at(offset, "the options are damaged: they lead in a circle");
                offset = next;
            } else if (id == BUFFER) {
                WW_TRY(read_new_buffers(file, body));
            } else if (id == TEXT_BUFFER) {
                return refuse_text();
            } else if (((id >= HEADERS && id <= KALLSYMS) || id == NAMES) &&
                       !(sections_read >> id & 1)) {
                sections_read |= 1U << id;
                WW_TRY(read_section(file, id, ww_cursor_u64(&body), &unpacked[1]));
            } else {
                read_option(file, id, body);
            }
        }
    }
    return NULL;
}

static struct ww_error *read_version_7(struct ww_dat_file *file, struct ww_cursor rest)
{
    const char *method = ww_cursor_string(&rest);
    ww_cursor_string(&rest);
    uint64_t options = ww_cursor_u64(&rest);
    if (rest.failed)
        return damaged(file, rest, "header");
    if (strcmp(method, "zstd") != 0 && strcmp(method, "zlib") != 0 && strcmp(method, "none") != 0)
        return ww_error_new(WW_ERROR_INPUT,
                            "its compression, %.20s, is not known; change it with "
                            "`trace-cmd convert --compression zstd`",
                            method);
    file->codec.method = strcmp(method, "zlib") == 0 ? WW_CODEC_ZLIB : WW_CODEC_ZSTD;
    struct ww_unpacked unpacked[2] = {0};
    struct ww_error *error = read_option_sections(file, options, unpacked);
    free(unpacked[0].items);
    free(unpacked[1].items);
    return error;
}

struct ww_error *ww_dat_read_header(struct ww_dat_file *file)
{
    struct ww_cursor rest = file->whole;
    ww_tracing_read_start(&rest, &file->header);
    if (rest.failed)
        return damaged(file, rest, "header");
    file->tracepoints.big_endian = file->whole.big_endian = rest.big_endian;
    if (strcmp(file->header.version, "6") != 0 && strcmp(file->header.version, "7") != 0)
        return ww_error_at(sizeof WW_TRACING_MAGIC - 1,
                           "version %.20s of trace.dat is not known; change it with `trace-cmd "
                           "convert --file-version 7`",
                           file->header.version);
    WW_TRY(*file->header.version == '6' ? read_version_6(file) : read_version_7(file, rest));
    if (file->commit.offset != 8 || (file->commit.size != 4 && file->commit.size != 8))
        return damaged(file, rest, "description of a page");
    uint64_t listed = 0;
    for (size_t i = 0; i < file->buffers.count; i++)
        listed += ww_cursor_left(&file->buffers.items[i].data);
    /* Buffers that overlap would multiply the work. */
    return listed / 2 > ww_cursor_left(&file->whole) ? damaged(file, rest, "list of buffers")
                                                     : NULL;
}
