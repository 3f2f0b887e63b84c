/* One CPU's ftrace events for some period. Its three series, the plain events and the compact
 * switches and wake-ups, are added as one ascending run. */
#include "read/perfetto/parts.h"

/* The arrays of compact_sched, by field number. */
enum { SWITCH_TIME = 1, SWITCH_STATE, SWITCH_TID, SWITCH_PRIORITY, NAMES, SWITCH_NAME };
enum { WAKE_TIME = 7, WAKE_TID, WAKE_CPU, WAKE_PRIORITY, WAKE_NAME, WAKE_FLAGS, ARRAY_COUNT };

struct bundle {
    struct ww_perfetto *reader;
    struct ww_perfetto_cpu *cpu;
    uint16_t number;
    bool follows_loss, has_flags, damaged;
    const uint8_t *end;
    struct ww_cursor arrays[ARRAY_COUNT];
    uint64_t switch_stamp, wake_stamp;
    int64_t next_switch, next_wake; /* INT64_MAX after the last */
};

struct ww_perfetto_cpu *ww_perfetto_cpu(struct ww_perfetto *reader, uint16_t number)
{
    while (reader->cpus.count <= number)
        if (!WW_VEC_PUSH(&reader->cpus,
                         (struct ww_perfetto_cpu){.last_time = WW_NONE, .tid = WW_NONE}))
            return NULL;
    return &reader->cpus.items[number];
}

static void add_loss_at(struct ww_perfetto *reader, uint16_t number, int64_t time)
{
    struct ww_event event = ww_event_at(WW_EVENT_LOSS, time, number);
    event.loss.count = 0;
    if (time >= reader->covered_from)
        ww_stream_add(reader->stream, &event);
}

void ww_perfetto_add_loss(struct ww_perfetto *reader, uint16_t number)
{
    struct ww_perfetto_cpu *cpu = &reader->cpus.items[number];
    if (cpu->last_time != WW_NONE)
        add_loss_at(reader, number, cpu->last_time);
    cpu->last_time = cpu->tid = WW_NONE;
    cpu->name = 0;
}

WW_HOT struct ww_event *draft(struct bundle *bundle, int64_t time, int64_t tid)
{
    /* A loss with no event before it: the ring was overwritten up to here. */
    if (WW_UNLIKELY(bundle->follows_loss))
        add_loss_at(bundle->reader, bundle->number, time);
    bundle->follows_loss = false;
    struct ww_event *event = ww_stream_draft(bundle->reader->stream);
    event->time = bundle->cpu->last_time = time;
    event->tid = tid;
    event->pid = WW_NONE;
    event->cpu = bundle->number;
    event->flags = 0;
    event->name = event->stack = 0;
    return event;
}

WW_HOT void commit(struct bundle *bundle, const struct ww_event *event)
{
    if (event->time >= bundle->reader->covered_from)
        ww_stream_commit(bundle->reader->stream);
}

/* A name of up to WW_COMM_SIZE bytes, at which that many can be read, is padded by masking what
 * follows it, and so found without hashing text. */
WW_HOT ww_name padded_name(const struct bundle *bundle, const struct ww_wire_field *field)
{
    static const char ones[2 * WW_COMM_SIZE] =
        "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff";
    uint64_t words[2];
    uint64_t masks[2];
    memcpy(words, field->data, sizeof words);
    memcpy(masks, ones + WW_COMM_SIZE - field->value, sizeof masks);
    words[0] &= masks[0];
    words[1] &= masks[1];
    return ww_names_add_comm(bundle->reader->source->names, words);
}

WW_HOT ww_name short_name(const struct bundle *bundle, const struct ww_wire_field *field)
{
    return WW_UNLIKELY(field->value > WW_COMM_SIZE || bundle->end - field->data < WW_COMM_SIZE)
               ? ww_perfetto_name(bundle->reader, field)
               : padded_name(bundle, field);
}

