/* What the reports that speak of stalls share. */
#ifndef WW_REPORT_STALLS_H
#define WW_REPORT_STALLS_H

#include "explain/sentence.h"
#include "report/report.h"

/* clang-format off */
#define WW_STALL_OPTIONS \
    {"min", 0, "TIME", "the shortest stall (default: 5ms)"}, \
    {"all", 0, NULL, "take every wait for a stall, also a timer's or an idle worker's"}
/* clang-format on */

/* Sets the finder's rule from WW_STALL_OPTIONS. */
struct ww_error *ww_job_stall_rule(const struct ww_job *job, struct ww_stall_finder *finder);

/* A line on how much of the time is in doubt and what to record, unless that is under 1%. */
void ww_write_doubt(struct ww_out *out, const struct ww_timeline *timeline, int64_t total_ns,
                    int64_t inferred_ns, int64_t unknown_ns);

#endif
