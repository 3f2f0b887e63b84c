/* Who is who: the lives of threads and processes, through fork, exec, exit and the reuse of ids. */
#include "model/transitions.h"

static void bind(struct ww_machine *machine, struct ww_map *map, int64_t id, const void *object)
{
    if (!ww_map_put(map, (uint64_t)id, (uintptr_t)object))
        ww_machine_fail(machine, ww_error_no_memory());
}

static void bind_thread(struct ww_machine *machine, struct ww_tracked_thread *thread)
{
    bind(machine, &machine->by_tid, thread->id.tid, thread);
    machine->recent[(uint64_t)thread->id.tid % WW_RECENT_THREADS] = thread;
}

struct ww_tracked_thread *ww_thread_create(struct ww_machine *machine, int64_t tid, int64_t start)
{
    if (machine->tasks->threads.count > WW_MAX_THREADS) {
        ww_machine_fail(machine,
                        ww_error_new(WW_ERROR_LIMIT, "more than %d threads; record a shorter trace",
                                     WW_MAX_THREADS));
        return &machine->stand_in;
    }
    struct ww_tracked_thread *thread = ww_arena_alloc(&machine->tasks->arena, sizeof *thread);
    if (!thread || !WW_VEC_PUSH(&machine->tasks->threads, &thread->id)) {
        ww_machine_fail(machine, ww_error_no_memory());
        return &machine->stand_in;
    }
    *thread = (struct ww_tracked_thread){
        .id = {.tid = tid,
               .index = (uint32_t)machine->tasks->threads.count - 1,
               .priority = WW_NO_PRIORITY,
               .start = start,
               .end = WW_NONE},
        .open = {.thread = &thread->id, .start = start, .cpu = WW_NO_CPU},
        .waker_cpu = WW_NO_CPU,
        .last_out = WW_NONE,
        .migrated_at = WW_NONE};
    thread->open.state = (uint8_t)number_interval(machine, thread, WW_UNKNOWN, WW_NEEDS_ALL);
    bind_thread(machine, thread);
    return thread;
}

static void report_birth(struct ww_machine *machine, const struct ww_tracked_thread *thread)
{
    if (machine->observer.birth && thread != &machine->stand_in)
        machine->observer.birth(machine->observer.context, &thread->id, thread->open.state);
}

struct ww_tracked_thread *ww_thread_discover(struct ww_machine *machine, int64_t tid)
{
    /* An id that somebody else had was born again unseen; a new one has existed all along. */
    bool reused = ww_thread_find(machine, tid);
    struct ww_tracked_thread *thread =
        ww_thread_create(machine, tid, reused ? machine->now : machine->facts->start);
    if (reused)
        report_birth(machine, thread);
    return thread;
}

static struct ww_process *find_process(const struct ww_machine *machine, int32_t pid)
{
    return (struct ww_process *)(uintptr_t)ww_map_get(&machine->by_pid, (uint64_t)pid);
}

static struct ww_process *create_process(struct ww_machine *machine, int32_t pid, int64_t start)
{
    if (machine->tasks->processes.count > WW_MAX_THREADS) {
        ww_machine_fail(machine, ww_error_new(WW_ERROR_LIMIT,
                                              "more than %d processes; record a shorter trace",
                                              WW_MAX_THREADS));
        return NULL;
    }
    struct ww_process *process = ww_arena_alloc(&machine->tasks->arena, sizeof *process);
    if (!process || !WW_VEC_PUSH(&machine->tasks->processes, process)) {
        ww_machine_fail(machine, ww_error_no_memory());
        return NULL;
    }
    *process = (struct ww_process){.index = (uint32_t)machine->tasks->processes.count - 1,
                                   .pid = pid,
                                   .start = start,
                                   .end = WW_NONE};
    bind(machine, &machine->by_pid, pid, process);
    return process;
}

/* The latest process with this pid, made if there is none. NULL on failure. */
static struct ww_process *latest_process(struct ww_machine *machine, int32_t pid)
{
    struct ww_process *process = find_process(machine, pid);
    return process ? process : create_process(machine, pid, machine->facts->start);
}

void ww_thread_join_process(struct ww_machine *machine, struct ww_tracked_thread *thread,
                            int32_t pid)
{
    if (pid < 0 || thread->id.process || !thread->id.index)
        return;
    struct ww_process *process = find_process(machine, pid);
    bool leads = thread->id.tid == pid;
    if (!process || (leads && process->leader))
        process = create_process(machine, pid,
                                 leads || process ? thread->id.start : machine->facts->start);
    if (!process)
        return;
    if (leads)
        process->leader = &thread->id;
    thread->id.process = process;
    if (thread->state != WW_EXITED) {
        process->living_threads++;
        process->end = WW_NONE;
    }
}

