#include "explain/wording/rows.h"

static struct ww_error *keep_sentence(struct ww_incidents *incidents, struct ww_stall_row *row,
                                      const struct ww_sentence *sentence)
{
    row->sentence = ww_arena_text(&incidents->arena, sentence->text, sentence->used);
    return row->sentence ? NULL : ww_error_no_memory();
}

static struct ww_error *say_stall(struct ww_incidents *incidents, struct ww_stall_row *row,
                                  const struct ww_finding *finding)
{
    const struct ww_account *account = &incidents->explainer->account;
    struct ww_sentence sentence = ww_say_finding(account, finding, &row->worst);
    row->advice = ww_advise_on_finding(account, finding, &row->worst);
    return keep_sentence(incidents, row, &sentence);
}

static struct ww_error *explain_stall(struct ww_incidents *incidents, struct ww_stall_row *row)
{
    struct ww_finding finding;
    if (incidents->tells_on_demand && ww_row_may_recur(row))
        return ww_judge_row(incidents, row, &finding);
    WW_TRY(ww_count_recurrences(incidents->explainer, row));
    WW_TRY(ww_judge_row(incidents, row, &finding));
    return say_stall(incidents, row, &finding);
}

struct ww_error *ww_tell_row(struct ww_incidents *incidents, struct ww_stall_row *row)
{
    struct ww_explainer *explainer = incidents->explainer;
    struct ww_finding finding;
    if (row->sentence)
        return NULL;
    /* With the allowance that it had then, the walk comes to the same finding. */
    int64_t steps = explainer->account.steps;
    explainer->account.steps = row->steps;
    WW_TRY(ww_count_recurrences(explainer, row));
    WW_TRY(ww_explain_group(explainer, &row->worst.group, &finding));
    explainer->account.steps = steps;
    return say_stall(incidents, row, &finding);
}

struct ww_sentence ww_say_deadline(const struct ww_timeline *timeline, const struct ww_work *work,
                                   const struct ww_work_story *story, int64_t count)
{
    const char *app = work->is_startup
                          ? strchr(work->name, ' ') + 1
                          : ww_process_name(&timeline->tables->names,
                                            ww_timeline_thread(timeline, work->thread)->process);
    bool several = count > 1;
    struct ww_sentence sentence = {0};
    if (several)
        ww_sentence_add(&sentence, "%s ", ww_say_count(count).text);
    ww_sentence_add(&sentence, "%s%s%s%s", work->is_startup ? "start-up" : "late frame",
                    several ? "s" : "", app ? " of " : "", app ? ww_say_process(app).text : "");
    if (work->budget_ns)
        ww_sentence_add(&sentence, ", due in %s%s", ww_say_duration(work->budget_ns).text,
                        work->inferred ? " (inferred)" : "");
    ww_sentence_add(&sentence, "; %s", several ? "the slowest: " : "");
    ww_sentence_add(&sentence, "%.700s", story->sentence.text);
    return sentence;
}

static struct ww_error *say_deadline(struct ww_incidents *incidents, struct ww_stall_row *row)
{
    struct ww_work_story story;
    WW_TRY(ww_explain_work(incidents->explainer, row->work, &story));
    struct ww_sentence sentence =
        ww_say_deadline(&incidents->explainer->timeline, row->work, &story, row->worst.count);
    return keep_sentence(incidents, row, &sentence);
}

