/* Turns the summary's steps into rows. */
#include "report/summary/summary.h"

#include <math.h>

enum column {
    START,
    END,
    LEVEL,
    CPU,
    PID,
    TID,
    NAME,
    RUN,
    WANTED,
    FUTURE,
    IDLE,
    INTERRUPT,
    UNKNOWN,
    ALL_IDLE,
    WALLCLOCK,
    CONCURRENCY,
    SWITCHES,
    SWITCH_INS,
    INTERRUPTS,
    CPUS,
    THREADS,
    FAULTS,
    FAULT_NS,
    IO_OPS,
    IO_NS,
    IO_BYTES,
    PRESSURE,
    KILLS,
    FREQUENCY,
    IDLE_STATES,
    COLUMN_COUNT,
};

static const struct ww_column columns[COLUMN_COUNT] = {
    {"start_ns", "start", WW_INSTANT},
    {"end_ns", NULL, WW_INSTANT},
    {"level", "level", WW_PLAIN},
    {"cpu", "cpu", WW_PLAIN},
    {"pid", "pid", WW_PLAIN},
    {"tid", "tid", WW_PLAIN},
    {"name", "name", WW_PLAIN},
    {"run_ns", "run ms", WW_DURATION},
    {"wanted_ns", "wanted", WW_DURATION},
    {"future_run_ns", "future", WW_DURATION},
    {"idle_ns", "idle", WW_DURATION},
    {"interrupt_ns", "interrupt", WW_DURATION},
    {"unknown_ns", "unknown", WW_DURATION},
    {"all_idle_ns", "all idle", WW_DURATION},
    {"wallclock_run_ns", NULL, WW_DURATION},
    {"concurrency", "concur.", WW_PLAIN},
    {"switches", "switches", WW_PLAIN},
    {"switch_ins", NULL, WW_PLAIN},
    {"interrupts", NULL, WW_PLAIN},
    {"cpus", NULL, WW_PLAIN},
    {"threads", NULL, WW_PLAIN},
    {"faults", "faults", WW_PLAIN},
    {"fault_ns", "fault ms", WW_DURATION},
    {"io_ops", "IOs", WW_PLAIN},
    {"io_ns", "IO ms", WW_DURATION},
    {"io_bytes", "IO size", WW_BYTES},
    {"memory_pressure_ns", "pressure", WW_DURATION},
    {"kills", "kills", WW_PLAIN},
    {"frequency_khz", "kHz", WW_PLAIN},
    {"idle_state_ns", NULL, WW_PLAIN},
};

void ww_summary_begin_table(struct ww_summary *summary)
{
    ww_table_begin(&summary->job->table, columns, COLUMN_COUNT);
}

static void add_tally(struct ww_tally *into, const struct ww_tally *from)
{
    for (size_t i = 0; i < WW_SUM_COUNT; i++)
        into->sums[i] += from->sums[i];
}

static const struct ww_thread *thread_of(const struct ww_summary *summary,
                                         const struct ww_tally *tally)
{
    const struct ww_trace *trace = summary->job->trace;
    return ww_trace_final(trace, trace->tasks->threads.items[tally->index]);
}

void ww_summary_roll_up(struct ww_summary *summary, struct ww_step *step)
{
    for (size_t i = 0; i < step->threads.list.count; i++) {
        const struct ww_tally *tally = &step->threads.list.items[i];
        const struct ww_thread *thread = thread_of(summary, tally);
        step->total.sums[WW_SUM_FUTURE] += tally->sums[WW_SUM_FUTURE];
        step->total.threads += tally->threads;
        if (!thread->process)
            continue;
        struct ww_tally *of_process =
            ww_tally_of(summary, &step->processes, thread->process->index);
        add_tally(of_process, tally);
        of_process->threads += tally->threads;
        of_process->chosen |= ww_job_has_thread(summary->job, thread);
    }
}

