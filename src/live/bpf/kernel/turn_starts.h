/* For --labels: copies the first bytes of each request that is read, and of each call that is
 * written. The recorder makes a label of them, and writes only that. */
#ifndef WW_LIVE_BPF_KERNEL_TURN_STARTS_H
#define WW_LIVE_BPF_KERNEL_TURN_STARTS_H

#include "live/bpf/kernel/stacks.h"
#include "live/bpf/kernel/waits.h"

/* Where one end of a connection is in its turn. */
struct turn_place {
    __u32 offset; /* in the request or the answer; at its window if no more is wanted */
    __u8 is_call, is_answer;
    __u8 may_be_mysql;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1); /* the recorder sets it */
    __type(key, __u64);
    __type(value, struct turn_place);
} turn_places SEC(".maps");

struct user_buffer {
    __u64 address, size;
};

/* One of the buffers of the current system call; empty if there is no such. */
static __always_inline struct user_buffer buffer_of_call(__u32 index)
{
    struct call call = call_of(bpf_get_current_task_btf());
    struct user_buffer buffer = {call.arguments[1], call.arguments[2]};
    if (call.number == __NR_read || call.number == __NR_recvfrom || call.number == __NR_write ||
        call.number == __NR_sendto)
        return index ? (struct user_buffer){0} : buffer;
    if (call.number == __NR_recvmsg || call.number == __NR_sendmsg) /* msg_iov and msg_iovlen */
        bpf_probe_read_user(&buffer, sizeof buffer, (const void *)(buffer.address + 16));
    else if (call.number != __NR_readv && call.number != __NR_writev)
        return (struct user_buffer){0};
    if (index >= buffer.size)
        return (struct user_buffer){0};
    bpf_probe_read_user(&buffer, sizeof buffer,
                        (const void *)(buffer.address + index * sizeof buffer));
    return buffer;
}

/* TLS has no label. Of answers, only MySQL's to a preparation is needed, for the statement's id. */
static __always_inline bool is_worth_copying(struct turn_place *place, struct user_buffer buffer)
{
    enum { FIRST_TLS_RECORD = 0x14, LAST_TLS_RECORD = 0x17, PREPARED_SIZE = 12 };
    __u8 start[4] = {0};
    __u64 size = buffer.size < sizeof start ? buffer.size : sizeof start;
    bpf_probe_read_user(start, bounded(size - 1, sizeof start) + 1, (const void *)buffer.address);
    if (place->is_answer)
        return start[0] == PREPARED_SIZE || start[0] == PREPARED_SIZE + 1;
    place->may_be_mysql = !start[2] && !start[3];
    return start[0] < FIRST_TLS_RECORD || start[0] > LAST_TLS_RECORD || start[1] != 3 || !start[2];
}

/* `room` must be a constant power of two. */
static __always_inline bool copy_piece(struct ww_probe_cpu *cpu, __u64 key,
                                       const struct turn_place *place, struct user_buffer buffer,
                                       __u64 room)
{
    struct ww_probe_piece *record =
        reserve_at(cpu, WW_PROBE_PIECE, sizeof *record + room, bpf_ktime_get_ns());
    if (!record)
        return false;
    bool is_read = bpf_probe_read_user(record->bytes, bounded(buffer.size - 1, room) + 1,
                                       (const void *)buffer.address) == 0;
    record->header.number = is_read ? buffer.size : 0;
    record->key = key;
    record->offset = place->offset;
    record->is_answer = place->is_answer;
    submit(cpu, record);
    return is_read;
}

/* Copies what is wanted of one of the call's buffers. Returns how many of the `bytes` that are left
 * were in it, or 0 if the rest is not wanted. */
CHECKED_ONCE int copy_buffer(__u64 key, __u32 index, __u32 bytes)
{
    enum { SMALL = 128, MEDIUM = 512 };
    struct turn_place *place = bpf_map_lookup_elem(&turn_places, &key);
    struct ww_probe_cpu *cpu = this_cpu();
    if (!place || !cpu)
        return 0;
    struct user_buffer buffer = buffer_of_call(index);
    __u32 window = place->is_answer ? WW_ANSWER_WINDOW : WW_TURN_WINDOW;
    __u32 wanted = window - place->offset < bytes ? window - place->offset : bytes;
    buffer.size = buffer.size < wanted ? buffer.size : wanted;
    if (!buffer.size || (!place->offset && !is_worth_copying(place, buffer)))
        return 0;
    if (!is_emptier_than(4)) {
        count_drop(WW_DROP_LABEL);
        return 0;
    }
    if (!(buffer.size <= SMALL    ? copy_piece(cpu, key, place, buffer, SMALL)
          : buffer.size <= MEDIUM ? copy_piece(cpu, key, place, buffer, MEDIUM)
                                  : copy_piece(cpu, key, place, buffer, WW_TURN_WINDOW)))
        return 0;
    place->offset += buffer.size;
    return place->offset < window ? buffer.size : 0;
}

/* Call it before the transfer is recorded. */
CHECKED_ONCE int copy_turn_start(__u64 address, __u64 key, int writes, __u32 bytes)
{
    enum { MOST_BUFFERS = 8 };
    const struct sock *sock = (const void *)address;
    struct turn_place *place = bpf_map_lookup_elem(&turn_places, &key);
    if (!place) {
        struct turn_place first = {.is_call =
                                       is_unix(sock) ? unix_connected(sock) : tcp_connected(sock)};
        bpf_map_update_elem(&turn_places, &key, &first, BPF_ANY);
        if (!(place = bpf_map_lookup_elem(&turn_places, &key)))
            return 0;
    }
    bool is_answer = place->is_call != (writes != 0);
    if (is_answer != place->is_answer) {
        place->is_answer = is_answer;
        place->offset = is_answer && !place->may_be_mysql ? WW_TURN_WINDOW : 0;
    }
    if (place->offset >= WW_TURN_WINDOW)
        return 0;
    for (__u32 index = 0; index < MOST_BUFFERS && bytes; index++) {
        __u32 copied = copy_buffer(key, index, bytes);
        if (!copied)
            break;
        bytes -= copied;
    }
    if (bytes)
        place->offset = WW_TURN_WINDOW;
    return 0;
}

#endif
