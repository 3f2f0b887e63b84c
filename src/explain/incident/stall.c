#include "explain/incident/stall.h"

#include "explain/role/goroutines.h"
#include "explain/role/loop_calls.h"
#include "explain/role/repeats.h"
#include "explain/role/stretches.h"

enum {
    /* Short waits are a stall if the thread would get a quarter more done without them: they take
     * one part in five of its time. They must also be many, and ten times the shortest stall. */
    SHARE = 5,
    MANY = 10,
    /* Getting onto a free CPU takes less than this, however often. */
    WAKE_UP_NS = 500000,
    MOST_SAMPLED = 2000,
};

uint64_t ww_stall_group_key(struct ww_waits *waits, const struct ww_wait *stall)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_wait_site *site = &ww_wait_detail(timeline, stall)->site;
    if (stall->kind == WW_KIND_CPU)
        return stall->kind;
    /* One fsync waits for data, for the journal and for a flush. */
    if (stall->kind == WW_KIND_DISK || stall->kind == WW_KIND_KERNEL)
        return (uint64_t)ww_site_call(&timeline->tables->stacks, site) << 8 | WW_KIND_DISK;
    const struct ww_goroutine_wait *goroutine = ww_wait_goroutine(timeline, stall);
    if (goroutine)
        return ww_hash_add(WW_CALL_OF_GOROUTINE, ww_goroutine_code(timeline, goroutine->stack));
    const struct ww_object *socket =
        stall->kind == WW_KIND_CALL ? ww_wait_on(timeline, stall, WW_OBJECT_SOCKET) : NULL;
    if (!socket)
        return ww_hash_add(stall->kind, ww_place_of(waits, stall->detail));
    /* Calls to one server are told apart by the program's function, where that is known. */
    return ww_hash_add((uint64_t)socket->remote << 8 | stall->kind,
                       stall->call ? 0 : ww_code_at(waits, stall->detail));
}

/* NULL without memory. */
static struct ww_stall_group *group_of(struct ww_stall_finder *finder, uint64_t key)
{
    uint64_t number = ww_map_get(&finder->group_numbers, key);
    if (!number && !(WW_VEC_PUSH(&finder->groups, (struct ww_stall_group){.key = key}) &&
                     ww_map_put(&finder->group_numbers, key, number = finder->groups.count)))
        return NULL;
    return &finder->groups.items[number - 1];
}

/* The state of one pass over a thread's waits. */
struct scan {
    struct ww_stall_finder *finder;
    const struct ww_timeline *timeline;
    const struct ww_thread_track *track;
    size_t thread;
    struct ww_index_range intervals, calls, stretches;
    int64_t stretched_until; /* the end of the latest stretch, which stands for the waits in it */
    int64_t counted_until;   /* an event loop's calls overlap, and their time counts once */
    /* Gets each wait that holds up. */
    bool (*take)(struct scan *scan, const struct ww_wait *wait, uint64_t key);
    bool took;                    /* the latest wait was counted, or is of the sampled group */
    struct ww_stall_group *group; /* in which it was counted */
    const struct ww_stall_group *sampled;
    size_t seen, chosen; /* how many of its waits have come, and the number of the next to keep */
};

static bool is_on_chosen_cpu(const struct scan *scan, size_t index)
{
    const struct ww_stall_rule *rule = &scan->finder->rule;
    return !rule->has_cpu || rule->has_cpu(rule->context, scan->track->intervals.items[index].cpu);
}

static bool is_within_fast_request(const struct scan *scan, const struct ww_wait *wait)
{
    struct ww_waits *waits = scan->finder->waits;
    if (!scan->timeline->turns.count || wait->kind <= WW_KIND_KERNEL)
        return false;
    const struct ww_turn *request = ww_timeline_turn(
        scan->timeline, wait->turn ? ww_owner_of(waits, wait->turn).request
                                   : ww_request_at(waits, wait->thread, wait->start));
    return request && request->answered_at >= wait->end &&
           request->answered_at - request->start < ww_slow_request_ns(&scan->finder->rule);
}

bool ww_is_in_background(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    enum { NICE_10 = 130, NICE_19 = 139 };
    int priority = ww_timeline_priority(timeline, wait->thread, wait->start);
    return !timeline->facts.higher_priority_wins && priority >= NICE_10 && priority <= NICE_19;
}

