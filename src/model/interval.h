/* The finished records that the machine hands out. Every report is made from these, so all agree.
 *
 * A record is valid during the callback that gets it. Times are nanoseconds on the trace's clock;
 * a start is included and an end is not. */
#ifndef WW_MODEL_INTERVAL_H
#define WW_MODEL_INTERVAL_H

#include "model/stacks.h"
#include "model/tasks.h"

enum { WW_STATE_COUNT = WW_EXITED };

#define WW_STATE_BIT(state) (1U << (state))
#define WW_ON_CPU_STATES (WW_STATE_BIT(WW_RUNNING) | WW_STATE_BIT(WW_INTERRUPTED))
#define WW_QUEUED_STATES (WW_STATE_BIT(WW_RUNNABLE) | WW_STATE_BIT(WW_PREEMPTED))
#define WW_WAITING_STATES \
    (WW_STATE_BIT(WW_SLEEPING) | WW_STATE_BIT(WW_BLOCKED) | WW_STATE_BIT(WW_STOPPED))
#define WW_ALL_STATES (WW_STATE_BIT(WW_STATE_COUNT) - 1)

static inline bool ww_state_in(unsigned state, unsigned states)
{
    return states >> state & 1;
}

/* What the system says about a wait. Recordings and exports store these bits. */
enum {
    WW_WAIT_FOR_WORK = 1,    /* an idle kernel thread or pool worker, or a thread not yet started */
    WW_WAIT_FOR_IO = 2,      /* the system counts it as a wait for a disk */
    WW_WAIT_FOR_TIMER = 4,   /* the thread asked to sleep for a time */
    WW_WAIT_NOT_FOR_IO = 16, /* the system says that it is no wait for a disk */
    WW_WAIT_IN_USER_MODE = 32,    /* Windows says on whose behalf a thread waits */
    WW_WAIT_IN_KERNEL_MODE = 64,  /* the same */
    WW_WAIT_FOR_LOCK = 0x100,     /* the object is a mutex, a reader-writer lock or a file lock */
    WW_WAIT_FOR_REPLY = 0x200,    /* it has sent on a socket that it connected, and got no answer */
    WW_WAIT_FOR_ROOM = 0x400,     /* it writes to a pipe or socket that is full */
    WW_WAIT_AMONG_OTHERS = 0x800, /* the object is one of several descriptors that it polls */
    WW_WAIT_BEGAN_EARLIER = 0x1000, /* before the recording did */
    WW_WAIT_DEADLOCKED = 0x2000,    /* the recorder saw its holders lead round in a circle */
};

/* Where a thread left the CPU, and what it then waited on. Zero stands for "not recorded". */
struct ww_wait_site {
    ww_name reason;  /* in the system's words: a kernel function, or Windows' wait reason */
    ww_name call;    /* the system call, or "page fault" */
    ww_stack stack;  /* kernel frames first */
    uint32_t object; /* in ww_objects */
    uint32_t holder; /* the index of the thread that has the object, or that is waited for */
    /* The low half of the user stack pointer. It tells a thread's sites apart without a stack. */
    uint32_t stack_pointer;
    uint32_t flags; /* WW_WAIT_ bits */
};

/* The recorded system call, or else the one that the stack shows; 0 if neither. */
static inline ww_name ww_site_call(const struct ww_stacks *stacks, const struct ww_wait_site *site)
{
    return site->call ? site->call : ww_stack_call(stacks, site->stack);
}

enum ww_waker_kind {
    WW_WAKER_NONE,
    WW_WAKER_THREAD,
    WW_WAKER_TIMER,
    WW_WAKER_IO,
    WW_WAKER_INTERRUPT
};

/* "thread", "timer", "io" or "interrupt"; NULL for WW_WAKER_NONE. */
const char *ww_waker_name(enum ww_waker_kind kind);

/* What ended a wait. */
struct ww_waker {
    const struct ww_thread *thread; /* only for WW_WAKER_THREAD */
    /* For a softirq that only the context flags show: the thread that it ran on, idle too. */
    const struct ww_thread *softirq_on;
    ww_stack stack;      /* the waker's */
    ww_name interrupt;   /* the innermost interrupt in which it happened, or 0 */
    uint32_t device;     /* with `has_device`: the disk that completed a request */
    uint32_t object;     /* the descriptor that ended a poll, or 0 */
    uint16_t cpu;        /* on which it happened */
    uint16_t target_cpu; /* on which the woken thread is queued, or WW_NO_CPU */
    uint8_t kind;        /* enum ww_waker_kind */
    bool has_device;
    bool ends_wait; /* false for a wake-up of a thread that was running or queued already */
    bool inferred;  /* the trace does not prove who or what it was */
    bool signal;    /* it was a signal */
    bool packet;    /* it was a packet that `thread` sent */
    bool reply;     /* it was the answer to a request on `object` */
};

/* A thread moved to another CPU's queue. */
struct ww_migration {
    int64_t time;
    uint16_t from;
};

/* One state of one thread. A thread's intervals come in order and leave no gap; one may be empty.
 */
struct ww_thread_interval {
    const struct ww_thread *thread;
    int64_t start, end;
    uint8_t state; /* enum ww_state */
    /* The state that follows; WW_EXITED at the end of the thread or the trace. Only in a pass with
     * corrections is it final: otherwise a repair may yet change the next interval's state. */
    uint8_t next;
    uint16_t cpu;     /* where it ran, was queued last, or last ran; may be WW_NO_CPU */
    int16_t priority; /* at its end */
    bool open;        /* the trace ended first, so its length is a lower bound */

