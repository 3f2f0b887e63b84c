/* Output that never makes `watch` wait. A thread does the waiting, so the descriptor keeps its
 * flags, which other processes share. The queue to that thread is a pair of sockets, which takes
 * each flush whole or refuses it. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for fopencookie */
#include "cli/cli.h"

#if WW_LIVE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { LARGEST_FLUSH = 128 << 10, LAST_WAIT_SECONDS = 1, ROOM_POLL_US = 20000 };

struct outlet {
    FILE *stream; /* NULL if it is not open */
    int fd, queue[2];
    pthread_t writer;
    atomic_int failure;        /* an errno of the writer's, which the next flush returns */
    atomic_long queued_lines;  /* with those that are being written */
    atomic_long dropped_lines; /* that have not been told of */
    char buffer[LARGEST_FLUSH], in_hand[LARGEST_FLUSH];
};

/* By descriptor. They are static since a writer that is stuck outlives its stream. */
static struct outlet outlets[STDERR_FILENO + 1];

static long count_lines(const char *text, size_t size)
{
    long lines = 0;
    for (size_t i = 0; i < size; i++)
        lines += text[i] == '\n';
    return lines;
}

/* A pipe takes more than PIPE_BUF in parts, and the program may end between them. Its pages may
 * be half empty. */
static bool would_split(int fd, size_t size)
{
    int capacity = size > PIPE_BUF ? fcntl(fd, F_GETPIPE_SZ) : -1;
    int unread = 0;
    return capacity > 0 && ioctl(fd, FIONREAD, &unread) == 0 && unread &&
           2 * (size_t)unread + size + 3 * (size_t)getpagesize() > (size_t)capacity;
}

static bool reader_has_gone(int fd)
{
    struct pollfd target = {fd, 0, 0};
    return poll(&target, 1, 0) > 0 && (target.revents & (POLLERR | POLLHUP));
}

/* Returns an errno, or 0. A socket polls as writable only while a good part of it is free. */
static int write_whole(int fd, const char *text, size_t size)
{
    while (would_split(fd, size) && !reader_has_gone(fd))
        usleep(ROOM_POLL_US);
    while (size) {
        poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        ssize_t written = write(fd, text, size);
        if (written < 0 && errno != EAGAIN && errno != EINTR)
            return errno;
        text += written > 0 ? written : 0;
        size -= written > 0 ? (size_t)written : 0;
    }
    return 0;
}

static void *write_queue(void *context)
{
    struct outlet *outlet = context;
    for (ssize_t size; (size = read(outlet->queue[1], outlet->in_hand, LARGEST_FLUSH)) > 0;) {
        long lines = count_lines(outlet->in_hand, (size_t)size);
        int failure = write_whole(outlet->fd, outlet->in_hand, (size_t)size);
        if (failure) {
            outlet->failure = failure;
            outlet->dropped_lines += lines;
        }
        outlet->queued_lines -= lines;
    }
    return NULL;
}

static bool enqueue(struct outlet *outlet, const char *text, size_t size)
{
    if (send(outlet->queue[0], text, size, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        return false;
    outlet->queued_lines += count_lines(text, size);
    return true;
}

static void tell_of_drops(struct outlet *outlet)
{
    struct outlet *messages = &outlets[STDERR_FILENO];
    long lines = outlet->dropped_lines;
    if (!lines)
        return;
    char text[128];
    int size = snprintf(text, sizeof text,
                        "whywait: warning: dropped %ld line%s that standard %s did not take\n",
                        lines, lines == 1 ? "" : "s", outlet == messages ? "error" : "output");
    if (messages->stream ? enqueue(messages, text, (size_t)size) : fputs(text, stderr) >= 0)
        outlet->dropped_lines -= lines;
}

static ssize_t take_flush(void *context, const char *text, size_t size)
{
    struct outlet *outlet = context;
    int failure = reader_has_gone(outlet->fd) ? EPIPE : atomic_exchange(&outlet->failure, 0);
    if (!failure && enqueue(outlet, text, size)) {
        tell_of_drops(outlet);
        return (ssize_t)size;
    }
    outlet->dropped_lines += count_lines(text, size);
    errno = failure ? failure : EAGAIN;
    return 0;
}

/* The writer takes no signal, since the watcher reads them from a descriptor. */
static int start_writer(struct outlet *outlet)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&outlet->writer, NULL, write_queue, outlet);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

FILE *open_outlet(FILE *standard)
{
    struct outlet *outlet = &outlets[fileno(standard)];
    struct stat status;
    outlet->fd = fileno(standard);
    if (fstat(outlet->fd, &status) != 0 || S_ISREG(status.st_mode))
        return standard;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, outlet->queue) != 0 ||
        (errno = start_writer(outlet)) ||
        !(outlet->stream = fopencookie(outlet, "w", (cookie_io_functions_t){.write = take_flush})))
        return NULL;
    setvbuf(outlet->stream, outlet->buffer, _IOFBF, sizeof outlet->buffer);
    return outlet->stream;
}

static void close_outlet(struct outlet *outlet)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LAST_WAIT_SECONDS;
    fclose(outlet->stream);
    outlet->stream = NULL;
    shutdown(outlet->queue[0], SHUT_WR);
    if (pthread_timedjoin_np(outlet->writer, NULL, &deadline) != 0)
        pthread_detach(outlet->writer);
    outlet->dropped_lines += outlet->queued_lines;
}

void close_outlets(void)
{
    struct outlet *output = &outlets[STDOUT_FILENO];
    struct outlet *messages = &outlets[STDERR_FILENO];
    if (output->stream)
        close_outlet(output);
    if (!reader_has_gone(STDOUT_FILENO))
        tell_of_drops(output);
    if (messages->stream) {
        tell_of_drops(messages);
        close_outlet(messages);
    }
}
#endif
