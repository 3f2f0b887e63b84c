/* The moves of threads and CPUs, compiled into both scheduling.c and fast_path.c. */
#ifndef WW_MODEL_MOVES_H
#define WW_MODEL_MOVES_H

#include "model/machine_parts.h"

/* Completes the slice and reports it. `cpu` may be NULL. */
void ww_end_slice(struct ww_machine *machine, const struct ww_cpu *cpu, struct ww_thread *thread,
                  struct ww_slice slice);

WW_HOT void enter(struct ww_machine *machine, struct ww_thread *thread, int64_t time,
                  enum ww_state state, const struct ww_waker *waker)
{
    if (ww_state_in(thread->state, machine->observer.interval_states))
        machine->observer.interval(machine->observer.context, thread, time, state, waker);
    thread->state = (uint8_t)state;
    thread->since = time;
    thread->since_event = machine->event_number;
}

/* Ends the CPU's piece and begins one with `thread`, which is NULL for unknown. */
WW_HOT void occupy(struct ww_machine *machine, struct ww_cpu *cpu, int64_t time,
                   struct ww_thread *thread)
{
    enum ww_cpu_state state = cpu->depth      ? WW_CPU_INTERRUPT
                              : !thread       ? WW_CPU_UNKNOWN
                              : thread->index ? WW_CPU_RUN
                                              : WW_CPU_IDLE;
    if (machine->observer.piece)
        machine->observer.piece(machine->observer.context, cpu, time, state, thread);
    cpu->state = (uint8_t)state;
    cpu->thread = thread;
    cpu->since = time;
    cpu->opens_slice = false;
    cpu->active |= state != WW_CPU_UNKNOWN;
}

WW_HOT void take_as_evidence(struct ww_machine *machine, struct ww_cpu *cpu)
{
    cpu->evidence = machine->now;
    cpu->evidence_event = machine->event_number;
}

WW_HOT void arrive(struct ww_machine *machine, struct ww_cpu *cpu, struct ww_thread *thread,
                   bool seen_in)
{
    if (thread->index) {
        thread->slice_delay = seen_in && ww_state_in(thread->state, WW_QUEUED_STATES)
                                  ? machine->now - thread->since
                                  : WW_NONE;
        thread->cpu = cpu ? cpu->number : WW_NO_CPU;
        enter(machine, thread, machine->now, cpu && cpu->depth ? WW_INTERRUPTED : WW_RUNNING, NULL);
        thread->slice_start = machine->now;
        thread->slice_priority = thread->priority;
        thread->slice_seen_in = seen_in;
        thread->seen = true;
        thread->newborn = thread->woken_early = thread->queued_blind = false;
    } else if (cpu) {
        cpu->idle_start = machine->now;
        cpu->idle_seen_in = seen_in;
        machine->idle_seen = true;
    }
    if (cpu) {
        occupy(machine, cpu, machine->now, thread);
        cpu->opens_slice = seen_in;
        take_as_evidence(machine, cpu);
    }
}

WW_HOT void leave(struct ww_machine *machine, struct ww_cpu *cpu, struct ww_thread *thread,
                  const struct ww_thread *next, const struct ww_event *event, enum ww_state state)
{
    if (event->name)
        thread->name = event->name;
    if (event->change.priority != WW_NO_PRIORITY)
        thread->priority = event->change.priority;
    thread->reason = event->change.reason;
    thread->stack = event->stack;
    thread->wait_flags = event->flags & WW_WAIT_MASK;
    if (machine->observer.slice)
        ww_end_slice(machine, cpu, thread,
                     (struct ww_slice){.next = next,
                                       .end = machine->now,
                                       .end_state = (uint8_t)state,
                                       .letter = event->change.letter,
                                       .complete = true});
    thread->last_out = machine->now;
    thread->left_as = (uint8_t)state;
    if (!thread->index) {
        if (cpu)
            cpu->idle_last_out = machine->now;
    } else if (WW_UNLIKELY(state == WW_EXITED)) {
        ww_thread_end(machine, thread);
    } else if (thread != next) {
        enter(machine, thread, machine->now, state, NULL);
    }
}

#endif
