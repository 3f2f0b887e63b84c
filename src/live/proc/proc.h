/* The files of /proc that describe threads. A task may vanish between any two reads. */
#ifndef WW_LIVE_PROC_PROC_H
#define WW_LIVE_PROC_PROC_H

#include "base/warnings.h"
#include "read/thread_dump/dump.h"
#include "trace/choice.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

enum { WW_PROC_TEXT_SIZE = 8192, WW_PROC_NAME_SIZE = 64 };

struct ww_proc_ids {
    int32_t *items;
    size_t count, capacity;
};

/* What a thread's files "stat" and "schedstat" say. */
struct ww_proc_stat {
    char name[WW_PROC_NAME_SIZE];
    char state;
    int64_t counters[WW_COUNTER_COUNT];
    int64_t nice, policy, priority, core, start_ticks;
    int64_t process_threads;
};

static inline int64_t ww_clock_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Opens /proc as a folder. The other functions take it as `proc`, so a test can give another. */
struct ww_error *ww_proc_open(int *proc);

/* Opens the file at a path below `proc`, or at an absolute one with AT_FDCWD; negative on failure.
 */
WW_PRINTF(2, 3) int ww_proc_file(int proc, const char *format, ...);
/* Reads the start of an open file anew, as a string. On failure, which a negative `fd` is too, that
 * is empty and errno has the cause. */
bool ww_proc_reread(int fd, char text[WW_PROC_TEXT_SIZE]);
/* The same, and closes the file. */
bool ww_proc_read(int fd, char text[WW_PROC_TEXT_SIZE]);
/* Sets the type, inode and devices of what a path in the folder leads to. It asks no server. */
bool ww_proc_cached_status(int folder, const char *path, struct stat *status);
/* Replaces `ids` with the numbers in an open folder, in ascending order, and closes it. */
struct ww_error *ww_proc_list(int folder, struct ww_proc_ids *ids);

/* The processes that the user named, each once. A thread's id stands for its process. A single id
 * that is missing or forbidden is an error with the cause; a range takes what there is. */
struct ww_error *ww_proc_resolve(int proc, const struct ww_ranges *wanted,
                                 struct ww_proc_ids *pids);

/* False if the text is not such a file. Leaves the counters of "schedstat" unknown. */
bool ww_proc_parse_stat(const char *text, struct ww_proc_stat *stat);
void ww_proc_parse_schedstat(const char *text, struct ww_proc_stat *stat);
/* Cuts from the text of a file "cgroup" the group that rules the thread's CPU time; "" if none. */
const char *ww_proc_cpu_cgroup(char *text);
/* What follows `key` and white space at the start of a line, or NULL. */
const char *ww_proc_value(const char *text, const char *key);

/* A thread's id as it counts itself, and in `*depth` how many pid namespaces it is in; 0 if the
 * thread is gone. AT_FDCWD stands for /proc. */
int32_t ww_proc_innermost_id(int proc, int32_t tid, unsigned *depth);
/* The process that a pid or tid belongs to, or 0 if that has ended. */
int32_t ww_proc_living_process(int32_t id);
/* Whether this process sees other ids than tracepoints report. */
bool ww_proc_in_pid_namespace(void);

/* Adds all threads of a process to the dump, or nothing if it has ended. */
struct ww_error *ww_proc_dump(int proc, int32_t pid, struct ww_dump *dump,
                              struct ww_warnings *notes);

#endif
