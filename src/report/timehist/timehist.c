/* timehist: each slice of a thread on a CPU, and the wait before it. */
#include "report/timehist/timehist.h"

static const struct ww_column columns[] = {
    {.key = "start_ns"},
    {.key = "end_ns"},
    {.key = "cpu"},
    {.key = "tid"},
    {.key = "pid"},
    {.key = "name"},
    {.key = "on_cpu_ns"},
    {.key = "delay_ns"},
    {.key = "wait_ns"},
    {.key = "end_state"},
    {.key = "priority"},
    {.key = "pre_migration_ns"},
    {.key = "next_tid"},
    {.key = "stack", .look = WW_STACK},
    /* Only with --wakeups or --migrations: */
    {.key = "event"},
    {.key = "target_tid"},
    {.key = "from_cpu"},
    {.key = "to_cpu"},
};
enum { SLICE_COLUMNS = 14 };

static void write_line(struct ww_timehist *hist, const struct ww_timehist_line *line)
{
    const struct ww_trace *trace = hist->job->trace;
    const struct ww_slice *slice = line->slice;
    const struct ww_thread *thread = line->thread;
    ww_table_row(&hist->job->table,
                 (struct ww_value[WW_LENGTH(columns)]){
                     ww_integer(line->start), ww_integer(line->end), ww_cpu_cell(slice->cpu),
                     ww_tid_cell(thread), ww_optional(thread->index ? ww_thread_pid(thread) : 0),
                     ww_name_cell(trace, thread), ww_integer(line->end - line->start),
                     ww_optional(slice->delay), ww_optional(slice->wait),
                     ww_string(ww_state_name(slice->end_state)), ww_priority_cell(thread->priority),
                     ww_optional(line->before_migration), ww_tid_cell(slice->next),
                     ww_stack_cell(hist->job->trace, line->stack), ww_string("slice")});
}

static bool is_chosen(const struct ww_timehist *hist, const struct ww_thread *thread)
{
    return thread && ww_job_has_thread(hist->job, thread) &&
           ww_ranges_allow(&hist->priorities, thread->priority);
}

/* Puts the thread that ran before into an idle slice's line. Returns false for other slices. */
static bool charge_idle(struct ww_timehist *hist, struct ww_timehist_line *line)
{
    struct ww_timehist_cpu *cpu =
        line->slice->cpu == WW_NO_CPU ? NULL : WW_VEC_AT(&hist->per_cpu, line->slice->cpu);
    if (cpu && line->thread->index) {
        cpu->last = line->thread;
        cpu->last_stack = line->stack;
    } else if (cpu && cpu->last) {
        line->thread = cpu->last;
        line->stack = cpu->last_stack;
        return true;
    }
    return false;
}

static void on_slice(void *context, const struct ww_slice *slice)
{
    struct ww_timehist *hist = context;
    struct ww_job *job = hist->job;
    struct ww_window window = job->trace->window;
    const struct ww_thread *thread = slice->thread;
    struct ww_timehist_line line = {slice,
                                    thread,
                                    WW_MAX(slice->start, window.start),
                                    WW_MIN(slice->end, window.end),
                                    WW_NONE,
                                    thread->index ? slice->site->stack : 0};
    if (WW_UNLIKELY(hist->summary) && !thread->index && slice->cpu != WW_NO_CPU &&
        WW_VEC_REACH(&hist->per_cpu, slice->cpu))
        hist->per_cpu.items[slice->cpu].idle += ww_window_overlap(window, slice->start, slice->end);
    if ((WW_UNLIKELY(hist->idle) && !charge_idle(hist, &line)) || !slice->complete ||
        !ww_window_touches(window, slice->start, slice->end) ||
        !ww_choice_has_cpu(&job->choice, slice->cpu) || !is_chosen(hist, line.thread))
        return;
    if (slice->delay != WW_NONE && (hist->recorded & WW_RECORDED_MIGRATIONS))
        line.before_migration = slice->migrated_at < slice->start
                                    ? WW_MAX(slice->migrated_at - (slice->start - slice->delay), 0)
                                    : 0;
    if (hist->summary && !ww_timehist_count(hist, &line))
        ww_trace_fail(job->trace, ww_error_no_memory());
    if (hist->lines && ww_job_is_text(job))
        ww_timehist_print_line(hist, &line);
    else if (hist->lines)
        write_line(hist, &line);
}

static bool concerns_choice(const struct ww_timehist *hist, const struct ww_timehist_note *note)
{
    const struct ww_job *job = hist->job;
    return ww_window_holds(job->trace->window, ww_trace_now(job->trace)) &&
           ww_choice_has_cpu(&job->choice, note->cpu) &&
           (note->kind == WW_NOTE_LOSS || is_chosen(hist, note->actor) ||
            is_chosen(hist, note->target));
}

static void take_note(struct ww_timehist *hist, const struct ww_timehist_note *note)
{
    struct ww_job *job = hist->job;
    int64_t now = ww_trace_now(job->trace);
    if (!hist->lines || !concerns_choice(hist, note))
        return;
    if (ww_job_is_text(job))
        ww_timehist_print_note(hist, note);
    else if (note->kind != WW_NOTE_LOSS)
        ww_table_row(
            &job->table,
            (struct ww_value[WW_LENGTH(columns)]){
                ww_integer(now), ww_integer(now), ww_cpu_cell(note->cpu), ww_tid_cell(note->actor),
                ww_optional(note->actor ? ww_thread_pid(note->actor) : WW_NONE),
                ww_name_cell(job->trace, note->actor),
                [SLICE_COLUMNS] = ww_string(note->kind == WW_NOTE_WAKEUP ? "wakeup" : "migration"),
                ww_tid_cell(note->target), ww_cpu_cell(note->from), ww_cpu_cell(note->to)});
}

