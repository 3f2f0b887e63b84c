/* What the eBPF programs in kernel/ and the recorder share: options, tables and records.
 *
 * Each CPU has a ring of records. A record refers to a file, socket or cgroup by a key, and each
 * CPU describes a key before it first uses it in an epoch. All ids are the kernel's own, except
 * those marked as the thread's pid namespace's. */
#ifndef WW_LIVE_BPF_RECORDS_H
#define WW_LIVE_BPF_RECORDS_H

#include "live/bpf/wait_facts.h"
#include "live/labels/window.h"
#include "live/runtime/chain.h"
#include "model/drops.h"
#include "model/mechanism.h"

#include <linux/types.h>

enum {
    WW_PROBE_CALLS = 512,           /* system call numbers from here on are not looked into */
    WW_PROBE_THREADS = 1 << 15,     /* the size of the table by tid */
    WW_PROBE_DESCRIBED = 1 << 12,   /* pairs of keys that a CPU remembers having described */
    WW_PROBE_SITES = 1 << 12,       /* the size of the table of known stacks */
    WW_PROBE_TURN_PLACES = 1 << 14, /* connections whose turns are followed, for labels */
    WW_PROBE_SITE_STACKS = 4,       /* stacks that one place in that table holds */
    WW_PROBE_STACK_WORDS =
        128, /* return addresses and other words by which a stack is recognised */
    WW_PROBE_STACK_WINDOW = 256, /* words of a stack that are read at once, to find those */
    WW_PROBE_KERNEL_FRAMES = 40,
    WW_PROBE_BATCH_SIZE = 128, /* transfers; a power of 2 */
    WW_PROBE_CHUNK = 2048,     /* a user stack is copied in pieces of this size */
    WW_PROBE_LONGEST_COPY = 64 << 10,
    WW_PROBE_PARKED_STACKS = 8, /* for each CPU; see kernel/parked_stacks.h */
    WW_PROBE_NOT_PARKED = -1,
    WW_PROBE_REGISTERS = 33, /* by DWARF number */
    WW_PROBE_HOST_NAME = 64, /* bytes, with no zero after the longest */
    WW_PROBE_TEXT = 512,     /* bytes of a path */
    WW_PROBE_COMMAND = 1024, /* bytes of a command line */
    WW_PROBE_SOCKET_PATH = 108,
};

/* Fixed when the programs are loaded, so the kernel drops the code that is not needed. */
struct ww_probe_options {
    __u32 ring_size;
    __u32 pid_namespace; /* the inode of the recorder's */
    __u32 long_wait_ns;  /* a shorter wait gets no stack of its waker, nor always its own */
    __u8 stacks, commands, labels;
    __u8 switch_has_state; /* sched_switch has prev_state as an argument since Linux 5.18 */
    __u8 call_classes[WW_PROBE_CALLS];
};

/* What the recorder changes while they run. */
struct ww_probe_control {
    __u32 enabled;
    __s32 recorder_pid; /* set by the task iterator */
    __u32 skips_stacks;
    __u32
        backlog_eighths; /* how full the recorder's memory is of records that it has yet to read */
    __u32 epoch;         /* a new one makes the programs describe each key anew */
};

/* What a tracepoint has said of the mechanism in which a thread may be about to wait. */
struct ww_noted_mechanism {
    __u32 mechanism; /* an enum ww_mechanism; 0 for none */
    __s32 holder;    /* the thread behind it, or 0 */
    __u64 key;       /* of a file that has been described, or 0 */
    __u64 address;   /* of a lock, or 0 */
    __u64 value;
    __u32 lasts; /* it holds for each wait until it is cleared, and not only for the next */
};

/* A wait for a mutex or rwsem; see kernel/lock_spins.h. */
struct ww_lock_wait {
    __u64 lock; /* 0 if there is none */
    __u64 since;
    __u64 part_since; /* the time before is recorded */
    __s32 holder;     /* as the part began */
    __u8 is_rwsem, has_slept;
    __u8 is_stretch; /* its sleep is not all of it */
};

/* Threads whose tids collide take turns in one entry, which costs time and a little detail. */
struct ww_probe_thread {
    __s32 tid;
    __u64 slept_at;
    __u64 cgroups; /* its css_set when it was last described; 0 if it has not been */
    __u64 command_checked_at, command_hash;
    __u64 epoll;     /* in which it sleeps */
    __u64 lock_file; /* the key of the file whose lock it was just refused */
    __s32 lock_holder;
    __u32 polls;      /* it sleeps in poll or select */
    __u64 copies_at;  /* see may_copy_stack */
    __s32 owed_stack; /* its wait has none yet: 1 + where that is parked, or WW_PROBE_NOT_PARKED */
    __u32 has_exited;
    __u64 stack_top; /* set by the recorder: nothing from here up is needed for unwinding */
    struct ww_frame_chain chain; /* set by the recorder too */
    struct ww_noted_mechanism noted;
    struct ww_lock_wait lock_wait;
    __u64 faulted_mapping; /* the address_space of its latest fault in a file */
};

/* A user stack that the recorder has unwound. It is the current one if the site, the id and the
 * words at these places hash to `check`. */
