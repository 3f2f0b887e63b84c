#include "read/ftrace_text/chunk.h"

#include "read/tracepoint/tracepoint.h"

enum {
    /* A pool that holds this many is emptied, so that it does not double the trace's own. */
    MOST_NAMES = 1 << 14,
    /* How many lines past its end a chunk looks for the stacks of its last events. */
    STACK_REACH = 4096,
    STACKS_PER_EVENT = 2, /* the kernel's and the user's */
    MOST_NEWLINES_IN_NAMES = 4,
};

struct decoding {
    struct ww_chunk *chunk;
    struct ww_lines lines;
    struct ww_prefix prefix;
    struct ww_body body;
};

static void add_event(struct ww_chunk *chunk, const struct ww_event *event)
{
    chunk->out_of_memory |= !WW_VEC_PUSH(&chunk->events, *event);
}

static void note_damage(struct decoding *decoding)
{
    struct ww_text_tally *tally = &decoding->chunk->tally;
    if (decoding->lines.cut)
        tally->cut_line = decoding->lines.number;
    else if (!tally->damaged_lines++)
        tally->first_damaged = decoding->lines.number;
}

/* "4210:120:R", or "4210:" where the priority is padded. */
static bool is_tracers_task(struct ww_line label)
{
    uint64_t tid;
    return ww_scan_decimal(&label, &tid) && ww_line_take(&label, ":") &&
           (tid || label.at < label.end);
}

static void learn_event(struct ww_known_event *known, struct ww_line label, bool by_perf)
{
    struct ww_line name = label;
    name.end -= name.end > name.at && name.end[-1] == ':';
    *known = (struct ww_known_event){.label = label, .name = name};
    if (ww_line_take(&name, "PERF_RECORD_")) {
        known->decode = ww_decode_perf_record;
        return;
    }
    known->is_stack = ww_line_is(name, "<stack") || ww_line_is(name, "<user") ||
                      ww_line_is(name, "kernel_stack") || ww_line_is(name, "user_stack");
    /* The kernel prints a system call as "sys_read(fd: 3, ...)", and "sys_read -> 0x1". */
    struct ww_line call = name;
    if (ww_line_take(&call, "sys_") && (ww_line_find(call, "(") || name.end == label.end)) {
        const char *kind = ww_line_find(call, "(") ? WW_NAMED_CALL_PREFIX : "sys_exit";
        known->kind = ww_tracepoint_kind_named(kind, strlen(kind));
        known->decode = ww_decode_by_fields;
        known->recorded = known->kind->recorded;
        return;
    }
    if (!by_perf && is_tracers_task(label)) {
        known->decode = ww_decode_tracers_line;
        return;
    }
    if (name.end == label.end) /* a traced function */
        return;
    known->decode = by_perf ? ww_counter_decoder_for(name) : NULL;
    if (known->decode)
        return;
    /* "sched:sched_switch", perhaps with perf's modifiers after it. */
    if (ww_scan_past(&name, ":"))
        known->name = (struct ww_line){name.at, name.end};
    const char *modifiers = ww_line_find(known->name, ":");
    known->name.end = modifiers ? modifiers : known->name.end;
    known->kind = ww_tracepoint_kind_named(known->name.at, ww_line_length(known->name));
    if (known->kind && (known->kind->flags & WW_KIND_RECORDERS))
        known->kind = NULL;
    known->decode = ww_body_decoder_for(known->name, known->kind);
    known->recorded = known->kind && known->decode ? known->kind->recorded : 0;
}

/* Takes the event's name off the prefix's rest, which leaves the body. */
static inline const struct ww_known_event *take_event_name(struct ww_chunk *chunk,
                                                           struct ww_prefix *prefix)
{
    struct ww_line *rest = &prefix->rest;
    struct ww_line label = ww_scan_word(rest);
    ww_scan_blanks(rest);
    size_t length = ww_line_length(label);
    uint64_t tail = length ? (unsigned char)*label.at : 0;
    if (length >= sizeof tail)
        memcpy(&tail, label.end - sizeof tail, sizeof tail);
    struct ww_known_event *known =
        &chunk->known[(tail + length) * WW_HASH_FACTOR >> (64 - WW_KNOWN_EVENT_BITS)];
    if (WW_UNLIKELY(!known->label.at || ww_line_length(known->label) != length ||
                    memcmp(known->label.at, label.at, length) != 0))
        learn_event(known, label, prefix->by_perf);
    if (known->decode == ww_decode_perf_record || known->decode == ww_decode_tracers_line)
        rest->at = label.at;
    return known;
}

static inline enum ww_outcome decode_body(struct decoding *decoding, ww_body_decoder *decode,
                                          struct ww_event *event)
{
    const struct ww_prefix *prefix = &decoding->prefix;
    ww_event_reset(event, WW_EVENT_DESCRIBE, prefix->time, prefix->cpu);
    event->tid = prefix->tid;
    event->pid = prefix->pid;
    decoding->body.text = prefix->rest;
    return decode(&decoding->body, event);
}