/* Fills the cells that every level has. */
static void fill(const struct ww_summary *summary, const struct ww_step *step, const char *level,
                 const struct ww_tally *tally, struct ww_value *row)
{
    const int64_t *sums = tally->sums;
    unsigned recorded = summary->job->trace->facts.recorded;
    bool of_cpu = strcmp(level, "cpu") == 0;
    bool future = step->horizon != WW_NONE && !of_cpu && (recorded & WW_RECORDED_PREEMPTIONS);
    memset(row, 0, COLUMN_COUNT * sizeof *row);
    row[START] =
        ww_integer_if(summary->length || !ww_job_is_text(summary->job), step->window.start);
    row[END] = ww_integer(step->window.end);
    row[LEVEL] = ww_string(level);
    row[RUN] = ww_integer(sums[WW_SUM_RUN]);
    row[WANTED] = recorded & WW_RECORDED_WAKEUPS
                      ? ww_integer(sums[WW_SUM_RUN] + sums[WW_SUM_QUEUED])
                      : ww_integer_if(future, sums[WW_SUM_RUN] + sums[WW_SUM_FUTURE]);
    row[FUTURE] = ww_integer_if(future, sums[WW_SUM_FUTURE]);
    row[IDLE] = ww_integer_if(recorded & WW_RECORDED_IDLE, sums[WW_SUM_IDLE]);
    row[INTERRUPT] = ww_integer_if(recorded & WW_RECORDED_INTERRUPTS, sums[WW_SUM_INTERRUPT]);
    row[SWITCHES] = ww_integer(sums[WW_SUM_SWITCHES]);
    row[SWITCH_INS] = ww_integer(sums[WW_SUM_SWITCH_INS]);
    if (of_cpu)
        return;
    row[FAULTS] = ww_integer_if(recorded & WW_RECORDED_FAULTS, sums[WW_SUM_FAULTS]);
    row[FAULT_NS] = ww_integer_if(recorded & WW_RECORDED_FAULT_TIMES, sums[WW_SUM_FAULT_NS]);
    row[IO_OPS] = ww_integer_if(recorded & WW_RECORDED_IO, sums[WW_SUM_IO_OPS]);
    row[IO_NS] = ww_integer_if(recorded & WW_RECORDED_IO, sums[WW_SUM_IO_NS]);
    row[IO_BYTES] = ww_integer_if(recorded & WW_RECORDED_IO, sums[WW_SUM_IO_BYTES]);
    row[PRESSURE] = ww_integer_if(recorded & WW_RECORDED_MEMORY_PRESSURE, sums[WW_SUM_PRESSURE]);
    row[KILLS] = ww_integer_if(recorded & WW_RECORDED_KILLS, sums[WW_SUM_KILLS]);
}

static void fill_concurrency(const struct ww_tally *tally, struct ww_value *row)
{
    int64_t wallclock =
        tally->threads == 1 ? tally->sums[WW_SUM_RUN] : tally->sums[WW_SUM_WALLCLOCK];
    row[WALLCLOCK] = ww_integer(wallclock);
    row[CONCURRENCY] =
        wallclock ? ww_real((double)tally->sums[WW_SUM_RUN] / (double)wallclock) : ww_null();
    row[THREADS] = ww_integer(tally->threads);
}

static void fill_hardware(const struct ww_summary *summary, const struct ww_tally *tally,
                          const struct ww_power_tally *power, struct ww_value *row)
{
    unsigned recorded = summary->job->trace->facts.recorded;
    size_t states = WW_IDLE_STATES;
    while (states > 1 && !power->idle_state_ns[states - 1])
        states--;
    row[UNKNOWN] = ww_integer(tally->sums[WW_SUM_UNKNOWN]);
    row[INTERRUPTS] =
        ww_integer_if(recorded & WW_RECORDED_INTERRUPTS, tally->sums[WW_SUM_INTERRUPTS]);
    row[FREQUENCY] =
        power->known_ns ? ww_integer(llround(power->khz_ns / (double)power->known_ns)) : ww_null();
    row[IDLE_STATES] =
        recorded & WW_RECORDED_IDLE_STATES ? ww_list(power->idle_state_ns, states) : ww_null();
}

