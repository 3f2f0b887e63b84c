/* Measures one thread against one budget. It is kept only if it would be so whatever the thread
 * did in the time that the trace does not show. */
#include "report/check/check.h"

#include <math.h>

const char *ww_check_lacking(const struct ww_check *check, const struct ww_budget *budget)
{
    unsigned recorded = check->job->trace->facts.recorded;
    bool waits = budget->quantity == (int)WW_SLEEPING || budget->quantity == WW_QUANTITY_STALL ||
                 budget->quantity == WW_QUANTITY_MAX || budget->quantity == WW_QUANTITY_PERCENTILE;
    if ((waits || budget->quantity == (int)WW_RUNNABLE) && !(recorded & WW_RECORDED_WAKEUPS))
        return "wake-ups";
    if (budget->quantity >= WW_QUANTITY_STALL ||
        ww_state_is_recorded(recorded, (enum ww_state)budget->quantity))
        return NULL;
    return budget->quantity == (int)WW_INTERRUPTED ? "interrupts"
                                                   : "states in which threads left a CPU";
}

/* Goes through a thread's intervals in some states, cut to the window. A migration does not end
 * one. */
struct interval_search {
    const struct ww_timeline *timeline;
    const struct ww_thread_track *track;
    unsigned states;
    struct ww_index_range left;
    struct ww_window found;
};

static struct interval_search search_intervals(const struct ww_check *check, size_t thread,
                                               unsigned states)
{
    const struct ww_timeline *timeline = &check->explainer.timeline;
    const struct ww_thread_track *track = &timeline->tracks.items[thread];
    return (struct interval_search){
        timeline, track, states, ww_track_range(track, timeline->window), {0, 0}};
}

/* Every thread is unknown until the trace first shows it, which is no reason for doubt. */
static struct interval_search gaps_of(const struct ww_check *check, size_t thread)
{
    struct interval_search gaps = search_intervals(check, thread, WW_STATE_BIT(WW_UNKNOWN));
    gaps.left.first = WW_MAX(gaps.left.first, 1);
    return gaps;
}

static bool find_next(struct interval_search *it)
{
    const struct ww_track_interval *intervals = it->track->intervals.items;
    size_t at = it->left.first;
    for (; at < it->left.after && !ww_state_in(intervals[at].state, it->states); at++)
        ww_pager_note(it->track->pager, WW_PAGER_STEP);
    if (at >= it->left.after)
        return false;
    int64_t start = intervals[at].start;
    while (at + 1 < it->left.after && intervals[at + 1].moved)
        at++;
    it->found = ww_window_cut(it->timeline->window, start, ww_track_end(it->track, at));
    it->left.first = at + 1;
    return true;
}

static struct ww_window longest_of(struct interval_search it)
{
    struct ww_window longest = {0};
    while (find_next(&it))
        if (ww_window_length(it.found) > ww_window_length(longest))
            longest = it.found;
    return longest;
}

