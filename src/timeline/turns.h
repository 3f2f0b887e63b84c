/* The turns of TCP and Unix connections, as the timeline holds them.
 *
 * On a connection that a process accepted a turn is a *request*, from the arrival of its first byte
 * to the last byte of the reply. On one that it opened, the same turn is a *call*. No protocol is
 * known: a turn ends where the direction of the data changes for the second time. Each end of a
 * connection has turns of its own, and `peer` joins the two where both ends are recorded.
 *
 * Turns are numbered from 1, in the order in which a thread first touches them. */
#ifndef WW_TIMELINE_TURNS_H
#define WW_TIMELINE_TURNS_H

#include "base/names.h"

enum {
    WW_TURN_IS_CALL = 1,
    WW_TURN_WAS_READ = 2,
    WW_TURN_WAS_ANSWERED = 4,
    WW_TURN_IS_OPEN = 8,           /* the trace ended before its answer */
    WW_TURN_BEGAN_EARLIER = 0x10,  /* so `start` is the trace's */
    WW_TURN_WAS_ABANDONED = 0x20,  /* the client closed the connection, and no answer came */
    WW_TURN_WAS_UNACCEPTED = 0x40, /* it arrived while its connection was in the accept queue */
    /* It is no request: a handshake, a goodbye, or data that needed no answer. One that spans lost
     * events is left out in the same way. */
    WW_TURN_IS_PLUMBING = 0x80,
    WW_TURN_OVERLAPS = 0x100,          /* it may be several, as with pipelining or HTTP/2 */
    WW_TURN_READER_IS_GUESSED = 0x200, /* `reader` is only some thread of the process */
    WW_TURN_IS_AWAITED = 0x400,        /* a thread slept on this socket alone until the reply */
    WW_TURN_IS_LOOPS = 0x800,          /* it is among the `calls` of its writer's track */
};

struct ww_turn {
    int64_t start;   /* a request's arrival; the last write of a call */
    int64_t read_at; /* the first read of a request, or of a call's reply; else `end` */
    int64_t
        answered_at; /* the first write of a request's reply; the arrival of a call's; else `end` */
    int64_t end;     /* the last write or read of the reply; else when sight of it ended */
    uint32_t connection;     /* an index in the timeline's */
    uint32_t reader, writer; /* threads' indices, or 0 */
    uint32_t bytes_read, bytes_written;
    uint32_t peer; /* the number of the turn at the other end, or 0 */
    uint32_t flags;
    ww_name label; /* its shape, such as "GET /cart", or 0 */
};

/* One end of a connection, with those that had the same addresses at other times. */
struct ww_connection {
    int64_t first_at, last_at; /* of its turns */
    int64_t waiting_ns;        /* from the start of each turn to its answer */
    uint32_t object;
    uint32_t turns, answers;
    /* How often data followed in the same direction after a pause, as in a stream. */
    uint32_t pushes;
    uint32_t port;        /* that it is served on; 0 for a Unix socket */
    uint32_t user;        /* the highest index among the threads that have a mark of it, or 0 */
    bool service_answers; /* some request to that port or path has been answered */
    bool server_leads;    /* the end that was accepted spoke first */
};

/* A retransmission, a drop or the like. A dropped packet has no socket, so a connection is known
 * here by its two ports, which are the same at both ends unless they are translated. */
struct ww_packet_fact {
    int64_t time;
    uint32_t ports;   /* from ww_port_pair */
    uint32_t network; /* the only namespace that it holds for, or 0 */
    uint32_t value;   /* the transfer's `bytes`, or for a drop its enum ww_packet_drop */
    uint32_t thread;  /* the index of one in the process that serves the port, or 0 */
    uint32_t kind;    /* enum ww_transfer_kind */
};

static inline uint32_t ww_port_pair(uint32_t a, uint32_t b)
{
    return a < b ? a << 16 | b : b << 16 | a;
}

/* What a thread did to a turn. Each is marked at the first read or write, and a request again
 * when more of it comes after a pause. */
enum ww_turn_edge { WW_TAKES_REQUEST, WW_ANSWERS_REQUEST, WW_MAKES_CALL, WW_READS_REPLY };

enum { WW_MOST_TURNS = (1 << 30) - 1 };

struct __attribute__((packed, aligned(4))) ww_turn_mark {
    int64_t time;
    unsigned turn : 30; /* its number */
    unsigned edge : 2;  /* enum ww_turn_edge */
};

static inline bool ww_is_read_mark(const struct ww_turn_mark *mark)
{
    return mark->edge == WW_TAKES_REQUEST || mark->edge == WW_READS_REPLY;
}

/* The thread that answered a request, or else the one that read it; 0 if there is none. */
static inline uint32_t ww_request_server(const struct ww_turn *request)
{
    return request->writer ? request->writer : request->reader;
}

/* The thread that made a call or, for one from before the recording, that read its reply; or 0. */
static inline uint32_t ww_caller(const struct ww_turn *call)
{
    return call->writer ? call->writer : call->reader;
}

/* Whether the turn awaited its answer at that time. */
static inline bool ww_turn_is_pending(const struct ww_turn *turn, int64_t time)
{
    return turn->start <= time && time < turn->answered_at;
}

#endif
