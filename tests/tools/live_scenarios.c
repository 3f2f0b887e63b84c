/*
 * Workloads with a planted scheduling problem, for recording test traces.
 * They use real-time priorities and cgroups, so they run only in the guest of tests/guest.
 *
 *   live_scenarios KIND [-t total] [-p period] [-d delay] [-w work] [-n count] [-c cpu] NAME...
 *
 * Times are in milliseconds. Each KIND, and the NAMEs it takes, is described at
 * its function. Every thread ends by printing the kernel's figures about it.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(ok) \
    do { \
        if (!(ok)) \
            err(1, "%s", #ok); \
    } while (0)
#define LENGTH(a) ((int)(sizeof(a) / sizeof *(a)))
enum { PAGE = 4096, MB = 1 << 20 };

static int total = 1500, period = 400, delay = 100, work = 2, count = 2, cpu = -1;
static char **names;
static int name_count;
static double start;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int request[2], reply[2];
static __thread double worst; /* longest round, as the thread itself timed it */

/* ---- Time ---- */

static double clock_ms(clockid_t id)
{
    struct timespec t;
    clock_gettime(id, &t);
    return t.tv_sec * 1e3 + t.tv_nsec / 1e6;
}

static double now(void)
{
    return clock_ms(CLOCK_MONOTONIC) - start;
}

static void sleep_until(double ms)
{
    long long ns = (start + ms) * 1e6;
    struct timespec t = {ns / 1000000000, ns % 1000000000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &t, NULL);
}

static void burn(double ms)
{
    double end = clock_ms(CLOCK_THREAD_CPUTIME_ID) + ms;
    while (clock_ms(CLOCK_THREAD_CPUTIME_ID) < end)
        for (volatile int i = 0; i < 5000; i++) {
        }
}

/* Call step at first, first + interval, ... skipping the rounds it misses. */
static void every(double first, double interval, void (*step)(void))
{
    for (double due = first; due < total;) {
        sleep_until(due);
        step();
        if (now() - due > worst)
            worst = now() - due;
        while (due < now())
            due += interval;
    }
}

/* ---- Ground truth ---- */

static void read_file(char *text, size_t size, int tid, const char *leaf)
{
    snprintf(text, size, "/proc/%d/task/%d/%s", tid, tid, leaf);
    int fd = open(text, O_RDONLY);
    ssize_t n = read(fd, text, size - 1);
    CHECK(n > 0);
    text[n - 1] = 0;
    close(fd);
}

static void print_truth(int pid, int tid, const struct rusage *r)
{
    char text[64];
    unsigned long long run, wait, slices;
    read_file(text, sizeof text, tid, "schedstat");
    CHECK(sscanf(text, "%llu %llu %llu", &run, &wait, &slices) == 3);
    read_file(text, sizeof text, tid, "comm");
    dprintf(1,
            "pid=%d tid=%d run_ns=%llu wait_ns=%llu slices=%llu utime_us=%ld stime_us=%ld "
            "nvcsw=%ld nivcsw=%ld minflt=%ld majflt=%ld inblock=%ld oublock=%ld "
            "worst_ms=%.1f name=%s\n",
            pid, tid, run, wait, slices, r->ru_utime.tv_sec * 1000000 + r->ru_utime.tv_usec,
            r->ru_stime.tv_sec * 1000000 + r->ru_stime.tv_usec, r->ru_nvcsw, r->ru_nivcsw,
            r->ru_minflt, r->ru_majflt, r->ru_inblock, r->ru_oublock, worst, text);
}

static void report(void)
{
    struct rusage r;
    clock_ms(CLOCK_THREAD_CPUTIME_ID); /* brings the run time up to date */
    getrusage(RUSAGE_THREAD, &r);
    print_truth(getpid(), gettid(), &r);
}

/* ---- Threads ---- */

static struct thread {
    pthread_t id;
    void (*body)(void);
    char name[16];
    int fifo, nice;
} threads[64];
static int thread_count;

static void *thread_main(void *arg)
{
    struct thread *t = arg;
    prctl(PR_SET_NAME, t->name);
    if (t->fifo)
        CHECK(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){t->fifo}));
    if (t->nice)
        CHECK(!setpriority(PRIO_PROCESS, gettid(), t->nice));
    t->body();
    report();
    return NULL;
}

static void spawn(void (*body)(void), const char *name, int fifo, int nice)
{
    CHECK(thread_count < LENGTH(threads));
    struct thread *t = &threads[thread_count++];
    *t = (struct thread){.body = body, .fifo = fifo, .nice = nice};
    snprintf(t->name, sizeof t->name, "%s", name);
    CHECK(!pthread_create(&t->id, NULL, thread_main, t));
}

