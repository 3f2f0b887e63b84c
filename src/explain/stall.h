/* Which of a thread's waits are stalls. docs/why.md gives the rule and its reasons. */
#ifndef WW_EXPLAIN_STALL_H
#define WW_EXPLAIN_STALL_H

#include "explain/timeline.h"
#include "trace/choice.h"

enum { WW_DEFAULT_SHORTEST_STALL = 5000000 };

struct ww_stall {
    int64_t start, end; /* cut to the timeline's window */
    uint32_t thread;
    uint16_t cpu;  /* where it was queued, or last ran */
    uint8_t state; /* WW_RUNNABLE also stands for preempted */
    struct ww_wait_site where;
};

/* A thread's worst stall, and what is known of its others. */
struct ww_worst_stall {
    struct ww_stall stall;
    int64_t count, total_ns; /* of all its stalls */
    int64_t alike;           /* of the same state and at least a third as long, itself included */
    int64_t period;          /* at which those end, or WW_NONE if there is no rhythm */
};

/* Set the first group of members and zero the rest. */
struct ww_stall_finder {
    const struct ww_timeline *timeline;
    int64_t shortest;
    bool every_wait;              /* turns the rule off */
    const struct ww_choice *only; /* may be NULL */

    WW_VEC(struct ww_stall) stalls;      /* from ww_find_stalls, in time order */
    WW_VEC(struct ww_worst_stall) worst; /* from ww_find_worst_stalls, worst first */
};

struct ww_error *ww_find_stalls(struct ww_stall_finder *finder, size_t thread);
/* Sums up `stalls`, which must not be empty. */
struct ww_worst_stall ww_worst_of_stalls(const struct ww_stall_finder *finder);
/* One for each chosen thread that has any. */
struct ww_error *ww_find_worst_stalls(struct ww_stall_finder *finder);
void ww_stall_finder_deinit(struct ww_stall_finder *finder);

/* For qsort, on stalls or worst stalls. */
int ww_longest_stall_first(const void *left, const void *right);

static inline struct ww_window ww_stall_window(const struct ww_stall *stall)
{
    return (struct ww_window){stall->start, stall->end};
}

#endif
