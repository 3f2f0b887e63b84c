/* Who is who: the lives of threads and processes, through fork, exec, exit and the reuse of ids. */
#include "model/machine_parts.h"

static void bind(struct ww_machine *machine, struct ww_map *map, int64_t id, const void *object)
{
    if (!ww_map_put(map, (uint64_t)id, (uintptr_t)object))
        ww_machine_fail(machine, ww_error_no_memory());
}

struct ww_thread *ww_thread_create(struct ww_machine *machine, int64_t tid, int64_t start)
{
    if (machine->threads.count > WW_MAX_THREADS) {
        ww_machine_fail(machine,
                        ww_error_new(WW_ERROR_LIMIT, "more than %d threads; record a shorter trace",
                                     WW_MAX_THREADS));
        return &machine->stand_in;
    }
    struct ww_thread *thread = ww_arena_alloc(&machine->arena, sizeof *thread);
    if (!thread || !WW_VEC_PUSH(&machine->threads, thread)) {
        ww_machine_fail(machine, ww_error_no_memory());
        return &machine->stand_in;
    }
    *thread = (struct ww_thread){.tid = tid,
                                 .since = start,
                                 .since_event = machine->event_number,
                                 .index = (uint32_t)machine->threads.count - 1,
                                 .cpu = WW_NO_CPU,
                                 .priority = WW_NO_PRIORITY,
                                 .state = WW_UNKNOWN,
                                 .left_as = WW_UNKNOWN,
                                 .last_out = WW_NONE,
                                 .migrated_at = WW_NONE,
                                 .start = start,
                                 .end = WW_NONE};
    bind(machine, &machine->by_tid, tid, thread);
    return thread;
}

struct ww_thread *ww_thread_discover(struct ww_machine *machine, int64_t tid)
{
    /* An id that somebody else had was born again unseen; a new one has existed all along. */
    bool reused = ww_machine_thread(machine, tid);
    return ww_thread_create(machine, tid, reused ? machine->now : machine->facts->start);
}

static struct ww_process *find_process(const struct ww_machine *machine, int32_t pid)
{
    return (struct ww_process *)(uintptr_t)ww_map_get(&machine->by_pid, (uint64_t)pid);
}

static struct ww_process *create_process(struct ww_machine *machine, int32_t pid, int64_t start)
{
    if (machine->processes.count > WW_MAX_THREADS) {
        ww_machine_fail(machine, ww_error_new(WW_ERROR_LIMIT,
                                              "more than %d processes; record a shorter trace",
                                              WW_MAX_THREADS));
        return NULL;
    }
    struct ww_process *process = ww_arena_alloc(&machine->arena, sizeof *process);
    if (!process || !WW_VEC_PUSH(&machine->processes, process)) {
        ww_machine_fail(machine, ww_error_no_memory());
        return NULL;
    }
    *process = (struct ww_process){.index = (uint32_t)machine->processes.count - 1,
                                   .pid = pid,
                                   .start = start,
                                   .end = WW_NONE};
    bind(machine, &machine->by_pid, pid, process);
    return process;
}

void ww_thread_join_process(struct ww_machine *machine, struct ww_thread *thread, int32_t pid)
{
    if (pid < 0 || thread->process || !thread->index)
        return;
    struct ww_process *process = find_process(machine, pid);
    bool leads = thread->tid == pid;
    if (!process || (leads && process->leader))
        process =
            create_process(machine, pid, leads || process ? thread->start : machine->facts->start);
    if (!process)
        return;
    if (leads)
        process->leader = thread;
    thread->process = process;
    if (thread->state != WW_EXITED) {
        process->living_threads++;
        process->end = WW_NONE;
    }
}

void ww_thread_end(struct ww_machine *machine, struct ww_thread *thread)
{
    if (thread->state == WW_EXITED || !thread->index)
        return;
    ww_thread_enter(machine, thread, machine->now, WW_EXITED, NULL);
    thread->end = machine->now;
    if (thread->process && --thread->process->living_threads == 0)
        thread->process->end = machine->now;
}

