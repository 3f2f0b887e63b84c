/* Finds what changed for one pool, and tells it from noise. docs/compare.md has the rules. */
#include "report/diff/diff.h"

#include <math.h>

enum { FEWEST_SWITCHES = 20 };

int64_t ww_diff_scaled(const struct ww_diff *diff, int which, int64_t total)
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
    if (measure == WW_MEASURE_CALLS)
        return diff->recorded & WW_RECORDED_OBJECTS;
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
        return ww_diff_scaled(diff, which, figures->switches);
    if (measure == WW_MEASURE_CALLS)
        return ww_diff_scaled(diff, which, pool->sides[which].calls);
    if (measure == WW_MEASURE_STALLED)
        return ww_diff_scaled(diff, which, pool->sides[which].stalled_ns);
    bool with_interrupts =
        measure == (int)WW_RUNNING && !ww_state_is_recorded(diff->recorded, WW_INTERRUPTED);
    return ww_diff_scaled(
        diff, which, figures->ns[measure] + (with_interrupts ? figures->ns[WW_INTERRUPTED] : 0));
}

bool ww_change_is_above_noise(const struct ww_diff *diff, const struct ww_change *change)
{
    int64_t size = llabs(ww_change_size(change));
    int64_t least = ww_measure_is_count(change->measure)        ? FEWEST_SWITCHES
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
    /* Waits weigh most. A thread that never sleeps is preempted as a matter of course, and one that
     * runs more or sleeps less is seldom the victim. A switch or a call counts as 5 us. Regressions
     * are listed first: an improvement ranks as if it were half as large. */
    static const double weights[] = {
        [WW_RUNNING] = 0.1,        [WW_INTERRUPTED] = 0.1,     [WW_RUNNABLE] = 1,
        [WW_PREEMPTED] = 0.5,      [WW_SLEEPING] = 0.001,      [WW_BLOCKED] = 0.5,
        [WW_STOPPED] = 0.1,        [WW_MEASURE_STALLED] = 0.5, [WW_MEASURE_P50] = 1,
        [WW_MEASURE_P90] = 1,      [WW_MEASURE_P99] = 1,       [WW_MEASURE_SWITCHES] = 5000,
        [WW_MEASURE_CALLS] = 5000, [WW_MEASURE_CAUSE] = 1};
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
        if (!ww_change_is_above_noise(diff, &change))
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
