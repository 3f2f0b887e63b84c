/* The machine's working state, and what its files share. Nothing outside src/model includes this.
 *
 * A thread and a CPU each have two states. What the machine believes decides how it takes the next
 * event, and is the same in every pass. The `open` interval is what observers are told. The two
 * differ only in a pass with corrections, where `open` already shows a repair that is yet to come.
 */
#ifndef WW_MODEL_MACHINE_PARTS_H
#define WW_MODEL_MACHINE_PARTS_H

#include "model/machine.h"

/* A thread's rarer needs, which are allocated when they arise. */
struct ww_thread_extras {
    /* A finished wait whose reason may still come, with copies of what it points to. */
    struct ww_thread_interval held;
    struct ww_wait_site held_site;
    struct ww_waker held_waker;
    bool holds;
    WW_VEC(struct ww_migration) migrations; /* in the open interval */
};

struct ww_tracked_thread {
    struct ww_thread id; /* first, so that a pointer to it leads here */
    struct ww_thread_interval open;
    uint8_t state;     /* the enum ww_state that the machine believes; WW_EXITED once it ended */
    bool has_site;     /* the open interval began as it left a CPU at `site` */
    bool site_is_next; /* it is still on the CPU, and `site` says where it will leave */
    bool switched_in;  /* the switch that began its slice was recorded */
    bool has_left;     /* a switch has taken it off a CPU */
    bool woken_early;  /* a wake-up came while it was still on the CPU */
    bool queued_blind; /* it was queued on a CPU whose state was not known */
    bool placed;       /* sched_wakeup has said which queue it is in; sched_waking cannot */
    bool newborn;      /* it was born inside the trace, and has not run yet */
    bool exiting;      /* it has begun to exit */
    bool leaving;      /* its life ends when it next leaves the CPU to wait */
    bool killed;       /* for lack of memory */
    int16_t slice_priority; /* on arrival */
    uint16_t waker_cpu;     /* where it was woken, until its first migration; or WW_NO_CPU */
    uint64_t since_event;   /* the number of the event that opened the interval */
    uint64_t serial;        /* of the open interval, among all of the pass */
    int64_t slice_start, slice_delay;
    int64_t last_out;    /* when it last left a CPU, or WW_NONE */
    int64_t migrated_at; /* or WW_NONE */
    struct ww_wait_site site;
    struct ww_current_call call;     /* where system calls are traced */
    struct ww_thread_extras *extras; /* or NULL */
};

struct ww_cpu {
    struct ww_tracked_thread *thread; /* that the machine believes is there; NULL if not known */
    struct ww_cpu_interval open;
    int64_t evidence;        /* the last instant at which its state was certain */
    uint64_t evidence_event; /* and the number of the event that showed that */
    uint64_t loss_event;     /* the number of its latest loss marker, or 0 */
    /* The numbers of its latest switch mismatch, and of the latest after which it went idle. */
    uint64_t mismatch_event, drained_event;
    /* The idle thread's slice is kept here, since all CPUs share that thread. */
    int64_t idle_start, idle_last_out;
    bool idle_switched_in;
    bool hides_threads;  /* a thread ran or was queued here while its state was not known */
    uint8_t depth;       /* of the open interrupts */
    bool active;         /* its state has been known at some time */
    bool deserted;       /* its thread turned up elsewhere, and nothing has happened here since */
    bool seen_switch;    /* since the start or the last loss */
    bool repair_shown;   /* observers were told of the repair that comes next */
    uint8_t shown_depth; /* of the open interrupts, after that repair */
    /* The event that ended an interrupt which may have raised a soft one, and until when that can
     * begin. */
    uint64_t device_exit_event;
    int64_t device_exit_reach;
    /* The latest block request that a thread, and no interrupt, completed here. */
    int64_t completed_at;
    uint32_t completed_device;
    int64_t changed_at; /* when it last took a thread, or entered or left an interrupt */
    struct ww_interrupt interrupts[WW_MAX_INTERRUPT_NESTING];
};

struct ww_open_activity {
    struct ww_activity activity;
    uint64_t begin_event;
};