static int ascending(const void *left, const void *right)
{
    return WW_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* The lengths of the intervals that one or two searches find. */
struct lengths {
    struct interval_search searches[2]; /* the second may be zeroed */
    int64_t count, longest;
};

static void add_search(struct lengths *lengths, size_t index, struct interval_search it)
{
    lengths->searches[index] = it;
    for (; find_next(&it); lengths->count++)
        lengths->longest = WW_MAX(lengths->longest, ww_window_length(it.found));
}

/* The lengths from `low` to `high` are `count`, and the wanted one is the `rank`th of them. */
struct selection {
    int64_t low, high, count, rank;
};

static struct selection narrow(const struct lengths *lengths, struct selection from)
{
    enum { BUCKETS = 4096 };
    int64_t counts[BUCKETS] = {0};
    int64_t width = (from.high - from.low) / BUCKETS + 1;
    for (size_t i = 0; i < WW_LENGTH(lengths->searches); i++)
        for (struct interval_search it = lengths->searches[i]; it.track && find_next(&it);)
            if (ww_window_length(it.found) >= from.low && ww_window_length(it.found) <= from.high)
                counts[(ww_window_length(it.found) - from.low) / width]++;
    size_t at = 0;
    for (; at + 1 < BUCKETS && from.rank > counts[at]; at++)
        from.rank -= counts[at];
    int64_t low = from.low + (int64_t)at * width;
    return (struct selection){low, WW_MIN(low + width - 1, from.high), counts[at], from.rank};
}

/* The exact percentile of the lengths and `zeros` more of no length. Memory does not follow their
 * number: the range is narrowed until few enough are left to be sorted. */
static struct ww_error *find_percentile(struct ww_check *check, const struct lengths *lengths,
                                        int64_t zeros, double percent, int64_t *value)
{
    enum { MOST_SORTED = 4096 };
    int64_t all = lengths->count + zeros;
    int64_t rank = WW_MAX((int64_t)ceil(percent * (double)all / 100 - 1e-9), 1) - zeros;
    struct selection left = {0, lengths->longest, lengths->count, rank};
    *value = !all ? WW_NONE : rank > 0 ? lengths->longest : 0;
    if (rank <= 0 || rank >= lengths->count)
        return NULL;
    while (left.count > MOST_SORTED && left.low < left.high)
        left = narrow(lengths, left);
    *value = left.low;
    check->delays.count = 0;
    for (size_t i = 0; left.low < left.high && i < WW_LENGTH(lengths->searches); i++)
        for (struct interval_search it = lengths->searches[i]; it.track && find_next(&it);)
            if (ww_window_length(it.found) >= left.low && ww_window_length(it.found) <= left.high &&
                !WW_VEC_PUSH(&check->delays, ww_window_length(it.found)))
                return ww_error_no_memory();
    WW_VEC_SORT(&check->delays, ascending);
    if (left.rank <= (int64_t)check->delays.count)
        *value = check->delays.items[left.rank - 1];
    return NULL;
}

/* Exact, since a histogram's error could decide the outcome. */
static struct ww_error *measure_delays(struct ww_check *check, double percent,
                                       struct ww_reading *reading)
{
    struct interval_search queued = search_intervals(check, reading->thread, WW_QUEUED_STATES);
    struct lengths lengths = {0};
    add_search(&lengths, 0, queued);
    /* The timeline leaves out delays of no length. */
    int64_t zeros = WW_MAX(check->figures.items[reading->thread].delays.count - lengths.count, 0);
    WW_TRY(find_percentile(check, &lengths, zeros, percent, &reading->value));
    reading->longest = longest_of(queued);
    reading->worst_case = reading->value;
    int64_t certain = lengths.count;
    add_search(&lengths, 1, gaps_of(check, reading->thread));
    return lengths.count > certain
               ? find_percentile(check, &lengths, zeros, percent, &reading->worst_case)
               : NULL;
}

/* Every wait for a CPU counts, however short. An open stall counts with the length that it has. */
static struct ww_error *measure_stalls(struct ww_check *check, const struct ww_budget *budget,
                                       struct ww_reading *reading)
{
    struct ww_stall_finder *finder = &check->explainer.finder;
    finder->rule.shortest = WW_MAX(WW_MIN(budget->limit, WW_DEFAULT_SHORTEST_STALL), 1);
    WW_TRY(ww_find_stalls(finder, reading->thread));
    reading->longest = longest_of(search_intervals(check, reading->thread, WW_QUEUED_STATES));
    for (size_t i = 0; i < finder->groups.count; i++) {
        const struct ww_wait *stall = &finder->groups.items[i].longest;
        if (ww_wait_length(stall) >= ww_window_length(reading->longest)) {
            reading->stall = *stall;
            reading->longest = ww_wait_window(stall);
        }
    }
    reading->unclassed = finder->unclassed;
    reading->value = ww_window_length(reading->longest);
    reading->worst_case =
        WW_MAX(reading->value, ww_window_length(longest_of(gaps_of(check, reading->thread))));
    return NULL;
}

static void measure_total(const struct ww_check *check, const struct ww_budget *budget,
                          struct ww_reading *reading)
{
    size_t thread = reading->thread;
    const struct ww_figures *figures = &check->figures.items[thread];
    if (budget->quantity == WW_QUANTITY_SWITCHES) {
        reading->value = figures->switches;
        bool lossy = check->job->trace->facts.repairs[WW_REPAIR_LOSS];
        bool has_gaps = ww_window_length(longest_of(gaps_of(check, thread)));
        reading->worst_case = lossy && has_gaps ? INT64_MAX : reading->value;
        return;
    }
    reading->value = reading->worst_case = figures->ns[budget->quantity];
    reading->longest = longest_of(search_intervals(check, thread, WW_STATE_BIT(budget->quantity)));
    for (struct interval_search gaps = gaps_of(check, thread); find_next(&gaps);)
        reading->worst_case +=
            budget->quantity == (int)WW_UNKNOWN ? 0 : ww_window_length(gaps.found);
    if (budget->is_share) {
        double scale =
            1e6 / (double)WW_MAX(
                      ww_window_length(ww_timeline_life(&check->explainer.timeline, thread)), 1);
        reading->value = llround((double)reading->value * scale);
        reading->worst_case = llround((double)reading->worst_case * scale);
    }
}

struct ww_error *ww_check_measure(struct ww_check *check, const struct ww_budget *budget,
                                  size_t thread, struct ww_reading *reading)
{
    *reading = (struct ww_reading){.thread = (uint32_t)thread};
    if (budget->quantity == WW_QUANTITY_STALL)
        WW_TRY(measure_stalls(check, budget, reading));
    else if (budget->quantity == WW_QUANTITY_MAX)
        WW_TRY(measure_delays(check, 100, reading));
    else if (budget->quantity == WW_QUANTITY_PERCENTILE)
        WW_TRY(measure_delays(check, budget->percentile, reading));
    else
        measure_total(check, budget, reading);
    reading->outcome = ww_budget_breaks(budget, reading->value)        ? WW_BROKEN
                       : ww_budget_breaks(budget, reading->worst_case) ? WW_IN_DOUBT
                       : reading->value == WW_NONE                     ? WW_NO_VALUE
                                                                       : WW_KEPT;
    return NULL;
}
