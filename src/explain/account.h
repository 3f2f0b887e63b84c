/* Charges every nanosecond of a thread's time to a cause, through the threads that it waited for.
 *
 * The walk goes backwards in time. At a wake-up it goes to the waker. It comes back at the start of
 * that wait if the wait held the thread up. If the thread was only idle, it stays with the waker:
 * what an event loop did for others before is no part of this request. docs/why.md has the rules.
 *
 * Time and memory follow the intervals that are visited. Thousands of threads can wait through the
 * same thousands of intervals, so all walks share an allowance of steps in proportion to the trace.
 * Once it is used up, a long wait is estimated from a few instants, and marked as inferred. */
#ifndef WW_EXPLAIN_ACCOUNT_H
#define WW_EXPLAIN_ACCOUNT_H

#include "explain/wait.h"

/* Rows and flame graphs list this many threads of a chain: the first ones, and the last. */
enum { WW_LISTED_LINKS = 64 };

/* A chain of threads: its parent's chain, and one more thread. Link 0 is the subject alone. */
struct ww_link {
    int64_t ns;      /* charged to this chain and to the longer ones that begin with it */
    uint32_t thread; /* the last one's index */
    uint32_t parent; /* the index of a link */
    uint32_t length; /* in threads */
    uint32_t first;  /* the link on its way that has two threads; 0 for link 0 */
    uint32_t listed; /* the link that is listed before it; its parent, unless the chain is long */
    /* Of the waits of the parent's thread that led here, the one that passed on the most time. */
    struct ww_wait wait;
    int64_t longest;
};

/* The time of one chain that has one cause. */
struct ww_charge {
    int64_t ns;
    uint32_t link;
    uint32_t by;   /* the index of the thread that was in the way, or 0 */
    uint32_t id;   /* stays the same when the charges are sorted */
    uint8_t cause; /* enum ww_cause */
    bool inferred;
    /* For IO: the bytes that `by` and that the chain had in flight, times for how long. */
    double byte_ns, own_byte_ns;

    /* The rest is of its longest unbroken part. */
    int64_t longest, longest_start;
    struct ww_wait wait; /* if `state` is a waiting one */
    ww_name interrupt;   /* that ended the wait, or 0 */
    uint32_t cgroup;     /* that was throttled, or 0 */
    uint16_t cpu;        /* or WW_NO_CPU */
    uint8_t state;       /* enum ww_state */
};

/* A sample that fell into a `running` charge. */
struct ww_charged_sample {
    int64_t time;
    ww_stack stack;
    uint32_t charge; /* its id */
    uint32_t visit;  /* equal for samples between which the thread did not idle */
};

/* Set `waits` and zero the rest. It can be used again and again. */
struct ww_account {
    struct ww_waits *waits;
    /* Optional: gets each unbroken part of a charge, the latest first. */
    void (*on_part)(void *context, const struct ww_charge *part, struct ww_window window);
    void *context;

    struct ww_window window;          /* from the first to the last instant that was charged */
    WW_VEC(struct ww_link) links;     /* a parent comes before its children */
    WW_VEC(struct ww_charge) charges; /* longest first */
    WW_VEC(struct ww_charged_sample) samples; /* by charge, then by time */
    int64_t inferred_ns, unknown_ns;

    struct ww_map link_indices, charge_numbers;
    WW_VEC(struct ww_visit) visits;
    WW_VEC(struct ww_thread_scratch) scratch; /* by thread index */
    WW_VEC(int64_t) chain;
    int64_t steps; /* taken by all walks so far; zero it for a new allowance */
    int64_t allowance;
    int64_t effort; /* the same count, but it never stops or starts anew */
    uint32_t visit_count;
    bool failed;
};

void ww_account_deinit(struct ww_account *account);

/* Accounts for all of the thread's time in the window. */
struct ww_error *ww_attribute_time(struct ww_account *account, size_t thread,
                                   struct ww_window window);
/* Accounts for some waits of one thread, together. `count` must not be 0. */
struct ww_error *ww_attribute_waits(struct ww_account *account, const struct ww_wait *waits,
                                    size_t count);
