/* What is done where events are missing or contradict each other. docs/model.md lists the cases. */
#include "model/transitions.h"

void ww_thread_relabel(struct ww_machine *machine, struct ww_tracked_thread *thread,
                       enum ww_state state)
{
    if (machine->facts->states_are_explicit || thread->state == state)
        return;
    ww_note_relabel(machine, thread->serial, state);
    thread->state = (uint8_t)state;
    if (!machine->corrections || !machine->corrections->complete)
        thread->open.state = (uint8_t)state;
}

static bool queue_lost_events(const struct ww_machine *machine,
                              const struct ww_tracked_thread *thread)
{
    const struct ww_cpu *cpu = ww_cpu_numbered(machine, thread->open.cpu);
    return cpu && cpu->loss_event > thread->since_event;
}

void ww_thread_doubt_queueing(struct ww_machine *machine, struct ww_tracked_thread *thread)
{
    const struct ww_cpu *cpu = ww_cpu_numbered(machine, thread->open.cpu);
    if (ww_state_in(thread->state, WW_QUEUED_STATES) &&
        (thread->queued_blind || queue_lost_events(machine, thread) ||
         (cpu && cpu->drained_event > thread->since_event)))
        ww_thread_relabel(machine, thread, WW_UNKNOWN);
}

/* A wake-up is on its way to a CPU, and an idle CPU on its way to the thread, for less than this.
 */
enum { LONGEST_HANDOVER_NS = 2000000 };

/* Notes that the thread may have run on that CPU since its interval began. */
static void lose_on(struct ww_machine *machine, struct ww_tracked_thread *thread, uint16_t number)
{
    struct ww_cpu *cpu = ww_cpu_numbered(machine, number);
    ww_thread_relabel(machine, thread, WW_UNKNOWN);
    if (cpu)
        cpu->hides_threads = true;
    else
        machine->facts->misses_cpus |= number != WW_NO_CPU && machine->facts->declared;
}

static bool is_recent(const struct ww_machine *machine, const struct ww_tracked_thread *thread)
{
    return machine->now - thread->open.start < LONGEST_HANDOVER_NS;
}

void ww_thread_explain_waking(struct ww_machine *machine, struct ww_tracked_thread *thread,
                              uint16_t last_cpu)
{
    struct ww_cpu *cpu = ww_cpu_numbered(machine, last_cpu);
    if (machine->facts->higher_priority_wins || machine->facts->states_are_explicit ||
        is_recent(machine, thread))
        return;
    if (thread->state == WW_RUNNABLE) { /* Linux wakes only a thread that has gone to sleep */
        if (cpu && cpu->evidence_event < thread->since_event)
            ww_cpu_lose_track(machine, cpu);
        lose_on(machine, thread, last_cpu);
    } else if (ww_state_in(thread->state, WW_WAITING_STATES) && last_cpu != WW_NO_CPU &&
               thread->open.cpu != WW_NO_CPU && thread->open.cpu != last_cpu &&
               !(cpu && cpu->active)) {
        lose_on(machine, thread, last_cpu);
    }
}

void ww_thread_explain_move(struct ww_machine *machine, struct ww_tracked_thread *thread)
{
    const struct ww_cpu *queue = ww_cpu_numbered(machine, thread->open.cpu);
    if (machine->facts->states_are_explicit || thread->state != WW_RUNNABLE)
        return;
    if (thread->queued_blind && !(queue && queue->thread) && !is_recent(machine, thread)) {
        ww_thread_relabel(machine, thread, WW_UNKNOWN);
    } else if (thread->placed && !(machine->facts->recorded & WW_RECORDED_MIGRATIONS)) {
        struct ww_event pull = ww_event_at(WW_EVENT_PULL, machine->now, WW_NO_CPU);
        pull.migrate.tid = thread->id.tid;
        pull.migrate.from = thread->open.cpu;
        ww_apply_pull(machine, &pull);
        if (machine->observer.other)
            machine->observer.other(machine->observer.context, &pull, NULL);
    }
}

void ww_thread_drop(struct ww_machine *machine, const struct ww_cpu *cpu,
                    struct ww_tracked_thread *thread, int64_t time, enum ww_state end_state)
{
    if (machine->observer.slice)
        ww_end_slice(machine, cpu, thread,
                     (struct ww_slice){.end = time, .end_state = (uint8_t)end_state});
    thread->site_is_next = false;
    thread->call.name = 0;
    thread->last_out = WW_NONE;
    if (thread->id.index && end_state == WW_UNKNOWN)
        enter(machine, thread, time, WW_UNKNOWN, NULL, WW_NEEDS_ALL);
}

void ww_cpu_unwind(struct ww_machine *machine, struct ww_cpu *cpu, unsigned depth, int64_t time)
{
    if (cpu->depth <= depth)
        return;
    for (; cpu->depth > depth; cpu->depth--) {
        cpu->interrupts[cpu->depth - 1].end = time;
        if (machine->observer.interrupt)
            machine->observer.interrupt(machine->observer.context,
                                        &cpu->interrupts[cpu->depth - 1]);
    }
    if (depth)
        return;
    occupy(machine, cpu, time, cpu->thread, false, WW_NEEDS_ALL);
    if (cpu->thread && cpu->thread->id.index)
        enter(machine, cpu->thread, time, WW_RUNNING, NULL, WW_NEEDS_ALL);
}

