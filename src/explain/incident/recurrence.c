/* Decides which of the stalls at one site are the same stall again. */
#include "explain/incident/explainer.h"

/* Coarser than an incident's cause. Who was ahead in a queue for a CPU or a disk differs by chance,
 * as does whether a busy culprit had its CPU. */
static struct ww_error *find_cause(struct ww_explainer *explainer, const struct ww_wait *stall,
                                   uint64_t *key)
{
    struct ww_account *account = &explainer->account;
    struct ww_finding finding;
    WW_TRY(ww_explain_wait(explainer, stall, &finding));
    const struct ww_charge *main = finding.main;
    bool is_busy = main->cause == WW_CAUSE_CPU || main->cause == WW_CAUSE_IDLE_CPU ||
                   main->state == WW_INTERRUPTED;
    *key = main->cause == WW_CAUSE_IO
               ? WW_CAUSE_IO
               : ww_hash_add(is_busy ? WW_CAUSE_RUNNING : main->cause,
                             ww_pool_of(account, ww_charge_thread(account, main)));
    return NULL;
}

/* Whether a sample of the stalls all have that cause, where trying each would be much work. It is
 * spread by the golden ratio, so that it falls in step with no pattern of causes. */
static struct ww_error *sample_agrees(struct ww_explainer *explainer, uint64_t wanted, bool *agrees)
{
    enum { FEWEST_TRIED = 32, MOST_STEPS = 8192 };
    const uint64_t golden = 0x9E3779B9;
    size_t count = explainer->finder.sample.count;
    int64_t steps = explainer->account.steps;
    uint64_t cause = wanted;
    for (size_t i = 0; count > FEWEST_TRIED && i < FEWEST_TRIED && cause == wanted; i++) {
        size_t chosen = (size_t)((i * golden & UINT32_MAX) * count >> 32);
        WW_TRY(find_cause(explainer, &explainer->finder.sample.items[chosen], &cause));
    }
    /* Walks that took no steps found the allowance used up. */
    int64_t taken = explainer->account.steps - steps;
    *agrees = count > FEWEST_TRIED && cause == wanted &&
              (!taken || taken * (int64_t)count / FEWEST_TRIED > MOST_STEPS);
    return NULL;
}

/* Drops from the finder's sample what has another cause than the longest. */
static struct ww_error *keep_same_cause(struct ww_explainer *explainer,
                                        struct ww_worst_stall *worst)
{
    const struct ww_wait *longest = &worst->group.longest;
    struct ww_stall_finder *finder = &explainer->finder;
    struct ww_wait *stalls = finder->sample.items;
    size_t count = finder->sample.count;
    uint64_t wanted;
    WW_TRY(find_cause(explainer, longest, &wanted));
    WW_TRY(sample_agrees(explainer, wanted, &worst->alike_is_estimate));
    if (worst->alike_is_estimate)
        return NULL;
    uint64_t cause = wanted;
    finder->sample.count = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_longest = stalls[i].turn == longest->turn && stalls[i].call == longest->call &&
                          ww_same_window(ww_wait_window(&stalls[i]), ww_wait_window(longest));
        WW_TRY(is_longest ? NULL : find_cause(explainer, &stalls[i], &cause));
        if (is_longest || cause == wanted)
            stalls[finder->sample.count++] = stalls[i];
    }
    return NULL;
}

struct ww_error *ww_find_recurrences(struct ww_explainer *explainer, struct ww_worst_stall *worst)
{
    struct ww_stall_finder *finder = &explainer->finder;
    if (worst->group.adds_up || worst->alike < 2)
        return ww_sample_group(finder, &worst->group);
    finder->sample.count = 0;
    for (size_t i = 0; i < finder->stalls.count; i++)
        if (ww_is_like_longest(finder->waits, &worst->group, &finder->stalls.items[i]) &&
            !WW_VEC_PUSH(&finder->sample, finder->stalls.items[i]))
            return ww_error_no_memory();
    /* A count must not leave the stalls that are explained later to be estimated. */
    int64_t steps = explainer->account.steps;
    WW_TRY(keep_same_cause(explainer, worst));
    explainer->account.steps = steps;
    ww_find_rhythm(finder->waits, finder->sample.items, finder->sample.count, worst);
    return NULL;
}
