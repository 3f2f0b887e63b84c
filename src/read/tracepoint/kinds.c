/* The tracepoints that the model uses, and the event that each becomes. */
#include "read/tracepoint/android.h"
#include "read/tracepoint/frequent.h"
#include "read/tracepoint/marker.h"

static bool decode_switch(const struct ww_payload *payload, struct ww_event *event)
{
    struct ww_tracepoints *set = payload->set;
    if (payload->layout->native)
        ww_payload_to_switch(payload, set->names, event, WW_LAYOUT_NATIVE);
    else
        ww_payload_to_switch(payload, set->names, event, WW_LAYOUT_ANY);
    if (WW_UNLIKELY(set->evidence))
        ww_state_evidence_add(set->evidence, (uint32_t)ww_payload_int(payload, 2), event->tid,
                              ww_names_text(set->names, event->name));
    return true;
}

static bool decode_waking(const struct ww_payload *payload, struct ww_event *event)
{
    if (payload->layout->native)
        ww_payload_to_wake(payload, payload->set->names, event, WW_LAYOUT_NATIVE);
    else
        ww_payload_to_wake(payload, payload->set->names, event, WW_LAYOUT_ANY);
    return true;
}

static bool decode_wakeup(const struct ww_payload *payload, struct ww_event *event)
{
    decode_waking(payload, event);
    event->flags |= WW_WAKE_LATE;
    return true;
}

static bool decode_wakeup_new(const struct ww_payload *payload, struct ww_event *event)
{
    decode_waking(payload, event);
    event->flags |= WW_WAKE_NEW;
    return true;
}

static bool decode_migrate(const struct ww_payload *payload, struct ww_event *event)
{
    event->kind = WW_EVENT_MIGRATE;
    event->migrate.tid = ww_payload_int(payload, 0);
    event->migrate.from = ww_cpu_number(ww_payload_number(payload, 1));
    event->migrate.to = ww_cpu_number(ww_payload_number(payload, 2));
    return true;
}

/* For the tracepoints whose first fields are a tid and its name. */
static bool decode_task(const struct ww_payload *payload, struct ww_event *event,
                        enum ww_event_kind kind)
{
    event->kind = (uint8_t)kind;
    ww_event_set_task(event, ww_payload_int(payload, 0), WW_NONE, ww_payload_name(payload, 1));
    return true;
}

static bool decode_fork(const struct ww_payload *payload, struct ww_event *event)
{
    return decode_task(payload, event, WW_EVENT_FORK);
}
static bool decode_exit(const struct ww_payload *payload, struct ww_event *event)
{
    return decode_task(payload, event, WW_EVENT_EXITING);
}
static bool decode_victim(const struct ww_payload *payload, struct ww_event *event)
{
    return decode_task(payload, event, WW_EVENT_KILL);
}

static bool decode_rename(const struct ww_payload *payload, struct ww_event *event)
{
    decode_task(payload, event, WW_EVENT_DESCRIBE);
    /* Linux 6.14 dropped the pid, though one thread may still rename another. */
    return ww_payload_has(payload, 0);
}

static bool decode_new_task(const struct ww_payload *payload, struct ww_event *event)
{
    enum { SHARES_PROCESS = 0x10000 };
    decode_task(payload, event, WW_EVENT_FORK);
    event->task.pid =
        ww_payload_number(payload, 2) & SHARES_PROCESS ? WW_PARENTS_PID : (int32_t)event->task.tid;
    return true;
}

static bool decode_exec(const struct ww_payload *payload, struct ww_event *event)
{
    event->kind = WW_EVENT_EXEC;
    ww_event_set_task(event, ww_payload_int(payload, 0), ww_payload_int(payload, 0), 0);
    event->task.old_tid = ww_payload_int(payload, 1);
    return true;
}

static bool is_entry(const struct ww_payload *payload)
{
    return payload->layout->kind->recorded; /* an exit alone records nothing */
}

static bool decode_interrupt(const struct ww_payload *payload, struct ww_event *event,
                             struct ww_interrupt_id id)
{
    event->kind = is_entry(payload) ? WW_EVENT_INTERRUPT_ENTER : WW_EVENT_INTERRUPT_EXIT;
    event->interrupt = id;
    return true;
}

static bool decode_irq(const struct ww_payload *payload, struct ww_event *event)
{
    return decode_interrupt(payload, event,
                            ww_device_irq(payload->set->names, (uint32_t)ww_payload_int(payload, 0),
                                          ww_payload_name(payload, 1)));
}

static bool decode_softirq(const struct ww_payload *payload, struct ww_event *event)
{
    return decode_interrupt(payload, event,
                            ww_softirq(payload->set->names, (uint32_t)ww_payload_int(payload, 0)));
}

static bool decode_timer_vector(const struct ww_payload *payload, struct ww_event *event)
{
    return decode_interrupt(payload, event, ww_timer_vector(payload->set->names));
}

