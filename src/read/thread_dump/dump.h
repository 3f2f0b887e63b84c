/* Every thread's scheduler figures at one instant, from Android's and Java's dumps or from /proc.
 * A dump holds totals and no events, so it is no trace and has no place among the readers. */
#ifndef WW_READ_THREAD_DUMP_DUMP_H
#define WW_READ_THREAD_DUMP_DUMP_H

#include "base/names.h"
#include "input/input.h"

/* Totals since the thread began. */
enum ww_counter {
    WW_RUN_NS,
    WW_WAIT_NS, /* for a CPU */
    WW_TIMESLICES,
    WW_USER_TICKS,
    WW_SYSTEM_TICKS,
    WW_COUNTER_COUNT
};

enum { WW_NO_NICE = INT32_MIN };

/* A line of a thread's stack. */
struct ww_dump_line {
    const char *text;
    enum ww_dump_line_kind {
        WW_LINE_MANAGED,
        WW_LINE_NATIVE,
        WW_LINE_KERNEL,
        WW_LINE_LOCKED,   /* a monitor that the frame before it has entered */
        WW_LINE_OWNED,    /* a lock of java.util.concurrent that it holds */
        WW_LINE_ENTERING, /* one that another thread holds */
        WW_LINE_WAITING,  /* one that it has given up until it is notified */
        WW_LINE_SLEEPING,
        WW_LINE_PARKED,
        WW_LINE_KIND_COUNT
    } kind;
};

/* What begins each kind of line in a dump, such as "at ". */
extern const char *const ww_dump_line_starts[WW_LINE_KIND_COUNT];

/* A number that is not known is WW_NONE, and text NULL. Equal text has the same address. */
struct ww_dump_thread {
    const char *name, *cgroup, *affinity, *wait_channel;
    int64_t tid;
    int64_t counters[WW_COUNTER_COUNT];
    int64_t start_ticks; /* since boot */
    int64_t elapsed_ns;  /* since it began, by the VM's clock */
    int64_t core, hz;
    int64_t nice;             /* or WW_NO_NICE */
    int64_t policy, priority; /* as sched_setscheduler(2) takes them */
    char state[2];            /* the kernel's letter, or "" */

    /* Only from /proc: the system call in which it waits, and on what. */
    const char *call, *object;
    const char *waits_for; /* "lock", "reply", "room" or "child"; NULL if it may be idle */
    const char *holder_name;
    int64_t holder_tid; /* who has that lock, is that child, or is at the other end */

    bool daemon;
    const char *vm_state;
    int64_t vm_tid, vm_priority;
    int64_t
        holder_vm_tid; /* who has the monitor that it is entering, or the lock that it parks on */
    size_t first_line, line_count;
};

/* One dump of one process. A file may have several of a pid. */
struct ww_dump_process {
    int64_t pid;
    const char *name;
    const char *section; /* of a bug report, such as "VM TRACES JUST NOW" */
    const char *time;    /* as it was written */
    int64_t wall_ns;     /* that time since 1970; local time unless it names a zone */
    /* Only from /proc: with the pid, the first two tell a process from every other. */
    const char *boot_id;
    int64_t start_ticks;
    int64_t monotonic_ns;
    size_t first_thread, thread_count;
};

struct ww_dump {
    WW_VEC(struct ww_dump_process) processes;
    WW_VEC(struct ww_dump_thread) threads;
    WW_VEC(struct ww_dump_line) lines;
    /* Its `error` keeps the first failure of the functions that add to the dump. */
    struct ww_names names;
};

/* Leaves the dump zeroed, which is how an empty one starts. */
void ww_dump_deinit(struct ww_dump *dump);

/* Each of these three adds to the latest of the one before. The first two give an item of which
 * nothing is known, or NULL on failure. It keeps its address until the next of its kind. */
struct ww_dump_process *ww_dump_add_process(struct ww_dump *dump, int64_t pid);
struct ww_dump_thread *ww_dump_add_thread(struct ww_dump *dump);
void ww_dump_add_line(struct ww_dump *dump, enum ww_dump_line_kind kind, const char *text);
/* The dump's own copy of the text; NULL if it is empty. */
const char *ww_dump_text(struct ww_dump *dump, const char *text, size_t size);
/* After the latest process's last thread: makes unknown the zeros of a kernel that keeps no
 * scheduler figures. */
void ww_dump_end_process(struct ww_dump *dump);

static inline bool ww_dump_line_is_awaited(const struct ww_dump_line *line)
{
    return line->kind >= WW_LINE_ENTERING;
}

/* The line with the monitor that the thread waits for, or NULL. */
const struct ww_dump_line *ww_dump_awaited(const struct ww_dump *dump,
                                           const struct ww_dump_thread *thread);
/* "SCHED_FIFO"; NULL for a number that is no policy. */
const char *ww_policy_name(int64_t policy);

/* Adds the dumps that a text holds. Fails if it has no thread. Errors name the line. */
struct ww_error *ww_dump_parse(struct ww_dump *dump, const void *data, size_t size,
                               struct ww_warnings *warnings);
/* The same for a file, which may be compressed or a zip. Errors begin with the path. */
struct ww_error *ww_dump_read(struct ww_dump *dump, const char *path, struct ww_warnings *warnings);
/* Whether ww_dump_read would find a thread in it. */
bool ww_input_has_dump(const struct ww_input *input);

#endif
