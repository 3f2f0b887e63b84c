/* What a thread waits on as it leaves the CPU, and what ended the wait as it is woken. */
#ifndef WW_LIVE_BPF_KERNEL_WAITS_H
#define WW_LIVE_BPF_KERNEL_WAITS_H

#include "live/bpf/kernel/holders.h"

#include <asm/unistd.h>

enum { MOST_POLLED = 16, POLLERS = 1 << 10 };

/* The descriptors that a thread polls. Each has a counter that changes as it becomes ready. */
struct poller {
    __s32 tid;
    __u32 count;
    struct polled {
        __u64 file, counter;
        __u32 fd, before;
        bool awaits_reply;
    } polled[MOST_POLLED];
};
TABLE(pollers, struct poller, POLLERS);

static __always_inline __u8 class_of(__s32 call)
{
    return (__u32)call < WW_PROBE_CALLS ? options.call_classes[bounded(call, WW_PROBE_CALLS)]
                                        : WW_CALL_OTHER;
}

/* The WW_PROBE_ bits of a wait to read from a file, or to write to it. */
static __always_inline __u16 bits_of_transfer(__u64 file, __u32 type, bool writes)
{
    if (type != TYPE_SOCKET)
        return writes && type == TYPE_PIPE ? WW_PROBE_FOR_ROOM : 0;
    const struct sock *sock = sock_of(file);
    if (writes && BPF_CORE_READ(sock, __sk_common.skc_state) != TCP_SYN_SENT)
        return WW_PROBE_FOR_ROOM;
    return awaits_reply((__u64)sock);
}

static __always_inline __u64 counter_of(__u64 file, __u32 type, bool writes)
{
    __u64 contents = (__u64)contents_of(file);
    if (type == TYPE_PIPE)
        return contents + (writes ? OFFSET_OF(struct pipe_inode_info, tail)
                                  : OFFSET_OF(struct pipe_inode_info, head));
    if (type == TYPE_SOCKET) {
        const struct sock *sock = sock_of(file);
        bool accepts = is_inet(sock) && BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_LISTEN;
        return (__u64)sock + (accepts ? OFFSET_OF(struct sock, sk_ack_backlog)
                                      : OFFSET_OF(struct sock, sk_receive_queue.qlen));
    }
    static const char eventfd[8] = "[eventfd";
    __u64 name = word_at(BPF_CORE_READ((const struct file *)file, f_path.dentry, d_name.name));
    return name == *(const __u64 *)eventfd ? contents + OFFSET_OF(struct eventfd_ctx, count) : 0;
}

static __always_inline __u32 count_at(__u64 counter)
{
    __u32 value = 0;
    read_kernel(&value, sizeof value, (const void *)counter);
    return value;
}

/* Adds a descriptor to those that the current thread polls. The wait is on the first that holds it
 * up, or else on the first of all. `writes` is for one that it does not also read. */
CHECKED_ONCE int add_polled(__u32 fd, int writes, struct wait *wait)
{
    __s32 tid = (__s32)bpf_get_current_pid_tgid();
    struct ww_probe_thread *thread = thread_of(tid);
    struct poller *poller = entry_of(&pollers, tid & (POLLERS - 1));
    __u64 file = file_at(fd);
    if (!thread || !poller || !wait || !file)
        return 0;
    if (!thread->polls)
        poller->count = 0;
    thread->polls = true;
    poller->tid = tid;
    __u32 type = type_of(file);
    __u32 index = poller->count++;
    __u16 bits = bits_of_transfer(file, type, writes);
    if (index < MOST_POLLED) {
        __u64 counter = counter_of(file, type, writes);
        poller->polled[bounded(index, MOST_POLLED)] =
            (struct polled){file, counter, fd, count_at(counter), bits & WW_PROBE_FOR_REPLY};
    }
    if (index == MOST_POLLED)
        count_drop(WW_DROP_POLLED_DESCRIPTORS);
    if (!(wait->bits & (WW_PROBE_FOR_REPLY | WW_PROBE_FOR_ROOM)) &&
        ((bits & ~WW_PROBE_IF_ALONE) || !index)) {
        wait->file = file;
        wait->fd = fd;
        wait->bits |= bits;
    }
    wait->bits |= index ? WW_PROBE_AMONG_OTHERS : 0;
    return 0;
}

