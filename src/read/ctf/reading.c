/* Starts the process that decodes a trace, and takes its records. */
#include "base/file.h"
#include "base/isolated.h"
#include "base/text.h"
#include "input/folder.h"
#include "read/ctf/ctf.h"
#include "read/ctf/events.h"
#include "read/ctf/magic.h"

/* The first block is also searched for what prev_state means, so it holds thousands of switches. */
enum { FIRST_BLOCK = 4 << 20, LATER_BLOCK = 64 << 10 };

struct reading {
    struct ww_ctf ctf;
    struct ww_isolated *child;
    uint8_t *block;
    struct ww_cursor left;        /* of the block */
    int64_t settled, latest;      /* times; `latest` is WW_NONE before the first event */
    enum ww_ctf_record_type last; /* the type of the last record */
    struct ww_words failure;
    bool only_version_1;
    char folder[WW_PATH_SIZE];
};

static bool next_record(struct ww_cursor *records, struct ww_ctf_record *record,
                        struct ww_cursor *body)
{
    struct ww_cursor rest = *records;
    const uint8_t *header = ww_cursor_take(&rest, sizeof *record);
    if (!header)
        return false;
    memcpy(record, header, sizeof *record);
    *body = ww_cursor_split(&rest, record->size);
    if (!rest.failed)
        *records = rest;
    return !rest.failed;
}

/* False at the end. */
static bool read_block(struct reading *reading, size_t size)
{
    size_t kept = ww_cursor_left(&reading->left);
    memmove(reading->block, reading->left.at, kept);
    size_t added = ww_isolated_read(reading->child, reading->block + kept, size - kept);
    reading->left = ww_cursor_over(reading->block, kept + added, ww_host_is_big_endian());
    return added;
}

static void take_records(struct reading *reading)
{
    struct ww_ctf_record record;
    for (struct ww_cursor body; next_record(&reading->left, &record, &body);) {
        reading->last = record.type;
        if (record.type == WW_CTF_SETTING || record.type == WW_CTF_CLASS) {
            ww_ctf_declare(&reading->ctf, &record, body);
        } else if (record.type == WW_CTF_ONLY_VERSION_1) {
            reading->only_version_1 = true;
        } else if (record.type == WW_CTF_FAILURE) {
            ww_cursor_u8(&body);
            reading->failure = ww_say_name(ww_cursor_string(&body));
        } else {
            ww_ctf_translate(&reading->ctf, &record, body);
        }
        if (record.type == WW_CTF_EVENT) {
            reading->latest = record.time;
            reading->settled = record.settled ? record.time : reading->settled;
        }
    }
}

/* Tries the first block, and then starts again with the meaning of prev_state that it shows. */
static void settle_states(struct reading *reading)
{
    struct ww_ctf *ctf = &reading->ctf;
    struct ww_cursor start = reading->left;
    struct ww_state_evidence evidence = {0};
    ctf->tracepoints.evidence = &evidence;
    take_records(reading);
    ctf->tracepoints.evidence = NULL;
    ww_state_code_settle(&ctf->tracepoints.states, &evidence, ctf->source->facts);
    ctf->classes.count = 0;
    reading->left = start;
    reading->settled = 0;
}

static struct ww_error *conclude(const struct reading *reading)
{
    const char *why =
        reading->last == WW_CTF_FAILURE ? reading->failure.text : "it crashed or made no progress";
    if (reading->last == WW_CTF_END)
        return NULL;
    if (reading->last == WW_CTF_NO_LIBRARY)
        return ww_error_new(WW_ERROR_SYSTEM, "this is a CTF trace, and reading one needs "
                                             "libbabeltrace2 with its plugins; install that");
    const struct ww_input *metadata = reading->ctf.source->input;
    if (reading->only_version_1 && ww_is_ctf2_metadata(metadata->data, metadata->size))
        return ww_error_new(
            WW_ERROR_SYSTEM,
            "this is a CTF 2 trace, and the libbabeltrace2 here reads only CTF 1.8; "
            "install its release 2.1 or later, or record with: lttng create "
            "--trace-format=ctf-1.8");
    if (reading->latest == WW_NONE)
        return ww_error_new(WW_ERROR_INPUT,
                            "the CTF trace is damaged or cut short, so copy it again "
                            "(libbabeltrace2: %s)",
                            why);
    ww_warn(reading->ctf.source->warnings,
            "the CTF trace is damaged, and was read up to %s (libbabeltrace2: %s)",
            ww_say_time(reading->latest).text, why);
    return NULL;
}

/* LTTng puts CTF 2's metadata in packets, which libbabeltrace2 2.1.1 refuses. */
static bool needs_unpacking(const struct ww_input *metadata)
{
    return ww_ctf_begins_with(metadata->data, metadata->size, WW_CTF_METADATA_MAGIC) &&
           ww_is_ctf2_metadata(metadata->data, metadata->size);
}

