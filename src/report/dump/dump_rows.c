/* A dump as one row for each thread. */
#include "report/dump/dump.h"

static const struct ww_column columns[] = {
    {"pid", "pid", WW_PLAIN},
    {"tid", "tid", WW_PLAIN},
    {"name", "name", WW_PLAIN},
    {"state", "state", WW_PLAIN},
    {"run_ns", "run ms", WW_DURATION},
    {"wait_ns", "wait ms", WW_DURATION},
    {"timeslices", "slices", WW_PLAIN},
    {"utime_ticks", NULL, WW_PLAIN},
    {"stime_ticks", NULL, WW_PLAIN},
    {"core", "core", WW_PLAIN},
    {"hz", NULL, WW_PLAIN},
    {"starved", "starved", WW_PLAIN},
    {"process", NULL, WW_PLAIN},
    {"dump", NULL, WW_PLAIN},
    {"section", NULL, WW_PLAIN},
    {"time", NULL, WW_PLAIN},
    {"nice", "nice", WW_PLAIN},
    {"policy", NULL, WW_PLAIN},
    {"priority", NULL, WW_PLAIN},
    {"cgroup", NULL, WW_PLAIN},
    {"affinity", NULL, WW_PLAIN},
    {"vm_tid", NULL, WW_PLAIN},
    {"vm_state", "VM state", WW_PLAIN},
    {"vm_priority", NULL, WW_PLAIN},
    {"daemon", NULL, WW_PLAIN},
    {"wait_channel", "wait channel", WW_PLAIN},
    {"held_monitors", NULL, WW_STACK},
    {"awaited_monitor", NULL, WW_PLAIN},
    {"monitor_wait", NULL, WW_PLAIN},
    {"held_by_tid", "held by", WW_PLAIN},
    {"chain", NULL, WW_PLAIN},
    {"chain_end_tid", NULL, WW_PLAIN},
    {"deadlock", "deadlock", WW_PLAIN},
    {"stack", NULL, WW_STACK},
    {"kernel_stack", NULL, WW_STACK},
    {"call", "call", WW_PLAIN},
    {"object", "object", WW_PLAIN},
    {"waits_for", NULL, WW_PLAIN},
};

/* Lines joined by newlines. */
struct joined {
    WW_VEC(char) text;
    bool failed;
};

struct scratch {
    struct joined monitors, stack, kernel_stack;
};

bool ww_dump_is_chosen(const struct ww_job *job, const struct ww_dump_process *process,
                       const struct ww_dump_thread *thread)
{
    return ww_ranges_allow(&job->choice.cpus, thread->core) &&
           ww_choice_has_path(&job->choice, thread->cgroup, NULL) &&
           ww_choice_matches(&job->choice, thread->tid, process->pid, thread->name, process->name);
}

struct ww_value ww_starved_cell(const int64_t counters[WW_COUNTER_COUNT])
{
    bool known = counters[WW_RUN_NS] != WW_NONE && counters[WW_WAIT_NS] != WW_NONE;
    return known ? ww_boolean(counters[WW_WAIT_NS] > counters[WW_RUN_NS]) : ww_null();
}

/* A thread that has hardly run has often waited longer, for its first turn alone. The totals
 * of one that sleeps, and holds nobody up, explain nothing of the present. */
bool ww_is_starved(const struct ww_lock_link *link)
{
    enum { LEAST_WAIT_NS = 20000000 };
    const int64_t *counters = link->thread->counters;
    bool matters =
        *link->thread->state == 'R' || link->holds_up || link->thread->tid == link->process->pid;
    return matters && ww_starved_cell(counters).integer && counters[WW_WAIT_NS] >= LEAST_WAIT_NS &&
           !link->deadlock;
}

static void join(struct joined *joined, const char *line)
{
    size_t size = strlen(line) + 1;
    if (!WW_VEC_RESERVE(&joined->text, joined->text.count + size)) {
        joined->failed = true;
        return;
    }
    if (joined->text.count)
        joined->text.items[joined->text.count - 1] = '\n';
    memcpy(joined->text.items + joined->text.count, line, size);
    joined->text.count += size;
}

static struct ww_value joined_cell(const struct joined *joined)
{
    return ww_string(joined->text.count ? joined->text.items : NULL);
}

static void sort_lines(const struct ww_dump *dump, const struct ww_lock_link *link,
                       struct scratch *scratch)
{
    const char *previous = NULL;
    scratch->monitors.text.count = scratch->stack.text.count = scratch->kernel_stack.text.count = 0;
    for (size_t i = 0; i < link->thread->line_count; i++) {
        const struct ww_dump_line *line = &dump->lines.items[link->thread->first_line + i];
        /* ART still calls the monitor locked that Object.wait() has given up. */
        bool given_up = link->awaited && link->awaited->text == line->text;
        if (line->kind == WW_LINE_KERNEL)
            join(&scratch->kernel_stack, line->text);
        else if (line->kind < WW_LINE_LOCKED)
            join(&scratch->stack, line->text);
        else if (line->kind == WW_LINE_LOCKED && !given_up && line->text != previous)
            join(&scratch->monitors, previous = line->text);
    }
    for (link = link->first_witness; link; link = link->next_witness)
        join(&scratch->monitors, link->awaited->text);
}

