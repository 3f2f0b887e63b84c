#include "explain/role/call_owners.h"

#include "explain/role/marks.h"

enum {
    MOST_MARKS = 64, /* that are looked at around one */
    /* A loop may go round once, as to connect, between a read and the call that it causes. */
    ROUND_NS = 2000000,
    LONGEST_ROUND_NS = 200000000,
};

/* A request that a call may have been made for, or 0. */
struct claim {
    uint32_t request;
    bool is_sure;
};

/* What a thread does with turns. */
struct dealings {
    bool serves, answers, calls, hears_replies;
    bool juggles;       /* it takes a request before its last is answered, or hands one on */
    size_t next_served; /* for find_next_answer */
};

/* Of the requests that a process has read so far, when the last two are answered. */
struct last_answers {
    int64_t last, before_last;
};

static uint32_t request_of(const struct ww_waits *waits, const struct ww_turn_mark *mark)
{
    return mark->edge <= WW_ANSWERS_REQUEST ? mark->turn : waits->owners.items[mark->turn].request;
}

/* What is answered after the request is no part of it. */
static bool could_own(const struct ww_timeline *timeline, uint32_t request,
                      const struct ww_turn *call)
{
    const struct ww_turn *turn = ww_timeline_turn(timeline, request);
    return ww_is_unanswered(timeline, request, call->start) && turn->read_at <= call->start &&
           call->answered_at <= turn->answered_at;
}

static bool is_among(const uint32_t *requests, size_t count, uint32_t request)
{
    while (count && requests[count - 1] != request)
        count--;
    return count;
}

static bool is_known_to_multiplex(const struct ww_waits *waits, size_t thread)
{
    return ww_known_ways_of_serving(waits, thread) & WW_MULTIPLEXES;
}

