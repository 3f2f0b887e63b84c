#include "live/proc/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/stat.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

struct ww_error *ww_proc_open(int *proc)
{
    *proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*proc >= 0 && faccessat(*proc, "self", F_OK, 0) == 0)
        return NULL;
    struct ww_error *error = ww_error_errno("/proc is not mounted for this process");
    if (*proc >= 0)
        close(*proc);
    *proc = -1;
    return error;
}

int ww_proc_file(int proc, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return openat(proc, path, O_RDONLY | O_CLOEXEC);
}

bool ww_proc_reread(int fd, char text[WW_PROC_TEXT_SIZE])
{
    ssize_t size = fd < 0 ? -1 : pread(fd, text, WW_PROC_TEXT_SIZE - 1, 0);
    text[WW_MAX(size, 0)] = 0;
    if (!size)
        errno = ESRCH;
    return size > 0;
}

bool ww_proc_read(int fd, char text[WW_PROC_TEXT_SIZE])
{
    bool done = ww_proc_reread(fd, text);
    int cause = errno;
    if (fd >= 0)
        close(fd);
    errno = cause;
    return done;
}

static int by_id(const void *left, const void *right)
{
    return WW_COMPARE(*(const int32_t *)left, *(const int32_t *)right);
}

static void sort_without_repeats(struct ww_proc_ids *ids)
{
    size_t kept = 0;
    WW_VEC_SORT(ids, by_id);
    for (size_t i = 0; i < ids->count; i++)
        if (!kept || ids->items[kept - 1] != ids->items[i])
            ids->items[kept++] = ids->items[i];
    ids->count = kept;
}

static bool is_shortage(int cause)
{
    return cause == EMFILE || cause == ENFILE || cause == ENOMEM;
}

struct ww_error *ww_proc_list(int folder, struct ww_proc_ids *ids)
{
    DIR *entries = folder < 0 ? NULL : fdopendir(folder);
    ids->count = 0;
    if (!entries) {
        struct ww_error *error = is_shortage(errno) ? ww_error_errno("cannot list /proc") : NULL;
        if (folder >= 0)
            close(folder);
        return error;
    }
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(entries));) {
        int32_t id = (int32_t)strtol(entry->d_name, NULL, 10);
        ok = id <= 0 || WW_VEC_PUSH(ids, id);
    }
    closedir(entries);
    sort_without_repeats(ids);
    return ok ? NULL : ww_error_no_memory();
}

const char *ww_proc_value(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *at = text; (at = strstr(at, key)); at += length)
        if ((at == text || at[-1] == '\n') && (at[length] == ' ' || at[length] == '\t'))
            return at + length + strspn(at + length, " \t");
    return NULL;
}

static struct ww_error *add_process_of(int proc, int64_t id, struct ww_proc_ids *pids)
{
    char text[WW_PROC_TEXT_SIZE];
    if (ww_proc_read(ww_proc_file(proc, "%" PRId64 "/status", id), text)) {
        const char *pid = ww_proc_value(text, "Tgid:");
        return WW_VEC_PUSH(pids, (int32_t)(pid ? strtol(pid, NULL, 10) : id))
                   ? NULL
                   : ww_error_no_memory();
    }
    bool missing = errno == ENOENT || errno == ESRCH;
    if (!missing && errno != EPERM && errno != EACCES)
        return ww_error_errno("cannot read /proc/%" PRId64, id);
    if (missing && (id <= 0 || id > INT32_MAX || getpgid((pid_t)id) < 0))
        return ww_error_new(WW_ERROR_USAGE, "pid %" PRId64 ": no such process; `ps -e` lists them",
                            id);
    return ww_error_new(WW_ERROR_SYSTEM,
                        "pid %" PRId64 ": permission denied, as when /proc is mounted with "
                        "hidepid; run as the process's owner or as root",
                        id);
}

static struct ww_error *add_range(const struct ww_proc_ids *all, struct ww_range range,
                                  struct ww_proc_ids *pids)
{
    size_t before = pids->count;
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i] >= range.low && all->items[i] <= range.high &&
            !WW_VEC_PUSH(pids, all->items[i]))
            return ww_error_no_memory();
    if (pids->count > before)
        return NULL;
    return ww_error_new(WW_ERROR_USAGE,
                        "pids %" PRId64 " to %" PRId64 ": no such process; `ps -e` lists them",
                        range.low, range.high);
}

struct ww_error *ww_proc_resolve(int proc, const struct ww_ranges *wanted, struct ww_proc_ids *pids)
{
    struct ww_proc_ids all = {0};
    struct ww_error *error = NULL;
    for (size_t i = 0; !error && i < wanted->list.count; i++) {
        struct ww_range range = wanted->list.items[i];
        if (range.low == range.high)
            error = add_process_of(proc, range.low, pids);
        else if (all.count || !(error = ww_proc_list(ww_proc_file(proc, "."), &all)))
            error = add_range(&all, range, pids);
    }
    free(all.items);
    sort_without_repeats(pids);
    return error;
}

