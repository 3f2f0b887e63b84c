/* The field "packed" of whywait_transfers, which holds many transfers of one CPU.
 *
 * Each is a byte with its kind and the bits below, and then varints: the nanoseconds since the one
 * before, or since the event's "since"; its flags and its pid and tid, where the bits say so; its
 * object; its bytes. */
#ifndef WW_READ_TRACEPOINT_PACKED_TRANSFERS_H
#define WW_READ_TRACEPOINT_PACKED_TRANSFERS_H

#include "base/error.h"
#include "base/varint.h"

enum { WW_PACKED_KIND = 0x3f, WW_PACKED_HAS_FLAGS = 0x40, WW_PACKED_HAS_ACTOR = 0x80 };
enum { WW_LONGEST_PACKED_TRANSFER = 1 + 6 * WW_LONGEST_VARINT };

/* Before the first, the time is "since" and the actor is 0. */
struct ww_packed_transfer {
    uint64_t time;
    uint32_t pid, tid;
    uint32_t object, bytes;
    uint8_t kind, flags;
};

/* Returns the end of what it wrote. */
WW_HOT char *ww_pack_transfer(char *to, struct ww_packed_transfer before,
                              struct ww_packed_transfer transfer)
{
    bool has_actor = transfer.tid != before.tid || transfer.pid != before.pid;
    *to++ = (char)(transfer.kind | (transfer.flags ? WW_PACKED_HAS_FLAGS : 0) |
                   (has_actor ? WW_PACKED_HAS_ACTOR : 0));
    to = ww_varint_put(to, transfer.time - before.time);
    if (transfer.flags)
        to = ww_varint_put(to, transfer.flags);
    if (has_actor)
        to = ww_varint_put(ww_varint_put(to, transfer.pid), transfer.tid);
    return ww_varint_put(ww_varint_put(to, transfer.object), transfer.bytes);
}

/* Replaces a transfer with the next. False at the end, and if the cursor fails. */
WW_HOT bool ww_unpack_transfer(struct ww_cursor *packed, struct ww_packed_transfer *transfer)
{
    if (packed->at == packed->end)
        return false;
    uint8_t head = *packed->at++;
    transfer->kind = head & WW_PACKED_KIND;
    transfer->time += ww_varint_take(packed);
    transfer->flags = head & WW_PACKED_HAS_FLAGS ? (uint8_t)ww_varint_take(packed) : 0;
    if (head & WW_PACKED_HAS_ACTOR) {
        transfer->pid = (uint32_t)ww_varint_take(packed);
        transfer->tid = (uint32_t)ww_varint_take(packed);
    }
    transfer->object = (uint32_t)ww_varint_take(packed);
    transfer->bytes = (uint32_t)ww_varint_take(packed);
    return !packed->failed;
}

#endif
