#include "trace/packet_loader.h"

#include "model/transfer.h"

static struct ww_packet_fact fact_of_socket(const struct ww_timeline *timeline, uint32_t id,
                                            struct ww_packet_fact fact)
{
    const struct ww_object *socket = ww_object_at(&timeline->tables->objects, id);
    fact.ports = socket ? ww_socket_ports(timeline, socket) : 0;
    fact.network = socket && ww_socket_is_on_loopback(timeline, socket) ? socket->network : 0;
    return fact;
}

bool ww_add_packet_fact(struct ww_timeline *timeline, const struct ww_event *event, uint32_t server,
                        int64_t now)
{
    uint32_t id = event->transfer.object;
    struct ww_packet_fact fact =
        fact_of_socket(timeline, id,
                       (struct ww_packet_fact){.time = now,
                                               .value = event->transfer.bytes,
                                               .thread = server,
                                               .kind = event->transfer.kind});
    if (fact.kind == WW_TRANSFER_DROPPED) {
        fact.ports = ww_port_pair(fact.value >> 16, fact.value & UINT16_MAX);
        fact.value = event->flags >> WW_TRANSFER_REASON_SHIFT;
    }
    if (!fact.ports || fact.kind >= WW_TRANSFER_KIND_COUNT)
        return true;
    /* The other end waits for the same packets, and may know them by other ports. */
    struct ww_packet_fact far = fact_of_socket(timeline, ww_far_end(timeline, id), fact);
    return WW_VEC_PUSH(&timeline->packet_facts, fact) &&
           (!far.ports || far.ports == fact.ports || WW_VEC_PUSH(&timeline->packet_facts, far));
}

static int compare_facts(const void *left, const void *right)
{
    const struct ww_packet_fact *a = left;
    const struct ww_packet_fact *b = right;
    return a->ports != b->ports ? (a->ports > b->ports) - (a->ports < b->ports)
                                : (a->time > b->time) - (a->time < b->time);
}

void ww_sort_packet_facts(struct ww_timeline *timeline)
{
    WW_VEC_SORT(&timeline->packet_facts, compare_facts);
}