/* From the thread to the chain's end or, within a cycle, once around it. */
static struct ww_value chain_cell(const struct ww_lock_link *link, int64_t tids[WW_MAX_LOCK_CHAIN])
{
    size_t count = 0;
    if (!link->holder)
        return ww_null();
    tids[count++] = link->thread->tid;
    for (const struct ww_lock_link *at = link->holder; count < WW_MAX_LOCK_CHAIN; at = at->holder) {
        tids[count++] = at->thread->tid;
        if (at == link->end)
            break;
    }
    return ww_list(tids, count);
}

static void write_row(const struct ww_dump_view *view, size_t number,
                      const struct ww_lock_link *link, const struct scratch *scratch)
{
    static const char *const waits[WW_LINE_KIND_COUNT] = {[WW_LINE_ENTERING] = "lock",
                                                          [WW_LINE_WAITING] = "wait",
                                                          [WW_LINE_SLEEPING] = "sleep",
                                                          [WW_LINE_PARKED] = "park"};
    const struct ww_dump_process *process = &view->dump->processes.items[number];
    const struct ww_dump_thread *thread = link->thread;
    int64_t chain[WW_MAX_LOCK_CHAIN];
    struct ww_value row[WW_LENGTH(columns)] = {
        ww_optional(process->pid),
        ww_optional(thread->tid),
        ww_string(ww_dump_name(process, thread)),
        ww_letter_cell(thread),
        ww_optional(thread->counters[WW_RUN_NS]),
        ww_optional(thread->counters[WW_WAIT_NS]),
        ww_optional(thread->counters[WW_TIMESLICES]),
        ww_optional(thread->counters[WW_USER_TICKS]),
        ww_optional(thread->counters[WW_SYSTEM_TICKS]),
        ww_optional(thread->core),
        ww_optional(thread->hz),
        ww_starved_cell(thread->counters).integer ? ww_boolean(ww_is_starved(link))
                                                  : ww_starved_cell(thread->counters),
        ww_string(process->name),
        ww_integer((int64_t)number + 1),
        ww_string(process->section),
        ww_string(process->time),
        ww_integer_if(thread->nice != WW_NO_NICE, thread->nice),
        ww_string(ww_policy_name(thread->policy)),
        ww_optional(thread->priority),
        ww_string(thread->cgroup),
        ww_string(thread->affinity),
        ww_optional(thread->vm_tid),
        ww_string(thread->vm_state),
        ww_optional(thread->vm_priority),
        thread->vm_tid == WW_NONE ? ww_null() : ww_boolean(thread->daemon),
        ww_string(thread->wait_channel),
        joined_cell(&scratch->monitors),
        ww_string(link->awaited ? link->awaited->text : NULL),
        ww_string(link->awaited ? waits[link->awaited->kind] : NULL),
        ww_optional(link->holder ? link->holder->thread->tid : thread->holder_tid),
        chain_cell(link, chain),
        ww_optional(link->end && !link->deadlock ? link->end->thread->tid : WW_NONE),
        ww_integer_if(link->deadlock, (int64_t)link->deadlock),
        joined_cell(&scratch->stack),
        joined_cell(&scratch->kernel_stack),
        ww_string(thread->call),
        ww_string(thread->object),
        ww_string(thread->waits_for),
    };
    ww_table_row(&view->job->table, row);
}

struct ww_error *ww_dump_write_rows(const struct ww_dump_view *view)
{
    struct scratch scratch = {0};
    ww_table_begin(&view->job->table, columns, WW_LENGTH(columns));
    for (size_t number = 0; number < view->dump->processes.count; number++) {
        const struct ww_dump_process *process = &view->dump->processes.items[number];
        for (size_t i = 0; i < process->thread_count; i++) {
            const struct ww_lock_link *link = &view->links[process->first_thread + i];
            if (!ww_dump_is_chosen(view->job, process, link->thread))
                continue;
            sort_lines(view->dump, link, &scratch);
            write_row(view, number, link, &scratch);
        }
    }
    ww_table_end_text(&view->job->table);
    free(scratch.monitors.text.items);
    free(scratch.stack.text.items);
    free(scratch.kernel_stack.text.items);
    return scratch.monitors.failed || scratch.stack.failed || scratch.kernel_stack.failed
               ? ww_error_no_memory()
               : NULL;
}
