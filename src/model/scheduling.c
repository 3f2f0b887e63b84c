/* The states of threads and CPUs: switches, wake-ups and interrupts. */
#include "model/transitions.h"

void ww_thread_enter(struct ww_machine *machine, struct ww_tracked_thread *thread, int64_t time,
                     enum ww_state state, const struct ww_waker *waker)
{
    enter(machine, thread, time, state, waker, WW_NEEDS_ALL);
}

void ww_cpu_close(struct ww_machine *machine, struct ww_cpu *cpu)
{
    for (; cpu->depth; cpu->depth--) {
        cpu->interrupts[cpu->depth - 1].end = machine->now;
        if (machine->observer.interrupt)
            machine->observer.interrupt(machine->observer.context,
                                        &cpu->interrupts[cpu->depth - 1]);
    }
    if (cpu->thread)
        ww_thread_drop(machine, cpu, cpu->thread, machine->now, WW_RUNNING);
    occupy(machine, cpu, machine->now, NULL, false, WW_NEEDS_ALL);
}

WW_HOT void learn_from(struct ww_machine *machine, struct ww_tracked_thread *actor,
                       const struct ww_event *event)
{
    if (WW_UNLIKELY(!actor->id.process) && actor->id.index && event->pid >= 0)
        ww_thread_join_process(machine, actor, event->pid);
}

static struct ww_tracked_thread *find_actor(struct ww_machine *machine, struct ww_cpu *cpu,
                                            const struct ww_event *event)
{
    if (cpu && cpu->thread && ww_try_exec_swap(machine, cpu->thread, event->tid)) {
        take_as_evidence(machine, cpu);
        return cpu->thread;
    }
    struct ww_tracked_thread *actor = ww_thread_latest(machine, event->tid);
    /* Only a switch may contradict what is known, since recorders turn their events on and off
     * one after another. */
    if (cpu && !cpu->thread &&
        !ww_state_in(actor->state, WW_ON_CPU_STATES | WW_STATE_BIT(WW_EXITED)))
        ww_thread_find_running(machine, cpu, actor);
    return actor;
}

WW_HOT struct ww_tracked_thread *actor_of(struct ww_machine *machine, struct ww_cpu *cpu,
                                          const struct ww_event *event)
{
    struct ww_tracked_thread *actor = cpu ? cpu->thread : NULL;
    if (event->tid < 0)
        return actor;
    if (actor && actor->id.tid == event->tid)
        take_as_evidence(machine, cpu);
    else
        actor = find_actor(machine, cpu, event);
    if (WW_UNLIKELY(!actor->id.name))
        actor->id.name = event->name;
    learn_from(machine, actor, event);
    return actor;
}

struct ww_tracked_thread *ww_event_actor(struct ww_machine *machine, struct ww_cpu *cpu,
                                         const struct ww_event *event)
{
    return actor_of(machine, cpu, event);
}

static void contradict(struct ww_machine *machine, struct ww_cpu *cpu)
{
    if (cpu->thread && cpu->seen_switch && !machine->facts->repairs_are_stated) {
        ww_count_repair(machine, WW_REPAIR_WRONG_THREAD);
        machine->facts->untraced_runs += cpu->thread->id.index && !cpu->thread->has_left;
        cpu->mismatch_event = machine->event_number;
    }
    ww_cpu_lose_track(machine, cpu);
}

/* The thread that leaves, where it is not the one that was expected. */
static struct ww_tracked_thread *find_leaver(struct ww_machine *machine, struct ww_cpu *cpu,
                                             int64_t tid)
{
    if (cpu && cpu->thread && ww_try_exec_swap(machine, cpu->thread, tid))
        return cpu->thread;
    if (cpu)
        contradict(machine, cpu);
    struct ww_tracked_thread *thread = ww_thread_living(machine, tid);
    if (cpu || !ww_state_in(thread->state, WW_ON_CPU_STATES) || thread->open.cpu != WW_NO_CPU)
        ww_thread_find_running(machine, cpu, thread);
    return thread;
}

