/* The eBPF programs, one for each tracepoint. They only observe. */
#include "live/bpf/kernel/devices.h"
#include "live/bpf/kernel/limits.h"
#include "live/bpf/kernel/lock_spins.h"
#include "live/bpf/kernel/mechanisms.h"
#include "live/bpf/kernel/packets.h"
#include "live/bpf/kernel/parked_stacks.h"
#include "live/bpf/kernel/symbols.h"
#include "live/bpf/kernel/tasks.h"
#include "live/bpf/kernel/transfers.h"

/* The kernel keeps its tracing helpers for programs with a licence that it can take as GPL. */
char licence[] SEC("license") = "Dual MIT/GPL";

enum { SLEEPING = 1, BLOCKED = 2, IDLE = 0x80, PREEMPTED = 0x100, FINISHED = 0x30 };

/* The state as the kernel's own sched_switch event gives it. */
static __always_inline __u16 reported_state(const struct task_struct *task, __u32 state)
{
    enum { REPORTED = 0x7f, NO_LOAD = 0x400, RT_LOCK_WAIT = 0x1000, FROZEN = 0x8000 };
    __u32 bits = (state | task->exit_state) & REPORTED;
    if ((state & (BLOCKED | NO_LOAD)) == (BLOCKED | NO_LOAD))
        return IDLE;
    if (state & (RT_LOCK_WAIT | FROZEN))
        return BLOCKED;
    bits |= bits >> 1;
    bits |= bits >> 2;
    bits |= bits >> 4;
    return bits - (bits >> 1);
}

/* Keeps what is known of the leaving thread up to date. A server may retitle itself at any time,
 * and the title that it sleeps under lasts longest. */
static __always_inline void describe_leaver(struct task_struct *task,
                                            const struct ww_probe_thread *thread, bool sleeps,
                                            __u64 now)
{
    enum { TITLE_PERIOD_NS = 100000000 };
    if (thread->cgroups != (__u64)task->cgroups)
        describe_task(bpf_get_current_task());
    if (options.commands && sleeps && now - thread->command_checked_at > TITLE_PERIOD_NS &&
        task->pid == task->tgid && is_user_thread(task))
        describe_command(now);
    if (is_throttled(task))
        describe_throttling(bpf_get_current_task(), bpf_get_smp_processor_id(), now);
}

static __always_inline void note_exit(__s32 tid)
{
    struct ww_probe_thread *thread = known_thread(tid);
    settle_owed_stack(thread, 0);
    if (thread)
        thread->has_exited = true;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *context)
{
    struct task_struct *task = (void *)context[1];
    const struct task_struct *next = (const void *)context[2];
    struct ww_probe_cpu *cpu = this_cpu();
    if (!cpu)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    __u16 state = (__u8)context[0]
                      ? PREEMPTED
                      : reported_state(task, options.switch_has_state ? context[3] : task->__state);
    struct ww_probe_thread *thread = task->pid && !(state & FINISHED) ? thread_of(task->pid) : NULL;
    bool waits = state && state != PREEMPTED;
    struct wait wait = {0};
    struct call call = {.number = -1};
    struct stack_request stack = {now};
    bool has_stack = false;
    cpu->in_irq = cpu->in_softirq = cpu->in_timer = cpu->in_irq_work = cpu->in_delivery = 0;
    if (thread)
        describe_leaver(task, thread, state == SLEEPING, now);
    else if (task->pid)
        note_exit(task->pid);
    /* A wake-up goes unseen if it comes before the thread has left its CPU, or if the kernel skips
     * the probe. So may a switch. */
    settle_owed_stack(thread, 0);
    settle_owed_stack(known_thread(next->pid), now);
    if (thread && waits) {
        thread->slept_at = now;
        note_sleep_for_lock(&thread->lock_wait, now);
        describe_wait(task, state == SLEEPING, &call, &wait);
        note_limits(task, state == SLEEPING, call.number < 0);
        if (thread->noted.mechanism)
            record_mechanism(now);
    }
    if (thread && waits && wants_stacks(task) && state != IDLE) {
        /* An interruptible sleep has the same kernel frames each time; those of any other are the
         * very thing to know. */
        stack.id_suffices = state == SLEEPING;
        stack.site = state == SLEEPING ? (__u64)call.number << 32 | wait.file_type : 1;
        has_stack = take_stack(context, cpu, thread, &stack);
        if (stack.is_refused)
            park_stack(context, thread, &stack);
    }
    struct ww_probe_switch *record = reserve_at(cpu, WW_PROBE_SWITCH, sizeof *record, now);
    if (!record)
        return 0;
    record->header.flags =
        (has_stack ? WW_PROBE_HAS_STACK : 0) | (stack.is_refused ? WW_PROBE_OWES_STACK : 0);
    __builtin_memcpy(record->name, task->comm, sizeof record->name);
    __builtin_memcpy(record->next_name, next->comm, sizeof record->next_name);
    record->next_tid = next->pid;
    record->priority = (__s16)task->prio;
    record->next_priority = (__s16)next->prio;
    record->state = state;
    record->wait = wait.bits;
    record->call = (__s16)call.number;
    record->object_type = wait.object_type;
    record->object = wait.object;
    record->holder = wait.holder;
    record->stack_pointer = call.stack_pointer;
    record->stack = stack.id_suffices ? stack.user : 0;
    submit(cpu, record);
    return 0;
}

