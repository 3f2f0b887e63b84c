/* What is known about a trace as a whole. */
#ifndef WW_MODEL_FACTS_H
#define WW_MODEL_FACTS_H

#include "model/drops.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a trace holds. X(constant, key in `info`) */
#define WW_RECORDED_LIST(X) \
    X(SWITCHES, "switches") \
    X(PREEMPTIONS, "preemptions") /* a switch says whether the thread could still run */ \
    X(WAIT_STATES, "wait_states") /* and tells sleeping from blocked */ \
    X(WAKEUPS, "wakeups") \
    X(MIGRATIONS, "migrations") \
    X(IDLE, "idle") \
    X(INTERRUPTS, "interrupts") \
    X(STACKS, "stacks") \
    X(IO, "io") \
    X(FAULTS, "faults") \
    X(FAULT_TIMES, "fault_times") \
    X(MEMORY_PRESSURE, "memory_pressure") \
    X(KILLS, "kills") \
    X(MESSAGES, "messages") \
    X(SPANS, "spans") \
    X(FREQUENCY, "frequency") \
    X(IDLE_STATES, "idle_states") \
    X(CALLS, "calls")     /* the system call of each wait */ \
    X(OBJECTS, "objects") /* what each wait is on */ \
    X(SAMPLES, "samples") /* the stacks of running threads */ \
    X(CGROUPS, "cgroups") /* each thread's cgroup, and when it is throttled */ \
    X(STEAL, "steal") \
    X(FRAMES, "frames")     /* Android's frame timeline, or its vsync */ \
    X(REQUESTS, "requests") /* the reads and writes of connections */

#define WW_AS_BIT_NUMBER(constant, key) WW_RECORDED_BIT_##constant,
enum { WW_RECORDED_LIST(WW_AS_BIT_NUMBER) WW_RECORDED_COUNT };
#define WW_AS_MASK(constant, key) WW_RECORDED_##constant = 1 << WW_RECORDED_BIT_##constant,
enum { WW_RECORDED_LIST(WW_AS_MASK) };

/* The oddities that were mended. Exports store them in this order. X(constant, key in `info`) */
#define WW_REPAIR_LIST(X) \
    X(LOSS, "loss_gaps")                          /* a CPU became unknown at a loss marker */ \
    X(WRONG_THREAD, "switch_mismatches")          /* another thread left a CPU than had arrived */ \
    X(TWO_CPUS, "threads_on_two_cpus")            /* a thread arrived while on another CPU */ \
    X(MISSED_WAKEUP, "missed_wakeups")            /* a waiting thread ran with no wake-up */ \
    X(EARLY_WAKEUP, "early_wakeups")              /* a wake-up overtook its switch-out */ \
    X(MISSED_EXIT, "missed_exits")                /* an id was born again while alive */ \
    X(OPEN_INTERRUPT, "unfinished_interrupts")    /* an entry had no exit */ \
    X(UNPAIRED_ACTIVITY, "unpaired_io_or_faults") /* a begin had no end */ \
    X(LATE_EVENT, "events_out_of_order")          /* moved forward to the time already reached */

#define WW_AS_REPAIR(constant, key) WW_REPAIR_##constant,
enum ww_repair { WW_REPAIR_LIST(WW_AS_REPAIR) WW_REPAIR_COUNT };

enum { WW_MAX_DETAILS = 12 };

/* The reader fills the first group; the machine adds to `cpus` and `recorded`, and fills the
 * second. Strings are static or live in the trace's name pool. */
struct ww_facts {
    const char *format;
    const char *os;     /* "linux", "android", "windows", "darwin"; NULL if not known */
    const char *advice; /* the command that records context switches on that system */
    unsigned cpus;      /* 0 if not known */
    unsigned recorded;  /* WW_RECORDED_ bits. Declare what was enabled even if it never fired */
    bool declared;      /* `cpus` and `recorded` were complete before the first event */
    bool partial;       /* only some threads were traced, so a CPU's silence proves nothing */
    bool sampled;       /* the recorder was told to keep only some of the switches */
    bool states_are_explicit;   /* an export states each repair, so none is made again */
    bool repairs_are_stated;    /* it also gives the counts of its source, so none is counted */
    bool higher_priority_wins;  /* false on Linux, where 0 is the most urgent */
    int32_t recorder_pid;       /* of the program that made the recording; 0 if not known */
    bool has_device_interrupts; /* they were recorded, even if none came */
    /* Further keys for `info`: the kernel's release, what had to be inferred... */
    struct ww_detail {
        const char *key, *text;
    } details[WW_MAX_DETAILS];

    int64_t start, end;  /* WW_NONE in a trace without events */
    bool has_switches;   /* some event moved a thread on or off a CPU, even if none is counted */
    bool misses_cpus;    /* threads ran on a CPU of which the trace holds no event */
    bool guesses_wakers; /* some wake-up does not say whether it came from an interrupt */
    bool has_reasons;    /* some wait has its sched_blocked_reason */
    uint64_t events, switches;
    uint64_t lost_events; /* a reader may add what it cannot place in time */
    uint64_t repairs[WW_REPAIR_COUNT];
    /* How many of the switch mismatches expected a thread that has never been seen to leave. */
    uint64_t untraced_runs;
    struct ww_drop_count {
        uint64_t count;
        bool is_counted; /* the recorder had this counter */
    } drops[WW_DROP_COUNT];
};

/* Whether sampling has left switches out. At a low rate of events it keeps all. */
static inline bool ww_facts_miss_switches(const struct ww_facts *facts)
{
    return facts->sampled && facts->repairs[WW_REPAIR_WRONG_THREAD];
}

/* How many of the switch mismatches leave only one thread's own time unknown. */
uint64_t ww_facts_harmless_mismatches(const struct ww_facts *facts);

/* Text does not say which system it is from, but only Android has binder, or logs its vsync. */
bool ww_facts_are_androids(const struct ww_facts *facts);

/* Its key in `info` and in recordings. */
const char *ww_drop_key(enum ww_drop drop);

/* The counter with this key; WW_DROP_COUNT if only a later version knows it. */
enum ww_drop ww_drop_with_key(const void *key, size_t length);

/* Sets or replaces a detail; NULL text changes nothing. */
void ww_facts_detail(struct ww_facts *facts, const char *key, const char *text);

/* Whether the priority is that of one of Linux's real-time or deadline threads. */
bool ww_facts_is_real_time(const struct ww_facts *facts, int priority);

/* Whether a thread of priority `a` outranks one of `b`; false if either is not known. */
bool ww_facts_outranks(const struct ww_facts *facts, int a, int b);

#endif
