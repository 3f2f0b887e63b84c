#include "live/record/flight.h"

#include "live/bpf/probes.h"
#include "live/bpf/threads.h"

#include <string.h>
#include <zstd.h>

struct ww_round {
    struct ww_round *next;
    int64_t end;
    size_t tasks_size, spans_size, reserved;
    bool is_light;
    /* The records of tasks as they came; then all records, packed lightly or as a zstd frame for
     * each span. */
    uint64_t data[];
};

static size_t size_of(const struct ww_round *round)
{
    return sizeof *round + round->tasks_size + round->spans_size;
}

static bool compress_span(struct ww_flight *flight, const uint8_t *records, size_t size,
                          struct ww_round_bytes *to)
{
    size_t room = ZSTD_compressBound(size);
    if ((!flight->packer && !(flight->packer = ZSTD_createCCtx())) ||
        !WW_VEC_RESERVE(to, to->count + room))
        return false;
    size_t packed =
        ZSTD_compressCCtx(flight->packer, to->items + to->count, room, records, size, 1);
    to->count += ZSTD_isError(packed) ? 0 : packed;
    return !ZSTD_isError(packed);
}

static bool pack_lightly(struct ww_flight *flight, const uint8_t *records, size_t size)
{
    struct ww_round_bytes *to = &flight->spans;
    if ((!flight->delta && !(flight->delta = malloc(sizeof *flight->delta))) ||
        !WW_VEC_RESERVE(to, to->count + ww_delta_bound(size)))
        return false;
    if (!to->count)
        memset(flight->delta, 0, sizeof *flight->delta);
    to->count += ww_delta_pack(flight->delta, records, size, to->items + to->count);
    return true;
}

struct ww_error *ww_flight_add(void *context, const uint8_t *records, size_t size)
{
    struct ww_flight *flight = context;
    if (!WW_VEC_RESERVE(&flight->task_records, flight->task_records.count + size) ||
        !(flight->is_watched ? pack_lightly(flight, records, size)
                             : compress_span(flight, records, size, &flight->spans)))
        return ww_error_no_memory();
    for (const uint8_t *end = records + size; flight->tasks && records < end;) {
        const struct perf_event_header *record = (const void *)records;
        records += record->size;
        if (!ww_is_task_record(record))
            continue;
        memcpy(flight->task_records.items + flight->task_records.count, record, record->size);
        flight->task_records.count += record->size;
    }
    return NULL;
}

static int by_time(const void *left, const void *right)
{
    const struct perf_event_header *a = *(const struct perf_event_header *const *)left;
    const struct perf_event_header *b = *(const struct perf_event_header *const *)right;
    int order = WW_COMPARE(ww_trailer_of(a)->time, ww_trailer_of(b)->time);
    return order ? order : WW_COMPARE(a, b);
}

static struct ww_error *drop_oldest(struct ww_flight *flight)
{
    struct ww_round *round = flight->oldest;
    WW_VEC(const struct perf_event_header *) records = {0};
    struct ww_error *error = NULL;
    for (size_t at = 0; !error && at < round->tasks_size;) {
        const struct perf_event_header *record = (const void *)&round->data[at / 8];
        at += record->size;
        error = WW_VEC_PUSH(&records, record) ? NULL : ww_error_no_memory();
    }
    WW_VEC_SORT(&records, by_time); /* they come ring by ring */
    for (size_t i = 0; !error && i < records.count; i++)
        error = ww_listing_apply(flight->tasks, records.items[i]);
    free(records.items);
    flight->oldest = round->next;
    flight->start = round->end;
    if (flight->probes)
        ww_probes_release(flight->probes, flight->start);
    flight->bytes -= size_of(round);
    flight->reserved -= round->reserved;
    free(round);
    return error;
}

/* An analysis has a timeline that is smaller than the open round's records, and tables for each
 * thread that the round brought. The sizes are measured ones. Its copy of the round fits in what
 * compressing that has freed. */
static size_t room_for_analysis(struct ww_flight *flight)
{
    enum { RECORDS_PER_TIMELINE = 3, THREAD_BYTES = 2000 };
    uint64_t before = flight->threads_added;
    flight->threads_added = flight->probes ? ww_probes_threads(flight->probes)->added : 0;
    return flight->round_weight / RECORDS_PER_TIMELINE +
           (flight->oldest ? (size_t)(flight->threads_added - before) * THREAD_BYTES : 0);
}

struct ww_error *ww_flight_end_round(struct ww_flight *flight, int64_t now)
{
    size_t size = sizeof(struct ww_round) + flight->task_records.count + flight->spans.count;
    struct ww_round *round = malloc(size);
    if (!round)
        return ww_error_no_memory();
    *round = (struct ww_round){NULL,
                               now,
                               flight->task_records.count,
                               flight->spans.count,
                               flight->is_watched ? room_for_analysis(flight) : 0,
                               flight->is_watched};
    if (round->spans_size) {
        memcpy(round->data, flight->task_records.items, round->tasks_size);
        memcpy((char *)round->data + round->tasks_size, flight->spans.items, round->spans_size);
    }
    flight->task_records.count = flight->spans.count = flight->round_weight = 0;
    *(flight->oldest ? &flight->newest->next : &flight->oldest) = round;
    flight->newest = round;
    flight->bytes += size;
    flight->reserved += round->reserved;
    while (flight->oldest != round) {
        bool too_old = flight->oldest->end <= now - flight->length_ns;
        if (!too_old && flight->bytes + flight->reserved <= flight->most_bytes)
            break;
        flight->cut_short |= !too_old;
        flight->reach_ns = too_old ? 0 : now - flight->oldest->end;
        WW_TRY(drop_oldest(flight));
    }
    return NULL;
}

