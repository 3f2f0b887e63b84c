/* The fast path through the samples that are nearly all of a file: switches, wake-ups, the sites
 * of waits and those that are skipped, for as long as they come from one CPU in time order. */
#include "read/perf_data/records.h"

#include "read/tracepoint/frequent.h"

enum { SLOW_PATH, SKIPPED, SWITCH, WAKING, SITE };
/* This much can be read at any record that takes the fast path. */
enum { LARGEST_SAMPLE = 512 };

static bool share_fixed_fields(const struct ww_perf_attr *a, const struct ww_perf_attr *b)
{
    return a->tid_at == b->tid_at && a->time_at == b->time_at && a->cpu_at == b->cpu_at &&
           a->fixed_size == b->fixed_size;
}

static int kind_of(const struct ww_perf_records *records, const struct ww_perf_attr *attr)
{
    const struct ww_tracepoint *layout = attr->tracepoint;
    bool chained = records->switch_attr.has_callchain;
    if (!chained && !share_fixed_fields(attr, &records->switch_attr))
        return SLOW_PATH;
    if (!layout)
        return SKIPPED;
    if (attr->has_read || (attr->has_callchain && !chained) ||
        (attr->shows_stack && records->stacks))
        return SLOW_PATH;
    if (layout->decode == ww_on_wait_site)
        return SITE;
    if (layout->native && strcmp(layout->kind->name, "sched_switch") == 0)
        return SWITCH;
    return layout->native && strcmp(layout->kind->name, "sched_waking") == 0 ? WAKING : SLOW_PATH;
}

void ww_perf_plan_fast_path(struct ww_perf_records *records, struct ww_perf_cached_id *cached)
{
    const struct ww_perf_attr *attr = cached->attr;
    const struct ww_tracepoint *layout = attr->tracepoint;
    size_t least_size = attr->fixed_size + (layout ? 4 + layout->least_size : 0);
    int kind = kind_of(records, attr);
    if (!kind || !attr->tid_at || !attr->time_at || !attr->cpu_at || attr->is_fault ||
        attr->is_summary || (attr->is_profile && records->stacks) || least_size > LARGEST_SAMPLE)
        return;
    records->has_uncommon_offsets |=
        (kind == SWITCH || kind == WAKING) && !ww_has_commonest_offsets(layout, kind == SWITCH);
    cached->layout = layout;
    cached->kind = (uint8_t)kind;
    cached->least_size = (uint16_t)least_size;
    cached->spare_size = (uint16_t)(LARGEST_SAMPLE - least_size);
}

/* Where switches are `chained`, their call chains are stepped over, and each kind of sample has
 * its own fixed fields. */
WW_HOT const uint8_t *take_samples(struct ww_perf_records *records, const uint8_t *record,
                                   const uint8_t *last, uint16_t cpu, enum ww_layout_class class,
                                   bool chained)
{
    enum { LOOK_AHEAD = 4096 };
    const uint64_t longest_gap = (uint64_t)1 << 40;
    const bool order = ww_host_is_big_endian();
    const struct ww_perf_attr shared = records->switch_attr;
    const size_t id_at = records->file->attrs.items->id_at;
    struct ww_tracepoints *set = &records->file->tracepoints;
    struct ww_names *names = set->names;
    struct ww_stream *stream = records->stream;
    struct ww_event *event = stream->next;
    const struct ww_event *limit = stream->limit;
    uint64_t latest = (uint64_t)WW_MAX(stream->previous_time, records->cpus.items[cpu].last_time);
    const uint8_t *first = record;
    while (record <= last && event != limit) {
        size_t size = ww_load16(record + 6, order);
        uint64_t id = ww_load64(record + id_at, order);
        const struct ww_perf_cached_id *plan = &records->ids[id % WW_PERF_ID_CACHE];
        unsigned kind = plan->kind;
        const struct ww_perf_attr *attr = chained && kind ? plan->attr : &shared;
        uint64_t time = ww_load64(record + attr->time_at, order);
        if (ww_load32(record, order) != WW_PERF_SAMPLE || plan->id != id ||
            size - plan->least_size > plan->spare_size || time - latest > longest_gap ||
            ww_load32(record + attr->cpu_at, order) != cpu)
            break;
        /* Each record's place depends on the one before, so the processor cannot fetch ahead. */
        ww_prefetch_ahead(record, LOOK_AHEAD);
        ww_prefetch_ahead(record, LOOK_AHEAD + 64);
        if (kind > SKIPPED) {
            size_t chain_size = 0;
            if (chained && attr->has_callchain) {
                chain_size =
                    8 + 8 * WW_MIN(ww_load64(record + attr->fixed_size, order), UINT16_MAX);
                if (chain_size > size - plan->least_size)
                    break;
            }
            struct ww_payload payload = {set, plan->layout,
                                         record + attr->fixed_size + chain_size + 4, 0};
            ww_prefetch_ahead(event, 512);
            event->time = (int64_t)time;
            event->cpu = cpu;
            event->pid = (int32_t)ww_load32(record + attr->tid_at, order);
            event->name = event->stack = 0;
            if (kind == SWITCH) {
                ww_payload_to_switch(&payload, names, event, class);
            } else if (kind == SITE) {
                event->tid = (int32_t)ww_load32(payload.data + payload.layout->pid.offset, order);
                ww_on_wait_site(&payload, event);
            } else {
                size_t pid_at = class == WW_LAYOUT_COMMONEST ? 4 : payload.layout->pid.offset;
                event->tid = (int32_t)ww_load32(payload.data + pid_at, order);
                ww_payload_to_wake(&payload, names, event, class);
                if (ww_payload_has(&payload, WW_WAKE_DETAILS_FIELD))
                    ww_add_wake_details(&payload, event);
            }
            event++;
        } else if (WW_UNLIKELY(kind == SLOW_PATH)) {
            break;
        }
        latest = time;
        record += size;
    }
    if (record != first) {
        stream->next = event;
        stream->previous_time = records->cpus.items[cpu].last_time = (int64_t)latest;
        records->latest = WW_MAX(records->latest, (int64_t)latest);
        ww_stream_skip(stream, (int64_t)latest);
    }
    return record;
}

const uint8_t *ww_perf_take_fast_path(struct ww_perf_records *records, const uint8_t *record,
                                      const uint8_t *end, uint16_t cpu)
{
    if (end - record < LARGEST_SAMPLE || !records->switch_attr.time_at ||
        records->latest >= WW_MAX_TIME)
        return record;
    const uint8_t *last = end - LARGEST_SAMPLE;
    if (records->switch_attr.has_callchain)
        return take_samples(records, record, last, cpu, WW_LAYOUT_NATIVE, true);
    return records->has_uncommon_offsets
               ? take_samples(records, record, last, cpu, WW_LAYOUT_NATIVE, false)
               : take_samples(records, record, last, cpu, WW_LAYOUT_COMMONEST, false);
}
