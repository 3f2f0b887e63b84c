#include "explain/role/guesses.h"

#include "explain/role/markers.h"

/* A thread that is on a CPU for less than one part in this many only helps others. */
enum { HELPER_SHARE = 200 };

static bool works(const struct ww_thread_profile *profile)
{
    return profile->ns[WW_RUNNING] >= profile->known_ns / HELPER_SHARE;
}

/* Whether the waker did not sleep at three quarters of some instants of the wait. */
static bool has_busy_waker(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    enum { INSTANTS = 8, MOST_ASLEEP = INSTANTS / 4 };
    const struct ww_thread_track *track = ww_track_of(timeline, ww_wait_waker(timeline, wait));
    int asleep = track->intervals.count ? 0 : INSTANTS;
    size_t index = 0;
    for (int i = 0; i < INSTANTS && asleep <= MOST_ASLEEP; i++) {
        int64_t time = wait->start + ww_wait_length(wait) * (2 * i + 1) / (2 * INSTANTS);
        index = i && time < ww_track_end(track, index) ? index : ww_track_find(track, time);
        const struct ww_track_interval *interval = &track->intervals.items[index];
        asleep += interval->start > time || interval->state == WW_UNKNOWN ||
                  interval->state == WW_SLEEPING;
    }
    return asleep <= MOST_ASLEEP;
}

/* Whether the site has many waits, and this one is not far longer than the rest. */
static bool is_routine(const struct ww_wait *wait, const struct ww_site_profile *site)
{
    return site->count >= WW_RARITY && (wait->end - wait->start) / WW_RARITY <
                                           (site->total_ns - site->longest_ns) / site->count;
}

/* Whether its process or its habits tie the thread to its waker. If nothing does, the waker is one
 * of a server's many clients, or, where the waker is a guess, a thread on which a timer's interrupt
 * landed. */
static bool knows_its_waker(struct ww_waits *waits, const struct ww_wait *wait,
                            const struct ww_site_profile *site)
{
    enum { NO_CHANCE = 3 }; /* interrupts seldom land on one thread this often */
    const struct ww_track_interval *ending = ww_wait_ending(waits->timeline, wait);
    const struct ww_process *own = ww_timeline_thread(waits->timeline, wait->thread)->process;
    const struct ww_process *other = ww_timeline_thread(waits->timeline, ending->waker)->process;
    const struct ww_thread_profile *profile = ww_profile_of(waits, wait->thread);
    bool is_usual = site->woken * 2 >= profile->sleeps - profile->timer_sleeps &&
                    site->woken * WW_RARITY >= profile->sleeps &&
                    (!ending->inferred || site->woken >= NO_CHANCE);
    return own == other || ((!own || !other) && !ending->inferred) || is_usual;
}

/* Every idle thread is asleep as a trace ends. One that hangs had been at work, and has now slept
 * for far longer than ever before. */
static bool may_hang(const struct ww_thread_profile *profile, const struct ww_wait *wait)
{
    enum { LEAST_WORK_NS = 5000000, SHORTEST_HANG_NS = 1000000000 };
    int64_t length = wait->end - wait->start;
    return profile->ns[WW_RUNNING] >= LEAST_WORK_NS && length >= SHORTEST_HANG_NS &&
           length / WW_RARITY > profile->longest_ended_ns;
}

