/* The text of the kernel's trace file, of trace-cmd report and of perf script. */
#include "read/ftrace_text/ftrace_text.h"

#include "base/ordered_pool.h"
#include "base/text.h"
#include "read/ftrace_text/sequence.h"

#include <inttypes.h>

enum {
    PROBED_BYTES = 1 << 20,
    FIRST_LOOK_SWITCHES = 8192,
    FIRST_LOOK_CHUNKS = 256,
};

/* With more threads, the machine could not take chunks as fast as they come. */
enum { MOST_THREADS = 4, CHUNK_SLOTS = 8 };

struct reading {
    struct ww_source *source;
    const struct ww_input *input;
    struct ww_lines text;
    struct ww_dialect dialect;
    struct ww_sequence sequence;
    struct ww_text_tally total;
    bool is_graph;
    struct ww_chunk chunks[CHUNK_SLOTS];
};

/* Stricter than the reader, which may take for granted that the text is a trace. */
static bool is_event_line(struct ww_line line)
{
    struct ww_prefix prefix;
    return ww_prefix_parse(line, &prefix) &&
           ((prefix.cpu != WW_NO_CPU && !prefix.counted) || ww_line_find(prefix.rest, "sched_") ||
            ww_line_find(prefix.rest, "PERF_RECORD_"));
}

bool ww_ftrace_text_opens(struct ww_line text)
{
    struct ww_lines lines = ww_lines_over(text.at, WW_MIN(ww_line_length(text), PROBED_BYTES));
    struct ww_text_header header = {0};
    for (struct ww_line line; ww_lines_next(&lines, &line);)
        if (is_event_line(line) || (ww_note_header(line, &header) && header.by_kernel))
            return true;
    return false;
}

static int probe(const uint8_t *data, size_t size)
{
    /* Less than a wrapper's score, since that holds such lines too. */
    return ww_ftrace_text_opens(ww_input_text(&(struct ww_input){.data = data, .size = size})) ? 40
                                                                                               : 0;
}

static void mark_chunk_read(const struct reading *reading, size_t number)
{
    ww_input_mark_read(reading->input, reading->text.at + number * WW_CHUNK_BYTES, WW_CHUNK_BYTES);
}

/* The last chunk that begins earlier in time than the one before it, as where the files of several
 * CPUs were joined. The stream must sort all that comes before. */
static size_t find_last_step_back(const struct reading *reading)
{
    enum { LINES_TRIED = 256 };
    size_t last = 0;
    int64_t before = 0;
    for (size_t number = 0; number < ww_chunk_count(reading->text); number++) {
        struct ww_lines lines = ww_chunk_lines(reading->text, number);
        struct ww_prefix prefix = {0};
        struct ww_line line;
        bool found = false;
        while (!found && lines.number < LINES_TRIED && ww_lines_next(&lines, &line))
            found = ww_prefix_parse(line, &prefix) && prefix.time;
        if (found) {
            last = prefix.time < before ? number : last;
            before = prefix.time;
        }
        mark_chunk_read(reading, number);
    }
    return last;
}

static void settle_dialect(struct reading *reading, const struct ww_clues *clues,
                           const char *release)
{
    struct ww_dialect *dialect = &reading->dialect;
    struct ww_facts *facts = reading->source->facts;
    struct ww_facts of_letters = {0};
    uint64_t switches = clues->numbers.switches + clues->letters.switches;
    ww_state_code_init(&dialect->numbers, *release ? release : NULL);
    ww_state_code_settle(&dialect->numbers, &clues->numbers, facts);
    /* Letters say what they mean, unless the kernel had one of the faulty encodings. */
    ww_state_code_settle(&dialect->letters, &clues->letters, &of_letters);
    if (dialect->letters.fault)
        ww_facts_detail(facts, of_letters.details->key, of_letters.details->text);
    dialect->old_plugin = clues->old_plugin;
    dialect->counts_faults = !clues->sampled_faults;
    dialect->stacks = reading->source->options->stacks;
    dialect->switch_samples = switches;
    dialect->foreign_ids = clues->foreign_ids * 4 > switches;
    dialect->cpu_switches = clues->cpu_switches;
    dialect->preempt_flags = clues->preempt_flags;
    if (dialect->foreign_ids)
        ww_facts_detail(facts, "ids", "the kernel's; the lines begin with other ids, or none");
    if (!switches && (clues->cpu_switches || clues->task_switches)) {
        facts->recorded |= WW_RECORDED_SWITCHES |
                           (clues->preempt_flags ? WW_RECORDED_PREEMPTIONS : 0) |
                           (clues->cpu_switches ? WW_RECORDED_IDLE : 0);
        facts->partial = !clues->cpu_switches;
    }
}

