#include "live/record/recorder.h"

#include "base/text.h"
#include "live/bpf/probes.h"
#include "live/proc/proc.h"
#include "live/proc/signals.h"
#include "live/record/child.h"
#include "live/record/flight.h"

#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* The most that a killed recorder loses, and the grain of --last. */
enum { LONGEST_ROUND_MS = 250, MS = 1000000, LARGEST_ROUND = 2 << 20 };

struct recorder {
    const struct ww_recording_plan *plan;
    struct ww_recording_outcome *outcome;
    struct ww_capture capture;
    struct ww_listing tasks;
    struct ww_perf_writer writer;
    struct ww_flight flight;
    struct ww_child child;
    struct ww_signals signals;
    int64_t round_start;
    size_t round_size;
    int32_t sought; /* a pid whose number outside this namespace is still to be found */
    bool stopping, timed_out, told_of_loss, told_of_memory;
};

WW_PRINTF(3, 4)
static void tell(const struct recorder *recorder, bool warning, const char *format, ...)
{
    const struct ww_listener *listener = &recorder->plan->listener;
    void (*callback)(void *, const char *) = warning ? listener->warning : listener->note;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (callback)
        callback(listener->context, text);
}

/* A sample has its actor's pid in this namespace, and its payload has the kernel's. */
static void seek_subject(struct recorder *recorder, const uint8_t *records, size_t size)
{
    enum { RAW_AT = 8 + sizeof(struct ww_sample_start), COMMON_PID_AT = RAW_AT + 4 + 4 };
    for (const uint8_t *end = records + size; records < end && recorder->sought;) {
        const struct perf_event_header *header = (const void *)records;
        const struct ww_sample_start *sample = (const void *)(header + 1);
        /* Samples with a stack begin otherwise, so their `tid` is half a kernel address. */
        if (header->type == PERF_RECORD_SAMPLE && header->size >= COMMON_PID_AT + 4 &&
            sample->tid == (uint32_t)recorder->sought && sample->pid == sample->tid) {
            memcpy(&recorder->outcome->subject, records + COMMON_PID_AT, 4);
            recorder->sought = 0;
        }
        records += header->size;
    }
}

static struct ww_error *take_span(void *context, const uint8_t *records, size_t size)
{
    struct recorder *recorder = context;
    recorder->round_size += ww_capture_weigh(&recorder->capture, size);
    seek_subject(recorder, records, size);
    return recorder->plan->last_ns ? ww_flight_add(&recorder->flight, records, size)
                                   : ww_perf_writer_add(&recorder->writer, records, size);
}

static struct ww_error *end_round(struct recorder *recorder)
{
    const struct ww_capture *capture = &recorder->capture;
    if (capture->lost && !recorder->told_of_loss)
        tell(recorder, true, "events are being lost on a full buffer; try --buffer-size %zuK",
             (capture->probes ? capture->wanted_ring_size : capture->ring_size) * 4 >> 10);
    if (recorder->flight.cut_short && !recorder->told_of_memory)
        tell(recorder, true, "%s of memory holds less than --last asks for; raise --memory",
             ww_say_bytes((int64_t)recorder->flight.most_bytes).text);
    for (const char *note; capture->probes && (note = ww_probes_next_note(capture->probes));)
        tell(recorder, true, "%s", note);
    recorder->round_start = ww_capture_now();
    recorder->round_size = 0;
    recorder->told_of_loss = capture->lost;
    recorder->told_of_memory = recorder->flight.cut_short;
    return recorder->plan->last_ns ? ww_flight_end_round(&recorder->flight, ww_capture_now())
                                   : ww_perf_writer_end_round(&recorder->writer);
}

static struct ww_error *open_file(struct recorder *recorder)
{
    ww_perf_writer_close(&recorder->writer);
    return ww_perf_writer_open(&recorder->writer, &recorder->capture, recorder->plan->path,
                               recorder->plan->level);
}

static struct ww_error *finish_file(struct recorder *recorder)
{
    struct ww_perf_writer *writer = &recorder->writer;
    struct ww_probes *probes = recorder->capture.probes;
    if (recorder->plan->last_ns) {
        WW_TRY(open_file(recorder));
        WW_TRY(ww_flight_write(&recorder->flight, writer));
    }
    WW_TRY(probes ? ww_probes_write_ending(probes, ww_perf_writer_add, writer) : NULL);
    WW_TRY(ww_perf_writer_finish(writer));
    WW_TRY(recorder->plan->last_ns ? ww_perf_writer_publish(writer) : NULL);
    if (recorder->capture.lost)
        tell(recorder, true, "%" PRIu64 " events were lost in all", recorder->capture.lost);
    tell(recorder, false, "wrote %s (%s)", ww_say_name(writer->path).text,
         ww_say_bytes((int64_t)writer->size).text);
    return NULL;
}

