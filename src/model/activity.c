/* Pairing the begin and end of IO requests, faults and memory pressure. */
#include "model/machine_parts.h"

static uint64_t key_of(unsigned kind, uint64_t id)
{
    return ww_hash_add(kind, id);
}

static struct ww_open_activity *find_open(const struct ww_machine *machine, uint64_t key)
{
    size_t number = (size_t)ww_map_get(&machine->by_activity, key);
    return number ? &machine->activities.items[number - 1] : NULL;
}

static void forget(struct ww_machine *machine, struct ww_open_activity *open)
{
    ww_map_remove(&machine->by_activity, key_of(open->activity.kind, open->activity.id));
    struct ww_open_activity *last = &machine->activities.items[--machine->activities.count];
    if (open == last)
        return;
    *open = *last;
    ww_map_slot(&machine->by_activity, key_of(open->activity.kind, open->activity.id))->value =
        (uint64_t)(open - machine->activities.items) + 1;
}

static void drop_unpaired(struct ww_machine *machine, struct ww_open_activity *open)
{
    ww_count_repair(machine, WW_REPAIR_UNPAIRED_ACTIVITY);
    ww_note_correction(machine,
                       (struct ww_correction){open->begin_event,
                                              key_of(open->activity.kind, open->activity.id),
                                              WW_CORRECT_ACTIVITY, 0});
    forget(machine, open);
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
    struct ww_open_activity *open = find_open(machine, key);
    /* A driver that is busy hands a request back, and the kernel issues it again. */
    if (open && activity.kind == WW_ACTIVITY_IO && open->activity.bytes == activity.bytes &&
        open->begin_event > machine->last_loss_event)
        return;
    if (open)
        drop_unpaired(machine, open);
    if (!ww_map_put(&machine->by_activity, key, machine->activities.count + 1) ||
        !WW_VEC_PUSH(&machine->activities,
                     (struct ww_open_activity){activity, machine->event_number})) {
        ww_map_remove(&machine->by_activity, key);
        ww_machine_fail(machine, ww_error_no_memory());
    } else if (machine->observer.activity_begins && !ww_corrections_say_unpaired(machine)) {
        machine->observer.activity_begins(machine->observer.context, &activity);
    }
}

/* Remembers who asked for a block request. */
static void submit(struct ww_machine *machine, const struct ww_event *event,
                   const struct ww_thread *actor)
{
    /* What is merged into another request is never issued, so the oldest entries must go. Two
     * generations of this size hold far more than the queues of any machine. */
    enum { GENERATION = 1 << 16 };
    struct ww_map *submitters = machine->submitters;
    uint64_t id = event->activity.id;
    if (!actor || ((event->flags & WW_ACTIVITY_MAY_BE_RELAYED) && ww_map_get(&submitters[0], id)))
        return;
    if (submitters[0].count == GENERATION) {
        ww_map_deinit(&submitters[1]);
        submitters[1] = submitters[0];
        submitters[0] = (struct ww_map){0};
    }
    if (!ww_map_put(&submitters[0], id, (uintptr_t)actor))
        ww_machine_fail(machine, ww_error_no_memory());
}

static const struct ww_thread *take_submitter(struct ww_machine *machine, uint64_t id)
{
    for (size_t i = 0; i < WW_LENGTH(machine->submitters); i++) {
        uint64_t thread = ww_map_get(&machine->submitters[i], id);
        if (thread) {
            ww_map_remove(&machine->submitters[i], id);
            return (const struct ww_thread *)(uintptr_t)thread;
        }
    }
    return NULL;
}

void ww_apply_activity(struct ww_machine *machine, struct ww_cpu *cpu, const struct ww_event *event,
                       const struct ww_thread *actor)
{
    bool in_interrupt = cpu && cpu->depth;
    bool is_io = event->activity.kind == WW_ACTIVITY_IO;
    if (actor && (!actor->index || (in_interrupt && is_io)))
        actor = NULL;
    if (event->kind == WW_EVENT_ACTIVITY_SUBMIT) {
        const struct ww_thread *dirtier = event->flags & WW_ACTIVITY_HAS_DIRTIER
                                              ? ww_machine_thread(machine, event->activity.dirtier)
                                              : NULL;
        submit(machine, event, dirtier ? dirtier : actor);
        return;
    }
    if (event->kind == WW_EVENT_ACTIVITY_BEGIN) {
        const struct ww_thread *submitter =
            is_io ? take_submitter(machine, event->activity.id) : NULL;
        begin(machine, event, submitter ? submitter : actor);
        return;
    }
    struct ww_open_activity *open =
        find_open(machine, key_of(event->activity.kind, event->activity.id));
    uint32_t device = open ? open->activity.device : event->activity.device;
    if (is_io && in_interrupt) {
        struct ww_interrupt *interrupt = &cpu->interrupts[cpu->depth - 1];
        interrupt->completed_io = true;
        interrupt->device = device;
    } else if (is_io && cpu && actor) {
        cpu->completed_at = machine->now;
        cpu->completed_device = device;
    }
    if (open) {
        report(machine, &open->activity);
        forget(machine, open);
    }
}

void ww_activities_close(struct ww_machine *machine)
{
    while (machine->activities.count)
        drop_unpaired(machine, &machine->activities.items[machine->activities.count - 1]);
}