static void declare_producer(struct ww_source *source, const struct ww_text_header *header,
                             bool by_perf)
{
    struct ww_facts *facts = source->facts;
    facts->cpus = header->cpus;
    if (*header->release)
        ww_facts_detail(
            facts, "kernel",
            ww_names_text(source->names, ww_names_add_string(source->names, header->release)));
    if (facts->format)
        return;
    facts->format = by_perf ? "perf-script" : header->by_trace_cmd ? "trace-cmd-report" : "ftrace";
    facts->os = "linux";
    facts->advice = by_perf
                        ? "perf sched record -- COMMAND (perf script -F must have event and trace)"
                        : "trace-cmd record -e sched_switch -e sched_waking COMMAND";
}

/* Decodes the opening for what no single line tells. */
static void take_first_look(struct reading *reading)
{
    struct ww_chunk *chunk = reading->chunks;
    struct ww_text_header header = {0};
    struct ww_clues clues = {0};
    bool by_perf = false;
    ww_state_code_init(&reading->dialect.numbers, NULL);
    ww_state_code_init(&reading->dialect.letters, NULL);
    size_t most = WW_MIN(ww_chunk_count(reading->text), FIRST_LOOK_CHUNKS);
    for (size_t number = 0; number < most && clues.switches < FIRST_LOOK_SWITCHES; number++) {
        ww_chunk_decode(chunk, reading->text, number, &reading->dialect, &clues);
        if (!header.cpus)
            header = chunk->header;
        reading->is_graph |= chunk->header.is_graph;
        by_perf |= chunk->tally.by_perf;
        reading->source->facts->recorded |= chunk->tally.recorded;
        mark_chunk_read(reading, number);
    }
    declare_producer(reading->source, &header, by_perf);
    settle_dialect(reading, &clues, header.release);
    reading->dialect.architecture = header.architecture;
}

static void decode_chunk(void *context, size_t number)
{
    struct reading *reading = context;
    ww_chunk_decode(&reading->chunks[number % CHUNK_SLOTS], reading->text, number,
                    &reading->dialect, NULL);
}

static void add_tally(struct ww_text_tally *total, const struct ww_text_tally *part)
{
    if (part->damaged_lines && !total->damaged_lines)
        total->first_damaged = total->lines + part->first_damaged;
    if (part->cut_line)
        total->cut_line = total->lines + part->cut_line;
    total->lines += part->lines;
    total->event_lines += part->event_lines;
    total->counted_lines += part->counted_lines;
    total->damaged_lines += part->damaged_lines;
    total->by_android |= part->by_android;
    total->mended_letters |= part->mended_letters;
}

static struct ww_error *pass_chunk_on(void *context, size_t number)
{
    struct reading *reading = context;
    struct ww_source *source = reading->source;
    struct ww_chunk *chunk = &reading->chunks[number % CHUNK_SLOTS];
    add_tally(&reading->total, &chunk->tally);
    WW_TRY(ww_lines_check(
        &(struct ww_lines){.number = reading->total.lines, .too_long = chunk->tally.too_long}));
    source->facts->recorded |= chunk->tally.recorded;
    source->facts->lost_events += chunk->header.overwritten;
    source->done = (double)(number + 1) / (double)ww_chunk_count(reading->text);
    mark_chunk_read(reading, number);
    return ww_sequence_add(&reading->sequence, chunk);
}

