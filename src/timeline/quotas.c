/* Finds CPU quotas in a trace that does not record them. A throttled process stands still while its
 * CPU idles or serves threads that have had their turn, and resumes as each period begins. */
#include "timeline/threads.h"

enum {
    MS = 1000000,
    DEFAULT_PERIOD_NS = 100 * MS,
    SHORTEST_STOP_NS = 10 * MS,
    LONGEST_TURN_NS = 14 * MS,  /* that the scheduler gives one of several threads */
    LONGEST_ROUND_NS = 26 * MS, /* in which it gives a turn to each of a few */
    LONGEST_HANDOVER_NS = 2 * MS,
    FEWEST_STOPS = 4,
};

/* No thread of a process ran. */
struct stop {
    struct ww_window window;
    int64_t spell_ns; /* for which it had been running before */
    bool is_unfair, is_beside_others;
    bool may_be_weight; /* a low one also lets others overtake, but gives one turn at a time */
};

struct member {
    int64_t owner;
    uint32_t thread;
};

struct search {
    struct ww_timeline *timeline;
    WW_VEC(struct ww_window) spells;
    WW_VEC(struct stop) stops;
    WW_VEC(int64_t) numbers;
};

static int64_t owner_of(const struct ww_timeline *timeline, size_t thread)
{
    const struct ww_thread *known = ww_timeline_thread(timeline, thread);
    return known->process ? known->process->pid : known->tid;
}

static int by_owner(const void *left, const void *right)
{
    return WW_COMPARE(((const struct member *)left)->owner, ((const struct member *)right)->owner);
}

