/* The programs for interrupts, CPUs that go offline, and disks. */
#ifndef WW_LIVE_BPF_KERNEL_DEVICES_H
#define WW_LIVE_BPF_KERNEL_DEVICES_H

#include "live/bpf/kernel/deliveries.h"
#include "live/bpf/kernel/dirty_pages.h"

/* ---- Interrupts ---- */

SEC("raw_tp/irq_handler_entry")
int on_irq_entry(const __u64 *context)
{
    const struct irqaction *action = (const void *)context[1];
    struct ww_probe_cpu *cpu = this_cpu();
    if (!cpu)
        return 0;
    if (cpu->in_delivery)
        reveal_delivery(bpf_ktime_get_ns());
    cpu->in_irq = true;
    return record_event(WW_PROBE_IRQ_ENTRY, (__u32[4]){context[0]}, 0, BPF_CORE_READ(action, name));
}

/* Begins the program for the edge of an interrupt. It runs only while something is recorded. */
#define ON_EDGE(tracepoint) \
    static __always_inline int tracepoint(struct ww_probe_cpu *cpu, __u32 number); \
    SEC("raw_tp/" #tracepoint) \
    int on_##tracepoint(const __u64 *context) \
    { \
        struct ww_probe_cpu *cpu = this_cpu(); \
        return cpu ? tracepoint(cpu, context[0]) : 0; \
    } \
    static __always_inline int tracepoint(struct ww_probe_cpu *cpu, \
                                          __u32 number __attribute__((unused)))

ON_EDGE(irq_handler_exit)
{
    cpu->in_irq = false;
    cpu->follows_interrupt = true;
    return note(cpu, WW_PROBE_IRQ_EXIT, number);
}

ON_EDGE(softirq_entry)
{
    cpu->in_softirq = true;
    return number == NET_RX_SOFTIRQ && begin_delivery(cpu)
               ? 0
               : note(cpu, WW_PROBE_SOFTIRQ_ENTRY, number);
}

ON_EDGE(softirq_exit)
{
    cpu->in_softirq = false;
    cpu->follows_interrupt |= number != NET_RX_SOFTIRQ;
    return end_delivery(cpu) ? 0 : note(cpu, WW_PROBE_SOFTIRQ_EXIT, number);
}

ON_EDGE(hrtimer_expire_entry)
{
    if (cpu->in_delivery)
        reveal_delivery(bpf_ktime_get_ns());
    cpu->in_timer = true;
    return note(cpu, WW_PROBE_TIMER_ENTRY, 0);
}

ON_EDGE(hrtimer_expire_exit)
{
    cpu->in_timer = false;
    return note(cpu, WW_PROBE_TIMER_EXIT, 0);
}

/* Deferred work wakes threads too, and the interrupted one has nothing to do with that. */
ON_EDGE(irq_work_entry)
{
    cpu->in_irq_work = true;
    return 0;
}

ON_EDGE(irq_work_exit)
{
    cpu->in_irq_work = false;
    return 0;
}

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
