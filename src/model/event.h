/* What every reader turns its format into. */
#ifndef WW_MODEL_EVENT_H
#define WW_MODEL_EVENT_H

#include "base/limits.h"
#include "model/interval.h"
#include "model/transfer.h"

/* The time of a listing, such as the threads that already exist, that belongs to no instant.
 * It sorts first and does not begin the trace. */
#define WW_TIMELESS ((int64_t)-1)

/* As the pid of a FORK: the new thread belongs to its creator's process. */
enum { WW_PARENTS_PID = -2 };

/* A CPU number from a file. One past the limit makes the machine refuse the trace. */
static inline uint16_t ww_cpu_number(uint64_t number)
{
    return (uint16_t)WW_MIN(number, (uint64_t)WW_MAX_CPUS);
}

/* A time from a file. One past the limit makes the machine refuse the trace. */
static inline int64_t ww_time_ns(uint64_t ns)
{
    return (int64_t)WW_MIN(ns, (uint64_t)WW_MAX_TIME);
}

/* Each kind names the member of the union that it fills. "The actor" is the event's own `tid`. */
enum ww_event_kind {
    /* change: the actor leaves the CPU and `next_tid` takes it. An actor of WW_NONE is whoever
     * was there; a `next_tid` of WW_NONE leaves the CPU unknown. */
    WW_EVENT_SWITCH,
    /* change: only the arrival of `next_tid`, where the departure before it is not recorded.
     * Its counterpart is a SWITCH to WW_NONE. Both may have WW_NO_CPU. */
    WW_EVENT_ON_CPU,
    WW_EVENT_WAKE,            /* wake: by the actor, unless an interrupt is open or flagged */
    WW_EVENT_INTERRUPT_ENTER, /* interrupt */
    WW_EVENT_INTERRUPT_EXIT,  /* interrupt: ends the innermost one with this `soft` and `number` */
    WW_EVENT_MIGRATE,         /* migrate */
    /* migrate: it leaves the queue of `from`, which only its arrival elsewhere shows. The machine
     * makes these, and exports store them. */
    WW_EVENT_PULL,
    /* site: what the actor will wait on when it next leaves the CPU. See also WW_SITE_LISTED */
    WW_EVENT_WAIT_SITE,
    WW_EVENT_WAIT_REASON, /* task: `name` says where its latest wait was */
    WW_EVENT_SYSTEM_CALL, /* system_call: the actor enters it or, with no name, returns */
    WW_EVENT_STATE,       /* site: the actor, which is on no CPU, is in `state` from now on */
    WW_EVENT_REPLY,       /* reply: an event loop's request is answered. It takes WAKE's flags */
    WW_EVENT_TRANSFER,    /* transfer: on a connection. It takes the WW_TRANSFER_ flags */
    WW_EVENT_ACTIVITY_SUBMIT, /* activity: the actor asks for IO that may be issued later */
    WW_EVENT_ACTIVITY_BEGIN,  /* activity: charged to its submitter, or else to the actor */
    WW_EVENT_ACTIVITY_END,    /* activity: paired by `kind` and `id` */
    WW_EVENT_CPU_OFFLINE,     /* power: the CPU's state is unknown until its next event */

    WW_EVENT_FORK,          /* task: the actor creates it. Repeats before it runs are merged */
    WW_EVENT_EXEC,          /* task: it had `old_tid` until just now */
    WW_EVENT_EXITING,       /* task: it is on its way out; its last switch will say WW_EXITED */
    WW_EVENT_GONE,          /* task: it ends now or, if on a CPU, when it leaves */
    WW_EVENT_PROCESS_START, /* task: `pid` is a new process from now on, called `name` */
    /* The next five describe, and are no evidence of any state. They may be timeless. */
    WW_EVENT_DESCRIBE,        /* task: a name, pid or priority */
    WW_EVENT_TRAITS,          /* traits: how a thread is set up */
    WW_EVENT_PLACEMENT,       /* placement: a thread's cgroup, and whether it is the kernel's */
    WW_EVENT_PROCESS_DETAILS, /* process: its parent and command line */
    WW_EVENT_PROCESS_NAME,    /* task: `pid` is called `name` */
    WW_EVENT_KILL, /* task: killed for memory, by `tid` or by `pid`; the actor caused it */
    /* loss: events of this CPU, or with WW_NO_CPU of all, are missing from here to the next one.
     * Stamp it with the time of the last event before the gap. */
    WW_EVENT_LOSS,

