#include "live/bpf/probes_parts.h"

#include "live/proc/call_classes.h"
#include "live/proc/proc.h"
#include "live/proc/sockets.h"
#include "live/record/listing.h"
#include "model/stream.h"
#include "symbol/live_process.h"

#include <limits.h>
#include <unistd.h>

/* An epoch ends after this long, or sooner when so many keys have been described. */
static const int64_t EPOCH_NS = 20000000000;
enum { EPOCH_KEYS = 1 << 15, STEAL_PERIOD_NS = 200000000 };

/* Only a wait this long can matter by itself, and its waker's stack costs a thousandth of that. */
enum { LONG_WAIT_NS = 1000000 };

static void classify_calls(struct ww_probes *probes, __u8 classes[WW_PROBE_CALLS])
{
    struct ww_system_calls calls;
    ww_native_calls_init(&calls);
    for (uint32_t i = 0; i < WW_PROBE_CALLS; i++)
        classes[i] = ww_call_class_of(
            ww_names_text(&probes->names, ww_system_call_numbered(&calls, &probes->names, i).name));
}

/* One thread unwinds every sample, so a large machine takes fewer on each CPU. The rates are odd,
 * to stay out of step with programs' timers. */
static unsigned sample_rate(const struct ww_capture *capture, unsigned wanted)
{
    enum { USUAL_HZ = 397, LEAST_HZ = 47, TOTAL_HZ = 4000 };
    if (!capture->stacks)
        return 0;
    return wanted ? wanted : WW_MAX(LEAST_HZ, WW_MIN(USUAL_HZ, TOTAL_HZ / capture->cpus | 1));
}

struct ww_error *ww_probes_open(struct ww_capture *capture,
                                const struct ww_capture_options *options, size_t ring_size)
{
    struct ww_probes *probes = calloc(1, sizeof *probes);
    if (!probes || !(probes->cpus = calloc(capture->cpus, sizeof *probes->cpus)) ||
        !(probes->heap = calloc(capture->cpus, 2 * sizeof *probes->heap))) {
        free(probes ? probes->cpus : NULL);
        free(probes);
        return ww_error_no_memory();
    }
    probes->capture = capture;
    probes->observer = options->observer;
    probes->commands = !options->no_commands;
    probes->labels = options->labels;
    ww_labeler_init(&probes->labeler);
    probes->in_memory = probes->dictionary.defers = options->in_memory;
    probes->released = options->in_memory ? 0 : INT64_MAX;
    probes->dictionary.output = &probes->output;
    probes->threads.dictionary = probes->unwinder.dictionary = &probes->dictionary;
    probes->turns.threads = &probes->threads;
    probes->spaces.names = &probes->names;
    probes->spaces.saves_memory = options->observer;
    probes->unwinder.loader = &probes->loader;
    probes->unwinder.spaces = probes->unwinder.runtimes.spaces = &probes->spaces;

    struct stat namespace = {0};
    stat("/proc/self/ns/pid", &namespace);
    struct ww_probe_options fixed = {.ring_size = (__u32)WW_MIN(ring_size, 1U << 30),
                                     .pid_namespace = (__u32) namespace.st_ino,
                                     .long_wait_ns = WW_MAX(options->long_wait_ns, LONG_WAIT_NS),
                                     .stacks = capture->stacks,
                                     .commands = probes->commands,
                                     .labels = probes->labels};
    classify_calls(probes, fixed.call_classes);
    ww_prepare_socket_listing(); /* the loading of modules is not to be recorded */
    struct ww_error *error = ww_loader_open(&probes->loader, fixed, capture->cpus,
                                            sample_rate(capture, options->sample_hz));
    if (error)
        ww_probes_close(probes);
    else
        capture->probes = probes;
    return error;
}

static void leave_out_refused_facts(struct ww_probes *probes)
{
    const struct ww_optional_fact *fact;
    for (size_t i = 0; (fact = ww_optional_fact_at(i)); i++) {
        const struct ww_error *refusal = probes->loader.refusals[i];
        probes->output.left_out |= refusal ? fact->events : 0;
        if (refusal && fact->words)
            ww_warn(&probes->unwinder.runtimes.notes, "the recording lacks %s, since %s",
                    fact->words, ww_error_message(refusal));
    }
}

