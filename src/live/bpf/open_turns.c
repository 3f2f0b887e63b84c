#include "live/bpf/open_turns.h"

#include "model/objects.h"

enum { LASTING_FLAGS = WW_TRANSFER_HAS_WRITTEN | WW_TRANSFER_HAS_EVEN_TURNS };

enum {
    WAYS = 4, /* the places that one connection may take */
    /* A file that begins within a shorter silence lacks too little of the turn to mistake it. */
    LONG_SILENCE_NS = 10000000,
};

void ww_open_turns_deinit(struct ww_open_turns *turns)
{
    free(turns->ends);
    turns->ends = NULL;
}

uint64_t ww_service_key(uint32_t port, const char *path)
{
    return port || !path ? port : ww_hash_text(path);
}

static bool is_less_needed(const struct ww_known_end *a, const struct ww_known_end *b)
{
    return !a->object != !b->object ? !a->object : a->last_at < b->last_at;
}

/* NULL if the socket is neither an end of a connection nor a listener. */
static struct ww_known_end *end_of(struct ww_open_turns *turns, const struct ww_definition *object)
{
    size_t set = (size_t)(object->id * WW_HASH_FACTOR >> 32) % (WW_KNOWN_ENDS / WAYS);
    struct ww_known_end *first = &turns->ends[set * WAYS];
    struct ww_known_end *place = first;
    for (struct ww_known_end *end = first; end < first + WAYS; end++) {
        if (end->id == object->id)
            return end;
        place = is_less_needed(end, place) ? end : place;
    }
    struct ww_defined_socket socket = ww_defined_socket(turns->threads->dictionary, object);
    if (socket.side == WW_SIDE_UNKNOWN)
        return NULL;
    if (place->object)
        ww_count_drop(turns->threads->dictionary->output, WW_DROP_OPEN_TURN);
    *place = (struct ww_known_end){.service = ww_service_key(socket.port, socket.served),
                                   .id = object->id,
                                   .port = socket.port,
                                   .is_call = socket.side == WW_SIDE_CONNECTED};
    return place;
}

static void list_end(const struct ww_open_turns *turns, const struct ww_known_end *end,
                     struct ww_origin origin)
{
    const struct ww_dictionary *dictionary = turns->threads->dictionary;
    const struct ww_known_thread *thread = ww_known_thread(turns->threads, end->tid);
    bool lives = thread && !thread->exited_at;
    ww_output_event(dictionary->output, WW_OUT_TRANSFER,
                    &(struct ww_origin){origin.time, lives ? thread->pid : 0,
                                        lives ? thread->tid : 0, origin.cpu, 0},
                    WW_VALUES({ww_use(dictionary, end->object)}, {0}, {end->kind},
                              {end->flags | WW_TRANSFER_LISTED}, {ww_use(dictionary, end->label)}));
}

static void begin_turn(struct ww_known_end *end, struct ww_seen_transfer transfer, int64_t time)
{
    end->label = end->is_call && end->label ? end->label : transfer.label;
    end->object = transfer.object;
    end->since = time;
    end->kind = (uint8_t)transfer.kind;
    end->flags =
        (uint8_t)((end->flags & LASTING_FLAGS) | (transfer.flags & WW_TRANSFER_UNACCEPTED));
    end->is_known_hang = end->shakes_hands = false;
}

/* Data that follows a read after a silence begins a new request: the server was waiting for it. */
static void take_request_part(struct ww_known_end *end, struct ww_seen_transfer transfer,
                              int64_t time, bool was_silent)
{
    /* The listed turn had been answered, since the client asks again. */
    bool never_was = (end->flags & WW_TRANSFER_HAS_EVEN_TURNS) && !end->server_leads &&
                     !(transfer.flags & WW_TRANSFER_LISTED);
    if (never_was)
        end->flags &= (uint8_t)~WW_TRANSFER_HAS_EVEN_TURNS;
    if (!end->object || never_was || (was_silent && end->kind == WW_TRANSFER_READ))
        begin_turn(end, transfer, time);
    if (transfer.kind == WW_TRANSFER_READ) {
        end->kind = WW_TRANSFER_READ;
        end->label = end->label ? end->label : transfer.label;
        end->flags &= LASTING_FLAGS;
        end->shakes_hands |= (transfer.flags & WW_TRANSFER_HANDSHAKE) != 0;
    }
}

