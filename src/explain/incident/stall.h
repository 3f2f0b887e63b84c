/* The one stall rule, which every report and the C API use.
 *
 * A stall is a wait that held a thread up for `shortest` or more, or many shorter ones at one site
 * that together take a large share of its time. A wait that overlaps the timeline's window counts
 * with its whole length. */
#ifndef WW_EXPLAIN_INCIDENT_STALL_H
#define WW_EXPLAIN_INCIDENT_STALL_H

#include "explain/role/classify.h"

enum { WW_DEFAULT_SHORTEST_STALL = 5000000, WW_DEFAULT_SLOW_REQUEST = 20000000 };

struct ww_stall_rule {
    int64_t shortest;
    bool every_wait; /* takes every wait of that length for a stall */
    /* Optional: whether waits on this CPU count. */
    bool (*has_cpu)(const void *context, unsigned cpu);
    const void *context;
    bool is_chosen; /* `shortest` was asked for, and so holds for requests too */
};

/* A request or a call that takes less than this is no stall, nor is a lock or a sleep inside it. */
static inline int64_t ww_slow_request_ns(const struct ww_stall_rule *rule)
{
    return rule->is_chosen || rule->shortest != WW_DEFAULT_SHORTEST_STALL ? rule->shortest
                                                                          : WW_DEFAULT_SLOW_REQUEST;
}

/* Linux's nice 10 and above, which is also Android's background priority, asks to come last. */
bool ww_is_in_background(const struct ww_timeline *timeline, const struct ww_wait *wait);

/* A thread's stalls at one site. */
struct ww_stall_group {
    uint64_t key;
    struct ww_wait longest;
    int64_t count, total_ns;             /* of the waits that count */
    int64_t short_count, short_total_ns; /* of those under the rule's `shortest` */
    int64_t burst_ns, burst_end;         /* how far its latest short stretches exceed their share */
    bool has_burst;
    bool counts_short; /* they take so much of its time that the short ones count too */
    bool adds_up;      /* and their total says more than their longest */
};

/* A thread's most harmful group of stalls, and what is known of its others. */
struct ww_worst_stall {
    struct ww_stall_group group;
    int64_t count, total_ns; /* of all its stalls */
    int64_t alike;           /* like its longest; ww_find_recurrences also compares causes */
    int64_t period;          /* at which those end, or WW_NONE if there is no rhythm */
    int64_t harm;            /* in nanoseconds, for ranking */
    bool alike_is_estimate;  /* the causes of only a sample were compared */
};

/* Set `waits` and `rule`, and zero the rest. */
struct ww_stall_finder {
    struct ww_waits *waits;
    struct ww_stall_rule rule;

    /* Of the thread that ww_find_stalls was last called for. */
    WW_VEC(struct ww_wait) stalls; /* of `shortest` or more, by their end; then goroutines' */
    WW_VEC(struct ww_stall_group) groups; /* none if it has no stall */
    struct ww_wait unclassed;             /* its longest such wait; of length 0 if it has none */
    int64_t calls;                        /* how many it made, long or short */

    WW_VEC(struct ww_wait) sample; /* from ww_sample_group */
    struct ww_map group_numbers;
};

void ww_stall_finder_deinit(struct ww_stall_finder *finder);

struct ww_error *ww_find_stalls(struct ww_stall_finder *finder, size_t thread);
/* Sums up `groups`, which must not be empty. */
struct ww_worst_stall ww_worst_of_stalls(const struct ww_stall_finder *finder);
/* The same with this group in the lead. */
struct ww_worst_stall ww_summarise_group(const struct ww_stall_finder *finder,
                                         const struct ww_stall_group *group);
/* Fills `sample` with the waits that explain a group: its longest or, if it adds up, many. */
struct ww_error *ww_sample_group(struct ww_stall_finder *finder,
                                 const struct ww_stall_group *group);
/* The key of the group that a stall belongs to. */
uint64_t ww_stall_group_key(struct ww_waits *waits, const struct ww_wait *stall);

/* The one of `groups` that a wait in `stalls` belongs to. */
const struct ww_stall_group *ww_group_of_stall(const struct ww_stall_finder *finder,
                                               const struct ww_wait *stall);

/* Whether the stall is of the group, and at least a third as long as its longest. */
bool ww_is_like_longest(struct ww_waits *waits, const struct ww_stall_group *group,
                        const struct ww_wait *stall);

/* Sets `alike` to how many of `stalls` are so, and `period` if no gap between their ends is a tenth
 * off the mean. */
void ww_find_rhythm(struct ww_waits *waits, const struct ww_wait *stalls, size_t count,
                    struct ww_worst_stall *worst);

/* For qsort, on waits. */
int ww_longest_wait_first(const void *left, const void *right);

/* The length to show for a group. */
static inline int64_t ww_group_headline(const struct ww_stall_group *group)
{
    return group->adds_up ? group->total_ns : ww_wait_length(&group->longest);
}

#endif
