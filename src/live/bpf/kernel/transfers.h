/* The reads, writes and arrivals on TCP and Unix connections. */
#ifndef WW_LIVE_BPF_KERNEL_TRANSFERS_H
#define WW_LIVE_BPF_KERNEL_TRANSFERS_H

#include "live/bpf/kernel/batches.h"
#include "live/bpf/kernel/deliveries.h"
#include "live/bpf/kernel/turn_starts.h"
#include "model/transfer.h"

/* A tracepoint's socket has a type that the kernel knows, and then a read is a plain load. One that
 * was found by its descriptor has none. `is_typed` must be a constant. */
#define FIELD(is_typed, pointer, ...) \
    ((is_typed) ? (pointer)->__VA_ARGS__ : BPF_CORE_READ(pointer, __VA_ARGS__))

enum { MSG_PEEK = 2, MSG_ERRQUEUE = 0x2000 };

static __always_inline int record_transfer(struct ww_probe_cpu *cpu, __u64 key,
                                           enum ww_transfer_kind kind, __u32 bytes, __u32 flags)
{
    __u64 now = bpf_ktime_get_ns();
    if (kind != WW_TRANSFER_READ && kind != WW_TRANSFER_WRITE)
        reveal_delivery_if_long(cpu, now);
    /* A label is made of the pieces just before its transfer, and a packet's fact is rare. */
    bool may_wait = !options.labels && kind <= WW_TRANSFER_CLOSED;
    if (!key || (may_wait && add_to_batch(cpu, now, key, bytes, kind, flags)))
        return 0;
    struct ww_probe_transfer *record = reserve_at(cpu, WW_PROBE_TRANSFER, sizeof *record, now);
    if (!record)
        return 0;
    record->header.number = bytes;
    record->key = key;
    record->kind = kind;
    record->flags = flags;
    submit(cpu, record);
    return 0;
}

enum { NO_SOCKETS_KEY = 2 }; /* those of sockets are odd */

struct packet_budget {
    __u32 period, used;
};
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, WW_TRANSFER_KIND_COUNT);
    __type(key, __u32);
    __type(value, struct packet_budget);
} packet_budgets SEC(".maps");

/* Bounds each kind to about 1,000 a second on a CPU, so that a flood pushes nothing else out. */
static __always_inline bool may_record_packet(enum ww_transfer_kind kind)
{
    enum { PERIOD_BITS = 28, MOST_IN_PERIOD = 256 };
    struct packet_budget *budget = entry_of(&packet_budgets, kind);
    __u32 period = bpf_ktime_get_ns() >> PERIOD_BITS;
    if (!budget)
        return false;
    if (budget->period != period)
        *budget = (struct packet_budget){period, 0};
    if (budget->used++ < MOST_IN_PERIOD)
        return true;
    count_drop(WW_DROP_PACKET_FACT);
    return false;
}

CHECKED_ONCE int describe_connection(__u64 sock, struct key_result *result)
{
    struct ww_probe_cpu *cpu = this_cpu();
    if (cpu && result)
        result->key = describe_socket(cpu, (const void *)sock);
    return 0;
}

/* Returns `key` once the socket is described under it, or 0. */
static __always_inline __u64 described_key(const struct ww_probe_cpu *cpu, const struct sock *sock,
                                           __u64 key)
{
    struct key_result result = {key};
    if (!is_described(cpu, key))
        describe_connection(as_number(sock), &result);
    return result.key;
}

/* TLS's handshake and PostgreSQL's log-in have turns of their own, which are no requests. */
static __always_inline __u32 flags_of_early_read(void)
{
    enum {
        CIPHER_RECORD = 0x14,
        HANDSHAKE_RECORD = 0x16,
        MAJOR_VERSION = 3,
        ASKS_FOR_ENCRYPTION = 0x04d2
    };
    __u8 start[8] = {0};
    bpf_probe_read_user(start, sizeof start, (const void *)buffer_of_call(0).address);
    if (start[0] == HANDSHAKE_RECORD && start[1] == MAJOR_VERSION)
        return WW_TRANSFER_HANDSHAKE;
    if (start[0] == CIPHER_RECORD && start[6] == HANDSHAKE_RECORD && start[7] == MAJOR_VERSION)
        return WW_TRANSFER_HELLO_AGAIN;
    __u32 version = (__u32)start[4] << 8 | start[5];
    bool starts_up =
        !start[0] && !start[1] && (version == MAJOR_VERSION || version == ASKS_FOR_ENCRYPTION);
    return starts_up || (start[0] == 'p' && !start[1] && !start[2]) ? WW_TRANSFER_LOG_IN : 0;
}

