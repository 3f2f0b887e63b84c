/* record: captures a trace, and ends with its worst stalls. */
#include "live/proc/proc.h"
#include "live/record/recorder.h"
#include "report/report.h"

#include <inttypes.h>
#include <unistd.h>

enum { MOST_PIDS = 1024 };

static struct ww_error *read_pids(struct ww_job *job, int32_t *pids, size_t *count)
{
    const struct ww_ranges *ranges = &job->choice.pids;
    WW_TRY(ww_job_ranges(job, "pid", &job->choice.pids));
    for (size_t i = 0; i < ranges->list.count; i++) {
        for (int64_t pid = ranges->list.items[i].low; pid <= ranges->list.items[i].high; pid++) {
            if (*count == MOST_PIDS)
                return ww_error_new(WW_ERROR_LIMIT, "more than %d pids; use -a", MOST_PIDS);
            if (pid > INT32_MAX || !(pids[(*count)++] = ww_proc_living_process((int32_t)pid)))
                return ww_error_new(WW_ERROR_USAGE, "no process has the pid %" PRId64, pid);
        }
    }
    return NULL;
}

static void report_stalls(struct ww_job *job, const char *path, int32_t subject)
{
    char family[16];
    snprintf(family, sizeof family, "%d", subject);
    const char *format = ww_job_option(job, "format");
    struct ww_setting settings[] = {{"input", path},
                                    {"format", format ? format : "text"},
                                    {"limit", "10"},
                                    {"with-path", ""},
                                    {"family", family}};
    struct ww_job stalls = {
        .report = ww_report_named("stalls"),
        .settings = settings,
        .setting_count = WW_LENGTH(settings) - !subject,
        .operands = job->operands + job->operand_count,
        .style = job->style,
        .listener = job->listener,
        .table = {.callback = job->table.callback, .context = job->table.context}};
    struct ww_error *error = ww_job_run(&stalls, job->out->stream);
    /* The recording stands, so an empty one must not hide the command's status. */
    if (error && ww_error_code(error) != WW_ERROR_STOPPED)
        ww_warn(&job->warnings, "%s", ww_error_message(error));
    ww_error_destroy(error);
}

static struct ww_error *run(struct ww_job *job)
{
    int32_t pids[MOST_PIDS];
    int64_t level = 1;
    const char *path = ww_job_option(job, "output");
    struct ww_recording_plan plan = {.path = path ? path : "perf.data",
                                     .command = job->operand_count ? job->operands : NULL,
                                     .pids = pids,
                                     .flight_bytes = 256 << 20,
                                     .no_stacks = ww_job_option(job, "no-stacks"),
                                     .perf_stacks = ww_job_option(job, "call-graph"),
                                     .no_probes = ww_job_option(job, "no-ebpf"),
                                     .no_commands = ww_job_option(job, "no-args"),
                                     .labels = ww_job_option(job, "labels"),
                                     .listener = job->listener};
    WW_TRY(read_pids(job, pids, &plan.pid_count));
    WW_TRY(ww_job_duration(job, "duration", &plan.duration_ns));
    WW_TRY(ww_job_duration(job, "last", &plan.last_ns));
    WW_TRY(ww_job_integer(job, "compress", 0, 19, &level));
    WW_TRY(ww_job_size(job, "buffer-size", &plan.ring_bytes));
    WW_TRY(ww_job_size(job, "memory", &plan.flight_bytes));
    plan.level = (int)level;
    bool all = ww_job_option(job, "all-cpus");
    if (plan.no_stacks && plan.perf_stacks)
        return ww_error_new(WW_ERROR_USAGE, "give either -g or --no-stacks");
    if (plan.labels && plan.no_probes)
        return ww_error_new(WW_ERROR_USAGE, "--labels needs eBPF; leave out --no-ebpf");
    if (plan.command && plan.pid_count)
        return ww_error_new(WW_ERROR_USAGE, "give either a command or -p; -d limits the time");
    if (!plan.command && !plan.pid_count && !all && !plan.last_ns && !plan.duration_ns)
        return ww_error_new(WW_ERROR_USAGE, "say what to record: `-- COMMAND`, `-p PID` or `-a`");
    struct ww_recording_outcome outcome;
    WW_TRY(ww_record(&plan, &outcome));
    job->status = outcome.status;
    if (!ww_job_option(job, "quiet"))
        report_stalls(job, plan.path, all || plan.pid_count > 1 ? 0 : outcome.subject);
    if (outcome.lock >= 0)
        close(outcome.lock);
    return NULL;
}

const struct ww_report ww_report_record = {
    .info = {"record", "[-- COMMAND...]", "record the scheduler, then show the worst stalls",
             "whywait record -- make -j4\nwhywait record -a -d 5s\nwhywait record --last 10s",
             WW_REPORT_RUNS_COMMAND},
    .rank = 100,
    .max_operands = SIZE_MAX,
    .options =
        (const struct ww_option[]){
            {"pid", 'p', "LIST", "record while these processes live, and report on them"},
            {"all-cpus", 'a', NULL, "record until Ctrl-C or -d, and report on everything"},
            {"duration", 'd', "TIME", "stop after this long"},
            {"call-graph", 'g', NULL,
             "record stacks without eBPF too; with it they are the default"},
            {"labels", 0, NULL,
             "name requests by their shape, as in GET /cart/* or SQL without values"},
            {"no-stacks", 0, NULL, "leave out where threads wait and run, which costs less"},
            {"no-args", 0, NULL, "leave out command lines, which can hold secrets"},
            {"no-ebpf", 0, NULL, "use perf's events only, which do not say what a wait is on"},
            {"last", 0, "TIME", "keep only this much, in memory; Ctrl-C or SIGUSR2 writes it"},
            {"memory", 0, "SIZE", "the most that --last keeps (default: 256M)"},
            {"buffer-size", 0, "SIZE", "the kernel's buffer for each CPU (default: up to 8M)"},
            {"compress", 0, "LEVEL", "zstd's level (default: 1); 0 for none"},
            {"output", 'o', "FILE",
             "the recording (default: perf.data); one before becomes FILE.old"},
            {"format", 0, "FORMAT", "of the stalls: text (default), json or csv"},
            {"quiet", 'q', NULL, "leave out the stalls"},
            {0}},
    .run = run,
};
