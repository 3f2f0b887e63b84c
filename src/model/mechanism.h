/* The ways in which the kernel itself holds a thread up. The eBPF programs use these too. */
#ifndef WW_MODEL_MECHANISM_H
#define WW_MODEL_MECHANISM_H

/* How the thread behind a mechanism causes the wait. */
enum ww_mechanism_link {
    WW_HOLDS,   /* it holds a lock, so the wait lasts as long as what it does */
    WW_SERVES,  /* it answers a request, with the same effect */
    WW_PRESSES, /* it has used something up, and is to blame whatever it does meanwhile */
    WW_IMPOSES, /* the wait is a limit's own doing, though a thread may have set that */
    WW_IS_AWAY, /* it is on another machine, and the kernel's workers only pass its answer on */
};

/* Recordings and exports store the place in this list: add new ones at the end.
 *
 * X(constant, key, link, what is waited for, the word before its subject, what the thread behind it
 * did, what usually helps) */
/* clang-format off */
#define WW_MECHANISM_LIST(X) \
    X(KERNEL_LOCK, "kernel_lock", HOLDS, "a lock in the kernel", ",", "held", "have the holder do less in one call") \
    X(MMAP_LOCK, "mmap_lock", HOLDS, "the mmap_lock", " of", "held", "map, populate and unmap large memory in smaller parts, or reuse it") \
    X(INODE_LOCK, "inode_lock", HOLDS, "the inode lock", " of", "held", "write in smaller parts, or give each its own file or folder") \
    X(RTNL, "rtnl", HOLDS, "the network's rtnl lock", " of", "held", "change fewer links, addresses or namespaces at a time") \
    X(CGROUP_MUTEX, "cgroup_mutex", HOLDS, "cgroup_mutex", " of", "held", "create, remove and move cgroups less often") \
    X(DIRTY_LIMIT, "dirty_limit", PRESSES, "the limit on dirty pages", " to write", "dirtied most", "have that writer sync as it goes or use direct IO, or limit it with io.max") \
    X(WRITEBACK, "writeback", PRESSES, "the writeback of a page", " of", "kept the disk busy", "move this file to another disk or to tmpfs, or limit that writer") \
    X(JOURNAL, "journal", PRESSES, "the journal's commit", " for", "wrote most", "sync less often, or move the heaviest writer to another disk") \
    X(SYNC, "sync", PRESSES, "all dirty pages to be written", " on", "dirtied most", "sync only the files that need it, or have that writer sync as it goes") \
    X(MEMORY_HIGH, "memory_high", IMPOSES, "memory, slowed by memory.high", " of", "took most", "raise that cgroup's memory.high, or have it use less") \
    X(MEMORY_MAX, "memory_max", IMPOSES, "memory, held to memory.max", " of", "took most", "raise that cgroup's memory.max, or have it use less") \
    X(RECLAIM, "reclaim", PRESSES, "memory to be reclaimed", " of", "took most", "add memory, or limit the program that took it") \
    X(COMPACTION, "compaction", PRESSES, "memory to be compacted", " of", "took most", "set transparent_hugepage/defrag to defer, or turn huge pages off") \
    X(SWAP_IN, "swap_in", PRESSES, "a page to be swapped in", " of", "took most memory", "add memory, protect it with memory.low, or limit the program that took it") \
    X(REFAULT, "refault", PRESSES, "an evicted page to be read again", " of", "took most memory", "add memory, protect it with memory.low, or limit the program that took it") \
    X(FAULT, "fault", PRESSES, "a page fault's read", " of", "kept the disk busy", "read that file ahead, or lock it in memory") \
    X(IO_MAX, "io_max", IMPOSES, "IO held back by io.max", " of", "set it", "raise that cgroup's io.max") \
    X(FROZEN_CGROUP, "frozen_cgroup", IMPOSES, "the thawing of its frozen cgroup", "", "froze it", "thaw it sooner") \
    X(FROZEN_FS, "frozen_fs", IMPOSES, "the thawing of the frozen file system", " of", "froze it", "thaw it sooner, as by taking the snapshot faster") \
    X(FUSE, "fuse", SERVES, "a FUSE request", " on", "served", "look at that daemon, or cache what it serves") \
    X(NFS, "nfs", IS_AWAY, "an NFS request", " on", "served", "look at that server and the network to it") \
    X(RETRANSMISSION, "retransmission", SERVES, "TCP to retransmit", " to", "served", "look for loss on the way there, or whether that host is up (ss -ti, mtr)") \
    X(ACCEPT_QUEUE, "accept_queue", SERVES, "room in the accept queue", " of", "served", "have the server accept sooner, or raise its backlog and net.core.somaxconn") \
    X(ZERO_WINDOW, "zero_window", SERVES, "the peer's window to open", " on", "read", "the receiver reads too slowly: look at it, and not at the network")
/* clang-format on */

#define WW_AS_MECHANISM(constant, ...) WW_MECHANISM_##constant,
enum ww_mechanism { WW_NO_MECHANISM, WW_MECHANISM_LIST(WW_AS_MECHANISM) WW_MECHANISM_COUNT };

extern const struct ww_mechanism_row {
    const char *key, *what, *before_subject, *deed, *advice;
    enum ww_mechanism_link link;
} ww_mechanisms[WW_MECHANISM_COUNT];

/* For these two kinds, the disk's requests show the thread behind the wait. */
static inline int ww_mechanism_is_of_dirty_pages(enum ww_mechanism mechanism)
{
    return mechanism == WW_MECHANISM_DIRTY_LIMIT || mechanism == WW_MECHANISM_SYNC;
}

static inline int ww_mechanism_queues_for_disk(enum ww_mechanism mechanism)
{
    return mechanism == WW_MECHANISM_WRITEBACK || mechanism == WW_MECHANISM_JOURNAL ||
           mechanism == WW_MECHANISM_FAULT;
}

/* Whether one of the kernel's threads does what is waited for, and so needs a CPU. */
static inline int ww_mechanism_has_worker(enum ww_mechanism mechanism)
{
    return mechanism == WW_MECHANISM_JOURNAL || mechanism == WW_MECHANISM_SYNC ||
           mechanism == WW_MECHANISM_WRITEBACK;
}

static inline int ww_mechanism_is_on_cgroup(enum ww_mechanism mechanism)
{
    return mechanism == WW_MECHANISM_MEMORY_HIGH || mechanism == WW_MECHANISM_MEMORY_MAX ||
           mechanism == WW_MECHANISM_IO_MAX || mechanism == WW_MECHANISM_FROZEN_CGROUP;
}

/* Whether its subject is the file that the thread reads or writes. */
static inline int ww_mechanism_is_on_file(enum ww_mechanism mechanism)
{
    return mechanism == WW_MECHANISM_INODE_LOCK || mechanism == WW_MECHANISM_FUSE ||
           mechanism == WW_MECHANISM_NFS || mechanism == WW_MECHANISM_FROZEN_FS ||
           (mechanism >= WW_MECHANISM_DIRTY_LIMIT && mechanism <= WW_MECHANISM_JOURNAL);
}

#endif
