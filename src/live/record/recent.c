#include "live/record/recent.h"

#include "live/bpf/probes.h"

#include <poll.h>

enum { LARGEST_ROUND = 2 << 20 };

static struct ww_error *take_span(void *context, const uint8_t *records, size_t size)
{
    struct ww_recent *recent = context;
    recent->flight.round_weight += ww_capture_weigh(&recent->capture, size);
    return ww_flight_add(&recent->flight, records, size);
}

static struct ww_error *end_round(struct ww_recent *recent)
{
    recent->round_start = ww_capture_now();
    return ww_flight_end_round(&recent->flight, recent->round_start);
}

struct ww_error *ww_recent_open(struct ww_recent *recent, struct ww_capture_options options,
                                struct ww_warnings *notes)
{
    options.in_memory = options.no_call_chains = recent->is_open = recent->flight.is_watched = true;
    WW_TRY(ww_capture_open(&recent->capture, &options, notes));
    recent->flight.probes = recent->capture.probes;
    recent->flight.tasks = recent->capture.task_records ? &recent->tasks : NULL;
    WW_TRY(ww_listing_scan(&recent->tasks, &recent->capture));
    recent->started_at = recent->round_start = ww_capture_now();
    return ww_capture_start(&recent->capture, take_span, recent);
}

void ww_recent_close(struct ww_recent *recent)
{
    ww_recent_end_look(recent);
    if (recent->is_open)
        ww_capture_close(&recent->capture);
    ww_flight_deinit(&recent->flight);
    ww_listing_deinit(&recent->tasks);
}

struct ww_error *ww_recent_poll(struct ww_recent *recent)
{
    WW_TRY(ww_capture_drain(&recent->capture, take_span, recent));
    return recent->flight.round_weight >= LARGEST_ROUND ||
                   ww_capture_now() - recent->round_start >= WW_RECENT_ROUND_NS
               ? end_round(recent)
               : NULL;
}

/* The trace asks this often whether to stop. The next poll meets a failure again. */
static bool keep_polling(void *context)
{
    struct ww_recent *recent = context;
    struct pollfd ready = {recent->capture.ready, POLLIN, 0};
    if (poll(&ready, 1, 0) > 0)
        ww_error_destroy(ww_recent_poll(recent));
    return false;
}

struct ww_error *ww_recent_look(struct ww_recent *recent)
{
    struct ww_probes *probes = recent->capture.probes;
    struct ww_perf_writer *copy = &recent->copy;
    int64_t now = ww_capture_now();
    for (bool found = true; found; keep_polling(recent))
        WW_TRY(ww_flight_compress(&recent->flight, now, &found));
    recent->looked_at = ww_capture_now();
    WW_TRY(probes ? ww_probes_look_again(probes, take_span, recent) : ww_recent_poll(recent));
    WW_TRY(end_round(recent));
    WW_TRY(ww_perf_writer_open_in_memory(copy, &recent->capture, recent->copy_path));
    WW_TRY(ww_flight_write(&recent->flight, copy));
    WW_TRY(probes ? ww_probes_write_ending(probes, ww_perf_writer_add, copy) : NULL);
    WW_TRY(ww_perf_writer_finish(copy));
    return ww_trace_create(recent->copy_path,
                           &(struct ww_trace_options){.read.stacks = recent->capture.stacks,
                                                      .allow_no_switches = true,
                                                      .warnings = &recent->trace_warnings,
                                                      .cancelled = keep_polling,
                                                      .context = recent},
                           &recent->trace);
}

void ww_recent_end_look(struct ww_recent *recent)
{
    ww_trace_destroy(recent->trace);
    recent->trace = NULL;
    ww_warnings_deinit(&recent->trace_warnings);
    recent->trace_warnings = (struct ww_warnings){0};
    ww_perf_writer_close(&recent->copy);
}

struct ww_error *ww_recent_pause(struct ww_recent *recent)
{
    ww_probes_stop(recent->capture.probes);
    return ww_recent_poll(recent);
}

struct ww_error *ww_recent_resume(struct ww_recent *recent)
{
    ww_flight_deinit(&recent->flight);
    recent->flight.start = recent->started_at = recent->round_start = ww_capture_now();
    return ww_probes_restart(recent->capture.probes, take_span, recent);
}
