/* Makes one kind of wait of about 100 ms, in a thread named "waiter", and ends.
 * Usage: live_waits KIND, in a folder that it may write to. `deadlock`, `unread`, `doze`
 * and `tick` never end. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { HOLD_US = 100000, LEAD_US = 20000 };

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_ready;

static void must(int succeeded)
{
    if (!succeeded) {
        perror("live_waits");
        exit(1);
    }
}

static __attribute__((noinline)) void compact_table(void)
{
    struct timespec used = {0};
    while (used.tv_nsec < HOLD_US * 1000L && !used.tv_sec) {
        for (volatile int i = 0; i < 100000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
}

static __attribute__((noinline)) void find_row(void)
{
    must(pthread_mutex_lock(&table_lock) == 0);
    must(pthread_mutex_unlock(&table_lock) == 0);
}

static void *hold_table(void *deadlocks)
{
    prctl(PR_SET_NAME, "holder");
    pthread_mutex_lock(&table_lock);
    pthread_barrier_wait(&both_ready);
    if (deadlocks)
        pthread_mutex_lock(&index_lock);
    compact_table();
    pthread_mutex_unlock(&table_lock);
    return NULL;
}

static void wait_for_mutex(int deadlocks)
{
    pthread_t holder;
    pthread_barrier_init(&both_ready, NULL, 2);
    pthread_mutex_lock(&index_lock);
    must(pthread_create(&holder, NULL, hold_table, deadlocks ? &holder : NULL) == 0);
    pthread_barrier_wait(&both_ready);
    find_row();
    pthread_join(holder, NULL);
}

/* True in the child, which is named "holder". */
static int is_holder(void)
{
    pid_t child = fork();
    must(child >= 0);
    if (!child)
        prctl(PR_SET_NAME, "holder");
    return !child;
}

static void wait_for_file_lock(void)
{
    int first = open("backup.lock", O_CREAT | O_RDWR, 0600);
    must(flock(first, LOCK_EX) == 0);
    if (is_holder()) {
        must(flock(first, LOCK_UN) == 0 && flock(first, LOCK_EX) == 0);
        usleep(LEAD_US + HOLD_US);
        _exit(flock(first, LOCK_UN));
    }
    close(first);
    usleep(LEAD_US);
    must(flock(open("backup.lock", O_RDWR), LOCK_EX) == 0);
}

static void ignore(int number)
{
    (void)number;
}

/* A third process interrupts the wait for a file lock again and again. */
static void wait_among_signals(void)
{
    pid_t waiter = getpid();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_RESTART}, NULL);
    if (!fork()) {
        prctl(PR_SET_NAME, "sender");
        usleep(2 * LEAD_US);
        for (int i = 0; i < 4; i++, usleep(LEAD_US))
            kill(waiter, SIGUSR1);
        _exit(0);
    }
    wait_for_file_lock();
}

/* With `for_ever`, the holder waits for the end of the waiter, whose output it never reads. */
static void fill_pipe(int for_ever)
{
    static char bytes[1 << 17];
    int ends[2];
    must(pipe(ends) == 0);
    int writes = for_ever == is_holder();
    prctl(PR_SET_NAME, writes ? "waiter" : "holder");
    close(ends[!writes]);
    if (writes) {
        must(write(ends[1], bytes, sizeof bytes) > 0);
        close(ends[1]);
    } else if (!for_ever) {
        usleep(HOLD_US);
        while (read(ends[0], bytes, sizeof bytes) > 0)
            continue;
    }
}

static void ask_server(const char *how)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    char byte = 0;
    must(bind(listener, (void *)&address, sizeof address) == 0 && listen(listener, 1) == 0 &&
         getsockname(listener, (void *)&address, &(socklen_t){sizeof address}) == 0);
    if (is_holder()) {
        int peer = accept(listener, NULL, NULL);
        must(read(peer, &byte, 1) == 1);
        usleep(HOLD_US);
        _exit(write(peer, &byte, 1) != 1);
    }
    int link = socket(AF_INET, SOCK_STREAM, 0);
    int set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    must(epoll_ctl(set, EPOLL_CTL_ADD, link, &event) == 0);
    must(connect(link, (void *)&address, sizeof address) == 0 && write(link, &byte, 1) == 1);
    if (strcmp(how, "poll") == 0)
        poll((struct pollfd[]){{set, 0, 0}, {link, POLLIN, 0}}, 2, -1);
    else if (strcmp(how, "epoll") == 0)
        epoll_wait(set, &event, 1, -1);
    must(read(link, &byte, 1) == 1);
    printf("%d\n", ntohs(address.sin_port));
}

static __attribute__((noinline)) void nap_briefly(void)
{
    must(syscall(SYS_nanosleep, &(struct timespec){0, LEAD_US * 1000L}, NULL) == 0);
}

static __attribute__((noinline)) void nap_at_length(void)
{
    must(syscall(SYS_nanosleep, &(struct timespec){0, HOLD_US * 1000L}, NULL) == 0);
}

/* On arm64 the two stacks differ only in a register, since `syscall` has no frame. */
static void nap_by_turns(void)
{
    static void (*const naps[])(void) = {nap_briefly, nap_at_length};
    for (volatile int i = 0; i < 12; i++)
        naps[i % 2]();
}

static __attribute__((noinline)) void doze(void)
{
    while (syscall(SYS_nanosleep, &(struct timespec){1000, 0}, NULL) == 0)
        continue;
}

/* Works for a millisecond or so in every ten. */
static void tick(void)
{
    while (usleep(HOLD_US / 10) == 0)
        for (volatile int i = 0; i < 200000; i++)
            continue;
}

int main(int count, char **arguments)
{
    const char *kind = count > 1 ? arguments[1] : "";
    prctl(PR_SET_NAME, "waiter");
    if (strcmp(kind, "mutex") == 0 || strcmp(kind, "deadlock") == 0)
        wait_for_mutex(*kind == 'd');
    else if (strcmp(kind, "flock") == 0)
        wait_for_file_lock();
    else if (strcmp(kind, "signals") == 0)
        wait_among_signals();
    else if (strcmp(kind, "naps") == 0)
        nap_by_turns();
    else if (strcmp(kind, "doze") == 0)
        doze();
    else if (strcmp(kind, "tick") == 0)
        tick();
    else if (strcmp(kind, "pipe") == 0 || strcmp(kind, "unread") == 0)
        fill_pipe(*kind == 'u');
    else
        ask_server(kind);
    wait(NULL);
    return 0;
}
