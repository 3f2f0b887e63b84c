/* summary: where the machine's time went, for a window or for each step of it. */
#include "report/summary/summary.h"

/* Whether a first pass may have got a union of times wrong: a repair reached far back, or a thread
 * ran before its process was known and beside others of that process. */
static bool needs_corrections(const struct ww_summary *summary)
{
    const struct ww_trace *trace = summary->job->trace;
    const struct ww_step *step = summary->now;
    for (size_t i = 0; (summary->levels & WW_BY_PROCESS) && i < step->threads.list.count; i++) {
        const struct ww_tally *tally = &step->threads.list.items[i];
        const struct ww_process *process = trace->tables.tasks.threads.items[tally->index]->process;
        if (tally->ran_unplaced && process &&
            ww_tally_find(&step->processes, process->index)->threads > 1)
            return true;
    }
    return summary->covers.too_late;
}

static struct ww_error *report(struct ww_summary *summary)
{
    struct ww_job *job = summary->job;
    struct ww_trace *trace = job->trace;
    WW_TRY(ww_job_word_mask(job, "by", "cpu,process,thread,total,cgroup", &summary->levels));
    WW_TRY(ww_job_words(job, "sort",
                        "run,wanted,idle,interrupt,switches,faults,fault-time,io-ops,io-time,io-"
                        "bytes,pressure,kills,future,id",
                        &summary->sort, &(size_t){1}));
    WW_TRY(ww_job_duration(job, "step", &summary->length));
    WW_TRY(ww_job_integer(job, "limit", 0, INT32_MAX, &summary->limit));
    summary->limit = summary->limit ? summary->limit : INT64_MAX;
    summary->stepping = summary->length || trace->options.window.end;
    WW_TRY(summary->stepping ? ww_trace_prepare_sweep(trace) : NULL);
    WW_TRY(summary->length ? ww_trace_check_step(trace, summary->length) : NULL);
    ww_summary_begin_table(summary);
    WW_TRY(ww_summary_sweep(summary));
    if (!summary->stepping && needs_corrections(summary)) {
        ww_summary_release(summary);
        WW_TRY(ww_trace_prepare_sweep(trace));
        WW_TRY(ww_summary_sweep(summary));
    }
    if (summary->now->window.start != INT64_MAX)
        ww_summary_write(summary, summary->now);
    if ((summary->levels & WW_BY_CGROUP) && !(trace->facts.recorded & WW_RECORDED_CGROUPS))
        ww_warn(&job->warnings,
                "the trace does not say which cgroup a thread is in; `whywait record` does");
    return NULL;
}

static struct ww_error *run(struct ww_job *job)
{
    struct ww_summary summary = {.job = job, .levels = WW_BY_PROCESS};
    struct ww_error *error = report(&summary);
    ww_summary_release(&summary);
    return error;
}

const struct ww_report ww_report_summary = {
    .info = {"summary", "[TRACE]",
             "run, idle, wanted, fault and IO time per machine, CPU, process or thread",
             "whywait summary perf.data --by cpu,thread --limit 5\nwhywait summary perf.data "
             "--step 100ms --by total",
             0},
    .rank = 80,
    .takes = WW_ANALYSIS,
    .max_operands = 1,
    .options =
        (const struct ww_option[]){
            {"step", 0, "TIME", "a summary for each step of this length"},
            {"by", 0, "LEVELS",
             "some of cpu,process,thread,cgroup (default: process), or only the total"},
            {"sort", 's', "KEY",
             "run (default), wanted, switches, faults, io-time, io-ops, io-bytes, id..."},
            {"limit", 0, "N", "at most N processes and N threads per step (default: 0, for all)"},
            {0}},
    .run = run,
};
