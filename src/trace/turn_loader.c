/* A read or write is recorded as its call returns, so what it caused at the other end can come
 * first. Each socket therefore keeps its own state, and a request begins only at a read. */
#include "trace/turn_loader.h"

#include "trace/packet_loader.h"
#include "trace/turn_gaps.h"
#include "trace/turn_sockets.h"

void ww_turn_loader_deinit(struct ww_turn_loader *loader)
{
    free(loader->sockets.items);
    free(loader->by_object.items);
    free(loader->services.items);
    free(loader->sequences.items);
    free(loader->gaps.items);
    free(loader->cpus_in_gap.items);
    ww_map_deinit(&loader->by_ends);
    ww_map_deinit(&loader->by_sequence);
    ww_map_deinit(&loader->by_service);
    ww_map_deinit(&loader->turned_away_by);
}

static void close_socket(struct ww_turn_loader *loader, struct ww_socket_state *socket, int64_t now,
                         uint32_t flags)
{
    ww_finish_turn(loader, socket, now, flags);
    socket->arrived_at = socket->peer_closed_at = WW_NONE;
    socket->tls_flights = socket->owner = 0;
    socket->is_new = false;
}

static void take_closing(struct ww_turn_loader *loader, struct ww_socket_state *socket, int64_t now)
{
    if (socket->arrived_at != WW_NONE && now - socket->arrived_at > LONGEST_ARRIVAL_NS)
        ww_add_unread_request(loader, socket, now);
    close_socket(loader, socket, now, 0);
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
        ww_begin_earlier_turn(loader, socket, 0);
        socket->turn.reader = socket->is_call ? 0 : thread;
        const struct ww_process *process =
            thread ? ww_timeline_thread(loader->timeline, thread)->process : NULL;
        /* Marks are in the order of time. */
        if (!socket->is_call && process && process->living_threads == 1 &&
            (thread >= loader->timeline->tracks.count ||
             !ww_track_mark(&loader->timeline->tracks.items[thread], 0)))
            ww_mark_turn(loader, socket, thread, WW_TAKES_REQUEST, loader->start);
        socket->never_answered = !(event->flags & WW_TRANSFER_HAS_WRITTEN);
        socket->may_be_answered = !socket->is_call && (event->flags & WW_TRANSFER_HAS_EVEN_TURNS);
    } else if (event->transfer.kind == WW_TRANSFER_ARRIVAL) {
        ww_note_arrival(loader, socket, flags, loader->start);
        socket->owner = thread;
    }
    socket->is_new = event->transfer.kind == WW_TRANSFER_OPENED;
}

static void take_write(struct ww_turn_loader *loader, struct ww_socket_state *socket,
                       const struct ww_event *event, uint32_t thread, int64_t now)
{
    (socket->is_call ? ww_write_call : ww_write_reply)(loader, socket, event, thread, now);
    if (!(event->flags & (WW_TRANSFER_PEER_HAS_ONE | WW_TRANSFER_PEER_HAS_MORE)))
        return;
    struct ww_socket_state *peer = ww_peer_of(loader, socket);
    if (peer &&
        (event->flags & WW_TRANSFER_PEER_HAS_ONE || peer->arrived_at == WW_NONE || peer->is_call))
        ww_note_arrival(loader, peer, 0, now);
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
        ww_note_arrival(loader, socket,
                        event->flags & WW_TRANSFER_UNACCEPTED ? WW_TURN_WAS_UNACCEPTED : 0, now);
    } else if (kind == WW_TRANSFER_READ && socket->is_call) {
        ww_read_reply(loader, socket, event->transfer.bytes, thread, now);
    } else if (kind == WW_TRANSFER_READ) {
        ww_read_request(loader, socket, event, thread, now);
    } else if (kind == WW_TRANSFER_WRITE) {
        take_write(loader, socket, event, thread, now);
    } else if (kind == WW_TRANSFER_OPENED) {
        close_socket(loader, socket, now, WW_TURN_IS_PLUMBING);
        ww_note_arrival(loader, socket, WW_TURN_WAS_UNACCEPTED, now);
        socket->is_new = true;
    } else if (kind == WW_TRANSFER_PEER_CLOSED) {
        socket->peer_closed_at = now;
    } else if (kind == WW_TRANSFER_CLOSED) {
        take_closing(loader, socket, now);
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
        ww_begin_earlier_turn(loader, socket, WW_TURN_IS_PLUMBING);
}

/* A Unix socket that is not accepted yet has no events, so the server finds its request's arrival
 * in the client's call. */
static void find_first_arrival(struct ww_turn_loader *loader, struct ww_socket_state *socket)
{
    const struct ww_socket_state *peer = ww_peer_of(loader, socket);
    if (!socket->is_call && !ww_connection_of(loader, socket)->port && !socket->number &&
        ww_awaits_answer(peer))
        ww_note_arrival(loader, socket, 0, peer->turn.start);
}