bool ww_proc_parse_stat(const char *text, struct ww_proc_stat *stat)
{
    /* The numbers that proc(5) gives the fields. */
    enum {
        STATE = 3,
        USER = 14,
        SYSTEM,
        NICE = 19,
        THREADS,
        START = 22,
        CORE = 39,
        PRIORITY,
        POLICY
    };
    const uint64_t wanted = 3U << USER | 3U << NICE | 1U << START | (uint64_t)7 << CORE;
    /* The name is not escaped, but no later field has a bracket. */
    const char *name = strchr(text, '(');
    const char *at = strrchr(text, ')');
    if (!name || !at || at < name || at[1] != ' ' || !at[2])
        return false;
    size_t length = WW_MIN((size_t)(at - name - 1), sizeof stat->name - 1);
    memcpy(stat->name, name + 1, length);
    stat->name[length] = 0;
    at += 2;
    stat->state = *at;
    int64_t fields[POLICY + 1];
    for (int field = STATE + 1; field <= POLICY; field++) {
        at = at ? strchr(at + 1, ' ') : NULL;
        fields[field] = at && wanted >> field & 1 ? strtoll(at, NULL, 10) : WW_NONE;
    }
    stat->counters[WW_RUN_NS] = stat->counters[WW_WAIT_NS] = stat->counters[WW_TIMESLICES] =
        WW_NONE;
    stat->counters[WW_USER_TICKS] = fields[USER];
    stat->counters[WW_SYSTEM_TICKS] = fields[SYSTEM];
    stat->nice = fields[NICE];
    stat->process_threads = fields[THREADS];
    stat->start_ticks = fields[START];
    stat->core = fields[CORE];
    stat->priority = fields[PRIORITY];
    stat->policy = fields[POLICY];
    return fields[START] != WW_NONE;
}

void ww_proc_parse_schedstat(const char *text, struct ww_proc_stat *stat)
{
    for (size_t i = WW_RUN_NS; i <= WW_TIMESLICES; i++) {
        char *end;
        int64_t value = strtoll(text, &end, 10);
        stat->counters[i] = end == text ? WW_NONE : value;
        text = end;
    }
}

const char *ww_proc_cpu_cgroup(char *text)
{
    const char *unified = "";
    char *rest;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *controllers = strchr(line, ':');
        char *path = controllers ? strchr(controllers + 1, ':') : NULL;
        if (!path)
            continue;
        if (path == controllers + 1)
            unified = path + 1;
        *controllers = *path = ',';
        const char *cpu = strstr(controllers, ",cpu,");
        if (cpu && cpu < path)
            return path + 1;
    }
    return unified;
}

int32_t ww_proc_living_process(int32_t id)
{
    char status[WW_PROC_TEXT_SIZE];
    ww_proc_read(ww_proc_file(AT_FDCWD, "/proc/%d/status", id), status);
    const char *pid = ww_proc_value(status, "Tgid:");
    /* A leader that has exited before its threads is a zombie too. */
    bool ended = strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n");
    return pid && !ended ? (int32_t)strtol(pid, NULL, 10) : 0;
}

bool ww_proc_in_pid_namespace(void)
{
    const ino_t first_namespace = 0xeffffffc; /* PROC_PID_INIT_INO */
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != first_namespace;
}

bool ww_proc_cached_status(int folder, const char *path, struct stat *status)
{
    enum { DO_NOT_SYNC = 0x4000 };
    struct statx found;
    if (syscall(SYS_statx, folder, path, DO_NOT_SYNC, STATX_TYPE | STATX_INO, &found) != 0)
        return false;
    *status = (struct stat){.st_mode = found.stx_mode,
                            .st_ino = found.stx_ino,
                            .st_dev = makedev(found.stx_dev_major, found.stx_dev_minor),
                            .st_rdev = makedev(found.stx_rdev_major, found.stx_rdev_minor)};
    return true;
}

int32_t ww_proc_innermost_id(int proc, int32_t tid, unsigned *depth)
{
    char text[WW_PROC_TEXT_SIZE];
    ww_proc_read(ww_proc_file(proc, "%s%d/status", proc == AT_FDCWD ? "/proc/" : "", tid), text);
    char *at = (char *)ww_proc_value(text, "NSpid:");
    int32_t id = 0;
    for (*depth = 0; at && *at && *at != '\n'; ++*depth)
        id = (int32_t)strtol(at, &at, 10);
    return id;
}