/* Makes the repair from the CPU's last evidence. */
static void repair_cpu(struct ww_machine *machine, struct ww_cpu *cpu,
                       const struct ww_correction *correction)
{
    ww_cpu_unwind(machine, cpu, correction->depth, cpu->evidence);
    if (correction->kind != WW_CORRECT_CPU)
        return;
    if (cpu->thread)
        ww_thread_drop(machine, cpu, cpu->thread, cpu->evidence, WW_UNKNOWN);
    occupy(machine, cpu, cpu->evidence, NULL, false, WW_NEEDS_ALL);
    cpu->idle_last_out = WW_NONE;
}

void ww_cpu_show_repair(struct ww_machine *machine, struct ww_cpu *cpu,
                        const struct ww_correction *correction)
{
    struct ww_cpu believed = *cpu;
    struct ww_tracked_thread *thread = cpu->thread;
    struct ww_tracked_thread thread_believed = thread ? *thread : machine->stand_in;
    uint64_t serial = machine->serial;
    uint64_t relabel_serial = machine->relabel_serial;
    machine->relabel_serial = UINT64_MAX;
    repair_cpu(machine, cpu, correction);
    machine->serial = serial;
    machine->relabel_serial = relabel_serial;
    believed.open = cpu->open;
    believed.shown_depth = cpu->depth;
    believed.repair_shown = true;
    *cpu = believed;
    if (!thread)
        return;
    thread_believed.open = thread->open;
    thread_believed.extras = thread->extras;
    *thread = thread_believed;
}

/* Makes a repair that reaches back. Observers who were told of it on time are not told again. */
static void reach_back(struct ww_machine *machine, struct ww_cpu *cpu, enum ww_correction_kind kind,
                       unsigned depth)
{
    struct ww_correction correction = {cpu->evidence_event, cpu->open.cpu, (uint8_t)kind,
                                       (uint8_t)depth};
    struct ww_observer observer = machine->observer;
    if (cpu->evidence < machine->now)
        ww_note_correction(machine, correction);
    if (cpu->repair_shown)
        machine->observer = (struct ww_observer){0};
    repair_cpu(machine, cpu, &correction);
    machine->observer = observer;
    cpu->repair_shown = false;
}

void ww_cpu_lose_track(struct ww_machine *machine, struct ww_cpu *cpu)
{
    if (cpu->thread || cpu->depth)
        reach_back(machine, cpu, WW_CORRECT_CPU, 0);
}

void ww_cpu_abandon_interrupts(struct ww_machine *machine, struct ww_cpu *cpu, unsigned depth)
{
    ww_count_repair(machine, WW_REPAIR_OPEN_INTERRUPT);
    reach_back(machine, cpu, WW_CORRECT_INTERRUPT, depth);
}

void ww_thread_vanish(struct ww_machine *machine, struct ww_tracked_thread *thread,
                      bool certain_until_now)
{
    struct ww_cpu *cpu = ww_cpu_numbered(machine, thread->open.cpu);
    if (cpu && cpu->thread == thread) {
        if (certain_until_now)
            take_as_evidence(machine, cpu);
        ww_cpu_lose_track(machine, cpu);
    } else {
        ww_thread_drop(machine, NULL, thread, certain_until_now ? machine->now : thread->open.start,
                       WW_UNKNOWN);
    }
}

void ww_thread_explain_arrival(struct ww_machine *machine, struct ww_tracked_thread *thread)
{
    if (ww_state_in(thread->state, WW_ON_CPU_STATES)) {
        /* A recorder stops one CPU after another, so this is a fault only if that one goes on.
         * It may also start with forks and names, before it records switches. */
        struct ww_cpu *cpu = ww_cpu_numbered(machine, thread->open.cpu);
        if (cpu)
            cpu->deserted = cpu->seen_switch;
        else
            ww_count_repair(machine, WW_REPAIR_TWO_CPUS);
        ww_thread_vanish(machine, thread, false);
    } else if (ww_state_in(thread->state, WW_QUEUED_STATES)) {
        if (queue_lost_events(machine, thread))
            ww_thread_relabel(machine, thread, WW_UNKNOWN);
    } else if (thread->state == WW_UNKNOWN) {
        return;
    } else if (thread->newborn || machine->last_loss_event > thread->since_event) {
        ww_thread_relabel(machine, thread, WW_UNKNOWN);
    } else if (thread->woken_early) {
        ww_count_repair(machine, WW_REPAIR_EARLY_WAKEUP);
        ww_thread_relabel(machine, thread, WW_RUNNABLE);
    } else if (machine->facts->recorded & WW_RECORDED_WAKEUPS) {
        ww_count_repair(machine, WW_REPAIR_MISSED_WAKEUP);
    }
}

void ww_thread_find_running(struct ww_machine *machine, struct ww_cpu *cpu,
                            struct ww_tracked_thread *thread)
{
    if (cpu && cpu->deserted) {
        ww_count_repair(machine, WW_REPAIR_TWO_CPUS);
        cpu->deserted = false;
    }
    if (ww_state_in(thread->state, WW_ON_CPU_STATES))
        ww_thread_vanish(machine, thread, false);
    else if (thread->id.index)
        ww_thread_relabel(machine, thread, WW_UNKNOWN);
    arrive(machine, cpu, thread, false, WW_NEEDS_ALL);
}