CHECKED_ONCE int read_poll(__u64 list, __u64 count, struct wait *wait)
{
    enum { READABLE = 1, WRITABLE = 4 };
    if ((__u32)count > MOST_POLLED)
        count_drop(WW_DROP_POLLED_DESCRIPTORS);
    for (__u64 i = 0; i < MOST_POLLED && i < count; i++) {
        struct {
            __s32 fd;
            __u16 events, returned;
        } entry = {-1, 0, 0};
        bpf_probe_read_user(&entry, sizeof entry, (const void *)(list + i * sizeof entry));
        if (entry.fd >= 0)
            add_polled(entry.fd, (entry.events & (READABLE | WRITABLE)) == WRITABLE, wait);
    }
    return 0;
}

/* Takes the lowest descriptors of one word of a set. */
CHECKED_ONCE int add_selected(__u64 bits, __u32 first, int writes, struct wait *wait)
{
    for (int i = 0; i <= MOST_POLLED && bits; i++) {
        __u64 lowest = bits & -bits;
        add_polled(first + __builtin_popcountll(lowest - 1), writes, wait);
        bits ^= lowest;
    }
    return 0;
}

static __always_inline int read_select(__u32 count, __u64 readable, __u64 writable,
                                       struct wait *wait)
{
    enum { MOST_DESCRIPTORS = 1024 };
    for (__u32 first = 0; first < MOST_DESCRIPTORS && first < count; first += 64) {
        __u64 reads = 0;
        __u64 writes = 0;
        __u64 counted = count - first < 64 ? (1ULL << (count - first)) - 1 : ~0ULL;
        if (readable)
            bpf_probe_read_user(&reads, sizeof reads, (const void *)(readable + first / 8));
        if (writable)
            bpf_probe_read_user(&writes, sizeof writes, (const void *)(writable + first / 8));
        add_selected(reads & counted, first, false, wait);
        add_selected(writes & ~reads & counted, first, true, wait);
    }
    return 0;
}

static __always_inline void read_descriptor(struct ww_probe_thread *thread, __u8 class, __u32 pid,
                                            __u32 fd, struct wait *wait)
{
    __u64 file = file_at(fd);
    if (!file)
        return;
    struct key_result described = {0};
    describe_file(file, pid, fd, &described);
    wait->object_type = WW_PROBE_KEY;
    wait->object = described.key;
    if (class == WW_CALL_READ || class == WW_CALL_WRITE) {
        __u32 type = described.file_type;
        wait->file_type = type >> 8;
        wait->bits = bits_of_transfer(file, type, class == WW_CALL_WRITE);
    } else if (class == WW_CALL_CONNECT) {
        wait->bits = WW_PROBE_FOR_REPLY;
    } else if (class == WW_CALL_EPOLL) {
        thread->epoll = (__u64)contents_of(file);
    }
}

/* Whether a call that moves data between two descriptors waits to write. */
CHECKED_ONCE int waits_for_output(__u32 from, __u32 to)
{
    __u64 file = file_at(from);
    bool reads_pipe = type_of(file) == TYPE_PIPE;
    const struct pipe_inode_info *pipe = contents_of(reads_pipe ? file : file_at(to));
    __u32 used = BPF_CORE_READ(pipe, head) - BPF_CORE_READ(pipe, tail);
    return reads_pipe ? used != 0 : used >= BPF_CORE_READ(pipe, max_usage);
}

/* Turns a call that moves data into the read or the write in which it waits. Returns its class. */
static __always_inline __u8 settle_transfer(__u8 class, const __u64 *arguments,
                                            bool is_interruptible, __u32 *fd)
{
    bool is_sendfile = class == WW_CALL_SENDFILE;
    __u32 from = is_sendfile ? arguments[1] : arguments[0];
    __u32 to = is_sendfile ? arguments[0] : class == WW_CALL_TEE ? arguments[1] : arguments[2];
    bool writes = is_sendfile ? is_interruptible : waits_for_output(from, to);
    *fd = writes ? to : from;
    return writes ? WW_CALL_WRITE : WW_CALL_READ;
}

/* After a stop, a wait with a timeout goes on under another number, with the arguments that it had.
 * The kernel's note of where to go on shows which call it was. */
static __always_inline __s32 restarted_call(const struct task_struct *task, const __u64 *arguments)
{
    const struct restart_block *note = &task->restart_block;
    bool is_futex =
        (__u64)note->futex.uaddr == arguments[0] && note->futex.val == (__u32)arguments[2];
#ifdef __NR_poll
    if ((__u64)note->poll.ufds == arguments[0] && note->poll.nfds == (int)arguments[1] &&
        !(is_futex && note->futex.bitset == ~0U))
        return __NR_poll;
#endif
    return is_futex ? __NR_futex : __NR_clock_nanosleep;
}

