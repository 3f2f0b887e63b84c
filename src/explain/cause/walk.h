/* What the files of the walk share. Each uses only those that are declared before it. */
#ifndef WW_EXPLAIN_CAUSE_WALK_H
#define WW_EXPLAIN_CAUSE_WALK_H

#include "explain/cause/account.h"

/* A thread on the chain, with the part of its time that is still to be charged. */
struct ww_visit {
    struct ww_window left;
    /* The walk has come back to here. It is later than `left.end` while the walk is on its way from
     * the end of a wait that the window cuts. */
    int64_t cursor;
    int64_t arrival; /* where the cursor began */
    size_t index;    /* of the interval that holds the instant before the cursor, plus 1 */
    /* In an estimate, `left` is one nanosecond that stands for this many; otherwise 0. */
    int64_t weight;
    uint32_t hops;     /* from the visit that chose that instant */
    uint32_t instants; /* still to be chosen from `left`, if this visit is being estimated */
    uint32_t link;
    uint32_t number;
    uint32_t earlier_link, earlier_wait; /* what the thread's scratch held before this visit */
    int64_t earlier_end;
    /* With this, the visit follows a request and not a thread, and starts visits for its parts. */
    struct ww_request_cursor {
        uint32_t number;
        uint32_t thread;    /* in which it was last seen to go on */
        uint32_t own_call;  /* its latest that begins before `left.end`, or 0 */
        uint32_t call;      /* the one that the walk is in: that, another request's, or 0 */
        uint32_t handovers; /* since the walk last went back in time */
    } request;
    bool inferred;
    bool stays;      /* at an idle wait, the walk goes to the waker and does not come back */
    bool past_timer; /* its own timer has ended a later idle wait */
    bool past_rest;  /* the walk has gone back over a later wait for work */
};

struct ww_thread_scratch {
    double byte_ns;
    int64_t blamed_ns;
    uint64_t queue;     /* the number of the latest wait in a CPU's queue in which it ran */
    uint32_t link;      /* plus 1, while it is on the chain */
    uint32_t holding;   /* the id of its charge for holding the CPU in `queue` */
    uint32_t following; /* the first interval of the wait that is being followed, plus 1 */
    int64_t following_end;
    uint64_t pool; /* see ww_pool_of; 0 until it is needed */
};

/* ---- estimate.c ---- */

/* Takes steps from the allowance. False, with none taken, if there are too few. */
bool ww_take_steps(struct ww_account *account, size_t count);
/* From how many instants a window of the account's is estimated; at least 1. */
uint32_t ww_count_instants(const struct ww_account *account, struct ww_window window);
/* Cuts the last of `parts` equal parts off `*left`, and returns one nanosecond in it. `*weight`
 * gets the part's length. */
struct ww_window ww_choose_instant(struct ww_window *left, uint32_t parts, int64_t *weight);

/* ---- charge_order.c ---- */

/* Longest first, and equal ones by when their longest part began. False without memory. */
bool ww_sort_charges(struct ww_account *account);

/* ---- charges.c ---- */

/* Each charges a window of the visit's thread. `part` has all but its link and lengths. */
uint32_t ww_charge_part(struct ww_account *account, const struct ww_visit *visit,
                        struct ww_window window, const struct ww_charge *part);
void ww_charge_unknown(struct ww_account *account, const struct ww_visit *visit,
                       struct ww_window window);
void ww_charge_running(struct ww_account *account, const struct ww_visit *visit,
                       struct ww_window window, const struct ww_track_interval *interval);
/* The kernel hands the end of some IO to its workers. Until then they idle, and such a wait of the
 * visit's thread is the disk's. */
bool ww_stands_in_for_disk(const struct ww_account *account, const struct ww_visit *visit,
                           const struct ww_wait *wait);
/* For a wait that leads to no other thread. */
void ww_charge_wait(struct ww_account *account, const struct ww_visit *visit,
                    struct ww_window window, const struct ww_wait *wait);

/* ---- queueing.c ---- */

void ww_charge_queueing(struct ww_account *account, const struct ww_visit *visit,
                        struct ww_window window, const struct ww_track_interval *queued);

/* ---- visits.c ---- */

static inline struct ww_visit *ww_latest_visit(const struct ww_account *account)
{
    return &account->visits.items[account->visits.count - 1];
}

static inline uint32_t ww_visited_thread(const struct ww_account *account,
                                         const struct ww_visit *visit)
{
    return account->links.items[visit->link].thread;
}

/* Starts a visit of the link's thread, from `cursor` back. */
void ww_begin_visit(struct ww_account *account, uint32_t link, struct ww_window left,
                    int64_t cursor, bool inferred, bool stays);
/* Starts a visit of a part of a request. The link's thread stands for its server. */
void ww_begin_request(struct ww_account *account, uint32_t link, uint32_t request,
                      struct ww_window left, bool inferred);
void ww_end_visit(struct ww_account *account);
void ww_move_cursor(struct ww_visit *visit, const struct ww_thread_track *track, int64_t time);
/* Finds or makes the chain that is `wanted.parent`'s and then `wanted.thread`. If `ns` is the most
 * that it has been reached with, it takes `wanted`'s wait and request. A thread that is on the
 * chain already keeps its link. Returns 0, with the account failed, without memory. */
uint32_t ww_reach_link(struct ww_account *account, struct ww_link wanted, int64_t ns);

/* ---- follow.c ---- */

/* Charges `window` of a wait to the latest visit's link, or starts a visit that will. */
void ww_follow_wait(struct ww_account *account, const struct ww_wait *wait,
                    struct ww_window window);

/* ---- request_walk.c ---- */

/* Starts a visit of the latest part of the latest visit's request, or ends that visit. */
void ww_step_through_request(struct ww_account *account);

/* ---- walk.c ---- */

/* Walks until no visit is left. */
void ww_walk(struct ww_account *account);

#endif
