/* The corrections that whywait's own export adds; see extension.h. */
#include "read/perfetto/parts.h"

static void read_drop(struct ww_facts *facts, struct ww_cursor message)
{
    struct ww_wire_record record;
    if (!ww_wire_read_record(message, &record, WW_TOTALS_DROP_COUNT + 1))
        return;
    struct ww_cursor key = ww_wire_bytes(&record.fields[WW_TOTALS_DROP_KEY]);
    enum ww_drop drop = ww_drop_with_key(key.at, ww_cursor_left(&key));
    if (drop < WW_DROP_COUNT)
        facts->drops[drop] = (struct ww_drop_count){
            WW_MIN(record.fields[WW_TOTALS_DROP_COUNT].value, UINT32_MAX), true};
}

static void read_totals(struct ww_facts *facts, struct ww_cursor message)
{
    struct ww_wire_record record;
    const struct ww_wire_field *fields = record.fields;
    if (!ww_wire_read_record(message, &record, WW_TOTALS_REPAIR))
        return;
    facts->repairs_are_stated = true;
    facts->lost_events = WW_MIN(fields[WW_TOTALS_LOST_EVENTS].value, UINT32_MAX);
    facts->untraced_runs = fields[WW_TOTALS_HARMLESS_MISMATCHES].value;
    facts->recorded |= (unsigned)fields[WW_TOTALS_RECORDED].value & ((1U << WW_RECORDED_COUNT) - 1);
    facts->partial = fields[WW_TOTALS_PARTIAL].value;
    facts->sampled = fields[WW_TOTALS_SAMPLED].value;
    facts->misses_cpus = fields[WW_TOTALS_MISSES_CPUS].value;
    facts->guesses_wakers = fields[WW_TOTALS_GUESSES_WAKERS].value;
    facts->has_device_interrupts = fields[WW_TOTALS_HAS_DEVICE_INTERRUPTS].value;
    size_t repair = 0;
    for (struct ww_wire_field field; ww_wire_next(&message, &field);)
        if (field.key == WW_WIRE_NUMBER(WW_TOTALS_REPAIR) && repair < WW_REPAIR_COUNT)
            facts->repairs[repair++] = WW_MIN(field.value, UINT32_MAX);
        else if (field.key == WW_WIRE_BYTES(WW_TOTALS_DROP))
            read_drop(facts, ww_wire_bytes(&field));
}

void ww_perfetto_read_facts_extension(struct ww_perfetto *reader, struct ww_cursor extension)
{
    struct ww_facts *facts = reader->source->facts;
    struct ww_wire_record record;
    const struct ww_wire_field *fields = record.fields;
    if (!ww_wire_read_record(extension, &record, WW_EXTENSION_TOTALS + 1))
        return;
    if (fields[WW_EXTENSION_TOTALS].key) {
        read_totals(facts, ww_wire_bytes(&fields[WW_EXTENSION_TOTALS]));
        return;
    }
    if (fields[WW_EXTENSION_DEFINITION].key) {
        ww_perfetto_read_definition(reader, ww_wire_bytes(&fields[WW_EXTENSION_DEFINITION]));
        return;
    }
    facts->states_are_explicit = fields[WW_EXTENSION_EXPLICIT_STATES].value;
    facts->recorded |=
        (unsigned)fields[WW_EXTENSION_RECORDED].value &
        (WW_RECORDED_INTERRUPTS | WW_RECORDED_WAKEUPS | WW_RECORDED_IO | WW_RECORDED_OBJECTS);
    facts->recorder_pid = (int32_t)fields[WW_EXTENSION_RECORDER_PID].value;
    reader->is_export = true;
    reader->unrecorded = (fields[WW_EXTENSION_NO_PREEMPTIONS].value ? WW_RECORDED_PREEMPTIONS : 0) |
                         (fields[WW_EXTENSION_NO_WAIT_STATES].value ? WW_RECORDED_WAIT_STATES : 0) |
                         WW_RECORDED_IDLE;
    facts->os =
        ww_names_text(reader->source->names, ww_perfetto_name(reader, &fields[WW_EXTENSION_OS]));
    facts->higher_priority_wins = fields[WW_EXTENSION_HIGHER_PRIORITY_WINS].value;
    reader->exported_cpus = ww_cpu_number(fields[WW_EXTENSION_CPUS].value);
    ww_facts_detail(facts, "kernel", "not kept by the export");
}

static int64_t tid_in(const struct ww_wire_field *field)
{
    return (int64_t)(field->value & INT64_MAX) - 1;
}

