/* A flight recorder's memory: the latest rounds, and the tasks as they were before those. */
#ifndef WW_LIVE_RECORD_FLIGHT_H
#define WW_LIVE_RECORD_FLIGHT_H

#include "live/record/delta.h"
#include "live/record/listing.h"
#include "live/record/writer.h"

struct ww_round_bytes {
    uint8_t *items;
    size_t count, capacity;
};

/* Set the first group and zero the rest. */
struct ww_flight {
    struct ww_listing *tasks; /* moves on as rounds are dropped; NULL without task records */
    struct ww_probes *probes; /* the capture's, or NULL */
    int64_t length_ns;
    size_t most_bytes;
    /* For one that is seldom written, and then analysed. `most_bytes` covers that analysis too, and
     * rounds are packed lightly until ww_flight_compress gets to them. */
    bool is_watched;

    struct ww_round *oldest, *newest;
    int64_t start;          /* when the last round that was dropped ended */
    size_t bytes, reserved; /* what it holds, and the room that it keeps */
    size_t round_weight;    /* of the open round; whoever watches adds each ww_capture_weigh */
    uint64_t threads_added; /* the probes' count as that began */
    int64_t reach_ns;       /* see ww_flight_reach */
    bool cut_short;         /* `most_bytes` has cost a round that was not yet too old */
    struct ww_round_bytes spans, task_records; /* of the open round */
    struct ww_delta *delta;
    struct ZSTD_CCtx_s *packer;
};

/* A ww_span_sink. */
struct ww_error *ww_flight_add(void *context, const uint8_t *records, size_t size);
struct ww_error *ww_flight_end_round(struct ww_flight *flight, int64_t now);
/* Compresses the oldest round that is packed lightly, so that each later write of it is a copy.
 * `*found` is false if there is none that ended by `until`. */
struct ww_error *ww_flight_compress(struct ww_flight *flight, int64_t until, bool *found);
/* Writes the tasks and the rounds, and keeps them. */
struct ww_error *ww_flight_write(const struct ww_flight *flight, struct ww_perf_writer *writer);
/* How long a round stays: `length_ns`, or less while `most_bytes` does not allow that. */
static inline int64_t ww_flight_reach(const struct ww_flight *flight)
{
    return flight->reach_ns ? flight->reach_ns : flight->length_ns;
}
/* Drops all that it holds, and leaves it usable. */
void ww_flight_deinit(struct ww_flight *flight);

#endif
