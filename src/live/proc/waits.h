/* What a thread waits on right now, from /proc. No thread is stopped for this. It takes the right
 * to trace the thread, and without that gives only its state. */
#ifndef WW_LIVE_PROC_WAITS_H
#define WW_LIVE_PROC_WAITS_H

#include "live/proc/call_classes.h"
#include "live/proc/descriptions.h"
#include "live/proc/owners.h"
#include "live/proc/sockets.h"
#include "symbol/unwind.h"

struct ww_live_wait {
    char state;          /* the kernel's letter; 0 if the thread is gone */
    int32_t call;        /* negative if it is in none, or that is not known */
    int32_t holder;      /* of the lock; the child; or who is at the other end */
    uint64_t peer_inode; /* of that end, if the wait is held up by it */
    uint64_t device;     /* of the file, or the block device that it is */
    uint32_t flags;      /* WW_WAIT_ bits */
    bool has_object;
    struct ww_description object;
    uint64_t stack_pointer, instruction; /* 0 if not known */
    uint64_t arguments[6];
};

/* It keeps lists of sockets and locks, so it serves one moment. Ids are those of this /proc. */
struct ww_wait_reader {
    int proc;
    struct ww_spaces *spaces; /* names variables; its `names` also holds those of the calls */
    /* For the identity of what belongs to one process: its pid as the caller counts. */
    int32_t pid_in_kernel;
    bool finds_peers; /* which takes a look at every process */

    struct ww_system_calls calls;
    struct ww_live_sockets sockets;
    struct ww_live_owners owners;
    struct ww_map lock_holders;   /* by waiting process and inode */
    struct ww_map thread_records; /* tids, by process and the page of glibc's record */
    bool locks_listed;
};

void ww_wait_reader_init(struct ww_wait_reader *reader, int proc, struct ww_spaces *spaces);
void ww_wait_reader_deinit(struct ww_wait_reader *reader);

void ww_read_live_wait(struct ww_wait_reader *reader, int32_t pid, int32_t tid,
                       struct ww_live_wait *wait);

/* Copies what can be read of a thread's memory, and returns the size of that. */
size_t ww_read_live_memory(int32_t tid, uint64_t address, void *to, size_t size);
/* Fills in the registers that /proc shows of the wait: the stack and instruction pointers. */
void ww_set_wait_registers(struct ww_user_stack *stack, const struct ww_live_wait *wait);

#ifdef __aarch64__
enum { WW_NATIVE_MACHINE = WW_ARM64, WW_NATIVE_SP = WW_ARM64_SP, WW_NATIVE_PC = WW_ARM64_PC };
#else
enum { WW_NATIVE_MACHINE = WW_X86_64, WW_NATIVE_SP = WW_X86_64_SP, WW_NATIVE_PC = WW_X86_64_PC };
#endif

#endif
