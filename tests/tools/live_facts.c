/* Leaves a thread named "waiter" in one kind of wait, for ever. It begins that wait when its input
 * ends, and first prints the pid or tid of the thread that it will wait for, or 0.
 * Usage: live_facts KIND, in a folder that it may write to. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { UNSUPPORTED = 77, AN_HOUR = 3600 };

static uint32_t gate[16];
static volatile pid_t other_tid;
static char bytes[1 << 16];

static long must(long result)
{
    if (result < 0) {
        perror("live_facts");
        exit(1);
    }
    return result;
}

static void begin(pid_t awaited)
{
    dprintf(STDOUT_FILENO, "%d\n", awaited);
    must(read(STDIN_FILENO, bytes, 1));
    prctl(PR_SET_NAME, "waiter");
}

static pid_t start_child(void)
{
    pid_t child = (pid_t)must(fork());
    if (!child)
        _exit(pause());
    return child;
}

static void *rest(void *forks)
{
    other_tid = forks ? start_child() : gettid();
    pause();
    return NULL;
}

/* Leaves in `other_tid` the new thread's, or with `forks` that of its child. */
static pthread_t start_thread(int forks)
{
    pthread_t thread;
    must(-pthread_create(&thread, NULL, rest, forks ? &thread : NULL));
    while (!other_tid)
        usleep(1000);
    return thread;
}

static void plain_futex(void)
{
    gate[0] = 2;
    begin(0);
    syscall(SYS_futex, gate, FUTEX_WAIT_PRIVATE, 2, &(struct timespec){AN_HOUR, 0});
}

/* A Rust mutex whose data begins with a tid. */
static void futex_beside_tid(void)
{
    start_thread(0);
    memcpy(gate, (uint32_t[]){2, 0, (uint32_t)other_tid, 1}, 16);
    begin(0);
    syscall(SYS_futex, gate, FUTEX_WAIT_BITSET_PRIVATE, 2, NULL, NULL, FUTEX_BITSET_MATCH_ANY);
}

static void futex_with_tid(void)
{
    start_thread(0);
    gate[0] = (uint32_t)other_tid;
    begin(0);
    syscall(SYS_futex, gate, FUTEX_WAIT, gate[0], NULL);
}

static void futex_list(void)
{
    struct futex_waitv list[2] = {{0, (uintptr_t)gate, FUTEX_32 | FUTEX_PRIVATE_FLAG, 0},
                                  {0, (uintptr_t)&gate[1], FUTEX_32 | FUTEX_PRIVATE_FLAG, 0}};
    begin(0);
    syscall(SYS_futex_waitv, list, 2, 0, NULL, 0);
    exit(UNSUPPORTED);
}

static void join(void)
{
    pthread_t thread = start_thread(0);
    begin(other_tid);
    pthread_join(thread, NULL);
}

static pthread_rwlock_t catalog = PTHREAD_RWLOCK_INITIALIZER;

static void *write_catalog(void *unused)
{
    pthread_rwlock_wrlock(&catalog);
    return rest(unused);
}

static void await_writer(int (*lock)(pthread_rwlock_t *))
{
    must(-pthread_create(&(pthread_t){0}, NULL, write_catalog, NULL));
    while (!other_tid)
        usleep(1000);
    begin(other_tid);
    lock(&catalog);
}

static void read_lock(void)
{
    await_writer(pthread_rwlock_rdlock);
}

static void write_lock(void)
{
    await_writer(pthread_rwlock_wrlock);
}

static void child_by_descriptor(void)
{
    pid_t child = start_child();
    start_child();
    long fd = must(syscall(SYS_pidfd_open, child, 0));
    begin(child);
    waitid(P_PIDFD, (id_t)fd, &(siginfo_t){0}, WEXITED);
}

static void child_of_other_thread(void)
{
    start_child();
    start_thread(1);
    begin(other_tid);
    waitpid(other_tid, NULL, 0);
}

static void either_child(void)
{
    start_child();
    start_thread(1);
    begin(0);
    wait(NULL);
}

static void only_child(void)
{
    start_thread(1);
    begin(other_tid);
    wait(NULL);
}

static int open_fifo(const char *name)
{
    must(mknod(name, S_IFIFO | 0600, 0));
    return (int)must(open(name, O_RDWR));
}

static void splice_pipes(int has_data)
{
    int source = open_fifo("source");
    int sink = open_fifo("sink");
    must(write(source, bytes, has_data));
    must(write(sink, bytes, has_data ? (size_t)fcntl(sink, F_GETPIPE_SZ) : 0));
    begin(0);
    splice(source, NULL, sink, NULL, 1, 0);
}

static void splice_from_empty(void)
{
    splice_pipes(0);
}

static void splice_to_full(void)
{
    splice_pipes(1);
}