/* A file that cannot be written costs only itself: the flight recorder keeps what it holds. */
static struct ww_error *write_on_request(struct recorder *recorder)
{
    struct ww_probes *probes = recorder->capture.probes;
    WW_TRY(probes ? ww_probes_look_again(probes, take_span, recorder) : NULL);
    WW_TRY(end_round(recorder));
    struct ww_error *error = finish_file(recorder);
    if (error) {
        tell(recorder, true, "%s; still recording", ww_error_message(error));
        ww_perf_writer_close(&recorder->writer);
    }
    ww_error_destroy(error);
    return NULL;
}

static void tell_of_reach(const struct recorder *recorder)
{
    if (recorder->capture.reach == WW_REACH_TRACEPOINTS && recorder->capture.shortfall)
        tell(recorder, true,
             "without eBPF (%s), what each wait is on, waits already under way, command lines "
             "and cgroups are missing%s",
             ww_error_message(recorder->capture.shortfall),
             recorder->capture.stacks    ? ", and stacks need frame pointers"
             : recorder->plan->no_stacks ? ""
                                         : "; -g adds stacks, which need frame pointers");
    if (recorder->plan->labels && !recorder->capture.probes)
        tell(recorder, true, "--labels needs eBPF, so there will be none");
    if (recorder->capture.renumbered && recorder->capture.probes && !recorder->plan->command &&
        !recorder->plan->pid_count)
        tell(recorder, true,
             "without the host's pid namespace, threads outside this container have no user "
             "stacks, and no waits from before the recording");
    if (recorder->capture.reach <= WW_REACH_TRACEPOINTS)
        return;
    tell(recorder, true,
         "without tracing rights only the context switches of %s are recorded. Who woke a thread, "
         "what it waited for%s cannot be known%s. Root, or CAP_PERFMON with read access to "
         "/sys/kernel/tracing, records all",
         recorder->capture.reach == WW_REACH_TASK_SWITCHES ? "your own processes" : "each CPU",
         recorder->capture.reach == WW_REACH_TASK_SWITCHES ? " and who else held its CPU" : "",
         recorder->plan->no_stacks ? "" : ", and there are no stacks");
}

static struct ww_error *start(struct recorder *recorder)
{
    const struct ww_recording_plan *plan = recorder->plan;
    int32_t child = recorder->child.pid;
    struct ww_capture_options options = {.least = WW_REACH_TASK_SWITCHES,
                                         .stacks = !plan->no_stacks,
                                         .stacks_need_probes = !plan->perf_stacks,
                                         .no_probes = plan->no_probes,
                                         .no_commands = plan->no_commands,
                                         .labels = plan->labels,
                                         .in_memory = plan->last_ns,
                                         .ring_size = plan->ring_bytes,
                                         .pids = child ? &child : plan->pids,
                                         .pid_count = child ? 1 : plan->pid_count};
    struct ww_warnings notes = {0};
    struct ww_error *error = ww_capture_open(&recorder->capture, &options, &notes);
    for (size_t i = 0; i < notes.messages.count; i++)
        tell(recorder, true, "%s", notes.messages.items[i]);
    ww_warnings_deinit(&notes);
    WW_TRY(error);
    tell_of_reach(recorder);
    int32_t subject = options.pid_count ? options.pids[0] : 0;
    struct ww_probes *probes = recorder->flight.probes = recorder->capture.probes;
    recorder->flight.tasks = recorder->capture.task_records ? &recorder->tasks : NULL;
    if (!probes)
        *(recorder->capture.renumbered ? &recorder->sought : &recorder->outcome->subject) = subject;
    WW_TRY(open_file(recorder));
    WW_TRY(ww_listing_scan(&recorder->tasks, &recorder->capture));
    if (plan->last_ns) /* the file was only opened to learn early whether it can be */
        ww_perf_writer_close(&recorder->writer);
    else
        WW_TRY(ww_listing_list(&recorder->tasks, ww_perf_writer_add, &recorder->writer));
    recorder->round_start = ww_capture_now();
    WW_TRY(ww_capture_start(&recorder->capture, take_span, recorder));
    if (probes && subject)
        recorder->outcome->subject = ww_probes_kernel_pid(probes, subject);
    WW_TRY(child ? ww_child_release(&recorder->child) : NULL);
    if (plan->last_ns)
        tell(recorder, false, "keeping the last %s; Ctrl-C or `kill -USR2 %d` writes it",
             ww_say_duration(plan->last_ns).text, getpid());
    else if (!child && !plan->duration_ns)
        tell(recorder, false, "recording; Ctrl-C ends it");
    return plan->last_ns ? NULL : ww_perf_writer_publish(&recorder->writer);
}

