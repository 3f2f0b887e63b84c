/* What the files of `diff` share. */
#ifndef WW_REPORT_DIFF_H
#define WW_REPORT_DIFF_H

#include "report/explaining.h"
#include "trace/figures.h"

enum { WW_BEFORE, WW_AFTER, WW_SIDES };

/* What is compared. The first ones are the states. */
enum ww_measure {
    WW_MEASURE_STALLED = WW_STATE_COUNT,
    WW_MEASURE_P50,
    WW_MEASURE_P90,
    WW_MEASURE_P99,
    WW_MEASURE_SWITCHES,
    WW_MEASURE_CALLS,
    WW_MEASURE_CAUSE, /* a part of the time for which the threads were held up */
};
#define WW_MEASURE_WORDS \
    "running,interrupted,runnable,preempted,sleeping,blocked,stopped,unknown,stalled,p50,p90,p99," \
    "switches,calls"

struct ww_diff_side {
    struct ww_trace *trace;
    struct ww_explainer explainer;
    struct ww_thread_figures figures;
    double scale;                  /* turns its totals into those of the shorter trace's length */
    WW_VEC(uint32_t) next_of_pool; /* by thread index; 0 ends a pool */
    const struct ww_choice *choice;
    struct ww_endpoints endpoints;
};

/* The threads that stand for each other in the two traces. */
struct ww_pool {
    const char *name;
    const char *process; /* NULL where the name alone has to do */
    struct ww_pool_side {
        uint32_t threads, first_thread;
        int64_t stalled_ns, calls;
        struct ww_figures figures;
    } sides[WW_SIDES];
    double weight; /* of its largest change */
};

struct ww_change {
    enum ww_measure measure;
    int64_t values[WW_SIDES]; /* scaled; 0 for a side without such threads */
    /* For a cause: the last thread of the chain, if that is another, and who was in its way. */
    enum ww_cause cause;
    const char *through, *by;
    /* What the thread itself waited on, such as "a reply" or "fdatasync", and where; and the
     * function in which the time was spent. Each may be NULL. */
    const char *on, *code, *by_code;
    const char *joint;        /* the words between `on` and `through` */
    bool never_ends;          /* the last thread's wait was open as the trace ended */
    int64_t longest;          /* the part that gave `by_code` */
    int64_t counts[WW_SIDES]; /* of the waits, scaled */
};

/* The requests that stand for each other in the two traces. */
struct ww_service_pair {
    const struct ww_endpoint *sides[WW_SIDES]; /* either may be NULL */
    /* Of p99, p50 and the count, which is under WW_MEASURE_CALLS. The first is the headline. */
    struct ww_change changes[3];
    size_t change_count, order;
    double weight;
};

struct ww_diff {
    struct ww_job *job;
    struct ww_diff_side sides[WW_SIDES];
    unsigned recorded; /* by both */
    int64_t length;    /* the longer of the two, as scaled */
    int64_t delay_floor, total_floor;
    double least_share; /* of the earlier value, by which a figure must change to be listed */
    double fail_share;  /* negative without --fail-above */
    unsigned fail_measures;
    struct ww_names texts;
    struct ww_map labels; /* by stem */
    WW_VEC(struct ww_pool) pools;
    WW_VEC(struct ww_service_pair) services; /* those that changed, the weightiest first */
    WW_VEC(struct ww_change) changes;        /* of the pool in hand */
};

/* diff_pools.c */

struct ww_error *ww_diff_find_pools(struct ww_diff *diff);
/* What stands for a name's pool: its stem or, if no other name has that, the name. It is printable,
 * lasts as long as `diff`, and equal labels have one address. */
const char *ww_diff_label(struct ww_diff *diff, const char *name);

/* Cuts a stall to `rest`, which then ends where it begins. Taken from the last to end to the first,
 * stalls that overlap, as an event loop's calls do, so count once. The result may be empty. */
struct ww_wait ww_diff_take_stall(struct ww_wait stall, struct ww_window *rest);
/* Of the stalls that the side's finder holds, the time within the window: of one group's, or of all
 * for NULL. */
int64_t ww_diff_stalled_ns(const struct ww_diff_side *side, const struct ww_stall_group *group);

/* diff_changes.c */

/* Fills `changes` with the pool's figures that changed by more than noise, and sets its weight. */
struct ww_error *ww_diff_compare(struct ww_diff *diff, struct ww_pool *pool);
/* A total of one side, as it would be over the shorter trace's length. */
int64_t ww_diff_scaled(const struct ww_diff *diff, int which, int64_t total);
bool ww_change_is_above_noise(const struct ww_diff *diff, const struct ww_change *change);
bool ww_change_is_regression(const struct ww_diff *diff, const struct ww_change *change);
/* How much a change says about a thread's trouble; for ordering only. */
double ww_change_weight(const struct ww_change *change);

static inline int64_t ww_change_size(const struct ww_change *change)
{
    return change->values[WW_AFTER] - change->values[WW_BEFORE];
}

static inline bool ww_measure_is_percentile(enum ww_measure measure)
{
    return measure >= WW_MEASURE_P50 && measure <= WW_MEASURE_P99;
}

static inline bool ww_measure_is_count(enum ww_measure measure)
{
    return measure == WW_MEASURE_SWITCHES || measure == WW_MEASURE_CALLS;
}

/* The only side on which the pool has threads, or WW_NONE. */
static inline int ww_pool_only_side(const struct ww_pool *pool)
{
    return !pool->sides[WW_BEFORE].threads  ? WW_AFTER
           : !pool->sides[WW_AFTER].threads ? WW_BEFORE
                                            : WW_NONE;
}

/* diff_causes.c */

/* Appends the causes that changed, the largest change first. */
struct ww_error *ww_diff_add_causes(struct ww_diff *diff, const struct ww_pool *pool);

/* diff_requests.c */

struct ww_error *ww_diff_find_services(struct ww_diff *diff);
struct ww_error *ww_diff_write_service(struct ww_diff *diff, const struct ww_service_pair *pair);

/* diff_write.c */

void ww_diff_write_heading(const struct ww_diff *diff);
/* Writes the pool with `changes`, as text or rows. */
void ww_diff_write_pool(const struct ww_diff *diff, const struct ww_pool *pool);
void ww_diff_write_service_change(const struct ww_diff *diff, const struct ww_service_pair *pair,
                                  const struct ww_change *change, const char *sentence);
/* `shown` of the `changed` pools, which come first, have been written. */
void ww_diff_write_ending(const struct ww_diff *diff, size_t shown, size_t changed,
                          size_t regressions);

#endif
