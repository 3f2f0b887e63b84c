/* Following a wait for a mutex or rwsem from its start to its end. One that is long, and is more
 * than a single sleep, is recorded as a stretch. */
#ifndef WW_LIVE_BPF_KERNEL_LOCK_SPINS_H
#define WW_LIVE_BPF_KERNEL_LOCK_SPINS_H

#include "live/bpf/kernel/locks.h"
#include "live/bpf/kernel/stretches.h"

/* By a hash of the lock: when a waiter last got it. */
enum { HANDOVER_BITS = 10 };
struct handover {
    __u64 lock, time;
    __u64 unused[6]; /* each has a cache line */
};
TABLE(handovers, struct handover, 1 << HANDOVER_BITS);

static __always_inline struct handover *handover_of(__u64 lock)
{
    return entry_of(&handovers, ww_probe_hash(0, lock) >> (64 - HANDOVER_BITS));
}

/* NULL unless the current thread has an entry. */
static __always_inline struct ww_probe_thread *known_current_thread(void)
{
    return known_thread((__s32)bpf_get_current_pid_tgid());
}

/* The sampler may interrupt this, and takes a wait with a `lock` to be whole. */
static __always_inline void begin_lock_wait(struct ww_lock_wait *wait, __u64 lock, bool is_rwsem)
{
    __u64 now = bpf_ktime_get_ns();
    *wait = (struct ww_lock_wait){.since = now,
                                  .part_since = now,
                                  .holder = holder_of_lock(lock, is_rwsem),
                                  .is_rwsem = is_rwsem};
    asm volatile("" ::: "memory");
    wait->lock = lock;
}

/* Records the time since the last part. That has a holder only if the lock kept one all along. */
static __always_inline void record_lock_wait(void *context, struct ww_lock_wait *wait, __u64 lock,
                                             bool goes_on)
{
    const struct handover *handover = handover_of(lock);
    bool changed_hands = handover && handover->lock == lock && handover->time > wait->part_since;
    __s32 holder = holder_of_lock(lock, wait->is_rwsem);
    struct ww_noted_mechanism noted = {WW_MECHANISM_KERNEL_LOCK, .address = lock};
    if (wait->is_rwsem)
        note_rwsem(&noted, lock);
    noted.holder = changed_hands || (goes_on && holder != wait->holder) ? 0 : wait->holder;
    record_stretch(context, &noted, wait->since, goes_on);
    wait->part_since = bpf_ktime_get_ns();
    wait->holder = holder;
}

static __always_inline void end_lock_wait(void *context, struct ww_probe_thread *thread, __u64 lock)
{
    struct ww_lock_wait *wait = &thread->lock_wait;
    if (wait->lock != lock)
        return;
    wait->lock = 0;
    __u64 now = bpf_ktime_get_ns();
    if (now - wait->since >= SHORTEST_STRETCH_NS && (!wait->has_slept || wait->is_stretch))
        record_lock_wait(context, wait, lock, false);
    struct handover *handover = handover_of(lock);
    if (handover) {
        handover->lock = lock;
        handover->time = now;
    }
}

/* Call it as a thread goes to sleep. */
static __always_inline void note_sleep_for_lock(struct ww_lock_wait *wait, __u64 now)
{
    if (!wait->lock)
        return;
    wait->is_stretch |= wait->has_slept || now - wait->since >= SHORTEST_STRETCH_NS;
    wait->has_slept = true;
}

/* Call it for a sample of the current thread. It shows a spin that has yet to end, and a change of
 * the holder. A lock that is free is about to be taken. */
static __always_inline void sample_lock_wait(void *context, struct ww_lock_wait *wait)
{
    __u64 lock = wait->lock;
    if (!lock || bpf_ktime_get_ns() - wait->since < SHORTEST_STRETCH_NS)
        return;
    __s32 holder = holder_of_lock(lock, wait->is_rwsem);
    if (!holder || holder == (__s32)bpf_get_current_pid_tgid())
        return;
    wait->is_stretch = true;
    record_lock_wait(context, wait, lock, true);
}

/* Spin locks end here too, in any context, so this only looks. It is attached first, or a note
 * might never be cleared. */
SEC("raw_tp/contention_end")
int on_contention_end(__u64 *context)
{
    struct ww_probe_thread *thread = known_current_thread();
    if (!thread)
        return 0;
    if (thread->noted.address == context[0])
        thread->noted = (struct ww_noted_mechanism){0};
    end_lock_wait(context, thread, context[0]);
    return 0;
}

/* A mutex says so again whenever it begins or gives up spinning. */
SEC("raw_tp/contention_begin")
int on_contention(const __u64 *context)
{
    __u64 lock = context[0];
    __u32 flags = context[1];
    bool is_rwsem = flags == LOCK_READ || flags == LOCK_WRITE;
    if ((flags & (LOCK_SPINS | LOCK_MUTEX)) == LOCK_SPINS)
        return 0;
    __s32 tid = (__s32)bpf_get_current_pid_tgid();
    struct ww_probe_thread *thread = tid ? thread_of(tid) : NULL;
    if (!thread)
        return 0;
    if (thread->lock_wait.lock == lock)
        thread->lock_wait.is_stretch |= thread->lock_wait.has_slept;
    else if (is_rwsem || flags & LOCK_MUTEX)
        begin_lock_wait(&thread->lock_wait, lock, is_rwsem);
    if (!(flags & LOCK_SPINS))
        note_lock(&thread->noted, lock, flags);
    return 0;
}

/* A writer spins for an rwsem before either tracepoint. The end is attached first here too. */
SEC("fexit/rwsem_down_write_slowpath")
int on_write_lock_end(__u64 *context)
{
    struct ww_probe_thread *thread = known_current_thread();
    if (thread)
        end_lock_wait(context, thread, as_number((const void *)context[0]));
    return 0;
}

SEC("fentry/rwsem_down_write_slowpath")
int on_write_lock(const __u64 *context)
{
    __s32 tid = (__s32)bpf_get_current_pid_tgid();
    struct ww_probe_thread *thread = tid ? thread_of(tid) : NULL;
    if (thread)
        begin_lock_wait(&thread->lock_wait, as_number((const void *)context[0]), true);
    return 0;
}

#endif
