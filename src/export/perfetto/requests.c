/* Requests as slices of track events, which whywait's reader skips. Slices on one track must nest,
 * so a service has several tracks of one name, which Perfetto's UI shows as one. */
#include "explain/wording/rows.h"
#include "export/perfetto/writer.h"
#include "trace/timeline_loader.h"

enum { PACKET_TIME = 8, PACKET_SEQUENCE = 10, PACKET_EVENT = 11, PACKET_TRACK = 60 };
enum { TRACK_UUID = 1, TRACK_NAME = 2 };
enum { EVENT_ANNOTATION = 4, EVENT_TYPE = 9, EVENT_TRACK = 11, EVENT_NAME = 23 };
enum { ANNOTATION_INTEGER = 4, ANNOTATION_NAME = 10 };
enum { SLICE_BEGIN = 1, SLICE_END = 2, SEQUENCE = 7777 };

struct service_tracks {
    WW_VEC(int64_t) busy_until;
    size_t last_taken;
};

struct request_writer {
    struct ww_exporter *exporter;
    struct ww_explainer explainer;
    WW_VEC(struct service_tracks) services;
    struct ww_map numbers; /* by `service`: an index in those, plus 1 */
};

static void describe_track(const struct request_writer *writer, uint64_t uuid,
                           const struct ww_endpoint *endpoint)
{
    char packet[WW_PROTO_ROOM];
    char *track = ww_proto_open(packet, PACKET_TRACK);
    char *to = ww_proto_number(track, TRACK_UUID, (int64_t)uuid);
    to = ww_proto_text(to, TRACK_NAME, ww_say_service(&writer->explainer.timeline, endpoint).text);
    ww_export_packet(writer->exporter, packet, ww_proto_close(track, to));
}

/* The uuid of a track that is free for this time, or 0 without memory. */
static uint64_t take_track(struct request_writer *writer, const struct ww_endpoint *endpoint,
                           struct ww_window time)
{
    enum { MOST_TRIED = 64 };
    uint64_t number = ww_map_get(&writer->numbers, endpoint->service);
    if (!number &&
        !(WW_VEC_PUSH(&writer->services, (struct service_tracks){0}) &&
          ww_map_put(&writer->numbers, endpoint->service, number = writer->services.count)))
        return 0;
    struct service_tracks *tracks = &writer->services.items[number - 1];
    size_t count = tracks->busy_until.count;
    for (size_t tried = 0; tried < WW_MIN(count, MOST_TRIED); tried++) {
        size_t at = tracks->last_taken = (tracks->last_taken + 1) % count;
        if (tracks->busy_until.items[at] < time.start) {
            tracks->busy_until.items[at] = time.end;
            return number << 32 | at;
        }
    }
    if (!WW_VEC_PUSH(&tracks->busy_until, time.end))
        return 0;
    describe_track(writer, number << 32 | count, endpoint);
    return number << 32 | count;
}

static char *annotate(char *to, const char *name, int64_t value)
{
    char *body = ww_proto_open(to, EVENT_ANNOTATION);
    to = ww_proto_text(body, ANNOTATION_NAME, name);
    return ww_proto_close(body, ww_proto_number(to, ANNOTATION_INTEGER, value));
}

/* Begins the slice of `request`, or for NULL ends the track's slice. */
static void write_edge(struct request_writer *writer, uint64_t track, int64_t time,
                       const struct ww_request *request)
{
    const struct ww_timeline *timeline = &writer->explainer.timeline;
    char packet[WW_PROTO_ROOM];
    char *to = ww_proto_number(packet, PACKET_TIME, time);
    char *event = ww_proto_open(ww_proto_number(to, PACKET_SEQUENCE, SEQUENCE), PACKET_EVENT);
    to = ww_proto_number(event, EVENT_TYPE, request ? SLICE_BEGIN : SLICE_END);
    to = ww_proto_number(to, EVENT_TRACK, (int64_t)track);
    if (request) {
        const char *label =
            ww_timeline_text(timeline, ww_timeline_turn(timeline, request->number)->label);
        struct ww_words name = ww_say_name(label ? label : "request");
        to = ww_proto_text(to, EVENT_NAME, name.text);
        to = annotate(to, "request", request->number);
        to = annotate(to, "queued_ns", request->queued_ns);
        to = annotate(to, "calls", ww_count_calls(&writer->explainer.waits, request->number));
        to = request->is_open ? annotate(to, "open", 1) : to;
    }
    ww_export_packet(writer->exporter, packet, ww_proto_close(event, to));
}

static struct ww_error *write_requests(struct request_writer *writer)
{
    struct ww_timeline *timeline = &writer->explainer.timeline;
    WW_TRY(ww_timeline_load(timeline, writer->exporter->trace));
    ww_explainer_start(&writer->explainer);
    for (uint32_t number = 1; number < timeline->turn_indices.count; number++) {
        struct ww_request request;
        if (!ww_request_of_turn(&writer->explainer.waits, number, &request))
            continue;
        struct ww_endpoint endpoint = ww_endpoint_of(timeline, &request);
        struct ww_window time =
            ww_window_cut(timeline->window, request.extent.start, request.extent.end);
        if (time.end < time.start)
            continue;
        uint64_t track = take_track(writer, &endpoint, time);
        if (!track)
            return ww_error_no_memory();
        write_edge(writer, track, time.start, &request);
        write_edge(writer, track, time.end, NULL);
    }
    return writer->explainer.waits.failed ? ww_error_no_memory() : NULL;
}

struct ww_error *ww_export_requests(struct ww_exporter *exporter)
{
    if (!(exporter->trace->facts.recorded & WW_RECORDED_REQUESTS))
        return NULL;
    struct request_writer writer = {.exporter = exporter,
                                    .explainer.finder.rule.shortest = WW_DEFAULT_SHORTEST_STALL};
    struct ww_error *error = write_requests(&writer);
    for (size_t i = 0; i < writer.services.count; i++)
        free(writer.services.items[i].busy_until.items);
    free(writer.services.items);
    ww_map_deinit(&writer.numbers);
    ww_explainer_deinit(&writer.explainer);
    return error;
}
