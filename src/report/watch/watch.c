/* watch: runs for as long as wanted, tells of each incident, and keeps its recording. */
#include "report/watch/watch.h"

#include "base/system.h"
#include "live/bpf/probes.h"
#include "live/proc/signals.h"

#include <poll.h>
#include <stdarg.h>
#include <unistd.h>

enum { MS = 1000000, CHORE_PERIOD_NS = 1000 * MS, CHORES_PER_METRICS = 5 };
/* The program and the kernel's buffers take the fixed part. Events and symbols share the rest. */
enum { FIXED_MEMORY = 44 << 20, LEAST_MEMORY = 64 << 20 };

void ww_watch_pass_warnings(struct ww_watch *watch)
{
    struct ww_job *job = watch->job;
    struct ww_probes *probes = watch->recent.capture.probes;
    for (const char *note; probes && (note = ww_probes_next_note(probes));)
        ww_warn(&job->warnings, "%s", note);
    for (size_t i = 0; job->listener.warning && i < job->warnings.messages.count; i++)
        job->listener.warning(job->listener.context, job->warnings.messages.items[i]);
    ww_warnings_deinit(&job->warnings);
}

bool ww_watch_survive(struct ww_watch *watch, struct ww_error *error)
{
    if (!error)
        return false;
    ww_warn(&watch->job->warnings, "%s; still watching", ww_error_message(error));
    ww_error_destroy(error);
    ww_watch_pass_warnings(watch);
    return true;
}