/* What a pass may need besides the states themselves. */
enum {
    WW_NEEDS_INTERVALS = 1,
    WW_NEEDS_CPU_INTERVALS = 2,
    WW_NEEDS_DETAILS = 4, /* sites and wakers */
    WW_NEEDS_SLICES = 8,
    WW_NEEDS_SWITCHES = 16,
    WW_NEEDS_SERIALS = 32, /* for corrections */
    WW_NEEDS_ALL = 63,
};

enum { WW_RECENT_THREADS = 2048 };

struct ww_machine {
    struct ww_observer observer;
    struct ww_facts *facts;
    struct ww_tasks *tasks;
    struct ww_objects *objects;     /* or NULL */
    const struct ww_stacks *stacks; /* or NULL */
    int64_t now;
    int64_t next_tick;
    int64_t alarm;         /* the time from which an event needs a closer look */
    uint64_t event_number; /* of the event in hand, from 1 */
    uint64_t last_loss_event;
    uint64_t serial;            /* of the latest interval of a thread */
    WW_VEC(struct ww_cpu) cpus; /* may move; as many as facts->cpus once the trace has begun */
    WW_VEC(struct ww_open_activity) activities;
    struct ww_tracked_thread *idle;
    struct ww_map by_tid, by_pid;
    struct ww_map by_activity; /* key to index + 1 */
    /* The id of a block request that is not issued yet, to its thread; the newer entries first. */
    struct ww_map submitters[2];

    WW_VEC(uint8_t) last_transfers; /* by object: its latest read or write, or 0 */

    struct ww_corrections *corrections; /* or NULL */
    size_t next_correction, next_relabel;
    uint64_t correction_event; /* after which the next correction is due, or UINT64_MAX */
    uint64_t relabel_serial;   /* of the next interval that has one, or UINT64_MAX */

    unsigned switch_states; /* a mask of the states in which threads have left a CPU */
    unsigned needs;
    bool seen_waking; /* the trace has the early kind of wake-up, sched_waking */
    bool seen_hard_interrupt;
    bool idle_seen;
    bool wants_wakers, wants_sites;
    bool applying_loss;
    struct ww_tracked_thread stand_in; /* serves for a thread that could not be made */
    struct ww_error *error;
    /* Some of `by_tid`, by the tid's low bits. A place that was never used has the idle thread. */
    struct ww_tracked_thread *recent[WW_RECENT_THREADS];
};

static inline void ww_count_repair(struct ww_machine *machine, enum ww_repair repair)
{
    machine->facts->repairs[repair] += !machine->facts->repairs_are_stated;
}

/* These two accept NULL. */

static inline struct ww_tracked_thread *ww_tracked(struct ww_thread *thread)
{
    return (struct ww_tracked_thread *)thread;
}

static inline struct ww_thread *ww_identity(struct ww_tracked_thread *thread)
{
    return (struct ww_thread *)thread;
}

/* NULL for WW_NO_CPU, and for a CPU that no event has named. */
static inline struct ww_cpu *ww_cpu_numbered(const struct ww_machine *machine, size_t number)
{
    return number < machine->cpus.count ? &machine->cpus.items[number] : NULL;
}

/* For a socket that connected: WW_TRANSFER_WRITE while it awaits a reply, WW_TRANSFER_READ once it
 * has read one, and 0 if neither is known. */
static inline unsigned ww_last_transfer(const struct ww_machine *machine, uint32_t object)
{
    return object < machine->last_transfers.count ? machine->last_transfers.items[object] : 0;
}

/* ---- identity.c ---- */

/* The latest thread to have had this tid, living or not; NULL if there is none. */
static inline struct ww_tracked_thread *ww_thread_find(const struct ww_machine *machine,
                                                       int64_t tid)
{
    return (struct ww_tracked_thread *)(uintptr_t)ww_map_get(&machine->by_tid, (uint64_t)tid);
}

/* A new thread in state unknown, which takes over `tid`. Never NULL. */
struct ww_tracked_thread *ww_thread_create(struct ww_machine *machine, int64_t tid, int64_t start);
/* Makes a thread for a tid that has no living one. */
struct ww_tracked_thread *ww_thread_discover(struct ww_machine *machine, int64_t tid);

/* The latest thread with this tid, made if there is none. */
static inline struct ww_tracked_thread *ww_thread_latest(struct ww_machine *machine, int64_t tid)
{
    struct ww_tracked_thread *thread = ww_thread_find(machine, tid);
    return thread ? thread : ww_thread_discover(machine, tid);
}

