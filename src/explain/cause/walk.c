/* The walk back through a chain of threads. Chains can be very long, so it keeps its own stack. */
#include "explain/cause/walk.h"

#include "explain/role/holders.h"
#include "explain/role/stretches.h"
#include "explain/role/ticks.h"

/* Of the event loop's calls that were answered between `after` and the walk's arrival, the one that
 * covers most of what is left; plus 1. Such a reply need not have woken the loop. 0 if none. */
static size_t find_call(const struct ww_thread_track *track, const struct ww_visit *visit,
                        int64_t after)
{
    enum { SLACK_NS = 1000000 }; /* a callee may begin before its caller has left the CPU */
    struct ww_index_range range =
        ww_track_calls(track, (struct ww_window){after - 1, visit->arrival});
    size_t best = 0;
    for (size_t i = range.first; i < range.after; i++) {
        const struct ww_track_call *call = &track->extras->calls.items[i];
        if (call->start >= visit->left.start - SLACK_NS && call->start < after &&
            (!best || call->start < track->extras->calls.items[best - 1].start))
            best = i + 1;
    }
    return best;
}

/* Whether the wait is one for work, so that what the thread did before it is other people's. */
static bool is_for_work(const struct ww_wait *wait)
{
    return wait->kind == WW_KIND_IDLE || wait->kind == WW_KIND_CHILD ||
           wait->kind == WW_KIND_STARVED || wait->kind == WW_KIND_UNCLASSED;
}

/* Whether an event loop that went on to wait for its own timer was woken by another client. */
static bool is_bystander(struct ww_account *account, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_track_interval *ending = ww_wait_ending(timeline, wait);
    const struct ww_object *object =
        ww_object_at(&timeline->tables->objects, ww_wait_object(timeline, wait));
    return (ending->by_packet || (object && object->kind == WW_OBJECT_SOCKET)) &&
           !(ending->waker_kind == WW_WAKER_THREAD && account->scratch.items[ending->waker].link);
}

/* Whether a thread that serves one connection awaits its next request, while it holds what the walk
 * came to it for. A database does so between the statements of a transaction. */
static bool holds_across_requests(struct ww_account *account, const struct ww_visit *visit,
                                  const struct ww_wait *wait)
{
    const struct ww_link *link = &account->links.items[visit->link];
    const struct ww_object *socket =
        ww_wait_on(ww_account_timeline(account), wait, WW_OBJECT_SOCKET);
    return wait->kind == WW_KIND_IDLE &&
           (socket ? socket->side == WW_SIDE_ACCEPTED
                   : ww_is_idle_in_transaction(ww_account_timeline(account), wait)) &&
           visit->link && !link->request && !link->queue && !link->is_handover &&
           (link->wait.kind == WW_KIND_LOCK || link->wait.rule == WW_RULE_IN_REQUEST ||
            link->wait.rule == WW_RULE_SLEEP_IN_REQUEST) &&
           !ww_multiplexes(account->waits, wait->thread);
}

