/* Settles the waits whose own evidence leaves doubt: on a condition variable, a semaphore, a poll
 * or a pipe, or any sleep in a trace that does not say what it was on. */
#include "explain/markers.h"
#include "explain/wakers.h"

enum {
    /* A thread waits for work in nearly every round. A site where it waits this many times less
     * often than at another is not where it waits for work. */
    RARITY = 4,
    /* A thread that is on a CPU for less than one part in this many only helps others. */
    HELPER_SHARE = 200,
    MOST_SITES = 64, /* a thread's usual sites are among the first that it shows */
    SAMPLES = 8,
};

static const struct ww_thread_track *track_of(const struct ww_waits *waits, size_t thread)
{
    return &waits->timeline->tracks.items[thread];
}

static uint64_t waker_key(enum ww_waker_kind kind, size_t waker)
{
    return ~((uint64_t)kind << 32 | (kind == WW_WAKER_THREAD ? waker : 0));
}

/* Without sites, sleeps are told apart by what ended them. */
static inline uint64_t profile_key(const struct ww_timeline *timeline,
                                   const struct ww_thread_track *track, size_t index)
{
    const struct ww_track_interval *wait = &track->intervals.items[index];
    uint64_t key = ww_site_key(timeline, track, index);
    return key ? key : waker_key(wait->waker_kind, wait->waker);
}

static inline struct ww_site_profile *site_at(const struct ww_waits *waits, size_t thread,
                                              uint64_t key)
{
    uint64_t number = ww_map_get(&waits->site_indices, ww_hash_add(thread, key));
    return number ? &waits->profiles.items[thread]->sites.items[number - 1] : NULL;
}

static void count_answer(const struct ww_timeline *timeline, struct ww_site_profile *site,
                         const struct ww_thread_track *track, size_t index)
{
    const struct ww_track_interval *sleep = &track->intervals.items[index];
    const struct ww_wait_detail *detail = ww_track_detail(timeline, track, index);
    if (!sleep->by_reply && !(detail->ready_object && (detail->site.flags & WW_WAIT_FOR_REPLY)))
        return;
    if (!sleep->by_reply && detail->ready_object != detail->site.object)
        site->passed_over++;
    else /* a peer that exits only closes the socket */
        site->answered += sleep->waker_kind != WW_WAKER_THREAD ||
                          !ww_exits_after(timeline, sleep->waker, ww_track_end(track, index) - 1);
}

static bool add_sleep(struct ww_waits *waits, size_t thread, size_t index)
{
    const struct ww_thread_track *track = track_of(waits, thread);
    struct ww_thread_profile *profile = waits->profiles.items[thread];
    uint64_t key = profile_key(waits->timeline, track, index);
    struct ww_site_profile *site = site_at(waits, thread, key);
    if (!site) {
        if (!WW_VEC_PUSH(&profile->sites,
                         (struct ww_site_profile){.key = key, .first = (uint32_t)index}) ||
            !ww_map_put(&waits->site_indices, ww_hash_add(thread, key), profile->sites.count))
            return false;
        site = &profile->sites.items[profile->sites.count - 1];
    }
    int64_t ns = ww_track_length(track, index);
    const struct ww_track_interval *sleep = &track->intervals.items[index];
    /* Without interrupt events, an interrupt that ends a sleep is taken for a timer. */
    bool timed_out = sleep->waker_kind == WW_WAKER_TIMER ||
                     (sleep->waker_kind == WW_WAKER_INTERRUPT && !sleep->interrupt);
    site->total_ns += ns;
    site->count++;
    site->woken += !timed_out;
    count_answer(waits->timeline, site, track, index);
    site->last = (uint32_t)index;
    site->last_woken = timed_out ? site->last_woken : site->last;
    if (ns > site->longest_ns)
        site->evidence = (uint8_t)ww_evidence_at(waits, track, index);
    site->longest_ns = WW_MAX(site->longest_ns, ns);
    profile->sleeps++;
    profile->timer_sleeps += timed_out;
    if (!sleep->open)
        profile->longest_ended_ns = WW_MAX(profile->longest_ended_ns, ns);
    if (timed_out)
        profile->longest_timer_ns = WW_MAX(profile->longest_timer_ns, ns);
    return true;
}

