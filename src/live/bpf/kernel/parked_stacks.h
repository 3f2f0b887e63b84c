/* Stacks that are copied aside as a thread goes to sleep, and recorded only if its wait gets long.
 *
 * A thread's memory can be read only while it is on the CPU, which is before the length of its wait
 * is known. Copying is cheap beside unwinding, so a stack that may not go to the ring is parked.
 * Only a CPU's own switches fill its places; any CPU may record or free one. */
#ifndef WW_LIVE_BPF_KERNEL_PARKED_STACKS_H
#define WW_LIVE_BPF_KERNEL_PARKED_STACKS_H

#include "live/bpf/kernel/stacks.h"
#include "live/bpf/kernel/tasks.h"

enum { MOST_CHUNKS = WW_PROBE_LONGEST_COPY / WW_PROBE_CHUNK };

struct parked_stack {
    __s32 tid; /* 0 while the place is free */
    __s32 pid;
    __u64 since; /* the start of the wait */
    __u64 start; /* the address of the first chunk */
    __u64 chunk_count;
    struct ww_probe_stack head;
    __u8 chunks[MOST_CHUNKS][WW_PROBE_CHUNK];
    struct ww_chain_frame chain[WW_CHAIN_FRAMES];
};

/* The recorder sets the size, to WW_PROBE_PARKED_STACKS for each CPU. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct parked_stack));
} parked_stacks SEC(".maps");

CHECKED_ONCE int record_parked_chunk(__u32 place, __u64 index, __u64 now)
{
    const struct parked_stack *parked = entry_of(&parked_stacks, place);
    struct ww_probe_cpu *cpu = this_cpu();
    if (!parked || !cpu || index >= parked->chunk_count)
        return false;
    struct ww_probe_chunk *chunk = reserve_chunk(parked->start + index * WW_PROBE_CHUNK, now);
    if (!chunk)
        return false;
    bpf_probe_read_kernel(chunk->bytes, sizeof chunk->bytes,
                          parked->chunks[bounded(index, MOST_CHUNKS)]);
    submit_chunk(cpu, chunk);
    return true;
}

CHECKED_ONCE int record_parked_chain(__u32 place, __u64 now)
{
    const struct parked_stack *parked = entry_of(&parked_stacks, place);
    struct ww_probe_cpu *cpu = this_cpu();
    if (!parked || !cpu || !parked->head.has_registers || !parked->head.chain_depth)
        return 0;
    struct ww_probe_chunk *chunk = reserve_chunk(0, now);
    if (!chunk)
        return 0;
    bpf_probe_read_kernel(chunk->bytes, sizeof chunk->bytes, parked->chain);
    submit_chunk(cpu, chunk);
    return 0;
}

/* Returns whether it did. The longer the wait, the more of the buffer its stack may take. */
CHECKED_ONCE int record_parked_stack(__u32 place, __s32 tid, __u64 since, __u64 now)
{
    enum { STALL_NS = 20000000 };
    const volatile struct parked_stack *parked = entry_of(&parked_stacks, place);
    struct ww_probe_cpu *cpu = this_cpu();
    if (!parked || !cpu || !is_emptier_than(now - since < STALL_NS ? 5 : 7))
        return false;
    struct ww_probe_stack *stack = reserve_at(cpu, WW_PROBE_STACK, sizeof *stack, now);
    if (!stack)
        return false;
    stack->header.number = parked->head.header.number;
    bpf_probe_read_kernel(&stack->site, sizeof *stack - sizeof stack->header,
                          (const void *)&parked->head.site);
    submit(cpu, stack);
    record_parked_chain(place, now);
    for (__u64 index = 0; index < MOST_CHUNKS && record_parked_chunk(place, index, now); index++)
        continue;
    __s32 pid = parked->pid;
    /* Its own CPU may have recorded it meanwhile, and given the place away. */
    if (parked->tid != tid || parked->since != since)
        return true;
    struct ww_probe_event *record = reserve_at(cpu, WW_PROBE_LATE_STACK, sizeof *record, now);
    if (!record)
        return false;
    record->values[0] = tid;
    record->values[1] = pid;
    record->wide = since;
    cpu->unsignalled = options.ring_size; /* as in record_stack */
    submit(cpu, record);
    return true;
}

