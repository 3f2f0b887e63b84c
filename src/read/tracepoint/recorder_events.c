#include "read/tracepoint/recorder_events.h"

#include "model/facts.h"
#include "read/tracepoint/packed_transfers.h"
#include "read/tracepoint/payload.h"

void ww_recorder_ids_deinit(struct ww_recorder_ids *ids)
{
    ww_map_deinit(&ids->object_ids);
    ww_map_deinit(&ids->cgroup_ids);
    ww_map_deinit(&ids->stack_ids);
    ww_map_deinit(&ids->label_ids);
    ww_map_deinit(&ids->frame_indices);
    free(ids->frames.items);
}

/* Binds the payload's first field. Returns false, since a definition is no event. */
static bool define(const struct ww_payload *payload, struct ww_map *ids, uint64_t value)
{
    if (value && !ww_map_put(ids, ww_payload_number(payload, 0), value)) {
        ww_error_keep(&payload->set->names->error, ww_error_no_memory());
    }
    return false;
}

static uint32_t id_at(const struct ww_payload *payload, size_t index, const struct ww_map *ids)
{
    return ww_recorder_id(ids, ww_payload_number(payload, index));
}

/* For an event that says nothing of its CPU. The time 0 marks what held before the first event. */
static bool describes(struct ww_event *event, enum ww_event_kind kind)
{
    event->kind = (uint8_t)kind;
    event->time = event->time ? event->time : WW_TIMELESS;
    event->tid = event->pid = WW_NONE;
    event->cpu = WW_NO_CPU;
    return true;
}

bool ww_on_recorder(const struct ww_payload *payload, struct ww_event *event)
{
    int32_t pid = payload->set->own.recorder_pid = ww_payload_int(payload, 0);
    ww_event_set_task(event, pid, pid, 0);
    return describes(event, WW_EVENT_DESCRIBE);
}

bool ww_on_object(const struct ww_payload *payload, struct ww_event *event)
{
    (void)event;
    struct ww_recorder_ids *ids = &payload->set->own;
    struct ww_object object = {.kind = (uint8_t)ww_payload_number(payload, 1),
                               .side = (uint8_t)ww_payload_number(payload, 2),
                               .identity = ww_payload_number(payload, 3),
                               .name = ww_payload_name(payload, 4),
                               .local = ww_payload_name(payload, 5),
                               .remote = ww_payload_name(payload, 6),
                               .network = (uint32_t)ww_payload_number(payload, 7)};
    return ids->objects && define(payload, &ids->object_ids, ww_objects_add(ids->objects, object));
}

bool ww_on_cgroup(const struct ww_payload *payload, struct ww_event *event)
{
    (void)event;
    struct ww_recorder_ids *ids = &payload->set->own;
    struct ww_cgroup cgroup = {.path = ww_payload_name(payload, 1),
                               .quota_ns = ww_time_ns(ww_payload_number(payload, 2)),
                               .period_ns = ww_time_ns(ww_payload_number(payload, 3))};
    return ids->objects &&
           define(payload, &ids->cgroup_ids,
                  ww_objects_add_cgroup(ids->objects, cgroup, ww_payload_name(payload, 4)));
}

/* A second definition names generated code whose perf map was written late. */
bool ww_on_frame(const struct ww_payload *payload, struct ww_event *event)
{
    (void)event;
    struct ww_recorder_ids *ids = &payload->set->own;
    if (!ids->stacks)
        return false;
    struct ww_frame frame = {ww_payload_name(payload, 1), ww_payload_name(payload, 2),
                             ww_payload_name(payload, 3), (uint32_t)ww_payload_number(payload, 4),
                             (uint32_t)ww_payload_number(payload, 5)};
    uint32_t known = id_at(payload, 0, &ids->frame_indices);
    if (known && frame.function)
        ww_stacks_rename_frame(ids->stacks, &ids->frames.items[known - 1], &frame);
    return !known && WW_VEC_PUSH(&ids->frames, frame) &&
           define(payload, &ids->frame_indices, ids->frames.count);
}

