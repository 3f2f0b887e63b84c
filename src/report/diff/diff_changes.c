/* Finds what changed for one pool, and tells it from noise. docs/compare.md has the rules. */
#include "report/diff/diff.h"

#include <math.h>

enum { FEWEST_SWITCHES = 20 };

static int64_t scaled(const struct ww_diff *diff, int which, int64_t total)
{
    return llround(WW_MIN((double)total * diff->sides[which].scale, 1e18));
}

static bool can_compare(const struct ww_diff *diff, const struct ww_pool *pool,
                        enum ww_measure measure)
{
    for (int which = 0; ww_measure_is_percentile(measure) && which < WW_SIDES; which++)
        if (pool->sides[which].threads && !pool->sides[which].figures.delays.count)
            return false;
    if (measure == WW_MEASURE_SWITCHES || measure == (int)WW_RUNNING)
        return true;
    if (measure >= WW_MEASURE_STALLED)
        return diff->recorded & WW_RECORDED_WAKEUPS;
    /* What one trace cannot tell apart is counted as sleep there. */
    if (measure == (int)WW_SLEEPING)
        return ww_state_is_recorded(diff->recorded, WW_RUNNABLE) &&
               ww_state_is_recorded(diff->recorded, WW_BLOCKED);
    return measure != (int)WW_UNKNOWN &&
           ww_state_is_recorded(diff->recorded, (enum ww_state)measure);
}

static int64_t value_of(const struct ww_diff *diff, const struct ww_pool *pool, int which,
                        enum ww_measure measure)
{
    static const double percents[] = {50, 90, 99};
    const struct ww_figures *figures = &pool->sides[which].figures;
    if (ww_measure_is_percentile(measure))
        return figures->delays.count
                   ? ww_histogram_percentile(&figures->delays, percents[measure - WW_MEASURE_P50])
                   : 0;
    if (measure == WW_MEASURE_SWITCHES)
        return scaled(diff, which, figures->switches);
    if (measure == WW_MEASURE_STALLED)
        return scaled(diff, which, pool->sides[which].stalled_ns);
    bool with_interrupts =
        measure == (int)WW_RUNNING && !ww_state_is_recorded(diff->recorded, WW_INTERRUPTED);
    return scaled(diff, which,
                  figures->ns[measure] + (with_interrupts ? figures->ns[WW_INTERRUPTED] : 0));
}

static bool is_above_noise(const struct ww_diff *diff, const struct ww_change *change)
{
    int64_t size = llabs(ww_change_size(change));
    int64_t least = change->measure == WW_MEASURE_SWITCHES      ? FEWEST_SWITCHES
                    : ww_measure_is_percentile(change->measure) ? diff->delay_floor
                                                                : diff->total_floor;
    return size >= least && (double)size > (double)change->values[WW_BEFORE] * diff->least_share;
}

bool ww_change_is_regression(const struct ww_diff *diff, const struct ww_change *change)
{
    return diff->fail_share >= 0 && (diff->fail_measures >> change->measure & 1) &&
           (double)ww_change_size(change) > (double)change->values[WW_BEFORE] * diff->fail_share;
}

double ww_change_weight(const struct ww_change *change)
{
    /* A thread that never sleeps is preempted as a matter of course, and who runs more or sleeps
     * less is more often the cause or a consequence than the victim. A switch counts as 5 us. */
    static const double weights[] = {
        [WW_RUNNING] = 0.1,    [WW_INTERRUPTED] = 0.1,     [WW_RUNNABLE] = 1,
        [WW_PREEMPTED] = 0.5,  [WW_SLEEPING] = 0.001,      [WW_BLOCKED] = 0.5,
        [WW_STOPPED] = 0.1,    [WW_MEASURE_STALLED] = 0.5, [WW_MEASURE_P50] = 1,
        [WW_MEASURE_P90] = 1,  [WW_MEASURE_P99] = 1,       [WW_MEASURE_SWITCHES] = 5000,
        [WW_MEASURE_CAUSE] = 1};
    double size = (double)ww_change_size(change);
    return weights[change->measure] * (size > 0 ? size : -size / 2);
}