struct ww_error *ww_probes_declare(struct ww_probes *probes)
{
    leave_out_refused_facts(probes);
    for (size_t cpu = 0; cpu < probes->loader.rings.count; cpu++)
        WW_TRY(ww_backlog_add(&probes->capture->backlog, probes->loader.rings.items[cpu]));
    probes->capture->backlog.eighths = &probes->loader.control->backlog_eighths;
    return ww_output_declare(&probes->output, probes->capture);
}

void ww_probes_close(struct ww_probes *probes)
{
    if (!probes)
        return;
    for (size_t cpu = 0; cpu < probes->capture->cpus; cpu++)
        free(probes->cpus[cpu].stack.bytes.items);
    if (probes->look_timer > 0)
        close(probes->look_timer);
    ww_loader_close(&probes->loader);
    ww_unwinder_deinit(&probes->unwinder);
    ww_spaces_deinit(&probes->spaces);
    ww_names_deinit(&probes->names);
    ww_known_threads_deinit(&probes->threads);
    ww_open_turns_deinit(&probes->turns);
    ww_labeler_deinit(&probes->labeler);
    ww_dictionary_deinit(&probes->dictionary);
    ww_error_destroy(probes->output.error);
    free(probes->ended.items);
    free(probes->heap);
    free(probes->cpus);
    free(probes);
}

static void direct(struct ww_probes *probes, ww_span_sink *sink, void *context)
{
    probes->output.sink = sink;
    probes->output.context = context;
    probes->dictionary.now = ww_capture_now();
}

/* ---- The code that processes have mapped ---- */

static void observe_mapping(struct ww_probes *probes, const struct ww_mapping_record *record,
                            int64_t time)
{
    ww_spaces_add_live(&probes->spaces, (int32_t)record->pid, time,
                       &(struct ww_live_mapping){record->start, record->size, record->offset,
                                                 record->file.major, record->file.minor,
                                                 record->file.inode, record->path});
}

void ww_probes_observe(struct ww_probes *probes, const struct perf_event_header *record)
{
    const struct ww_fork_body *ids = (const void *)(record + 1);
    if (!probes->capture->stacks || !ww_is_task_record(record) || !ids->pid)
        return;
    int64_t time = (int64_t)ww_trailer_of(record)->time;
    struct ww_mapping change = {.time = time, .pid = (int32_t)ids->pid, .kind = WW_EXECS};
    if (record->type == PERF_RECORD_MMAP2) {
        observe_mapping(probes, (const void *)record, time);
        probes->mappings++;
    } else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        ww_spaces_add(&probes->spaces, change);
    } else if (record->type == PERF_RECORD_FORK && ids->pid == ids->tid) {
        change.kind = WW_FORKED;
        change.parent = (int32_t)ids->parent_pid;
        ww_spaces_add(&probes->spaces, change);
    } else if (record->type == PERF_RECORD_EXIT && ids->pid == ids->tid) {
        ww_spaces_note_exit(&probes->spaces, change.pid, time);
        (void)WW_VEC_PUSH(&probes->ended, (struct ww_ended_process){change.pid, probes->drains});
    }
}

/* A process may outlive its first thread, and its pid may be another's by now. */
static void forget_ended_processes(struct ww_probes *probes)
{
    enum { KEPT = 256 }; /* their perf maps may yet name frames */
    size_t gone = 0;
    while (probes->ended.count - gone > KEPT &&
           probes->ended.items[gone].drain + 2 < probes->drains) {
        int32_t pid = probes->ended.items[gone++].pid;
        if (!ww_proc_living_process(pid))
            ww_spaces_forget(&probes->spaces, pid);
    }
    probes->ended.count -= gone;
    if (gone)
        memmove(probes->ended.items, probes->ended.items + gone,
                probes->ended.count * sizeof *probes->ended.items);
}

static struct ww_error *load_processes(struct ww_probes *probes)
{
    struct ww_proc_ids pids = {0};
    struct ww_error *error = ww_proc_list(ww_proc_file(AT_FDCWD, "/proc"), &pids);
    for (size_t i = 0; i < pids.count; i++)
        ww_spaces_load_process(&probes->spaces, pids.items[i]);
    free(pids.items);
    return error;
}