    /* The following change no state, and are only passed on to the observer. */
    WW_EVENT_MESSAGE_SEND,    /* message */
    WW_EVENT_MESSAGE_RECEIVE, /* message */
    WW_EVENT_MESSAGE_FREE,    /* message */
    WW_EVENT_VOUCHER_CREATE,  /* voucher */
    WW_EVENT_VOUCHER_DESTROY, /* voucher */
    WW_EVENT_VOUCHER_ADOPT,   /* voucher */
    WW_EVENT_SPAN_BEGIN,      /* span: an application's marker on the actor; they nest */
    WW_EVENT_SPAN_END,
    WW_EVENT_ASYNC_BEGIN, /* async: a marker of a process's, which any thread may end */
    WW_EVENT_ASYNC_END,
    WW_EVENT_FRAME,      /* frame: one of Android's frame timeline ends */
    WW_EVENT_VSYNC,      /* the display tells applications to draw */
    WW_EVENT_FREQUENCY,  /* power: `value` in kHz */
    WW_EVENT_IDLE_STATE, /* power: `value` is the C-state entered, or WW_NONE on leaving it */
    WW_EVENT_SAMPLE,     /* a profiler found the actor running at `stack` */
    WW_EVENT_THROTTLE,   /* throttle: a cgroup has used up its quota on a CPU */
    WW_EVENT_STEAL,      /* steal: the host ran something else on a virtual CPU */
    WW_EVENT_DROPS,      /* drops: adds to one of the recorder's counters. Always timeless */
    /* goroutine: a wait of its at `stack` is over. The flags are those of model/goroutine_wait.h */
    WW_EVENT_GOROUTINE,
    /* stretch: the actor has been in one of the kernel's mechanisms, and has run in it. One with
     * the same `since` as the last adds the time between the two. Any other replaces those within
     * it */
    WW_EVENT_STRETCH,
};

/* Flags, by the kinds that take them. */
enum {
    /* SWITCH and WAIT_REASON take the WW_WAIT_ bits of this mask. */
    WW_SWITCH_WAIT_FLAGS = 0x77,
    WW_SWITCH_UNCOUNTED = 8, /* derived by the reader: not a switch record of the file */

    /* WAIT_SITE. A listed site is that of a wait under way, in `state`. It counts only for a thread
     * that no event has shown yet or, with WW_SITE_ADDS, adds to the wait that is open. */
    WW_SITE_LISTED = 1,
    WW_SITE_ADDS = 2,

    /* WAKE */
    WW_WAKE_NEW = 1,           /* the first of a thread's life */
    WW_WAKE_LATE = 2,          /* sched_wakeup: ignored once the trace shows the earlier kind */
    WW_WAKE_CONTEXT_KNOWN = 4, /* the next two flags can be relied on, also when clear */
    WW_WAKE_IN_HARD_INTERRUPT = 8,
    WW_WAKE_IN_SOFT_INTERRUPT = 16,
    WW_WAKE_BY_TIMER = 32,  /* the wait timed out */
    WW_WAKE_BY_IO = 64,     /* the waker has just completed a request of the woken thread's */
    WW_WAKE_INFERRED = 128, /* the reader guessed the waker */

    /* GONE */
    WW_GONE_AT_ONCE = 1, /* no switch-out will follow */

    /* PROCESS_NAME */
    WW_PROCESS_OVER = 1, /* it ends now, unless threads of its own are known and say otherwise */

    /* ACTIVITY_SUBMIT, ACTIVITY_BEGIN */
    WW_ACTIVITY_INSTANT = 1, /* no end is recorded */
    WW_ACTIVITY_WRITE = 2,
    WW_ACTIVITY_MAY_BE_RELAYED = 4, /* the actor may be a worker, so an earlier submitter holds */
    WW_ACTIVITY_HAS_DIRTIER = 8,

    /* MESSAGE_SEND, MESSAGE_RECEIVE */
    WW_MESSAGE_HAS_VOUCHER = 1,
    WW_MESSAGE_VOUCHER_REFUSED = 2,
    WW_MESSAGE_ONE_WAY = 4,
    WW_MESSAGE_REPLY = 8,
};

enum ww_argument_kind { WW_ARGUMENT_OTHER, WW_ARGUMENT_DESCRIPTOR, WW_ARGUMENT_FUTEX };

/* A system call that a thread is in. */
struct ww_current_call {
    uint64_t argument; /* the first */
    ww_name name;
    uint8_t argument_kind; /* enum ww_argument_kind */
};

/* Tid 0 is idle, so a reader maps its system's idle threads to 0. Ids that the file does not give
 * are WW_NONE. Priorities are the system's own numbers, or WW_NO_PRIORITY. */
