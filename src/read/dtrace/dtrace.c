/* The output of Instruments' "thread states" DTrace script, and of share/whywait-threadstates.d.
 * Each CPU's records are in order, and nothing else is, so the stream gets no promises. */
#include "input/lines.h"
#include "read/reader.h"

#include <inttypes.h>

#define RUN_HEADER "<dtrace_output_begin/>"

enum probe {
    SLEEP,
    WAKEUP,
    ON_CPU,
    OFF_CPU,
    PREEMPT,
    TIMER_EVENT,
    CREATE,
    CREATE_IN_KERNEL,
    EXIT,
    PROBES
};
enum {
    WAITING = 0x01,
    SUSPENDED = 0x02,
    UNINTERRUPTIBLE = 0x08,
    TERMINATING = 0x10,
    IDLING = 0x80
};
enum { MOST_FIELDS = 6, STACK_ROOM = 64 << 10 };

struct record {
    int64_t probe, cpu, tid, time;
    struct ww_line fields[MOST_FIELDS];
    size_t field_count;
    size_t stack_size;
};

struct dtrace {
    struct ww_source *source;
    enum { BETWEEN, IN_RECORD, AFTER_RECORD, IN_STACK } index;
    struct record record;
    WW_VEC(struct cpu {
        int64_t time;     /* of its latest record, or 0 */
        int64_t borrowed; /* the waiting thread on whose stack it idles, or 0 */
    })
    cpus;
    uint64_t records, damaged, other_problems, first_damaged_line;
    /* Of the current run. */
    struct ww_map threads;
    int32_t pid;
    ww_name process;
    int64_t latest;
    char stack[STACK_ROOM];
};

static int probe(const uint8_t *data, size_t size)
{
    struct ww_line start = {(const char *)data, (const char *)data + WW_MIN(size, 1 << 16)};
    return ww_line_find(start, RUN_HEADER)                                 ? 55
           : ww_line_find(start, "<e> -1 ") && ww_line_find(start, "</e>") ? 30
                                                                           : 0;
}

/* WW_NONE unless a number comes next. */
static int64_t take_number(struct ww_line *line)
{
    int64_t number = 0;
    *line = ww_line_trim(*line);
    const char *start = line->at;
    for (; line->at < line->end && *line->at >= '0' && *line->at <= '9'; line->at++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *line->at - '0', &number))
            return WW_NONE;
    return line->at > start ? number : WW_NONE;
}

/* The script prints another thread's id as 32 bits, perhaps with a sign. */
static int64_t subject_of(struct record *record)
{
    bool negative = ww_line_take(&record->fields[0], "-");
    int64_t printed = take_number(&record->fields[0]);
    if (printed == WW_NONE || printed > UINT32_MAX)
        return printed;
    return (record->tid & ~(int64_t)UINT32_MAX) | (uint32_t)(negative ? -printed : printed);
}

static void note_process(struct dtrace *reader, struct ww_line name, struct ww_line pid)
{
    int64_t number = take_number(&pid);
    reader->process = ww_names_add(reader->source->names, name.at, ww_line_length(name));
    reader->pid = number >= 0 && number <= INT32_MAX ? (int32_t)number : reader->pid;
}

static void set_switch(struct ww_event *event, enum ww_event_kind kind, int64_t from,
                       enum ww_state state, int64_t to)
{
    event->kind = (uint8_t)kind;
    event->tid = from;
    event->change.state = (uint8_t)state;
    event->change.next_tid = to;
    event->change.priority = event->change.next_priority = WW_NO_PRIORITY;
}

static enum ww_state state_of(int64_t bits)
{
    if (bits & WAITING)
        return bits & UNINTERRUPTIBLE ? WW_BLOCKED : WW_SLEEPING;
    return bits & SUSPENDED ? WW_STOPPED : WW_PREEMPTED;
}

/* Returns whether the record gives an event. */
static bool translate(struct dtrace *reader, struct cpu *cpu, int64_t subject, int64_t bits,
                      struct ww_event *event)
{
    struct record *record = &reader->record;
    bool borrowed = cpu->borrowed == record->tid;
    switch (record->probe) {
    case WAKEUP:
        ww_event_make_wake(event);
        event->tid = borrowed ? 0 : record->tid;
        event->wake.tid = subject;
        event->wake.cpu = WW_NO_CPU;
        event->wake.priority = WW_NO_PRIORITY;
        return true;
    case ON_CPU:
        cpu->borrowed = 0;
        set_switch(event, WW_EVENT_ON_CPU, WW_NONE, WW_UNKNOWN, record->tid);
        return !(bits & TERMINATING); /* its exit has been printed, and its leaving will not be */
    case OFF_CPU:
    case PREEMPT: /* this one is printed as waiting, which it is not */
        cpu->borrowed = 0;
        set_switch(event, WW_EVENT_SWITCH, borrowed ? 0 : record->tid,
                   record->probe == PREEMPT ? WW_PREEMPTED : state_of(bits), WW_NONE);
        return true;
    case TIMER_EVENT: /* only this shows an old kernel idling on a waiting thread's stack */
        if (!(bits & IDLING) || borrowed == (bool)(bits & WAITING))
            return false;
        cpu->borrowed = borrowed ? 0 : record->tid;
        set_switch(event, WW_EVENT_SWITCH, borrowed ? 0 : record->tid, state_of(bits),
                   borrowed ? record->tid : 0);
        event->flags = WW_SWITCH_UNCOUNTED;
        return true;
    case CREATE:
    case CREATE_IN_KERNEL:
        note_process(reader, record->fields[4], record->fields[5]);
        event->kind = WW_EVENT_FORK;
        ww_event_set_task(event, subject, WW_NONE, 0);
        return true;
    case EXIT:
        event->kind = WW_EVENT_GONE;
        event->flags = WW_GONE_AT_ONCE;
        ww_event_set_task(event, record->tid, WW_NONE, 0);
        return true;
    default:
        return false;
    }
}

