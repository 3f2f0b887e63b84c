/* Describing open files, and finding who holds a file lock. */
#ifndef WW_LIVE_BPF_KERNEL_FILES_H
#define WW_LIVE_BPF_KERNEL_FILES_H

#include "live/bpf/kernel/sockets.h"

enum { FILE_TYPE = 0170000, TYPE_PIPE = 0010000, TYPE_FOLDER = 0040000, TYPE_SOCKET = 0140000 };
enum { DEEPEST_PATH = 24, LONGEST_NAME = 256 };

/* The current thread's open file, or 0. */
static __always_inline __u64 file_at(__u64 fd)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    const struct fdtable *table = task->files->fdt;
    return (__u32)fd < table->max_fds ? word_at(table->fd + (__u32)fd) : 0;
}

static __always_inline __u32 type_of(__u64 file)
{
    return BPF_CORE_READ((const struct file *)file, f_inode, i_mode) & FILE_TYPE;
}

static __always_inline void *contents_of(__u64 file)
{
    return BPF_CORE_READ((const struct file *)file, private_data);
}

static __always_inline struct sock *sock_of(__u64 file)
{
    return BPF_CORE_READ((const struct socket *)contents_of(file), sk);
}

/* Returns false if the text is full. The size is kept in the record, where the kernel's checker
 * does not follow its value, so a loop over this has few states. */
static __always_inline bool add_name(struct ww_probe_path *record, const void *name)
{
    __u32 used = *(volatile __u32 *)&record->header.number;
    if (used >= WW_PROBE_TEXT) {
        count_drop(WW_DROP_PATH);
        return false;
    }
    long size = bpf_probe_read_kernel_str(record->text + used, LONGEST_NAME, name);
    record->header.number += size > 0 ? size : 0;
    return true;
}

static __always_inline void add_path_from(struct ww_probe_path *record, const struct dentry *entry,
                                          const struct mount *mount)
{
    for (int depth = 0; depth < DEEPEST_PATH; depth++) {
        if (entry == BPF_CORE_READ(mount, mnt.mnt_root)) {
            const struct mount *parent = BPF_CORE_READ(mount, mnt_parent);
            record->is_whole = parent == mount;
            if (parent == mount)
                return;
            entry = BPF_CORE_READ(mount, mnt_mountpoint);
            mount = parent;
            continue;
        }
        const struct dentry *folder = BPF_CORE_READ(entry, d_parent);
        if (!add_name(record, BPF_CORE_READ(entry, d_name.name)) || folder == entry)
            return;
        entry = folder;
    }
    count_drop(WW_DROP_PATH);
}

static __always_inline void add_path(struct ww_probe_path *record, const struct file *file)
{
    const char *mounted = (const char *)BPF_CORE_READ(file, f_path.mnt);
    add_path_from(record, BPF_CORE_READ(file, f_path.dentry),
                  (const void *)(mounted - OFFSET_OF(struct mount, mnt)));
}

struct key_result {
    __u64 key;
    __u32 file_type; /* of a file: the FILE_TYPE bits of its mode */
};

/* Gives the key of the file that process `pid` has open as `fd`, unless it cannot be described. */
CHECKED_ONCE int describe_file(__u64 address, __u32 pid, __u32 fd, struct key_result *result)
{
    const struct file *file = (const void *)address;
    const struct inode *inode = BPF_CORE_READ(file, f_inode);
    struct ww_probe_cpu *cpu = this_cpu();
    if (!cpu || !inode || !result)
        return 0;
    __u32 mode = result->file_type = BPF_CORE_READ(inode, i_mode) & FILE_TYPE;
    __u64 number = BPF_CORE_READ(inode, i_ino);
    if (mode == TYPE_SOCKET) {
        result->key = describe_socket(cpu, sock_of(address));
        return 0;
    }
    /* A pipe is known by its inode alone. Epoll sets, eventfds and the like all share one inode,
     * and have no folder. */
    const struct dentry *entry = mode == TYPE_PIPE ? NULL : BPF_CORE_READ(file, f_path.dentry);
    bool is_made_up = entry && mode != TYPE_FOLDER && BPF_CORE_READ(entry, d_parent) == entry;
    if (is_made_up)
        number = (__u64)pid << 32 | fd;
    __u64 key = ww_probe_hash(ww_probe_hash((__u64)entry, number), (__u64)inode) | 1;
    if (!is_described(cpu, key)) {
        struct ww_probe_path *record = RESERVE(cpu, WW_PROBE_FILE, record);
        if (!record)
            return 0;
        record->key = key;
        record->inode = number;
        record->mode = is_made_up ? 0 : mode;
        record->is_whole = false;
        add_path(record, file);
        submit_description(cpu, key, record);
    }
    result->key = key;
    return 0;
}