static void note_transfer(struct ww_turn_loader *loader, const struct ww_event *event,
                          uint32_t thread, int64_t now)
{
    uint32_t id = event->transfer.object;
    struct ww_socket_state *socket = ww_known_socket(loader, id);
    if (socket) {
        if (!(event->flags & WW_TRANSFER_LISTED))
            take_transfer(loader, socket, event, thread, now);
        if (!(event->flags & WW_TRANSFER_LISTED) || ww_awaits_answer(socket))
            ww_label_turn(socket, event);
        return;
    }
    const struct ww_object *object = ww_object_at(&loader->timeline->tables->objects, id);
    if (object && event->transfer.kind == WW_TRANSFER_LISTENS) {
        struct ww_served_address *service = ww_served_address_at(loader, object, object->local);
        loader->failed |= !service;
        if (service && !service->thread)
            service->thread = thread;
    } else if (object && (object->side == WW_SIDE_CONNECTED || object->side == WW_SIDE_ACCEPTED)) {
        loader->failed |= !(socket = ww_add_socket(loader, id, object));
        if (socket && event->flags & WW_TRANSFER_LISTED) {
            take_listed(loader, socket, event, thread);
        } else if (socket) {
            guess_earlier_turn(loader, socket, event);
            find_first_arrival(loader, socket);
            take_transfer(loader, socket, event, thread, now);
        }
        if (socket)
            ww_label_turn(socket, event);
    }
}

static void note_packet(struct ww_turn_loader *loader, const struct ww_event *event, int64_t now)
{
    uint32_t id = event->transfer.object;
    if (event->transfer.kind == WW_TRANSFER_SEQUENCE)
        ww_note_sequence(loader, id, event->transfer.bytes);
    else if (event->transfer.kind == WW_TRANSFER_TURNED_AWAY)
        loader->failed = id && !ww_map_put(&loader->turned_away_by, event->transfer.bytes, id);
    else
        loader->failed =
            !ww_add_packet_fact(loader->timeline, event, ww_server_for(loader, id), now);
}

void ww_turn_loader_note(struct ww_turn_loader *loader, const struct ww_event *event,
                         const struct ww_thread *actor, int64_t now)
{
    if (loader->failed)
        return;
    if (loader->cpus_in_gap.count)
        ww_extend_gap(loader, now);
    if (event->kind == WW_EVENT_TRANSFER && ww_transfer_is_of_packets(event->transfer.kind)) {
        note_packet(loader, event, now);
    } else if (event->kind == WW_EVENT_TRANSFER) {
        note_transfer(loader, event, actor ? actor->index : 0, now);
    } else if (event->kind == WW_EVENT_WAIT_SITE) {
        struct ww_socket_state *socket = ww_known_socket(loader, event->site.object);
        if (ww_awaits_answer(socket) && socket->is_call &&
            !(event->site.flags & (WW_WAIT_AMONG_OTHERS | WW_WAIT_FOR_ROOM)))
            socket->turn.flags |= WW_TURN_IS_AWAITED;
    } else if (event->kind == WW_EVENT_LOSS) {
        ww_begin_gap(loader, event->cpu, now);
    }
}

void ww_turn_loader_note_reply(struct ww_turn_loader *loader, uint32_t object, int64_t now)
{
    struct ww_socket_state *socket = ww_known_socket(loader, object);
    if (ww_awaits_answer(socket) && socket->is_call)
        ww_answer_call(loader, socket, now);
}

/* The closing of a Unix socket is not recorded, so the end of the process that last used it stands
 * for that. WW_NONE if it is still open. */
static int64_t closed_by_exit_at(const struct ww_turn_loader *loader,
                                 const struct ww_socket_state *socket)
{
    uint32_t user = socket->is_call ? ww_caller(&socket->turn) : ww_request_server(&socket->turn);
    const struct ww_process *process = user && !ww_connection_of(loader, socket)->port &&
                                               !(socket->turn.flags & WW_TURN_READER_IS_GUESSED)
                                           ? ww_timeline_thread(loader->timeline, user)->process
                                           : NULL;
    return process && process->end >= socket->turn.start ? process->end : WW_NONE;
}

void ww_turn_loader_finish(struct ww_turn_loader *loader, int64_t end)
{
    ww_sort_packet_facts(loader->timeline);
    for (size_t i = 0; i < loader->sockets.count && !loader->failed; i++) {
        struct ww_socket_state *socket = &loader->sockets.items[i];
        int64_t closed_at = closed_by_exit_at(loader, socket);
        if (closed_at != WW_NONE)
            take_closing(loader, socket, closed_at);
        else
            ww_add_unread_request(loader, socket, end);
    }
    for (size_t i = 0; i < loader->sockets.count && !loader->failed; i++) {
        struct ww_socket_state *socket = &loader->sockets.items[i];
        close_socket(loader, socket, end, WW_TURN_IS_OPEN);
        ww_connection_of(loader, socket)->service_answers =
            loader->services.items[socket->service].has_answers;
    }
}
