/* Charges every nanosecond of a thread's time to a cause, through the threads that it waited for.
 *
 * The walk goes backwards in time. At a wake-up it goes to the waker. It comes back at the start of
 * that wait if the wait held the thread up. If the thread was only idle, it stays with the waker:
 * what an event loop did for others before is no part of this request. Where turns are recorded, a
 * call leads to its request, and that is followed through its server. Ticks are the exception
 * to staying with the waker; see role/ticks.h. Time before a thread's birth goes to its creator.
 *
 * Time and memory follow the intervals that are visited. Thousands of threads can wait through the
 * same thousands of intervals, so all walks share an allowance of steps in proportion to the trace.
 * Once it is used up, a long wait is estimated from a few instants, and marked as inferred. */
#ifndef WW_EXPLAIN_CAUSE_ACCOUNT_H
#define WW_EXPLAIN_CAUSE_ACCOUNT_H

#include "explain/role/classify.h"
#include "explain/role/holds.h"

/* Rows and flame graphs list this many threads of a chain: the first ones, and the last. */
enum { WW_LISTED_LINKS = 64 };

/* Why a request was not being worked on. */
enum ww_queue {
    WW_NOT_QUEUED,
    WW_QUEUED_FOR_WORKER,
    WW_QUEUED_FOR_LOOP,
    WW_QUEUED_BEHIND_CALL, /* an event loop went on with it once another's call was answered */
};

/* A chain of threads: its parent's chain, and one more thread. Link 0 is the subject alone. A
 * thread that is reached from different sites, or for different labels, has a link for each. */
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
    /* Where that wait is for one of the kernel's locks, what is known of this thread's hold. */
    struct ww_hold hold;
    uint64_t
        signature; /* equal for chains that differ only in which threads of each pool they have */
    uint32_t request; /* that the thread worked on in that wait, or 0 */
    /* With this, the link is no wait of a thread's. It has the time in which the parent's request,
     * `wait.turn`, was queued, and its thread is the one that should have served that. */
    uint8_t queue;    /* enum ww_queue */
    bool is_handover; /* nor is this: the request went on in another thread of its process */
};

/* The time of one chain that has one cause. */
struct ww_charge {
    int64_t ns;
    uint32_t link;
    uint32_t by;   /* the index of the thread that was in the way, or 0 */
    uint32_t id;   /* stays the same when the charges are sorted */
    uint8_t cause; /* enum ww_cause */
    bool inferred;
    bool lost_packets; /* the wait was for TCP to send them again */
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
    int64_t effort;       /* the same count, but it never stops or starts anew */
    uint64_t queue_count; /* waits in a CPU's queue that were charged */
    uint32_t visit_count;
    bool blames_cpus; /* set it before judging, for the verdict `contention` */
    bool is_path;     /* then each thread is a step of its own, and no pool's */
    bool failed;
};

void ww_account_deinit(struct ww_account *account);

/* Accounts for all of the thread's time in the window. */
struct ww_error *ww_attribute_time(struct ww_account *account, size_t thread,
                                   struct ww_window window);
/* The same for the whole lives of several threads, together. The first stands for all. */
struct ww_error *ww_attribute_pool(struct ww_account *account, const uint32_t *threads,
                                   size_t count);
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

/* Accounts for requests from their arrival to their reply, together. `thread` stands for their
 * service, and `count` must not be 0. */
struct ww_error *ww_attribute_requests(struct ww_account *account, size_t thread,
                                       const uint32_t *requests, size_t count);

/* The link's thread indices from the subject on, valid until the next call. They may be changed. */
int64_t *ww_account_chain(const struct ww_account *account, uint32_t link);
/* Gives the indices of the links that are listed for a chain, from link 0 on, and their number. */
size_t ww_listed_links(const struct ww_account *account, uint32_t link,
                       uint32_t listed[WW_LISTED_LINKS]);
/* The range of `samples` that belong to the charge. */
struct ww_index_range ww_charge_samples(const struct ww_account *account,
                                        const struct ww_charge *charge);

/* As ww_service_pool_key, but it keeps each answer. */
uint64_t ww_pool_of(const struct ww_account *account, uint32_t thread);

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

#endif
