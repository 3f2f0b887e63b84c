/* kdebug's records of lives and names, faults, disks, memory pressure, messages and loss. */
#include "read/kdebug/file.h"

struct translation {
    struct ww_kdebug *file;
    const struct ww_kdebug_record *record;
    struct ww_kdebug_cpu *cpu;
    struct ww_event *event;
};

static uint64_t argument(const struct translation *it, size_t number)
{
    return ww_kdebug_argument(it->file, it->record, number);
}

static size_t string_size(const struct translation *it)
{
    return it->file->wide ? 32 : 16;
}

/* For an event that does not say who was on the CPU. */
static bool set_task(const struct translation *it, enum ww_event_kind kind, int64_t tid,
                     int32_t pid, ww_name name)
{
    ww_event_reset(it->event, kind, it->event->time, WW_NO_CPU);
    ww_event_set_task(it->event, tid, pid, name);
    return true;
}

static bool new_thread(const struct translation *it)
{
    struct ww_kdebug *file = it->file;
    int64_t creator = it->event->tid;
    int32_t pid = (int32_t)argument(it, 2);
    /* A pid is new if its process has ended, or if its unique id, where there is one, is another.
     */
    uint64_t unique = argument(it, 4) + 1;
    uint64_t known = ww_map_get(&file->processes, (uint64_t)pid);
    bool is_new = pid > 0 && (!known || (known > 1 && unique > 1 && known != unique));
    ww_kdebug_check(file, !unique || ww_map_put(&file->processes, (uint64_t)pid, unique));
    it->cpu->named_pid = is_new ? pid : WW_NONE;
    if (is_new && set_task(it, WW_EVENT_PROCESS_START, WW_NONE, pid, 0))
        ww_stream_add(file->source->stream, it->event);
    set_task(it, WW_EVENT_FORK, ww_kdebug_tid(file, argument(it, 1)), WW_MAX(pid, WW_NONE), 0);
    it->event->tid = creator;
    return true;
}

static bool process_name(const struct translation *it)
{
    int32_t pid = it->cpu->named_pid;
    it->cpu->named_pid = WW_NONE;
    return pid >= 0 &&
           set_task(it, WW_EVENT_PROCESS_NAME, WW_NONE, pid,
                    ww_names_add(it->file->source->names, it->record->arguments, string_size(it)));
}

static bool thread_name(const struct translation *it)
{
    struct ww_kdebug_cpu *cpu = it->cpu;
    unsigned function = it->record->function;
    cpu->name_length = function & WW_KD_START ? 0 : cpu->name_length;
    size_t size = WW_MIN(string_size(it), sizeof cpu->name - cpu->name_length);
    memcpy(cpu->name + cpu->name_length, it->record->arguments, size);
    cpu->name_length += size;
    return (function & WW_KD_END) &&
           set_task(it, WW_EVENT_DESCRIBE, ww_kdebug_tid(it->file, it->record->tid), WW_NONE,
                    ww_names_add(it->file->source->names, cpu->name, cpu->name_length));
}

static bool set_activity(const struct translation *it, enum ww_activity_kind kind, bool begins,
                         uint64_t id)
{
    it->event->kind = begins ? WW_EVENT_ACTIVITY_BEGIN : WW_EVENT_ACTIVITY_END;
    it->event->activity.kind = (uint8_t)kind;
    it->event->activity.id = id;
    return true;
}

/* For a pair of records on one thread. */
static bool thread_activity(const struct translation *it, enum ww_activity_kind kind)
{
    unsigned function = it->record->function;
    return (function == WW_KD_START || function == WW_KD_END) &&
           set_activity(it, kind, function == WW_KD_START,
                        ww_hash_add(it->record->id, it->record->tid));
}

static bool disk_request(const struct translation *it)
{
    enum { DONE = 0x04, READ = 0x08 };
    struct ww_map *issuers = &it->file->issuers;
    uint64_t request = argument(it, 1);
    if (it->record->id & DONE) {
        it->cpu->served = ww_map_get(issuers, request);
        if (it->cpu->served)
            ww_map_remove(issuers, request);
        return set_activity(it, WW_ACTIVITY_IO, false, request);
    }
    ww_kdebug_check(it->file, !it->record->tid || ww_map_put(issuers, request, it->record->tid));
    it->event->flags = it->record->id & READ ? 0 : WW_ACTIVITY_WRITE;
    it->event->activity.device = (uint32_t)argument(it, 2);
    it->event->activity.bytes = argument(it, 4);
    return set_activity(it, WW_ACTIVITY_IO, true, request);
}

