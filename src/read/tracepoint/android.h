/* The events of binder, power management and sched_blocked_reason, from their fields, whichever
 * format held those. Each function fills an event whose time, CPU and actor are set. */
#ifndef WW_READ_TRACEPOINT_ANDROID_H
#define WW_READ_TRACEPOINT_ANDROID_H

#include "model/event.h"

/* binder_transaction. `id` is its debug_id, printed as "transaction". */
static inline void ww_event_set_binder_send(struct ww_event *event, uint32_t id, bool reply,
                                            uint32_t code, uint32_t flags)
{
    enum { ONE_WAY = 1 };
    event->kind = WW_EVENT_MESSAGE_SEND;
    event->flags = reply ? WW_MESSAGE_REPLY : flags & ONE_WAY ? WW_MESSAGE_ONE_WAY : 0;
    event->message.id = id;
    event->message.voucher = 0;
    event->message.code = code;
    event->message.bits = flags;
}

/* binder_transaction_received. */
static inline void ww_event_set_binder_receive(struct ww_event *event, uint32_t id)
{
    ww_event_set_binder_send(event, id, false, 0, 0);
    event->kind = WW_EVENT_MESSAGE_RECEIVE;
}

/* cpu_frequency. */
static inline void ww_event_set_frequency(struct ww_event *event, uint32_t khz, uint32_t cpu)
{
    event->kind = WW_EVENT_FREQUENCY;
    event->power.value = khz;
    event->power.cpu = ww_cpu_number(cpu);
}

/* cpu_idle, whose state is UINT32_MAX on leaving. */
static inline void ww_event_set_idle_state(struct ww_event *event, uint32_t state, uint32_t cpu)
{
    event->kind = WW_EVENT_IDLE_STATE;
    event->power.value = state == UINT32_MAX ? WW_NONE : (int64_t)state;
    event->power.cpu = ww_cpu_number(cpu);
}

/* sched_blocked_reason. `function` has no "+0x18/0x24", and is 0 where only an address is known. */
static inline void ww_event_set_blocked_reason(struct ww_event *event, int32_t tid, bool io_wait,
                                               ww_name function)
{
    event->kind = WW_EVENT_WAIT_REASON;
    event->flags = io_wait ? WW_WAIT_FOR_IO : 0;
    ww_event_set_task(event, tid, WW_NONE, function);
}

#endif
