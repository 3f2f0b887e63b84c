#include "explain/role/sites.h"

#include "explain/role/peers.h"
#include "explain/role/requests.h"

enum { INSTANTS = 4, LONGEST_CHAIN = 64 }; /* for each sampled wait */

/* A thread at an instant. */
struct sight {
    uint32_t thread; /* 0 if there is none to be seen */
    bool sleeps;
    struct ww_wait sleep;
};

/* The thread that a wait is for, at that time. */
static struct sight look_ahead(struct ww_waits *waits, const struct ww_wait *wait, int64_t time)
{
    const struct ww_timeline *timeline = waits->timeline;
    bool never_got_lock = (wait->open || ww_wait_ending(timeline, wait)->by_signal) &&
                          ww_evidence_of(waits, wait) == WW_RULE_LOCK;
    uint32_t thread = never_got_lock ? 0 : ww_wait_waker(timeline, wait);
    thread = thread ? thread : ww_wait_detail(timeline, wait)->site.holder;
    if (!thread && never_got_lock)
        thread = ww_colleague_in_function(waits, wait);
    const struct ww_thread_track *track = ww_track_of(timeline, thread);
    size_t index = ww_track_find(track, time);
    if (!thread || index >= track->intervals.count || track->intervals.items[index].start > time ||
        track->intervals.items[index].state == WW_UNKNOWN)
        return (struct sight){0};
    return (struct sight){thread, track->intervals.items[index].state == WW_SLEEPING,
                          ww_single_wait(track, thread, index)};
}

static bool share_queue(struct ww_waits *waits, const struct ww_wait *a, const struct ww_wait *b)
{
    uint32_t object = ww_wait_detail(waits->timeline, a)->site.object;
    return ww_place_of(waits, a->detail) == ww_place_of(waits, b->detail) &&
           object == ww_wait_detail(waits->timeline, b)->site.object &&
           !ww_ends_by_timer(waits->timeline, ww_wait_ending(waits->timeline, b));
}

/* The first thread ahead of the wait that is not in its queue. */
static struct sight find_head(struct ww_waits *waits, const struct ww_wait *wait, int64_t time)
{
    struct sight ahead = look_ahead(waits, wait, time);
    for (int i = 0; i < LONGEST_CHAIN && ahead.sleeps && share_queue(waits, wait, &ahead.sleep);
         i++)
        ahead = look_ahead(waits, &ahead.sleep, time);
    return ahead;
}

/* Whether the thread gave its waker something to do just before it began to wait. */
static bool has_asked(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    const struct ww_track_interval *ended =
        ww_wait_waker(timeline, wait) ? ww_wait_that_it_ended(timeline, wait) : NULL;
    return ended && ended->state == WW_SLEEPING;
}

/* The same through a pipe, as where a pipe is read for a reply and not for work. */
static bool has_asked_by_pipe(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    if (!has_asked(timeline, wait))
        return false;
    uint32_t waker = ww_wait_waker(timeline, wait);
    const struct ww_thread_track *track = ww_track_of(timeline, waker);
    struct ww_wait ended = ww_single_wait(
        track, waker, (size_t)(ww_wait_that_it_ended(timeline, wait) - track->intervals.items));
    return ww_wait_on(timeline, &ended, WW_OBJECT_PIPE) &&
           ww_wait_on(timeline, wait, WW_OBJECT_PIPE);
}

static bool is_long_poll(struct ww_waits *waits, const struct ww_wait *sleep)
{
    uint32_t call = ww_call_of_wait(waits, sleep);
    return call && ww_rule_of_call(waits, call) == WW_RULE_PARKED;
}

/* Whether the head of the wait's queue awaits work, at a place where the waiter will in its turn.
 */
