#include "read/ftrace_text/sequence.h"

/* Names enter the trace's pool in file order, so their ids do not depend on the threads. */
static inline void share(struct ww_names *pool, struct ww_chunk *chunk, ww_name *name)
{
    ww_name *shared = &chunk->shared_names.items[*name];
    if (WW_UNLIKELY(!*shared && *name))
        *shared = ww_names_add_string(pool, ww_names_text(&chunk->names, *name));
    *name = *shared;
}

static inline void share_names(struct ww_names *pool, struct ww_chunk *chunk,
                               struct ww_event *event)
{
    unsigned kind = event->kind;
    share(pool, chunk, &event->name);
    share(pool, chunk, &event->stack); /* a chunk keeps it as text */
    if (kind == WW_EVENT_SWITCH || kind == WW_EVENT_ON_CPU)
        share(pool, chunk, &event->change.next_name);
    else if (kind == WW_EVENT_WAKE)
        share(pool, chunk, &event->wake.name);
    else if (kind == WW_EVENT_INTERRUPT_ENTER || kind == WW_EVENT_INTERRUPT_EXIT)
        share(pool, chunk, &event->interrupt.name);
    else if ((kind >= WW_EVENT_FORK && kind <= WW_EVENT_DESCRIBE) ||
             kind == WW_EVENT_PROCESS_NAME || kind == WW_EVENT_WAIT_REASON || kind == WW_EVENT_KILL)
        share(pool, chunk, &event->task.name);
    else if (kind == WW_EVENT_SYSTEM_CALL)
        share(pool, chunk, &event->system_call.name);
    else if (kind == WW_EVENT_SPAN_BEGIN)
        share(pool, chunk, &event->span.name);
    else if (kind == WW_EVENT_ASYNC_BEGIN)
        share(pool, chunk, &event->async.name);
}

/* A gap begins at its CPU's last event. Where there is none, the gap ends about now. */
static void place_loss(const struct ww_sequence *sequence, struct ww_cpu_trail *cpu,
                       struct ww_event *event)
{
    if (event->cpu != WW_NO_CPU && cpu->seen)
        event->time = cpu->time;
    else if (event->time == WW_TIMELESS && sequence->latest)
        event->time = sequence->latest;
    cpu->starts_late = !cpu->seen;
    cpu->has_announced = false;
}

/* The IN record of a pair repeats its OUT record; it counts only where that is missing. */
static inline bool repeats_switch(struct ww_cpu_trail *cpu, struct ww_event *event)
{
    bool is_in = event->flags & WW_SWITCH_MAY_REPEAT;
    bool repeats = is_in && cpu->has_announced && cpu->announced == event->change.next_tid;
    event->flags &= (uint8_t)~WW_SWITCH_MAY_REPEAT;
    cpu->has_announced = !is_in;
    cpu->announced = event->change.next_tid;
    return repeats;
}

static struct ww_error *promise(struct ww_sequence *sequence, int64_t earliest)
{
    struct ww_stream *stream = sequence->source->stream;
    sequence->earliest[sequence->chunks++ % WW_REORDER_CHUNKS] = earliest;
    if (sequence->chunks < sequence->ordered_from + WW_REORDER_CHUNKS)
        return ww_stream_check(stream);
    for (size_t i = 0; i < WW_REORDER_CHUNKS; i++)
        earliest = WW_MIN(earliest, sequence->earliest[i]);
    return earliest == INT64_MAX ? ww_stream_check(stream) : ww_stream_promise(stream, earliest);
}

struct ww_error *ww_sequence_add(struct ww_sequence *sequence, struct ww_chunk *chunk)
{
    struct ww_source *source = sequence->source;
    int64_t earliest = chunk->tally.first_skipped;
    WW_TRY(ww_error_take(&chunk->names.error));
    if (chunk->out_of_memory || !WW_VEC_REACH(&chunk->shared_names, chunk->names.texts.count))
        return ww_error_no_memory();
    if (chunk->tally.last_skipped != WW_NONE) {
        ww_stream_skip(source->stream, chunk->tally.first_skipped);
        ww_stream_skip(source->stream, chunk->tally.last_skipped);
    }
    for (size_t i = 0; i < chunk->events.count; i++) {
        struct ww_event *event = ww_stream_draft(source->stream);
        *event = chunk->events.items[i];
        size_t index = (uint16_t)(event->cpu + 1); /* WW_NO_CPU comes first */
        struct ww_cpu_trail *cpu = WW_VEC_AT(&sequence->cpus, index);
        if (!cpu)
            return ww_error_no_memory();
        /* Each chunk has events that only show a CPU to exist. */
        bool says_nothing_new = event->kind == WW_EVENT_DESCRIBE && !event->task.tid &&
                                (cpu->seen || event->cpu < sequence->declared_cpus);
        if (WW_UNLIKELY(event->kind == WW_EVENT_LOSS)) {
            place_loss(sequence, cpu, event);
        } else if (event->time != WW_TIMELESS) {
            if (WW_UNLIKELY(!cpu->seen) && cpu->starts_late)
                sequence->whole_from = WW_MAX(sequence->whole_from, event->time);
            cpu->seen = true;
            cpu->time = sequence->latest = event->time;
            earliest = WW_MIN(earliest, event->time);
        }
        if (says_nothing_new || (event->kind == WW_EVENT_SWITCH && repeats_switch(cpu, event)))
            continue;
        share_names(source->names, chunk, event);
        if (WW_UNLIKELY(event->stack))
            event->stack = ww_stacks_add_text(source->stacks, event->stack);
        ww_stream_commit(source->stream);
    }
    return promise(sequence, earliest);
}

void ww_sequence_deinit(struct ww_sequence *sequence)
{
    free(sequence->cpus.items);
}
