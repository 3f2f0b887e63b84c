/* A timeline together with all that explains it. This is what a report holds. */
#ifndef WW_EXPLAIN_INCIDENT_EXPLAINER_H
#define WW_EXPLAIN_INCIDENT_EXPLAINER_H

#include "explain/cause/cpu_holders.h"
#include "explain/incident/stall.h"

/* Zero it, load the timeline, set `finder.rule`, and call ww_explainer_start. It must not move. */
struct ww_explainer {
    struct ww_timeline timeline;
    struct ww_waits waits;
    struct ww_account account;
    struct ww_stall_finder finder;
};

static inline void ww_explainer_start(struct ww_explainer *explainer)
{
    explainer->waits.timeline = &explainer->timeline;
    explainer->waits.stacks.tables = explainer->timeline.tables;
    explainer->account.waits = explainer->finder.waits = &explainer->waits;
}

static inline void ww_explainer_deinit(struct ww_explainer *explainer)
{
    ww_stall_finder_deinit(&explainer->finder);
    ww_account_deinit(&explainer->account);
    ww_waits_deinit(&explainer->waits);
    ww_timeline_deinit(&explainer->timeline);
}

/* Narrows `alike` and `period` to the stalls that have the longest one's cause, and leaves those in
 * the finder's `sample`. The finder must hold that thread's stalls. It uses the account. */
struct ww_error *ww_find_recurrences(struct ww_explainer *explainer, struct ww_worst_stall *worst);

/* These three fill the account, and judge it. */

static inline struct ww_error *ww_explain_time(struct ww_explainer *explainer, size_t thread,
                                               struct ww_window window, struct ww_finding *finding)
{
    WW_TRY(ww_attribute_time(&explainer->account, thread, window));
    return ww_account_judge(&explainer->account, finding);
}

static inline struct ww_error *ww_explain_wait(struct ww_explainer *explainer,
                                               const struct ww_wait *wait,
                                               struct ww_finding *finding)
{
    WW_TRY(ww_attribute_waits(&explainer->account, wait, 1));
    return ww_account_judge(&explainer->account, finding);
}

static inline struct ww_error *ww_explain_group(struct ww_explainer *explainer,
                                                const struct ww_stall_group *group,
                                                struct ww_finding *finding)
{
    struct ww_stall_finder *finder = &explainer->finder;
    WW_TRY(ww_sample_group(finder, group));
    WW_TRY(ww_attribute_sample(&explainer->account, finder->sample.items, finder->sample.count));
    return ww_account_judge(&explainer->account, finding);
}

#endif
