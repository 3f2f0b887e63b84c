#include "explain/role/classify.h"

#include "explain/role/guesses.h"
#include "explain/role/markers.h"
#include "explain/role/sites.h"
#include "explain/role/stretches.h"

/* Whether the thread waits while it has a request in hand. */
static bool serves_request(struct ww_waits *waits, const struct ww_wait *wait)
{
    uint32_t request = ww_request_at(waits, wait->thread, wait->start);
    return request && !ww_sets_requests_aside(waits, wait) &&
           ww_fate_of(waits, request) == WW_FATE_SERVED;
}

/* Whether a read on a connected socket, after a reply's first bytes, waits for more of that reply.
 */
static bool awaits_rest_of_reply(struct ww_waits *waits, const struct ww_wait *wait)
{
    return ww_wait_detail(waits->timeline, wait)->site.object ==
               ww_wait_object(waits->timeline, wait) &&
           ww_rule_of_rest(waits, wait->turn, ww_wait_window(wait)) == WW_RULE_REST_OF_REPLY;
}

/* Whether the thread only reads a socket on which another sends, and whose server takes in what is
 * sent but seldom answers. */
static bool reads_rare_answers(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_thread_track *track = ww_track_of(timeline, wait->thread);
    size_t after = ww_track_mark_after(track, wait->start);
    const struct ww_turn_mark *mark = ww_track_mark(track, after ? after - 1 : 0);
    const struct ww_turn *call =
        mark && mark->edge == WW_READS_REPLY ? ww_timeline_turn(timeline, mark->turn) : NULL;
    if (!call || !call->peer || call->writer == wait->thread ||
        ww_turn_connection(timeline, call)->object != ww_wait_object(timeline, wait))
        return false;
    const struct ww_connection *served =
        ww_turn_connection(timeline, ww_timeline_turn(timeline, call->peer));
    return served->answers * WW_RARITY <= served->turns;
}

static enum ww_rule classify_call(struct ww_waits *waits, const struct ww_wait *wait)
{
    if (reads_rare_answers(waits, wait))
        return WW_RULE_ONE_WAY;
    enum ww_rule rule = wait->turn ? ww_rule_of_call(waits, wait->turn) : WW_RULE_CALL;
    if (rule != WW_RULE_ONE_WAY && wait->turn)
        return rule;
    /* A poll with other descriptors is held up by a socket that has not answered, unless it is used
     * to being woken by those. */
    const struct ww_site_profile *site = ww_site_of(waits, wait->thread, wait->last);
    bool is_answered =
        wait->turn && (ww_timeline_turn(waits->timeline, wait->turn)->flags & WW_TURN_WAS_ANSWERED);
    bool has_peer = wait->turn && ww_timeline_turn(waits->timeline, wait->turn)->peer;
    return is_answered || has_peer || (site && site->passed_over >= WW_RARITY && !site->answered)
               ? WW_RULE_ONE_WAY
               : WW_RULE_CALL;
}

/* Whether its process's end killed the thread, so that its waker was not what it waited for. The
 * trace may lack the last switch of either. */
static bool is_ended_by_exit(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    return ww_wait_ending(timeline, wait)->by_signal &&
           ww_in_one_process(timeline, wait->thread, ww_wait_waker(timeline, wait)) &&
           (ww_exits_after(timeline, wait->thread, wait->end) ||
            ww_exits_after(timeline, ww_wait_waker(timeline, wait), wait->end));
}

