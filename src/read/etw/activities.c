/* Interrupts, DPCs, disk requests and hard faults. Each is logged as it ends, and says when it
 * began in the session's ticks. */
#include "read/etw/etw.h"

struct activity {
    int64_t start; /* WW_NONE if the ticks cannot be told */
    int64_t tid;
    uint64_t id, bytes; /* for an interrupt, `id` is its routine */
    uint32_t number;    /* a disk or a vector */
    uint64_t file;      /* the key of the file that the thread waits for meanwhile, or 0 */
};

enum { IRP_SYNCHRONOUS_API = 0x4, IRP_SYNCHRONOUS_PAGING_IO = 0x40 };

static bool is_issue(unsigned hook)
{
    return hook == WW_ETW_READ_ISSUE || hook == WW_ETW_WRITE_ISSUE || hook == WW_ETW_FLUSH_ISSUE;
}

static bool is_disk(unsigned hook)
{
    return hook >> 8 == WW_ETW_DISK_READ >> 8;
}

static bool read_activity(struct ww_etw *etw, const struct ww_etw_record *record,
                          struct activity *found)
{
    struct ww_cursor rest = record->payload;
    size_t size = record->pointer_size;
    bool timed = etw->timebase.denominator;
    *found = (struct activity){.start = WW_NONE, .tid = WW_NONE};
    if (is_issue(record->hook)) {
        found->id = ww_cursor_word(&rest, size);
        found->tid = record->version >= 3 ? ww_cursor_u32(&rest) : record->tid;
    } else if (is_disk(record->hook)) {
        bool flush = record->hook == WW_ETW_DISK_FLUSH;
        found->number = ww_cursor_u32(&rest);
        bool is_awaited = ww_cursor_u32(&rest) & (IRP_SYNCHRONOUS_API | IRP_SYNCHRONOUS_PAGING_IO);
        uint64_t elapsed = flush ? ww_cursor_u64(&rest) : 0;
        found->bytes = flush ? 0 : ww_cursor_u32(&rest);
        ww_cursor_take(&rest, flush ? 0 : 12);
        uint64_t file = flush ? 0 : ww_cursor_word(&rest, size);
        found->file = is_awaited ? file : 0;
        found->id = ww_cursor_word(&rest, size);
        elapsed = flush ? elapsed : ww_cursor_u64(&rest);
        found->tid = record->version >= 3 ? (int64_t)ww_cursor_u32(&rest) : WW_NONE;
        found->start = timed ? record->time - ww_ticks_ns(etw->timebase, elapsed) : WW_NONE;
    } else {
        uint64_t ticks = ww_cursor_u64(&rest);
        bool fault = record->hook == WW_ETW_HARD_FAULT;
        found->start = timed ? ww_etw_time(etw, ticks) : WW_NONE;
        ww_cursor_take(&rest, fault ? 8 + size : 0);
        found->id = ww_cursor_word(&rest, size);
        found->file = fault ? found->id : 0;
        found->tid = fault ? (int64_t)ww_cursor_u32(&rest) : WW_NONE;
        if (record->hook == WW_ETW_ISR || record->hook == WW_ETW_MESSAGE_ISR) {
            ww_cursor_u8(&rest);
            found->number = ww_cursor_u16(&rest);
        }
    }
    bool sound = !rest.failed && (!timed || is_issue(record->hook) ||
                                  (found->start >= 0 && found->start <= record->time &&
                                   record->time - found->start < WW_MAX_SPAN / 2));
    etw->damaged += !sound;
    return sound;
}

void ww_etw_prescan_activity(struct ww_etw *etw, const struct ww_etw_record *record)
{
    struct activity found;
    bool timed = etw->timebase.denominator;
    if (!read_activity(etw, record, &found))
        return;
    if (is_issue(record->hook)) {
        if (record->version < 3 || !timed)
            ww_etw_check(etw, WW_VEC_PUSH(&etw->issues, (struct ww_etw_issue){
                                                            found.id, record->time, found.tid}));
        return;
    }
    etw->earliest = WW_MIN(etw->earliest, timed ? found.start : record->time);
    etw->latest = WW_MAX(etw->latest, record->time);
    if (is_disk(record->hook))
        etw->source->facts->recorded |= WW_RECORDED_IO;
    else if (record->hook == WW_ETW_HARD_FAULT)
        etw->source->facts->recorded |= WW_RECORDED_FAULTS | (timed ? WW_RECORDED_FAULT_TIMES : 0);
    else if (timed)
        etw->source->facts->recorded |= WW_RECORDED_INTERRUPTS;
}