void ww_thread_end(struct ww_machine *machine, struct ww_tracked_thread *thread)
{
    if (thread->state == WW_EXITED || !thread->id.index)
        return;
    ww_thread_enter(machine, thread, machine->now, WW_EXITED, NULL);
    thread->id.end = machine->now;
    if (thread->id.process && --thread->id.process->living_threads == 0)
        thread->id.process->end = machine->now;
}

static void swap_ids(struct ww_machine *machine, struct ww_tracked_thread *heir,
                     struct ww_tracked_thread *leader)
{
    int64_t tid = heir->id.tid;
    heir->id.tid = leader->id.tid;
    leader->id.tid = tid;
    leader->exiting = false; /* so that the two are never swapped back */
    leader->leaving = leader->id.superseded = true;
    bind_thread(machine, heir);
    bind_thread(machine, leader);
    if (leader->id.process) {
        ww_thread_join_process(machine, heir, leader->id.process->pid);
        leader->id.process->leader = &heir->id;
    }
}

/* Whether `heir` is placed to take over the id of a leader that it has made exit. */
static bool may_inherit(const struct ww_tracked_thread *heir,
                        const struct ww_tracked_thread *leader)
{
    bool leader_gone = (leader->exiting || leader->state == WW_EXITED) && !leader->leaving;
    if (!leader_gone || heir->exiting || !ww_state_in(heir->state, WW_ON_CPU_STATES))
        return false;
    if (heir->id.process && leader->id.process)
        return heir->id.process == leader->id.process && leader->id.process->leader == &leader->id;
    const struct ww_thread *creator = heir->id.parent;
    return creator == &leader->id || (creator && creator->parent == &leader->id);
}

bool ww_try_exec_swap(struct ww_machine *machine, struct ww_tracked_thread *occupant, int64_t tid)
{
    struct ww_tracked_thread *other = ww_thread_find(machine, tid);
    if (!other || !other->id.index || !occupant->id.index)
        return false;
    if (may_inherit(occupant, other))
        swap_ids(machine, occupant, other);
    else if (may_inherit(other, occupant))
        swap_ids(machine, other, occupant);
    return occupant->id.tid == tid;
}

static void end_unseen(struct ww_machine *machine, struct ww_tracked_thread *thread,
                       bool certain_until_now)
{
    if (ww_state_in(thread->state, WW_ON_CPU_STATES))
        ww_thread_vanish(machine, thread, certain_until_now);
    ww_thread_end(machine, thread);
}

struct ww_tracked_thread *ww_thread_birth(struct ww_machine *machine, int64_t tid,
                                          struct ww_tracked_thread *parent)
{
    struct ww_tracked_thread *thread = ww_thread_find(machine, tid);
    if (thread && thread->newborn && thread->state != WW_EXITED)
        return thread;
    if (thread && thread->state != WW_EXITED && thread->id.seen) {
        if (!thread->exiting && !thread->leaving)
            ww_count_repair(machine, WW_REPAIR_MISSED_EXIT);
        end_unseen(machine, thread, false);
    }
    /* A thread that was only listed so far is this one. */
    if (!thread || thread->state == WW_EXITED)
        thread = ww_thread_create(machine, tid, machine->now);
    thread->id.start = thread->open.start = machine->now;
    thread->open.state = (uint8_t)number_interval(machine, thread, WW_SLEEPING, WW_NEEDS_ALL);
    thread->site = (struct ww_wait_site){.flags = WW_WAIT_FOR_WORK}; /* until its first wake-up */
    thread->id.born = thread->id.seen = thread->newborn = thread->has_site = true;
    thread->id.parent = parent && parent->id.index && parent != thread ? &parent->id : NULL;
    report_birth(machine, thread);
    return thread;
}

static void describe(struct ww_machine *machine, struct ww_tracked_thread *thread,
                     const struct ww_event *event)
{
    if (event->task.name)
        thread->id.name = event->task.name;
    if (event->task.priority != WW_NO_PRIORITY)
        thread->id.priority = event->task.priority;
    ww_thread_join_process(machine, thread, event->task.pid);
}