/* The stages of a pipeline always wait for the slowest. In the background nobody minds, as long as
 * the other stage is at work or waits for a third. */
static bool is_paced_in_background(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    uint32_t waker = wait->kind == WW_KIND_STARVED || wait->kind == WW_KIND_ROOM
                         ? ww_wait_waker(timeline, wait)
                         : 0;
    if (!waker || ww_is_broken_off(timeline, wait) || !ww_is_in_background(timeline, wait))
        return false;
    const struct ww_thread_track *track = ww_track_of(timeline, waker);
    size_t index = ww_track_find(track, wait->start + ww_wait_length(wait) / 2);
    if (index >= track->intervals.count)
        return false;
    struct ww_wait others = ww_single_wait(track, waker, index);
    return track->intervals.items[index].state != WW_SLEEPING ||
           ww_wait_on(timeline, &others, WW_OBJECT_PIPE);
}

static bool is_long(const struct ww_stall_rule *rule, const struct ww_wait *wait)
{
    return ww_wait_length(wait) >= (wait->turn ? ww_slow_request_ns(rule) : rule->shortest);
}

static bool scan_wait(struct scan *scan, const struct ww_wait *wait)
{
    struct ww_stall_finder *finder = scan->finder;
    bool counts = is_long(&finder->rule, wait);
    scan->took = false;
    if (wait->kind == WW_KIND_UNCLASSED && counts && !finder->rule.every_wait &&
        ww_wait_length(wait) > ww_wait_length(&finder->unclassed))
        finder->unclassed = *wait;
    /* With every wait for a stall, those that never end would be all the idle threads. */
    if (finder->rule.every_wait
            ? !counts || (wait->open && !ww_kind_holds_up(wait->kind))
            : !ww_kind_holds_up(wait->kind) || is_within_fast_request(scan, wait) ||
                  is_paced_in_background(scan->timeline, wait))
        return true;
    return (!wait->call && scan->track->extras && ww_is_within_loop_call(finder->waits, wait)) ||
           scan->take(scan, wait, ww_stall_group_key(finder->waits, wait));
}

/* Whether a pipeline's pace may hold the thread up at one time and not at another. */
static bool may_enter_background(const struct scan *scan, const struct ww_wait *wait)
{
    return (wait->kind == WW_KIND_STARVED || wait->kind == WW_KIND_ROOM) &&
           (ww_profile_of(scan->finder->waits, scan->thread)->changes_priority ||
            ww_is_in_background(scan->timeline, wait));
}

/* Takes the short sleeps that repeat the wait which was just scanned, all at once. Returns the
 * index of the next interval to look at. */
static size_t scan_repeats(struct scan *scan, const struct ww_wait *wait, int64_t shortest_queue)
{
    struct ww_stall_finder *finder = scan->finder;
    struct ww_stall_group *group = scan->took ? scan->group : NULL;
    struct ww_streak_limits limits = {scan->intervals.after, INT64_MAX, finder->rule.shortest - 1,
                                      shortest_queue - 1, INT64_MAX};
    if (is_long(&finder->rule, wait) || finder->rule.has_cpu || scan->counted_until > wait->end ||
        !ww_limit_to_repeats(finder->waits, wait, &limits) || may_enter_background(scan, wait))
        return wait->last + 1;
    if (scan->stretches.first < scan->stretches.after)
        limits.until = WW_MIN(
            limits.until, scan->track->extras->stretches.items[scan->stretches.first].start - 1);
    if (group)
        limits.sleep_ns = WW_MIN(limits.sleep_ns, ww_wait_length(&group->longest));
    else if (scan->took)
        limits.count = (int64_t)(scan->chosen - scan->seen);
    struct ww_streak streak = ww_streak_after(scan->track, wait->last, limits, NULL, NULL);
    if (group) {
        finder->calls += wait->kind == WW_KIND_CALL ? streak.count : 0;
        group->short_count += streak.count;
        group->short_total_ns += streak.total_ns;
        scan->counted_until = ww_track_end(scan->track, streak.last);
    } else if (scan->took) {
        scan->seen += (size_t)streak.count;
    }
    return streak.next;
}