const struct ww_thread_profile *ww_make_profile(struct ww_waits *waits, size_t thread)
{
    static const struct ww_thread_profile empty;
    struct ww_thread_profile **kept = WW_VEC_AT(&waits->profiles, thread);
    if (!kept || !(*kept = calloc(1, sizeof **kept))) {
        waits->failed = true;
        return &empty;
    }
    const struct ww_thread_track *track = track_of(waits, thread);
    int priority = ww_timeline_thread(waits->timeline, thread)->priority;
    (*kept)->in_kernel = ww_is_kernel_thread(waits->timeline, thread);
    for (size_t i = 0; i < track->intervals.count; i++) {
        const struct ww_track_interval *interval = &track->intervals.items[i];
        (*kept)->ns[interval->state] += ww_track_length(track, i);
        (*kept)->preemptions += interval->state == WW_PREEMPTED;
        (*kept)->waits += ww_state_in(interval->state, WW_WAITING_STATES) &&
                          !(interval->flags & WW_WAIT_FOR_WORK);
        (*kept)->changes_priority |=
            ww_state_in(interval->state, WW_ON_CPU_STATES | WW_QUEUED_STATES) &&
            interval->priority != priority;
        if (interval->state == WW_SLEEPING && !(interval->flags & WW_WAIT_FOR_WORK))
            waits->failed |= !add_sleep(waits, thread, i);
    }
    return *kept;
}

static struct ww_site_profile *site_of(struct ww_waits *waits, size_t thread, size_t index)
{
    ww_profile_of(waits, thread);
    return waits->failed ? NULL
                         : site_at(waits, thread,
                                   profile_key(waits->timeline, track_of(waits, thread), index));
}

static int64_t known_ns(const struct ww_thread_profile *profile)
{
    int64_t ns = 0;
    for (size_t state = 0; state < WW_UNKNOWN; state++)
        ns += profile->ns[state];
    return ns;
}

static bool works(const struct ww_thread_profile *profile)
{
    return profile->ns[WW_RUNNING] >= known_ns(profile) / HELPER_SHARE;
}

bool ww_is_cpu_bound(struct ww_waits *waits, size_t thread)
{
    const struct ww_thread_profile *profile = ww_profile_of(waits, thread);
    return profile->preemptions > 2 * profile->waits;
}

bool ww_has_woken(struct ww_waits *waits, size_t thread, size_t sleeper)
{
    ww_profile_of(waits, sleeper);
    return !waits->failed && site_at(waits, sleeper, waker_key(WW_WAKER_THREAD, thread));
}

static bool is_most(int samples)
{
    return samples * 4 >= WW_WAKER_SAMPLES * 3;
}

/* Whether the waker is a descendant of the thread's that woke it by ending. */
static bool is_join(const struct ww_waits *waits, const struct ww_wait *wait)
{
    enum { GENERATIONS = 8 };
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_thread *thread = ww_timeline_thread(timeline, wait->thread);
    const struct ww_thread *waker =
        ww_timeline_thread(timeline, ww_wait_ending(timeline, wait)->waker);
    if (!ww_exits_after(timeline, waker->index, wait->end - 1))
        return false;
    const struct ww_thread *ancestor = waker->parent;
    for (int i = 0; ancestor && i < GENERATIONS; i++, ancestor = ancestor->parent)
        if (ancestor == thread ||
            (ancestor->process == thread->process && waker->process != thread->process))
            return true;
    /* Between threads of one process it may as well be a lock, let go just before the end. */
    return waker->process && thread->process &&
           (waker->process != thread->process || thread->process->leader == thread);
}

