/* The stalls of all threads, explained, gathered by cause into incidents, and ranked by harm. */
#ifndef WW_EXPLAIN_INCIDENT_INCIDENT_H
#define WW_EXPLAIN_INCIDENT_INCIDENT_H

#include "explain/incident/endpoints.h"
#include "explain/incident/work.h"

/* Incidents are listed in this order, and then by harm. */
enum ww_incident_class {
    WW_INCIDENT_PROBLEM,
    WW_INCIDENT_QUEUEING,     /* the few milliseconds that threads queue on any busy machine */
    WW_INCIDENT_HOUSEKEEPING, /* only the kernel's threads or the recorder's were held up */
};

/* One thread's worst stall, its late frames or start-ups that have one cause, or an endpoint's slow
 * requests. */
struct ww_stall_row {
    struct ww_worst_stall worst;
    enum ww_verdict verdict;
    enum ww_mechanism mechanism;
    uint32_t by;          /* a thread's index, or 0 */
    uint32_t leader;      /* for contention: a thread of the pool that held the CPU longest */
    ww_name by_code;      /* or 0 */
    const char *sentence; /* with `tells_on_demand`, it may be NULL until ww_tell_row */
    const char *advice;   /* or NULL */
    /* "frame" or "startup", with the slowest of them; NULL for a stall. These lead the list. */
    const char *deadline;
    const struct ww_work *work;
    const struct ww_endpoint *endpoint; /* for requests; otherwise NULL */
    ww_name code;                       /* for requests: the service's own function, or 0 */
    bool only_relays, serves_another;   /* as in struct ww_request_finding */
    double idle_cpus;                   /* for contention */
    int64_t explained_ns, inferred_ns, unknown_ns;
    uint64_t cause; /* equal for the rows of one incident, and in any trace of the same programs */
    uint32_t incident;     /* from 1, in the order of the rows */
    uint32_t rank_in_pool; /* how many rows before it in its incident are of its pool */
    uint32_t hops;         /* the length of its chain; 0 for other verdicts */
    uint8_t class;         /* enum ww_incident_class */
    bool inferred;
    bool passes_on; /* it is on the chain of another row, so its stall is part of that one's */
    bool has_shorter_chain; /* a caller in its incident came to as much harm through more threads */
    bool is_in_request;     /* it joined the incident of a slow request that it is part of */
    bool is_slight;         /* another row of its incident came to four times the harm */
    bool is_culprit;        /* another row of its incident is put down to it */
    bool is_over_quota;     /* it was queued because its cgroup was throttled */
    bool is_cpu_bound;      /* it was queued, and seldom waits for anything else */
    int64_t incident_harm;
    int64_t steps; /* the account's, before the row was judged */
};

/* Set the first group and zero the rest. */
struct ww_incidents {
    struct ww_explainer *explainer;
    /* Optional: whether a thread's stalls are wanted. */
    bool (*has_thread)(const void *context, const struct ww_thread *thread);
    /* Optional: whether a stall is wanted. With this, a thread has a row for each cause of those,
     * which counts them, and one for each site whose short waits add up. */
    bool (*has_stall)(void *context, const struct ww_wait *stall);
    void *context;
    bool with_requests; /* whether slow requests get rows */
    /* Leaves out what only a row's own line needs, which is the comparing of its recurrences. */
    bool tells_on_demand;

    struct ww_endpoints endpoints;      /* with `with_requests` */
    WW_VEC(struct ww_stall_row) rows;   /* those of one incident together, its lead first */
    WW_VEC(struct ww_wait) unclassed;   /* each thread's longest such wait, longest first */
    size_t stalled_threads;             /* which may be more than there are rows */
    size_t deadline_rows, request_rows; /* how many were found beside those */
    WW_VEC(struct ww_counted_work {
        struct ww_window extent;
        uint64_t cause; /* of the row that counts it */
    })
    counted_work;        /* every late frame and start-up, slowest first */
    size_t threads;      /* that were looked at */
    struct ww_map roles; /* an enum ww_part, by cause and thread */
    struct ww_arena arena;
};

/* The part that a thread has in another's stall. */
enum ww_part { WW_PASSES_IT_ON = 1, WW_CAUSES_IT = 2 };

/* The steps of ww_find_incidents, in their order. Those that give a bool give false without memory.
 */

/* Makes the rows of the `most` threads that came to most harm. */
struct ww_error *ww_find_worst_stalls(struct ww_incidents *incidents, size_t most);
/* Narrows its `alike` and `period`, if it may recur. */
struct ww_error *ww_count_recurrences(struct ww_explainer *explainer, struct ww_stall_row *row);
/* Fills in a row's cause. The explainer's account then holds what the finding rests on. */
struct ww_error *ww_judge_row(struct ww_incidents *incidents, struct ww_stall_row *row,
                              struct ww_finding *finding);
/* The same for the slow requests of an endpoint. The row is not yet among the others. */
struct ww_error *ww_judge_requests(struct ww_incidents *incidents,
                                   const struct ww_endpoint *endpoint, struct ww_stall_row *row,
                                   struct ww_request_finding *found);
/* Adds up the rows that have one thread and one cause in the first of them. */
bool ww_merge_repeated_rows(struct ww_incidents *incidents);
struct ww_error *ww_add_deadline_rows(struct ww_incidents *incidents);
bool ww_rank_rows(struct ww_incidents *incidents);

/* For qsort, on rows. */
int ww_most_harm_first(const void *left, const void *right);

static inline uint32_t ww_row_thread(const struct ww_stall_row *row)
{
    return row->worst.group.longest.thread;
}

static inline bool ww_row_may_recur(const struct ww_stall_row *row)
{
    return row->worst.alike > 1 && !row->worst.group.adds_up;
}

/* "request", "frame", "startup", or the kind of its wait. */
static inline const char *ww_row_kind_name(const struct ww_stall_row *row)
{
    return row->endpoint   ? "request"
           : row->deadline ? row->deadline
                           : ww_wait_kind_name(row->worst.group.longest.kind);
}

/* Whether its incident comes before those of threads alone. */
static inline bool ww_row_leads(const struct ww_stall_row *row)
{
    return row->deadline || (row->endpoint && row->verdict != WW_VERDICT_CONTENTION);
}

/* Keeps `limit` rows. A large pool gives up its further rows before a lesser incident is dropped.
 */
void ww_limit_rows(struct ww_incidents *incidents, size_t limit);
void ww_incidents_deinit(struct ww_incidents *incidents);

/* How many threads to explain in order to list `limit` rows or incidents, where 0 is all. */
static inline size_t ww_threads_to_explain(size_t limit)
{
    return limit ? 100 + 5 * limit : SIZE_MAX;
}

/* The index of the row after the last of this row's incident. */
size_t ww_incident_end(const struct ww_incidents *incidents, size_t row);

#endif
