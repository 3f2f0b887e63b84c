/* The threads and processes of a trace: who they are, and not what they are doing.
 *
 * Ids are reused, so each entry is one life of an id. Entries keep their address until the table is
 * freed. Their indices are dense, and the same in every pass over a trace. While a pass runs, an
 * entry holds what is known so far; afterwards it holds the last values. */
#ifndef WW_MODEL_TASKS_H
#define WW_MODEL_TASKS_H

#include "base/names.h"

enum { WW_NO_CPU = 0xffff, WW_NO_PRIORITY = INT16_MIN };

/* How a thread is set up, where the system lists that. If zeroed, nothing is known. */
struct ww_traits {
    uint64_t affinity; /* a mask of the CPUs on which it may run */
    ww_name entry;     /* its start address, as module+offset */
    uint8_t base_priority, page_priority, io_priority;
    bool has_priorities; /* whether the three above are known */
};

struct ww_process {
    uint32_t index; /* in ww_tasks.processes */
    int32_t pid;
    ww_name name;              /* 0 if it goes by its leader's name */
    ww_name command;           /* the latest command line, joined by spaces; 0 if not recorded */
    struct ww_thread *leader;  /* the thread whose tid is the pid, or NULL */
    struct ww_process *parent; /* as the system lists it, or NULL. See ww_process_parent */
    int64_t start, end;        /* `end` is WW_NONE while it lives */
    uint32_t living_threads;
    bool killed; /* for lack of memory */
};

/* The process that reads programs' files for the recorder. */
#define WW_FILE_HELPER_NAME "whywait-files"

struct ww_thread {
    int64_t tid;
    uint32_t index; /* in ww_tasks.threads; 0 is the idle thread, which all CPUs share */
    ww_name name;   /* 0 if it goes by its process's name */
    struct ww_process *process; /* NULL if the trace does not say */
    int16_t priority;           /* the system's own number, or WW_NO_PRIORITY */
    bool seen;                  /* the trace shows a state of it, and does not only list it */
    bool born;                  /* it was created inside the trace */
    bool in_kernel;             /* it is known to be one of the kernel's own threads */
    bool superseded;            /* another thread took its tid in an exec */
    uint32_t cgroup;            /* in ww_objects.cgroups; 0 if not recorded */
    struct ww_thread *parent;   /* the thread that created it, or NULL */
    int64_t start, end;         /* `end` is WW_NONE if it outlives the trace */
    struct ww_traits traits;
};

/* A zeroed one is empty. */
struct ww_tasks {
    WW_VEC(struct ww_thread *) threads;
    WW_VEC(struct ww_process *) processes;
    struct ww_arena arena; /* holds the entries */
};

/* Leaves the table empty and usable. */
void ww_tasks_clear(struct ww_tasks *tasks);

static inline int32_t ww_thread_pid(const struct ww_thread *thread)
{
    return thread->process ? thread->process->pid : WW_NONE;
}

/* NULL for a NULL process, or one with no name. */
const char *ww_process_name(const struct ww_names *names, const struct ww_process *process);
/* Its own name, or else its process's, or else NULL. */
const char *ww_thread_name(const struct ww_names *names, const struct ww_thread *thread);

/* The process that started this one, inside the trace or before it; NULL if not known. */
const struct ww_process *ww_process_parent(const struct ww_process *process);
/* Whether the thread belongs to the process with this pid, or to one of its descendants. */
bool ww_is_of_family(const struct ww_thread *thread, int32_t pid);

#endif
