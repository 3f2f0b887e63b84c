/* What the parts of the latency report share. */
#ifndef WW_REPORT_LATENCY_H
#define WW_REPORT_LATENCY_H

#include "base/histogram.h"
#include "report/report.h"

/* The delays of one thread, or of all threads of one name. */
struct ww_delays {
    struct ww_histogram all;
    /* Delays that are not in `all` yet. A thread's buckets are large and rarely in the cache, and
     * most threads have so few delays that only their name's row needs any. */
    WW_VEC(uint32_t) held;
    int64_t longest, max_start, runtime;
    int64_t preempt_count, preempt_total; /* the part of `all` that did not begin with a wake-up */
    int64_t keys[5];                      /* to sort by, larger first */
    const struct ww_thread *thread;       /* the first */
    const char *name;
    uint32_t threads;
};

enum { WW_DELAY_BINS = 22 };

/* perf's bins: doubling from under 1 us, or 100 us wide. The last has no upper end. */
struct ww_delay_bins {
    bool linear;
    int64_t counts[WW_DELAY_BINS];
};

static inline int64_t ww_delay_bin_floor(const struct ww_delay_bins *bins, unsigned bin)
{
    return bins->linear ? bin * INT64_C(100000) : bin ? INT64_C(1000) << (bin - 1) : 0;
}

void ww_print_latency(struct ww_job *job, const struct ww_delays *rows, size_t count);
void ww_print_delay_bins(struct ww_out *out, const struct ww_delay_bins *bins);

#endif
