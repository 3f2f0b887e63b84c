/* CSwitch, its compact form, and ReadyThread. */
#include "read/etw/etw.h"

enum { TERMINATED = 4, WAITING = 5, GATE_WAIT = 8, AWAITING_SWAP = 9 };

/* By the kernel's numbers. Windows has no uninterruptible wait, so `blocked` stands for the waits
 * on memory and the kernel's own locks, which a thread does not choose. */
static const struct reason {
    const char *name;
    uint8_t state, flags;
} reasons[] = {
    {"Executive", WW_SLEEPING, 0},
    {"FreePage", WW_BLOCKED, 0},
    {"PageIn", WW_BLOCKED, WW_WAIT_FOR_IO},
    {"PoolAllocation", WW_BLOCKED, 0},
    {"DelayExecution", WW_SLEEPING, WW_WAIT_FOR_TIMER},
    {"Suspended", WW_STOPPED, 0},
    {"UserRequest", WW_SLEEPING, 0},
    {"WrExecutive", WW_SLEEPING, 0},
    {"WrFreePage", WW_SLEEPING, 0},
    {"WrPageIn", WW_BLOCKED, WW_WAIT_FOR_IO},
    {"WrPoolAllocation", WW_BLOCKED, 0},
    {"WrDelayExecution", WW_SLEEPING, WW_WAIT_FOR_TIMER},
    {"WrSuspended", WW_STOPPED, 0},
    {"WrUserRequest", WW_SLEEPING, 0},
    {"WrEventPair", WW_SLEEPING, 0},
    {"WrQueue", WW_SLEEPING, WW_WAIT_FOR_WORK},
    {"WrLpcReceive", WW_SLEEPING, WW_WAIT_FOR_WORK},
    {"WrLpcReply", WW_SLEEPING, 0},
    {"WrVirtualMemory", WW_SLEEPING, 0},
    {"WrPageOut", WW_BLOCKED, 0},
    {"WrRendezvous", WW_SLEEPING, 0},
    {"WrKeyedEvent", WW_SLEEPING, 0},
    {"WrTerminated", WW_SLEEPING, 0},
    {"WrProcessInSwap", WW_BLOCKED, 0},
    {"WrCpuRateControl", WW_PREEMPTED, 0},
    {"WrCalloutStack", WW_SLEEPING, 0},
    {"WrKernel", WW_SLEEPING, 0},
    {"WrResource", WW_BLOCKED, 0},
    {"WrPushLock", WW_BLOCKED, 0},
    {"WrMutex", WW_BLOCKED, 0},
    {"WrQuantumEnd", WW_SLEEPING, 0},
    {"WrDispatchInt", WW_SLEEPING, 0},
    {"WrPreempted", WW_SLEEPING, 0},
    {"WrYieldExecution", WW_SLEEPING, 0},
    {"WrFastMutex", WW_BLOCKED, 0},
    {"WrGuardedMutex", WW_BLOCKED, 0},
    {"WrRundown", WW_BLOCKED, 0},
    {"WrAlertByThreadId", WW_SLEEPING, 0},
    {"WrDeferredPreempt", WW_SLEEPING, 0},
    {"WrPhysicalFault", WW_BLOCKED, 0},
    {"WrIoRing", WW_SLEEPING, 0},
    {"WrMdlCache", WW_BLOCKED, 0},
    {"WrRcu", WW_BLOCKED, 0},
};

void ww_etw_name_reasons(struct ww_etw *etw)
{
    for (size_t i = 0; i < WW_ETW_REASONS; i++) {
        char number[32];
        snprintf(number, sizeof number, "reason %zu", i);
        etw->reasons[i] = ww_names_add_string(etw->source->names,
                                              i < WW_LENGTH(reasons) ? reasons[i].name : number);
    }
}

void ww_etw_end_batch(struct ww_etw *etw, uint16_t cpu, int64_t to, ww_etw_switch_sink *sink)
{
    struct ww_etw_cpu *state = ww_etw_cpu(etw, cpu);
    if (!state->has_pending)
        return;
    struct ww_etw_switch change = state->pending;
    state->has_pending = false;
    change.to = to;
    sink(etw, cpu, &change);
}

static void read_batch(struct ww_etw *etw, const struct ww_etw_record *record,
                       ww_etw_switch_sink *sink)
{
    enum { IDLE_SHORT, IDLE, LITE, FULL, TABLE = 16, RUNNING = 2 };
    struct ww_cursor rest = record->payload;
    uint64_t ticks = ww_cursor_u64(&rest);
    const uint8_t *tids = ww_cursor_take(&rest, 4 * TABLE);
    const uint8_t *priorities = ww_cursor_take(&rest, TABLE);
    while (tids && priorities && etw->timebase.denominator && ww_cursor_left(&rest)) {
        unsigned form = *rest.at & 3;
        uint32_t word = form == IDLE_SHORT ? ww_cursor_u16(&rest) : ww_cursor_u32(&rest);
        uint32_t detail = form == FULL ? ww_cursor_u32(&rest) : word >> 2;
        if (rest.failed)
            break;
        ticks += form == LITE ? word >> 15 : word >> 2;
        struct ww_etw_switch change = {
            ww_etw_time(etw, ticks), 0, WW_NONE, 0, WW_NO_PRIORITY, RUNNING, 0, 0, 0, 0};
        if (form >= LITE) {
            change.from = ww_load32(tids + 4 * (detail % TABLE), false);
            change.priority =
                (int16_t)(form == LITE ? priorities[detail % TABLE] + (detail >> 4 & 7)
                                       : detail >> 10 & 31);
            ww_etw_decode_state(etw, detail >> (form == LITE ? 7 : 4) & 63, &change);
        }
        ww_etw_end_batch(etw, record->cpu, change.from, sink);
        ww_etw_cpu(etw, record->cpu)->pending = change;
        ww_etw_cpu(etw, record->cpu)->has_pending = true;
    }
    etw->damaged += rest.failed || !etw->timebase.denominator;
}

