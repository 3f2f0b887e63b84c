#include "live/proc/sampler.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

/* A thread seldom changes its cgroup, so that is read only once in this many rounds. */
enum { GROUP_ROUNDS = 16, RESERVED_DESCRIPTORS = 256 };

/* NULL without memory, which only costs the figures. */
static struct ww_sampled_group *group_at(struct ww_sampler *sampler, const char *path)
{
    struct ww_sampled_group *parent = NULL;
    for (size_t length = 1; length <= strlen(path); length += strcspn(path + length + 1, "/") + 1) {
        uint64_t key = ww_hash_bytes(path, length);
        struct ww_sampled_group *group = (void *)(uintptr_t)ww_map_get(&sampler->groups, key);
        if (!group) {
            group = calloc(1, sizeof *group + length + 1);
            if (!group || !ww_map_put(&sampler->groups, key, (uintptr_t)group)) {
                free(group);
                return NULL;
            }
            group->parent = parent;
            group->path = memcpy(group + 1, path, length);
        }
        parent = group;
        if (!path[length])
            break;
    }
    return parent;
}

static int64_t number_after(const char *text, const char *key)
{
    const char *value = ww_proc_value(text, key);
    return value ? strtoll(value, NULL, 10) : WW_NONE;
}

static void read_group(const struct ww_sampler *sampler, struct ww_sampled_group *group)
{
    char text[WW_PROC_TEXT_SIZE];
    const char *root = sampler->cgroup_root;
    if (!ww_proc_read(ww_proc_file(AT_FDCWD, "%s/cpu%s/cpu.stat", root, group->path), text))
        ww_proc_read(ww_proc_file(AT_FDCWD, "%s%s/cpu.stat", root, group->path), text);
    int64_t microseconds = number_after(text, "throttled_usec"); /* version 1 counts nanoseconds */
    int64_t totals[] = {number_after(text, "nr_periods"), number_after(text, "nr_throttled"),
                        microseconds < 0 ? number_after(text, "throttled_time")
                                         : microseconds * 1000};
    bool known = totals[0] > 0 && group->round && group->round + 1 == sampler->round &&
                 group->totals[0] >= 0 && totals[0] >= group->totals[0];
    group->periods = known ? totals[0] - group->totals[0] : WW_NONE;
    group->throttled_periods = known ? totals[1] - group->totals[1] : WW_NONE;
    group->throttled_ns = known ? totals[2] - group->totals[2] : WW_NONE;
    memcpy(group->totals, totals, sizeof totals);
    group->round = sampler->round;
}

static void sample_groups(struct ww_sampler *sampler, struct ww_sampled_thread *thread)
{
    char text[WW_PROC_TEXT_SIZE];
    if ((!thread->group || (sampler->round + (uint64_t)thread->tid) % GROUP_ROUNDS == 0) &&
        ww_proc_read(ww_proc_file(sampler->proc, "%d/task/%d/cgroup", thread->pid, thread->tid),
                     text))
        thread->group = group_at(sampler, ww_proc_cpu_cgroup(text));
    thread->limiter = NULL;
    for (struct ww_sampled_group *group = thread->group; group; group = group->parent) {
        if (group->round != sampler->round)
            read_group(sampler, group);
        if (group->throttled_ns > (thread->limiter ? thread->limiter->throttled_ns : WW_NONE))
            thread->limiter = group;
    }
}

/* Opening a file costs several times as much as reading it again. */
static bool read_file(struct ww_sampler *sampler, const struct ww_sampled_thread *thread,
                      const char *name, int *fd, char text[WW_PROC_TEXT_SIZE])
{
    if (*fd >= 0)
        return ww_proc_reread(*fd, text);
    int opened = ww_proc_file(sampler->proc, "%d/task/%d/%s", thread->pid, thread->tid, name);
    if (opened < 0 || !sampler->spare_descriptors)
        return ww_proc_read(opened, text);
    sampler->spare_descriptors--;
    return ww_proc_reread(*fd = opened, text);
}

static void close_files(struct ww_sampler *sampler, struct ww_sampled_thread *thread)
{
    int *fds[] = {&thread->stat_fd, &thread->schedstat_fd};
    for (size_t i = 0; i < WW_LENGTH(fds); i++) {
        sampler->spare_descriptors += *fds[i] >= 0;
        if (*fds[i] >= 0)
            close(*fds[i]);
        *fds[i] = -1;
    }
}

static void subtract(const struct ww_sampler *sampler, struct ww_sampled_thread *thread,
                     const struct ww_proc_stat *before)
{
    const int64_t *now = thread->stat.counters;
    int64_t *figures[] = {&thread->run_ns, &thread->wait_ns, &thread->timeslices};
    for (size_t i = 0; i < WW_LENGTH(figures); i++) /* a kernel that keeps none gives zeros */
        *figures[i] = now[WW_TIMESLICES] > 0 ? WW_MAX(now[i] - before->counters[i], 0) : WW_NONE;
    if (thread->wait_ns == WW_NONE) {
        int64_t ticks = now[WW_USER_TICKS] + now[WW_SYSTEM_TICKS] -
                        before->counters[WW_USER_TICKS] - before->counters[WW_SYSTEM_TICKS];
        thread->run_ns = ticks * (1000000000 / sysconf(_SC_CLK_TCK));
    } else if (before->state == 'R' && thread->stat.state == 'R' && !thread->run_ns &&
               !thread->timeslices) {
        /* The kernel counts a wait only as it ends, which would hide the most starved threads. */
        thread->advanced_wait_ns += sampler->interval_ns - thread->wait_ns;
        thread->wait_ns = sampler->interval_ns;
    } else {
        thread->wait_ns = WW_MAX(thread->wait_ns - thread->advanced_wait_ns, 0);
        thread->advanced_wait_ns = 0;
    }
    int64_t percent = (thread->wait_ns * 100 + sampler->interval_ns / 2) / sampler->interval_ns;
    memmove(thread->history, thread->history + 1, WW_HISTORY_LENGTH - 1);
    thread->history[WW_HISTORY_LENGTH - 1] = (uint8_t)WW_MIN(WW_MAX(percent, 0), 100);
}