/* For a trace that says neither where a thread waited nor on what. */
static enum ww_rule guess_by_waker(struct ww_waits *waits, const struct ww_wait *wait,
                                   const struct ww_site_profile *site)
{
    const struct ww_track_interval *ending = ww_wait_ending(waits->timeline, wait);
    const struct ww_thread_profile *profile = ww_profile_of(waits, wait->thread);
    enum ww_rule in_doubt = works(profile) ? WW_RULE_UNSETTLED : WW_RULE_GUESSED_IDLE;
    if (ending->waker_kind == WW_WAKER_INTERRUPT && !ending->interrupt)
        return WW_RULE_TIMER;
    /* Android marks its work, its locks and its calls, so a sleep outside them all is idleness. A
     * marker that never ends may be a hang. */
    const struct ww_facts *facts = &waits->timeline->facts;
    if (ww_facts_are_androids(facts) && (facts->recorded & WW_RECORDED_SPANS)) {
        const struct ww_thread_track *track = ww_track_of(waits->timeline, wait->thread);
        const struct ww_span *span = ww_track_span_at(track, wait->start);
        return span && span->unfinished && !ww_marker_says_idle(waits->timeline, track, span)
                   ? WW_RULE_UNSETTLED
                   : WW_RULE_GUESSED_IDLE;
    }
    if (wait->open)
        return may_hang(profile, wait) ? WW_RULE_UNSETTLED : WW_RULE_GUESSED_IDLE;
    if (ending->waker_kind != WW_WAKER_THREAD)
        return in_doubt;
    if (ww_is_join(waits->timeline, wait))
        return WW_RULE_CHILD;
    bool keeps_time = profile->timer_sleeps * 2 >= profile->sleeps;
    /* Work that beats a timeout comes sooner than the timeout does. */
    if (keeps_time && wait->end - wait->start > profile->longest_timer_ns && !ending->inferred &&
        profile->timer_sleeps >= 2 && works(profile))
        return WW_RULE_GUESSED_LATE;
    if (!works(profile) && !keeps_time)
        return WW_RULE_GUESSED_IDLE;
    /* A thread that frees others from uninterruptible waits serves them, as a journal's does. */
    const struct ww_track_interval *ended = ww_wait_that_it_ended(waits->timeline, wait);
    if (ended && ended->state == WW_BLOCKED)
        return WW_RULE_GUESSED_IDLE;
    bool woke_its_waker = ended && ended->state == WW_SLEEPING;
    if (!(woke_its_waker || knows_its_waker(waits, wait, site)) ||
        !has_busy_waker(waits->timeline, wait))
        return in_doubt;
    if (ending->by_packet && ended)
        return WW_RULE_GUESSED_CALL;
    /* Round after round of like sleeps may be starvation, or work that comes at a set pace. */
    bool routine = site->woken * 2 > profile->sleeps && is_routine(wait, site);
    /* A server that never gets to sleep between two requests is not woken by each. */
    bool converses = ending->by_packet && ww_has_woken(waits, wait->thread, ending->waker);
    return keeps_time || !routine || ended || converses ? WW_RULE_GUESSED_WAKER : WW_RULE_UNSETTLED;
}

/* The rule of most of a few waits, spread over the site's. */
static enum ww_rule usual_rule(struct ww_waits *waits, size_t thread, struct ww_site_profile *site)
{
    enum { VOTERS = 8, REACH = 256 }; /* how far to look for the site's next wait */
    enum { MINOR_SHARE = 100 };
    const struct ww_thread_track *track = ww_track_of(waits->timeline, thread);
    unsigned votes[WW_RULE_COUNT] = {0};
    if (site->role)
        return site->role;
    site->role = WW_RULE_GUESSED_IDLE;
    /* For a waker with under 1% of the time, look only at its last wait. */
    bool is_minor = site->total_ns < ww_profile_of(waits, thread)->known_ns / MINOR_SHARE;
    for (size_t i = is_minor ? VOTERS : 0, at = site->first; i <= VOTERS; i++, at++) {
        at = WW_MAX(at, site->first + (site->last - site->first) * i / VOTERS);
        for (size_t end = WW_MIN(at + REACH, site->last + 1U); at < end; at++) {
            if (ww_site_of(waits, thread, at) != site)
                continue;
            struct ww_wait wait = ww_single_wait(track, thread, at);
            enum ww_rule rule = guess_by_waker(waits, &wait, site);
            site->role = ++votes[rule] > votes[site->role] ? (uint8_t)rule : site->role;
            break;
        }
    }
    return site->role;
}

enum ww_rule ww_guess_sleep(struct ww_waits *waits, const struct ww_wait *wait,
                            struct ww_site_profile *site)
{
    return ww_shares_guess(wait, site) ? usual_rule(waits, wait->thread, site)
                                       : guess_by_waker(waits, wait, site);
}

bool ww_may_await_reply(const struct ww_timeline *timeline, const struct ww_wait *wait,
                        const struct ww_site_profile *site)
{
    return ww_wait_ending(timeline, wait)->by_packet &&
           !(timeline->facts.recorded & WW_RECORDED_OBJECTS) && !is_routine(wait, site);
}

bool ww_idles_blocked(struct ww_waits *waits, const struct ww_wait *wait)
{
    enum { PERCENT_BLOCKED = 98 };
    const struct ww_track_interval *ending = ww_wait_ending(waits->timeline, wait);
    bool by_unnamed_device = ending->waker_kind == WW_WAKER_INTERRUPT && !ending->interrupt &&
                             !(ending->flags & WW_WAIT_NOT_FOR_IO);
    /* Where calls are recorded, a wait without one is a kernel thread's. */
    if (ww_wait_detail(waits->timeline, wait)->site.call || by_unnamed_device)
        return false;
    const struct ww_thread_profile *profile = ww_profile_of(waits, wait->thread);
    return !profile->sleeps && profile->ns[WW_BLOCKED] / PERCENT_BLOCKED > profile->known_ns / 100;
}