static bool leads_pool(struct ww_waits *waits, const struct ww_wait *wait,
                       const struct ww_wait *head)
{
    const struct ww_timeline *timeline = waits->timeline;
    enum ww_rule evidence = ww_detail_evidence(waits, head->detail);
    if (evidence == WW_RULE_CALL ? !is_long_poll(waits, head)
                                 : evidence != WW_NO_RULE && evidence != WW_RULE_KNOWN_IDLE)
        return false;
    if (has_asked_by_pipe(timeline, head) ||
        (evidence == WW_NO_RULE && ww_request_at(waits, head->thread, head->start)))
        return false;
    ww_stack own = ww_wait_detail(timeline, wait)->site.stack;
    ww_stack heads = ww_wait_detail(timeline, head)->site.stack;
    ww_name code = ww_read_stack(&waits->stacks, own).code;
    bool in_one_function =
        own && heads && code == ww_read_stack(&waits->stacks, heads).code &&
        ww_pool_key(timeline, wait->thread) == ww_pool_key(timeline, head->thread) &&
        (code || ww_in_one_process(timeline, wait->thread, head->thread));
    /* A lock is known to be held. Any other queue must also be one that the head waits in. */
    if (ww_evidence_of(waits, wait) == WW_RULE_LOCK)
        return in_one_function || ww_thread_waits_like(waits, wait->thread, head->detail);
    return ww_thread_waits_like(waits, wait->thread, head->detail) &&
           ww_thread_waits_like(waits, head->thread, wait->detail);
}

/* What the end of a chain was doing. */
enum activity { UNSEEN, BUSY, NAPS, RESTS, ACTIVITIES };

static enum activity follow_chain(struct ww_waits *waits, struct sight at, int64_t time)
{
    for (int i = 0; i < LONGEST_CHAIN && at.sleeps; i++) {
        enum ww_rule evidence = ww_evidence_of(waits, &at.sleep);
        if (evidence == WW_RULE_KNOWN_IDLE ||
            (evidence == WW_RULE_CALL && is_long_poll(waits, &at.sleep)))
            return RESTS;
        if (evidence == WW_RULE_TIMER)
            return i && ww_is_at_rest(waits, &at.sleep) ? RESTS : NAPS;
        if (evidence != WW_NO_RULE && evidence != WW_RULE_LOCK && evidence != WW_RULE_CHILD)
            return BUSY;
        struct sight next = look_ahead(waits, &at.sleep, time);
        if (!next.thread)
            return ww_is_at_rest(waits, &at.sleep) ? RESTS : UNSEEN;
        at = next;
    }
    return at.thread && !at.sleeps ? BUSY : UNSEEN;
}

/* The time of a site's longest waits, by what was found of them. */
struct votes {
    int64_t all;
    int64_t activities[ACTIVITIES];
    int64_t behind_leader, shared, asked;
};

static struct votes take_votes(struct ww_waits *waits, size_t thread,
                               const struct ww_site_profile *site)
{
    const struct ww_thread_track *track = ww_track_of(waits->timeline, thread);
    struct votes votes = {0};
    for (size_t i = 0; i < (size_t)WW_SITE_SAMPLES * INSTANTS && site->samples[i / INSTANTS]; i++) {
        struct ww_wait wait = ww_single_wait(track, thread, site->samples[i / INSTANTS] - 1);
        int64_t weight = ww_wait_length(&wait);
        int64_t time =
            wait.start + weight / (2 * (int64_t)INSTANTS) * (2 * (int64_t)(i % INSTANTS) + 1);
        struct sight head = find_head(waits, &wait, time);
        if (!head.thread)
            continue;
        votes.all += weight;
        votes.activities[follow_chain(waits, head, time)] += weight;
        votes.behind_leader += head.sleeps && leads_pool(waits, &wait, &head.sleep) ? weight : 0;
        votes.shared += ww_thread_waits_like(waits, head.thread, wait.detail) ? weight : 0;
        votes.asked += has_asked(waits->timeline, &wait) ? weight : 0;
    }
    return votes;
}

