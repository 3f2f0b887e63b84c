/* Describing threads: their ids, cgroup and command line. Also throttling, which is a cgroup's. */
#ifndef WW_LIVE_BPF_KERNEL_TASKS_H
#define WW_LIVE_BPF_KERNEL_TASKS_H

#include "live/bpf/kernel/files.h"

enum { KERNEL_THREAD = 0x00200000, IO_WORKER = 0x10, DEEPEST_NAMESPACE = 8, DEEPEST_CGROUP = 12 };

static __always_inline bool is_user_thread(const struct task_struct *task)
{
    return !(task->flags & (KERNEL_THREAD | IO_WORKER)) && task->mm;
}

static __always_inline bool has_quotas(void)
{
    const struct task_group *group = NULL;
    return bpf_core_field_exists(group->cfs_bandwidth.quota);
}

/* In ns; 0 if the group has none. */
static __always_inline __u64 quota_of(const struct task_group *group)
{
    __u64 quota = has_quotas() ? BPF_CORE_READ(group, cfs_bandwidth.quota) : 0;
    return quota == ~0ULL ? 0 : quota;
}

static __always_inline const struct kernfs_node *parent_of(const struct kernfs_node *node)
{
    return bpf_core_field_exists(node->__parent)
               ? BPF_CORE_READ(node, __parent)
               : BPF_CORE_READ((const struct kernfs_node___before_6_15 *)node, parent);
}

static __always_inline const struct upid *id_at(const struct pid *ids, __u32 level)
{
    return (const void *)((const char *)ids + OFFSET_OF(struct pid, numbers) +
                          (__u64)level * bpf_core_type_size(struct upid));
}

/* Of the host name in a UTS namespace, which the kernel pads with zeros. */
CHECKED_ONCE int hash_host_name(__u64 names)
{
    const char *name = ((const struct uts_namespace *)names)->name.nodename;
    __u64 hash = 0;
    for (int at = 0; names && at < WW_PROBE_HOST_NAME; at += sizeof hash) {
        __u64 word = 0;
        bpf_probe_read_kernel(&word, sizeof word, name + at);
        hash = ww_probe_hash(hash, word);
    }
    return (int)(hash ^ hash >> 32);
}

/* The thread's UTS namespace; 0 if it has the machine's host name, or is exiting. */
static __always_inline __u64 own_host_names(const struct task_struct *task)
{
    __u64 own = (__u64)BPF_CORE_READ(task, nsproxy, uts_ns);
    const struct upid *outermost = id_at(BPF_CORE_READ(task, thread_pid), 0);
    __u64 machines = (__u64)BPF_CORE_READ(outermost, ns, child_reaper, nsproxy, uts_ns);
    return own != machines && hash_host_name(own) != hash_host_name(machines) ? own : 0;
}

/* `names` is the UTS namespace of a thread in it, or 0. */
CHECKED_ONCE int describe_cgroup(__u64 cgroup, __u64 names, __u64 quota, __u64 period,
                                 struct key_result *result)
{
    const struct kernfs_node *node = BPF_CORE_READ((const struct cgroup *)cgroup, kn);
    struct ww_probe_cpu *cpu = this_cpu();
    if (!cpu || !node || !result)
        return 0;
    __u64 key = ww_probe_hash(ww_probe_hash(cgroup, BPF_CORE_READ(node, id)),
                              quota + period + (__u32)hash_host_name(names)) |
                1;
    if (!is_described(cpu, key)) {
        struct ww_probe_path *record = RESERVE(cpu, WW_PROBE_CGROUP, record);
        if (!record)
            return 0;
        record->key = key;
        record->quota = quota;
        record->period = period;
        /* A read that fails, as it does without a namespace, gives zeros. */
        bpf_probe_read_kernel(record->host_name, sizeof record->host_name,
                              names ? ((const struct uts_namespace *)names)->name.nodename : NULL);
        for (int depth = 0; depth < DEEPEST_CGROUP; depth++) {
            const struct kernfs_node *parent = parent_of(node);
            record->is_whole = !parent;
            if (!parent || !add_name(record, BPF_CORE_READ(node, name)))
                break;
            node = parent;
            if (depth == DEEPEST_CGROUP - 1)
                count_drop(WW_DROP_PATH);
        }
        submit_description(cpu, key, record);
    }
    result->key = key;
    return 0;
}

