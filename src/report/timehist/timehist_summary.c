/* timehist's totals per thread, in the layouts of perf sched timehist --summary. */
#include "report/timehist/timehist.h"

#include <inttypes.h>
#include <math.h>

bool ww_timehist_count(struct ww_timehist *hist, const struct ww_timehist_line *line)
{
    const struct ww_slice *slice = line->slice;
    struct ww_timehist_totals *totals = WW_VEC_AT(&hist->totals, line->thread->index);
    struct ww_idle_stack *by_stack = hist->idle ? WW_VEC_AT(&hist->idle_stacks, line->stack) : NULL;
    int64_t ns = line->end - line->start;
    if (!totals || (hist->idle && !by_stack))
        return false;
    if (by_stack)
        *by_stack = (struct ww_idle_stack){by_stack->ns + ns, line->stack};
    if (totals->count && slice->wait != WW_NONE)
        *(totals->left_as == WW_PREEMPTED ? &totals->preempted
          : totals->left_as == WW_BLOCKED ? &totals->blocked
                                          : &totals->sleep) += slice->wait;
    totals->min = totals->count++ ? WW_MIN(totals->min, ns) : ns;
    totals->max = WW_MAX(totals->max, ns);
    totals->run += ns;
    totals->squares += (double)ns * (double)ns;
    totals->delay += WW_MAX(slice->delay, 0);
    totals->left_as = slice->end_state;
    return true;
}

/* What perf calls stddev: the standard error of the mean, in percent of the mean. */
static double relative_error(const struct ww_timehist_totals *totals)
{
    double count = (double)totals->count;
    double mean = (double)totals->run / count;
    double variance = totals->count > 1 ? (totals->squares - count * mean * mean) / (count - 1) : 0;
    return variance > 0 ? 100 * sqrt(variance / count) / mean : 0;
}

static const struct ww_column columns[] = {
    {.key = "tid"},        {.key = "pid"},
    {.key = "name"},       {.key = "parent_tid"},
    {.key = "count"},      {.key = "total_ns"},
    {.key = "min_ns"},     {.key = "avg_ns"},
    {.key = "max_ns"},     {.key = "stderr_percent"},
    {.key = "migrations"}, {.key = "sleep_ns"},
    {.key = "iowait_ns"},  {.key = "preempt_ns"},
    {.key = "delay_ns"},
};

static void write_row(struct ww_job *job, const struct ww_thread *thread,
                      const struct ww_timehist_totals *totals)
{
    unsigned recorded = job->trace->facts.recorded;
    ww_table_row(
        &job->table,
        (struct ww_value[]){ww_tid_cell(thread), ww_optional(ww_thread_pid(thread)),
                            ww_name_cell(job->trace, thread), ww_tid_cell(thread->parent),
                            ww_integer(totals->count), ww_integer(totals->run),
                            ww_integer(totals->min), ww_integer(totals->run / totals->count),
                            ww_integer(totals->max), ww_real(relative_error(totals)),
                            ww_integer_if(recorded & WW_RECORDED_MIGRATIONS, totals->migrations),
                            ww_integer(totals->sleep),
                            ww_integer_if(recorded & WW_RECORDED_WAIT_STATES, totals->blocked),
                            ww_integer_if(recorded & WW_RECORDED_PREEMPTIONS, totals->preempted),
                            ww_integer_if(recorded & WW_RECORDED_WAKEUPS, totals->delay)});
}

static void print_ms(struct ww_out *out, bool known, int64_t ns)
{
    char *to = ww_out_room(out, 64);
    ww_out_advance(out, known ? ww_put_decimal(to, (uint64_t)ns / 1000, 3, 12)
                              : ww_put_text(to, "           -"));
}

static void print_row(const struct ww_timehist *hist, const struct ww_thread *thread,
                      const struct ww_timehist_totals *totals)
{
    struct ww_out *out = hist->job->out;
    unsigned recorded = hist->job->trace->facts.recorded;
    char task[WW_TASK_ROOM];
    size_t width = ww_timehist_say_task(hist->job->trace, thread, task);
    ww_out_repeat(out, ' ', 30 - WW_MIN(width, 30));
    ww_out_text(out, task);
    ww_out_printf(out, thread->parent ? "  %6" PRId64 : "       -",
                  thread->parent ? thread->parent->tid : 0);
    ww_out_printf(out, "  %9" PRId64 " ", totals->count);
    print_ms(out, true, totals->run);
    if (hist->state && !hist->idle) {
        print_ms(out, true, totals->sleep);
        print_ms(out, recorded & WW_RECORDED_WAIT_STATES, totals->blocked);
        print_ms(out, recorded & WW_RECORDED_PREEMPTIONS, totals->preempted);
        print_ms(out, recorded & WW_RECORDED_WAKEUPS, totals->delay);
    } else {
        print_ms(out, true, totals->min);
        print_ms(out, true, totals->run / totals->count);
        print_ms(out, true, totals->max);
        ww_out_printf(out, "%8.2f", relative_error(totals));
        ww_out_printf(out, recorded & WW_RECORDED_MIGRATIONS ? "%12" PRId64 : "           -",
                      totals->migrations);
    }
    ww_out_char(out, '\n');
}

