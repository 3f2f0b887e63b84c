#include "explain/role/requests.h"

#include "explain/role/evidence.h"
#include "explain/role/peers.h"
#include "explain/role/profile.h"

enum {
    MOST_MARKS = 64,
    MOST_INTERVALS = 256,
    MOST_HOPS = 4,
    SHORTEST_PARKING_NS = 100000, /* going to sleep and waking again takes about this long */
};

static bool takes_lock(struct ww_waits *waits, const struct ww_wait *sleep)
{
    return ww_locking_function(&waits->stacks, ww_wait_detail(waits->timeline, sleep)->site.stack);
}

/* Whether the trace ends in this sleep, or in the one that follows its timeout at the same site. */
static bool lasts_to_the_end(struct ww_waits *waits, const struct ww_wait *sleep)
{
    const struct ww_thread_track *track = ww_track_of(waits->timeline, sleep->thread);
    size_t next = sleep->last + 1;
    while (next < track->intervals.count && track->intervals.items[next].state != WW_SLEEPING)
        next++;
    return sleep->open ||
           (next + 1 == track->intervals.count &&
            ww_ends_by_timer(waits->timeline, ww_wait_ending(waits->timeline, sleep)) &&
            ww_site_of(waits, sleep->thread, next) ==
                ww_site_of(waits, sleep->thread, sleep->last));
}

bool ww_sets_requests_aside(struct ww_waits *waits, const struct ww_wait *sleep)
{
    enum ww_rule evidence = ww_detail_evidence(waits, sleep->detail);
    if (evidence == WW_RULE_KNOWN_IDLE)
        return true;
    const struct ww_site_profile *site = ww_site_of(waits, sleep->thread, sleep->last);
    return site && site->rests && evidence != WW_RULE_LOCK &&
           (ww_is_poll(waits->timeline, sleep) || ww_multiplexes(waits, sleep->thread)) &&
           !(lasts_to_the_end(waits, sleep) && takes_lock(waits, sleep));
}

static bool rests_between(struct ww_waits *waits, uint32_t thread, struct ww_window window)
{
    const struct ww_thread_track *track = ww_track_of(waits->timeline, thread);
    size_t first = ww_track_find(track, window.start);
    for (size_t i = first; i < WW_MIN(track->intervals.count, first + MOST_INTERVALS) &&
                           track->intervals.items[i].start < window.end;
         i++) {
        if (track->intervals.items[i].state != WW_SLEEPING)
            continue;
        struct ww_wait sleep = ww_single_wait(track, thread, i);
        if (ww_sets_requests_aside(waits, &sleep))
            return true;
    }
    return false;
}

bool ww_was_set_aside(struct ww_waits *waits, uint32_t request)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_turn *turn = ww_timeline_turn(timeline, request);
    const struct ww_thread_track *track = ww_track_of(timeline, turn->reader);
    if (!turn->reader || !(turn->flags & WW_TURN_WAS_READ))
        return false;
    size_t first = ww_track_mark_after(track, turn->read_at);
    const struct ww_turn_mark *mark;
    for (size_t i = first; i < first + MOST_MARKS && (mark = ww_track_mark(track, i)) &&
                           mark->time < turn->answered_at;
         i++)
        if (mark->edge == WW_TAKES_REQUEST &&
            ww_timeline_turn(timeline, mark->turn)->start > turn->read_at)
            return true;
    return rests_between(waits, turn->reader, (struct ww_window){turn->read_at, turn->answered_at});
}

int64_t ww_request_end(struct ww_waits *waits, uint32_t request)
{
    enum { ONE_WRITE_NS = 1000000 };
    const struct ww_turn *turn = ww_timeline_turn(waits->timeline, request);
    bool pushes =
        turn->end - turn->answered_at > ONE_WRITE_NS &&
        ww_turn_connection(waits->timeline, turn)->pushes &&
        rests_between(waits, turn->writer, (struct ww_window){turn->answered_at, turn->end});
    return pushes ? turn->answered_at : turn->end;
}