/* For a sleep whose evidence leaves doubt, and that no open work lies behind. */
static enum ww_rule classify_by_site(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    struct ww_site_profile *site = ww_site_of(waits, wait->thread, wait->last);
    if (!site)
        return WW_RULE_UNSETTLED;
    /* The kernel's threads wait for locks and disks uninterruptibly, so their sleeps are idle. */
    if (ww_profile_of(waits, wait->thread)->in_kernel &&
        ww_wait_ending(timeline, wait)->waker_kind != WW_WAKER_INTERRUPT)
        return WW_RULE_KNOWN_IDLE;
    if (!ww_place_of(waits, wait->detail))
        return ww_guess_sleep(waits, wait, site);
    /* All its other sleeps here timed out, and this one is not due yet. */
    if (wait->open && site->woken == 1 && ww_wait_length(wait) < site->longest_ns)
        return WW_RULE_TIMER;
    bool has_waker = ww_wait_waker(timeline, wait) && !ww_is_broken_off(timeline, wait);
    if (has_waker && ww_is_join(timeline, wait))
        return WW_RULE_CHILD;
    has_waker = has_waker && !is_ended_by_exit(timeline, wait);
    enum ww_rule role = ww_role_of_site(waits, wait->thread, site);
    if (role == WW_RULE_AWAITS_WORK && site->is_alone && ww_may_await_reply(timeline, wait, site))
        return WW_RULE_UNSETTLED;
    if (has_waker || ww_rules[role].kind == WW_KIND_IDLE)
        return role;
    return site->is_rare ? WW_RULE_UNSETTLED : WW_RULE_AWAITS_WORK;
}

static enum ww_rule classify_lock(struct ww_waits *waits, const struct ww_wait *wait)
{
    struct ww_site_profile *site =
        ww_place_of(waits, wait->detail) ? ww_site_of(waits, wait->thread, wait->last) : NULL;
    return site && ww_role_of_site(waits, wait->thread, site) == WW_RULE_GUARDS_POOL &&
                   !ww_request_at(waits, wait->thread, wait->start)
               ? WW_RULE_GUARDS_POOL
               : WW_RULE_LOCK;
}

static bool is_recorders(struct ww_waits *waits, uint32_t thread)
{
    uint8_t *kept = WW_VEC_AT(&waits->recorders, thread);
    waits->failed |= !kept;
    if (kept && !*kept)
        *kept = 1 + ww_is_recorder_thread(waits->timeline, thread);
    return kept && *kept > 1;
}

static enum ww_rule classify_sleep(struct ww_waits *waits, struct ww_wait *wait,
                                   enum ww_rule evidence)
{
    const struct ww_timeline *timeline = waits->timeline;
    uint32_t waker = ww_wait_waker(timeline, wait);
    /* A recorder holds its command back until it is ready. */
    if (waker && is_recorders(waits, waker))
        return WW_RULE_KNOWN_IDLE;
    if (evidence == WW_RULE_LOCK)
        return classify_lock(waits, wait);
    if (timeline->turns.count && (evidence == WW_RULE_CALL || evidence == WW_NO_RULE))
        wait->turn = ww_call_of_wait(waits, wait);
    bool in_request =
        timeline->turns.count && !ww_rule_holds_up(evidence) && serves_request(waits, wait);
    if (evidence != WW_RULE_KNOWN_IDLE && evidence != WW_RULE_FULL &&
        ww_awaits_delayed_ack(waits, wait))
        return WW_RULE_HELD_BACK;
    if (evidence == WW_RULE_CALL)
        return classify_call(waits, wait);
    if (evidence == WW_NO_RULE && wait->turn && (in_request || awaits_rest_of_reply(waits, wait)))
        return WW_RULE_REST_OF_REPLY;
    wait->turn = 0;
    if (in_request)
        return waker ? WW_RULE_IN_REQUEST : WW_RULE_SLEEP_IN_REQUEST;
    enum ww_rule rule = evidence ? evidence : classify_by_site(waits, wait);
    return rule == WW_RULE_CHILD && ww_joins_in_mid_loop(waits, wait) ? WW_RULE_MID_WORK : rule;
}

