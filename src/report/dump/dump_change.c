/* What each thread did between two dumps. */
#include "base/text.h"
#include "report/dump/dump.h"

#include <inttypes.h>

/* How many of a pid's earlier dumps are tried, from the latest back. */
enum { MOST_TRIED = 8 };

enum change { CONTINUED, NEW, ENDED, REPLACED, UNMATCHED };

struct row {
    const struct ww_dump_process *process;
    const struct ww_dump_thread *thread;
    int64_t counters[WW_COUNTER_COUNT];
    int64_t interval;
    enum change change;
    size_t order;
};

struct earlier {
    const struct ww_dump_process *process;
    bool listed; /* its threads that have ended, or are missing, have their rows */
};

struct comparison {
    struct ww_job *job;
    const struct ww_dump *before, *after;
    WW_VEC(struct earlier) earlier; /* by pid, then time */
    struct ww_map threads;          /* of `before`, by process and tid */
    struct ww_map continued;        /* the set of those that `after` has too */
    struct ww_map later_pids;
    WW_VEC(struct row) rows;
    size_t subtracted;
    bool failed;
};

static const struct ww_column columns[] = {
    {"pid", "pid", WW_PLAIN},
    {"tid", "tid", WW_PLAIN},
    {"name", "name", WW_PLAIN},
    {"state", "state", WW_PLAIN},
    {"run_ns", "run ms", WW_DURATION},
    {"wait_ns", "wait ms", WW_DURATION},
    {"timeslices", "slices", WW_PLAIN},
    {"utime_ticks", "utm", WW_PLAIN},
    {"stime_ticks", "stm", WW_PLAIN},
    {"core", "core", WW_PLAIN},
    {"interval_ns", NULL, WW_DURATION},
    {"run_percent", "run %", WW_PLAIN},
    {"wait_percent", "wait %", WW_PLAIN},
    {"starved", "starved", WW_PLAIN},
    {"change", "change", WW_PLAIN},
    {"process", "process", WW_PLAIN},
    {"section", NULL, WW_PLAIN},
    {"time", NULL, WW_PLAIN},
    {"vm_state", NULL, WW_PLAIN},
};

static bool has_figures(const struct ww_dump *dump, const struct ww_dump_process *process)
{
    for (size_t i = 0; i < process->thread_count; i++) {
        const int64_t *counters = dump->threads.items[process->first_thread + i].counters;
        if (counters[WW_RUN_NS] != WW_NONE || counters[WW_USER_TICKS] != WW_NONE)
            return true;
    }
    return false;
}

static int by_pid_and_time(const void *left, const void *right)
{
    const struct ww_dump_process *a = ((const struct earlier *)left)->process;
    const struct ww_dump_process *b = ((const struct earlier *)right)->process;
    return a->pid != b->pid           ? WW_COMPARE(a->pid, b->pid)
           : a->wall_ns != b->wall_ns ? WW_COMPARE(a->wall_ns, b->wall_ns)
                                      : WW_COMPARE(a, b);
}

static uint64_t thread_key(const struct ww_dump_process *process,
                           const struct ww_dump_thread *thread)
{
    return ww_hash_add((uintptr_t)process, (uint64_t)thread->tid);
}

static void index_earlier(struct comparison *comparison)
{
    const struct ww_dump *dump = comparison->before;
    for (size_t number = 0; number < dump->processes.count; number++) {
        const struct ww_dump_process *process = &dump->processes.items[number];
        if (!has_figures(dump, process))
            continue;
        comparison->failed |= !WW_VEC_PUSH(&comparison->earlier, (struct earlier){process, false});
        for (size_t i = 0; i < process->thread_count; i++) {
            const struct ww_dump_thread *thread = &dump->threads.items[process->first_thread + i];
            if (thread->tid != WW_NONE)
                comparison->failed |= !ww_map_put(&comparison->threads, thread_key(process, thread),
                                                  (uintptr_t)thread);
        }
    }
    WW_VEC_SORT(&comparison->earlier, by_pid_and_time);
}

/* The thread as it was in an earlier dump of its process, or NULL. */
static const struct ww_dump_thread *former(const struct comparison *comparison,
                                           const struct ww_dump_process *process,
                                           const struct ww_dump_thread *thread)
{
    const struct ww_dump_thread *old = (const struct ww_dump_thread *)(uintptr_t)ww_map_get(
        &comparison->threads, thread_key(process, thread));
    bool reused = old && old->start_ticks != thread->start_ticks && old->start_ticks != WW_NONE &&
                  thread->start_ticks != WW_NONE;
    return reused ? NULL : old;
}

static bool a_counter_falls(const struct ww_dump_thread *old, const struct ww_dump_thread *thread)
{
    for (size_t i = 0; i < WW_COUNTER_COUNT; i++)
        if (thread->counters[i] != WW_NONE && thread->counters[i] < old->counters[i])
            return true;
    return false;
}

static bool differ(const char *a, const char *b)
{
    return a && b && strcmp(a, b) != 0;
}

