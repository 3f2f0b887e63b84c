#include "read/perf_data/records.h"

enum { MISC_SWITCH_OUT = 0x2000, MISC_PREEMPTED = 0x4000, MISC_FILTERED = 0x8000 };

void ww_perf_records_settle(struct ww_perf_records *records)
{
    struct ww_perf_file *file = records->file;
    for (size_t i = 0; i < file->attrs.count; i++) {
        struct ww_perf_attr *attr = &file->attrs.items[i];
        if (attr->type == WW_PERF_TYPE_TRACEPOINT && attr->has_raw && attr->time_at)
            attr->tracepoint = ww_tracepoints_find(&file->tracepoints, attr->config);
        if (attr->tracepoint && (attr->tracepoint->kind->recorded & WW_RECORDED_SWITCHES))
            records->switch_samples = true;
        attr->shows_stack =
            attr->tracepoint && (attr->has_callchain || attr->user_registers) &&
            (attr->tracepoint->kind->recorded & (WW_RECORDED_SWITCHES | WW_RECORDED_WAKEUPS));
    }
    memset(records->ids, 0, sizeof records->ids);
    records->settled = true;
}

static const struct ww_perf_attr *look_up_attr(struct ww_perf_records *records, uint64_t id)
{
    struct ww_perf_file *file = records->file;
    uint64_t index = id && file->attrs.count > 1 ? ww_map_get(&file->attr_by_id, id) : 1;
    const struct ww_perf_attr *attr = index ? &file->attrs.items[index - 1] : NULL;
    struct ww_perf_cached_id *cached = &records->ids[id % WW_PERF_ID_CACHE];
    *cached = (struct ww_perf_cached_id){.id = id, .attr = attr};
    if (attr)
        ww_perf_plan_fast_path(records, cached);
    return attr;
}

WW_HOT const struct ww_perf_attr *attr_of(struct ww_perf_records *records, uint64_t id)
{
    const struct ww_perf_cached_id *cached = &records->ids[id % WW_PERF_ID_CACHE];
    return cached->id == id && cached->attr ? cached->attr : look_up_attr(records, id);
}

/* NULL for WW_NO_CPU, or without memory, which only costs precision. */
static struct ww_perf_cpu *cpu_state(struct ww_perf_records *records, uint16_t cpu)
{
    return cpu == WW_NO_CPU ? NULL : WW_VEC_AT(&records->cpus, cpu);
}

WW_HOT void note_time(struct ww_perf_records *records, uint16_t cpu, int64_t time)
{
    struct ww_perf_cpu *state =
        cpu < records->cpus.count ? &records->cpus.items[cpu] : cpu_state(records, cpu);
    if (state)
        state->last_time = time;
    records->latest = WW_MAX(records->latest, time);
}

struct ww_cursor ww_perf_skip_to_payload(const struct ww_perf_attr *attr, struct ww_cursor *rest)
{
    enum { TIMES = 1 | 2, PER_VALUE = 4 | 16, GROUP = 8 };
    if (attr->has_read) {
        uint64_t values = attr->read_format & GROUP ? ww_cursor_u64(rest) : 1;
        uint64_t words = 1 + (uint64_t)__builtin_popcountll(attr->read_format & PER_VALUE);
        ww_cursor_take(rest, 8 * (WW_MIN(values, UINT16_MAX) * words +
                                  (uint64_t)__builtin_popcountll(attr->read_format & TIMES)));
    }
    uint64_t frames = attr->has_callchain ? ww_cursor_u64(rest) : 0;
    return ww_cursor_split(rest, 8 * WW_MIN(frames, UINT16_MAX));
}

/* A sample has the actor's ids in the recorder's namespace, and its payload has the kernel's. */
static void translate_ids(struct ww_perf_records *records, struct ww_event *event, int32_t tid)
{
    records->foreign_ids = true;
    if (tid > 0 && event->tid > 0)
        ww_map_put(&records->kernel_id, (uint64_t)tid, (uint64_t)event->tid);
    uint64_t pid = event->pid > 0 ? ww_map_get(&records->kernel_id, (uint64_t)event->pid) : 0;
    event->pid = pid ? (int32_t)pid : WW_NONE;
}

/* It claims no CPU, so that the states are the same in reports that read no stacks. */
static void take_profile_sample(struct ww_perf_records *records, const struct ww_perf_attr *attr,
                                struct ww_cursor record, int64_t time)
{
    struct ww_event event = ww_event_at(WW_EVENT_SAMPLE, time, WW_NO_CPU);
    event.tid = (int32_t)ww_load32(record.at + attr->tid_at + 4, record.big_endian);
    if (records->foreign_ids)
        event.tid = (int64_t)ww_map_get(&records->kernel_id, (uint64_t)event.tid);
    if (event.tid > 0 && (event.stack = ww_perf_sample_stack(records->stacks, attr, record, time)))
        ww_stream_add(records->stream, &event);
}

