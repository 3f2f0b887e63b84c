/* The one state machine. It is fed ordered events, in pieces of any size, and tells an observer
 * of each interval as it ends. It owns identity, every state and every repair, and knows no format
 * and no operating system. docs/model.md has the rules. */
#ifndef WW_MODEL_MACHINE_H
#define WW_MODEL_MACHINE_H

#include "model/event.h"
#include "model/facts.h"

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

struct ww_process {
    uint32_t index; /* in machine->processes */
    int32_t pid;
    ww_name name; /* 0 where the leader's name stands for it */
    uint32_t living_threads;
    bool killed;
    struct ww_thread *leader; /* the thread whose tid is the pid, or NULL */
    int64_t start, end;       /* `end` is WW_NONE while it lives */
};

/* Threads and processes keep their address for the machine's life. Indices are dense, and the
 * same in every pass over a trace. Thread 0 is idle, which has no intervals. */
struct ww_thread {
    int64_t tid;
    int64_t since;        /* the start of the open interval */
    uint64_t since_event; /* and the number of the event that opened it */
    uint32_t index;
    ww_name name;
    ww_name reason, stack; /* with which it last left a CPU */
    uint16_t cpu;          /* where it runs, is queued, or last ran */
    int16_t priority;
    int16_t slice_priority; /* on arrival */
    uint8_t state;          /* enum ww_state; WW_EXITED once it has ended */
    uint8_t wait_flags;     /* WW_WAIT_ bits, with which it last left a CPU */
    uint8_t left_as;        /* the state in which it did */
    bool seen;              /* it took part in an event, as against only being listed */
    bool slice_seen_in, woken_early;
    bool queued_blind; /* on a CPU whose state was not known then */
    bool newborn;      /* it was born inside the trace, and has not run yet */
    bool born;         /* inside the trace */
    bool exiting, leaving, killed;
    int64_t slice_start, slice_delay, last_out;
    int64_t migrated_at;
    uint64_t foreseen_until;    /* the event that showed what hindsight has applied already */
    struct ww_process *process; /* NULL if the trace does not say */
    struct ww_thread *parent;   /* its creator, or NULL */
    int64_t start, end;         /* `end` stays WW_NONE if it outlives the trace */
    struct ww_traits traits;
};

enum ww_cpu_state { WW_CPU_UNKNOWN, WW_CPU_RUN, WW_CPU_IDLE, WW_CPU_INTERRUPT };

struct ww_open_interrupt {
    struct ww_interrupt_id id;
    int64_t start;
    uint32_t device; /* of the request that it completed */
    bool completed_io;
};

struct ww_cpu {
    struct ww_thread *thread; /* NULL while unknown */
    int64_t since;            /* the start of the open piece */
    int64_t evidence;         /* the last instant at which its state was certain */
    uint64_t evidence_event, loss_event, foreseen_until;
    int64_t idle_start, idle_last_out;
    uint16_t number;
    uint8_t state; /* enum ww_cpu_state */
    uint8_t depth;
    bool active; /* its state has been known at some time */
    bool idle_seen_in;
    bool deserted;    /* its thread turned up elsewhere, and nothing has happened here since */
    bool seen_switch; /* since the start or the last loss */
    bool opens_slice; /* the open piece began with a switch-in */
    struct ww_open_interrupt interrupts[WW_MAX_INTERRUPT_NESTING];
};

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
    ww_name stack;
    ww_name interrupt; /* the innermost one's name */
    uint32_t device;
    uint16_t cpu;
    uint8_t kind; /* enum ww_waker_kind */
    bool has_device;
    bool inferred;
};

/* One stay on a CPU. The thread still has the state in which it ran, but its `reason`, `stack`
 * and `wait_flags` are already those with which it leaves. */
struct ww_slice {
    const struct ww_thread *thread; /* idle too */
    const struct ww_thread *next;   /* or NULL */
    int64_t start, end;
    int64_t delay; /* queued before it; WW_NONE if not known */
    int64_t wait;  /* since its previous slice; WW_NONE if not known */
    uint16_t cpu;
    uint8_t end_state;
    char letter;
    bool complete; /* both switches are in the trace */
};

/* An IO request, fault or stretch of memory pressure. */
struct ww_activity {
    const struct ww_thread *thread; /* or NULL */
    int64_t start, end;             /* `end` is WW_NONE while it is open */
    uint64_t id, bytes;
    uint64_t begin_event;
    uint32_t device;
    uint8_t kind; /* enum ww_activity_kind */
    uint8_t flags;
};

struct ww_machine;

/* Each callback is optional, and reports failure with ww_machine_fail. Intervals and pieces may be
 * empty. Those of one thread or CPU come in order and leave no gap. */
struct ww_observer {
    void *context;
    /* Before the first event that has a time; facts->start is known. */
    void (*begin)(void *context, struct ww_machine *machine);
    /* Time has reached machine->next_tick; no event at that instant has been applied yet. The
     * callback must move next_tick on. */
    void (*tick)(void *context, int64_t time);