static int by_request_and_time(const void *left, const void *right)
{
    const struct ww_etw_issue *a = left;
    const struct ww_etw_issue *b = right;
    return a->request != b->request ? WW_COMPARE(a->request, b->request)
                                    : WW_COMPARE(a->time, b->time);
}

void ww_etw_sort_issues(struct ww_etw *etw)
{
    WW_VEC_SORT(&etw->issues, by_request_and_time);
}

/* Before version 3 only the issue's record names the thread. */
static void complete_from_issue(const struct ww_etw *etw, int64_t time, struct activity *found)
{
    const struct ww_etw_issue now = {found->id, time, 0};
    size_t index = WW_VEC_RANK(&etw->issues, &now, by_request_and_time);
    const struct ww_etw_issue *issue = index ? &etw->issues.items[index - 1] : NULL;
    if (!issue || issue->request != found->id)
        return;
    found->tid = found->tid == WW_NONE ? issue->tid : found->tid;
    found->start = found->start == WW_NONE ? issue->time : found->start;
}

static void add_interrupt(struct ww_etw *etw, const struct ww_etw_record *record,
                          const struct activity *found)
{
    struct ww_event event = ww_event_at(WW_EVENT_INTERRUPT_ENTER, found->start, record->cpu);
    ww_name name = (ww_name)ww_map_get(&etw->routines, found->id);
    if (!name && (name = ww_etw_frame(etw, 0, record->time, found->id)))
        ww_etw_check(etw, ww_map_put(&etw->routines, found->id, name));
    event.interrupt = (struct ww_interrupt_id){
        found->number, name, record->hook == WW_ETW_TIMER_DPC ? WW_SOURCE_TIMER : WW_SOURCE_OTHER,
        record->hook == WW_ETW_DPC || record->hook == WW_ETW_TIMER_DPC};
    ww_stream_add(etw->source->stream, &event);
    event.kind = WW_EVENT_INTERRUPT_EXIT;
    event.time = record->time;
    ww_stream_add(etw->source->stream, &event);
}

void ww_etw_add_activity(struct ww_etw *etw, const struct ww_etw_record *record)
{
    struct activity found;
    bool disk = is_disk(record->hook);
    if (is_issue(record->hook) || !read_activity(etw, record, &found))
        return;
    if (!disk && record->hook != WW_ETW_HARD_FAULT) {
        if (found.start != WW_NONE)
            add_interrupt(etw, record, &found);
        return;
    }
    if (disk && (found.tid == WW_NONE || found.start == WW_NONE))
        complete_from_issue(etw, record->time, &found);
    bool instant = found.start == WW_NONE;
    if (found.file && !instant)
        ww_etw_add_file_wait(etw, found.tid, found.start, found.file);
    struct ww_event event =
        ww_event_at(WW_EVENT_ACTIVITY_BEGIN, instant ? record->time : found.start, WW_NO_CPU);
    event.tid = found.tid;
    event.flags = (instant ? WW_ACTIVITY_INSTANT : 0) |
                  (record->hook == WW_ETW_DISK_WRITE ? WW_ACTIVITY_WRITE : 0);
    event.activity.kind = disk ? WW_ACTIVITY_IO : WW_ACTIVITY_FAULT;
    event.activity.id =
        ww_hash_add(ww_hash_add(found.id, (uint64_t)found.tid), (uint64_t)record->time);
    event.activity.bytes = found.bytes;
    event.activity.device = found.number;
    ww_stream_add(etw->source->stream, &event);
    event.kind = WW_EVENT_ACTIVITY_END;
    event.time = record->time;
    event.tid = WW_NONE;
    event.cpu = record->cpu;
    if (!instant)
        ww_stream_add(etw->source->stream, &event);
}