/* Gives a round that is packed lightly to the sink. */
static struct ww_error *unpack_round(const struct ww_round *round, ww_span_sink *sink,
                                     void *context)
{
    struct {
        struct ww_delta delta;
        uint64_t span[WW_LARGEST_RECORD / 8];
    } *room = calloc(1, sizeof *room);
    struct ww_error *error = room ? NULL : ww_error_no_memory();
    const uint8_t *at = (const uint8_t *)round->data + round->tasks_size;
    for (const uint8_t *end = at + round->spans_size; room && !error && at < end;)
        error = sink(context, (uint8_t *)room->span,
                     ww_delta_unpack(&room->delta, &at, end, (uint8_t *)room->span));
    free(room);
    return error;
}

struct compression {
    struct ww_flight *flight;
    struct ww_round_bytes frames;
};

static struct ww_error *add_frame(void *context, const uint8_t *records, size_t size)
{
    struct compression *compression = context;
    return compress_span(compression->flight, records, size, &compression->frames)
               ? NULL
               : ww_error_no_memory();
}

struct ww_error *ww_flight_compress(struct ww_flight *flight, int64_t until, bool *found)
{
    struct ww_round **link = &flight->oldest;
    while (*link && !((*link)->is_light && (*link)->spans_size))
        link = &(*link)->next;
    struct ww_round *light = *link;
    if (!(*found = light && light->end <= until))
        return NULL;
    struct compression compression = {flight, {0}};
    struct ww_error *error = unpack_round(light, add_frame, &compression);
    size_t kept = sizeof *light + light->tasks_size;
    struct ww_round *round = error ? NULL : malloc(kept + compression.frames.count);
    if (round && compression.frames.count) {
        memcpy(round, light, kept);
        memcpy((char *)round + kept, compression.frames.items, compression.frames.count);
        round->spans_size = compression.frames.count;
        round->is_light = false;
        /* The room for its copy now has to be kept. */
        round->reserved += round->spans_size;
        flight->reserved += round->spans_size;
        flight->bytes += size_of(round) - size_of(light);
        flight->newest = flight->newest == light ? round : flight->newest;
        *link = round;
        free(light);
    } else {
        free(round);
        ww_error_keep(&error, ww_error_no_memory());
    }
    free(compression.frames.items);
    return error;
}

static struct ww_error *write_span(struct ww_perf_writer *writer, ZSTD_DCtx *unpacker,
                                   uint8_t *span, const char *frame, size_t packed)
{
    if (writer->takes_frames)
        return ww_perf_writer_add_frame(writer, frame, packed);
    size_t size = ZSTD_decompressDCtx(unpacker, span, WW_LARGEST_RECORD, frame, packed);
    return ZSTD_isError(size) ? ww_error_no_memory() : ww_perf_writer_add(writer, span, size);
}

static struct ww_error *write_rounds(const struct ww_flight *flight, struct ww_perf_writer *writer,
                                     ZSTD_DCtx *unpacker, uint8_t *span)
{
    for (const struct ww_round *round = flight->oldest; round; round = round->next) {
        const char *at = (const char *)round->data + round->tasks_size;
        WW_TRY(round->is_light ? unpack_round(round, ww_perf_writer_add, writer) : NULL);
        for (const char *end = at + round->spans_size; !round->is_light && at < end;) {
            size_t packed = ZSTD_findFrameCompressedSize(at, (size_t)(end - at));
            WW_TRY(write_span(writer, unpacker, span, at, packed));
            at += packed;
        }
        WW_TRY(ww_perf_writer_end_round(writer));
    }
    return NULL;
}

struct ww_error *ww_flight_write(const struct ww_flight *flight, struct ww_perf_writer *writer)
{
    WW_TRY(flight->tasks ? ww_listing_list(flight->tasks, ww_perf_writer_add, writer) : NULL);
    if (flight->probes)
        WW_TRY(ww_probes_write_opening(flight->probes, flight->start, ww_perf_writer_add, writer));
    ZSTD_DCtx *unpacker = ZSTD_createDCtx();
    uint8_t *span = malloc(WW_LARGEST_RECORD);
    struct ww_error *error =
        unpacker && span ? write_rounds(flight, writer, unpacker, span) : ww_error_no_memory();
    free(span);
    ZSTD_freeDCtx(unpacker);
    return error;
}

void ww_flight_deinit(struct ww_flight *flight)
{
    for (struct ww_round *round; (round = flight->oldest); free(round))
        flight->oldest = round->next;
    free(flight->spans.items);
    free(flight->task_records.items);
    free(flight->delta);
    ZSTD_freeCCtx(flight->packer);
    *flight = (struct ww_flight){.tasks = flight->tasks,
                                 .probes = flight->probes,
                                 .length_ns = flight->length_ns,
                                 .most_bytes = flight->most_bytes,
                                 .is_watched = flight->is_watched};
}
