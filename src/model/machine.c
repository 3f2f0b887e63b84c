/* The machine's clock, and the dispatch of events. */
#include "model/machine_parts.h"

void ww_machine_fail(struct ww_machine *machine, struct ww_error *error)
{
    ww_error_keep(&machine->error, error);
}

static unsigned needs_of(const struct ww_observer *observer, bool corrects)
{
    return (observer->interval ? WW_NEEDS_INTERVALS : 0) |
           (observer->cpu_interval ? WW_NEEDS_CPU_INTERVALS : 0) |
           (observer->wake || observer->wants_details ? WW_NEEDS_DETAILS : 0) |
           (observer->slice ? WW_NEEDS_SLICES : 0) | (observer->switched ? WW_NEEDS_SWITCHES : 0) |
           (corrects ? WW_NEEDS_SERIALS : 0);
}

struct ww_error *ww_machine_create(struct ww_facts *facts, struct ww_tasks *tasks,
                                   struct ww_tables *tables, const struct ww_observer *observer,
                                   struct ww_corrections *corrections, struct ww_machine **machine)
{
    struct ww_machine *made = *machine = malloc(sizeof *made);
    if (!made)
        return ww_error_no_memory();
    *made = (struct ww_machine){
        .observer = *observer,
        .facts = facts,
        .tasks = tasks,
        .objects = tables ? &tables->objects : NULL,
        .stacks = tables ? &tables->stacks : NULL,
        .now = WW_TIMELESS,
        .next_tick = WW_NO_TICK,
        .corrections = corrections,
        .relabel_serial = UINT64_MAX,
        .stand_in = {.state = WW_UNKNOWN, .open = {&made->stand_in.id, .cpu = WW_NO_CPU}},
        .needs = needs_of(observer, corrections),
        .wants_wakers = observer->wake || observer->wants_details,
        .wants_sites = observer->slice || observer->wants_details};
    /* A held interval is released by the one that follows it, whatever that one's state. */
    if (!observer->interval || observer->wants_details)
        made->observer.interval_states = observer->interval ? WW_ALL_STATES : 0;
    if (corrections && !corrections->complete)
        ww_corrections_clear(corrections);
    else if (corrections && corrections->relabels.count)
        made->relabel_serial = corrections->relabels.items->serial;
    facts->start = facts->end = WW_NONE;
    made->idle = ww_thread_create(made, 0, WW_NONE);
    for (size_t i = 0; i < WW_RECENT_THREADS; i++)
        made->recent[i] = made->idle;
    ww_corrections_apply(made);
    return ww_error_take(&made->error);
}

static void free_extras(struct ww_tracked_thread *thread)
{
    if (thread->extras)
        free(thread->extras->migrations.items);
    free(thread->extras);
    thread->extras = NULL;
}

void ww_machine_destroy(struct ww_machine *machine)
{
    if (!machine)
        return;
    for (size_t i = 0; i < machine->tasks->threads.count; i++)
        free_extras(ww_tracked(machine->tasks->threads.items[i]));
    free_extras(&machine->stand_in);
    free(machine->cpus.items);
    free(machine->activities.items);
    ww_map_deinit(&machine->by_tid);
    ww_map_deinit(&machine->by_pid);
    ww_map_deinit(&machine->by_activity);
    free(machine->last_transfers.items);
    ww_map_deinit(&machine->submitters[0]);
    ww_map_deinit(&machine->submitters[1]);
    ww_error_destroy(machine->error);
    free(machine);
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
        struct ww_cpu cpu = {
            .open = {.start = machine->facts->start, .cpu = (uint16_t)machine->cpus.count},
            .evidence = machine->facts->start,
            .completed_at = WW_NONE,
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
    const struct ww_tasks *tasks = machine->tasks;
    for (size_t i = 0; i < tasks->threads.count; i++) {
        struct ww_tracked_thread *thread = ww_tracked(tasks->threads.items[i]);
        thread->id.start = thread->open.start = machine->now;
    }
    for (size_t i = 0; i < tasks->processes.count; i++)
        tasks->processes.items[i]->start = machine->now;
    if (have_cpus(machine, machine->facts->cpus) && machine->observer.begin)
        machine->next_tick = machine->observer.begin(machine->observer.context);
    set_alarm(machine);
}

/* Begins the trace if need be, and gives the ticks up to `time`. False if the pass has failed. */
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
        machine->next_tick =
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
    machine->last_transfers.count = 0;
    machine->applying_loss = true;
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
    machine->applying_loss = false;
}