/* What made a server answer a request that it had set aside. */
enum trigger { NO_TRIGGER, BY_WORK, BY_MESSAGE, BY_TIMER };

/* The search for it goes back no further than the middle of the request. */
struct search {
    struct ww_waits *waits;
    uint32_t request;
    int64_t earliest;
    int64_t short_ns; /* a wait of under this length is part of being awake */
};

/* What the thread read in the window. A long call explains more than a request that came by. */
/* NOLINTNEXTLINE(misc-no-recursion): ww_fate_of bounds the depth */
static enum trigger trigger_among_reads(const struct search *search,
                                        const struct ww_thread_track *track,
                                        struct ww_window window)
{
    const struct ww_timeline *timeline = search->waits->timeline;
    enum trigger trigger = NO_TRIGGER;
    size_t after = ww_track_mark_after(track, window.end);
    const struct ww_turn_mark *mark;
    for (size_t back = 1; back <= MOST_MARKS && (mark = ww_track_mark(track, after - back)) &&
                          mark->time >= window.start;
         back++) {
        const struct ww_turn *turn = ww_timeline_turn(timeline, mark->turn);
        if (mark->edge == WW_READS_REPLY && turn->start < search->earliest)
            return ww_rule_of_call(search->waits, mark->turn) == WW_RULE_PARKED ? BY_MESSAGE
                                                                                : BY_WORK;
        if (mark->edge == WW_TAKES_REQUEST && mark->turn == search->request)
            return BY_WORK;
        if (mark->edge == WW_TAKES_REQUEST &&
            (turn->start >= search->earliest || mark->time > turn->read_at))
            trigger = BY_MESSAGE;
    }
    return trigger;
}

/* Whether a thread that never slept in the window was a busy loop, and not a blocked one. */
static bool keeps_serving(const struct ww_thread_track *track, struct ww_window window)
{
    int64_t third = window.start + ww_window_length(window) / 3;
    return ww_track_mark_after(track, third) - ww_track_mark_after(track, window.start) >=
           WW_RARITY;
}

/* NOLINTNEXTLINE(misc-no-recursion): ww_fate_of bounds the depth */
static enum trigger find_trigger(const struct search *search, uint32_t thread, int64_t time)
{
    const struct ww_timeline *timeline = search->waits->timeline;
    for (int sleeps = 0, hops = 0; sleeps < MOST_MARKS && hops <= MOST_HOPS && thread; sleeps++) {
        const struct ww_thread_track *track = ww_track_of(timeline, thread);
        size_t index;
        int64_t since = ww_awake_since(track, time, search->earliest, &index);
        enum trigger read = trigger_among_reads(search, track, (struct ww_window){since, time});
        if (!index)
            return read && keeps_serving(track, (struct ww_window){since, time}) ? read : BY_WORK;
        if (read)
            return read;
        struct ww_wait sleep = ww_single_wait(track, thread, index - 1);
        const struct ww_object *socket = ww_wait_on(timeline, &sleep, WW_OBJECT_SOCKET);
        if (!ww_is_at_rest(search->waits, &sleep)) {
            if (ww_wait_length(&sleep) >= search->short_ns)
                break;
            time = sleep.start;
            continue;
        }
        /* Where the wake-up was not recorded, the connection's habits decide, as for a timer. */
        const struct ww_track_interval *ending = ww_wait_ending(timeline, &sleep);
        if (ww_ends_by_timer(timeline, ending) || ending->waker_kind == WW_WAKER_NONE)
            return BY_TIMER;
        /* The client sent more of the request, or made room for the reply. */
        if (socket && socket->side == WW_SIDE_ACCEPTED)
            break;
        thread = ww_wait_waker(timeline, &sleep);
        time = sleep.end;
        hops++;
    }
    return BY_WORK;
}

/* Whether the client asks again as soon as it is answered, or the server sends without being asked.
 * `except_ns` is left out of the time that its requests waited. */