/* False if it has gone. A thread that is new has done all that it ever did in this interval. */
static bool sample_thread(struct ww_sampler *sampler, struct ww_sampled_thread *thread)
{
    char text[WW_PROC_TEXT_SIZE];
    struct ww_proc_stat before = thread->stat;
    if (!read_file(sampler, thread, "stat", &thread->stat_fd, text) ||
        !ww_proc_parse_stat(text, &thread->stat))
        return false;
    if (read_file(sampler, thread, "schedstat", &thread->schedstat_fd, text))
        ww_proc_parse_schedstat(text, &thread->stat);
    if (before.start_ticks != thread->stat.start_ticks)
        before = (struct ww_proc_stat){0};
    if (sampler->interval_ns)
        subtract(sampler, thread, &before);
    sample_groups(sampler, thread);
    return true;
}

static struct ww_error *sample_process(struct ww_sampler *sampler, int32_t pid, size_t *index)
{
    struct ww_sampled_threads *earlier = &sampler->earlier;
    WW_TRY(ww_proc_list(ww_proc_file(sampler->proc, "%d/task", pid), &sampler->tids));
    if (!WW_VEC_RESERVE(&sampler->threads, sampler->threads.count + sampler->tids.count))
        return ww_error_no_memory();
    for (size_t i = 0; i < sampler->tids.count; i++) {
        struct ww_sampled_thread *thread = &sampler->threads.items[sampler->threads.count];
        *thread = (struct ww_sampled_thread){
            .pid = pid, .tid = sampler->tids.items[i], .stat_fd = -1, .schedstat_fd = -1};
        for (; *index < earlier->count; ++*index) {
            struct ww_sampled_thread *old = &earlier->items[*index];
            if (old->pid > pid || (old->pid == pid && old->tid > thread->tid))
                break;
            if (old->pid == pid && old->tid == thread->tid) {
                *thread = *old;
                old->stat_fd = old->schedstat_fd = -1;
            }
        }
        if (sample_thread(sampler, thread))
            sampler->threads.count++;
        else
            close_files(sampler, thread);
    }
    return NULL;
}

/* A group's parents are read whenever it is, so none that stays loses its parent. */
static void forget_unused_groups(struct ww_sampler *sampler, bool all)
{
    for (size_t i = 0; i < sampler->groups.capacity;) {
        struct ww_sampled_group *group = (void *)(uintptr_t)sampler->groups.slots[i].value;
        if (group && (all || group->round != sampler->round)) {
            ww_map_remove(&sampler->groups, sampler->groups.slots[i].key);
            free(group);
        } else {
            i++;
        }
    }
}

struct ww_error *ww_sampler_sample(struct ww_sampler *sampler)
{
    struct rlimit limit;
    if (!sampler->round++ && getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = WW_MAX(limit.rlim_cur, WW_MIN(limit.rlim_max, 1 << 15));
        if (setrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur > RESERVED_DESCRIPTORS)
            sampler->spare_descriptors = (size_t)(limit.rlim_cur - RESERVED_DESCRIPTORS) / 2;
    }
    int64_t now = ww_clock_ns(CLOCK_MONOTONIC);
    sampler->interval_ns = sampler->time ? WW_MAX(now - sampler->time, 1) : 0;
    sampler->time = now;
    WW_TRY(sampler->pids ? NULL
                         : ww_proc_list(ww_proc_file(sampler->proc, "."), &sampler->everyone));
    struct ww_sampled_threads emptied = sampler->earlier;
    sampler->earlier = sampler->threads;
    sampler->threads = emptied;
    const struct ww_proc_ids *pids = sampler->pids ? sampler->pids : &sampler->everyone;
    struct ww_error *error = NULL;
    for (size_t i = 0, index = 0; !error && i < pids->count; i++)
        error = sample_process(sampler, pids->items[i], &index);
    while (sampler->earlier.count)
        close_files(sampler, &sampler->earlier.items[--sampler->earlier.count]);
    forget_unused_groups(sampler, false);
    return error;
}

void ww_sampler_deinit(struct ww_sampler *sampler)
{
    for (size_t i = 0; i < sampler->threads.count; i++)
        close_files(sampler, &sampler->threads.items[i]);
    while (sampler->groups.count)
        forget_unused_groups(sampler, true);
    ww_map_deinit(&sampler->groups);
    free(sampler->threads.items);
    free(sampler->earlier.items);
    free(sampler->everyone.items);
    free(sampler->tids.items);
}
