/* What an account comes down to. */
#ifndef WW_EXPLAIN_VERDICT_H
#define WW_EXPLAIN_VERDICT_H

#include "explain/hot_code.h"

struct ww_finding {
    enum ww_verdict verdict;
    uint32_t by; /* the index of the thread that the verdict names, or 0 */
    /* The longest charge that bears the verdict out; NULL only for an empty account. */
    const struct ww_charge *main;
    struct ww_code code;    /* in which that charge's thread spent the time */
    struct ww_code by_code; /* the same for `by`, which may be another thread */
    bool inferred;          /* most of what bears it out is */
};

/* The finding lasts as long as the account's charges. */
struct ww_error *ww_account_judge(const struct ww_account *account, struct ww_finding *finding);

/* The verdict that one charge speaks for. */
enum ww_verdict ww_charge_verdict(const struct ww_account *account, const struct ww_charge *charge);

/* The first link after the subject on the way to this one, or NULL for link 0. */
const struct ww_link *ww_first_link(const struct ww_account *account, uint32_t link);

#endif