bool ww_open_turns_take(struct ww_open_turns *turns, struct ww_seen_transfer transfer,
                        const struct ww_origin *origin, struct ww_known_end *ended)
{
    if (ww_transfer_is_of_packets(transfer.kind))
        return false;
    if (!turns->ends && !(turns->ends = calloc(WW_KNOWN_ENDS, sizeof *turns->ends)))
        ww_error_keep(&turns->threads->dictionary->output->error, ww_error_no_memory());
    struct ww_known_end *end =
        transfer.object && turns->ends ? end_of(turns, transfer.object) : NULL;
    int64_t time = (int64_t)origin->time;
    bool is_listed = transfer.flags & WW_TRANSFER_LISTED;
    if (!end || (is_listed && end->last_at))
        return false;
    /* The CPUs hand in their batches one after the other, so a transfer can miss its drain. What is
     * earlier than a listing still counts, since that was read before its time. */
    if (time < end->last_at && !end->is_only_listed)
        return false;
    end->is_only_listed = is_listed;
    bool was_silent = time - end->last_at > LONG_SILENCE_NS;
    if (end->object && was_silent)
        list_end(turns, end, *origin);
    bool writes = transfer.kind == WW_TRANSFER_WRITE;
    bool receives = transfer.kind == WW_TRANSFER_ARRIVAL || transfer.kind == WW_TRANSFER_READ;
    end->last_at = time;
    if (is_listed || writes || transfer.kind == WW_TRANSFER_READ)
        end->tid = origin->tid;
    end->flags |=
        (uint8_t)((transfer.flags & LASTING_FLAGS) | (writes ? WW_TRANSFER_HAS_WRITTEN : 0));
    if (transfer.kind == WW_TRANSFER_LISTENS ||
        (end->is_call && writes && !(transfer.flags & WW_TRANSFER_HAS_UNREAD))) {
        begin_turn(end, transfer, time);
        return false;
    }
    if (!end->is_call && receives) {
        take_request_part(end, transfer, time, was_silent);
        return false;
    }
    end->server_leads |= writes && (end->flags & WW_TRANSFER_HAS_EVEN_TURNS);
    *ended = *end;
    end->object = end->label = NULL;
    if (transfer.kind == WW_TRANSFER_CLOSED)
        *end = (struct ww_known_end){0};
    return ended->object && !ended->shakes_hands;
}

struct ww_known_end *ww_next_open_turn(const struct ww_open_turns *turns, size_t *slot)
{
    while (turns->ends && *slot < WW_KNOWN_ENDS) {
        struct ww_known_end *end = &turns->ends[(*slot)++];
        if (end->object && end->kind != WW_TRANSFER_LISTENS)
            return end;
    }
    return NULL;
}

void ww_open_turns_doubt(struct ww_open_turns *turns, struct ww_window gap)
{
    enum { JUST_BEFORE_NS = 1000000000 };
    struct ww_known_end *end;
    for (size_t slot = 0; (end = ww_next_open_turn(turns, &slot));)
        if (end->since >= gap.start - JUST_BEFORE_NS && end->since <= gap.end) {
            end->object = end->label = NULL;
            ww_count_drop(turns->threads->dictionary->output, WW_DROP_OPEN_TURN);
        }
}

/* The closing of a listener or a Unix socket is not recorded, so the end of its thread stands for
 * that. */
void ww_open_turns_collect(struct ww_open_turns *turns)
{
    for (size_t i = 0; turns->ends && i < WW_KNOWN_ENDS; i++) {
        struct ww_known_end *end = &turns->ends[i];
        if (!end->object)
            continue;
        const struct ww_known_thread *thread = ww_known_thread(turns->threads, end->tid);
        bool shows_closing = end->port && end->kind != WW_TRANSFER_LISTENS;
        if (!shows_closing && (!thread || thread->exited_at))
            *end = (struct ww_known_end){0};
        ww_use(turns->threads->dictionary, end->object);
        ww_use(turns->threads->dictionary, end->label);
    }
}

void ww_open_turns_list(const struct ww_open_turns *turns, uint64_t time)
{
    for (size_t i = 0; turns->ends && i < WW_KNOWN_ENDS; i++)
        if (turns->ends[i].object)
            list_end(turns, &turns->ends[i], (struct ww_origin){.time = time});
}
