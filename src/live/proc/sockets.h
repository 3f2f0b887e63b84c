/* The sockets of live processes, from the kernel's sock_diag interface. */
#ifndef WW_LIVE_PROC_SOCKETS_H
#define WW_LIVE_PROC_SOCKETS_H

#include "base/map.h"
#include "base/vec.h"
#include "live/bpf/records.h"

struct ww_live_socket {
    struct ww_probe_socket facts;           /* its inode is 0 while it is in an accept queue */
    bool has_unread, has_read, has_written; /* the last two are known only of TCP */
    bool has_even_turns; /* it has sent as many segments of data as it has received */
    bool is_established;
    unsigned
        asks; /* the WW_PROBE_ bits of a wait to read from it, if it is the end that connected */
};

/* Each network namespace is listed once, when a socket of it is first asked for. A zeroed one is
 * empty. */
struct ww_live_sockets {
    WW_VEC(struct ww_live_socket) list;
    struct ww_map by_inode, namespaces;
    struct ww_map by_ends; /* inodes of internet sockets */
};

void ww_live_sockets_deinit(struct ww_live_sockets *sockets);

/* Makes the kernel load the modules that a listing needs, and lists nothing. */
void ww_prepare_socket_listing(void);
/* Adds the sockets of the process's network namespace to the list, unless they are there. */
void ww_list_live_sockets(struct ww_live_sockets *sockets, int process);

/* `process` is the folder in /proc of one that has the socket open. NULL if it is not TCP's, UDP's
 * or a Unix socket, or is out of reach. The result holds until the next call. */
const struct ww_live_socket *ww_live_socket(struct ww_live_sockets *sockets, int process,
                                            uint64_t inode);

/* The inode of the socket at the other end or, until that is accepted, of its listener. It is 0 for
 * another machine's. */
uint64_t ww_live_peer(const struct ww_live_sockets *sockets, const struct ww_probe_socket *socket);

#endif
