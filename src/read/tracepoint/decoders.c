/* The event that each tracepoint becomes. */
#include "read/tracepoint/decoders.h"

#include "read/tracepoint/frequent.h"
#include "read/tracepoint/marker.h"

bool ww_on_switch(const struct ww_payload *payload, struct ww_event *event)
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

bool ww_on_waking(const struct ww_payload *payload, struct ww_event *event)
{
    if (payload->layout->native)
        ww_payload_to_wake(payload, payload->set->names, event, WW_LAYOUT_NATIVE);
    else
        ww_payload_to_wake(payload, payload->set->names, event, WW_LAYOUT_ANY);
    return true;
}

bool ww_on_wait_site(const struct ww_payload *payload, struct ww_event *event)
{
    ww_payload_to_site(payload, event, WW_LAYOUT_ANY);
    return true;
}

bool ww_on_wakeup(const struct ww_payload *payload, struct ww_event *event)
{
    ww_on_waking(payload, event);
    event->flags |= WW_WAKE_LATE;
    return true;
}

bool ww_on_wakeup_new(const struct ww_payload *payload, struct ww_event *event)
{
    ww_on_waking(payload, event);
    event->flags |= WW_WAKE_NEW;
    return true;
}

bool ww_on_migrate(const struct ww_payload *payload, struct ww_event *event)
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

bool ww_on_fork(const struct ww_payload *payload, struct ww_event *event)
{
    return decode_task(payload, event, WW_EVENT_FORK);
}
bool ww_on_exit(const struct ww_payload *payload, struct ww_event *event)
{
    return decode_task(payload, event, WW_EVENT_EXITING);
}
bool ww_on_victim(const struct ww_payload *payload, struct ww_event *event)
{
    return decode_task(payload, event, WW_EVENT_KILL);
}

bool ww_on_rename(const struct ww_payload *payload, struct ww_event *event)
{
    decode_task(payload, event, WW_EVENT_DESCRIBE);
    const char *name = ww_names_text(payload->set->names, event->task.name);
    if (name && event->task.tid == event->pid)
        ww_names_hide_title(payload->set->names, name, strlen(name));
    /* Linux 6.14 dropped the pid, though one thread may still rename another. */
    return ww_payload_has(payload, 0);
}

bool ww_on_new_task(const struct ww_payload *payload, struct ww_event *event)
{
    enum { SHARES_PROCESS = 0x10000 };
    decode_task(payload, event, WW_EVENT_FORK);
    event->task.pid =
        ww_payload_number(payload, 2) & SHARES_PROCESS ? WW_PARENTS_PID : (int32_t)event->task.tid;
    return true;
}

bool ww_on_exec(const struct ww_payload *payload, struct ww_event *event)
{
    event->kind = WW_EVENT_EXEC;
    ww_event_set_task(event, ww_payload_int(payload, 0), ww_payload_int(payload, 0), 0);
    event->task.old_tid = ww_payload_int(payload, 1);
    return true;
}

static bool is_entry(const struct ww_payload *payload)
{
    const char *name = payload->layout->kind->name;
    return name[strlen(name) - 1] == 'y'; /* "_entry" or "_exit" */
}

static bool decode_interrupt(const struct ww_payload *payload, struct ww_event *event,
                             struct ww_interrupt_id id)
{
    event->kind = is_entry(payload) ? WW_EVENT_INTERRUPT_ENTER : WW_EVENT_INTERRUPT_EXIT;
    event->interrupt = id;
    return true;
}

bool ww_on_irq(const struct ww_payload *payload, struct ww_event *event)
{
    return decode_interrupt(payload, event,
                            ww_device_irq(payload->set->names, (uint32_t)ww_payload_int(payload, 0),
                                          ww_payload_name(payload, 1)));
}

bool ww_on_softirq(const struct ww_payload *payload, struct ww_event *event)
{
    return decode_interrupt(payload, event,
                            ww_softirq(payload->set->names, (uint32_t)ww_payload_int(payload, 0)));
}

bool ww_on_timer_vector(const struct ww_payload *payload, struct ww_event *event)
{
    return decode_interrupt(payload, event, ww_timer_vector(payload->set->names));
}

