/* The events that the model uses, and the bodies of all but switches and wake-ups. Where a field
 * has two keys, the second is the one that trace-cmd report -R prints. */
#include "read/ftrace_text/body.h"
#include "read/tracepoint/android.h"
#include "read/tracepoint/marker.h"
#include "read/tracepoint/tracepoint.h"

static bool named(const struct ww_body *body, const char *part)
{
    return ww_line_find(body->event_name, part);
}

static bool keyed(const struct ww_body *body, const char *key, uint64_t *value)
{
    return ww_scan_keyed(body->text, key, value);
}

/* For a field that comes before any name. */
static bool leading(const struct ww_body *body, const char *key, uint64_t *value)
{
    struct ww_line line = body->text;
    return ww_line_take(&line, key) && ww_scan_number(&line, value);
}

/* The text from the first `key` to the last `next_key`, or to the end; 0 without `key`. */
static ww_name name_between(const struct ww_body *body, const char *key, const char *next_key)
{
    struct ww_line line = body->text;
    if (!ww_scan_past(&line, key))
        return 0;
    const char *after = next_key ? ww_scan_last_field(line, next_key).at : NULL;
    const char *end = after ? after - strlen(next_key) : line.end;
    return ww_body_name(body, line.at, end - (after && end > line.at));
}

static enum ww_outcome set_task(struct ww_event *event, enum ww_event_kind kind, uint64_t tid,
                                ww_name name)
{
    event->kind = (uint8_t)kind;
    ww_event_set_task(event, (int32_t)tid, WW_NONE, name);
    return WW_LINE_EVENT;
}

static enum ww_outcome decode_migrate(struct ww_body *body, struct ww_event *event)
{
    uint64_t tid;
    uint64_t from;
    uint64_t to;
    if (!keyed(body, "pid=", &tid) || !keyed(body, "orig_cpu=", &from) ||
        !keyed(body, "dest_cpu=", &to))
        return WW_LINE_DAMAGED;
    event->kind = WW_EVENT_MIGRATE;
    event->migrate.tid = (int32_t)tid;
    event->migrate.from = ww_cpu_number(from);
    event->migrate.to = ww_cpu_number(to);
    return WW_LINE_EVENT;
}

static enum ww_outcome decode_fork(struct ww_body *body, struct ww_event *event)
{
    uint64_t tid;
    if (!keyed(body, "child_pid=", &tid))
        return WW_LINE_DAMAGED;
    return set_task(event, WW_EVENT_FORK, tid, name_between(body, " child_comm=", "child_pid="));
}

static enum ww_outcome decode_exit(struct ww_body *body, struct ww_event *event)
{
    uint64_t tid;
    if (!keyed(body, "pid=", &tid))
        return WW_LINE_DAMAGED;
    return set_task(event, WW_EVENT_EXITING, tid, name_between(body, "comm=", "pid="));
}

static enum ww_outcome decode_exec(struct ww_body *body, struct ww_event *event)
{
    uint64_t tid;
    uint64_t old_tid;
    if (!keyed(body, "pid=", &tid) || !keyed(body, "old_pid=", &old_tid))
        return WW_LINE_DAMAGED;
    set_task(event, WW_EVENT_EXEC, tid, 0);
    event->task.pid = (int32_t)tid;
    event->task.old_tid = (int32_t)old_tid;
    return WW_LINE_EVENT;
}

static enum ww_outcome decode_new_task(struct ww_body *body, struct ww_event *event)
{
    enum { SHARES_PROCESS = 0x10000 };
    uint64_t tid;
    uint64_t flags;
    struct ww_line field = ww_scan_last_field(body->text, "clone_flags=");
    if (!leading(body, "pid=", &tid) || !field.at || !ww_scan_hex(&field, &flags))
        return WW_LINE_DAMAGED;
    set_task(event, WW_EVENT_FORK, tid, name_between(body, " comm=", "clone_flags="));
    event->task.pid = flags & SHARES_PROCESS ? WW_PARENTS_PID : (int32_t)tid;
    return WW_LINE_EVENT;
}

static enum ww_outcome decode_rename(struct ww_body *body, struct ww_event *event)
{
    uint64_t tid;
    /* Linux 6.14 dropped the pid, though one thread may still rename another. */
    if (!leading(body, "pid=", &tid))
        return WW_LINE_SKIPPED;
    return set_task(event, WW_EVENT_DESCRIBE, tid,
                    name_between(body, " newcomm=", "oom_score_adj="));
}

static enum ww_outcome decode_victim(struct ww_body *body, struct ww_event *event)
{
    uint64_t tid;
    if (!leading(body, "pid=", &tid))
        return WW_LINE_DAMAGED;
    const char *next_key = ww_line_find(body->text, " total_vm=") ? "total_vm=" : "total-vm=";
    return set_task(event, WW_EVENT_KILL, tid, name_between(body, " comm=", next_key));
}