static void on_wake(void *context, const struct ww_thread *thread, const struct ww_waker *waker)
{
    take_note(context, &(struct ww_timehist_note){WW_NOTE_WAKEUP, waker->thread, thread, waker->cpu,
                                                  WW_NO_CPU, WW_NO_CPU, 0});
}

static void on_migrate(void *context, const struct ww_thread *thread, const struct ww_event *event,
                       const struct ww_thread *actor)
{
    struct ww_timehist *hist = context;
    struct ww_timehist_note note = {
        WW_NOTE_MIGRATION, actor, thread, event->cpu, event->migrate.from, event->migrate.to, 0};
    if (hist->summary && concerns_choice(hist, &note) && WW_VEC_REACH(&hist->totals, thread->index))
        hist->totals.items[thread->index].migrations++;
    if (hist->migrations)
        take_note(hist, &note);
}

static void on_other(void *context, const struct ww_event *event, const struct ww_thread *actor)
{
    (void)actor;
    if (event->kind == WW_EVENT_LOSS)
        take_note(context, &(struct ww_timehist_note){
                               .kind = WW_NOTE_LOSS, .cpu = event->cpu, .lost = event->loss.count});
}

static struct ww_error *report(struct ww_timehist *hist)
{
    struct ww_job *job = hist->job;
    bool text = ww_job_is_text(job);
    WW_TRY(ww_job_ranges(job, "prio", &hist->priorities));
    WW_TRY(ww_job_integer(job, "max-stack", 0, WW_MAX_STACK_FRAMES, &hist->max_stack));
    if (!hist->lines && (hist->wakeups || hist->next))
        return ww_error_new(
            WW_ERROR_USAGE,
            "--summary prints no lines for --wakeups or --next; use --with-summary");
    if (hist->lines && hist->summary && !text)
        return ww_error_new(
            WW_ERROR_USAGE,
            "--with-summary makes two tables, which only text can hold; use --summary");
    job->trace->options.read.stacks = hist->max_stack && !ww_job_option(job, "no-call-graph");
    if (!job->trace->options.read.stacks)
        hist->max_stack = 0;
    if (hist->visual || hist->before_migration || !text)
        WW_TRY(ww_trace_describe(job->trace, &hist->cpus, &hist->recorded));
    ww_table_begin(&job->table, columns,
                   hist->wakeups || hist->migrations ? WW_LENGTH(columns) : SLICE_COLUMNS);
    WW_TRY(ww_trace_replay(
        job->trace, &(struct ww_observer){
                        .context = hist,
                        .slice = ww_timehist_is_plain(hist) ? ww_timehist_print_plain : on_slice,
                        .wake = hist->wakeups ? on_wake : NULL,
                        .migrate = hist->migrations || hist->summary ? on_migrate : NULL,
                        .other = on_other}));
    if (text && hist->lines && !hist->header_printed)
        ww_timehist_print_header(hist);
    if (hist->summary)
        ww_timehist_write_summary(hist);
    return NULL;
}

static struct ww_error *run(struct ww_job *job)
{
    struct ww_timehist hist = {.job = job,
                               .max_stack = 5,
                               .clock = {.width = 15},
                               .lines = !ww_job_option(job, "summary"),
                               .summary = ww_job_option(job, "summary") ||
                                          ww_job_option(job, "with-summary"),
                               .visual = ww_job_option(job, "cpu-visual"),
                               .wakeups = ww_job_option(job, "wakeups"),
                               .migrations = ww_job_option(job, "migrations"),
                               .next = ww_job_option(job, "next"),
                               .idle = ww_job_option(job, "idle-hist"),
                               .state = ww_job_option(job, "state"),
                               .priority = ww_job_option(job, "show-prio"),
                               .before_migration = ww_job_option(job, "pre-migrations")};
    struct ww_error *error = report(&hist);
    free(hist.priorities.list.items);
    free(hist.tasks.items);
    free(hist.totals.items);
    free(hist.per_cpu.items);
    free(hist.idle_stacks.items);
    return error;
}

const struct ww_report ww_report_timehist = {
    .info = {"timehist", "[TRACE]", "each stay on a CPU, with the wait and delay before it",
             "whywait timehist perf.data --state --wakeups --name control\nwhywait timehist "
             "perf.data --summary",
             0},
    .rank = 60,
    .takes = WW_ANALYSIS | WW_TAKES_SYMBOLS,
    .max_operands = 1,
    .options =
        (const struct ww_option[]){
            {"summary", 's', NULL, "only totals per thread"},
            {"with-summary", 'S', NULL, "the lines, then the totals"},
            {"cpu-visual", 'V', NULL, "a strip that marks the CPU"},
            {"wakeups", 'w', NULL, "a line per wake-up"},
            {"migrations", 'M', NULL, "a line per migration"},
            {"next", 'n', NULL, "name the thread that took the CPU"},
            {"idle-hist", 'I', NULL, "idle periods, under the thread that ran before"},
            {"state", 0, NULL, "the state in which it left; with totals, its waits by kind"},
            {"show-prio", 0, NULL, "a priority column"},
            {"prio", 0, "LIST", "only these priorities, in the system's own numbers"},
            {"pre-migrations", 'P', NULL, "the delay up to the last migration"},
            {"call-graph", 'g', NULL, "show stacks where recorded (the default)"},
            {"no-call-graph", 0, NULL, "leave stacks out"},
            {"max-stack", 0, "N", "frames per stack in text (default: 5)"},
            {0}},
    .run = run,
};