/* Returns whether the flight recorder's file was asked for. */
static bool take_signals(struct recorder *recorder)
{
    bool asked = false;
    for (struct signalfd_siginfo signal; read(recorder->signals.fd, &signal, sizeof signal) > 0;) {
        asked |= signal.ssi_signo == SIGUSR2;
        if (signal.ssi_signo == SIGUSR2 || signal.ssi_signo == SIGCHLD)
            continue;
        recorder->stopping = true;
        /* What the terminal sends has reached the command too. */
        if (recorder->child.pid && !recorder->child.ended && signal.ssi_code != SI_KERNEL)
            kill(recorder->child.pid, (int)signal.ssi_signo);
    }
    return asked && recorder->plan->last_ns;
}

static bool subjects_have_ended(struct recorder *recorder)
{
    ww_child_check(&recorder->child);
    for (size_t i = 0; i < recorder->plan->pid_count; i++)
        if (ww_proc_living_process(recorder->plan->pids[i]))
            return false;
    return recorder->child.ended || recorder->plan->pid_count;
}

static struct ww_error *record_until_the_end(struct recorder *recorder)
{
    /* An interpreter's frames can be named only while it lives, and a command may be short. */
    enum { COMMAND_DRAIN_MS = 10 };
    int64_t duration = recorder->plan->duration_ns;
    int64_t end = duration ? ww_capture_now() + duration : INT64_MAX;
    for (;;) {
        struct pollfd sources[] = {{recorder->capture.ready, POLLIN, 0},
                                   {recorder->signals.fd, POLLIN, 0}};
        int64_t round_end = recorder->round_start + (int64_t)LONGEST_ROUND_MS * MS;
        int64_t left_ms = (WW_MIN(end, round_end) - ww_capture_now()) / MS + 1;
        if (recorder->child.pid && recorder->capture.probes && recorder->capture.stacks)
            left_ms = WW_MIN(left_ms, COMMAND_DRAIN_MS);
        poll(sources, WW_LENGTH(sources), (int)WW_MAX(left_ms, 0));
        bool file_asked = sources[1].revents && take_signals(recorder);
        if (subjects_have_ended(recorder) || recorder->stopping ||
            (recorder->timed_out = ww_capture_now() >= end))
            break;
        WW_TRY(ww_capture_drain(&recorder->capture, take_span, recorder));
        if (file_asked)
            WW_TRY(write_on_request(recorder));
        else if (ww_capture_now() >= round_end || recorder->round_size >= LARGEST_ROUND)
            WW_TRY(end_round(recorder));
    }
    WW_TRY(ww_capture_stop(&recorder->capture, take_span, recorder));
    WW_TRY(end_round(recorder));
    return finish_file(recorder);
}

struct ww_error *ww_record(const struct ww_recording_plan *plan,
                           struct ww_recording_outcome *outcome)
{
    struct recorder recorder = {.plan = plan, .outcome = outcome};
    recorder.flight =
        (struct ww_flight){.length_ns = plan->last_ns, .most_bytes = plan->flight_bytes};
    *outcome = (struct ww_recording_outcome){.lock = -1};
    WW_TRY(ww_signals_open(&recorder.signals,
                           (const int[]){SIGINT, SIGTERM, SIGHUP, SIGUSR2, SIGCHLD, 0}));
    /* While SIGCHLD is ignored, the kernel discards the command's status. */
    struct sigaction on_child;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    struct ww_error *error = plan->command
                                 ? ww_child_prepare(&recorder.child, plan->command,
                                                    &recorder.signals.mask_before, &on_child)
                                 : NULL;
    error = error ? error : start(&recorder);
    error = error ? error : record_until_the_end(&recorder);
    if (!error)
        outcome->lock = fcntl(fileno(recorder.writer.file), F_DUPFD_CLOEXEC, 0);
    ww_perf_writer_close(&recorder.writer);
    ww_capture_close(&recorder.capture);
    ww_flight_deinit(&recorder.flight);
    ww_listing_deinit(&recorder.tasks);
    if (recorder.child.pid && recorder.timed_out)
        kill(recorder.child.pid, SIGTERM);
    take_signals(&recorder);
    ww_signals_close(&recorder.signals);
    ww_child_check(&recorder.child);
    /* The command's work is worth more than its recording, so a failure lets it go on. */
    if (error && recorder.child.pid && recorder.child.link < 0 && !recorder.child.ended)
        tell(&recorder, true, "the recording has stopped; waiting for the command");
    ww_child_wait(&recorder.child);
    sigaction(SIGCHLD, &on_child, NULL);
    outcome->status = recorder.timed_out ? 0 : recorder.child.status;
    return error;
}