static __always_inline __u64 key_of_file(__u64 file, __u32 pid, __u32 fd)
{
    struct key_result result = {0};
    describe_file(file, pid, fd, &result);
    return result.key;
}

/* Describes a path that is a system call's argument, and returns its key or 0. Such waits are for a
 * disk or for the other end of a FIFO, and so slow enough to be described each time. */
static __always_inline __u64 key_of_path(struct ww_probe_cpu *cpu, __u64 text)
{
    struct ww_probe_path *record = RESERVE(cpu, WW_PROBE_PATH, record);
    if (!record)
        return 0;
    long size = bpf_probe_read_user_str(record->text, WW_PROBE_TEXT, (const void *)text);
    __u64 key = record->key = ww_probe_hash(text, bpf_get_smp_processor_id()) | 1;
    record->header.number = size > 0 ? size : 0;
    submit(cpu, record);
    if (size == WW_PROBE_TEXT)
        count_drop(WW_DROP_PATH);
    return size > 1 ? key : 0;
}

struct lock {
    __u64 owner, file;
    __s64 start, end;
    __s32 pid;
    __u8 type;
};

static __always_inline struct lock read_lock(const struct file_lock *lock)
{
    const struct file_lock___before_6_9 *old = (const void *)lock;
    struct lock read = {.start = BPF_CORE_READ(lock, fl_start), .end = BPF_CORE_READ(lock, fl_end)};
    bool is_new = bpf_core_field_exists(lock->c);
    read.owner = (__u64)(is_new ? BPF_CORE_READ(lock, c.flc_owner) : BPF_CORE_READ(old, fl_owner));
    read.file = (__u64)(is_new ? BPF_CORE_READ(lock, c.flc_file) : BPF_CORE_READ(old, fl_file));
    read.pid = is_new ? BPF_CORE_READ(lock, c.flc_pid) : (__s32)BPF_CORE_READ(old, fl_pid);
    read.type = is_new ? BPF_CORE_READ(lock, c.flc_type) : BPF_CORE_READ(old, fl_type);
    return read;
}

/* The process whose lock in the list stands in the way of the wanted one, or 0. */
static __always_inline __s32 lock_holder(const struct list_head *list, const struct lock *wanted)
{
    enum { WRITE_LOCK = 1, MOST_LOCKS = 32 };
    const struct file_lock *any = NULL;
    __u64 link = bpf_core_field_exists(any->c) ? OFFSET_OF(struct file_lock, c.flc_list)
                                               : OFFSET_OF(struct file_lock___before_6_9, fl_list);
    const struct list_head *at = list;
    for (int i = 0; i < MOST_LOCKS && (at = BPF_CORE_READ(at, next)) && at != list; i++) {
        struct lock held = read_lock((const void *)((const char *)at - link));
        if (held.owner != wanted->owner && held.start <= wanted->end && held.end >= wanted->start &&
            (held.type == WRITE_LOCK || wanted->type == WRITE_LOCK))
            return held.pid;
    }
    if (at && at != list)
        count_drop(WW_DROP_FILE_LOCKS);
    return 0;
}

#endif
