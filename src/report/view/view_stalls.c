/* The page's list of stalls, and the answers that are prepared for it. */
#include "report/stalls/stalls.h"
#include "report/view/view.h"

#include <inttypes.h>

enum { PREPARED_ROWS = 40, PREPARED_INCIDENTS = 20, LISTED_UNCLASSED = 3 };

/* What a click on the row asks about: one wait or, where many add up, all the thread's time. */
static struct ww_window question_of(const struct ww_view *view, const struct ww_stall_group *group)
{
    return group->adds_up ? ww_timeline_life(ww_view_timeline(view), group->longest.thread)
                          : ww_wait_window(&group->longest);
}

/* Leaves the object open. */
static void write_stall(struct ww_view *view, const struct ww_stall_group *group,
                        const char *sentence)
{
    int64_t origin = ww_view_timeline(view)->window.start;
    struct ww_window question = question_of(view, group);
    ww_out_printf(&view->part,
                  "{\"thread\":%u,\"start\":%" PRId64 ",\"end\":%" PRId64 ",\"ns\":%" PRId64
                  ",\"addsUp\":%s,\"sentence\":",
                  group->longest.thread, question.start - origin, question.end - origin,
                  ww_group_headline(group), group->adds_up ? "true" : "false");
    ww_out_json_string(&view->part, sentence);
}

static void write_incidents(struct ww_view *view)
{
    static const char *const classes[] = {[WW_INCIDENT_PROBLEM] = "problem",
                                          [WW_INCIDENT_QUEUEING] = "queueing",
                                          [WW_INCIDENT_HOUSEKEEPING] = "housekeeping"};
    const struct ww_incidents *incidents = &view->incidents;
    const struct ww_stall_row *rows = incidents->rows.items;
    struct ww_out *out = &view->part;
    ww_out_text(out, ",\"incidents\":[");
    for (size_t first = 0, after; first < incidents->rows.count; first = after) {
        after = ww_line_end(incidents, first);
        ww_out_printf(out, "%s{\"class\":\"%s\",\"victims\":", first ? "," : "",
                      classes[rows[first].class]);
        ww_out_json_string(out, ww_say_victims(incidents, first, after).text);
        ww_out_text(out, ",\"stalls\":[");
        for (size_t i = first; i < after; i++) {
            write_stall(view, &rows[i].worst.group, rows[i].sentence);
            ww_out_text(out, i + 1 < after ? "}," : "}]}");
        }
    }
    ww_out_printf(out, "],\"unlistedThreads\":%zu",
                  incidents->stalled_threads + incidents->deadline_rows - incidents->rows.count);
}

static struct ww_error *write_unclassed(struct ww_view *view)
{
    struct ww_explainer *explainer = &view->why.explainer;
    size_t count = view->incidents.unclassed.count;
    ww_out_printf(&view->part, ",\"unclassedCount\":%zu,\"unclassed\":[", count);
    for (size_t i = 0; i < WW_MIN(count, LISTED_UNCLASSED); i++) {
        struct ww_worst_stall alone = {.group.longest = view->incidents.unclassed.items[i],
                                       .period = WW_NONE};
        struct ww_finding finding;
        WW_TRY(ww_explain_group(explainer, &alone.group, &finding));
        ww_out_text(&view->part, i ? "," : "");
        write_stall(view, &alone.group, ww_say_finding(&explainer->account, &finding, &alone).text);
        ww_out_char(&view->part, '}');
    }
    ww_out_char(&view->part, ']');
    return NULL;
}

static void write_doubt(struct ww_view *view)
{
    const struct ww_stall_rule *rule = &view->why.explainer.finder.rule;
    int64_t total_ns = 0;
    int64_t inferred_ns = 0;
    int64_t unknown_ns = 0;
    for (size_t i = 0; i < view->incidents.rows.count; i++) {
        total_ns += view->incidents.rows.items[i].explained_ns;
        inferred_ns += view->incidents.rows.items[i].inferred_ns;
        unknown_ns += view->incidents.rows.items[i].unknown_ns;
    }
    ww_out_printf(&view->part,
                  ",\"stalledNs\":%" PRId64 ",\"inferredNs\":%" PRId64 ",\"unknownNs\":%" PRId64
                  ",\"shortest\":%" PRId64 ",\"everyWait\":%s",
                  total_ns, inferred_ns, unknown_ns, rule->shortest,
                  rule->every_wait ? "true" : "false");
}

static void write_kills(struct ww_view *view)
{
    const struct ww_timeline *timeline = ww_view_timeline(view);
    const char *comma = "";
    ww_out_text(&view->part, ",\"kills\":[");
    for (size_t i = 0; i < timeline->kills.count; i++) {
        const struct ww_kill *kill = &timeline->kills.items[i];
        const struct ww_thread *victim = kill->thread ? kill->thread : kill->process->leader;
        if (!ww_kill_is_chosen(view->job, kill))
            continue;
        ww_out_printf(&view->part,
                      "%s{\"time\":%" PRId64 ",\"name\":%zu,\"thread\":%u,\"actor\":%u}", comma,
                      kill->time - timeline->window.start,
                      ww_view_text_number(view, ww_victim_name(view->job, kill)),
                      victim ? victim->index : 0, kill->actor ? kill->actor->index : 0);
        comma = ",";
    }
    ww_out_char(&view->part, ']');
}

struct ww_error *ww_view_write_stalls(struct ww_view *view)
{
    write_incidents(view);
    write_doubt(view);
    write_kills(view);
    return write_unclassed(view);
}

static struct ww_error *write_answer(struct ww_view *view, const struct ww_stall_group *group)
{
    int64_t origin = ww_view_timeline(view)->window.start;
    struct ww_window question = question_of(view, group);
    ww_out_printf(&view->part, "%u,%" PRId64 ",%" PRId64 "\v", group->longest.thread,
                  question.start - origin, question.end - origin);
    WW_TRY(ww_write_answer(&view->why, group->longest.thread, question));
    ww_out_char(&view->part, '\v');
    return NULL;
}

struct ww_error *ww_view_write_answers(struct ww_view *view)
{
    const struct ww_incidents *incidents = &view->incidents;
    for (size_t i = 0; i < incidents->rows.count; i++) {
        const struct ww_stall_row *row = &incidents->rows.items[i];
        bool leads = !i || row[-1].incident != row->incident;
        if (i < PREPARED_ROWS || (leads && row->incident <= PREPARED_INCIDENTS))
            WW_TRY(write_answer(view, &row->worst.group));
    }
    for (size_t i = 0; i < WW_MIN(incidents->unclassed.count, LISTED_UNCLASSED); i++)
        WW_TRY(
            write_answer(view, &(struct ww_stall_group){.longest = incidents->unclassed.items[i]}));
    return NULL;
}
