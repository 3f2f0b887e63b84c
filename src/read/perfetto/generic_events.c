/* The events that Perfetto defines for any kernel. Each is a packet, and gives a task's new state
 * where ftrace gives a switch. */
#include "read/perfetto/parts.h"

enum { CREATED = 1, RUNNABLE, RUNNING, SLEEPING, BLOCKED, STOPPED, DEAD, DESTROYED };

struct change {
    int64_t time, tid;
    ww_name name;
    int16_t priority;
    uint16_t cpu;
    unsigned state;
};

static enum ww_state model_state(unsigned state)
{
    static const uint8_t states[] = {WW_UNKNOWN, WW_SLEEPING, WW_PREEMPTED, WW_RUNNING, WW_SLEEPING,
                                     WW_BLOCKED, WW_STOPPED,  WW_EXITED,    WW_EXITED};
    return state < WW_LENGTH(states) ? states[state] : WW_UNKNOWN;
}

static void add_switch(struct ww_perfetto *reader, struct ww_perfetto_cpu *cpu,
                       const struct change *change)
{
    bool arrives = change->state == RUNNING;
    bool is_empty = cpu->tid == WW_NONE;
    struct ww_event event = ww_event_at(arrives && is_empty ? WW_EVENT_ON_CPU : WW_EVENT_SWITCH,
                                        change->time, change->cpu);
    event.tid = arrives ? cpu->tid : change->tid;
    event.name = arrives ? 0 : change->name;
    /* If the arrival is logged first, the state of the thread that left follows. */
    event.change.state = (uint8_t)(arrives ? WW_UNKNOWN : model_state(change->state));
    event.change.next_tid = arrives ? change->tid : WW_NONE;
    event.change.next_name = arrives ? change->name : 0;
    event.change.priority = (int16_t)(arrives ? WW_NO_PRIORITY : change->priority);
    event.change.next_priority = change->priority;
    cpu->tid = (int32_t)event.change.next_tid;
    ww_stream_add(reader->stream, &event);
}

static void add_change_off_cpu(struct ww_perfetto *reader, const struct change *change)
{
    struct ww_event event = ww_event_at(WW_EVENT_STATE, change->time, WW_NO_CPU);
    if (change->state == RUNNABLE) {
        ww_event_make_wake(&event);
        event.wake.tid = change->tid;
        event.wake.name = change->name;
        event.wake.priority = change->priority;
        event.wake.cpu = change->cpu;
    } else if (change->state == CREATED || model_state(change->state) == WW_EXITED) {
        event.kind = change->state == CREATED ? WW_EVENT_FORK : WW_EVENT_GONE;
        ww_event_set_task(&event, change->tid, WW_NONE, change->name);
    } else {
        event.tid = change->tid;
        event.site.state = (uint8_t)model_state(change->state);
    }
    ww_stream_add(reader->stream, &event);
}

static struct ww_error *add_state(struct ww_perfetto *reader, int64_t time,
                                  const struct ww_wire_field *fields)
{
    enum { CPU = 1, NAME, TID, STATE, PRIORITY };
    int64_t tid = (int32_t)fields[TID].value;
    struct change change = {
        time,
        ww_map_get(&reader->idle_threads, (uint64_t)tid) ? 0 : tid,
        ww_perfetto_name(reader, &fields[NAME]),
        (int16_t)(fields[PRIORITY].key ? (int16_t)fields[PRIORITY].value : WW_NO_PRIORITY),
        ww_cpu_number(fields[CPU].value),
        (unsigned)fields[STATE].value};
    struct ww_perfetto_cpu *cpu = ww_perfetto_cpu(reader, change.cpu);
    if (!cpu)
        return ww_error_no_memory();
    if (change.tid >= 0 && (change.state == RUNNING) != (cpu->tid == change.tid))
        add_switch(reader, cpu, &change);
    else if (change.tid > 0 && change.state != RUNNING)
        add_change_off_cpu(reader, &change);
    return NULL;
}

struct ww_error *ww_perfetto_add_generic_event(struct ww_perfetto *reader,
                                               const struct ww_perfetto_packet *packet)
{
    enum { MOST_FIELDS = 6, TID = 1, NAME = 2, CPU = 1, HERTZ = 2 };
    struct ww_wire_record record;
    const struct ww_wire_field *fields = record.fields;
    int64_t time = ww_perfetto_time(reader, packet->time);
    if (!ww_wire_read_record(packet->task_state.at    ? packet->task_state
                             : packet->task_rename.at ? packet->task_rename
                                                      : packet->frequency,
                             &record, MOST_FIELDS)) {
        reader->damaged++;
        return NULL;
    }
    reader->latest = WW_MAX(reader->latest, time);
    if (packet->task_state.at)
        return add_state(reader, time, fields);
    struct ww_event event = ww_event_at(
        packet->task_rename.at ? WW_EVENT_DESCRIBE : WW_EVENT_FREQUENCY, time, WW_NO_CPU);
    if (packet->task_rename.at) {
        ww_event_set_task(&event, (int32_t)fields[TID].value, WW_NONE,
                          ww_perfetto_name(reader, &fields[NAME]));
    } else {
        event.power.cpu = ww_cpu_number(fields[CPU].value);
        event.power.value = (int64_t)(fields[HERTZ].value / 1000);
    }
    ww_stream_add(reader->stream, &event);
    return NULL;
}