struct ww_interrupt_id ww_softirq(struct ww_names *names, uint32_t vector)
{
    static const char labels[][WW_COMM_SIZE] = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                                "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
    enum { TIMER = 1, BLOCK = 4, HRTIMER = 8 };
    return (struct ww_interrupt_id){
        .number = vector,
        .soft = true,
        .name = vector < WW_LENGTH(labels) ? ww_names_add_comm(names, labels[vector]) : 0,
        .source = vector == TIMER || vector == HRTIMER ? WW_SOURCE_TIMER
                  : vector == BLOCK                    ? WW_SOURCE_DISK
                                                       : WW_SOURCE_OTHER};
}

struct ww_interrupt_id ww_timer_vector(struct ww_names *names)
{
    static const char label[WW_COMM_SIZE] = "local_timer";
    enum { PAST_DEVICE_IRQS = 0x7fff0000 };
    return (struct ww_interrupt_id){.number = PAST_DEVICE_IRQS,
                                    .name = ww_names_add_comm(names, label),
                                    .source = WW_SOURCE_TIMER};
}

struct ww_interrupt_id ww_device_irq(const struct ww_names *names, uint32_t irq, ww_name name)
{
    /* Arm's tick is a device interrupt: "arch_timer", "arch_mem_timer", "riscv-timer" elsewhere. */
    bool is_timer = name && strstr(ww_names_text(names, name), "timer");
    return (struct ww_interrupt_id){
        .number = irq, .name = name, .source = is_timer ? WW_SOURCE_TIMER : WW_SOURCE_OTHER};
}

static bool decode_block(const struct ww_payload *payload, struct ww_event *event,
                         enum ww_event_kind kind)
{
    enum { SECTOR_SIZE = 512 };
    uint64_t sectors = ww_payload_number(payload, 2);
    struct ww_cursor rwbs = ww_payload_text(payload, 3);
    event->kind = (uint8_t)kind;
    event->flags = memchr(rwbs.at, 'W', strnlen((const char *)rwbs.at, ww_cursor_left(&rwbs)))
                       ? WW_ACTIVITY_WRITE
                       : 0;
    event->activity.kind = WW_ACTIVITY_IO;
    event->activity.device = (uint32_t)ww_payload_number(payload, 0);
    event->activity.id =
        ww_block_request_id(event->activity.device, ww_payload_number(payload, 1), sectors);
    event->activity.bytes = sectors * SECTOR_SIZE;
    return true;
}

static bool decode_issue(const struct ww_payload *payload, struct ww_event *event)
{
    return decode_block(payload, event, WW_EVENT_ACTIVITY_BEGIN);
}
static bool decode_complete(const struct ww_payload *payload, struct ww_event *event)
{
    return decode_block(payload, event, WW_EVENT_ACTIVITY_END);
}

static bool decode_fault(const struct ww_payload *payload, struct ww_event *event)
{
    (void)payload;
    ww_event_set_instant_fault(event);
    return true;
}

static bool decode_reclaim(const struct ww_payload *payload, struct ww_event *event)
{
    event->kind = strstr(payload->layout->kind->name, "_begin") ? WW_EVENT_ACTIVITY_BEGIN
                                                                : WW_EVENT_ACTIVITY_END;
    event->activity.kind = WW_ACTIVITY_PRESSURE;
    event->activity.id = (uint64_t)event->tid;
    event->activity.bytes = event->activity.device = 0;
    return true;
}

static bool decode_blocked_reason(const struct ww_payload *payload, struct ww_event *event)
{
    const struct ww_tracepoints *set = payload->set;
    ww_name function =
        set->function_at ? set->function_at(set->context, ww_payload_number(payload, 2)) : 0;
    ww_event_set_blocked_reason(event, ww_payload_int(payload, 0), ww_payload_number(payload, 1),
                                function);
    return true;
}

static bool decode_frequency(const struct ww_payload *payload, struct ww_event *event)
{
    ww_event_set_frequency(event, ww_payload_int(payload, 0), ww_payload_int(payload, 1));
    return true;
}

static bool decode_idle_state(const struct ww_payload *payload, struct ww_event *event)
{
    ww_event_set_idle_state(event, ww_payload_int(payload, 0), ww_payload_int(payload, 1));
    return true;
}

static bool decode_binder_send(const struct ww_payload *payload, struct ww_event *event)
{
    ww_event_set_binder_send(event, ww_payload_int(payload, 0), ww_payload_int(payload, 1),
                             ww_payload_int(payload, 2), ww_payload_int(payload, 3));
    return true;
}

static bool decode_binder_receive(const struct ww_payload *payload, struct ww_event *event)
{
    ww_event_set_binder_receive(event, ww_payload_int(payload, 0));
    return true;
}

