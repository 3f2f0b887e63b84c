/* The states of threads and CPUs: switches, wake-ups, interrupts, and their repair. */
#include "model/transitions.h"

void ww_thread_enter(struct ww_machine *machine, struct ww_thread *thread, int64_t time,
                     enum ww_state state, const struct ww_waker *waker)
{
    enter(machine, thread, time, state, waker);
}

/* When a repair takes effect that would like to from `time`. A pass with hindsight has made its
 * repairs on time, and takes nothing back for the rare one that only it finds. */
static int64_t reach_back(const struct ww_machine *machine, int64_t time)
{
    return machine->corrections && machine->corrections->complete ? machine->now : time;
}

/* The open interval turns out to have been in another state all along. */
static void relabel(struct ww_machine *machine, struct ww_thread *thread, enum ww_state state)
{
    if (reach_back(machine, thread->since) != thread->since)
        return;
    if (thread->state != state && thread->since_event != machine->event_number)
        ww_corrections_note(machine, WW_CORRECT_THREAD, thread->since_event, thread->index, state);
    thread->state = (uint8_t)state;
}

/* As on a CPU whose recording had not begun, or that lost events. */
static bool may_have_run_unseen(const struct ww_machine *machine, const struct ww_thread *thread)
{
    return thread->queued_blind ||
           (thread->cpu < machine->cpus.count &&
            machine->cpus.items[thread->cpu].loss_event > thread->since_event);
}

void ww_thread_doubt_queueing(struct ww_machine *machine, struct ww_thread *thread)
{
    if (ww_state_in(thread->state, WW_QUEUED_STATES) && may_have_run_unseen(machine, thread))
        relabel(machine, thread, WW_UNKNOWN);
}

static void report_slice(struct ww_machine *machine, const struct ww_thread *thread,
                         struct ww_slice slice)
{
    slice.thread = thread;
    slice.cpu = thread->cpu;
    slice.start = thread->slice_start;
    slice.delay = thread->slice_delay;
    slice.wait = thread->slice_seen_in && thread->last_out != WW_NONE
                     ? slice.start - thread->last_out
                     : WW_NONE;
    slice.complete &= thread->slice_seen_in;
    machine->observer.slice(machine->observer.context, &slice);
}

/* All CPUs share the idle thread, so its slices are kept in the CPU. */
void ww_end_slice(struct ww_machine *machine, const struct ww_cpu *cpu, struct ww_thread *thread,
                  struct ww_slice slice)
{
    if (cpu && !thread->index) {
        thread->cpu = cpu->number;
        thread->slice_start = cpu->idle_start;
        thread->slice_seen_in = cpu->idle_seen_in;
        thread->slice_delay = WW_NONE;
        thread->last_out = cpu->idle_last_out;
    }
    report_slice(machine, thread, slice);
}

static void drop_thread(struct ww_machine *machine, const struct ww_cpu *cpu,
                        struct ww_thread *thread, int64_t time, enum ww_state end_state)
{
    thread->reason = thread->stack = 0;
    thread->wait_flags = 0;
    if (machine->observer.slice)
        ww_end_slice(machine, cpu, thread,
                     (struct ww_slice){.end = time, .end_state = (uint8_t)end_state});
    thread->last_out = WW_NONE;
    thread->left_as = WW_UNKNOWN;
    if (thread->index && end_state == WW_UNKNOWN)
        enter(machine, thread, time, WW_UNKNOWN, NULL);
}

void ww_cpu_unwind(struct ww_machine *machine, struct ww_cpu *cpu, unsigned depth, int64_t time)
{
    if (cpu->depth <= depth)
        return;
    for (; cpu->depth > depth; cpu->depth--)
        if (machine->observer.interrupt)
            machine->observer.interrupt(machine->observer.context, cpu,
                                        &cpu->interrupts[cpu->depth - 1], time);
    if (depth)
        return;
    occupy(machine, cpu, time, cpu->thread);
    if (cpu->thread && cpu->thread->index)
        enter(machine, cpu->thread, time, WW_RUNNING, NULL);
}