static void swap_ids(struct ww_machine *machine, struct ww_thread *heir, struct ww_thread *leader)
{
    int64_t tid = heir->tid;
    heir->tid = leader->tid;
    leader->tid = tid;
    leader->exiting = false; /* so that the two are never swapped back */
    leader->leaving = true;
    bind(machine, &machine->by_tid, heir->tid, heir);
    bind(machine, &machine->by_tid, leader->tid, leader);
    if (leader->process) {
        ww_thread_join_process(machine, heir, leader->process->pid);
        leader->process->leader = heir;
    }
}

/* Whether `heir` is placed to take over the id of a leader that it has made exit. */
static bool may_inherit(const struct ww_thread *heir, const struct ww_thread *leader)
{
    bool leader_gone = (leader->exiting || leader->state == WW_EXITED) && !leader->leaving;
    if (!leader_gone || heir->exiting || !ww_state_in(heir->state, WW_ON_CPU_STATES))
        return false;
    if (heir->process && leader->process)
        return heir->process == leader->process && leader->process->leader == leader;
    return heir->parent == leader || (heir->parent && heir->parent->parent == leader);
}

bool ww_try_exec_swap(struct ww_machine *machine, struct ww_thread *occupant, int64_t tid)
{
    struct ww_thread *other = ww_machine_thread(machine, tid);
    if (!other || !other->index || !occupant->index)
        return false;
    if (may_inherit(occupant, other))
        swap_ids(machine, occupant, other);
    else if (may_inherit(other, occupant))
        swap_ids(machine, other, occupant);
    return occupant->tid == tid;
}

static void end_unseen(struct ww_machine *machine, struct ww_thread *thread, bool certain_until_now)
{
    if (ww_state_in(thread->state, WW_ON_CPU_STATES))
        ww_thread_vanish(machine, thread, certain_until_now);
    ww_thread_end(machine, thread);
}

struct ww_thread *ww_thread_birth(struct ww_machine *machine, int64_t tid, struct ww_thread *parent)
{
    struct ww_thread *thread = ww_machine_thread(machine, tid);
    if (thread && thread->newborn && thread->state != WW_EXITED)
        return thread;
    if (thread && thread->state != WW_EXITED && thread->seen) {
        if (!thread->exiting && !thread->leaving)
            ww_count_repair(machine, WW_REPAIR_MISSED_EXIT);
        end_unseen(machine, thread, false);
    }
    /* A thread that was only listed so far is this one. */
    if (!thread || thread->state == WW_EXITED)
        thread = ww_thread_create(machine, tid, machine->now);
    thread->start = thread->since = machine->now;
    thread->since_event = machine->event_number;
    thread->state = WW_SLEEPING; /* until its first wake-up */
    thread->wait_flags = WW_WAIT_FOR_WORK;
    thread->born = thread->newborn = thread->seen = true;
    thread->parent = parent && parent->index && parent != thread ? parent : NULL;
    return thread;
}

static void describe(struct ww_machine *machine, struct ww_thread *thread,
                     const struct ww_event *event)
{
    if (event->task.name)
        thread->name = event->task.name;
    if (event->task.priority != WW_NO_PRIORITY)
        thread->priority = event->task.priority;
    ww_thread_join_process(machine, thread, event->task.pid);
}

static void apply_exec(struct ww_machine *machine, const struct ww_event *event)
{
    struct ww_thread *heir =
        event->task.old_tid > 0 ? ww_machine_thread(machine, event->task.old_tid) : NULL;
    struct ww_thread *leader = ww_machine_thread(machine, event->task.tid);
    if (heir && leader && heir != leader && heir->state != WW_EXITED && !heir->leaving &&
        !heir->exiting)
        swap_ids(machine, heir, leader);
    struct ww_thread *thread = ww_thread_living(machine, event->task.tid);
    describe(machine, thread, event);
    if (thread->process && thread->process->leader == thread)
        thread->process->name = 0;
}