/* Takes the event loop's calls that end by `time`. */
static bool scan_calls(struct scan *scan, int64_t time)
{
    bool ok = true;
    for (; scan->calls.first < scan->calls.after; scan->calls.first++) {
        const struct ww_track_call *call = &scan->track->extras->calls.items[scan->calls.first];
        if (call->end > time)
            break;
        if (call->start >= scan->timeline->window.end)
            continue;
        struct ww_wait wait = ww_wait_of_call(scan->finder->waits, scan->thread, scan->calls.first);
        ok &= scan_wait(scan, &wait);
    }
    return ok;
}

/* Takes the stretches that begin by `time`. */
static bool scan_stretches(struct scan *scan, int64_t time)
{
    bool ok = true;
    for (; scan->stretches.first < scan->stretches.after; scan->stretches.first++) {
        int64_t start = scan->track->extras->stretches.items[scan->stretches.first].start;
        if (start > time)
            break;
        if (start < scan->stretched_until)
            continue;
        struct ww_wait wait =
            ww_wait_of_stretch(scan->finder->waits, scan->thread, scan->stretches.first);
        if (ww_frees_memory_for_others(scan->finder->waits, &wait))
            continue;
        scan->stretched_until = wait.end;
        ok &= scan_calls(scan, wait.end);
        if (is_on_chosen_cpu(scan, wait.last))
            ok &= scan_wait(scan, &wait);
    }
    return ok;
}

static bool scan_goroutines(struct scan *scan)
{
    struct ww_stall_finder *finder = scan->finder;
    struct ww_index_range range = ww_goroutine_waits_of(scan->timeline, scan->thread);
    struct ww_wait wait;
    bool ok = true;
    scan->counted_until = INT64_MIN;
    for (size_t i = range.first; ok && i < range.after && !finder->rule.has_cpu; i++)
        if (ww_goroutine_is_held_up(scan->timeline, scan->thread, i, &wait))
            ok = scan->take(scan, &wait, ww_stall_group_key(finder->waits, &wait));
    return ok;
}

static bool scan_thread(struct scan *scan)
{
    const struct ww_thread_track *track = scan->track;
    const int64_t shortest_queue = WW_MIN(scan->finder->rule.shortest, WAKE_UP_NS);
    bool ok = true;
    for (size_t i = scan->intervals.first; ok && i < scan->intervals.after; i++) {
        const struct ww_track_interval *interval = &track->intervals.items[i];
        bool queued = ww_state_in(interval->state, WW_QUEUED_STATES);
        if (!queued && !ww_state_in(interval->state, WW_WAITING_STATES))
            continue;
        int64_t ns = ww_track_length(track, i);
        if (queued && ns < shortest_queue &&
            !(i + 1 < track->intervals.count && interval[1].moved) && !interval->moved)
            continue;
        if (scan->stretches.first < scan->stretches.after || scan->calls.first < scan->calls.after)
            ok = scan_stretches(scan, interval->start) && scan_calls(scan, interval->start + ns);
        if (interval->start + ns <= scan->stretched_until)
            continue;
        struct ww_wait wait = ww_wait_at(scan->finder->waits, scan->thread, i);
        if (is_on_chosen_cpu(scan, wait.last))
            ok &= scan_wait(scan, &wait);
        i = queued ? wait.last : scan_repeats(scan, &wait, shortest_queue) - 1;
    }
    return ok && scan_stretches(scan, INT64_MAX) && scan_calls(scan, INT64_MAX) &&
           scan_goroutines(scan);
}

static struct scan begin_scan(struct ww_stall_finder *finder, size_t thread)
{
    const struct ww_timeline *timeline = finder->waits->timeline;
    const struct ww_thread_track *track = &timeline->tracks.items[thread];
    return (struct scan){
        .finder = finder,
        .timeline = timeline,
        .track = track,
        .thread = thread,
        .intervals = ww_track_range(track, timeline->window),
        .calls = ww_track_calls(track, (struct ww_window){timeline->window.start, INT64_MAX}),
        .stretches = ww_track_stretches(track, timeline->window),
        .stretched_until = INT64_MIN,
        .counted_until = INT64_MIN};
}

