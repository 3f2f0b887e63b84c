#include "trace/messages.h"

#include <inttypes.h>

static const struct ww_message_side unseen = {.time = WW_NONE, .cpu = WW_NO_CPU};

static void report(const struct ww_messages *messages, struct ww_message message,
                   enum ww_message_status status)
{
    message.status = (uint8_t)status;
    if (messages->message)
        messages->message(messages->context, &message);
}

static uint32_t add_voucher(struct ww_messages *messages, struct ww_machine *machine,
                            struct ww_voucher voucher)
{
    voucher.last_used = messages->events;
    if (WW_VEC_PUSH(&messages->vouchers, voucher) &&
        ww_map_put(&messages->living_vouchers, voucher.address, messages->vouchers.count))
        return (uint32_t)messages->vouchers.count;
    ww_machine_fail(machine, ww_error_no_memory());
    return 0;
}

/* Whether it may have died unseen since it was last used. It lives while a thread holds it. */
static bool may_have_died(const struct ww_messages *messages, uint32_t number)
{
    const struct ww_voucher *voucher = &messages->vouchers.items[number - 1];
    const struct ww_holding *holding =
        voucher->adopter ? &messages->holdings.items[voucher->adopter] : NULL;
    bool is_held = holding && holding->voucher.number == number && holding->thread->end == WW_NONE;
    return messages->last_loss > voucher->last_used || !(messages->records_lives || is_held);
}

/* The number of the voucher that now lives at `address`, which may be older than the trace. */
static uint32_t voucher_at(struct ww_messages *messages, struct ww_machine *machine,
                           uint64_t address)
{
    uint32_t number = (uint32_t)ww_map_get(&messages->living_vouchers, address);
    if (number) {
        messages->vouchers.items[number - 1].inferred |= may_have_died(messages, number);
        messages->vouchers.items[number - 1].last_used = messages->events;
    }
    if (number || !address)
        return number;
    return add_voucher(messages, machine,
                       (struct ww_voucher){.address = address, .start = WW_NONE, .end = WW_NONE});
}

static void carry_voucher(struct ww_messages *messages, struct ww_machine *machine,
                          struct ww_message *message, const struct ww_event *event)
{
    message->flags |= event->flags;
    if (message->voucher.known || !(event->flags & WW_MESSAGE_HAS_VOUCHER))
        return;
    uint32_t number = voucher_at(messages, machine, event->message.voucher);
    message->voucher = (struct ww_voucher_use){number, true};
    if (number)
        messages->vouchers.items[number - 1].messages++;
}

/* Takes the send with this id off the list. One from before a loss is reported on its own, since
 * the id may have gone to another message meanwhile. */
static bool take_pending(struct ww_messages *messages, uint64_t id, struct ww_message *message)
{
    size_t position = (size_t)ww_map_get(&messages->pending_by_id, id);
    if (!position)
        return false;
    struct ww_pending_message taken = messages->pending.items[position - 1];
    struct ww_pending_message last = messages->pending.items[--messages->pending.count];
    messages->pending.items[position - 1] = last;
    ww_map_slot(&messages->pending_by_id, last.message.id)->value = position;
    ww_map_remove(&messages->pending_by_id, id);
    if (messages->ids_are_reused && messages->last_loss > taken.event) {
        report(messages, taken.message, WW_SEND_ONLY);
        return false;
    }
    *message = taken.message;
    return true;
}

static struct ww_message message_of(const struct ww_event *event)
{
    return (struct ww_message){.send = unseen,
                               .receive = unseen,
                               .id = event->message.id,
                               .code = event->message.code,
                               .bits = event->message.bits};
}

static void note_send(struct ww_messages *messages, struct ww_machine *machine,
                      const struct ww_event *event, const struct ww_thread *actor)
{
    struct ww_message message;
    if (take_pending(messages, event->message.id, &message))
        report(messages, message, WW_SEND_ONLY);
    ww_map_remove(&messages->freed, event->message.id);
    message = message_of(event);
    message.send = (struct ww_message_side){actor, ww_machine_now(machine), event->cpu};
    if (actor && actor->index < messages->holdings.count)
        message.sender_voucher = messages->holdings.items[actor->index].voucher;
    carry_voucher(messages, machine, &message, event);
    if (!WW_VEC_RESERVE(&messages->pending, messages->pending.count + 1) ||
        !ww_map_put(&messages->pending_by_id, message.id, messages->pending.count + 1))
        ww_machine_fail(machine, ww_error_no_memory());
    else
        messages->pending.items[messages->pending.count++] =
            (struct ww_pending_message){message, messages->events};
}

static void note_receive(struct ww_messages *messages, struct ww_machine *machine,
                         const struct ww_event *event, const struct ww_thread *actor)
{
    struct ww_message message = message_of(event);
    enum ww_message_status status = WW_RECEIVE_ONLY;
    if (take_pending(messages, message.id, &message))
        status = WW_DELIVERED;
    else if (ww_map_get(&messages->freed, message.id) > messages->last_loss)
        status = WW_FROM_KERNEL;
    ww_map_remove(&messages->freed, message.id);
    message.receive = (struct ww_message_side){actor, ww_machine_now(machine), event->cpu};
    carry_voucher(messages, machine, &message, event);
    report(messages, message, status);
}

