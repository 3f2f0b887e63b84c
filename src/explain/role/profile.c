#include "explain/role/profile.h"

#include "explain/role/streak.h"

enum { MOST_SITES = 64 }; /* a thread's usual sites are among the first that it shows */

static uint64_t waker_key(enum ww_waker_kind kind, size_t waker)
{
    return ~((uint64_t)kind << 32 | (kind == WW_WAKER_THREAD ? waker : 0));
}

/* Without sites, sleeps are told apart by what ended them. */
static inline uint64_t site_key(struct ww_waits *waits, const struct ww_thread_track *track,
                                size_t index)
{
    const struct ww_track_interval *wait = &track->intervals.items[index];
    uint64_t place = ww_place_at(waits, track, index);
    return place ? place : waker_key(wait->waker_kind, wait->waker);
}

static inline struct ww_site_profile *site_at(const struct ww_waits *waits, size_t thread,
                                              uint64_t key)
{
    uint64_t number = ww_map_get(&waits->site_indices, ww_hash_add(thread, key));
    return number ? &waits->profiles.items[thread]->sites.items[number - 1] : NULL;
}

static inline bool awaits_answer(const struct ww_timeline *timeline,
                                 const struct ww_thread_track *track, size_t index)
{
    const struct ww_wait_detail *detail = ww_track_detail(timeline, track, index);
    return track->intervals.items[index].by_reply ||
           (detail->ready_object && (detail->site.flags & WW_WAIT_FOR_REPLY));
}

static void count_answer(const struct ww_timeline *timeline, struct ww_site_profile *site,
                         const struct ww_thread_track *track, size_t index)
{
    const struct ww_track_interval *sleep = &track->intervals.items[index];
    const struct ww_wait_detail *detail = ww_track_detail(timeline, track, index);
    if (!sleep->by_reply && detail->ready_object != detail->site.object)
        site->passed_over++;
    else /* a peer that exits only closes the socket */
        site->answered += sleep->waker_kind != WW_WAKER_THREAD ||
                          !ww_exits_after(timeline, sleep->waker, ww_track_end(track, index) - 1);
}

static void keep_sample(struct ww_site_profile *site, const struct ww_thread_track *track,
                        size_t index, int64_t ns)
{
    size_t at = WW_SITE_SAMPLES - 1;
    for (; at && (!site->samples[at - 1] || ww_track_length(track, site->samples[at - 1] - 1) < ns);
         at--)
        site->samples[at] = site->samples[at - 1];
    site->samples[at] = (uint32_t)index + 1;
    if (site->samples[WW_SITE_SAMPLES - 1])
        site->last_sample_ns = ww_track_length(track, site->samples[WW_SITE_SAMPLES - 1] - 1);
}

/* Finds the site, or makes it for the sleep at `index`. NULL without memory. */
static struct ww_site_profile *reach_site(struct ww_waits *waits, size_t thread, uint64_t key,
                                          size_t index)
{
    struct ww_thread_profile *profile = waits->profiles.items[thread];
    struct ww_site_profile *site = site_at(waits, thread, key);
    if (site)
        return site;
    if (WW_VEC_PUSH(&profile->sites,
                    (struct ww_site_profile){.key = key, .first = (uint32_t)index}) &&
        ww_map_put(&waits->site_indices, ww_hash_add(thread, key), profile->sites.count))
        return &profile->sites.items[profile->sites.count - 1];
    waits->failed = true;
    return NULL;
}

/* Without interrupt events, an interrupt that ends a sleep is taken for a timer. */
static bool has_timed_out(const struct ww_track_interval *sleep)
{
    return sleep->waker_kind == WW_WAKER_TIMER ||
           (sleep->waker_kind == WW_WAKER_INTERRUPT && !sleep->interrupt);
}

/* Keeps what is known of the longest sleeps. Returns the length up to which another like this one
 * changes none of that. */
static int64_t note_length(struct ww_waits *waits, struct ww_thread_profile *profile,
                           struct ww_site_profile *site, const struct ww_thread_track *track,
                           size_t index, int64_t ns)
{
    const struct ww_track_interval *sleep = &track->intervals.items[index];
    if (ns > site->longest_ns) {
        site->evidence = (uint8_t)ww_evidence_at(waits, track, index);
        site->longest_ns = ns;
    }
    if (ns > profile->longest_ended_ns && !sleep->open)
        profile->longest_ended_ns = ns;
    if (has_timed_out(sleep)) {
        profile->longest_timer_ns = WW_MAX(profile->longest_timer_ns, ns);
        return WW_MIN(profile->longest_timer_ns, site->longest_ns);
    }
    if (ns > site->last_sample_ns)
        keep_sample(site, track, index, ns);
    return site->last_sample_ns;
}

/* A thread's time on a CPU and in its queue. */
struct cpu_time {
    int64_t ns[WW_PREEMPTED + 1];
    uint32_t preemptions;
    int32_t priority; /* the thread's last */
    int32_t changes;  /* the bits in which another differs from that */
};