static __always_inline bool has_signal(const struct task_struct *task)
{
    return (task->pending.signal.sig[0] | task->signal->shared_pending.signal.sig[0]) &
           ~task->blocked.sig[0];
}

static __always_inline int record_wake(void *context, struct task_struct *task,
                                       enum ww_probe_kind kind)
{
    struct task_struct *waker = bpf_get_current_task_btf();
    struct ww_probe_cpu *cpu = this_cpu();
    struct ww_probe_thread *woken = cpu ? thread_of(task->pid) : NULL;
    if (!woken)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    bool was_long = now - woken->slept_at >= options.long_wait_ns;
    bool in_hard_interrupt = context_of(cpu) & WW_PROBE_IN_HARD_INTERRUPT;
    __u32 ends = has_signal(task) ? WW_PROBE_BY_SIGNAL : 0;
    if (cpu->in_delivery && !in_hard_interrupt) {
        if (was_long)
            reveal_delivery(now);
        reveal_delivery_if_long(cpu, now);
        ends |= cpu->in_delivery ? WW_PROBE_BY_DELIVERY : 0;
    }
    settle_owed_stack(woken, now);
    struct wait ready = {0};
    if (woken->epoll || woken->polls)
        find_ready(task->pid, woken->epoll, &ready);
    if (ready.file) {
        ends |= ready.bits ? WW_PROBE_BY_REPLY : 0;
        ready.object = key_of_file(ready.file, task->tgid, ready.fd);
    }
    bool has_stack = false;
    if (wants_stacks(waker) && !in_hard_interrupt && is_user_thread(task) && was_long &&
        kind == WW_PROBE_WAKING) {
        struct ww_probe_thread *thread = thread_of(waker->pid);
        struct stack_request request = {now, 1};
        has_stack = thread && take_stack(context, cpu, thread, &request);
        if (request.is_refused)
            count_drop(WW_DROP_WAKER_STACK);
    }
    struct ww_probe_wake *record = reserve_at(cpu, kind, sizeof *record, now);
    if (!record)
        return 0;
    if (ends & WW_PROBE_BY_DELIVERY)
        record->header.flags = 0; /* the thread is the waker */
    record->header.flags |= has_stack ? WW_PROBE_HAS_STACK : 0;
    record->header.number = ends;
    __builtin_memcpy(record->name, task->comm, sizeof record->name);
    record->tid = task->pid;
    record->priority = (__s16)task->prio;
    record->cpu = task->wake_cpu;
    record->object = ready.object;
    submit(cpu, record);
    return 0;
}

SEC("tp_btf/sched_waking")
int on_waking(__u64 *context)
{
    return record_wake(context, (void *)context[0], WW_PROBE_WAKING);
}

SEC("tp_btf/sched_wakeup_new")
int on_wakeup_new(__u64 *context)
{
    return record_wake(context, (void *)context[0], WW_PROBE_WAKEUP_NEW);
}

/* Before Linux 6.18 a cgroup can also be throttled as a thread is queued, with no switch. */
SEC("tp_btf/sched_wakeup")
int on_queued(__u64 *context)
{
    const struct task_struct *task = (const void *)context[0];
    return is_throttled(task)
               ? describe_throttling(as_number(task), task->wake_cpu, bpf_ktime_get_ns())
               : 0;
}

SEC("perf_event")
int on_sample(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct ww_probe_cpu *cpu = this_cpu();
    struct ww_probe_thread *thread = cpu && wants_stacks(task) ? thread_of(task->pid) : NULL;
    if (!thread)
        return 0;
    struct stack_request request = {.now = bpf_ktime_get_ns(), .copies = is_user_thread(task)};
    if (!thread->cgroups)
        describe_task(bpf_get_current_task());
    take_chain(cpu, thread);
    if (record_stack(context, cpu, thread, request))
        note(cpu, WW_PROBE_SAMPLE, 0);
    else
        count_drop(WW_DROP_SAMPLE);
    sample_lock_wait(context, &thread->lock_wait);
    return 0;
}

