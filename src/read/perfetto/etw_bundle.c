/* The Windows kernel's events inside Perfetto's protobuf. Their fields are put back into the
 * kernel's own payloads, so that one decoder serves every container. */
#include "read/perfetto/parts.h"

static uint64_t unzigzag(uint64_t value)
{
    return value >> 1 ^ -(value & 1);
}

/* Newer writers use plain integers, in another field, where older ones had an enum. */
static uint8_t either(const struct ww_wire_record *record, size_t older, size_t newer)
{
    return (uint8_t)record->fields[record->fields[newer].key ? newer : older].value;
}

static void put32(uint8_t *to, uint64_t value)
{
    for (size_t i = 0; i < 4; i++)
        to[i] = (uint8_t)(value >> 8 * i);
}

static void rebuild_switch(const struct ww_wire_record *change, uint8_t payload[16])
{
    enum { TO = 1, FROM, NEXT_PRIORITY, PRIORITY, IDLE_STATE, REASON, MODE, STATE };
    enum { PLAIN_REASON = 11, PLAIN_MODE, SIGNED_STATE };
    const struct ww_wire_field *fields = change->fields;
    /* Chrome leaves out the ids of other programs' threads. Idle's is written, as 0. */
    put32(payload, fields[TO].key ? fields[TO].value : WW_ETW_WITHHELD_TID);
    put32(payload + 4, fields[FROM].key ? fields[FROM].value : WW_ETW_WITHHELD_TID);
    payload[8] = (uint8_t)unzigzag(fields[NEXT_PRIORITY].value);
    payload[9] = (uint8_t)unzigzag(fields[PRIORITY].value);
    payload[10] = (uint8_t)fields[IDLE_STATE].value;
    payload[12] = either(change, REASON, PLAIN_REASON);
    payload[13] = either(change, MODE, PLAIN_MODE);
    payload[14] = (uint8_t)(fields[SIGNED_STATE].key ? unzigzag(fields[SIGNED_STATE].value)
                                                     : fields[STATE].value);
}

static void add_event(struct ww_perfetto *reader, struct ww_cursor message, uint64_t bundle_cpu)
{
    enum { TIME = 1, SWITCH, READY, CPU, THREAD, READY_TID = 1, READY_FLAGS = 4, PLAIN_FLAGS = 6 };
    struct ww_wire_record event;
    struct ww_wire_record body;
    uint8_t payload[16] = {0};
    bool whole = ww_wire_read_record(message, &event, THREAD + 1);
    bool switches = event.fields[SWITCH].key;
    if (!whole || !ww_wire_read_record(ww_wire_bytes(&event.fields[switches ? SWITCH : READY]),
                                       &body, WW_WIRE_RECORD_FIELDS)) {
        reader->damaged++;
        return;
    }
    struct ww_etw_record record = {
        ww_time_ns(event.fields[TIME].value),
        event.fields[THREAD].key ? (int32_t)event.fields[THREAD].value : WW_NONE,
        ww_cursor_over(payload, sizeof payload, false),
        switches ? WW_ETW_SWITCH : WW_ETW_READY,
        ww_cpu_number(event.fields[CPU].key ? event.fields[CPU].value : bundle_cpu),
        2,
        8};
    if (switches) {
        rebuild_switch(&body, payload);
    } else if (event.fields[READY].key) {
        put32(payload, body.fields[READY_TID].value);
        payload[6] = either(&body, READY_FLAGS, PLAIN_FLAGS);
    } else {
        return;
    }
    reader->latest = WW_MAX(reader->latest, record.time);
    ww_etw_translate(&reader->etw, &record);
}

void ww_perfetto_add_etw_bundle(struct ww_perfetto *reader, struct ww_cursor message)
{
    enum { CPU = 1, EVENT = 2 };
    struct ww_wire_record bundle;
    if (!reader->etw.source) {
        reader->etw.source = reader->source;
        ww_etw_init(&reader->etw);
    }
    reader->damaged += !ww_wire_read_record(message, &bundle, CPU + 1);
    reader->etw.floor = reader->next_mark ? reader->marks.items[reader->next_mark - 1].earliest : 0;
    for (struct ww_wire_field field; ww_wire_next(&message, &field);)
        if (field.key == WW_WIRE_BYTES(EVENT))
            add_event(reader, ww_wire_bytes(&field), bundle.fields[CPU].value);
}