static void spawn_pool(void (*body)(void), const char *prefix)
{
    char name[32];
    for (int i = 0; i < count; i++) {
        snprintf(name, sizeof name, "%s-%d", prefix, i);
        spawn(body, name, 0, 0);
    }
}

static void join_all(void)
{
    while (thread_count)
        pthread_join(threads[--thread_count].id, NULL);
}

static void enter_cgroup(const char *file, long limit)
{
    char path[64];
    int fd;
    snprintf(path, sizeof path, "/sys/fs/cgroup/job%d", getpid());
    CHECK(!mkdir(path, 0755) && !chdir(path));
    CHECK((fd = open(file, O_WRONLY)) >= 0 && dprintf(fd, "%ld", limit) > 0 && !close(fd));
    CHECK((fd = open("cgroup.procs", O_WRONLY)) >= 0 && dprintf(fd, "0") > 0 && !close(fd));
}

static void work_step(void)
{
    burn(work);
}

static void locked_step(void)
{
    pthread_mutex_lock(&lock);
    burn(0.5);
    pthread_mutex_unlock(&lock);
}

/* ---- chain VICTIM HOLDER FEEDER POOL: HOLDER keeps a mutex while it waits on a
 * pipe; FEEDER sleeps `delay` and computes `work` before it answers. ---- */

static void holder_step(void)
{
    char c = 0;
    pthread_mutex_lock(&lock);
    CHECK(write(request[1], &c, 1) == 1 && read(reply[0], &c, 1) == 1);
    pthread_mutex_unlock(&lock);
}

static void feeder(void)
{
    for (char c; read(request[0], &c, 1) == 1;) {
        sleep_until(now() + delay);
        burn(work);
        CHECK(write(reply[1], &c, 1) == 1);
    }
}

static void holder(void)
{
    every(period / 2.0, period, holder_step);
    close(request[1]);
}
static void frames(void)
{
    every(0, 16, locked_step);
}
static void lock_user(void)
{
    every(gettid() % 7 * 5, 70, locked_step);
}

static void chain(void)
{
    CHECK(!pipe(request) && !pipe(reply));
    spawn(frames, names[0], 0, 0);
    spawn(holder, names[1], 0, 0);
    spawn(feeder, names[2], 0, 0);
    spawn_pool(lock_user, names[3]);
}

/* ---- contend VICTIM HEAVY POOL: all share `cpu` (-c). VICTIM needs `work` every
 * 10 ms; HEAVY (nice -5) and POOL spin for `delay`, starting at `period`. ---- */

static void periodic(void)
{
    every(0, 10, work_step);
}

static void hog(void)
{
    for (sleep_until(period); now() < period + delay;)
        burn(1);
}

static void contend(void)
{
    spawn(periodic, names[0], 0, 0);
    spawn(hog, names[1], 0, -5);
    spawn_pool(hog, names[2]);
}

/* ---- invert HIGH MEDIUM LOW: SCHED_FIFO on `cpu` (-c). LOW holds the mutex for
 * `work`, HIGH wants it, MEDIUM preempts LOW for `delay`. ---- */

static void low_step(void)
{
    pthread_mutex_lock(&lock);
    burn(work);
    pthread_mutex_unlock(&lock);
}

static void medium_step(void)
{
    burn(delay);
}
static void high(void)
{
    every(0, 20, locked_step);
}
static void medium(void)
{
    every((period + work) / 2.0, period, medium_step);
}
static void low(void)
{
    every(period / 2.0, period, low_step);
}

static void invert(void)
{
    spawn(high, names[0], 30, 0);
    spawn(medium, names[1], 20, 0);
    spawn(low, names[2], 10, 0);
}

/* ---- disk SYNCER FAULTER BULK: SYNCER appends and syncs, FAULTER touches uncached
 * pages of /data/blob (16 MB), and BULK fills the disk's queue with direct writes
 * of `work` MB for `delay`, starting at `period`. ---- */

static int log_fd;
static volatile char *blob;

static void sync_step(void)
{
    static char record[PAGE];
    CHECK(write(log_fd, record, PAGE) == PAGE && !fdatasync(log_fd));
}

static void fault_step(void)
{
    static int page;
    (void)blob[page++ * 37L * PAGE % (16 * MB)];
}

static void syncer(void)
{
    every(0, 50, sync_step);
}
static void faulter(void)
{
    every(0, 20, fault_step);
}

