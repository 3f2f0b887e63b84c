/* Recognising a user stack that the recorder has unwound before, and copying one that it has not.
 */
#ifndef WW_LIVE_BPF_KERNEL_STACKS_H
#define WW_LIVE_BPF_KERNEL_STACKS_H

#include "live/bpf/kernel/chains.h"
#include "live/bpf/kernel/tasks.h"

TABLE(sites, struct ww_probe_site, WW_PROBE_SITES);

/* Reads `words` words, or as many as the window holds. What cannot be read is zero. */
CHECKED_ONCE int fill_stack_window(__u64 address, __u64 words)
{
    struct ww_probe_cpu *cpu = this_cpu();
    __u64 size = (words < WW_PROBE_STACK_WINDOW ? words : WW_PROBE_STACK_WINDOW) * sizeof(__u64);
    return cpu ? (int)bpf_probe_read_user(cpu->stack_window, size, (const void *)address) : 0;
}

/* A read of user memory costs more than its bytes do, so neighbouring frames share one. */
CHECKED_ONCE int is_current_stack(__u64 site, __u32 index, __u64 stack_pointer)
{
    const struct ww_probe_site *entry = entry_of(&sites, site & (WW_PROBE_SITES - 1));
    const struct ww_probe_cpu *cpu = this_cpu();
    if (!entry || !cpu)
        return 0;
    const struct ww_probe_known_stack *known = &entry->stacks[bounded(index, WW_PROBE_SITE_STACKS)];
    __u32 id = known->id;
    __u32 count = known->count;
    __u64 check = ww_probe_hash(site, id);
    if (known->site != site)
        return 0;
    __u64 end = known->places[bounded(count - 1, WW_PROBE_STACK_WORDS)] + 1;
    __u64 first = -WW_PROBE_STACK_WINDOW;
    for (__u32 i = 0; i < WW_PROBE_STACK_WORDS && i < count; i++) {
        __u64 place = known->places[i];
        if (place - first >= WW_PROBE_STACK_WINDOW) {
            fill_stack_window(stack_pointer + place * sizeof(__u64), end - place);
            first = place;
        }
        check =
            ww_probe_hash(check, cpu->stack_window[bounded(place - first, WW_PROBE_STACK_WINDOW)]);
    }
    return check == known->check ? (int)id : 0;
}

/* The id of the current thread's user stack, or 0. */
static __always_inline __u32 known_stack(__u64 site, __u64 stack_pointer)
{
    __u32 id = 0;
    for (__u32 index = 0; index < WW_PROBE_SITE_STACKS && !id; index++)
        id = is_current_stack(site, index, stack_pointer);
    return id;
}

/* Whether both this CPU's ring and the recorder's backlog are. The rest is kept for events. */
static __always_inline bool is_emptier_than(__u32 eighths)
{
    void *ring = this_ring();
    return ring && control.backlog_eighths < eighths &&
           bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) < (__u64)options.ring_size / 8 * eighths;
}

/* A thread may copy a burst of stacks, and then one in each period. That bounds the cost of one
 * whose stacks never repeat, and of the time until the recorder has learnt a new one. */
static __always_inline bool may_copy_stack(struct ww_probe_thread *thread, __u64 now)
{
    enum { PERIOD_NS = 4000000, BURST_NS = 24 * PERIOD_NS };
    __u64 next =
        (thread->copies_at + BURST_NS > now ? thread->copies_at : now - BURST_NS) + PERIOD_NS;
    if (next > now)
        return false;
    thread->copies_at = next;
    return true;
}

/* A chunk that does not fit is no lost event: its stack is unwound in part. */
static __always_inline struct ww_probe_chunk *reserve_chunk(__u64 address, __u64 now)
{
    void *ring = this_ring();
    struct ww_probe_chunk *chunk = ring ? bpf_ringbuf_reserve(ring, sizeof *chunk, 0) : NULL;
    if (chunk) {
        chunk->header = (struct ww_probe_header){.time = now, .kind = WW_PROBE_STACK_CHUNK};
        chunk->address = address;
    }
    return chunk;
}

static __always_inline void submit_chunk(struct ww_probe_cpu *cpu, struct ww_probe_chunk *chunk)
{
    cpu->unsignalled += sizeof *chunk;
    submit(cpu, chunk);
}

/* Returns false at the end of the stack's memory, or of the ring. */
CHECKED_ONCE int copy_chunk(__u64 address, __u64 now)
{
    struct ww_probe_cpu *cpu = this_cpu();
    struct ww_probe_chunk *chunk = cpu ? reserve_chunk(address, now) : NULL;
    if (!chunk)
        return false;
    if (bpf_probe_read_user(chunk->bytes, sizeof chunk->bytes, (const void *)address)) {
        bpf_ringbuf_discard(chunk, BPF_RB_NO_WAKEUP);
        return false;
    }
    submit_chunk(cpu, chunk);
    return true;
}

