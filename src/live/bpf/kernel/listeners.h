/* Finding the listener that a connecting socket is aimed at, as the kernel's own table has it. No
 * tracepoint tells of a SYN that a full accept queue turns away. */
#ifndef WW_LIVE_BPF_KERNEL_LISTENERS_H
#define WW_LIVE_BPF_KERNEL_LISTENERS_H

#include "live/bpf/kernel/sockets.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the kernel's names */
/* clang-format off */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct hlist_nulls_node___listeners { void *next; };
struct inet_listen_hashbucket___listeners { struct { void *first; } nulls_head; };
struct inet_hashinfo___listeners { unsigned lhash2_mask; void *lhash2; };
struct net___listeners {
    __u32 hash_mix;
    struct { struct { struct inet_hashinfo___listeners *hashinfo; } tcp_death_row; } ipv4;
};
struct sock_common___listeners {
    struct { struct net___listeners *net; } skc_net;
    struct hlist_nulls_node___listeners skc_nulls_node;
};
#pragma clang attribute pop
/* clang-format on */
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static __always_inline __u32 rotated(__u32 word, unsigned bits)
{
    return word << bits | word >> (32 - bits);
}

/* Jenkins's lookup3 of one word or of four, which is what the table is keyed by. */
static __always_inline __u32 hash_of_address(const __u32 *words, unsigned count, __u32 seed)
{
    const __u8 mixing[] = {4, 6, 8, 16, 19, 4};
    const __u8 ending[] = {14, 11, 25, 16, 4, 14, 24};
    __u32 start = 0xdeadbeef + 4 * count + seed;
    __u32 state[3] = {start, start, start};
    if (count > 1) {
#pragma unroll
        for (int i = 0; i < 3; i++)
            state[i] += words[i];
#pragma unroll
        for (int i = 0; i < 6; i++) {
            __u32 other = state[(i + 2) % 3];
            state[i % 3] = (state[i % 3] - other) ^ rotated(other, mixing[i]);
            state[(i + 2) % 3] += state[(i + 1) % 3];
        }
    }
    state[0] += words[count - 1];
#pragma unroll
    for (int i = 0; i < 7; i++) {
        __u32 other = state[(i + 1) % 3];
        state[(i + 2) % 3] = (state[(i + 2) % 3] ^ other) - rotated(other, ending[i]);
    }
    return state[2];
}

static __always_inline const struct sock *listener_in(const struct net___listeners *net, __u32 hash,
                                                      __u16 port)
{
    enum { MOST_IN_BUCKET = 8 };
    const struct inet_hashinfo___listeners *table = BPF_CORE_READ(net, ipv4.tcp_death_row.hashinfo);
    const struct inet_listen_hashbucket___listeners *bucket =
        BPF_CORE_READ(table, lhash2) +
        (__u64)((hash ^ port) & BPF_CORE_READ(table, lhash2_mask)) *
            bpf_core_type_size(struct inet_listen_hashbucket___listeners);
    const struct hlist_nulls_node___listeners *node = BPF_CORE_READ(bucket, nulls_head.first);
    /* An odd pointer ends the list. */
    for (int i = 0; i < MOST_IN_BUCKET && node && !((__u64)node & 1); i++) {
        const void *sock =
            (const char *)node - OFFSET_OF(struct sock_common___listeners, skc_nulls_node);
        if (BPF_CORE_READ((const struct sock_common *)sock, skc_num) == port &&
            BPF_CORE_READ((const struct sock_common___listeners *)sock, skc_net.net) == net)
            return sock;
        node = BPF_CORE_READ(node, next);
    }
    return NULL;
}

/* NULL unless the socket connects to an address of its own network namespace. */
static __always_inline const struct sock *listener_for(const struct sock *sock)
{
    enum { LOOPBACK_NET = 127, MAPPED_IPV4 = 0xffff };
    const struct sock_common *common = &sock->__sk_common;
    const struct sock_common___listeners *linked = (const void *)sock;
    const struct net___listeners *net = NULL;
    if (!bpf_core_field_exists(net->ipv4.tcp_death_row.hashinfo) ||
        !bpf_core_field_exists(linked->skc_net.net))
        return NULL;
    net = BPF_CORE_READ(linked, skc_net.net);
    __u32 seed = BPF_CORE_READ(net, hash_mix);
    __u32 far[4] = {BPF_CORE_READ(common, skc_daddr)};
    __u32 near[4] = {BPF_CORE_READ(common, skc_rcv_saddr)};
    __u32 hash = hash_of_address(far, 1, seed);
    bool is_local = far[0] == near[0] || __builtin_bswap32(far[0]) >> 24 == LOOPBACK_NET;
    if (bpf_core_field_exists(common->skc_v6_daddr) &&
        BPF_CORE_READ(common, skc_family) == AF_INET6) {
        bpf_core_read(far, sizeof far, &common->skc_v6_daddr);
        bpf_core_read(near, sizeof near, &common->skc_v6_rcv_saddr);
        if (far[0] || far[1] || __builtin_bswap32(far[2]) != MAPPED_IPV4) {
            hash = hash_of_address(far, 4, seed);
            is_local =
                far[0] == near[0] && far[1] == near[1] && far[2] == near[2] && far[3] == near[3];
        }
    }
    if (!is_local)
        return NULL;
    const __u32 any = 0;
    __u16 port = __builtin_bswap16(BPF_CORE_READ(common, skc_dport));
    const struct sock *bound = listener_in(net, hash, port);
    return bound ? bound : listener_in(net, hash_of_address(&any, 1, seed), port);
}

#endif