static void note_free(struct ww_messages *messages, struct ww_machine *machine, uint64_t id)
{
    struct ww_message message;
    messages->ids_are_reused = true;
    if (take_pending(messages, id, &message))
        report(messages, message, WW_TO_KERNEL);
    if (!ww_map_put(&messages->freed, id, messages->events))
        ww_machine_fail(machine, ww_error_no_memory());
}

static void end_holding(const struct ww_messages *messages, struct ww_holding holding, int64_t now)
{
    if (!holding.voucher.number || !messages->holding)
        return;
    int64_t destroyed = messages->vouchers.items[holding.voucher.number - 1].end;
    holding.end = holding.thread->end == WW_NONE ? now : WW_MAX(holding.thread->end, holding.start);
    if (destroyed != WW_NONE)
        holding.end = WW_MIN(holding.end, destroyed);
    messages->holding(messages->context, &holding);
}

static void note_adoption(struct ww_messages *messages, struct ww_machine *machine,
                          const struct ww_event *event)
{
    const struct ww_thread *thread = ww_machine_thread(machine, event->voucher.tid);
    if (!thread || !thread->index)
        return;
    struct ww_holding *holding = WW_VEC_AT(&messages->holdings, thread->index);
    if (!holding) {
        ww_machine_fail(machine, ww_error_no_memory());
        return;
    }
    uint32_t number = voucher_at(messages, machine, event->voucher.address);
    if (number && number == holding->voucher.number)
        return;
    end_holding(messages, *holding, ww_machine_now(machine));
    *holding = (struct ww_holding){thread, ww_machine_now(machine), WW_NONE, {number, true}};
    if (number) {
        messages->vouchers.items[number - 1].adoptions++;
        messages->vouchers.items[number - 1].adopter = thread->index;
    }
}

static void note_destruction(struct ww_messages *messages, struct ww_machine *machine,
                             uint64_t address)
{
    uint32_t number = voucher_at(messages, machine, address);
    if (number)
        messages->vouchers.items[number - 1].end = ww_machine_now(machine);
    ww_map_remove(&messages->living_vouchers, address);
}

void ww_messages_note(struct ww_messages *messages, struct ww_machine *machine,
                      const struct ww_event *event, const struct ww_thread *actor)
{
    actor = actor && actor->index ? actor : NULL;
    messages->events++;
    messages->records_lives |=
        event->kind == WW_EVENT_VOUCHER_CREATE || event->kind == WW_EVENT_VOUCHER_DESTROY;
    if (event->kind == WW_EVENT_LOSS)
        messages->last_loss = messages->events;
    else if (event->kind == WW_EVENT_MESSAGE_SEND)
        note_send(messages, machine, event, actor);
    else if (event->kind == WW_EVENT_MESSAGE_RECEIVE)
        note_receive(messages, machine, event, actor);
    else if (event->kind == WW_EVENT_MESSAGE_FREE)
        note_free(messages, machine, event->message.id);
    else if (event->kind == WW_EVENT_VOUCHER_ADOPT)
        note_adoption(messages, machine, event);
    else if (event->kind == WW_EVENT_VOUCHER_DESTROY)
        note_destruction(messages, machine, event->voucher.address);
    else if (event->kind == WW_EVENT_VOUCHER_CREATE && event->voucher.address)
        add_voucher(messages, machine,
                    (struct ww_voucher){.address = event->voucher.address,
                                        .start = ww_machine_now(machine),
                                        .end = WW_NONE,
                                        .creator = actor});
}

static int by_event(const void *left, const void *right)
{
    const struct ww_pending_message *a = left;
    const struct ww_pending_message *b = right;
    return WW_COMPARE(a->event, b->event);
}

void ww_messages_finish(struct ww_messages *messages, const struct ww_machine *machine)
{
    WW_VEC_SORT(&messages->pending, by_event);
    for (size_t i = 0; i < messages->pending.count; i++)
        report(messages, messages->pending.items[i].message, WW_SEND_ONLY);
    for (size_t i = 0; i < messages->holdings.count; i++)
        end_holding(messages, messages->holdings.items[i], ww_machine_now(machine));
    messages->pending.count = messages->holdings.count = 0;
    ww_map_deinit(&messages->pending_by_id);
}

void ww_messages_deinit(struct ww_messages *messages)
{
    free(messages->vouchers.items);
    free(messages->pending.items);
    free(messages->holdings.items);
    ww_map_deinit(&messages->pending_by_id);
    ww_map_deinit(&messages->freed);
    ww_map_deinit(&messages->living_vouchers);
}

const char *ww_message_status_name(enum ww_message_status status)
{
    static const char *const names[] = {"delivered", "send_only", "receive_only", "to_kernel",
                                        "from_kernel"};
    return names[status];
}

struct ww_words ww_say_message_flags(unsigned flags)
{
    struct ww_words words;
    int size = snprintf(words.text, sizeof words.text, "%s%s%s",
                        flags & WW_MESSAGE_ONE_WAY ? "one_way " : "",
                        flags & WW_MESSAGE_REPLY ? "reply " : "",
                        flags & WW_MESSAGE_VOUCHER_REFUSED ? "voucher_refused " : "");
    words.text[WW_MAX(size - 1, 0)] = 0;
    return words;
}

struct ww_words ww_say_voucher(const struct ww_messages *messages, struct ww_voucher_use voucher)
{
    struct ww_words words = {""};
    if (voucher.known)
        snprintf(words.text, sizeof words.text, "0x%" PRIx64,
                 voucher.number ? messages->vouchers.items[voucher.number - 1].address : 0);
    return words;
}