void ww_probes_unload_symbols(struct ww_probes *probes)
{
    ww_spaces_unload_unused(&probes->spaces);
}

const char *ww_probes_next_note(struct ww_probes *probes)
{
    const struct ww_warnings *notes = &probes->unwinder.runtimes.notes;
    return probes->notes_given < notes->messages.count
               ? notes->messages.items[probes->notes_given++]
               : NULL;
}

/* Frees all symbols and names, and reads anew what each process has mapped. */
static void forget_code(struct ww_probes *probes)
{
    /* A new helper would be a fork of all the memory that is in use by now. */
    struct ww_guard guard = probes->spaces.guard;
    probes->spaces.guard = (struct ww_guard){0};
    ww_spaces_deinit(&probes->spaces);
    ww_names_deinit(&probes->names);
    probes->names = (struct ww_names){0};
    probes->spaces = (struct ww_spaces){
        .names = &probes->names, .saves_memory = probes->spaces.saves_memory, .guard = guard};
    ww_runtimes_clear(&probes->unwinder.runtimes);
    probes->unwinder.name_pool++;
    probes->mappings = probes->ended.count = 0;
    ww_error_destroy(probes->capture->stacks ? load_processes(probes) : NULL);
}

/* ---- Draining ---- */

/* The eighth number of a line such as "cpu3 ..." counts the ticks that the host took. */
static void write_steal(struct ww_probes *probes)
{
    int64_t now = probes->dictionary.now;
    FILE *file = fopen("/proc/stat", "re");
    for (char line[256]; file && fgets(line, sizeof line, file) && strncmp(line, "cpu", 3) == 0;) {
        char *at = line + 3;
        unsigned long cpu = *at == ' ' ? ULONG_MAX : strtoul(at, &at, 10);
        uint64_t ticks = 0;
        for (int i = 0; i < 8; i++)
            ticks = strtoull(at, &at, 10);
        if (cpu >= probes->capture->cpus)
            continue;
        int64_t stolen = (int64_t)(ticks - probes->cpus[cpu].stolen_ticks);
        probes->cpus[cpu].stolen_ticks = ticks;
        if (stolen > 0 && probes->steal_read_at)
            ww_output_event(
                &probes->output, WW_OUT_STEAL,
                &(struct ww_origin){(uint64_t)now, 0, 0, (uint32_t)cpu, 0},
                WW_VALUES({stolen * (1000000000 / sysconf(_SC_CLK_TCK))}, {probes->steal_read_at}));
    }
    if (file)
        fclose(file);
    probes->steal_read_at = now;
}

static void write_drops(struct ww_probes *probes)
{
    for (size_t cpu = 0; cpu < probes->capture->cpus; cpu++)
        for (size_t drop = 0; drop < WW_DROP_COUNT; drop++) {
            uint64_t count =
                __atomic_load_n(&probes->loader.cpus[cpu].dropped[drop], __ATOMIC_RELAXED);
            probes->output.dropped[drop] += count - probes->cpus[cpu].dropped[drop];
            probes->cpus[cpu].dropped[drop] = count;
        }
    struct ww_spaces *spaces = &probes->spaces;
    probes->output.dropped[WW_DROP_HUNG_FILE] += spaces->guard.hangs;
    probes->output.dropped[WW_DROP_EVICTED_SYMBOLS] += spaces->evicted_binaries;
    probes->output.dropped[WW_DROP_PERF_MAP] += spaces->cut_perf_maps;
    spaces->guard.hangs = spaces->evicted_binaries = spaces->cut_perf_maps = 0;
    probes->output.dropped[WW_DROP_FOLDED_LABEL] += probes->labeler.folded;
    probes->output.dropped[WW_DROP_STATEMENT] += probes->labeler.unknown_statements;
    probes->labeler.folded = probes->labeler.unknown_statements = 0;
    ww_output_drops(&probes->output, probes->capture->backlog.claimed_until, false);
}

