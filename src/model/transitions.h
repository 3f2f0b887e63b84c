/* The transitions of threads and CPUs, which the fast path and the slow one both compile in.
 *
 * `needs` is a constant with at least the bits of machine->needs. Work for any other is left out.
 */
#ifndef WW_MODEL_TRANSITIONS_H
#define WW_MODEL_TRANSITIONS_H

#include "model/machine_parts.h"

/* Fills in what `slice` lacks, and reports it. `cpu` may be NULL. */
WW_HOT void ww_end_slice(struct ww_machine *machine, const struct ww_cpu *cpu,
                         struct ww_tracked_thread *thread, struct ww_slice slice)
{
    static const struct ww_wait_site nowhere;
    bool is_idle = cpu && !thread->id.index;
    bool switched_in = is_idle ? cpu->idle_switched_in : thread->switched_in;
    int64_t last_out = is_idle ? cpu->idle_last_out : thread->last_out;
    slice.thread = &thread->id;
    slice.site = slice.complete ? &thread->site : &nowhere;
    slice.cpu = is_idle ? cpu->open.cpu : thread->open.cpu;
    slice.start = is_idle ? cpu->idle_start : thread->slice_start;
    slice.delay = is_idle ? WW_NONE : thread->slice_delay;
    slice.wait = switched_in && last_out != WW_NONE ? slice.start - last_out : WW_NONE;
    slice.migrated_at = thread->migrated_at;
    slice.start_priority = thread->slice_priority;
    slice.ended_by_loss = machine->applying_loss;
    slice.complete &= switched_in;
    machine->observer.slice(machine->observer.context, &slice);
}

/* Numbers a new interval, and returns the state that observers are to see for it. */
WW_HOT enum ww_state number_interval(struct ww_machine *machine, struct ww_tracked_thread *thread,
                                     enum ww_state state, unsigned needs)
{
    thread->since_event = machine->event_number;
    thread->state = (uint8_t)state;
    if (!(needs & WW_NEEDS_SERIALS))
        return state;
    thread->serial = ++machine->serial;
    return WW_UNLIKELY(machine->serial == machine->relabel_serial)
               ? ww_corrections_take_relabel(machine)
               : state;
}

/* Linux gives a reason for uninterruptible waits, among which are an idle kernel thread's. */
WW_HOT bool reason_may_follow(const struct ww_thread_interval *interval)
{
    return interval->waker && interval->site && !interval->site->reason &&
           (interval->state == WW_BLOCKED || (interval->site->flags & WW_WAIT_FOR_WORK));
}

WW_HOT void emit_with_details(struct ww_machine *machine, struct ww_tracked_thread *thread,
                              const struct ww_waker *waker)
{
    struct ww_thread_interval *open = &thread->open;
    const struct ww_thread_extras *extras = thread->extras;
    open->site = thread->has_site ? &thread->site : NULL;
    open->waker = waker;
    open->migration_count = 0;
    thread->waker_cpu = waker ? waker->cpu : WW_NO_CPU;
    if (WW_UNLIKELY(reason_may_follow(open) ||
                    (extras && (extras->holds || extras->migrations.count))))
        ww_emit_with_extras(machine, thread);
    else
        machine->observer.interval(machine->observer.context, open);
}

/* Ends the thread's interval at `time`, and opens one in `state`. `waker` may be NULL. */
WW_HOT void enter(struct ww_machine *machine, struct ww_tracked_thread *thread, int64_t time,
                  enum ww_state state, const struct ww_waker *waker, unsigned needs)
{
    struct ww_thread_interval *open = &thread->open;
    enum ww_state shown = number_interval(machine, thread, state, needs);
    if ((needs & WW_NEEDS_INTERVALS) &&
        ww_state_in(open->state, machine->observer.interval_states)) {
        open->end = time;
        open->next = (uint8_t)shown;
        open->priority = thread->id.priority;
        if ((needs & WW_NEEDS_DETAILS) && machine->observer.wants_details)
            emit_with_details(machine, thread, waker);
        else
            machine->observer.interval(machine->observer.context, open);
    }
    open->state = (uint8_t)shown;
    open->start = time;
    thread->has_site = false;
}

/* Ends the CPU's interval at `time`, and opens one with `thread`, which is NULL for unknown. */
WW_HOT void occupy(struct ww_machine *machine, struct ww_cpu *cpu, int64_t time,
                   struct ww_tracked_thread *thread, bool switched_in, unsigned needs)
{
    struct ww_cpu_interval *open = &cpu->open;
    enum ww_cpu_state state = cpu->depth         ? WW_CPU_INTERRUPT
                              : !thread          ? WW_CPU_UNKNOWN
                              : thread->id.index ? WW_CPU_RUN
                                                 : WW_CPU_IDLE;
    if ((needs & WW_NEEDS_CPU_INTERVALS) && machine->observer.cpu_interval) {
        open->end = time;
        open->next = (uint8_t)state;
        open->next_thread = ww_identity(thread);
        open->ends_at_switch = switched_in;
        machine->observer.cpu_interval(machine->observer.context, open);
    }
    cpu->thread = thread;
    cpu->changed_at = time;
    cpu->active |= state != WW_CPU_UNKNOWN;
    open->thread = ww_identity(thread);
    open->state = (uint8_t)state;
    open->start = time;
    open->begins_at_switch = switched_in;
}

