/* What threads did between one look at /proc and the next. */
#ifndef WW_LIVE_PROC_SAMPLER_H
#define WW_LIVE_PROC_SAMPLER_H

#include "live/proc/proc.h"

enum { WW_HISTORY_LENGTH = 12 };

/* A cgroup. Its figures are for the last interval, and WW_NONE if it has no CPU limit. */
struct ww_sampled_group {
    struct ww_sampled_group *parent;
    const char *path;
    int64_t periods, throttled_periods, throttled_ns;
    int64_t totals[3];
    uint64_t round; /* in which it was last read */
};

struct ww_sampled_thread {
    int32_t pid, tid;
    struct ww_proc_stat stat;
    /* In the last interval; WW_NONE where the kernel keeps no figure. */
    int64_t run_ns, wait_ns, timeslices;
    /* Of its cgroup and those above, the one that was throttled most; NULL if none has a limit. */
    const struct ww_sampled_group *limiter;
    struct ww_sampled_group *group;     /* may be NULL */
    uint8_t history[WW_HISTORY_LENGTH]; /* wait in percent, oldest first */

    int stat_fd, schedstat_fd; /* kept open while descriptors last, and otherwise -1 */
    int64_t advanced_wait_ns;  /* shown already, though the kernel has yet to count it */
};

/* Set the first group and zero the rest. */
struct ww_sampler {
    int proc;
    const char *cgroup_root;
    const struct ww_proc_ids *pids; /* NULL for all */

    struct ww_sampled_threads {
        struct ww_sampled_thread *items; /* by pid, then tid */
        size_t count, capacity;
    } threads, earlier;
    int64_t time, interval_ns; /* on CLOCK_MONOTONIC; the first round has no interval */
    uint64_t round;

    size_t spare_descriptors;
    struct ww_proc_ids everyone, tids;
    struct ww_map groups;
};

struct ww_error *ww_sampler_sample(struct ww_sampler *sampler);
void ww_sampler_deinit(struct ww_sampler *sampler);

#endif