/* Short stretches come in bursts, as while one buffer is filled. A burst is a stall if it exceeds
 * their allowed share of the time by as much as a stall is long. */
static void add_to_burst(const struct ww_stall_rule *rule, struct ww_stall_group *group,
                         const struct ww_wait *stretch)
{
    int64_t allowed = (stretch->end - group->burst_end) / SHARE;
    group->burst_ns = WW_MAX(group->burst_ns + ww_wait_length(stretch) - allowed, 0);
    group->burst_end = stretch->end;
    group->has_burst |= group->burst_ns >= rule->shortest;
}

static bool count_wait(struct scan *scan, const struct ww_wait *wait, uint64_t key)
{
    struct ww_stall_group *group = group_of(scan->finder, key);
    int64_t length = ww_wait_length(wait);
    int64_t fresh = WW_MAX(wait->end - WW_MAX(wait->start, scan->counted_until), 0);
    scan->counted_until = WW_MAX(scan->counted_until, wait->end);
    if (!group)
        return false;
    scan->took = true;
    scan->group = group;
    scan->finder->calls += wait->kind == WW_KIND_CALL;
    if (length > ww_wait_length(&group->longest))
        group->longest = *wait;
    if (!is_long(&scan->finder->rule, wait)) {
        if (wait->is_stretch)
            add_to_burst(&scan->finder->rule, group, wait);
        group->short_count++;
        group->short_total_ns += fresh;
        return true;
    }
    group->count++;
    group->total_ns += fresh;
    return WW_VEC_PUSH(&scan->finder->stalls, *wait);
}

/* Decides whether the group's short waits count. Returns whether it has any stall. */
static bool settle_group(const struct ww_stall_finder *finder, struct ww_stall_group *group,
                         int64_t life)
{
    int64_t count = group->count + group->short_count;
    int64_t total = group->total_ns + group->short_total_ns;
    group->counts_short = group->has_burst || (count >= MANY && total >= life / SHARE &&
                                               total / MANY >= finder->rule.shortest);
    group->adds_up = group->counts_short && ((group->has_burst && !group->count) ||
                                             total / MANY > ww_wait_length(&group->longest));
    if (group->counts_short) {
        group->count = count;
        group->total_ns = total;
    }
    return group->count;
}

struct ww_error *ww_find_stalls(struct ww_stall_finder *finder, size_t thread)
{
    struct scan scan = begin_scan(finder, thread);
    scan.take = count_wait;
    for (size_t i = 0; i < finder->groups.count; i++)
        ww_map_remove(&finder->group_numbers, finder->groups.items[i].key);
    finder->stalls.count = finder->groups.count = 0;
    finder->unclassed = (struct ww_wait){0};
    finder->calls = 0;
    bool ok = scan_thread(&scan);
    size_t kept = 0;
    int64_t life = ww_window_length(ww_timeline_life(scan.timeline, thread));
    for (size_t i = 0; i < finder->groups.count; i++) {
        struct ww_stall_group *group = &finder->groups.items[i];
        if (settle_group(finder, group, life)) {
            ww_map_slot(&finder->group_numbers, group->key)->value = kept + 1;
            finder->groups.items[kept++] = *group;
        } else {
            ww_map_remove(&finder->group_numbers, group->key);
        }
    }
    finder->groups.count = kept;
    return ok && !finder->waits->failed ? NULL : ww_error_no_memory();
}

const struct ww_stall_group *ww_group_of_stall(const struct ww_stall_finder *finder,
                                               const struct ww_wait *stall)
{
    uint64_t number = ww_map_get(&finder->group_numbers, ww_stall_group_key(finder->waits, stall));
    return number ? &finder->groups.items[number - 1] : NULL;
}

/* The number of the group's wait that is to be the sample's next. */
static size_t next_of_sample(const struct scan *scan)
{
    size_t stride = (size_t)scan->sampled->count / MOST_SAMPLED + 1;
    size_t part = scan->finder->sample.count;
    return part * stride + ww_choose_among(part, stride);
}

static bool sample_wait(struct scan *scan, const struct ww_wait *wait, uint64_t key)
{
    scan->took = key == scan->sampled->key;
    if (!scan->took || scan->seen++ != scan->chosen)
        return true;
    bool ok = WW_VEC_PUSH(&scan->finder->sample, *wait);
    scan->chosen = next_of_sample(scan);
    return ok;
}