/* A thread whose exit was among the lost events would be kept for good. */
static void find_lost_exits(struct ww_probes *probes)
{
    struct ww_known_thread *thread;
    for (size_t slot = 0; (thread = ww_next_known_thread(&probes->threads, &slot));)
        if (!thread->exited_at && thread->local_tid && getpgid(thread->local_tid) < 0)
            thread->exited_at = (uint64_t)probes->dictionary.now;
    probes->lost_before = probes->capture->lost;
}

static void end_epoch(struct ww_probes *probes)
{
    enum { MOST_NAMES = 100000, MOST_MAPPINGS = 200000 }; /* some megabytes of each */
    struct ww_dictionary *dictionary = &probes->dictionary;
    if (probes->capture->lost != probes->lost_before)
        find_lost_exits(probes);
    if (probes->in_memory &&
        (probes->names.texts.count > MOST_NAMES || probes->mappings > MOST_MAPPINGS))
        forget_code(probes);
    ww_known_threads_collect(&probes->threads, WW_MIN(probes->released, dictionary->epoch_start));
    ww_open_turns_collect(&probes->turns);
    ww_labeler_renew(&probes->labeler, dictionary->now);
    ww_unwinder_collect(&probes->unwinder);
    ww_dictionary_collect(dictionary, probes->released);
    __atomic_add_fetch(&probes->loader.control->epoch, 1, __ATOMIC_RELEASE);
}

void ww_probes_collect(const struct ww_probes *probes)
{
    ww_loader_collect_batches(&probes->loader);
}

struct ww_error *ww_probes_drain(struct ww_probes *probes, ww_span_sink *sink, void *context)
{
    const struct ww_dictionary *dictionary = &probes->dictionary;
    direct(probes, sink, context);
    probes->drains++;
    probes->gap.end = 0;
    ww_translate_claimed(probes);
    if (probes->gap.end)
        ww_open_turns_doubt(&probes->turns, probes->gap);
    ww_read_first_waits(probes);
    if (probes->loader.control->enabled &&
        dictionary->now - probes->steal_read_at > STEAL_PERIOD_NS)
        write_steal(probes);
    ww_look_at_go_processes(probes);
    ww_look_at_long_waits(probes);
    write_drops(probes);
    forget_ended_processes(probes);
    ww_spaces_let_go(&probes->spaces, probes->capture->backlog.claimed_until);
    int64_t age = dictionary->now - dictionary->epoch_start;
    if (age > EPOCH_NS ||
        (age > EPOCH_NS / 20 &&
         WW_MAX(dictionary->aliases.count, probes->threads.by_tid.count) > EPOCH_KEYS))
        end_epoch(probes);
    return ww_output_flush(&probes->output);
}

struct ww_error *ww_probes_catch_up(struct ww_probes *probes)
{
    WW_TRY(ww_output_flush(&probes->output));
    return ww_capture_drain(probes->capture, probes->output.sink, probes->output.context);
}

/* ---- The start and the end ---- */

static void write_recorder(struct ww_probes *probes, int64_t time)
{
    int32_t pid = probes->own_pid;
    ww_output_event(&probes->output, WW_OUT_RECORDER,
                    &(struct ww_origin){(uint64_t)time, pid, pid, 0, 0}, WW_VALUES({pid}));
}

int32_t ww_probes_kernel_pid(const struct ww_probes *probes, int32_t pid)
{
    const struct ww_known_thread *thread;
    for (size_t slot = 0; (thread = ww_next_known_thread(&probes->threads, &slot));)
        if (thread->local_pid == pid && !thread->exited_at)
            return thread->pid;
    return 0;
}

struct ww_error *ww_probes_start(struct ww_probes *probes, ww_span_sink *sink, void *context)
{
    WW_TRY(probes->capture->stacks && !probes->drains ? load_processes(probes) : NULL);
    direct(probes, sink, context);
    probes->started_at = probes->dictionary.epoch_start = probes->dictionary.now;
    for (size_t cpu = 0; cpu < probes->capture->cpus; cpu++)
        probes->cpus[cpu].last_time = (uint64_t)probes->dictionary.now;
    __atomic_store_n(&probes->loader.control->enabled, 1, __ATOMIC_RELEASE);
    /* Readers look for this near the start, and the listing of a whole machine can be long. */
    probes->own_pid = getpid();
    if (!probes->capture->renumbered)
        write_recorder(probes, ww_capture_now());
    ww_output_drops(&probes->output, probes->started_at, true);
    WW_TRY(ww_list_first_waits(probes));
    probes->own_pid = ww_probes_kernel_pid(probes, getpid());
    write_recorder(probes, ww_capture_now());
    return ww_output_flush(&probes->output);
}

