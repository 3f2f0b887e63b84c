/* Where a wait leads: to its waker, its holder or the request that it made. */
#include "explain/cause/walk.h"
#include "explain/role/goroutines.h"
#include "explain/role/holders.h"
#include "explain/role/packets.h"

/* The thread to which a wait leads. */
struct lead {
    uint32_t thread; /* 0 if there is none */
    bool inferred;
};

/* A runtime's holder is read now and then, so the last try of a wait may lack it. */
static uint32_t recorded_holder(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    enum { REACH = 16 };
    uint32_t holder = ww_wait_detail(timeline, wait)->site.holder;
    bool has_tries = wait->kind == WW_KIND_LOCK && !wait->call && !wait->is_stretch;
    for (size_t i = wait->last; !holder && has_tries && i > wait->first && wait->last - i < REACH;)
        holder = ww_track_detail(timeline, ww_track_of(timeline, wait->thread), --i)->site.holder;
    return holder;
}

/* A wait that nobody answered is for whoever has its object. */
static struct lead holder_of(struct ww_account *account, const struct ww_wait *wait)
{
    uint32_t holder = recorded_holder(ww_account_timeline(account), wait);
    holder = holder ? holder : ww_marked_holder(account->waits, wait);
    bool has_peer = wait->kind == WW_KIND_CALL || wait->kind == WW_KIND_ROOM;
    return holder ? (struct lead){holder, false}
                  : (struct lead){has_peer ? ww_other_end(account->waits, wait)
                                           : ww_guess_holder(account->waits, wait),
                                  true};
}

/* The kernel's thread that ended the wait, if it queued for a CPU for most of it; otherwise 0. */
static uint32_t starved_worker(struct ww_account *account, const struct ww_wait *wait)
{
    enum { INTERVALS_PER_STEP = 8 };
    const struct ww_timeline *timeline = ww_account_timeline(account);
    uint32_t worker = ww_wait_waker(timeline, wait);
    if (!worker || !ww_is_kernel_thread(timeline, worker))
        return 0;
    const struct ww_thread_track *track = ww_track_of(timeline, worker);
    struct ww_index_range range = ww_track_range(track, ww_wait_window(wait));
    if (!ww_take_steps(account, (range.after - range.first) / INTERVALS_PER_STEP))
        return 0;
    int64_t queued_ns = 0;
    for (size_t i = range.first; i < range.after; i++)
        if (ww_state_in(track->intervals.items[i].state, WW_QUEUED_STATES))
            queued_ns += ww_window_length(ww_track_within(track, i, ww_wait_window(wait)));
    return queued_ns > ww_wait_length(wait) / 2 ? worker : 0;
}

