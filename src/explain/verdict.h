/* What an account comes down to. */
#ifndef WW_EXPLAIN_VERDICT_H
#define WW_EXPLAIN_VERDICT_H

#include "explain/account.h"
#include "explain/stall.h"

struct ww_finding {
    enum ww_verdict verdict;
    uint32_t by; /* a thread's index, or 0 */
    /* The longest charge that bears the verdict out; NULL only for an empty account. */
    const struct ww_charge *main;
    bool inferred; /* most of what bears it out is */
};

/* The finding lasts as long as the account's charges. */
struct ww_error *ww_account_judge(const struct ww_account *account, struct ww_finding *finding);

/* Draws up the stall's account, and judges it. */
static inline struct ww_error *
ww_stall_judge(struct ww_account *account, const struct ww_stall *stall, struct ww_finding *finding)
{
    WW_TRY(ww_attribute_time(account, stall->thread, ww_stall_window(stall)));
    return ww_account_judge(account, finding);
}

/* The verdict that one charge speaks for. */
enum ww_verdict ww_charge_verdict(const struct ww_account *account, const struct ww_charge *charge);

#endif