void ww_cpu_lose_track(struct ww_machine *machine, struct ww_cpu *cpu)
{
    if (cpu->state == WW_CPU_UNKNOWN)
        return;
    if (cpu->evidence < machine->now)
        ww_corrections_note(machine, WW_CORRECT_CPU, cpu->evidence_event, cpu->number, 0);
    int64_t time = reach_back(machine, cpu->evidence);
    ww_cpu_unwind(machine, cpu, 0, time);
    if (cpu->thread)
        drop_thread(machine, cpu, cpu->thread, time, WW_UNKNOWN);
    occupy(machine, cpu, time, NULL);
    cpu->idle_last_out = WW_NONE;
}

void ww_cpu_close(struct ww_machine *machine, struct ww_cpu *cpu)
{
    for (; cpu->depth; cpu->depth--)
        if (machine->observer.interrupt)
            machine->observer.interrupt(machine->observer.context, cpu,
                                        &cpu->interrupts[cpu->depth - 1], machine->now);
    if (cpu->thread)
        drop_thread(machine, cpu, cpu->thread, machine->now, WW_RUNNING);
    occupy(machine, cpu, machine->now, NULL);
}

void ww_thread_vanish(struct ww_machine *machine, struct ww_thread *thread, bool certain_until_now)
{
    struct ww_cpu *cpu =
        thread->cpu < machine->cpus.count ? &machine->cpus.items[thread->cpu] : NULL;
    if (cpu && cpu->thread == thread) {
        if (certain_until_now)
            take_as_evidence(machine, cpu);
        ww_cpu_lose_track(machine, cpu);
    } else {
        drop_thread(machine, NULL, thread, certain_until_now ? machine->now : thread->since,
                    WW_UNKNOWN);
    }
}

/* A thread arrives on a CPU from a state that should not lead there, or across a loss. */
static void explain_arrival(struct ww_machine *machine, struct ww_thread *thread)
{
    if (ww_state_in(thread->state, WW_ON_CPU_STATES)) {
        /* A recorder stops one CPU after another, so this is a fault only if that one goes on. */
        if (thread->cpu < machine->cpus.count)
            machine->cpus.items[thread->cpu].deserted = true;
        else
            ww_count_repair(machine, WW_REPAIR_TWO_CPUS);
        ww_thread_vanish(machine, thread, false);
    } else if (ww_state_in(thread->state, WW_QUEUED_STATES)) {
        if (thread->cpu < machine->cpus.count &&
            machine->cpus.items[thread->cpu].loss_event > thread->since_event)
            relabel(machine, thread, WW_UNKNOWN);
    } else if (thread->state == WW_UNKNOWN) {
        return;
    } else if (thread->newborn || machine->last_loss_event > thread->since_event) {
        relabel(machine, thread, WW_UNKNOWN);
    } else if (thread->woken_early) {
        ww_count_repair(machine, WW_REPAIR_EARLY_WAKEUP);
        relabel(machine, thread, WW_RUNNABLE);
    } else if (machine->facts->recorded & WW_RECORDED_WAKEUPS) {
        ww_count_repair(machine, WW_REPAIR_MISSED_WAKEUP);
    }
}

/* A thread is found on an unknown CPU, with no switch-in. */
static void find_running(struct ww_machine *machine, struct ww_cpu *cpu, struct ww_thread *thread)
{
    if (cpu && cpu->deserted) {
        ww_count_repair(machine, WW_REPAIR_TWO_CPUS);
        cpu->deserted = false;
    }
    if (ww_state_in(thread->state, WW_ON_CPU_STATES))
        ww_thread_vanish(machine, thread, false);
    else if (thread->index)
        relabel(machine, thread, WW_UNKNOWN);
    arrive(machine, cpu, thread, false);
}

WW_HOT void learn_from(struct ww_machine *machine, struct ww_thread *actor,
                       const struct ww_event *event)
{
    if (WW_UNLIKELY(!actor->process) && actor->index && event->pid >= 0)
        ww_thread_join_process(machine, actor, event->pid);
}

static struct ww_thread *find_actor(struct ww_machine *machine, struct ww_cpu *cpu,
                                    const struct ww_event *event)
{
    if (cpu && cpu->thread && ww_try_exec_swap(machine, cpu->thread, event->tid)) {
        take_as_evidence(machine, cpu);
        return cpu->thread;
    }
    struct ww_thread *actor = ww_machine_thread(machine, event->tid);
    actor = actor ? actor : ww_thread_discover(machine, event->tid);
    /* Only a switch may contradict what is known, since recorders turn their events on and off
     * one after another. */
    if (cpu && !cpu->thread && machine->event_number >= cpu->foreseen_until &&
        !ww_state_in(actor->state, WW_ON_CPU_STATES | WW_STATE_BIT(WW_EXITED)))
        find_running(machine, cpu, actor);
    return actor;
}

