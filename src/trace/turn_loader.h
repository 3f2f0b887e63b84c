/* Makes the timeline's turns out of the reads, writes and arrivals on each socket. */
#ifndef WW_TRACE_TURN_LOADER_H
#define WW_TRACE_TURN_LOADER_H

#include "model/machine.h"
#include "timeline/timeline.h"

/* Set the first group before the first event, and zero the rest. */
struct ww_turn_loader {
    struct ww_timeline *timeline;
    int64_t start; /* of the trace */
    const struct ww_machine *machine;

    WW_VEC(struct ww_socket_state) sockets; /* as the timeline's connections */
    WW_VEC(uint32_t) by_object;             /* an index in those, plus 1 */
    struct ww_map by_ends;                  /* the same, by ww_ends_key */
    WW_VEC(uint32_t) sequences;             /* by object: that of its SYN, or 0 */
    struct ww_map by_sequence; /* objects that lack a far end, by that and their side */
    WW_VEC(struct ww_served_address) services;
    struct ww_map by_service;     /* an index in those, plus 1 */
    struct ww_map turned_away_by; /* listeners, by the sequence number of a SYN that they dropped */
    uint32_t finished;            /* turns, of which the timeline may have spilled some */
    WW_VEC(struct ww_window) gaps; /* in which events were lost, in order */
    WW_VEC(uint16_t) cpus_in_gap;  /* the last lasts until these are known again */
    bool failed;                   /* memory ran out */
};

void ww_turn_loader_deinit(struct ww_turn_loader *loader);

/* Takes any event. `actor` may be NULL. */
void ww_turn_loader_note(struct ww_turn_loader *loader, const struct ww_event *event,
                         const struct ww_thread *actor, int64_t now);
/* A reply on that socket has ended a wait. */
void ww_turn_loader_note_reply(struct ww_turn_loader *loader, uint32_t object, int64_t now);
/* Ends the turns that are open at the end of the trace. */
void ww_turn_loader_finish(struct ww_turn_loader *loader, int64_t end);

#endif