static void bulk(void)
{
    int fd = open("/data/bulk", O_WRONLY | O_CREAT | O_DIRECT, 0644);
    void *data =
        mmap(NULL, work * MB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    for (sleep_until(period); now() < period + delay;)
        CHECK(write(fd, data, work * MB) > 0);
}

static void disk(void)
{
    int fd = open("/data/blob", O_RDONLY);
    CHECK(!posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
    CHECK((blob = mmap(NULL, 16 * MB, PROT_READ, MAP_SHARED, fd, 0)) != MAP_FAILED);
    madvise((void *)blob, 16 * MB, MADV_RANDOM);
    CHECK((log_fd = open("/data/log", O_WRONLY | O_CREAT | O_APPEND, 0644)) >= 0);
    spawn(syncer, names[0], 0, 0);
    spawn(faulter, names[1], 0, 0);
    spawn(bulk, names[2], 0, 0);
}

/* ---- churn NAME...: every `period`, one short life under the next NAME. In turn:
 * a thread, a thread that renames itself, a process that execs, and a process
 * whose second thread execs (and so takes over the first one's tid). ---- */

static void renamer(void)
{
    burn(work);
    usleep(1000);
    prctl(PR_SET_NAME, "renamed");
    burn(work);
}
static void execer(void)
{
    burn(work);
    execl("/proc/self/exe", "scenarios", "once", NULL);
    err(1, "exec");
}

static void churn_step(void)
{
    static int round;
    const char *name = names[round % name_count];
    int way = round++ % 4;
    if (way < 2) {
        spawn(way ? renamer : work_step, name, 0, 0);
        join_all();
    } else if (fork()) {
        wait(NULL);
    } else if (way == 2) {
        prctl(PR_SET_NAME, name);
        usleep(1000);
        execer();
    } else {
        spawn(execer, name, 0, 0);
        pause();
    }
}

static void churn(void)
{
    every(0, period, churn_step);
}

/* ---- oom VICTIM GROWER: two processes limited to 16 MB together. VICTIM holds
 * 10 MB and idles; GROWER takes 1 MB every `delay`, 8 times, from `period`. ---- */

static void take(int mb)
{
    CHECK(mmap(NULL, mb * MB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) !=
          MAP_FAILED);
}

static void keeper(void)
{
    take(10);
    every(0, 50, work_step);
}

static void grower(void)
{
    for (int i = 0; i < 8; i++) {
        sleep_until(period + i * delay);
        take(1);
    }
}

static void oom(void)
{
    siginfo_t child;
    struct rusage r;
    enter_cgroup("memory.max", 16 * MB);
    for (int i = 0; i < 2; i++)
        if (!fork()) {
            prctl(PR_SET_NAME, names[i]);
            (i ? grower : keeper)();
            report();
            _exit(0);
        }
    while (!waitid(P_ALL, 0, &child, WEXITED | WNOWAIT)) {
        if (child.si_code == CLD_KILLED) { /* it cannot report; do so for it */
            siginfo_t unused;
            syscall(SYS_waitid, P_PID, child.si_pid, &unused, WEXITED | WNOWAIT, &r);
            print_truth(child.si_pid, child.si_pid, &r);
            dprintf(1, "# %d was killed by signal %d\n", child.si_pid, child.si_status);
        }
        waitpid(child.si_pid, NULL, 0);
    }
}

/* ---- quota VICTIM POOL: the process may use `count` * 15 ms of CPU in every 100.
 * VICTIM needs little; POOL spins for `delay`, starting at `period`. ---- */

static void serve_step(void)
{
    burn(0.3);
}
static void server(void)
{
    every(0, 10, serve_step);
}

static void quota(void)
{
    enter_cgroup("cpu.max", count * 15000);
    spawn(server, names[0], 0, 0);
    spawn_pool(hog, names[1]);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
        int names;
    } kinds[] = {
        {"chain", chain, 4}, {"contend", contend, 3}, {"invert", invert, 3}, {"disk", disk, 3},
        {"churn", churn, 1}, {"oom", oom, 2},         {"quota", quota, 2},   {"once", work_step, 0},
    };
    static const char letters[] = "tpdwnc";
    int *values[] = {&total, &period, &delay, &work, &count, &cpu};
    struct utsname host;

    if (uname(&host) != 0 || strcmp(host.nodename, "guest") != 0)
        errx(2, "run this in the guest only");
    for (int c; (c = getopt(argc, argv, "t:p:d:w:n:c:")) != -1;) {
        if (c == '?')
            return 2;
        *values[strchr(letters, c) - letters] = (int)strtol(optarg, NULL, 10);
    }
    names = argv + optind + 1;
    name_count = argc - optind - 1;
    if (cpu >= 0) {
        cpu_set_t set;
        CPU_ZERO(&set);
        CPU_SET(cpu, &set);
        CHECK(!sched_setaffinity(0, sizeof set, &set));
    }
    for (int i = 0; i < LENGTH(kinds); i++)
        if (name_count >= kinds[i].names && period > 0 && !strcmp(argv[optind], kinds[i].name)) {
            start = clock_ms(CLOCK_MONOTONIC) + 100; /* time to set up */
            kinds[i].run();
            join_all();
            report();
            return 0;
        }
    errx(2, "usage: scenarios KIND [-t|-p|-d|-w|-n|-c NUMBER]... NAME...");
}
