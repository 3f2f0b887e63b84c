/* The machine's clock, and the dispatch of events. */
#include "model/machine_parts.h"

void ww_machine_fail(struct ww_machine *machine, struct ww_error *error)
{
    ww_error_keep(&machine->error, error);
}

struct ww_error *ww_machine_init(struct ww_machine *machine, struct ww_facts *facts,
                                 const struct ww_names *names, const struct ww_observer *observer,
                                 struct ww_corrections *corrections)
{
    *machine = (struct ww_machine){.observer = *observer,
                                   .facts = facts,
                                   .names = names,
                                   .now = WW_TIMELESS,
                                   .next_tick = INT64_MAX,
                                   .corrections = corrections,
                                   .stand_in = {.state = WW_UNKNOWN, .cpu = WW_NO_CPU},
                                   .wants_wakers = observer->wake || observer->wants_wakers};
    if (!observer->interval)
        machine->observer.interval_states = 0;
    if (corrections && !corrections->complete)
        corrections->list.count = 0;
    facts->start = facts->end = WW_NONE;
    machine->idle = ww_thread_create(machine, 0, WW_NONE);
    ww_corrections_apply(machine);
    return ww_error_take(&machine->error);
}

void ww_machine_deinit(struct ww_machine *machine)
{
    free(machine->threads.items);
    free(machine->processes.items);
    free(machine->cpus.items);
    free(machine->activities.items);
    ww_map_deinit(&machine->by_tid);
    ww_map_deinit(&machine->by_pid);
    ww_map_deinit(&machine->by_activity);
    ww_arena_deinit(&machine->arena);
    ww_error_destroy(machine->error);
    *machine = (struct ww_machine){0};
}

static bool have_cpus(struct ww_machine *machine, unsigned count)
{
    if (count > WW_MAX_CPUS) {
        ww_machine_fail(machine,
                        ww_error_new(WW_ERROR_LIMIT,
                                     "the trace is damaged or has more than %d CPUs", WW_MAX_CPUS));
        return false;
    }
    while (machine->cpus.count < count) {
        struct ww_cpu cpu = {.number = (uint16_t)machine->cpus.count,
                             .since = machine->facts->start,
                             .evidence = machine->facts->start,
                             .idle_last_out = WW_NONE};
        if (!WW_VEC_PUSH(&machine->cpus, cpu)) {
            ww_machine_fail(machine, ww_error_no_memory());
            return false;
        }
    }
    machine->facts->cpus = WW_MAX(machine->facts->cpus, count);
    return true;
}

static void set_alarm(struct ww_machine *machine)
{
    machine->alarm =
        WW_MIN(machine->next_tick, WW_MIN(machine->facts->start + WW_MAX_SPAN, WW_MAX_TIME));
}

void ww_machine_begin(struct ww_machine *machine, int64_t time)
{
    if (machine->facts->start != WW_NONE || time < 0)
        return;
    machine->facts->start = machine->now = WW_MIN(time, WW_MAX_TIME);
    for (size_t i = 0; i < machine->threads.count; i++) {
        struct ww_thread *thread = machine->threads.items[i];
        thread->start = thread->since = machine->now;
    }
    for (size_t i = 0; i < machine->processes.count; i++)
        machine->processes.items[i]->start = machine->now;
    if (have_cpus(machine, machine->facts->cpus) && machine->observer.begin)
        machine->observer.begin(machine->observer.context, machine);
    set_alarm(machine);
}

/* Does what is due on the way to `time`. */
static bool approach(struct ww_machine *machine, int64_t time)
{
    ww_machine_begin(machine, time);
    if (time >= WW_MAX_TIME || time - machine->facts->start >= WW_MAX_SPAN)
        ww_machine_fail(
            machine,
            ww_error_new(
                WW_ERROR_LIMIT,
                "a timestamp is damaged, or the trace is longer than the limit of 6 days"));
    while (!machine->error && machine->next_tick <= time)
        machine->observer.tick(machine->observer.context, machine->now = machine->next_tick);
    set_alarm(machine);
    return !machine->error;
}

