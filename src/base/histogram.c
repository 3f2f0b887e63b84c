#include "base/histogram.h"

#include "base/error.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { OCTAVE = 64 };

int64_t ww_histogram_floor(unsigned bucket)
{
    unsigned shift = bucket < OCTAVE ? 0 : bucket / OCTAVE - 1;
    return (int64_t)(bucket - shift * OCTAVE) << shift;
}

/* Makes the array of counts reach `bucket`, in whole octaves. */
static bool cover(struct ww_histogram *histogram, unsigned bucket)
{
    if (bucket - histogram->first < histogram->length)
        return true;
    unsigned first = bucket - bucket % OCTAVE;
    unsigned end = first + OCTAVE;
    if (histogram->counts) {
        first = WW_MIN(first, histogram->first);
        end = WW_MAX(end, (unsigned)histogram->first + histogram->length);
    }
    uint64_t *counts = calloc(end - first, sizeof *counts);
    if (!counts)
        return false;
    if (histogram->counts)
        memcpy(counts + (histogram->first - first), histogram->counts,
               histogram->length * sizeof *counts);
    free(histogram->counts);
    histogram->counts = counts;
    histogram->first = (uint16_t)first;
    histogram->length = (uint16_t)(end - first);
    return true;
}

static bool count_in(struct ww_histogram *histogram, unsigned bucket, uint64_t count)
{
    if (!cover(histogram, bucket) || !histogram->counts)
        return false;
    histogram->counts[bucket - histogram->first] += count;
    return true;
}

bool ww_histogram_add_bucket(struct ww_histogram *histogram, unsigned bucket, uint64_t count)
{
    if (!histogram->counts && count <= (uint64_t)(WW_HISTOGRAM_FEW - histogram->count)) {
        while (count--)
            histogram->few[histogram->count++] = (uint16_t)bucket;
        return true;
    }
    for (int64_t i = histogram->counts ? 0 : histogram->count; i-- > 0;)
        if (!count_in(histogram, histogram->few[i], 1))
            return false;
    histogram->count += (int64_t)count;
    return count_in(histogram, bucket, count);
}

bool ww_histogram_add_all(struct ww_histogram *histogram, const uint32_t *values, size_t count)
{
    for (const uint32_t *value = values; count && value < values + count;) {
        if (!ww_histogram_add(histogram, *value++))
            return false;
        /* A value between the least and the greatest has its bucket already. */
        const uint32_t *from = value;
        const struct ww_histogram known = *histogram;
        int64_t total = 0;
        for (; known.counts && value < values + count && *value >= known.min && *value <= known.max;
             value++) {
            known.counts[ww_histogram_bucket(*value) - known.first]++;
            total += *value;
        }
        histogram->count += value - from;
        histogram->total += total;
    }
    return true;
}

uint64_t ww_histogram_next(const struct ww_histogram *histogram, unsigned *bucket)
{
    if (histogram->counts) {
        unsigned end = (unsigned)histogram->first + histogram->length;
        for (*bucket = WW_MAX(*bucket, histogram->first); *bucket < end; ++*bucket)
            if (histogram->counts[*bucket - histogram->first])
                return histogram->counts[*bucket - histogram->first];
        return 0;
    }
    unsigned lowest = WW_HISTOGRAM_BUCKETS;
    uint64_t count = 0;
    for (int64_t i = 0; i < histogram->count; i++) {
        if (histogram->few[i] >= *bucket && histogram->few[i] < lowest) {
            lowest = histogram->few[i];
            count = 0;
        }
        count += histogram->few[i] == lowest;
    }
    *bucket = lowest;
    return count;
}

bool ww_histogram_merge(struct ww_histogram *into, const struct ww_histogram *from)
{
    if (!from->count)
        return true;
    into->min = into->count ? WW_MIN(into->min, from->min) : from->min;
    into->max = WW_MAX(into->max, from->max);
    into->total += from->total;
    if (into->counts && from->counts) {
        if (!cover(into, from->first) || !cover(into, from->first + from->length - 1U))
            return false;
        for (unsigned i = 0; i < from->length; i++)
            into->counts[from->first - into->first + i] += from->counts[i];
        into->count += from->count;
        return true;
    }
    uint64_t count;
    for (unsigned bucket = 0; (count = ww_histogram_next(from, &bucket)); bucket++)
        if (!ww_histogram_add_bucket(into, bucket, count))
            return false;
    return true;
}

int64_t ww_histogram_percentile(const struct ww_histogram *histogram, double percent)
{
    double rank = ceil(percent * (double)histogram->count / 100 - 1e-9);
    uint64_t seen = 0;
    uint64_t count;
    if (rank >= (double)histogram->count)
        return histogram->max;
    for (unsigned bucket = 0; (count = ww_histogram_next(histogram, &bucket)); bucket++) {
        seen += count;
        if ((double)seen >= rank) {
            int64_t half = bucket < 2 * OCTAVE ? 0 : (int64_t)1 << (bucket / OCTAVE - 2);
            int64_t middle = ww_histogram_floor(bucket) + half;
            return WW_MAX(histogram->min, WW_MIN(middle, histogram->max));
        }
    }
    return histogram->max;
}

void ww_histogram_deinit(struct ww_histogram *histogram)
{
    free(histogram->counts);
    *histogram = (struct ww_histogram){0};
}
