/* Gathering each CPU's events into bundles, and writing those as packets. */
#include "export/perfetto/writer.h"

enum { TRACE_PACKET = 1, PACKET_BUNDLE = 1, PACKET_SEQUENCE = 10 };
enum { BUNDLE_CPU = 1, BUNDLE_EVENT = 2, BUNDLE_LOST_EVENTS = 3 };
enum { EVENT_TIME = 1, EVENT_ACTOR = 2 };
enum { MOST_BUFFERED = 256 << 10 };

/* Begins a packet whose further fields take `size` bytes. */
static void begin_packet(struct ww_out *out, size_t size)
{
    char *to = ww_proto_header(ww_out_room(out, 32), TRACE_PACKET, size + 2);
    ww_out_advance(out, ww_proto_number(to, PACKET_SEQUENCE, 1));
}

void ww_export_packet(struct ww_exporter *writer, const char *fields, const char *end)
{
    begin_packet(writer->out, (size_t)(end - fields));
    ww_out_bytes(writer->out, fields, (size_t)(end - fields));
}

void ww_export_flush_lane(struct ww_exporter *writer, unsigned lane)
{
    struct ww_lane *own = &writer->lanes[lane];
    if (!own->bundle.count)
        return;
    char head[16];
    char *end = ww_proto_number(head, BUNDLE_CPU, lane);
    if (own->lost_events)
        end = ww_proto_number(end, BUNDLE_LOST_EVENTS, 1);
    size_t size = (size_t)(end - head) + own->bundle.count;
    begin_packet(writer->out, 1 + ww_proto_varint_size(size) + size);
    ww_out_advance(writer->out, ww_proto_header(ww_out_room(writer->out, 16), PACKET_BUNDLE, size));
    ww_out_bytes(writer->out, head, (size_t)(end - head));
    ww_out_bytes(writer->out, own->bundle.items, own->bundle.count);
    writer->buffered -= own->bundle.count;
    own->bundle.count = 0;
    own->lost_events = false;
}

void ww_export_mark_loss(struct ww_exporter *writer, unsigned lane)
{
    ww_export_flush_lane(writer, lane);
    writer->lanes[lane].lost_events = true;
}

void ww_export_flush(struct ww_exporter *writer)
{
    for (unsigned lane = 0; lane < writer->lane_count; lane++) {
        ww_export_flush_lane(writer, lane);
        free(writer->lanes[lane].bundle.items);
        writer->lanes[lane].bundle.items = NULL;
        writer->lanes[lane].bundle.capacity = 0;
    }
}

bool ww_draft_begin(struct ww_exporter *writer, struct ww_draft *draft, unsigned lane, int64_t time,
                    int32_t id, enum ww_ftrace_field payload)
{
    struct ww_lane *own = &writer->lanes[lane];
    if (WW_UNLIKELY(writer->buffered > MOST_BUFFERED))
        ww_export_flush(writer);
    /* Events of one instant are read in the order of the file. */
    if (time >= writer->last_time) {
        if (WW_UNLIKELY(time == writer->last_time && lane != writer->last_lane))
            ww_export_flush_lane(writer, writer->last_lane);
        writer->last_time = time;
        writer->last_lane = lane;
    }
    if (!WW_VEC_RESERVE(&own->bundle, own->bundle.count + WW_PROTO_ROOM)) {
        ww_trace_fail(writer->trace, ww_error_no_memory());
        return false;
    }
    draft->lane = lane;
    draft->extension_end = draft->extension;
    draft->event = ww_proto_open(own->bundle.items + own->bundle.count, BUNDLE_EVENT);
    char *to = ww_proto_number(ww_proto_number(draft->event, EVENT_TIME, time), EVENT_ACTOR, id);
    draft->to = draft->payload = ww_proto_open(to, payload);
    return true;
}

void ww_draft_end(struct ww_exporter *writer, struct ww_draft *draft, int common_flags)
{
    struct ww_lane *own = &writer->lanes[draft->lane];
    size_t extension_size = (size_t)(draft->extension_end - draft->extension);
    char *to = ww_proto_close(draft->payload, draft->to);
    if (common_flags != WW_NONE)
        to = ww_proto_number(to, WW_FTRACE_COMMON_FLAGS, common_flags);
    if (extension_size) {
        to = ww_proto_header(to, WW_EXTENSION_FIELD, extension_size);
        to = (char *)memcpy(to, draft->extension, extension_size) + extension_size;
    }
    size_t count = (size_t)(ww_proto_close(draft->event, to) - own->bundle.items);
    writer->buffered += count - own->bundle.count;
    own->bundle.count = count;
}