/* The living thread with this tid, made if there is none. */
static inline struct ww_tracked_thread *ww_thread_living(struct ww_machine *machine, int64_t tid)
{
    struct ww_tracked_thread *thread = ww_thread_find(machine, tid);
    return thread && thread->state != WW_EXITED ? thread : ww_thread_discover(machine, tid);
}

/* Puts a thread that has no process into the one with this pid, if that is given. */
void ww_thread_join_process(struct ww_machine *machine, struct ww_tracked_thread *thread,
                            int32_t pid);
/* Ends the life of a thread that is on no CPU. */
void ww_thread_end(struct ww_machine *machine, struct ww_tracked_thread *thread);
/* If `tid` can only be the new id of `occupant` after an exec, swaps the ids and returns true. */
bool ww_try_exec_swap(struct ww_machine *machine, struct ww_tracked_thread *occupant, int64_t tid);
/* The living thread that a birth at this instant means: a new one, or one just born. */
struct ww_tracked_thread *ww_thread_birth(struct ww_machine *machine, int64_t tid,
                                          struct ww_tracked_thread *parent);
/* The kinds from WW_EVENT_FORK to WW_EVENT_KILL. `actor` may be NULL. */
void ww_apply_life_event(struct ww_machine *machine, const struct ww_event *event,
                         struct ww_tracked_thread *actor);

/* ---- scheduling.c ---- */

/* Ends the thread's interval at `time`, and opens one in `state`. `waker` may be NULL. */
void ww_thread_enter(struct ww_machine *machine, struct ww_tracked_thread *thread, int64_t time,
                     enum ww_state state, const struct ww_waker *waker);

static inline void ww_thread_queue_on(const struct ww_machine *machine,
                                      struct ww_tracked_thread *thread, uint16_t cpu)
{
    thread->open.cpu = cpu;
    thread->queued_blind = cpu >= machine->cpus.count || !machine->cpus.items[cpu].thread;
}

/* The same for a thread whose interval may have begun before this event. */
static inline void ww_thread_requeue(const struct ww_machine *machine,
                                     struct ww_tracked_thread *thread, uint16_t cpu)
{
    ww_thread_queue_on(machine, thread, cpu);
    if (machine->observer.requeued)
        machine->observer.requeued(machine->observer.context, &thread->id);
}

/* The event's actor, or NULL. Takes the event as evidence of who is on the CPU. */
struct ww_tracked_thread *ww_event_actor(struct ww_machine *machine, struct ww_cpu *cpu,
                                         const struct ww_event *event);
/* Ends a CPU's slice and interval at the end of the trace. */
void ww_cpu_close(struct ww_machine *machine, struct ww_cpu *cpu);

/* In these, `cpu` is NULL for WW_NO_CPU. */
void ww_apply_switch(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event);
void ww_apply_on_cpu(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event);
void ww_apply_wake(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event);
void ww_apply_interrupt(struct ww_machine *machine, struct ww_cpu *cpu,
                        const struct ww_event *event);

/* ---- repairs.c ---- */

/* Changes the state of the thread's open interval, from its start. */
void ww_thread_relabel(struct ww_machine *machine, struct ww_tracked_thread *thread,
                       enum ww_state state);
/* For a queued thread that is woken again or never arrives: makes its interval unknown if it may
 * have run unseen, as on a CPU whose recording had not begun. */
void ww_thread_doubt_queueing(struct ww_machine *machine, struct ww_tracked_thread *thread);
/* For a thread that is woken by sched_waking, which names the CPU on which it last ran. */
void ww_thread_explain_waking(struct ww_machine *machine, struct ww_tracked_thread *thread,
                              uint16_t last_cpu);
/* For a thread that arrives on another CPU than the one that it was queued on. */
void ww_thread_explain_move(struct ww_machine *machine, struct ww_tracked_thread *thread);
/* For a thread that arrives on a CPU although it was not queued, or across a loss. */
void ww_thread_explain_arrival(struct ww_machine *machine, struct ww_tracked_thread *thread);
/* For a thread that is found on an unknown CPU, or on none, with no switch-in. */
void ww_thread_find_running(struct ww_machine *machine, struct ww_cpu *cpu,
                            struct ww_tracked_thread *thread);
