/* dump: every thread's scheduler figures, from /proc, a thread dump or an instant of a trace. */
#include "report/dump/dump.h"

#include "base/text.h"

#if WW_LIVE
#include "live/proc/proc.h"

#include <errno.h>
#include <unistd.h>
#endif

struct dumps {
    struct ww_dump first, second;
    bool compared;
};

#if WW_LIVE
static struct ww_error *take_dump(struct ww_job *job, int proc, const struct ww_proc_ids *pids,
                                  struct ww_dump *dump)
{
    for (size_t i = 0; i < pids->count; i++)
        WW_TRY(ww_proc_dump(proc, pids->items[i], dump, &job->warnings));
    return NULL;
}

static struct ww_error *watch(struct ww_job *job, int proc, struct ww_proc_ids *pids,
                              struct dumps *dumps)
{
    int64_t interval = 0;
    WW_TRY(ww_job_duration(job, "interval", &interval));
    WW_TRY(ww_proc_resolve(proc, &job->choice.pids, pids));
    /* They have chosen already, and one may have been the id of a thread. */
    job->choice.pids.list.count = 0;
    int64_t due = ww_clock_ns(CLOCK_MONOTONIC) + interval;
    WW_TRY(take_dump(job, proc, pids, &dumps->first));
    if (!dumps->first.processes.count)
        return ww_error_new(WW_ERROR_SYSTEM,
                            "pid %s: the process has ended, or its threads may not be read",
                            ww_job_option(job, "pid"));
    if (!(dumps->compared = interval))
        return NULL;
    struct timespec until = {(time_t)(due / 1000000000), (long)(due % 1000000000)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
    return take_dump(job, proc, pids, &dumps->second);
}
#endif

static struct ww_error *read_live(struct ww_job *job, struct dumps *dumps)
{
    if (!job->choice.pids.list.count)
        return ww_error_new(
            WW_ERROR_USAGE,
            "name a running process with -p PID, a thread dump, or a trace with --at TIME");
#if WW_LIVE
    int proc;
    struct ww_proc_ids pids = {0};
    WW_TRY(ww_proc_open(&proc));
    struct ww_error *error = watch(job, proc, &pids, dumps);
    close(proc);
    free(pids.items);
    return error;
#else
    (void)dumps;
    return ww_error_new(
        WW_ERROR_USAGE,
        "this build cannot read running processes; that needs Linux and -DWHYWAIT_LIVE=ON");
#endif
}

static void warn_if_nobody_is_chosen(struct ww_job *job, const struct ww_dump *dump)
{
    for (size_t number = 0; number < dump->processes.count; number++) {
        const struct ww_dump_process *process = &dump->processes.items[number];
        for (size_t i = 0; i < process->thread_count; i++)
            if (ww_dump_is_chosen(job, process, &dump->threads.items[process->first_thread + i]))
                return;
    }
    ww_warn(&job->warnings, "no thread of the dump has that --pid, --tid, --name or --cpu");
}

static struct ww_error *show(struct ww_job *job, const struct ww_dump *dump)
{
    struct ww_lock_link *links;
    struct ww_error *error = ww_dump_link_locks(dump, &links);
    struct ww_dump_view view = {job, dump, links};
    if (!error && ww_job_is_text(job))
        error = ww_dump_write_findings(&view);
    if (!error && ww_job_is_text(job) && !ww_job_option(job, "brief"))
        ww_dump_write_text(&view);
    else if (!error)
        error = ww_dump_write_rows(&view);
    if (!error && ww_job_is_text(job))
        error = ww_dump_write_starved(&view);
    free(links);
    warn_if_nobody_is_chosen(job, dump);
    return error;
}

static struct ww_error *read_and_show(struct ww_job *job, const char *path, struct dumps *dumps)
{
    dumps->compared = job->operand_count == 2;
    WW_TRY(path ? ww_dump_read(&dumps->first, path, &job->warnings) : read_live(job, dumps));
    WW_TRY(job->operand_count == 2 ? ww_dump_read(&dumps->second, job->operands[1], &job->warnings)
                                   : NULL);
    return dumps->compared ? ww_dump_write_change(job, &dumps->first, &dumps->second)
                           : show(job, &dumps->first);
}

static struct ww_error *show_instant(struct ww_job *job, const char *path)
{
    const char *on_clock = ww_job_option(job, "at-clock");
    const char *text = on_clock ? on_clock : ww_job_option(job, "at");
    int64_t at;
    if (job->operand_count > 1 || (on_clock && ww_job_option(job, "at")))
        return ww_error_new(WW_ERROR_USAGE,
                            "name one trace, and one instant with --at or --at-clock");
    if (!ww_parse_duration(text, &at) || (!on_clock && at >= WW_MAX_SPAN))
        return ww_error_new(WW_ERROR_USAGE, "--at%s takes a time such as 1.5s or 20ms, not '%s'",
                            on_clock ? "-clock" : "", text);
    job->trace_options.window = (struct ww_window){at, at + 1};
    job->trace_options.window_on_clock = on_clock;
    WW_TRY(ww_trace_create(path, &job->trace_options, &job->trace));
    return ww_dump_write_instant(job);
}

static struct ww_error *run(struct ww_job *job)
{
    const char *input = ww_job_option(job, "input");
    const char *output = ww_job_option(job, "output");
    bool instant = ww_job_option(job, "at") || ww_job_option(job, "at-clock");
    const char *path = job->operand_count  ? job->operands[0]
                       : input || !instant ? input
                                           : "perf.data";
    if (input && job->operand_count)
        return ww_error_new(WW_ERROR_USAGE, "name the input either with -i or as an operand");
    if (path && output && strcmp(output, "-") != 0 && ww_same_file(path, output))
        return ww_error_new(WW_ERROR_USAGE,
                            "%s: the output would replace the input; choose another name", output);
    if (path && ww_job_option(job, "interval"))
        return ww_error_new(WW_ERROR_USAGE,
                            "--interval is for a running process; to compare files, name two");
    if (instant)
        return show_instant(job, path);
    if (job->choice.ports.list.count)
        return ww_error_new(WW_ERROR_USAGE, "--port needs a recording and --at; use --pid");
    struct dumps *dumps = calloc(1, sizeof *dumps);
    if (!dumps)
        return ww_error_no_memory();
    struct ww_error *error = read_and_show(job, path, dumps);
    ww_dump_deinit(&dumps->first);
    ww_dump_deinit(&dumps->second);
    free(dumps);
    return error;
}

const struct ww_report ww_report_dump = {
    .info =
        {"dump", "[DUMP [LATER_DUMP] | TRACE]",
         "every thread's scheduler figures: live, from Android's or Java's dumps, or in a trace",
         "whywait dump -p 1234\nwhywait dump -p 1234 --interval 1s\nwhywait dump bugreport.zip "
         "--brief --name system_server\n"
         "whywait dump before.txt after.txt\nwhywait dump perf.data --at 1.5s",
         0},
    .rank = 110,
    .takes =
        WW_TAKES_FORMAT | WW_TAKES_OUTPUT | WW_TAKES_READING | WW_TAKES_CHOICE | WW_TAKES_SYMBOLS,
    .max_operands = 2,
    .options =
        (const struct ww_option[]){
            {"pid", 'p', "LIST", "the running processes to dump; with a file, only these"},
            {"interval", 0, "TIME", "dump twice, this far apart, and give the differences"},
            {"brief", 0, NULL, "a line for each thread, without stacks"},
            {"at", 0, "TIME", "the threads of a trace this long after its start"},
            {"at-clock", 0, "SECONDS", "the same, on the trace's own clock"},
            {"all", 0, NULL,
             "with --at, also threads that are listed in the trace but in no event"},
            {"input", 'i', "FILE", "the dump or trace; - is standard input"},
            {0}},
    .run = run,
};
