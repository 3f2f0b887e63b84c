/* Tells from a futex call and the words at its address whether it waits for a lock, and who has it.
 * The eBPF programs and the listing from /proc both ask here. */
#ifndef WW_LIVE_BPF_FUTEX_OWNER_H
#define WW_LIVE_BPF_FUTEX_OWNER_H

#include "live/bpf/records.h"

enum { WW_FUTEX_WORDS = 5 };

struct ww_futex_owner {
    __u32 tid;  /* in the waiter's pid namespace; 0 if the words name none */
    __u32 wait; /* WW_PROBE_ bits */
};

/* `words` begins with the futex word. The layouts are those of glibc on 64-bit machines. */
static inline struct ww_futex_owner ww_futex_owner(__u32 operation, __u32 expected,
                                                   const __u32 words[WW_FUTEX_WORDS])
{
    enum { WAIT = 0, LOCK_PI = 6, WAIT_BITSET = 9, LOCK_PI2 = 13, COMMAND = 0x7f, PRIVATE = 0x80 };
    enum { TID = 0x3fffffff, LARGEST_TID = 1 << 22, CONTENDED = 2, LARGEST_KIND = 1023 };
    __u32 command = operation & COMMAND;
    __u32 shared = operation & PRIVATE ? 0 : WW_PROBE_SHARED_FUTEX;
    if (command == LOCK_PI || command == LOCK_PI2)
        return (struct ww_futex_owner){words[0] & TID, WW_PROBE_FOR_LOCK | shared};
    if (command != WAIT && command != WAIT_BITSET)
        return (struct ww_futex_owner){0, 0};
    /* A mutex has its word, a count, its owner, its users and its kind. Condition variables may
     * wait for the same value, but only through WAIT_BITSET. */
    if (expected == CONTENDED) {
        __u32 owner = words[3] && words[4] <= LARGEST_KIND ? words[2] : 0;
        return (struct ww_futex_owner){
            owner, (command == WAIT ? WW_PROBE_FOR_LOCK : WW_PROBE_IF_HELD) | shared};
    }
    /* A reader-writer lock has two futex words, two of padding, and its writer. */
    if (expected == 3 && !words[2])
        return (struct ww_futex_owner){words[3] ? words[3] : words[4], WW_PROBE_IF_HELD | shared};
    /* A robust mutex has its owner in the word, below the bit that says that somebody waits. */
    if (expected >> 30 == 2 && (expected & TID) == words[2])
        return (struct ww_futex_owner){words[2], WW_PROBE_IF_HELD | shared};
    /* pthread_join waits on the tid that the kernel clears as the thread ends. */
    if (shared && expected && expected < LARGEST_TID)
        return (struct ww_futex_owner){expected, WW_PROBE_IF_JOINED};
    return (struct ww_futex_owner){0, shared};
}

#endif