static void apply_loss(struct ww_machine *machine, const struct ww_event *event)
{
    bool all = event->cpu == WW_NO_CPU;
    machine->facts->lost_events += WW_MIN(event->loss.count, UINT32_MAX);
    machine->last_loss_event = machine->event_number;
    ww_count_repair(machine, WW_REPAIR_LOSS);
    for (size_t i = all ? 0 : event->cpu; i < (all ? machine->cpus.count : event->cpu + 1U); i++) {
        struct ww_cpu *cpu = &machine->cpus.items[i];
        if (event->time == machine->now) { /* the marker stands where the good events end */
            cpu->evidence = machine->now;
            cpu->evidence_event = machine->event_number;
        }
        ww_cpu_lose_track(machine, cpu);
        cpu->loss_event = machine->event_number;
        cpu->seen_switch = false;
    }
}

static void apply_migrate(struct ww_machine *machine, const struct ww_event *event,
                          const struct ww_thread *actor)
{
    struct ww_thread *thread =
        event->migrate.tid > 0 ? ww_machine_thread(machine, event->migrate.tid) : NULL;
    machine->facts->recorded |= WW_RECORDED_MIGRATIONS;
    if (!thread || thread->state == WW_EXITED || event->migrate.to >= WW_MAX_CPUS)
        return;
    if (machine->observer.migrate)
        machine->observer.migrate(machine->observer.context, thread, event, actor);
    thread->migrated_at = machine->now;
    if (!ww_state_in(thread->state, WW_ON_CPU_STATES))
        ww_thread_queue_on(machine, thread, event->migrate.to);
}

static void apply_wait_reason(struct ww_machine *machine, const struct ww_event *event)
{
    struct ww_thread *thread = ww_machine_thread(machine, event->task.tid);
    if (thread && thread->index && machine->observer.wait_reason)
        machine->observer.wait_reason(machine->observer.context, thread, event->task.name,
                                      event->flags & WW_WAIT_MASK);
}

static unsigned recorded_by(enum ww_event_kind kind)
{
    switch (kind) {
    case WW_EVENT_MESSAGE_SEND:
    case WW_EVENT_MESSAGE_RECEIVE:
        return WW_RECORDED_MESSAGES;
    case WW_EVENT_SPAN_BEGIN:
        return WW_RECORDED_SPANS;
    case WW_EVENT_FREQUENCY:
        return WW_RECORDED_FREQUENCY;
    case WW_EVENT_IDLE_STATE:
        return WW_RECORDED_IDLE_STATES;
    default:
        return 0;
    }
}

static void apply_rare(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event)
{
    enum ww_event_kind kind = event->kind;
    struct ww_thread *actor = NULL;
    if (kind == WW_EVENT_LOSS)
        apply_loss(machine, event);
    else
        actor = ww_event_actor(machine, cpu, event);

    if (kind == WW_EVENT_MIGRATE) {
        apply_migrate(machine, event, actor);
    } else if (kind == WW_EVENT_WAIT_REASON) {
        apply_wait_reason(machine, event);
    } else if (kind < WW_EVENT_LOSS) {
        ww_apply_life_event(machine, event, actor);
    } else {
        bool power = kind == WW_EVENT_FREQUENCY || kind == WW_EVENT_IDLE_STATE;
        machine->facts->recorded |= recorded_by(kind);
        if ((!power || have_cpus(machine, event->power.cpu + 1U)) && machine->observer.other)
            machine->observer.other(machine->observer.context, event, actor);
    }
}

static inline void apply(struct ww_machine *machine, struct ww_cpu *cpu,
                         const struct ww_event *event)
{
    unsigned kind = event->kind;
    if (kind == WW_EVENT_SWITCH) {
        ww_apply_switch(machine, cpu, event);
    } else if (kind == WW_EVENT_WAKE) {
        ww_apply_wake(machine, cpu, event);
    } else if (kind == WW_EVENT_INTERRUPT_ENTER || kind == WW_EVENT_INTERRUPT_EXIT) {
        if (cpu)
            ww_apply_interrupt(machine, cpu, event);
    } else if (kind == WW_EVENT_ON_CPU) {
        ww_apply_on_cpu(machine, cpu, event);
    } else if (kind == WW_EVENT_ACTIVITY_BEGIN || kind == WW_EVENT_ACTIVITY_END) {
        ww_apply_activity(machine, cpu, event);
    } else {
        apply_rare(machine, cpu, event);
    }
}

