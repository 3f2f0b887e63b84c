/* Where a CPU's transfers follow each other closely, it collects them and puts them into the ring
 * together. A record of its own would cost each more than all else that its program does.
 *
 * A batch is later in the ring than the records of its time. The recorder has each CPU send what it
 * holds before a drain, so a batch is no later than they are in reaching the recording. */
#ifndef WW_LIVE_BPF_KERNEL_BATCHES_H
#define WW_LIVE_BPF_KERNEL_BATCHES_H

#include "live/bpf/kernel/ring.h"

/* Counts a transfer. A CPU with few is left without a batch, so that it need not be interrupted. */
static __always_inline bool transfers_are_dense(struct ww_probe_cpu *cpu, __u64 now)
{
    enum { COUNTED = 32, DENSE_WITHIN_NS = 8000000 };
    if (++cpu->transfers % COUNTED == 0) {
        cpu->has_dense_transfers = now - cpu->transfers_counted_at < DENSE_WITHIN_NS;
        cpu->transfers_counted_at = now;
    }
    return cpu->has_dense_transfers;
}

/* Returns false to a program that has interrupted the one which has the batch. */
static __always_inline bool take_batch(volatile struct ww_probe_cpu *cpu)
{
    if (cpu->batch_is_taken)
        return false;
    cpu->batch_is_taken = true;
    barrier();
    return true;
}

static __always_inline void leave_batch(volatile struct ww_probe_cpu *cpu)
{
    barrier();
    cpu->batch_is_taken = false;
}

/* The batch must be taken, and not empty. It stays as it is if the ring is full. */
static __always_inline void send_batch(struct ww_probe_cpu *cpu)
{
    struct ww_probe_batch *batch = &cpu->batch;
    __u64 count = bounded(batch->header.number - 1, WW_PROBE_BATCH_SIZE) + 1;
    __u64 size = sizeof batch->header + count * sizeof *batch->transfers;
    void *ring = this_ring();
    batch->header.kind = WW_PROBE_BATCH;
    cpu->unsignalled += size + BPF_RINGBUF_HDR_SZ;
    if (ring && bpf_ringbuf_output(ring, batch, size, signal_if_due(cpu)) == 0)
        batch->header.number = cpu->batched_by_last_record = 0;
}

/* Returns false if the transfer needs a record of its own. */
static __always_inline bool add_to_batch(struct ww_probe_cpu *cpu, __u64 now, __u64 key,
                                         __u32 bytes, __u16 kind, __u16 flags)
{
    if (!transfers_are_dense(cpu, now) || cpu->lost || !take_batch(cpu))
        return false;
    if (cpu->batch.header.number >= WW_PROBE_BATCH_SIZE)
        send_batch(cpu);
    __u32 count = cpu->batch.header.number;
    if (count < WW_PROBE_BATCH_SIZE) {
        const struct task_struct *task = bpf_get_current_task_btf();
        cpu->batch.transfers[bounded(count, WW_PROBE_BATCH_SIZE)] =
            (struct ww_batched_transfer){now, key, task->pid, task->tgid, bytes, kind, flags};
        cpu->batch.header.number = count + 1;
    }
    leave_batch(cpu);
    return count < WW_PROBE_BATCH_SIZE;
}

/* It is on no tracepoint: the recorder runs it on a CPU, also once recording has stopped. */
SEC("raw_tp")
int hand_in_batch(const __u64 *context __attribute__((unused)))
{
    struct ww_probe_cpu *cpu = entry_of(&cpus, bpf_get_smp_processor_id());
    if (!cpu || !take_batch(cpu))
        return 0;
    if (cpu->batch.header.number)
        send_batch(cpu);
    leave_batch(cpu);
    return 0;
}

#endif