/* A consumer that does real work, item after item, for a producer that hardly ever rests. */
static bool is_starved(struct ww_waits *waits, const struct ww_wait *wait,
                       const struct ww_site_profile *site)
{
    enum { FEWEST_ITEMS = 8, CONSUMER_SHARE = 50, PRODUCER_REST = 10 };
    const struct ww_thread_profile *producer =
        ww_profile_of(waits, ww_wait_ending(waits->timeline, wait)->waker);
    const struct ww_thread_profile *consumer = ww_profile_of(waits, wait->thread);
    return site->woken >= FEWEST_ITEMS &&
           consumer->ns[WW_RUNNING] >= known_ns(consumer) / CONSUMER_SHARE &&
           producer->ns[WW_SLEEPING] <= known_ns(producer) / PRODUCER_REST;
}

/* The thread's other sites at which it may be waiting for work. */
struct other_sites {
    uint32_t most_waits; /* at one of them, to which it came both before and after this site */
    int64_t total_ns;
};

static struct other_sites look_at_other_sites(const struct ww_thread_profile *profile,
                                              const struct ww_site_profile *site,
                                              const struct ww_wait *wait)
{
    struct other_sites others = {0};
    for (size_t i = 0; i < WW_MIN(profile->sites.count, MOST_SITES); i++) {
        const struct ww_site_profile *other = &profile->sites.items[i];
        if (other == site || ww_kind_holds_up(other->evidence))
            continue;
        others.total_ns += other->total_ns;
        /* A site that takes over from another for good is the same one, compiled anew. */
        bool alternates = other->first < site->last && (other->last > site->first || wait->open);
        if (alternates || other->evidence != WW_KIND_DOUBTFUL)
            others.most_waits = WW_MAX(others.most_waits, other->count);
    }
    return others;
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
    const struct ww_site_profile *site = site_of(waits, wait->thread, wait->last);
    const struct ww_thread_profile *profile = ww_profile_of(waits, wait->thread);
    for (size_t i = 0; site && i < WW_MIN(profile->sites.count, MOST_SITES); i++) {
        const struct ww_site_profile *usual = &profile->sites.items[i];
        if (usual->count >= site->count * RARITY && !ww_kind_holds_up(usual->evidence) &&
            usual->first < wait->first && usual->last > wait->last)
            return true;
    }
    return false;
}

/* Whether the site has many waits, and this one is not far longer than the rest. */
static bool is_routine(const struct ww_wait *wait, const struct ww_site_profile *site)
{
    return site->count >= RARITY &&
           (wait->end - wait->start) / RARITY < (site->total_ns - site->longest_ns) / site->count;
}

/* Unless sockets are recorded, a wait for a reply looks like one for the next request. */
static bool may_be_reply(const struct ww_timeline *timeline, const struct ww_wait *wait,
                         const struct ww_site_profile *site)
{
    return ww_wait_ending(timeline, wait)->by_packet &&
           !(timeline->facts.recorded & WW_RECORDED_OBJECTS) && !is_routine(wait, site);
}

