/* A read or write is recorded as its call returns, so what it caused at the other end can come
 * first. Each socket therefore keeps its own state, and a request begins only at a read. */
#include "trace/turn_loader.h"

#include "trace/packet_loader.h"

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

/* A port, or the path of a Unix socket. */
struct ww_served_address {
    uint32_t thread; /* that last read a request there, or else one of the listener's process */
    bool has_reads, has_answers;
};

struct ww_socket_state {
    struct ww_turn turn;
    uint32_t number;  /* of that turn; 0 if none is under way */
    uint32_t service; /* an index in the loader's */
    uint32_t owner;   /* a thread of the process that a listing gave, or 0 */
    uint64_t peers_ends;
    int64_t arrived_at;     /* of the data that is unread; WW_NONE if none is known of */
    int64_t peer_closed_at; /* or WW_NONE */
    uint32_t arrival_flags; /* WW_TURN_ bits */
    uint32_t flight_bytes;  /* read since the last write */
    uint8_t tls_flights;    /* of the handshake, from the client */
    bool is_call, is_new, is_shut, shakes_hands, may_finish_tls, owes_log_in;
    bool may_be_answered; /* the turn is from a listing that could not tell */
};

void ww_turn_loader_deinit(struct ww_turn_loader *loader)
{
    free(loader->sockets.items);
    free(loader->by_object.items);
    free(loader->services.items);
    ww_map_deinit(&loader->by_ends);
    ww_map_deinit(&loader->by_service);
}

/* NULL without memory. */
static struct ww_served_address *service_at(struct ww_turn_loader *loader, uint32_t port,
                                            ww_name path)
{
    uint64_t key = port ? port : (uint64_t)path << 16;
    uint64_t number = ww_map_get(&loader->by_service, key);
    if (!number && !(WW_VEC_PUSH(&loader->services, (struct ww_served_address){0}) &&
                     ww_map_put(&loader->by_service, key, number = loader->services.count)))
        return NULL;
    return &loader->services.items[number - 1];
}

static struct ww_socket_state *known_socket(const struct ww_turn_loader *loader, uint32_t object)
{
    uint32_t number = object < loader->by_object.count ? loader->by_object.items[object] : 0;
    return number ? &loader->sockets.items[number - 1] : NULL;
}

static struct ww_socket_state *add_socket(struct ww_turn_loader *loader, uint32_t id,
                                          const struct ww_object *object)
{
    bool is_call = object->side == WW_SIDE_CONNECTED;
    ww_name served = is_call ? object->remote : object->local;
    uint32_t port = ww_socket_port(loader->timeline, object, served);
    const struct ww_served_address *service = service_at(loader, port, served);
    struct ww_socket_state socket = {.service =
                                         service ? (uint32_t)(service - loader->services.items) : 0,
                                     .peers_ends = (uint64_t)object->remote << 32 | object->local,
                                     .arrived_at = WW_NONE,
                                     .peer_closed_at = WW_NONE,
                                     .is_call = is_call};
    if (!service || !WW_VEC_REACH(&loader->by_object, id) ||
        !WW_VEC_PUSH(&loader->timeline->connections,
                     (struct ww_connection){.object = id, .port = port}) ||
        !WW_VEC_PUSH(&loader->sockets, socket) ||
        !ww_map_put(&loader->by_ends, (uint64_t)object->local << 32 | object->remote,
                    loader->sockets.count))
        return NULL;
    loader->by_object.items[id] = (uint32_t)loader->sockets.count;
    return &loader->sockets.items[loader->sockets.count - 1];
}

static struct ww_socket_state *peer_of(const struct ww_turn_loader *loader,
                                       const struct ww_socket_state *socket)
{
    uint64_t number = ww_map_get(&loader->by_ends, socket->peers_ends);
    struct ww_socket_state *peer = number ? &loader->sockets.items[number - 1] : NULL;
    return peer && peer->is_call != socket->is_call ? peer : NULL;
}

static struct ww_connection *connection_of(const struct ww_turn_loader *loader,
                                           const struct ww_socket_state *socket)
{
    return &loader->timeline->connections.items[socket - loader->sockets.items];
}

static bool awaits_answer(const struct ww_socket_state *socket)
{
    return socket && socket->number && !(socket->turn.flags & WW_TURN_WAS_ANSWERED);
}