struct ww_error *ww_diff_compare(struct ww_diff *diff, struct ww_pool *pool)
{
    uint32_t threads = WW_MAX(pool->sides[WW_BEFORE].threads, pool->sides[WW_AFTER].threads);
    diff->changes.count = 0;
    pool->weight = 0;
    for (enum ww_measure measure = 0; measure < WW_MEASURE_CAUSE; measure++) {
        struct ww_change change = {.measure = measure};
        if (!can_compare(diff, pool, measure) ||
            (measure == (int)WW_SLEEPING && ww_pool_only_side(pool) != WW_NONE))
            continue;
        for (int which = 0; which < WW_SIDES; which++)
            change.values[which] = value_of(diff, pool, which, measure);
        if (!is_above_noise(diff, &change))
            continue;
        double weight =
            ww_change_weight(&change) / (ww_measure_is_percentile(measure) ? 1 : threads);
        pool->weight = WW_MAX(pool->weight, weight);
        if (!WW_VEC_PUSH(&diff->changes, change))
            return ww_error_no_memory();
    }
    /* A newcomer is more often the cause than the victim, and all its figures count as change. */
    if (ww_pool_only_side(pool) != WW_NONE)
        pool->weight /= 4;
    return NULL;
}

/* Adds the account of a time for which the thread was held up. `places` leads to `changes`. */
static struct ww_error *add_account(struct ww_diff *diff, int which, size_t thread,
                                    struct ww_window window, struct ww_map *indices)
{
    struct ww_account *account = &diff->sides[which].account;
    WW_TRY(ww_attribute_time(account, thread, window));
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        struct ww_change cause = {.measure = WW_MEASURE_CAUSE, .cause = charge->cause};
        if (charge->link)
            cause.through = ww_diff_label(
                diff, ww_timeline_name(account->timeline, ww_charge_thread(account, charge)));
        if (charge->by)
            cause.by = ww_diff_label(diff, ww_timeline_name(account->timeline, charge->by));
        uint64_t key =
            ww_hash_add(ww_hash_add((uintptr_t)cause.through, (uintptr_t)cause.by), cause.cause);
        if (!ww_map_get(indices, key) &&
            !(WW_VEC_PUSH(&diff->changes, cause) && ww_map_put(indices, key, diff->changes.count)))
            return ww_error_no_memory();
        diff->changes.items[ww_map_get(indices, key) - 1].values[which] += charge->ns;
    }
    return ww_error_take(&diff->texts.error);
}

/* Takes all waits for a CPU, and of the other waits those that are stalls. */
static struct ww_error *add_thread(struct ww_diff *diff, int which, size_t thread,
                                   struct ww_map *indices)
{
    struct ww_stall_finder *finder = &diff->sides[which].finder;
    const struct ww_timeline *timeline = finder->timeline;
    const struct ww_thread_track *line = &timeline->lines.items[thread];
    for (size_t i = 0; i < line->intervals.count; i++) {
        struct ww_window window = ww_track_within(line, i, timeline->window);
        if (ww_state_in(line->intervals.items[i].state, WW_QUEUED_STATES) &&
            window.end > window.start)
            WW_TRY(add_account(diff, which, thread, window, indices));
    }
    WW_TRY(ww_find_stalls(finder, thread));
    for (size_t i = 0; i < finder->stalls.count; i++)
        if (finder->stalls.items[i].state != WW_RUNNABLE)
            WW_TRY(add_account(diff, which, thread, ww_stall_window(&finder->stalls.items[i]),
                               indices));
    return NULL;
}

static int largest_first(const void *left, const void *right)
{
    const struct ww_change *a = left;
    const struct ww_change *b = right;
    int order = WW_COMPARE(llabs(ww_change_size(b)), llabs(ww_change_size(a)));
    order = order ? order : strcmp(a->by ? a->by : "", b->by ? b->by : "");
    order = order ? order : strcmp(a->through ? a->through : "", b->through ? b->through : "");
    return order ? order : WW_COMPARE(a->cause, b->cause);
}

struct ww_error *ww_diff_add_causes(struct ww_diff *diff, const struct ww_pool *pool)
{
    size_t first = diff->changes.count;
    size_t kept = first;
    struct ww_map indices = {0};
    struct ww_error *error = NULL;
    for (int which = 0; which < WW_SIDES && (diff->recorded & WW_RECORDED_WAKEUPS); which++)
        for (uint32_t thread = pool->sides[which].first_thread; thread && !error;
             thread = diff->sides[which].next_of_pool.items[thread])
            error = add_thread(diff, which, thread, &indices);
    ww_map_deinit(&indices);
    for (size_t i = first; i < diff->changes.count; i++) {
        struct ww_change cause = diff->changes.items[i];
        for (int which = 0; which < WW_SIDES; which++)
            cause.values[which] = scaled(diff, which, cause.values[which]);
        if (is_above_noise(diff, &cause))
            diff->changes.items[kept++] = cause;
    }
    diff->changes.count = kept;
    if (kept > first)
        ww_sort(diff->changes.items + first, kept - first, sizeof *diff->changes.items,
                largest_first);
    return error;
}