WW_HOT struct ww_thread *actor_of(struct ww_machine *machine, struct ww_cpu *cpu,
                                  const struct ww_event *event)
{
    struct ww_thread *actor = cpu ? cpu->thread : NULL;
    if (event->tid < 0)
        return actor;
    if (actor && actor->tid == event->tid)
        take_as_evidence(machine, cpu);
    else
        actor = find_actor(machine, cpu, event);
    if (WW_UNLIKELY(!actor->name))
        actor->name = event->name;
    learn_from(machine, actor, event);
    return actor;
}

struct ww_thread *ww_event_actor(struct ww_machine *machine, struct ww_cpu *cpu,
                                 const struct ww_event *event)
{
    return actor_of(machine, cpu, event);
}

static void contradict(struct ww_machine *machine, struct ww_cpu *cpu)
{
    if (cpu->thread && cpu->seen_switch)
        ww_count_repair(machine, WW_REPAIR_WRONG_THREAD);
    ww_cpu_lose_track(machine, cpu);
}

/* The thread that leaves, where it is not the one that was expected. */
static struct ww_thread *find_leaver(struct ww_machine *machine, struct ww_cpu *cpu, int64_t tid)
{
    if (cpu && cpu->thread && ww_try_exec_swap(machine, cpu->thread, tid))
        return cpu->thread;
    if (cpu)
        contradict(machine, cpu);
    struct ww_thread *thread = ww_thread_living(machine, tid);
    if (cpu || !ww_state_in(thread->state, WW_ON_CPU_STATES) || thread->cpu != WW_NO_CPU)
        find_running(machine, cpu, thread);
    return thread;
}

/* An interrupt whose exit is missing ends with the last event that was seen inside it. */
static void abandon_interrupts(struct ww_machine *machine, struct ww_cpu *cpu, unsigned depth)
{
    ww_count_repair(machine, WW_REPAIR_OPEN_INTERRUPT);
    if (cpu->evidence < machine->now)
        ww_corrections_note(machine, WW_CORRECT_INTERRUPT, cpu->evidence_event, cpu->number, depth);
    ww_cpu_unwind(machine, cpu, depth, reach_back(machine, cpu->evidence));
}

WW_HOT struct ww_thread *meet_next(struct ww_machine *machine, const struct ww_event *event,
                                   const struct ww_thread *leaver)
{
    if (WW_UNLIKELY(event->change.next_tid < 0))
        return NULL;
    struct ww_thread *next =
        event->change.next_tid ? ww_thread_living(machine, event->change.next_tid) : machine->idle;
    if (event->change.next_name)
        next->name = event->change.next_name;
    if (next->index && next != leaver &&
        WW_UNLIKELY(!ww_state_in(next->state, WW_QUEUED_STATES) ||
                    machine->last_loss_event > next->since_event))
        explain_arrival(machine, next);
    return next;
}

WW_HOT void complete_switch(struct ww_machine *machine, struct ww_cpu *cpu,
                            const struct ww_event *event, const struct ww_thread *previous,
                            struct ww_thread *next)
{
    if (next) {
        if (event->change.next_priority != WW_NO_PRIORITY)
            next->priority = event->change.next_priority;
        arrive(machine, cpu, next, true);
    } else if (cpu) {
        occupy(machine, cpu, machine->now, NULL);
        take_as_evidence(machine, cpu);
    }
    if (cpu)
        cpu->seen_switch = true;
    if (machine->observer.change)
        machine->observer.change(machine->observer.context, event->cpu, previous, next);
}

void ww_apply_switch(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event)
{
    struct ww_thread *previous = cpu ? cpu->thread : NULL;
    if (WW_UNLIKELY(!previous || previous->tid != event->tid) && event->tid >= 0)
        previous = find_leaver(machine, cpu, event->tid);
    if (cpu && WW_UNLIKELY(cpu->depth)) {
        if (cpu->interrupts[cpu->depth - 1].id.soft) /* real-time kernels preempt softirqs */
            ww_cpu_unwind(machine, cpu, 0, machine->now);
        else
            abandon_interrupts(machine, cpu, 0);
    }
    machine->facts->switches += !(event->flags & WW_SWITCH_UNCOUNTED);
    machine->switch_states |= WW_STATE_BIT(event->change.state);
    struct ww_thread *next = meet_next(machine, event, previous);
    if (previous) {
        enum ww_state state = previous == next ? WW_RUNNING : event->change.state;
        if (WW_UNLIKELY(previous->leaving) &&
            !ww_state_in(state, WW_QUEUED_STATES | WW_ON_CPU_STATES))
            state = WW_EXITED;
        learn_from(machine, previous, event);
        leave(machine, cpu, previous, next, event, state);
    }
    complete_switch(machine, cpu, event, previous, next);
}

