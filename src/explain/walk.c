/* The walk back through a chain of threads. Chains can be very long, so it keeps its own stack. */
#include "explain/account.h"
#include "explain/markers.h"
#include "explain/replies.h"

static struct ww_visit *latest_visit(const struct ww_account *account)
{
    return &account->visits.items[account->visits.count - 1];
}

static uint32_t thread_of(const struct ww_account *account, const struct ww_visit *visit)
{
    return account->links.items[visit->link].thread;
}

static const struct ww_thread_track *track_of(const struct ww_account *account, uint32_t thread)
{
    return &ww_account_timeline(account)->tracks.items[thread];
}

static void move_cursor(struct ww_visit *visit, const struct ww_thread_track *track, int64_t time)
{
    visit->cursor = time;
    visit->left.end = WW_MIN(visit->left.end, time);
    bool before_birth = !track->intervals.count || track->intervals.items->start >= time;
    if (before_birth)
        visit->index = 0;
    else if (visit->index > 1 && track->intervals.items[visit->index - 1].start == time)
        visit->index--;
    else
        visit->index = ww_track_find(track, time - 1) + 1;
}

void ww_walk_visit(struct ww_account *account, uint32_t link, struct ww_window left, int64_t cursor,
                   bool inferred, bool stays)
{
    uint32_t thread = account->links.items[link].thread;
    struct ww_thread_scratch *scratch = &account->scratch.items[thread];
    const struct ww_visit *before = account->visits.count ? latest_visit(account) : NULL;
    int64_t weight = before ? before->weight : 0;
    cursor = weight ? left.end : cursor;
    struct ww_visit visit = {.left = left,
                             .arrival = cursor,
                             .weight = weight,
                             .hops = weight ? before->hops + 1 : 0,
                             .link = link,
                             .number = ++account->visit_count,
                             .earlier_link = scratch->link,
                             .earlier_wait = scratch->following,
                             .inferred = inferred,
                             .stays = stays};
    move_cursor(&visit, track_of(account, thread), cursor);
    account->failed |= !WW_VEC_PUSH(&account->visits, visit);
    scratch->link = link + 1;
}

static void end_visit(struct ww_account *account)
{
    const struct ww_visit *visit = latest_visit(account);
    struct ww_thread_scratch *scratch = &account->scratch.items[thread_of(account, visit)];
    scratch->link = visit->earlier_link;
    scratch->following = visit->earlier_wait;
    account->visits.count--;
}

/* The chain that is `parent`'s and then `thread`; or the thread's own, if it is on the chain. */
static bool find_link(struct ww_account *account, uint32_t parent, uint32_t thread, uint32_t *link)
{
    uint64_t key = parent * (UINT64_C(1) << 32) + thread;
    if (account->scratch.items[thread].link) {
        *link = account->scratch.items[thread].link - 1;
        return true;
    }
    const struct ww_link *shorter = &account->links.items[parent];
    struct ww_link longer = {.thread = thread,
                             .parent = parent,
                             .length = shorter->length + 1,
                             .first = parent ? shorter->first : (uint32_t)account->links.count,
                             .listed =
                                 shorter->length < WW_LISTED_LINKS ? parent : shorter->listed};
    *link = (uint32_t)ww_map_get(&account->link_indices, key);
    return *link ||
           (WW_VEC_PUSH(&account->links, longer) &&
            ww_map_put(&account->link_indices, key, *link = (uint32_t)account->links.count - 1));
}

/* The thread to which a wait leads. */
struct lead {
    uint32_t thread; /* 0 if there is none */
    bool inferred;
};

/* A wait that nobody answered is for whoever has its object. */
static struct lead holder_of(struct ww_account *account, const struct ww_wait *wait)
{
    uint32_t holder = ww_wait_detail(ww_account_timeline(account), wait)->site.holder;
    holder = holder ? holder : ww_marked_holder(account->waits, wait);
    bool has_peer = wait->kind == WW_KIND_CALL || wait->kind == WW_KIND_ROOM;
    return holder ? (struct lead){holder, false}
                  : (struct lead){has_peer ? ww_other_end(account->waits, wait) : 0, true};
}

