/* The events that Perfetto has no message for, as whywait's export stores them: each is the payload
 * WW_STORED_EVENT_FIELD of an FtraceEvent. One table serves the writer and the reader. Codes and
 * the order of members are stored in files: only ever add at the end. */
#ifndef WW_READ_PERFETTO_STORED_EVENT_H
#define WW_READ_PERFETTO_STORED_EVENT_H

#include "model/event.h"
#include "read/perfetto/extension.h"

enum { WW_STORED_EVENT_FIELD = 7778, WW_STORED_MEMBERS = 6 };

/* The payload's fields. The members follow from WW_STORED_FIRST_MEMBER on. */
enum {
    WW_STORED_CODE = 1,
    WW_STORED_TID,
    WW_STORED_CPU,
    WW_STORED_FLAGS,
    WW_STORED_STACK,
    WW_STORED_FIRST_MEMBER
};

/* A stack, object or cgroup is stored as the id that its definition gave it. */
enum ww_member_type {
    WW_MEMBER_NUMBER,
    WW_MEMBER_NAME,
    WW_MEMBER_STACK = WW_DEFINES_STACK,
    WW_MEMBER_OBJECT = WW_DEFINES_OBJECT,
    WW_MEMBER_CGROUP = WW_DEFINES_CGROUP
};

struct ww_stored_kind {
    enum ww_event_kind kind;
    struct ww_stored_member {
        uint8_t offset, size; /* in struct ww_event; a size of 0 ends the list */
        uint8_t type;         /* enum ww_member_type */
    } members[WW_STORED_MEMBERS];
};

/* clang-format off */
#define WW_MEMBER(member, type) \
    {offsetof(struct ww_event, member), sizeof((struct ww_event *)0)->member, WW_MEMBER_##type}
#define WW_SITE_MEMBERS {WW_MEMBER(site.holder, NUMBER), WW_MEMBER(site.call, NAME), \
    WW_MEMBER(site.object, OBJECT), WW_MEMBER(site.stack_pointer, NUMBER), \
    WW_MEMBER(site.flags, NUMBER), WW_MEMBER(site.state, NUMBER)}
#define WW_TASK_MEMBERS {WW_MEMBER(task.tid, NUMBER), WW_MEMBER(task.pid, NUMBER), \
    WW_MEMBER(task.name, NAME), WW_MEMBER(task.old_tid, NUMBER), WW_MEMBER(task.priority, NUMBER)}
#define WW_ACTIVITY_MEMBERS {WW_MEMBER(activity.id, NUMBER), WW_MEMBER(activity.bytes, NUMBER), \
    WW_MEMBER(activity.device, NUMBER), WW_MEMBER(activity.kind, NUMBER)}
#define WW_MESSAGE_MEMBERS {WW_MEMBER(message.id, NUMBER), WW_MEMBER(message.voucher, NUMBER), \
    WW_MEMBER(message.code, NUMBER), WW_MEMBER(message.bits, NUMBER)}

