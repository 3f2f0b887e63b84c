/* The waits whose holder can be read: on a futex, for a child, and for a file lock. */
#ifndef WW_LIVE_BPF_KERNEL_HOLDERS_H
#define WW_LIVE_BPF_KERNEL_HOLDERS_H

#include "live/bpf/futex_owner.h"
#include "live/bpf/kernel/registers.h"
#include "live/bpf/kernel/tasks.h"

struct wait {
    __u64 object;
    __u64 file; /* of which `object` is still to be made */
    __s32 holder;
    __u32 fd;
    __u16 bits;
    __u8 object_type;
    __u8 file_type; /* the top bits of its mode, for a read or a write; otherwise 0 */
};

CHECKED_ONCE int read_futex(const struct call *call, struct wait *wait)
{
    __u32 words[WW_FUTEX_WORDS] = {0};
    if (!call || !wait)
        return 0;
    bpf_probe_read_user(words, sizeof words, (const void *)call->arguments[0]);
    struct ww_futex_owner owner = ww_futex_owner(call->arguments, words);
    wait->object_type = WW_PROBE_FUTEX;
    wait->object = call->arguments[0];
    wait->holder = (__s32)owner.tid;
    wait->bits = owner.wait | WW_PROBE_NAMESPACE_HOLDER;
    if (owner.wait != WW_PROBE_SHARED_FUTEX)
        return 0;
    __u64 key = key_of_word((const void *)bpf_get_current_task(), wait->object);
    const struct joinable *joined = joinable_at(key);
    if (joined && joined->key == key) {
        wait->holder = joined->tid;
        wait->bits = WW_PROBE_JOINS;
    }
    return 0;
}

/* For futex_wait and futex_waitv. The wait is on the first futex of a list. */
static __always_inline void read_new_futex(const __u64 *arguments, bool is_list, struct wait *wait)
{
    struct ww_listed_futex first = {.address = arguments[0], .flags = arguments[3]};
    if (is_list && bpf_probe_read_user(&first, sizeof first, (const void *)arguments[0]))
        return;
    wait->object_type = WW_PROBE_FUTEX;
    wait->object = first.address;
    wait->bits = ww_futex_sharing(first.flags) |
                 (is_list && (__u32)arguments[1] > 1 ? WW_PROBE_AMONG_OTHERS : 0);
}

/* The pid of the current process's only child, or 0. Each thread lists the children that it made,
 * and any thread may wait for them, as it may for those that it traces. */
CHECKED_ONCE int only_child(void)
{
    enum { MOST_THREADS = 64 };
    const struct task_struct *task = (const void *)bpf_get_current_task();
    const struct list_head *threads = &BPF_CORE_READ(task, signal)->thread_head;
    const struct list_head *at = threads;
    const struct list_head *found = NULL;
    if (BPF_CORE_READ(task, ptraced.next) != &task->ptraced)
        return 0;
    for (int i = 0; i < MOST_THREADS && (at = BPF_CORE_READ(at, next)) != threads; i++) {
        const struct task_struct *thread =
            (const void *)((const char *)at - OFFSET_OF(struct task_struct, thread_node));
        const struct list_head *first = BPF_CORE_READ(thread, children.next);
        if (first == &thread->children)
            continue;
        if (found || first != BPF_CORE_READ(thread, children.prev))
            return 0;
        found = first;
    }
    const struct task_struct *child =
        (const void *)((const char *)found - OFFSET_OF(struct task_struct, sibling));
    return found && at == threads ? BPF_CORE_READ(child, pid) : 0;
}

/* The file has the pid until Linux 6.9, and its inode since. */
static __always_inline __s32 pid_of_descriptor(__u64 fd)
{
    const struct file *file = (const void *)file_at(fd);
    const struct pid *ids = contents_of((__u64)file) ?: BPF_CORE_READ(file, f_inode, i_private);
    return BPF_CORE_READ(id_at(ids, 0), nr);
}

static __always_inline void read_child(const __u64 *arguments, bool is_waitid, struct wait *wait)
{
    __u32 by = is_waitid ? arguments[0] : WW_WAITID_PID;
    __s32 id = (__s32)(is_waitid ? arguments[1] : arguments[0]);
    bool has_pid = by == WW_WAITID_PID && id > 0;
    wait->object_type = WW_PROBE_CHILD;
    wait->holder = has_pid ? id : by == WW_WAITID_PIDFD ? pid_of_descriptor(id) : only_child();
    wait->bits = has_pid ? WW_PROBE_NAMESPACE_HOLDER : 0;
}

/* The file is described at once: a program that polls for a lock may close it before it sleeps. */
static __always_inline int note_refusal(const __u64 *context, __u64 list_offset)
{
    enum { DEFERRED = 1, TRY_AGAIN = -11, UNLOCK = 2 };
    __u64 ids = bpf_get_current_pid_tgid();
    struct ww_probe_thread *thread = thread_of((__s32)ids);
    if (!thread)
        return 0;
    bool is_refused = (__s32)context[2] == DEFERRED || (__s32)context[2] == TRY_AGAIN;
    if (!is_refused && !thread->lock_file)
        return 0;
    struct lock wanted = read_lock((const void *)context[1]);
    if (is_refused) {
        const char *locks = (const void *)BPF_CORE_READ((const struct inode *)context[0], i_flctx);
        thread->lock_holder = lock_holder((const void *)(locks + list_offset), &wanted);
        thread->lock_file = key_of_file(wanted.file, ids >> 32, 0);
    } else if (wanted.type != UNLOCK) {
        thread->lock_file = 0; /* it has got one after all */
    }
    return 0;
}

#endif