/* Takes an event that has no time, or one that time has passed. Returns whether to apply it. */
static bool admit_early(struct ww_machine *machine, const struct ww_event *event)
{
    if (event->time >= 0) {
        if (event->kind != WW_EVENT_LOSS)
            ww_count_repair(machine, WW_REPAIR_LATE_EVENT);
        return true;
    }
    if (event->kind == WW_EVENT_DESCRIBE || event->kind == WW_EVENT_TRAITS ||
        event->kind == WW_EVENT_PROCESS_NAME)
        ww_apply_life_event(machine, event, NULL);
    else if (event->kind == WW_EVENT_LOSS)
        machine->facts->lost_events += WW_MIN(event->loss.count, UINT32_MAX);
    return false;
}

static void note_what_switches_say(struct ww_machine *machine)
{
    unsigned states = machine->switch_states;
    machine->facts->recorded |= (states ? WW_RECORDED_SWITCHES : 0) |
                                (ww_state_in(WW_PREEMPTED, states) ? WW_RECORDED_PREEMPTIONS : 0) |
                                (ww_state_in(WW_BLOCKED, states) ? WW_RECORDED_WAIT_STATES : 0) |
                                (machine->idle_seen ? WW_RECORDED_IDLE : 0);
}

struct ww_error *ww_machine_feed(struct ww_machine *machine, const struct ww_event *events,
                                 size_t count)
{
    WW_TRY(ww_error_take(&machine->error)); /* of ww_machine_begin */
    ww_name any_stack = 0;
    for (const struct ww_event *event = events; event < events + count; event++) {
        if (WW_UNLIKELY(event->time < machine->now || event->time < 0)) {
            if (!admit_early(machine, event))
                continue;
        } else {
            if (WW_UNLIKELY(event->time >= machine->alarm) && !approach(machine, event->time))
                break;
            machine->now = event->time;
        }
        if (WW_UNLIKELY(event->cpu >= machine->cpus.count) && event->cpu != WW_NO_CPU &&
            !have_cpus(machine, event->cpu + 1U))
            break;
        machine->event_number++;
        any_stack |= event->stack;
        apply(machine, event->cpu == WW_NO_CPU ? NULL : &machine->cpus.items[event->cpu], event);
        if (WW_UNLIKELY(machine->event_number == machine->correction_event))
            ww_corrections_apply(machine);
        event = ww_apply_fast_path(machine, event + 1, events + count, &any_stack) - 1;
    }
    machine->facts->events = machine->event_number;
    machine->facts->recorded |= any_stack ? WW_RECORDED_STACKS : 0;
    note_what_switches_say(machine);
    return ww_error_take(&machine->error);
}

static void close_all(struct ww_machine *machine)
{
    struct ww_facts *facts = machine->facts;
    /* Where so many switches are missing, only some threads were traced. */
    facts->partial |= facts->repairs[WW_REPAIR_WRONG_THREAD] * 8 > facts->switches;
    for (size_t i = 0; i < machine->cpus.count; i++) {
        if (facts->partial)
            ww_cpu_lose_track(machine, &machine->cpus.items[i]);
        ww_cpu_close(machine, &machine->cpus.items[i]);
    }
    ww_activities_close(machine);
    for (size_t i = 1; i < machine->threads.count; i++) {
        struct ww_thread *thread = machine->threads.items[i];
        if (thread->state == WW_EXITED)
            continue;
        if (thread->cpu == WW_NO_CPU && thread->state == WW_RUNNING)
            ww_thread_vanish(machine, thread, true);
        ww_thread_doubt_queueing(machine, thread);
        uint8_t last_state = thread->state;
        ww_thread_enter(machine, thread, machine->now, WW_EXITED, NULL);
        thread->state = last_state;
    }
}

struct ww_error *ww_machine_finish(struct ww_machine *machine, int64_t time)
{
    if (time > machine->now && approach(machine, time))
        machine->now = time;
    WW_TRY(ww_error_take(&machine->error));
    machine->facts->end = machine->now;
    machine->finishing = true;
    if (machine->facts->start != WW_NONE)
        close_all(machine);
    ww_corrections_complete(machine);
    if (machine->observer.end && !machine->error)
        machine->observer.end(machine->observer.context);
    return ww_error_take(&machine->error);
}
