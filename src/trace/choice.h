/* Which CPUs and threads the user asked about. A zeroed choice takes everything. */
#ifndef WW_TRACE_CHOICE_H
#define WW_TRACE_CHOICE_H

#include "model/tables.h"

/* Numbers and inclusive ranges. */
struct ww_ranges {
    WW_VEC(struct ww_range { int64_t low, high; }) list;
};

/* Adds a list such as "0,4-7". `option` is named in the error. */
struct ww_error *ww_ranges_parse(struct ww_ranges *ranges, const char *option, const char *text);
bool ww_ranges_hold(const struct ww_ranges *ranges, int64_t number);

/* An empty list allows everything. */
static inline bool ww_ranges_allow(const struct ww_ranges *ranges, int64_t number)
{
    return !ranges->list.count || ww_ranges_hold(ranges, number);
}

struct ww_choice {
    struct ww_ranges cpus, pids, tids, ports;
    WW_VEC(const char *) names;      /* globs, not owned */
    WW_VEC(const char *) cgroups;    /* paths or globs, not owned */
    WW_VEC(const char *) containers; /* globs or the starts of ids, not owned */
    int32_t family;                  /* a pid: its process, and all that it started; 0 for any */
};

/* Whether `name` equals the pattern or matches it as a glob; false for NULL. */
bool ww_name_matches(const char *pattern, const char *name);

static inline bool ww_choice_names_cgroups(const struct ww_choice *choice)
{
    return choice->cgroups.count || choice->containers.count;
}

static inline bool ww_choice_names_threads(const struct ww_choice *choice)
{
    return choice->pids.list.count || choice->tids.list.count || choice->names.count ||
           ww_choice_names_cgroups(choice) || choice->family || choice->ports.list.count;
}

/* Each kind of list that was given must match; a glob may match the thread's or the process's name.
 */
bool ww_choice_has_identity(const struct ww_choice *choice, int64_t tid, int64_t pid,
                            const char *name, const char *process);

/* The same for a thread of which nothing else is known, so it serves no port. */
static inline bool ww_choice_matches(const struct ww_choice *choice, int64_t tid, int64_t pid,
                                     const char *name, const char *process)
{
    return !choice->ports.list.count && ww_choice_has_identity(choice, tid, pid, name, process);
}

/* Whether the pattern matches the name of the cgroup's container, or starts the id of one around
 * it. */
bool ww_container_matches(const char *pattern, const struct ww_objects *objects, uint32_t cgroup);
/* Whether the cgroup, which may be 0, lies within a chosen one and is in a chosen container. */
bool ww_choice_has_cgroup(const struct ww_choice *choice, const struct ww_objects *objects,
                          uint32_t cgroup);
/* The same for a thread outside a trace. Its cgroup's path and its host name may be NULL. */
bool ww_choice_has_path(const struct ww_choice *choice, const char *path, const char *host_name);

static inline bool ww_choice_has_thread(const struct ww_choice *choice,
                                        const struct ww_tables *tables,
                                        const struct ww_thread *thread)
{
    return !ww_choice_names_threads(choice) ||
           ((!choice->family || ww_is_of_family(thread, choice->family)) &&
            ww_choice_has_cgroup(choice, &tables->objects, thread->cgroup) &&
            (!choice->ports.list.count ||
             (thread->process &&
              ww_map_get(&tables->chosen_servers, thread->process->index + 1))) &&
            ww_choice_has_identity(choice, thread->tid, ww_thread_pid(thread),
                                   ww_thread_name(&tables->names, thread),
                                   ww_process_name(&tables->names, thread->process)));
}

static inline bool ww_choice_has_cpu(const struct ww_choice *choice, unsigned cpu)
{
    return ww_ranges_allow(&choice->cpus, cpu);
}

void ww_choice_deinit(struct ww_choice *choice);

#endif
