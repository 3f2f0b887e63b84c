/* The events that whywait's own recorder adds to the kernel's, in the system "whywait".
 *
 * Objects, cgroups, frames, stacks and labels are defined once, under an id that the recorder
 * chose, and later events give that id. A definition stands before its first use in the file.
 * docs/record.md lists the fields. */
#ifndef WW_READ_TRACEPOINT_RECORDER_EVENTS_H
#define WW_READ_TRACEPOINT_RECORDER_EVENTS_H

#include "model/stream.h"
#include "model/tables.h"
#include "read/tracepoint/kinds.h"

#define WW_RECORDER_SYSTEM "whywait"

/* The index of the first field that the recorder adds to a wake-up. */
enum { WW_WAKE_DETAILS_FIELD = 4 };
/* The bits of sched_waking's added field "ends". */
enum { WW_ENDED_BY_SIGNAL = 1, WW_ENDED_BY_REPLY = 2, WW_ENDED_BY_PACKET = 4 };

/* What the recorder's ids stand for. Set the first group and zero the rest. */
struct ww_recorder_ids {
    struct ww_stacks *stacks; /* NULL if stacks are not wanted */
    struct ww_objects *objects;

    int32_t recorder_pid; /* 0 until the recorder has named itself */
    struct ww_map object_ids, cgroup_ids, stack_ids, label_ids, frame_indices;
    WW_VEC(struct ww_frame) frames;
};

void ww_recorder_ids_deinit(struct ww_recorder_ids *ids);

ww_tracepoint_decoder ww_on_recorder, ww_on_object, ww_on_cgroup, ww_on_frame, ww_on_frames,
    ww_on_placement, ww_on_process, ww_on_wait_site, ww_on_reply, ww_on_transfer, ww_on_transfers,
    ww_on_label, ww_on_sample, ww_on_throttle, ww_on_steal, ww_on_cpu_offline, ww_on_goroutine,
    ww_on_stretch, ww_on_dropped;

/* For a payload whose decoder is ww_on_transfers. Returns false if some of it is unreadable. */
bool ww_add_transfers(const struct ww_payload *payload, uint16_t cpu, struct ww_stream *stream);

/* What an id stands for in one of those maps; 0 if nothing. */
static inline uint32_t ww_recorder_id(const struct ww_map *ids, uint64_t id)
{
    return id ? (uint32_t)ww_map_get(ids, id) : 0;
}

#endif
