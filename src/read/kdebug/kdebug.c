/* Darwin's kernel trace: the prescan of its records, and the scheduler's events. */
#include "read/kdebug/file.h"

/* The bits of a thread's state, and of the reason for a switch. */
enum { WAITING = 0x01, SUSPENDED = 0x02, UNINTERRUPTIBLE = 0x08, REAPED = 0x20, IDLING = 0x80 };
enum { PREEMPTING_REASONS = 0x01 | 0x02 | 0x04 | 0x10 };

static int probe(const uint8_t *data, size_t size)
{
    uint32_t magic = size >= 16 ? ww_load32(data, false) : 0;
    if (magic == WW_KDEBUG_V1 || magic == WW_KDEBUG_V2 || magic == WW_KDEBUG_V3)
        return 100;
    return ww_kdebug_is_packed(data, size) ||
                   (magic == WW_KDEBUG_EARLY_V3 && ww_load32(data + 4, false) == 1)
               ? 80
               : 0;
}

/* A CPU's idle thread shows itself by idling. On an old kernel a waiting thread may do so too, and
 * then gives its own id. */
static void prescan_scheduler(struct ww_kdebug *file, const struct ww_kdebug_record *record)
{
    uint64_t idler = 0;
    file->has_switches |= record->id == WW_KD_SWITCH || record->id == WW_KD_HANDOFF;
    file->has_dispatches |= record->id == WW_KD_DISPATCH;
    file->has_blocks |= record->id == WW_KD_BLOCK;
    if (record->id == WW_KD_IDLE && record->function && !ww_kdebug_argument(file, record, 1))
        idler = record->tid;
    else if (record->id == WW_KD_DISPATCH &&
             (ww_kdebug_argument(file, record, 3) & (IDLING | WAITING)) == IDLING)
        idler = ww_kdebug_argument(file, record, 1);
    if (idler && !ww_map_get(&file->idle_threads, idler) && !ww_map_get(&file->user_threads, idler))
        ww_kdebug_check(file, file->idle_threads.count >= WW_MAX_CPUS ||
                                  ww_map_put(&file->idle_threads, idler, 1));
}

static struct ww_error *prescan(struct ww_kdebug *file)
{
    size_t size = ww_kdebug_record_size(file);
    for (size_t i = 0; i < file->blocks.count; i++) {
        struct ww_kdebug_block *block = &file->blocks.items[i];
        block->earliest = UINT64_MAX;
        for (const uint8_t *at = block->start; at < block->end; at += size) {
            struct ww_kdebug_record record = ww_kdebug_record_at(file->wide, at);
            ww_prefetch_ahead(at, 4096);
            if (WW_UNLIKELY(record.cpu >= WW_MAX_CPUS))
                return ww_error_at((size_t)(at - file->input->data),
                                   "a record is damaged: it gives its CPU as %u", record.cpu);
            struct ww_kdebug_cpu *cpu = WW_VEC_AT(&file->cpus, record.cpu);
            if (!cpu)
                return ww_error_no_memory();
            if (cpu->coprocessor || !record.id)
                continue;
            block->earliest = WW_MIN(block->earliest, record.ticks);
            /* Without a map of CPUs, a coprocessor is one that schedules nothing. */
            cpu->active |= record.id >> 16 == WW_KD_SWITCH >> 16 || record.id == WW_KD_ON_CPU;
            if (record.id >> 16 == WW_KD_SWITCH >> 16)
                prescan_scheduler(file, &record);
        }
        ww_input_mark_read(file->input, block->start, (size_t)(block->end - block->start));
    }
    for (size_t i = file->blocks.count; i-- > 1;)
        file->blocks.items[i - 1].earliest =
            WW_MIN(file->blocks.items[i - 1].earliest, file->blocks.items[i].earliest);
    unsigned cpus = 0;
    for (size_t i = 0; i < file->cpus.count; i++)
        cpus = file->cpus.items[i].active ? (unsigned)i + 1 : cpus;
    for (size_t i = 0; i < file->cpus.count; i++) {
        file->cpus.items[i].coprocessor |= cpus && i >= cpus;
        file->cpus.items[i].named_pid = WW_NONE;
    }
    file->source->facts->cpus = cpus;
    return NULL;
}

/* The thread that comes says, soon after on the same CPU, in what state the other has left. */
WW_HOT bool find_dispatch(const struct ww_kdebug *file, const struct ww_kdebug_record *change,
                          uint64_t *bits)
{
    enum { REACH = 256 };
    size_t size = ww_kdebug_record_size(file);
    const uint8_t *end = file->input->data + file->input->size;
    const uint8_t *at = change->arguments - 8 + size;
    for (int i = 0; i < REACH && (size_t)(end - at) >= size; i++, at += size) {
        struct ww_kdebug_record record = ww_kdebug_record_at(file->wide, at);
        if (record.cpu != change->cpu)
            continue;
        if (record.id == WW_KD_SWITCH || record.id == WW_KD_HANDOFF)
            break;
        if (record.id == WW_KD_DISPATCH && ww_kdebug_argument(file, &record, 1) == change->tid) {
            *bits = ww_kdebug_argument(file, &record, 3);
            return true;
        }
    }
    return false;
}