void ww_apply_on_cpu(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event)
{
    if (cpu)
        contradict(machine, cpu);
    machine->switch_states |= WW_STATE_BIT(WW_UNKNOWN);
    complete_switch(machine, cpu, event, NULL, meet_next(machine, event, NULL));
}

void ww_apply_wake(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event)
{
    struct ww_thread *actor = actor_of(machine, cpu, event);
    if (WW_UNLIKELY(event->wake.tid <= 0))
        return;
    struct ww_thread *thread = WW_UNLIKELY(event->flags & WW_WAKE_NEW)
                                   ? ww_thread_birth(machine, event->wake.tid, actor)
                                   : ww_thread_living(machine, event->wake.tid);
    bool repeated = (event->flags & WW_WAKE_LATE) && machine->seen_early_kind_of_wake;
    bool on_cpu = ww_state_in(thread->state, WW_ON_CPU_STATES);
    if (!(event->flags & WW_WAKE_NEW)) {
        machine->facts->recorded |= WW_RECORDED_WAKEUPS;
        machine->seen_early_kind_of_wake |= !(event->flags & WW_WAKE_LATE);
    }
    if (event->wake.name)
        thread->name = event->wake.name;
    if (event->wake.priority != WW_NO_PRIORITY)
        thread->priority = event->wake.priority;
    thread->seen = true;

    if (!repeated) {
        struct ww_waker waker;
        if (machine->wants_wakers)
            waker = ww_find_waker(machine, cpu, event, actor);
        if (machine->observer.wake)
            machine->observer.wake(machine->observer.context, thread, &waker);
        thread->woken_early = on_cpu;
        if (WW_UNLIKELY(ww_state_in(thread->state, WW_QUEUED_STATES)))
            ww_thread_doubt_queueing(machine, thread);
        /* A later pass must ignore the wake-ups that the first one did. */
        if (!on_cpu && !ww_state_in(thread->state, WW_QUEUED_STATES) &&
            machine->event_number >= thread->foreseen_until)
            enter(machine, thread, machine->now, WW_RUNNABLE,
                  machine->wants_wakers ? &waker : NULL);
    }
    if (thread->state == WW_RUNNABLE && event->wake.cpu < WW_MAX_CPUS)
        ww_thread_queue_on(machine, thread, event->wake.cpu);
}

void ww_apply_interrupt(struct ww_machine *machine, struct ww_cpu *cpu,
                        const struct ww_event *event)
{
    const struct ww_interrupt_id *id = &event->interrupt;
    unsigned depth = cpu->depth;
    while (depth && !(cpu->interrupts[depth - 1].id.soft == id->soft &&
                      cpu->interrupts[depth - 1].id.number == id->number))
        depth--;
    machine->facts->recorded |= WW_RECORDED_INTERRUPTS;

    if (event->kind == WW_EVENT_INTERRUPT_EXIT) {
        actor_of(machine, cpu, event);
        take_as_evidence(machine, cpu);
        if (depth)
            ww_cpu_unwind(machine, cpu, depth - 1, machine->now);
        return;
    }
    /* No interrupt nests in itself, and no soft one in any other. */
    if (cpu->depth && (id->soft || cpu->depth == WW_MAX_INTERRUPT_NESTING))
        abandon_interrupts(machine, cpu, 0);
    else if (depth)
        abandon_interrupts(machine, cpu, depth - 1);
    actor_of(machine, cpu, event);
    take_as_evidence(machine, cpu);
    cpu->interrupts[cpu->depth++] = (struct ww_open_interrupt){.id = *id, .start = machine->now};
    if (cpu->depth > 1)
        return;
    occupy(machine, cpu, machine->now, cpu->thread);
    if (cpu->thread && cpu->thread->index)
        enter(machine, cpu->thread, machine->now, WW_INTERRUPTED, NULL);
}
