/* How long the threads of each cgroup have waited for a CPU, and behind whom. */
#ifndef WW_REPORT_WATCH_QUEUE_TIMES_H
#define WW_REPORT_WATCH_QUEUE_TIMES_H

#include "live/bpf/threads.h"

enum { WW_QUEUE_CGROUPS = 200, WW_QUEUE_BUCKETS = 7, WW_QUEUE_LABEL_SIZE = 320 };
/* The first bucket's upper bound. Each is ten times the last, and the final one has none. */
enum { WW_FIRST_BUCKET_NS = 10000 };

enum ww_queue_cause {
    WW_BEHIND_NOBODY, /* the CPU was idle */
    WW_BEHIND_OWN,
    WW_BEHIND_NEIGHBOUR,
    WW_BEHIND_QUOTA,
    WW_QUEUE_CAUSE_COUNT,
};

struct ww_queue_group {
    char label[WW_QUEUE_LABEL_SIZE]; /* its path, printable; "" in a free place */
    int64_t used_at;
    struct ww_window throttled; /* the latest pause, of this cgroup or of one above it */
    struct ww_queue_histogram {
        int64_t total_ns;
        uint64_t counts[WW_QUEUE_BUCKETS];
    } by_cause[WW_QUEUE_CAUSE_COUNT];
};

/* A zeroed one is empty. Cgroups that find no place share the last, which is labelled "other". */
struct ww_queue_times {
    struct ww_queue_group groups[WW_QUEUE_CGROUPS + 1];
    struct ww_map places; /* by the hash of a cgroup's definition, plus 1 */
};

/* These two take what a ww_probe_observer is told. */
void ww_queue_times_add(struct ww_queue_times *times, const struct ww_known_thread *thread,
                        struct ww_window wait, const struct ww_known_thread *previous);
void ww_queue_times_throttle(struct ww_queue_times *times, const struct ww_definition *cgroup,
                             struct ww_window pause);
/* Frees the places of cgroups that have long been silent, and all allocated memory. */
void ww_queue_times_collect(struct ww_queue_times *times, int64_t now);

#endif