/* By code, from 1. */
static const struct ww_stored_kind ww_stored_kinds[] = {
    {WW_EVENT_WAIT_SITE, WW_SITE_MEMBERS},
    {WW_EVENT_STATE, WW_SITE_MEMBERS},
    {WW_EVENT_WAIT_REASON, WW_TASK_MEMBERS},
    {WW_EVENT_FORK, WW_TASK_MEMBERS},
    {WW_EVENT_GONE, WW_TASK_MEMBERS},
    {WW_EVENT_KILL, WW_TASK_MEMBERS},
    {WW_EVENT_ACTIVITY_SUBMIT, WW_ACTIVITY_MEMBERS},
    {WW_EVENT_ACTIVITY_BEGIN, WW_ACTIVITY_MEMBERS},
    {WW_EVENT_ACTIVITY_END, WW_ACTIVITY_MEMBERS},
    {WW_EVENT_MESSAGE_SEND, WW_MESSAGE_MEMBERS},
    {WW_EVENT_MESSAGE_RECEIVE, WW_MESSAGE_MEMBERS},
    {WW_EVENT_MESSAGE_FREE, WW_MESSAGE_MEMBERS},
    {WW_EVENT_REPLY, {WW_MEMBER(reply.tid, NUMBER), WW_MEMBER(reply.start, NUMBER),
                      WW_MEMBER(reply.object, OBJECT)}},
    {WW_EVENT_PLACEMENT, {WW_MEMBER(placement.tid, NUMBER), WW_MEMBER(placement.cgroup, CGROUP),
                          WW_MEMBER(placement.in_kernel, NUMBER)}},
    {WW_EVENT_PROCESS_DETAILS, {WW_MEMBER(process.pid, NUMBER),
                                WW_MEMBER(process.parent_pid, NUMBER),
                                WW_MEMBER(process.command, NAME)}},
    {WW_EVENT_SAMPLE, {{0}}},
    {WW_EVENT_THROTTLE, {WW_MEMBER(throttle.until, NUMBER), WW_MEMBER(throttle.cgroup, CGROUP),
                         WW_MEMBER(throttle.cpu, NUMBER)}},
    {WW_EVENT_STEAL, {WW_MEMBER(steal.ns, NUMBER), WW_MEMBER(steal.since, NUMBER),
                      WW_MEMBER(steal.cpu, NUMBER)}},
    {WW_EVENT_PULL, {WW_MEMBER(migrate.tid, NUMBER), WW_MEMBER(migrate.from, NUMBER)}},
    {WW_EVENT_ASYNC_BEGIN, {WW_MEMBER(async.id, NUMBER), WW_MEMBER(async.name, NAME),
                            WW_MEMBER(async.pid, NUMBER)}},
    {WW_EVENT_ASYNC_END, {WW_MEMBER(async.id, NUMBER)}},
    {WW_EVENT_FRAME, {WW_MEMBER(frame.start, NUMBER), WW_MEMBER(frame.budget_ns, NUMBER),
                      WW_MEMBER(frame.pid, NUMBER), WW_MEMBER(frame.layer, NAME),
                      WW_MEMBER(frame.jank, NUMBER), WW_MEMBER(frame.delay_ms, NUMBER)}},
    {WW_EVENT_VSYNC, {{0}}},
    {WW_EVENT_TRANSFER, {WW_MEMBER(transfer.object, OBJECT), WW_MEMBER(transfer.bytes, NUMBER),
                         WW_MEMBER(transfer.kind, NUMBER), WW_MEMBER(transfer.label, NAME)}},
    {WW_EVENT_STRETCH, {WW_MEMBER(stretch.since, NUMBER), WW_MEMBER(stretch.holder, NUMBER),
                        WW_MEMBER(stretch.call, NAME), WW_MEMBER(stretch.object, OBJECT),
                        WW_MEMBER(stretch.goes_on, NUMBER)}},
    {WW_EVENT_GOROUTINE, {WW_MEMBER(goroutine.since, NUMBER), WW_MEMBER(goroutine.pid, NUMBER),
                          WW_MEMBER(goroutine.id, NUMBER), WW_MEMBER(goroutine.holder, NUMBER),
                          WW_MEMBER(goroutine.holders_stack, STACK)}},
};
/* clang-format on */

static inline uint64_t ww_member_get(const struct ww_event *event, struct ww_stored_member member)
{
    const uint8_t *at = (const uint8_t *)event + member.offset;
    bool order = ww_host_is_big_endian();
    return member.size == 8   ? ww_load64(at, order)
           : member.size == 4 ? ww_load32(at, order)
           : member.size == 2 ? ww_load16(at, order)
                              : *at;
}

static inline void ww_member_set(struct ww_event *event, struct ww_stored_member member,
                                 uint64_t value)
{
    size_t skipped = ww_host_is_big_endian() ? sizeof value - member.size : 0;
    memcpy((uint8_t *)event + member.offset, (const uint8_t *)&value + skipped, member.size);
}

#endif