static void correct_switch(struct ww_perfetto *reader, const struct ww_wire_field *fields,
                           struct ww_event *event)
{
    static const uint8_t waits[] = {0, WW_WAIT_FOR_TIMER, WW_WAIT_FOR_IO, WW_WAIT_FOR_WORK};
    bool has_next = event->change.next_tid != 0;
    if (fields[WW_EXTENSION_SUBJECT].key)
        event->change.next_tid = tid_in(&fields[WW_EXTENSION_SUBJECT]);
    if (fields[WW_EXTENSION_STATE].key) {
        event->change.state =
            (uint8_t)WW_MIN(WW_MAX(fields[WW_EXTENSION_STATE].value, WW_RUNNABLE), WW_UNKNOWN);
        event->change.letter = 0;
    }
    event->flags |= waits[fields[WW_EXTENSION_CAUSE].value % WW_LENGTH(waits)];
    event->change.reason = ww_perfetto_name(reader, &fields[WW_EXTENSION_REASON]);
    if (fields[WW_EXTENSION_MEANING].value == WW_EXTENSION_ARRIVAL) {
        event->kind = WW_EVENT_ON_CPU;
        event->tid = WW_NONE;
    } else if (fields[WW_EXTENSION_MEANING].value == WW_EXTENSION_PRESENCE) {
        /* A switch to nobody names the thread as the one that leaves. */
        ww_name name = has_next ? event->change.next_name : event->name;
        int16_t priority =
            (int16_t)(has_next ? event->change.next_priority : event->change.priority);
        event->kind = WW_EVENT_DESCRIBE;
        event->tid = fields[WW_EXTENSION_SUBJECT].key || has_next ? event->change.next_tid : 0;
        event->name = 0;
        ww_event_set_task(event, event->tid, WW_NONE, name);
        event->task.priority = priority;
    }
}

bool ww_perfetto_correct(struct ww_perfetto *reader, struct ww_cursor extension,
                         struct ww_event *event)
{
    struct ww_wire_record record;
    const struct ww_wire_field *fields = record.fields;
    if (!ww_wire_read_record(extension, &record, WW_EXTENSION_WAKE + 1))
        return true;
    event->stack = ww_perfetto_defined(reader, WW_DEFINES_STACK, fields[WW_EXTENSION_STACK].value);
    uint64_t cause = fields[WW_EXTENSION_CAUSE].value;
    const struct ww_wire_field *subject =
        fields[WW_EXTENSION_SUBJECT].key ? &fields[WW_EXTENSION_SUBJECT] : NULL;
    if (fields[WW_EXTENSION_ACTOR].key)
        event->tid = tid_in(&fields[WW_EXTENSION_ACTOR]);
    if (fields[WW_EXTENSION_NO_CPU].value)
        event->cpu = WW_NO_CPU;
    if (event->kind == WW_EVENT_SWITCH) {
        correct_switch(reader, fields, event);
    } else if (event->kind == WW_EVENT_WAKE) {
        uint64_t how = fields[WW_EXTENSION_WAKE].value;
        event->wake.object =
            ww_perfetto_defined(reader, WW_DEFINES_OBJECT, fields[WW_EXTENSION_OBJECT].value);
        event->wake.by_signal = how & WW_EXTENSION_BY_SIGNAL;
        event->wake.by_reply = how & WW_EXTENSION_BY_REPLY;
        event->wake.by_packet = how & WW_EXTENSION_BY_PACKET;
        event->flags |= how & WW_EXTENSION_BY_GUESS ? WW_WAKE_INFERRED : 0;
        event->wake.tid = subject ? tid_in(subject) : event->wake.tid;
        event->flags |= cause == WW_EXTENSION_TIMER  ? WW_WAKE_BY_TIMER
                        : cause == WW_EXTENSION_DISK ? WW_WAKE_BY_IO
                                                     : 0;
    } else if (event->kind == WW_EVENT_MIGRATE) {
        event->migrate.tid = subject ? tid_in(subject) : event->migrate.tid;
    } else if (event->kind == WW_EVENT_INTERRUPT_ENTER || event->kind == WW_EVENT_INTERRUPT_EXIT) {
        event->interrupt.soft |= fields[WW_EXTENSION_SOFT].value != 0;
        if (cause)
            event->interrupt.source = cause == WW_EXTENSION_DISK ? WW_SOURCE_DISK : WW_SOURCE_TIMER;
    } else if (event->kind == WW_EVENT_FORK || event->kind == WW_EVENT_GONE) {
        event->task.tid = subject ? tid_in(subject) : event->task.tid;
        event->task.pid = fields[WW_EXTENSION_PID].key ? (int32_t)fields[WW_EXTENSION_PID].value
                                                       : event->task.pid;
        event->flags |=
            fields[WW_EXTENSION_MEANING].value == WW_EXTENSION_END ? WW_GONE_AT_ONCE : 0;
        if (fields[WW_EXTENSION_MEANING].value == WW_EXTENSION_PROCESS)
            event->kind = WW_EVENT_PROCESS_START;
    }
    return fields[WW_EXTENSION_MEANING].value != WW_EXTENSION_DECORATION;
}
