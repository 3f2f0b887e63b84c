/* Wake-ups that come from a clock, such as a display's vsync, and not from anybody's work. */
#ifndef WW_EXPLAIN_ROLE_TICKS_H
#define WW_EXPLAIN_ROLE_TICKS_H

#include "explain/role/classify.h"

/* Whether a tick ended the wait, and the thread had been in marked work, after `since`, for longer
 * than that tick's timer ran. An earlier tick would then have done, had the thread been free. */
bool ww_was_late_for_tick(struct ww_waits *waits, const struct ww_wait *wait, int64_t since);

#endif