struct ww_probe_known_stack {
    __u64 site, check;
    __u32 id, count;
    __u16 places[WW_PROBE_STACK_WORDS]; /* in words above the stack pointer, rising */
};

struct ww_probe_site {
    struct ww_probe_known_stack stacks[WW_PROBE_SITE_STACKS];
};

static inline __u64 ww_probe_hash(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

enum ww_probe_kind {
    WW_PROBE_SWITCH,     /* ww_probe_switch */
    WW_PROBE_WAKING,     /* ww_probe_wake */
    WW_PROBE_WAKEUP_NEW, /* ww_probe_wake */
    WW_PROBE_TRANSFER,   /* ww_probe_transfer */
    WW_PROBE_BATCH,      /* ww_probe_batch */
    WW_PROBE_PIECE,      /* ww_probe_piece */
    /* These have a ww_probe_event. */
    WW_PROBE_MIGRATE,      /* tid, priority, from, to; name */
    WW_PROBE_FORK,         /* child; name */
    WW_PROBE_EXEC,         /* old tid; name */
    WW_PROBE_EXIT,         /* priority; name */
    WW_PROBE_RENAME,       /* tid; name */
    WW_PROBE_VICTIM,       /* tid */
    WW_PROBE_IRQ_ENTRY,    /* number; name */
    WW_PROBE_BLOCK_SUBMIT, /* device, sectors, operation, dirtier; `wide` is the sector */
    WW_PROBE_BLOCK_ISSUE,
    WW_PROBE_BLOCK_COMPLETE,
    WW_PROBE_LATE_STACK, /* tid, pid; the stack before it is that of the wait since `wide` */
    WW_PROBE_THROTTLE,   /* `wide` is until when, and `key` the cgroup */
    /* These have only a header, with a `number` where one is named. */
    WW_PROBE_IRQ_EXIT,      /* number */
    WW_PROBE_SOFTIRQ_ENTRY, /* number */
    WW_PROBE_SOFTIRQ_EXIT,  /* number */
    WW_PROBE_TIMER_ENTRY,
    WW_PROBE_TIMER_EXIT,
    WW_PROBE_RECLAIM_BEGIN, /* 1 if it is a cgroup's */
    WW_PROBE_RECLAIM_END,   /* the same */
    WW_PROBE_CPU_OFFLINE,   /* the CPU */
    WW_PROBE_SAMPLE,
    WW_PROBE_STRETCH, /* ww_probe_stretch */
    /* These describe. */
    WW_PROBE_TASK,         /* ww_probe_task */
    WW_PROBE_COMMAND_LINE, /* ww_probe_command */
    WW_PROBE_FILE,         /* ww_probe_path */
    WW_PROBE_PATH,         /* ww_probe_path, with a system call's argument as it stands */
    WW_PROBE_CGROUP,       /* ww_probe_path */
    WW_PROBE_SOCKET,       /* ww_probe_socket */
    /* The stack of the CPU's next switch, wake-up or sample, if that has WW_PROBE_HAS_STACK. */
    WW_PROBE_STACK,       /* ww_probe_stack */
    WW_PROBE_MECHANISM,   /* ww_probe_mechanism, of the CPU's next switch in the same way */
    WW_PROBE_STACK_CHUNK, /* ww_probe_chunk */
};

/* A header's flags. The first two have their values from the kernel's trace flags. */
enum {
    WW_PROBE_IN_HARD_INTERRUPT = 8,
    WW_PROBE_IN_SOFT_INTERRUPT = 16,
    WW_PROBE_HAS_STACK = 1,
    WW_PROBE_OWES_STACK = 2, /* a WW_PROBE_LATE_STACK may follow */
};

struct ww_probe_header {
    __u64 time;     /* CLOCK_MONOTONIC */
    __s32 tid, pid; /* of the thread on the CPU */
    __u32 number;
    __u16 lost; /* records just before this one, up to the largest value */
    __u8 kind, flags;
};

struct ww_probe_switch {
    struct ww_probe_header header;
    char name[16], next_name[16];
    __s32 next_tid;
    __s16 priority, next_priority;
    __u16 state; /* as sched_switch reports it */
    __u16 wait;
    __s16 call; /* negative outside a system call */
    __u8 object_type;
    __u64 object;
    __s32 holder;
    __u32 stack_pointer;
    __u32 stack; /* a known stack's id, or 0 */
};

enum { WW_PROBE_BY_SIGNAL = 1, WW_PROBE_BY_REPLY = 2, WW_PROBE_BY_DELIVERY = 4 };

struct ww_probe_wake {
    struct ww_probe_header header; /* `number` has the WW_PROBE_BY_ bits */
    char name[16];
    __s32 tid;
    __s16 priority;
    __u16 cpu;
    __u64 object; /* the key of the descriptor that ended a poll, or 0 */
};

struct ww_probe_transfer {
    struct ww_probe_header header; /* `number` is the count of bytes */
    __u64 key;
    __u32 kind, flags; /* as in model/transfer.h */
};

/* Its header has only the kind, and their count as its `number`. */
struct ww_probe_batch {
    struct ww_probe_header header;
    struct ww_batched_transfer {
        __u64 time, key;
        __s32 tid, pid;
        __u32 bytes;
        __u16 kind, flags;
    } transfers[WW_PROBE_BATCH_SIZE];
};

/* Some of the first bytes of a turn, from the CPU's next transfer. */
struct ww_probe_piece {
    struct ww_probe_header header; /* `number` is their count */
    __u64 key;
    __u32 offset, is_answer;
    __u8 bytes[];
};

struct ww_probe_event {
    struct ww_probe_header header;
    __u32 values[4];
    __u64 wide, key;
    char name[32];
};

struct ww_probe_task {
    struct ww_probe_header header;
    char name[16];
    __s32 tid, pid, parent_pid;
    __s32 inner_tid;            /* in its own pid namespace */
    __u32 pid_namespace;        /* the inode of that */
    __s32 local_tid, local_pid; /* in the recorder's; 0 if it is outside */
    __u32 in_kernel;
    __u64 cgroup; /* a key */
};

/* What the task iterator writes for each thread, beside the ww_probe_task in the ring. */
struct ww_probe_listed {
    __s32 tid, unused;
    __u64 held_io; /* the value of a WW_LIMIT_NOTE, or 0 */
    __u64 thread_pointer;
    __u64 registers[WW_PROBE_REGISTERS];
};

struct ww_probe_command {
    struct ww_probe_header header; /* `number` is the size */
    char text[WW_PROBE_COMMAND];
};

struct ww_probe_path {
    struct ww_probe_header header; /* `number` is the size of the text */
    __u64 key;
    __u64 inode;         /* for a file without a folder, its process and descriptor */
    __u64 quota, period; /* a cgroup's, in ns; 0 if it has none */
    __u32 mode;          /* a file's st_mode; 0 for one that the kernel made up */
    __u32 is_whole;      /* the names reach the root */
    char host_name[WW_PROBE_HOST_NAME]; /* of a thread in the cgroup; "" if it is the machine's */
    /* Names from the file's own upwards, each ended by a zero. The last may be cut. */
    char text[2 * WW_PROBE_TEXT];
};

struct ww_probe_socket {
    struct ww_probe_header header;
    __u64 key, inode;
    __u32 network;  /* the inode of its namespace */
    __u32 sequence; /* of a TCP connection's SYN; 0 if unknown */
    __u16 family, type;
    __u8 listens, connected; /* it is this end that connected */
    struct ww_probe_socket_end {
        __u64 inode;
        __u16 port, path_size;
        __u8 address[WW_PROBE_SOCKET_PATH]; /* of IPv4, of IPv6, or a path */
    } local, remote;
};

/* What the iterator over files writes for each TCP connection. */
struct ww_probe_listed_sequence {
    __u32 inode, sequence;
};

struct ww_probe_mechanism {
    struct ww_probe_header header;
    struct ww_noted_mechanism noted;
};

/* The thread has been in a mechanism since then, on a CPU for some of that time. */
struct ww_probe_stretch {
    struct ww_probe_header header;
    struct ww_noted_mechanism noted;
    __u64 since;
    __s32 call;
    __u32 goes_on;
};

struct ww_probe_stack {
    struct ww_probe_header header; /* `number` is the size of `kernel` in bytes */
    __u64 site;                    /* under which to make it known; 0 for not at all */
    __u32 user;                    /* the known stack with its user frames; 0 if chunks follow */
    __u32 has_registers;
    /* With registers. An interpreter's frames are in a chunk of their own, at the address 0. */
    __u32 has_chain, chain_depth;
    __u64 program, thread_pointer;
    __u64 word_below; /* the stack pointer. Chunks do not begin there, as its page may be missing */
    __u64 registers[WW_PROBE_REGISTERS];
    __u64 kernel[WW_PROBE_KERNEL_FRAMES];
};

struct ww_probe_chunk {
    struct ww_probe_header header;
    __u64 address;
    __u8 bytes[WW_PROBE_CHUNK];
};

struct ww_probe_cpu {
    __u64 unsignalled; /* bytes written since the recorder was last woken */
    __u64 throttled_until;
    __u32 lost; /* records since the last that fitted */
    __u8 in_irq, in_softirq, in_timer, in_irq_work;
    /* See kernel/deliveries.h. */
    __u64 first_delivered_at;
    __u8 in_delivery, is_ending_delivery;
    __u8 follows_interrupt; /* one has ended since the last read or write */
    /* See kernel/batches.h. */
    __u8 batch_is_taken, has_dense_transfers;
    __u16 transfers, batched_by_last_record;
    __u64 transfers_counted_at;
    struct ww_probe_batch batch;
    __u64 dropped[WW_DROP_COUNT]; /* since the programs were loaded */
    __u64 stack_window[WW_PROBE_STACK_WINDOW];
    /* The current thread's interpreted frames; see kernel/chains.h. */
    struct ww_chain_frame chain[WW_CHAIN_FRAMES];
    __u64 chain_depth, chain_hash, chain_next;
    __u64 described[WW_PROBE_DESCRIBED][2]; /* the later one is first */
};

#endif