WW_HOT void add_cpu_time(void *context, const struct ww_track_interval *interval, int64_t ns)
{
    struct cpu_time *time = context;
    time->ns[interval->state] += ns;
    time->preemptions += interval->state == WW_PREEMPTED;
    time->changes |= interval->priority ^ time->priority;
}

/* Adds the sleep, and the streak that follows it by `until`. Returns the index after those. */
static size_t add_sleeps(struct ww_waits *waits, struct ww_thread_profile *profile,
                         struct ww_site_profile *site, const struct ww_thread_track *track,
                         size_t index, int64_t until, struct cpu_time *time)
{
    int64_t ns = ww_track_length(track, index);
    struct ww_streak_limits limits = {track->intervals.count, INT64_MAX,
                                      note_length(waits, profile, site, track, index, ns),
                                      INT64_MAX, until};
    if (awaits_answer(waits->timeline, track, index)) {
        count_answer(waits->timeline, site, track, index);
        limits.count = 0;
    }
    struct ww_streak streak = ww_streak_after(track, index, limits, add_cpu_time, time);
    uint32_t count = (uint32_t)streak.count + 1;
    *(has_timed_out(&track->intervals.items[index]) ? &profile->timer_sleeps : &site->woken) +=
        count;
    site->count += count;
    site->total_ns += ns + streak.total_ns;
    site->last = (uint32_t)streak.last;
    profile->sleeps += count;
    profile->waits += count;
    profile->ns[WW_SLEEPING] += ns + streak.total_ns;
    return streak.next;
}

/* Goes through a thread's marks beside its intervals. */
struct mark_cursor {
    size_t mark;
    size_t site; /* of its latest sleep since the mark before, plus 1 */
};

/* Counts each sleep after which the thread's next business is to read a request. A lock or a
 * sleep on purpose on the way there is passed over. */
static void pass_marks(struct ww_thread_profile *profile, const struct ww_thread_track *track,
                       struct mark_cursor *cursor, int64_t until)
{
    for (const struct ww_turn_mark *mark;
         (mark = ww_track_mark(track, cursor->mark)) && mark->time <= until; cursor->mark++) {
        if (cursor->site && mark->edge == WW_TAKES_REQUEST)
            profile->sites.items[cursor->site - 1].takes++;
        cursor->site = 0;
    }
}

static void count_intervals(struct ww_waits *waits, size_t thread,
                            struct ww_thread_profile *profile)
{
    const struct ww_thread_track *track = ww_track_of(waits->timeline, thread);
    struct cpu_time time = {.priority = ww_timeline_thread(waits->timeline, thread)->priority};
    struct mark_cursor cursor = {0};
    for (size_t i = 0, next; i < track->intervals.count; i = next) {
        const struct ww_track_interval *interval = &track->intervals.items[i];
        next = i + 1;
        if (ww_state_in(interval->state, WW_ON_CPU_STATES | WW_QUEUED_STATES)) {
            add_cpu_time(&time, interval, ww_track_length(track, i));
            continue;
        }
        bool is_wait = interval->state != WW_UNKNOWN && !(interval->flags & WW_WAIT_FOR_WORK);
        struct ww_site_profile *site = is_wait && interval->state == WW_SLEEPING
                                           ? reach_site(waits, thread, site_key(waits, track, i), i)
                                           : NULL;
        if (!site) {
            profile->ns[interval->state] += ww_track_length(track, i);
            profile->waits += is_wait;
            continue;
        }
        pass_marks(profile, track, &cursor, interval->start);
        const struct ww_turn_mark *mark = ww_track_mark(track, cursor.mark);
        next = add_sleeps(waits, profile, site, track, i, mark ? mark->time : INT64_MAX, &time);
        if (!mark)
            continue;
        enum ww_rule evidence = ww_detail_evidence(waits, ww_track_detail_index(track, i));
        if (evidence != WW_RULE_LOCK && evidence != WW_RULE_TIMER)
            cursor.site = (size_t)(site - profile->sites.items) + 1;
    }
    pass_marks(profile, track, &cursor, INT64_MAX);
    memcpy(profile->ns, time.ns, sizeof time.ns);
    profile->preemptions = time.preemptions;
    profile->changes_priority = time.changes;
    for (size_t state = 0; state < WW_UNKNOWN; state++)
        profile->known_ns += profile->ns[state];
}

