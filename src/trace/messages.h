/* Pairs the sends and receives of Mach messages and binder transactions, and follows vouchers.
 * Call ww_messages_note from an observer's `other`, and ww_messages_finish from its `end`. */
#ifndef WW_TRACE_MESSAGES_H
#define WW_TRACE_MESSAGES_H

#include "base/text.h"
#include "model/machine.h"

enum ww_message_status {
    WW_DELIVERED,
    WW_SEND_ONLY,
    WW_RECEIVE_ONLY,
    WW_TO_KERNEL,   /* freed with no receive */
    WW_FROM_KERNEL, /* received, with no send since its address was freed */
};

/* Which voucher something carries. */
struct ww_voucher_use {
    uint32_t number; /* one more than its index in `vouchers`; 0 for the null voucher */
    bool known;      /* false if there is none, or the trace does not say */
};

struct ww_message {
    struct ww_message_side {
        const struct ww_thread *thread; /* or NULL */
        int64_t time;                   /* WW_NONE if this side is not in the trace */
        uint16_t cpu;
    } send, receive;
    uint64_t id;
    uint32_t code, bits; /* the send's, if there is one */
    struct ww_voucher_use voucher;
    struct ww_voucher_use sender_voucher; /* what the sender held */
    uint8_t flags;                        /* the WW_MESSAGE_ bits of both sides */
    uint8_t status;                       /* enum ww_message_status */
};

struct ww_voucher {
    uint64_t address;
    int64_t start, end;              /* WW_NONE where the trace does not hold it */
    const struct ww_thread *creator; /* or NULL */
    int64_t messages, adoptions;
    bool inferred;      /* it may be several, which used the address in turn */
    uint32_t adopter;   /* the index of the last thread that adopted it */
    uint64_t last_used; /* the number of the event */
};

/* A period in which a thread held a voucher other than the null one. */
struct ww_holding {
    const struct ww_thread *thread;
    int64_t start, end;
    struct ww_voucher_use voucher;
};

/* A zeroed one is empty. The callbacks are optional. */
struct ww_messages {
    void *context;
    /* Once for each message, when its story is over: that is not the order of the sends. */
    void (*message)(void *context, const struct ww_message *message);
    void (*holding)(void *context, const struct ww_holding *holding);
    /* Destruction is recorded. Set it if that is known before the first such event. */
    bool records_lives;
    WW_VEC(struct ww_voucher) vouchers; /* in order of appearance */

    WW_VEC(struct ww_pending_message {
        struct ww_message message;
        uint64_t event;
    })
    pending;
    WW_VEC(struct ww_holding) holdings; /* the open ones, by thread index */
    struct ww_map pending_by_id;        /* one more than the index */
    struct ww_map freed;                /* id to the number of the event that freed it */
    struct ww_map living_vouchers;      /* address to number */
    uint64_t events, last_loss;         /* how many were noted, and the number of the last loss */
    bool ids_are_reused;
};

/* Ignores events of other kinds. Failure goes to ww_machine_fail. */
void ww_messages_note(struct ww_messages *messages, struct ww_machine *machine,
                      const struct ww_event *event, const struct ww_thread *actor);
/* Reports the messages that were never received, in order of sending, and the open holdings. */
void ww_messages_finish(struct ww_messages *messages, const struct ww_machine *machine);
void ww_messages_deinit(struct ww_messages *messages);

/* "delivered", "send_only", "receive_only", "to_kernel" or "from_kernel". */
const char *ww_message_status_name(enum ww_message_status status);
/* The flags other than WW_MESSAGE_HAS_VOUCHER, as in "one_way voucher_refused"; "" for none. */
struct ww_words ww_say_message_flags(unsigned flags);
/* The address in hexadecimal, "0x0" for the null voucher, and "" if it is not known. */
struct ww_words ww_say_voucher(const struct ww_messages *messages, struct ww_voucher_use voucher);

/* WW_NONE unless both sides are in the trace. */
static inline int64_t ww_message_delivery(const struct ww_message *message)
{
    return message->status == WW_DELIVERED ? message->receive.time - message->send.time : WW_NONE;
}

#endif
