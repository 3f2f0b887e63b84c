/* Finds the command whose path is wanted. */
#include "report/path/path.h"

enum { GENERATIONS = 256 }; /* ends a circle of parents in a damaged trace */

/* The recorder forks to start its helper too. */
static bool is_bare_fork(const struct ww_process *process, const struct ww_process *parent)
{
    return parent->leader && process->leader->name == parent->leader->name &&
           (!process->command || process->command == parent->command);
}

/* Of the processes that could be the command, the one that started the most others. */
static const struct ww_process *find_command(const struct ww_timeline *timeline,
                                             const uint32_t *descendants, int32_t parent_pid)
{
    const struct ww_tasks *tasks = &timeline->tables->tasks;
    const struct ww_process *best = NULL;
    for (size_t i = 0; i < tasks->processes.count; i++) {
        const struct ww_process *process = tasks->processes.items[i];
        const struct ww_process *parent = ww_process_parent(process);
        const struct ww_thread *leader = process->leader;
        if (!leader || !leader->index || !leader->seen || leader->in_kernel ||
            ww_is_recorder_thread(timeline, leader->index))
            continue;
        bool fits = parent_pid
                        ? parent && parent->pid == parent_pid && !is_bare_fork(process, parent)
                        : leader->born || leader->end != WW_NONE;
        if (fits && (!best || descendants[i] > descendants[best->index]))
            best = process;
    }
    return best;
}

static struct ww_error *find_recorded_pid(struct ww_path *path, int32_t *pid)
{
    const struct ww_timeline *timeline = &path->explainer->timeline;
    const struct ww_tasks *tasks = &timeline->tables->tasks;
    uint32_t *descendants = calloc(tasks->processes.count + 1, sizeof *descendants);
    if (!descendants)
        return ww_error_no_memory();
    for (size_t i = 0; i < tasks->processes.count; i++) {
        const struct ww_process *process = tasks->processes.items[i];
        bool born = process->leader && process->leader->born;
        for (int up = 0; born && up < GENERATIONS && (process = ww_process_parent(process)); up++)
            descendants[process->index]++;
    }
    int32_t recorder = timeline->facts.recorder_pid;
    const struct ww_process *command =
        recorder ? find_command(timeline, descendants, recorder) : NULL;
    path->inferred = !command;
    command = command ? command : find_command(timeline, descendants, 0);
    free(descendants);
    if (!command)
        return ww_error_new(WW_ERROR_USAGE,
                            "no process starts or ends in %s; name one with --family PID, or "
                            "record a command with `whywait record -- COMMAND`",
                            ww_trace_title(path->job->trace));
    *pid = command->pid;
    return NULL;
}

struct ww_error *ww_path_find_subject(struct ww_path *path, int32_t pid)
{
    const struct ww_timeline *timeline = &path->explainer->timeline;
    WW_TRY(pid ? NULL : find_recorded_pid(path, &pid));
    int64_t latest = INT64_MIN;
    for (uint32_t i = 1; i < timeline->tracks.count; i++) {
        const struct ww_thread *thread = ww_timeline_thread(timeline, i);
        struct ww_window life = ww_timeline_life(timeline, i);
        if ((thread->process ? thread->process->pid : thread->tid) != pid || !thread->seen ||
            ww_window_length(life) <= 0 || life.end <= latest)
            continue;
        latest = life.end;
        path->subject = i;
    }
    return path->subject ? NULL
                         : ww_error_new(WW_ERROR_USAGE,
                                        "no process with the pid %d lived in that time; "
                                        "`whywait threads` lists them",
                                        pid);
}
