#include "explain/role/owners.h"

enum {
    MOST_MARKS = 64, /* that are looked at around one */
    /* A loop may go round once, as to connect, between a read and the call that it causes. */
    ROUND_NS = 2000000,
};

/* Most searches are for the next wait of the thread that was last asked about. */
static size_t mark_after(struct ww_waits *waits, const struct ww_thread_track *track, int64_t time)
{
    enum { NEAR = 8 };
    const struct ww_turn_mark *before = ww_track_mark(track, waits->mark_hint - 1);
    for (size_t i = waits->mark_hint; before && before->time <= time && i < waits->mark_hint + NEAR;
         i++) {
        const struct ww_turn_mark *mark = ww_track_mark(track, i);
        if (!mark || mark->time > time)
            return waits->mark_hint = i;
    }
    return waits->mark_hint = ww_track_mark_after(track, time);
}

int64_t ww_awake_since(const struct ww_thread_track *track, int64_t time, int64_t earliest,
                       size_t *sleep)
{
    enum { REACH = 512 }; /* interrupts cut a slice into several intervals */
    size_t index = ww_track_find(track, time - 1);
    *sleep = 0;
    for (size_t back = 0; back < REACH && back <= index && index < track->intervals.count; back++) {
        int64_t end = ww_track_end(track, index - back);
        if (end <= earliest)
            break;
        if (track->intervals.items[index - back].state == WW_SLEEPING) {
            *sleep = index - back + 1;
            return WW_MIN(end, time);
        }
    }
    return earliest;
}

static uint32_t request_of(const struct ww_waits *waits, const struct ww_turn_mark *mark)
{
    return mark->edge <= WW_ANSWERS_REQUEST ? mark->turn : waits->owners.items[mark->turn].request;
}

static bool is_unanswered(const struct ww_timeline *timeline, uint32_t request, int64_t time)
{
    const struct ww_turn *turn = ww_timeline_turn(timeline, request);
    return turn && !(turn->flags & WW_TURN_IS_PLUMBING) && ww_turn_is_pending(turn, time);
}

static bool is_among(const uint32_t *requests, size_t count, uint32_t request)
{
    while (count && requests[count - 1] != request)
        count--;
    return count;
}

static bool is_known_to_multiplex(const struct ww_waits *waits, size_t thread)
{
    const struct ww_process *process = ww_timeline_thread(waits->timeline, thread)->process;
    return process && process->index < waits->multiplexes.count &&
           waits->multiplexes.items[process->index];
}

/* Of the requests that the thread has read something for, and not yet written for: one with the
 * call's own label, as in a proxy; else the first of this round of its loop; else the latest. */
static uint32_t find_ready_request(struct ww_waits *waits, const struct ww_thread_track *track,
                                   size_t after, const struct ww_turn *call)
{
    uint32_t seen[MOST_MARKS];
    size_t count = 0;
    uint32_t ready = 0;
    uint32_t written_for = 0;
    int64_t round = WW_NONE;
    for (const struct ww_turn_mark *mark;
         count < MOST_MARKS && (mark = ww_track_mark(track, --after));) {
        uint32_t request = request_of(waits, mark);
        if (ready && round == WW_NONE)
            round = ww_awake_since(track, call->start, call->start - 100 * (int64_t)ROUND_NS,
                                   &(size_t){0}) -
                    ROUND_NS;
        if (ready && mark->time < round)
            break;
        bool is_open =
            !is_among(seen, count, request) && is_unanswered(waits->timeline, request, call->start);
        seen[count++] = request;
        if (is_open && !ww_is_read_mark(mark)) {
            written_for = written_for ? written_for : request;
        } else if (is_open) {
            ready = request;
            if (!is_known_to_multiplex(waits, call->writer) ||
                (call->label && call->label == ww_timeline_turn(waits->timeline, request)->label))
                break;
        }
        /* A thread that serves one at a time has no older ones. */
        if (!is_known_to_multiplex(waits, call->writer))
            break;
    }
    return ready ? ready : written_for;
}

/* The request that the thread answers before it reads another, if that was read by `time`. `*next`
 * keeps the index of that mark for the thread's further calls. */
static uint32_t find_next_answer(const struct ww_timeline *timeline, size_t thread, size_t after,
                                 int64_t time, size_t *next)
{
    const struct ww_turn_mark *mark;
    *next = WW_MAX(*next, after);
    while ((mark = ww_track_mark(ww_track_of(timeline, thread), *next)) &&
           mark->edge > WW_ANSWERS_REQUEST)
        ++*next;
    const struct ww_turn *request =
        mark && mark->edge == WW_ANSWERS_REQUEST ? ww_timeline_turn(timeline, mark->turn) : NULL;
    return request && request->read_at <= time ? mark->turn : 0;
}

/* What a thread does with turns. */
struct dealings {
    bool serves, calls;
    size_t next_served; /* for find_next_answer */
};

/* Fills `threads`, and finds the processes that multiplex. */
static void find_servers(struct ww_waits *waits, struct dealings *threads)
{
    const struct ww_timeline *timeline = waits->timeline;
    for (size_t thread = 1; thread < timeline->tracks.count; thread++) {
        const struct ww_thread_track *track = ww_track_of(timeline, thread);
        const struct ww_process *process = ww_timeline_thread(timeline, thread)->process;
        const struct ww_turn *held = NULL;
        const struct ww_turn_mark *mark;
        for (size_t i = 0; process && (mark = ww_track_mark(track, i)); i++) {
            threads[thread].serves |= mark->edge <= WW_ANSWERS_REQUEST;
            threads[thread].calls |= mark->edge == WW_MAKES_CALL;
            if (mark->edge != WW_TAKES_REQUEST || waits->multiplexes.items[process->index])
                continue;
            const struct ww_turn *request = ww_timeline_turn(timeline, mark->turn);
            waits->multiplexes.items[process->index] =
                (request->writer && request->writer != thread) ||
                (held && held != request && mark->time < held->answered_at &&
                 held->connection != request->connection &&
                 (held->flags & (WW_TURN_WAS_ANSWERED | WW_TURN_IS_OPEN)));
            held = request;
        }
    }
}

