/* Which connections await an answer now, for a recording that is kept in memory. A file made from
 * that begins in the middle of things, and a long poll would look like a call that hangs, so the
 * file lists these as a recording does at its start. The turns themselves are made from the
 * transfers later, by trace/turn_loader.c. */
#ifndef WW_LIVE_BPF_OPEN_TURNS_H
#define WW_LIVE_BPF_OPEN_TURNS_H

#include "base/window.h"
#include "live/bpf/threads.h"
#include "model/transfer.h"

/* Where more connections than this are in use, those without an open turn are forgotten first. */
enum { WW_KNOWN_ENDS = 1 << 14 };

/* One end of a connection, or a listening socket. */
struct ww_known_end {
    struct ww_definition *object; /* NULL unless it listens, or a turn is open */
    struct ww_definition *label;  /* of that turn, or NULL */
    int64_t since;                /* when that turn began */
    int64_t last_at;              /* of its latest transfer */
    uint64_t service;             /* see ww_service_key */
    uint32_t id;                  /* the object's; 0 in a free place */
    int32_t tid;                  /* that last read or wrote, or one of its process; or 0 */
    uint16_t port;                /* that it is served on; 0 for a Unix socket */
    uint8_t kind, flags;          /* of the transfer that stands for the turn in a listing */
    bool is_call;
    bool is_only_listed;
    bool shakes_hands;
    bool server_leads;  /* it spoke first, and so WW_TRANSFER_HAS_EVEN_TURNS lasts */
    bool is_known_hang; /* for an observer to set; false in a new turn */
};

/* Set `threads` and zero the rest. */
struct ww_open_turns {
    const struct ww_known_threads *threads;
    struct ww_known_end *ends; /* WW_KNOWN_ENDS of them, or NULL before the first transfer */
};

struct ww_seen_transfer {
    struct ww_definition *object; /* may be NULL */
    unsigned kind, flags;         /* as in model/transfer.h */
    struct ww_definition *label;  /* may be NULL */
};

/* Leaves it empty and usable. */
void ww_open_turns_deinit(struct ww_open_turns *turns);

/* Equal for all connections to one port or, where that is 0, to one path. */
uint64_t ww_service_key(uint32_t port, const char *path);

/* Call it before the transfer is written. Returns whether that ends a turn, whose connection is
 * then in `*ended` as it was before. A handshake is no turn. */
bool ww_open_turns_take(struct ww_open_turns *turns, struct ww_seen_transfer transfer,
                        const struct ww_origin *origin, struct ww_known_end *ended);

/* Forgets the open turns that began in a time of lost events or just before it, since their answers
 * are likely among those. An older one has waited long already, as a long poll does. */
void ww_open_turns_doubt(struct ww_open_turns *turns, struct ww_window gap);

/* Steps `*slot`, which starts at 0, through the ends with an open turn. NULL after the last. */
struct ww_known_end *ww_next_open_turn(const struct ww_open_turns *turns, size_t *slot);

/* Forgets those that must have been closed, and marks what the others use. */
void ww_open_turns_collect(struct ww_open_turns *turns);
/* Writes the listeners and the open turns. */
void ww_open_turns_list(const struct ww_open_turns *turns, uint64_t time);

#endif