/* The same for waits that are alike. Where all would be much work, fewer stand for them. */
struct ww_error *ww_attribute_sample(struct ww_account *account, const struct ww_wait *waits,
                                     size_t count);
/* Accounts for the window along its critical path: the walk also stays with the wakers of the
 * subject's own idle waits, as with the child that a shell waited for. */
struct ww_error *ww_attribute_path(struct ww_account *account, size_t thread,
                                   struct ww_window window);

/* The link's thread indices from the subject on, valid until the next call. They may be changed. */
int64_t *ww_account_chain(const struct ww_account *account, uint32_t link);
/* Gives the indices of the links that are listed for a chain, from link 0 on, and their number. */
size_t ww_listed_links(const struct ww_account *account, uint32_t link,
                       uint32_t listed[WW_LISTED_LINKS]);
/* The range of `samples` that belong to the charge. */
struct ww_index_range ww_charge_samples(const struct ww_account *account,
                                        const struct ww_charge *charge);

static inline const struct ww_timeline *ww_account_timeline(const struct ww_account *account)
{
    return account->waits->timeline;
}

static inline int64_t ww_account_total(const struct ww_account *account)
{
    return account->links.items->ns;
}

static inline uint32_t ww_charge_thread(const struct ww_account *account,
                                        const struct ww_charge *charge)
{
    return account->links.items[charge->link].thread;
}

/* The mean bytes in flight during an IO charge, from one of its two sums. */
static inline int64_t ww_charge_bytes(const struct ww_charge *charge, double byte_ns)
{
    return (int64_t)WW_MIN(byte_ns / (double)charge->ns, 1e18);
}

/* ---- For account.c, charges.c and walk.c ---- */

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
    bool inferred;
    bool stays;      /* at an idle wait, the walk goes to the waker and does not come back */
    bool past_timer; /* its own timer has ended a later idle wait */
};

struct ww_thread_scratch {
    double byte_ns;
    uint32_t link;      /* plus 1, while it is on the chain */
    uint32_t holding;   /* a guess at the id of the charge for the CPU time that it held */
    uint32_t following; /* the first interval of the wait that is being followed, plus 1 */
};

/* Takes steps from the allowance. False, with none taken, if there are too few. */
bool ww_take_steps(struct ww_account *account, size_t count);
/* From how many instants a window of the account's is estimated; at least 1. */
uint32_t ww_count_instants(const struct ww_account *account, struct ww_window window);
/* Cuts the last of `parts` equal parts off `*left`, and returns one nanosecond in it. `*weight`
 * gets the part's length. */
struct ww_window ww_choose_instant(struct ww_window *left, uint32_t parts, int64_t *weight);

/* Walks until no visit is left. */
void ww_walk(struct ww_account *account);
/* Starts a visit of the link's thread, from `cursor` back. */
void ww_walk_visit(struct ww_account *account, uint32_t link, struct ww_window left, int64_t cursor,
                   bool inferred, bool stays);
/* Charges `window` of a wait of the latest visit's thread, or starts a visit that will. */
void ww_walk_wait(struct ww_account *account, const struct ww_wait *wait, struct ww_window window);

/* Each charges a window of the visit's thread. `part` has all but its link and lengths. */
uint32_t ww_charge_part(struct ww_account *account, const struct ww_visit *visit,
                        struct ww_window window, const struct ww_charge *part);
void ww_charge_unknown(struct ww_account *account, const struct ww_visit *visit,
                       struct ww_window window);
void ww_charge_running(struct ww_account *account, const struct ww_visit *visit,
                       struct ww_window window, const struct ww_track_interval *interval);
void ww_charge_queueing(struct ww_account *account, const struct ww_visit *visit,
                        struct ww_window window, const struct ww_track_interval *queued);
/* For a wait that leads to no other thread. */
void ww_charge_wait(struct ww_account *account, const struct ww_visit *visit,
                    struct ww_window window, const struct ww_wait *wait);

#endif
