/* The tables `stall` and `cause`: every stall of every thread, and where its time went. */
#include "explain/wording/rows.h"
#include "export/database_parts.h"
#include "trace/timeline_loader.h"

static void insert_causes(struct ww_filler *filler, struct ww_explainer *explainer, int64_t stall,
                          double scale)
{
    const struct ww_account *account = &explainer->account;
    const struct ww_timeline *timeline = &explainer->timeline;
    for (size_t i = 0; filler->inserts[WW_SQL_CAUSE] && i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        struct ww_wait_texts texts = charge->wait.thread
                                         ? ww_describe_wait(&explainer->waits, &charge->wait)
                                         : (struct ww_wait_texts){0};
        ww_sql_insert(
            filler, WW_SQL_CAUSE,
            (struct ww_value[]){
                ww_integer(stall), ww_integer((int64_t)((double)charge->ns * scale + 0.5)),
                ww_string(ww_cause_name(charge->cause)),
                WW_SQL_WHO(filler, ww_timeline_thread(timeline, ww_charge_thread(account, charge))),
                ww_integer(account->links.items[charge->link].length - 1),
                WW_SQL_WHO(filler, ww_timeline_thread_if(timeline, charge->by)),
                ww_integer(charge->inferred), ww_string(texts.call), ww_string(texts.object),
                ww_string(ww_timeline_text(timeline, ww_charge_code(account, charge).function))});
    }
}

static struct ww_error *insert_stall(struct ww_filler *filler, struct ww_explainer *explainer,
                                     const struct ww_stall_group *group, int64_t id)
{
    const struct ww_timeline *timeline = &explainer->timeline;
    const struct ww_wait *stall = &group->longest;
    struct ww_worst_stall alone = {.group = *group, .period = WW_NONE};
    struct ww_finding finding;
    WW_TRY(ww_explain_group(explainer, group, &finding));
    struct ww_wait_texts texts = ww_describe_wait(&explainer->waits, stall);
    ww_sql_insert(
        filler, WW_SQL_STALL,
        (struct ww_value[]){ww_integer(id), ww_integer(stall->start), ww_integer(stall->end),
                            ww_integer(ww_wait_length(stall)),
                            WW_SQL_WHO(filler, ww_timeline_thread(timeline, stall->thread)),
                            ww_string(ww_wait_kind_name(stall->kind)), ww_integer(stall->open),
                            ww_integer(group->count), ww_integer(group->total_ns),
                            ww_string(ww_verdict_name(finding.verdict)),
                            WW_SQL_WHO(filler, ww_timeline_thread_if(timeline, finding.by)),
                            ww_string(ww_timeline_text(timeline, finding.by_code.function)),
                            ww_integer(finding.inferred), ww_string(texts.call),
                            ww_string(texts.object), ww_string(texts.code), ww_string(texts.span),
                            ww_string(ww_say_finding(&explainer->account, &finding, &alone).text)});
    insert_causes(filler, explainer, id,
                  (double)group->total_ns / (double)ww_account_total(&explainer->account));
    return NULL;
}

static bool is_part_of_sum(const struct ww_explainer *explainer, const struct ww_wait *stall)
{
    const struct ww_stall_group *group = ww_group_of_stall(&explainer->finder, stall);
    return group && group->adds_up;
}

static struct ww_error *fill(struct ww_filler *filler, struct ww_explainer *explainer)
{
    struct ww_stall_finder *finder = &explainer->finder;
    int64_t id = 0;
    WW_TRY(ww_timeline_load(&explainer->timeline, filler->trace));
    ww_explainer_start(explainer);
    ww_sql_fill_requests(filler, &explainer->waits);
    if (!filler->inserts[WW_SQL_STALL] && !filler->inserts[WW_SQL_CAUSE])
        return NULL;
    for (size_t thread = 1; thread < explainer->timeline.tracks.count && !filler->error; thread++) {
        WW_TRY(ww_find_stalls(finder, thread));
        for (size_t i = 0; i < finder->groups.count; i++)
            WW_TRY(finder->groups.items[i].adds_up
                       ? insert_stall(filler, explainer, &finder->groups.items[i], ++id)
                       : NULL);
        for (size_t i = 0; i < finder->stalls.count; i++) {
            const struct ww_wait *stall = &finder->stalls.items[i];
            struct ww_stall_group single = {
                .longest = *stall, .count = 1, .total_ns = ww_wait_length(stall)};
            WW_TRY(is_part_of_sum(explainer, stall)
                       ? NULL
                       : insert_stall(filler, explainer, &single, ++id));
        }
    }
    return NULL;
}

struct ww_error *ww_sql_fill_from_timeline(struct ww_filler *filler)
{
    struct ww_explainer explainer = {.finder.rule.shortest = WW_DEFAULT_SHORTEST_STALL};
    struct ww_error *error = fill(filler, &explainer);
    ww_explainer_deinit(&explainer);
    return error;
}
