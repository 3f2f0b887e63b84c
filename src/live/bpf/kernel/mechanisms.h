/* Passing on what a tracepoint has noted of the mechanism in which a thread waits. */
#ifndef WW_LIVE_BPF_KERNEL_MECHANISMS_H
#define WW_LIVE_BPF_KERNEL_MECHANISMS_H

#include "live/bpf/kernel/ring.h"

/* Where the current thread's note goes; NULL for the idle thread. */
static __always_inline struct ww_noted_mechanism *current_note(void)
{
    __s32 tid = (__s32)bpf_get_current_pid_tgid();
    struct ww_probe_thread *thread = tid ? thread_of(tid) : NULL;
    return thread ? &thread->noted : NULL;
}

/* Call it as the current thread begins to wait, if it has a note. */
CHECKED_ONCE int record_mechanism(__u64 now)
{
    struct ww_noted_mechanism *noted = current_note();
    struct ww_probe_cpu *cpu = this_cpu();
    if (!noted || !cpu)
        return 0;
    struct ww_probe_mechanism *record = reserve_at(cpu, WW_PROBE_MECHANISM, sizeof *record, now);
    if (record) {
        record->noted = *noted;
        submit(cpu, record);
    }
    noted->mechanism = noted->lasts ? noted->mechanism : 0;
    return 0;
}

#endif