static void apply_exec(struct ww_machine *machine, const struct ww_event *event)
{
    struct ww_tracked_thread *heir =
        event->task.old_tid > 0 ? ww_thread_find(machine, event->task.old_tid) : NULL;
    struct ww_tracked_thread *leader = ww_thread_find(machine, event->task.tid);
    if (heir && leader && heir != leader && heir->state != WW_EXITED && !heir->leaving &&
        !heir->exiting)
        swap_ids(machine, heir, leader);
    struct ww_tracked_thread *thread = ww_thread_living(machine, event->task.tid);
    describe(machine, thread, event);
    struct ww_process *process = thread->id.process;
    if (process && !process->leader && process->pid == thread->id.tid)
        process->leader = &thread->id;
    if (process && process->leader == &thread->id)
        process->name = 0;
}

static void apply_kill(struct ww_machine *machine, const struct ww_event *event,
                       struct ww_tracked_thread *actor)
{
    struct ww_tracked_thread *thread = NULL;
    struct ww_process *process = NULL;
    if (event->task.tid > 0) {
        thread = ww_thread_latest(machine, event->task.tid);
        describe(machine, thread, event);
        process = thread->id.process;
    } else if (event->task.pid >= 0) {
        process = latest_process(machine, event->task.pid);
    }
    machine->facts->recorded |= WW_RECORDED_KILLS;
    bool *killed = process ? &process->killed : thread ? &thread->killed : NULL;
    if (!killed || *killed)
        return;
    *killed = true;
    if (machine->observer.kill)
        machine->observer.kill(machine->observer.context,
                               &(struct ww_kill){machine->now, ww_identity(thread),
                                                 actor && actor->id.index ? &actor->id : NULL,
                                                 process});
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

static void apply_process_details(struct ww_machine *machine, const struct ww_event *event)
{
    struct ww_process *process =
        event->process.pid > 0 ? latest_process(machine, event->process.pid) : NULL;
    if (process && event->process.command)
        process->command = event->process.command;
    if (process && !process->parent && event->process.parent_pid > 0 &&
        event->process.parent_pid != process->pid)
        process->parent = latest_process(machine, event->process.parent_pid);
}

static void apply_placement(struct ww_machine *machine, const struct ww_event *event)
{
    if (event->placement.tid <= 0)
        return;
    struct ww_thread *thread = &ww_thread_latest(machine, event->placement.tid)->id;
    thread->cgroup = event->placement.cgroup ? event->placement.cgroup : thread->cgroup;
    thread->in_kernel = event->placement.in_kernel;
    machine->facts->recorded |= event->placement.cgroup ? WW_RECORDED_CGROUPS : 0;
}

static void apply_exit(struct ww_machine *machine, const struct ww_event *event)
{
    struct ww_tracked_thread *thread = ww_thread_latest(machine, event->task.tid);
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
                         struct ww_tracked_thread *actor)
{
    if (event->kind == WW_EVENT_KILL) {
        apply_kill(machine, event, actor);
    } else if (event->kind == WW_EVENT_PROCESS_START || event->kind == WW_EVENT_PROCESS_NAME) {
        apply_process(machine, event);
    } else if (event->kind == WW_EVENT_PROCESS_DETAILS) {
        apply_process_details(machine, event);
    } else if (event->kind == WW_EVENT_PLACEMENT) {
        apply_placement(machine, event);
    } else if (event->kind == WW_EVENT_TRAITS) {
        struct ww_tracked_thread *thread = ww_thread_find(machine, event->traits.tid);
        if (thread)
            thread->id.traits = event->traits.values;
    } else if (event->task.tid <= 0) {
        return;
    } else if (event->kind == WW_EVENT_FORK) {
        struct ww_tracked_thread *child = ww_thread_birth(machine, event->task.tid, actor);
        describe(machine, child, event);
        if (event->task.pid == WW_PARENTS_PID && actor)
            ww_thread_join_process(machine, child, ww_thread_pid(&actor->id));
    } else if (event->kind == WW_EVENT_EXEC) {
        apply_exec(machine, event);
    } else if (event->kind == WW_EVENT_DESCRIBE) {
        struct ww_tracked_thread *thread = ww_thread_latest(machine, event->task.tid);
        /* A dead thread keeps its name: the id may be its heir's by now. */
        if (thread->state != WW_EXITED || !thread->id.name)
            describe(machine, thread, event);
        else
            ww_thread_join_process(machine, thread, event->task.pid);
    } else {
        apply_exit(machine, event);
    }
}