static struct lead lead_of(struct ww_account *account, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    if (ww_is_broken_off(timeline, wait))
        return holder_of(account, wait);
    enum ww_mechanism mechanism = ww_mechanism_of(account->waits, wait);
    if (ww_mechanism_has_worker(mechanism))
        return (struct lead){starved_worker(account, wait), false};
    if (wait->rule == WW_RULE_HELD_BACK ||
        (mechanism && ww_mechanisms[mechanism].link >= WW_PRESSES))
        return (struct lead){0, false};
    const struct ww_track_interval *ending = ww_wait_ending(timeline, wait);
    bool call = wait->call;
    struct lead waker =
        call ? (struct lead){ww_wait_call(timeline, wait).replier,
                             ww_wait_call(timeline, wait).inferred}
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

/* A reader that exits wakes the writer too, without making room. */
static bool never_completes(const struct ww_account *account, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    uint32_t reader = wait->kind == WW_KIND_ROOM ? ww_wait_waker(timeline, wait) : 0;
    return wait->open || ww_is_broken_off(timeline, wait) ||
           (reader && ww_exits_after(timeline, reader, wait->end));
}

/* Whether the walk is following a wait of the thread's that it never gets out of by itself, and
 * that goes on beside `wait`. */
static bool is_stuck_on_chain(const struct ww_account *account, uint32_t thread,
                              const struct ww_wait *wait)
{
    uint32_t following = account->scratch.items[thread].following;
    if (!following ||
        !ww_state_in(
            ww_track_of(ww_account_timeline(account), thread)->intervals.items[following - 1].state,
            WW_WAITING_STATES))
        return false;
    struct ww_wait followed = ww_wait_at(account->waits, thread, following - 1);
    return never_completes(account, &followed) && followed.start < wait->end &&
           wait->start < followed.end;
}

/* The request that a call became, if the trace shows which thread had that. */
static uint32_t request_of_call(struct ww_account *account, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    uint32_t request = wait->turn && wait->rule != WW_RULE_HELD_BACK
                           ? ww_timeline_turn(timeline, wait->turn)->peer
                           : 0;
    return request && ww_timeline_turn(timeline, request)->reader &&
                   ww_fate_of(account->waits, request) != WW_FATE_UNSEEN &&
                   !ww_server_is_unseen(account->waits, request)
               ? request
               : 0;
}

/* Whether the link's thread was only ahead in the queue that the link's own wait is in. Some locks
 * give each waiter an object of its own. */
static bool is_in_same_queue(struct ww_account *account, const struct ww_link *link,
                             const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_wait_site *first = &ww_wait_detail(timeline, &link->wait)->site;
    const struct ww_wait_site *second = &ww_wait_detail(timeline, wait)->site;
    uint64_t place = ww_place_of(account->waits, wait->detail);
    if (link->queue || link->is_handover || never_completes(account, wait) ||
        link->wait.kind != wait->kind ||
        (wait->kind != WW_KIND_LOCK && wait->kind != WW_KIND_THREAD))
        return false;
    return (first->object && first->object == second->object) ||
           (place && place == ww_place_of(account->waits, link->wait.detail) && !second->holder &&
            ww_stack_reaches_program(&account->waits->stacks, second->stack) &&
            !ww_wait_on(timeline, wait, WW_OBJECT_PIPE));
}

/* Charges the part of a wait that went on lost packets, and what is around it to the wait itself.
 * False, with nothing charged, unless that part is most of the window. */
static bool charge_lost_packets(struct ww_account *account, const struct ww_visit *visit,
                                struct ww_window window, const struct ww_wait *wait)
{
    struct ww_window lost = ww_packet_loss_in(ww_account_timeline(account), wait, window).window;
    if (ww_window_length(lost) <= 0 || ww_window_length(lost) < ww_window_length(window) / 2)
        return false;
    ww_charge_wait(account, visit, (struct ww_window){lost.end, window.end}, wait);
    ww_charge_part(account, visit, lost,
                   &(struct ww_charge){.cause = WW_CAUSE_REPLY,
                                       .lost_packets = true,
                                       .wait = *wait,
                                       .cpu = WW_NO_CPU,
                                       .state = WW_SLEEPING});
    ww_charge_wait(account, visit, (struct ww_window){window.start, lost.start}, wait);
    return true;
}

static void charge_way(struct ww_account *account, const struct ww_visit *visit,
                       struct ww_window window, const struct ww_wait *wait)
{
    if (!charge_lost_packets(account, visit, window, wait))
        ww_charge_wait(account, visit, window, wait);
}

/* What is before the request's arrival or after its reply was on the way between the two. */
static void follow_request(struct ww_account *account, const struct ww_wait *wait,
                           struct ww_window window, uint32_t request)
{
    const struct ww_turn *turn = ww_timeline_turn(ww_account_timeline(account), request);
    const struct ww_visit *visit = ww_latest_visit(account);
    struct ww_window served = ww_window_cut(window, turn->start, turn->end);
    if (ww_window_length(served) <= 0)
        served = (struct ww_window){window.end, window.end};
    charge_way(account, visit, (struct ww_window){served.end, window.end}, wait);
    charge_way(account, visit, (struct ww_window){window.start, served.start}, wait);
    if (served.end > served.start)
        ww_begin_request(account,
                         ww_reach_link(account,
                                       (struct ww_link){.thread = ww_request_server(turn),
                                                        .parent = visit->link,
                                                        .wait = *wait,
                                                        .request = request},
                                       ww_window_length(served)),
                         request, served, visit->inferred);
}

/* A goroutine's wait leads to no thread. False, with nothing charged, for any other wait. */
static bool charge_goroutine(struct ww_account *account, const struct ww_visit *visit,
                             struct ww_window window, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_goroutine_wait *goroutine = ww_wait_goroutine(timeline, wait);
    const struct ww_goroutine_wait *holders[WW_LONGEST_GO_CYCLE];
    if (!goroutine)
        return false;
    bool is_deadlock = ww_find_go_deadlock(timeline, goroutine, holders);
    ww_charge_part(
        account, visit, window,
        &(struct ww_charge){.cause = is_deadlock ? WW_CAUSE_DEADLOCK : WW_CAUSE_SET_ASIDE,
                            .inferred = goroutine->holder,
                            .wait = *wait,
                            .cpu = WW_NO_CPU,
                            .state = WW_SLEEPING});
    return true;
}

void ww_follow_wait(struct ww_account *account, const struct ww_wait *wait, struct ww_window window)
{
    struct ww_visit *visit = ww_latest_visit(account);
    struct ww_thread_scratch *scratch = &account->scratch.items[ww_visited_thread(account, visit)];
    if (ww_window_length(window) <= 0)
        return;
    if (charge_goroutine(account, visit, window, wait))
        return;
    uint32_t request = request_of_call(account, wait);
    if (!request && charge_lost_packets(account, visit, window, wait))
        return;
    const struct ww_turn *turn = ww_timeline_turn(ww_account_timeline(account), request);
    struct lead lead =
        turn ? (struct lead){ww_request_server(turn), false} : lead_of(account, wait);
    /* A thread that is met again may only lead further back in time, so that every walk ends. */
    bool goes_round = turn ? account->links.items[visit->link].length >= WW_LISTED_LINKS
                           : visit->earlier_wait && wait->end >= visit->earlier_end;
    if (!lead.thread || goes_round || visit->hops >= WW_LISTED_LINKS) {
        ww_charge_wait(account, visit, window, wait);
        return;
    }
    scratch->following = wait->call ? 0 : wait->first + 1;
    scratch->following_end = wait->end;
    if (!wait->call && never_completes(account, wait) &&
        is_stuck_on_chain(account, lead.thread, wait)) {
        ww_charge_part(account, visit, window,
                       &(struct ww_charge){.cause = WW_CAUSE_DEADLOCK,
                                           .by = lead.thread,
                                           .inferred = lead.inferred,
                                           .wait = *wait,
                                           .cpu = WW_NO_CPU,
                                           .state = WW_SLEEPING});
        return;
    }
    if (request) {
        follow_request(account, wait, window, request);
        return;
    }
    struct ww_link wanted = {.thread = lead.thread, .parent = visit->link, .wait = *wait};
    if (wait->kind == WW_KIND_LOCK)
        wanted.hold = ww_hold_of(account->waits, wait, lead.thread);
    const struct ww_link *own = &account->links.items[visit->link];
    if (visit->link && is_in_same_queue(account, own, wait)) {
        wanted.parent = own->parent;
        wanted.wait = own->wait;
    }
    scratch->following = wait->first + 1;
    ww_begin_visit(account, ww_reach_link(account, wanted, ww_window_length(window)), window,
                   wait->end, visit->inferred || lead.inferred, true);
}