static bool kill_process(const struct translation *it, uint64_t pid)
{
    it->file->source->facts->recorded |= WW_RECORDED_KILLS;
    it->event->kind = WW_EVENT_KILL;
    ww_event_set_task(it->event, WW_NONE, (int32_t)pid, 0);
    return it->record->function == WW_KD_END && (int32_t)pid > 0;
}

static bool message(const struct translation *it, enum ww_event_kind kind)
{
    enum { VOUCHER_BITS = 0x001f0000 };
    struct ww_event *event = it->event;
    event->kind = (uint8_t)kind;
    event->message.id = argument(it, 1);
    if (kind == WW_EVENT_MESSAGE_FREE)
        return true;
    event->message.bits = (uint32_t)argument(it, 2);
    event->message.code = (uint32_t)argument(it, 3);
    event->message.voucher = argument(it, 4);
    event->flags = (event->message.bits & VOUCHER_BITS ? WW_MESSAGE_HAS_VOUCHER : 0) |
                   (it->record->id == WW_KD_RECEIVE_REFUSED ? WW_MESSAGE_VOUCHER_REFUSED : 0);
    return true;
}

static bool voucher(const struct translation *it, enum ww_event_kind kind)
{
    bool adopted = kind == WW_EVENT_VOUCHER_ADOPT;
    it->event->kind = (uint8_t)kind;
    it->event->voucher.address = argument(it, adopted ? 3 : 1);
    it->event->voucher.tid = adopted ? ww_kdebug_tid(it->file, argument(it, 1)) : WW_NONE;
    return true;
}

/* As the very first record it only says that the buffer had wrapped, and what follows is whole. */
static bool loss(const struct translation *it)
{
    struct ww_kdebug *file = it->file;
    if (file->latest == WW_TIMELESS)
        return false;
    for (size_t i = 0; i < file->cpus.count; i++)
        file->cpus.items[i].borrowed = 0;
    ww_event_reset(it->event, WW_EVENT_LOSS, WW_MIN(file->latest, it->event->time), WW_NO_CPU);
    return true;
}

bool ww_kdebug_translate_other(struct ww_kdebug *file, const struct ww_kdebug_record *record,
                               struct ww_kdebug_cpu *cpu, struct ww_event *event)
{
    const struct translation *it = &(struct translation){file, record, cpu, event};
    switch (record->id) {
    case WW_KD_NEW_THREAD:
        return new_thread(it);
    case WW_KD_EXEC:
        cpu->named_pid = (int32_t)argument(it, 1);
        return set_task(it, WW_EVENT_DESCRIBE, ww_kdebug_tid(file, record->tid), cpu->named_pid, 0);
    case WW_KD_NEW_THREAD_NAME:
    case WW_KD_EXEC_NAME:
        return process_name(it);
    case WW_KD_THREAD_NAME:
        return thread_name(it);
    case WW_KD_TERMINATE:
        return set_task(it, WW_EVENT_GONE, ww_kdebug_tid(file, argument(it, 1)), WW_NONE, 0);
    case WW_KD_TERMINATE_PID:
        return set_task(it, WW_EVENT_DESCRIBE, event->tid, (int32_t)argument(it, 1), 0);
    case WW_KD_PROCESS_EXIT:
        if (record->function == WW_KD_END && ww_map_get(&file->processes, argument(it, 1)))
            ww_map_remove(&file->processes, argument(it, 1));
        return false;
    case WW_KD_FAULT:
        return thread_activity(it, WW_ACTIVITY_FAULT);
    case WW_KD_JETSAM_SCAN:
    case WW_KD_JETSAM_FREEZE:
        return thread_activity(it, WW_ACTIVITY_PRESSURE);
    case WW_KD_JETSAM:
    case WW_KD_JETSAM_HIGH_WATER:
        return kill_process(it, argument(it, 2));
    case WW_KD_JETSAM_KILL:
        return kill_process(it, argument(it, 4) ? 0 : argument(it, 1));
    case WW_KD_SEND:
        return message(it, WW_EVENT_MESSAGE_SEND);
    case WW_KD_RECEIVE:
    case WW_KD_RECEIVE_REFUSED:
        return message(it, WW_EVENT_MESSAGE_RECEIVE);
    case WW_KD_MESSAGE_FREE:
        return message(it, WW_EVENT_MESSAGE_FREE);
    case WW_KD_VOUCHER_CREATE:
        return voucher(it, WW_EVENT_VOUCHER_CREATE);
    case WW_KD_VOUCHER_DESTROY:
        return voucher(it, WW_EVENT_VOUCHER_DESTROY);
    case WW_KD_SET_VOUCHER:
        return voucher(it, WW_EVENT_VOUCHER_ADOPT);
    case WW_KD_LOST:
        return loss(it);
    default:
        return record->id >> 16 == WW_KD_DISK >> 16 && !record->function && disk_request(it);
    }
}
