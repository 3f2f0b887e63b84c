/* Describing a socket, and telling whether it awaits a reply. No payload is read. */
#ifndef WW_LIVE_BPF_KERNEL_SOCKETS_H
#define WW_LIVE_BPF_KERNEL_SOCKETS_H

#include "live/bpf/kernel/ring.h"

enum { AF_UNIX = 1, AF_INET = 2, AF_INET6 = 10, SOCK_STREAM = 1, SOCK_DGRAM = 2 };
enum { TCP_ESTABLISHED = 1, TCP_SYN_SENT = 2, TCP_CLOSE = 7, TCP_LISTEN = 10 };

static __always_inline bool is_inet(const struct sock *sock)
{
    __u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);
    return family == AF_INET || family == AF_INET6;
}

static __always_inline bool is_unix(const struct sock *sock)
{
    return bpf_core_type_exists(struct unix_sock) &&
           BPF_CORE_READ(sock, __sk_common.skc_family) == AF_UNIX;
}

/* An accepted socket inherits its listener's backlog limit. Where that is 0, the count of
 * acknowledged bytes tells: it includes the SYN only on the side that connected. */
static __always_inline bool tcp_connected(const struct sock *sock)
{
    const struct tcp_sock *tcp = (const void *)sock;
    if (BPF_CORE_READ(sock, sk_max_ack_backlog))
        return false;
    __u32 in_flight = BPF_CORE_READ(tcp, snd_nxt) - BPF_CORE_READ(tcp, snd_una);
    return BPF_CORE_READ(tcp, bytes_acked) + in_flight !=
           BPF_CORE_READ(tcp, bytes_sent) - BPF_CORE_READ(tcp, bytes_retrans);
}

/* The sequence number of the connection's SYN: how far the client's stream is, less its length. The
 * socket is not locked, so this gives 0 if that moves meanwhile. */
static __always_inline __u32 first_sequence(const struct sock *sock, bool connected)
{
    const struct tcp_sock *tcp = (const void *)sock;
    __u8 state = BPF_CORE_READ(sock, __sk_common.skc_state);
    if (BPF_CORE_READ(sock, sk_protocol) != PROTOCOL_TCP || state == TCP_CLOSE ||
        state == TCP_LISTEN)
        return 0;
    const void *position = (const char *)tcp + (connected ? OFFSET_OF(struct tcp_sock, snd_una)
                                                          : OFFSET_OF(struct tcp_sock, rcv_nxt));
    __u32 before = word_at(position);
    __u32 length =
        connected ? BPF_CORE_READ(tcp, bytes_acked) : BPF_CORE_READ(tcp, bytes_received) + 1;
    return (__u32)word_at(position) == before ? before - length : 0;
}

/* Whether the last data went out. The times count in ticks, so within one the order comes from
 * what the latest acknowledgement came with: snd_wl1 is below rcv_nxt if that was data. */
static __always_inline bool tcp_has_asked(const struct sock *sock)
{
    const struct tcp_sock *tcp = (const void *)sock;
    const struct inet_connection_sock *connection = (const void *)sock;
    __s32 lead =
        (__s32)(BPF_CORE_READ(tcp, lsndtime) - BPF_CORE_READ(connection, icsk_ack.lrcvtime));
    return lead >= 0 && BPF_CORE_READ(tcp, bytes_sent) &&
           (BPF_CORE_READ(tcp, snd_una) != BPF_CORE_READ(tcp, write_seq) ||
            BPF_CORE_READ(tcp, snd_wl1) == BPF_CORE_READ(tcp, rcv_nxt));
}

static __always_inline bool has_address(const struct sock *sock)
{
    const struct sock_common *common = &sock->__sk_common;
    __u64 halves[2] = {BPF_CORE_READ(common, skc_rcv_saddr)};
    if (bpf_core_field_exists(common->skc_v6_daddr) &&
        BPF_CORE_READ(common, skc_family) == AF_INET6)
        bpf_core_read(halves, sizeof halves, &common->skc_v6_rcv_saddr);
    return halves[0] | halves[1];
}

/* The WW_PROBE_ bits of a wait to read from a UDP socket. */
static __always_inline __u16 udp_asks(const struct sock *sock)
{
    enum { CHOSE_PORT = 8 };
    if (BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_ESTABLISHED)
        return WW_PROBE_FOR_REPLY;
    return ww_has_senders_port(has_address(sock), BPF_CORE_READ(sock, __sk_common.skc_num)) &&
                   !(BPF_CORE_READ_BITFIELD_PROBED(sock, sk_userlocks) & CHOSE_PORT)
               ? WW_PROBE_IF_ALONE
               : 0;
}

static __always_inline const char *path_of(const struct unix_address *address)
{
    return (const char *)address + OFFSET_OF(struct unix_address, name) + sizeof(__u16);
}

static __always_inline __u32 path_size_of(const struct unix_address *address)
{
    return address ? BPF_CORE_READ(address, len) - sizeof(__u16) : 0;
}

/* NULL for none. */
static __always_inline const struct unix_address *unix_address_of(const struct sock *sock)
{
    const struct unix_address *address = BPF_CORE_READ((const struct unix_sock *)sock, addr);
    return address &&
                   ww_is_automatic_address(path_size_of(address),
                                           (char)word_at(path_of(address))) &&
                   BPF_CORE_READ(address, refcnt.refs.counter) == 1 &&
                   BPF_CORE_READ(sock, __sk_common.skc_state) != TCP_LISTEN
               ? NULL
               : address;
}

/* The two ends of a pair have no address. An accepted socket shares its listener's, which so has
 * several users. A server of datagrams is not connected back. */
