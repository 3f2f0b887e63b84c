/* The kernel's reasons for dropping a packet that TCP then has to send again. The eBPF programs use
 * these too, and find each by its name, since the kernel's numbers differ between releases. */
#ifndef WW_MODEL_PACKET_DROP_H
#define WW_MODEL_PACKET_DROP_H

/* Recordings and exports store the place in this list: add new ones at the end.
 *
 * X(the kernel's name after SKB_DROP_REASON_, what dropped it, what usually helps, unless
 * that is its mechanism's to say) */
/* clang-format off */
#define WW_PACKET_DROP_LIST(X) \
    X(NETFILTER_DROP, "a firewall rule (netfilter)", "look at the counters in `nft list ruleset`, and whether conntrack's table is full") \
    X(SOCKET_FILTER, "a socket's filter", "look at the BPF programs of that socket and its cgroup") \
    X(BPF_CGROUP_EGRESS, "a cgroup's BPF program", "look at that cgroup's network policy") \
    X(XDP, "an XDP program", "look at the XDP program in `ip link`") \
    X(TC_INGRESS, "a tc ingress filter", "look at `tc -s filter show ingress` for that link") \
    X(TC_EGRESS, "a tc egress filter", "look at `tc -s filter show egress` for that link") \
    X(QDISC_DROP, "a link's queue (qdisc)", "look at the limits in `tc -s qdisc`") \
    X(QDISC_OVERLIMIT, "a link's full queue (qdisc)", "look at the limits in `tc -s qdisc`") \
    X(QDISC_CONGESTED, "a link's congested queue (qdisc)", "look at the limits in `tc -s qdisc`") \
    X(CPU_BACKLOG, "a CPU's full input queue", "raise net.core.netdev_max_backlog") \
    X(FULL_RING, "a device's full ring", "enlarge that device's ring or queue") \
    X(SOCKET_BACKLOG, "the socket's full backlog", "raise the receiver's SO_RCVBUF or net.ipv4.tcp_rmem") \
    X(SOCKET_RCVBUFF, "the socket's full buffer", "raise the receiver's SO_RCVBUF or net.ipv4.tcp_rmem") \
    X(PROTO_MEM, "TCP's limits on memory", "raise net.ipv4.tcp_mem or the receiver's SO_RCVBUF") \
    X(NOMEM, "a lack of memory", "raise vm.min_free_kbytes, or free memory") \
    X(TCP_LISTEN_OVERFLOW, "a full accept queue", NULL) \
    X(TCP_CSUM, "a wrong TCP checksum", "look at the link and its checksum offloading") \
    X(IP_CSUM, "a wrong IP checksum", "look at the link and its checksum offloading") \
    X(IP_RPFILTER, "the reverse path filter", "look at rp_filter and the route back") \
    X(IP_OUTNOROUTES, "a missing route", "look at `ip route get` for that address") \
    X(IP_INNOROUTES, "a missing route", "look at `ip route get` for that address") \
    X(NEIGH_FAILED, "a failed neighbour lookup (ARP)", "look at `ip neigh`, and whether that host is up") \
    X(NEIGH_QUEUEFULL, "a pending neighbour lookup (ARP)", "look at `ip neigh`, and whether that host is up") \
    X(PKT_TOO_BIG, "a link's MTU", "make the MTUs on the path agree") \
    X(XFRM_POLICY, "an IPsec policy", "look at `ip xfrm policy`") \
    X(TCP_MINTTL, "the socket's least TTL", "look at the receiver's IP_MINTTL")
/* clang-format on */

#define WW_AS_PACKET_DROP(name, ...) WW_PACKET_DROP_##name,
enum ww_packet_drop {
    WW_NO_PACKET_DROP,
    WW_PACKET_DROP_LIST(WW_AS_PACKET_DROP) WW_PACKET_DROP_COUNT
};

#endif