static bool may_call_for_requests(const struct ww_waits *waits, const struct dealings *threads,
                                  size_t thread)
{
    return threads[thread].calls &&
           (threads[thread].serves || is_known_to_multiplex(waits, thread));
}

static void find_owners_of_calls(struct ww_waits *waits, struct dealings *threads)
{
    const struct ww_timeline *timeline = waits->timeline;
    for (uint32_t number = 1; number < timeline->turn_indices.count; number++) {
        const struct ww_turn *call = ww_timeline_turn(timeline, number);
        if (!(call->flags & WW_TURN_IS_CALL) || (call->flags & WW_TURN_IS_PLUMBING) ||
            !may_call_for_requests(waits, threads, call->writer))
            continue;
        const struct ww_thread_track *track = ww_track_of(timeline, call->writer);
        struct dealings *writer = &threads[call->writer];
        size_t after = mark_after(waits, track, call->start);
        uint32_t next = writer->serves ? find_next_answer(timeline, call->writer, after,
                                                          call->start, &writer->next_served)
                                       : 0;
        /* A thread that sleeps on a call does nothing else until it has answered. */
        uint32_t request = next && (call->flags & WW_TURN_IS_AWAITED)
                               ? next
                               : find_ready_request(waits, track, after - 1, call);
        if (!request && next && ww_timeline_turn(timeline, next)->reader != call->writer)
            request = next;
        /* What is answered after the request is no part of it. */
        if (!request || call->answered_at > ww_timeline_turn(timeline, request)->answered_at)
            continue;
        waits->owners.items[number] =
            (struct ww_turn_owner){request, waits->owners.items[request].earlier};
        waits->owners.items[request].earlier = number;
    }
}

void ww_find_owners(struct ww_waits *waits)
{
    const struct ww_timeline *timeline = waits->timeline;
    struct dealings *threads = calloc(timeline->tracks.count, sizeof *threads);
    /* Where no server makes calls, these are never written, and take no memory. */
    waits->owners.items = calloc(timeline->turn_indices.count + 1, sizeof *waits->owners.items);
    waits->owners.count = waits->owners.items ? timeline->turn_indices.count + 1 : 0;
    waits->failed |= !threads || !waits->owners.items ||
                     !WW_VEC_REACH(&waits->multiplexes, timeline->tables->tasks.processes.count);
    if (!waits->failed)
        find_servers(waits, threads);
    bool has_tiers = false;
    for (size_t thread = 1; !waits->failed && thread < timeline->tracks.count; thread++)
        has_tiers |= may_call_for_requests(waits, threads, thread);
    if (has_tiers)
        find_owners_of_calls(waits, threads);
    free(threads);
}

uint32_t ww_request_of_mark(struct ww_waits *waits, const struct ww_turn_mark *mark)
{
    return mark->edge <= WW_ANSWERS_REQUEST ? mark->turn : ww_owner_of(waits, mark->turn).request;
}

bool ww_multiplexes(struct ww_waits *waits, size_t thread)
{
    if (!waits->owners.count && !waits->failed && waits->timeline->turns.count)
        ww_find_owners(waits);
    return is_known_to_multiplex(waits, thread);
}

uint32_t ww_request_at(struct ww_waits *waits, size_t thread, int64_t time)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_thread_track *track = ww_track_of(timeline, thread);
    if (!ww_track_mark(track, 0))
        return 0;
    size_t after = mark_after(waits, track, time);
    const struct ww_turn_mark *last = ww_track_mark(track, after - 1);
    uint32_t request = last ? ww_request_of_mark(waits, last) : 0;
    if (is_unanswered(timeline, request, time))
        return request;
    const struct ww_turn_mark *next = ww_track_mark(track, after);
    request = next && !ww_is_read_mark(next) ? ww_request_of_mark(waits, next) : 0;
    return is_unanswered(timeline, request, time) &&
                   ww_timeline_turn(timeline, request)->read_at <= time
               ? request
               : 0;
}

/* A call from before the recording has no mark, and its thread is not known. */
static uint32_t find_listed_call(const struct ww_timeline *timeline, uint32_t object, int64_t time)
{
    uint32_t number =
        object < timeline->listed_calls.count ? timeline->listed_calls.items[object] : 0;
    return number && ww_timeline_turn(timeline, number)->end > time ? number : 0;
}

uint32_t ww_call_of_wait(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_thread_track *track = ww_track_of(timeline, wait->thread);
    const struct ww_object *socket = ww_wait_on(timeline, wait, WW_OBJECT_SOCKET);
    if (!socket || socket->side != WW_SIDE_CONNECTED)
        return 0;
    uint32_t object = ww_wait_object(timeline, wait);
    size_t after = mark_after(waits, track, wait->start);
    /* The thread that reads a reply need not be the one that asked. */
    for (size_t i = 0; i < 2 * MOST_MARKS; i++) {
        const struct ww_turn_mark *mark =
            ww_track_mark(track, i % 2 ? after + i / 2 : after - 1 - i / 2);
        const struct ww_turn *call =
            mark && mark->edge > WW_ANSWERS_REQUEST ? ww_timeline_turn(timeline, mark->turn) : NULL;
        if (call && ww_turn_connection(timeline, call)->object == object &&
            call->start < wait->end && call->end > wait->start)
            return mark->turn;
    }
    return find_listed_call(timeline, object, wait->start);
}
