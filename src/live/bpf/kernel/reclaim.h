/* The time in which a thread reclaims or compacts memory on its own CPU. */
#ifndef WW_LIVE_BPF_KERNEL_RECLAIM_H
#define WW_LIVE_BPF_KERNEL_RECLAIM_H

#include "live/bpf/kernel/stretches.h"
#include "live/bpf/limit_notes.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the kernel's names */
/* clang-format off */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct sched_entity___reclaim { __u64 sum_exec_runtime; };
struct task_struct___reclaim { unsigned long nvcsw, nivcsw; struct sched_entity___reclaim se; };
#pragma clang attribute pop
/* clang-format on */
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

enum {
    RECLAIMERS = 1 << 12,
    /* A thread's CPU time is brought up to date only at ticks, which may be this far apart. */
    LONGEST_TICK_NS = 10000000,
    LONG_PASS_NS = 5000000,
};

/* A pass takes some microseconds, so those since the thread came onto the CPU are summed. */
struct reclaimer {
    __s32 tid;
    __u32 work;            /* the enum ww_reclaim_bit for what is summed */
    __u64 switches;        /* how often it had left a CPU as the latest pass began */
    __u64 began, cpu_time; /* at that time; `began` is 0 between passes */
    __u64 ns, futile_ns;   /* not yet recorded; the part of that which freed nothing */
};
TABLE(reclaimers, struct reclaimer, RECLAIMERS);

static __always_inline __u64 switches_of(const struct task_struct___reclaim *task)
{
    return task->nvcsw + task->nivcsw;
}

static __always_inline int begin_pass(__u32 work)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    const struct task_struct___reclaim *counts = (const void *)task;
    struct reclaimer *own = entry_of(&reclaimers, task->pid & (RECLAIMERS - 1));
    if (!own || !is_user_thread(task))
        return 0;
    if (own->tid != task->pid || own->work != work || own->switches != switches_of(counts))
        *own = (struct reclaimer){task->pid, work, switches_of(counts)};
    own->cpu_time = counts->se.sum_exec_runtime;
    own->began = bpf_ktime_get_ns();
    return 0;
}

/* A sum is recorded as one stretch of that length, which ends with its last pass. */
static __always_inline int end_pass(void *context, bool is_futile)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    const struct task_struct___reclaim *counts = (const void *)task;
    struct reclaimer *own = entry_of(&reclaimers, task->pid & (RECLAIMERS - 1));
    if (!own || own->tid != task->pid || !own->began)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    __u64 ns = now - own->began;
    own->began = 0;
    /* A short pass in which the thread slept or was preempted is told as that wait. */
    if (own->switches != switches_of(counts) &&
        counts->se.sum_exec_runtime - own->cpu_time <= LONGEST_TICK_NS)
        return 0;
    own->ns += ns;
    own->futile_ns += is_futile ? ns : 0;
    if (own->ns < SHORTEST_STRETCH_NS)
        return 0;
    bool is_hard = ns >= LONG_PASS_NS || own->futile_ns > own->ns / 2;
    struct ww_noted_mechanism noted = {.mechanism = WW_RECLAIM_NOTE,
                                       .value = own->work | (is_hard ? WW_RECLAIM_IS_HARD : 0)};
    __u64 since = now - own->ns;
    own->ns = own->futile_ns = 0;
    record_stretch(context, &noted, since, false);
    return 0;
}

/* The argument of an end is the number of pages that were freed. */
#define ON_RECLAIM(name, work) \
    SEC("raw_tp/mm_vmscan_" #name "_reclaim_begin") \
    int on_##name##_reclaim(const void *context) \
    { \
        (void)context; \
        note(this_cpu(), WW_PROBE_RECLAIM_BEGIN, (work) == WW_RECLAIMS_FOR_CGROUP); \
        return begin_pass(work); \
    } \
    SEC("raw_tp/mm_vmscan_" #name "_reclaim_end") \
    int on_##name##_reclaimed(__u64 *context) \
    { \
        note(this_cpu(), WW_PROBE_RECLAIM_END, (work) == WW_RECLAIMS_FOR_CGROUP); \
        return end_pass(context, !context[0]); \
    }

ON_RECLAIM(direct, WW_RECLAIMS_FOR_MACHINE)
ON_RECLAIM(memcg, WW_RECLAIMS_FOR_CGROUP)

SEC("raw_tp/mm_compaction_begin")
int on_compaction(const void *context)
{
    (void)context;
    return begin_pass(WW_COMPACTS);
}

SEC("raw_tp/mm_compaction_end")
int on_compacted(void *context)
{
    return end_pass(context, false);
}

#endif
