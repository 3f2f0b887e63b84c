/* The rarer ftrace events. Each is laid out as the kernel's record again, so that it means here
 * exactly what it does in perf.data and trace.dat. */
#include "read/perfetto/parts.h"
#include "read/tracepoint/android.h"
#include "read/tracepoint/marker.h"

enum { PRINT = 3, CPU_IDLE = 13, PROCESS_FREE = 240, GENERIC = 327 };
enum { MOST_FIELDS = 4, LONGEST_TEXT = 256 };

/* By FtraceEvent's field number: the tracepoint, and the numbers of its kind's fields. */
static const struct {
    const char *name;
    uint8_t fields[MOST_FIELDS];
} schema[WW_PERFETTO_EVENT_FIELDS] = {
    [11] = {"cpu_frequency", {1, 2}},
    [18] = {"sched_blocked_reason", {1, 3, 2}},
    [24] = {"softirq_entry", {1}},
    [25] = {"softirq_exit", {1}},
    [35] = {"lowmemory_kill", {2, 1}},
    [36] = {"irq_handler_entry", {1, 2}},
    [37] = {"irq_handler_exit", {1}},
    [45] = {"block_rq_issue", {1, 2, 3, 5}},
    [46] = {"mm_vmscan_direct_reclaim_begin", {0}},
    [47] = {"mm_vmscan_direct_reclaim_end", {0}},
    [50] = {"binder_transaction", {1, 5, 6, 7}},
    [51] = {"binder_transaction_received", {1}},
    [125] = {"block_rq_complete", {1, 2, 3, 5}},
    [235] = {"task_newtask", {1, 2, 3}},
    [236] = {"task_rename", {1, 3}},
    [237] = {"sched_process_exec", {2, 3}},
    [238] = {"sched_process_exit", {2, 1}},
    [239] = {"sched_process_fork", {4, 3}},
    [334] = {"mark_victim", {1}},
    [491] = {"sched_migrate_task", {2, 4, 5}},
    [559] = {"local_timer_entry", {0}},
    [560] = {"local_timer_exit", {0}},
    [607] = {"mm_vmscan_memcg_reclaim_begin", {0}},
    [608] = {"mm_vmscan_memcg_reclaim_end", {0}},
};

void ww_perfetto_find_kinds(struct ww_perfetto *reader)
{
    for (size_t i = 0; i < WW_LENGTH(schema); i++)
        if (schema[i].name)
            reader->kinds[i] = ww_tracepoint_kind_named(schema[i].name, strlen(schema[i].name));
}

struct record {
    struct ww_tracepoint layout;
    uint8_t bytes[WW_TRACEPOINT_FIELDS * LONGEST_TEXT];
};

static void set_field(struct record *record, size_t index, const struct ww_wire_field *field)
{
    bool is_number = (field->key & 7) == WW_WIRE_VARINT;
    size_t size = is_number ? sizeof field->value : (size_t)WW_MIN(field->value, LONGEST_TEXT);
    uint8_t *place = record->bytes + index * LONGEST_TEXT;
    if (is_number)
        memcpy(place, &field->value, sizeof field->value);
    else
        memcpy(place, field->data, size);
    record->layout.fields[index] =
        (struct ww_field){(uint16_t)(index * LONGEST_TEXT), (uint16_t)size, WW_FIELD_INLINE};
}

static bool decode_record(struct ww_perfetto *reader, const struct record *record,
                          struct ww_event *event)
{
    return record->layout.kind->decode(&(struct ww_payload){&reader->tracepoints, &record->layout,
                                                            record->bytes, sizeof record->bytes},
                                       event);
}

static bool decode_known(struct ww_perfetto *reader, size_t number, struct ww_cursor message,
                         struct ww_event *event)
{
    struct record record;
    record.layout = (struct ww_tracepoint){.kind = reader->kinds[number]};
    for (struct ww_wire_field field; ww_wire_next(&message, &field);)
        for (size_t i = 0; i < MOST_FIELDS; i++)
            if (schema[number].fields[i] == field.key >> 3)
                set_field(&record, i, &field);
    reader->damaged += message.failed;
    return !message.failed && decode_record(reader, &record, event);
}

static bool is_named(const struct ww_wire_field *field, const char *name)
{
    struct ww_cursor text = ww_wire_bytes(field);
    return ww_cursor_left(&text) == strlen(name) && memcmp(text.at, name, strlen(name)) == 0;
}

/* Perfetto writes an event that its version has no message for with the names of its fields. */
static bool decode_generic(struct ww_perfetto *reader, struct ww_cursor message,
                           struct ww_event *event)
{
    enum { NAME = 1, TEXT = 3, SIGNED = 4, UNSIGNED = 5 };
    struct ww_wire_record part;
    ww_wire_read_record(message, &part, NAME + 1);
    struct ww_cursor name = ww_wire_bytes(&part.fields[NAME]);
    const struct ww_tracepoint_kind *kind =
        ww_tracepoint_kind_named((const char *)name.at, ww_cursor_left(&name));
    if (!kind)
        return false;
    struct record record = {.layout = {.kind = kind}};
    for (struct ww_wire_field field; ww_wire_next(&message, &field);) {
        if (field.key != WW_WIRE_BYTES(2) ||
            !ww_wire_read_record(ww_wire_bytes(&field), &part, UNSIGNED + 1))
            continue;
        size_t value = part.fields[TEXT].key ? TEXT : part.fields[SIGNED].key ? SIGNED : UNSIGNED;
        for (size_t i = 0; i < WW_TRACEPOINT_FIELDS && kind->fields[i]; i++)
            if (is_named(&part.fields[NAME], kind->fields[i]))
                set_field(&record, i, &part.fields[value]);
    }
    return !message.failed && decode_record(reader, &record, event);
}

/* The events that are too frequent for the detour, or that only Perfetto relies on. */
static bool decode_directly(struct ww_perfetto *reader, uint64_t number, struct ww_cursor message,
                            struct ww_event *event)
{
    struct ww_wire_record record;
    const struct ww_wire_field *fields = record.fields;
    if (!ww_wire_read_record(message, &record, 3)) {
        reader->damaged++;
        return false;
    }
    if (number == PRINT) {
        struct ww_cursor text = ww_wire_bytes(&fields[2]);
        return ww_marker_decode(reader->source->names, text.at, ww_cursor_left(&text), event);
    }
    if (number == CPU_IDLE) {
        ww_event_set_idle_state(event, (uint32_t)fields[1].value, (uint32_t)fields[2].value);
    } else {
        event->kind = WW_EVENT_GONE;
        ww_event_set_task(event, (int32_t)fields[2].value, WW_NONE,
                          ww_perfetto_name(reader, &fields[1]));
    }
    return true;
}

bool ww_perfetto_decode(struct ww_perfetto *reader, const struct ww_wire_field *payload,
                        struct ww_event *event)
{
    uint64_t number = payload->key >> 3;
    if (number == PRINT || number == CPU_IDLE || number == PROCESS_FREE)
        return decode_directly(reader, number, ww_wire_bytes(payload), event);
    if (number == GENERIC)
        return decode_generic(reader, ww_wire_bytes(payload), event);
    return number < WW_PERFETTO_EVENT_FIELDS && reader->kinds[number] &&
           decode_known(reader, (size_t)number, ww_wire_bytes(payload), event);
}