static void take_sample(struct ww_perf_records *records, const uint8_t *record, size_t size,
                        bool big_endian)
{
    struct ww_perf_file *file = records->file;
    size_t id_at = file->attrs.items->id_at;
    const struct ww_perf_attr *attr =
        id_at + 8 > size ? NULL
                         : attr_of(records, id_at ? ww_load64(record + id_at, big_endian) : 0);
    if (WW_UNLIKELY(!attr || size < attr->fixed_size || !attr->time_at)) {
        records->unreadable += !attr || attr->time_at;
        return;
    }
    if (WW_UNLIKELY(attr->is_summary))
        return;
    int64_t time = ww_time_ns(ww_load64(record + attr->time_at, big_endian));
    uint16_t cpu =
        attr->cpu_at ? ww_cpu_number(ww_load32(record + attr->cpu_at, big_endian)) : WW_NO_CPU;
    /* A batch may stand after later events of its CPU, from the last of which a loss is counted. */
    bool is_batch = attr->tracepoint && attr->tracepoint->decode == ww_on_transfers;
    if (is_batch && cpu < records->cpus.count)
        time = WW_MAX(time, records->cpus.items[cpu].last_time);
    note_time(records, records->sample_cpu = cpu, time);
    if (!attr->tracepoint && !attr->is_fault) {
        ww_stream_skip(records->stream, time);
        if (attr->is_profile && attr->tid_at && records->stacks)
            take_profile_sample(records, attr, ww_cursor_over(record, size, big_endian), time);
        return;
    }

    struct ww_event *event = ww_stream_draft(records->stream);
    int32_t tid =
        attr->tid_at ? (int32_t)ww_load32(record + attr->tid_at + 4, big_endian) : WW_NONE;
    event->time = time;
    event->cpu = cpu;
    event->pid = attr->tid_at ? (int32_t)ww_load32(record + attr->tid_at, big_endian) : WW_NONE;
    event->flags = 0;
    event->name = event->stack = 0;
    if (WW_UNLIKELY(attr->is_fault)) {
        event->tid = records->foreign_ids ? WW_NONE : tid;
        event->cpu = records->names_itself ? WW_NO_CPU : cpu;
        ww_event_set_instant_fault(event);
        ww_stream_commit(records->stream);
        return;
    }
    const uint8_t *raw = record + attr->fixed_size;
    if (WW_UNLIKELY(attr->has_read || attr->has_callchain)) {
        struct ww_cursor rest = {raw, record + size, big_endian, false};
        ww_perf_skip_to_payload(attr, &rest);
        raw = rest.failed ? rest.end : rest.at;
    }
    if (records->stacks && attr->shows_stack)
        event->stack = ww_perf_sample_stack(records->stacks, attr,
                                            ww_cursor_over(record, size, big_endian), time);
    size_t room = (size_t)(record + size - raw);
    size_t raw_size = room < 4 ? SIZE_MAX : ww_load32(raw, big_endian);
    if (WW_UNLIKELY(room < 4 || raw_size > room - 4 || raw_size < attr->tracepoint->least_size)) {
        records->unreadable++;
        return;
    }
    if (is_batch) {
        struct ww_payload payload = {&file->tracepoints, attr->tracepoint, raw + 4, raw_size};
        records->unreadable += !ww_add_transfers(&payload, cpu, records->stream);
        return;
    }
    if (!ww_tracepoint_decode(&file->tracepoints, attr->tracepoint, raw + 4, raw_size, event))
        return;
    /* A dying thread's last samples have the tid -1. */
    if (WW_UNLIKELY(records->foreign_ids ||
                    (records->first_look && tid != event->tid && WW_MIN(tid, event->tid) >= 0)))
        translate_ids(records, event, tid);
    ww_stream_commit(records->stream);
}

