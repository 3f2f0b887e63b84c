/* The walk back through one request: from its reply, through its calls and whatever its server
 * did in between, to its first read, and then through the time for which it was queued.
 *
 * A thread that serves one request at a time is simply walked. In an event loop or a pool, each
 * stretch of being awake is taken to be caused by the long call that it read the reply to, or else
 * by whatever woke it. */
#include "explain/cause/walk.h"

enum { MOST_MARKS = 64, MOST_HANDOVERS = 16 };

/* The request that the thread worked on just before that time: the one that it goes on to answer or
 * to call for, or else the one that it last touched. `*since` gets the time of its mark before. */
static uint32_t request_in_hand(struct ww_waits *waits, uint32_t thread, int64_t time,
                                int64_t *since)
{
    const struct ww_thread_track *track = ww_track_of(waits->timeline, thread);
    size_t after = ww_track_mark_after(track, time - 1);
    const struct ww_turn_mark *last = ww_track_mark(track, after - 1);
    const struct ww_turn_mark *next = ww_track_mark(track, after);
    *since = last ? last->time : INT64_MIN;
    uint32_t request = next && next->edge != WW_TAKES_REQUEST ? ww_request_of_mark(waits, next) : 0;
    if (request && ww_timeline_turn(waits->timeline, request)->read_at < time)
        return request;
    return ww_request_at(waits, thread, time - 1);
}

/* The link for time in which `thread` kept the visit's request waiting, for the sake of `behind`.
 */
static uint32_t queue_link(struct ww_account *account, const struct ww_visit *visit,
                           uint32_t thread, uint32_t behind, struct ww_window window,
                           enum ww_queue queue)
{
    struct ww_wait wait = {.start = window.start,
                           .end = window.end,
                           .thread = ww_visited_thread(account, visit),
                           .turn = visit->request.number,
                           .kind = WW_KIND_THREAD};
    return ww_reach_link(account,
                         (struct ww_link){.thread = thread,
                                          .parent = visit->link,
                                          .wait = wait,
                                          .request = behind,
                                          .queue = (uint8_t)queue},
                         ww_window_length(window));
}

/* The link for time in which `thread` worked on the visit's request. */
static uint32_t own_link(struct ww_account *account, const struct ww_visit *visit, uint32_t thread,
                         struct ww_window window)
{
    struct ww_wait wait = {.start = window.start,
                           .end = window.end,
                           .thread = ww_visited_thread(account, visit),
                           .kind = WW_KIND_IDLE};
    return thread == wait.thread ? visit->link
                                 : ww_reach_link(account,
                                                 (struct ww_link){.thread = thread,
                                                                  .parent = visit->link,
                                                                  .wait = wait,
                                                                  .is_handover = true},
                                                 ww_window_length(window));
}

/* Takes the time from `start` on off what is left of the request, and returns it. */
static struct ww_window take_from(struct ww_visit *visit, int64_t start)
{
    struct ww_window part = {WW_MIN(WW_MAX(start, visit->left.start), visit->left.end),
                             visit->left.end};
    visit->left.end = part.start;
    visit->request.handovers = part.end > part.start ? 0 : visit->request.handovers + 1;
    return part;
}

static void visit_link(struct ww_account *account, uint32_t link, struct ww_window part, bool stays)
{
    if (part.end > part.start)
        ww_begin_visit(account, link, part, part.end, ww_latest_visit(account)->inferred, stays);
}

/* Walks the thread back to `start`, or to where it took up another request. With `is_queued` none
 * of that time is the request's own. */
static void visit_thread(struct ww_account *account, uint32_t thread, int64_t start, bool is_queued)
{
    struct ww_visit *visit = ww_latest_visit(account);
    int64_t since;
    uint32_t in_hand = request_in_hand(account->waits, thread, visit->left.end, &since);
    struct ww_window part =
        take_from(visit, ww_take_steps(account, 1) ? WW_MAX(start, since) : start);
    bool is_own = !is_queued && (!in_hand || in_hand == visit->request.number);
    enum ww_queue queue = ww_profile_of(account->waits, thread)->runs_loop ? WW_QUEUED_FOR_LOOP
                                                                           : WW_QUEUED_FOR_WORKER;
    visit_link(account,
               is_own ? own_link(account, visit, thread, part)
                      : queue_link(account, visit, thread,
                                   in_hand == visit->request.number ? 0 : in_hand, part, queue),
               part, is_queued);
}

