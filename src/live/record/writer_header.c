/* What surrounds the records: the header, the attrs and the features.
 *
 * perf keeps the features after the records, where a recorder that dies never gets. So a copy goes
 * before the records too, as pipe mode's FEATURE and TRACING_DATA records, in a gap that perf
 * steps over. */
#include "live/record/writer.h"

#include "live/proc/proc.h"
#include "read/perf_data/file.h"
#include "symbol/table.h"

#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

#define KERNEL_NAME "[kernel.kallsyms]"

static const unsigned features[] = {WW_PERF_FEATURE_TRACING_DATA, WW_PERF_FEATURE_BUILD_IDS,
                                    WW_PERF_FEATURE_RELEASE,      WW_PERF_FEATURE_ARCHITECTURE,
                                    WW_PERF_FEATURE_CPUS,         WW_PERF_FEATURE_COMPRESSED};

struct section {
    uint64_t offset, size;
};

static void put(struct ww_perf_writer *writer, const void *data, size_t size)
{
    if (!WW_VEC_RESERVE(&writer->buffer, writer->buffer.count + size + 1)) {
        writer->out_of_memory = true;
        return;
    }
    memset(writer->buffer.items + writer->buffer.count, 0, size);
    if (data)
        memcpy(writer->buffer.items + writer->buffer.count, data, size);
    writer->buffer.count += size;
}

static void put32(struct ww_perf_writer *writer, uint32_t value)
{
    put(writer, &value, sizeof value);
}

static void put_sized_text(struct ww_perf_writer *writer, const char *text)
{
    uint64_t size = text ? strlen(text) : 0;
    put(writer, &size, sizeof size);
    put(writer, text, (size_t)size);
}

static void put_string(struct ww_perf_writer *writer, const char *text)
{
    size_t length = strlen(text);
    put32(writer, (uint32_t)(length + 64 - length % 64));
    put(writer, text, length);
    put(writer, NULL, 64 - length % 64);
}

/* Sets a number that was put before its value was known. */
static void fill_in(struct ww_perf_writer *writer, size_t at, const void *value, size_t size)
{
    if (!writer->out_of_memory)
        memcpy(writer->buffer.items + at, value, size);
}

static void put_symbol(struct ww_perf_writer *writer, uint64_t address, const char *name)
{
    char line[700];
    put(writer, line, (size_t)snprintf(line, sizeof line, "%" PRIx64 " T %s\n", address, name));
}

/* The functions that the stacks pass through, in the form of /proc/kallsyms. */
static void put_kernel_symbols(struct ww_perf_writer *writer)
{
    const struct ww_map *addresses = &writer->kernel_addresses;
    struct ww_symbol_table table = {0};
    struct ww_map listed = {0};
    if (addresses->count)
        ww_error_destroy(ww_symbols_load_kallsyms(&table, "/proc/kallsyms"));
    for (size_t i = 0; i < 2 * addresses->capacity; i++) {
        const struct ww_map_slot *slot = &addresses->slots[i / 2];
        /* A return address is looked up one byte earlier. */
        const struct ww_symbol *symbol =
            slot->value ? ww_symbol_at(&table, slot->key - i % 2) : NULL;
        if (symbol && !ww_map_get(&listed, symbol->address)) {
            writer->out_of_memory |= !ww_map_put(&listed, symbol->address, 1);
            put_symbol(writer, symbol->address, symbol->name);
        }
    }
    ww_map_deinit(&listed);
    ww_symbols_deinit(&table);
}