void ww_watch_note(const struct ww_watch *watch, const char *format, ...)
{
    const struct ww_listener *listener = &watch->job->listener;
    char text[WW_PATH_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (listener->note)
        listener->note(listener->context, text);
}

/* ---- What the recorder tells as it goes ---- */

static void on_woken(void *context, struct ww_known_thread *thread, struct ww_wait_ending ending)
{
    struct ww_watch *watch = context;
    if (watch->trigger.threads)
        ww_trigger_woken(&watch->trigger, thread, ending);
}

static void on_queued(void *context, struct ww_known_thread *thread, struct ww_window wait,
                      const struct ww_known_thread *previous)
{
    struct ww_watch *watch = context;
    if (watch->trigger.threads)
        ww_trigger_queued(&watch->trigger, thread, wait);
    if (watch->metrics_path)
        ww_queue_times_add(&watch->queue_times, thread, wait, previous);
}

static void on_stretch(void *context, struct ww_known_thread *thread, struct ww_window wait,
                       bool goes_on)
{
    struct ww_watch *watch = context;
    if (watch->trigger.threads && (!goes_on || ww_window_length(wait) >= WW_HANG_NS))
        ww_trigger_stretch(&watch->trigger, thread, wait);
}

static void on_turn_ended(void *context, const struct ww_known_end *turn, int64_t time)
{
    struct ww_watch *watch = context;
    if (watch->trigger.threads)
        ww_trigger_turn_ended(&watch->trigger, turn, time);
}

static void on_throttled(void *context, const struct ww_definition *cgroup, struct ww_window pause)
{
    struct ww_watch *watch = context;
    if (watch->metrics_path && cgroup)
        ww_queue_times_throttle(&watch->queue_times, cgroup, pause);
}

/* ---- The start ---- */

static struct ww_error *read_options(struct ww_watch *watch)
{
    struct ww_job *job = watch->job;
    unsigned format = !(job->style & WW_STYLE_TERMINAL);
    bool has_budgets = ww_job_option(job, "budget") || ww_job_option(job, "budgets");
    WW_TRY(ww_job_words(job, "format", "text,json", &format, &(size_t){1}));
    WW_TRY(ww_job_duration(job, "min", &watch->trigger.shortest));
    WW_TRY(ww_job_duration(job, "last", &watch->recent.flight.length_ns));
    WW_TRY(ww_job_size(job, "disk", &watch->store.most_bytes));
    WW_TRY(ww_job_size(job, "memory", &watch->governor.most_bytes));
    WW_TRY(ww_job_integer(job, "cpu-limit", 1, 100, &watch->governor.most_percent));
    WW_TRY(has_budgets ? ww_check_read_budgets(&watch->check) : NULL);
    watch->writes_rows = format || job->table.callback;
    watch->wants_stalls = !has_budgets || ww_job_option(job, "min");
    watch->store.folder = ww_job_option(job, "output");
    watch->metrics_path = ww_job_option(job, "metrics");
    /* A review must find the whole of a stall, and what led up to it. */
    watch->recent.flight.length_ns =
        WW_MAX(watch->recent.flight.length_ns, 3 * WW_MAX(watch->trigger.shortest, WW_HANG_NS));
    if (!watch->store.folder || !*watch->store.folder)
        return ww_error_new(WW_ERROR_USAGE,
                            "say where the recordings go, as in -o /var/lib/whywait");
    if (watch->governor.most_bytes < LEAST_MEMORY)
        return ww_error_new(WW_ERROR_USAGE, "--memory must be at least %dM", LEAST_MEMORY >> 20);
    return watch->metrics_path ? ww_job_protect_inputs(job, NULL, watch->metrics_path) : NULL;
}

/* One thread unwinds every sample, so a large machine takes fewer on each CPU. */
static struct ww_capture_options capture_options(struct ww_watch *watch)
{
    enum { MOST_HZ = 79, LEAST_HZ = 19, TOTAL_HZ = 400, LEAST_RING = 512 << 10 };
    unsigned cpus = (unsigned)sysconf(_SC_NPROCESSORS_ONLN);
    size_t ring_size = WW_WATCH_BUFFERS / 2;
    while (ring_size > LEAST_RING && ring_size * cpus > WW_WATCH_BUFFERS)
        ring_size /= 2;
    return (struct ww_capture_options){
        .stacks = !ww_job_option(watch->job, "no-stacks"),
        .no_commands = ww_job_option(watch->job, "no-args"),
        .labels = ww_job_option(watch->job, "labels"),
        .observer = &watch->observer,
        .least = watch->job->choice.ports.list.count ? WW_REACH_PROBES : WW_REACH_TRACEPOINTS,
        .long_wait_ns = (uint32_t)WW_MIN(watch->trigger.shortest / 10, 10 * (int64_t)MS),
        .sample_hz = WW_MAX(LEAST_HZ, WW_MIN(MOST_HZ, TOTAL_HZ / cpus | 1)),
        .ring_size = ring_size};
}

/* The children of a service inherit the variable, and so may a shell. */
static bool is_service(void)
{
    const char *pid = getenv("SYSTEMD_EXEC_PID");
    return pid && strtol(pid, NULL, 10) == getpid();
}

static struct ww_error *start(struct ww_watch *watch)
{
    struct ww_job *job = watch->job;
    struct ww_recent *recent = &watch->recent;
    struct ww_capture_options options = capture_options(watch);
    WW_TRY(ww_job_size(job, "buffer-size", &options.ring_size));
    WW_TRY(ww_store_prepare(&watch->store));
    recent->flight.most_bytes = (watch->governor.most_bytes - FIXED_MEMORY) / 2;
    WW_TRY(ww_recent_open(recent, options, &job->warnings));
    struct ww_probes *probes = recent->capture.probes;
    if (probes && watch->wants_stalls) {
        watch->trigger.threads = ww_probes_threads(probes);
        watch->trigger.turns = ww_probes_turns(probes);
        watch->trigger.own_pid = ww_probes_kernel_pid(probes, getpid());
    } else if (!probes) {
        ww_warn(&job->warnings,
                "without eBPF (%s), waits for locks and replies are mostly missed, there are no "
                "stacks or cgroups, and overload is not limited",
                ww_error_message(recent->capture.shortfall));
    }
    watch->trigger.started_at = watch->pace.last_at = recent->started_at;
    ww_release_free_memory();
    ww_watch_begin_journal(watch);
    ww_watch_start_governor(watch);
    ww_watch_write_metrics(watch);
    ww_watch_pass_warnings(watch);
    const char *how_to_end = is_service() ? "" : "; Ctrl-C ends it";
    if (watch->wants_stalls)
        ww_watch_note(watch, "watching for stalls of %s or more%s",
                      ww_say_duration(watch->trigger.shortest).text, how_to_end);
    else
        ww_watch_note(watch, "watching for broken budgets%s", how_to_end);
    return NULL;
}

/* ---- The loop ---- */

static struct ww_error *do_chores(struct ww_watch *watch, int64_t turn, int64_t now)
{
    if (watch->trigger.threads && watch->governor.detail)
        ww_trigger_find_hangs(&watch->trigger, now);
    WW_TRY(ww_watch_govern(watch));
    if (turn % CHORES_PER_METRICS == 0)
        ww_watch_write_metrics(watch);
    ww_watch_pass_warnings(watch);
    return NULL;
}

/* SIGXFSZ only says that a write has failed. WW_ERROR_STOPPED says that the user has had enough. */
static struct ww_error *take_signals(struct ww_watch *watch, const struct ww_signals *signals)
{
    for (int signal; (signal = ww_signals_next(signals));) {
        if (signal == SIGUSR2)
            WW_TRY(ww_watch_review(watch, WW_REVIEW_ASKED));
        else if (signal != SIGXFSZ)
            return ww_error_stopped();
    }
    return ww_job_should_stop(watch->job) ? ww_error_stopped() : NULL;
}

static struct ww_error *watch_until(struct ww_watch *watch, const struct ww_signals *signals,
                                    int64_t end)
{
    int64_t now = ww_capture_now();
    for (int64_t chores_at = now + CHORE_PERIOD_NS, turn = 1; now < end;) {
        struct pollfd sources[] = {{watch->recent.capture.ready, POLLIN, 0},
                                   {signals->fd, POLLIN, 0}};
        poll(sources, WW_LENGTH(sources), (int)(WW_MIN(end - now, WW_RECENT_ROUND_NS) / MS + 1));
        WW_TRY(take_signals(watch, signals));
        now = ww_capture_now();
        WW_TRY(ww_recent_poll(&watch->recent));
        if (now >= chores_at) {
            WW_TRY(do_chores(watch, turn++, now));
            chores_at = now + CHORE_PERIOD_NS;
        }
        if (watch->governor.detail && now >= ww_watch_review_due(watch))
            WW_TRY(ww_watch_review(watch, WW_REVIEW_DUE));
    }
    return NULL;
}

static struct ww_error *watch_to_the_end(struct ww_watch *watch, const struct ww_signals *signals)
{
    int64_t duration = 0;
    WW_TRY(ww_job_duration(watch->job, "duration", &duration));
    WW_TRY(read_options(watch));
    WW_TRY(start(watch));
    WW_TRY(ww_error_unless_stopped(
        watch_until(watch, signals, duration ? ww_capture_now() + duration : INT64_MAX)));
    bool can_tell = watch->governor.detail && !ww_job_should_stop(watch->job);
    struct ww_error *error = can_tell ? ww_watch_review(watch, WW_REVIEW_LAST) : NULL;
    ww_watch_write_metrics(watch);
    return error;
}

static void destroy(struct ww_watch *watch)
{
    ww_table_end(&watch->job->table);
    ww_recent_close(&watch->recent);
    ww_check_deinit(&watch->check);
    ww_map_deinit(&watch->hangs);
    ww_map_deinit(&watch->seen_stalls);
    ww_map_deinit(&watch->unclassed_sites);
    ww_map_deinit(&watch->queue_times.places);
    for (size_t i = 0; i < WW_WATCH_CAUSES; i++)
        free(watch->causes[i].recording);
    free(watch);
}

static struct ww_error *run(struct ww_job *job)
{
    struct ww_watch *watch = calloc(1, sizeof *watch);
    if (!watch)
        return ww_error_no_memory();
    watch->job = watch->check.job = job;
    watch->observer = (struct ww_probe_observer){watch,      on_woken,      on_queued,
                                                 on_stretch, on_turn_ended, on_throttled};
    watch->trigger.shortest = 100 * (int64_t)MS;
    watch->trigger.choice = &job->choice;
    watch->recent.flight.length_ns = 10000 * (int64_t)MS;
    watch->store.most_bytes = 256 << 20;
    watch->governor.most_bytes = 96 << 20;
    watch->governor.most_percent = 15;
    struct ww_signals signals;
    struct ww_error *error =
        ww_signals_open(&signals, (const int[]){SIGINT, SIGTERM, SIGHUP, SIGUSR2, SIGXFSZ, 0});
    if (!error) {
        error = watch_to_the_end(watch, &signals);
        ww_signals_close(&signals);
    }
    destroy(watch);
    return error;
}

const struct ww_report ww_report_watch = {
    .info = {"watch", "", "catch stalls as they come, and keep a recording of each cause",
             "whywait watch -o /var/lib/whywait --min 100ms --name 'postgres*'\n"
             "whywait watch -o stalls --budget 'audio:max<5ms' --metrics whywait.prom",
             0},
    .rank = 110,
    .takes = WW_TAKES_THREADS,
    .options =
        (const struct ww_option[]){
            {"output", 'o', "DIR", "the folder for the recordings"},
            {"port", 0, "LIST",
             "only the processes that serve these TCP ports, and their requests there"},
            {"min", 0, "TIME", "the shortest stall (default: 100ms)"},
            {"budget", 'b', "BUDGET", "as in check; without --min, only budgets are watched"},
            {"budgets", 0, "FILE", "budgets, one to a line; # begins a comment"},
            {"metrics", 0, "FILE", "keep Prometheus metrics in this file"},
            {"duration", 'd', "TIME", "stop after this long"},
            {"last", 0, "TIME", "how much a recording holds (default: 10s)"},
            {"disk", 0, "SIZE", "the most that the recordings take (default: 256M)"},
            {"memory", 0, "SIZE", "the most that the watcher takes (default: 96M)"},
            {"cpu-limit", 0, "PERCENT", "of one CPU; above it, less is recorded (default: 15)"},
            {"buffer-size", 0, "SIZE", "the kernel's buffer for each CPU (default: up to 4M)"},
            {"labels", 0, NULL,
             "name requests by their shape, as in GET /cart/* or SQL without values"},
            {"no-stacks", 0, NULL, "leave out stacks, which costs less and finds less"},
            {"no-args", 0, NULL, "leave out command lines, which can hold secrets"},
            {"format", 0, "FORMAT", "text (default on a terminal), or json with an object a line"},
            {0}},
    .run = run,
};
