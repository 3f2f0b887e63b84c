/* Charges every nanosecond of a thread's window to a cause, through the threads that it waited
 * for. docs/why.md has the rules. Time and memory follow the intervals and wake-ups visited. */
#ifndef WW_EXPLAIN_ACCOUNT_H
#define WW_EXPLAIN_ACCOUNT_H

#include "explain/timeline.h"

/* A chain of threads: its parent's, and one more. Link 0 is the subject alone. */
struct ww_link {
    int64_t ns; /* charged to this chain and to the longer ones that begin with it */
    uint32_t thread, parent;
    uint32_t length;
    /* Of the longest wait that led here. */
    int64_t longest, longest_end;
    struct ww_wait_site where;
};

struct ww_charge {
    int64_t ns;
    uint32_t link;
    uint32_t by;   /* a thread's index, or 0 */
    uint8_t cause; /* enum ww_cause */
    bool inferred;
    /* For IO: what `by` and what the chain had in flight, times how long. */
    double byte_ns, own_byte_ns;
    /* Of its longest stretch. */
    int64_t longest, longest_start;
    struct ww_wait_site where;
    ww_name interrupt;
    uint16_t cpu;
    uint8_t state;
};

/* Set `timeline` and zero the rest. It can be drawn up again and again. */
struct ww_account {
    const struct ww_timeline *timeline;
    struct ww_window window;
    WW_VEC(struct ww_link) links;     /* a parent comes before its children */
    WW_VEC(struct ww_charge) charges; /* longest first */
    int64_t inferred_ns, unknown_ns;

    struct ww_map link_indices, charge_indices;
    WW_VEC(struct ww_visit) visits;
    WW_VEC(struct ww_thread_scratch) scratch;
    WW_VEC(int64_t) chain;
    bool failed;
};

struct ww_error *ww_attribute_time(struct ww_account *account, size_t thread,
                                   struct ww_window window);
void ww_account_deinit(struct ww_account *account);

/* The link's thread indices from the subject on, valid until the next call. They may be changed. */
int64_t *ww_account_chain(const struct ww_account *account, uint32_t link);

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
