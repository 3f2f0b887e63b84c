/* Noting which of the kernel's sleeping locks a thread waits for, and who has it. */
#ifndef WW_LIVE_BPF_KERNEL_LOCKS_H
#define WW_LIVE_BPF_KERNEL_LOCKS_H

#include "live/bpf/kernel/files.h"
#include "live/bpf/kernel/mechanisms.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the kernel's names */
/* clang-format off */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
typedef struct { __s64 counter; } atomic64_t;
struct mutex___locks { atomic64_t owner; };
struct rw_semaphore___locks { atomic64_t owner; };
struct mm_struct___locks { struct rw_semaphore___locks mmap_lock; struct task_struct *owner; };
struct address_space___locks { struct inode *host; };
struct hlist_node___locks { struct hlist_node___locks *next; };
struct hlist_head___locks { struct hlist_node___locks *first; };
struct inode___locks {
    struct rw_semaphore___locks i_rwsem;
    struct address_space___locks i_data;
    struct hlist_head___locks i_dentry;
    struct super_block *i_sb;
};
struct dentry___locks { struct hlist_node___locks d_alias; struct inode *d_inode; };
struct dentry___named_union { union { struct hlist_node___locks d_alias; } d_u; };
struct super_block___locks { struct mount *s_mounts; };
struct super_block___before_6_18 { struct list_head s_mounts; };
struct mount___before_6_18 { struct list_head mnt_instance; };
#pragma clang attribute pop
/* clang-format on */
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#define HAS_FIELD(type, field) bpf_core_field_exists(((type *)0)->field)

/* The flags of contention_begin. */
enum { LOCK_SPINS = 1, LOCK_READ = 2, LOCK_WRITE = 4, LOCK_MUTEX = 32 };

/* The tid of a mutex's or rwsem's owner; 0 if it is free, or if readers have it. */
static __always_inline __s32 holder_of_lock(__u64 lock, bool is_rwsem)
{
    enum { OWNED_BY_READERS = 1, FLAGS = 7 };
    __u64 owner = 0;
    if (is_rwsem && HAS_FIELD(struct rw_semaphore___locks, owner))
        owner = word_at((const void *)(lock + OFFSET_OF(struct rw_semaphore___locks, owner)));
    else if (!is_rwsem && HAS_FIELD(struct mutex___locks, owner))
        owner = word_at((const void *)(lock + OFFSET_OF(struct mutex___locks, owner)));
    if (owner <= FLAGS || (is_rwsem && owner & OWNED_BY_READERS))
        return 0;
    return BPF_CORE_READ((const struct task_struct *)(owner & ~(__u64)FLAGS), pid);
}

/* One of the names of an inode, or NULL. */
static __always_inline const struct dentry *entry_of_inode(const struct inode___locks *inode)
{
    const char *entry = (const char *)BPF_CORE_READ(inode, i_dentry.first);
    if (HAS_FIELD(struct dentry___named_union, d_u.d_alias))
        entry -= OFFSET_OF(struct dentry___named_union, d_u.d_alias);
    else if (HAS_FIELD(struct dentry___locks, d_alias))
        entry -= OFFSET_OF(struct dentry___locks, d_alias);
    const void *named = BPF_CORE_READ((const struct dentry___locks *)entry, d_inode);
    return named == inode ? (const void *)entry : NULL;
}

/* One of the mounts of its file system. */
static __always_inline const struct mount *mount_of_inode(const struct inode___locks *inode)
{
    const void *system = BPF_CORE_READ(inode, i_sb);
    if (HAS_FIELD(struct super_block___locks, s_mounts))
        return BPF_CORE_READ((const struct super_block___locks *)system, s_mounts);
    if (!HAS_FIELD(struct mount___before_6_18, mnt_instance))
        return NULL;
    const char *link = (const char *)BPF_CORE_READ((const struct super_block___before_6_18 *)system,
                                                   s_mounts.next);
    return (const void *)(link - OFFSET_OF(struct mount___before_6_18, mnt_instance));
}

/* Describes an inode that the thread need not have open, such as a folder. Returns its key or 0. */
static __always_inline __u64 key_of_inode(struct ww_probe_cpu *cpu, const struct inode *inode)
{
    const struct dentry *entry = entry_of_inode((const void *)inode);
    const struct mount *mount = mount_of_inode((const void *)inode);
    __u64 number = BPF_CORE_READ(inode, i_ino);
    __u64 key = ww_probe_hash(ww_probe_hash((__u64)entry, number), (__u64)mount) | 1;
    if (!entry || !mount)
        return 0;
    if (is_described(cpu, key))
        return key;
    struct ww_probe_path *record = RESERVE(cpu, WW_PROBE_FILE, record);
    if (!record)
        return 0;
    record->key = key;
    record->inode = number;
    record->mode = BPF_CORE_READ(inode, i_mode) & FILE_TYPE;
    record->is_whole = false;
    add_path_from(record, entry, mount);
    submit_description(cpu, key, record);
    return key;
}

/* An inode and an address space are each known by a pointer that leads back to them. */
static __always_inline void note_rwsem(struct ww_noted_mechanism *noted, __u64 lock)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    struct ww_probe_cpu *cpu = this_cpu();
    if (!cpu || !HAS_FIELD(struct rw_semaphore___locks, owner))
        return;
    const struct mm_struct___locks *space =
        (const void *)(lock - OFFSET_OF(struct mm_struct___locks, mmap_lock));
    const struct inode___locks *inode =
        (const void *)(lock - OFFSET_OF(struct inode___locks, i_rwsem));
    const struct task_struct *user =
        HAS_FIELD(struct mm_struct___locks, owner) ? BPF_CORE_READ(space, owner) : NULL;
    if ((__u64)space == as_number(task->mm)) {
        noted->mechanism = WW_MECHANISM_MMAP_LOCK;
    } else if ((const void *)BPF_CORE_READ(user, mm) == space) {
        noted->mechanism = WW_MECHANISM_MMAP_LOCK;
        noted->value = BPF_CORE_READ(user, tgid);
    } else if ((const void *)BPF_CORE_READ(inode, i_data.host) == inode) {
        noted->mechanism = WW_MECHANISM_INODE_LOCK;
        noted->key = key_of_inode(cpu, (const void *)inode);
    }
}

static __always_inline void note_lock(struct ww_noted_mechanism *noted, __u64 lock, __u32 flags)
{
    bool is_rwsem = flags == LOCK_READ || flags == LOCK_WRITE;
    *noted = (struct ww_noted_mechanism){WW_MECHANISM_KERNEL_LOCK, .address = lock, .lasts = true};
    if (is_rwsem || flags == LOCK_MUTEX)
        noted->holder = holder_of_lock(lock, is_rwsem);
    if (is_rwsem)
        note_rwsem(noted, lock);
}

#endif
