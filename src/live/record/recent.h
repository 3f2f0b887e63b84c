/* The last seconds of the whole machine, kept in bounded memory for as long as wanted, and opened
 * as an ordinary trace whenever they are needed. `watch` and `top --trace` stand on this. */
#ifndef WW_LIVE_RECORD_RECENT_H
#define WW_LIVE_RECORD_RECENT_H

#include "live/record/flight.h"
#include "trace/trace.h"

/* Set `flight.length_ns` and `flight.most_bytes`, and zero the rest. It must not move. */
struct ww_recent {
    struct ww_flight flight;
    struct ww_capture capture; /* its `ready` says when ww_recent_poll must be called soon */
    struct ww_listing tasks;
    int64_t started_at, round_start;
    bool is_open;

    /* From ww_recent_look until ww_recent_end_look. */
    int64_t looked_at;          /* `trace` has every event before this */
    struct ww_perf_writer copy; /* the recording that `trace` reads */
    char copy_path[32];
    struct ww_warnings trace_warnings;
    struct ww_trace *trace;
};

/* Events are dropped from memory in rounds of this length. Poll at least as often. */
enum { WW_RECENT_ROUND_NS = 250000000 };

/* Of the options, give those for reach, stacks, commands, rings and an observer. The error for want
 * of rights says which are needed. Needs ww_recent_close in any case. */
struct ww_error *ww_recent_open(struct ww_recent *recent, struct ww_capture_options options,
                                struct ww_warnings *notes);
void ww_recent_close(struct ww_recent *recent);

/* Takes the events that have come, without waiting. */
struct ww_error *ww_recent_poll(struct ww_recent *recent);

/* Opens `trace` on all that is held now. Polling goes on while that is played. */
struct ww_error *ww_recent_look(struct ww_recent *recent);
void ww_recent_end_look(struct ww_recent *recent);

/* Only with eBPF. A pause costs the machine next to nothing, and ends all that was held. */
struct ww_error *ww_recent_pause(struct ww_recent *recent);
struct ww_error *ww_recent_resume(struct ww_recent *recent);

#endif
