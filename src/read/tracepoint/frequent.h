/* Switches and wake-ups are most of any trace, so their decoders can be compiled into a reader's
 * loop, once for each class of layout. The file's own format always decides the class. */
#ifndef WW_READ_TRACEPOINT_FREQUENT_H
#define WW_READ_TRACEPOINT_FREQUENT_H

#include "read/tracepoint/payload.h"

enum ww_layout_class {
    WW_LAYOUT_ANY,
    WW_LAYOUT_NATIVE,    /* marked `native`, so that a field is a plain load */
    WW_LAYOUT_COMMONEST, /* and at the offsets below, as in mainline kernels of 64 bits */
};

/* In the order of the kinds' fields. */
static const uint8_t ww_switch_offsets[] = {24, 56, 32, 8, 40, 28, 60};
static const uint8_t ww_wake_offsets[] = {24, 8, 28};

static inline bool ww_has_commonest_offsets(const struct ww_tracepoint *layout, bool is_switch)
{
    const uint8_t *offsets = is_switch ? ww_switch_offsets : ww_wake_offsets;
    for (size_t i = 0; i < (is_switch ? sizeof ww_switch_offsets : sizeof ww_wake_offsets); i++)
        if (layout->fields[i].offset != offsets[i])
            return false;
    return layout->native && layout->flags.offset == 2 && layout->pid.offset == 4;
}

WW_HOT const uint8_t *ww_field_at(const struct ww_payload *payload, const uint8_t *offsets,
                                  size_t index, enum ww_layout_class class)
{
    return payload->data +
           (class == WW_LAYOUT_COMMONEST ? offsets[index] : payload->layout->fields[index].offset);
}

WW_HOT int32_t ww_int_at(const struct ww_payload *payload, const uint8_t *offsets, size_t index,
                         enum ww_layout_class class)
{
    return class ? (int32_t)ww_load32(ww_field_at(payload, offsets, index, class),
                                      ww_host_is_big_endian())
                 : ww_payload_int(payload, index);
}

/* `names` is the set's, which the caller can keep in a register. */
WW_HOT void ww_payload_to_switch(const struct ww_payload *payload, struct ww_names *names,
                                 struct ww_event *event, enum ww_layout_class class)
{
    const uint8_t *offsets = ww_switch_offsets;
    event->kind = WW_EVENT_SWITCH;
    event->tid = ww_int_at(payload, offsets, 0, class);
    event->change.next_tid = ww_int_at(payload, offsets, 1, class);
    event->name = class ? ww_names_add_comm(names, ww_field_at(payload, offsets, 3, class))
                        : ww_payload_name(payload, 3);
    event->change.next_name =
        class ? ww_names_add_comm(names, ww_field_at(payload, offsets, 4, class))
              : ww_payload_name(payload, 4);
    event->change.priority = (int16_t)ww_int_at(payload, offsets, 5, class);
    event->change.next_priority = (int16_t)ww_int_at(payload, offsets, 6, class);
    event->change.reason = 0;
    ww_state_code_apply(&payload->set->states, (uint32_t)ww_int_at(payload, offsets, 2, class),
                        names, event);
}

WW_HOT void ww_payload_to_wake(const struct ww_payload *payload, struct ww_names *names,
                               struct ww_event *event, enum ww_layout_class class)
{
    const uint8_t *offsets = ww_wake_offsets;
    struct ww_field flags =
        class == WW_LAYOUT_COMMONEST ? (struct ww_field){.offset = 2} : payload->layout->flags;
    ww_event_make_wake(event);
    event->flags = class || flags.size == 1 ? ww_wake_context(payload->data[flags.offset]) : 0;
    event->wake.tid = ww_int_at(payload, offsets, 0, class);
    event->wake.name = class ? ww_names_add_comm(names, ww_field_at(payload, offsets, 1, class))
                             : ww_payload_name(payload, 1);
    event->wake.priority = (int16_t)ww_int_at(payload, offsets, 2, class);
    /* Older kernels have a field "success" before this one, so its offset is never a constant. */
    event->wake.cpu = class || ww_payload_has(payload, 3)
                          ? ww_cpu_number((uint32_t)ww_int_at(
                                payload, NULL, 3, class ? WW_LAYOUT_NATIVE : WW_LAYOUT_ANY))
                          : WW_NO_CPU;
}

#endif
