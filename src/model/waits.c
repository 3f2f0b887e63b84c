/* Joins the facts of a wait that come in separate events: its site, its reason, its migrations. */
#include "model/transitions.h"

#include <inttypes.h>

/* NULL, with the pass failed, without memory. */
static struct ww_thread_extras *extras_of(struct ww_machine *machine,
                                          struct ww_tracked_thread *thread)
{
    if (!thread->extras && !(thread->extras = calloc(1, sizeof *thread->extras)))
        ww_machine_fail(machine, ww_error_no_memory());
    return thread->extras;
}

void ww_emit_with_extras(struct ww_machine *machine, struct ww_tracked_thread *thread)
{
    const struct ww_observer *observer = &machine->observer;
    struct ww_thread_interval *open = &thread->open;
    struct ww_thread_extras *extras = thread->extras;
    if (extras) {
        if (extras->holds)
            observer->interval(observer->context, &extras->held);
        extras->holds = false;
        open->migrations = extras->migrations.items;
        open->migration_count = (uint32_t)extras->migrations.count;
        extras->migrations.count = 0;
    }
    if (!reason_may_follow(open) || !(extras = extras_of(machine, thread))) {
        observer->interval(observer->context, open);
        return;
    }
    extras->holds = true;
    extras->held_site = thread->site;
    extras->held_waker = *open->waker;
    extras->held = *open;
    extras->held.site = &extras->held_site;
    extras->held.waker = &extras->held_waker;
    extras->held.migration_count = 0;
}

/* Returns the site at which a thread that is on a CPU will leave it. */
static struct ww_wait_site *next_site(struct ww_tracked_thread *thread)
{
    if (!thread->site_is_next)
        thread->site = (struct ww_wait_site){0};
    thread->site_is_next = true;
    return &thread->site;
}

/* A listing that was made after the recording began says that the thread waits. If no event has
 * shown the thread so far, that wait has lasted since the start. */
static bool take_listed_wait(struct ww_machine *machine, struct ww_tracked_thread *thread,
                             enum ww_state state)
{
    if (thread->id.seen || !ww_state_in(state, WW_WAITING_STATES))
        return false;
    ww_thread_relabel(machine, thread, state);
    thread->site = (struct ww_wait_site){.flags = WW_WAIT_BEGAN_EARLIER};
    thread->id.seen = thread->has_site = true;
    return true;
}

bool ww_apply_wait_site(struct ww_machine *machine, const struct ww_event *event,
                        struct ww_tracked_thread *actor)
{
    if (!actor || !actor->id.index || actor->state == WW_EXITED)
        return false;
    struct ww_wait_site *site = &actor->site;
    if (!(event->flags & WW_SITE_LISTED)) {
        /* The switch-in is missing, so the site of the wait before still holds. */
        if (actor->has_site)
            return false;
        site = next_site(actor);
    } else if (!take_listed_wait(machine, actor, event->site.state) &&
               !(actor->has_site && ww_state_in(actor->state, WW_WAITING_STATES) &&
                 (event->flags & WW_SITE_ADDS))) {
        return false;
    }
    /* Windows names the file of some waits, and no call. That is not what each wait is on. */
    if (event->site.call)
        machine->facts->recorded |=
            WW_RECORDED_CALLS | (event->site.object ? WW_RECORDED_OBJECTS : 0);
    site->call = event->site.call ? event->site.call : site->call;
    site->stack = event->stack ? event->stack : site->stack;
    site->object = event->site.object ? event->site.object : site->object;
    site->stack_pointer = site->stack_pointer ? site->stack_pointer : event->site.stack_pointer;
    site->flags |= event->site.flags;
    unsigned transfer =
        site->flags & WW_WAIT_FOR_ROOM ? 0 : ww_last_transfer(machine, site->object);
    if (transfer)
        site->flags = (site->flags & ~(unsigned)WW_WAIT_FOR_REPLY) |
                      (transfer == WW_TRANSFER_WRITE ? WW_WAIT_FOR_REPLY : 0);
    if (event->site.holder > 0)
        site->holder = ww_thread_latest(machine, event->site.holder)->id.index;
    return true;
}

void ww_apply_transfer(struct ww_machine *machine, const struct ww_event *event)
{
    uint32_t id = event->transfer.object;
    const struct ww_object *socket = machine->objects ? ww_object_at(machine->objects, id) : NULL;
    machine->facts->recorded |= WW_RECORDED_REQUESTS;
    if (!socket || socket->side != WW_SIDE_CONNECTED)
        return;
    if (!WW_VEC_REACH(&machine->last_transfers, id))
        ww_machine_fail(machine, ww_error_no_memory());
    else if (event->transfer.kind == WW_TRANSFER_READ || event->transfer.kind == WW_TRANSFER_WRITE)
        machine->last_transfers.items[id] = event->transfer.kind;
    else if (event->transfer.kind == WW_TRANSFER_CLOSED)
        machine->last_transfers.items[id] = 0;
}

void ww_apply_system_call(struct ww_machine *machine, const struct ww_event *event,
                          struct ww_tracked_thread *actor)
{
    machine->facts->recorded |= event->system_call.name ? 0 : WW_RECORDED_CALLS;
    if (actor && actor->id.index)
        actor->call = event->system_call;
}

