/* Puts the critical path of a recorded command before its stalls, unless those say more. */
#include "report/path/path.h"
#include "report/stalls/stalls.h"

static bool has_children(const struct ww_path *path)
{
    const struct ww_tasks *tasks = &path->job->trace->tables.tasks;
    const struct ww_process *command = ww_path_thread(path, path->subject)->process;
    for (size_t i = 0; command && i < tasks->processes.count; i++)
        if (ww_process_parent(tasks->processes.items[i]) == command)
            return true;
    return false;
}

/* As with a command that only says how long to record, or a server that awaits its clients. Beside
 * a short sleep, starting the program is a large part, so the sleep need not be nearly all. */
static bool mostly_rests(const struct ww_path *path)
{
    const struct ww_account *account = &path->explainer->account;
    int64_t rest_ns = 0;
    int64_t work_ns = 0;
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        if (charge->cause == WW_CAUSE_RUNNING || charge->cause == WW_CAUSE_IO ||
            charge->cause == WW_CAUSE_REPLY)
            work_ns += charge->ns;
        else if (ww_state_in(charge->state, WW_WAITING_STATES))
            rest_ns += charge->ns;
    }
    return rest_ns / 4 > work_ns;
}

static bool is_involved(const struct ww_path *path, uint32_t thread)
{
    int64_t command = ww_thread_pid(ww_path_thread(path, path->subject));
    for (size_t i = 0; i < path->steps.count; i++)
        if (ww_path_process_key(path, path->steps.items[i].thread) ==
            ww_path_process_key(path, thread))
            return true;
    return ww_is_of_family(ww_path_thread(path, thread), (int32_t)command);
}

/* A slow request, late frame or deadlock, in the command or in a process that it waited for. */
static bool has_worse_news(const struct ww_path *path, const struct ww_incidents *incidents)
{
    for (size_t i = 0; i < incidents->rows.count; i++) {
        const struct ww_stall_row *row = &incidents->rows.items[i];
        if ((row->endpoint || row->deadline || row->verdict == WW_VERDICT_DEADLOCK) &&
            is_involved(path, ww_row_thread(row)))
            return true;
    }
    return false;
}

bool ww_path_leads(const struct ww_path *path, const struct ww_incidents *incidents)
{
    return path->steps.count && !mostly_rests(path) && !has_worse_news(path, incidents);
}

/* Leaves `steps` empty if the trace is not that of a command, or another process is chosen. */
static struct ww_error *find_path(struct ww_path *path)
{
    const struct ww_facts *facts = &path->explainer->timeline.facts;
    if (!facts->recorder_pid || !(facts->recorded & WW_RECORDED_WAKEUPS))
        return NULL;
    struct ww_error *error = ww_path_find_subject(path, 0);
    if (error && ww_error_code(error) != WW_ERROR_USAGE)
        return error;
    ww_error_destroy(error);
    int32_t family = path->job->choice.family;
    if (!path->subject || path->inferred ||
        (family && family != ww_thread_pid(ww_path_thread(path, path->subject))))
        return NULL;
    path->explainer->account.steps = 0;
    WW_TRY(ww_path_find_steps(path));
    return ww_path_find_rivals(path);
}

static struct ww_error *write_both(struct ww_path *path, const struct ww_incidents *incidents,
                                   size_t limit)
{
    struct ww_job *job = path->job;
    WW_TRY(find_path(path));
    if (ww_path_leads(path, incidents)) {
        WW_TRY(ww_path_write_text(path, WW_LEADING_PROCESSES));
        ww_out_char(job->out, '\n');
        return ww_stalls_write_text(job, incidents, limit);
    }
    WW_TRY(ww_stalls_write_text(job, incidents, limit));
    if (!path->steps.count || !job->choice.family || !has_children(path))
        return NULL;
    WW_TRY(find_path(path)); /* the stalls have used the account */
    ww_out_char(job->out, '\n');
    return ww_path_write_text(path, WW_LEADING_PROCESSES);
}

struct ww_error *ww_write_path_and_stalls(struct ww_job *job, const struct ww_incidents *incidents,
                                          size_t limit)
{
    struct ww_path path = {.job = job, .explainer = incidents->explainer};
    struct ww_error *error = write_both(&path, incidents, limit);
    ww_path_deinit(&path);
    return error;
}