/* Returns the size of the text, which ends before the first packet that is not whole. */
static size_t unpack_metadata(const struct ww_input *metadata, uint8_t *text)
{
    enum { CONTENT_BITS_AT = 24, PACKET_BITS_AT = 28, HEADER = 37 };
    bool big_endian = ww_load32(metadata->data, true) == WW_CTF_METADATA_MAGIC;
    size_t used = 0;
    for (size_t at = 0; at + HEADER <= metadata->size;) {
        const uint8_t *packet = metadata->data + at;
        size_t content = ww_load32(packet + CONTENT_BITS_AT, big_endian) / 8;
        size_t size = ww_load32(packet + PACKET_BITS_AT, big_endian) / 8;
        if (content < HEADER || content > size || content > metadata->size - at)
            break;
        memcpy(text + used, packet + HEADER, content - HEADER);
        used += content - HEADER;
        at += size;
    }
    return used;
}

static struct ww_error *write_metadata(const struct ww_input *metadata, const char *folder)
{
    if (!needs_unpacking(metadata))
        return ww_scratch_folder_add(folder, "metadata", metadata->data, metadata->size);
    uint8_t *text = malloc(metadata->size);
    struct ww_error *error =
        text ? ww_scratch_folder_add(folder, "metadata", text, unpack_metadata(metadata, text))
             : ww_error_no_memory();
    free(text);
    return error;
}

static struct ww_error *link_streams(const char *from, const char *folder)
{
    struct ww_arena arena = {0};
    struct ww_paths paths = {0};
    struct ww_error *error = ww_folder_push_entries(from, &arena, &paths);
    for (size_t i = 0; !error && i < paths.count; i++)
        if (strcmp(ww_path_name(paths.items[i]), "metadata") != 0)
            error = ww_scratch_folder_link(folder, ww_path_name(paths.items[i]), paths.items[i]);
    free(paths.items);
    ww_arena_deinit(&arena);
    return error;
}

/* libbabeltrace2 reads only folders. */
static struct ww_error *write_folder(const struct ww_input *input, const char *folder)
{
    WW_TRY(write_metadata(input, folder));
    if (input->folder)
        return link_streams(input->folder, folder);
    for (size_t i = 0; i < input->stream_count; i++) {
        const struct ww_input *stream = &input->streams[i];
        char name[32];
        snprintf(name, sizeof name, "stream_%zu", i);
        WW_TRY(ww_scratch_folder_add(folder, name, stream->data, stream->size));
        ww_input_release(stream);
    }
    return NULL;
}

static struct ww_error *start(struct reading *reading, const struct ww_input *input)
{
    if (input->folder && !needs_unpacking(input))
        return ww_isolated_start(ww_ctf_send_records, input->folder, NULL, &reading->child);
    if (!input->folder && !input->stream_count)
        return ww_error_new(WW_ERROR_INPUT, "this is only the metadata of a CTF trace; name the "
                                            "folder that holds it and its streams");
    WW_TRY(ww_scratch_folder_create(reading->folder));
    WW_TRY(write_folder(input, reading->folder));
    return ww_isolated_start(ww_ctf_send_records, reading->folder, reading->folder,
                             &reading->child);
}

static struct ww_error *read_all(struct reading *reading)
{
    struct ww_source *source = reading->ctf.source;
    WW_TRY(start(reading, source->input));
    read_block(reading, FIRST_BLOCK);
    settle_states(reading);
    /* A session's user-space traces can be large, and are of no use. */
    if (reading->latest != WW_NONE && !(source->facts->recorded & WW_RECORDED_SWITCHES))
        return NULL;
    do {
        take_records(reading);
        WW_TRY(reading->ctf.out_of_memory ? ww_error_no_memory()
                                          : ww_stream_promise(source->stream, reading->settled));
    } while (read_block(reading, LATER_BLOCK));
    return conclude(reading);
}

struct ww_error *ww_ctf_read(struct ww_source *source)
{
    struct reading reading = {
        .block = malloc(FIRST_BLOCK), .left = ww_cursor_over(NULL, 0, false), .latest = WW_NONE};
    source->facts->format = "ctf";
    source->facts->os = "linux";
    source->facts->advice = "lttng enable-event --kernel 'sched_*,irq_*,block_*'";
    ww_ctf_init(&reading.ctf, source);
    struct ww_error *error = reading.block ? read_all(&reading) : ww_error_no_memory();
    ww_isolated_destroy(reading.child);
    ww_scratch_folder_remove(*reading.folder ? reading.folder : NULL);
    ww_ctf_deinit(&reading.ctf);
    free(reading.block);
    return error;
}