WW_HOT struct ww_tracked_thread *meet_next(struct ww_machine *machine, const struct ww_event *event,
                                           const struct ww_tracked_thread *leaver)
{
    if (WW_UNLIKELY(event->change.next_tid < 0))
        return NULL;
    struct ww_tracked_thread *next =
        event->change.next_tid ? ww_thread_living(machine, event->change.next_tid) : machine->idle;
    if (event->change.next_name)
        next->id.name = event->change.next_name;
    if (next->id.index && next != leaver &&
        WW_UNLIKELY(!ww_state_in(next->state, WW_QUEUED_STATES) ||
                    machine->last_loss_event > next->since_event))
        ww_thread_explain_arrival(machine, next);
    if (WW_UNLIKELY(comes_from_afar(next, event->cpu)) && event->cpu != WW_NO_CPU)
        ww_thread_explain_move(machine, next);
    return next;
}

WW_HOT void complete_switch(struct ww_machine *machine, struct ww_cpu *cpu,
                            const struct ww_event *event, struct ww_tracked_thread *previous,
                            enum ww_state state, struct ww_tracked_thread *next)
{
    if (next) {
        if (event->change.next_priority != WW_NO_PRIORITY)
            next->id.priority = event->change.next_priority;
        arrive(machine, cpu, next, true, WW_NEEDS_ALL);
    } else if (cpu) {
        occupy(machine, cpu, machine->now, NULL, false, WW_NEEDS_ALL);
        take_as_evidence(machine, cpu);
    }
    if (cpu)
        cpu->seen_switch = true;
    report_switch(machine, event->cpu, previous, state, next);
}

void ww_apply_switch(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event)
{
    struct ww_tracked_thread *previous = cpu ? cpu->thread : NULL;
    if (WW_UNLIKELY(!previous || previous->id.tid != event->tid) && event->tid >= 0)
        previous = find_leaver(machine, cpu, event->tid);
    if (cpu && WW_UNLIKELY(cpu->depth)) {
        if (cpu->interrupts[cpu->depth - 1].id.soft) /* real-time kernels preempt softirqs */
            ww_cpu_unwind(machine, cpu, 0, machine->now);
        else
            ww_cpu_abandon_interrupts(machine, cpu, 0);
    }
    machine->facts->switches += !(event->flags & WW_SWITCH_UNCOUNTED);
    machine->switch_states |= WW_STATE_BIT(event->change.state);
    struct ww_tracked_thread *next = meet_next(machine, event, previous);
    enum ww_state state = previous == next ? WW_RUNNING : event->change.state;
    if (previous) {
        if (WW_UNLIKELY(previous->leaving) &&
            !ww_state_in(state, WW_QUEUED_STATES | WW_ON_CPU_STATES))
            state = WW_EXITED;
        learn_from(machine, previous, event);
        leave(machine, cpu, previous, next, event, state, WW_NEEDS_ALL);
    }
    complete_switch(machine, cpu, event, previous, state, next);
}

void ww_apply_on_cpu(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event)
{
    if (cpu)
        contradict(machine, cpu);
    machine->switch_states |= WW_STATE_BIT(WW_UNKNOWN);
    complete_switch(machine, cpu, event, NULL, WW_UNKNOWN, meet_next(machine, event, NULL));
}

void ww_apply_wake(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event)
{
    struct ww_tracked_thread *actor = actor_of(machine, cpu, event);
    if (WW_UNLIKELY(event->wake.tid <= 0))
        return;
    struct ww_tracked_thread *thread = WW_UNLIKELY(event->flags & WW_WAKE_NEW)
                                           ? ww_thread_birth(machine, event->wake.tid, actor)
                                           : ww_thread_living(machine, event->wake.tid);
    bool repeated = (event->flags & WW_WAKE_LATE) && machine->seen_waking;
    bool on_cpu = ww_state_in(thread->state, WW_ON_CPU_STATES);
    if (!(event->flags & WW_WAKE_NEW)) {
        machine->facts->recorded |= WW_RECORDED_WAKEUPS;
        machine->seen_waking |= !(event->flags & WW_WAKE_LATE);
    }
    learn_from_wake(thread, event);
    thread->id.seen = true;

    if (!repeated) {
        struct ww_waker waker = {0};
        if (machine->wants_wakers)
            waker = ww_find_waker(machine, cpu, event, ww_identity(actor));
        thread->woken_early = on_cpu;
        if (!(event->flags & (WW_WAKE_NEW | WW_WAKE_LATE)))
            ww_thread_explain_waking(machine, thread, event->wake.cpu);
        ww_thread_doubt_queueing(machine, thread);
        waker.ends_wait = !on_cpu && !ww_state_in(thread->state, WW_QUEUED_STATES);
        if (machine->observer.wake)
            machine->observer.wake(machine->observer.context, &thread->id, &waker);
        if (waker.ends_wait)
            enter(machine, thread, machine->now, WW_RUNNABLE, &waker, WW_NEEDS_ALL);
    }
    if (thread->state == WW_RUNNABLE && event->wake.cpu < WW_MAX_CPUS) {
        ww_thread_requeue(machine, thread, event->wake.cpu);
        thread->placed = event->flags & WW_WAKE_LATE;
    }
}

