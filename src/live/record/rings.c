/* Starting and stopping the events, and handing over their records. */
#include "live/bpf/probes.h"
#include "live/record/listing.h"

#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

struct lost_record {
    struct perf_event_header header;
    uint64_t id, count;
    struct ww_record_trailer trailer;
};

int64_t ww_capture_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* A group follows its leader, so all events of a CPU start and stop at one instant. */
static struct ww_error *tell_leaders(const struct ww_capture *capture, unsigned long request)
{
    for (size_t i = 0; i < capture->handles.count; i++)
        if (capture->handles.items[i].leads && ioctl(capture->handles.items[i].fd, request, 0) != 0)
            return ww_error_errno("cannot start or stop the events");
    return NULL;
}

struct ww_error *ww_capture_start(struct ww_capture *capture, ww_span_sink *sink, void *context)
{
    WW_TRY(tell_leaders(capture, PERF_EVENT_IOC_ENABLE));
    return capture->probes ? ww_probes_start(capture->probes, sink, context) : NULL;
}

/* The size of the whole records that make the next span. Counts the losses that they tell of. */
static size_t measure_span(struct ww_capture *capture, struct ww_capture_ring *ring,
                           const uint8_t *records, size_t left)
{
    size_t whole = 0;
    while (whole < left) {
        const struct perf_event_header *header = (const void *)(records + whole);
        if (!header->size || header->size > left - whole ||
            (whole && whole + header->size > WW_SPAN_SIZE))
            break;
        if (header->type == PERF_RECORD_LOST) {
            ring->lost += ((const struct lost_record *)header)->count;
            capture->lost += ((const struct lost_record *)header)->count;
        }
        whole += header->size;
    }
    return whole;
}

/* Shows the span's records to the probes, and keeps those that belong in the recording. Returns
 * their size. */
static size_t sift_span(struct ww_capture *capture, uint8_t *span, size_t size)
{
    size_t kept = 0;
    for (size_t at = 0, length; at < size; at += length) {
        struct perf_event_header *record = (void *)(span + at);
        length = record->size;
        ww_probes_observe(capture->probes, record);
        /* A fault's ids, which follow its event's id and its address, are this namespace's. */
        if (record->type == PERF_RECORD_SAMPLE && capture->renumbered)
            memset((uint64_t *)(record + 1) + 2, 0xff, sizeof(uint64_t));
        if (capture->task_records || !ww_is_task_record(record)) {
            memmove(span + kept, record, length);
            kept += length;
        }
    }
    return kept;
}

static struct ww_error *hand_over_claimed(struct ww_capture *capture, ww_span_sink *sink,
                                          void *context)
{
    const struct ww_backlog_lane *lane =
        capture->backlog.lanes.items + capture->backlog.lanes.count - capture->rings.count;
    for (size_t i = 0; i < capture->rings.count; i++, lane++) {
        struct ww_capture_ring *ring = &capture->rings.items[i];
        for (size_t at = 0, size; at < lane->claimed.count; at += size) {
            uint8_t *span = lane->claimed.items + at;
            if (!(size = measure_span(capture, ring, span, lane->claimed.count - at)))
                return ww_error_new(WW_ERROR_SYSTEM, "the buffer of CPU %u is damaged", ring->cpu);
            size_t kept = capture->probes ? sift_span(capture, span, size) : size;
            WW_TRY(kept ? sink(context, span, kept) : NULL);
        }
    }
    return capture->probes ? ww_probes_drain(capture->probes, sink, context) : NULL;
}

struct ww_error *ww_capture_drain(struct ww_capture *capture, ww_span_sink *sink, void *context)
{
    bool is_all = false;
    for (int claims = 0; claims < 2 && !is_all; claims++) {
        if (capture->probes)
            ww_probes_collect(capture->probes);
        is_all = ww_backlog_claim(&capture->backlog);
        struct ww_error *error = hand_over_claimed(capture, sink, context);
        ww_backlog_release(&capture->backlog);
        WW_TRY(error);
    }
    return NULL;
}

/* A LOST record precedes the next record that fits, so the last loss of a ring may have none. */
static uint64_t unreported_loss(const struct ww_capture *capture, unsigned ring)
{
    uint64_t lost = 0;
    for (size_t i = 0; i < capture->handles.count; i++) {
        struct {
            uint64_t value, lost;
        } counts;
        if (capture->handles.items[i].ring == ring &&
            read(capture->handles.items[i].fd, &counts, sizeof counts) == sizeof counts)
            lost += counts.lost;
    }
    return lost - WW_MIN(lost, capture->rings.items[ring].lost);
}

struct ww_error *ww_capture_stop(struct ww_capture *capture, ww_span_sink *sink, void *context)
{
    if (capture->probes) {
        WW_TRY(ww_probes_look_again(capture->probes, sink, context));
        ww_probes_stop(capture->probes);
    }
    WW_TRY(tell_leaders(capture, PERF_EVENT_IOC_DISABLE));
    int64_t end = ww_capture_now();
    WW_TRY(ww_capture_drain(capture, sink, context));
    for (unsigned i = 0; i < capture->rings.count; i++) {
        uint64_t id = capture->events.items->ids.items[i];
        struct lost_record record = {
            {PERF_RECORD_LOST, 0, sizeof record},
            id,
            unreported_loss(capture, i),
            {UINT32_MAX, UINT32_MAX, (uint64_t)end, capture->rings.items[i].cpu, 0, id}};
        capture->lost += record.count;
        WW_TRY(record.count ? sink(context, (const uint8_t *)&record, sizeof record) : NULL);
    }
    return NULL;
}
