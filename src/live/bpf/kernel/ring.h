/* The tables, and writing records to the current CPU's ring. */
#ifndef WW_LIVE_BPF_KERNEL_RING_H
#define WW_LIVE_BPF_KERNEL_RING_H

#include "live/bpf/kernel/reads.h"
#include "live/bpf/records.h"

const volatile struct ww_probe_options options SEC(".rodata.options") = {0};
struct ww_probe_control control SEC(".data.control") = {0};

/* An array that the recorder can map. An access costs a fraction of a hash table's. */
#define TABLE(name, entry, size) \
    struct { \
        __uint(type, BPF_MAP_TYPE_ARRAY); \
        __uint(map_flags, BPF_F_MMAPABLE); \
        __uint(max_entries, size); \
        __uint(key_size, sizeof(__u32)); \
        __uint(value_size, sizeof(entry)); \
    } name SEC(".maps")

TABLE(cpus, struct ww_probe_cpu, 1); /* the recorder sets the sizes of `cpus` and `rings` */
TABLE(threads, struct ww_probe_thread, WW_PROBE_THREADS);

struct ring {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 16);
};
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, 1);
    __type(key, __u32);
    __array(values, struct ring);
} rings SEC(".maps");

static __always_inline void *entry_of(void *table, __u32 index)
{
    return bpf_map_lookup_elem(table, &index);
}

/* NULL while nothing is recorded. */
static __always_inline struct ww_probe_cpu *this_cpu(void)
{
    return control.enabled ? entry_of(&cpus, bpf_get_smp_processor_id()) : NULL;
}

static __always_inline void *this_ring(void)
{
    return entry_of(&rings, bpf_get_smp_processor_id());
}

static __always_inline void count_drop(enum ww_drop drop)
{
    struct ww_probe_cpu *cpu = this_cpu();
    if (cpu)
        cpu->dropped[drop]++;
}

/* NULL if another thread has the entry. */
static __always_inline struct ww_probe_thread *known_thread(__s32 tid)
{
    struct ww_probe_thread *thread = entry_of(&threads, tid & (WW_PROBE_THREADS - 1));
    return thread && thread->tid == tid ? thread : NULL;
}

/* Takes the entry over if another thread has it. */
static __always_inline struct ww_probe_thread *thread_of(__s32 tid)
{
    struct ww_probe_thread *thread = entry_of(&threads, tid & (WW_PROBE_THREADS - 1));
    if (thread && thread->tid != tid) {
        if (thread->tid && !thread->has_exited)
            count_drop(WW_DROP_EVICTED_THREAD);
        *thread = (struct ww_probe_thread){.tid = tid};
    }
    return thread;
}

static __always_inline __u8 context_of(const struct ww_probe_cpu *cpu)
{
    /* A timer's callback runs in a hard interrupt, unless it runs in the softirq for timers. */
    bool hard = cpu->in_irq || cpu->in_irq_work || cpu->in_timer;
    return (hard ? WW_PROBE_IN_HARD_INTERRUPT : 0) |
           (cpu->in_softirq ? WW_PROBE_IN_SOFT_INTERRUPT : 0);
}

/* Room for a record, with its header filled in. NULL, and a counted loss, if the ring is full. */
static __always_inline void *reserve_at(struct ww_probe_cpu *cpu, enum ww_probe_kind kind,
                                        __u64 size, __u64 time)
{
    void *ring = this_ring();
    struct ww_probe_header *header = ring ? bpf_ringbuf_reserve(ring, size, 0) : NULL;
    if (!header) {
        /* A gap begins at the last record, and nothing may be recorded inside it. */
        __u32 batched = cpu->batch.header.number;
        __u32 kept = batched < cpu->batched_by_last_record ? batched : cpu->batched_by_last_record;
        cpu->batch.header.number = kept;
        cpu->lost += 1 + batched - kept;
        return NULL;
    }
    cpu->batched_by_last_record = cpu->batch.header.number;
    const struct task_struct *task = bpf_get_current_task_btf();
    __u32 lost = cpu->lost < 0xffff ? cpu->lost : 0xffff;
    *header = (struct ww_probe_header){time, task->pid, task->tgid, 0, lost, kind, context_of(cpu)};
    cpu->lost -= lost;
    cpu->unsignalled += size + BPF_RINGBUF_HDR_SZ;
    return header;
}

#define RESERVE(cpu, kind, record) reserve_at(cpu, kind, sizeof *(record), bpf_ktime_get_ns())

/* Wakes the recorder after each quarter of a ring. */
static __always_inline __u64 signal_if_due(struct ww_probe_cpu *cpu)
{
    if (cpu->unsignalled < options.ring_size / 4)
        return BPF_RB_NO_WAKEUP;
    cpu->unsignalled = 0;
    return BPF_RB_FORCE_WAKEUP;
}

static __always_inline void submit(struct ww_probe_cpu *cpu, void *record)
{
    bpf_ringbuf_submit(record, signal_if_due(cpu));
}

/* A record that is only a header. */
static __always_inline int note_at(struct ww_probe_cpu *cpu, enum ww_probe_kind kind, __u32 number,
                                   __u64 time)
{
    struct ww_probe_header *header = reserve_at(cpu, kind, sizeof *header, time);
    if (header) {
        header->number = number;
        submit(cpu, header);
    }
    return 0;
}

static __always_inline int note(struct ww_probe_cpu *cpu, enum ww_probe_kind kind, __u32 number)
{
    return cpu ? note_at(cpu, kind, number, bpf_ktime_get_ns()) : 0;
}

static __always_inline int record_event(enum ww_probe_kind kind, const __u32 values[4], __u64 wide,
                                        const void *name)
{
    struct ww_probe_cpu *cpu = this_cpu();
    struct ww_probe_event *record = cpu ? RESERVE(cpu, kind, record) : NULL;
    if (!record)
        return 0;
    __builtin_memcpy(record->values, values, sizeof record->values);
    record->wide = wide;
    record->name[0] = 0;
    if (name)
        bpf_probe_read_kernel_str(record->name, sizeof record->name, name);
    submit(cpu, record);
    return 0;
}

/* Keys are odd. Two share a place, or a few busy connections would keep pushing each other out. */
static __always_inline __u64 place_of_key(__u64 key)
{
    return key / 2 % WW_PROBE_DESCRIBED;
}

static __always_inline bool is_described(const struct ww_probe_cpu *cpu, __u64 key)
{
    const __u64 *pair = cpu->described[place_of_key(key)];
    return pair[0] == key + control.epoch || pair[1] == key + control.epoch;
}

/* Makes this CPU describe the key again. */
static __always_inline void forget_description(struct ww_probe_cpu *cpu, __u64 key)
{
    __u64 *pair = cpu->described[place_of_key(key)];
    if (is_described(cpu, key))
        pair[0] = pair[1] = 0;
}

static __always_inline void submit_description(struct ww_probe_cpu *cpu, __u64 key, void *record)
{
    submit(cpu, record);
    __u64 *pair = cpu->described[place_of_key(key)];
    pair[1] = pair[0];
    pair[0] = key + control.epoch;
}

#endif
