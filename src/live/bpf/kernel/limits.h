/* What only the kernel knows of a wait for memory or under a cgroup's limit, read as it begins. */
#ifndef WW_LIVE_BPF_KERNEL_LIMITS_H
#define WW_LIVE_BPF_KERNEL_LIMITS_H

#include "live/bpf/kernel/mechanisms.h"
#include "live/bpf/kernel/reclaim.h"
#include "live/bpf/kernel/tasks.h"
#include "live/bpf/limit_notes.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the kernel's names */
/* clang-format off */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct task_struct___limits { unsigned long jobctl; unsigned in_memstall : 1; };
struct cgroup___limits { int level; };
struct css_set___limits { void *subsys[1]; };
struct hlist_node___limits { struct hlist_node___limits *next; };
struct hlist_head___limits { struct hlist_node___limits *first; };
struct blkcg___limits { struct cgroup_subsys_state css; struct hlist_head___limits blkg_list; };
struct request_queue___limits { struct gendisk *disk; void *td; };
struct blkcg_gq___limits {
    struct request_queue___limits *q;
    struct hlist_node___limits blkcg_node;
    struct blkcg___limits *blkcg;
    struct blkcg_gq___limits *parent;
    void *pd[1];
};
struct throtl_service_queue___limits { struct list_head queued[2]; };
struct throtl_grp___limits { void *td; struct throtl_service_queue___limits service_queue; };
struct rb_root___limits { void *rb_node; };
struct rb_root_cached___limits { struct rb_root___limits rb_root; };
struct address_space___limits { struct rb_root_cached___limits i_mmap; };
struct vm_area_struct___limits { struct file *vm_file; struct { unsigned long rb_subtree_last; } shared; };
#pragma clang attribute pop
enum cgroup_subsys_id___limits { io_cgrp_id___limits };
/* clang-format on */
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

enum { MOST_FREEZES = 256, MOST_DISKS = 8, MOST_IO_POLICIES = 6, DEEPEST_IO_GROUP = 6 };

/* The thread that last froze each cgroup. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MOST_FREEZES);
    __type(key, __u64);
    __type(value, __s32);
} freezers SEC(".maps");

/* It fires for each cgroup below the frozen one too. */
SEC("raw_tp/cgroup_freeze")
int on_freeze(__u64 *context)
{
    __u64 cgroup = context[0];
    __s32 tid = (__s32)bpf_get_current_pid_tgid();
    bpf_map_update_elem(&freezers, &cgroup, &tid, BPF_ANY);
    return 0;
}

SEC("raw_tp/cgroup_unfreeze")
int on_thaw(__u64 *context)
{
    __u64 cgroup = context[0];
    bpf_map_delete_elem(&freezers, &cgroup);
    return 0;
}

/* Since Linux 6.12. Most such faults never wait, so the file is described only by one that does. */
SEC("raw_tp/mm_filemap_fault")
int on_file_fault(__u64 *context)
{
    struct ww_probe_thread *thread = thread_of((__s32)bpf_get_current_pid_tgid());
    if (thread)
        thread->faulted_mapping = context[0];
    return 0;
}

static __always_inline bool is_to_freeze(const struct task_struct *task)
{
    enum { TRAP_FREEZE = 1 << 23 };
    return ((const struct task_struct___limits *)task)->jobctl & TRAP_FREEZE;
}

CHECKED_ONCE int note_freeze(void)
{
    struct ww_noted_mechanism *noted = current_note();
    __u64 cgroup = (__u64)bpf_get_current_task_btf()->cgroups->dfl_cgrp;
    const __s32 *freezer = bpf_map_lookup_elem(&freezers, &cgroup);
    if (noted)
        *noted = (struct ww_noted_mechanism){WW_MECHANISM_FROZEN_CGROUP, freezer ? *freezer : 0};
    return 0;
}

/* The WW_LIMIT_ bits for what io.max holds back of one cgroup on one disk. A policy's place is
 * given out at boot, so the throttle's is known by its pointer to the disk's. */
CHECKED_ONCE int held_back_in(__u64 address)
{
    const struct blkcg_gq___limits *group = (const void *)address;
    const void *throttle = BPF_CORE_READ(group, q, td);
    for (__u64 i = 0; throttle && i < MOST_IO_POLICIES; i++) {
        const struct throtl_grp___limits *policy = (const void *)word_at(
            (const char *)group + OFFSET_OF(struct blkcg_gq___limits, pd) + i * sizeof(void *));
        if (!policy || BPF_CORE_READ(policy, td) != throttle)
            continue;
        const struct list_head *queued = policy->service_queue.queued;
        return (word_at(queued) != (__u64)queued ? WW_LIMIT_HOLDS_READS : 0) |
               (word_at(queued + 1) != (__u64)(queued + 1) ? WW_LIMIT_HOLDS_WRITES : 0);
    }
    return 0;
}

