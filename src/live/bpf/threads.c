#include "live/bpf/threads.h"

static uint64_t inner_key(uint32_t pid_namespace, int32_t inner_tid)
{
    return (uint64_t)pid_namespace << 32 | (uint32_t)inner_tid;
}

struct ww_known_thread *ww_thread_seen_by(const struct ww_known_threads *threads,
                                          uint32_t pid_namespace, int32_t inner_tid)
{
    return (struct ww_known_thread *)(uintptr_t)ww_map_get(&threads->by_inner_tid,
                                                           inner_key(pid_namespace, inner_tid));
}

struct ww_known_thread *ww_next_known_thread(const struct ww_known_threads *threads, size_t *slot)
{
    while (*slot < threads->by_tid.capacity)
        if (threads->by_tid.slots[(*slot)++].value)
            return (struct ww_known_thread *)(uintptr_t)threads->by_tid.slots[*slot - 1].value;
    return NULL;
}

static void forget(struct ww_known_threads *threads, struct ww_known_thread *thread)
{
    if (ww_thread_seen_by(threads, thread->pid_namespace, thread->inner_tid) == thread)
        ww_map_remove(&threads->by_inner_tid, inner_key(thread->pid_namespace, thread->inner_tid));
    ww_map_remove(&threads->by_tid, (uint32_t)thread->tid);
    free(thread->command);
    free(thread);
}

void ww_known_threads_deinit(struct ww_known_threads *threads)
{
    struct ww_known_thread *thread;
    for (size_t slot = 0; (thread = ww_next_known_thread(threads, &slot)); free(thread))
        free(thread->command);
    ww_map_deinit(&threads->by_tid);
    ww_map_deinit(&threads->by_inner_tid);
}

struct ww_known_thread *ww_take_description(struct ww_known_threads *threads,
                                            const struct ww_probe_task *task)
{
    struct ww_known_thread *thread = ww_known_thread(threads, task->tid);
    if (thread && (thread->pid != task->pid || thread->inner_tid != task->inner_tid ||
                   thread->pid_namespace != task->pid_namespace ||
                   (thread->exited_at && thread->exited_at < task->header.time))) {
        forget(threads, thread);
        thread = NULL;
    }
    threads->added += !thread;
    if (!thread && (!(thread = calloc(1, sizeof *thread)) ||
                    !ww_map_put(&threads->by_tid, (uint32_t)task->tid, (uintptr_t)thread))) {
        free(thread);
        return NULL;
    }
    thread->tid = task->tid;
    thread->pid = task->pid;
    thread->parent_pid = thread->parent_pid ? thread->parent_pid : task->parent_pid;
    thread->local_tid = task->local_tid;
    thread->local_pid = task->local_pid;
    thread->inner_tid = task->inner_tid;
    thread->pid_namespace = task->pid_namespace;
    thread->in_kernel = task->in_kernel;
    if (task->header.time >= thread->placed_at) {
        thread->cgroup = ww_aliased(threads->dictionary, task->cgroup);
        thread->placed_at = task->header.time;
    }
    memcpy(thread->name, task->name, sizeof thread->name);
    ww_map_put(&threads->by_inner_tid, inner_key(task->pid_namespace, task->inner_tid),
               (uintptr_t)thread);
    return thread;
}

bool ww_take_command(struct ww_known_thread *leader, const char *command, uint64_t time)
{
    if (!*command || time < leader->command_at ||
        (leader->command && strcmp(leader->command, command) == 0))
        return false;
    free(leader->command);
    leader->command = strdup(command);
    leader->command_at = time;
    return true;
}

void ww_write_known_thread(const struct ww_known_threads *threads,
                           const struct ww_known_thread *thread, const struct ww_origin *origin)
{
    struct ww_output *output = threads->dictionary->output;
    ww_output_name(output, origin, thread->pid, thread->tid, thread->name);
    ww_output_event(output, WW_OUT_PLACEMENT, origin,
                    WW_VALUES({thread->tid}, {ww_use(threads->dictionary, thread->cgroup)},
                              {thread->in_kernel}));
    if (thread->tid == thread->pid)
        ww_output_event(output, WW_OUT_PROCESS, origin,
                        WW_VALUES({thread->pid}, {thread->parent_pid}, WW_TEXT(thread->command)));
}

void ww_write_wait(const struct ww_dictionary *dictionary, const struct ww_origin *origin,
                   const struct ww_recorded_wait *wait, unsigned listing)
{
    ww_output_event(dictionary->output, WW_OUT_WAIT, origin,
                    WW_VALUES({wait->call}, {ww_use(dictionary, wait->object)}, {wait->holder},
                              {ww_use(dictionary, wait->stack)}, {wait->stack_pointer},
                              {wait->flags}, {listing ? listing | wait->state << 8U : 0}));
}

void ww_known_threads_collect(struct ww_known_threads *threads, int64_t keep_from)
{
    struct ww_known_thread *thread;
    for (size_t slot = 0; (thread = ww_next_known_thread(threads, &slot));) {
        if (thread->exited_at && (int64_t)thread->exited_at < keep_from) {
            forget(threads, thread);
            slot--; /* another may have moved into its place */
            continue;
        }
        struct ww_definition *used[] = {thread->cgroup, thread->wait.object, thread->wait.stack};
        for (size_t i = 0; i < WW_LENGTH(used); i++)
            ww_use(threads->dictionary, used[i]);
    }
}