static enum ww_wait_kind settle_by_site(struct ww_waits *waits, const struct ww_wait *wait,
                                        const struct ww_site_profile *site)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_track_interval *ending = ww_wait_ending(timeline, wait);
    struct other_sites others = look_at_other_sites(ww_profile_of(waits, wait->thread), site, wait);
    bool rare = site->woken * RARITY <= others.most_waits;
    if (ending->waker_kind != WW_WAKER_THREAD || ww_is_broken_off(timeline, wait))
        return rare ? WW_KIND_UNCLASSED : WW_KIND_IDLE;
    if (is_join(waits, wait))
        return ww_joins_in_mid_loop(waits, wait) ? WW_KIND_THREAD : WW_KIND_CHILD;
    if (!others.most_waits)
        return is_starved(waits, wait, site)        ? WW_KIND_STARVED
               : may_be_reply(timeline, wait, site) ? WW_KIND_UNCLASSED
                                                    : WW_KIND_IDLE;
    /* A waker that had no work itself held nothing, and only passed work on. */
    struct ww_waker_activity waker = ww_watch_waker(waits, wait);
    if (is_most(waker.idle))
        return rare ? WW_KIND_UNCLASSED : WW_KIND_IDLE;
    bool minor = site->total_ns < others.total_ns;
    if (rare || (is_most(waker.busy) && site->woken <= others.most_waits) ||
        (minor && (is_most(waker.in_call) || ww_woke_its_waker(waits, wait) ||
                   is_most(ww_watch_wakers_waker(waits, wait).busy))) ||
        ww_thread_waits_like(waits, ending->waker, &ww_wait_detail(timeline, wait)->site))
        return WW_KIND_THREAD;
    return is_starved(waits, wait, site) ? WW_KIND_STARVED
           : minor                       ? WW_KIND_UNCLASSED
                                         : WW_KIND_IDLE;
}

/* Whether anything ties the thread to its waker. If not, the waker is one of a server's many
 * clients, or, where the waker is a guess, a thread on which a timer's interrupt landed. */
static bool knows_its_waker(struct ww_waits *waits, const struct ww_wait *wait,
                            const struct ww_site_profile *site)
{
    enum { NO_CHANCE = 3 }; /* interrupts seldom land on one thread this often */
    const struct ww_track_interval *ending = ww_wait_ending(waits->timeline, wait);
    const struct ww_process *own = ww_timeline_thread(waits->timeline, wait->thread)->process;
    const struct ww_process *other = ww_timeline_thread(waits->timeline, ending->waker)->process;
    const struct ww_thread_profile *profile = ww_profile_of(waits, wait->thread);
    bool is_usual = site->woken * 2 >= profile->sleeps - profile->timer_sleeps &&
                    site->woken * RARITY >= profile->sleeps &&
                    (!ending->inferred || site->woken >= NO_CHANCE);
    return own == other || ((!own || !other) && !ending->inferred) || is_usual ||
           ww_woke_its_waker(waits, wait);
}

/* Every idle thread is asleep as a trace ends. One that hangs had been at work, and has now slept
 * for far longer than ever before. */
static bool may_hang(const struct ww_thread_profile *profile, const struct ww_wait *wait)
{
    enum { LEAST_WORK_NS = 5000000, SHORTEST_HANG_NS = 1000000000 };
    int64_t length = wait->end - wait->start;
    return profile->ns[WW_RUNNING] >= LEAST_WORK_NS && length >= SHORTEST_HANG_NS &&
           length / RARITY > profile->longest_ended_ns;
}