/* An event with the time, CPU and actor from a record's trailer, which it takes off `body`. */
static struct ww_event read_trailer(struct ww_perf_records *records, struct ww_cursor *body)
{
    struct ww_event event = ww_event_at(WW_EVENT_DESCRIBE, WW_TIMELESS, WW_NO_CPU);
    const struct ww_perf_attr *attr = records->file->attrs.items;
    const uint8_t *end = body->end;
    if (attr->id_back && attr->id_back <= ww_cursor_left(body)) {
        const struct ww_perf_attr *named =
            attr_of(records, ww_load64(end - attr->id_back, body->big_endian));
        attr = named ? named : attr;
    }
    if (attr->trailer_size > ww_cursor_left(body)) {
        body->failed = true;
        return event;
    }
    body->end -= attr->trailer_size;
    /* The records that perf makes up for running tasks have the time 0. */
    uint64_t time = attr->time_back ? ww_load64(end - attr->time_back, body->big_endian) : 0;
    if (!time)
        return event;
    event.time = ww_time_ns(time);
    if (attr->cpu_back)
        event.cpu = ww_cpu_number(ww_load32(end - attr->cpu_back, body->big_endian));
    if (attr->tid_back) {
        event.pid = (int32_t)ww_load32(end - attr->tid_back, body->big_endian);
        event.tid = (int32_t)ww_load32(end - attr->tid_back + 4, body->big_endian);
    }
    return event;
}

static bool translate_switch(struct ww_perf_records *records, uint32_t type, uint16_t misc,
                             struct ww_cursor *body, struct ww_event *event)
{
    bool wide = type == WW_PERF_SWITCH_CPU_WIDE;
    int32_t other_pid = wide ? (int32_t)ww_cursor_u32(body) : WW_NONE;
    int32_t other = wide ? (int32_t)ww_cursor_u32(body) : WW_NONE;
    struct ww_perf_cpu *cpu = cpu_state(records, event->cpu);
    records->cpu_switches |= wide;
    records->task_switches |= !wide;
    records->preempt_flags |= (misc & MISC_PREEMPTED) != 0;
    if (records->switch_samples || (!wide && records->cpu_switches))
        return false;

    event->kind = WW_EVENT_SWITCH;
    event->change.priority = event->change.next_priority = WW_NO_PRIORITY;
    event->change.state = WW_UNKNOWN;
    if (misc & MISC_SWITCH_OUT) {
        event->change.next_tid = other;
        if (records->preempt_flags)
            event->change.state = misc & MISC_PREEMPTED ? WW_PREEMPTED : WW_SLEEPING;
        if (cpu && wide)
            cpu->announced = (int64_t)other + 2;
        return true;
    }
    /* The IN record of a pair repeats its OUT record; it counts only where that is missing. */
    bool repeats = wide && cpu && cpu->announced == event->tid + 2;
    if (cpu)
        cpu->announced = 0;
    event->kind = wide ? WW_EVENT_SWITCH : WW_EVENT_ON_CPU;
    event->change.next_tid = event->tid;
    event->tid = other;
    event->pid = other_pid;
    return !repeats;
}

/* perf lists the processes that already run as forks without a time. */
static void list_parent(struct ww_perf_records *records, int32_t pid, int32_t parent_pid)
{
    struct ww_event event = ww_event_at(WW_EVENT_PROCESS_DETAILS, WW_TIMELESS, WW_NO_CPU);
    event.process.pid = records->listed_pid = pid;
    event.process.parent_pid = records->listed_parent_pid = parent_pid;
    if (!records->foreign_ids && pid > 0 && parent_pid > 0 && pid != parent_pid)
        ww_stream_add(records->stream, &event);
}

/* perf calls the command that it is about to start perf-exec, and lists a name after its fork. */
static void look_for_recorder(struct ww_perf_records *records, int32_t pid, struct ww_cursor name)
{
    static const char command[] = "perf-exec";
    if (pid == records->listed_pid && ww_cursor_left(&name) >= sizeof command &&
        memcmp(name.at, command, sizeof command) == 0)
        records->file->tracepoints.own.recorder_pid = records->listed_parent_pid;
}

static bool translate_task(struct ww_perf_records *records, uint32_t type, struct ww_cursor *body,
                           struct ww_event *event)
{
    int32_t pid = (int32_t)ww_cursor_u32(body);
    if (type == WW_PERF_COMM) {
        int32_t tid = (int32_t)ww_cursor_u32(body);
        if (event->time == WW_TIMELESS)
            look_for_recorder(records, pid, *body);
        struct ww_names *names = records->file->source->names;
        if (tid == pid)
            ww_names_hide_title(names, body->at, ww_cursor_left(body));
        ww_event_set_task(event, tid, pid, ww_names_add(names, body->at, ww_cursor_left(body)));
        return !records->foreign_ids;
    }
    int32_t parent_pid = (int32_t)ww_cursor_u32(body);
    ww_event_set_task(event, (int32_t)ww_cursor_u32(body), pid, 0);
    int32_t parent = (int32_t)ww_cursor_u32(body);
    if (type == WW_PERF_FORK && event->time != WW_TIMELESS) {
        event->kind = WW_EVENT_FORK;
        event->tid = parent;
        event->pid = parent_pid;
    } else if (type == WW_PERF_FORK) {
        list_parent(records, pid, parent_pid);
    } else if (type == WW_PERF_EXIT) {
        event->kind = records->switch_samples ? WW_EVENT_EXITING : WW_EVENT_GONE;
        /* Per-task events stop at the exit, so no switch-out will follow. */
        event->flags = records->cpu_switches ? 0 : WW_GONE_AT_ONCE;
    }
    return !records->foreign_ids;
}

