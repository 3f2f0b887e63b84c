/* Signals as events, so that a loop can end in good order. */
#ifndef WW_LIVE_PROC_SIGNALS_H
#define WW_LIVE_PROC_SIGNALS_H

#include "base/error.h"

#include <signal.h>

struct ww_signals {
    int fd; /* readable when one has come */
    sigset_t mask_before;
};

/* Blocks the signals in `numbers`, which ends with 0. A SIGHUP that is ignored, as under nohup,
 * stays so. */
struct ww_error *ww_signals_open(struct ww_signals *signals, const int *numbers);
/* The next that has come, or 0. */
int ww_signals_next(const struct ww_signals *signals);
/* Drops those that have not been taken. Only after a successful open. */
void ww_signals_close(struct ww_signals *signals);

#endif