/* For a trace that says neither where a thread waited nor on what. */
static enum ww_wait_kind settle_by_waker(struct ww_waits *waits, const struct ww_wait *wait,
                                         const struct ww_site_profile *site)
{
    const struct ww_track_interval *ending = ww_wait_ending(waits->timeline, wait);
    const struct ww_thread_profile *profile = ww_profile_of(waits, wait->thread);
    enum ww_wait_kind in_doubt = works(profile) ? WW_KIND_UNCLASSED : WW_KIND_IDLE;
    if (ending->waker_kind == WW_WAKER_INTERRUPT && !ending->interrupt)
        return WW_KIND_TIMER;
    /* Android marks its work, its locks and its calls, so a sleep outside them all is idleness. A
     * marker that never ends may be a hang. */
    const struct ww_facts *facts = &waits->timeline->facts;
    if (ww_facts_are_androids(facts) && (facts->recorded & WW_RECORDED_SPANS)) {
        const struct ww_thread_track *track = track_of(waits, wait->thread);
        const struct ww_span *span = ww_track_span_at(track, wait->start);
        return span && span->unfinished && !ww_marker_says_idle(waits->timeline, track, span)
                   ? WW_KIND_UNCLASSED
                   : WW_KIND_IDLE;
    }
    if (wait->open)
        return may_hang(profile, wait) ? WW_KIND_UNCLASSED : WW_KIND_IDLE;
    if (ending->waker_kind != WW_WAKER_THREAD)
        return in_doubt;
    if (is_join(waits, wait))
        return WW_KIND_CHILD;
    bool keeps_time = profile->timer_sleeps * 2 >= profile->sleeps;
    /* Work that beats a timeout comes sooner than the timeout does. */
    if (keeps_time && wait->end - wait->start > profile->longest_timer_ns && !ending->inferred &&
        profile->timer_sleeps >= 2 && works(profile))
        return WW_KIND_THREAD;
    /* A thread that frees others from uninterruptible waits serves them, as a journal's does. */
    const struct ww_track_interval *ended = ww_wait_that_it_ended(waits, wait);
    if ((!works(profile) && !keeps_time) || (ended && ended->state == WW_BLOCKED))
        return WW_KIND_IDLE;
    if (!is_most(ww_watch_waker(waits, wait).busy) || !knows_its_waker(waits, wait, site))
        return in_doubt;
    if (ending->by_packet && ended)
        return WW_KIND_CALL;
    /* Round after round of like sleeps may be starvation, or work that comes at a set pace. */
    bool routine = site->woken * 2 > profile->sleeps && is_routine(wait, site);
    /* A server that never gets to sleep between two requests is not woken by each. */
    bool converses = ending->by_packet && ww_has_woken(waits, wait->thread, ending->waker);
    return keeps_time || !routine || ended || converses ? WW_KIND_THREAD : WW_KIND_UNCLASSED;
}

static enum ww_wait_kind settle(struct ww_waits *waits, const struct ww_wait *wait,
                                const struct ww_site_profile *site)
{
    /* The kernel's threads wait for locks and disks uninterruptibly, so their sleeps are idle. */
    if (ww_profile_of(waits, wait->thread)->in_kernel &&
        ww_wait_ending(waits->timeline, wait)->waker_kind != WW_WAKER_INTERRUPT)
        return WW_KIND_IDLE;
    if (!ww_site_key(waits->timeline, track_of(waits, wait->thread), wait->last))
        return settle_by_waker(waits, wait, site);
    enum ww_wait_kind kind = settle_by_site(waits, wait, site);
    if ((kind == WW_KIND_THREAD || kind == WW_KIND_UNCLASSED) && ww_has_its_turn(waits, wait))
        return WW_KIND_IDLE;
    return kind <= WW_KIND_UNCLASSED && ww_takes_turns(waits, wait) ? WW_KIND_IDLE : kind;
}

/* Nearly all calls of a long poll, such as Redis' BLPOP, are answered by an idle server, just as
 * another of its clients sends something. */
static bool is_long_poll(struct ww_waits *waits, size_t thread, struct ww_site_profile *site)
{
    enum { REACH = 256 };
    const struct ww_thread_track *track = track_of(waits, thread);
    if (site->long_poll)
        return site->long_poll > 1;
    unsigned calls = 0;
    unsigned handed_on = 0;
    for (size_t i = site->first; i <= WW_MIN(site->last, site->first + REACH); i++) {
        const struct ww_track_interval *interval = &track->intervals.items[i];
        if (interval->state != WW_SLEEPING || interval->open ||
            profile_key(waits->timeline, track, i) != site->key)
            continue;
        struct ww_wait call = ww_single_wait(track, thread, i);
        calls++;
        handed_on += ww_is_answered_for_another(waits, &call);
    }
    site->long_poll = 1 + (handed_on >= RARITY && handed_on * 4 >= calls * 3);
    return site->long_poll > 1;
}

bool ww_expects_no_reply(struct ww_waits *waits, size_t thread, size_t index)
{
    struct ww_site_profile *site = site_of(waits, thread, index);
    return site &&
           ((site->passed_over >= RARITY && !site->answered) || is_long_poll(waits, thread, site));
}

