/* Finds the function in which a thread spent a charge's time. */
#ifndef WW_EXPLAIN_CAUSE_HOT_CODE_H
#define WW_EXPLAIN_CAUSE_HOT_CODE_H

#include "explain/cause/account.h"

struct ww_code {
    ww_name function;    /* 0 if the trace does not show it */
    ww_name caller;      /* the program's function that called it, or 0 */
    ww_name leaf;        /* where most samples ended, if that is another function; or 0 */
    ww_name call;        /* the system call or "page fault" that two thirds of them were in, or 0 */
    ww_stack stack;      /* one that passes through `function`, or 0 */
    bool is_at_spinlock; /* two thirds held or awaited one with interrupts off */
};

/* For a wait, the function that waited. For running, the innermost function that was under way
 * throughout: keysCommand, and not the dictNext that it calls again and again, nor main. */
struct ww_code ww_charge_code(const struct ww_account *account, const struct ww_charge *charge);
/* The same for all that a thread ran in a window, as one that held a CPU. */
struct ww_code ww_thread_code(struct ww_waits *waits, size_t thread, struct ww_window window);

/* Where the link's thread was while it held the kernel's lock that the link's wait is for. All is
 * zero for any other link. */
struct ww_code ww_holder_code(const struct ww_account *account, const struct ww_link *link);

/* Where the thread that the charge is put down to ran meanwhile, or else where it waited. */
struct ww_code ww_culprit_code(const struct ww_account *account, const struct ww_charge *charge);
/* The latest write in which the thread behind a charge was blocked, or NULL. */
const struct ww_wait_site *ww_culprit_write(const struct ww_account *account,
                                            const struct ww_charge *charge);

#endif
