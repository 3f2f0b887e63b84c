/* Pairing the begin and end of IO requests, faults and memory pressure. */
#include "model/machine_parts.h"

static uint64_t key_of(unsigned kind, uint64_t id)
{
    return ww_hash_add(kind, id);
}

void ww_activity_forget(struct ww_machine *machine, uint64_t key)
{
    size_t index = (size_t)ww_map_get(&machine->by_activity, key);
    if (!index)
        return;
    ww_map_remove(&machine->by_activity, key);
    struct ww_activity last = machine->activities.items[--machine->activities.count];
    if (index > machine->activities.count)
        return;
    machine->activities.items[index - 1] = last;
    ww_map_slot(&machine->by_activity, key_of(last.kind, last.id))->value = index;
}

static void drop_unpaired(struct ww_machine *machine, const struct ww_activity *activity)
{
    uint64_t key = key_of(activity->kind, activity->id);
    ww_count_repair(machine, WW_REPAIR_UNPAIRED_ACTIVITY);
    ww_corrections_note(machine, WW_CORRECT_ACTIVITY, activity->begin_event, key, 0);
    ww_activity_forget(machine, key);
}

static void report(struct ww_machine *machine, struct ww_activity *activity)
{
    activity->end = machine->now;
    if (machine->observer.activity)
        machine->observer.activity(machine->observer.context, activity);
}

static void begin(struct ww_machine *machine, const struct ww_event *event,
                  const struct ww_thread *actor)
{
    static const unsigned recorded[] = {WW_RECORDED_IO, WW_RECORDED_FAULTS,
                                        WW_RECORDED_MEMORY_PRESSURE};
    struct ww_activity activity = {.thread = actor,
                                   .start = machine->now,
                                   .end = WW_NONE,
                                   .id = event->activity.id,
                                   .bytes = event->activity.bytes,
                                   .begin_event = machine->event_number,
                                   .device = event->activity.device,
                                   .kind = event->activity.kind,
                                   .flags = event->flags};
    machine->facts->recorded |= recorded[activity.kind];
    if (event->flags & WW_ACTIVITY_INSTANT) {
        report(machine, &activity);
        return;
    }
    if (activity.kind == WW_ACTIVITY_FAULT)
        machine->facts->recorded |= WW_RECORDED_FAULT_TIMES;
    uint64_t key = key_of(activity.kind, activity.id);
    size_t index = (size_t)ww_map_get(&machine->by_activity, key);
    if (index)
        drop_unpaired(machine, &machine->activities.items[index - 1]);
    if (!ww_map_put(&machine->by_activity, key, machine->activities.count + 1) ||
        !WW_VEC_PUSH(&machine->activities, activity)) {
        ww_map_remove(&machine->by_activity, key);
        ww_machine_fail(machine, ww_error_no_memory());
    }
}

void ww_apply_activity(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event)
{
    const struct ww_thread *actor = ww_event_actor(machine, cpu, event);
    bool in_interrupt = cpu && cpu->depth;
    bool is_io = event->activity.kind == WW_ACTIVITY_IO;
    if (event->kind == WW_EVENT_ACTIVITY_BEGIN) {
        begin(machine, event, actor == machine->idle || (in_interrupt && is_io) ? NULL : actor);
        return;
    }
    uint64_t key = key_of(event->activity.kind, event->activity.id);
    size_t index = (size_t)ww_map_get(&machine->by_activity, key);
    if (is_io && in_interrupt) {
        struct ww_open_interrupt *interrupt = &cpu->interrupts[cpu->depth - 1];
        interrupt->completed_io = true;
        interrupt->device =
            index ? machine->activities.items[index - 1].device : event->activity.device;
    }
    if (index) {
        report(machine, &machine->activities.items[index - 1]);
        ww_activity_forget(machine, key);
    }
}

void ww_activities_close(struct ww_machine *machine)
{
    while (machine->activities.count)
        drop_unpaired(machine, &machine->activities.items[machine->activities.count - 1]);
}
