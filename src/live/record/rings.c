/* Starting and stopping the events, and emptying their rings. */
#include "live/bpf/probes.h"
#include "live/record/listing.h"

#include <string.h>
#include <sys/epoll.h>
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

/* Copies whole records from `tail` on to the capture's span, and returns their size. */
static size_t copy_span(struct ww_capture *capture, struct ww_capture_ring *ring, uint64_t tail,
                        uint64_t head)
{
    const uint8_t *data = (const uint8_t *)ring->page + getpagesize();
    size_t at = (size_t)(tail & (capture->ring_size - 1));
    size_t first_size = ((const struct perf_event_header *)(data + at))->size;
    size_t size = (size_t)WW_MIN(head - tail, WW_MAX(first_size, WW_SPAN_SIZE));
    size_t before_wrap = WW_MIN(size, capture->ring_size - at);
    memcpy(capture->span, data + at, before_wrap);
    memcpy(capture->span + before_wrap, data, size - before_wrap);

    size_t whole = 0;
    while (whole < size) {
        const struct perf_event_header *header = (const void *)(capture->span + whole);
        if (!header->size || header->size > size - whole)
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
static size_t sift_span(struct ww_capture *capture, size_t size)
{
    size_t kept = 0;
    for (size_t at = 0, length; at < size; at += length) {
        struct perf_event_header *record = (void *)(capture->span + at);
        length = record->size;
        ww_probes_observe(capture->probes, record);
        /* A fault's ids, which follow its event's id and its address, are this namespace's. */
        if (record->type == PERF_RECORD_SAMPLE && capture->renumbered)
            memset((uint64_t *)(record + 1) + 2, 0xff, sizeof(uint64_t));
        if (capture->task_records || !ww_is_task_record(record)) {
            memmove(capture->span + kept, record, length);
            kept += length;
        }
    }
    return kept;
}

static struct ww_error *drain_ring(struct ww_capture *capture, struct ww_capture_ring *ring,
                                   ww_span_sink *sink, void *context)
{
    /* The records are read only after the head, and the tail moves only after they are copied. */
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = ring->page->data_tail; tail != head;) {
        size_t size = copy_span(capture, ring, tail, head);
        if (!size)
            return ww_error_new(WW_ERROR_SYSTEM, "the buffer of CPU %u is damaged", ring->cpu);
        tail += size;
        __atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
        size = capture->probes ? sift_span(capture, size) : size;
        WW_TRY(size ? sink(context, capture->span, size) : NULL);
    }
    return NULL;
}

struct ww_error *ww_capture_drain(struct ww_capture *capture, ww_span_sink *sink, void *context)
{
    struct epoll_event taken[64];
    while (epoll_wait(capture->ready, taken, WW_LENGTH(taken), 0) == WW_LENGTH(taken))
        continue;
    if (capture->probes)
        ww_probes_mark(capture->probes);
    for (size_t i = 0; i < capture->rings.count; i++)
        WW_TRY(drain_ring(capture, &capture->rings.items[i], sink, context));
    return capture->probes ? ww_probes_drain(capture->probes, sink, context) : NULL;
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
