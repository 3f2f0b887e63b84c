/* The framing of perf.data's records: compression, trailing payloads, damage and cut ends. */
#include "read/perf_data/file.h"

#include "input/mapping.h"

#include <zstd.h>

/* A stride's copy stays in the processor's cache. */
enum { STRIDE = 256 << 10, UNPACKED_SIZE = 256 << 10, PAGE = 4096 };

struct walk {
    struct ww_perf_file *file;
    ww_perf_consumer *consume;
    void *context;
    uint8_t *copy; /* NULL where the records are read in place */
    ZSTD_DStream *decoder;
    uint8_t *unpacked;
    size_t waiting; /* bytes of an incomplete record at the start of `unpacked` */
    uint64_t packed_total, unpacked_total;
};

/* All compressed records form one zstd frame that is never closed. */
static struct ww_error *unpack(struct walk *walk, struct ww_cursor packed, size_t offset)
{
    if (!walk->decoder) {
        walk->decoder = ZSTD_createDStream();
        walk->unpacked = malloc(UNPACKED_SIZE);
    }
    if (!walk->decoder || !walk->unpacked)
        return ww_error_no_memory();
    if (packed.failed)
        return ww_error_at(offset, "a compressed record is damaged");
    ZSTD_inBuffer in = {packed.at, ww_cursor_left(&packed), 0};
    walk->packed_total += in.size;
    for (bool full = true; full || in.pos < in.size;) {
        ZSTD_outBuffer out = {walk->unpacked, UNPACKED_SIZE, walk->waiting};
        size_t status = ZSTD_decompressStream(walk->decoder, &out, &in);
        if (ZSTD_isError(status))
            return ww_error_at(offset, "the compressed data is damaged: %s",
                               ZSTD_getErrorName(status));
        walk->unpacked_total += out.pos - walk->waiting;
        WW_TRY(ww_check_expansion(walk->packed_total, walk->unpacked_total));
        size_t used;
        WW_TRY(walk->consume(walk->context, walk->unpacked, out.pos, &used));
        walk->waiting = out.pos - used;
        if (walk->waiting > UINT16_MAX ||
            (walk->waiting >= WW_PERF_RECORD_HEADER &&
             ww_load16(walk->unpacked + used + 6, walk->file->big_endian) <= walk->waiting))
            return ww_error_at(offset, "a record inside the compressed data is damaged");
        memmove(walk->unpacked, walk->unpacked + used, walk->waiting);
        full = out.pos == out.size;
    }
    return NULL;
}

/* Steps over a record that holds other data. `rest` fails if that data is cut short. */
static struct ww_error *open_container(struct walk *walk, uint32_t type, struct ww_cursor body,
                                       struct ww_cursor *rest, size_t offset, bool read_formats)
{
    if (type == WW_PERF_COMPRESSED)
        return unpack(walk, body, offset);
    if (type == WW_PERF_COMPRESSED2)
        return unpack(walk, ww_cursor_split(&body, ww_cursor_u64(&body)), offset);
    struct ww_cursor trailing = ww_cursor_split(
        rest, type == WW_PERF_AUXTRACE ? ww_cursor_u64(&body) : ww_cursor_u32(&body));
    if (type == WW_PERF_TRACING_DATA && read_formats && !trailing.failed)
        return ww_perf_read_meta_record(walk->file, type, trailing);
    return NULL;
}

/* The same bytes, wherever they are quickest to read. */
static const uint8_t *fetch(struct walk *walk, const struct ww_input *input, const uint8_t *bytes,
                            size_t size)
{
    if (!walk->copy)
        return bytes;
    /* Copying is quickest between equal places in a page. */
    uint8_t *to = walk->copy + ((uintptr_t)bytes - (uintptr_t)walk->copy) % PAGE;
    return ww_mapping_copy(input->mapping, bytes, size, to) ? to : bytes;
}

static struct ww_error *walk_span(struct walk *walk, const struct ww_perf_span *span,
                                  bool read_formats)
{
    struct ww_perf_file *file = walk->file;
    const uint8_t *data = span->input->data;
    size_t at = span->start;
    uint64_t containers = 0;
    for (size_t before = at; at < span->end;) {
        if (ww_input_mark_read(span->input, data + before, at - before))
            file->source->done = (double)at / (double)span->end;
        before = at;
        size_t used;
        size_t stride = WW_MIN(span->end - at, STRIDE);
        WW_TRY(walk->consume(walk->context, fetch(walk, span->input, data + at, stride), stride,
                             &used));
        at += used;
        if (used)
            continue;

        /* A pipe has one container, for its formats. More would each waste a stride's copy. */
        if (containers++) {
            free(walk->copy);
            walk->copy = NULL;
        }
        struct ww_cursor rest = ww_cursor_over(data + at, span->end - at, file->big_endian);
        uint32_t type = ww_cursor_u32(&rest);
        ww_cursor_u16(&rest);
        uint16_t size = ww_cursor_u16(&rest);
        bool unfinished = span->cut || file->pipe_mode || span != &file->records;
        /* A disk that filled can leave zeros where the last records should be. */
        if (!rest.failed && size < WW_PERF_RECORD_HEADER && !(unfinished && !type && !size))
            return ww_error_at(at, "a record is damaged: it gives its size as %u", size);
        struct ww_cursor body = ww_cursor_split(&rest, (uint64_t)size - WW_PERF_RECORD_HEADER);
        if (!rest.failed)
            WW_TRY(open_container(walk, type, body, &rest, at, read_formats));
        if (rest.failed && !unfinished)
            return ww_error_at(at, "a record is damaged: it runs past the end of the events");
        if (rest.failed)
            break;
        at = (size_t)(rest.at - data);
    }
    if (span->cut || at < span->end || walk->waiting) {
        ww_warn(file->source->warnings,
                "the recording is cut short; the whole events up to offset %zu were read", at);
    }
    ww_input_release(span->input);
    return NULL;
}

struct ww_error *ww_perf_walk(struct ww_perf_file *file, const struct ww_perf_span *span,
                              bool read_formats, ww_perf_consumer *consume, void *context)
{
    struct walk walk = {.file = file, .consume = consume, .context = context};
    /* What is read with the formats keeps pointing into the input. */
    if (!read_formats && span->input->mapping)
        walk.copy = malloc(STRIDE + PAGE);
    struct ww_error *error = walk_span(&walk, span, read_formats);
    ZSTD_freeDStream(walk.decoder);
    free(walk.unpacked);
    free(walk.copy);
    return error;
}