CHECKED_ONCE int copy_user_stack(__u64 stack_pointer, __u64 top, __u64 now)
{
    __u64 start = stack_pointer & ~(WW_PROBE_CHUNK - 1ULL);
    __u64 size = top - start < WW_PROBE_LONGEST_COPY ? top - start : WW_PROBE_LONGEST_COPY;
    for (__u64 at = 0; at < WW_PROBE_LONGEST_COPY && at < size; at += WW_PROBE_CHUNK)
        if (!copy_chunk(start + at, now))
            break;
    return 0;
}

_Static_assert(sizeof(struct ww_chain_frame[WW_CHAIN_FRAMES]) == WW_PROBE_CHUNK,
               "a chain is a chunk");

CHECKED_ONCE int copy_chain(__u64 now)
{
    struct ww_probe_cpu *cpu = this_cpu();
    struct ww_probe_chunk *chunk = cpu ? reserve_chunk(0, now) : NULL;
    if (!chunk)
        return 0;
    bpf_probe_read_kernel(chunk->bytes, sizeof chunk->bytes, cpu->chain);
    submit_chunk(cpu, chunk);
    return 0;
}

/* Differs after an exec, and for another process that gets the pid. */
static __always_inline __u64 program_of(const struct task_struct *task)
{
    return ww_probe_hash(task->group_leader->start_time + task->tgid, task->self_exec_id);
}

struct stack_request {
    __u64 now;
    __u64 site;  /* under which the recorder is to make it known, or 0 */
    __u32 user;  /* its user part, if that is known */
    bool copies; /* whether to copy the user part */
    bool id_suffices;
    bool is_refused; /* the result: the stack, or its user part, was left out */
};

static __always_inline void fill_stack(void *context, struct ww_probe_stack *stack,
                                       const struct stack_request *request)
{
    long size = bpf_get_stack(context, stack->kernel, sizeof stack->kernel, 0);
    stack->header.number = size > 0 ? size : 0;
    stack->site = request->site;
    stack->user = request->user;
    stack->has_registers = request->copies;
    const struct ww_probe_cpu *cpu = request->copies ? this_cpu() : NULL;
    if (!cpu)
        return;
    struct task_struct *task = bpf_get_current_task_btf();
    stack->has_chain = cpu->chain_hash != 0;
    stack->chain_depth = cpu->chain_depth;
    stack->program = program_of(task);
    stack->thread_pointer = thread_pointer_of(task);
    copy_registers(stack->registers, user_registers(task));
    stack->word_below = user_word(call_of(task).stack_pointer - sizeof(__u64));
}

/* Records the current thread's stack for the record that follows. Returns whether it did. */
static __always_inline bool record_stack(void *context, struct ww_probe_cpu *cpu,
                                         const struct ww_probe_thread *thread,
                                         struct stack_request request)
{
    if (!is_emptier_than(4))
        return false;
    struct ww_probe_stack *stack = reserve_at(cpu, WW_PROBE_STACK, sizeof *stack, request.now);
    if (!stack)
        return false;
    struct task_struct *task = bpf_get_current_task_btf();
    fill_stack(context, stack, &request);
    submit(cpu, stack);
    if (request.copies && cpu->chain_depth)
        copy_chain(request.now);
    if (request.copies)
        copy_user_stack(call_of(task).stack_pointer, thread->stack_top, request.now);
    /* Until the recorder has unwound it, each wait at this site costs another copy. */
    if (request.copies && request.site)
        cpu->unsignalled = options.ring_size;
    return true;
}

/* `variant` tells apart what has one user stack but different kernel stacks. */
static __always_inline __u64 site_of(struct task_struct *task, const struct call *call,
                                     __u64 variant)
{
    __u64 code = ww_probe_hash(program_of(task), call->instruction) + link_register_of(task);
    return ww_probe_hash(code + variant, call->stack_pointer) | 1ULL << 63;
}

/* The recorder's own stacks would only wake it to unwind them. */
static __always_inline bool wants_stacks(const struct task_struct *task)
{
    return options.stacks && !control.skips_stacks && task->pid &&
           task->tgid != control.recorder_pid;
}

/* Records the current thread's stack and returns true. If the request lets an id stand for all of
 * it, the one in `user` does instead. Not inlined: a chain of calls has 512 bytes of stack in all.
 */
static __noinline bool take_stack(void *context, struct ww_probe_cpu *cpu,
                                  struct ww_probe_thread *thread, struct stack_request *request)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (is_user_thread(task)) {
        request->site += take_chain(cpu, thread);
        struct call call = call_of(task);
        request->site = site_of(task, &call, request->site);
        request->user = known_stack(request->site, call.stack_pointer);
        request->copies = !request->user && may_copy_stack(thread, request->now);
        request->is_refused = !request->user && !request->copies;
    }
    if (request->id_suffices && !request->copies)
        return false;
    bool is_recorded = record_stack(context, cpu, thread, *request);
    request->is_refused |= !is_recorded;
    return is_recorded;
}

#endif