static enum ww_outcome set_interrupt(const struct ww_body *body, struct ww_event *event,
                                     struct ww_interrupt_id id)
{
    event->kind = body->event_name.end[-1] == 'y' ? WW_EVENT_INTERRUPT_ENTER /* "_entry" */
                                                  : WW_EVENT_INTERRUPT_EXIT;
    event->interrupt = id;
    return WW_LINE_EVENT;
}

static enum ww_outcome decode_irq(struct ww_body *body, struct ww_event *event)
{
    uint64_t irq;
    if (!leading(body, "irq=", &irq))
        return WW_LINE_DAMAGED;
    ww_name name = name_between(body, " name=", NULL);
    return set_interrupt(body, event, ww_device_irq(body->names, (uint32_t)irq, name));
}

static enum ww_outcome decode_softirq(struct ww_body *body, struct ww_event *event)
{
    uint64_t vector;
    if (!leading(body, "vec=", &vector))
        return WW_LINE_DAMAGED;
    return set_interrupt(body, event, ww_softirq(body->names, (uint32_t)vector));
}

static enum ww_outcome decode_timer_vector(struct ww_body *body, struct ww_event *event)
{
    return set_interrupt(body, event, ww_timer_vector(body->names));
}

struct request {
    uint64_t device, sector, sectors;
    struct ww_line rwbs;
};

/* "MAJOR,MINOR RWBS BYTES (COMMAND) SECTOR + SECTORS"; a completion has no BYTES. */
static bool scan_request(struct ww_line line, struct request *request)
{
    enum { MINOR_BITS = 20 };
    uint64_t minor;
    if (!ww_scan_decimal(&line, &request->device) || !ww_line_take(&line, ",") ||
        !ww_scan_decimal(&line, &minor) || !ww_line_take(&line, " "))
        return false;
    request->device = request->device << MINOR_BITS | minor;
    request->rwbs = ww_scan_word(&line);
    return ww_scan_past(&line, ") ") && ww_scan_number(&line, &request->sector) &&
           ww_line_take(&line, " + ") && ww_scan_decimal(&line, &request->sectors);
}

static bool scan_raw_request(const struct ww_body *body, struct request *request)
{
    struct ww_line line = body->text;
    if (!ww_scan_past(&line, " rwbs="))
        return false;
    request->rwbs = ww_scan_word(&line);
    line = (struct ww_line){body->text.at, request->rwbs.at};
    return leading(body, "dev=", &request->device) &&
           ww_scan_keyed(line, "sector=", &request->sector) &&
           ww_scan_keyed(line, "nr_sector=", &request->sectors);
}

static enum ww_outcome decode_block(struct ww_body *body, struct ww_event *event)
{
    enum { SECTOR_SIZE = 512 };
    struct request request;
    if (!scan_request(body->text, &request) && !scan_raw_request(body, &request))
        return WW_LINE_DAMAGED;
    event->kind = named(body, "_issue") ? WW_EVENT_ACTIVITY_BEGIN : WW_EVENT_ACTIVITY_END;
    event->flags = ww_line_find(request.rwbs, "W") ? WW_ACTIVITY_WRITE : 0;
    event->activity.kind = WW_ACTIVITY_IO;
    event->activity.device = (uint32_t)request.device;
    event->activity.id =
        ww_block_request_id(event->activity.device, request.sector, request.sectors);
    event->activity.bytes = (uint32_t)request.sectors * (uint64_t)SECTOR_SIZE;
    return WW_LINE_EVENT;
}

static enum ww_outcome decode_fault(struct ww_body *body, struct ww_event *event)
{
    (void)body;
    ww_event_set_instant_fault(event);
    return WW_LINE_EVENT;
}

/* A sample that stands for many faults cannot place them in time. */
static enum ww_outcome decode_counted_fault(struct ww_body *body, struct ww_event *event)
{
    bool single = body->prefix->period == 1;
    if (body->clues)
        body->clues->sampled_faults |= !single;
    return single && body->dialect->counts_faults ? decode_fault(body, event) : WW_LINE_SKIPPED;
}

static enum ww_outcome decode_reclaim(struct ww_body *body, struct ww_event *event)
{
    event->kind = named(body, "_begin") ? WW_EVENT_ACTIVITY_BEGIN : WW_EVENT_ACTIVITY_END;
    event->activity.kind = WW_ACTIVITY_PRESSURE;
    event->activity.id = (uint64_t)(event->tid == WW_NONE ? body->prefix->tid : event->tid);
    event->activity.bytes = event->activity.device = 0;
    return WW_LINE_EVENT;
}

static enum ww_outcome decode_blocked_reason(struct ww_body *body, struct ww_event *event)
{
    uint64_t tid;
    uint64_t io_wait;
    if (!leading(body, "pid=", &tid) ||
        (!keyed(body, "iowait=", &io_wait) && !keyed(body, "io_wait=", &io_wait)))
        return WW_LINE_DAMAGED;
    body->by_android = true;
    struct ww_line caller = ww_scan_last_field(body->text, "caller=");
    const char *end = caller.at;
    while (end && end < caller.end && *end != '+' && *end != ' ')
        end++;
    bool is_name = end && end > caller.at && !ww_is_digit(*caller.at);
    ww_event_set_blocked_reason(event, (int32_t)tid, io_wait,
                                is_name ? ww_body_name(body, caller.at, end) : 0);
    return WW_LINE_EVENT;
}