/* WW_NONE if either time is not known; below that if the clock went back. */
static int64_t interval_between(const struct ww_dump_process *old,
                                const struct ww_dump_process *process)
{
    bool steady = old->monotonic_ns != WW_NONE && process->monotonic_ns != WW_NONE;
    int64_t from = steady ? old->monotonic_ns : old->wall_ns;
    int64_t to = steady ? process->monotonic_ns : process->wall_ns;
    return from == WW_NONE || to == WW_NONE ? WW_NONE : to < from ? INT64_MIN : to - from;
}

/* Why the one may not be subtracted from the other, or NULL. */
static const char *objection(const struct comparison *comparison, const struct ww_dump_process *old,
                             const struct ww_dump_process *process)
{
    bool identified = old->start_ticks != WW_NONE && process->start_ticks != WW_NONE;
    if (differ(old->boot_id, process->boot_id))
        return "it is another process, of another boot";
    if (identified && old->start_ticks != process->start_ticks)
        return "it is another process, with another start time";
    if (!identified && differ(old->name, process->name))
        return "it is another process, with another name";
    if (interval_between(old, process) < WW_NONE)
        return "the clock went back, so a reboot lies between or the later dump was named first";
    for (size_t i = 0; !identified && i < process->thread_count; i++) {
        const struct ww_dump_thread *thread =
            &comparison->after->threads.items[process->first_thread + i];
        const struct ww_dump_thread *was = former(comparison, old, thread);
        if (was && a_counter_falls(was, thread))
            return "its counters fell, so it is another process";
    }
    return NULL;
}

/* Adds a row with no figures; NULL if the thread was not chosen. */
static struct row *add_row(struct comparison *comparison, const struct ww_dump_process *process,
                           const struct ww_dump_thread *thread, enum change change)
{
    struct row row = {process, thread, {WW_NONE, WW_NONE, WW_NONE, WW_NONE, WW_NONE},
                      WW_NONE, change, comparison->rows.count};
    if (!ww_dump_is_chosen(comparison->job, process, thread))
        return NULL;
    comparison->failed |= !WW_VEC_PUSH(&comparison->rows, row);
    return comparison->failed ? NULL : &comparison->rows.items[row.order];
}

/* Returns whether any thread was chosen. */
static bool list_without_figures(struct comparison *comparison, const struct ww_dump *dump,
                                 const struct ww_dump_process *process, enum change change)
{
    size_t before = comparison->rows.count;
    for (size_t i = 0; i < process->thread_count; i++) {
        const struct ww_dump_thread *thread = &dump->threads.items[process->first_thread + i];
        if (!ww_map_get(&comparison->continued, (uintptr_t)thread))
            add_row(comparison, process, thread, change);
    }
    return comparison->rows.count > before;
}

/* A JVM gives the time of day in whole seconds, and each thread's age in hundredths. */
static int64_t precise_interval(const struct comparison *comparison,
                                const struct ww_dump_process *old,
                                const struct ww_dump_process *process)
{
    for (size_t i = 0; i < process->thread_count; i++) {
        const struct ww_dump_thread *thread =
            &comparison->after->threads.items[process->first_thread + i];
        const struct ww_dump_thread *was = former(comparison, old, thread);
        if (was && was->elapsed_ns != WW_NONE && thread->elapsed_ns > was->elapsed_ns)
            return thread->elapsed_ns - was->elapsed_ns;
    }
    return interval_between(old, process);
}

static void subtract(struct comparison *comparison, struct earlier *earlier,
                     const struct ww_dump_process *process)
{
    int64_t interval = precise_interval(comparison, earlier->process, process);
    for (size_t i = 0; i < process->thread_count; i++) {
        const struct ww_dump_thread *thread =
            &comparison->after->threads.items[process->first_thread + i];
        const struct ww_dump_thread *old = former(comparison, earlier->process, thread);
        if (old)
            comparison->failed |= !ww_map_put(&comparison->continued, (uintptr_t)old, 1);
        /* A thread that calls exec takes over the tid and the start time of the main thread. */
        enum change change = thread->tid == WW_NONE         ? UNMATCHED
                             : !old                         ? NEW
                             : a_counter_falls(old, thread) ? REPLACED
                                                            : CONTINUED;
        struct row *row = add_row(comparison, process, thread, change);
        if (!row || change >= REPLACED)
            continue;
        row->interval = interval;
        for (size_t k = 0; k < WW_COUNTER_COUNT; k++)
            if (thread->counters[k] != WW_NONE && (!old || old->counters[k] != WW_NONE))
                row->counters[k] = thread->counters[k] - (old ? old->counters[k] : 0);
    }
    if (!earlier->listed)
        list_without_figures(comparison, comparison->before, earlier->process, ENDED);
    earlier->listed = true;
    comparison->subtracted++;
}

