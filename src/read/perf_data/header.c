/* The header, attrs and features of perf.data. */
#include "read/perf_data/file.h"

enum {
    FEATURES_AT = 72,
    FILE_HEADER_SIZE = 104,
    PIPE_HEADER_SIZE = 16,
    SECTION_SIZE = 16,
    SMALLEST_ATTR = 64
};
enum {
    SAMPLE_IP = 0x1,
    SAMPLE_TID = 0x2,
    SAMPLE_TIME = 0x4,
    SAMPLE_ADDR = 0x8,
    SAMPLE_READ = 0x10,
    SAMPLE_CALLCHAIN = 0x20,
    SAMPLE_ID = 0x40,
    SAMPLE_CPU = 0x80,
    SAMPLE_PERIOD = 0x100,
    SAMPLE_STREAM_ID = 0x200,
    SAMPLE_RAW = 0x400,
    SAMPLE_BRANCHES = 0x800,
    SAMPLE_USER_REGISTERS = 0x1000,
    SAMPLE_USER_STACK = 0x2000,
    SAMPLE_IDENTIFIER = 0x10000,
};

/* Where the next field of 8 bytes lies if the attr has it, otherwise 0. */
static uint16_t next_field(const struct ww_perf_attr *attr, uint64_t field, uint16_t *next)
{
    if (!(attr->sample_type & field))
        return 0;
    *next += 8;
    return *next - 8;
}

static void lay_out(struct ww_perf_attr *attr)
{
    uint16_t next = WW_PERF_RECORD_HEADER;
    uint16_t identifier = next_field(attr, SAMPLE_IDENTIFIER, &next);
    attr->address_at = next_field(attr, SAMPLE_IP, &next);
    attr->tid_at = next_field(attr, SAMPLE_TID, &next);
    attr->time_at = next_field(attr, SAMPLE_TIME, &next);
    next_field(attr, SAMPLE_ADDR, &next);
    uint16_t id = next_field(attr, SAMPLE_ID, &next);
    attr->id_at = identifier ? identifier : id;
    next_field(attr, SAMPLE_STREAM_ID, &next);
    attr->cpu_at = next_field(attr, SAMPLE_CPU, &next);
    next_field(attr, SAMPLE_PERIOD, &next);
    attr->fixed_size = next;
    attr->has_read = attr->sample_type & SAMPLE_READ;
    attr->has_callchain = attr->sample_type & SAMPLE_CALLCHAIN;
    attr->has_raw = attr->sample_type & SAMPLE_RAW;
    if (!attr->has_trailer)
        return;

    next = 8;
    identifier = next_field(attr, SAMPLE_IDENTIFIER, &next);
    attr->cpu_back = next_field(attr, SAMPLE_CPU, &next);
    next_field(attr, SAMPLE_STREAM_ID, &next);
    id = next_field(attr, SAMPLE_ID, &next);
    attr->id_back = identifier ? identifier : id;
    attr->time_back = next_field(attr, SAMPLE_TIME, &next);
    attr->tid_back = next_field(attr, SAMPLE_TID, &next);
    attr->trailer_size = next - 8;
}

/* The flags are a C bit-field, which a big-endian compiler fills from each byte's top. */
static bool attr_flag(const uint8_t *flags, unsigned bit, bool big_endian)
{
    return flags[bit / 8] >> (big_endian ? 7 - bit % 8 : bit % 8) & 1;
}

static void classify(struct ww_perf_attr *attr)
{
    enum { HARDWARE, SOFTWARE };
    enum { CYCLES = 0, REFERENCE_CYCLES = 9 };
    enum { CPU_CLOCK, TASK_CLOCK, BPF_OUTPUT = 10 };
    uint32_t event = (uint32_t)attr->config; /* the upper half names one kind of core */
    bool is_software = attr->type == SOFTWARE;
    attr->is_profile = (is_software && (event == CPU_CLOCK || event == TASK_CLOCK)) ||
                       (attr->type == HARDWARE && (event == CYCLES || event == REFERENCE_CYCLES));
    attr->is_summary = is_software && event == BPF_OUTPUT;
}