/* Fills in what the current thread, which is about to sleep, waits on. */
CHECKED_ONCE int read_wait(const struct call *call, int is_interruptible, struct wait *wait)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    struct ww_probe_thread *thread = thread_of(task->pid);
    struct ww_probe_cpu *cpu = this_cpu();
    if (!call || !wait || !thread || !cpu)
        return 0;
    const __u64 *arguments = call->arguments;
    __u8 class = class_of(call->number);
    __u32 fd = arguments[0];
    thread->polls = thread->epoll = 0;
    if (class >= WW_CALL_SPLICE && class <= WW_CALL_SENDFILE)
        class = settle_transfer(class, arguments, is_interruptible, &fd);
    if (class == WW_CALL_FUTEX) {
        read_futex(call, wait);
    } else if (class == WW_CALL_FUTEX_WAIT || class == WW_CALL_FUTEX_WAITV) {
        read_new_futex(arguments, class == WW_CALL_FUTEX_WAITV, wait);
    } else if (class == WW_CALL_POLL) {
        read_poll(arguments[0], arguments[1], wait);
    } else if (class == WW_CALL_SELECT) {
        read_select(arguments[0], arguments[1], arguments[2], wait);
    } else if (class == WW_CALL_WAIT4 || class == WW_CALL_WAITID) {
        read_child(arguments, class == WW_CALL_WAITID, wait);
    } else if (class == WW_CALL_SEMAPHORE) {
        wait->object_type = WW_PROBE_SEMAPHORE;
        wait->object = (__u32)arguments[0];
    } else if (class == WW_CALL_PATH || class == WW_CALL_PATH_AT) {
        wait->object_type = WW_PROBE_KEY;
        wait->object = key_of_path(cpu, class == WW_CALL_PATH ? arguments[0] : arguments[1]);
    } else if (class != WW_CALL_OTHER && class != WW_CALL_SLEEP) {
        read_descriptor(thread, class, task->tgid, fd, wait);
    }
    /* A program that is refused a lock and then only sleeps is polling for it, as SQLite does. */
    bool only_sleeps = class == WW_CALL_SLEEP ||
                       ((class == WW_CALL_POLL || class == WW_CALL_SELECT) && !wait->file);
    if (thread->lock_file && (class == WW_CALL_LOCK || only_sleeps))
        *wait = (struct wait){.object = thread->lock_file,
                              .object_type = WW_PROBE_KEY,
                              .holder = thread->lock_holder,
                              .bits = WW_PROBE_FOR_LOCK};
    thread->lock_file = 0;
    if (wait->file) {
        wait->object_type = WW_PROBE_KEY;
        wait->object = key_of_file(wait->file, task->tgid, wait->fd);
    }
    return 0;
}

static __always_inline void describe_wait(struct task_struct *task, bool is_interruptible,
                                          struct call *call, struct wait *wait)
{
    if (is_user_thread(task)) {
        *call = call_of(task);
        if (call->number == __NR_restart_syscall)
            call->number = restarted_call(task, call->arguments);
        read_wait(call, is_interruptible, wait);
        wait->bits |= WW_PROBE_USER_SITE;
    }
    /* io_uring counts its waits for any completion as waits for IO. A disk's are never
     * interruptible. The analyser sees no default in the macro's switch over sizes. */
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign) */
    if (!is_interruptible && BPF_CORE_READ_BITFIELD(task, in_iowait))
        wait->bits |= WW_PROBE_FOR_IO;
}

/* Gives `file`, `fd` and `bits` of the descriptor that ends a thread's poll, if one has become
 * ready. */
CHECKED_ONCE int find_ready(__s32 tid, __u64 epoll, struct wait *ready)
{
    const struct poller *poller = entry_of(&pollers, tid & (POLLERS - 1));
    if (!ready || !poller)
        return 0;
    if (epoll) {
        const struct list_head *list = &((const struct eventpoll *)epoll)->rdllist;
        const struct list_head *latest = BPF_CORE_READ(list, prev);
        /* The pair of a file and its number has had several names, but only this form. */
        const char *pair = (const char *)latest - OFFSET_OF(struct epitem, rdllink) +
                           OFFSET_OF(struct epitem, ffd);
        ready->file = latest == list ? 0 : word_at(pair);
        ready->fd = count_at((__u64)pair + sizeof(__u64));
        return 0;
    }
    for (__u32 i = 0; i < MOST_POLLED && i < poller->count && poller->tid == tid; i++) {
        const struct polled *polled = &poller->polled[i];
        if (polled->counter && count_at(polled->counter) != polled->before) {
            ready->file = polled->file;
            ready->fd = polled->fd;
            ready->bits = polled->awaits_reply ? WW_PROBE_FOR_REPLY : 0;
            break;
        }
    }
    return 0;
}

#endif