/* Charges a part of the request in which no thread was at work on it. */
static void charge_rest(struct ww_account *account, struct ww_window part, enum ww_cause cause,
                        const struct ww_wait *sleep)
{
    ww_charge_part(account, ww_latest_visit(account), part,
                   &(struct ww_charge){.cause = (uint8_t)cause,
                                       .inferred = cause == WW_CAUSE_TIMER,
                                       .wait = *sleep,
                                       .cpu = WW_NO_CPU,
                                       .state = WW_SLEEPING});
}

/* The earliest call whose reply the thread read in the window, and that no thread slept on. */
static uint32_t find_waking_call(const struct ww_timeline *timeline, uint32_t thread,
                                 struct ww_window awake)
{
    const struct ww_thread_track *track = ww_track_of(timeline, thread);
    size_t after = ww_track_mark_after(track, awake.end - 1);
    uint32_t found = 0;
    int64_t earliest = awake.start;
    const struct ww_turn_mark *mark;
    for (size_t back = 1; back <= MOST_MARKS && (mark = ww_track_mark(track, after - back)) &&
                          mark->time >= awake.start;
         back++) {
        const struct ww_turn *call =
            mark->edge == WW_READS_REPLY ? ww_timeline_turn(timeline, mark->turn) : NULL;
        if (call && call->start < earliest && call->writer && !(call->flags & WW_TURN_IS_AWAITED)) {
            earliest = call->start;
            found = mark->turn;
        }
    }
    return found;
}

/* Goes back over a sleep of the thread that the request went on in. */
static void step_over_sleep(struct ww_account *account, const struct ww_wait *sleep, int64_t start)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    struct ww_visit *visit = ww_latest_visit(account);
    uint32_t waker = ww_wait_waker(timeline, sleep);
    const struct ww_object *socket = ww_wait_on(timeline, sleep, WW_OBJECT_SOCKET);
    if (!ww_sets_requests_aside(account->waits, sleep)) {
        visit_thread(account, sleep->thread, WW_MAX(start, sleep->start), false);
    } else if (ww_ends_by_timer(timeline, ww_wait_ending(timeline, sleep))) {
        charge_rest(account, take_from(visit, start), WW_CAUSE_TIMER, sleep);
    } else if (!waker || socket || visit->request.handovers >= MOST_HANDOVERS) {
        charge_rest(account, take_from(visit, WW_MAX(start, sleep->start)), WW_CAUSE_SET_ASIDE,
                    sleep);
    } else if (ww_in_one_process(timeline, waker, sleep->thread)) {
        visit->request.thread = waker;
        visit->request.handovers++;
    } else {
        struct ww_window part = take_from(visit, start);
        visit_link(account, own_link(account, visit, sleep->thread, part), part, true);
    }
}

/* Goes back through a time in which the request had no call of its own under way. */
static void step_between_calls(struct ww_account *account, int64_t start)
{
    struct ww_visit *visit = ww_latest_visit(account);
    uint32_t thread = visit->request.thread;
    const struct ww_thread_track *track = ww_track_of(ww_account_timeline(account), thread);
    size_t sleep;
    int64_t since = ww_awake_since(track, visit->left.end, start, &sleep);
    uint32_t call = find_waking_call(ww_account_timeline(account), thread,
                                     (struct ww_window){since, visit->left.end});
    const struct ww_turn *turn = ww_timeline_turn(ww_account_timeline(account), call);
    if (call && turn->answered_at > start &&
        ww_rule_of_call(account->waits, call) != WW_RULE_ONE_WAY) {
        visit->request.call = call;
        visit->request.handovers++;
    } else if (since < visit->left.end) {
        visit_thread(account, thread, since, false);
    } else {
        struct ww_wait slept = ww_single_wait(track, thread, sleep - 1);
        step_over_sleep(account, &slept, start);
    }
}

/* Goes back through a call of an event loop's: to the read of its reply, to the arrival of that,
 * and to its start. */