/* The kind of most of the site's waits that did not time out, judged by a few of them. */
static enum ww_wait_kind usual_kind(struct ww_waits *waits, size_t thread,
                                    struct ww_site_profile *site)
{
    enum { REACH = 256 }; /* how far to look for the site's next wait */
    enum { MINOR_SHARE = 100 };
    const struct ww_thread_track *track = track_of(waits, thread);
    unsigned votes[WW_KIND_DOUBTFUL] = {0};
    if (site->usual_kind)
        return site->usual_kind - 1;
    enum ww_wait_kind usual = WW_KIND_IDLE;
    /* Without sites, each of hundreds of wakers counts as one. A minor one gets its last vote only.
     */
    bool is_minor = !ww_site_key(waits->timeline, track, site->first) &&
                    site->total_ns < known_ns(ww_profile_of(waits, thread)) / MINOR_SHARE;
    for (size_t i = is_minor ? SAMPLES : 0, at = site->first; i <= SAMPLES; i++, at++) {
        at = WW_MAX(at, i < SAMPLES ? site->first + (site->last - site->first) * i / SAMPLES
                                    : site->last_woken);
        for (size_t end = WW_MIN(at + REACH, site->last + 1U); at < end; at++) {
            const struct ww_track_interval *interval = &track->intervals.items[at];
            if (interval->state != WW_SLEEPING || ww_ends_by_timer(waits->timeline, interval) ||
                profile_key(waits->timeline, track, at) != site->key)
                continue;
            struct ww_wait wait = ww_single_wait(track, thread, at);
            enum ww_wait_kind kind = ww_evidence_at(waits, track, at);
            kind = kind == WW_KIND_DOUBTFUL ? settle(waits, &wait, site) : kind;
            usual = ++votes[kind] > votes[usual] ? kind : usual;
            break;
        }
    }
    site->usual_kind = (uint8_t)(usual + 1);
    return usual;
}

enum ww_wait_kind ww_settle_doubt(struct ww_waits *waits, const struct ww_wait *wait)
{
    /* One of thousands of short waits says nothing that its site does not, and costs as much. */
    enum { SHORT_NS = 1000000, CROWD = 2000 };
    struct ww_site_profile *site = site_of(waits, wait->thread, wait->last);
    if (!site)
        return WW_KIND_UNCLASSED;
    return site->woken >= CROWD && wait->end - wait->start < SHORT_NS && !wait->open
               ? usual_kind(waits, wait->thread, site)
               : settle(waits, wait, site);
}

bool ww_may_be_retried(struct ww_waits *waits, size_t thread, size_t index)
{
    const struct ww_thread_track *track = track_of(waits, thread);
    if (track->intervals.items[index].state != WW_SLEEPING ||
        !ww_site_key(waits->timeline, track, index))
        return false;
    enum ww_wait_kind kind = ww_evidence_at(waits, track, index);
    if (kind != WW_KIND_TIMER)
        return kind == WW_KIND_DOUBTFUL || ww_kind_holds_up(kind);
    struct ww_site_profile *site = site_of(waits, thread, index);
    return site && site->woken && usual_kind(waits, thread, site) <= WW_KIND_UNCLASSED;
}

enum ww_wait_kind ww_short_wait_kind(struct ww_waits *waits, size_t thread, size_t index)
{
    enum ww_wait_kind kind = ww_evidence_at(waits, track_of(waits, thread), index);
    if (kind == WW_KIND_CALL && ww_expects_no_reply(waits, thread, index))
        return WW_KIND_IDLE;
    struct ww_site_profile *site = kind == WW_KIND_DOUBTFUL ? site_of(waits, thread, index) : NULL;
    kind = site ? usual_kind(waits, thread, site) : kind;
    return ww_kind_holds_up(kind) ? kind : WW_KIND_IDLE;
}
