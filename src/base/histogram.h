/* Durations in buckets so narrow that a percentile is within 0.8%. Histograms merge exactly.
 * A zeroed one is empty. */
#ifndef WW_BASE_HISTOGRAM_H
#define WW_BASE_HISTOGRAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Values under 128 have a bucket each; above, each doubling is cut into 64. Stored files hold
 * bucket numbers, so this layout must not change. */
enum { WW_HISTOGRAM_BUCKETS = 58 * 64, WW_HISTOGRAM_FEW = 12 };

struct ww_histogram {
    int64_t count, total, min, max;
    /* Counts of the buckets from `first` on. NULL while the values fit in `few`, which keeps a
     * short-lived thread small. */
    uint64_t *counts;
    uint16_t first, length;
    uint16_t few[WW_HISTOGRAM_FEW];
};

static inline unsigned ww_histogram_bucket(int64_t value)
{
    int shift = 57 - __builtin_clzll((uint64_t)value | 64);
    return (unsigned)(((int64_t)shift << 6) + (value >> shift));
}

/* The smallest value of a bucket. */
int64_t ww_histogram_floor(unsigned bucket);

/* Adds `count` values to a bucket, leaving `total`, `min` and `max` to the caller. Like the
 * others that add, it returns false without memory. */
bool ww_histogram_add_bucket(struct ww_histogram *histogram, unsigned bucket, uint64_t count);

/* `value` must not be negative. */
static inline bool ww_histogram_add(struct ww_histogram *histogram, int64_t value)
{
    unsigned bucket = ww_histogram_bucket(value);
    if (value < histogram->min || !histogram->count)
        histogram->min = value;
    if (value > histogram->max)
        histogram->max = value;
    histogram->total += value;
    if (bucket - histogram->first >= histogram->length || !histogram->counts)
        return ww_histogram_add_bucket(histogram, bucket, 1);
    histogram->counts[bucket - histogram->first]++;
    histogram->count++;
    return true;
}

bool ww_histogram_add_all(struct ww_histogram *histogram, const uint32_t *values, size_t count);
bool ww_histogram_merge(struct ww_histogram *into, const struct ww_histogram *from);
/* The count in the first used bucket at or after `*bucket`, which it sets; 0 if there is none. */
uint64_t ww_histogram_next(const struct ww_histogram *histogram, unsigned *bucket);
/* The nearest-rank percentile, for `percent` from 0 to 100. The histogram must not be empty. */
int64_t ww_histogram_percentile(const struct ww_histogram *histogram, double percent);
/* Leaves the histogram empty and usable. */
void ww_histogram_deinit(struct ww_histogram *histogram);

#endif