/* The key of the cgroup that rules the thread's CPU time under cgroup v1, or else of its v2 one. */
static __always_inline __u64 key_of_cgroup(const struct task_struct *task)
{
    struct key_result result = {0};
    const struct cgroup *unified = BPF_CORE_READ(task, cgroups, dfl_cgrp);
    const struct cgroup *chosen = unified;
    if (has_quotas() && BPF_CORE_READ(task, sched_task_group, parent)) {
        const struct cgroup *own = BPF_CORE_READ(task, sched_task_group, css.cgroup);
        if (own && BPF_CORE_READ(own, root) != BPF_CORE_READ(unified, root))
            chosen = own;
    }
    describe_cgroup((__u64)chosen, own_host_names(task), 0, 0, &result);
    return result.key;
}

/* The thread's id in the recorder's pid namespace, or 0. */
static __always_inline __s32 local_id(const struct task_struct *task)
{
    const struct pid *ids = BPF_CORE_READ(task, thread_pid);
    __u32 deepest = BPF_CORE_READ(ids, level);
    for (__u32 level = 0; level < DEEPEST_NAMESPACE && level <= deepest; level++) {
        const struct upid *id = id_at(ids, level);
        if (BPF_CORE_READ(id, ns, ns.inum) == options.pid_namespace)
            return BPF_CORE_READ(id, nr);
    }
    return 0;
}

/* By the word that the kernel clears as a thread ends. pthread_join waits on that. */
enum { JOINABLE_THREADS = 1 << 14 };
struct joinable {
    __u64 key;
    __s32 tid;
};
TABLE(joinables, struct joinable, JOINABLE_THREADS);

static __always_inline struct joinable *joinable_at(__u64 key)
{
    return entry_of(&joinables, key & (JOINABLE_THREADS - 1));
}

static __always_inline __u64 key_of_word(const struct task_struct *task, __u64 address)
{
    return ww_probe_hash(ww_probe_hash(BPF_CORE_READ(task, tgid), (__u64)BPF_CORE_READ(task, mm)),
                         address);
}

static __always_inline void note_joinable(const struct task_struct *task)
{
    __u64 word = (__u64)BPF_CORE_READ(task, clear_child_tid);
    __u64 key = key_of_word(task, word);
    struct joinable *entry = word ? joinable_at(key) : NULL;
    if (entry)
        *entry = (struct joinable){key, BPF_CORE_READ(task, pid)};
}

CHECKED_ONCE int describe_task(__u64 address)
{
    const struct task_struct *task = (const void *)address;
    struct ww_probe_cpu *cpu = this_cpu();
    struct ww_probe_thread *thread = thread_of(BPF_CORE_READ(task, pid));
    __u64 cgroup = key_of_cgroup(task);
    struct ww_probe_task *record = cpu && thread ? RESERVE(cpu, WW_PROBE_TASK, record) : NULL;
    if (!record)
        return 0;
    const struct pid *ids = BPF_CORE_READ(task, thread_pid);
    const struct upid *inner = id_at(ids, BPF_CORE_READ(ids, level));
    bpf_core_read(record->name, sizeof record->name, &task->comm);
    record->tid = thread->tid;
    record->pid = BPF_CORE_READ(task, tgid);
    record->parent_pid = BPF_CORE_READ(task, real_parent, tgid);
    record->inner_tid = BPF_CORE_READ(inner, nr);
    record->pid_namespace = BPF_CORE_READ(inner, ns, ns.inum);
    record->local_tid = local_id(task);
    record->local_pid = local_id(BPF_CORE_READ(task, group_leader));
    record->in_kernel = (BPF_CORE_READ(task, flags) & KERNEL_THREAD) != 0;
    record->cgroup = cgroup;
    submit(cpu, record);
    thread->cgroups = (__u64)BPF_CORE_READ(task, cgroups);
    note_joinable(task);
    return 0;
}