struct ww_event {
    int64_t time;
    /* The actor. With a `cpu`, this claims that the thread was on that CPU, and WW_NONE means
     * whoever was. To name a thread and claim nothing, set WW_NO_CPU. */
    int64_t tid;
    int32_t pid; /* the actor's */
    uint16_t cpu;
    uint8_t kind;
    uint8_t flags;
    ww_name name;   /* the actor's. Except in a SWITCH, it only names a thread that has no name */
    ww_stack stack; /* the actor's */
    union {
        struct {
            int64_t next_tid;
            ww_name next_name;
            ww_name reason; /* why the actor waits, in the system's words */
            int16_t priority, next_priority;
            uint8_t state; /* the enum ww_state in which the actor leaves */
            char letter;   /* the system's letter for that state, or 0 */
        } change;
        struct {
            int64_t tid;
            ww_name name;
            int16_t priority;
            uint16_t cpu;    /* where it is queued */
            uint32_t object; /* the descriptor that ended its poll, or 0 */
            bool by_signal, by_reply;
            bool by_packet; /* the reader knows that, and the machine need not work it out */
        } wake;
        struct {
            int64_t tid; /* the caller */
            int64_t start;
            uint32_t object;
        } reply;
        struct {
            uint32_t object, bytes;
            ww_name label; /* of its turn, if this transfer settles that; else 0 */
            uint8_t kind;  /* enum ww_transfer_kind */
        } transfer;
        struct {
            int32_t holder; /* a tid, or 0 */
            ww_name call;
            uint32_t object, stack_pointer;
            uint32_t flags; /* WW_WAIT_ bits */
            uint8_t state;  /* enum ww_state */
        } site;
        struct ww_current_call system_call;
        struct {
            int64_t tid;
            uint16_t from, to;
        } migrate;
        struct ww_interrupt_id interrupt;
        struct {
            int64_t tid;
            int32_t pid;
            ww_name name;
            int32_t old_tid;
            int16_t priority;
        } task;
        struct {
            int32_t pid, parent_pid; /* the parent is 0 if not known */
            ww_name command;         /* or 0 */
        } process;
        struct {
            int64_t tid;
            uint32_t cgroup;
            bool in_kernel;
        } placement;
        struct {
            int64_t tid;
            struct ww_traits values;
        } traits;
        struct {
            uint64_t id; /* unique among open ones: a request's address, a faulting thread's id */
            union {
                uint64_t bytes;
                int64_t dirtier; /* with WW_ACTIVITY_HAS_DIRTIER: the tid whose pages it writes */
            };
            uint32_t device;
            uint8_t kind; /* enum ww_activity_kind */
        } activity;
        struct {
            uint64_t count; /* 0 if the file does not say */
        } loss;
        struct {
            uint64_t id; /* pairs the send with the receive; reused afterwards */
            uint64_t voucher;
            uint32_t code; /* the Mach message id or binder method */
            uint32_t bits; /* the system's own flags */
        } message;
        struct {
            uint64_t address;
            int64_t tid; /* who adopts it */
        } voucher;
        struct {
            ww_name name;
        } span;
        struct {
            uint64_t id; /* pairs the end with the begin */
            ww_name name;
            int32_t pid;
        } async;
        struct {
            int64_t start;
            uint32_t budget_ns; /* or 0 */
            int32_t pid;
            ww_name layer;     /* 0 for a frame of the whole display */
            uint16_t jank;     /* WW_JANK_ bits */
            uint16_t delay_ms; /* from when it should have begun until `start` */
        } frame;
        struct {
            int64_t value;
            uint16_t cpu; /* which can differ from the CPU that logged it */
        } power;
        struct {
            int64_t until; /* the quota's next refill */
            uint32_t cgroup;
            uint16_t cpu;
        } throttle;
        struct {
            int64_t ns, since; /* how much the host took, between `since` and the event */
            uint16_t cpu;
        } steal;
        struct {
            uint64_t count;
            uint8_t kind; /* enum ww_drop */
        } drops;
        struct {
            int64_t since;
            int32_t pid;
            uint32_t id, holder;
            ww_stack holders_stack;
        } goroutine;
        struct {
            int64_t since;
            int32_t holder; /* a tid, or 0 */
            ww_name call;
            uint32_t object; /* a WW_OBJECT_MECHANISM */
            uint8_t goes_on;
        } stretch;
    };
};

/* Makes it an event with no actor, names or flags. Readers build frequent events directly in the
 * stream, because copying one that was just written field by field stalls the processor. */
static inline struct ww_event *ww_event_reset(struct ww_event *event, enum ww_event_kind kind,
                                              int64_t time, uint16_t cpu)
{
    memset(event, 0, sizeof *event);
    event->time = time;
    event->tid = event->pid = WW_NONE;
    event->cpu = cpu;
    event->kind = (uint8_t)kind;
    return event;
}

static inline struct ww_event ww_event_at(enum ww_event_kind kind, int64_t time, uint16_t cpu)
{
    struct ww_event event;
    return *ww_event_reset(&event, kind, time, cpu);
}

/* Makes it a WAKE about which nothing more is known than the thread and its CPU. */
static inline void ww_event_make_wake(struct ww_event *event)
{
    event->kind = WW_EVENT_WAKE;
    event->wake.object = 0;
    event->wake.by_signal = event->wake.by_reply = event->wake.by_packet = false;
}

/* Fills `task`, with no old tid or priority. */
static inline void ww_event_set_task(struct ww_event *event, int64_t tid, int32_t pid, ww_name name)
{
    event->task.tid = tid;
    event->task.pid = pid;
    event->task.name = name;
    event->task.old_tid = WW_NONE;
    event->task.priority = WW_NO_PRIORITY;
}

/* Makes the event a fault of the actor's whose end is not recorded. */
static inline void ww_event_set_instant_fault(struct ww_event *event)
{
    event->kind = WW_EVENT_ACTIVITY_BEGIN;
    event->flags = WW_ACTIVITY_INSTANT;
    event->activity.kind = WW_ACTIVITY_FAULT;
    event->activity.id = event->activity.bytes = event->activity.device = 0;
}

#endif