static void step_through_call(struct ww_account *account, int64_t start)
{
    struct ww_visit *visit = ww_latest_visit(account);
    uint32_t number = visit->request.call;
    const struct ww_turn *call = ww_timeline_turn(ww_account_timeline(account), number);
    if (call->reader && visit->left.end > WW_MAX(call->answered_at, start)) {
        bool is_unread = visit->left.end <= call->read_at;
        visit_thread(account, call->reader,
                     WW_MAX(start, is_unread ? call->answered_at : call->read_at), is_unread);
        return;
    }
    struct ww_window part = take_from(visit, WW_MAX(start, call->start));
    struct ww_wait wait = ww_wait_of_turn(account->waits, number);
    uint32_t owner = ww_owner_of(account->waits, number).request;
    uint32_t caller = ww_caller(call);
    bool inferred = visit->inferred || ww_owner_is_guessed(account->waits, number);
    uint32_t link = owner == visit->request.number
                        ? own_link(account, visit, caller, part)
                        : queue_link(account, visit, caller, owner, part, WW_QUEUED_BEHIND_CALL);
    visit->request.thread = caller;
    visit->request.call = 0;
    ww_begin_visit(account, link, (struct ww_window){part.start, part.start}, part.end, inferred,
                   false);
    if (!account->failed)
        ww_follow_wait(account, &wait, part);
}

/* Goes back through the time from the first read of a call's reply to the last, if the request was
 * answered after that and the trace shows what the loop waited for. False, with no step, if not. */
static bool step_through_rest(struct ww_account *account, const struct ww_turn *request)
{
    struct ww_visit *visit = ww_latest_visit(account);
    struct ww_wait rest = ww_wait_for_rest(account->waits, visit->request.own_call);
    if (!rest.rule || rest.end > request->end)
        return false;
    if (visit->left.end > rest.end) {
        step_between_calls(account, rest.end);
        return true;
    }
    struct ww_window part = take_from(visit, rest.start);
    visit->request.thread = rest.thread;
    ww_begin_visit(account, own_link(account, visit, rest.thread, part),
                   (struct ww_window){part.start, part.start}, part.end,
                   visit->inferred || ww_owner_is_guessed(account->waits, rest.turn), false);
    if (!account->failed)
        ww_follow_wait(account, &rest, part);
    return true;
}

/* The recorder has not flagged a call whose wait began before it. */
static bool was_slept_on(struct ww_waits *waits, const struct ww_turn *call)
{
    struct ww_wait sleep;
    return (call->flags & WW_TURN_IS_AWAITED) ||
           (!call->writer && ww_wait_around(waits, call->reader, call->answered_at - 1, &sleep) &&
            ww_wait_object(waits->timeline, &sleep) ==
                ww_turn_connection(waits->timeline, call)->object &&
            !ww_sets_requests_aside(waits, &sleep));
}

/* Passes over the calls that come later, and those that a thread slept on. */
static const struct ww_turn *latest_own_call(struct ww_account *account, struct ww_visit *visit)
{
    uint32_t *number = &visit->request.own_call;
    const struct ww_turn *call;
    while ((call = ww_timeline_turn(ww_account_timeline(account), *number)) &&
           (call->start >= visit->left.end || was_slept_on(account->waits, call)))
        *number = ww_owner_of(account->waits, *number).earlier;
    return call;
}

void ww_step_through_request(struct ww_account *account)
{
    struct ww_visit *visit = ww_latest_visit(account);
    struct ww_request_cursor *cursor = &visit->request;
    const struct ww_turn *request = ww_timeline_turn(ww_account_timeline(account), cursor->number);
    if (visit->left.end <= visit->left.start || !request->reader ||
        cursor->handovers > 2 * MOST_HANDOVERS) {
        ww_charge_unknown(account, visit, visit->left);
        ww_end_visit(account);
    } else if (visit->left.end <= request->read_at) {
        visit_thread(account, request->reader, visit->left.start, true);
    } else if (!ww_multiplexes(account->waits, cursor->thread) &&
               !ww_profile_of(account->waits, cursor->thread)->runs_loop &&
               ((request->flags & WW_TURN_WAS_ANSWERED) ||
                !ww_was_set_aside(account->waits, cursor->number))) {
        struct ww_window part = take_from(visit, request->read_at);
        visit_link(account, own_link(account, visit, cursor->thread, part), part, false);
    } else {
        const struct ww_turn *own = latest_own_call(account, visit);
        int64_t start = own && own->read_at < visit->left.end ? own->read_at : request->read_at;
        if (own && own->read_at >= visit->left.end)
            cursor->call = cursor->own_call;
        if (cursor->call) {
            step_through_call(account, start);
        } else if (!own && !(request->flags & WW_TURN_WAS_ANSWERED) &&
                   ww_was_set_aside(account->waits, cursor->number)) {
            charge_rest(account, take_from(visit, start), WW_CAUSE_SET_ASIDE, &(struct ww_wait){0});
        } else if (!own || !step_through_rest(account, request)) {
            step_between_calls(account, start);
        }
    }
}