/* Frees the place if its wait is over, or has got long. Returns whether it is free. */
CHECKED_ONCE int vacate(__u32 place, __u64 now)
{
    struct parked_stack *parked = entry_of(&parked_stacks, place);
    if (!parked)
        return false;
    __s32 tid = parked->tid;
    __u64 since = parked->since;
    struct ww_probe_thread *thread = known_thread(tid);
    if (tid && thread && thread->slept_at == since && thread->owed_stack) {
        if (now - since < options.long_wait_ns || !record_parked_stack(place, tid, since, now))
            return false;
        thread->owed_stack = 0;
    }
    parked->tid = 0;
    return true;
}

/* A place of this CPU's, or -1. */
CHECKED_ONCE int find_parking_place(__u64 now)
{
    __u32 first = bpf_get_smp_processor_id() * WW_PROBE_PARKED_STACKS;
    for (__u32 i = 0; i < WW_PROBE_PARKED_STACKS; i++) {
        const struct parked_stack *parked = entry_of(&parked_stacks, first + i);
        if (parked && !parked->tid)
            return (int)(first + i);
    }
    for (__u32 i = 0; i < WW_PROBE_PARKED_STACKS; i++)
        if (vacate(first + i, now))
            return (int)(first + i);
    return -1;
}

CHECKED_ONCE int park_user_stack(__u32 place, __u64 stack_pointer, __u64 top)
{
    struct parked_stack *parked = entry_of(&parked_stacks, place);
    const struct ww_probe_cpu *cpu = this_cpu();
    if (!parked || !cpu)
        return 0;
    if (cpu->chain_depth)
        bpf_probe_read_kernel(parked->chain, sizeof parked->chain, cpu->chain);
    __u64 start = parked->start = stack_pointer & ~(WW_PROBE_CHUNK - 1ULL);
    __u64 count = 0;
    while (count < MOST_CHUNKS && count * WW_PROBE_CHUNK < top - start &&
           !bpf_probe_read_user(parked->chunks[bounded(count, MOST_CHUNKS)], WW_PROBE_CHUNK,
                                (const void *)(start + count * WW_PROBE_CHUNK)))
        count++;
    parked->chunk_count = count;
    return 0;
}

/* For the current thread, whose wait begins. */
static __noinline void park_stack(void *context, struct ww_probe_thread *thread,
                                  struct stack_request *request)
{
    int place = find_parking_place(request->now);
    struct parked_stack *parked = place < 0 ? NULL : entry_of(&parked_stacks, place);
    thread->owed_stack = parked ? place + 1 : WW_PROBE_NOT_PARKED;
    if (!parked)
        return;
    struct task_struct *task = bpf_get_current_task_btf();
    parked->since = request->now;
    parked->tid = task->pid;
    parked->pid = task->tgid;
    parked->chunk_count = 0;
    request->copies = !request->user && is_user_thread(task);
    fill_stack(context, &parked->head, request);
    if (request->copies)
        park_user_stack(place, call_of(task).stack_pointer, thread->stack_top);
}

CHECKED_ONCE int record_or_drop_owed_stack(__s32 tid, __u64 now)
{
    struct ww_probe_thread *thread = known_thread(tid);
    if (!thread)
        return 0;
    __u32 place = thread->owed_stack - 1;
    __u64 since = thread->slept_at;
    struct parked_stack *parked = entry_of(&parked_stacks, place);
    if (parked && (parked->tid != tid || parked->since != since))
        parked = NULL;
    if (now < since + options.long_wait_ns)
        count_drop(WW_DROP_SHORT_WAIT_STACK);
    else if (!parked || !record_parked_stack(place, tid, since, now))
        count_drop(WW_DROP_LONG_WAIT_STACK);
    if (parked && parked->since == since)
        parked->tid = 0;
    thread->owed_stack = 0;
    return 0;
}

/* Call it as the thread's wait ends. With a `now` of 0, it has ended unseen and counts as short. */
static __always_inline void settle_owed_stack(const struct ww_probe_thread *thread, __u64 now)
{
    if (thread && thread->owed_stack)
        record_or_drop_owed_stack(thread->tid, now);
}

#endif
