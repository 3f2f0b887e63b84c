/* What an account comes down to. */
#ifndef WW_EXPLAIN_CAUSE_VERDICT_H
#define WW_EXPLAIN_CAUSE_VERDICT_H

#include "explain/cause/hot_code.h"
#include "explain/role/packets.h"

/* Charges with one kind of cause in one pool of threads. */
struct ww_share {
    const struct ww_charge
        *longest; /* of the way to them that has most time; NULL if there is none */
    int64_t ns;
};

struct ww_finding {
    enum ww_verdict verdict;
    uint32_t by; /* the index of the thread that the verdict names, or 0 */
    /* The longest charge that bears the verdict out; NULL only for an empty account. */
    const struct ww_charge *main;
    int64_t main_ns;        /* of the share that it stands for */
    struct ww_share second; /* the next largest share, of any verdict */
    struct ww_code code;    /* in which that charge's thread spent the time */
    struct ww_code by_code; /* the same for `by`, which may be another thread */
    /* No share has a quarter of the time, so these two are summed over all pools. */
    bool is_spread;
    bool inferred; /* most of what bears it out is */
};

/* The finding lasts as long as the account's charges. */
struct ww_error *ww_account_judge(const struct ww_account *account, struct ww_finding *finding);

/* The verdict that one charge speaks for. */
enum ww_verdict ww_charge_verdict(const struct ww_account *account, const struct ww_charge *charge);

static inline bool ww_queues_behind_own_pool(const struct ww_account *account,
                                             const struct ww_charge *charge)
{
    return ww_pool_of(account, charge->by) ==
           ww_pool_of(account, ww_charge_thread(account, charge));
}

/* Whether the link is the subject's own work, in another of its process's threads. */
bool ww_is_subjects_own(const struct ww_account *account, uint32_t link);
/* The first link after the subject on the way to this one, or NULL for link 0. */
const struct ww_link *ww_first_link(const struct ww_account *account, uint32_t link);

/* What the packets say of the charge's longest part. */
struct ww_packet_loss ww_charge_loss(const struct ww_account *account,
                                     const struct ww_charge *charge);
/* That of the subject's own wait, or else of the wait at its chain's end, or else a zero window
 * anywhere on the chain. */
enum ww_mechanism ww_finding_mechanism(const struct ww_account *account,
                                       const struct ww_finding *finding);

#endif
