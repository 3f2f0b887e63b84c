/* What TCP's retransmissions, dropped packets and zero windows say of a wait on a socket. */
#ifndef WW_EXPLAIN_ROLE_PACKETS_H
#define WW_EXPLAIN_ROLE_PACKETS_H

#include "explain/role/wait.h"
#include "model/mechanism.h"
#include "model/packet_drop.h"

struct ww_packet_loss {
    struct ww_window window; /* that went on it; empty if none did */
    uint32_t retransmissions;
    enum ww_packet_drop drop;
    const struct ww_packet_fact *full_queue; /* or NULL */
    bool has_zero_window;
};

/* For a part of the wait. Both ends of its connection count, where both are recorded. */
struct ww_packet_loss ww_packet_loss_in(const struct ww_timeline *timeline,
                                        const struct ww_wait *wait, struct ww_window window);

/* Whether a listener's full queue is the best account of the loss. */
bool ww_loss_blames_queue(const struct ww_packet_loss *loss);
enum ww_mechanism ww_loss_mechanism(const struct ww_packet_loss *loss);
/* Whether it is a write that waited while the peer's window was zero. */
bool ww_is_behind_zero_window(const struct ww_timeline *timeline, const struct ww_wait *wait);

#endif