/* ---- The lives of threads ---- */

SEC("tp_btf/sched_migrate_task")
int on_migrate(__u64 *context)
{
    const struct task_struct *task = (const void *)context[0];
    return record_event(WW_PROBE_MIGRATE,
                        (__u32[4]){task->pid, task->prio, task->wake_cpu, context[1]}, 0,
                        task->comm);
}

SEC("raw_tp/sched_process_fork")
int on_fork(const __u64 *context)
{
    const struct task_struct *child = (const void *)context[1];
    __s32 tid = BPF_CORE_READ(child, pid);
    struct ww_probe_thread *thread = thread_of(tid);
    const struct ww_probe_thread *parent = known_thread((__s32)bpf_get_current_pid_tgid());
    if (thread)
        *thread = (struct ww_probe_thread){.tid = tid};
    /* A new process has its parent's addresses, and a new thread only the thread-local ones. */
    if (thread && parent && (parent->chain.is_local || BPF_CORE_READ(child, tgid) == tid))
        thread->chain = parent->chain;
    record_event(WW_PROBE_FORK, (__u32[4]){tid}, 0, &child->comm);
    return describe_task(context[1]);
}

SEC("raw_tp/sched_process_exec")
int on_exec(const __u64 *context)
{
    const struct task_struct *task = (const void *)context[0];
    struct ww_probe_thread *thread = thread_of(BPF_CORE_READ(task, pid));
    if (thread)
        thread->stack_top = thread->command_hash = thread->chain.root = 0;
    record_event(WW_PROBE_EXEC, (__u32[4]){context[1]}, 0, &task->comm);
    /* An engine sets the host name just before, and the program may end before its next switch. */
    if (own_host_names(task))
        describe_task(context[0]);
    return options.commands ? describe_command(bpf_ktime_get_ns()) : 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(const __u64 *context)
{
    const struct task_struct *task = (const void *)context[0];
    return record_event(WW_PROBE_EXIT, (__u32[4]){BPF_CORE_READ(task, prio)}, 0, &task->comm);
}

SEC("raw_tp/task_rename")
int on_rename(const __u64 *context)
{
    const struct task_struct *task = (const void *)context[0];
    return record_event(WW_PROBE_RENAME, (__u32[4]){BPF_CORE_READ(task, pid)}, 0,
                        (const void *)context[1]);
}

/* The argument was a pid until Linux 6.9, and is a task since. */
SEC("raw_tp/mark_victim")
int on_victim(const __u64 *context)
{
    const struct task_struct *task = (const void *)context[0];
    return record_event(WW_PROBE_VICTIM,
                        (__u32[4]){context[0] >> 32 ? BPF_CORE_READ(task, pid) : context[0]}, 0,
                        NULL);
}

/* Not inlined, to keep its large record off the stack of the other calls. */
static __noinline void write_listed(struct seq_file *file, struct task_struct *task)
{
    struct ww_probe_listed listed = {.tid = task->pid, .thread_pointer = thread_pointer_of(task)};
    if (BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait))
        listed.held_io = held_back_io((const void *)as_number(task));
    copy_registers(listed.registers, user_registers(task));
    bpf_seq_write(file, &listed, sizeof listed);
}

SEC("iter/task")
int list_task(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task)
        return 0;
    if (task == bpf_get_current_task_btf())
        control.recorder_pid = task->tgid;
    describe_task(as_number(task));
    write_listed(context->meta->seq, task);
    return 0;
}

/* sock_diag does not give these, and a connection that hangs has no event that would. */
SEC("iter/task_file")
int list_sequence(struct bpf_iter__task_file *context)
{
    __u64 file = as_number(context->file);
    if (!file || type_of(file) != TYPE_SOCKET)
        return 0;
    const struct sock *sock = sock_of(file);
    if (!is_inet(sock) || BPF_CORE_READ(sock, sk_type) != SOCK_STREAM)
        return 0;
    struct ww_probe_listed_sequence listed = {
        BPF_CORE_READ((const struct file *)file, f_inode, i_ino),
        first_sequence(sock, tcp_connected(sock))};
    bpf_seq_write(context->meta->seq, &listed, sizeof listed);
    return 0;
}

/* ---- File locks ---- */

SEC("raw_tp/flock_lock_inode")
int on_flock(const __u64 *context)
{
    return note_refusal(context, OFFSET_OF(struct file_lock_context, flc_flock));
}

SEC("raw_tp/posix_lock_inode")
int on_posix_lock(const __u64 *context)
{
    return note_refusal(context, OFFSET_OF(struct file_lock_context, flc_posix));
}