static bool translate_loss(struct ww_perf_records *records, struct ww_cursor *body,
                           struct ww_event *event)
{
    const struct ww_perf_cpu *cpu = cpu_state(records, event->cpu);
    ww_cursor_u64(body);
    event->kind = WW_EVENT_LOSS;
    event->loss.count = ww_cursor_u64(body);
    records->lost += event->loss.count;
    if (cpu && cpu->last_time && (event->time < 0 || cpu->last_time < event->time))
        event->time = cpu->last_time;
    return true;
}

static struct ww_error *take_other(struct ww_perf_records *records, uint32_t type, uint16_t misc,
                                   struct ww_cursor body)
{
    if (type == WW_PERF_FINISHED_ROUND) {
        /* Neighbouring rounds overlap; only the one before the last is complete. */
        int64_t complete = records->latest_at_round;
        records->latest_at_round = records->latest;
        return records->has_rounds ? ww_stream_promise(records->stream, complete) : NULL;
    }
    if (type >= WW_PERF_ATTR) {
        if (!records->first_look)
            return NULL;
        records->settled = false;
        return ww_perf_read_meta_record(records->file, type, body);
    }
    if (type == WW_PERF_LOST_SAMPLES && !(misc & MISC_FILTERED))
        records->lost_samples += ww_cursor_u64(&body);
    bool is_task = type == WW_PERF_COMM || type == WW_PERF_FORK || type == WW_PERF_EXIT;
    bool is_switch = type == WW_PERF_SWITCH || type == WW_PERF_SWITCH_CPU_WIDE;
    if (!records->file->attrs.count || !(is_task || is_switch || type == WW_PERF_LOST))
        return NULL;

    struct ww_event event = read_trailer(records, &body);
    bool wanted = is_task     ? translate_task(records, type, &body, &event)
                  : is_switch ? translate_switch(records, type, misc, &body, &event)
                              : translate_loss(records, &body, &event);
    records->unreadable += body.failed;
    if (body.failed)
        return NULL;
    note_time(records, event.cpu, event.time);
    if (is_task && (records->names_itself || (!records->switch_samples && !records->cpu_switches)))
        event.cpu = WW_NO_CPU; /* nothing need say when this thread leaves that CPU */
    if (wanted)
        ww_stream_add(records->stream, &event);
    return NULL;
}

struct ww_error *ww_perf_translate(void *context, const uint8_t *data, size_t size, size_t *used)
{
    struct ww_perf_records *records = context;
    const bool big_endian = records->file->big_endian;
    bool fast_path =
        !records->first_look && !records->foreign_ids && big_endian == ww_host_is_big_endian();
    size_t at = 0;
    while (size - at >= WW_PERF_RECORD_HEADER) {
        const uint8_t *record = data + at;
        uint32_t type = ww_load32(record, big_endian);
        size_t length = ww_load16(record + 6, big_endian);
        if (WW_UNLIKELY(length < WW_PERF_RECORD_HEADER || length > size - at) ||
            ww_perf_is_container(type))
            break;
        if (WW_UNLIKELY(records->first_look)) {
            if (!records->settled && type < WW_PERF_ATTR)
                ww_perf_records_settle(records);
            bool timed =
                type == WW_PERF_SAMPLE || type == WW_PERF_SWITCH || type == WW_PERF_SWITCH_CPU_WIDE;
            if (timed && records->records_left-- == 0)
                return ww_error_stopped();
        }
        ww_prefetch_ahead(record, 2048);
        at += length;
        if (type != WW_PERF_SAMPLE || !records->file->attrs.count) {
            WW_TRY(take_other(records, type, ww_load16(record + 4, big_endian),
                              ww_cursor_over(record + WW_PERF_RECORD_HEADER,
                                             length - WW_PERF_RECORD_HEADER, big_endian)));
            continue;
        }
        take_sample(records, record, length, big_endian);
        if (fast_path && records->sample_cpu < records->cpus.count)
            at = (size_t)(ww_perf_take_fast_path(records, data + at, data + size,
                                                 records->sample_cpu) -
                          data);
    }
    *used = at;
    return ww_stream_check(records->stream);
}