/* `rest` follows the attr's flags. Old attrs end before these fields. */
static void read_user_fields(struct ww_perf_attr *attr, struct ww_cursor rest)
{
    ww_cursor_take(&rest, 24);
    uint64_t branch_type = ww_cursor_u64(&rest);
    uint64_t registers = ww_cursor_u64(&rest);
    if (attr->sample_type & SAMPLE_BRANCHES)
        attr->branch_type = branch_type | 1;
    if ((attr->sample_type & SAMPLE_USER_REGISTERS) && (attr->sample_type & SAMPLE_USER_STACK))
        attr->user_registers = registers;
}

struct ww_error *ww_perf_add_attr(struct ww_perf_file *file, struct ww_cursor bytes,
                                  struct ww_cursor ids)
{
    enum { SOFTWARE = 1, ALL_FAULTS = 2, MINOR_FAULTS = 5, MAJOR_FAULTS = 6 };
    enum {
        FLAG_FREQUENCY = 10,
        FLAG_SAMPLE_ID_ALL = 18,
        FLAG_CONTEXT_SWITCH = 26,
        MOST_ATTRS = 65536
    };
    struct ww_perf_attr attr = {.type = ww_cursor_u32(&bytes)};
    ww_cursor_u32(&bytes);
    attr.config = ww_cursor_u64(&bytes);
    uint64_t period = ww_cursor_u64(&bytes);
    attr.sample_type = ww_cursor_u64(&bytes);
    attr.read_format = ww_cursor_u64(&bytes);
    const uint8_t *flags = ww_cursor_take(&bytes, 8);
    if (!flags || ids.failed || file->attrs.count == MOST_ATTRS)
        return ww_error_new(WW_ERROR_INPUT, "the description of recorded event %zu is damaged",
                            file->attrs.count + 1);
    attr.has_trailer = attr_flag(flags, FLAG_SAMPLE_ID_ALL, file->big_endian);
    attr.switch_records = attr_flag(flags, FLAG_CONTEXT_SWITCH, file->big_endian);
    attr.skips_events = period > 1 || attr_flag(flags, FLAG_FREQUENCY, file->big_endian);
    attr.is_fault =
        attr.type == SOFTWARE && period && !attr.skips_events &&
        (attr.config == ALL_FAULTS || attr.config == MINOR_FAULTS || attr.config == MAJOR_FAULTS);
    lay_out(&attr);
    classify(&attr);
    read_user_fields(&attr, bytes);
    if (!WW_VEC_PUSH(&file->attrs, attr))
        return ww_error_no_memory();
    while (ww_cursor_left(&ids) >= 8)
        if (!ww_map_put(&file->attr_by_id, ww_cursor_u64(&ids), file->attrs.count))
            return ww_error_no_memory();
    return NULL;
}

static const char *feature_string(struct ww_perf_file *file, struct ww_cursor content)
{
    struct ww_names *names = file->source->names;
    struct ww_cursor text = ww_cursor_split(&content, ww_cursor_u32(&content));
    return ww_names_text(names, ww_names_add(names, text.at, ww_cursor_left(&text)));
}

/* As against in a buffer of unpacked records, which will be overwritten. */
static bool is_in_input(const struct ww_perf_file *file, struct ww_cursor part)
{
    const struct ww_input *input = file->source->input;
    return (uintptr_t)part.at - (uintptr_t)input->data < input->size;
}

static struct ww_error *read_formats(struct ww_perf_file *file, struct ww_cursor content)
{
    struct ww_tracing_header header;
    WW_TRY(ww_tracing_read(&content, &file->tracepoints, &header));
    file->has_formats = true;
    if (is_in_input(file, header.kallsyms))
        file->kallsyms = header.kallsyms;
    return content.failed ? ww_error_new(WW_ERROR_INPUT, "the tracepoint formats are damaged")
                          : NULL;
}