/* A note's value for the innermost of a thread's cgroups whose IO is held back, or 0. */
static __always_inline __u64 held_back_io(const struct task_struct *task)
{
    if (!bpf_core_type_exists(struct throtl_grp___limits))
        return 0;
    const char *set = (const void *)BPF_CORE_READ(task, cgroups);
    const struct blkcg___limits *own = (const void *)word_at(
        set + OFFSET_OF(struct css_set___limits, subsys) +
        bpf_core_enum_value(enum cgroup_subsys_id___limits, io_cgrp_id___limits) * sizeof(void *));
    const struct hlist_node___limits *node = BPF_CORE_READ(own, blkg_list.first);
    const struct cgroup___limits *innermost = (const void *)BPF_CORE_READ(own, css.cgroup);
    if (!BPF_CORE_READ(innermost, level))
        return 0;
    for (int i = 0; node && i < MOST_DISKS; i++, node = BPF_CORE_READ(node, next)) {
        const struct blkcg_gq___limits *group =
            (const void *)((const char *)node - OFFSET_OF(struct blkcg_gq___limits, blkcg_node));
        for (int depth = 0; group && depth < DEEPEST_IO_GROUP; depth++) {
            __u64 held = (__u32)held_back_in((__u64)group);
            if (held) {
                const struct gendisk *disk = BPF_CORE_READ(group, q, disk);
                const struct cgroup___limits *cgroup =
                    (const void *)BPF_CORE_READ(group, blkcg, css.cgroup);
                return held | (__u64)(__u8)BPF_CORE_READ(cgroup, level) << WW_LIMIT_LEVEL_SHIFT |
                       (__u64)BPF_CORE_READ(disk, major) << WW_LIMIT_MAJOR_SHIFT |
                       (__u64)BPF_CORE_READ(disk, first_minor) << WW_LIMIT_MINOR_SHIFT;
            }
            group = BPF_CORE_READ(group, parent);
        }
    }
    return 0;
}

/* For a wait for IO. It leaves the notes of others, but for writeback that io.max holds back. */
CHECKED_ONCE int note_io_limits(void)
{
    struct ww_noted_mechanism *noted = current_note();
    const struct task_struct___limits *task = (const void *)bpf_get_current_task();
    if (!noted || (noted->mechanism && noted->mechanism != WW_MECHANISM_WRITEBACK))
        return 0;
    __u64 value = held_back_io((const void *)task);
    if (noted->mechanism && !(value & WW_LIMIT_HOLDS_WRITES))
        return 0;
    if (bpf_core_field_exists(task->in_memstall) &&
        BPF_CORE_READ_BITFIELD_PROBED(task, in_memstall))
        value |= WW_LIMIT_LACKS_MEMORY;
    if (value)
        *noted = (struct ww_noted_mechanism){.mechanism = WW_LIMIT_NOTE, .value = value};
    return 0;
}

/* Any mapping of a file leads to its path. */
CHECKED_ONCE int note_faulted_file(void)
{
    struct ww_probe_thread *thread = thread_of((__s32)bpf_get_current_pid_tgid());
    if (!thread)
        return 0;
    const struct address_space___limits *mapping = (const void *)thread->faulted_mapping;
    struct ww_noted_mechanism *noted = &thread->noted;
    if (!mapping || (noted->mechanism && noted->mechanism != WW_LIMIT_NOTE))
        return 0;
    const char *node = BPF_CORE_READ(mapping, i_mmap.rb_root.rb_node);
    const struct vm_area_struct___limits *area =
        (const void *)(node - OFFSET_OF(struct vm_area_struct___limits, shared));
    if (!node)
        return 0;
    if (!noted->mechanism)
        *noted = (struct ww_noted_mechanism){.mechanism = WW_LIMIT_NOTE};
    noted->key = key_of_file((__u64)BPF_CORE_READ(area, vm_file), 0, 0);
    return 0;
}

/* Call it as the current thread begins to wait. */
static __always_inline void note_limits(const struct task_struct *task, bool sleeps, bool may_fault)
{
    if (sleeps && is_to_freeze(task)) {
        note_freeze();
    } else if (!sleeps && is_user_thread(task) && BPF_CORE_READ_BITFIELD(task, in_iowait)) {
        note_io_limits();
        if (may_fault)
            note_faulted_file();
    }
}

#endif
