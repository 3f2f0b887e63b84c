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
    while (at < it->left.after && !ww_state_in(intervals[at].state, it->states))
        at++;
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

static struct ww_error *add_delays(struct ww_check *check, struct interval_search it)
{
    while (find_next(&it))
        if (!WW_VEC_PUSH(&check->delays, ww_window_length(it.found)))
            return ww_error_no_memory();
    return NULL;
}

static int64_t percentile_of(struct ww_check *check, double percent)
{
    WW_VEC_SORT(&check->delays, ascending);
    size_t rank = (size_t)ceil(percent * (double)check->delays.count / 100 - 1e-9);
    return check->delays.count ? check->delays.items[WW_MAX(rank, 1) - 1] : WW_NONE;
}

/* Exact, since a histogram's error could decide the outcome. */
static struct ww_error *measure_delays(struct ww_check *check, double percent,
                                       struct ww_reading *reading)
{
    struct interval_search queued = search_intervals(check, reading->thread, WW_QUEUED_STATES);
    check->delays.count = 0;
    WW_TRY(add_delays(check, queued));
    /* The timeline leaves out delays of no length. */
    int64_t counted = check->figures.items[reading->thread].delays.count;
    if (counted && !WW_VEC_REACH(&check->delays, (size_t)counted - 1))
        return ww_error_no_memory();
    reading->value = percentile_of(check, percent);
    reading->longest = longest_of(queued);
    size_t certain = check->delays.count;
    WW_TRY(add_delays(check, gaps_of(check, reading->thread)));
    reading->worst_case =
        check->delays.count > certain ? percentile_of(check, percent) : reading->value;
    return NULL;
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

static bool breaks(const struct ww_budget *budget, int64_t value)
{
    return value > budget->limit || (value == budget->limit && !budget->allows_limit);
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
    reading->outcome = breaks(budget, reading->value)        ? WW_BROKEN
                       : breaks(budget, reading->worst_case) ? WW_IN_DOUBT
                       : reading->value == WW_NONE           ? WW_NO_VALUE
                                                             : WW_KEPT;
    return NULL;
}