void ww_etw_read_switches(struct ww_etw *etw, const struct ww_etw_record *record,
                          ww_etw_switch_sink *sink)
{
    const uint8_t *at = record->payload.at;
    if (WW_UNLIKELY(record->hook == WW_ETW_SWITCH_BATCH)) {
        read_batch(etw, record, sink);
        return;
    }
    if (WW_UNLIKELY(ww_cursor_left(&record->payload) < 16)) {
        etw->damaged++;
        return;
    }
    struct ww_etw_switch change = {.time = record->time,
                                   .to = ww_load32(at, false),
                                   .from = ww_load32(at + 4, false),
                                   .next_priority = at[8],
                                   .priority = at[9],
                                   .idle_state = record->version >= 2 ? at[10] : 0,
                                   .reason = at[12],
                                   .mode =
                                       at[13] & 1 ? WW_WAIT_IN_USER_MODE : WW_WAIT_IN_KERNEL_MODE,
                                   .state = at[14]};
    if (WW_UNLIKELY(etw->has_batches))
        ww_etw_end_batch(etw, record->cpu, change.from, sink);
    sink(etw, record->cpu, &change);
}

/* The switch that ends an idle period says which C-state that reached. */
static void add_idle_state(struct ww_etw *etw, uint16_t cpu, const struct ww_etw_switch *change,
                           int64_t since)
{
    struct ww_event event = ww_event_at(WW_EVENT_IDLE_STATE, WW_MAX(since, etw->floor), WW_NO_CPU);
    event.power.cpu = cpu;
    event.power.value = change->idle_state;
    ww_stream_add(etw->source->stream, &event);
    event.time = change->time;
    event.power.value = WW_NONE;
    ww_stream_add(etw->source->stream, &event);
}

/* A filtered trace misses switches between other threads, so nothing is known of those. */
static inline int64_t if_traced(const struct ww_etw *etw, int64_t tid)
{
    if (WW_UNLIKELY(tid == WW_ETW_WITHHELD_TID))
        return WW_NONE;
    return !etw->filtered || (tid > 0 && ww_map_get(&etw->threads, (uint64_t)tid)) ? tid : WW_NONE;
}

void ww_etw_add_switch(struct ww_etw *etw, uint16_t cpu, const struct ww_etw_switch *change)
{
    static const struct reason other = {NULL, WW_SLEEPING, 0};
    struct ww_etw_cpu *state = ww_etw_cpu(etw, cpu);
    if (!change->from && change->idle_state && state->idle_since && !etw->filtered)
        add_idle_state(etw, cpu, change, state->idle_since);
    state->idle_since = change->to ? 0 : change->time;
    const struct reason *reason =
        change->reason < WW_LENGTH(reasons) ? &reasons[change->reason] : &other;
    bool waits = change->state == WAITING || change->state == GATE_WAIT;
    struct ww_event *event = ww_stream_draft(etw->source->stream);
    ww_event_reset(event, WW_EVENT_SWITCH, change->time, cpu);
    event->tid = if_traced(etw, change->from);
    event->flags = waits ? reason->flags | change->mode : 0;
    event->change.next_tid = if_traced(etw, change->to);
    event->change.priority = change->priority;
    event->change.next_priority = change->next_priority;
    event->change.reason = change->reason < WW_ETW_REASONS ? etw->reasons[change->reason] : 0;
    event->change.state = waits                            ? reason->state
                          : change->state == TERMINATED    ? WW_EXITED
                          : change->state == AWAITING_SWAP ? WW_BLOCKED
                                                           : WW_PREEMPTED;
    /* Windows takes a thread's stack as it comes back, which shows where it had left. */
    if (WW_UNLIKELY(etw->marks.count) && change->from && change->state != TERMINATED)
        event->stack = ww_etw_stack_from(etw, change->from, change->time);
    if (WW_UNLIKELY(event->tid == WW_NONE || change->doubtful_code))
        event->change.state = WW_UNKNOWN;
    ww_stream_commit(etw->source->stream);
}

void ww_etw_add_ready(struct ww_etw *etw, const struct ww_etw_record *record)
{
    enum { FROM_DPC = 1 };
    if (ww_cursor_left(&record->payload) < 7) {
        etw->damaged++;
        return;
    }
    int64_t woken = ww_load32(record->payload.at, false);
    ww_name stack = etw->marks.count ? ww_etw_stack_from(etw, -1 - woken, record->time) : 0;
    struct ww_event *event = ww_event_reset(ww_stream_draft(etw->source->stream), WW_EVENT_WAKE,
                                            record->time, record->cpu);
    event->tid = if_traced(etw, record->tid);
    event->flags =
        WW_WAKE_CONTEXT_KNOWN | (record->payload.at[6] & FROM_DPC ? WW_WAKE_IN_SOFT_INTERRUPT : 0);
    event->stack = stack;
    event->wake.tid = if_traced(etw, woken);
    event->wake.cpu = WW_NO_CPU;
    event->wake.priority = WW_NO_PRIORITY;
    ww_stream_commit(etw->source->stream);
}
