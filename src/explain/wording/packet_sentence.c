/* Time that went on lost packets. */
#include "explain/role/packets.h"
#include "explain/wording/sentence_parts.h"
#include "model/transfer.h"

#define AS_ROW(name, what, advice) {what, advice},
static const struct {
    const char *what, *advice;
} drops[WW_PACKET_DROP_COUNT] = {
    {NULL, "look for loss on the way there, or whether that host is up (ss -ti, mtr)"},
    WW_PACKET_DROP_LIST(AS_ROW)};

static struct ww_packet_loss loss_of(const struct ww_account *account,
                                     const struct ww_charge *charge)
{
    return ww_packet_loss_in(
        ww_account_timeline(account), &charge->wait,
        (struct ww_window){charge->longest_start, charge->longest_start + charge->longest});
}

/* A listener's count of drops does not say when they were, so a recorded drop comes first. */
static bool blames_queue(const struct ww_packet_loss *loss)
{
    return loss->full_queue && (loss->full_queue->kind == WW_TRANSFER_QUEUE_FULL || !loss->drop);
}

void ww_add_packet_loss(struct ww_sentence *sentence, const struct ww_account *account,
                        const struct ww_charge *charge)
{
    struct ww_packet_loss loss = loss_of(account, charge);
    if (blames_queue(&loss)) {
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
    struct ww_packet_loss loss = loss_of(account, charge);
    return drops[blames_queue(&loss) ? WW_PACKET_DROP_TCP_LISTEN_OVERFLOW : loss.drop].advice;
}