static bool expects_to_wait(const struct ww_connection *connection, int64_t except_ns)
{
    enum { SHORTEST_TIMEOUT_NS = 900000000 };
    int64_t waiting = connection->waiting_ns - except_ns;
    int64_t life = connection->last_at - connection->first_at - except_ns;
    return connection->pushes || (waiting && waiting >= life - life / WW_RARITY &&
                                  (connection->turns > 1 || waiting >= SHORTEST_TIMEOUT_NS));
}

/* Whether short calls that were made for the request take half of the time that it was held. */
static bool is_filled_with_calls(struct ww_waits *waits, uint32_t request, int64_t held)
{
    int64_t in_calls = 0;
    for (uint32_t number = request; (number = ww_owner_of(waits, number).earlier);) {
        const struct ww_turn *call = ww_timeline_turn(waits->timeline, number);
        int64_t ns = call->answered_at - call->start;
        in_calls += ns < held / WW_RARITY ? ns : 0;
    }
    return in_calls >= held / 2;
}

/* NOLINTNEXTLINE(misc-no-recursion): ww_fate_of bounds the depth */
static enum ww_fate fate_of_answered(struct ww_waits *waits, uint32_t request,
                                     const struct ww_turn *turn)
{
    int64_t held = turn->answered_at - turn->read_at;
    if (held < SHORTEST_PARKING_NS || !ww_was_set_aside(waits, request) ||
        is_filled_with_calls(waits, request, held))
        return WW_FATE_SERVED;
    struct search search = {waits, request, turn->answered_at - held / 2, held / 8};
    enum trigger trigger = find_trigger(&search, turn->writer, turn->answered_at);
    bool has_work = ww_owner_of(waits, turn->peer).request;
    /* A proxy passes a long poll on, and has no work of its own in it. */
    if (trigger == BY_MESSAGE)
        return has_work &&
                       (ww_timeline_turn(waits->timeline, turn->peer)->flags & WW_TURN_IS_AWAITED)
                   ? WW_FATE_SERVED
                   : WW_FATE_PARKED;
    return trigger == BY_TIMER && !has_work &&
                   expects_to_wait(ww_turn_connection(waits->timeline, turn), 0)
               ? WW_FATE_PARKED
               : WW_FATE_SERVED;
}

/* For a request from before the recording, of which only the process is known. Its first thread
 * speaks for it if that is an event loop, or the only one. */
static enum ww_fate fate_of_listed(struct ww_waits *waits, const struct ww_turn *turn)
{
    const struct ww_thread_track *track = ww_track_of(waits->timeline, turn->reader);
    size_t index;
    ww_awake_since(track, turn->end, turn->start - 1, &index);
    if (!turn->reader || !index)
        return WW_FATE_UNSEEN;
    struct ww_wait sleep = ww_single_wait(track, turn->reader, index - 1);
    const struct ww_object *socket = ww_object_at(
        &waits->timeline->tables->objects, ww_wait_detail(waits->timeline, &sleep)->site.object);
    if (ww_request_at(waits, turn->reader, sleep.start) && takes_lock(waits, &sleep))
        return WW_FATE_SERVED;
    bool only_accepts =
        socket && socket->side == WW_SIDE_LISTENING && !ww_multiplexes(waits, turn->reader);
    return !only_accepts && ww_sets_requests_aside(waits, &sleep) ? WW_FATE_SET_ASIDE
                                                                  : WW_FATE_UNSEEN;
}

/* The closing of a Unix socket is not recorded. A client's last word is a few bytes, or else shows
 * in that the client went on without an answer. */
static bool is_goodbye(struct ww_waits *waits, const struct ww_turn *turn)
{
    enum { LONGEST_BYTES = 8 }; /* the empty record that ends FastCGI's input */
    const struct ww_turn *call = ww_timeline_turn(waits->timeline, turn->peer);
    return !ww_turn_connection(waits->timeline, turn)->port &&
           !(turn->flags & WW_TURN_BEGAN_EARLIER) &&
           (turn->bytes_read <= LONGEST_BYTES ||
            (call && call->writer && !ww_profile_of(waits, call->writer)->runs_loop));
}