/* Completes a switch that has both its threads, as far as they are known. */
WW_HOT void finish_switch(struct bundle *bundle, struct ww_event *event, uint64_t state)
{
    struct ww_tracepoints *set = &bundle->reader->tracepoints;
    struct ww_perfetto_cpu *cpu = bundle->cpu;
    ww_name stated = event->name;
    event->kind = WW_EVENT_SWITCH;
    event->change.reason = 0;
    event->name = stated ? stated : cpu->name;
    ww_state_code_apply(&set->states, state, set->names, event);
    if (WW_UNLIKELY(set->evidence))
        ww_state_evidence_add(set->evidence, state, event->tid < 0 ? cpu->tid : event->tid,
                              ww_names_text(set->names, event->name));
    event->name = stated; /* the name on arrival would undo a rename */
    cpu->tid = (int32_t)event->change.next_tid;
    cpu->name = event->change.next_name;
}

/* ---- compact_sched ---- */

WW_HOT uint64_t next_of(struct bundle *bundle, size_t array)
{
    return ww_varint_take(&bundle->arrays[array]);
}

WW_HOT int64_t next_time(struct bundle *bundle, size_t array, uint64_t *stamp)
{
    if (!ww_cursor_left(&bundle->arrays[array]))
        return INT64_MAX;
    *stamp += next_of(bundle, array);
    return ww_perfetto_time(bundle->reader, *stamp);
}

WW_HOT ww_name next_name(struct bundle *bundle, size_t array)
{
    uint64_t index = next_of(bundle, array);
    const struct ww_perfetto *reader = bundle->reader;
    if (index < reader->compact_names.count)
        return reader->compact_names.items[index];
    bundle->damaged = true;
    return 0;
}

WW_HOT void add_compact_switch(struct bundle *bundle)
{
    struct ww_event *event = draft(bundle, bundle->next_switch, WW_NONE);
    event->change.next_tid = (int32_t)next_of(bundle, SWITCH_TID);
    event->change.next_name = next_name(bundle, SWITCH_NAME);
    event->change.priority = WW_NO_PRIORITY;
    event->change.next_priority = (int16_t)next_of(bundle, SWITCH_PRIORITY);
    finish_switch(bundle, event, next_of(bundle, SWITCH_STATE));
    commit(bundle, event);
    bundle->next_switch = next_time(bundle, SWITCH_TIME, &bundle->switch_stamp);
}

WW_HOT void add_compact_wake(struct bundle *bundle)
{
    struct ww_event *event = draft(bundle, bundle->next_wake, WW_NONE);
    ww_event_make_wake(event);
    event->flags = bundle->has_flags ? ww_wake_context((unsigned)next_of(bundle, WAKE_FLAGS)) : 0;
    event->wake.tid = (int32_t)next_of(bundle, WAKE_TID);
    event->wake.name = next_name(bundle, WAKE_NAME);
    event->wake.priority = (int16_t)next_of(bundle, WAKE_PRIORITY);
    event->wake.cpu = ww_cpu_number(next_of(bundle, WAKE_CPU));
    commit(bundle, event);
    bundle->next_wake = next_time(bundle, WAKE_TIME, &bundle->wake_stamp);
}

/* At one instant, a plain event comes first, and a wake-up before the switch that it causes. */
static void add_compact_before(struct bundle *bundle, int64_t time)
{
    while (WW_MIN(bundle->next_wake, bundle->next_switch) < time)
        if (bundle->next_wake <= bundle->next_switch)
            add_compact_wake(bundle);
        else
            add_compact_switch(bundle);
}

static size_t count_varints(struct ww_cursor array)
{
    size_t count = 0;
    for (; ww_cursor_left(&array) >= 8; array.at += 8) {
        const uint64_t low_bits = 0x0101010101010101;
        count += (~ww_load64(array.at, false) >> 7 & low_bits) * low_bits >> 56;
    }
    for (; array.at < array.end; array.at++)
        count += *array.at < 0x80;
    return count;
}

/* Whether each array of a series is as long as its times. */
static bool is_parallel(const struct bundle *bundle, size_t first, size_t last)
{
    size_t count = count_varints(bundle->arrays[first]);
    for (size_t i = first + 1; i <= last; i++)
        if (i != NAMES && count_varints(bundle->arrays[i]) != count)
            return false;
    return true;
}