static void note_damage(struct dtrace *reader, uint64_t line)
{
    reader->first_damaged_line = reader->damaged++ ? reader->first_damaged_line : line;
    reader->index = BETWEEN;
}

static struct ww_error *end_record(struct dtrace *reader, uint64_t line)
{
    static const size_t field_counts[PROBES] = {4, 5, 3, 4, 4, 4, 5, 6, 4};
    struct ww_source *source = reader->source;
    struct record *record = &reader->record;
    if (reader->index == BETWEEN)
        return NULL;
    int64_t subject = subject_of(record);
    int64_t bits = take_number(&record->fields[1]);
    if (reader->index == IN_RECORD || record->probe < 0 || record->probe >= PROBES ||
        record->tid <= 0 || record->field_count != field_counts[record->probe] || subject <= 0 ||
        bits < 0 || record->time <= 0 || record->cpu < 0 || record->cpu >= WW_MAX_CPUS) {
        note_damage(reader, line);
        return NULL;
    }
    reader->index = BETWEEN;
    reader->records++;
    struct cpu *cpu = WW_VEC_AT(&reader->cpus, (size_t)record->cpu);
    /* The waker need not be of the traced process, but whatever else is named is. */
    if (!cpu ||
        !ww_map_put(
            &reader->threads,
            (uint64_t)(record->probe == WAKEUP || record->probe >= CREATE ? subject : record->tid),
            1))
        return ww_error_no_memory();
    struct ww_event event = ww_event_at(
        WW_EVENT_DESCRIBE, cpu->time = ww_time_ns((uint64_t)record->time), (uint16_t)record->cpu);
    event.tid = record->tid;
    event.stack =
        record->stack_size && source->options->stacks
            ? ww_stacks_add_text(source->stacks,
                                 ww_names_add(source->names, reader->stack, record->stack_size - 1))
            : 0;
    source->facts->recorded |= record->stack_size ? WW_RECORDED_STACKS : 0;
    reader->latest = WW_MAX(reader->latest, event.time);
    if (record->probe == WAKEUP && ww_map_get(&reader->threads, (uint64_t)record->tid)) {
        note_process(reader, record->fields[4], record->fields[3]);
    } else if (record->probe == WAKEUP) { /* nothing will say when a stranger leaves the CPU */
        event.name =
            ww_names_add(source->names, record->fields[4].at, ww_line_length(record->fields[4]));
        event.cpu = WW_NO_CPU;
    }
    if (translate(reader, cpu, subject, bits, &event))
        ww_stream_add(source->stream, &event);
    else
        ww_stream_skip(source->stream, event.time);
    return ww_stream_check(source->stream);
}

/* The process may be named anywhere in a run, or nowhere. */
static void end_run(struct dtrace *reader, bool another_follows)
{
    struct ww_stream *stream = reader->source->stream;
    struct ww_event event = ww_event_at(WW_EVENT_PROCESS_NAME, WW_TIMELESS, WW_NO_CPU);
    ww_event_set_task(&event, WW_NONE, reader->pid, reader->process);
    ww_stream_add(stream, &event);
    event.kind = WW_EVENT_DESCRIBE;
    event.task.name = reader->pid == WW_NONE ? reader->process : 0;
    for (size_t i = 0; i < reader->threads.capacity; i++) {
        event.task.tid = (int64_t)reader->threads.slots[i].key;
        if (reader->threads.slots[i].value)
            ww_stream_add(stream, &event);
    }
    event = ww_event_at(WW_EVENT_LOSS, reader->latest, WW_NO_CPU);
    if (another_follows && reader->latest)
        ww_stream_add(stream, &event);
    ww_map_deinit(&reader->threads);
    reader->cpus.count = 0;
    reader->pid = WW_NONE;
    reader->process = 0;
    reader->latest = 0;
}

