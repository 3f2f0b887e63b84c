/* Keeps the transfers that tell of lost packets and zero windows. */
#ifndef WW_TRACE_PACKET_LOADER_H
#define WW_TRACE_PACKET_LOADER_H

#include "model/event.h"
#include "timeline/timeline.h"

/* `server` is a thread of the process that serves the port, or 0. False without memory. */
bool ww_add_packet_fact(struct ww_timeline *timeline, const struct ww_event *event, uint32_t server,
                        int64_t now);
void ww_sort_packet_facts(struct ww_timeline *timeline);

#endif
