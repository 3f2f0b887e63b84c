/* The threads that the eBPF programs have described, by the kernel's own ids. */
#ifndef WW_LIVE_BPF_THREADS_H
#define WW_LIVE_BPF_THREADS_H

#include "base/window.h"
#include "live/bpf/dictionary.h"

/* A wait as it is written. */
struct ww_recorded_wait {
    uint64_t since;
    struct ww_definition *object, *stack;
    int32_t call, holder;
    uint32_t stack_pointer, flags;
    uint8_t state; /* enum ww_state; WW_RUNNING if it is no wait */
};

/* Kept only for an observer, which writes all but the first. Each time is 0 if there is none. */
struct ww_observer_notes {
    int64_t queued_at;          /* since when it waits for a CPU */
    struct ww_window long_wait; /* the latest that has ended */
    int64_t hang_since;         /* the start of the latest wait that was seen to go on */
    int64_t sum_since, sum_ns;  /* of its short waits */
    int64_t retries_since;      /* when it began to time out again and again at `retried_site` */
    uint32_t retried_site;
};

struct ww_known_thread {
    int32_t tid, pid, parent_pid;
    int32_t local_tid, local_pid; /* as this process's /proc counts; 0 outside its namespace */
    int32_t inner_tid;            /* as the thread itself counts */
    uint32_t pid_namespace;
    bool in_kernel;
    char name[WW_COMM_SIZE];
    struct ww_definition *cgroup;
    char *command; /* of a process's first thread, or NULL */
    uint64_t placed_at, command_at, exec_at, woken_at, exited_at;
    struct ww_recorded_wait wait; /* its latest */
    /* When its wait was last looked at from outside, and the holder of a runtime's lock then; or 0.
     */
    int64_t looked_at;
    int32_t seen_holder;

    struct ww_observer_notes notes;
};

/* Set `dictionary` and zero the rest. */
struct ww_known_threads {
    struct ww_dictionary *dictionary;
    struct ww_map by_tid, by_inner_tid;
    uint64_t added; /* in all */
};

void ww_known_threads_deinit(struct ww_known_threads *threads);

/* These two give NULL for a thread that is not known. */
static inline struct ww_known_thread *ww_known_thread(const struct ww_known_threads *threads,
                                                      int32_t tid)
{
    return (struct ww_known_thread *)(uintptr_t)ww_map_get(&threads->by_tid, (uint32_t)tid);
}
struct ww_known_thread *ww_thread_seen_by(const struct ww_known_threads *threads,
                                          uint32_t pid_namespace, int32_t inner_tid);
/* Steps `*slot`, which starts at 0, through all of them. NULL after the last. */
struct ww_known_thread *ww_next_known_thread(const struct ww_known_threads *threads, size_t *slot);

static inline bool ww_still_waits(const struct ww_known_thread *thread)
{
    return thread->wait.state != WW_RUNNING && thread->woken_at <= thread->wait.since &&
           !thread->exited_at;
}

/* Adds the thread or brings it up to date. Descriptions come CPU by CPU, in no order of time, and
 * the latest one's cgroup stays. NULL without memory. */
struct ww_known_thread *ww_take_description(struct ww_known_threads *threads,
                                            const struct ww_probe_task *task);
/* `command` is copied. Returns false if the process already has it, or a later one. */
bool ww_take_command(struct ww_known_thread *leader, const char *command, uint64_t time);

/* Writes its name, cgroup and, for a process's first thread, parent and command. */
void ww_write_known_thread(const struct ww_known_threads *threads,
                           const struct ww_known_thread *thread, const struct ww_origin *origin);
/* `listing` is 0 for the wait that the origin's thread is about to begin, or has WW_SITE_ bits. */
void ww_write_wait(const struct ww_dictionary *dictionary, const struct ww_origin *origin,
                   const struct ww_recorded_wait *wait, unsigned listing);

/* Forgets those that exited before `keep_from`, and marks what the others use. */
void ww_known_threads_collect(struct ww_known_threads *threads, int64_t keep_from);

#endif