static void print_title(const struct ww_timehist *hist)
{
    struct ww_out *out = hist->job->out;
    bool waits = hist->state && !hist->idle;
    ww_out_printf(
        out, "\n%s summary\n%30s  parent  %s\n",
        hist->idle ? "Idle-time"
        : waits    ? "Wait-time"
                   : "Runtime",
        "comm",
        hist->idle
            ? "sched-out    idle-time    min-idle    avg-idle    max-idle  stddev  migrations"
        : waits ? " sched-in     run-time       sleep      iowait     preempt       delay"
                : " sched-in     run-time     min-run     avg-run     max-run  stddev  migrations");
    ww_out_printf(out, "%42s(count)       (msec)      (msec)      (msec)      (msec)%s\n", "",
                  waits ? "      (msec)" : "       %");
    ww_out_repeat(out, '-', 117);
    ww_out_char(out, '\n');
}

static int by_idle_time(const void *left, const void *right)
{
    const struct ww_idle_stack *a = left;
    const struct ww_idle_stack *b = right;
    return a->ns != b->ns ? WW_COMPARE(b->ns, a->ns) : WW_COMPARE(a->stack, b->stack);
}

static void print_idle(struct ww_timehist *hist, int64_t window)
{
    struct ww_job *job = hist->job;
    ww_out_text(job->out, "\nIdle stats:\n");
    for (unsigned cpu = 0; cpu < job->trace->active_cpus.count; cpu++) {
        int64_t idle = cpu < hist->per_cpu.count ? hist->per_cpu.items[cpu].idle : 0;
        if (!ww_choice_has_cpu(&job->choice, cpu))
            continue;
        if (!job->trace->active_cpus.items[cpu] ||
            !(job->trace->facts.recorded & WW_RECORDED_IDLE)) {
            ww_out_printf(job->out, "    CPU %2u unknown\n", cpu);
            continue;
        }
        ww_out_printf(job->out, "    CPU %2u idle for", cpu);
        print_ms(job->out, true, idle);
        ww_out_printf(job->out, "  msec  (%6.2f%%)\n",
                      100.0 * (double)idle / (double)WW_MAX(window, 1));
    }
    WW_VEC_SORT(&hist->idle_stacks, by_idle_time);
    for (size_t i = 0, printed = 0; i < hist->idle_stacks.count; i++) {
        const struct ww_idle_stack *line = &hist->idle_stacks.items[i];
        if (!line->stack)
            continue;
        ww_out_text(job->out, printed++ ? "" : "\nIdle stats by callchain:\n");
        print_ms(job->out, true, line->ns);
        ww_out_text(job->out, "  ");
        ww_out_stack(job->out, ww_stack_text(&job->trace->tables.stacks, line->stack),
                     (size_t)hist->max_stack);
        ww_out_char(job->out, '\n');
    }
}

void ww_timehist_write_summary(struct ww_timehist *hist)
{
    struct ww_job *job = hist->job;
    struct ww_window window = ww_trace_extent(job->trace);
    bool text = ww_job_is_text(job);
    int64_t tasks = 0;
    int64_t switches = hist->totals.count ? hist->totals.items[0].count : 0;
    int64_t run = 0;
    ww_table_begin(&job->table, columns, WW_LENGTH(columns));
    if (text)
        print_title(hist);
    for (size_t i = 1; i < hist->totals.count; i++) {
        const struct ww_timehist_totals *totals = &hist->totals.items[i];
        if (totals->count && text)
            print_row(hist, job->trace->tables.tasks.threads.items[i], totals);
        else if (totals->count)
            write_row(job, job->trace->tables.tasks.threads.items[i], totals);
        tasks += totals->count > 0;
        switches += totals->count;
        run += totals->run;
    }
    if (!text ||
        (!hist->idle && (ww_choice_names_threads(&job->choice) || hist->priorities.list.count)))
        return;
    print_idle(hist, window.end - window.start);
    ww_out_printf(job->out,
                  "\n    Total number of unique tasks: %" PRId64
                  "\nTotal number of context switches: %" PRId64 "\n%25s (msec):",
                  tasks, switches, hist->idle ? "Total idle time" : "Total run time");
    print_ms(job->out, true, run);
    ww_out_text(job->out, "\n    Total scheduling time (msec):");
    print_ms(job->out, true, window.end - window.start);
    ww_out_printf(job->out, "  (x %u)\n", job->trace->facts.cpus);
}