static __always_inline bool unix_connected(const struct sock *sock)
{
    const struct unix_sock *near = (const void *)sock;
    const struct unix_sock *far = (const void *)BPF_CORE_READ(near, peer);
    const struct unix_address *own = unix_address_of(sock);
    const struct unix_address *peers = far ? unix_address_of((const void *)far) : NULL;
    if (!own || !peers)
        return peers;
    if (BPF_CORE_READ(sock, sk_type) == SOCK_DGRAM)
        return BPF_CORE_READ(far, peer) != sock;
    int lead = BPF_CORE_READ(peers, refcnt.refs.counter) - BPF_CORE_READ(own, refcnt.refs.counter);
    return lead ? lead > 0
                : ww_is_bound_client((char)word_at(path_of(own)), (char)word_at(path_of(peers)));
}

/* Gives WW_PROBE_ bits if this end connected, has sent, and has had no answer since. On a Unix
 * socket that shows only until the server has read the request. */
CHECKED_ONCE int awaits_reply(__u64 address)
{
    const struct sock *sock = (const void *)address;
    if (is_unix(sock))
        return unix_connected(sock) && BPF_CORE_READ(sock, sk_wmem_alloc.refs.counter) > 1
                   ? WW_PROBE_FOR_REPLY
                   : 0;
    if (!is_inet(sock))
        return 0;
    __u16 type = BPF_CORE_READ(sock, sk_type);
    if (type != SOCK_STREAM)
        return type == SOCK_DGRAM ? udp_asks(sock) : 0;
    __u8 state = BPF_CORE_READ(sock, __sk_common.skc_state);
    return state == TCP_SYN_SENT ||
                   (state != TCP_LISTEN && tcp_connected(sock) && tcp_has_asked(sock))
               ? WW_PROBE_FOR_REPLY
               : 0;
}

static __always_inline void describe_unix_end(struct ww_probe_socket_end *end,
                                              const struct sock *sock)
{
    const struct unix_address *address = unix_address_of(sock);
    __u64 size = path_size_of(address);
    end->inode = BPF_CORE_READ(sock, sk_socket, file, f_inode, i_ino);
    end->path_size = size <= sizeof end->address ? size : 0;
    bpf_probe_read_kernel(end->address, sizeof end->address, path_of(address));
}

/* Unlike skc_num, this outlasts the connection. */
static __always_inline __u16 own_port(const struct sock *sock)
{
    return BPF_CORE_READ((const struct inet_sock *)sock, inet_sport);
}

static __always_inline void describe_inet_ends(struct ww_probe_socket *record,
                                               const struct sock *sock)
{
    const struct sock_common *common = &sock->__sk_common;
    record->local.port = __builtin_bswap16(own_port(sock));
    record->remote.port = __builtin_bswap16(BPF_CORE_READ(common, skc_dport));
    if (record->family == AF_INET) {
        bpf_core_read(record->local.address, 4, &common->skc_rcv_saddr);
        bpf_core_read(record->remote.address, 4, &common->skc_daddr);
    } else if (bpf_core_field_exists(common->skc_v6_daddr)) {
        bpf_core_read(record->local.address, 16, &common->skc_v6_rcv_saddr);
        bpf_core_read(record->remote.address, 16, &common->skc_v6_daddr);
    }
    record->connected = record->type == SOCK_STREAM ? tcp_connected(sock) : udp_asks(sock) != 0;
    record->sequence = first_sequence(sock, record->connected);
    if (bpf_core_field_exists(common->skc_net.net))
        record->network = BPF_CORE_READ(common, skc_net.net, ns.inum);
}

/* The kernel's hash covers the addresses and the network namespace. A connection has this key from
 * before it is accepted until after it is closed. */
static __always_inline __u64 key_of_tcp(__u32 hash, __u16 remote_port, __u16 local_port)
{
    return ww_probe_hash(PROTOCOL_TCP, (__u64)hash << 32 | (__u32)remote_port << 16 | local_port) |
           1;
}

/* Returns the socket's key, which is 0 if it could not be described. */
static __always_inline __u64 describe_socket(struct ww_probe_cpu *cpu, const struct sock *sock)
{
    __u16 remote_port = is_inet(sock) ? BPF_CORE_READ(sock, __sk_common.skc_dport) : 0;
    __u64 inode = 0;
    __u64 key;
    if (remote_port && BPF_CORE_READ(sock, sk_protocol) == PROTOCOL_TCP) {
        key = key_of_tcp(BPF_CORE_READ(sock, __sk_common.skc_hash), remote_port, own_port(sock));
    } else {
        inode = BPF_CORE_READ(sock, sk_socket, file, f_inode, i_ino);
        key = ww_probe_hash(ww_probe_hash((__u64)sock, inode),
                            (__u64)BPF_CORE_READ(sock, __sk_common.skc_portpair) << 8 |
                                BPF_CORE_READ(sock, __sk_common.skc_state)) |
              1;
    }
    if (is_described(cpu, key))
        return key;
    struct ww_probe_socket *record = RESERVE(cpu, WW_PROBE_SOCKET, record);
    if (!record)
        return 0;
    record->key = key;
    record->inode = inode;
    record->network = record->sequence = 0;
    record->family = BPF_CORE_READ(sock, __sk_common.skc_family);
    record->type = BPF_CORE_READ(sock, sk_type);
    record->listens = BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_LISTEN;
    if (is_inet(sock)) {
        describe_inet_ends(record, sock);
    } else if (is_unix(sock)) {
        describe_unix_end(&record->local, sock);
        describe_unix_end(&record->remote, BPF_CORE_READ((const struct unix_sock *)sock, peer));
        record->connected = unix_connected(sock);
    }
    submit_description(cpu, key, record);
    return key;
}

#endif
