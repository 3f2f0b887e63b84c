/* The rings hold perf.data's records, so that format's reader translates them. */
#include "live/record/feed.h"

#include "live/proc/proc.h"
#include "live/record/listing.h"
#include "read/perf_data/records.h"

/* An event takes its time a little before it shows in its ring. */
enum { SETTLING_NS = 5000000 };

struct ww_feed {
    struct ww_capture capture;
    struct ww_read_options options;
    struct ww_stream stream;
    struct ww_source source;
    struct ww_perf_file file;
    struct ww_perf_records records;
};

static struct ww_error *translate(void *context, const uint8_t *records, size_t size)
{
    struct ww_feed *feed = context;
    size_t used;
    return ww_perf_translate(&feed->records, records, size, &used);
}

static struct ww_error *describe_events(struct ww_feed *feed)
{
    bool big_endian = feed->file.big_endian;
    for (size_t i = 0; i < feed->capture.events.count; i++) {
        const struct ww_capture_event *event = &feed->capture.events.items[i];
        WW_TRY(ww_perf_add_attr(
            &feed->file, ww_cursor_over(&event->attr, sizeof event->attr, big_endian),
            ww_cursor_over(event->ids.items, event->ids.count * sizeof(uint64_t), big_endian)));
        if (event->format)
            WW_TRY(ww_tracepoints_add_format(&feed->file.tracepoints, event->format,
                                             strlen(event->format)));
    }
    ww_perf_records_settle(&feed->records);
    feed->records.foreign_ids = ww_proc_in_pid_namespace();
    feed->source.facts->cpus = feed->capture.cpus;
    ww_perf_declare(&feed->records);
    return NULL;
}

static struct ww_error *start(struct ww_feed *feed, ww_event_sink *sink, void *context)
{
    WW_TRY(ww_stream_init(&feed->stream, WW_STREAM_HOLD, sink, context));
    WW_TRY(ww_capture_open(
        &feed->capture,
        &(struct ww_capture_options){.least = WW_REACH_TRACEPOINTS, .no_probes = true},
        feed->source.warnings));
    WW_TRY(describe_events(feed));
    struct ww_listing tasks = {0};
    struct ww_error *error = ww_listing_scan(&tasks, &feed->capture);
    if (!error)
        error = ww_listing_list(&tasks, translate, feed);
    ww_listing_deinit(&tasks);
    return error ? error : ww_capture_start(&feed->capture, translate, feed);
}

struct ww_error *ww_feed_create(struct ww_names *names, struct ww_facts *facts,
                                struct ww_warnings *warnings, ww_event_sink *sink, void *context,
                                struct ww_feed **feed)
{
    struct ww_feed *made = *feed = calloc(1, sizeof *made);
    if (!made)
        return ww_error_no_memory();
    made->source = (struct ww_source){.options = &made->options,
                                      .names = names,
                                      .facts = facts,
                                      .stream = &made->stream,
                                      .warnings = warnings};
    made->file.source = &made->source;
    made->file.big_endian = ww_host_is_big_endian();
    made->records.file = &made->file;
    made->records.stream = &made->stream;
    facts->format = "live";
    facts->os = "linux";
    ww_tracepoints_init(&made->file.tracepoints, names, made->file.big_endian);
    struct ww_error *error = start(made, sink, context);
    if (error) {
        ww_feed_destroy(made);
        *feed = NULL;
    }
    return error;
}

void ww_feed_destroy(struct ww_feed *feed)
{
    if (!feed)
        return;
    ww_capture_close(&feed->capture);
    ww_perf_records_deinit(&feed->records);
    if (feed->stream.sorter)
        ww_stream_deinit(&feed->stream);
    free(feed);
}

int ww_feed_fd(const struct ww_feed *feed)
{
    return feed->capture.ready;
}

struct ww_error *ww_feed_poll(struct ww_feed *feed, int64_t *until)
{
    *until = ww_capture_now() - SETTLING_NS;
    WW_TRY(ww_capture_drain(&feed->capture, translate, feed));
    return ww_stream_flush(&feed->stream, *until);
}
