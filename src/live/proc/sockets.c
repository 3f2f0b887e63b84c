#include "live/proc/sockets.h"

#include "live/proc/proc.h"

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sched.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ESTABLISHED = 1, SYN_SENT = 2, TIME_WAIT = 6, LISTENS = 10 };

void ww_live_sockets_deinit(struct ww_live_sockets *sockets)
{
    free(sockets->list.items);
    ww_map_deinit(&sockets->by_inode);
    ww_map_deinit(&sockets->namespaces);
    ww_map_deinit(&sockets->by_ends);
}

/* A listener's remote end is all zeros. The network 0 stands for any. */
static uint64_t key_of_ends(uint32_t network, const struct ww_probe_socket_end *local,
                            const struct ww_probe_socket_end *remote)
{
    enum { ADDRESS_SIZE = 16 };
    return ww_hash_add(ww_hash_add(ww_hash_bytes(local->address, ADDRESS_SIZE),
                                   (uint64_t)network << 16 | local->port),
                       ww_hash_add(ww_hash_bytes(remote->address, ADDRESS_SIZE), remote->port));
}

uint64_t ww_live_peer(const struct ww_live_sockets *sockets, const struct ww_probe_socket *socket)
{
    static const struct ww_probe_socket_end none;
    if (socket->family == AF_UNIX)
        return socket->remote.inode;
    struct ww_probe_socket_end any_address = {.port = socket->remote.port};
    bool is_local = memcmp(socket->local.address, socket->remote.address, sizeof none.address) == 0;
    uint32_t network = is_local ? socket->network : 0;
    const struct ww_map *by_ends = &sockets->by_ends;
    uint64_t peer = ww_map_get(by_ends, key_of_ends(network, &socket->remote, &socket->local));
    peer = peer ? peer : ww_map_get(by_ends, key_of_ends(network, &socket->remote, &none));
    return peer || !is_local ? peer
                             : ww_map_get(by_ends, key_of_ends(network, &any_address, &none));
}

/* Copies the attribute that follows `skip` bytes of the message. Returns how much it copied. */
static size_t read_attribute(const struct nlmsghdr *message, size_t skip, unsigned type, void *to,
                             size_t size)
{
    int left = (int)message->nlmsg_len - (int)NLMSG_LENGTH(skip);
    for (const struct rtattr *at = (const void *)((const char *)NLMSG_DATA(message) + skip);
         RTA_OK(at, left); at = RTA_NEXT(at, left)) {
        if (at->rta_type == type) {
            memcpy(to, RTA_DATA(at), size = WW_MIN(size, RTA_PAYLOAD(at)));
            return size;
        }
    }
    return 0;
}

/* Whether the last data went out. The times are milliseconds ago, and count in ticks. Within one
 * tick, a request that got no answer shows by its ACK, which came alone and delayed, or else by
 * the number of segments. */
static bool sent_last(const struct tcp_info *info)
{
    enum { LONGEST_ACK_DELAY_MS = 500 }; /* RFC 1122; a later ACK is a keepalive's */
    if (!info->tcpi_bytes_sent || info->tcpi_last_data_sent != info->tcpi_last_data_recv)
        return info->tcpi_bytes_sent && info->tcpi_last_data_sent < info->tcpi_last_data_recv;
    int64_t ack_delay = (int64_t)info->tcpi_last_data_sent - info->tcpi_last_ack_recv;
    return info->tcpi_unacked || (ack_delay > 0 && ack_delay <= LONGEST_ACK_DELAY_MS) ||
           info->tcpi_data_segs_out > info->tcpi_data_segs_in;
}

/* It tells even if the listener has closed: only the end that connected counts its SYN among the
 * acknowledged bytes. `queued` is what has been written and is not acknowledged. */
static bool was_accepted(const struct tcp_info *info, uint32_t queued)
{
    enum { CLOSE_WAIT = 8 };
    return (info->tcpi_state == ESTABLISHED || info->tcpi_state == CLOSE_WAIT) &&
           info->tcpi_bytes_acked + queued - info->tcpi_notsent_bytes ==
               info->tcpi_bytes_sent - info->tcpi_bytes_retrans;
}

