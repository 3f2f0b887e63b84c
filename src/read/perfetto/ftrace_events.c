/* The rarer ftrace events. Each is laid out as the kernel's record again, so that it means here
 * exactly what it does in perf.data and trace.dat. */
#include "read/perfetto/parts.h"
#include "read/perfetto/stored_event.h"
#include "read/tracepoint/fields.h"
#include "read/tracepoint/marker.h"

enum { PRINT = 3, PROCESS_FREE = 240, GENERIC = 327 };

void ww_perfetto_find_kinds(struct ww_perfetto *reader)
{
    const struct ww_tracepoint_kind *kind;
    for (size_t i = 0; (kind = ww_tracepoint_kind_at(i)); i++)
        if (kind->perfetto)
            reader->kinds[kind->perfetto] = kind;
}

/* Of a repeated field, the first counts. */
static void set_field(struct ww_fields *fields, size_t index, const struct ww_wire_field *field)
{
    if (ww_fields_has(fields, index))
        return;
    if ((field->key & 7) == WW_WIRE_VARINT)
        ww_fields_set_number(fields, index, field->value);
    else if ((field->key & 7) == WW_WIRE_LENGTH)
        ww_fields_set_text(fields, index, field->data, (size_t)field->value);
}

static bool decode_known(struct ww_perfetto *reader, const struct ww_tracepoint_kind *kind,
                         struct ww_cursor message, struct ww_event *event)
{
    struct ww_fields fields;
    ww_fields_begin(&fields, kind);
    for (struct ww_wire_field field; ww_wire_next(&message, &field);)
        for (size_t i = 0; i < WW_TRACEPOINT_FIELDS && kind->fields[i].name; i++)
            if (kind->fields[i].perfetto == field.key >> 3)
                set_field(&fields, i, &field);
    reader->damaged += message.failed;
    reader->source->facts->recorded |= kind->recorded & WW_RECORDED_CALLS;
    return !message.failed && ww_fields_decode(&fields, &reader->tracepoints, event);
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
    struct ww_fields fields;
    ww_fields_begin(&fields, kind);
    for (struct ww_wire_field field; ww_wire_next(&message, &field);) {
        if (field.key != WW_WIRE_BYTES(2) ||
            !ww_wire_read_record(ww_wire_bytes(&field), &part, UNSIGNED + 1))
            continue;
        size_t value = part.fields[TEXT].key ? TEXT : part.fields[SIGNED].key ? SIGNED : UNSIGNED;
        for (size_t i = 0; i < WW_TRACEPOINT_FIELDS && kind->fields[i].name; i++)
            if (is_named(&part.fields[NAME], kind->fields[i].name))
                set_field(&fields, i, &part.fields[value]);
    }
    return !message.failed && ww_fields_decode(&fields, &reader->tracepoints, event);
}

/* A marker may be longer than a field, and only Perfetto relies on sched_process_free. */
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
    event->kind = WW_EVENT_GONE;
    ww_event_set_task(event, (int32_t)fields[2].value, WW_NONE,
                      ww_perfetto_name(reader, &fields[1]));
    return true;
}

bool ww_perfetto_decode(struct ww_perfetto *reader, const struct ww_wire_field *payload,
                        struct ww_event *event)
{
    uint64_t number = payload->key >> 3;
    if (number == PRINT || number == PROCESS_FREE)
        return decode_directly(reader, number, ww_wire_bytes(payload), event);
    if (number == WW_STORED_EVENT_FIELD)
        return ww_perfetto_decode_stored(reader, ww_wire_bytes(payload), event);
    if (number == GENERIC)
        return decode_generic(reader, ww_wire_bytes(payload), event);
    return number < WW_PERFETTO_EVENT_FIELDS && reader->kinds[number] &&
           decode_known(reader, reader->kinds[number], ww_wire_bytes(payload), event);
}