struct ww_error *ww_probes_look_again(struct ww_probes *probes, ww_span_sink *sink, void *context)
{
    direct(probes, sink, context);
    WW_TRY(ww_probes_catch_up(probes));
    ww_complete_open_waits(probes);
    write_drops(probes);
    write_recorder(probes, ww_capture_now());
    return ww_output_flush(&probes->output);
}

void ww_probes_stop(struct ww_probes *probes)
{
    __atomic_store_n(&probes->loader.control->enabled, 0, __ATOMIC_RELEASE);
}

struct ww_error *ww_probes_restart(struct ww_probes *probes, ww_span_sink *sink, void *context)
{
    ww_known_threads_deinit(&probes->threads);
    ww_open_turns_deinit(&probes->turns);
    ww_labeler_deinit(&probes->labeler);
    probes->steal_read_at = 0;
    return ww_probes_start(probes, sink, context);
}

void ww_probes_take_stacks(struct ww_probes *probes, bool takes)
{
    __atomic_store_n(&probes->loader.control->skips_stacks, !takes, __ATOMIC_RELEASE);
}

const struct ww_known_threads *ww_probes_threads(const struct ww_probes *probes)
{
    return &probes->threads;
}

const struct ww_open_turns *ww_probes_turns(const struct ww_probes *probes)
{
    return &probes->turns;
}

struct ww_error *ww_probes_write_opening(struct ww_probes *probes, int64_t since,
                                         ww_span_sink *sink, void *context)
{
    const struct ww_known_thread *thread;
    direct(probes, sink, context);
    ww_known_threads_collect(&probes->threads, 0);
    ww_open_turns_collect(&probes->turns);
    /* Readers look for this near the start, and a busy machine has many definitions. */
    write_recorder(probes, 0);
    ww_list_goroutine_waits(probes, 0);
    ww_dictionary_write(&probes->dictionary, since);
    ww_output_drops(&probes->output, WW_MAX(since, probes->started_at), true);
    for (size_t slot = 0; (thread = ww_next_known_thread(&probes->threads, &slot));)
        if (!thread->exited_at || (int64_t)thread->exited_at >= since)
            ww_write_known_thread(&probes->threads, thread, &(struct ww_origin){0});
    return ww_output_flush(&probes->output);
}

/* A thread that has waited all through a file made from memory has no event in it. */
static void list_open_waits(struct ww_probes *probes, uint64_t time)
{
    const struct ww_known_thread *thread;
    for (size_t slot = 0; (thread = ww_next_known_thread(&probes->threads, &slot));)
        if (ww_still_waits(thread))
            ww_write_wait(&probes->dictionary,
                          &(struct ww_origin){time, thread->pid, thread->tid, 0, 0}, &thread->wait,
                          WW_SITE_LISTED);
}

struct ww_error *ww_probes_write_ending(struct ww_probes *probes, ww_span_sink *sink, void *context)
{
    uint64_t latest = 0;
    direct(probes, sink, context);
    for (unsigned cpu = 0; cpu < probes->capture->cpus; cpu++) {
        uint64_t lost = probes->loader.control->enabled ? 0 : probes->loader.cpus[cpu].lost;
        latest = WW_MAX(latest, probes->cpus[cpu].last_time);
        probes->capture->lost += lost;
        if (lost)
            ww_output_loss(&probes->output,
                           &(struct ww_origin){probes->cpus[cpu].last_time, -1, -1, cpu, 0}, lost);
    }
    if (probes->in_memory) {
        ww_open_turns_list(&probes->turns, latest);
        list_open_waits(probes, latest);
    }
    ww_list_goroutine_waits(probes, (int64_t)latest);
    ww_name_late_frames(&probes->unwinder);
    return ww_output_flush(&probes->output);
}

void ww_probes_release(struct ww_probes *probes, int64_t before)
{
    probes->released = before;
}