static unsigned recorded_by(enum ww_event_kind kind)
{
    switch (kind) {
    case WW_EVENT_MESSAGE_SEND:
    case WW_EVENT_MESSAGE_RECEIVE:
        return WW_RECORDED_MESSAGES;
    case WW_EVENT_SPAN_BEGIN:
    case WW_EVENT_ASYNC_BEGIN:
        return WW_RECORDED_SPANS;
    case WW_EVENT_FRAME:
    case WW_EVENT_VSYNC:
        return WW_RECORDED_FRAMES;
    case WW_EVENT_FREQUENCY:
        return WW_RECORDED_FREQUENCY;
    case WW_EVENT_IDLE_STATE:
        return WW_RECORDED_IDLE_STATES;
    case WW_EVENT_SAMPLE:
        return WW_RECORDED_SAMPLES;
    case WW_EVENT_STEAL:
        return WW_RECORDED_STEAL;
    default:
        return 0;
    }
}

static void apply_reply(struct ww_machine *machine, const struct ww_cpu *cpu,
                        const struct ww_event *event, const struct ww_thread *actor)
{
    if (event->reply.tid <= 0 || event->reply.start < 0 || event->reply.start > machine->now)
        return;
    struct ww_event wake = ww_event_at(WW_EVENT_WAKE, event->time, event->cpu);
    wake.flags = event->flags;
    wake.wake.cpu = WW_NO_CPU;
    wake.wake.object = event->reply.object;
    wake.wake.by_reply = true;
    struct ww_call call = {&ww_thread_latest(machine, event->reply.tid)->id,
                           WW_MAX(event->reply.start, machine->facts->start), machine->now,
                           ww_find_waker(machine, cpu, &wake, actor)};
    if (machine->observer.call)
        machine->observer.call(machine->observer.context, &call);
}

static void apply_offline(struct ww_machine *machine, const struct ww_event *event)
{
    struct ww_cpu *cpu = ww_cpu_numbered(machine, event->power.cpu);
    if (!cpu)
        return;
    cpu->evidence = machine->now;
    cpu->evidence_event = machine->event_number;
    cpu->seen_switch = false;
    ww_cpu_lose_track(machine, cpu);
}

static void pass_on(struct ww_machine *machine, const struct ww_event *event,
                    const struct ww_thread *actor)
{
    bool power = event->kind == WW_EVENT_FREQUENCY || event->kind == WW_EVENT_IDLE_STATE;
    machine->facts->recorded |= recorded_by(event->kind);
    if ((!power || have_cpus(machine, event->power.cpu + 1U)) && machine->observer.other)
        machine->observer.other(machine->observer.context, event, actor);
}

static void apply_rare(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event)
{
    enum ww_event_kind kind = event->kind;
    if (kind == WW_EVENT_LOSS) {
        apply_loss(machine, event);
        pass_on(machine, event, NULL);
        return;
    }
    struct ww_tracked_thread *actor = ww_event_actor(machine, cpu, event);
    if (kind == WW_EVENT_WAIT_SITE) {
        if (!ww_apply_wait_site(machine, event, actor))
            return;
    } else if (kind == WW_EVENT_TRANSFER) {
        ww_apply_transfer(machine, event);
    } else if (kind == WW_EVENT_MIGRATE) {
        ww_apply_migrate(machine, event, actor);
    } else if (kind == WW_EVENT_PULL) {
        ww_apply_pull(machine, event);
    } else if (kind == WW_EVENT_WAIT_REASON) {
        ww_apply_wait_reason(machine, event, actor);
    } else if (kind == WW_EVENT_SYSTEM_CALL) {
        ww_apply_system_call(machine, event, actor);
    } else if (kind == WW_EVENT_STATE) {
        ww_apply_state(machine, event);
    } else if (kind == WW_EVENT_REPLY) {
        apply_reply(machine, cpu, event, ww_identity(actor));
    } else if (kind == WW_EVENT_CPU_OFFLINE) {
        apply_offline(machine, event);
    } else if (kind < WW_EVENT_LOSS) {
        ww_apply_life_event(machine, event, actor);
    }
    pass_on(machine, event, ww_identity(actor));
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
    } else if (kind >= WW_EVENT_ACTIVITY_SUBMIT && kind <= WW_EVENT_ACTIVITY_END) {
        const struct ww_thread *actor = ww_identity(ww_event_actor(machine, cpu, event));
        ww_apply_activity(machine, cpu, event, actor);
        pass_on(machine, event, actor);
    } else {
        apply_rare(machine, cpu, event);
    }
}