/* What the markers around a sleep make of its rule. */
static enum ww_rule heed_markers(struct ww_waits *waits, const struct ww_thread_track *track,
                                 const struct ww_wait *wait, enum ww_rule rule)
{
    const struct ww_span *span = ww_track_span_at(track, wait->start);
    if (!span || (ww_rule_holds_up(rule) && rule != WW_RULE_CALL &&
                  ww_rules[rule].confidence == WW_RECORDED))
        return rule;
    if (!span->parent && span->name &&
        span->name == ww_profile_of(waits, wait->thread)->resting_marker)
        return rule == WW_RULE_CALL ? WW_RULE_PARKED : WW_RULE_AWAITS_WORK;
    return rule != WW_RULE_CALL && ww_is_marked_work(waits->timeline, track, ww_wait_window(wait))
               ? WW_RULE_IN_MARKER
               : rule;
}

/* `rule` is the evidence of the wait's last interval. */
static struct ww_wait classify(struct ww_waits *waits, const struct ww_thread_track *track,
                               struct ww_wait wait, enum ww_rule rule)
{
    if (track->intervals.items[wait.last].state == WW_SLEEPING)
        rule = classify_sleep(waits, &wait, rule);
    else if (rule == WW_RULE_UNINTERRUPTIBLE && ww_idles_blocked(waits, &wait))
        rule = WW_RULE_GUESSED_IDLE;
    if (WW_UNLIKELY(track->extras) && track->extras->spans.count)
        rule = heed_markers(waits, track, &wait, rule);
    return ww_with_rule(wait, rule);
}

/* ---- The intervals that are one wait ---- */

/* Whether the wait at `later` goes on with the one at `earlier`, which was unanswered. */
static bool is_retry(struct ww_waits *waits, const struct ww_thread_track *track, size_t earlier,
                     size_t later)
{
    const struct ww_timeline *timeline = waits->timeline;
    if (!ww_may_resume(waits, track, earlier))
        return false;
    const struct ww_track_interval *before = &track->intervals.items[earlier];
    const struct ww_wait_site *first = &ww_track_detail(timeline, track, earlier)->site;
    const struct ww_wait_site *second = &ww_track_detail(timeline, track, later)->site;
    const struct ww_object *object = ww_object_at(&timeline->tables->objects, first->object);
    uint64_t key = ww_place_at(waits, track, earlier);
    /* A condition variable takes turns between two futex words. */
    return before->state == track->intervals.items[later].state && key &&
           key == ww_place_at(waits, track, later) &&
           (first->object == second->object || (object && object->kind == WW_OBJECT_FUTEX));
}

/* The nearest wait in `direction` from `index`, if the thread did next to nothing in between;
 * otherwise `index`. If the track ends first, the result is outside it. */
static size_t adjacent_wait(const struct ww_thread_track *track, size_t index, int direction)
{
    /* A retry only looks at a flag or a clock, which takes far less than this. */
    enum { LONGEST_RUN_NS = 1000000, MOST_INTERVALS = 16 };
    int64_t ran = 0;
    size_t at = index + (size_t)direction;
    for (int steps = 0; at < track->intervals.count && steps < MOST_INTERVALS;
         steps++, at += (size_t)direction) {
        unsigned state = track->intervals.items[at].state;
        if (ww_state_in(state, WW_WAITING_STATES))
            return at;
        ran += state == WW_RUNNING ? ww_track_length(track, at) : 0;
        if (state == WW_UNKNOWN || ran > LONGEST_RUN_NS)
            return index;
    }
    return at < track->intervals.count ? index : at;
}

bool ww_may_be_tried_again(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_thread_track *track = ww_track_of(timeline, wait->thread);
    return !wait->open && !wait->call && !wait->is_stretch && track->end >= timeline->facts.end &&
           track->intervals.items[wait->last].state == WW_SLEEPING &&
           ww_may_resume(waits, track, wait->last) &&
           adjacent_wait(track, wait->last, 1) == track->intervals.count;
}

