/* Finds the branches beside the path that would limit a gain.
 *
 * A branch is a child that ended off the path, of a process that is on it. A trace does not show
 * which later step needed the child, so it is taken to be needed as soon as the path next comes to
 * its parent. Its slack is the time until then, plus the time that it waited for the path. */
#include "report/path/path.h"

struct branch {
    struct ww_rival rival;
    size_t first, after; /* the steps that it ran beside */
};

struct visit {
    uint32_t process, step;
};

struct search {
    struct ww_path *path;
    WW_VEC(struct member {
        int64_t start, end;  /* of its threads; `end` is INT64_MAX if one outlives the trace */
        int64_t followed_ns; /* for a branch: how long it and its descendants waited for the path */
        int64_t left_path;   /* the end of its last step, or 0 */
    })
    members;                     /* by process */
    WW_VEC(struct visit) visits; /* by process, then by step */
    WW_VEC(struct branch) branches;
    WW_VEC(size_t) next_free; /* by step: leads to the next one that has no rival yet */
};

static int by_process_and_step(const void *left, const void *right)
{
    const struct visit *a = left;
    const struct visit *b = right;
    return a->process != b->process ? WW_COMPARE(a->process, b->process)
                                    : WW_COMPARE(a->step, b->step);
}

static int by_end(const void *left, const void *right)
{
    return WW_COMPARE(((const struct ww_step *)left)->window.end,
                      ((const struct ww_step *)right)->window.end);
}

static int by_slack(const void *left, const void *right)
{
    return WW_COMPARE(((const struct branch *)left)->rival.slack,
                      ((const struct branch *)right)->rival.slack);
}

/* The index of the step that is under way at that time. */
static size_t step_at(const struct ww_path *path, int64_t time)
{
    return WW_VEC_RANK(&path->steps, &(struct ww_step){.window.end = time}, by_end);
}

/* A parent that spawns waits until its child has loaded a program, so even a child that is soon
 * forgotten may have a step at its start. */
static bool is_on_path(const struct search *search, const struct ww_process *process)
{
    const struct member *member = process ? &search->members.items[process->index] : NULL;
    return member && member->left_path &&
           (member->end == INT64_MAX ||
            member->left_path - member->start > member->end - member->left_path);
}

static bool note_members(struct search *search)
{
    const struct ww_path *path = search->path;
    const struct ww_timeline *timeline = &path->explainer->timeline;
    if (!WW_VEC_REACH(&search->members, timeline->tables->tasks.processes.count))
        return false;
    for (size_t i = 1; i < timeline->tracks.count; i++) {
        const struct ww_thread *thread = ww_timeline_thread(timeline, i);
        if (!thread->process)
            continue;
        struct member *member = &search->members.items[thread->process->index];
        member->start = member->end ? WW_MIN(member->start, thread->start) : thread->start;
        member->end = WW_MAX(member->end, thread->end == WW_NONE ? INT64_MAX : thread->end);
    }
    for (uint32_t i = 0; i < path->steps.count; i++) {
        const struct ww_process *process =
            ww_path_thread(path, path->steps.items[i].thread)->process;
        if (!process)
            continue;
        search->members.items[process->index].left_path = path->steps.items[i].window.end;
        if (!WW_VEC_PUSH(&search->visits, (struct visit){process->index, i}))
            return false;
    }
    WW_VEC_SORT(&search->visits, by_process_and_step);
    return true;
}

/* The first stage of a pipeline ends just before the slow second one, and yet limits nothing. */
static void note_following(struct search *search, size_t thread)
{
    enum { GENERATIONS = 256 };
    const struct ww_timeline *timeline = &search->path->explainer->timeline;
    const struct ww_thread_track *track = &timeline->tracks.items[thread];
    const struct ww_process *root = ww_timeline_thread(timeline, thread)->process;
    if (is_on_path(search, root))
        return;
    for (int up = 0; root && !is_on_path(search, ww_process_parent(root)); up++)
        root = up < GENERATIONS ? ww_process_parent(root) : NULL;
    for (size_t i = 0; root && i < track->intervals.count; i++) {
        const struct ww_track_interval *interval = &track->intervals.items[i];
        if (ww_state_in(interval->state, WW_WAITING_STATES) &&
            interval->waker_kind == WW_WAKER_THREAD &&
            is_on_path(search, ww_timeline_thread(timeline, interval->waker)->process))
            search->members.items[root->index].followed_ns += ww_track_length(track, i);
    }
}

static bool note_branch(struct search *search, const struct ww_process *process)
{
    const struct ww_path *path = search->path;
    const struct member *member = &search->members.items[process->index];
    const struct ww_process *parent = ww_process_parent(process);
    if (!member->end || is_on_path(search, process) || !is_on_path(search, parent))
        return true;
    struct visit ended = {parent->index, (uint32_t)step_at(path, member->end)};
    size_t next = WW_VEC_RANK(&search->visits, &ended, by_process_and_step);
    if (next == search->visits.count || search->visits.items[next].process != parent->index)
        return true;
    size_t join = search->visits.items[next].step;
    int64_t slack = path->steps.items[join].window.start - member->end + member->followed_ns;
    return WW_VEC_PUSH(&search->branches,
                       (struct branch){{process, slack}, step_at(path, member->start), join});
}

static size_t next_free_step(struct search *search, size_t step)
{
    size_t *next = search->next_free.items;
    while (next[step] != step)
        step = next[step] = next[next[step]];
    return step;
}

static bool find_rivals(struct search *search)
{
    struct ww_path *path = search->path;
    const struct ww_tasks *tasks = &path->explainer->timeline.tables->tasks;
    if (!note_members(search) || !WW_VEC_REACH(&search->next_free, path->steps.count))
        return false;
    for (size_t i = 1; i < path->explainer->timeline.tracks.count; i++)
        note_following(search, i);
    for (size_t i = 0; i < tasks->processes.count; i++)
        if (!note_branch(search, tasks->processes.items[i]))
            return false;
    for (size_t i = 0; i <= path->steps.count; i++)
        search->next_free.items[i] = i;
    WW_VEC_SORT(&search->branches, by_slack);
    for (size_t i = 0; i < search->branches.count; i++) {
        const struct branch *branch = &search->branches.items[i];
        for (size_t step = branch->first; (step = next_free_step(search, step)) < branch->after;) {
            path->steps.items[step].rival = branch->rival;
            search->next_free.items[step] = step + 1;
        }
    }
    return true;
}

struct ww_error *ww_path_find_rivals(struct ww_path *path)
{
    struct search search = {.path = path};
    bool found = find_rivals(&search);
    free(search.members.items);
    free(search.visits.items);
    free(search.branches.items);
    free(search.next_free.items);
    return found ? NULL : ww_error_no_memory();
}
