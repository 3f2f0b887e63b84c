/* Switches and wake-ups are most of any trace, so their decoders can be compiled into a reader's
 * loop. `usual` is a constant: true for a layout so marked, where a field is a plain load. */
#ifndef WW_READ_TRACEPOINT_FREQUENT_H
#define WW_READ_TRACEPOINT_FREQUENT_H

#include "read/tracepoint/payload.h"

WW_HOT int32_t ww_int_at(const struct ww_payload *payload, size_t index, bool usual)
{
    return usual ? (int32_t)ww_load32(payload->data + payload->layout->fields[index].offset,
                                      ww_host_is_big_endian())
                 : ww_payload_int(payload, index);
}

WW_HOT ww_name ww_name_at(const struct ww_payload *payload, size_t index, bool usual)
{
    return usual ? ww_names_add_comm(payload->set->names,
                                     payload->data + payload->layout->fields[index].offset)
                 : ww_payload_name(payload, index);
}

WW_HOT bool ww_decode_switch(const struct ww_payload *payload, struct ww_event *event, bool usual)
{
    struct ww_tracepoints *set = payload->set;
    uint32_t state = (uint32_t)ww_int_at(payload, 2, usual);
    event->kind = WW_EVENT_SWITCH;
    event->tid = ww_int_at(payload, 0, usual);
    event->change.next_tid = ww_int_at(payload, 1, usual);
    event->name = ww_name_at(payload, 3, usual);
    event->change.next_name = ww_name_at(payload, 4, usual);
    event->change.priority = (int16_t)ww_int_at(payload, 5, usual);
    event->change.next_priority = (int16_t)ww_int_at(payload, 6, usual);
    event->change.reason = 0;
    ww_state_code_apply(&set->states, state, set->names, event);
    if (WW_UNLIKELY(set->evidence))
        ww_state_evidence_add(set->evidence, state, event->tid,
                              ww_names_text(set->names, event->name));
    return true;
}

WW_HOT bool ww_decode_wake(const struct ww_payload *payload, struct ww_event *event, bool usual)
{
    struct ww_field flags = payload->layout->flags;
    event->kind = WW_EVENT_WAKE;
    event->flags = usual || flags.size == 1 ? ww_wake_context(payload->data[flags.offset]) : 0;
    event->wake.tid = ww_int_at(payload, 0, usual);
    event->wake.name = ww_name_at(payload, 1, usual);
    event->wake.priority = (int16_t)ww_int_at(payload, 2, usual);
    event->wake.cpu = usual || ww_payload_has(payload, 3)
                          ? ww_cpu_number((uint32_t)ww_int_at(payload, 3, usual))
                          : WW_NO_CPU;
    return true;
}

#endif
