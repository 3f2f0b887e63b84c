/* A flight recorder's memory: the latest rounds, and the tasks as they were before those. */
#ifndef WW_LIVE_RECORD_FLIGHT_H
#define WW_LIVE_RECORD_FLIGHT_H

#include "live/record/listing.h"
#include "live/record/writer.h"

/* Set the first group and zero the rest. */
struct ww_flight {
    struct ww_listing *tasks; /* moves on as rounds are dropped; NULL without task records */
    struct ww_probes *probes; /* the capture's, or NULL */
    int64_t length_ns;
    size_t most_bytes;
    bool keeps_room; /* `most_bytes` is also to cover an analysis of what is held */

    struct ww_round *oldest, *newest;
    int64_t start;          /* when the last round that was dropped ended */
    size_t bytes, reserved; /* what it holds, and the room that it keeps */
    size_t unpacked;        /* of the open round */
    uint64_t threads_added; /* the probes' count as that began */
    int64_t reach_ns;       /* see ww_flight_reach */
    bool cut_short;         /* `most_bytes` has cost a round that was not yet too old */
    WW_VEC(uint8_t) spans, task_records; /* of the open round */
    struct ZSTD_CCtx_s *packer;
};

/* A ww_span_sink. */
struct ww_error *ww_flight_add(void *context, const uint8_t *records, size_t size);
struct ww_error *ww_flight_end_round(struct ww_flight *flight, int64_t now);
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