void ww_site_take_call(struct ww_machine *machine, struct ww_tracked_thread *thread)
{
    /* Where returns are not recorded, the call may be long over. */
    if (!(machine->facts->recorded & WW_RECORDED_CALLS))
        return;
    thread->site.call = thread->call.name;
    if (!machine->objects || !thread->call.argument_kind)
        return;
    bool is_futex = thread->call.argument_kind == WW_ARGUMENT_FUTEX;
    char name[24];
    snprintf(name, sizeof name, is_futex ? "0x%" PRIx64 : "fd %" PRIu64,
             is_futex ? thread->call.argument : (uint32_t)thread->call.argument);
    thread->site.object = ww_objects_add(
        machine->objects,
        (struct ww_object){
            .identity = (uint64_t)(thread->id.process ? thread->id.process->pid : thread->id.tid),
            .name = ww_names_add_string(machine->objects->names, name),
            .kind = is_futex ? WW_OBJECT_FUTEX : WW_OBJECT_OTHER});
}

void ww_apply_wait_reason(struct ww_machine *machine, const struct ww_event *event,
                          const struct ww_tracked_thread *actor)
{
    struct ww_tracked_thread *thread = ww_thread_find(machine, event->task.tid);
    struct ww_wait_site *site = NULL;
    if (!thread || !thread->id.index)
        return;
    if (thread->extras && thread->extras->holds)
        site = &thread->extras->held_site;
    else if (thread->has_site && ww_state_in(thread->state, WW_WAITING_STATES))
        site = &thread->site;
    else if (thread == actor && !thread->has_site) /* Android's kernels since 6.6 log it early */
        site = next_site(thread);
    if (!site)
        return;
    machine->facts->has_reasons = true;
    site->reason = event->task.name ? event->task.name : site->reason;
    site->flags |= event->flags & WW_SWITCH_WAIT_FLAGS;
}

void ww_apply_state(struct ww_machine *machine, const struct ww_event *event)
{
    if (event->tid <= 0 || event->site.state >= WW_STATE_COUNT ||
        ww_state_in(event->site.state, WW_ON_CPU_STATES))
        return;
    struct ww_tracked_thread *thread = ww_thread_living(machine, event->tid);
    if (ww_state_in(thread->state, WW_ON_CPU_STATES))
        return;
    /* Ending the empty interval would release the wait before it, whose reason may yet come. */
    if (machine->facts->states_are_explicit && thread->open.start == machine->now &&
        thread->extras && thread->extras->holds) {
        thread->state = thread->open.state = event->site.state;
        return;
    }
    bool keeps_site = thread->has_site && thread->open.start == machine->now;
    thread->has_site = false;
    enter(machine, thread, machine->now, event->site.state, NULL, WW_NEEDS_ALL);
    if (!keeps_site)
        thread->site = (struct ww_wait_site){0};
    thread->has_site = thread->id.seen = true;
}

/* Whether the waker is choosing the CPU, which it does before the thread is in any queue. */
static bool is_part_of_wakeup(const struct ww_machine *machine,
                              const struct ww_tracked_thread *thread, const struct ww_event *event)
{
    return event->cpu == thread->waker_cpu && event->cpu != WW_NO_CPU &&
           machine->cpus.items[event->cpu].changed_at <= thread->open.start;
}

static void keep_migration(struct ww_machine *machine, struct ww_tracked_thread *thread,
                           uint16_t from)
{
    if (machine->observer.wants_details && ww_state_in(thread->state, WW_QUEUED_STATES) &&
        extras_of(machine, thread) &&
        !WW_VEC_PUSH(&thread->extras->migrations, (struct ww_migration){machine->now, from}))
        ww_machine_fail(machine, ww_error_no_memory());
}

void ww_apply_pull(struct ww_machine *machine, const struct ww_event *event)
{
    struct ww_tracked_thread *thread =
        event->migrate.tid > 0 ? ww_thread_find(machine, event->migrate.tid) : NULL;
    if (thread && event->migrate.from < machine->cpus.count)
        keep_migration(machine, thread, event->migrate.from);
}

void ww_apply_migrate(struct ww_machine *machine, const struct ww_event *event,
                      struct ww_tracked_thread *actor)
{
    struct ww_tracked_thread *thread =
        event->migrate.tid > 0 ? ww_thread_find(machine, event->migrate.tid) : NULL;
    machine->facts->recorded |= WW_RECORDED_MIGRATIONS;
    if (!thread || thread->state == WW_EXITED || event->migrate.to >= WW_MAX_CPUS)
        return;
    if (machine->observer.migrate)
        machine->observer.migrate(machine->observer.context, &thread->id, event,
                                  ww_identity(actor));
    if (!is_part_of_wakeup(machine, thread, event))
        keep_migration(machine, thread, event->migrate.from);
    thread->waker_cpu = WW_NO_CPU;
    thread->migrated_at = machine->now;
    if (!ww_state_in(thread->state, WW_ON_CPU_STATES))
        ww_thread_requeue(machine, thread, event->migrate.to);
}
