/* A delivery is the NET_RX softirq in which a thread's own write reaches a peer over loopback or
 * veth. It is part of that write, and costs neither a record nor a reading of the clock. It is
 * recorded as a softirq only from the time that it gets long, is interrupted, or ends a long wait.
 */
#ifndef WW_LIVE_BPF_KERNEL_DELIVERIES_H
#define WW_LIVE_BPF_KERNEL_DELIVERIES_H

#include "live/bpf/kernel/waits.h"

enum { NET_RX_SOFTIRQ = 3, LONG_DELIVERY_NS = 50000 };

/* Returns whether the NET_RX softirq that begins is one. A network card's follows its interrupt. */
static __always_inline bool begin_delivery(struct ww_probe_cpu *cpu)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (cpu->follows_interrupt || !task->mm)
        return false;
    __u8 class = class_of(call_of(task).number);
    if (class != WW_CALL_WRITE && class != WW_CALL_SENDFILE)
        return false;
    cpu->first_delivered_at = 0;
    cpu->in_delivery = true;
    return true;
}

/* Returns whether there was one. Only one caller gets true, even if another interrupts it. */
static __always_inline bool end_delivery(volatile struct ww_probe_cpu *cpu)
{
    if (cpu->is_ending_delivery)
        return false;
    cpu->is_ending_delivery = true;
    bool was_in_delivery = cpu->in_delivery;
    cpu->in_delivery = false;
    cpu->is_ending_delivery = false;
    return was_in_delivery;
}

/* The rest of the delivery is a softirq like any other. */
CHECKED_ONCE int reveal_delivery(__u64 now)
{
    struct ww_probe_cpu *cpu = this_cpu();
    return cpu && end_delivery(cpu) ? note_at(cpu, WW_PROBE_SOFTIRQ_ENTRY, NET_RX_SOFTIRQ, now) : 0;
}

/* Call it before each record that a delivery makes. */
static __always_inline void reveal_delivery_if_long(struct ww_probe_cpu *cpu, __u64 now)
{
    if (!cpu->in_delivery)
        return;
    if (!cpu->first_delivered_at)
        cpu->first_delivered_at = now;
    else if (now - cpu->first_delivered_at >= LONG_DELIVERY_NS)
        reveal_delivery(now);
}

#endif
