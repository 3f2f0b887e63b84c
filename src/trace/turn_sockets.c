/* The sockets, and the beginning and end of a turn. */
#include "trace/turn_sockets.h"

#include "trace/turn_gaps.h"

#include "trace/packet_loader.h"

static uint64_t key_of_service(const struct ww_turn_loader *loader, const struct ww_object *socket,
                               ww_name address)
{
    uint32_t port = ww_socket_port(loader->timeline, socket, address);
    return port ? (uint64_t)socket->network << 16 | port : (uint64_t)address << 16;
}

struct ww_served_address *ww_served_address_at(struct ww_turn_loader *loader,
                                               const struct ww_object *socket, ww_name address)
{
    uint64_t key = key_of_service(loader, socket, address);
    uint64_t number = ww_map_get(&loader->by_service, key);
    if (!number && !(WW_VEC_PUSH(&loader->services, (struct ww_served_address){0}) &&
                     ww_map_put(&loader->by_service, key, number = loader->services.count)))
        return NULL;
    return &loader->services.items[number - 1];
}

uint32_t ww_server_for(const struct ww_turn_loader *loader, uint32_t object)
{
    uint32_t sequence = ww_sequence_of(loader, object);
    uint32_t listener = sequence ? (uint32_t)ww_map_get(&loader->turned_away_by, sequence) : 0;
    const struct ww_object *socket =
        ww_object_at(&loader->timeline->tables->objects, listener ? listener : object);
    if (!socket)
        return 0;
    ww_name address = listener ? socket->local : socket->remote;
    uint64_t number = ww_map_get(&loader->by_service, key_of_service(loader, socket, address));
    return number ? loader->services.items[number - 1].thread : 0;
}

struct ww_socket_state *ww_known_socket(const struct ww_turn_loader *loader, uint32_t object)
{
    uint32_t number = object < loader->by_object.count ? loader->by_object.items[object] : 0;
    return number ? &loader->sockets.items[number - 1] : NULL;
}

struct ww_socket_state *ww_add_socket(struct ww_turn_loader *loader, uint32_t id,
                                      const struct ww_object *object)
{
    bool is_call = object->side == WW_SIDE_CONNECTED;
    ww_name served = is_call ? object->remote : object->local;
    uint32_t port = ww_socket_port(loader->timeline, object, served);
    const struct ww_served_address *service = ww_served_address_at(loader, object, served);
    struct ww_socket_state socket = {
        .service = service ? (uint32_t)(service - loader->services.items) : 0,
        .peers_ends = ww_ends_key(object->network, object->remote, object->local),
        .arrived_at = WW_NONE,
        .peer_closed_at = WW_NONE,
        .is_call = is_call};
    if (!service || !WW_VEC_REACH(&loader->by_object, id) ||
        !WW_VEC_PUSH(&loader->timeline->connections,
                     (struct ww_connection){.object = id, .port = port}) ||
        !WW_VEC_PUSH(&loader->sockets, socket) || !ww_note_ends(loader, object))
        return NULL;
    loader->by_object.items[id] = (uint32_t)loader->sockets.count;
    return &loader->sockets.items[loader->sockets.count - 1];
}

struct ww_connection *ww_connection_of(const struct ww_turn_loader *loader,
                                       const struct ww_socket_state *socket)
{
    return &loader->timeline->connections.items[socket - loader->sockets.items];
}

bool ww_awaits_answer(const struct ww_socket_state *socket)
{
    return socket && socket->number && !(socket->turn.flags & WW_TURN_WAS_ANSWERED);
}

void ww_label_turn(struct ww_socket_state *socket, const struct ww_event *event)
{
    socket->turn.label = socket->turn.label ? socket->turn.label : event->transfer.label;
}

/* Where only one of two peers has a label, both get it. */
static void share_label(const struct ww_turn_loader *loader, struct ww_socket_state *socket)
{
    struct ww_socket_state *peer = socket->turn.peer ? ww_peer_of(loader, socket) : NULL;
    if (!peer || peer->number != socket->turn.peer)
        return;
    socket->turn.label = socket->turn.label ? socket->turn.label : peer->turn.label;
    peer->turn.label = peer->turn.label ? peer->turn.label : socket->turn.label;
}

void ww_mark_turn(struct ww_turn_loader *loader, const struct ww_socket_state *socket,
                  uint32_t thread, enum ww_turn_edge edge, int64_t time)
{
    struct ww_track_extras *extras =
        thread ? ww_timeline_make_extras(loader->timeline, thread) : NULL;
    struct ww_connection *connection = ww_connection_of(loader, socket);
    connection->user = WW_MAX(connection->user, thread);
    loader->failed |=
        thread &&
        !(extras && WW_VEC_PUSH(&extras->marks,
                                (struct ww_turn_mark){time, socket->number & WW_MOST_TURNS, edge}));
}