/* The call that an unanswered request waits for, or 0. A message that needs no answer stays open,
 * and so seems to own whatever call happens to be under way as the trace ends. */
static uint32_t awaited_call(struct ww_waits *waits, uint32_t request, const struct ww_turn *turn)
{
    uint32_t number = ww_owner_of(waits, request).earlier;
    const struct ww_turn *call = ww_timeline_turn(waits->timeline, number);
    int64_t held = turn->end - turn->read_at;
    return call && !(call->flags & WW_TURN_WAS_ANSWERED) &&
                   (call->answered_at - call->start >= held / WW_RARITY ||
                    is_filled_with_calls(waits, request, held))
               ? number
               : 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): ww_fate_of bounds the depth */
static enum ww_fate fate_of_unanswered(struct ww_waits *waits, uint32_t request,
                                       const struct ww_turn *turn)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_connection *connection = ww_turn_connection(timeline, turn);
    const struct ww_turn *call = ww_timeline_turn(timeline, turn->peer);
    bool is_awaited = call && (call->flags & (WW_TURN_IS_AWAITED | WW_TURN_BEGAN_EARLIER));
    if (!(turn->flags & WW_TURN_WAS_READ))
        return connection->service_answers || is_awaited || (turn->flags & WW_TURN_WAS_UNACCEPTED)
                   ? WW_FATE_SERVED
                   : WW_FATE_PARKED;
    if (!is_awaited && (!connection->service_answers || is_goodbye(waits, turn)))
        return WW_FATE_PARKED;
    enum ww_fate fate = turn->flags & WW_TURN_READER_IS_GUESSED ? fate_of_listed(waits, turn)
                        : ww_was_set_aside(waits, request)      ? WW_FATE_SET_ASIDE
                                                                : WW_FATE_SERVED;
    if (fate != WW_FATE_SET_ASIDE)
        return fate;
    uint32_t own_call = awaited_call(waits, request, turn);
    if (own_call)
        return ww_rule_of_call(waits, own_call) == WW_RULE_PARKED ? WW_FATE_PARKED : WW_FATE_SERVED;
    if (expects_to_wait(connection, turn->end - turn->start))
        return WW_FATE_PARKED;
    return turn->flags & WW_TURN_IS_OPEN ? WW_FATE_SET_ASIDE : WW_FATE_SERVED;
}

/* A server that spoke first, and sleeps after each prompt word of its client, is pushing messages.
 * What looks like a request only acknowledges the last one. */