static int by_value(const void *left, const void *right)
{
    return WW_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static int by_owner_and_end(const void *left, const void *right)
{
    const struct ww_quota_stop *a = left;
    const struct ww_quota_stop *b = right;
    return a->owner != b->owner ? WW_COMPARE(a->owner, b->owner) : WW_COMPARE(a->end, b->end);
}

/* Adds the thread's time on a CPU, across pauses that are too short for a stop. */
static bool add_spells(struct search *search, const struct ww_thread_track *track)
{
    struct ww_window *last = NULL;
    for (size_t i = 0; i < track->intervals.count; i++) {
        struct ww_window ran = {track->intervals.items[i].start, ww_track_end(track, i)};
        if (!ww_state_in(track->intervals.items[i].state, WW_ON_CPU_STATES))
            continue;
        if (last && ran.start - last->end < SHORTEST_STOP_NS)
            last->end = ran.end;
        else if (WW_VEC_PUSH(&search->spells, ran))
            last = &search->spells.items[search->spells.count - 1];
        else
            return false;
    }
    return true;
}

static bool find_stops(struct search *search)
{
    WW_VEC_SORT(&search->spells, ww_by_window_start);
    struct ww_window spell = {0, 0};
    for (size_t i = 0; i < search->spells.count; i++) {
        struct ww_window next = search->spells.items[i];
        if (i && next.start - spell.end < SHORTEST_STOP_NS) {
            spell.end = WW_MAX(spell.end, next.end);
            continue;
        }
        struct stop stop = {.window = {spell.end, next.start}, .spell_ns = ww_window_length(spell)};
        if (i && !WW_VEC_PUSH(&search->stops, stop))
            return false;
        spell = next;
    }
    return true;
}

/* Whether whoever had the CPU in the middle of the wait ranks no higher, had more than its turns,
 * and still wanted the CPU at the end. A rival with bursts of work gives it up by itself. */
static bool is_overtaken(const struct ww_timeline *timeline, const struct ww_cpu_track *cpu,
                         struct ww_window wait, int priority)
{
    enum { MOST_INTERVALS = 1024 };
    int64_t middle = wait.start + ww_window_length(wait) / 2;
    uint32_t holder = cpu->intervals.items[ww_cpu_track_find(cpu, middle)].thread;
    if (!holder || holder >= timeline->tracks.count || ww_is_kernel_thread(timeline, holder) ||
        ww_timeline_priority(timeline, holder, middle) < priority)
        return false;
    const struct ww_thread_track *track = &timeline->tracks.items[holder];
    struct ww_index_range range =
        ww_track_range(track, (struct ww_window){wait.start, wait.end + 1});
    if (range.first == range.after || track->end <= wait.end ||
        !ww_state_in(track->intervals.items[range.after - 1].state,
                     WW_ON_CPU_STATES | WW_QUEUED_STATES))
        return false;
    int64_t ns = 0;
    for (size_t i = range.first; i < WW_MIN(range.after, range.first + MOST_INTERVALS); i++)
        if (ww_state_in(track->intervals.items[i].state, WW_ON_CPU_STATES))
            ns += ww_window_length(ww_track_within(track, i, wait));
    return ns > LONGEST_ROUND_NS;
}

/* Marks the stop if the thread was queued up to its end in a way that rivals do not explain. */
static void judge_stop(const struct ww_timeline *timeline, const struct ww_thread_track *track,
                       size_t index, struct stop *stop)
{
    const struct ww_track_interval *queued = &track->intervals.items[index];
    struct ww_window wait = ww_track_within(track, index, stop->window);
    if (stop->is_unfair || ww_window_length(wait) < SHORTEST_STOP_NS || queued->inferred ||
        queued->cpu >= timeline->cpus.count || !timeline->cpus.items[queued->cpu].intervals.count ||
        queued->priority == WW_NO_PRIORITY ||
        ww_facts_is_real_time(&timeline->facts, queued->priority))
        return;
    const struct ww_cpu_track *cpu = &timeline->cpus.items[queued->cpu];
    int64_t idle = ww_cpu_track_idle(cpu, wait);
    bool idles = idle > WW_MAX(LONGEST_HANDOVER_NS, ww_window_length(wait) / 10);
    stop->is_unfair = idles || is_overtaken(timeline, cpu, wait, queued->priority);
    stop->is_beside_others = idle < ww_window_length(wait) / 2;
    stop->may_be_weight =
        !idles && queued->state == WW_PREEMPTED && stop->spell_ns <= LONGEST_TURN_NS;
}

static bool is_long_queueing(const struct ww_thread_track *track, size_t index)
{
    return ww_track_length(track, index) >= SHORTEST_STOP_NS &&
           ww_state_in(track->intervals.items[index].state, WW_QUEUED_STATES);
}

static void judge_stops(struct search *search, const struct ww_thread_track *track)
{
    for (size_t i = 0; i < track->intervals.count; i++) {
        if (!is_long_queueing(track, i))
            continue;
        struct stop first = {.window.start = track->intervals.items[i].start};
        size_t at = WW_VEC_RANK(&search->stops, &first, ww_by_window_start);
        at -= at && search->stops.items[at - 1].window.end > first.window.start;
        if (at < search->stops.count &&
            search->stops.items[at].window.end <= ww_track_end(track, i))
            judge_stop(search->timeline, track, i, &search->stops.items[at]);
    }
}

/* The usual time from the end of one stop to that of the next, as a round number. */
static int64_t usual_period(struct search *search)
{
    enum { ROUND_NS = 10 * MS };
    const struct stop *stops = search->stops.items;
    search->numbers.count = search->stops.count - 1;
    for (size_t i = 0; i < search->numbers.count; i++)
        search->numbers.items[i] = stops[i + 1].window.end - stops[i].window.end;
    WW_VEC_SORT(&search->numbers, by_value);
    return (search->numbers.items[search->numbers.count / 2] + ROUND_NS / 2) / ROUND_NS * ROUND_NS;
}

/* Keeps the stops that end in one narrow part of the period, if three in four do. */
static bool keep_rhythm(struct search *search, int64_t period)
{
    enum { SHORTEST_PERIOD_NS = 20 * MS, LONGEST_PERIOD_NS = 1000 * MS };
    if (period < SHORTEST_PERIOD_NS || period > LONGEST_PERIOD_NS)
        return false;
    /* A thread that is let go may have to wait for the end of another's turn. */
    int64_t slack = WW_MIN(period / 8, LONGEST_TURN_NS);
    size_t count = search->numbers.count = search->stops.count;
    int64_t *phases = search->numbers.items;
    for (size_t i = 0; i < count; i++)
        phases[i] = search->stops.items[i].window.end % period;
    WW_VEC_SORT(&search->numbers, by_value);
    size_t most = 0;
    int64_t phase = 0;
    for (size_t first = 0, after = 0; first < count; first++) {
        while (after < first + count &&
               phases[after % count] + (after < count ? 0 : period) <= phases[first] + slack)
            after++;
        if (after - first > most) {
            most = after - first;
            phase = phases[first];
        }
    }
    if (most < FEWEST_STOPS || most * 4 < count * 3)
        return false;
    search->stops.count = 0;
    for (size_t i = 0; i < count; i++)
        if ((search->stops.items[i].window.end + period - phase) % period <= slack)
            search->stops.items[search->stops.count++] = search->stops.items[i];
    return true;
}

static bool search_process(struct search *search, const struct member *members, size_t count)
{
    struct ww_timeline *timeline = search->timeline;
    search->spells.count = search->stops.count = 0;
    for (size_t i = 0; i < count; i++)
        if (!add_spells(search, &timeline->tracks.items[members[i].thread]))
            return false;
    if (!find_stops(search) || !WW_VEC_RESERVE(&search->numbers, search->stops.count + 1))
        return false;
    for (size_t i = 0; search->stops.count >= FEWEST_STOPS && i < count; i++)
        judge_stops(search, &timeline->tracks.items[members[i].thread]);
    size_t kept = 0;
    size_t beyond_weight = 0;
    bool is_beside_others = false;
    for (size_t i = 0; i < search->stops.count; i++) {
        if (!search->stops.items[i].is_unfair)
            continue;
        beyond_weight += !search->stops.items[i].may_be_weight;
        is_beside_others |= search->stops.items[i].is_beside_others;
        search->stops.items[kept++] = search->stops.items[i];
    }
    search->stops.count = kept;
    /* Queueing on a CPU that mostly idles speaks for itself. */
    if (kept < FEWEST_STOPS || !is_beside_others || beyond_weight * 4 < kept ||
        !(keep_rhythm(search, DEFAULT_PERIOD_NS) || keep_rhythm(search, usual_period(search))))
        return true;
    for (size_t i = 0; i < search->stops.count; i++) {
        struct ww_window window = search->stops.items[i].window;
        if (!WW_VEC_PUSH(&timeline->quota_stops,
                         (struct ww_quota_stop){members->owner, window.start, window.end}))
            return false;
    }
    return true;
}

/* Lists the threads of each process that queued for long often enough. */
static bool list_suspects(const struct ww_timeline *timeline, struct member *members, size_t *count)
{
    struct ww_map waits = {0};
    bool ok = true;
    for (size_t thread = 1; ok && thread < timeline->tracks.count; thread++) {
        const struct ww_thread_track *track = &timeline->tracks.items[thread];
        uint64_t owner = (uint64_t)owner_of(timeline, thread) + 1;
        uint64_t found = ww_map_get(&waits, owner);
        for (size_t i = 0; found < FEWEST_STOPS && i < track->intervals.count; i++)
            found += is_long_queueing(track, i);
        ok = !found || ww_map_put(&waits, owner, found);
    }
    for (uint32_t thread = 1; thread < timeline->tracks.count; thread++)
        if (ww_map_get(&waits, (uint64_t)owner_of(timeline, thread) + 1) >= FEWEST_STOPS &&
            !ww_is_kernel_thread(timeline, thread))
            members[(*count)++] = (struct member){owner_of(timeline, thread), thread};
    ww_map_deinit(&waits);
    ww_sort(members, *count, sizeof *members, by_owner);
    return ok;
}

bool ww_timeline_find_quotas(struct ww_timeline *timeline)
{
    /* Android shares its CPUs out by weight, and sets no quota. */
    if (timeline->facts.higher_priority_wins || (timeline->facts.recorded & WW_RECORDED_CGROUPS) ||
        ww_facts_are_androids(&timeline->facts))
        return true;
    struct search search = {.timeline = timeline};
    struct member *members = calloc(timeline->tracks.count + 1, sizeof *members);
    size_t count = 0;
    bool ok = members && list_suspects(timeline, members, &count);
    for (size_t first = 0, after = 0; ok && first < count; first = after) {
        while (after < count && members[after].owner == members[first].owner)
            after++;
        ok = search_process(&search, members + first, after - first);
    }
    free(members);
    free(search.spells.items);
    free(search.stops.items);
    free(search.numbers.items);
    return ok;
}

struct ww_index_range ww_timeline_quota_stops(const struct ww_timeline *timeline, size_t thread,
                                              struct ww_window window)
{
    struct ww_quota_stop key = {owner_of(timeline, thread), .end = window.start};
    size_t first = WW_VEC_RANK(&timeline->quota_stops, &key, by_owner_and_end);
    size_t after = first;
    while (after < timeline->quota_stops.count &&
           timeline->quota_stops.items[after].owner == key.owner &&
           timeline->quota_stops.items[after].start < window.end)
        after++;
    return (struct ww_index_range){first, after};
}
