#include "live/record/child.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct ww_error *ww_child_prepare(struct ww_child *child, const char *const *command,
                                  const sigset_t *mask, const struct sigaction *on_child)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return ww_error_errno("cannot start %s", command[0]);
    pid_t pid = fork();
    if (pid == 0) {
        char go;
        close(ends[0]);
        if (read(ends[1], &go, 1) == 1) {
            sigaction(SIGCHLD, on_child, NULL);
            sigprocmask(SIG_SETMASK, mask, NULL);
            execvp(command[0], (char *const *)command);
            send(ends[1], &(int){errno}, sizeof(int), MSG_NOSIGNAL);
        }
        _exit(127);
    }
    struct ww_error *error = pid < 0 ? ww_error_errno("cannot start %s", command[0]) : NULL;
    close(ends[1]);
    if (error)
        close(ends[0]);
    else
        *child = (struct ww_child){.pid = pid, .link = ends[0], .name = command[0]};
    return error;
}

struct ww_error *ww_child_release(struct ww_child *child)
{
    int cause = 0;
    if (send(child->link, "", 1, MSG_NOSIGNAL) != 1 || read(child->link, &cause, sizeof cause) < 0)
        cause = errno;
    close(child->link);
    child->link = -1;
    errno = cause;
    return cause ? ww_error_errno("cannot run %s", child->name) : NULL;
}

static void reap(struct ww_child *child, int options)
{
    int status = 0;
    pid_t found = 0;
    while (child->pid && !child->ended && (found = waitpid(child->pid, &status, options)) < 0 &&
           errno == EINTR)
        continue;
    if (!found)
        return;
    child->ended = true;
    child->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void ww_child_check(struct ww_child *child)
{
    reap(child, WNOHANG);
}

void ww_child_wait(struct ww_child *child)
{
    if (child->pid && child->link >= 0)
        close(child->link);
    child->link = -1;
    reap(child, 0);
}