static struct ww_error *add_request_rows(struct ww_incidents *incidents, size_t most)
{
    const struct ww_account *account = &incidents->explainer->account;
    struct ww_endpoints *endpoints = &incidents->endpoints;
    *endpoints =
        (struct ww_endpoints){incidents->explainer, incidents->has_thread, incidents->has_stall,
                              incidents->context, .has_labels = false};
    WW_TRY(ww_find_endpoints(endpoints));
    for (size_t i = 0;
         i < WW_MIN(endpoints->list.count, most) && endpoints->list.items[i].slow_count; i++) {
        struct ww_stall_row row;
        struct ww_request_finding found;
        WW_TRY(ww_judge_requests(incidents, &endpoints->list.items[i], &row, &found));
        if (!found.finding.main)
            continue;
        struct ww_sentence sentence = {0};
        if (row.endpoint->label)
            ww_sentence_add(&sentence, "%s: ",
                            ww_say_label(ww_account_timeline(account), row.endpoint->label).text);
        ww_sentence_add(&sentence, "%.800s", ww_say_requests(account, &found).text);
        ww_add_endpoint_figures(&sentence, row.endpoint, &found);
        if (found.first.is_open)
            ww_sentence_add(&sentence, "; still open");
        row.advice = ww_advise_on_requests(account, &found);
        WW_TRY(keep_sentence(incidents, &row, &sentence));
        if (!WW_VEC_PUSH(&incidents->rows, row))
            return ww_error_no_memory();
        incidents->request_rows++;
    }
    return NULL;
}

struct ww_error *ww_find_incidents(struct ww_incidents *incidents, size_t most)
{
    WW_TRY(ww_find_worst_stalls(incidents, most));
    for (size_t i = 0; i < incidents->rows.count; i++)
        WW_TRY(explain_stall(incidents, &incidents->rows.items[i]));
    if (incidents->has_stall && !ww_merge_repeated_rows(incidents))
        return ww_error_no_memory();
    if (incidents->with_requests)
        WW_TRY(add_request_rows(incidents, most));
    size_t first_deadline = incidents->rows.count;
    WW_TRY(ww_add_deadline_rows(incidents));
    for (size_t i = first_deadline; i < incidents->rows.count; i++)
        WW_TRY(say_deadline(incidents, &incidents->rows.items[i]));
    return ww_rank_rows(incidents) ? NULL : ww_error_no_memory();
}

struct ww_words ww_say_victims(const struct ww_incidents *incidents, size_t first, size_t after)
{
    enum { NAMED = 3, ENOUGH_COLUMNS = 24 };
    const struct ww_timeline *timeline = &incidents->explainer->timeline;
    const struct ww_stall_row *rows = incidents->rows.items;
    struct ww_waits *waits = &incidents->explainer->waits;
    struct ww_sentence victims = {0};
    size_t told = 0;
    size_t all = 0;
    /* A culprit is named by the sentence, unless all the rows are culprits that take turns. */
    bool with_culprits = rows[first].is_culprit;
    /* A frame or start-up is its app's, whichever of the app's threads stalled in it. */
    after = rows[first].deadline ? first + 1 : after;
    for (size_t i = first; i < after; i++)
        all += with_culprits || !rows[i].is_culprit;
    for (size_t i = first; i < WW_MIN(after, first + NAMED) && !rows[i].rank_in_pool &&
                           (with_culprits || !rows[i].is_culprit) && victims.used < ENOUGH_COLUMNS;
         i++) {
        struct ww_words stem = ww_say_pool(timeline, ww_row_thread(&rows[i]));
        size_t count = 1;
        bool one_name = true;
        for (size_t j = i + 1; j < after; j++) {
            if (!rows[j].rank_in_pool || (rows[j].is_culprit && !with_culprits) ||
                ww_service_pool_key(waits, ww_row_thread(&rows[j])) !=
                    ww_service_pool_key(waits, ww_row_thread(&rows[i])))
                continue;
            count++;
            one_name &= ww_timeline_name(timeline, ww_row_thread(&rows[j])) ==
                        ww_timeline_name(timeline, ww_row_thread(&rows[i]));
        }
        ww_sentence_add(&victims, "%s%.48s", told ? ", " : "",
                        one_name ? ww_say_thread(timeline, ww_row_thread(&rows[i])).text
                                 : stem.text);
        ww_sentence_add(&victims, "%s", ww_say_home(waits, ww_row_thread(&rows[i])).text);
        if (count > 1)
            ww_sentence_add(&victims, " (%zu)", count);
        told += count;
    }
    if (told < all)
        ww_sentence_add(&victims, " +%zu", all - told);
    return ww_say_name(victims.text);
}