static int64_t awake_since(const struct ww_thread_track *track, int64_t time)
{
    return ww_awake_since(track, time, time - LONGEST_ROUND_NS, &(size_t){0});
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
            round = awake_since(track, call->start) - ROUND_NS;
        if (ready && mark->time < round)
            break;
        bool is_open = !is_among(seen, count, request) &&
                       ww_is_unanswered(waits->timeline, request, call->start);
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

/* Whether another request is still to make its first call. A reply that frees a lock or a pool's
 * connection lets such a one go on. */
static bool has_waiting_rival(const struct ww_waits *waits, const struct ww_thread_track *track,
                              size_t after, const struct ww_turn *call, uint32_t request)
{
    const struct ww_turn_mark *mark;
    for (size_t back = 1; back <= MOST_MARKS && (mark = ww_track_mark(track, after - back)); back++)
        if (mark->edge == WW_TAKES_REQUEST && mark->turn != request &&
            !waits->owners.items[mark->turn].earlier &&
            could_own(waits->timeline, mark->turn, call))
            return true;
    return false;
}

/* A proxy's call has the label of its request. */
static bool is_told_apart(const struct ww_timeline *timeline, const struct ww_turn *call,
                          uint32_t request, uint32_t other)
{
    return call->label && ww_timeline_turn(timeline, request)->label == call->label &&
           ww_timeline_turn(timeline, other)->label != call->label;
}

/* Whether, since it woke, the thread has read the request or a reply for it, and has nothing else
 * in hand that could have caused the call. */
static bool is_only_cause(const struct ww_waits *waits, const struct ww_thread_track *track,
                          size_t after, const struct ww_turn *call, uint32_t request)
{
    const struct ww_timeline *timeline = waits->timeline;
    int64_t since = awake_since(track, call->start);
    uint32_t written_for[MOST_MARKS];
    size_t count = 0;
    const struct ww_turn_mark *cause = NULL;
    const struct ww_turn_mark *mark;
    for (size_t back = 1;
         back <= MOST_MARKS && (mark = ww_track_mark(track, after - back)) && mark->time >= since;
         back++) {
        uint32_t other = request_of(waits, mark);
        if (other ? !could_own(timeline, other, call) : !ww_is_read_mark(mark))
            continue;
        if (!other || waits->guessed_owners[mark->turn])
            return false;
        if (!ww_is_read_mark(mark))
            written_for[count++] = other;
        else if (other == request)
            cause = cause ? cause : mark;
        else if (!is_among(written_for, count, other) &&
                 !is_told_apart(timeline, call, request, other))
            return false;
    }
    return cause && (cause->edge == WW_TAKES_REQUEST ||
                     !has_waiting_rival(waits, track, after, call, request));
}

/* Whether the thread has read the reply to another call since that time, and before the mark
 * `after`, that no write has followed from yet. */
static bool holds_other_reply(const struct ww_thread_track *track, size_t after, int64_t since,
                              uint32_t call)
{
    size_t writes = 0;
    const struct ww_turn_mark *mark;
    for (size_t back = 1;
         back <= MOST_MARKS && (mark = ww_track_mark(track, after - back)) && mark->time >= since;
         back++) {
        if (mark->turn == call)
            continue;
        if (mark->edge == WW_READS_REPLY && !writes)
            return true;
        writes = ww_is_read_mark(mark) ? writes - (writes > 0) : writes + 1;
    }
    return false;
}

/* The one request that is answered upon a read of the call's reply, before the thread reads or
 * sleeps again. That is sure if the answer is the next write, and no other reply could have led to
 * it. Several answers at once follow from a lock's release, and say nothing of the call. */
static struct claim find_effect_of_read(const struct ww_timeline *timeline, uint32_t number,
                                        int64_t read_at)
{
    const struct ww_turn *call = ww_timeline_turn(timeline, number);
    const struct ww_thread_track *track = ww_track_of(timeline, call->reader);
    size_t after = ww_track_mark_after(track, read_at);
    const struct ww_turn_mark *answer = NULL;
    const struct ww_turn_mark *mark;
    for (size_t i = after;
         i < after + MOST_MARKS && (mark = ww_track_mark(track, i)) && !ww_is_read_mark(mark);
         i++) {
        if (mark->edge != WW_ANSWERS_REQUEST)
            continue;
        if (answer && awake_since(track, mark->time) <= read_at)
            return (struct claim){0};
        if (answer)
            break;
        answer = mark;
    }
    if (!answer || !could_own(timeline, answer->turn, call))
        return (struct claim){0};
    int64_t since = awake_since(track, answer->time);
    return (struct claim){since <= read_at ? answer->turn : 0,
                          since <= read_at && answer == ww_track_mark(track, after) &&
                              !holds_other_reply(track, after, since, number)};
}

/* A proxy answers upon the reply's first part, or else upon its last. */
static struct claim find_effect(const struct ww_timeline *timeline, uint32_t number)
{
    const struct ww_turn *call = ww_timeline_turn(timeline, number);
    if (!call->reader)
        return (struct claim){0};
    struct claim first = find_effect_of_read(timeline, number, call->read_at);
    return first.request || call->end == call->read_at
               ? first
               : find_effect_of_read(timeline, number, call->end);
}

static void read_dealings(struct ww_waits *waits, size_t thread, struct dealings *dealings)
{
    const struct ww_thread_track *track = ww_track_of(waits->timeline, thread);
    const struct ww_turn *held = NULL;
    const struct ww_turn_mark *mark;
    for (size_t i = 0; (mark = ww_track_mark(track, i)); i++) {
        dealings->serves |= mark->edge <= WW_ANSWERS_REQUEST;
        dealings->answers |= mark->edge == WW_ANSWERS_REQUEST;
        dealings->calls |= mark->edge == WW_MAKES_CALL;
        dealings->hears_replies |= mark->edge == WW_READS_REPLY;
        if (mark->edge != WW_TAKES_REQUEST || dealings->juggles)
            continue;
        const struct ww_turn *request = ww_timeline_turn(waits->timeline, mark->turn);
        dealings->juggles = (request->writer && request->writer != thread) ||
                            (held && held != request && mark->time < held->answered_at &&
                             held->connection != request->connection &&
                             (held->flags & (WW_TURN_WAS_ANSWERED | WW_TURN_IS_OPEN)));
        held = request;
    }
}

/* Fills `threads`, and each process's ways of serving. */
static void find_servers(struct ww_waits *waits, struct dealings *threads)
{
    for (size_t thread = 1; thread < waits->timeline->tracks.count; thread++) {
        const struct ww_thread *known = ww_timeline_thread(waits->timeline, thread);
        struct dealings *dealings = &threads[thread];
        if (!known->process)
            continue;
        read_dealings(waits, thread, dealings);
        uint8_t *ways = &waits->ways_of_serving.items[known->process->index];
        if (dealings->juggles)
            *ways |= WW_MULTIPLEXES;
        if (dealings->answers)
            *ways |= dealings->juggles || known->process->leader == known ? WW_OTHERS_ANSWER
                                                                          : WW_WORKERS_ANSWER;
    }
}

static bool may_call_for_requests(const struct ww_waits *waits, const struct dealings *threads,
                                  size_t thread)
{
    return threads[thread].calls &&
           (threads[thread].serves || is_known_to_multiplex(waits, thread));
}

/* `is_contested` says whether more than one request could own the call. */
static struct claim find_owner(struct ww_waits *waits, uint32_t number, struct dealings *writer,
                               bool is_contested)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_turn *call = ww_timeline_turn(timeline, number);
    const struct ww_thread_track *track = ww_track_of(timeline, call->writer);
    size_t after = ww_mark_after(waits, track, call->start);
    uint32_t next = writer->serves ? find_next_answer(timeline, call->writer, after, call->start,
                                                      &writer->next_served)
                                   : 0;
    /* A thread that sleeps on a call does nothing else until it has answered. */
    bool blocks = next && (call->flags & WW_TURN_IS_AWAITED);
    uint32_t request = blocks ? next : find_ready_request(waits, track, after - 1, call);
    if (!request && next && ww_timeline_turn(timeline, next)->reader != call->writer)
        request = next;
    if (request && call->answered_at > ww_timeline_turn(timeline, request)->answered_at)
        request = 0;
    bool has_one_in_hand =
        writer->serves && !writer->juggles && (!call->reader || call->reader == call->writer);
    if (blocks || has_one_in_hand || (request && !is_contested))
        return (struct claim){request, true};
    struct claim effect = find_effect(timeline, number);
    if (!request || (effect.is_sure && effect.request == request))
        return effect;
    if (is_only_cause(waits, track, after - 1, call, request))
        return (struct claim){request, !effect.is_sure};
    return effect.is_sure ? effect : (struct claim){request, false};
}

