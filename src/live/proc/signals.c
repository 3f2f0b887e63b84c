#include "live/proc/signals.h"

#include <pthread.h>
#include <sys/signalfd.h>
#include <unistd.h>

struct ww_error *ww_signals_open(struct ww_signals *signals, const int *numbers)
{
    sigset_t taken;
    sigemptyset(&taken);
    for (struct sigaction action; *numbers; numbers++) {
        sigaction(*numbers, NULL, &action);
        if (*numbers != SIGHUP || action.sa_handler != SIG_IGN)
            sigaddset(&taken, *numbers);
    }
    if ((signals->fd = signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC)) < 0)
        return ww_error_errno("cannot watch for signals");
    pthread_sigmask(SIG_BLOCK, &taken, &signals->mask_before);
    return NULL;
}

int ww_signals_next(const struct ww_signals *signals)
{
    struct signalfd_siginfo signal;
    return read(signals->fd, &signal, sizeof signal) > 0 ? (int)signal.ssi_signo : 0;
}

void ww_signals_close(struct ww_signals *signals)
{
    while (ww_signals_next(signals))
        continue;
    close(signals->fd);
    pthread_sigmask(SIG_SETMASK, &signals->mask_before, NULL);
}
