/* What a read, a write or an arrival does to the turn at each end of a connection. */
#include "trace/turn_sockets.h"

#include "timeline/threads.h"

static void add_bytes(uint32_t *sum, uint32_t bytes)
{
    *sum += WW_MIN(bytes, UINT32_MAX - *sum);
}

/* ---- The end that connected ---- */

void ww_answer_call(struct ww_turn_loader *loader, struct ww_socket_state *socket, int64_t now)
{
    socket->turn.flags |= WW_TURN_WAS_ANSWERED;
    socket->turn.answered_at = socket->turn.end = now;
    ww_add_loop_call(loader, socket, now);
}

void ww_write_call(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                   const struct ww_event *event, uint32_t thread, int64_t now)
{
    struct ww_turn *call = &socket->turn;
    bool goes_on =
        ww_awaits_answer(socket) && now - call->start < PAUSE_NS && call->writer == thread;
    if (!goes_on) {
        ww_connection_of(loader, socket)->pushes += ww_awaits_answer(socket);
        ww_finish_turn(loader, socket, now, WW_TURN_IS_PLUMBING);
        ww_begin_turn(loader, socket, now, WW_TURN_IS_CALL);
        ww_mark_turn(loader, socket, call->writer = thread, WW_MAKES_CALL, now);
    }
    call->start = now;
    add_bytes(&call->bytes_written, event->transfer.bytes);
    if (event->flags & WW_TRANSFER_HAS_UNREAD)
        ww_answer_call(loader, socket, now);
}

void ww_read_reply(struct ww_turn_loader *loader, struct ww_socket_state *socket, uint32_t bytes,
                   uint32_t thread, int64_t now)
{
    struct ww_turn *call = &socket->turn;
    if (ww_awaits_answer(socket))
        ww_answer_call(loader, socket, now);
    bool is_first = socket->number && !(call->flags & WW_TURN_WAS_READ);
    if (is_first) {
        call->flags |= WW_TURN_WAS_READ;
        call->read_at = now;
        ww_mark_turn(loader, socket, call->reader = thread, WW_READS_REPLY, now);
    }
    ww_connection_of(loader, socket)->pushes +=
        !is_first && (!socket->number || now - call->end > PAUSE_NS);
    call->end = now;
    add_bytes(&call->bytes_read, bytes);
}

/* ---- The end that was accepted ---- */

void ww_note_arrival(struct ww_turn_loader *loader, struct ww_socket_state *socket, uint32_t flags,
                     int64_t now)
{
    if (socket->is_call && ww_awaits_answer(socket))
        ww_answer_call(loader, socket, now);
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
    if (!socket->number || (ww_awaits_answer(socket) && (request->flags & WW_TURN_BEGAN_EARLIER) &&
                            !socket->never_answered))
        return false;
    if (ww_awaits_answer(socket))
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
    if (is_under_way && ww_awaits_answer(socket)) {
        request->flags |= arrived_at - request->read_at > PAUSE_NS ? WW_TURN_OVERLAPS : 0;
        if (has_arrival && arrived_at - request->read_at > SHORTEST_LOOP_CALL_NS)
            ww_mark_turn(loader, socket, thread, WW_TAKES_REQUEST, now);
        return;
    }
    if (is_under_way) {
        request->flags &= ~(unsigned)WW_TURN_WAS_ANSWERED;
        ww_join_with_peer(loader, socket);
    } else {
        /* It came before the last write, so the turn before may have had only a part of that. */
        bool overlaps = socket->number && !ww_awaits_answer(socket) &&
                        arrived_at < request->answered_at - PAUSE_NS / 20;
        ww_finish_turn(loader, socket, now, WW_TURN_IS_PLUMBING);
        ww_begin_turn(loader, socket, arrived_at,
                      WW_TURN_WAS_READ | (has_arrival ? socket->arrival_flags : 0) |
                          (overlaps ? WW_TURN_OVERLAPS : 0));
        request->read_at = now;
    }
    socket->flight_bytes = socket->ticket_bytes = 0;
    socket->shakes_hands = false;
    ww_mark_turn(loader, socket, request->reader = thread, WW_TAKES_REQUEST, now);
}

