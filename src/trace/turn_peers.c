/* Which two sockets are the ends of one connection. In one network namespace their addresses tell.
 * Between two, and where addresses are translated, the sequence number of the SYN does. */
#include "trace/turn_sockets.h"

bool ww_note_ends(struct ww_turn_loader *loader, const struct ww_object *socket)
{
    size_t number = loader->sockets.count;
    return ww_map_put(&loader->by_ends, ww_ends_key(socket->network, socket->local, socket->remote),
                      number) &&
           (!socket->network || ww_socket_is_on_loopback(loader->timeline, socket) ||
            ww_map_put(&loader->by_ends, ww_ends_key(0, socket->local, socket->remote), number));
}

static struct ww_socket_state *socket_at(const struct ww_turn_loader *loader, uint64_t ends)
{
    uint64_t number = ww_map_get(&loader->by_ends, ends);
    return number ? &loader->sockets.items[number - 1] : NULL;
}

uint32_t ww_sequence_of(const struct ww_turn_loader *loader, uint32_t object)
{
    return object < loader->sequences.count ? loader->sequences.items[object] : 0;
}

/* A connection that was in an accept queue at the start has no sequence number until it is used, so
 * its addresses have to do. */
static struct ww_socket_state *far_peer_of(const struct ww_turn_loader *loader, uint32_t id)
{
    const struct ww_object *near = ww_object_at(&loader->timeline->tables->objects, id);
    uint32_t far = ww_far_end(loader->timeline, id);
    if (far || !near->network)
        return ww_known_socket(loader, far);
    struct ww_socket_state *peer = socket_at(loader, ww_ends_key(0, near->remote, near->local));
    return peer && ww_sequence_of(loader, id) &&
                   ww_sequence_of(loader, ww_connection_of(loader, peer)->object)
               ? NULL
               : peer;
}

struct ww_socket_state *ww_peer_of(const struct ww_turn_loader *loader,
                                   const struct ww_socket_state *socket)
{
    struct ww_socket_state *peer = socket_at(loader, socket->peers_ends);
    peer = peer ? peer : far_peer_of(loader, ww_connection_of(loader, socket)->object);
    return peer && peer->is_call != socket->is_call ? peer : NULL;
}

void ww_join_with_peer(const struct ww_turn_loader *loader, struct ww_socket_state *socket)
{
    struct ww_socket_state *peer = ww_peer_of(loader, socket);
    if (ww_awaits_answer(peer) && ww_awaits_answer(socket)) {
        socket->turn.peer = peer->number;
        peer->turn.peer = socket->number;
    }
}

static uint64_t key_of_sequence(uint32_t sequence, bool is_call)
{
    return (uint64_t)sequence << 1 | is_call;
}

/* The socket's addresses now belong to another connection. */
static void forget_sequence(struct ww_turn_loader *loader, uint32_t object, bool is_call)
{
    uint32_t *far_ends = loader->timeline->far_ends.items;
    uint64_t key = key_of_sequence(loader->sequences.items[object], is_call);
    if (key > 1 && ww_map_get(&loader->by_sequence, key) == object)
        ww_map_remove(&loader->by_sequence, key);
    far_ends[far_ends[object]] = 0;
    far_ends[object] = 0;
}

void ww_note_sequence(struct ww_turn_loader *loader, uint32_t object, uint32_t sequence)
{
    struct ww_timeline *timeline = loader->timeline;
    const struct ww_object *near = ww_object_at(&timeline->tables->objects, object);
    if (!near || !sequence)
        return;
    loader->failed |=
        !WW_VEC_REACH(&loader->sequences, object) || !WW_VEC_REACH(&timeline->far_ends, object);
    if (loader->failed || loader->sequences.items[object] == sequence)
        return;
    bool is_call = near->side == WW_SIDE_CONNECTED;
    forget_sequence(loader, object, is_call);
    loader->sequences.items[object] = sequence;
    uint64_t others = key_of_sequence(sequence, !is_call);
    uint32_t far = (uint32_t)ww_map_get(&loader->by_sequence, others);
    if (!far) {
        loader->failed |=
            !ww_map_put(&loader->by_sequence, key_of_sequence(sequence, is_call), object);
        return;
    }
    ww_map_remove(&loader->by_sequence, others);
    timeline->far_ends.items[object] = far;
    timeline->far_ends.items[far] = object;
    struct ww_socket_state *socket = ww_known_socket(loader, object);
    if (socket && !socket->turn.peer)
        ww_join_with_peer(loader, socket);
}
