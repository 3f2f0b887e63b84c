/* The fast path through the samples that are nearly all of a file: switches, wake-ups, the sites
 * of waits and those that are skipped, for as long as they come from one CPU in time order. */
#include "read/perf_data/records.h"

#include "read/tracepoint/frequent.h"

enum { SLOW_PATH, SKIPPED, SWITCH, WAKING, SITE };

/* That of the samples of `perf sched record`. */
static const struct ww_perf_shape sched_record = {24, 32, 40, 56, false};
enum { SCHED_RECORD_ID_AT = 8 };

static int kind_of(const struct ww_perf_records *records, const struct ww_perf_attr *attr)
{
    const struct ww_tracepoint *layout = attr->tracepoint;
    if (!layout)
        return SKIPPED;
    if (attr->has_read || (attr->shows_stack && records->stacks))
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
    int kind = kind_of(records, attr);
    if (!kind || !attr->tid_at || !attr->time_at || !attr->cpu_at || attr->is_fault ||
        attr->is_summary || (attr->is_profile && records->stacks) || attr->fixed_size > UINT8_MAX ||
        (layout && layout->least_size > INT16_MAX))
        return;
    struct ww_perf_shape shape = {(uint8_t)attr->tid_at, (uint8_t)attr->time_at,
                                  (uint8_t)attr->cpu_at, (uint8_t)attr->fixed_size,
                                  attr->has_callchain};
    bool is_common =
        attr->id_at == SCHED_RECORD_ID_AT && memcmp(&shape, &sched_record, sizeof shape) == 0;
    /* perf's dummy event has a shape of its own, and no samples. */
    if (!is_common && !layout && !records->has_uncommon_shapes)
        return;
    const uint8_t *offsets = kind == SWITCH   ? ww_switch_offsets
                             : kind == WAKING ? ww_wake_offsets
                                              : ww_site_offsets;
    records->has_uncommon_offsets |= layout && !ww_has_commonest_offsets(layout, offsets);
    *cached = (struct ww_perf_cached_id){
        .id = cached->id,
        .attr = attr,
        .layout = layout,
        .least_size = (uint16_t)(attr->fixed_size + (layout ? 4 + layout->least_size : 0)),
        .kind = (uint8_t)kind,
        .shape = shape};
    records->has_uncommon_shapes |= !is_common;
}

WW_HOT void decode(const struct ww_payload *payload, struct ww_names *names, unsigned kind,
                   struct ww_event *event, enum ww_layout_class class)
{
    if (kind == SWITCH) {
        ww_payload_to_switch(payload, names, event, class);
        return;
    }
    size_t pid_at = class == WW_LAYOUT_COMMONEST ? 4 : payload->layout->pid.offset;
    event->tid = (int32_t)ww_load32(payload->data + pid_at, ww_host_is_big_endian());
    if (kind == WAKING)
        ww_payload_to_wake(payload, names, event, class);
    else
        ww_payload_to_site(payload, event, class);
}

/* The id of a record that begins at `last` or before can be read. `every` is the shape of all
 * samples, or NULL. */
WW_HOT const uint8_t *take_samples(struct ww_perf_records *records, const uint8_t *record,
                                   const uint8_t *last, uint32_t cpu, enum ww_layout_class class,
                                   const struct ww_perf_shape *every)
{
    enum { LONGEST_GAP_BITS = 40 };
    const bool order = ww_host_is_big_endian();
    const size_t id_at = every ? SCHED_RECORD_ID_AT : records->file->attrs.items->id_at;
    struct ww_tracepoints *set = &records->file->tracepoints;
    struct ww_names *names = set->names;
    struct ww_stream *stream = records->stream;
    struct ww_event *event = stream->next;
    const struct ww_event *limit = stream->limit;
    uint64_t latest = (uint64_t)WW_MAX(stream->previous_time, records->cpus.items[cpu].last_time);
    const uint8_t *first = record;
    for (;;) {
        size_t size = ww_load16(record + 6, order);
        uint64_t id = ww_load64(record + id_at, order);
        const struct ww_perf_cached_id *plan = &records->ids[id % WW_PERF_ID_CACHE];
        WW_KEEP_IN_REGISTER(plan);
        const struct ww_perf_shape *shape = every ? every : &plan->shape;
        unsigned kind = plan->kind;
        if (WW_UNLIKELY(!kind || ww_load32(record, order) != WW_PERF_SAMPLE || plan->id != id ||
                        size < plan->least_size || (uintptr_t)record + size > (uintptr_t)last))
            break;
        uint64_t time = ww_load64(record + shape->time_at, order);
        if (WW_UNLIKELY((time - latest) >> LONGEST_GAP_BITS ||
                        ww_load32(record + shape->cpu_at, order) != cpu))
            break;
        if (kind != SKIPPED) {
            if (WW_UNLIKELY(event == limit))
                break;
            const uint8_t *raw = record + shape->fixed_size;
            if (shape->has_callchain) {
                size_t chain_size = 8 + 8 * WW_MIN(ww_load64(raw, order), UINT16_MAX);
                if (WW_UNLIKELY(chain_size > size - plan->least_size))
                    break;
                raw += chain_size;
            }
            ww_prefetch_ahead(event, 512);
            event->time = (int64_t)time;
            event->cpu = (uint16_t)cpu;
            event->pid = (int32_t)ww_load32(record + shape->tid_at, order);
            event->name = event->stack = 0;
            decode(&(struct ww_payload){set, plan->layout, raw + 4, 0}, names, kind, event++,
                   class);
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
    size_t margin = records->file->attrs.items->id_at + 8U;
    if ((size_t)(end - record) < margin || !records->switch_samples ||
        records->latest >= WW_MAX_TIME)
        return record;
    if (records->has_uncommon_offsets)
        return take_samples(records, record, end - margin, cpu, WW_LAYOUT_NATIVE, NULL);
    return records->has_uncommon_shapes
               ? take_samples(records, record, end - margin, cpu, WW_LAYOUT_COMMONEST, NULL)
               : take_samples(records, record, end - margin, cpu, WW_LAYOUT_COMMONEST,
                              &sched_record);
}
