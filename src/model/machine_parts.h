/* What the files of the machine share. Nothing outside src/model includes this. */
#ifndef WW_MODEL_MACHINE_PARTS_H
#define WW_MODEL_MACHINE_PARTS_H

#include "model/machine.h"

static inline void ww_count_repair(struct ww_machine *machine, enum ww_repair repair)
{
    machine->facts->repairs[repair]++;
}

/* ---- identity.c ---- */

/* A new thread in state unknown, which takes over `tid`. Never NULL. */
struct ww_thread *ww_thread_create(struct ww_machine *machine, int64_t tid, int64_t start);
/* Makes a thread for a tid that has no living one. */
struct ww_thread *ww_thread_discover(struct ww_machine *machine, int64_t tid);

/* The living thread with this tid, made if need be. */
static inline struct ww_thread *ww_thread_living(struct ww_machine *machine, int64_t tid)
{
    struct ww_thread *thread = ww_machine_thread(machine, tid);
    return thread && thread->state != WW_EXITED ? thread : ww_thread_discover(machine, tid);
}

/* Puts a thread that has no process into the one with this pid, if that is given. */
void ww_thread_join_process(struct ww_machine *machine, struct ww_thread *thread, int32_t pid);
/* Ends the life of a thread that is on no CPU. */
void ww_thread_end(struct ww_machine *machine, struct ww_thread *thread);
/* If `tid` can only be the new id of `occupant` after an exec, swaps the ids and returns true. */
bool ww_try_exec_swap(struct ww_machine *machine, struct ww_thread *occupant, int64_t tid);
/* The living thread that a birth at this instant means: a new one, or one just born. */
struct ww_thread *ww_thread_birth(struct ww_machine *machine, int64_t tid,
                                  struct ww_thread *parent);
/* FORK, EXEC, EXITING, GONE, DESCRIBE, PROCESS_START, PROCESS_NAME and KILL. */
void ww_apply_life_event(struct ww_machine *machine, const struct ww_event *event,
                         struct ww_thread *actor);

/* ---- scheduling.c ---- */

void ww_thread_enter(struct ww_machine *machine, struct ww_thread *thread, int64_t time,
                     enum ww_state state, const struct ww_waker *waker);
static inline void ww_thread_queue_on(const struct ww_machine *machine, struct ww_thread *thread,
                                      uint16_t cpu)
{
    thread->cpu = cpu;
    thread->queued_blind = cpu >= machine->cpus.count ||
                           (!machine->cpus.items[cpu].thread &&
                            machine->event_number >= machine->cpus.items[cpu].foreseen_until);
}

/* For a queued thread that is woken again or never arrives: makes its interval unknown if it may
 * have run unseen, as on a CPU whose recording had not begun. */
void ww_thread_doubt_queueing(struct ww_machine *machine, struct ww_thread *thread);
/* Takes a thread off its CPU, which becomes unknown, as from the last evidence or from now. */
void ww_thread_vanish(struct ww_machine *machine, struct ww_thread *thread, bool certain_until_now);
/* Makes a CPU and its thread unknown, as from the last evidence. */
void ww_cpu_lose_track(struct ww_machine *machine, struct ww_cpu *cpu);
/* Ends a CPU's slice and piece at the end of the trace. */
void ww_cpu_close(struct ww_machine *machine, struct ww_cpu *cpu);
/* Ends the interrupts above `depth`. */
void ww_cpu_unwind(struct ww_machine *machine, struct ww_cpu *cpu, unsigned depth, int64_t time);
/* The event's actor, or NULL. Takes the event as evidence of who is on the CPU. */
struct ww_thread *ww_event_actor(struct ww_machine *machine, struct ww_cpu *cpu,
                                 const struct ww_event *event);

/* `cpu` is NULL for WW_NO_CPU. */
void ww_apply_switch(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event);
void ww_apply_on_cpu(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event);
void ww_apply_wake(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event);
void ww_apply_interrupt(struct ww_machine *machine, struct ww_cpu *cpu,
                        const struct ww_event *event);

/* ---- fast_path.c ---- */

/* Applies events for as long as they are switches and wake-ups that need no repair and no look at
 * the clock, with the same result as the functions above. Returns the first that is left. */
const struct ww_event *ww_apply_fast_path(struct ww_machine *machine, const struct ww_event *event,
                                          const struct ww_event *end, ww_name *any_stack);

/* ---- waker.c ---- */

/* `cpu` and `actor` may be NULL. */
struct ww_waker ww_find_waker(const struct ww_machine *machine, const struct ww_cpu *cpu,
                              const struct ww_event *event, const struct ww_thread *actor);

/* ---- activity.c ---- */

void ww_apply_activity(struct ww_machine *machine, struct ww_cpu *cpu,
                       const struct ww_event *event);
/* Forgets the open activity with this key, if there is one. */
void ww_activity_forget(struct ww_machine *machine, uint64_t key);
void ww_activities_close(struct ww_machine *machine);

/* ---- corrections.c ---- */

enum ww_correction_kind {
    WW_CORRECT_CPU,
    WW_CORRECT_INTERRUPT,
    WW_CORRECT_THREAD,
    WW_CORRECT_ACTIVITY
};

void ww_corrections_note(struct ww_machine *machine, enum ww_correction_kind kind,
                         uint64_t after_event, uint64_t subject, unsigned state);
/* Makes the corrections that are due, and sets machine->correction_event. */
void ww_corrections_apply(struct ww_machine *machine);
void ww_corrections_complete(struct ww_machine *machine);

#endif