static __always_inline int note_tcp_transfer(struct ww_probe_cpu *cpu, struct sock *sock,
                                             bool is_typed, bool writes, __u32 bytes)
{
    enum { SEGMENTS_OF_HANDSHAKE = 8 };
    const struct tcp_sock *tcp = is_typed ? tcp_of(sock) : (void *)sock;
    if (!tcp || (!is_typed && BPF_CORE_READ(sock, sk_protocol) != PROTOCOL_TCP))
        return 0;
    __u64 key = key_of_tcp(FIELD(is_typed, sock, __sk_common.skc_hash),
                           FIELD(is_typed, sock, __sk_common.skc_dport),
                           FIELD(is_typed, tcp, inet_conn.icsk_inet.inet_sport));
    __u32 flags = 0;
    if (writes && FIELD(is_typed, sock, sk_receive_queue.qlen) &&
        FIELD(is_typed, sock, __sk_common.skc_state) == TCP_ESTABLISHED)
        flags = WW_TRANSFER_HAS_UNREAD;
    if (!writes && FIELD(is_typed, tcp, data_segs_in) <= SEGMENTS_OF_HANDSHAKE)
        flags = flags_of_early_read();
    key = described_key(cpu, sock, key);
    if (options.labels && key)
        copy_turn_start(as_number(sock), key, writes, bytes);
    return record_transfer(cpu, key, writes ? WW_TRANSFER_WRITE : WW_TRANSFER_READ, bytes, flags);
}

/* The two ends of a pair have no address, and neither is a server. */
CHECKED_ONCE int note_unix_transfer(__u64 address, int writes, __u32 bytes)
{
    const struct unix_sock *near = (const void *)address;
    const struct sock *sock = (const void *)address;
    const struct sock *peer = BPF_CORE_READ(near, peer);
    struct ww_probe_cpu *cpu = this_cpu();
    if (!cpu || !(BPF_CORE_READ(near, addr) || BPF_CORE_READ((const struct unix_sock *)peer, addr)))
        return 0;
    __u32 flags = 0;
    if (writes) {
        __u32 pieces = BPF_CORE_READ(peer, sk_receive_queue.qlen);
        flags = (pieces > 1 ? WW_TRANSFER_PEER_HAS_MORE
                 : pieces   ? WW_TRANSFER_PEER_HAS_ONE
                            : 0) |
                (BPF_CORE_READ(sock, sk_receive_queue.qlen) ? WW_TRANSFER_HAS_UNREAD : 0);
    }
    struct key_result described = {0};
    describe_connection(address, &described);
    if (options.labels && described.key)
        copy_turn_start(address, described.key, writes, bytes);
    return record_transfer(cpu, described.key, writes ? WW_TRANSFER_WRITE : WW_TRANSFER_READ, bytes,
                           flags);
}

/* `result` is the call's, and `flags` are the MSG_ ones. */
static __always_inline int note_transfer(struct sock *sock, bool is_typed, bool writes,
                                         __s32 result, __u32 flags)
{
    struct ww_probe_cpu *cpu = this_cpu();
    if (!cpu)
        return 0;
    cpu->follows_interrupt = false;
    if (result <= 0 || (!writes && flags & (MSG_PEEK | MSG_ERRQUEUE)) ||
        FIELD(is_typed, sock, sk_type) != SOCK_STREAM)
        return 0;
    __u16 family = FIELD(is_typed, sock, __sk_common.skc_family);
    if (family == AF_INET || family == AF_INET6)
        return note_tcp_transfer(cpu, sock, is_typed, writes, result);
    return family == AF_UNIX && bpf_core_type_exists(struct unix_sock)
               ? note_unix_transfer(as_number(sock), writes, result)
               : 0;
}

SEC("tp_btf/sock_recv_length")
int on_read(__u64 *context)
{
    return note_transfer((void *)context[0], true, false, (__s32)context[1], context[2]);
}