static struct ww_error *open_compact(struct bundle *bundle, struct ww_cursor compact)
{
    struct ww_perfetto *reader = bundle->reader;
    reader->compact_names.count = 0;
    for (size_t i = 0; i < ARRAY_COUNT; i++)
        bundle->arrays[i] = ww_cursor_over(NULL, 0, false);
    for (struct ww_wire_field field; ww_wire_next(&compact, &field);) {
        if (field.key == WW_WIRE_BYTES(NAMES)) {
            if (!WW_VEC_PUSH(&reader->compact_names, short_name(bundle, &field)))
                return ww_error_no_memory();
        } else if (field.key >> 3 < ARRAY_COUNT) {
            bundle->arrays[field.key >> 3] = ww_wire_bytes(&field);
            bundle->damaged |= (field.key & 7) != WW_WIRE_LENGTH;
        }
    }
    bundle->has_flags = ww_cursor_left(&bundle->arrays[WAKE_FLAGS]);
    bundle->damaged |= compact.failed || !is_parallel(bundle, SWITCH_TIME, SWITCH_NAME) ||
                       !is_parallel(bundle, WAKE_TIME, bundle->has_flags ? WAKE_FLAGS : WAKE_NAME);
    bundle->next_switch = next_time(bundle, SWITCH_TIME, &bundle->switch_stamp);
    bundle->next_wake = next_time(bundle, WAKE_TIME, &bundle->wake_stamp);
    return NULL;
}

/* ---- plain events ---- */

enum { SWITCH = WW_WIRE_BYTES(4), WAKEUP = WW_WIRE_BYTES(17), WAKING = WW_WIRE_BYTES(20) };
enum { WAKEUP_NEW = WW_WIRE_BYTES(114) };

WW_HOT void decode_switch(struct bundle *bundle, struct ww_cursor message, struct ww_event *event)
{
    uint64_t state = 0;
    event->tid = event->change.next_tid = 0;
    event->change.next_name = 0;
    event->change.priority = event->change.next_priority = WW_NO_PRIORITY;
    for (struct ww_wire_field field; ww_wire_next(&message, &field);) {
        if (field.key == WW_WIRE_BYTES(1))
            event->name = short_name(bundle, &field);
        else if (field.key == WW_WIRE_NUMBER(2))
            event->tid = (int32_t)field.value;
        else if (field.key == WW_WIRE_NUMBER(3))
            event->change.priority = (int16_t)field.value;
        else if (field.key == WW_WIRE_NUMBER(4))
            state = field.value;
        else if (field.key == WW_WIRE_BYTES(5))
            event->change.next_name = short_name(bundle, &field);
        else if (field.key == WW_WIRE_NUMBER(6))
            event->change.next_tid = (int32_t)field.value;
        else if (field.key == WW_WIRE_NUMBER(7))
            event->change.next_priority = (int16_t)field.value;
    }
    bundle->damaged |= message.failed;
    finish_switch(bundle, event, state);
}

WW_HOT void decode_wake(struct bundle *bundle, struct ww_cursor message, struct ww_event *event)
{
    ww_event_make_wake(event);
    event->wake.tid = event->wake.name = 0;
    event->wake.priority = WW_NO_PRIORITY;
    event->wake.cpu = WW_NO_CPU;
    for (struct ww_wire_field field; ww_wire_next(&message, &field);) {
        if (field.key == WW_WIRE_BYTES(1))
            event->wake.name = short_name(bundle, &field);
        else if (field.key == WW_WIRE_NUMBER(2))
            event->wake.tid = (int32_t)field.value;
        else if (field.key == WW_WIRE_NUMBER(3))
            event->wake.priority = (int16_t)field.value;
        else if (field.key == WW_WIRE_NUMBER(5) && (int32_t)field.value >= 0)
            event->wake.cpu = ww_cpu_number(field.value);
    }
    bundle->damaged |= message.failed;
}