    /* The rest is filled only for an observer that sets `wants_details`. */
    uint32_t migration_count;
    const struct ww_migration *migrations; /* while it was queued, in time order */
    const struct ww_wait_site *site;       /* NULL unless it began as the thread left a CPU */
    const struct ww_waker *waker;          /* NULL unless a wake-up ended it */
};

/* The interval's site; an empty one if it has none. */
static inline const struct ww_wait_site *ww_interval_site(const struct ww_thread_interval *interval)
{
    static const struct ww_wait_site nowhere;
    return interval->site ? interval->site : &nowhere;
}

/* The descriptor that ended a poll, or else the object that the wait began on. */
static inline uint32_t ww_interval_object(const struct ww_thread_interval *interval)
{
    return interval->waker && interval->waker->object ? interval->waker->object
                                                      : ww_interval_site(interval)->object;
}

/* The CPU that it ran or was queued on; WW_NO_CPU in other states. */
static inline uint16_t ww_interval_cpu(const struct ww_thread_interval *interval)
{
    return ww_state_in(interval->state, WW_ON_CPU_STATES | WW_QUEUED_STATES) ? interval->cpu
                                                                             : WW_NO_CPU;
}

enum ww_cpu_state { WW_CPU_UNKNOWN, WW_CPU_RUN, WW_CPU_IDLE, WW_CPU_INTERRUPT };

/* One state of one CPU. A CPU's intervals come in order and leave no gap; one may be empty. */
struct ww_cpu_interval {
    const struct ww_thread *thread;      /* on the CPU, idle too; NULL if not known */
    const struct ww_thread *next_thread; /* that of the interval which follows */
    int64_t start, end;
    uint16_t cpu;
    uint8_t state, next;   /* enum ww_cpu_state */
    bool begins_at_switch; /* a recorded switch brought `thread` in at `start` */
    bool ends_at_switch;   /* a recorded switch brings `next_thread` in at `end` */
};

/* A thread's time on a CPU from one switch to the next, interrupts included. */
struct ww_slice {
    const struct ww_thread *thread;  /* idle too */
    const struct ww_thread *next;    /* the thread that took the CPU, or NULL */
    const struct ww_wait_site *site; /* where it left; never NULL */
    int64_t start, end;
    int64_t delay;       /* how long it was queued before; WW_NONE if not known */
    int64_t wait;        /* since its previous slice; WW_NONE if not known */
    int64_t migrated_at; /* the thread's latest migration, or WW_NONE */
    uint16_t cpu;
    int16_t start_priority;
    uint8_t end_state; /* enum ww_state */
    char letter;       /* the system's letter for that state, or 0 */
    bool complete;     /* both switches are in the trace */
    bool ended_by_loss;
};

/* A switch on a CPU. */
struct ww_switch {
    int64_t time;
    const struct ww_thread *previous, *next; /* either is NULL if it is not known */
    uint16_t cpu;
    uint8_t previous_state; /* the enum ww_state in which `previous` left */
};

enum ww_interrupt_source { WW_SOURCE_OTHER, WW_SOURCE_TIMER, WW_SOURCE_DISK, WW_SOURCE_NETWORK };

/* The number of a timer's callback, which counts as an interrupt unless it runs in a timer's. */
enum { WW_TIMER_CALLBACK = 0x7fff0001 };

struct ww_interrupt_id {
    uint32_t number;
    ww_name name;
    uint8_t source; /* enum ww_interrupt_source */
    bool soft;      /* a softirq or DPC */
};

struct ww_interrupt {
    struct ww_interrupt_id id;
    int64_t start, end; /* `end` is set when it is over */
    uint32_t device;    /* with `completed_io`: the disk */
    uint16_t cpu;
    uint8_t depth;     /* how many others it interrupted */
    bool completed_io; /* it completed a block request */
    bool after_device; /* it is a soft one raised by a device's hard one, or by a timer */
    bool in_callback;  /* it is a timer's, and has called a timer that has yet to return */
};

enum ww_activity_kind { WW_ACTIVITY_IO, WW_ACTIVITY_FAULT, WW_ACTIVITY_PRESSURE };

/* An IO request, a page fault or a period of memory reclaim. */
struct ww_activity {
    const struct ww_thread *thread; /* that submitted or suffered it, or NULL */
    int64_t start, end;             /* `end` is WW_NONE while it is open */
    uint64_t id, bytes;
    uint32_t device;
    uint8_t kind;  /* enum ww_activity_kind */
    uint8_t flags; /* WW_ACTIVITY_ bits */
};

/* A request and its reply, where the caller did not block for that reply alone: an event loop's. */
struct ww_call {
    const struct ww_thread *thread; /* the caller */
    int64_t start, end;
    struct ww_waker replier; /* its `object` is the socket */
};

/* SurfaceFlinger's verdicts on a frame, by its own numbers. */
enum {
    WW_JANK_COMPOSITOR_SCHEDULING = 0x2,
    WW_JANK_DISPLAY = 0x8,
    WW_JANK_COMPOSITOR_CPU = 0x10,
    WW_JANK_COMPOSITOR_GPU = 0x20,
    WW_JANK_APPLICATION = 0x40,
    WW_JANK_DROPPED = 0x400,
};

/* A kill for lack of memory. One of `thread` and `process` may be NULL, and so may `actor`. */
struct ww_kill {
    int64_t time;
    const struct ww_thread *thread, *actor;
    const struct ww_process *process;
};

#endif
