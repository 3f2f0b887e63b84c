/* The kinds of wait, and the one table of the rules that give a wait its kind. The enum, the JSON
 * key `rule` and the table in docs/why.md all come from it, and each rule fires in a test. */
#ifndef WW_EXPLAIN_ROLE_RULES_H
#define WW_EXPLAIN_ROLE_RULES_H

#include <stdbool.h>
#include <stdint.h>

enum ww_wait_kind {
    /* These hold a thread up. */
    WW_KIND_CPU,
    WW_KIND_DISK,
    WW_KIND_KERNEL, /* any other uninterruptible wait */
    WW_KIND_LOCK,
    WW_KIND_ROOM, /* a full pipe or socket */
    WW_KIND_STOPPED,
    WW_KIND_CALL,
    WW_KIND_THREAD,  /* for another thread, in the middle of its own work */
    WW_KIND_STARVED, /* for work from a producer that is always busy */
    WW_KIND_SPAN,    /* any other wait inside a request or a marked piece of work */

    WW_KIND_UNCLASSED,
    /* These do not. */
    WW_KIND_TIMER,
    WW_KIND_CHILD,
    WW_KIND_IDLE,
    WW_KIND_COUNT
};

static inline bool ww_kind_holds_up(enum ww_wait_kind kind)
{
    return kind < WW_KIND_UNCLASSED;
}

/* "cpu", "disk", "lock"... */
const char *ww_wait_kind_name(enum ww_wait_kind kind);

enum ww_confidence {
    WW_RECORDED, /* the wait's own facts say so */
    WW_INFERRED, /* from its site, its request, or the threads that it waited for */
    WW_GUESSED,  /* in a trace that does not say where threads wait */
};

/* X(constant, key, kind, confidence, when it applies) */
/* clang-format off */
#define WW_RULE_LIST(X) \
    X(CPU_QUEUE, "cpu_queue", CPU, RECORDED, "the thread is in a CPU's queue") \
    X(DISK, "disk", DISK, RECORDED, "the system counts it as IO, or a disk ended it") \
    X(UNINTERRUPTIBLE, "uninterruptible", KERNEL, RECORDED, "any other wait in state D, or in one of the kernel's mechanisms") \
    X(LOCK, "lock", LOCK, RECORDED, "the lock's owner, function or marker is known") \
    X(FULL, "full", ROOM, RECORDED, "it writes to a full pipe, socket or terminal") \
    X(STOPPED, "stopped", STOPPED, RECORDED, "a signal or a debugger stopped it") \
    X(CALL, "call", CALL, RECORDED, "it has asked on a socket that it connected, or through binder") \
    X(TIMER, "timer", TIMER, RECORDED, "its own timer ends it") \
    X(CHILD, "child", CHILD, RECORDED, "it waits for the end of a child or a thread") \
    X(KNOWN_IDLE, "known_idle", IDLE, RECORDED, "its state, system call, function or socket is one for awaiting work") \
    X(IN_MARKER, "in_marker", SPAN, RECORDED, "it lies inside a frame or another marker") \
    X(IN_REQUEST, "in_request", THREAD, INFERRED, "it waits for another thread while it serves a request") \
    X(SLEEP_IN_REQUEST, "sleep_in_request", SPAN, INFERRED, "it waits in any other way while it serves one") \
    X(REST_OF_REPLY, "rest_of_reply", CALL, INFERRED, "it reads on while the server is still writing one reply") \
    X(HELD_BACK, "held_back", CALL, INFERRED, "data came after about 40 ms while its sender slept: Nagle's algorithm") \
    X(PARKED, "parked", IDLE, INFERRED, "the call is a long poll: its server rests until other work or a timer answers it") \
    X(ONE_WAY, "one_way", IDLE, INFERRED, "what it sent on that socket gets no answers") \
    X(GUARDS_POOL, "guards_pool", IDLE, INFERRED, "the thread ahead of it awaits work, where this one will wait next") \
    X(NOBODY_ASKED, "nobody_asked", IDLE, INFERRED, "the threads that end the site's waits were at rest themselves") \
    X(AWAITS_WORK, "awaits_work", IDLE, INFERRED, "the site is the thread's only or usual one, or requests follow it") \
    X(MID_WORK, "mid_work", THREAD, INFERRED, "the site is a rare one, a lock that its wakers share, or follows a hand-over of work") \
    X(STARVED, "starved", STARVED, INFERRED, "it awaits work from a producer that hardly ever rests") \
    X(GUESSED_IDLE, "guessed_idle", IDLE, GUESSED, "the thread hardly works, only ever blocks, or is outside Android's markers") \
    X(GUESSED_LATE, "guessed_late", THREAD, GUESSED, "it mostly sleeps on a timer, and this sleep outlasted all of those") \
    X(GUESSED_WAKER, "guessed_waker", THREAD, GUESSED, "its waker was busy, and is one that it works with") \
    X(GUESSED_CALL, "guessed_call", CALL, GUESSED, "a packet ends it, from a busy thread that it had just woken") \
    X(UNSETTLED, "unsettled", UNCLASSED, INFERRED, "no other rule applies")
/* clang-format on */

#define WW_AS_RULE(constant, key, kind, confidence, when) WW_RULE_##constant,
/* WW_NO_RULE is no result: it says that one step of the classing leaves the wait open. */
enum ww_rule { WW_NO_RULE, WW_RULE_LIST(WW_AS_RULE) WW_RULE_COUNT };

extern const struct ww_rule_row {
    const char *key; /* NULL for WW_NO_RULE, whose kind is WW_KIND_UNCLASSED */
    const char *when;
    uint8_t kind;       /* enum ww_wait_kind */
    uint8_t confidence; /* enum ww_confidence */
} ww_rules[WW_RULE_COUNT];

static inline bool ww_rule_holds_up(enum ww_rule rule)
{
    return ww_kind_holds_up(ww_rules[rule].kind);
}

#endif
