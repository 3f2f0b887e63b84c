/* Linux tracepoints in their binary form, as perf.data, trace.dat and the live rings hold them.
 * Every layout comes from the format text that the recording kernel gave. */
#ifndef WW_READ_TRACEPOINT_TRACEPOINT_H
#define WW_READ_TRACEPOINT_TRACEPOINT_H

#include "base/cursor.h"
#include "read/tracepoint/recorder_events.h"
#include "read/tracepoint/system_calls.h"
#include "read/tracepoint/task_state.h"

/* What a trace with sched_switch holds. */
enum {
    WW_SWITCH_RECORDS =
        WW_RECORDED_SWITCHES | WW_RECORDED_PREEMPTIONS | WW_RECORDED_WAIT_STATES | WW_RECORDED_IDLE
};

struct ww_field {
    uint16_t offset;
    uint16_t size; /* 0 if the format lacks the field; an array of no stated length has 0xffff */
                   /* WW_FIELD_TEXT is inline too, in a format that tells text from numbers. */
    enum { WW_FIELD_INLINE, WW_FIELD_TEXT, WW_FIELD_DATA_LOC, WW_FIELD_REL_LOC } storage;
};

struct ww_tracepoints;
struct ww_tracepoint;

/* A record's payload, whose fixed fields are known to lie inside it. */
struct ww_payload {
    struct ww_tracepoints *set;
    const struct ww_tracepoint *layout;
    const uint8_t *data;
    size_t size;
};

/* A kind of tracepoint, with the layout of one kernel. */
struct ww_tracepoint {
    ww_tracepoint_decoder *decode;
    const struct ww_tracepoint_kind *kind;
    size_t least_size;
    bool native; /* the numbers have 4 bytes, in the host's order, and the names have 16 */
    struct ww_field flags, pid;
    struct ww_field fields[WW_TRACEPOINT_FIELDS];
    struct ww_system_call call; /* that the tracepoint is named after, if any */
};

struct ww_tracepoints {
    struct ww_names *names;
    bool big_endian;
    struct ww_state_code states;
    /* While this is set, each decoded switch adds to it. */
    struct ww_state_evidence *evidence;
    /* Names the kernel function at an address, or gives 0. May be NULL. */
    ww_name (*function_at)(void *context, uint64_t address);
    void *context;
    struct ww_system_calls calls;
    struct ww_recorder_ids own;
    struct ww_map by_id;
    struct ww_arena arena;
};

void ww_tracepoints_init(struct ww_tracepoints *set, struct ww_names *names, bool big_endian);
void ww_tracepoints_deinit(struct ww_tracepoints *set);

/* Takes the text of one "format" file. That of a tracepoint the model has no use for is ignored. */
struct ww_error *ww_tracepoints_add_format(struct ww_tracepoints *set, const char *text,
                                           size_t size);

/* NULL for a tracepoint of no use. */
static inline const struct ww_tracepoint *ww_tracepoints_find(const struct ww_tracepoints *set,
                                                              uint64_t id)
{
    return (const struct ww_tracepoint *)(uintptr_t)ww_map_get(&set->by_id, id);
}

/* Finds a field in a NUL-ended format text, such as "commit" in header_page. */
struct ww_field ww_format_field(const char *format, const char *name);

/* Decodes a payload into an event that has its time and CPU. The actor becomes the payload's
 * common_pid. Returns false for a payload that is too short or says nothing of use. */
static inline bool ww_tracepoint_decode(struct ww_tracepoints *set,
                                        const struct ww_tracepoint *layout, const uint8_t *data,
                                        size_t size, struct ww_event *event)
{
    if (WW_UNLIKELY(size < layout->least_size))
        return false;
    event->tid = (int32_t)ww_load32(data + layout->pid.offset, set->big_endian);
    return layout->decode(&(struct ww_payload){set, layout, data, size}, event);
}

/* The identities of interrupts, also for the formats that decode the fields themselves. */
struct ww_interrupt_id ww_softirq(struct ww_names *names, uint32_t vector);
struct ww_interrupt_id ww_device_irq(const struct ww_names *names, uint32_t irq, ww_name name);
struct ww_interrupt_id ww_timer_vector(struct ww_names *names);

/* The WW_WAKE_ flags for a tracepoint's common_flags. */
static inline uint8_t ww_wake_context(unsigned common_flags)
{
    enum { HARD_IRQ = 0x08, SOFT_IRQ = 0x10, NMI = 0x40 };
    return WW_WAKE_CONTEXT_KNOWN |
           (common_flags & (HARD_IRQ | NMI) ? WW_WAKE_IN_HARD_INTERRUPT : 0) |
           (common_flags & SOFT_IRQ ? WW_WAKE_IN_SOFT_INTERRUPT : 0);
}

/* The id that pairs a block request's issue with its completion. */
static inline uint64_t ww_block_request_id(uint32_t device, uint64_t sector, uint64_t sectors)
{
    /* A flush has no sectors, and is issued at sector 0 but completed at sector -1. */
    return ww_hash_add(device, sectors || (sector && sector != UINT64_MAX) ? sector : UINT64_MAX);
}

#endif