/* A consumer that does real work, item after item, for a producer that hardly ever rests. */
static bool is_starved(struct ww_waits *waits, size_t thread, const struct ww_site_profile *site)
{
    enum { FEWEST_ITEMS = 8, CONSUMER_SHARE = 50 };
    if (site->woken < FEWEST_ITEMS || site->takes)
        return false;
    struct ww_wait wait =
        ww_single_wait(ww_track_of(waits->timeline, thread), thread, site->samples[1] - 1);
    const struct ww_thread_profile *producer =
        ww_profile_of(waits, ww_wait_waker(waits->timeline, &wait));
    const struct ww_thread_profile *consumer = ww_profile_of(waits, thread);
    return producer->known_ns && consumer->ns[WW_RUNNING] >= consumer->known_ns / CONSUMER_SHARE &&
           ww_is_nearly_all(producer->known_ns - producer->ns[WW_SLEEPING], producer->known_ns);
}

/* An event loop rests in epoll. What it waits for there shows as its calls and requests. */
static bool is_event_loops(struct ww_waits *waits, size_t thread,
                           const struct ww_site_profile *site)
{
    const struct ww_timeline *timeline = waits->timeline;
    const char *call =
        site->samples[0]
            ? ww_timeline_text(
                  timeline, ww_site_call(&timeline->tables->stacks,
                                         &ww_track_detail(timeline, ww_track_of(timeline, thread),
                                                          site->samples[0] - 1)
                                              ->site))
            : NULL;
    return call && strncmp(call, "epoll", strlen("epoll")) == 0;
}

static enum ww_rule settle_role(struct ww_waits *waits, size_t thread,
                                const struct ww_site_profile *site)
{
    bool is_lock = site->evidence == WW_RULE_LOCK;
    if (!is_lock && (site->is_alone || site->takes || is_event_loops(waits, thread, site)))
        return is_starved(waits, thread, site) ? WW_RULE_STARVED : WW_RULE_AWAITS_WORK;
    struct votes votes = take_votes(waits, thread, site);
    int64_t half = votes.all / 2;
    if (votes.behind_leader > half)
        return WW_RULE_GUARDS_POOL;
    if (is_lock)
        return WW_RULE_LOCK;
    if (votes.activities[RESTS] > half)
        return site->is_rare && votes.shared > half ? WW_RULE_UNSETTLED : WW_RULE_NOBODY_ASKED;
    bool is_busy = votes.activities[BUSY] > half;
    bool has_asked = votes.asked > half;
    /* Any two of these say that the thread is in the middle of its own work. */
    int signs = site->is_rare + site->is_minor + is_busy + has_asked;
    if (votes.all && (signs >= 2 || votes.shared > half))
        return WW_RULE_MID_WORK;
    return is_starved(waits, thread, site)                  ? WW_RULE_STARVED
           : site->is_rare || (site->is_minor && votes.all) ? WW_RULE_UNSETTLED
                                                            : WW_RULE_AWAITS_WORK;
}

enum ww_rule ww_role_of_site(struct ww_waits *waits, size_t thread, struct ww_site_profile *site)
{
    if (!site->role)
        site->role = (uint8_t)settle_role(waits, thread, site);
    return site->role;
}

bool ww_joins_in_mid_loop(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_track_interval *ending = ww_wait_ending(timeline, wait);
    if (ending->state != WW_SLEEPING || ending->waker_kind != WW_WAKER_THREAD ||
        ww_timeline_thread(timeline, ending->waker)->process !=
            ww_timeline_thread(timeline, wait->thread)->process ||
        !ww_exits_after(timeline, ending->waker, wait->end - 1))
        return false;
    const struct ww_site_profile *site = ww_site_of(waits, wait->thread, wait->last);
    const struct ww_thread_profile *profile = ww_profile_of(waits, wait->thread);
    for (size_t i = 0; site && i < WW_MIN(profile->sites.count, LONGEST_CHAIN); i++) {
        const struct ww_site_profile *usual = &profile->sites.items[i];
        if (usual->count >= site->count * WW_RARITY && !ww_rule_holds_up(usual->evidence) &&
            usual->first < wait->first && usual->last > wait->last)
            return true;
    }
    return false;
}
