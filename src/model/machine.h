/* The one state machine. It is fed ordered events, in batches of any size, and hands each finished
 * interval to an observer. It owns identity, every state and every repair, and knows no format and
 * no operating system. Its working state is private. docs/model.md has the rules.
 *
 * Every pass over the same events gives the same intervals. Some repairs reach back in time: a
 * switch can show that a CPU's state had been unknown since the event before. An observer that
 * looks at open intervals, at ticks, would then have to take back what it saw. For such an observer
 * one pass gathers those repairs as corrections, and the next pass shows each from its start. */
#ifndef WW_MODEL_MACHINE_H
#define WW_MODEL_MACHINE_H

#include "model/event.h"
#include "model/facts.h"
#include "model/tables.h"

struct ww_machine;

#define WW_NO_TICK INT64_MAX

/* Each callback is optional, and reports failure with ww_machine_fail. */
struct ww_observer {
    void *context;
    /* Before the first event that has a time; facts->start is known. Returns the time of the first
     * tick, or WW_NO_TICK. */
    int64_t (*begin)(void *context);
    /* Time has reached the tick, and no event at that instant has been applied. Returns the time of
     * the next tick, which must be later. */
    int64_t (*tick)(void *context, int64_t time);

    /* Without `wants_details`, it is only called for the states in `interval_states`. */
    void (*interval)(void *context, const struct ww_thread_interval *interval);
    unsigned interval_states;
    /* Asks for sites, wakers and migrations. A blocked interval then comes just before the thread's
     * next one, since some kernels give its reason after its wake-up. */
    bool wants_details;
    void (*cpu_interval)(void *context, const struct ww_cpu_interval *interval);
    void (*slice)(void *context, const struct ww_slice *slice);
    void (*switched)(void *context, const struct ww_switch *change);
    /* A thread's life begins inside the trace, in this state. */
    void (*birth)(void *context, const struct ww_thread *thread, enum ww_state state);
    /* Each wake-up, also of a thread that was not waiting. */
    void (*wake)(void *context, const struct ww_thread *thread, const struct ww_waker *waker);
    /* `actor` may be NULL. */
    void (*migrate)(void *context, const struct ww_thread *thread, const struct ww_event *event,
                    const struct ww_thread *actor);
    /* The thread's open interval may have been given another CPU. */
    void (*requeued)(void *context, const struct ww_thread *thread);
    void (*interrupt)(void *context, const struct ww_interrupt *interrupt);
    void (*activity)(void *context, const struct ww_activity *activity);
    /* An activity begins. In a pass with corrections, each of these comes to `activity` later. */
    void (*activity_begins)(void *context, const struct ww_activity *activity);
    void (*call)(void *context, const struct ww_call *call);
    /* Once for each victim. */
    void (*kill)(void *context, const struct ww_kill *kill);
    /* Each event that has a time, once it is applied, apart from switches, wake-ups and
     * interrupts. `actor` may be NULL. */
    void (*other)(void *context, const struct ww_event *event, const struct ww_thread *actor);
    /* The trace is over, and the intervals that are still open follow. */
    void (*closing)(void *context);
    /* After every interval has been closed. */
    void (*end)(void *context);
};

/* The repairs that reach back. A zeroed one is empty. */
struct ww_corrections {
    WW_VEC(struct ww_relabel {
        uint64_t serial; /* of the interval */
        uint32_t order;  /* the last for one interval holds */
        uint8_t state;
    })
    relabels;
    WW_VEC(struct ww_correction {
        uint64_t after_event;
        uint64_t subject; /* a CPU's number, or an activity's key */
        uint8_t kind;     /* enum ww_correction_kind */
        uint8_t depth;    /* of the interrupts that stay open */
    })
    list;
    bool complete; /* false while a pass gathers them; the pass sets it */
};

void ww_corrections_clear(struct ww_corrections *corrections);

/* `facts` holds what the reader declares, and gets the machine's counts. `tasks` must be empty, and
 * gets the threads and processes. `tables` has the stacks, and gets the objects that system calls
 * name. `corrections` is gathered or, if complete, used. Those two may be NULL.
 * `*machine` needs ww_machine_destroy even on failure. */
struct ww_error *ww_machine_create(struct ww_facts *facts, struct ww_tasks *tasks,
                                   struct ww_tables *tables, const struct ww_observer *observer,
                                   struct ww_corrections *corrections, struct ww_machine **machine);
/* Accepts NULL. */
void ww_machine_destroy(struct ww_machine *machine);

/* Begins the trace earlier than its first event. Does nothing once it has begun. */
void ww_machine_begin(struct ww_machine *machine, int64_t time);
struct ww_error *ww_machine_feed(struct ww_machine *machine, const struct ww_event *events,
                                 size_t count);
/* Ends the trace at `time` or its last event, whichever is later, and closes all intervals. */
struct ww_error *ww_machine_finish(struct ww_machine *machine, int64_t time);

/* Makes the feeding call return `error`, unless there already is one. NULL does nothing. */
void ww_machine_fail(struct ww_machine *machine, struct ww_error *error);

/* ---- For observers, while a pass runs ---- */

/* The time of the event in hand. It is later than the event's own if that came out of order. */
int64_t ww_machine_now(const struct ww_machine *machine);
/* The latest thread to have had this tid, living or not; NULL if there is none. */
const struct ww_thread *ww_machine_thread(const struct ww_machine *machine, int64_t tid);

/* The intervals that have not ended. Their `end` and what follows it mean nothing yet, and their
 * state is final only in a pass with corrections. */
const struct ww_thread_interval *ww_thread_open_interval(const struct ww_thread *thread);
/* NULL unless its open interval began as it left a CPU, and the observer wants details or slices.
 */
const struct ww_wait_site *ww_thread_open_site(const struct ww_thread *thread);
/* These three give NULL past the last. `depth` is 0 for the outermost interrupt. */
const struct ww_cpu_interval *ww_machine_open_cpu(const struct ww_machine *machine, size_t cpu);
const struct ww_interrupt *ww_machine_open_interrupt(const struct ww_machine *machine, size_t cpu,
                                                     size_t depth);

/* Whether the CPU's state has been known at some time. It stays valid after the pass. */
bool ww_machine_saw_cpu(const struct ww_machine *machine, size_t cpu);

#endif