/* A soft interrupt that runs on the way out of a device's hard one is the CPU's next event, and
 * comes within microseconds; an emulator needs a hundred times that. One that delivers the packet
 * of a timer, such as a delayed acknowledgement, follows that timer's softirq at once. */
static void note_exit(const struct ww_machine *machine, struct ww_cpu *cpu,
                      const struct ww_interrupt *ending)
{
    enum { AFTER_DEVICE_NS = 200000, AFTER_TIMER_NS = 20000 };
    bool is_timer = ending->id.source == WW_SOURCE_TIMER;
    bool of_device = ending->id.soft ? ending->after_device : !is_timer;
    if (!of_device && !(is_timer && ending->id.soft))
        return;
    cpu->device_exit_event = machine->event_number;
    cpu->device_exit_reach = machine->now + (of_device ? AFTER_DEVICE_NS : AFTER_TIMER_NS);
}

static bool follows_device(const struct ww_machine *machine, const struct ww_cpu *cpu)
{
    return cpu->device_exit_event && cpu->device_exit_event == cpu->evidence_event &&
           machine->now <= cpu->device_exit_reach;
}

void ww_apply_interrupt(struct ww_machine *machine, struct ww_cpu *cpu,
                        const struct ww_event *event)
{
    const struct ww_interrupt_id *id = &event->interrupt;
    unsigned depth = cpu->depth;
    while (depth && !(cpu->interrupts[depth - 1].id.soft == id->soft &&
                      cpu->interrupts[depth - 1].id.number == id->number))
        depth--;
    bool is_callback = id->number == WW_TIMER_CALLBACK;
    if (is_callback && !depth && cpu->depth &&
        cpu->interrupts[cpu->depth - 1].id.source == WW_SOURCE_TIMER) {
        cpu->interrupts[cpu->depth - 1].in_callback = event->kind != WW_EVENT_INTERRUPT_EXIT;
        return;
    }
    machine->facts->recorded |= is_callback ? 0 : WW_RECORDED_INTERRUPTS;
    machine->seen_hard_interrupt |= !id->soft && !is_callback;

    if (event->kind == WW_EVENT_INTERRUPT_EXIT) {
        if (depth)
            note_exit(machine, cpu, &cpu->interrupts[depth - 1]);
        actor_of(machine, cpu, event);
        take_as_evidence(machine, cpu);
        if (depth)
            ww_cpu_unwind(machine, cpu, depth - 1, machine->now);
        return;
    }
    /* No interrupt nests in itself, and no soft one in any other. */
    if (cpu->depth && (id->soft || cpu->depth == WW_MAX_INTERRUPT_NESTING))
        ww_cpu_abandon_interrupts(machine, cpu, 0);
    else if (depth)
        ww_cpu_abandon_interrupts(machine, cpu, depth - 1);
    bool after_device = id->soft && follows_device(machine, cpu);
    actor_of(machine, cpu, event);
    take_as_evidence(machine, cpu);
    cpu->interrupts[cpu->depth] = (struct ww_interrupt){.id = *id,
                                                        .start = machine->now,
                                                        .cpu = event->cpu,
                                                        .depth = cpu->depth,
                                                        .after_device = after_device};
    cpu->depth++;
    if (cpu->depth > 1)
        return;
    occupy(machine, cpu, machine->now, cpu->thread, false, WW_NEEDS_ALL);
    if (cpu->thread && cpu->thread->id.index)
        enter(machine, cpu->thread, machine->now, WW_INTERRUPTED, NULL, WW_NEEDS_ALL);
}