static void call_from_address(int has_own_name)
{
    struct sockaddr_un address = {AF_UNIX, "bus"};
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    int link = socket(AF_UNIX, SOCK_STREAM, 0);
    must(bind(listener, (void *)&address, sizeof address) | listen(listener, 1));
    struct sockaddr_un own = {.sun_family = AF_UNIX};
    snprintf(own.sun_path + 1, sizeof own.sun_path - 1, "bus/%d", getpid());
    must(bind(link, (void *)&own, has_own_name ? sizeof own : sizeof own.sun_family));
    must(connect(link, (void *)&address, sizeof address));
    must(accept(listener, NULL, NULL));
    begin(0);
    must(write(link, bytes, 1));
    poll(&(struct pollfd){link, POLLIN, 0}, 1, AN_HOUR * 1000);
}

/* As sd-bus does, it binds to an abstract address before it connects. */
static void named_client(void)
{
    call_from_address(1);
}

static void bound_client(void)
{
    call_from_address(0);
}

/* As Chromium's zygote does, it answers on a pair and awaits more work. The other end has got an
 * address by sending with credentials. */
static void pair_with_credentials(void)
{
    int pair[2];
    must(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair));
    must(setsockopt(pair[0], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)));
    must(write(pair[0], bytes, 1) | read(pair[1], bytes, 1));
    begin(0);
    must(write(pair[1], bytes, 1));
    poll(&(struct pollfd){pair[1], POLLIN, 0}, 1, AN_HOUR * 1000);
}

/* Returns a socket that has sent to `*server`, without connecting. */
static int send_datagram(int *server)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int link = socket(AF_INET, SOCK_DGRAM, 0);
    *server = socket(AF_INET, SOCK_DGRAM, 0);
    must(bind(*server, (void *)&address, sizeof address));
    must(getsockname(*server, (void *)&address, &(socklen_t){sizeof address}));
    must(sendto(link, bytes, 1, 0, (void *)&address, sizeof address));
    must(read(*server, bytes, 1));
    begin(0);
    return link;
}

static void udp_client(void)
{
    must(read(send_datagram(&(int){0}), bytes, 1));
}

static void udp_server(void)
{
    int server;
    send_datagram(&server);
    must(read(server, bytes, 1));
}

static void udp_daemon(void)
{
    int server;
    int link = send_datagram(&server);
    poll((struct pollfd[]){{link, POLLIN, 0}, {server, POLLIN, 0}}, 2, -1);
}

static void sleep_long(void)
{
    begin(0);
    sleep(AN_HOUR);
}

/* As apt does: between two tries, the descriptor is another file's. */
static void retry_lock(void)
{
    must(flock((int)must(open("wanted", O_CREAT | O_RDWR, 0600)), LOCK_EX));
    begin(getpid());
    int fd = (int)must(open("wanted", O_RDWR));
    flock(fd, LOCK_EX | LOCK_NB);
    close(fd);
    for (int i = 0; i < 64; i++)
        must(open("unrelated", O_CREAT | O_RDWR, 0600));
    sleep(AN_HOUR);
}

/* An idle server: its one request is a poll that nothing will end. */
static void idle_ring(void)
{
    struct io_uring_params ring = {0};
    long fd = syscall(SYS_io_uring_setup, 1, &ring);
    begin(0);
    if (fd < 0)
        exit(UNSUPPORTED);
    struct io_uring_sqe *entry =
        mmap(NULL, sizeof *entry, PROT_WRITE, MAP_SHARED, (int)fd, (off_t)IORING_OFF_SQES);
    char *queue = mmap(NULL, ring.sq_off.array + 4, PROT_WRITE, MAP_SHARED, (int)fd, 0);
    *entry = (struct io_uring_sqe){
        .opcode = IORING_OP_POLL_ADD, .fd = open_fifo("jobs"), .poll_events = POLLIN};
    memcpy(queue + ring.sq_off.tail, &(uint32_t){1}, 4);
    for (int submits = 1;; submits = 0)
        syscall(SYS_io_uring_enter, fd, submits, 1, IORING_ENTER_GETEVENTS, NULL, 0);
}

/* A 32-bit program's pause has the number of a 64-bit program's shmget. */
static void call_of_32_bits(void)
{
    begin(0);
#ifdef __x86_64__
    signal(SIGSEGV, _Exit);
    __asm__ volatile("int $0x80" : : "a"(29) : "memory");
#endif
    exit(UNSUPPORTED);
}

int main(int count, char **arguments)
{
#define KIND(name) \
    { \
#name, name \
    }
    static const struct {
        const char *name;
        void (*wait)(void);
    } kinds[] = {KIND(plain_futex),
                 KIND(futex_beside_tid),
                 KIND(futex_with_tid),
                 KIND(futex_list),
                 KIND(join),
                 KIND(read_lock),
                 KIND(write_lock),
                 KIND(child_by_descriptor),
                 KIND(child_of_other_thread),
                 KIND(either_child),
                 KIND(only_child),
                 KIND(splice_from_empty),
                 KIND(splice_to_full),
                 KIND(bound_client),
                 KIND(named_client),
                 KIND(pair_with_credentials),
                 KIND(udp_client),
                 KIND(udp_server),
                 KIND(udp_daemon),
                 KIND(sleep_long),
                 KIND(retry_lock),
                 KIND(idle_ring),
                 KIND(call_of_32_bits)};
    for (size_t i = 0; count > 1 && i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(arguments[1], kinds[i].name) == 0)
            kinds[i].wait();
    return 1;
}
