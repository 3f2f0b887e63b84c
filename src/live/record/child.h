/* The command that is recorded. It is started in two steps, so that the events come in between. */
#ifndef WW_LIVE_RECORD_CHILD_H
#define WW_LIVE_RECORD_CHILD_H

#include "base/error.h"

#include <signal.h>

/* A zeroed one is none. */
struct ww_child {
    pid_t pid;
    int link; /* a socket to it until it runs the command, and then -1 */
    const char *name;
    bool ended;
    int status; /* once ended, as a shell gives it */
};

/* Forks a process that waits. It will run the command with `mask` as its blocked signals, and
 * `on_child` as its action for SIGCHLD. */
struct ww_error *ww_child_prepare(struct ww_child *child, const char *const *command,
                                  const sigset_t *mask, const struct sigaction *on_child);
/* Returns once the command runs. */
struct ww_error *ww_child_release(struct ww_child *child);
/* Sets `ended` if it has. */
void ww_child_check(struct ww_child *child);
/* Waits for its end. One that was never released ends by itself. */
void ww_child_wait(struct ww_child *child);

#endif