WW_HOT void add_plain(struct bundle *bundle, struct ww_cursor message)
{
    struct ww_perfetto *reader = bundle->reader;
    struct ww_wire_field payload = {0};
    ww_prefetch_ahead(message.at, 1024);
    struct ww_cursor extension = {0};
    int64_t time = WW_NONE;
    int64_t tid = WW_NONE;
    uint8_t context = 0;
    for (struct ww_wire_field field; ww_wire_next(&message, &field);) {
        if (field.key == WW_WIRE_NUMBER(1))
            time = ww_perfetto_time(reader, field.value);
        else if (field.key == WW_WIRE_NUMBER(2))
            tid = (int32_t)field.value;
        else if (WW_UNLIKELY(field.key == WW_WIRE_BYTES(WW_EXTENSION_FIELD)))
            extension = ww_wire_bytes(&field);
        else if ((field.key & 7) == WW_WIRE_LENGTH)
            payload = field;
        else if (field.key == WW_WIRE_NUMBER(5))
            context = ww_wake_context((unsigned)field.value);
    }
    bundle->damaged |= message.failed || time == WW_NONE;
    if (WW_UNLIKELY(bundle->damaged))
        return;
    if (WW_MIN(bundle->next_wake, bundle->next_switch) < time)
        add_compact_before(bundle, time);

    struct ww_event *event = draft(bundle, time, tid);
    if (payload.key == SWITCH) {
        decode_switch(bundle, ww_wire_bytes(&payload), event);
    } else if (payload.key == WAKING || payload.key == WAKEUP || payload.key == WAKEUP_NEW) {
        decode_wake(bundle, ww_wire_bytes(&payload), event);
        event->flags = context | (payload.key == WAKEUP ? WW_WAKE_LATE : 0) |
                       (payload.key == WAKEUP_NEW ? WW_WAKE_NEW : 0);
    } else {
        struct ww_wire_field rare = payload; /* so that `payload` can stay in registers */
        if (!ww_perfetto_decode(reader, &rare, event)) {
            ww_stream_skip(reader->stream, WW_MAX(time, reader->covered_from));
            return;
        }
    }
    if (WW_UNLIKELY(extension.at) && !ww_perfetto_correct(reader, extension, event))
        return;
    if (!bundle->damaged)
        commit(bundle, event);
}

/* ---- The fast path: plain switches and wake-ups that have all their fields, in order ---- */

/* Takes the name, tid and priority that begin at that field number. */
WW_HOT bool expect_thread(const uint8_t **at, uint8_t first, struct ww_wire_field *name,
                          uint64_t *tid, uint64_t *priority)
{
    return ww_wire_expect_bytes(at, WW_WIRE_BYTES(first), WW_COMM_SIZE, name) &&
           ww_wire_expect(at, WW_WIRE_NUMBER(first + 1), tid) &&
           ww_wire_expect(at, WW_WIRE_NUMBER(first + 2), priority);
}

WW_HOT bool add_ordered_switch(struct bundle *bundle, const uint8_t *at, const uint8_t *end,
                               int64_t time)
{
    struct ww_wire_field names[2];
    uint64_t tids[2];
    uint64_t priorities[2];
    uint64_t state;
    if (!expect_thread(&at, 1, &names[0], &tids[0], &priorities[0]) ||
        !ww_wire_expect(&at, WW_WIRE_NUMBER(4), &state) ||
        !expect_thread(&at, 5, &names[1], &tids[1], &priorities[1]) || at != end)
        return false;
    struct ww_event *event = draft(bundle, time, (int32_t)tids[0]);
    event->name = padded_name(bundle, &names[0]);
    event->change.priority = (int16_t)priorities[0];
    event->change.next_name = padded_name(bundle, &names[1]);
    event->change.next_tid = (int32_t)tids[1];
    event->change.next_priority = (int16_t)priorities[1];
    finish_switch(bundle, event, state);
    commit(bundle, event);
    return true;
}

/* Gives the event, which is still to be committed, or NULL. */
WW_HOT struct ww_event *draft_ordered_wake(struct bundle *bundle, const uint8_t *at,
                                           const uint8_t *end, int64_t time)
{
    struct ww_wire_field name;
    uint64_t tid;
    uint64_t priority;
    uint64_t cpu;
    if (!expect_thread(&at, 1, &name, &tid, &priority))
        return NULL;
    ww_wire_expect(&at, WW_WIRE_NUMBER(4), &cpu); /* older kernels' "success" */
    if (!ww_wire_expect(&at, WW_WIRE_NUMBER(5), &cpu) || at != end || cpu >= WW_MAX_CPUS)
        return NULL;
    struct ww_event *event = draft(bundle, time, WW_NONE);
    ww_event_make_wake(event);
    event->wake.name = padded_name(bundle, &name);
    event->wake.tid = (int32_t)tid;
    event->wake.priority = (int16_t)priority;
    event->wake.cpu = (uint16_t)cpu;
    return event;
}

/* Adds the event that is the bundle's field at `at`, and returns its end; or NULL, if it needs the
 * slow path. */