/* Its text is the ids of the frames in decimal, innermost first, with a space after each. */
bool ww_on_frames(const struct ww_payload *payload, struct ww_event *event)
{
    (void)event;
    struct ww_recorder_ids *ids = &payload->set->own;
    if (!ids->stacks)
        return false;
    struct ww_frame frames[WW_MAX_STACK_FRAMES];
    struct ww_cursor text = ww_payload_text(payload, 1);
    size_t depth = 0;
    for (uint64_t id = 0; text.at < text.end && depth < WW_LENGTH(frames); text.at++) {
        uint64_t index = *text.at == ' ' ? ww_map_get(&ids->frame_indices, id) : 0;
        if (index)
            frames[depth++] = ids->frames.items[index - 1];
        id = *text.at == ' ' ? 0 : id * 10 + (uint8_t)(*text.at - '0');
    }
    return define(payload, &ids->stack_ids, ww_stacks_add(ids->stacks, frames, depth));
}

bool ww_on_placement(const struct ww_payload *payload, struct ww_event *event)
{
    event->placement.tid = ww_payload_int(payload, 0);
    event->placement.cgroup = id_at(payload, 1, &payload->set->own.cgroup_ids);
    event->placement.in_kernel = ww_payload_number(payload, 2);
    return describes(event, WW_EVENT_PLACEMENT);
}

bool ww_on_process(const struct ww_payload *payload, struct ww_event *event)
{
    event->process.pid = ww_payload_int(payload, 0);
    event->process.parent_pid = ww_payload_int(payload, 1);
    struct ww_cursor command = ww_payload_text(payload, 2);
    event->process.command =
        ww_names_add_command(payload->set->names, command.at, ww_cursor_left(&command));
    return describes(event, WW_EVENT_PROCESS_DETAILS);
}

bool ww_on_label(const struct ww_payload *payload, struct ww_event *event)
{
    (void)event;
    return define(payload, &payload->set->own.label_ids, ww_payload_name(payload, 1));
}

bool ww_on_transfer(const struct ww_payload *payload, struct ww_event *event)
{
    event->kind = WW_EVENT_TRANSFER;
    event->transfer.object = id_at(payload, 0, &payload->set->own.object_ids);
    event->transfer.bytes = (uint32_t)ww_payload_number(payload, 1);
    event->transfer.kind = (uint8_t)ww_payload_number(payload, 2);
    event->flags = (uint8_t)ww_payload_number(payload, 3);
    event->transfer.label = id_at(payload, 4, &payload->set->own.label_ids);
    event->cpu = event->flags & WW_TRANSFER_LISTED ? WW_NO_CPU : event->cpu;
    return event->transfer.kind != WW_TRANSFER_SEQUENCE || describes(event, WW_EVENT_TRANSFER);
}

/* It is no one event. */
bool ww_on_transfers(const struct ww_payload *payload, struct ww_event *event)
{
    (void)payload, (void)event;
    return false;
}

/* They are all of connections' turns, and none is a listing's. */
bool ww_add_transfers(const struct ww_payload *payload, uint16_t cpu, struct ww_stream *stream)
{
    const struct ww_recorder_ids *ids = &payload->set->own;
    struct ww_cursor packed = ww_payload_text(payload, 1);
    struct ww_packed_transfer transfer = {.time = ww_payload_number(payload, 0)};
    while (ww_unpack_transfer(&packed, &transfer)) {
        if (transfer.kind > WW_TRANSFER_CLOSED || transfer.flags & WW_TRANSFER_LISTED)
            return false;
        struct ww_event *event = ww_event_reset(ww_stream_draft(stream), WW_EVENT_TRANSFER,
                                                ww_time_ns(transfer.time), cpu);
        event->pid = (int32_t)transfer.pid;
        event->tid = (int32_t)transfer.tid;
        event->flags = transfer.flags;
        event->transfer.object = (uint32_t)ww_map_get(&ids->object_ids, transfer.object);
        event->transfer.bytes = transfer.bytes;
        event->transfer.kind = transfer.kind;
        ww_stream_commit(stream);
    }
    return !packed.failed;
}