static void step_over_wait(struct ww_account *account, struct ww_visit *visit,
                           const struct ww_thread_track *track)
{
    uint32_t thread = ww_visited_thread(account, visit);
    struct ww_wait wait = ww_wait_at(account->waits, thread, visit->index - 1);
    if (holds_across_requests(account, visit, &wait)) {
        const struct ww_timeline *timeline = ww_account_timeline(account);
        uint32_t client = ww_is_broken_off(timeline, &wait) ? 0 : ww_wait_waker(timeline, &wait);
        ww_charge_part(
            account, visit, ww_window_cut(visit->left, wait.start, wait.end),
            &(struct ww_charge){
                .cause = WW_CAUSE_CLIENT,
                .by = client && !ww_profile_of(account->waits, client)->in_kernel ? client : 0,
                .wait = wait,
                .cpu = WW_NO_CPU,
                .state = WW_SLEEPING});
        ww_move_cursor(visit, track, wait.start);
        return;
    }
    /* Only a worker's last wake-up brought this IO's end. The earlier ones were for other work. */
    if (visit->past_rest && ww_stands_in_for_disk(account, visit, &wait)) {
        ww_charge_wait(account, visit, ww_window_cut(visit->left, wait.start, wait.end), &wait);
        ww_move_cursor(visit, track, wait.start);
        return;
    }
    visit->past_rest |= is_for_work(&wait);
    bool may_be_loop = visit->stays && (is_for_work(&wait) || wait.kind == WW_KIND_CALL ||
                                        wait.kind == WW_KIND_TIMER);
    size_t call = may_be_loop && track->extras ? find_call(track, visit, wait.end) : 0;
    if (call) {
        int64_t start = wait.start;
        wait = ww_wait_of_call(account->waits, thread, call - 1);
        wait.start = WW_MIN(wait.start, start);
    }
    struct ww_window window = {WW_MAX(wait.start, visit->left.start), visit->left.end};
    const struct ww_track_interval *ending = ww_wait_ending(ww_account_timeline(account), &wait);
    if (visit->stays && is_for_work(&wait) && visit->past_timer && is_bystander(account, &wait)) {
        ww_charge_part(account, visit, window,
                       &(struct ww_charge){.cause = WW_CAUSE_TIMER,
                                           .inferred = true,
                                           .wait = wait,
                                           .cpu = WW_NO_CPU,
                                           .state = WW_SLEEPING});
        ww_move_cursor(visit, track, wait.start);
        return;
    }
    if (visit->stays && is_for_work(&wait) && ending->waker_kind == WW_WAKER_THREAD &&
        !ww_is_broken_off(ww_account_timeline(account), &wait) &&
        !(track->extras && ww_was_late_for_tick(account->waits, &wait, visit->left.start)))
        window.start = visit->left.start;
    visit->past_timer |=
        wait.kind == WW_KIND_TIMER && ww_is_poll(ww_account_timeline(account), &wait);
    ww_move_cursor(visit, track, WW_MIN(window.start, wait.start));
    ww_follow_wait(account, &wait, window);
}

/* Nobody spins for a holder that is off its CPU: a waiter that runs then is taking the lock.
 * Returns since when that is so at the stretch's end, which is that end if it is not. */
static int64_t released_since(const struct ww_timeline *timeline, const struct ww_wait *stretch)
{
    uint32_t holder = ww_wait_detail(timeline, stretch)->site.holder;
    const struct ww_thread_track *track = ww_track_of(timeline, holder);
    if (stretch->kind != WW_KIND_LOCK || !holder || !track->intervals.count)
        return stretch->end;
    const struct ww_track_interval *last =
        &track->intervals.items[ww_track_find(track, stretch->end - 1)];
    return ww_state_in(last->state, WW_WAITING_STATES | WW_QUEUED_STATES)
               ? WW_MAX(last->start, stretch->start)
               : stretch->end;
}

/* For a thread that is on a CPU before the cursor. If it is in a stretch there, follows that back
 * to where it came onto the CPU and returns true. Otherwise cuts `window` to its last part
 * that is plain running. */
static bool step_over_stretch(struct ww_account *account, struct ww_visit *visit,
                              const struct ww_thread_track *track, struct ww_window *window)
{
    struct ww_index_range range = ww_track_stretches(track, *window);
    if (range.first == range.after)
        return false;
    const struct ww_stretch *stretch = &track->extras->stretches.items[range.after - 1];
    if (stretch->end < window->end) {
        window->start = stretch->end;
        return false;
    }
    struct ww_window part = ww_window_cut(visit->left, stretch->start, window->end);
    const struct ww_track_interval *first = &track->intervals.items[visit->index - 1];
    while (first > track->intervals.items && first->start > part.start &&
           ww_state_in(first[-1].state, WW_ON_CPU_STATES))
        first--;
    part.start = WW_MAX(part.start, first->start);
    struct ww_wait wait =
        ww_wait_in_stretch(account->waits, ww_visited_thread(account, visit), stretch, part);
    int64_t released = released_since(ww_account_timeline(account), &wait);
    if (released < part.end) {
        window->start = WW_MAX(window->start, released);
        return false;
    }
    ww_move_cursor(visit, track, part.start);
    ww_follow_wait(account, &wait, part);
    return true;
}