/* A turn keeps its first label. */
static void label_turn(struct ww_socket_state *socket, const struct ww_event *event)
{
    socket->turn.label = socket->turn.label ? socket->turn.label : event->transfer.label;
}

/* Where only one of two peers has a label, both get it. */
static void share_label(const struct ww_turn_loader *loader, struct ww_socket_state *socket)
{
    struct ww_socket_state *peer = socket->turn.peer ? peer_of(loader, socket) : NULL;
    if (!peer || peer->number != socket->turn.peer)
        return;
    socket->turn.label = socket->turn.label ? socket->turn.label : peer->turn.label;
    peer->turn.label = peer->turn.label ? peer->turn.label : socket->turn.label;
}

static void join_with_peer(const struct ww_turn_loader *loader, struct ww_socket_state *socket)
{
    struct ww_socket_state *peer = peer_of(loader, socket);
    if (awaits_answer(peer) && awaits_answer(socket)) {
        socket->turn.peer = peer->number;
        peer->turn.peer = socket->number;
    }
}

static void mark(struct ww_turn_loader *loader, const struct ww_socket_state *socket,
                 uint32_t thread, enum ww_turn_edge edge, int64_t time)
{
    struct ww_track_extras *extras =
        thread ? ww_timeline_make_extras(loader->timeline, thread) : NULL;
    loader->failed |=
        thread &&
        !(extras && WW_VEC_PUSH(&extras->marks,
                                (struct ww_turn_mark){time, socket->number & WW_MOST_TURNS, edge}));
}

