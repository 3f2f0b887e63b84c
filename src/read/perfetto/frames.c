/* Android's frame timeline. SurfaceFlinger writes a frame some time after it is over, as an
 * expected and an actual span, so frames are collected by the prescan and then added on time. */
#include "read/perfetto/parts.h"

enum { EXPECTED_DISPLAY = 1, ACTUAL_DISPLAY, EXPECTED_SURFACE, ACTUAL_SURFACE, FRAME_END };

struct ww_error *ww_perfetto_collect_frame(struct ww_perfetto *reader, struct ww_map *open,
                                           const struct ww_perfetto_packet *packet)
{
    enum { COOKIE = 1, TOKEN = 2, DISPLAY_PID = 3, DISPLAY_JANK = 7, MONOTONIC = 3 };
    enum { SURFACE_PID = 4, LAYER = 5, SURFACE_JANK = 9 };
    struct ww_cursor message = packet->frame;
    struct ww_wire_field event;
    struct ww_wire_record record;
    const struct ww_wire_field *fields = record.fields;
    if (!ww_wire_next(&message, &event) || event.key >> 3 > FRAME_END ||
        !ww_wire_read_record(ww_wire_bytes(&event), &record, SURFACE_JANK + 1))
        return NULL;
    uint64_t kind = event.key >> 3;
    uint64_t number = ww_map_get(open, fields[COOKIE].value);
    if (kind == FRAME_END) {
        if (number) {
            reader->timeline.items[number - 1].end = ww_time_ns(packet->time);
            ww_map_remove(open, fields[COOKIE].value);
        }
        return NULL;
    }
    bool of_surface = kind >= EXPECTED_SURFACE;
    struct ww_perfetto_frame frame = {
        .start = ww_time_ns(packet->time),
        .end = WW_NONE,
        .token = fields[TOKEN].value,
        .jank = (uint16_t)fields[of_surface ? SURFACE_JANK : DISPLAY_JANK].value,
        .pid = (int32_t)fields[of_surface ? SURFACE_PID : DISPLAY_PID].value,
        .layer = of_surface ? ww_perfetto_name(reader, &fields[LAYER]) : 0,
        .is_expectation = kind == EXPECTED_DISPLAY || kind == EXPECTED_SURFACE,
        .on_monotonic_clock = packet->clock == MONOTONIC};
    if (of_surface && !frame.layer)
        frame.layer = ww_names_add_string(reader->source->names, "layer");
    return WW_VEC_PUSH(&reader->timeline, frame) &&
                   ww_map_put(open, fields[COOKIE].value, reader->timeline.count)
               ? NULL
               : ww_error_no_memory();
}

static int by_end(const void *left, const void *right)
{
    const struct ww_perfetto_frame *a = left;
    const struct ww_perfetto_frame *b = right;
    return a->end != b->end ? WW_COMPARE(a->end, b->end) : WW_COMPARE(a->layer, b->layer);
}

static uint64_t key_of(const struct ww_perfetto_frame *frame)
{
    return ww_hash_add(frame->token, (uint32_t)frame->pid);
}

static bool take_expectations(struct ww_perfetto *reader)
{
    struct ww_perfetto_frame *frames = reader->timeline.items;
    struct ww_map numbers = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < reader->timeline.count; i++)
        if (frames[i].is_expectation && frames[i].end > frames[i].start)
            ok = ww_map_put(&numbers, key_of(&frames[i]), i + 1);
    for (size_t i = 0; i < reader->timeline.count; i++) {
        uint64_t number = ww_map_get(&numbers, key_of(&frames[i]));
        if (!number)
            continue;
        const struct ww_perfetto_frame *expected = &frames[number - 1];
        int64_t delay_ns = WW_MAX(frames[i].start - expected->start, 0);
        frames[i].budget_ns = (uint32_t)WW_MIN(expected->end - expected->start, UINT32_MAX);
        frames[i].delay_ms = (uint16_t)WW_MIN(delay_ns / 1000000, UINT16_MAX);
    }
    ww_map_deinit(&numbers);
    return ok;
}

struct ww_error *ww_perfetto_settle_frames(struct ww_perfetto *reader, int64_t monotonic_offset)
{
    struct ww_perfetto_frame *frames = reader->timeline.items;
    size_t kept = 0;
    if (!take_expectations(reader))
        return ww_error_no_memory();
    for (size_t i = 0; i < reader->timeline.count; i++) {
        struct ww_perfetto_frame frame = frames[i];
        uint64_t offset = frame.on_monotonic_clock ? (uint64_t)monotonic_offset : 0;
        if (frame.is_expectation || frame.end <= frame.start)
            continue;
        frame.start = ww_time_ns((uint64_t)frame.start + offset);
        frame.end = ww_time_ns((uint64_t)frame.end + offset);
        frames[kept++] = frame;
    }
    reader->timeline.count = kept;
    WW_VEC_SORT(&reader->timeline, by_end);
    return NULL;
}

void ww_perfetto_add_frames(struct ww_perfetto *reader, int64_t time)
{
    for (; reader->next_frame < reader->timeline.count; reader->next_frame++) {
        const struct ww_perfetto_frame *frame = &reader->timeline.items[reader->next_frame];
        if (frame->end > time)
            break;
        struct ww_event event = ww_event_at(WW_EVENT_FRAME, frame->end, WW_NO_CPU);
        event.frame.start = frame->start;
        event.frame.budget_ns = frame->budget_ns;
        event.frame.pid = frame->pid;
        event.frame.layer = frame->layer;
        event.frame.jank = frame->jank;
        event.frame.delay_ms = frame->delay_ms;
        if (frame->start >= reader->earliest)
            ww_stream_add(reader->stream, &event);
    }
}
