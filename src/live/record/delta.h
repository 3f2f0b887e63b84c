/* A packing of perf's records that is several times quicker than zstd or LZ4, for memory only.
 *
 * A thread's records of one kind differ in little but their time. So a record is kept as those of
 * its 8-byte words that differ from the last with its size and thread. */
#ifndef WW_LIVE_RECORD_DELTA_H
#define WW_LIVE_RECORD_DELTA_H

#include "live/record/capture.h"

enum { WW_DELTA_SLOTS = 256, WW_DELTA_WORDS = 16 };

/* The records that later ones refer to. Zero it at the start of a stream, in both directions. */
struct ww_delta {
    uint64_t last[WW_DELTA_SLOTS][WW_DELTA_WORDS];
};

/* The room that packing `size` bytes needs. */
static inline size_t ww_delta_bound(size_t size)
{
    return size + size / 2 + 8;
}

/* Packs whole records, and returns the size of the result. */
size_t ww_delta_pack(struct ww_delta *delta, const uint8_t *records, size_t size, uint8_t *to);
/* Unpacks one span, as a ww_span_sink takes it, to WW_LARGEST_RECORD bytes. Steps `*at`, which must
 * be before `end`, and returns the span's size. */
size_t ww_delta_unpack(struct ww_delta *delta, const uint8_t **at, const uint8_t *end,
                       uint8_t *span);

#endif
