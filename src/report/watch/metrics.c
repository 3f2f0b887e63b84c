/* --metrics: Prometheus' text format, for node_exporter's textfile collector. */
#include "live/proc/proc.h"
#include "report/watch/watch.h"

#include <inttypes.h>

static double in_seconds(int64_t ns)
{
    return (double)ns / 1e9;
}

static void write_heading(FILE *file, const char *name, const char *type, const char *help)
{
    fprintf(file, "# HELP whywait_%s %s\n# TYPE whywait_%s %s\n", name, help, name, type);
}

/* Leaves the braces open. */
static void begin_series(FILE *file, const char *suffix, const struct ww_queue_group *group,
                         size_t cause)
{
    static const char *const causes[] = {"nobody", "own", "neighbour", "quota"};
    fprintf(file, "whywait_cpu_wait_seconds_%s{cgroup=\"", suffix);
    for (const char *at = group->label; *at; at++) {
        if (*at == '"' || *at == '\\')
            fputc('\\', file);
        fputc(*at, file);
    }
    fprintf(file, "\",behind=\"%s\"", causes[cause]);
}

static void write_histogram(FILE *file, const struct ww_queue_group *group, size_t cause)
{
    const struct ww_queue_histogram *histogram = &group->by_cause[cause];
    uint64_t count = 0;
    int64_t bound = WW_FIRST_BUCKET_NS;
    for (size_t i = 0; i < WW_QUEUE_BUCKETS; i++, bound *= 10) {
        begin_series(file, "bucket", group, cause);
        if (i < WW_QUEUE_BUCKETS - 1)
            fprintf(file, ",le=\"%g\"", in_seconds(bound));
        else
            fputs(",le=\"+Inf\"", file);
        fprintf(file, "} %" PRIu64 "\n", count += histogram->counts[i]);
    }
    begin_series(file, "sum", group, cause);
    fprintf(file, "} %.9f\n", in_seconds(histogram->total_ns));
    begin_series(file, "count", group, cause);
    fprintf(file, "} %" PRIu64 "\n", count);
}

static void write_queue_times(FILE *file, const struct ww_queue_times *times)
{
    write_heading(file, "cpu_wait_seconds", "histogram",
                  "Waits for a CPU, by the waiting thread's cgroup and what it was behind.");
    for (size_t i = 0; i < WW_LENGTH(times->groups); i++)
        for (size_t cause = 0; cause < WW_QUEUE_CAUSE_COUNT; cause++)
            if (times->groups[i].by_cause[cause].total_ns)
                write_histogram(file, &times->groups[i], cause);
}

static void write_totals(FILE *file, const struct ww_watch *watch)
{
    const struct ww_watch_counts *counts = &watch->counts;
    int64_t paused_ns = watch->governor.detail ? 0 : ww_capture_now() - watch->governor.paused_at;
    const struct {
        const char *name, *help;
        double value;
    } totals[] = {
        {"causes_total", "Incidents with a cause that was new.", (double)counts->causes},
        {"budget_breaches_total", "Breaches of budgets.", (double)counts->breaches},
        {"recordings_saved_total", "Recordings that were saved.", (double)counts->saved},
        {"recordings_failed_total", "Recordings that could not be saved.", (double)counts->unsaved},
        {"lines_dropped_total", "Incidents that the output did not take.", (double)counts->untold},
        {"events_lost_total", "Events lost on a full buffer.", (double)watch->recent.capture.lost},
        {"blind_seconds_total", "Time in which overload may have hidden a stall.",
         in_seconds(counts->blind_ns + paused_ns)},
        {"detail_level", "What is recorded: 2 all, 1 no stacks, 0 nothing.",
         watch->governor.detail},
        {"reviews_total", "Analyses of the recent events.", (double)counts->reviews},
        {"cpu_seconds_total", "The watcher's CPU time, without that of its eBPF programs.",
         in_seconds(ww_clock_ns(CLOCK_PROCESS_CPUTIME_ID))},
        {"resident_memory_bytes", "The watcher's memory.", (double)ww_resident_bytes()},
    };
    write_heading(file, "stalls_total", "counter", "Stalls of the watched threads, by verdict.");
    for (size_t verdict = 0; verdict < WW_WATCH_VERDICTS; verdict++)
        fprintf(file, "whywait_stalls_total{verdict=\"%s\"} %" PRId64 "\n",
                ww_verdict_name((enum ww_verdict)verdict), counts->stalls[verdict]);
    for (size_t i = 0; i < WW_LENGTH(totals); i++) {
        write_heading(file, totals[i].name, strstr(totals[i].name, "_total") ? "counter" : "gauge",
                      totals[i].help);
        fprintf(file, "whywait_%s %.15g\n", totals[i].name, totals[i].value);
    }
}

static struct ww_error *write_file(const struct ww_watch *watch)
{
    struct ww_outfile file;
    WW_TRY(ww_outfile_open(&file, watch->metrics_path));
    file.copies_back = false; /* a scrape must never see a part */
    write_totals(file.stream, watch);
    write_queue_times(file.stream, &watch->queue_times);
    bool failed = fflush(file.stream) != 0 || ferror(file.stream);
    return ww_outfile_close(&file,
                            failed ? ww_error_errno("cannot write %s", watch->metrics_path) : NULL);
}

void ww_watch_write_metrics(struct ww_watch *watch)
{
    if (!watch->metrics_path)
        return;
    struct ww_error *error = write_file(watch);
    bool was_failing = watch->metrics_fail;
    watch->metrics_fail = error;
    if (was_failing)
        ww_error_destroy(error);
    else
        ww_watch_survive(watch, error);
    ww_queue_times_collect(&watch->queue_times, ww_capture_now());
}