/* Whether the CPU counts: it was chosen, and the trace tells its state at some time. */
static bool read_cpu(const struct ww_summary *summary, const struct ww_step *step, unsigned cpu,
                     struct ww_tally *tally, struct ww_power_tally *power)
{
    const struct ww_tally *found = ww_tally_find(&step->cpus, cpu);
    *tally = found ? *found : (struct ww_tally){0};
    *power = cpu < step->power.count ? step->power.items[cpu] : (struct ww_power_tally){0};
    tally->sums[WW_SUM_UNKNOWN] = step->window.end - step->window.start - tally->sums[WW_SUM_RUN] -
                                  tally->sums[WW_SUM_IDLE] - tally->sums[WW_SUM_INTERRUPT];
    return summary->job->trace->active_cpus.items[cpu] &&
           ww_choice_has_cpu(&summary->job->choice, cpu);
}

static void write_machine(struct ww_summary *summary, const struct ww_step *step)
{
    struct ww_job *job = summary->job;
    struct ww_value row[COLUMN_COUNT];
    struct ww_tally total = step->total;
    struct ww_power_tally all_power = {0};
    struct ww_tally tally;
    struct ww_power_tally power;
    uint32_t cpus = 0;
    for (unsigned cpu = 0; cpu < job->trace->active_cpus.count; cpu++) {
        if (!read_cpu(summary, step, cpu, &tally, &power))
            continue;
        cpus++;
        add_tally(&total, &tally);
        all_power.khz_ns += power.khz_ns;
        all_power.known_ns += power.known_ns;
        for (size_t i = 0; i < WW_IDLE_STATES; i++)
            all_power.idle_state_ns[i] += power.idle_state_ns[i];
    }
    fill(summary, step, "total", &total, row);
    fill_concurrency(&total, row);
    fill_hardware(summary, &total, &all_power, row);
    row[CPUS] = ww_integer(cpus);
    row[ALL_IDLE] = ww_integer_if(job->trace->facts.recorded & WW_RECORDED_IDLE,
                                  cpus && step->most_idle == cpus ? step->most_idle_ns : 0);
    ww_table_row(&job->table, row);
    for (unsigned cpu = 0; (summary->levels & WW_BY_CPU) && cpu < job->trace->active_cpus.count;
         cpu++) {
        if (!read_cpu(summary, step, cpu, &tally, &power))
            continue;
        fill(summary, step, "cpu", &tally, row);
        fill_hardware(summary, &tally, &power, row);
        row[CPU] = ww_integer(cpu);
        ww_table_row(&job->table, row);
    }
}

static int by_key(const void *left, const void *right)
{
    const struct ww_tally *a = left;
    const struct ww_tally *b = right;
    if (a->key != b->key)
        return WW_COMPARE(b->key, a->key);
    if (a->sums[WW_SUM_FUTURE] != b->sums[WW_SUM_FUTURE])
        return WW_COMPARE(b->sums[WW_SUM_FUTURE], a->sums[WW_SUM_FUTURE]);
    return WW_COMPARE(a->index, b->index);
}

static const struct ww_process *process_of(const struct ww_summary *summary,
                                           const struct ww_tally *tally)
{
    const struct ww_trace *trace = summary->job->trace;
    return (tally->index < trace->tables.tasks.processes.count ? &trace->tables.tasks
                                                               : trace->tasks)
        ->processes.items[tally->index];
}

