/* Time that went on lost packets. */
#include "explain/role/packets.h"
#include "explain/wording/sentence_parts.h"
#include "model/transfer.h"

#define AS_ROW(name, what, advice) {what, advice},
static const struct {
    const char *what, *advice;
} drops[WW_PACKET_DROP_COUNT] = {{NULL, NULL}, WW_PACKET_DROP_LIST(AS_ROW)};

void ww_add_packet_loss(struct ww_sentence *sentence, const struct ww_account *account,
                        const struct ww_charge *charge)
{
    struct ww_packet_loss loss = ww_charge_loss(account, charge);
    if (ww_loss_blames_queue(&loss)) {
        uint32_t owner = loss.full_queue->thread;
        ww_sentence_add(sentence, ": %sthe full accept queue%s%s (backlog %u) dropped its SYN",
                        loss.full_queue->kind == WW_TRANSFER_QUEUE_FULL ? "" : "probably ",
                        owner ? " of " : "",
                        owner ? ww_say_thread(ww_account_timeline(account), owner).text : "",
                        loss.full_queue->value);
    } else if (loss.drop) {
        ww_sentence_add(sentence, ": %s dropped packets", drops[loss.drop].what);
    } else {
        ww_sentence_add(sentence, ": packets went unacknowledged");
    }
    if (loss.retransmissions > 1)
        ww_sentence_add(sentence, ", and TCP retransmitted %u times", loss.retransmissions);
    else if (loss.retransmissions)
        ww_sentence_add(sentence, ", and TCP retransmitted once");
    else
        ww_sentence_add(sentence, ", which TCP has to retransmit");
}

const char *ww_advise_on_packet_loss(const struct ww_account *account,
                                     const struct ww_charge *charge)
{
    struct ww_packet_loss loss = ww_charge_loss(account, charge);
    enum ww_mechanism mechanism = ww_loss_mechanism(&loss);
    return mechanism == WW_MECHANISM_RETRANSMISSION && loss.drop ? drops[loss.drop].advice
                                                                 : ww_mechanisms[mechanism].advice;
}