WW_HOT enum ww_state state_after(const struct ww_kdebug *file,
                                 const struct ww_kdebug_record *record,
                                 const struct ww_kdebug_cpu *cpu)
{
    uint64_t bits;
    if (file->has_dispatches && find_dispatch(file, record, &bits)) {
        if (bits & REAPED)
            return WW_EXITED;
        if (bits & WAITING)
            return bits & SUSPENDED         ? WW_STOPPED
                   : bits & UNINTERRUPTIBLE ? WW_BLOCKED
                                            : WW_SLEEPING;
        return WW_PREEMPTED;
    }
    if (file->has_blocks && cpu->blocking == record->tid)
        return WW_SLEEPING;
    return ww_kdebug_argument(file, record, 1) & PREEMPTING_REASONS ? WW_PREEMPTED : WW_SLEEPING;
}

static int16_t priority_at(const struct ww_kdebug *file, const struct ww_kdebug_record *record,
                           size_t number)
{
    uint64_t priority = ww_kdebug_argument(file, record, number);
    return (int16_t)(priority <= UINT8_MAX ? (int)priority : WW_NO_PRIORITY);
}

static void set_switch(struct ww_event *event, enum ww_state state, int64_t next)
{
    event->kind = WW_EVENT_SWITCH;
    event->change.state = (uint8_t)state;
    event->change.next_tid = next;
    event->change.priority = event->change.next_priority = WW_NO_PRIORITY;
}

/* Idling on a thread's own stack has no switches, so they are made up. */
WW_HOT bool translate_idle(struct ww_kdebug *file, const struct ww_kdebug_record *record,
                           struct ww_kdebug_cpu *cpu, struct ww_event *event)
{
    uint64_t next = ww_kdebug_argument(file, record, 3);
    event->flags = WW_SWITCH_UNCOUNTED;
    if (record->function == WW_KD_START && event->tid > 0) {
        cpu->borrowed = record->tid;
        set_switch(event, WW_SLEEPING, 0);
    } else if (record->function == WW_KD_END && cpu->borrowed && (!next || next == cpu->borrowed)) {
        set_switch(event, WW_PREEMPTED, ww_kdebug_tid(file, cpu->borrowed));
        cpu->borrowed = 0;
    } else { /* it still shows that the CPU is idle */
        event->flags = 0;
        ww_event_set_task(event, 0, WW_NONE, 0);
        return !event->tid;
    }
    return true;
}

WW_HOT bool translate(struct ww_kdebug *file, const struct ww_kdebug_record *record,
                      struct ww_kdebug_cpu *cpu, struct ww_event *event)
{
    enum { TIMED_OUT = 1, TIMER = 2 };
    uint64_t first = ww_kdebug_argument(file, record, 1);
    switch (record->id) {
    case WW_KD_SWITCH:
    case WW_KD_HANDOFF:
        set_switch(event, state_after(file, record, cpu),
                   ww_kdebug_tid(file, ww_kdebug_argument(file, record, 2)));
        event->change.priority = priority_at(file, record, 3);
        event->change.next_priority = priority_at(file, record, 4);
        cpu->borrowed = cpu->blocking = cpu->served = 0;
        return true;
    case WW_KD_MAKE_RUNNABLE:
        ww_event_make_wake(event);
        event->flags = ww_kdebug_argument(file, record, 3) == TIMED_OUT ? WW_WAKE_BY_TIMER
                       : first == cpu->served                           ? WW_WAKE_BY_IO
                                                                        : 0;
        event->wake.tid = ww_kdebug_tid(file, first);
        event->wake.priority = priority_at(file, record, 2);
        event->wake.cpu = WW_NO_CPU;
        return true;
    case WW_KD_BLOCK:
        cpu->blocking = record->tid;
        return false;
    case WW_KD_IDLE:
        return translate_idle(file, record, cpu, event);
    case WW_KD_INTERRUPT:
        event->kind =
            record->function == WW_KD_START ? WW_EVENT_INTERRUPT_ENTER : WW_EVENT_INTERRUPT_EXIT;
        cpu->vector = record->function == WW_KD_START ? (uint32_t)first : cpu->vector;
        event->interrupt = (struct ww_interrupt_id){
            cpu->vector, 0,
            ww_kdebug_argument(file, record, 4) == TIMER ? WW_SOURCE_TIMER : WW_SOURCE_OTHER,
            false};
        return record->function == WW_KD_START || record->function == WW_KD_END;
    case WW_KD_ON_CPU:
        event->tid = WW_NONE;
        ww_event_set_task(event, ww_kdebug_tid(file, first),
                          (int32_t)ww_kdebug_argument(file, record, 2), 0);
        if (file->has_switches)
            return true;
        ww_stream_add(file->source->stream, event);
        ww_event_reset(event, WW_EVENT_SWITCH, event->time, event->cpu);
        set_switch(event, WW_UNKNOWN, ww_kdebug_tid(file, first));
        return true;
    default: {
        /* Were its own address passed on, the record could not stay in registers. */
        struct ww_kdebug_record copy = *record;
        return ww_kdebug_translate_other(file, &copy, cpu, event);
    }
    }
}