WW_HOT const uint8_t *add_ordered(struct bundle *bundle, const uint8_t *at)
{
    enum { MOST_READ = 10 * WW_WIRE_EXPECTED_NUMBER + 3 * (2 + WW_COMM_SIZE) };
    enum { LONG_KEY_END = WAKING >> 7 }; /* the second byte of that key */
    uint64_t size;
    uint64_t stamp;
    uint64_t tid;
    uint64_t flags = 0;
    if (bundle->end - at < MOST_READ || !ww_wire_expect(&at, WW_WIRE_BYTES(2), &size) ||
        size > (uint64_t)(bundle->end - at))
        return NULL;
    const uint8_t *end = at + size;
    ww_prefetch_ahead(at, 1024);
    if (!ww_wire_expect(&at, WW_WIRE_NUMBER(1), &stamp) ||
        !ww_wire_expect(&at, WW_WIRE_NUMBER(2), &tid))
        return NULL;
    bool has_flags = ww_wire_expect(&at, WW_WIRE_NUMBER(5), &flags);
    int64_t time = ww_perfetto_time(bundle->reader, stamp);
    if (WW_MIN(bundle->next_wake, bundle->next_switch) < time)
        return NULL;
    if (*at == SWITCH)
        return ww_wire_expect(&at, SWITCH, &size) && size == (uint64_t)(end - at) &&
                       add_ordered_switch(bundle, at, end, time)
                   ? end
                   : NULL;
    struct ww_event *event = *at++ == (uint8_t)WAKING && ww_wire_expect(&at, LONG_KEY_END, &size) &&
                                     size == (uint64_t)(end - at)
                                 ? draft_ordered_wake(bundle, at, end, time)
                                 : NULL;
    if (!event)
        return NULL;
    event->tid = (int32_t)tid;
    event->flags = has_flags ? ww_wake_context((unsigned)flags) : 0;
    commit(bundle, event);
    return end;
}

/* ---- The whole bundle ---- */

/* The fields of a bundle come in any order, and its events need the others. */
static struct ww_error *open_bundle(struct bundle *bundle, struct ww_cursor message)
{
    struct ww_cursor compact = {0};
    for (struct ww_wire_field field; ww_wire_next(&message, &field);) {
        if (field.key == WW_WIRE_BYTES(2) && !bundle->reader->has_late_fields)
            break;
        if (field.key == WW_WIRE_BYTES(2))
            ww_wire_skip_short(&message, WW_WIRE_BYTES(2));
        else if (field.key == WW_WIRE_NUMBER(1))
            bundle->number = ww_cpu_number(field.value);
        else if (field.key == WW_WIRE_NUMBER(3))
            bundle->follows_loss = field.value;
        else if (field.key == WW_WIRE_BYTES(4))
            compact = ww_wire_bytes(&field);
    }
    bundle->damaged = message.failed;
    bundle->cpu = ww_perfetto_cpu(bundle->reader, bundle->number);
    if (!bundle->cpu)
        return ww_error_no_memory();
    return compact.at ? open_compact(bundle, compact) : NULL;
}

struct ww_error *ww_perfetto_add_bundle(struct ww_perfetto *reader, struct ww_cursor message)
{
    struct bundle bundle = {
        .reader = reader, .end = message.end, .next_switch = INT64_MAX, .next_wake = INT64_MAX};
    WW_TRY(open_bundle(&bundle, message));
    bundle.cpu->sequence = reader->sequence;
    if (bundle.follows_loss && bundle.cpu->last_time != WW_NONE) {
        ww_perfetto_add_loss(reader, bundle.number);
        bundle.follows_loss = false;
    }
    for (struct ww_wire_field field; !bundle.damaged;) {
        for (const uint8_t *next; (next = add_ordered(&bundle, message.at));)
            message.at = next;
        if (!ww_wire_next(&message, &field))
            break;
        if (field.key == WW_WIRE_BYTES(2))
            add_plain(&bundle, ww_wire_bytes(&field));
    }
    if (!bundle.damaged)
        add_compact_before(&bundle, INT64_MAX);
    reader->latest = WW_MAX(reader->latest, bundle.cpu->last_time);
    reader->damaged += bundle.damaged;
    if (bundle.damaged)
        ww_perfetto_add_loss(reader, bundle.number);
    return NULL;
}
