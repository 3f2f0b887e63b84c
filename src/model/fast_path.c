/* The fast path for the events that are nearly all of a trace. The first event of each batch takes
 * the slow path, so feeding a trace event by event checks that the two agree. */
#include "model/transitions.h"

WW_HOT struct ww_tracked_thread *find_thread(struct ww_machine *machine, int64_t tid)
{
    struct ww_tracked_thread **place = &machine->recent[(uint64_t)tid % WW_RECENT_THREADS];
    struct ww_tracked_thread *thread = *place;
    if (WW_UNLIKELY(thread->id.tid != tid) && (thread = ww_thread_find(machine, tid)))
        *place = thread;
    return thread;
}

WW_HOT bool apply_switch(struct ww_machine *machine, struct ww_cpu *cpu,
                         const struct ww_event *event, unsigned needs)
{
    struct ww_tracked_thread *previous = cpu->thread;
    struct ww_tracked_thread *next = find_thread(machine, event->change.next_tid);
    enum ww_state state = event->change.state;
    if (WW_UNLIKELY(!next || next == previous || cpu->depth || previous->leaving ||
                    state == WW_EXITED || (event->flags & WW_SWITCH_UNCOUNTED)))
        return false;
    if (next->id.index && WW_UNLIKELY(!ww_state_in(next->state, WW_QUEUED_STATES) ||
                                      machine->last_loss_event > next->since_event ||
                                      comes_from_afar(next, event->cpu)))
        return false;
    machine->now = event->time;
    machine->event_number++;
    machine->facts->switches++;
    machine->switch_states |= WW_STATE_BIT(state);
    if (event->change.next_name)
        next->id.name = event->change.next_name;
    leave(machine, cpu, previous, next, event, state, needs);
    if (event->change.next_priority != WW_NO_PRIORITY)
        next->id.priority = event->change.next_priority;
    arrive(machine, cpu, next, true, needs);
    cpu->seen_switch = true;
    if (needs & WW_NEEDS_SWITCHES)
        report_switch(machine, event->cpu, previous, state, next);
    return true;
}

WW_HOT bool apply_wake(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event,
                       unsigned needs)
{
    struct ww_tracked_thread *thread = find_thread(machine, event->wake.tid);
    if (WW_UNLIKELY(!thread || !ww_state_in(thread->state, WW_WAITING_STATES) || !thread->id.seen ||
                    (event->flags & (WW_WAKE_NEW | WW_WAKE_LATE)) || !machine->seen_waking ||
                    (event->name && !cpu->thread->id.name)))
        return false;
    if (WW_UNLIKELY(event->wake.cpu != thread->open.cpu) && event->wake.cpu != WW_NO_CPU &&
        !ww_machine_saw_cpu(machine, event->wake.cpu))
        return false;
    machine->now = event->time;
    machine->event_number++;
    take_as_evidence(machine, cpu);
    learn_from_wake(thread, event);
    if ((needs & WW_NEEDS_DETAILS) && machine->wants_wakers) {
        struct ww_waker waker = ww_find_waker(machine, cpu, event, &cpu->thread->id);
        waker.ends_wait = true;
        if (machine->observer.wake)
            machine->observer.wake(machine->observer.context, &thread->id, &waker);
        enter(machine, thread, event->time, WW_RUNNABLE, &waker, needs);
    } else {
        enter(machine, thread, event->time, WW_RUNNABLE, NULL, needs);
    }
    thread->woken_early = false;
    if (event->wake.cpu < WW_MAX_CPUS)
        ww_thread_queue_on(machine, thread, event->wake.cpu);
    return true;
}

WW_HOT bool apply_site(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event)
{
    struct ww_tracked_thread *actor = cpu->thread;
    if (WW_UNLIKELY(event->name))
        return false;
    machine->now = event->time;
    machine->event_number++;
    take_as_evidence(machine, cpu);
    if (ww_apply_wait_site(machine, event, actor) && machine->observer.other)
        machine->observer.other(machine->observer.context, event, &actor->id);
    return true;
}

WW_HOT const struct ww_event *apply_events(struct ww_machine *machine, const struct ww_event *event,
                                           const struct ww_event *end, ww_stack *any_stack,
                                           unsigned needs)
{
    ww_stack stacks = 0;
    for (; event < end; event++) {
        if (WW_UNLIKELY(event->time < machine->now || event->time >= machine->alarm ||
                        event->cpu >= machine->cpus.count))
            break;
        struct ww_cpu *cpu = &machine->cpus.items[event->cpu];
        const struct ww_tracked_thread *actor = cpu->thread;
        if (WW_UNLIKELY(!actor || actor->id.tid != event->tid) ||
            (WW_UNLIKELY(!actor->id.process) && actor->id.index && event->pid >= 0))
            break;
        if (WW_UNLIKELY(!(event->kind == WW_EVENT_SWITCH ? apply_switch(machine, cpu, event, needs)
                          : event->kind == WW_EVENT_WAKE ? apply_wake(machine, cpu, event, needs)
                                                         : event->kind == WW_EVENT_WAIT_SITE &&
                                                               apply_site(machine, cpu, event))))
            break;
        stacks |= event->stack;
    }
    *any_stack |= stacks;
    return event;
}

const struct ww_event *ww_apply_fast_path(struct ww_machine *machine, const struct ww_event *event,
                                          const struct ww_event *end, ww_stack *any_stack)
{
    enum {
        BOTH_INTERVALS = WW_NEEDS_INTERVALS | WW_NEEDS_CPU_INTERVALS,
        TIMELINE = BOTH_INTERVALS | WW_NEEDS_DETAILS,
    };
    /* An event after which a correction is due takes the slow path. */
    uint64_t until_correction = machine->correction_event - machine->event_number - 1;
    if (until_correction < (uint64_t)(end - event))
        end = event + until_correction;
    /* The loop is compiled once for each of the commonest observers. */
    switch (machine->needs) {
    case 0:
    case WW_NEEDS_SWITCHES:
        return apply_events(machine, event, end, any_stack, WW_NEEDS_SWITCHES);
    case WW_NEEDS_INTERVALS:
        return apply_events(machine, event, end, any_stack, WW_NEEDS_INTERVALS);
    case BOTH_INTERVALS:
        return apply_events(machine, event, end, any_stack, BOTH_INTERVALS);
    case WW_NEEDS_SLICES:
        return apply_events(machine, event, end, any_stack, WW_NEEDS_SLICES);
    case TIMELINE:
        return apply_events(machine, event, end, any_stack, TIMELINE);
    default:
        return apply_events(machine, event, end, any_stack, WW_NEEDS_ALL);
    }
}
