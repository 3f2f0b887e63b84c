#include "explain/role/packets.h"

#include "model/transfer.h"

enum {
    MOST_FACTS = 64,
    /* A packet is dropped within the write that sends it, and so before the wait for its answer. */
    WRITE_NS = 10000000,
    /* TCP's shortest timeout. What follows a drop sooner was a fast retransmission. */
    TIMEOUT_NS = 200000000,
};

/* The index of the first fact that is past the connection's at that time. */
static size_t fact_after(const struct ww_timeline *timeline, uint32_t ports, int64_t time)
{
    size_t low = 0;
    for (size_t high = timeline->packet_facts.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct ww_packet_fact *fact = &timeline->packet_facts.items[middle];
        if (fact->ports < ports || (fact->ports == ports && fact->time <= time))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void take_fact(struct ww_packet_loss *loss, const struct ww_packet_fact *fact,
                      struct ww_window window)
{
    if (fact->kind == WW_TRANSFER_DROPPED) {
        loss->drop = fact->value < WW_PACKET_DROP_COUNT ? fact->value : WW_NO_PACKET_DROP;
        /* The retransmission may be another machine's, and then only the silence shows it. */
        if (window.end - fact->time >= TIMEOUT_NS)
            loss->window = (struct ww_window){WW_MIN(loss->window.start, fact->time), window.end};
    } else if (fact->kind == WW_TRANSFER_RESENT) {
        loss->retransmissions += fact->time > window.start;
        loss->window = (struct ww_window){
            WW_MIN(loss->window.start, fact->time - (int64_t)fact->value * 1000), fact->time};
    } else if (fact->kind == WW_TRANSFER_ZERO_WINDOW) {
        loss->has_zero_window |= fact->time > window.start;
    } else if (!loss->full_queue || fact->kind == WW_TRANSFER_QUEUE_FULL) {
        loss->full_queue = fact;
    }
}

struct ww_packet_loss ww_packet_loss_in(const struct ww_timeline *timeline,
                                        const struct ww_wait *wait, struct ww_window window)
{
    const struct ww_object *socket = timeline->packet_facts.count && wait->kind != WW_KIND_IDLE
                                         ? ww_wait_on(timeline, wait, WW_OBJECT_SOCKET)
                                         : NULL;
    if (!socket)
        return (struct ww_packet_loss){0};
    uint32_t ports = ww_socket_ports(timeline, socket);
    size_t first = fact_after(timeline, ports, window.start - WRITE_NS);
    size_t after = fact_after(timeline, ports, window.end);
    struct ww_packet_loss loss = {.window = {window.end, window.start}};
    for (size_t i = after - WW_MIN(after - first, MOST_FACTS); i < after; i++) {
        const struct ww_packet_fact *fact = &timeline->packet_facts.items[i];
        if (!fact->network || fact->network == socket->network)
            take_fact(&loss, fact, window);
    }
    /* A connection that the queue turned away has been lost for as long as it is not made. */
    if (loss.full_queue && loss.retransmissions && !wait->turn)
        loss.window.end = window.end;
    loss.window = ww_window_cut(window, loss.window.start, loss.window.end);
    /* Behind a zero window it is the reader that sets the pace. */
    if (loss.has_zero_window || ww_window_length(loss.window) <= 0)
        loss.window = (struct ww_window){window.start, window.start};
    return loss;
}

/* A listener's count of drops does not say when they were, so a recorded drop comes first. */
bool ww_loss_blames_queue(const struct ww_packet_loss *loss)
{
    return loss->full_queue && (loss->full_queue->kind == WW_TRANSFER_QUEUE_FULL || !loss->drop);
}

enum ww_mechanism ww_loss_mechanism(const struct ww_packet_loss *loss)
{
    return ww_loss_blames_queue(loss) || loss->drop == WW_PACKET_DROP_TCP_LISTEN_OVERFLOW
               ? WW_MECHANISM_ACCEPT_QUEUE
               : WW_MECHANISM_RETRANSMISSION;
}

bool ww_is_behind_zero_window(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    return wait->kind == WW_KIND_ROOM &&
           ww_packet_loss_in(timeline, wait, ww_wait_window(wait)).has_zero_window;
}