SEC("tp_btf/sock_send_length")
int on_write(__u64 *context)
{
    return note_transfer((void *)context[0], true, true, (__s32)context[1], 0);
}

/* Stands in for those two before Linux 6.3, at a small cost to every system call. */
SEC("raw_tp/sys_exit")
int on_return(const __u64 *context)
{
    if ((__s64)context[1] <= 0)
        return 0;
    struct call call = call_of(bpf_get_current_task_btf());
    __u8 class = class_of(call.number);
    bool writes = class == WW_CALL_WRITE || class == WW_CALL_SENDFILE;
    __u64 file = writes || class == WW_CALL_READ ? file_at(call.arguments[0]) : 0;
    if (!file || type_of(file) != TYPE_SOCKET)
        return 0;
    __u32 flags = call.number == __NR_recvfrom  ? call.arguments[3]
                  : call.number == __NR_recvmsg ? call.arguments[2]
                                                : 0;
    return note_transfer(sock_of(file), false, writes, (__s32)context[1], flags);
}

/* A TCP segment is about to be taken in. It counts if it has data, and is the next to be read. */
SEC("tp_btf/tcp_probe")
int on_segment(__u64 *context)
{
    enum { FIN = 1 };
    struct sock *sock = (void *)context[0];
    const struct sk_buff *segment = (const void *)context[1];
    /* TCP keeps the segment's first and last numbers here, and its flags after a third word. */
    const __u32 *notes = (const void *)segment->cb;
    const struct tcp_sock *tcp = tcp_of(sock);
    if (!tcp)
        return 0;
    bool arrives = notes[1] - notes[0] > (segment->cb[12] & FIN) && notes[0] == tcp->copied_seq;
    bool was_shut_out = !tcp->snd_wnd && tcp->write_seq != tcp->snd_nxt;
    struct ww_probe_cpu *cpu = arrives || was_shut_out ? this_cpu() : NULL;
    if (!cpu)
        return 0;
    __u64 key = key_of_tcp(sock->__sk_common.skc_hash, sock->__sk_common.skc_dport,
                           tcp->inet_conn.icsk_inet.inet_sport);
    key = described_key(cpu, sock, key);
    if (was_shut_out && may_record_packet(WW_TRANSFER_ZERO_WINDOW))
        record_transfer(cpu, key, WW_TRANSFER_ZERO_WINDOW, 0, 0);
    return arrives ? record_transfer(cpu, key, WW_TRANSFER_ARRIVAL, 0,
                                     sock->sk_socket ? 0 : WW_TRANSFER_UNACCEPTED)
                   : 0;
}

SEC("raw_tp/inet_sock_set_state")
int on_tcp_state(const __u64 *context)
{
    enum { SYN_RECEIVED = 3, CLOSE_WAIT = 8 };
    const struct sock *sock = (const void *)context[0];
    __u32 before = context[1];
    __u32 after = context[2];
    bool opens = before == SYN_RECEIVED && after == TCP_ESTABLISHED;
    struct ww_probe_cpu *cpu = this_cpu();
    struct key_result described = {0};
    if (!cpu || !(after == TCP_ESTABLISHED || before == TCP_ESTABLISHED || before == CLOSE_WAIT) ||
        BPF_CORE_READ(sock, sk_protocol) != PROTOCOL_TCP)
        return 0;
    /* An earlier connection may have had this key, with another sequence number. */
    if (after == TCP_ESTABLISHED)
        forget_description(cpu,
                           key_of_tcp(BPF_CORE_READ(sock, __sk_common.skc_hash),
                                      BPF_CORE_READ(sock, __sk_common.skc_dport), own_port(sock)));
    describe_connection(context[0], &described);
    if (after == TCP_ESTABLISHED && !opens)
        return 0;
    if (options.labels && after != CLOSE_WAIT)
        bpf_map_delete_elem(&turn_places, &described.key);
    /* A reset is the peer's doing too. */
    if (!opens && (after == CLOSE_WAIT || (after == TCP_CLOSE && cpu->in_softirq)))
        record_transfer(cpu, described.key, WW_TRANSFER_PEER_CLOSED, 0, 0);
    return after == CLOSE_WAIT
               ? 0
               : record_transfer(cpu, described.key,
                                 opens ? WW_TRANSFER_OPENED : WW_TRANSFER_CLOSED, 0, 0);
}

#endif
