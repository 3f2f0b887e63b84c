/* The order in which the programs' records are translated. The backlog's first lanes are theirs,
 * one for each CPU. */
#include "live/bpf/probes_parts.h"

#include "model/stream.h"

static const struct ww_backlog_bytes *records_of(const struct ww_probes *probes, unsigned cpu)
{
    return &probes->capture->backlog.lanes.items[cpu].claimed;
}

static void walk_records(struct ww_probes *probes, unsigned cpu, bool describes)
{
    const struct ww_backlog_bytes *records = records_of(probes, cpu);
    for (size_t at = 0; at < records->count;) {
        const uint8_t *entry = records->items + at;
        uint32_t length = *(const uint32_t *)entry;
        const struct ww_probe_header *record = (const void *)(entry + BPF_RINGBUF_HDR_SZ);
        ww_prefetch_ahead(entry, 1024);
        at += ww_size_in_ring(length);
        if (length & BPF_RINGBUF_DISCARD_BIT)
            continue;
        if (!describes && record->kind == WW_PROBE_BATCH)
            ww_translate_batch(probes, cpu, (const void *)record);
        else if (!describes)
            ww_translate_event(probes, cpu, record);
        else if (record->kind >= WW_PROBE_TASK)
            ww_translate_description(probes, cpu, record);
    }
}

/* Moves the cursor to its CPU's next record. NULL after the last. */
static const struct ww_probe_header *seek_record(const struct ww_probes *probes,
                                                 struct ww_ring_cursor *cursor, bool skips_one)
{
    const struct ww_backlog_bytes *records = records_of(probes, cursor->cpu);
    for (; cursor->at < records->count; skips_one = false) {
        const uint8_t *entry = records->items + cursor->at;
        const struct ww_probe_header *record = (const void *)(entry + BPF_RINGBUF_HDR_SZ);
        uint32_t length = *(const uint32_t *)entry;
        if (!skips_one && !(length & BPF_RINGBUF_DISCARD_BIT) &&
            (record->kind == WW_PROBE_BATCH) == cursor->of_batches) {
            const struct ww_probe_batch *batch = (const void *)record;
            /* A socket's description must come first, even where it has the same time. */
            cursor->time =
                cursor->of_batches ? batch->transfers[cursor->in_batch].time + 1 : record->time;
            return record;
        }
        cursor->at += ww_size_in_ring(length);
    }
    cursor->time = UINT64_MAX;
    return NULL;
}

static void sift_down(struct ww_ring_cursor *heap, size_t count, size_t at)
{
    struct ww_ring_cursor moved = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].time < heap[child].time;
        if (heap[child].time >= moved.time)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

/* Returns whether that was the batch's last transfer. */
static bool take_from_batch(struct ww_probes *probes, struct ww_ring_cursor *cursor,
                            const struct ww_probe_batch *batch)
{
    ww_follow_batched_transfer(probes, cursor->cpu, &batch->transfers[cursor->in_batch]);
    if (++cursor->in_batch < batch->header.number)
        return false;
    cursor->in_batch = 0;
    ww_translate_batch(probes, cursor->cpu, batch);
    return true;
}

/* What is kept in memory goes in time order, since a wake-up must then find the wait that it ends.
 * So do the pieces of a turn, for its label. */
static void merge_records(struct ww_probes *probes)
{
    unsigned count = 2 * probes->capture->cpus;
    struct ww_ring_cursor *first = probes->heap;
    for (unsigned i = count; i--;) {
        first[i] = (struct ww_ring_cursor){.cpu = i / 2, .of_batches = i % 2};
        seek_record(probes, &first[i], false);
        sift_down(first, count, i);
    }
    for (const struct ww_probe_header *record; (record = seek_record(probes, first, false));) {
        if (first->of_batches) {
            seek_record(probes, first, take_from_batch(probes, first, (const void *)record));
        } else {
            if (probes->observer)
                ww_tell_observer(probes, first->cpu, record);
            ww_translate_event(probes, first->cpu, record);
            seek_record(probes, first, true);
        }
        sift_down(first, count, 0);
    }
}

void ww_translate_claimed(struct ww_probes *probes)
{
    for (unsigned cpu = 0; cpu < probes->capture->cpus; cpu++)
        walk_records(probes, cpu, true);
    if (probes->in_memory || probes->labels)
        merge_records(probes);
    else
        for (unsigned cpu = 0; cpu < probes->capture->cpus; cpu++)
            walk_records(probes, cpu, false);
}