static void add_loop_call(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                          int64_t end)
{
    struct ww_turn *call = &socket->turn;
    if (!call->writer || (call->flags & (WW_TURN_IS_AWAITED | WW_TURN_BEGAN_EARLIER)) ||
        end - call->start < SHORTEST_LOOP_CALL_NS)
        return;
    struct ww_track_extras *extras = ww_timeline_make_extras(loader->timeline, call->writer);
    struct ww_track_call kept = {end, call->start, connection_of(loader, socket)->object,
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

/* `flags` are for a turn that has had no answer by `now`. */
static void finish_turn(struct ww_turn_loader *loader, struct ww_socket_state *socket, int64_t now,
                        uint32_t flags)
{
    struct ww_timeline *timeline = loader->timeline;
    struct ww_connection *connection = connection_of(loader, socket);
    struct ww_turn *turn = &socket->turn;
    if (!socket->number)
        return;
    if (awaits_answer(socket)) {
        bool was_abandoned = !socket->is_call && socket->peer_closed_at != WW_NONE;
        turn->flags |= was_abandoned ? WW_TURN_WAS_ABANDONED : flags;
        turn->answered_at = turn->end =
            was_abandoned ? WW_MAX(socket->peer_closed_at, turn->start) : now;
        if (socket->is_call && !(flags & WW_TURN_IS_PLUMBING))
            add_loop_call(loader, socket, now);
    }
    share_label(loader, socket);
    turn->read_at = turn->flags & WW_TURN_WAS_READ ? WW_MIN(turn->read_at, turn->end) : turn->end;
    /* Its true answer may be among lost events. */
    bool spans_loss = loader->lost_at >= turn->start && loader->lost_at <= turn->answered_at;
    bool never_was = socket->may_be_answered && !(turn->flags & WW_TURN_WAS_ANSWERED);
    connection->server_leads |= socket->may_be_answered && !never_was;
    socket->may_be_answered = false;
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

static void begin_turn(struct ww_turn_loader *loader, struct ww_socket_state *socket, int64_t start,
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
    join_with_peer(loader, socket);
}

/* For a turn that was under way as the recording began. */
static void begin_earlier_turn(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                               uint32_t flags)
{
    begin_turn(
        loader, socket, loader->start,
        flags | WW_TURN_BEGAN_EARLIER |
            (socket->is_call ? WW_TURN_IS_CALL : WW_TURN_WAS_READ | WW_TURN_READER_IS_GUESSED));
    struct ww_socket_state *peer = peer_of(loader, socket);
    if (peer && peer->number && (peer->turn.flags & WW_TURN_BEGAN_EARLIER)) {
        socket->turn.peer = peer->number;
        peer->turn.peer = socket->number;
    }
    socket->turn.read_at = loader->start;
    uint32_t *listed = socket->is_call ? WW_VEC_AT(&loader->timeline->listed_calls,
                                                   connection_of(loader, socket)->object)
                                       : NULL;
    loader->failed |= socket->is_call && !listed;
    if (listed)
        *listed = socket->number;
}

static void add_bytes(uint32_t *sum, uint32_t bytes)
{
    *sum += WW_MIN(bytes, UINT32_MAX - *sum);
}

/* ---- The end that connected ---- */

static void answer_call(struct ww_turn_loader *loader, struct ww_socket_state *socket, int64_t now)
{
    socket->turn.flags |= WW_TURN_WAS_ANSWERED;
    socket->turn.answered_at = socket->turn.end = now;
    add_loop_call(loader, socket, now);
}

static void write_call(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                       const struct ww_event *event, uint32_t thread, int64_t now)
{
    struct ww_turn *call = &socket->turn;
    bool goes_on = awaits_answer(socket) && now - call->start < PAUSE_NS && call->writer == thread;
    if (!goes_on) {
        connection_of(loader, socket)->pushes += awaits_answer(socket);
        finish_turn(loader, socket, now, WW_TURN_IS_PLUMBING);
        begin_turn(loader, socket, now, WW_TURN_IS_CALL);
        mark(loader, socket, call->writer = thread, WW_MAKES_CALL, now);
    }
    call->start = now;
    add_bytes(&call->bytes_written, event->transfer.bytes);
    if (event->flags & WW_TRANSFER_HAS_UNREAD)
        answer_call(loader, socket, now);
}

static void read_reply(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                       uint32_t bytes, uint32_t thread, int64_t now)
{
    struct ww_turn *call = &socket->turn;
    if (awaits_answer(socket))
        answer_call(loader, socket, now);
    bool is_first = socket->number && !(call->flags & WW_TURN_WAS_READ);
    if (is_first) {
        call->flags |= WW_TURN_WAS_READ;
        call->read_at = now;
        mark(loader, socket, call->reader = thread, WW_READS_REPLY, now);
    }
    connection_of(loader, socket)->pushes +=
        !is_first && (!socket->number || now - call->end > PAUSE_NS);
    call->end = now;
    add_bytes(&call->bytes_read, bytes);
}

/* ---- The end that was accepted ---- */

static void arrive(struct ww_turn_loader *loader, struct ww_socket_state *socket, uint32_t flags,
                   int64_t now)
{
    if (socket->is_call && awaits_answer(socket))
        answer_call(loader, socket, now);
    socket->arrived_at = now;
    socket->arrival_flags = flags;
    socket->is_new = false;
}

/* Whether what comes now belongs to the request that is under way. The first request of a
 * connection takes in the handshake that directly precedes it. */
static bool continues_request(struct ww_socket_state *socket, int64_t arrived_at)
{
    const struct ww_turn *request = &socket->turn;
    /* A listing can take a prompt answer for none. The next request shows that there was one. */
    if (!socket->number || (awaits_answer(socket) && (request->flags & WW_TURN_BEGAN_EARLIER)))
        return false;
    if (awaits_answer(socket))
        return arrived_at - request->read_at < LONGEST_ARRIVAL_NS;
    return socket->shakes_hands && arrived_at - request->end < PROMPT_NS;
}

static void take_request(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                         uint32_t thread, int64_t now)
{
    struct ww_turn *request = &socket->turn;
    bool has_arrival = socket->arrived_at != WW_NONE;
    int64_t arrived_at = has_arrival ? socket->arrived_at : now;
    bool is_under_way = continues_request(socket, arrived_at);
    socket->arrived_at = WW_NONE;
    socket->is_new = false;
    if (is_under_way && awaits_answer(socket)) {
        request->flags |= arrived_at - request->read_at > PAUSE_NS ? WW_TURN_OVERLAPS : 0;
        if (has_arrival && arrived_at - request->read_at > SHORTEST_LOOP_CALL_NS)
            mark(loader, socket, thread, WW_TAKES_REQUEST, now);
        return;
    }
    if (is_under_way) {
        request->flags &= ~(unsigned)WW_TURN_WAS_ANSWERED;
        join_with_peer(loader, socket);
    } else {
        /* It came before the last write, so the turn before may have had only a part of that. */
        bool overlaps = socket->number && !awaits_answer(socket) &&
                        arrived_at < request->answered_at - PAUSE_NS / 20;
        finish_turn(loader, socket, now, WW_TURN_IS_PLUMBING);
        begin_turn(loader, socket, arrived_at,
                   WW_TURN_WAS_READ | (has_arrival ? socket->arrival_flags : 0) |
                       (overlaps ? WW_TURN_OVERLAPS : 0));
        request->read_at = now;
    }
    socket->flight_bytes = 0;
    socket->shakes_hands = false;
    mark(loader, socket, request->reader = thread, WW_TAKES_REQUEST, now);
}

static void read_request(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                         const struct ww_event *event, uint32_t thread, int64_t now)
{
    struct ww_served_address *service = &loader->services.items[socket->service];
    *service = (struct ww_served_address){thread, true, service->has_answers};
    take_request(loader, socket, thread, now);
    if (!socket->flight_bytes) {
        socket->shakes_hands = event->flags & WW_TRANSFER_HANDSHAKE;
        socket->may_finish_tls = !socket->shakes_hands && socket->tls_flights == 1;
        socket->tls_flights = (uint8_t)WW_MIN(
            socket->tls_flights + (socket->shakes_hands || socket->may_finish_tls), 2);
    }
    if ((event->flags & WW_TRANSFER_HELLO_AGAIN && event->transfer.bytes > TLS_CIPHER_BYTES) ||
        (event->flags & WW_TRANSFER_HANDSHAKE && socket->flight_bytes == TLS_CIPHER_BYTES)) {
        socket->shakes_hands = true;
        socket->may_finish_tls = false;
        socket->tls_flights = 1;
    }
    add_bytes(&socket->flight_bytes, event->transfer.bytes);
    add_bytes(&socket->turn.bytes_read, event->transfer.bytes);
    if (socket->may_finish_tls)
        socket->shakes_hands = socket->flight_bytes <= TLS_FINISHED_BYTES;
    /* After PostgreSQL's request for TLS and the handshake comes the log-in itself. */
    if ((event->flags & WW_TRANSFER_LOG_IN) || (socket->owes_log_in && !socket->shakes_hands)) {
        socket->owes_log_in = !socket->tls_flights && event->transfer.bytes == TLS_REQUEST_BYTES;
        socket->shakes_hands = true;
        socket->may_finish_tls = false;
    }
}

static void write_reply(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                        const struct ww_event *event, uint32_t thread, int64_t now)
{
    struct ww_turn *request = &socket->turn;
    /* A server that greets, as MySQL does; or one whose read left no event, as a splice. */
    bool greets = socket->is_new;
    if (greets || (socket->arrived_at != WW_NONE && !(event->flags & WW_TRANSFER_HAS_UNREAD))) {
        take_request(loader, socket, thread, now);
        socket->shakes_hands = greets;
        connection_of(loader, socket)->server_leads |= greets;
    }
    if (awaits_answer(socket)) {
        request->flags |= WW_TURN_WAS_ANSWERED;
        request->answered_at = now;
        request->reader = request->flags & WW_TURN_READER_IS_GUESSED ? thread : request->reader;
        request->flags &= ~(unsigned)WW_TURN_READER_IS_GUESSED;
        loader->services.items[socket->service].has_answers = true;
        mark(loader, socket, request->writer = thread, WW_ANSWERS_REQUEST, now);
    } else if (!socket->number || now - request->end > PAUSE_NS) {
        connection_of(loader, socket)->pushes++;
    }
    request->end = now;
    add_bytes(&request->bytes_written, event->transfer.bytes);
}

/* Data that nobody has read is a request, unless this recording cannot see the service's reads. */
static void add_unread_request(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                               int64_t now)
{
    const struct ww_served_address *service = &loader->services.items[socket->service];
    if (socket->is_call || socket->arrived_at == WW_NONE || socket->is_new ||
        awaits_answer(socket) || !(service->has_reads || socket->arrival_flags))
        return;
    finish_turn(loader, socket, now, 0);
    begin_turn(loader, socket, socket->arrived_at,
               socket->arrival_flags | WW_TURN_READER_IS_GUESSED);
    socket->turn.reader = socket->owner ? socket->owner : service->thread;
}

/* ---- Both ---- */

static void close_socket(struct ww_turn_loader *loader, struct ww_socket_state *socket, int64_t now,
                         uint32_t flags)
{
    finish_turn(loader, socket, now, flags);
    socket->arrived_at = socket->peer_closed_at = WW_NONE;
    socket->tls_flights = socket->owner = 0;
    socket->is_new = false;
}

/* A listing counts only for a socket on which nothing has happened yet. */
static void take_listed(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                        const struct ww_event *event, uint32_t thread)
{
    uint32_t flags = WW_TURN_BEGAN_EARLIER |
                     (event->flags & WW_TRANSFER_UNACCEPTED ? WW_TURN_WAS_UNACCEPTED : 0);
    if (!socket->is_call)
        loader->services.items[socket->service].has_answers |=
            (event->flags & WW_TRANSFER_HAS_WRITTEN) != 0;
    if (event->transfer.kind == (socket->is_call ? WW_TRANSFER_WRITE : WW_TRANSFER_READ)) {
        begin_earlier_turn(loader, socket, 0);
        socket->turn.reader = socket->is_call ? 0 : thread;
        const struct ww_process *process =
            thread ? ww_timeline_thread(loader->timeline, thread)->process : NULL;
        /* Marks are in the order of time. */
        if (!socket->is_call && process && process->living_threads == 1 &&
            !ww_track_mark(&loader->timeline->tracks.items[thread], 0))
            mark(loader, socket, thread, WW_TAKES_REQUEST, loader->start);
        socket->may_be_answered = !socket->is_call && (event->flags & WW_TRANSFER_HAS_EVEN_TURNS);
    } else if (event->transfer.kind == WW_TRANSFER_ARRIVAL) {
        arrive(loader, socket, flags, loader->start);
        socket->owner = thread;
    }
    socket->is_new = event->transfer.kind == WW_TRANSFER_OPENED;
}

static void take_write(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                       const struct ww_event *event, uint32_t thread, int64_t now)
{
    (socket->is_call ? write_call : write_reply)(loader, socket, event, thread, now);
    if (!(event->flags & (WW_TRANSFER_PEER_HAS_ONE | WW_TRANSFER_PEER_HAS_MORE)))
        return;
    struct ww_socket_state *peer = peer_of(loader, socket);
    if (peer &&
        (event->flags & WW_TRANSFER_PEER_HAS_ONE || peer->arrived_at == WW_NONE || peer->is_call))
        arrive(loader, peer, 0, now);
}

static void take_transfer(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                          const struct ww_event *event, uint32_t thread, int64_t now)
{
    unsigned kind = event->transfer.kind;
    /* A server that has shut its end may still drain it, as PHP does. */
    if (socket->is_shut && (kind == WW_TRANSFER_ARRIVAL || kind == WW_TRANSFER_READ))
        return;
    socket->is_shut = !socket->is_call && (kind == WW_TRANSFER_CLOSED ||
                                           (socket->is_shut && kind == WW_TRANSFER_PEER_CLOSED));
    if (kind == WW_TRANSFER_ARRIVAL) {
        arrive(loader, socket, event->flags & WW_TRANSFER_UNACCEPTED ? WW_TURN_WAS_UNACCEPTED : 0,
               now);
    } else if (kind == WW_TRANSFER_READ && socket->is_call) {
        read_reply(loader, socket, event->transfer.bytes, thread, now);
    } else if (kind == WW_TRANSFER_READ) {
        read_request(loader, socket, event, thread, now);
    } else if (kind == WW_TRANSFER_WRITE) {
        take_write(loader, socket, event, thread, now);
    } else if (kind == WW_TRANSFER_OPENED) {
        close_socket(loader, socket, now, WW_TURN_IS_PLUMBING);
        arrive(loader, socket, WW_TURN_WAS_UNACCEPTED, now);
        socket->is_new = true;
    } else if (kind == WW_TRANSFER_PEER_CLOSED) {
        socket->peer_closed_at = now;
    } else if (kind == WW_TRANSFER_CLOSED) {
        if (socket->arrived_at != WW_NONE && now - socket->arrived_at > LONGEST_ARRIVAL_NS)
            add_unread_request(loader, socket, now);
        close_socket(loader, socket, now, 0);
    }
}

/* The listing takes a while, so an answer may come before it. That may also be a message which
 * nobody asked for, so it does not count as a request. */
static void guess_earlier_turn(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                               const struct ww_event *event)
{
    unsigned kind = event->transfer.kind;
    if (socket->is_call ? kind == WW_TRANSFER_ARRIVAL || kind == WW_TRANSFER_READ
                        : kind == WW_TRANSFER_WRITE)
        begin_earlier_turn(loader, socket, WW_TURN_IS_PLUMBING);
}

/* A Unix socket that is not accepted yet has no events, so the server finds its request's arrival
 * in the client's call. */
static void find_first_arrival(struct ww_turn_loader *loader, struct ww_socket_state *socket)
{
    const struct ww_socket_state *peer = peer_of(loader, socket);
    if (!socket->is_call && !connection_of(loader, socket)->port && !socket->number &&
        awaits_answer(peer))
        arrive(loader, socket, 0, peer->turn.start);
}

static void note_transfer(struct ww_turn_loader *loader, const struct ww_event *event,
                          uint32_t thread, int64_t now)
{
    uint32_t id = event->transfer.object;
    struct ww_socket_state *socket = known_socket(loader, id);
    if (socket) {
        if (!(event->flags & WW_TRANSFER_LISTED))
            take_transfer(loader, socket, event, thread, now);
        if (!(event->flags & WW_TRANSFER_LISTED) || awaits_answer(socket))
            label_turn(socket, event);
        return;
    }
    const struct ww_object *object = ww_object_at(&loader->timeline->tables->objects, id);
    if (object && event->transfer.kind == WW_TRANSFER_LISTENS) {
        struct ww_served_address *service = service_at(
            loader, ww_socket_port(loader->timeline, object, object->local), object->local);
        loader->failed |= !service;
        if (service && !service->thread)
            service->thread = thread;
    } else if (object && (object->side == WW_SIDE_CONNECTED || object->side == WW_SIDE_ACCEPTED)) {
        loader->failed |= !(socket = add_socket(loader, id, object));
        if (socket && event->flags & WW_TRANSFER_LISTED) {
            take_listed(loader, socket, event, thread);
        } else if (socket) {
            guess_earlier_turn(loader, socket, event);
            find_first_arrival(loader, socket);
            take_transfer(loader, socket, event, thread, now);
        }
        if (socket)
            label_turn(socket, event);
    }
}

/* A thread of the process that serves the port which the socket connects to, or 0. */
static uint32_t server_for(const struct ww_turn_loader *loader, uint32_t id)
{
    const struct ww_object *socket = ww_object_at(&loader->timeline->tables->objects, id);
    uint32_t port = socket ? ww_socket_port(loader->timeline, socket, socket->remote) : 0;
    uint64_t number = port ? ww_map_get(&loader->by_service, port) : 0;
    return number ? loader->services.items[number - 1].thread : 0;
}

void ww_turn_loader_note(struct ww_turn_loader *loader, const struct ww_event *event,
                         const struct ww_thread *actor, int64_t now)
{
    if (loader->failed)
        return;
    if (event->kind == WW_EVENT_TRANSFER && ww_transfer_is_of_packets(event->transfer.kind)) {
        loader->failed = !ww_add_packet_fact(loader->timeline, event,
                                             server_for(loader, event->transfer.object), now);
    } else if (event->kind == WW_EVENT_TRANSFER) {
        note_transfer(loader, event, actor ? actor->index : 0, now);
    } else if (event->kind == WW_EVENT_WAIT_SITE) {
        struct ww_socket_state *socket = known_socket(loader, event->site.object);
        if (awaits_answer(socket) && socket->is_call &&
            !(event->site.flags & (WW_WAIT_AMONG_OTHERS | WW_WAIT_FOR_ROOM)))
            socket->turn.flags |= WW_TURN_IS_AWAITED;
    } else if (event->kind == WW_EVENT_LOSS) {
        loader->lost_at = now;
    }
}

void ww_turn_loader_note_reply(struct ww_turn_loader *loader, uint32_t object, int64_t now)
{
    struct ww_socket_state *socket = known_socket(loader, object);
    if (awaits_answer(socket) && socket->is_call)
        answer_call(loader, socket, now);
}

void ww_turn_loader_finish(struct ww_turn_loader *loader, int64_t end)
{
    ww_sort_packet_facts(loader->timeline);
    for (size_t i = 0; i < loader->sockets.count && !loader->failed; i++)
        add_unread_request(loader, &loader->sockets.items[i], end);
    for (size_t i = 0; i < loader->sockets.count && !loader->failed; i++) {
        struct ww_socket_state *socket = &loader->sockets.items[i];
        close_socket(loader, socket, end, WW_TURN_IS_OPEN);
        connection_of(loader, socket)->service_answers =
            loader->services.items[socket->service].has_answers;
    }
}