static void write_members(struct ww_summary *summary, struct ww_step *step, bool threads)
{
    struct ww_job *job = summary->job;
    struct ww_tallies *tallies = threads ? &step->threads : &step->processes;
    for (size_t i = 0; i < tallies->list.count; i++) {
        struct ww_tally *tally = &tallies->list.items[i];
        if (summary->sort > WW_SUM_FUTURE)
            tally->key = threads ? -thread_of(summary, tally)->tid
                                 : -(int64_t)process_of(summary, tally)->pid;
        else
            tally->key = tally->sums[summary->sort] +
                         (summary->sort == WW_SUM_QUEUED ? tally->sums[WW_SUM_RUN] : 0);
    }
    WW_VEC_SORT(&tallies->list, by_key);
    int64_t written = 0;
    for (size_t i = 0; i < tallies->list.count && written < summary->limit; i++) {
        const struct ww_tally *tally = &tallies->list.items[i];
        const struct ww_thread *thread = threads ? thread_of(summary, tally) : NULL;
        const struct ww_process *process = thread ? thread->process : process_of(summary, tally);
        if (thread ? !ww_job_has_thread(job, thread)
                   : !tally->chosen && ww_choice_names_threads(&job->choice))
            continue;
        struct ww_value row[COLUMN_COUNT];
        fill(summary, step, thread ? "thread" : "process", tally, row);
        if (!thread)
            fill_concurrency(tally, row);
        row[PID] = ww_optional(process ? process->pid : WW_NONE);
        row[TID] = ww_tid_cell(thread);
        row[NAME] = thread ? ww_name_cell(job->trace, thread)
                           : ww_string(ww_process_name(&job->trace->tables.names, process));
        ww_table_row(&job->table, row);
        written++;
    }
}

/* A cgroup's row sums up the threads that are in it, and leaves out the cgroups below it. */
static void write_cgroups(struct ww_summary *summary, struct ww_step *step)
{
    struct ww_job *job = summary->job;
    const struct ww_objects *objects = &job->trace->tables.objects;
    struct ww_tallies cgroups = {0};
    for (size_t i = 0; i < step->threads.list.count; i++) {
        const struct ww_tally *tally = &step->threads.list.items[i];
        const struct ww_thread *thread = thread_of(summary, tally);
        if (!ww_job_has_thread(job, thread))
            continue;
        struct ww_tally *sum = ww_tally_of(
            summary, &cgroups, thread->cgroup ? ww_cgroup_at(objects, thread->cgroup)->path : 0);
        for (size_t quantity = 0; quantity < WW_LENGTH(sum->sums); quantity++)
            sum->sums[quantity] += tally->sums[quantity];
        sum->threads += tally->threads;
        sum->key = summary->sort > WW_SUM_FUTURE
                       ? 0
                       : sum->sums[summary->sort] +
                             (summary->sort == WW_SUM_QUEUED ? sum->sums[WW_SUM_RUN] : 0);
    }
    WW_VEC_SORT(&cgroups.list, by_key);
    for (size_t i = 0; i < cgroups.list.count && (int64_t)i < summary->limit; i++) {
        struct ww_value row[COLUMN_COUNT];
        fill(summary, step, "cgroup", &cgroups.list.items[i], row);
        row[NAME] = ww_string(ww_trace_text(job->trace, cgroups.list.items[i].index));
        ww_table_row(&job->table, row);
    }
    free(cgroups.list.items);
    free(cgroups.by_index.items);
}

/* A trace that names no processes would otherwise show the total alone. */
bool ww_summary_lists_threads(const struct ww_summary *summary)
{
    const struct ww_job *job = summary->job;
    return (summary->levels & WW_BY_THREAD) ||
           (!ww_job_option(job, "by") && !job->trace->tables.tasks.processes.count);
}

uint64_t ww_summary_rows_key(const struct ww_summary *summary, const struct ww_thread *thread)
{
    if (!thread || ww_summary_lists_threads(summary))
        return thread ? thread->index + 1 : 0;
    thread = ww_trace_final(summary->job->trace, thread);
    uint64_t process =
        (summary->levels & WW_BY_PROCESS) && thread->process ? thread->process->index + 1 : 0;
    return ww_hash_add(process << 32 | (summary->levels & WW_BY_CGROUP ? thread->cgroup : 0),
                       1 + ww_job_has_thread(summary->job, thread));
}

void ww_summary_write(struct ww_summary *summary, struct ww_step *step)
{
    write_machine(summary, step);
    if (summary->levels & WW_BY_CGROUP)
        write_cgroups(summary, step);
    if (summary->levels & WW_BY_PROCESS)
        write_members(summary, step, false);
    if (ww_summary_lists_threads(summary))
        write_members(summary, step, true);
}