static struct ww_index_range with_retries(struct ww_waits *waits,
                                          const struct ww_thread_track *track, size_t index)
{
    size_t first = index;
    size_t last = index;
    for (size_t next; ww_may_resume(waits, track, last) &&
                      (next = adjacent_wait(track, last, 1)) != last &&
                      next < track->intervals.count && is_retry(waits, track, last, next);)
        last = next;
    for (size_t previous; (previous = adjacent_wait(track, first, -1)) != first &&
                          previous < track->intervals.count &&
                          is_retry(waits, track, previous, first);)
        first = previous;
    return (struct ww_index_range){first, last + 1};
}

/* False if the interval is certainly no part of a wait with retries. An idle thread's timeouts go
 * on without end, so they must not be joined again for each one. */
static bool may_be_retried(struct ww_waits *waits, const struct ww_thread_track *track,
                           const struct ww_wait *single, enum ww_rule evidence)
{
    if (track->intervals.items[single->last].state != WW_SLEEPING ||
        !ww_place_of(waits, single->detail))
        return false;
    if (evidence != WW_RULE_TIMER)
        return evidence == WW_NO_RULE || ww_rule_holds_up(evidence);
    struct ww_site_profile *site = ww_site_of(waits, single->thread, single->last);
    return site && site->woken && ww_detail_evidence(waits, single->detail) == WW_NO_RULE &&
           (ww_rules[ww_role_of_site(waits, single->thread, site)].kind <= WW_KIND_UNCLASSED ||
            serves_request(waits, single));
}

static struct ww_wait queue_wait(const struct ww_thread_track *track, size_t thread, size_t index)
{
    size_t first = index;
    size_t last = index;
    while (first && track->intervals.items[first].moved)
        first--;
    while (last + 1 < track->intervals.count && track->intervals.items[last + 1].moved)
        last++;
    return ww_with_rule(ww_wait_over(track, thread, (struct ww_index_range){first, last + 1}),
                        WW_RULE_CPU_QUEUE);
}

struct ww_wait ww_wait_at(struct ww_waits *waits, size_t thread, size_t index)
{
    const struct ww_thread_track *track = ww_track_of(waits->timeline, thread);
    if (ww_state_in(track->intervals.items[index].state, WW_QUEUED_STATES))
        return queue_wait(track, thread, index);
    struct ww_wait single = ww_single_wait(track, thread, index);
    enum ww_rule evidence = ww_evidence_at(waits, track, index);
    if (!may_be_retried(waits, track, &single, evidence))
        return classify(waits, track, single, evidence);
    struct ww_index_range range = with_retries(waits, track, index);
    if (track->intervals.items[range.after - 1].by_reply &&
        !ww_sleeps_through_call(waits->timeline, track, range))
        return classify(waits, track, single, evidence);
    if (range.after - 1 != index)
        evidence = ww_evidence_at(waits, track, range.after - 1);
    struct ww_wait joined = classify(waits, track, ww_wait_over(track, thread, range), evidence);
    if (joined.kind <= WW_KIND_UNCLASSED)
        return joined;
    /* The timeouts of an idle thread are its own timer's, and no part of a longer wait. */
    return ww_with_rule(single, index == joined.last ? joined.rule : WW_RULE_TIMER);
}

bool ww_wait_around(struct ww_waits *waits, size_t thread, int64_t time, struct ww_wait *wait)
{
    const struct ww_thread_track *track = ww_track_of(waits->timeline, thread);
    struct ww_index_range range = ww_track_range(track, (struct ww_window){time, time + 1});
    if (ww_find_stretch(waits, thread, time, wait))
        return true;
    if (range.first == range.after || !ww_state_in(track->intervals.items[range.first].state,
                                                   WW_QUEUED_STATES | WW_WAITING_STATES))
        return false;
    *wait = ww_wait_at(waits, thread, range.first);
    return true;
}