struct ww_error *ww_sample_group(struct ww_stall_finder *finder, const struct ww_stall_group *group)
{
    finder->sample.count = 0;
    if (group->adds_up) {
        struct scan scan = begin_scan(finder, group->longest.thread);
        struct ww_wait unclassed = finder->unclassed;
        scan.take = sample_wait;
        scan.sampled = group;
        scan.chosen = next_of_sample(&scan);
        bool ok = scan_thread(&scan);
        finder->unclassed = unclassed;
        if (!ok)
            return ww_error_no_memory();
    }
    return finder->sample.count || WW_VEC_PUSH(&finder->sample, group->longest)
               ? NULL
               : ww_error_no_memory();
}

/* One long wait hurts more than the same time in many parts, so a total counts a quarter. Taking
 * turns, on a CPU or behind a producer, is how work is shared, and counts a quarter of that. */
static int64_t harm_of(const struct ww_stall_group *group)
{
    return WW_MAX(ww_wait_length(&group->longest),
                  group->total_ns /
                      (group->longest.kind == WW_KIND_CPU || group->longest.kind == WW_KIND_STARVED
                           ? 16
                           : 4));
}

bool ww_is_like_longest(struct ww_waits *waits, const struct ww_stall_group *group,
                        const struct ww_wait *stall)
{
    return ww_wait_length(stall) >= ww_wait_length(&group->longest) / 3 &&
           ww_stall_group_key(waits, stall) == group->key;
}

void ww_find_rhythm(struct ww_waits *waits, const struct ww_wait *stalls, size_t count,
                    struct ww_worst_stall *worst)
{
    int64_t first = WW_NONE;
    int64_t last = WW_NONE;
    int64_t shortest = INT64_MAX;
    int64_t longest = 0;
    worst->alike = 0;
    for (size_t i = 0; i < count; i++) {
        const struct ww_wait *stall = &stalls[i];
        if (!ww_is_like_longest(waits, &worst->group, stall))
            continue;
        if (worst->alike++) {
            shortest = WW_MIN(shortest, stall->end - last);
            longest = WW_MAX(longest, stall->end - last);
        } else {
            first = stall->end;
        }
        last = stall->end;
    }
    int64_t mean = worst->alike >= 3 ? (last - first) / (worst->alike - 1) : 0;
    worst->period = mean && WW_MAX(longest - mean, mean - shortest) <= mean / 10 ? mean : WW_NONE;
}

struct ww_worst_stall ww_summarise_group(const struct ww_stall_finder *finder,
                                         const struct ww_stall_group *group)
{
    struct ww_worst_stall worst = {.group = *group, .harm = harm_of(group)};
    for (size_t i = 0; i < finder->groups.count; i++) {
        worst.count += finder->groups.items[i].count;
        worst.total_ns += finder->groups.items[i].total_ns;
    }
    ww_find_rhythm(finder->waits, finder->stalls.items, finder->stalls.count, &worst);
    return worst;
}

struct ww_worst_stall ww_worst_of_stalls(const struct ww_stall_finder *finder)
{
    const struct ww_stall_group *worst = finder->groups.items;
    for (const struct ww_stall_group *group = worst;
         group < finder->groups.items + finder->groups.count; group++)
        worst = harm_of(group) > harm_of(worst) ? group : worst;
    return ww_summarise_group(finder, worst);
}

int ww_longest_wait_first(const void *left, const void *right)
{
    const struct ww_wait *a = left;
    const struct ww_wait *b = right;
    if (ww_wait_length(a) != ww_wait_length(b))
        return WW_COMPARE(ww_wait_length(b), ww_wait_length(a));
    return a->start != b->start ? WW_COMPARE(a->start, b->start) : WW_COMPARE(a->thread, b->thread);
}

void ww_stall_finder_deinit(struct ww_stall_finder *finder)
{
    free(finder->stalls.items);
    free(finder->groups.items);
    free(finder->sample.items);
    ww_map_deinit(&finder->group_numbers);
    *finder = (struct ww_stall_finder){0};
}