static void add_drops(struct ww_facts *facts, const struct ww_event *event)
{
    facts->drops[event->drops.kind].count += WW_MIN(event->drops.count, UINT32_MAX);
    facts->drops[event->drops.kind].is_counted = true;
}

/* For an event that is timeless or out of order. Returns whether it is still to be applied. */
static bool admit_early(struct ww_machine *machine, const struct ww_event *event)
{
    if (event->time >= 0) {
        if (event->kind != WW_EVENT_LOSS)
            ww_count_repair(machine, WW_REPAIR_LATE_EVENT);
        return true;
    }
    if (event->kind >= WW_EVENT_DESCRIBE && event->kind <= WW_EVENT_PROCESS_NAME)
        ww_apply_life_event(machine, event, NULL);
    else if (event->kind == WW_EVENT_LOSS)
        machine->facts->lost_events += WW_MIN(event->loss.count, UINT32_MAX);
    else if (event->kind == WW_EVENT_DROPS)
        add_drops(machine->facts, event);
    return false;
}

static void note_what_switches_say(struct ww_machine *machine)
{
    unsigned states = machine->switch_states;
    machine->facts->has_switches = states;
    machine->facts->recorded |= (states ? WW_RECORDED_SWITCHES : 0) |
                                (ww_state_in(WW_PREEMPTED, states) ? WW_RECORDED_PREEMPTIONS : 0) |
                                (ww_state_in(WW_BLOCKED, states) ? WW_RECORDED_WAIT_STATES : 0) |
                                (machine->idle_seen ? WW_RECORDED_IDLE : 0);
}

struct ww_error *ww_machine_feed(struct ww_machine *machine, const struct ww_event *events,
                                 size_t count)
{
    WW_TRY(ww_error_take(&machine->error)); /* of ww_machine_begin */
    ww_stack any_stack = 0;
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
    facts->partial |=
        !facts->repairs_are_stated && facts->repairs[WW_REPAIR_WRONG_THREAD] * 8 > facts->switches;
    for (size_t i = 0; i < machine->cpus.count; i++) {
        facts->misses_cpus |=
            machine->cpus.items[i].hides_threads && !machine->cpus.items[i].active;
        if (facts->partial)
            ww_cpu_lose_track(machine, &machine->cpus.items[i]);
        ww_cpu_close(machine, &machine->cpus.items[i]);
    }
    ww_activities_close(machine);
    for (size_t i = 1; i < machine->tasks->threads.count; i++) {
        struct ww_tracked_thread *thread = ww_tracked(machine->tasks->threads.items[i]);
        if (thread->state == WW_EXITED)
            continue;
        if (thread->open.cpu == WW_NO_CPU && thread->state == WW_RUNNING)
            ww_thread_vanish(machine, thread, true);
        ww_thread_doubt_queueing(machine, thread);
        /* A thread that has given up its id runs its last slice with none. */
        if ((thread->leaving || thread->exiting) && ww_state_in(thread->state, WW_QUEUED_STATES))
            ww_thread_relabel(machine, thread, WW_UNKNOWN);
        thread->open.open = true;
        ww_thread_enter(machine, thread, machine->now, WW_EXITED, NULL);
    }
}

struct ww_error *ww_machine_finish(struct ww_machine *machine, int64_t time)
{
    if (time > machine->now && approach(machine, time))
        machine->now = time;
    WW_TRY(ww_error_take(&machine->error));
    machine->facts->end = machine->now;
    if (machine->observer.closing)
        machine->observer.closing(machine->observer.context);
    if (machine->facts->start != WW_NONE)
        close_all(machine);
    ww_corrections_complete(machine);
    if (machine->observer.end && !machine->error)
        machine->observer.end(machine->observer.context);
    return ww_error_take(&machine->error);
}