void ww_read_request(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                     const struct ww_event *event, uint32_t thread, int64_t now)
{
    struct ww_served_address *service = &loader->services.items[socket->service];
    service->thread = thread;
    service->has_reads = true;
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

/* OpenSSL sends two tickets of one size, each of 47 bytes and some blocks of 16. */
static bool fits_openssl_tickets(uint32_t bytes)
{
    enum { BLOCK = 16, LONGEST = 1200 };
    return bytes <= LONGEST && (bytes % BLOCK == BLOCK - 1 || bytes % (2 * BLOCK) == 2 * BLOCK - 2);
}

/* A request may be read together with the end of its handshake. The session tickets that the server
 * then sends, in one write or in two, are no answer. Other connections show how large they are.
 * Without those, what only looks like tickets stands as the answer until more is written. */
static bool sends_tickets(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                          uint32_t bytes)
{
    uint32_t *usual = &loader->services.items[socket->service].ticket_bytes;
    if (!socket->may_finish_tls || !socket->number)
        return false;
    if (!socket->shakes_hands && !*usual && bytes > TLS_GOODBYE_BYTES &&
        fits_openssl_tickets(socket->ticket_bytes))
        socket->turn.flags &= ~(unsigned)WW_TURN_WAS_ANSWERED;
    add_bytes(&socket->ticket_bytes, bytes);
    if (socket->shakes_hands && bytes > TLS_GOODBYE_BYTES)
        *usual = socket->ticket_bytes;
    return !socket->shakes_hands && ww_awaits_answer(socket) && *usual &&
           (socket->ticket_bytes == *usual || socket->ticket_bytes == *usual / 2);
}

void ww_write_reply(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                    const struct ww_event *event, uint32_t thread, int64_t now)
{
    struct ww_turn *request = &socket->turn;
    if (sends_tickets(loader, socket, event->transfer.bytes))
        return;
    /* What the listing found unread was only the request's tail, as FastCGI's last record is. */
    if (!socket->number && socket->arrived_at != WW_NONE &&
        socket->arrival_flags == WW_TURN_BEGAN_EARLIER && (event->flags & WW_TRANSFER_HAS_UNREAD)) {
        ww_begin_earlier_turn(loader, socket, 0);
        socket->arrived_at = WW_NONE;
    }
    /* A server that greets, as MySQL does; or one whose read left no event, as a splice. */
    bool greets = socket->is_new;
    if (greets || (socket->arrived_at != WW_NONE && !(event->flags & WW_TRANSFER_HAS_UNREAD))) {
        take_request(loader, socket, thread, now);
        socket->shakes_hands = greets;
        ww_connection_of(loader, socket)->server_leads |= greets;
    }
    if (ww_awaits_answer(socket)) {
        request->flags |= WW_TURN_WAS_ANSWERED;
        request->answered_at = now;
        request->reader = request->flags & WW_TURN_READER_IS_GUESSED ? thread : request->reader;
        request->flags &= ~(unsigned)WW_TURN_READER_IS_GUESSED;
        loader->services.items[socket->service].has_answers = true;
        ww_mark_turn(loader, socket, request->writer = thread, WW_ANSWERS_REQUEST, now);
    } else if (!socket->number || now - request->end > PAUSE_NS) {
        ww_connection_of(loader, socket)->pushes++;
    }
    request->end = now;
    add_bytes(&request->bytes_written, event->transfer.bytes);
}

void ww_add_unread_request(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                           int64_t now)
{
    const struct ww_served_address *service = &loader->services.items[socket->service];
    if (socket->is_call || socket->arrived_at == WW_NONE || socket->is_new ||
        ww_awaits_answer(socket) || !(service->has_reads || socket->arrival_flags))
        return;
    ww_finish_turn(loader, socket, now, 0);
    ww_begin_turn(loader, socket, socket->arrived_at,
                  socket->arrival_flags | WW_TURN_READER_IS_GUESSED);
    /* A listing names the process. Which of its threads reads there, only reads show. */
    bool shows_reader =
        !socket->owner || (service->has_reads && service->thread &&
                           ww_in_one_process(loader->timeline, socket->owner, service->thread));
    socket->turn.reader = shows_reader ? service->thread : socket->owner;
}
