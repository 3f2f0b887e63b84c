/*
 * Loads that strain the recorder, for its tests and for measuring what it costs.
 *
 *   live_load calls RATE SECONDS   clients make RATE calls a second in all, to servers over pipes
 *   live_load threads COUNT        starts COUNT threads in turn, each with a name and a pipe of its
 * own
 *   live_load places COUNT         makes COUNT short waits, each with a new stack, then stalls
 *   live_load depth COUNT          stalls under COUNT frames of recursion
 */
#define _GNU_SOURCE
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { PAIRS = 10, SECOND = 1000000000 };

static long period_ns;

struct pair {
    int requests[2], replies[2];
    long phase_ns;
};

static pthread_t start(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, argument) != 0)
        errx(1, "cannot start a thread");
    return thread;
}

static void open_pipes(struct pair *pair)
{
    if (pipe(pair->requests) != 0 || pipe(pair->replies) != 0)
        err(1, "pipe");
}

static void call(const struct pair *pair)
{
    char byte = 0;
    if (write(pair->requests[1], &byte, 1) != 1 || read(pair->replies[0], &byte, 1) != 1)
        err(1, "a call failed");
}

static void *serve(void *argument)
{
    const struct pair *pair = argument;
    for (char byte;
         read(pair->requests[0], &byte, 1) == 1 && write(pair->replies[1], &byte, 1) == 1;)
        continue;
    return NULL;
}

static void *call_regularly(void *argument)
{
    const struct pair *pair = argument;
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (due.tv_nsec = pair->phase_ns, due.tv_sec++;; due.tv_nsec += period_ns) {
        due = (struct timespec){due.tv_sec + due.tv_nsec / SECOND, due.tv_nsec % SECOND};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        call(pair);
    }
    return NULL;
}

static void make_calls(long rate, long seconds)
{
    static struct pair pairs[PAIRS];
    period_ns = PAIRS * (SECOND / rate);
    for (long i = 0; i < PAIRS; i++) {
        open_pipes(&pairs[i]);
        pairs[i].phase_ns = i * period_ns / PAIRS;
        start(serve, &pairs[i]);
        start(call_regularly, &pairs[i]);
    }
    sleep((unsigned)seconds);
}

/* A new thread has its creator's name. */
static void start_threads(long count)
{
    for (long i = 0; i < count; i++) {
        struct pair pair;
        char name[24];
        snprintf(name, sizeof name, "job-%ld", i);
        prctl(PR_SET_NAME, name);
        open_pipes(&pair);
        pthread_t thread = start(serve, &pair);
        call(&pair);
        close(pair.requests[1]);
        pthread_join(thread, NULL);
        close(pair.requests[0]);
        close(pair.replies[0]);
        close(pair.replies[1]);
    }
}

/* The result keeps the call from becoming a jump. A sanitizer would make the frames too large for a
 * thousand to fit a copy of the stack. */
/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline, no_sanitize_address)) static int descend(long depth, long wait_ns)
{
    volatile int result =
        depth > 1 ? descend(depth - 1, wait_ns) : nanosleep(&(struct timespec){0, wait_ns}, NULL);
    return result;
}

static void stall_after_short_waits(long count, long depth)
{
    enum { SHORT_NS = 20000, STALL_NS = 240000000 };
    for (long i = 1; i <= count; i++)
        descend(depth + i, SHORT_NS);
    descend(depth, STALL_NS);
}

int main(int count, char **arguments)
{
    long amount = count > 2 ? strtol(arguments[2], NULL, 10) : 0;
    if (amount > 0 && count == 4 && strcmp(arguments[1], "calls") == 0)
        make_calls(amount, strtol(arguments[3], NULL, 10));
    else if (amount > 0 && count == 3 && strcmp(arguments[1], "threads") == 0)
        start_threads(amount);
    else if (amount > 0 && count == 3 && strcmp(arguments[1], "places") == 0)
        stall_after_short_waits(amount, 1);
    else if (amount > 0 && count == 3 && strcmp(arguments[1], "depth") == 0)
        stall_after_short_waits(0, amount);
    else
        errx(2, "usage: live_load calls RATE SECONDS | threads COUNT | places COUNT | depth COUNT");
    return 0;
}