/* Returns its time. */
WW_HOT int64_t take_record(struct ww_kdebug *file, const struct ww_kdebug_record *record,
                           struct ww_kdebug_cpu *cpu)
{
    struct ww_stream *stream = file->source->stream;
    int64_t time = ww_ticks_ns(file->timebase, record->ticks);
    /* The frequent kinds add no other event, so theirs can be made in place. */
    bool frequent = record->id == WW_KD_SWITCH || record->id == WW_KD_HANDOFF ||
                    record->id == WW_KD_MAKE_RUNNABLE;
    struct ww_event rare;
    struct ww_event *event = frequent ? ww_stream_draft(stream) : &rare;
    ww_event_reset(event, WW_EVENT_DESCRIBE, time, (uint16_t)record->cpu);
    event->tid =
        cpu->borrowed && record->tid == cpu->borrowed ? 0 : ww_kdebug_tid(file, record->tid);
    if (!translate(file, record, cpu, event))
        ww_stream_skip(stream, time);
    else if (frequent)
        ww_stream_commit(stream);
    else
        ww_stream_add(stream, event);
    return time;
}

/* Dispatch records are no events, but show how far the trace has come. */
static void pass_dispatches(struct ww_kdebug *file, uint64_t first_ticks, uint64_t last_ticks)
{
    if (first_ticks > last_ticks)
        return;
    int64_t last = ww_ticks_ns(file->timebase, last_ticks);
    ww_stream_skip(file->source->stream, ww_ticks_ns(file->timebase, first_ticks));
    ww_stream_skip(file->source->stream, last);
    file->latest = WW_MAX(file->latest, last);
}

/* `wide` is a constant. */
WW_HOT void translate_records(struct ww_kdebug *file, struct ww_kdebug_block block, bool wide)
{
    uint64_t first_dispatch = UINT64_MAX;
    uint64_t last_dispatch = 0;
    for (const uint8_t *at = block.start; at < block.end; at += wide ? 64 : 32) {
        struct ww_kdebug_record record = ww_kdebug_record_at(wide, at);
        ww_prefetch_ahead(at, 4096);
        if (record.cpu >= file->cpus.count || file->cpus.items[record.cpu].coprocessor ||
            !record.id)
            continue;
        if (record.id == WW_KD_DISPATCH) { /* its switch has looked ahead to it */
            first_dispatch = WW_MIN(first_dispatch, record.ticks);
            last_dispatch = WW_MAX(last_dispatch, record.ticks);
            continue;
        }
        if (WW_UNLIKELY(record.id == WW_KD_LOST))
            pass_dispatches(file, first_dispatch, last_dispatch);
        file->latest = take_record(file, &record, &file->cpus.items[record.cpu]);
    }
    pass_dispatches(file, first_dispatch, last_dispatch);
}

static void translate_block(struct ww_kdebug *file, const struct ww_kdebug_block *block)
{
    if (file->wide)
        translate_records(file, *block, true);
    else
        translate_records(file, *block, false);
}

static struct ww_error *read_file(struct ww_kdebug *file)
{
    struct ww_source *source = file->source;
    WW_TRY(ww_kdebug_read_container(file));
    WW_TRY(prescan(file));
    ww_input_release(file->input);
    if (file->has_switches)
        source->facts->recorded |= WW_RECORDED_SWITCHES | WW_RECORDED_PREEMPTIONS |
                                   (file->has_dispatches ? WW_RECORDED_WAIT_STATES : 0);
    for (size_t i = 0; i < file->blocks.count; i++) {
        const struct ww_kdebug_block *block = &file->blocks.items[i];
        /* A loss is stamped with the time of the record before it. */
        WW_TRY(ww_stream_promise(
            source->stream,
            WW_MIN(ww_ticks_ns(file->timebase, block->earliest), file->latest) - 1));
        translate_block(file, block);
        ww_input_mark_read(file->input, block->start, (size_t)(block->end - block->start));
        source->done = (double)i / (double)file->blocks.count;
    }
    return NULL;
}

static struct ww_error *read_kdebug(struct ww_source *source)
{
    struct ww_kdebug file = {.source = source, .latest = WW_TIMELESS};
    source->facts->format = "kdebug";
    source->facts->os = "darwin";
    source->facts->higher_priority_wins = true;
    source->facts->advice =
        "sudo ktrace dump -f C0x01,S0x0302,S0x0401,S0x0402,C0x07 -T 5s trace.ktrace";
    struct ww_error *error = read_file(&file);
    ww_input_close(&file.unpacked);
    free(file.blocks.items);
    free(file.cpus.items);
    ww_map_deinit(&file.processes);
    ww_map_deinit(&file.user_threads);
    ww_map_deinit(&file.idle_threads);
    ww_map_deinit(&file.issuers);
    return error;
}

const struct ww_reader ww_reader_kdebug = {"kdebug", probe, read_kdebug};
