#include "base/isolated.h"

#include "base/file.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TICK_US = 50000,
    /* 60 s of CPU time while it touches new pages, as when it indexes a file, and otherwise 2 s. */
    MOST_IDLE_TICKS = 1200,
    TICKS_WITHOUT_FAULTS = 30,
    MOST_DESCRIPTORS = 1 << 16,
};

struct ww_isolated {
    pid_t pid;
    FILE *results;
    const char *folder;
};

/* Only the child uses these. */
static volatile sig_atomic_t idle_ticks;
static long most_resident, faults_seen;

static struct rusage usage_so_far(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return usage;
}

static void on_tick(int number)
{
    struct rusage usage = usage_so_far();
    long faults = usage.ru_minflt + usage.ru_majflt;
    (void)number;
    idle_ticks += faults == faults_seen ? TICKS_WITHOUT_FAULTS : 1;
    faults_seen = faults;
    if (idle_ticks > MOST_IDLE_TICKS || usage.ru_maxrss > most_resident)
        _exit(EXIT_FAILURE);
}

static void start_watchdog(void)
{
#ifdef __APPLE__
    const long gibibyte = 1L << 30;
#else
    const long gibibyte = 1L << 20;
#endif
    const struct timeval tick = {.tv_usec = TICK_US};
    most_resident = usage_so_far().ru_maxrss + gibibyte;
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){tick, tick}, NULL);
}

static void end_quietly(int number)
{
    (void)number;
    _exit(EXIT_FAILURE);
}

/* None of the program's handlers may run, and a crash leaves no core dump. What ends the parent
 * reaches the child as a failed write. */
static void reset_signals(void)
{
    static const int faults[] = {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGPROF);
    for (size_t i = 0; i < WW_LENGTH(faults); i++) {
        sigaction(faults[i], &(struct sigaction){.sa_handler = end_quietly}, NULL);
        sigdelset(&blocked, faults[i]);
    }
    sigprocmask(SIG_SETMASK, &blocked, NULL);
}

/* A pipe of another child's that stayed open here would keep that child from being stopped. */
static FILE *keep_only(int output)
{
    enum { OUTPUT = STDERR_FILENO + 1 };
    long count = sysconf(_SC_OPEN_MAX);
    dup2(output, OUTPUT);
    for (int fd = 0; fd < WW_MIN(count, MOST_DESCRIPTORS); fd++)
        if (fd != OUTPUT)
            close(fd);
    for (int fd = 0; fd < OUTPUT; fd++)
        open("/dev/null", O_RDWR);
    return fdopen(OUTPUT, "w");
}

static _Noreturn void be_child(void (*work)(const void *, FILE *), const void *context,
                               const char *folder, int fd)
{
    static char buffer[1 << 16];
    reset_signals();
    FILE *output = keep_only(fd);
    start_watchdog();
    if (output) {
        setvbuf(output, buffer, _IOFBF, sizeof buffer);
        work(context, output);
        fflush(output);
    }
    ww_scratch_folder_remove(folder);
    _exit(EXIT_SUCCESS);
}

struct ww_error *ww_isolated_start(void (*work)(const void *context, FILE *output),
                                   const void *context, const char *folder,
                                   struct ww_isolated **isolated)
{
    int ends[2];
    struct ww_isolated *made = *isolated = calloc(1, sizeof *made);
    if (!made)
        return ww_error_no_memory();
    made->folder = folder;
    if (pipe(ends) != 0)
        return ww_error_errno("cannot start a process to read it");
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    if ((made->results = fdopen(ends[0], "r")) && (made->pid = fork()) == 0)
        be_child(work, context, folder, ends[1]);
    struct ww_error *error =
        made->pid > 0 ? NULL : ww_error_errno("cannot start a process to read it");
    if (!made->results)
        close(ends[0]);
    close(ends[1]);
    return error;
}

size_t ww_isolated_read(struct ww_isolated *isolated, void *buffer, size_t size)
{
    size_t filled = 0;
    do {
        clearerr(isolated->results);
        filled += fread((char *)buffer + filled, 1, size - filled, isolated->results);
    } while (ferror(isolated->results) && errno == EINTR);
    return filled;
}

void ww_isolated_destroy(struct ww_isolated *isolated)
{
    if (!isolated)
        return;
    if (isolated->results)
        fclose(isolated->results);
    while (isolated->pid > 0 && waitpid(isolated->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    ww_scratch_folder_remove(isolated->folder);
    free(isolated);
}

void ww_isolated_progress(void)
{
    idle_ticks = 0;
}

void *ww_isolated_function(const char *library, const char *name)
{
    void *loaded = dlopen(library, RTLD_LAZY);
    return loaded ? dlsym(loaded, name) : NULL;
}