static struct lead lead_of(struct ww_account *account, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    if (ww_is_broken_off(timeline, wait))
        return holder_of(account, wait);
    if (ww_awaits_delayed_ack(account->waits, wait))
        return (struct lead){0, false};
    const struct ww_track_interval *ending = ww_wait_ending(timeline, wait);
    const struct ww_track_call *call = ww_wait_call(timeline, wait);
    struct lead waker =
        call ? (struct lead){call->replier, call->inferred}
             : (struct lead){ending->waker_kind == WW_WAKER_THREAD ? ending->waker : 0,
                             ending->inferred};
    bool has_peer = wait->kind == WW_KIND_CALL || wait->kind == WW_KIND_ROOM;
    /* ksoftirqd delivers a packet late, for whoever sent it or for the network card. */
    if (waker.thread && (call || ending->by_packet) &&
        ww_timeline_thread(timeline, waker.thread)->in_kernel) {
        uint32_t sender = ww_other_end(account->waits, wait);
        return sender || has_peer ? (struct lead){sender, true} : waker;
    }
    /* Without the requests, the worker that completes one would only hide the disk. */
    if (!call && (ending->flags & WW_WAIT_FOR_IO) && !(timeline->facts.recorded & WW_RECORDED_IO))
        return (struct lead){0, false};
    uint32_t marked = call ? 0 : ww_marked_holder(account->waits, wait);
    waker.inferred &= !marked || marked != waker.thread;
    if (waker.thread || call)
        return waker;
    /* A wake-up that another CPU passes on seems to come from an interrupt. */
    if (marked && ending->waker_kind == WW_WAKER_INTERRUPT)
        return (struct lead){marked, true};
    /* TCP's timers deliver packets too. */
    if (has_peer && ending->waker_kind == WW_WAKER_INTERRUPT)
        return (struct lead){ww_other_end(account->waits, wait), true};
    bool unanswered =
        wait->open || ending->waker_kind == WW_WAKER_TIMER || ending->waker_kind == WW_WAKER_NONE;
    return unanswered ? holder_of(account, wait) : (struct lead){0, false};
}

static bool never_gets_on(const struct ww_account *account, const struct ww_wait *wait)
{
    return wait->open || ww_is_broken_off(ww_account_timeline(account), wait);
}

/* Whether the walk is following a wait of the thread's that it never gets out of by itself, and
 * that goes on beside `wait`. */
static bool is_stuck_on_chain(const struct ww_account *account, uint32_t thread,
                              const struct ww_wait *wait)
{
    uint32_t following = account->scratch.items[thread].following;
    if (!following || !ww_state_in(track_of(account, thread)->intervals.items[following - 1].state,
                                   WW_WAITING_STATES))
        return false;
    struct ww_wait followed = ww_wait_at(account->waits, thread, following - 1);
    return never_gets_on(account, &followed) && followed.start < wait->end &&
           wait->start < followed.end;
}