/* Records the current process's command line, unless its start is as it was last time. A title that
 * is longer than the arguments were has overwritten their last zero, and ends at its own first. */
CHECKED_ONCE int describe_command(__u64 now)
{
    enum { COMPARED_WORDS = 16 };
    const struct task_struct *task = (const void *)bpf_get_current_task();
    struct ww_probe_cpu *cpu = this_cpu();
    struct ww_probe_thread *thread = thread_of(BPF_CORE_READ(task, pid));
    if (!cpu || !thread)
        return 0;
    __u64 start = BPF_CORE_READ(task, mm, arg_start);
    __u64 size = BPF_CORE_READ(task, mm, arg_end) - start;
    __u64 words[COMPARED_WORDS] = {0};
    __u64 hash = start;
    thread->command_checked_at = now;
    bpf_probe_read_user(words, 1, (const void *)(start + size - 1));
    bool overruns = size && words[0];
    if (overruns)
        size = sizeof words;
    bpf_probe_read_user(words, size < sizeof words ? size & (sizeof words - 1) : sizeof words,
                        (const void *)start);
    for (int i = 0; i < COMPARED_WORDS; i++)
        hash = ww_probe_hash(hash, words[i]);
    if (!size || hash == thread->command_hash)
        return 0;
    struct ww_probe_command *record = reserve_at(cpu, WW_PROBE_COMMAND_LINE, sizeof *record, now);
    if (!record)
        return 0;
    if (size > sizeof record->text)
        count_drop(WW_DROP_COMMAND_LINE);
    size = size < sizeof record->text ? size & (sizeof record->text - 1) : sizeof record->text;
    if (overruns) {
        long length =
            bpf_probe_read_user_str(record->text, sizeof record->text, (const void *)start);
        record->header.number = length > 0 ? length : 0;
    } else {
        record->header.number =
            bpf_probe_read_user(record->text, size, (const void *)start) ? 0 : size;
    }
    submit(cpu, record);
    thread->command_hash = hash;
    return 0;
}

static __always_inline bool is_throttled(const struct task_struct *task)
{
    return has_quotas() && (task->se.cfs_rq->throttle_count ||
                            (bpf_core_field_exists(task->throttled) && task->throttled));
}

/* Records which of a throttled thread's cgroups has run out on its CPU: the innermost with no time
 * left, or else the innermost with a quota. */
CHECKED_ONCE int describe_throttling(__u64 address, __u32 its_cpu, __u64 now)
{
    const struct task_struct *task = (const void *)address;
    struct ww_probe_cpu *throttled = entry_of(&cpus, its_cpu);
    const struct task_group *chosen = NULL;
    struct ww_probe_cpu *cpu = this_cpu();
    if (!cpu || !throttled || !has_quotas())
        return 0;
    const struct task_group *group = BPF_CORE_READ(task, sched_task_group);
    for (int depth = 0; depth < DEEPEST_CGROUP && group; depth++) {
        bool is_spent = !BPF_CORE_READ(group, cfs_bandwidth.runtime);
        if (quota_of(group) && (is_spent || !chosen)) {
            chosen = group;
            if (is_spent)
                break;
        }
        group = BPF_CORE_READ(group, parent);
    }
    __u64 until = BPF_CORE_READ(chosen, cfs_bandwidth.period_timer._softexpires);
    if (!chosen || until == throttled->throttled_until)
        return 0;
    struct key_result cgroup = {0};
    describe_cgroup((__u64)BPF_CORE_READ(chosen, css.cgroup), 0, quota_of(chosen),
                    BPF_CORE_READ(chosen, cfs_bandwidth.period), &cgroup);
    struct ww_probe_event *record = reserve_at(cpu, WW_PROBE_THROTTLE, sizeof *record, now);
    if (!record)
        return 0;
    record->values[0] = its_cpu;
    record->wide = throttled->throttled_until = until;
    record->key = cgroup.key;
    submit(cpu, record);
    return 0;
}

#endif
