/* Switches, wake-ups and sites are most of any trace, so their decoders can be compiled into a
 * reader's loop, once for each class of layout. The file's own format always decides the class. */
#ifndef WW_READ_TRACEPOINT_FREQUENT_H
#define WW_READ_TRACEPOINT_FREQUENT_H

#include "read/tracepoint/payload.h"

/* GCC would work out the address of an array's item anew for each of its fields. */
#define WW_KEEP_IN_REGISTER(pointer) __asm__("" : "+r"(pointer))

enum ww_layout_class {
    WW_LAYOUT_ANY,
    WW_LAYOUT_NATIVE,    /* marked `native`, so that a field is a plain load */
    WW_LAYOUT_COMMONEST, /* and at the offsets below, as in mainline kernels of 64 bits */
};

/* In the order of the kinds' fields. A wake-up's last three are the recorder's. */
static const uint8_t ww_switch_offsets[] = {24, 56, 32, 8, 40, 28, 60};
static const uint8_t ww_wake_offsets[] = {24, 8, 28, 0, 36, 40, 44};
static const uint8_t ww_site_offsets[] = {8, 12, 16, 20, 24, 28, 32};

/* `offsets` is one of the above, in which 0 stands for any. */
static inline bool ww_has_commonest_offsets(const struct ww_tracepoint *layout,
                                            const uint8_t *offsets)
{
    bool is_kernels_wake =
        offsets == ww_wake_offsets && !layout->fields[WW_WAKE_DETAILS_FIELD].size;
    for (size_t i = 0; i < (is_kernels_wake ? WW_WAKE_DETAILS_FIELD : sizeof ww_site_offsets); i++)
        if ((offsets[i] && layout->fields[i].offset != offsets[i]) ||
            (layout->kind->fields[i].is_recorders && layout->fields[i].size != 4))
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

/* For a field of the recorder's, which older recordings may lack. */
WW_HOT uint64_t ww_added_at(const struct ww_payload *payload, const uint8_t *offsets, size_t index,
                            enum ww_layout_class class)
{
    return class == WW_LAYOUT_COMMONEST ? (uint32_t)ww_int_at(payload, offsets, index, class)
                                        : ww_payload_number(payload, index);
}

static __attribute__((cold, noinline, unused)) ww_name
ww_comm_of_new(struct ww_names *names, const uint8_t *comm, struct ww_comm_entry *entry)
{
    ww_name name = ww_names_add_comm(names, comm);
    *entry = (struct ww_comm_entry){.first = ww_load64(comm, ww_host_is_big_endian()),
                                    .second = ww_load64(comm + 8, ww_host_is_big_endian()),
                                    .name = name};
    return name;
}

/* The same as ww_names_add_comm. A thread keeps its name, so its id serves as the name's hash. */
WW_HOT ww_name ww_comm_of(struct ww_names *names, const uint8_t *comm, int64_t tid)
{
    struct ww_comm_entry *entry = &names->comms[(uint32_t)tid % WW_LENGTH(names->comms)];
    WW_KEEP_IN_REGISTER(entry);
    if (WW_UNLIKELY(entry->first != ww_load64(comm, ww_host_is_big_endian()) ||
                    entry->second != ww_load64(comm + 8, ww_host_is_big_endian())))
        return ww_comm_of_new(names, comm, entry);
    return entry->name;
}

/* `names` is the set's, which the caller can keep in a register. */
WW_HOT void ww_payload_to_switch(const struct ww_payload *payload, struct ww_names *names,
                                 struct ww_event *event, enum ww_layout_class class)
{
    const uint8_t *offsets = ww_switch_offsets;
    event->kind = WW_EVENT_SWITCH;
    event->tid = ww_int_at(payload, offsets, 0, class);
    int64_t next_tid = event->change.next_tid = ww_int_at(payload, offsets, 1, class);
    event->name = class ? ww_comm_of(names, ww_field_at(payload, offsets, 3, class), event->tid)
                        : ww_payload_name(payload, 3);
    event->change.next_name =
        class ? ww_comm_of(names, ww_field_at(payload, offsets, 4, class), next_tid)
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
    event->wake.name =
        class ? ww_comm_of(names, ww_field_at(payload, offsets, 1, class), event->wake.tid)
              : ww_payload_name(payload, 1);
    event->wake.priority = (int16_t)ww_int_at(payload, offsets, 2, class);
    /* Older kernels have a field "success" before this one, so its offset is never a constant. */
    event->wake.cpu = class || ww_payload_has(payload, 3)
                          ? ww_cpu_number((uint32_t)ww_int_at(
                                payload, NULL, 3, class ? WW_LAYOUT_NATIVE : WW_LAYOUT_ANY))
                          : WW_NO_CPU;
    if (!ww_payload_has(payload, WW_WAKE_DETAILS_FIELD))
        return;
    const struct ww_recorder_ids *own = &payload->set->own;
    uint64_t ends = ww_added_at(payload, offsets, 6, class);
    event->wake.object = ww_recorder_id(&own->object_ids, ww_added_at(payload, offsets, 4, class));
    event->stack = ww_recorder_id(&own->stack_ids, ww_added_at(payload, offsets, 5, class));
    event->wake.by_signal = ends & WW_ENDED_BY_SIGNAL;
    event->wake.by_reply = ends & WW_ENDED_BY_REPLY;
    event->wake.by_packet = ends & WW_ENDED_BY_PACKET;
}

/* The last field is 0 at a switch. In a listing it has WW_SITE_ bits, and the state above them. */
WW_HOT void ww_payload_to_site(const struct ww_payload *payload, struct ww_event *event,
                               enum ww_layout_class class)
{
    const uint8_t *offsets = ww_site_offsets;
    struct ww_tracepoints *set = payload->set;
    uint32_t call = (uint32_t)ww_added_at(payload, offsets, 0, class);
    uint32_t listing = (uint32_t)ww_added_at(payload, offsets, 6, class);
    event->kind = WW_EVENT_WAIT_SITE;
    event->flags = listing & (WW_SITE_LISTED | WW_SITE_ADDS);
    event->cpu = listing ? WW_NO_CPU : event->cpu;
    event->site.call = ww_system_call_name(&set->calls, set->names, call);
    event->site.object =
        ww_recorder_id(&set->own.object_ids, ww_added_at(payload, offsets, 1, class));
    event->site.holder = (int32_t)ww_added_at(payload, offsets, 2, class);
    event->stack = ww_recorder_id(&set->own.stack_ids, ww_added_at(payload, offsets, 3, class));
    event->site.stack_pointer = (uint32_t)ww_added_at(payload, offsets, 4, class);
    event->site.flags = (uint32_t)ww_added_at(payload, offsets, 5, class);
    event->site.state = (uint8_t)WW_MIN(listing >> 8, WW_UNKNOWN);
}

#endif