/* A name may hold newlines, which nobody escapes. So a body may go on in the next lines. */
static enum ww_outcome decode_broken_body(struct decoding *decoding, ww_body_decoder *decode,
                                          struct ww_event *event)
{
    struct ww_lines ahead = decoding->lines;
    struct ww_line more;
    struct ww_prefix other;
    for (int i = 0; i < MOST_NEWLINES_IN_NAMES; i++) {
        if (!ww_lines_next(&ahead, &more) || ww_prefix_parse(more, &other))
            break;
        decoding->prefix.rest.end = more.end;
        enum ww_outcome outcome = decode_body(decoding, decode, event);
        if (outcome != WW_LINE_DAMAGED)
            return outcome;
    }
    return WW_LINE_DAMAGED;
}

static void skip_event(struct ww_chunk *chunk, const struct ww_prefix *prefix)
{
    chunk->tally.first_skipped = WW_MIN(chunk->tally.first_skipped, prefix->time);
    chunk->tally.last_skipped = WW_MAX(chunk->tally.last_skipped, prefix->time);
    if (WW_UNLIKELY(prefix->cpu >= chunk->cpus_named) && prefix->cpu != WW_NO_CPU) {
        /* Describes nobody, but shows the machine that this CPU exists. */
        struct ww_event event = ww_event_at(WW_EVENT_DESCRIBE, prefix->time, prefix->cpu);
        add_event(chunk, &event);
        chunk->cpus_named = prefix->cpu + 1U;
    }
}

/* The kernel logs a stack as an event of its own, next on the same CPU. */
static void track_stack(struct decoding *decoding, bool is_stack, bool wants_stack)
{
    struct ww_chunk *chunk = decoding->chunk;
    uint16_t cpu = decoding->prefix.cpu;
    struct ww_stack_owner *owner = WW_VEC_AT(&chunk->stack_owners, WW_MIN(cpu, WW_MAX_CPUS));
    if (!owner)
        chunk->out_of_memory = true;
    else if (!is_stack)
        *owner =
            (struct ww_stack_owner){chunk->events.count - 1, wants_stack ? STACKS_PER_EVENT : 0};
    else if (owner->stacks_left-- > 0)
        ww_chunk_add_stack(chunk, decoding->prefix.rest, &decoding->lines,
                           &chunk->events.items[owner->event]);
}

static inline void name_actor(const struct decoding *decoding, struct ww_event *event)
{
    if (event->kind == WW_EVENT_SWITCH || event->kind == WW_EVENT_ON_CPU)
        return;
    if (WW_UNLIKELY(decoding->body.dialect->foreign_ids))
        event->tid = event->pid = WW_NONE;
    else if (event->tid > 0 && event->tid == decoding->prefix.tid)
        event->name = ww_body_actor_name(&decoding->body);
}

static inline void decode_event_line(struct decoding *decoding)
{
    struct ww_chunk *chunk = decoding->chunk;
    struct ww_prefix *prefix = &decoding->prefix;
    const struct ww_known_event *known = take_event_name(chunk, prefix);
    struct ww_event *event = &chunk->events.items[chunk->events.count];
    enum ww_outcome outcome = WW_LINE_SKIPPED;
    if (known->decode) {
        decoding->body.event_name = known->name;
        decoding->body.kind = known->kind;
        decoding->body.cut = decoding->lines.cut;
        outcome = decode_body(decoding, known->decode, event);
        if (WW_UNLIKELY(outcome == WW_LINE_DAMAGED))
            outcome = decode_broken_body(decoding, known->decode, event);
    } else if (WW_UNLIKELY(decoding->lines.cut) && prefix->rest.at == prefix->rest.end &&
               !known->is_stack) {
        outcome = WW_LINE_DAMAGED;
    } else if (prefix->by_perf && prefix->cpu == WW_NO_CPU && known->name.end == known->label.end) {
        return; /* prose, such as "take 2 1.5: good" */
    }
    if (WW_UNLIKELY(outcome == WW_LINE_DAMAGED)) {
        note_damage(decoding);
        return;
    }
    chunk->tally.event_lines++;
    chunk->tally.by_perf |= prefix->by_perf;
    chunk->tally.recorded |= known->recorded | (known->is_stack ? WW_RECORDED_STACKS : 0);
    if (outcome == WW_LINE_EVENT) {
        name_actor(decoding, event);
        chunk->events.count++;
    } else if (outcome == WW_LINE_SKIPPED && (prefix->time || !prefix->by_perf)) {
        skip_event(chunk, prefix);
    }
    if (!decoding->body.dialect->stacks)
        return;
    bool wanted = outcome == WW_LINE_EVENT &&
                  (event->kind == WW_EVENT_SWITCH || event->kind == WW_EVENT_WAKE);
    if (!prefix->by_perf)
        track_stack(decoding, known->is_stack, wanted);
    else if (wanted)
        ww_chunk_add_stack(chunk, (struct ww_line){prefix->rest.at, prefix->rest.at},
                           &decoding->lines, event);
}