/* Holds a site against the thread's others at which it may be waiting for work. */
static void compare_site(const struct ww_thread_profile *profile,
                         const struct ww_thread_track *track, struct ww_site_profile *site)
{
    uint32_t most_waits = 0;
    int64_t others_ns = 0;
    bool is_last = track->intervals.items[site->last].open;
    for (size_t i = 0; i < WW_MIN(profile->sites.count, MOST_SITES); i++) {
        const struct ww_site_profile *other = &profile->sites.items[i];
        if (other == site || ww_rule_holds_up(other->evidence))
            continue;
        others_ns += other->total_ns;
        /* A site that takes over from another for good is the thread's next phase. */
        bool alternates = other->first < site->last && (other->last > site->first || is_last);
        if (alternates || other->evidence != WW_NO_RULE)
            most_waits = WW_MAX(most_waits, other->count);
    }
    site->is_alone = !most_waits;
    site->is_rare = most_waits && site->woken * WW_RARITY <= most_waits;
    site->is_minor = site->total_ns < others_ns;
}

/* A thread may be asleep in one outermost marker nearly all its life, as in Android's poll for
 * sensor events. Returns that marker's name, or 0. */
static ww_name find_resting_marker(const struct ww_thread_track *track, int64_t life)
{
    enum { FEWEST = 3 };
    const struct ww_span *longest = NULL;
    for (size_t i = 0; track->extras && i < track->extras->spans.count; i++) {
        const struct ww_span *span = &track->extras->spans.items[i];
        longest =
            longest && longest->end - longest->start >= span->end - span->start ? longest : span;
    }
    int64_t ns = 0;
    size_t count = 0;
    for (size_t i = 0; longest && i < track->extras->spans.count; i++) {
        const struct ww_span *span = &track->extras->spans.items[i];
        if (span->name == longest->name && !span->parent) {
            ns += span->end - span->start;
            count++;
        }
    }
    return count >= FEWEST && ww_is_nearly_all(ns, life) ? longest->name : 0;
}

/* A worker that polls only a listener and a pipe for signals is no event loop. */
static bool is_loop_site(const struct ww_timeline *timeline, const struct ww_wait *sleep)
{
    const struct ww_wait_site *site = &ww_wait_detail(timeline, sleep)->site;
    const struct ww_object *first = ww_object_at(&timeline->tables->objects, site->object);
    const struct ww_object *ready = ww_wait_on(timeline, sleep, WW_OBJECT_SOCKET);
    return first && (first->kind == WW_OBJECT_EPOLL || ((site->flags & WW_WAIT_AMONG_OTHERS) &&
                                                        ready && ready->side != WW_SIDE_LISTENING));
}

const struct ww_thread_profile *ww_make_profile(struct ww_waits *waits, size_t thread)
{
    static const struct ww_thread_profile empty;
    struct ww_thread_profile **kept = WW_VEC_AT(&waits->profiles, thread);
    if (!kept || !(*kept = calloc(1, sizeof **kept))) {
        waits->failed = true;
        return &empty;
    }
    const struct ww_thread_track *track = ww_track_of(waits->timeline, thread);
    struct ww_thread_profile *profile = *kept;
    profile->in_kernel = ww_is_kernel_thread(waits->timeline, thread);
    count_intervals(waits, thread, profile);
    bool serves = false;
    for (size_t i = 0; i < profile->sites.count; i++)
        serves |= profile->sites.items[i].takes;
    profile->only_ticks = true;
    for (size_t i = 0; i < profile->sites.count; i++) {
        struct ww_site_profile *site = &profile->sites.items[i];
        compare_site(profile, track, site);
        bool is_usual = site->is_alone || (!site->is_rare && !site->is_minor);
        struct ww_wait last = ww_single_wait(track, thread, site->last);
        /* An event loop sleeps for replies in the place where it sleeps for requests. */
        bool is_loop = is_loop_site(waits->timeline, &last);
        enum ww_rule evidence = ww_detail_evidence(waits, last.detail);
        site->rests = site->takes || evidence == WW_RULE_KNOWN_IDLE ||
                      (!serves && is_usual && (is_loop || evidence == WW_NO_RULE));
        profile->runs_loop |= site->takes && is_loop;
        profile->only_ticks &= !site->rests || !site->woken;
    }
    if (ww_is_nearly_all(profile->ns[WW_SLEEPING], profile->known_ns))
        profile->resting_marker = find_resting_marker(track, profile->known_ns);
    return profile;
}

struct ww_site_profile *ww_site_of(struct ww_waits *waits, size_t thread, size_t index)
{
    const struct ww_thread_track *track = ww_track_of(waits->timeline, thread);
    ww_profile_of(waits, thread);
    return waits->failed || track->intervals.items[index].state != WW_SLEEPING
               ? NULL
               : site_at(waits, thread, site_key(waits, track, index));
}

bool ww_is_at_rest(struct ww_waits *waits, const struct ww_wait *sleep)
{
    enum ww_rule evidence = ww_evidence_of(waits, sleep);
    if (evidence != WW_NO_RULE && evidence != WW_RULE_TIMER)
        return evidence == WW_RULE_KNOWN_IDLE;
    const struct ww_site_profile *site = ww_site_of(waits, sleep->thread, sleep->last);
    return site && (site->rests ||
                    (evidence == WW_RULE_TIMER && ww_profile_of(waits, sleep->thread)->only_ticks));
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