static struct ww_live_socket read_inet(const struct nlmsghdr *message, int protocol)
{
    const struct inet_diag_msg *found = NLMSG_DATA(message);
    struct ww_live_socket socket = {
        .facts = {.inode = found->idiag_inode,
                  .family = found->idiag_family,
                  .type = protocol == IPPROTO_TCP ? SOCK_STREAM : SOCK_DGRAM,
                  .listens = found->idiag_state == LISTENS,
                  .connected = found->id.idiag_dport != 0,
                  .local.port = ntohs(found->id.idiag_sport),
                  .remote.port = ntohs(found->id.idiag_dport)}};
    memcpy(socket.facts.local.address, found->id.idiag_src, sizeof found->id.idiag_src);
    memcpy(socket.facts.remote.address, found->id.idiag_dst, sizeof found->id.idiag_dst);
    struct tcp_info info = {0};
    read_attribute(message, sizeof *found, INET_DIAG_INFO, &info, sizeof info);
    socket.facts.connected &= !was_accepted(&info, found->idiag_wqueue);
    if (protocol == IPPROTO_UDP || found->idiag_state == SYN_SENT || sent_last(&info))
        socket.asks = WW_PROBE_FOR_REPLY;
    socket.is_established = protocol == IPPROTO_TCP && found->idiag_state == ESTABLISHED;
    socket.has_unread = found->idiag_rqueue;
    socket.has_read = info.tcpi_bytes_received;
    socket.has_written = info.tcpi_bytes_sent;
    socket.has_even_turns = info.tcpi_last_data_sent == info.tcpi_last_data_recv &&
                            info.tcpi_data_segs_in == info.tcpi_data_segs_out;
    const uint32_t *own = found->id.idiag_src;
    if (protocol == IPPROTO_UDP && !socket.facts.connected &&
        ww_has_senders_port((own[0] | own[1] | own[2] | own[3]) != 0, socket.facts.local.port)) {
        socket.facts.connected = true;
        socket.asks = WW_PROBE_IF_ALONE;
    }
    return socket;
}

static struct ww_live_socket read_unix(const struct nlmsghdr *message)
{
    const struct unix_diag_msg *found = NLMSG_DATA(message);
    struct ww_live_socket socket = {.facts = {.inode = found->udiag_ino,
                                              .family = AF_UNIX,
                                              .type = found->udiag_type,
                                              .listens = found->udiag_state == LISTENS,
                                              .local.inode = found->udiag_ino}};
    struct ww_probe_socket_end *local = &socket.facts.local;
    struct unix_diag_rqlen queues = {0};
    uint32_t peer = 0;
    local->path_size = (uint16_t)read_attribute(message, sizeof *found, UNIX_DIAG_NAME,
                                                local->address, sizeof local->address);
    read_attribute(message, sizeof *found, UNIX_DIAG_PEER, &peer, sizeof peer);
    read_attribute(message, sizeof *found, UNIX_DIAG_RQLEN, &queues, sizeof queues);
    socket.facts.remote.inode = peer;
    socket.is_established = found->udiag_type == SOCK_STREAM && found->udiag_state == ESTABLISHED;
    socket.has_unread = queues.udiag_rqueue;
    socket.asks = queues.udiag_wqueue ? WW_PROBE_FOR_REPLY : 0;
    return socket;
}

/* `states` has a bit for each state that is wanted. */
static void list_family(struct ww_live_sockets *sockets, int link, int family, int protocol,
                        uint32_t states)
{
    struct {
        struct nlmsghdr header;
        union {
            struct inet_diag_req_v2 inet;
            struct unix_diag_req local;
        };
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0},
                 .inet = {.sdiag_family = (uint8_t)family,
                          .sdiag_protocol = (uint8_t)protocol,
                          .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                          .idiag_states = states & ~(1U << TIME_WAIT)}};
    if (family == AF_UNIX)
        request.local = (struct unix_diag_req){.sdiag_family = AF_UNIX,
                                               .udiag_states = states,
                                               .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER |
                                                             UDIAG_SHOW_RQLEN};
    uint32_t buffer[8192];
    ssize_t left = send(link, &request, sizeof request, 0);
    while (left >= 0 && (left = recv(link, buffer, sizeof buffer, 0)) > 0) {
        for (const struct nlmsghdr *message = (const void *)buffer; NLMSG_OK(message, (size_t)left);
             message = NLMSG_NEXT(message, left)) {
            if (message->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return;
            struct ww_live_socket socket =
                family == AF_UNIX ? read_unix(message) : read_inet(message, protocol);
            if ((socket.facts.inode || (socket.is_established && socket.has_unread)) &&
                WW_VEC_PUSH(&sockets->list, socket) && socket.facts.inode)
                ww_map_put(&sockets->by_inode, socket.facts.inode, sockets->list.count);
        }
    }
}

static void list_families(struct ww_live_sockets *sockets, int link, uint32_t states)
{
    list_family(sockets, link, AF_UNIX, 0, states);
    for (int i = 0; i < 4; i++)
        list_family(sockets, link, i & 1 ? AF_INET6 : AF_INET, i & 2 ? IPPROTO_UDP : IPPROTO_TCP,
                    states);
}