void ww_walk_wait(struct ww_account *account, const struct ww_wait *wait, struct ww_window window)
{
    struct ww_visit *visit = latest_visit(account);
    struct ww_thread_scratch *scratch = &account->scratch.items[wait->thread];
    if (ww_window_length(window) <= 0)
        return;
    struct lead lead = lead_of(account, wait);
    /* A thread that is met again may only lead further back in time, so that every walk ends. */
    bool goes_round = visit->earlier_wait && wait->first + 1 >= visit->earlier_wait;
    if (!lead.thread || goes_round || visit->hops >= WW_LISTED_LINKS) {
        ww_charge_wait(account, visit, window, wait);
        return;
    }
    scratch->following = wait->first + 1;
    if (never_gets_on(account, wait) && is_stuck_on_chain(account, lead.thread, wait)) {
        ww_charge_part(account, visit, window,
                       &(struct ww_charge){.cause = WW_CAUSE_DEADLOCK,
                                           .by = lead.thread,
                                           .inferred = lead.inferred,
                                           .wait = *wait,
                                           .cpu = WW_NO_CPU,
                                           .state = WW_SLEEPING});
        return;
    }
    uint32_t index;
    if (!find_link(account, visit->link, lead.thread, &index)) {
        account->failed = true;
        return;
    }
    struct ww_link *link = &account->links.items[index];
    if (index && link->parent == visit->link && ww_window_length(window) >= link->longest) {
        link->longest = ww_window_length(window);
        link->wait = *wait;
    }
    ww_walk_visit(account, index, window, wait->end, visit->inferred || lead.inferred, true);
}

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

static void step_over_wait(struct ww_account *account, struct ww_visit *visit,
                           const struct ww_thread_track *track)
{
    uint32_t thread = thread_of(account, visit);
    struct ww_wait wait = ww_wait_at(account->waits, thread, visit->index - 1);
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
        move_cursor(visit, track, wait.start);
        return;
    }
    if (visit->stays && is_for_work(&wait) && ending->waker_kind == WW_WAKER_THREAD &&
        !ww_is_broken_off(ww_account_timeline(account), &wait))
        window.start = visit->left.start;
    visit->past_timer |=
        wait.kind == WW_KIND_TIMER && ww_is_poll(ww_account_timeline(account), &wait);
    move_cursor(visit, track, WW_MIN(window.start, wait.start));
    ww_walk_wait(account, &wait, window);
}

/* What is left from before a thread's birth is its creator's. False if that is not known. */
static bool go_to_creator(struct ww_account *account, struct ww_visit *visit)
{
    const struct ww_thread *thread =
        ww_timeline_thread(ww_account_timeline(account), thread_of(account, visit));
    const struct ww_thread *creator = thread->born ? thread->parent : NULL;
    struct ww_window left = visit->left;
    uint32_t index;
    if (!visit->stays || !creator || !creator->index || creator->index >= thread->index ||
        !track_of(account, thread->index)->intervals.count ||
        !find_link(account, visit->link, creator->index, &index))
        return false;
    if (index && !account->links.items[index].wait.thread)
        account->links.items[index].wait = (struct ww_wait){
            .start = left.end, .end = left.end, .thread = thread->index, .kind = WW_KIND_IDLE};
    visit->left.end = left.start;
    ww_walk_visit(account, index, left, left.end, visit->inferred, true);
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
    ww_walk_visit(account, visit->link, instant, instant.end, true, visit->stays);
    latest_visit(account)->weight = weight;
}

/* Charges the interval before the latest visit's cursor, or ends that visit. */
static void step(struct ww_account *account)
{
    struct ww_visit *visit = latest_visit(account);
    const struct ww_thread_track *track = track_of(account, thread_of(account, visit));
    if (visit->left.end > visit->left.start && !visit->index && go_to_creator(account, visit))
        return;
    if (visit->left.end <= visit->left.start || !visit->index) {
        ww_charge_unknown(account, visit, visit->left); /* before its birth */
        end_visit(account);
        return;
    }
    if (visit->cursor > track->end) {
        ww_charge_unknown(account, visit, ww_window_cut(visit->left, track->end, visit->cursor));
        move_cursor(visit, track, track->end);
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
    if (ww_state_in(interval->state, WW_ON_CPU_STATES))
        ww_charge_running(account, visit, window, interval);
    else if (interval->state == WW_UNKNOWN)
        ww_charge_unknown(account, visit, window);
    else if (ww_window_length(window) > 0)
        ww_charge_queueing(account, visit, window, interval);
    move_cursor(visit, track, interval->start);
}

void ww_walk(struct ww_account *account)
{
    while (account->visits.count && !account->failed)
        step(account);
}
