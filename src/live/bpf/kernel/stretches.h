/* Recording a stretch of time in which a thread ran, but only to wait for a mechanism. */
#ifndef WW_LIVE_BPF_KERNEL_STRETCHES_H
#define WW_LIVE_BPF_KERNEL_STRETCHES_H

#include "live/bpf/kernel/stacks.h"

enum { SHORTEST_STRETCH_NS = 1000000 };

/* The current thread has been in the mechanism from `since` until now; it may also have slept in
 * it. A later call with the same `since` adds the time between the two, which may have another
 * holder. Not for a tracepoint that fires in interrupts. */
static __always_inline void record_stretch(void *context, const struct ww_noted_mechanism *noted,
                                           __u64 since, bool goes_on)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct stack_request stack = {bpf_ktime_get_ns(), 1};
    if (stack.now - since < SHORTEST_STRETCH_NS || !task->pid)
        return;
    struct ww_probe_cpu *cpu = this_cpu();
    struct ww_probe_thread *thread = cpu ? thread_of(task->pid) : NULL;
    if (!thread)
        return;
    bool has_stack = wants_stacks(task) && take_stack(context, cpu, thread, &stack);
    struct ww_probe_stretch *record = RESERVE(cpu, WW_PROBE_STRETCH, record);
    if (!record)
        return;
    record->header.flags = has_stack ? WW_PROBE_HAS_STACK : 0;
    record->noted = *noted;
    record->since = since;
    record->call = is_user_thread(task) ? (__s32)call_of(task).number : -1;
    record->goes_on = goes_on;
    submit(cpu, record);
}

#endif