    /* The thread's open interval, [thread->since, end) in thread->state, is over. `next` follows,
     * or WW_EXITED at the end of its life or of the trace. `waker` is
     * NULL unless a wake-up ended it. Only called for the states in `interval_states`. */
    void (*interval)(void *context, const struct ww_thread *thread, int64_t end, enum ww_state next,
                     const struct ww_waker *waker);
    unsigned interval_states;
    bool wants_wakers; /* without it `waker` is always NULL, which saves time */
    /* The CPU's open piece, [cpu->since, end) in cpu->state with cpu->thread, is over. `end` is
     * machine->now, except at a repair that reaches back. */
    void (*piece)(void *context, const struct ww_cpu *cpu, int64_t end, enum ww_cpu_state next,
                  const struct ww_thread *next_thread);
    void (*slice)(void *context, const struct ww_slice *slice);
    /* After a switch. Either thread is NULL if it is not known. */
    void (*change)(void *context, uint16_t cpu, const struct ww_thread *previous,
                   const struct ww_thread *next);
    /* Each wake-up, also of a thread that was not waiting. */
    void (*wake)(void *context, const struct ww_thread *thread, const struct ww_waker *waker);
    /* Before thread->cpu changes. `actor` may be NULL. */
    void (*migrate)(void *context, const struct ww_thread *thread, const struct ww_event *event,
                    const struct ww_thread *actor);
    /* A late explanation of the thread's latest wait, whose interval may have ended already. */
    void (*wait_reason)(void *context, const struct ww_thread *thread, ww_name reason,
                        unsigned wait_flags);
    /* The CPU's innermost interrupt is over. */
    void (*interrupt)(void *context, const struct ww_cpu *cpu,
                      const struct ww_open_interrupt *interrupt, int64_t end);
    void (*activity)(void *context, const struct ww_activity *activity);
    /* Once for each victim. One of `thread` and `process` may be NULL, and so may `actor`. */
    void (*kill)(void *context, const struct ww_thread *thread, const struct ww_process *process,
                 const struct ww_thread *actor);
    /* Losses, messages, vouchers, spans and power. `actor` may be NULL. */
    void (*other)(void *context, const struct ww_event *event, const struct ww_thread *actor);
    /* After every interval has been closed. */
    void (*end)(void *context);
};

/* Some repairs reach back: a switch can show that a CPU's state had been unknown since the event
 * before. A pass notes them here, and a later pass over the same events makes each on time, so
 * that an observer which sweeps through time never has to take anything back. */
struct ww_corrections {
    WW_VEC(struct ww_correction {
        uint64_t after_event, shown_by_event;
        uint64_t subject;
        uint8_t kind;
        uint8_t state;
    })
    list;
    bool complete; /* false while it is being gathered */
};

struct ww_machine {
    struct ww_observer observer;
    struct ww_facts *facts;
    const struct ww_names *names;
    int64_t now;
    int64_t next_tick;
    int64_t alarm; /* the time from which an event needs a closer look */
    uint64_t event_number;
    uint64_t last_loss_event;
    WW_VEC(struct ww_thread *) threads;
    WW_VEC(struct ww_process *) processes;
    WW_VEC(struct ww_cpu) cpus; /* may move; as many as facts->cpus once the trace has begun */
    WW_VEC(struct ww_activity) activities; /* the open ones */
    struct ww_thread *idle;
    bool finishing; /* the intervals now ending are cut off by the end of the trace */

    struct ww_map by_tid, by_pid, by_activity;
    struct ww_arena arena;
    struct ww_corrections *corrections;
    size_t next_correction;
    uint64_t correction_event;
    unsigned switch_states; /* in which threads have left a CPU */
    bool seen_early_kind_of_wake, idle_seen, wants_wakers;
    struct ww_thread stand_in; /* takes the place of a thread that could not be made */
    struct ww_error *error;
};

/* `facts` holds what the reader declares, and gets the machine's counts. `hindsight` may be NULL.
 * The machine needs ww_machine_deinit even if this fails. */
struct ww_error *ww_machine_init(struct ww_machine *machine, struct ww_facts *facts,
                                 const struct ww_names *names, const struct ww_observer *observer,
                                 struct ww_corrections *corrections);
void ww_machine_deinit(struct ww_machine *machine);

/* Begins the trace earlier than its first event. Does nothing once it has begun. */
void ww_machine_begin(struct ww_machine *machine, int64_t time);
struct ww_error *ww_machine_feed(struct ww_machine *machine, const struct ww_event *events,
                                 size_t count);
/* Ends the trace at `time` or its last event, whichever is later, and closes all intervals. */
struct ww_error *ww_machine_finish(struct ww_machine *machine, int64_t time);

/* Makes the feeding call return `error`, unless there already is one. NULL does nothing. */
void ww_machine_fail(struct ww_machine *machine, struct ww_error *error);

/* The latest thread to have had this tid, living or not; NULL if there is none. */
static inline struct ww_thread *ww_machine_thread(const struct ww_machine *machine, int64_t tid)
{
    return (struct ww_thread *)(uintptr_t)ww_map_get(&machine->by_tid, (uint64_t)tid);
}

/* Whether its open interval began as it left a CPU, so that `reason` and `stack` belong to that. */
static inline bool ww_thread_just_left(const struct ww_thread *thread)
{
    return thread->since == thread->last_out && !ww_state_in(thread->state, WW_ON_CPU_STATES);
}

static inline int32_t ww_thread_pid(const struct ww_thread *thread)
{
    return thread->process ? thread->process->pid : WW_NONE;
}

/* The end of its life within the trace, once that has been fed whole. */
static inline int64_t ww_thread_end_time(const struct ww_facts *facts,
                                         const struct ww_thread *thread)
{
    return thread->end == WW_NONE ? facts->end : thread->end;
}

/* NULL for a NULL process, or one with no name. */
const char *ww_process_name(const struct ww_names *names, const struct ww_process *process);
/* Its own name, or else its process's, or else NULL. */
const char *ww_thread_name(const struct ww_names *names, const struct ww_thread *thread);

#endif