static struct ww_error *refuse_eventless(const struct reading *reading)
{
    const struct ww_text_tally *total = &reading->total;
    if (total->counted_lines)
        return ww_error_new(
            WW_ERROR_INPUT,
            "the timestamps are counts of an unknown rate, not seconds; give "
            "the nanoseconds per count, as in --timebase 5/12 for 2.4 GHz, or record "
            "again with trace_clock set to local, mono or boot");
    if (reading->is_graph)
        return ww_error_new(
            WW_ERROR_INPUT,
            "this output of function_graph has no events with a time and a CPU; enable the sched "
            "events, and the options funcgraph-abstime and funcgraph-cpu");
    uint64_t line = total->damaged_lines ? total->first_damaged : total->cut_line;
    return ww_error_new(WW_ERROR_INPUT,
                        "line %" PRIu64 ": %s; expected lines such as 'make-410 [000] 20.000100: "
                        "sched_switch: prev_comm=make prev_pid=410 ...'. Record them with: %s",
                        line ? line : WW_MAX(total->lines, 1),
                        line ? "not understood, and no other line is an event"
                             : "the text ends with no event lines",
                        reading->source->facts->advice);
}

static void conclude(const struct reading *reading)
{
    const struct ww_text_tally *total = &reading->total;
    struct ww_source *source = reading->source;
    if (total->by_android)
        source->facts->os = "android";
    if (total->mended_letters)
        ww_facts_detail(source->facts, "prev_state",
                        "inferred from the values: the letters of an old plugin, whose W is I");
    if (total->damaged_lines)
        ww_warn(source->warnings, "line %" PRIu64 " is damaged and was skipped; %" PRIu64 " in all",
                total->first_damaged, total->damaged_lines);
    if (total->counted_lines > total->event_lines / 100)
        ww_warn(source->warnings, "%" PRIu64 " lines were skipped: their times are not in seconds",
                total->counted_lines);
    if (reading->dialect.switch_samples && reading->sequence.cpus.count <= 1)
        ww_warn(source->warnings,
                "no line names its CPU, so who held a CPU is unknown; add cpu to perf script's -F");
    if (total->cut_line)
        ww_warn(source->warnings, "the file is cut short in line %" PRIu64 ", which was skipped",
                total->cut_line);
    if (reading->sequence.whole_from)
        ww_warn(source->warnings,
                "the start of the trace was overwritten, on some CPUs up to %s; to leave that "
                "part out, add --time %s,",
                ww_say_time(reading->sequence.whole_from).text,
                ww_say_time(reading->sequence.whole_from).text);
}

static struct ww_error *read_chunks(struct reading *reading)
{
    WW_TRY(ww_read_timebase(reading->source->options, &reading->dialect.timebase));
    take_first_look(reading);
    reading->sequence.source = reading->source;
    reading->sequence.declared_cpus = reading->source->facts->cpus;
    reading->sequence.ordered_from = find_last_step_back(reading);
    ww_input_release(reading->input);
    WW_TRY(ww_ordered_pool_run(&(struct ww_ordered_pool){ww_chunk_count(reading->text),
                                                         ww_core_count(MOST_THREADS), CHUNK_SLOTS,
                                                         decode_chunk, pass_chunk_on, reading}));
    if (!reading->total.event_lines)
        return refuse_eventless(reading);
    conclude(reading);
    return NULL;
}

struct ww_error *ww_ftrace_text_read(struct ww_source *source, const struct ww_input *input,
                                     struct ww_line text, uint64_t lines_before)
{
    struct reading *reading = calloc(1, sizeof *reading);
    if (!reading)
        return ww_error_no_memory();
    reading->source = source;
    reading->input = input;
    reading->text = ww_lines_over(text.at, ww_line_length(text));
    reading->total.lines = lines_before;
    struct ww_error *error = read_chunks(reading);
    for (size_t i = 0; i < CHUNK_SLOTS; i++)
        ww_chunk_deinit(&reading->chunks[i]);
    ww_sequence_deinit(&reading->sequence);
    free(reading);
    return error;
}

static struct ww_error *read_text(struct ww_source *source)
{
    return ww_ftrace_text_read(source, source->input, ww_input_text(source->input), 0);
}

const struct ww_reader ww_reader_ftrace_text = {"ftrace", probe, read_text};