static void put_tracing_data(struct ww_perf_writer *writer)
{
    /* These describe the pages of the kernel's own ring, which perf.data does not use. perf wants
     * the fields of the first all the same. */
    static const char *const headers[][2] = {
        {"header_page", "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                        "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
                        "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
                        "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n"},
        {"header_event", ""}};
    const struct ww_capture *capture = writer->capture;
    put(writer, WW_TRACING_MAGIC "0.6", sizeof WW_TRACING_MAGIC + 3);
    put(writer, (uint8_t[]){ww_host_is_big_endian(), sizeof(long)}, 2);
    put32(writer, (uint32_t)getpagesize());
    for (size_t i = 0; i < WW_LENGTH(headers); i++) {
        put(writer, headers[i][0], strlen(headers[i][0]) + 1);
        put_sized_text(writer, headers[i][1]);
    }
    put32(writer, 0);
    uint32_t systems = 0;
    for (size_t i = 0; i < capture->events.count; i++)
        systems += capture->events.items[i].format != NULL;
    put32(writer, systems);
    for (size_t i = 0; i < capture->events.count; i++) {
        const struct ww_capture_event *event = &capture->events.items[i];
        if (!event->format)
            continue;
        put(writer, event->system, strlen(event->system) + 1);
        put32(writer, 1);
        put_sized_text(writer, event->format);
    }
    put32(writer, 0);
    size_t start = writer->buffer.count;
    put_kernel_symbols(writer);
    fill_in(writer, start - 4, &(uint32_t){(uint32_t)(writer->buffer.count - start)}, 4);
    put(writer, NULL, 4 + 8); /* no printk formats, no saved names */
}

static void put_kernel_build_id(struct ww_perf_writer *writer)
{
    enum { MISC_HAS_SIZE = 1 << 15 };
    struct ww_build_id id = ww_build_id_of_running_kernel();
    struct {
        struct perf_event_header header;
        int32_t pid;
        uint8_t bytes[WW_BUILD_ID_SIZE], size, reserved[3];
        char path[64];
    } entry = {{0, PERF_RECORD_MISC_KERNEL | MISC_HAS_SIZE, sizeof entry},
               -1,
               {0},
               id.size,
               {0},
               KERNEL_NAME};
    memcpy(entry.bytes, id.bytes, sizeof id.bytes);
    put(writer, &entry, sizeof entry);
}

static bool has_feature(const struct ww_perf_writer *writer, unsigned feature)
{
    if (feature == WW_PERF_FEATURE_TRACING_DATA)
        return writer->capture->reach <= WW_REACH_TRACEPOINTS;
    if (feature == WW_PERF_FEATURE_BUILD_IDS)
        return writer->capture->stacks;
    return feature != WW_PERF_FEATURE_COMPRESSED || writer->level;
}

static void put_feature(struct ww_perf_writer *writer, unsigned feature)
{
    /* perf unpacks each record into a buffer of this size. zstd holds back at most a block. */
    enum { ZSTD = 1, UNPACKED_ROOM = 512 << 10 };
    struct utsname system = {0};
    uname(&system);
    if (feature == WW_PERF_FEATURE_TRACING_DATA)
        put_tracing_data(writer);
    else if (feature == WW_PERF_FEATURE_BUILD_IDS)
        put_kernel_build_id(writer);
    else if (feature == WW_PERF_FEATURE_CPUS)
        put(writer, (uint32_t[]){writer->capture->cpus, (uint32_t)writer->capture->rings.count}, 8);
    else if (feature == WW_PERF_FEATURE_COMPRESSED)
        put(writer, (uint32_t[]){0, ZSTD, (uint32_t)writer->level, 0, UNPACKED_ROOM}, 20);
    else
        put_string(writer, feature == WW_PERF_FEATURE_RELEASE ? system.release : system.machine);
}

static void put_features_as_records(struct ww_perf_writer *writer)
{
    for (size_t i = 0; i < WW_LENGTH(features); i++) {
        if (!has_feature(writer, features[i]))
            continue;
        size_t start = writer->buffer.count;
        struct {
            struct perf_event_header header;
            union {
                uint64_t feature;
                uint32_t trailing;
            };
        } record = {{WW_PERF_FEATURE, 0, sizeof record}, {features[i]}};
        put(writer, NULL, sizeof record);
        put_feature(writer, features[i]);
        put(writer, NULL, -writer->buffer.count % 8);
        size_t size = writer->buffer.count - start - sizeof record;
        if (features[i] == WW_PERF_FEATURE_TRACING_DATA) {
            record.header.type = WW_PERF_TRACING_DATA;
            record.trailing = (uint32_t)size;
        } else {
            record.header.size += (uint16_t)size;
        }
        fill_in(writer, start, &record, sizeof record);
    }
}

