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

static int64_t length_of(struct ww_window window)
{
    return window.end - window.start;
}

/* The stretches of a thread in some states, cut to the window. A migration does not end one. */
struct interval_search {
    const struct ww_timeline *timeline;
    const struct ww_thread_track *line;
    unsigned states;
    size_t next;
    struct ww_window found;
    bool cut; /* by the end of the trace */
};

static struct interval_search search_intervals(const struct ww_check *check, size_t thread,
                                               unsigned states)
{
    const struct ww_timeline *timeline = &check->run.timeline;
    return (struct interval_search){
        .timeline = timeline, .line = &timeline->lines.items[thread], .states = states};
}

/* Every thread is unknown until the trace first shows it, which is no reason for doubt. */
static struct interval_search gaps_of(const struct ww_check *check, size_t thread)
{
    struct interval_search gaps = search_intervals(check, thread, WW_STATE_BIT(WW_UNKNOWN));
    gaps.next =
        gaps.line->intervals.items[0].start <= ww_timeline_thread(gaps.timeline, thread)->start;
    return gaps;
}

static bool find_next(struct interval_search *it)
{
    const struct ww_track_interval *intervals = it->line->intervals.items;
    size_t count = it->line->intervals.count;
    while (it->next < count && !ww_state_in(intervals[it->next].state, it->states))
        it->next++;
    if (it->next >= count)
        return false;
    it->found.start = WW_MAX(intervals[it->next].start, it->timeline->window.start);
    while (++it->next < count && intervals[it->next].moved) {
    }
    it->found.end = WW_MIN(ww_track_end(it->line, it->next - 1), it->timeline->window.end);
    it->cut = intervals[it->next - 1].cut;
    return true;
}

static struct ww_window longest_of(struct interval_search it, bool only_cut)
{
    struct ww_window longest = {0};
    while (find_next(&it))
        if (length_of(it.found) > length_of(longest) && (it.cut || !only_cut))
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
        if (!WW_VEC_PUSH(&check->delays, length_of(it.found)))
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
    int64_t counted = check->run.figures.items[reading->thread].delays.count;
    if (counted && !WW_VEC_REACH(&check->delays, (size_t)counted - 1))
        return ww_error_no_memory();
    reading->value = percentile_of(check, percent);
    reading->longest = longest_of(queued, false);
    size_t certain = check->delays.count;
    WW_TRY(add_delays(check, gaps_of(check, reading->thread)));
    reading->worst_case =
        check->delays.count > certain ? percentile_of(check, percent) : reading->value;
    return NULL;
}

/* A thread that still waits for a CPU when the trace ends has stalled for at least that long. */
static struct ww_error *measure_stalls(struct ww_check *check, const struct ww_budget *budget,
                                       struct ww_reading *reading)
{
    size_t thread = reading->thread;
    check->finder.shortest = WW_MAX(WW_MIN(budget->limit, WW_DEFAULT_SHORTEST_STALL), 1);
    WW_TRY(ww_find_stalls(&check->finder, thread));
    reading->longest = longest_of(search_intervals(check, thread, WW_QUEUED_STATES), false);
    for (size_t i = 0; i < check->finder.stalls.count; i++) {
        struct ww_window stall = ww_stall_window(&check->finder.stalls.items[i]);
        reading->longest =
            length_of(stall) > length_of(reading->longest) ? stall : reading->longest;
    }
    int64_t gap = length_of(longest_of(gaps_of(check, thread), false));
    int64_t open =
        length_of(longest_of(search_intervals(check, thread, WW_STATE_BIT(WW_BLOCKED)), true));
    reading->value = length_of(reading->longest);
    reading->worst_case = WW_MAX(reading->value, WW_MAX(gap, open));
    return NULL;
}

static void measure_total(const struct ww_check *check, const struct ww_budget *budget,
                          struct ww_reading *reading)
{
    size_t thread = reading->thread;
    const struct ww_figures *figures = &check->run.figures.items[thread];
    if (budget->quantity == WW_QUANTITY_SWITCHES) {
        reading->value = figures->switches;
        bool lossy = check->job->trace->facts.repairs[WW_REPAIR_LOSS];
        bool has_gaps = length_of(longest_of(gaps_of(check, thread), false));
        reading->worst_case = lossy && has_gaps ? INT64_MAX : reading->value;
        return;
    }
    reading->value = reading->worst_case = figures->ns[budget->quantity];
    reading->longest =
        longest_of(search_intervals(check, thread, WW_STATE_BIT(budget->quantity)), false);
    for (struct interval_search gaps = gaps_of(check, thread); find_next(&gaps);)
        reading->worst_case += budget->quantity == (int)WW_UNKNOWN ? 0 : length_of(gaps.found);
    if (budget->is_share) {
        double scale =
            1e6 / (double)WW_MAX(length_of(ww_timeline_life(&check->run.timeline, thread)), 1);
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