void ww_add_loop_call(struct ww_turn_loader *loader, struct ww_socket_state *socket, int64_t end)
{
    struct ww_turn *call = &socket->turn;
    if (!call->writer || (call->flags & (WW_TURN_IS_AWAITED | WW_TURN_BEGAN_EARLIER)) ||
        end - call->start < SHORTEST_LOOP_CALL_NS ||
        ww_touches_gap(loader, (struct ww_window){call->start, end}))
        return;
    struct ww_track_extras *extras = ww_timeline_make_extras(loader->timeline, call->writer);
    struct ww_track_call kept = {end, call->start, ww_connection_of(loader, socket)->object,
                                 .turn = socket->number};
    call->flags |= WW_TURN_IS_LOOPS;
    loader->failed |= !extras || !WW_VEC_PUSH(&extras->calls, kept);
}

static bool is_plumbing(const struct ww_socket_state *socket)
{
    return socket->shakes_hands ||
           (socket->tls_flights && socket->turn.bytes_written == TLS_1_3_GOODBYE_BYTES) ||
           (socket->tls_flights && socket->flight_bytes <= TLS_GOODBYE_BYTES &&
            socket->turn.bytes_written <= TLS_GOODBYE_BYTES &&
            (socket->turn.flags & WW_TURN_WAS_READ));
}

void ww_finish_turn(struct ww_turn_loader *loader, struct ww_socket_state *socket, int64_t now,
                    uint32_t flags)
{
    struct ww_timeline *timeline = loader->timeline;
    struct ww_connection *connection = ww_connection_of(loader, socket);
    struct ww_turn *turn = &socket->turn;
    if (!socket->number)
        return;
    if (ww_awaits_answer(socket)) {
        bool was_abandoned = !socket->is_call && socket->peer_closed_at != WW_NONE;
        turn->flags |= was_abandoned ? WW_TURN_WAS_ABANDONED : flags;
        turn->answered_at = turn->end =
            was_abandoned ? WW_MAX(socket->peer_closed_at, turn->start) : now;
        if (socket->is_call && !(flags & WW_TURN_IS_PLUMBING))
            ww_add_loop_call(loader, socket, now);
    }
    share_label(loader, socket);
    turn->read_at = turn->flags & WW_TURN_WAS_READ ? WW_MIN(turn->read_at, turn->end) : turn->end;
    /* Its true answer may be among lost events. */
    bool spans_loss = ww_touches_gap(loader, (struct ww_window){turn->start, turn->answered_at});
    if (ww_touches_gap(loader, (struct ww_window){turn->answered_at, turn->end}))
        turn->end = turn->answered_at; /* the rest may belong to a later answer */
    bool never_was = socket->may_be_answered && !(turn->flags & WW_TURN_WAS_ANSWERED);
    connection->server_leads |= socket->may_be_answered && !never_was;
    socket->may_be_answered = socket->never_answered = false;
    turn->flags |= is_plumbing(socket) || spans_loss || never_was ? WW_TURN_IS_PLUMBING : 0;
    connection->first_at = connection->turns++ ? connection->first_at : turn->start;
    connection->last_at = turn->end;
    connection->waiting_ns += turn->answered_at - turn->start;
    connection->answers += (turn->flags & WW_TURN_WAS_ANSWERED) != 0;
    timeline->turn_indices.items[socket->number] = loader->finished++;
    loader->failed |= !WW_VEC_PUSH(&timeline->turns, *turn);
    socket->number = 0;
    socket->shakes_hands = false;
}

void ww_begin_turn(struct ww_turn_loader *loader, struct ww_socket_state *socket, int64_t start,
                   uint32_t flags)
{
    size_t number = WW_MAX(loader->timeline->turn_indices.count, 1);
    if (number > WW_MOST_TURNS || !WW_VEC_REACH(&loader->timeline->turn_indices, number)) {
        loader->failed = true;
        return;
    }
    socket->number = (uint32_t)number;
    socket->turn = (struct ww_turn){
        .start = start, .connection = (uint32_t)(socket - loader->sockets.items), .flags = flags};
    ww_join_with_peer(loader, socket);
}

void ww_begin_earlier_turn(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                           uint32_t flags)
{
    ww_begin_turn(
        loader, socket, loader->start,
        flags | WW_TURN_BEGAN_EARLIER |
            (socket->is_call ? WW_TURN_IS_CALL : WW_TURN_WAS_READ | WW_TURN_READER_IS_GUESSED));
    struct ww_socket_state *peer = ww_peer_of(loader, socket);
    if (peer && peer->number && (peer->turn.flags & WW_TURN_BEGAN_EARLIER)) {
        socket->turn.peer = peer->number;
        peer->turn.peer = socket->number;
    }
    socket->turn.read_at = loader->start;
    uint32_t *listed = socket->is_call ? WW_VEC_AT(&loader->timeline->listed_calls,
                                                   ww_connection_of(loader, socket)->object)
                                       : NULL;
    loader->failed |= socket->is_call && !listed;
    if (listed)
        *listed = socket->number;
}