static struct ww_error *write_buffer(struct ww_perf_writer *writer)
{
    size_t size = writer->buffer.count;
    writer->buffer.count = 0;
    return writer->out_of_memory ? ww_error_no_memory()
                                 : ww_perf_write(writer, writer->buffer.items, size);
}

/* Tells readers where this boot put the kernel. */
static struct ww_error *add_kernel_mapping(struct ww_perf_writer *writer)
{
    char text[1 << 16];
    struct ww_symbol_table first = {0};
    FILE *symbols = fopen("/proc/kallsyms", "re");
    if (symbols) {
        ww_error_destroy(
            ww_symbols_parse_kallsyms(&first, text, fread(text, 1, sizeof text, symbols)));
        fclose(symbols);
    }
    uint64_t start = first.kernel_start;
    ww_symbols_deinit(&first);
    struct {
        struct perf_event_header header;
        int32_t pid, tid;
        uint64_t start, size, offset;
        char path[24];
        struct ww_record_trailer trailer;
    } record = {{PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, sizeof record},
                -1,
                0,
                start,
                UINT64_MAX - start,
                start,
                KERNEL_NAME "_text",
                {0}};
    return start ? ww_perf_writer_add(writer, (const uint8_t *)&record, sizeof record) : NULL;
}

struct ww_error *ww_perf_write_opening(struct ww_perf_writer *writer)
{
    enum { ATTR_SIZE = PERF_ATTR_SIZE_VER5, ENTRY_SIZE = ATTR_SIZE + sizeof(struct section) };
    const struct ww_capture *capture = writer->capture;
    struct {
        uint64_t magic, size, entry_size;
        struct section attrs, data, unused;
        uint64_t features[4];
    } header = {.magic = 0x32454c4946524550, /* "PERFILE2" on a little-endian machine */
                .size = sizeof header,
                .entry_size = ENTRY_SIZE};
    put(writer, NULL, sizeof header);
    for (size_t i = 0; i < capture->events.count; i++)
        put(writer, capture->events.items[i].ids.items, capture->events.items[i].ids.count * 8);
    header.attrs = (struct section){writer->buffer.count, capture->events.count * ENTRY_SIZE};
    struct section ids = {sizeof header, 0};
    for (size_t i = 0; i < capture->events.count; i++) {
        ids = (struct section){ids.offset + ids.size, capture->events.items[i].ids.count * 8};
        put(writer, &capture->events.items[i].attr, ATTR_SIZE);
        put(writer, &ids, sizeof ids);
    }
    put_features_as_records(writer);
    header.data.offset = writer->data_start = writer->buffer.count;
    for (size_t i = 0; i < WW_LENGTH(features); i++)
        header.features[0] |= (uint64_t)has_feature(writer, features[i]) << features[i];
    fill_in(writer, 0, &header, sizeof header);
    WW_TRY(write_buffer(writer));
    return capture->call_chains ? add_kernel_mapping(writer) : NULL;
}

struct ww_error *ww_perf_write_closing(struct ww_perf_writer *writer)
{
    enum { DATA_SIZE_AT = 48 };
    uint64_t data_size = writer->size - writer->data_start;
    for (size_t i = 0; i < WW_LENGTH(features); i++)
        put(writer, NULL, has_feature(writer, features[i]) ? sizeof(struct section) : 0);
    for (size_t i = 0, listed = 0; i < WW_LENGTH(features); i++) {
        if (!has_feature(writer, features[i]))
            continue;
        size_t start = writer->buffer.count;
        put_feature(writer, features[i]);
        struct section section = {writer->size + start, writer->buffer.count - start};
        fill_in(writer, listed++ * sizeof section, &section, sizeof section);
    }
    WW_TRY(write_buffer(writer));
    /* The size comes last: until it is there, readers take the file for unfinished. */
    if (fflush(writer->file) != 0 ||
        pwrite(fileno(writer->file), &data_size, sizeof data_size, DATA_SIZE_AT) < 0)
        return ww_error_errno("%s holds the recording, but cannot be finished", writer->path);
    return NULL;
}
