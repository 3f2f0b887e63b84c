/* Tells from a futex call and the words at its address whether it waits for a lock, and who has it.
 * The eBPF programs and the listing from /proc both ask here.
 *
 * Any program may wait for any value, with any data beside it, and in a pid namespace small numbers
 * are tids. So every word must fit one of glibc's layouts on 64-bit machines. */
#ifndef WW_LIVE_BPF_FUTEX_OWNER_H
#define WW_LIVE_BPF_FUTEX_OWNER_H

#include "live/bpf/records.h"

enum { WW_FUTEX_WORDS = 10, WW_FUTEX_PRIVATE = 0x80 };

struct ww_futex_owner {
    __u32 tid;  /* in the waiter's pid namespace; 0 if the words name none */
    __u32 wait; /* WW_PROBE_ bits */
};

/* An entry of futex_waitv's list. */
struct ww_listed_futex {
    __u64 expected, address;
    __u32 flags, unused;
};

static inline __u32 ww_futex_sharing(__u64 flags)
{
    return flags & WW_FUTEX_PRIVATE ? 0 : WW_PROBE_SHARED_FUTEX;
}

/* Its word, a count of recursions, its owner, its users, its kind, spins, and an empty list. */
static inline __u32 ww_mutex_owner(const __u32 words[WW_FUTEX_WORDS], __u32 shared)
{
    enum { TYPE = 3, RECURSIVE = 1, BETWEEN_PROCESSES = 128, ELISION = 256 | 512, USERS = 1 << 16 };
    __u32 kind = words[4] & ~ELISION;
    int fits = (kind & ~TYPE) == (shared ? BETWEEN_PROCESSES : 0) &&
               !words[1] == ((kind & TYPE) != RECURSIVE) && words[3] && words[3] < USERS &&
               !(words[6] | words[7] | words[8] | words[9]);
    return fits ? words[2] : 0;
}

/* The readers' word, the writers' word, two of padding, the writer, whether it is shared, and more
 * padding. A writer waits on the second. */
static inline __u32 ww_write_lock_owner(const __u32 words[WW_FUTEX_WORDS], __u32 shared)
{
    enum { HELD = 1, AWAITED = 2 };
    if (words[2] | words[6] | words[7] | words[8])
        return 0;
    if (!words[1])
        return words[4] == !!shared && !words[5] ? words[3] : 0;
    return (words[1] & ~AWAITED) == HELD && !words[3] && words[5] == !!shared ? words[4] : 0;
}

/* `arguments` are those of the call, and `words` begins with the futex word. */
static inline struct ww_futex_owner ww_futex_owner(const __u64 arguments[4],
                                                   const __u32 words[WW_FUTEX_WORDS])
{
    enum { WAIT = 0, LOCK_PI = 6, WAIT_BITSET = 9, LOCK_PI2 = 13, COMMAND = 0x7f };
    enum { TID = 0x3fffffff, CONTENDED = 2, WRITE_LOCKED = 3 };
    __u32 command = arguments[1] & COMMAND;
    __u32 expected = (__u32)arguments[2];
    __u32 shared = ww_futex_sharing(arguments[1]);
    __u32 tid = 0;
    if (command == LOCK_PI || command == LOCK_PI2)
        return (struct ww_futex_owner){words[0] & TID, WW_PROBE_FOR_LOCK | shared};
    if (command != WAIT && command != WAIT_BITSET)
        return (struct ww_futex_owner){0, shared};
    /* glibc's mutex uses WAIT_BITSET only with a timeout, and Rust's only without one. */
    if (expected == CONTENDED && (command == WAIT || arguments[3]))
        tid = ww_mutex_owner(words, shared);
    else if (expected == WRITE_LOCKED && command == WAIT_BITSET)
        tid = ww_write_lock_owner(words, shared);
    /* A robust mutex has its owner in the word, below the bit that says that somebody waits. */
    else if (expected >> 30 == 2 && (expected & TID) == words[2])
        tid = words[2];
    return (struct ww_futex_owner){tid, (tid ? WW_PROBE_IF_HELD : 0) | shared};
}

#endif