static void decode_other_line(struct decoding *decoding, struct ww_line line)
{
    struct ww_chunk *chunk = decoding->chunk;
    struct ww_event loss;
    bool is_cut = decoding->lines.cut && ww_prefix_may_begin(line);
    line = ww_line_trim(line);
    if (ww_note_loss(line, &loss))
        add_event(chunk, &loss);
    else if (!ww_note_header(line, &chunk->header) && line.at < line.end && *line.at != '#' &&
             (is_cut || ww_line_find(line, "sched_switch: ") ||
              ww_line_find(line, "sched_waking: ") || ww_line_find(line, "sched_wakeup: ")))
        note_damage(decoding);
}

static bool scale_count(struct decoding *decoding)
{
    struct ww_timebase timebase = decoding->body.dialect->timebase;
    decoding->prefix.time = ww_ticks_ns(timebase, (uint64_t)decoding->prefix.time);
    return timebase.denominator;
}

static inline void decode_line(struct decoding *decoding, struct ww_line line)
{
    struct ww_chunk *chunk = decoding->chunk;
    if (line.at == line.end)
        return;
    if (ww_is_frame(line))
        chunk->tally.recorded |= WW_RECORDED_STACKS;
    else if (!ww_prefix_parse(line, &decoding->prefix))
        decode_other_line(decoding, line);
    else if (WW_UNLIKELY(decoding->prefix.counted) && !scale_count(decoding))
        chunk->tally.counted_lines++;
    else if (WW_VEC_RESERVE(&chunk->events, chunk->events.count + 2))
        decode_event_line(decoding);
    else
        chunk->out_of_memory = true;
}

static void find_last_stacks(struct decoding *decoding)
{
    struct ww_line line;
    for (int i = 0; i < STACK_REACH && ww_lines_next(&decoding->lines, &line); i++)
        if (!ww_is_frame(line) && ww_prefix_parse(line, &decoding->prefix))
            track_stack(decoding, take_event_name(decoding->chunk, &decoding->prefix)->is_stack,
                        false);
}

struct ww_lines ww_chunk_lines(struct ww_lines text, size_t number)
{
    if (!number)
        return text;
    const char *before = text.at + number * WW_CHUNK_BYTES - 1;
    const char *newline =
        memchr(before, ww_lines_ending(&text), WW_MIN((size_t)(text.end - before), WW_CHUNK_BYTES));
    text.at = newline ? newline + 1 : text.end;
    return text;
}

static void reset(struct ww_chunk *chunk)
{
    if (chunk->names.texts.count > MOST_NAMES) {
        ww_names_deinit(&chunk->names);
        memset(&chunk->names, 0, sizeof chunk->names);
        chunk->shared_names.count = 0;
    }
    chunk->events.count = chunk->stack_owners.count = 0;
    chunk->cpus_named = 0;
    chunk->header = (struct ww_text_header){0};
    chunk->tally = (struct ww_text_tally){.first_skipped = INT64_MAX, .last_skipped = WW_NONE};
    /* Its entries point into text that may have been given back to the system. */
    memset(chunk->known, 0, sizeof chunk->known);
}

void ww_chunk_decode(struct ww_chunk *chunk, struct ww_lines text, size_t number,
                     const struct ww_dialect *dialect, struct ww_clues *clues)
{
    const char *end = text.at + WW_MIN((number + 1) * WW_CHUNK_BYTES, (size_t)(text.end - text.at));
    struct decoding decoding = {.chunk = chunk, .lines = ww_chunk_lines(text, number)};
    decoding.body = (struct ww_body){.prefix = &decoding.prefix,
                                     .dialect = dialect,
                                     .names = &chunk->names,
                                     .tracepoints = &chunk->tracepoints,
                                     .clues = clues,
                                     .readable = text.end};
    reset(chunk);
    chunk->tracepoints = (struct ww_tracepoints){.names = &chunk->names,
                                                 .big_endian = ww_host_is_big_endian(),
                                                 .calls.architecture = dialect->architecture};
    for (struct ww_line line; decoding.lines.at < end && ww_lines_next(&decoding.lines, &line);)
        decode_line(&decoding, line);
    chunk->tally.lines = decoding.lines.number;
    chunk->tally.too_long = decoding.lines.too_long;
    chunk->tally.mended_letters = decoding.body.mended_letters;
    chunk->tally.by_android = decoding.body.by_android;
    if (chunk->stack_owners.count && (chunk->tally.recorded & WW_RECORDED_STACKS))
        find_last_stacks(&decoding);
}

void ww_chunk_deinit(struct ww_chunk *chunk)
{
    ww_names_deinit(&chunk->names);
    free(chunk->events.items);
    free(chunk->shared_names.items);
    free(chunk->stack_owners.items);
    free(chunk->stack_text.items);
}