/* Notes that the CPU's state is certain at this instant. */
WW_HOT void take_as_evidence(struct ww_machine *machine, struct ww_cpu *cpu)
{
    cpu->evidence = machine->now;
    cpu->evidence_event = machine->event_number;
}

/* Puts the thread on the CPU, which may be NULL. `switched_in` says that a switch shows it. */
WW_HOT void arrive(struct ww_machine *machine, struct ww_cpu *cpu, struct ww_tracked_thread *thread,
                   bool switched_in, unsigned needs)
{
    if (thread->id.index) {
        if (needs & WW_NEEDS_SLICES) {
            thread->slice_delay = switched_in && ww_state_in(thread->state, WW_QUEUED_STATES)
                                      ? machine->now - thread->open.start
                                      : WW_NONE;
            thread->slice_start = machine->now;
            thread->slice_priority = thread->id.priority;
            thread->switched_in = switched_in;
        }
        thread->open.cpu = cpu ? cpu->open.cpu : WW_NO_CPU;
        enter(machine, thread, machine->now, cpu && cpu->depth ? WW_INTERRUPTED : WW_RUNNING, NULL,
              needs);
        thread->id.seen = true;
        thread->newborn = thread->woken_early = thread->queued_blind = thread->placed = false;
    } else if (cpu) {
        if (needs & WW_NEEDS_SLICES) {
            cpu->idle_start = machine->now;
            cpu->idle_switched_in = switched_in;
        }
        machine->idle_seen = true;
        cpu->drained_event = cpu->mismatch_event;
    }
    if (cpu) {
        occupy(machine, cpu, machine->now, thread, switched_in, needs);
        take_as_evidence(machine, cpu);
    }
}

/* Joins what the switch says of the site with what earlier events said. */
WW_HOT void complete_site(struct ww_machine *machine, struct ww_tracked_thread *thread,
                          const struct ww_event *event, enum ww_state state)
{
    struct ww_wait_site *site = &thread->site;
    if (!thread->site_is_next || !ww_state_in(state, WW_WAITING_STATES))
        *site = (struct ww_wait_site){0};
    thread->site_is_next = false;
    site->reason = event->change.reason ? event->change.reason : site->reason;
    site->stack = event->stack ? event->stack : site->stack;
    site->flags |= event->flags & WW_SWITCH_WAIT_FLAGS;
    if (WW_UNLIKELY(thread->call.name) && !site->call && ww_state_in(state, WW_WAITING_STATES))
        ww_site_take_call(machine, thread);
}

/* Takes the thread off the CPU, which may be NULL, at a switch to `next`. */
WW_HOT void leave(struct ww_machine *machine, struct ww_cpu *cpu, struct ww_tracked_thread *thread,
                  struct ww_tracked_thread *next, const struct ww_event *event, enum ww_state state,
                  unsigned needs)
{
    if (event->name)
        thread->id.name = event->name;
    if (event->change.priority != WW_NO_PRIORITY)
        thread->id.priority = event->change.priority;
    if ((needs & (WW_NEEDS_SLICES | WW_NEEDS_DETAILS)) && machine->wants_sites)
        complete_site(machine, thread, event, state);
    if ((needs & WW_NEEDS_SLICES) && machine->observer.slice)
        ww_end_slice(machine, cpu, thread,
                     (struct ww_slice){.next = ww_identity(next),
                                       .end = machine->now,
                                       .end_state = (uint8_t)state,
                                       .letter = event->change.letter,
                                       .complete = true});
    if (needs & WW_NEEDS_SLICES)
        thread->last_out = machine->now;
    thread->has_left = true;
    if (!thread->id.index) {
        if (cpu && (needs & WW_NEEDS_SLICES))
            cpu->idle_last_out = machine->now;
    } else if (WW_UNLIKELY(state == WW_EXITED)) {
        ww_thread_end(machine, thread);
    } else if (thread != next) {
        enter(machine, thread, machine->now, state, NULL, needs);
        thread->has_site = true;
    }
}

/* Whether the thread's arrival on this CPU says something about the time before it. */
WW_HOT bool comes_from_afar(const struct ww_tracked_thread *thread, uint16_t cpu)
{
    return (thread->placed | thread->queued_blind) && thread->open.cpu != cpu;
}

WW_HOT void report_switch(struct ww_machine *machine, uint16_t cpu,
                          struct ww_tracked_thread *previous, enum ww_state state,
                          struct ww_tracked_thread *next)
{
    if (machine->observer.switched)
        machine->observer.switched(machine->observer.context,
                                   &(struct ww_switch){machine->now, ww_identity(previous),
                                                       ww_identity(next), cpu, (uint8_t)state});
}

/* Takes what a wake-up says about the woken thread's name and priority. */
WW_HOT void learn_from_wake(struct ww_tracked_thread *thread, const struct ww_event *event)
{
    if (event->wake.name)
        thread->id.name = event->wake.name;
    if (event->wake.priority != WW_NO_PRIORITY)
        thread->id.priority = event->wake.priority;
}

#endif
