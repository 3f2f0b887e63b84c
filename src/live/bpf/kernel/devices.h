/* The programs for interrupts, CPUs that go offline, and disks. */
#ifndef WW_LIVE_BPF_KERNEL_DEVICES_H
#define WW_LIVE_BPF_KERNEL_DEVICES_H

#include "live/bpf/kernel/dirty_pages.h"

/* ---- Interrupts ---- */

SEC("raw_tp/irq_handler_entry")
int on_irq_entry(const __u64 *context)
{
    const struct irqaction *action = (const void *)context[1];
    struct ww_probe_cpu *cpu = this_cpu();
    if (cpu)
        cpu->in_irq = true;
    return record_event(WW_PROBE_IRQ_ENTRY, (__u32[4]){context[0]}, 0, BPF_CORE_READ(action, name));
}

/* A program that notes the edge of an interrupt, and keeps the CPU's flag for it. */
#define ON_EDGE(tracepoint, kind, flag, value) \
    SEC("raw_tp/" #tracepoint) \
    int on_##tracepoint(const __u64 *context) \
    { \
        struct ww_probe_cpu *cpu = this_cpu(); \
        if (!cpu) \
            return 0; \
        cpu->flag = value; \
        bool is_numbered = (kind) < WW_PROBE_TIMER_ENTRY; \
        return (kind) ? note(cpu, kind, is_numbered ? context[0] : 0) : 0; \
    }

ON_EDGE(irq_handler_exit, WW_PROBE_IRQ_EXIT, in_irq, false)
ON_EDGE(softirq_entry, WW_PROBE_SOFTIRQ_ENTRY, in_softirq, true)
ON_EDGE(softirq_exit, WW_PROBE_SOFTIRQ_EXIT, in_softirq, false)
ON_EDGE(hrtimer_expire_entry, WW_PROBE_TIMER_ENTRY, in_timer, true)
ON_EDGE(hrtimer_expire_exit, WW_PROBE_TIMER_EXIT, in_timer, false)
/* Deferred work wakes threads too, and the interrupted one has nothing to do with that. */
ON_EDGE(irq_work_entry, 0, in_irq_work, true)
ON_EDGE(irq_work_exit, 0, in_irq_work, false)

/* The steps below CPUHP_BRINGUP_CPU run on another CPU, once this one has stopped. */
SEC("raw_tp/cpuhp_enter")
int on_hotplug(const __u64 *context)
{
    bool has_stopped = !(__u32)context[1] &&
                       (__u32)context[2] < bpf_core_enum_value(enum cpuhp_state, CPUHP_BRINGUP_CPU);
    return has_stopped ? note(this_cpu(), WW_PROBE_CPU_OFFLINE, context[0]) : 0;
}

/* ---- Disks ---- */

static __always_inline int record_block(enum ww_probe_kind kind, const struct gendisk *disk,
                                        __u64 sector, __u32 bytes, __u32 operation, __s32 dirtier)
{
    enum { MINOR_BITS = 20, SECTOR_BITS = 9 };
    __u32 device = BPF_CORE_READ(disk, major) << MINOR_BITS | BPF_CORE_READ(disk, first_minor);
    return record_event(kind, (__u32[4]){device, bytes >> SECTOR_BITS, operation, dirtier}, sector,
                        NULL);
}

static __always_inline int record_request(enum ww_probe_kind kind, const struct request *request,
                                          __u32 bytes)
{
    return record_block(kind, BPF_CORE_READ(request, q, disk), BPF_CORE_READ(request, __sector),
                        bytes, BPF_CORE_READ(request, cmd_flags), 0);
}

SEC("raw_tp/block_getrq")
int on_block_submit(const __u64 *context)
{
    const struct bio *bio = (const void *)context[0];
    return record_block(WW_PROBE_BLOCK_SUBMIT, BPF_CORE_READ(bio, bi_bdev, bd_disk),
                        BPF_CORE_READ(bio, bi_iter.bi_sector), BPF_CORE_READ(bio, bi_iter.bi_size),
                        BPF_CORE_READ(bio, bi_opf), dirtier_of(bio));
}

SEC("raw_tp/block_rq_issue")
int on_block_issue(const __u64 *context)
{
    const struct request *request = (const void *)context[0];
    return record_request(WW_PROBE_BLOCK_ISSUE, request, BPF_CORE_READ(request, __data_len));
}

SEC("raw_tp/block_rq_complete")
int on_block_complete(const __u64 *context)
{
    return record_request(WW_PROBE_BLOCK_COMPLETE, (const void *)context[0], context[2]);
}

#endif