static void take_architecture(struct ww_perf_file *file, const char *machine)
{
    ww_facts_detail(file->source->facts, "architecture", machine);
    file->tracepoints.calls.architecture = ww_architecture_named(machine);
}

static struct ww_error *read_feature(struct ww_perf_file *file, uint64_t feature,
                                     struct ww_cursor content)
{
    struct ww_facts *facts = file->source->facts;
    if (feature == WW_PERF_FEATURE_TRACING_DATA && ww_cursor_left(&content))
        return read_formats(file, content);
    if (feature == WW_PERF_FEATURE_RELEASE)
        ww_facts_detail(facts, "kernel", file->release = feature_string(file, content));
    else if (feature == WW_PERF_FEATURE_ARCHITECTURE)
        take_architecture(file, feature_string(file, content));
    else if (feature == WW_PERF_FEATURE_BUILD_IDS && is_in_input(file, content))
        file->build_ids = content;
    else if (feature == WW_PERF_FEATURE_CPUS)
        facts->cpus = ww_cursor_u32(&content);
    else if (feature == WW_PERF_FEATURE_DIRECTORY)
        file->directory_mode = true;
    else if (feature == WW_PERF_FEATURE_SIMPLEPERF_META)
        facts->os = "android";
    return NULL;
}

struct ww_error *ww_perf_read_meta_record(struct ww_perf_file *file, uint32_t type,
                                          struct ww_cursor body)
{
    if (type == WW_PERF_TRACING_DATA)
        return read_formats(file, body);
    if (type == WW_PERF_SIMPLEPERF_TRACING_DATA)
        return read_formats(file, ww_cursor_split(&body, ww_cursor_u32(&body)));
    if (type == WW_PERF_FEATURE) {
        uint64_t feature = ww_cursor_u64(&body);
        return read_feature(file, feature, body);
    }
    if (type != WW_PERF_ATTR || !file->pipe_mode)
        return NULL;
    struct ww_cursor size = ww_cursor_slice(body, 4, 4);
    struct ww_cursor attr = ww_cursor_split(&body, ww_cursor_u32(&size));
    return ww_perf_add_attr(file, attr, body);
}

static struct ww_error *at_offset(uint64_t offset, struct ww_error *error)
{
    char place[32];
    snprintf(place, sizeof place, "offset %llu", (unsigned long long)offset);
    return ww_error_within(place, error);
}

/* Follows an offset and size pair. */
static struct ww_cursor section(struct ww_cursor whole, struct ww_cursor *pair, uint64_t *offset)
{
    *offset = ww_cursor_u64(pair);
    struct ww_cursor content = ww_cursor_slice(whole, *offset, ww_cursor_u64(pair));
    content.failed |= pair->failed;
    return content;
}

/* Sets `*complete` to whether all that the bitmap promises were there. */
static struct ww_error *read_features(struct ww_perf_file *file, struct ww_cursor whole,
                                      struct ww_cursor bitmap, bool *complete)
{
    struct ww_cursor table =
        ww_cursor_slice(whole, file->records.end, ww_cursor_left(&whole) - file->records.end);
    uint64_t word = 0;
    for (unsigned feature = 0; feature < WW_PERF_FEATURE_COUNT; feature++, word >>= 1) {
        if (feature % 64 == 0)
            word = ww_cursor_u64(&bitmap);
        if (!(word & 1))
            continue;
        uint64_t offset;
        struct ww_cursor content = section(whole, &table, &offset);
        *complete &= !content.failed;
        if (!content.failed)
            WW_TRY(at_offset(offset, read_feature(file, feature, content)));
    }
    return NULL;
}

