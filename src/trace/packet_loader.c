#include "trace/packet_loader.h"

#include "model/transfer.h"

bool ww_add_packet_fact(struct ww_timeline *timeline, const struct ww_event *event, uint32_t server,
                        int64_t now)
{
    const struct ww_object *socket =
        ww_object_at(&timeline->tables->objects, event->transfer.object);
    struct ww_packet_fact fact = {now, socket ? ww_socket_ports(timeline, socket) : 0,
                                  event->transfer.bytes, server, event->transfer.kind};
    if (fact.kind == WW_TRANSFER_DROPPED) {
        fact.ports = ww_port_pair(fact.value >> 16, fact.value & UINT16_MAX);
        fact.value = event->flags >> WW_TRANSFER_REASON_SHIFT;
    }
    return !fact.ports || fact.kind >= WW_TRANSFER_KIND_COUNT ||
           WW_VEC_PUSH(&timeline->packet_facts, fact);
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
