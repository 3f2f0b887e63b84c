#include "live/record/flight.h"

#include "live/bpf/probes.h"
#include "live/bpf/threads.h"

#include <string.h>
#include <zstd.h>

struct ww_round {
    struct ww_round *next;
    int64_t end;
    size_t tasks_size, spans_size, reserved;
    /* The records of tasks as they came; then each span compressed, as a zstd frame. */
    uint64_t data[];
};

struct ww_error *ww_flight_add(void *context, const uint8_t *records, size_t size)
{
    struct ww_flight *flight = context;
    size_t room = ZSTD_compressBound(size);
    if ((!flight->packer && !(flight->packer = ZSTD_createCCtx())) ||
        !WW_VEC_RESERVE(&flight->spans, flight->spans.count + room) ||
        !WW_VEC_RESERVE(&flight->task_records, flight->task_records.count + size))
        return ww_error_no_memory();
    size_t packed = ZSTD_compressCCtx(flight->packer, flight->spans.items + flight->spans.count,
                                      room, records, size, 1);
    if (ZSTD_isError(packed))
        return ww_error_no_memory();
    flight->spans.count += packed;
    flight->unpacked += size;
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
    flight->bytes -= sizeof *round + round->tasks_size + round->spans_size;
    flight->reserved -= round->reserved;
    free(round);
    return error;
}

/* An analysis has a copy of the open round, a timeline that is smaller than its records, and tables
 * for each thread that it brought. The sizes are measured ones. */
static size_t room_for_analysis(struct ww_flight *flight, size_t size)
{
    enum { RECORDS_PER_TIMELINE = 3, THREAD_BYTES = 1000 };
    uint64_t before = flight->threads_added;
    flight->threads_added = flight->probes ? ww_probes_threads(flight->probes)->added : 0;
    return size + flight->unpacked / RECORDS_PER_TIMELINE +
           (flight->oldest ? (size_t)(flight->threads_added - before) * THREAD_BYTES : 0);
}

struct ww_error *ww_flight_end_round(struct ww_flight *flight, int64_t now)
{
    size_t size = sizeof(struct ww_round) + flight->task_records.count + flight->spans.count;
    struct ww_round *round = malloc(size);
    if (!round)
        return ww_error_no_memory();
    *round = (struct ww_round){NULL, now, flight->task_records.count, flight->spans.count,
                               flight->keeps_room ? room_for_analysis(flight, size) : 0};
    if (round->spans_size) {
        memcpy(round->data, flight->task_records.items, round->tasks_size);
        memcpy((char *)round->data + round->tasks_size, flight->spans.items, round->spans_size);
    }
    flight->task_records.count = flight->spans.count = flight->unpacked = 0;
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
        for (const char *end = at + round->spans_size; at < end;) {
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
    ZSTD_freeCCtx(flight->packer);
    *flight = (struct ww_flight){.tasks = flight->tasks,
                                 .probes = flight->probes,
                                 .length_ns = flight->length_ns,
                                 .most_bytes = flight->most_bytes,
                                 .keeps_room = flight->keeps_room};
}
