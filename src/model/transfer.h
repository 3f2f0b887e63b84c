/* What happens on one end of a TCP or Unix connection. Recordings and exports store these numbers.
 * The eBPF programs use them too. */
#ifndef WW_MODEL_TRANSFER_H
#define WW_MODEL_TRANSFER_H

enum ww_transfer_kind {
    WW_TRANSFER_ARRIVAL, /* TCP data came while none was unread */
    WW_TRANSFER_READ,
    WW_TRANSFER_WRITE,
    WW_TRANSFER_OPENED, /* a listener's new connection is established */
    WW_TRANSFER_PEER_CLOSED,
    WW_TRANSFER_CLOSED,
    WW_TRANSFER_LISTENS, /* the actor's process has this listening socket */
    /* The rest tell of packets, and are no part of a turn. Each has its own meaning of `bytes`. */
    WW_TRANSFER_RESENT,  /* after a timeout: the microseconds since the first try */
    WW_TRANSFER_DROPPED, /* it has no object: the source's port, and below it the destination's */
    WW_TRANSFER_QUEUE_FULL,     /* a SYN is resent to a full accept queue: that one's limit */
    WW_TRANSFER_QUEUE_WAS_FULL, /* the same, where it has room now but has dropped some before */
    WW_TRANSFER_ZERO_WINDOW,    /* the peer has had no room until now */
    /* The sequence number of the connection's SYN. Both ends have it, whatever their addresses are
     * translated to. It holds until the socket gets another, and has no actor. */
    WW_TRANSFER_SEQUENCE,
    WW_TRANSFER_TURNED_AWAY, /* this listener's full queue has dropped the SYN with that number */
    WW_TRANSFER_KIND_COUNT
};

enum {
    /* It is the last thing that happened before the recording. The actor is its process's first
     * thread. */
    WW_TRANSFER_LISTED = 1,
    WW_TRANSFER_UNACCEPTED = 2,   /* the connection is in its listener's queue */
    WW_TRANSFER_HANDSHAKE = 4,    /* what was read begins as a record of TLS's handshake does */
    WW_TRANSFER_HAS_UNREAD = 8,   /* at a write: this end has data to read */
    WW_TRANSFER_LOG_IN = 8,       /* at a read: it begins as a step of PostgreSQL's log-in does */
    WW_TRANSFER_HELLO_AGAIN = 16, /* at a read: as TLS's second hello, which a server can ask for */
    /* At a write to a Unix socket: how many pieces the other end has still to read. */
    WW_TRANSFER_PEER_HAS_ONE = 16,
    WW_TRANSFER_PEER_HAS_MORE = 32,
    WW_TRANSFER_HAS_WRITTEN = 64, /* in a listing: this end has sent data at some time */
    /* In a listing: it last sent and received in one tick, and as many segments each way. So it has
     * answered, unless it is the end that spoke first. */
    WW_TRANSFER_HAS_EVEN_TURNS = 128,
};

/* The flags of a drop are its enum ww_packet_drop, shifted by this. */
enum { WW_TRANSFER_REASON_SHIFT = 1 };

static inline int ww_transfer_is_of_packets(unsigned kind)
{
    return kind >= WW_TRANSFER_RESENT;
}

#endif