/* What is left from before a thread's birth is its creator's. False if that is not known. */
static bool go_to_creator(struct ww_account *account, struct ww_visit *visit)
{
    const struct ww_thread *thread =
        ww_timeline_thread(ww_account_timeline(account), ww_visited_thread(account, visit));
    const struct ww_thread *creator = thread->born ? thread->parent : NULL;
    struct ww_window left = visit->left;
    if (!visit->stays || !creator || !creator->index || creator->index >= thread->index ||
        !ww_track_of(ww_account_timeline(account), thread->index)->intervals.count)
        return false;
    struct ww_wait birth = {
        .start = left.end, .end = left.end, .thread = thread->index, .kind = WW_KIND_IDLE};
    uint32_t index = ww_reach_link(
        account, (struct ww_link){.thread = creator->index, .parent = visit->link, .wait = birth},
        -1);
    visit->left.end = left.start;
    ww_begin_visit(account, index, left, left.end, visit->inferred, true);
    return true;
}

/* Whether to estimate what is left of a visit. The subject's own intervals are never skipped, and
 * each brings a few steps, which are enough for most waits. */
static bool must_estimate(struct ww_account *account, const struct ww_visit *visit,
                          const struct ww_track_interval *interval)
{
    enum { STEPS_PER_WAIT = 128 };
    if (account->visits.count == 1) {
        ww_take_steps(account, 0);
        account->steps = WW_MIN(account->steps, account->allowance - STEPS_PER_WAIT);
        return false;
    }
    return !visit->weight && !ww_take_steps(account, 1) &&
           (interval->start > visit->left.start || ww_state_in(interval->state, WW_WAITING_STATES));
}

static void visit_instant(struct ww_account *account, struct ww_visit *visit)
{
    int64_t weight;
    struct ww_window instant = ww_choose_instant(&visit->left, visit->instants--, &weight);
    ww_begin_visit(account, visit->link, instant, instant.end, true, visit->stays);
    ww_latest_visit(account)->weight = weight;
}

/* Charges the interval before the latest visit's cursor, or ends that visit. */
static void step(struct ww_account *account)
{
    struct ww_visit *visit = ww_latest_visit(account);
    const struct ww_thread_track *track =
        ww_track_of(ww_account_timeline(account), ww_visited_thread(account, visit));
    if (visit->left.end > visit->left.start && !visit->index && go_to_creator(account, visit))
        return;
    if (visit->left.end <= visit->left.start || !visit->index) {
        ww_charge_unknown(account, visit, visit->left); /* before its birth */
        ww_end_visit(account);
        return;
    }
    if (visit->cursor > track->end) {
        ww_charge_unknown(account, visit, ww_window_cut(visit->left, track->end, visit->cursor));
        ww_move_cursor(visit, track, track->end);
        return;
    }
    const struct ww_track_interval *interval = &track->intervals.items[visit->index - 1];
    if (!visit->instants && must_estimate(account, visit, interval))
        visit->instants = ww_count_instants(account, visit->left);
    if (visit->instants) {
        visit_instant(account, visit);
        return;
    }
    struct ww_window window = ww_window_cut(visit->left, interval->start, visit->cursor);
    if (ww_state_in(interval->state, WW_WAITING_STATES)) {
        step_over_wait(account, visit, track);
        return;
    }
    int64_t next = interval->start;
    if (ww_state_in(interval->state, WW_ON_CPU_STATES)) {
        int64_t start = window.start;
        if (WW_UNLIKELY(track->extras) && step_over_stretch(account, visit, track, &window))
            return;
        next = window.start > start ? window.start : next;
        ww_charge_running(account, visit, window, interval);
    } else if (interval->state == WW_UNKNOWN) {
        ww_charge_unknown(account, visit, window);
    } else if (ww_window_length(window) > 0) {
        ww_charge_queueing(account, visit, window, interval);
    }
    ww_move_cursor(visit, track, next);
}

void ww_walk(struct ww_account *account)
{
    while (account->visits.count && !account->failed)
        (ww_latest_visit(account)->request.number ? ww_step_through_request : step)(account);
}