bool ww_on_hrtimer(const struct ww_payload *payload, struct ww_event *event)
{
    static const char label[WW_COMM_SIZE] = "hrtimer";
    return decode_interrupt(
        payload, event,
        (struct ww_interrupt_id){.number = WW_TIMER_CALLBACK,
                                 .name = ww_names_add_comm(payload->set->names, label),
                                 .source = WW_SOURCE_TIMER});
}

struct ww_interrupt_id ww_softirq(struct ww_names *names, uint32_t vector)
{
    static const char labels[][WW_COMM_SIZE] = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                                "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
    enum { TIMER = 1, NET_RX = 3, BLOCK = 4, HRTIMER = 8 };
    return (struct ww_interrupt_id){
        .number = vector,
        .soft = true,
        .name = vector < WW_LENGTH(labels) ? ww_names_add_comm(names, labels[vector]) : 0,
        .source = vector == TIMER || vector == HRTIMER ? WW_SOURCE_TIMER
                  : vector == BLOCK                    ? WW_SOURCE_DISK
                  : vector == NET_RX                   ? WW_SOURCE_NETWORK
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
    size_t letters = strnlen((const char *)rwbs.at, ww_cursor_left(&rwbs));
    /* A discard, and N for the likes of write-zeroes, name sectors and move no data. */
    bool moves_data = !memchr(rwbs.at, 'D', letters) && !memchr(rwbs.at, 'N', letters);
    event->kind = (uint8_t)kind;
    event->flags = memchr(rwbs.at, 'W', letters) ? WW_ACTIVITY_WRITE : 0;
    event->activity.kind = WW_ACTIVITY_IO;
    event->activity.device = (uint32_t)ww_payload_number(payload, 0);
    event->activity.id =
        ww_block_request_id(event->activity.device, ww_payload_number(payload, 1), sectors);
    event->activity.bytes = moves_data ? sectors * SECTOR_SIZE : 0;
    return true;
}

bool ww_on_submit(const struct ww_payload *payload, struct ww_event *event)
{
    decode_block(payload, event, WW_EVENT_ACTIVITY_SUBMIT);
    if (ww_payload_int(payload, 4) > 0) {
        event->flags |= WW_ACTIVITY_HAS_DIRTIER;
        event->activity.dirtier = ww_payload_int(payload, 4);
    }
    return true;
}

bool ww_on_insert(const struct ww_payload *payload, struct ww_event *event)
{
    ww_on_submit(payload, event);
    event->flags |= WW_ACTIVITY_MAY_BE_RELAYED;
    return true;
}

bool ww_on_issue(const struct ww_payload *payload, struct ww_event *event)
{
    return decode_block(payload, event, WW_EVENT_ACTIVITY_BEGIN);
}
bool ww_on_complete(const struct ww_payload *payload, struct ww_event *event)
{
    return decode_block(payload, event, WW_EVENT_ACTIVITY_END);
}

bool ww_on_fault(const struct ww_payload *payload, struct ww_event *event)
{
    (void)payload;
    ww_event_set_instant_fault(event);
    return true;
}

bool ww_on_reclaim(const struct ww_payload *payload, struct ww_event *event)
{
    event->kind = strstr(payload->layout->kind->name, "_begin") ? WW_EVENT_ACTIVITY_BEGIN
                                                                : WW_EVENT_ACTIVITY_END;
    event->activity.kind = WW_ACTIVITY_PRESSURE;
    event->activity.id = (uint64_t)event->tid;
    event->activity.bytes = event->activity.device = 0;
    return true;
}

bool ww_on_blocked_reason(const struct ww_payload *payload, struct ww_event *event)
{
    const struct ww_tracepoints *set = payload->set;
    ww_name function =
        payload->layout->fields[2].storage == WW_FIELD_TEXT ? ww_payload_name(payload, 2)
        : set->function_at ? set->function_at(set->context, ww_payload_number(payload, 2))
                           : 0;
    event->kind = WW_EVENT_WAIT_REASON;
    event->flags = ww_payload_number(payload, 1) ? WW_WAIT_FOR_IO : WW_WAIT_NOT_FOR_IO;
    ww_event_set_task(event, ww_payload_int(payload, 0), WW_NONE, function);
    return true;
}

static bool decode_power(const struct ww_payload *payload, struct ww_event *event,
                         enum ww_event_kind kind)
{
    uint32_t value = (uint32_t)ww_payload_number(payload, 0);
    event->kind = (uint8_t)kind;
    event->power.value = value == UINT32_MAX ? WW_NONE : (int64_t)value;
    event->power.cpu = ww_cpu_number((uint32_t)ww_payload_number(payload, 1));
    return true;
}

bool ww_on_frequency(const struct ww_payload *payload, struct ww_event *event)
{
    return decode_power(payload, event, WW_EVENT_FREQUENCY);
}

bool ww_on_idle_state(const struct ww_payload *payload, struct ww_event *event)
{
    return decode_power(payload, event, WW_EVENT_IDLE_STATE);
}

/* The last steps towards the state 0, which is offline, run on another CPU. */
bool ww_on_hotplug_step(const struct ww_payload *payload, struct ww_event *event)
{
    event->kind = WW_EVENT_CPU_OFFLINE;
    event->power.cpu = ww_cpu_number(ww_payload_number(payload, 0));
    return !ww_payload_number(payload, 1) && event->power.cpu != event->cpu;
}

bool ww_on_hotplug(const struct ww_payload *payload, struct ww_event *event)
{
    return ww_on_hotplug_step(payload, event) && !ww_payload_number(payload, 2);
}

static bool set_call(struct ww_event *event, struct ww_system_call call, uint64_t argument)
{
    event->kind = WW_EVENT_SYSTEM_CALL;
    event->system_call.name = call.name;
    event->system_call.argument = argument;
    event->system_call.argument_kind = call.argument_kind;
    return true;
}

bool ww_on_call(const struct ww_payload *payload, struct ww_event *event)
{
    enum { ARGUMENTS = 6 };
    struct ww_tracepoints *set = payload->set;
    struct ww_system_call call =
        ww_system_call_numbered(&set->calls, set->names, (uint32_t)ww_payload_int(payload, 0));
    struct ww_field arguments = payload->layout->fields[1];
    if (arguments.size == ARGUMENTS * sizeof(uint64_t))
        return set_call(event, call, ww_load64(payload->data + arguments.offset, set->big_endian));
    call.argument_kind =
        arguments.size == sizeof(uint64_t) ? call.argument_kind : WW_ARGUMENT_OTHER;
    return set_call(event, call, ww_payload_number(payload, 1));
}

/* Its fields are the names that the first argument may have. */
bool ww_on_named_call(const struct ww_payload *payload, struct ww_event *event)
{
    for (size_t i = 0; payload->layout->kind->fields[i].name; i++)
        if (ww_payload_has(payload, i))
            return set_call(event, payload->layout->call, ww_payload_number(payload, i));
    return set_call(event, (struct ww_system_call){.name = payload->layout->call.name}, 0);
}

bool ww_on_return(const struct ww_payload *payload, struct ww_event *event)
{
    (void)payload;
    return set_call(event, (struct ww_system_call){0}, 0);
}

bool ww_on_binder_send(const struct ww_payload *payload, struct ww_event *event)
{
    enum { ONE_WAY = 1 };
    event->kind = WW_EVENT_MESSAGE_SEND;
    event->message.id = (uint32_t)ww_payload_int(payload, 0);
    event->message.voucher = 0;
    event->message.code = (uint32_t)ww_payload_int(payload, 2);
    event->message.bits = (uint32_t)ww_payload_int(payload, 3);
    event->flags = ww_payload_int(payload, 1)      ? WW_MESSAGE_REPLY
                   : event->message.bits & ONE_WAY ? WW_MESSAGE_ONE_WAY
                                                   : 0;
    return true;
}

bool ww_on_binder_receive(const struct ww_payload *payload, struct ww_event *event)
{
    ww_on_binder_send(payload, event);
    event->kind = WW_EVENT_MESSAGE_RECEIVE;
    return true;
}

bool ww_on_marker(const struct ww_payload *payload, struct ww_event *event)
{
    size_t offset = payload->layout->fields[0].offset;
    return ww_marker_decode(payload->set->names, payload->data + offset, payload->size - offset,
                            event);
}

/* A stack belongs to the record before it, so only the reader can use it. */
bool ww_on_stack(const struct ww_payload *payload, struct ww_event *event)
{
    (void)payload, (void)event;
    return false;
}
