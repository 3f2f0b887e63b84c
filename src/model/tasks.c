#include "model/tasks.h"

void ww_tasks_clear(struct ww_tasks *tasks)
{
    free(tasks->threads.items);
    free(tasks->processes.items);
    ww_arena_deinit(&tasks->arena);
    *tasks = (struct ww_tasks){0};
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

const struct ww_process *ww_process_parent(const struct ww_process *process)
{
    const struct ww_thread *creator = process->leader ? process->leader->parent : NULL;
    return creator && creator->process && creator->process != process ? creator->process
                                                                      : process->parent;
}

bool ww_is_of_family(const struct ww_thread *thread, int32_t pid)
{
    enum { GENERATIONS = 256 }; /* ends a circle of parents in a damaged trace */
    const struct ww_process *process = NULL;
    for (int i = 0; thread && i < GENERATIONS; i++, thread = thread->parent) {
        if (thread->tid == pid || ww_thread_pid(thread) == pid)
            return true;
        process = thread->process ? thread->process : process;
    }
    for (int i = 0; process && i < GENERATIONS; i++, process = ww_process_parent(process))
        if (process->pid == pid)
            return true;
    return false;
}
