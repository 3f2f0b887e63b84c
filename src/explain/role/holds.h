/* What a trace shows of how a thread held one of the kernel's locks. */
#ifndef WW_EXPLAIN_ROLE_HOLDS_H
#define WW_EXPLAIN_ROLE_HOLDS_H

#include "explain/role/waits.h"

enum ww_tenure {
    WW_HELD_ALONE,
    WW_HELD_AS_READER, /* the last of them to let go */
    WW_HELD_LAST,      /* it let go, and may have been one of several readers */
};

struct ww_hold {
    ww_stack release; /* from which it let go, or 0 */
    uint8_t tenure;   /* enum ww_tenure */
};

/* `holder` is the thread to which the wait leads. All is zero unless that is for such a lock. */
struct ww_hold ww_hold_of(struct ww_waits *waits, const struct ww_wait *wait, uint32_t holder);

bool ww_is_for_kernel_lock(struct ww_waits *waits, const struct ww_wait *wait);

#endif