void ww_prepare_socket_listing(void)
{
    struct ww_live_sockets none = {0};
    int link = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (link < 0)
        return;
    list_families(&none, link, 0);
    close(link);
    ww_live_sockets_deinit(&none);
}

/* A listener and all that it accepts have the same key. */
static uint64_t key_of_address(const struct ww_probe_socket_end *end)
{
    return end->path_size ? ww_hash_bytes(end->address, end->path_size) : end->port;
}

static bool unix_connected(const struct ww_probe_socket *own, const struct ww_probe_socket *peer,
                           const struct ww_map *listening)
{
    if (!own->local.path_size || !peer->local.path_size)
        return peer->local.path_size;
    if (own->type == SOCK_DGRAM)
        return peer->remote.inode != own->inode;
    return ww_map_get(listening, key_of_address(&peer->local)) ||
           (!ww_map_get(listening, key_of_address(&own->local)) &&
            ww_is_bound_client((char)own->local.address[0], (char)peer->local.address[0]));
}

/* Ends that recur name nobody. */
static void note_ends(struct ww_live_sockets *sockets, uint32_t network,
                      const struct ww_probe_socket *facts)
{
    uint64_t key = key_of_ends(network, &facts->local, &facts->remote);
    if (facts->inode)
        ww_map_put(&sockets->by_ends, key,
                   ww_map_get(&sockets->by_ends, key) ? UINT32_MAX : facts->inode);
}

/* A socket with a listener's address was accepted. */
static void settle_sides(struct ww_live_sockets *sockets, size_t first, uint32_t network)
{
    struct ww_map listening = {0};
    for (size_t i = first; i < sockets->list.count; i++)
        if (sockets->list.items[i].facts.listens)
            ww_map_put(&listening, key_of_address(&sockets->list.items[i].facts.local), 1);
    for (size_t i = first; i < sockets->list.count; i++) {
        struct ww_probe_socket_end *end = &sockets->list.items[i].facts.local;
        if (ww_is_automatic_address(end->path_size, (char)end->address[0]) &&
            !ww_map_get(&listening, key_of_address(end)))
            end->path_size = 0;
    }
    for (size_t i = first; i < sockets->list.count; i++) {
        struct ww_probe_socket *facts = &sockets->list.items[i].facts;
        uint64_t peer = ww_map_get(&sockets->by_inode, facts->remote.inode);
        if (facts->family != AF_UNIX) {
            facts->network = network;
            note_ends(sockets, network, facts);
            note_ends(sockets, 0, facts);
            facts->connected &=
                facts->type == SOCK_DGRAM || !ww_map_get(&listening, facts->local.port);
        } else if (peer) {
            facts->remote = sockets->list.items[peer - 1].facts.local;
            facts->connected =
                unix_connected(facts, &sockets->list.items[peer - 1].facts, &listening);
        }
    }
    ww_map_deinit(&listening);
}

/* A netlink socket stays in the namespace in which it was made. Entering another takes rights. */
static int link_to(int namespace, ino_t wanted)
{
    struct stat status = {0};
    int own = ww_proc_file(AT_FDCWD, "/proc/thread-self/ns/net");
    bool is_own = fstat(own, &status) == 0 && status.st_ino == wanted;
    int link = -1;
    /* Entering its own first proves that the thread can come back. */
    if (is_own || (syscall(SYS_setns, own, CLONE_NEWNET) == 0 &&
                   syscall(SYS_setns, namespace, CLONE_NEWNET) == 0)) {
        link = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
        if (!is_own)
            syscall(SYS_setns, own, CLONE_NEWNET);
    }
    if (own >= 0)
        close(own);
    return link;
}

static void list_namespace(struct ww_live_sockets *sockets, int namespace)
{
    struct stat status;
    if (fstat(namespace, &status) != 0 || ww_map_get(&sockets->namespaces, status.st_ino) ||
        !ww_map_put(&sockets->namespaces, status.st_ino, 1))
        return;
    int link = link_to(namespace, status.st_ino);
    if (link < 0)
        return;
    size_t first = sockets->list.count;
    list_families(sockets, link, ~0U);
    close(link);
    settle_sides(sockets, first, (uint32_t)status.st_ino);
}

void ww_list_live_sockets(struct ww_live_sockets *sockets, int process)
{
    int namespace = ww_proc_file(process, "ns/net");
    if (namespace >= 0) {
        list_namespace(sockets, namespace);
        close(namespace);
    }
}

const struct ww_live_socket *ww_live_socket(struct ww_live_sockets *sockets, int process,
                                            uint64_t inode)
{
    if (!ww_map_get(&sockets->by_inode, inode))
        ww_list_live_sockets(sockets, process);
    uint64_t index = ww_map_get(&sockets->by_inode, inode);
    return index ? &sockets->list.items[index - 1] : NULL;
}
