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

/* A histogram with two labels, of which the first may hold text from a trace. */
struct histogram {
    const char *name;
    const char *subject_key, *subject, *cause_key, *cause;
    const int64_t *bounds_ns; /* of all buckets but the last */
    const uint64_t *counts;
    size_t buckets;
    int64_t total_ns;
};

/* Leaves the braces open. */
static void begin_series(FILE *file, const char *suffix, const struct histogram *histogram)
{
    fprintf(file, "whywait_%s_%s{%s=\"", histogram->name, suffix, histogram->subject_key);
    for (const char *at = histogram->subject; *at; at++) {
        if (*at == '"' || *at == '\\')
            fputc('\\', file);
        fputc(*at, file);
    }
    fprintf(file, "\",%s=\"%s\"", histogram->cause_key, histogram->cause);
}

static void write_histogram(FILE *file, const struct histogram *histogram)
{
    uint64_t count = 0;
    if (!histogram->total_ns)
        return;
    for (size_t i = 0; i < histogram->buckets; i++) {
        begin_series(file, "bucket", histogram);
        if (i < histogram->buckets - 1)
            fprintf(file, ",le=\"%g\"", in_seconds(histogram->bounds_ns[i]));
        else
            fputs(",le=\"+Inf\"", file);
        fprintf(file, "} %" PRIu64 "\n", count += histogram->counts[i]);
    }
    begin_series(file, "sum", histogram);
    fprintf(file, "} %.9f\n", in_seconds(histogram->total_ns));
    begin_series(file, "count", histogram);
    fprintf(file, "} %" PRIu64 "\n", count);
}

static void write_queue_times(FILE *file, const struct ww_queue_times *times)
{
    static const char name[] = "cpu_wait_seconds";
    static const char *const causes[] = {"nobody", "own", "neighbour", "quota"};
    int64_t bounds_ns[WW_QUEUE_BUCKETS - 1] = {WW_FIRST_BUCKET_NS};
    for (size_t i = 1; i < WW_LENGTH(bounds_ns); i++)
        bounds_ns[i] = 10 * bounds_ns[i - 1];
    write_heading(file, name, "histogram",
                  "Waits for a CPU, by the waiting thread's cgroup and what it was behind.");
    for (size_t i = 0; i < WW_LENGTH(times->groups); i++) {
        for (size_t cause = 0; cause < WW_QUEUE_CAUSE_COUNT; cause++) {
            const struct ww_queue_histogram *waits = &times->groups[i].by_cause[cause];
            write_histogram(file,
                            &(struct histogram){name, "cgroup", times->groups[i].label, "behind",
                                                causes[cause], bounds_ns, waits->counts,
                                                WW_QUEUE_BUCKETS, waits->total_ns});
        }
    }
}

static void write_request_times(FILE *file, const struct ww_request_times *times)
{
    static const char name[] = "slow_request_seconds";
    write_heading(file, name, "histogram",
                  "Requests that took --min or more, by port and main cause, without long polls.");
    for (size_t i = 0; i < WW_LENGTH(times->ports); i++) {
        for (size_t cause = 0; cause < WW_REQUEST_CAUSES; cause++) {
            const struct ww_request_histogram *slow = &times->ports[i].by_cause[cause];
            write_histogram(file,
                            &(struct histogram){name, "port", times->ports[i].label, "cause",
                                                ww_request_cause_name(cause), ww_request_bounds_ns,
                                                slow->counts, WW_REQUEST_BUCKETS, slow->total_ns});
        }
    }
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
    write_heading(file, "stalls_total", "counter", "Stalls and slow requests, by verdict.");
    for (size_t verdict = 0; verdict < WW_WATCH_VERDICTS; verdict++)
        fprintf(file, "whywait_stalls_total{verdict=\"%s\"} %" PRId64 "\n",
                ww_verdict_name((enum ww_verdict)verdict), counts->stalls[verdict]);
    write_heading(file, "kernel_stalls_total", "counter",
                  "Those of them that one of the kernel's mechanisms caused.");
    for (size_t mechanism = WW_NO_MECHANISM + 1; mechanism < WW_MECHANISM_COUNT; mechanism++)
        fprintf(file, "whywait_kernel_stalls_total{mechanism=\"%s\"} %" PRId64 "\n",
                ww_mechanisms[mechanism].key, counts->kernel_stalls[mechanism]);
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
    write_request_times(file.stream, &watch->request_times);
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