static enum ww_outcome decode_power(struct ww_body *body, struct ww_event *event)
{
    uint64_t state;
    uint64_t cpu;
    if (!leading(body, "state=", &state) || !keyed(body, "cpu_id=", &cpu))
        return WW_LINE_DAMAGED;
    if (named(body, "_idle"))
        ww_event_set_idle_state(event, (uint32_t)state, (uint32_t)cpu);
    else
        ww_event_set_frequency(event, (uint32_t)state, (uint32_t)cpu);
    return WW_LINE_EVENT;
}

static enum ww_outcome decode_binder(struct ww_body *body, struct ww_event *event)
{
    uint64_t id;
    uint64_t reply;
    uint64_t code;
    uint64_t flags;
    if (!leading(body, "transaction=", &id) && !leading(body, "debug_id=", &id))
        return WW_LINE_DAMAGED;
    body->by_android = true;
    if (named(body, "_received")) {
        ww_event_set_binder_receive(event, (uint32_t)id);
        return WW_LINE_EVENT;
    }
    if (!keyed(body, "reply=", &reply) || !keyed(body, "code=", &code) ||
        !keyed(body, "flags=", &flags))
        return WW_LINE_DAMAGED;
    ww_event_set_binder_send(event, (uint32_t)id, reply, (uint32_t)code, (uint32_t)flags);
    return WW_LINE_EVENT;
}

static enum ww_outcome decode_marker(struct ww_body *body, struct ww_event *event)
{
    if (ww_marker_decode(body->names, body->text.at, ww_line_length(body->text), event))
        return WW_LINE_EVENT;
    /* Old systrace ends its data with a made-up marker at time 0. */
    return event->time ? WW_LINE_SKIPPED : WW_LINE_IGNORED;
}

/* trace-cmd's name for a marker, whose text follows "FUNCTION: " or, raw, "ip=FUNCTION buf=". */
static enum ww_outcome decode_print(struct ww_body *body, struct ww_event *event)
{
    if (!ww_scan_past(&body->text, ww_line_take(&body->text, "ip=") ? " buf=" : ": "))
        return WW_LINE_SKIPPED;
    return decode_marker(body, event);
}

static const struct {
    const char *name;
    ww_body_decoder *decode;
} decoders[] = {
    {"sched_switch", ww_decode_switch},
    {"sched_waking", ww_decode_waking},
    {"sched_wakeup", ww_decode_wakeup},
    {"sched_wakeup_new", ww_decode_wakeup_new},
    {"sched_migrate_task", decode_migrate},
    {"sched_process_fork", decode_fork},
    {"sched_process_exec", decode_exec},
    {"sched_process_exit", decode_exit},
    {"sched_blocked_reason", decode_blocked_reason},
    {"task_newtask", decode_new_task},
    {"task_rename", decode_rename},
    {"irq_handler_entry", decode_irq},
    {"irq_handler_exit", decode_irq},
    {"softirq_entry", decode_softirq},
    {"softirq_exit", decode_softirq},
    {"local_timer_entry", decode_timer_vector},
    {"local_timer_exit", decode_timer_vector},
    {"block_rq_issue", decode_block},
    {"block_rq_complete", decode_block},
    {"page_fault_user", decode_fault},
    {"mark_victim", decode_victim},
    {"mm_vmscan_direct_reclaim_begin", decode_reclaim},
    {"mm_vmscan_direct_reclaim_end", decode_reclaim},
    {"mm_vmscan_memcg_reclaim_begin", decode_reclaim},
    {"mm_vmscan_memcg_reclaim_end", decode_reclaim},
    {"cpu_idle", decode_power},
    {"cpu_frequency", decode_power},
    {"binder_transaction", decode_binder},
    {"binder_transaction_received", decode_binder},
    {"print", decode_print},
};

ww_body_decoder *ww_body_decoder_for(struct ww_line event_name)
{
    for (size_t i = 0; i < WW_LENGTH(decoders); i++)
        if (ww_line_is(event_name, decoders[i].name))
            return decoders[i].decode;
    /* A marker goes by the function that wrote it: with a compiler's suffix, or as an address. */
    bool is_marker =
        ww_line_take(&event_name, "tracing_mark_write") || ww_line_take(&event_name, "0");
    return is_marker ? decode_marker : NULL;
}

ww_body_decoder *ww_counter_decoder_for(struct ww_line event_name)
{
    bool is_fault =
        ww_line_take(&event_name, "page-faults") || ww_line_take(&event_name, "faults") ||
        ww_line_take(&event_name, "minor-faults") || ww_line_take(&event_name, "major-faults");
    return is_fault ? decode_counted_fault : NULL;
}