static struct ww_wait wait_during(const struct ww_timeline *timeline, size_t thread,
                                  struct ww_window call)
{
    const struct ww_thread_track *track = ww_track_of(timeline, thread);
    uint32_t last = (uint32_t)ww_track_find(track, call.end - 1);
    return (struct ww_wait){.start = call.start,
                            .end = call.end,
                            .thread = (uint32_t)thread,
                            .first = (uint32_t)ww_track_find(track, call.start),
                            .last = last,
                            .detail = ww_track_detail_index(track, last)};
}

struct ww_wait ww_wait_of_turn(struct ww_waits *waits, uint32_t call)
{
    const struct ww_turn *turn = ww_timeline_turn(waits->timeline, call);
    struct ww_wait wait = wait_during(waits->timeline, ww_caller(turn),
                                      (struct ww_window){turn->start, turn->answered_at});
    wait.call = WW_CALL_OF_TURN;
    wait.turn = call;
    wait.open = turn->flags & WW_TURN_IS_OPEN;
    return ww_with_rule(wait, ww_rule_of_call(waits, call));
}

struct ww_wait ww_wait_for_rest(struct ww_waits *waits, uint32_t call)
{
    enum { BUFFERED_BYTES = 64 << 10 }; /* a proxy reads so much without regard for its client */
    const struct ww_turn *turn = ww_timeline_turn(waits->timeline, call);
    struct ww_window rest = {turn->read_at, turn->end};
    if (!turn->reader || rest.end <= rest.start)
        return ww_with_rule((struct ww_wait){0}, WW_NO_RULE);
    struct ww_wait wait = wait_during(waits->timeline, turn->reader, rest);
    wait.call = WW_CALL_OF_TURN;
    wait.turn = call;
    bool is_from_afar = !turn->peer && turn->bytes_read <= BUFFERED_BYTES &&
                        !ww_is_stream(ww_turn_connection(waits->timeline, turn));
    return ww_with_rule(wait,
                        is_from_afar ? WW_RULE_REST_OF_REPLY : ww_rule_of_rest(waits, call, rest));
}

struct ww_wait ww_wait_of_call(struct ww_waits *waits, size_t thread, size_t call)
{
    const struct ww_track_call *made =
        &ww_track_of(waits->timeline, thread)->extras->calls.items[call];
    if (made->turn)
        return ww_wait_of_turn(waits, made->turn);
    struct ww_wait wait =
        wait_during(waits->timeline, thread, (struct ww_window){made->start, made->end});
    wait.call = (uint32_t)call + 1;
    return ww_with_rule(wait, WW_RULE_CALL);
}

static void add_stretches(struct ww_waits *waits, const struct ww_thread_track *track,
                          struct ww_window window, struct ww_time_by_kind *time)
{
    struct ww_index_range range = ww_track_stretches(track, window);
    for (size_t i = range.first; i < range.after; i++) {
        const struct ww_stretch *stretch = &track->extras->stretches.items[i];
        time->stretched_ns[ww_rules[ww_detail_evidence(waits, stretch->detail)].kind] +=
            ww_window_overlap(window, stretch->start, stretch->end);
    }
}

void ww_add_time_by_kind(struct ww_waits *waits, size_t thread, struct ww_window window,
                         struct ww_time_by_kind *time)
{
    const struct ww_thread_track *track = &waits->timeline->tracks.items[thread];
    struct ww_index_range range = ww_track_range(track, window);
    for (size_t i = range.first; i < range.after; i++) {
        unsigned state = track->intervals.items[i].state;
        if (ww_state_in(state, WW_QUEUED_STATES | WW_WAITING_STATES)) {
            struct ww_wait wait = ww_wait_at(waits, thread, i);
            time->ns[wait.kind] +=
                ww_window_overlap(window, track->intervals.items[i].start, wait.end);
            i = wait.last;
        } else {
            *(state == WW_UNKNOWN ? &time->unknown_ns : &time->running_ns) +=
                ww_window_length(ww_track_within(track, i, window));
            if (state != WW_UNKNOWN && WW_UNLIKELY(track->extras))
                add_stretches(waits, track, ww_track_within(track, i, window), time);
        }
    }
}