/* whywait's recorder puts a copy of the features between the attrs and the records. */
static struct ww_error *read_early_features(struct ww_perf_file *file, struct ww_cursor gap)
{
    for (;;) {
        uint32_t type = ww_cursor_u32(&gap);
        ww_cursor_u16(&gap);
        struct ww_cursor body =
            ww_cursor_split(&gap, (uint64_t)ww_cursor_u16(&gap) - WW_PERF_RECORD_HEADER);
        if (type == WW_PERF_TRACING_DATA)
            body = ww_cursor_split(&gap, ww_cursor_u32(&body));
        if (gap.failed || (type != WW_PERF_TRACING_DATA && type != WW_PERF_FEATURE))
            return NULL;
        /* The later formats come with the kernel's symbols. */
        if (type != WW_PERF_TRACING_DATA || !file->has_formats)
            WW_TRY(ww_perf_read_meta_record(file, type, body));
    }
}

struct ww_error *ww_perf_read_header(struct ww_perf_file *file)
{
    const struct ww_input *input = file->source->input;
    struct ww_cursor whole = ww_cursor_over(input->data, input->size, file->big_endian);
    struct ww_cursor header = whole;
    ww_cursor_take(&header, 8);
    uint64_t header_size = ww_cursor_u64(&header);
    file->pipe_mode = header_size == PIPE_HEADER_SIZE;
    file->records = (struct ww_perf_span){input, PIPE_HEADER_SIZE, input->size, false};
    if (file->pipe_mode)
        return NULL;
    if (input->size < FILE_HEADER_SIZE)
        return ww_error_at(input->size, "the file ends inside its header; copy or record it again");
    if (header_size != FILE_HEADER_SIZE)
        return ww_error_at(8, "the header is damaged: it gives its size as %llu",
                           (unsigned long long)header_size);

    uint64_t entry_size = ww_cursor_u64(&header);
    uint64_t offset;
    struct ww_cursor attrs = section(whole, &header, &offset);
    if (attrs.failed || entry_size < SMALLEST_ATTR + SECTION_SIZE ||
        ww_cursor_left(&attrs) % entry_size)
        return ww_error_at(16, "the list of recorded events is cut short or damaged");
    for (uint64_t id_bytes = 0; ww_cursor_left(&attrs); offset += entry_size) {
        uint64_t ids_offset;
        struct ww_cursor attr = ww_cursor_split(&attrs, entry_size - SECTION_SIZE);
        struct ww_cursor ids = section(whole, &attrs, &ids_offset);
        id_bytes += ww_cursor_left(&ids);
        ids.failed |= id_bytes > input->size;
        WW_TRY(at_offset(offset, ww_perf_add_attr(file, attr, ids)));
    }

    uint64_t start = ww_cursor_u64(&header);
    uint64_t size = ww_cursor_u64(&header);
    if (start < FILE_HEADER_SIZE || start > input->size)
        return ww_error_at(
            40, "the file is cut short or damaged: its events should begin at offset %llu",
            (unsigned long long)start);
    file->records.start = (size_t)start;
    /* A recorder that was killed never wrote the size, nor the features. */
    bool in_folder =
        input->folder ||
        ww_load64(input->data + FEATURES_AT, file->big_endian) >> WW_PERF_FEATURE_DIRECTORY & 1;
    file->records.cut = size > input->size - start || (size == 0 && !in_folder);
    bool complete = !file->records.cut;
    if (complete) {
        file->records.end = (size_t)(start + size);
        ww_cursor_take(&header, SECTION_SIZE);
        WW_TRY(read_features(file, whole, header, &complete));
    }
    if (!complete && !file->records.cut)
        ww_warn(file->source->warnings,
                "the file is cut short or damaged after its events, all of which were read; "
                "facts about the machine may be missing");
    return !complete && offset < start
               ? read_early_features(file, ww_cursor_slice(whole, offset, start - offset))
               : NULL;
}