/* Takes a thread off its CPU, which becomes unknown: from now if `certain_until_now`, and otherwise
 * from the last evidence. */
void ww_thread_vanish(struct ww_machine *machine, struct ww_tracked_thread *thread,
                      bool certain_until_now);
/* Ends the slice of a thread whose switch-out is not recorded. `cpu` may be NULL. */
void ww_thread_drop(struct ww_machine *machine, const struct ww_cpu *cpu,
                    struct ww_tracked_thread *thread, int64_t time, enum ww_state end_state);
/* Makes a CPU and its thread unknown, from the last evidence. */
void ww_cpu_lose_track(struct ww_machine *machine, struct ww_cpu *cpu);
/* Ends the interrupts above `depth`, whose exits are missing, at the last evidence. */
void ww_cpu_abandon_interrupts(struct ww_machine *machine, struct ww_cpu *cpu, unsigned depth);
/* Ends the interrupts above `depth` at `time`. */
void ww_cpu_unwind(struct ww_machine *machine, struct ww_cpu *cpu, unsigned depth, int64_t time);

enum ww_correction_kind { WW_CORRECT_CPU, WW_CORRECT_INTERRUPT, WW_CORRECT_ACTIVITY };

/* Tells observers now of a repair to a CPU, and leaves what the machine believes as it is. */
void ww_cpu_show_repair(struct ww_machine *machine, struct ww_cpu *cpu,
                        const struct ww_correction *correction);

/* ---- corrections.c ---- */

/* These two do nothing unless the pass gathers corrections. */
void ww_note_correction(struct ww_machine *machine, struct ww_correction correction);
void ww_note_relabel(struct ww_machine *machine, uint64_t serial, enum ww_state state);
/* Shows the corrections that are due, and sets machine->correction_event. */
void ww_corrections_apply(struct ww_machine *machine);
/* The final state of the interval numbered machine->relabel_serial, which it moves on. */
enum ww_state ww_corrections_take_relabel(struct ww_machine *machine);
/* Whether a correction says that the activity which the event in hand begins will never end. */
bool ww_corrections_say_unpaired(const struct ww_machine *machine);
void ww_corrections_complete(struct ww_machine *machine);

/* ---- waits.c ---- */

/* Hands on the thread's finished interval with its migrations, after the one that is held, or holds
 * it until its reason can no longer come. */
void ww_emit_with_extras(struct ww_machine *machine, struct ww_tracked_thread *thread);
/* Copies the system call that the thread is in to the site at which it leaves the CPU. */
void ww_site_take_call(struct ww_machine *machine, struct ww_tracked_thread *thread);
/* Each applies the kind of event in its name. `actor` may be NULL. */
void ww_apply_system_call(struct ww_machine *machine, const struct ww_event *event,
                          struct ww_tracked_thread *actor);
/* Returns false if the site does not apply. */
bool ww_apply_wait_site(struct ww_machine *machine, const struct ww_event *event,
                        struct ww_tracked_thread *actor);
void ww_apply_wait_reason(struct ww_machine *machine, const struct ww_event *event,
                          const struct ww_tracked_thread *actor);
void ww_apply_transfer(struct ww_machine *machine, const struct ww_event *event);
void ww_apply_state(struct ww_machine *machine, const struct ww_event *event);
void ww_apply_pull(struct ww_machine *machine, const struct ww_event *event);
void ww_apply_migrate(struct ww_machine *machine, const struct ww_event *event,
                      struct ww_tracked_thread *actor);

/* ---- fast_path.c ---- */

/* Applies events for as long as they are switches, wake-ups and sites that need no repair and no
 * look at the clock, with the same result as the functions above. Returns the first that is left.
 */
const struct ww_event *ww_apply_fast_path(struct ww_machine *machine, const struct ww_event *event,
                                          const struct ww_event *end, ww_stack *any_stack);

/* ---- waker.c ---- */

/* Who or what a WAKE or REPLY belongs to. `cpu` and `actor` may be NULL. */
struct ww_waker ww_find_waker(const struct ww_machine *machine, const struct ww_cpu *cpu,
                              const struct ww_event *event, const struct ww_thread *actor);

/* ---- activity.c ---- */

void ww_apply_activity(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event,
                       const struct ww_thread *actor);
void ww_activities_close(struct ww_machine *machine);

#endif