static bool is_acknowledgement(struct ww_waits *waits, const struct ww_turn *turn)
{
    const struct ww_connection *connection = ww_turn_connection(waits->timeline, turn);
    if (!connection->server_leads || !turn->reader || ww_owner_of(waits, turn->peer).request ||
        !expects_to_wait(connection, 0))
        return false;
    const struct ww_thread_track *track = ww_track_of(waits->timeline, turn->reader);
    size_t index = ww_track_find(track, turn->read_at + (turn->answered_at - turn->read_at) / 2);
    return index < track->intervals.count && track->intervals.items[index].state == WW_SLEEPING &&
           ww_evidence_at(waits, track, index) == WW_RULE_TIMER;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded here */
enum ww_fate ww_fate_of(struct ww_waits *waits, uint32_t request)
{
    enum { DEEPEST = 32 }; /* tiers of services */
    const struct ww_turn *turn = ww_timeline_turn(waits->timeline, request);
    if (!WW_VEC_REACH(&waits->fates, waits->timeline->turn_indices.count)) {
        waits->failed = true;
        return WW_FATE_SERVED;
    }
    if (!waits->fates.items[request] && waits->fate_depth < DEEPEST) {
        waits->fate_depth++;
        waits->fates.items[request] =
            is_acknowledgement(waits, turn)      ? WW_FATE_PARKED
            : turn->flags & WW_TURN_WAS_ANSWERED ? fate_of_answered(waits, request, turn)
            : turn->flags & WW_TURN_IS_PLUMBING  ? WW_FATE_PARKED
                                                 : fate_of_unanswered(waits, request, turn);
        waits->fate_depth--;
    }
    return waits->fates.items[request] ? waits->fates.items[request] : WW_FATE_SERVED;
}

bool ww_server_is_unseen(struct ww_waits *waits, uint32_t request)
{
    const struct ww_turn *turn = ww_timeline_turn(waits->timeline, request);
    if (!(turn->flags & WW_TURN_READER_IS_GUESSED) || !(turn->flags & WW_TURN_WAS_READ) ||
        !turn->reader)
        return false;
    const struct ww_thread *first = ww_timeline_thread(waits->timeline, turn->reader);
    return first->process && first->process->leader == first &&
           (ww_leaves_requests_to_workers(waits, turn->reader) ||
            (first->process->living_threads > 1 &&
             !ww_track_mark(ww_track_of(waits->timeline, turn->reader), 0) &&
             ww_fate_of(waits, request) == WW_FATE_UNSEEN));
}

bool ww_is_stream(const struct ww_connection *connection)
{
    return connection->pushes >= WW_RARITY * WW_RARITY * connection->turns;
}

enum ww_rule ww_rule_of_rest(struct ww_waits *waits, uint32_t call, struct ww_window wait)
{
    const struct ww_turn *turn = ww_timeline_turn(waits->timeline, call);
    const struct ww_connection *connection = ww_turn_connection(waits->timeline, turn);
    if (!turn->peer || ww_is_stream(connection) || wait.start < turn->answered_at ||
        ww_fate_of(waits, turn->peer) != WW_FATE_SERVED)
        return WW_NO_RULE;
    int64_t written_at = ww_request_end(waits, turn->peer);
    if (written_at > wait.start + ww_window_length(wait) / 2)
        return WW_RULE_REST_OF_REPLY;
    int64_t on_the_way = turn->end - ww_timeline_turn(waits->timeline, turn->peer)->end;
    return connection->port && ww_is_ack_delay(on_the_way) ? WW_RULE_HELD_BACK : WW_NO_RULE;
}

/* With its server out of sight, a client that always has a long call under way may be a consumer
 * in a long poll, or the client of a slow server. */
static bool always_waits(const struct ww_connection *connection)
{
    enum { LONG_CALL_NS = 5000000 };
    return connection->turns > 1 && connection->waiting_ns / connection->turns >= LONG_CALL_NS &&
           ww_is_nearly_all(connection->waiting_ns, connection->last_at - connection->first_at);
}

/* NOLINTNEXTLINE(misc-no-recursion): ww_fate_of bounds the depth */
enum ww_rule ww_rule_of_call(struct ww_waits *waits, uint32_t call)
{
    const struct ww_turn *turn = ww_timeline_turn(waits->timeline, call);
    const struct ww_connection *connection = ww_turn_connection(waits->timeline, turn);
    enum ww_fate fate = turn->peer ? ww_fate_of(waits, turn->peer) : WW_FATE_UNSEEN;
    if (turn->peer && connection->port &&
        ww_is_ack_delay(ww_timeline_turn(waits->timeline, turn->peer)->start - turn->start))
        return WW_RULE_HELD_BACK;
    if (fate == WW_FATE_PARKED || fate == WW_FATE_SERVED)
        return fate == WW_FATE_PARKED ? WW_RULE_PARKED : WW_RULE_CALL;
    if (ww_owner_of(waits, call).request)
        return WW_RULE_CALL;
    bool is_awaited = turn->flags & (WW_TURN_IS_AWAITED | WW_TURN_BEGAN_EARLIER);
    if (fate == WW_FATE_SET_ASIDE)
        return is_awaited ? WW_RULE_UNSETTLED : WW_RULE_ONE_WAY;
    if ((!is_awaited && !(turn->flags & WW_TURN_WAS_ANSWERED)) ||
        (connection->pushes >= WW_RARITY && connection->pushes * WW_RARITY >= connection->turns))
        return WW_RULE_ONE_WAY;
    return always_waits(connection) ? WW_RULE_UNSETTLED : WW_RULE_CALL;
}