static bool decode_marker(const struct ww_payload *payload, struct ww_event *event)
{
    size_t offset = payload->layout->fields[0].offset;
    return ww_marker_decode(payload->set->names, payload->data + offset, payload->size - offset,
                            event);
}

/* A stack belongs to the record before it, so only the reader can use it. */
static bool decode_stack(const struct ww_payload *payload, struct ww_event *event)
{
    (void)payload, (void)event;
    return false;
}

static const struct ww_tracepoint_kind kinds[] = {
    {"sched_switch",
     decode_switch,
     WW_SWITCH_RECORDS,
     7,
     {"prev_pid", "next_pid", "prev_state", "prev_comm", "next_comm", "prev_prio", "next_prio"}},
    {"sched_waking", decode_waking, WW_RECORDED_WAKEUPS, 3, {"pid", "comm", "prio", "target_cpu"}},
    {"sched_wakeup", decode_wakeup, WW_RECORDED_WAKEUPS, 3, {"pid", "comm", "prio", "target_cpu"}},
    {"sched_wakeup_new", decode_wakeup_new, 0, 3, {"pid", "comm", "prio", "target_cpu"}},
    {"sched_migrate_task",
     decode_migrate,
     WW_RECORDED_MIGRATIONS,
     3,
     {"pid", "orig_cpu", "dest_cpu"}},
    {"sched_process_fork", decode_fork, 0, 1, {"child_pid", "child_comm"}},
    {"sched_process_exec", decode_exec, 0, 1, {"pid", "old_pid"}},
    {"sched_process_exit", decode_exit, 0, 1, {"pid", "comm"}},
    {"task_newtask", decode_new_task, 0, 3, {"pid", "comm", "clone_flags"}},
    {"task_rename", decode_rename, 0, 0, {"pid", "newcomm"}},
    {"irq_handler_entry", decode_irq, WW_RECORDED_INTERRUPTS, 1, {"irq", "name"}},
    {"irq_handler_exit", decode_irq, 0, 1, {"irq"}},
    {"softirq_entry", decode_softirq, WW_RECORDED_INTERRUPTS, 1, {"vec"}},
    {"softirq_exit", decode_softirq, 0, 1, {"vec"}},
    {"local_timer_entry", decode_timer_vector, WW_RECORDED_INTERRUPTS, 0, {NULL}},
    {"local_timer_exit", decode_timer_vector, 0, 0, {NULL}},
    {"block_rq_issue", decode_issue, WW_RECORDED_IO, 3, {"dev", "sector", "nr_sector", "rwbs"}},
    {"block_rq_complete", decode_complete, 0, 3, {"dev", "sector", "nr_sector", "rwbs"}},
    {"page_fault_user", decode_fault, WW_RECORDED_FAULTS, 0, {NULL}},
    {"mark_victim", decode_victim, WW_RECORDED_KILLS, 1, {"pid", "comm"}},
    {"mm_vmscan_direct_reclaim_begin", decode_reclaim, WW_RECORDED_MEMORY_PRESSURE, 0, {NULL}},
    {"mm_vmscan_direct_reclaim_end", decode_reclaim, 0, 0, {NULL}},
    {"mm_vmscan_memcg_reclaim_begin", decode_reclaim, WW_RECORDED_MEMORY_PRESSURE, 0, {NULL}},
    {"mm_vmscan_memcg_reclaim_end", decode_reclaim, 0, 0, {NULL}},
    {"lowmemory_kill", decode_victim, WW_RECORDED_KILLS, 1, {"pid", "comm"}},
    {"sched_blocked_reason", decode_blocked_reason, 0, 1, {"pid", "io_wait", "caller"}},
    {"cpu_frequency", decode_frequency, WW_RECORDED_FREQUENCY, 2, {"state", "cpu_id"}},
    {"cpu_idle", decode_idle_state, WW_RECORDED_IDLE_STATES, 2, {"state", "cpu_id"}},
    {"binder_transaction",
     decode_binder_send,
     WW_RECORDED_MESSAGES,
     1,
     {"debug_id", "reply", "code", "flags"}},
    {"binder_transaction_received", decode_binder_receive, 0, 1, {"debug_id"}},
    {"print", decode_marker, 0, 1, {"buf"}},
    {"kernel_stack", decode_stack, WW_RECORDED_STACKS, 1, {"caller"}},
};
_Static_assert(WW_LENGTH(kinds) <= WW_TRACEPOINT_KINDS, "kinds are numbered for bit masks");

unsigned ww_tracepoint_kind_number(const struct ww_tracepoint_kind *kind)
{
    return (unsigned)(kind - kinds);
}

const struct ww_tracepoint_kind *ww_tracepoint_kind_named(const char *name, size_t length)
{
    for (size_t i = 0; i < WW_LENGTH(kinds); i++)
        if (strlen(kinds[i].name) == length && memcmp(kinds[i].name, name, length) == 0)
            return &kinds[i];
    return NULL;
}
