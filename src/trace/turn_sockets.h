/* What the turn loader keeps of each socket, and what its files share. */
#ifndef WW_TRACE_TURN_SOCKETS_H
#define WW_TRACE_TURN_SOCKETS_H

#include "trace/turn_loader.h"

enum {
    /* Data that follows in the same direction after this long is a message of its own. */
    PAUSE_NS = 20000000,
    /* A request that is still arriving after this long waits for its client, and begins anew. */
    LONGEST_ARRIVAL_NS = 100000000,
    /* A shorter call matters only if its thread sleeps through it, and then that sleep says so. */
    SHORTEST_LOOP_CALL_NS = 1000000,
    /* The largest Finished of TLS 1.3, and the largest close_notify. */
    TLS_FINISHED_BYTES = 80,
    TLS_GOODBYE_BYTES = 31,
    TLS_1_3_GOODBYE_BYTES = 24,
    TLS_REQUEST_BYTES = 8, /* PostgreSQL's */
    TLS_CIPHER_BYTES = 6,  /* the change_cipher_spec before a second hello */
    /* A request that follows its handshake more slowly than this begins on its own. */
    PROMPT_NS = 5000000,
};

/* A port of one network namespace, or the path of a Unix socket. */
struct ww_served_address {
    uint32_t thread; /* that last read a request there, or else one of the listener's process */
    uint32_t ticket_bytes; /* that it last wrote upon a Finished of TLS 1.3 which came alone */
    bool has_reads, has_answers;
};

struct ww_socket_state {
    struct ww_turn turn;
    uint32_t number;        /* of that turn; 0 if none is under way */
    uint32_t service;       /* an index in the loader's */
    uint32_t owner;         /* a thread of the process that a listing gave, or 0 */
    uint64_t peers_ends;    /* the key of the reverse addresses in its own namespace */
    int64_t arrived_at;     /* of the data that is unread; WW_NONE if none is known of */
    int64_t peer_closed_at; /* or WW_NONE */
    uint32_t arrival_flags; /* WW_TURN_ bits */
    uint32_t flight_bytes;  /* read since the last write */
    uint32_t ticket_bytes;  /* written since the Finished of TLS 1.3 */
    uint8_t tls_flights;    /* of the handshake, from the client */
    bool is_call, is_new, is_shut, shakes_hands, may_finish_tls, owes_log_in;
    bool never_answered;  /* the turn is from a listing, of an end that had sent nothing yet */
    bool may_be_answered; /* the turn is from a listing that could not tell */
};

/* ---- turn_sockets.c ---- */

/* NULL without memory. */
struct ww_served_address *ww_served_address_at(struct ww_turn_loader *loader,
                                               const struct ww_object *socket, ww_name address);
/* A thread of the process that serves the address which the socket connects to, or 0. */
uint32_t ww_server_for(const struct ww_turn_loader *loader, uint32_t object);
struct ww_socket_state *ww_known_socket(const struct ww_turn_loader *loader, uint32_t object);
struct ww_socket_state *ww_add_socket(struct ww_turn_loader *loader, uint32_t id,
                                      const struct ww_object *object);
struct ww_connection *ww_connection_of(const struct ww_turn_loader *loader,
                                       const struct ww_socket_state *socket);
bool ww_awaits_answer(const struct ww_socket_state *socket);
/* A turn keeps its first label. */
void ww_label_turn(struct ww_socket_state *socket, const struct ww_event *event);
void ww_mark_turn(struct ww_turn_loader *loader, const struct ww_socket_state *socket,
                  uint32_t thread, enum ww_turn_edge edge, int64_t time);
void ww_add_loop_call(struct ww_turn_loader *loader, struct ww_socket_state *socket, int64_t end);
/* `flags` are for a turn that has had no answer by `now`. */
void ww_finish_turn(struct ww_turn_loader *loader, struct ww_socket_state *socket, int64_t now,
                    uint32_t flags);
void ww_begin_turn(struct ww_turn_loader *loader, struct ww_socket_state *socket, int64_t start,
                   uint32_t flags);
/* For a turn that was under way as the recording began. */
void ww_begin_earlier_turn(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                           uint32_t flags);

/* ---- turn_peers.c ---- */

/* Makes the newest socket known by its addresses. Returns false without memory. */
bool ww_note_ends(struct ww_turn_loader *loader, const struct ww_object *socket);
void ww_note_sequence(struct ww_turn_loader *loader, uint32_t object, uint32_t sequence);
/* 0 if it is unknown. */
uint32_t ww_sequence_of(const struct ww_turn_loader *loader, uint32_t object);
/* The other end of the connection, or NULL. */
struct ww_socket_state *ww_peer_of(const struct ww_turn_loader *loader,
                                   const struct ww_socket_state *socket);
/* Joins the turns of the two ends, if both await their answer. */
void ww_join_with_peer(const struct ww_turn_loader *loader, struct ww_socket_state *socket);

/* ---- turn_ends.c ---- */

void ww_answer_call(struct ww_turn_loader *loader, struct ww_socket_state *socket, int64_t now);
void ww_write_call(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                   const struct ww_event *event, uint32_t thread, int64_t now);
void ww_read_reply(struct ww_turn_loader *loader, struct ww_socket_state *socket, uint32_t bytes,
                   uint32_t thread, int64_t now);
void ww_note_arrival(struct ww_turn_loader *loader, struct ww_socket_state *socket, uint32_t flags,
                     int64_t now);
void ww_read_request(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                     const struct ww_event *event, uint32_t thread, int64_t now);
void ww_write_reply(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                    const struct ww_event *event, uint32_t thread, int64_t now);
/* Data that nobody has read is a request, unless this recording cannot see the service's reads. */
void ww_add_unread_request(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                           int64_t now);

#endif