static void apply_kill(struct ww_machine *machine, const struct ww_event *event,
                       const struct ww_thread *actor)
{
    struct ww_thread *thread = NULL;
    struct ww_process *process = NULL;
    if (event->task.tid > 0) {
        thread = ww_machine_thread(machine, event->task.tid);
        thread = thread ? thread : ww_thread_discover(machine, event->task.tid);
        describe(machine, thread, event);
        process = thread->process;
    } else if (event->task.pid >= 0) {
        process = find_process(machine, event->task.pid);
        process =
            process ? process : create_process(machine, event->task.pid, machine->facts->start);
    }
    machine->facts->recorded |= WW_RECORDED_KILLS;
    bool *killed = process ? &process->killed : thread ? &thread->killed : NULL;
    if (!killed || *killed)
        return;
    *killed = true;
    if (machine->observer.kill)
        machine->observer.kill(machine->observer.context, thread, process,
                               actor && actor->index ? actor : NULL);
}

static void apply_process(struct ww_machine *machine, const struct ww_event *event)
{
    bool starts = event->kind == WW_EVENT_PROCESS_START;
    struct ww_process *process = starts ? NULL : find_process(machine, event->task.pid);
    if (!process && event->task.pid >= 0)
        process =
            create_process(machine, event->task.pid, starts ? machine->now : machine->facts->start);
    if (process && event->task.name)
        process->name = event->task.name;
    if (process && (event->flags & WW_PROCESS_OVER) && !process->living_threads &&
        process->end == WW_NONE)
        process->end = machine->now;
}

static void apply_exit(struct ww_machine *machine, const struct ww_event *event)
{
    struct ww_thread *thread = ww_machine_thread(machine, event->task.tid);
    thread = thread ? thread : ww_thread_discover(machine, event->task.tid);
    if (thread->state == WW_EXITED)
        return;
    describe(machine, thread, event);
    if (event->kind == WW_EVENT_EXITING)
        thread->exiting = true;
    else if (ww_state_in(thread->state, WW_ON_CPU_STATES) && !(event->flags & WW_GONE_AT_ONCE))
        thread->leaving = true;
    else
        end_unseen(machine, thread, true);
}

void ww_apply_life_event(struct ww_machine *machine, const struct ww_event *event,
                         struct ww_thread *actor)
{
    if (event->kind == WW_EVENT_KILL) {
        apply_kill(machine, event, actor);
    } else if (event->kind == WW_EVENT_PROCESS_START || event->kind == WW_EVENT_PROCESS_NAME) {
        apply_process(machine, event);
    } else if (event->kind == WW_EVENT_TRAITS) {
        struct ww_thread *thread = ww_machine_thread(machine, event->traits.tid);
        if (thread)
            thread->traits = event->traits.values;
    } else if (event->task.tid <= 0) {
        return;
    } else if (event->kind == WW_EVENT_FORK) {
        struct ww_thread *child = ww_thread_birth(machine, event->task.tid, actor);
        describe(machine, child, event);
        if (event->task.pid == WW_PARENTS_PID && actor)
            ww_thread_join_process(machine, child, ww_thread_pid(actor));
    } else if (event->kind == WW_EVENT_EXEC) {
        apply_exec(machine, event);
    } else if (event->kind == WW_EVENT_DESCRIBE) {
        struct ww_thread *thread = ww_machine_thread(machine, event->task.tid);
        thread = thread ? thread : ww_thread_discover(machine, event->task.tid);
        /* A dead thread keeps its name: the id may be its heir's by now. */
        if (thread->state != WW_EXITED || !thread->name)
            describe(machine, thread, event);
        else
            ww_thread_join_process(machine, thread, event->task.pid);
    } else {
        apply_exit(machine, event);
    }
}

const char *ww_process_name(const struct ww_names *names, const struct ww_process *process)
{
    if (!process)
        return NULL;
    return ww_names_text(names,
                         process->name || !process->leader ? process->name : process->leader->name);
}

const char *ww_thread_name(const struct ww_names *names, const struct ww_thread *thread)
{
    if (!thread->index)
        return "<idle>";
    return thread->name ? ww_names_text(names, thread->name)
                        : ww_process_name(names, thread->process);
}