/* NULL for thread 0, and for one without a process. */
static struct last_answers *answers_of(const struct ww_timeline *timeline,
                                       struct last_answers *processes, uint32_t thread)
{
    const struct ww_process *process =
        thread ? ww_timeline_thread(timeline, thread)->process : NULL;
    return process ? &processes[process->index] : NULL;
}

static void find_owners_of_calls(struct ww_waits *waits, struct dealings *threads,
                                 struct last_answers *processes)
{
    const struct ww_timeline *timeline = waits->timeline;
    for (uint32_t number = 1; number < timeline->turn_indices.count; number++) {
        const struct ww_turn *turn = ww_timeline_turn(timeline, number);
        bool is_call = turn->flags & WW_TURN_IS_CALL;
        struct last_answers *answers =
            answers_of(timeline, processes, is_call ? ww_caller(turn) : turn->reader);
        struct claim claim = {0};
        if (!answers || (turn->flags & WW_TURN_IS_PLUMBING))
            continue;
        if (!is_call) {
            answers->before_last =
                WW_MAX(answers->before_last, WW_MIN(answers->last, turn->answered_at));
            answers->last = WW_MAX(answers->last, turn->answered_at);
        } else if (!turn->writer) { /* it was made before the recording */
            claim = find_effect(timeline, number);
        } else if (may_call_for_requests(waits, threads, turn->writer)) {
            claim = find_owner(waits, number, &threads[turn->writer],
                               answers->before_last >= turn->answered_at);
        }
        /* A process that calls itself does not do so for the request that the call becomes. */
        if (!claim.request || claim.request == turn->peer)
            continue;
        waits->owners.items[number] =
            (struct ww_turn_owner){claim.request, waits->owners.items[claim.request].earlier};
        waits->owners.items[claim.request].earlier = number;
        waits->guessed_owners[number] = !claim.is_sure;
    }
}

void ww_find_owners(struct ww_waits *waits)
{
    const struct ww_timeline *timeline = waits->timeline;
    size_t turn_count = timeline->turn_indices.count + 1;
    size_t process_count = timeline->tables->tasks.processes.count;
    if (waits->owners.items || waits->guessed_owners)
        return;
    struct dealings *threads = calloc(timeline->tracks.count, sizeof *threads);
    struct last_answers *processes = calloc(process_count + 1, sizeof *processes);
    /* Where no server makes calls, these are never written, and take no memory. */
    waits->owners.items = calloc(turn_count, sizeof *waits->owners.items);
    waits->guessed_owners = calloc(turn_count, sizeof *waits->guessed_owners);
    waits->owners.count = waits->owners.items && waits->guessed_owners ? turn_count : 0;
    waits->failed |= !threads || !processes || !waits->owners.count ||
                     !WW_VEC_REACH(&waits->ways_of_serving, process_count);
    if (!waits->failed)
        find_servers(waits, threads);
    bool has_tiers = false;
    for (size_t thread = 1; !waits->failed && thread < timeline->tracks.count; thread++)
        has_tiers |= may_call_for_requests(waits, threads, thread) ||
                     (threads[thread].answers && threads[thread].hears_replies);
    if (has_tiers)
        find_owners_of_calls(waits, threads, processes);
    free(processes);
    free(threads);
}