/* Recordings of 1.1.0 have these in place of transfers. */
bool ww_on_reply(const struct ww_payload *payload, struct ww_event *event)
{
    event->kind = WW_EVENT_REPLY;
    event->flags = ww_wake_context(payload->data[payload->layout->flags.offset]);
    event->reply.tid = ww_payload_int(payload, 0);
    event->reply.object = id_at(payload, 1, &payload->set->own.object_ids);
    event->reply.start = ww_time_ns(ww_payload_number(payload, 2));
    return true;
}

bool ww_on_sample(const struct ww_payload *payload, struct ww_event *event)
{
    event->kind = WW_EVENT_SAMPLE;
    event->stack = id_at(payload, 0, &payload->set->own.stack_ids);
    return true;
}

bool ww_on_throttle(const struct ww_payload *payload, struct ww_event *event)
{
    event->kind = WW_EVENT_THROTTLE;
    event->throttle.cgroup = id_at(payload, 0, &payload->set->own.cgroup_ids);
    event->throttle.until = ww_time_ns(ww_payload_number(payload, 1));
    event->throttle.cpu = (uint16_t)WW_MIN(ww_payload_number(payload, 2), WW_NO_CPU);
    return event->throttle.cgroup;
}

bool ww_on_steal(const struct ww_payload *payload, struct ww_event *event)
{
    event->steal.ns = ww_time_ns(ww_payload_number(payload, 0));
    event->steal.since = ww_time_ns(ww_payload_number(payload, 1));
    event->steal.cpu = event->cpu;
    return event->steal.since < event->time && describes(event, WW_EVENT_STEAL);
}

bool ww_on_goroutine(const struct ww_payload *payload, struct ww_event *event)
{
    event->goroutine.pid = ww_payload_int(payload, 0);
    event->goroutine.id = (uint32_t)ww_payload_number(payload, 1);
    event->goroutine.since = ww_time_ns(ww_payload_number(payload, 2));
    event->flags = (uint8_t)ww_payload_number(payload, 3);
    event->stack = id_at(payload, 4, &payload->set->own.stack_ids);
    event->goroutine.holder = (uint32_t)ww_payload_number(payload, 5);
    event->goroutine.holders_stack = id_at(payload, 6, &payload->set->own.stack_ids);
    return event->goroutine.since < event->time && describes(event, WW_EVENT_GOROUTINE);
}

bool ww_on_stretch(const struct ww_payload *payload, struct ww_event *event)
{
    struct ww_tracepoints *set = payload->set;
    event->kind = WW_EVENT_STRETCH;
    event->stretch.since = ww_time_ns(ww_payload_number(payload, 0));
    event->stretch.call =
        ww_system_call_numbered(&set->calls, set->names, (uint32_t)ww_payload_int(payload, 1)).name;
    event->stretch.object = id_at(payload, 2, &set->own.object_ids);
    event->stretch.holder = ww_payload_int(payload, 3);
    event->stack = id_at(payload, 4, &set->own.stack_ids);
    event->stretch.goes_on = ww_payload_number(payload, 5) != 0;
    return true;
}

bool ww_on_cpu_offline(const struct ww_payload *payload, struct ww_event *event)
{
    event->kind = WW_EVENT_CPU_OFFLINE;
    event->power.cpu = ww_cpu_number(ww_payload_number(payload, 0));
    return true;
}

/* A counter that only a later version knows is skipped. */
bool ww_on_dropped(const struct ww_payload *payload, struct ww_event *event)
{
    struct ww_cursor what = ww_payload_text(payload, 0);
    enum ww_drop drop =
        ww_drop_with_key(what.at, strnlen((const char *)what.at, ww_cursor_left(&what)));
    if (drop == WW_DROP_COUNT)
        return false;
    event->time = 0;
    event->drops.kind = (uint8_t)drop;
    event->drops.count = ww_payload_number(payload, 1);
    return describes(event, WW_EVENT_DROPS);
}