/* dtrace's own messages, which land anywhere if its two outputs were merged. */
static void take_message(struct dtrace *reader, struct ww_line rest)
{
    bool is_error = ww_line_take(&rest, "error on");
    int64_t count = take_number(&rest);
    const char *where = ww_line_find(rest, " on CPU ");
    if (count < 0 || !where || !ww_line_take(&rest, " drop")) {
        reader->other_problems += is_error || count > 0;
        return;
    }
    rest.at = where + strlen(" on CPU ");
    uint64_t cpu = (uint64_t)take_number(&rest);
    bool known = cpu < reader->cpus.count && reader->cpus.items[cpu].time;
    struct ww_event loss =
        ww_event_at(WW_EVENT_LOSS, known ? reader->cpus.items[cpu].time : WW_TIMELESS,
                    known ? (uint16_t)cpu : WW_NO_CPU);
    loss.loss.count = (uint64_t)count;
    ww_stream_add(reader->source->stream, &loss);
}

static void add_frame(struct dtrace *reader, struct ww_line frame)
{
    size_t *size = &reader->record.stack_size;
    const char *offset = frame.end;
    while (offset > frame.at && *--offset != '+')
        continue;
    if (offset > frame.at && ww_line_take(&(struct ww_line){offset, frame.end}, "+0x"))
        frame.end = offset;
    if (frame.at == frame.end || ww_line_length(frame) >= STACK_ROOM - *size)
        return;
    memcpy(reader->stack + *size, frame.at, ww_line_length(frame));
    *size += ww_line_length(frame) + 1;
    reader->stack[*size - 1] = '\n';
}

static struct ww_error *take_line(struct dtrace *reader, struct ww_line line, uint64_t number)
{
    struct record *record = &reader->record;
    if (ww_line_take(&line, "dtrace: ")) {
        WW_TRY(reader->index == AFTER_RECORD && record->probe == EXIT ? end_record(reader, number)
                                                                      : NULL);
        take_message(reader, line);
    } else if (ww_line_is(line, RUN_HEADER)) {
        WW_TRY(end_record(reader, number));
        end_run(reader, true);
    } else if (ww_line_take(&line, "<e> -1 ")) {
        WW_TRY(end_record(reader, number));
        *record = (struct record){.probe = take_number(&line)};
        record->cpu = take_number(&line);
        record->tid = take_number(&line);
        record->time = take_number(&line);
        record->time = line.at == line.end ? record->time : WW_NONE;
        reader->index = IN_RECORD;
    } else if (reader->index == IN_RECORD && ww_line_is(line, "</e>")) {
        reader->index = AFTER_RECORD;
    } else if (reader->index == IN_RECORD && line.at != line.end) {
        if (record->field_count++ < MOST_FIELDS)
            record->fields[record->field_count - 1] = line;
    } else if (reader->index == AFTER_RECORD && ww_line_is(line, "<s>")) {
        reader->index = IN_STACK;
    } else if (reader->index == IN_STACK && ww_line_is(line, "</s>")) {
        return end_record(reader, number);
    } else if (reader->index == IN_STACK) {
        add_frame(reader, line);
    }
    return NULL;
}

static struct ww_error *read_lines(struct dtrace *reader)
{
    struct ww_source *source = reader->source;
    const struct ww_input *input = source->input;
    struct ww_lines lines = ww_lines_over(input->data, input->size);
    for (struct ww_line line; ww_lines_next(&lines, &line);) {
        WW_TRY(take_line(reader, ww_line_trim(line), lines.number));
        if (ww_input_mark_read(input, line.at, (size_t)(lines.at - line.at)))
            source->done = (double)(lines.at - (const char *)input->data) / (double)input->size;
    }
    WW_TRY(ww_lines_check(&lines));
    if (reader->index == IN_RECORD || reader->index == IN_STACK)
        ww_warn(source->warnings, "the file is cut short in its last record");
    reader->record.stack_size = reader->index == IN_STACK ? 0 : reader->record.stack_size;
    WW_TRY(reader->index == IN_RECORD ? NULL : end_record(reader, lines.number));
    end_run(reader, false);
    if (reader->damaged > reader->records)
        return ww_error_new(
            WW_ERROR_INPUT,
            "line %" PRIu64
            ": these are not the records of the thread states script; record with: %s",
            reader->first_damaged_line, source->facts->advice);
    if (reader->damaged)
        ww_warn(source->warnings,
                "%" PRIu64 " damaged records were skipped, the first before line %" PRIu64,
                reader->damaged, reader->first_damaged_line);
    if (reader->other_problems)
        ww_warn(source->warnings,
                "dtrace reported errors or dropped variables, so some records may be missing");
    return NULL;
}

static struct ww_error *read_dtrace(struct ww_source *source)
{
    struct dtrace *reader = calloc(1, sizeof *reader);
    if (!reader)
        return ww_error_no_memory();
    reader->source = source;
    reader->pid = WW_NONE;
    source->facts->format = "dtrace";
    source->facts->os = "darwin";
    source->facts->higher_priority_wins = source->facts->partial = true;
    source->facts->recorded = WW_RECORDED_PREEMPTIONS | WW_RECORDED_WAIT_STATES;
    source->facts->advice = "sudo dtrace -s whywait-threadstates.d -o trace.txt PID";
    struct ww_error *error = read_lines(reader);
    ww_map_deinit(&reader->threads);
    free(reader->cpus.items);
    free(reader);
    return error;
}

const struct ww_reader ww_reader_dtrace = {"dtrace", probe, read_dtrace};
