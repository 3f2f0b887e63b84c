/* TCP's retransmissions, and the packets that this kernel drops. Only headers are read. */
#ifndef WW_LIVE_BPF_KERNEL_PACKETS_H
#define WW_LIVE_BPF_KERNEL_PACKETS_H

#include "live/bpf/kernel/listeners.h"
#include "live/bpf/kernel/transfers.h"
#include "model/packet_drop.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the kernel's names */
/* clang-format off */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct sk_buff___packets { unsigned char *head; __u16 network_header; };
struct sock___packets { struct { int counter; } sk_drops; };
struct tcp_sock___packets { __u64 tcp_mstamp, first_tx_mstamp; };
struct inet_connection_sock___packets { __u8 icsk_ca_state : 5; };
#pragma clang attribute pop
#define AS_REASON(name, ...) SKB_DROP_REASON_##name,
enum skb_drop_reason___packets { WW_PACKET_DROP_LIST(AS_REASON) };
/* clang-format on */
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* The SYNs that full accept queues have dropped, until their senders try again. */
enum { DROPPED_SYNS = 1 << 12 };
struct dropped_syn {
    __u64 listener; /* its key */
    __u32 sequence, limit;
};
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, DROPPED_SYNS);
    __type(key, __u32);
    __type(value, struct dropped_syn);
} dropped_syns SEC(".maps");

/* A SYN has reached its listener, in whichever namespace and under whichever address. */
SEC("fentry/tcp_conn_request")
int on_syn(const __u64 *context)
{
    const struct sock *listener = (const void *)context[2];
    const struct sk_buff *segment = (const void *)context[3];
    struct ww_probe_cpu *cpu =
        listener->sk_ack_backlog > listener->sk_max_ack_backlog ? this_cpu() : NULL;
    if (!cpu)
        return 0;
    struct key_result described = {0};
    describe_connection(as_number(listener), &described);
    __u32 sequence = *(const __u32 *)segment->cb;
    struct dropped_syn *dropped = entry_of(&dropped_syns, sequence % DROPPED_SYNS);
    if (dropped)
        *dropped = (struct dropped_syn){described.key, sequence, listener->sk_max_ack_backlog};
    return 0;
}

/* Returns whether on_syn has seen the socket's last SYN dropped. */
CHECKED_ONCE int note_dropped_syn(__u64 address, __u64 key)
{
    __u32 sequence = first_sequence((const void *)address, true);
    struct dropped_syn *dropped = entry_of(&dropped_syns, sequence % DROPPED_SYNS);
    struct ww_probe_cpu *cpu = this_cpu();
    if (!cpu || !dropped || !sequence || dropped->sequence != sequence)
        return false;
    dropped->sequence = 0;
    record_transfer(cpu, dropped->listener, WW_TRANSFER_TURNED_AWAY, sequence, 0);
    record_transfer(cpu, key, WW_TRANSFER_QUEUE_FULL, dropped->limit, 0);
    return true;
}

/* For a SYN from before the recording, and a kernel whose functions cannot be hooked. */
CHECKED_ONCE int note_full_queue(__u64 address, __u64 key)
{
    const struct sock *listener = listener_for((const void *)address);
    struct ww_probe_cpu *cpu = this_cpu();
    if (!cpu || !listener)
        return 0;
    __u32 limit = BPF_CORE_READ(listener, sk_max_ack_backlog);
    if (BPF_CORE_READ(listener, sk_ack_backlog) > limit)
        return record_transfer(cpu, key, WW_TRANSFER_QUEUE_FULL, limit, 0);
    return BPF_CORE_READ((const struct sock___packets *)listener, sk_drops.counter)
               ? record_transfer(cpu, key, WW_TRANSFER_QUEUE_WAS_FULL, limit, 0)
               : 0;
}

/* A fast retransmission costs about one round trip, and is left out. */
SEC("raw_tp/tcp_retransmit_skb")
int on_retransmission(const __u64 *context)
{
    enum { FAST_RECOVERY = 3 };
    const struct sock *sock = (const void *)context[0];
    const struct tcp_sock___packets *tcp = (const void *)sock;
    const struct inet_connection_sock___packets *connection = (const void *)sock;
    struct ww_probe_cpu *cpu = this_cpu();
    if (!cpu || BPF_CORE_READ_BITFIELD_PROBED(connection, icsk_ca_state) == FAST_RECOVERY ||
        !may_record_packet(WW_TRANSFER_RESENT))
        return 0;
    struct key_result described = {0};
    describe_connection((__u64)sock, &described);
    if (BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_SYN_SENT &&
        !note_dropped_syn((__u64)sock, described.key))
        note_full_queue((__u64)sock, described.key);
    __u64 us = BPF_CORE_READ(tcp, tcp_mstamp) - BPF_CORE_READ(tcp, first_tx_mstamp);
    return record_transfer(cpu, described.key, WW_TRANSFER_RESENT, us >> 32 ? ~0U : us, 0);
}

static __always_inline enum ww_packet_drop drop_of(__u32 reason)
{
#define MATCH_REASON(name, ...) \
    if (bpf_core_enum_value_exists(enum skb_drop_reason___packets, SKB_DROP_REASON_##name) && \
        reason == bpf_core_enum_value(enum skb_drop_reason___packets, SKB_DROP_REASON_##name)) \
        return WW_PACKET_DROP_##name;
    WW_PACKET_DROP_LIST(MATCH_REASON)
    return WW_NO_PACKET_DROP;
}

/* Both ports of a TCP segment that has data or a SYN. For any other packet, 0. */
static __always_inline __u32 ports_of_segment(const struct sk_buff___packets *packet)
{
    enum { IPV6_HEADER = 40, SYN = 2 };
    const __u8 *start = BPF_CORE_READ(packet, head) + BPF_CORE_READ(packet, network_header);
    __u8 ip[10];
    __u8 tcp[14];
    bpf_probe_read_kernel(ip, sizeof ip, start);
    bool is_v6 = ip[0] >> 4 == 6;
    bool is_first_of_v4 = ip[0] >> 4 == 4 && !(ip[6] & 0x1f) && !ip[7];
    if (is_v6 ? ip[6] != PROTOCOL_TCP : !is_first_of_v4 || ip[9] != PROTOCOL_TCP)
        return 0;
    __u32 header = is_v6 ? IPV6_HEADER : (ip[0] & 0xf) * 4;
    __u32 length = is_v6 ? (ip[4] << 8 | ip[5]) + header : ip[2] << 8 | ip[3];
    bpf_probe_read_kernel(tcp, sizeof tcp, start + header);
    if (length == header + (tcp[12] >> 4) * 4 && !(tcp[13] & SYN))
        return 0;
    return (__u32)tcp[0] << 24 | tcp[1] << 16 | tcp[2] << 8 | tcp[3];
}

/* The tracepoint has a reason since Linux 5.17. */
SEC("raw_tp/kfree_skb")
int on_packet_drop(const __u64 *context)
{
    if (!bpf_core_type_exists(enum skb_drop_reason___packets))
        return 0;
    enum ww_packet_drop drop = drop_of(context[2]);
    __u32 ports = drop ? ports_of_segment((const void *)context[0]) : 0;
    struct ww_probe_cpu *cpu = ports ? this_cpu() : NULL;
    return cpu && may_record_packet(WW_TRANSFER_DROPPED)
               ? record_transfer(cpu, NO_SOCKETS_KEY, WW_TRANSFER_DROPPED, ports,
                                 drop << WW_TRANSFER_REASON_SHIFT)
               : 0;
}

#endif