/* The index of the first earlier dump that comes after this pid and time. */
static size_t place_after(const struct comparison *comparison, int64_t pid, int64_t time)
{
    size_t low = 0;
    for (size_t high = comparison->earlier.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct ww_dump_process *old = comparison->earlier.items[middle].process;
        if (old->pid < pid || (old->pid == pid && old->wall_ns <= time))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void compare_process(struct comparison *comparison, const struct ww_dump_process *process)
{
    const char *why_not = NULL;
    size_t first = place_after(comparison, process->pid, INT64_MIN);
    size_t end = place_after(comparison, process->pid, INT64_MAX);
    /* One that seems to be later is tried too: the wall clock may have been set. */
    size_t index = WW_MIN(place_after(comparison, process->pid, process->wall_ns) + 1, end);
    for (size_t tried = 0; index > first && tried < MOST_TRIED; tried++) {
        struct earlier *earlier = &comparison->earlier.items[--index];
        if (!(why_not = objection(comparison, earlier->process, process))) {
            subtract(comparison, earlier, process);
            return;
        }
    }
    if (list_without_figures(comparison, comparison->after, process,
                             why_not ? REPLACED : UNMATCHED) &&
        why_not)
        ww_warn(&comparison->job->warnings, "pid %" PRId64 " (%s) was not subtracted: %s",
                process->pid, ww_say_name(process->name).text, why_not);
}

static int by_wait(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    int order = WW_COMPARE(b->counters[WW_WAIT_NS], a->counters[WW_WAIT_NS]);
    order = order ? order : WW_COMPARE(b->counters[WW_RUN_NS], a->counters[WW_RUN_NS]);
    return order ? order : WW_COMPARE(a->order, b->order);
}

static struct ww_value percent_cell(const struct row *row, enum ww_counter counter)
{
    int64_t ns = row->counters[counter];
    return ns == WW_NONE || row->interval <= 0
               ? ww_null()
               : ww_real((double)(int64_t)(WW_MIN((double)ns / (double)row->interval, 1e9) * 1e4 +
                                           0.5) /
                         100);
}

static void write_row(struct ww_job *job, const struct row *row)
{
    static const char *const changes[] = {"continued", "new", "ended", "replaced", "unmatched"};
    const struct ww_dump_thread *thread = row->thread;
    struct ww_value cells[WW_LENGTH(columns)] = {
        ww_optional(row->process->pid),
        ww_optional(thread->tid),
        ww_string(ww_dump_name(row->process, thread)),
        row->change == ENDED ? ww_null() : ww_letter_cell(thread),
        ww_optional(row->counters[WW_RUN_NS]),
        ww_optional(row->counters[WW_WAIT_NS]),
        ww_optional(row->counters[WW_TIMESLICES]),
        ww_optional(row->counters[WW_USER_TICKS]),
        ww_optional(row->counters[WW_SYSTEM_TICKS]),
        ww_optional(thread->core),
        ww_optional(row->interval),
        percent_cell(row, WW_RUN_NS),
        percent_cell(row, WW_WAIT_NS),
        ww_starved_cell(row->counters),
        ww_string(changes[row->change]),
        ww_string(row->process->name),
        ww_string(row->process->section),
        ww_string(row->process->time),
        ww_string(row->change == ENDED ? NULL : thread->vm_state),
    };
    ww_table_row(&job->table, cells);
}

static void compare(struct comparison *comparison)
{
    const struct ww_dump *after = comparison->after;
    index_earlier(comparison);
    for (size_t i = 0; i < after->processes.count; i++) {
        const struct ww_dump_process *process = &after->processes.items[i];
        if (!has_figures(after, process))
            continue;
        comparison->failed |= !ww_map_put(&comparison->later_pids, (uint64_t)process->pid, 1);
        compare_process(comparison, process);
    }
    /* A file may leave out a process that lives, which a second look at /proc does not. */
    enum change absent = ww_job_option(comparison->job, "interval") ? ENDED : UNMATCHED;
    for (size_t i = 0; i < comparison->earlier.count; i++) {
        const struct ww_dump_process *process = comparison->earlier.items[i].process;
        if (!ww_map_get(&comparison->later_pids, (uint64_t)process->pid))
            list_without_figures(comparison, comparison->before, process, absent);
    }
}

struct ww_error *ww_dump_write_change(struct ww_job *job, const struct ww_dump *before,
                                      const struct ww_dump *after)
{
    struct comparison comparison = {.job = job, .before = before, .after = after};
    compare(&comparison);
    if (!comparison.subtracted)
        ww_warn(&job->warnings,
                "no process has figures in both dumps, so there are no differences");
    WW_VEC_SORT(&comparison.rows, by_wait);
    ww_table_begin(&job->table, columns, WW_LENGTH(columns));
    for (size_t i = 0; !comparison.failed && i < comparison.rows.count; i++)
        write_row(job, &comparison.rows.items[i]);
    free(comparison.earlier.items);
    free(comparison.rows.items);
    ww_map_deinit(&comparison.threads);
    ww_map_deinit(&comparison.continued);
    ww_map_deinit(&comparison.later_pids);
    return comparison.failed ? ww_error_no_memory() : NULL;
}
