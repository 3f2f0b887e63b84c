#include "explain/role/loop_calls.h"
#include "report/view/answer_parts.h"

enum {
    MOST_OCCURRENCES = 20000,
    MOST_FOLDED_LINKS = 20000, /* in all lines of the flame graph, which has the longest charges */
};

void ww_prepare_answers(struct ww_why *why, struct ww_job *job, struct ww_trace *trace,
                        struct ww_out *out)
{
    job->trace = trace;
    job->out = out;
    job->style = WW_STYLE_COLOR;
    why->job = job;
    why->limit = 12;
    why->tree_limit = 3;
}

static void write_member(struct ww_out *out, const char *key, const char *text)
{
    ww_out_printf(out, ",\"%s\":", key);
    ww_out_json_string(out, text);
}

struct ww_error *ww_write_wait_at(struct ww_why *why, uint32_t thread, int64_t time)
{
    struct ww_explainer *explainer = &why->explainer;
    struct ww_out *out = why->job->out;
    struct ww_finding finding;
    struct ww_wait wait;
    if (!ww_call_or_wait_around(&explainer->waits, thread, time, &wait)) {
        ww_out_text(out, "null");
        return NULL;
    }
    explainer->account.steps = 0;
    WW_TRY(ww_explain_wait(explainer, &wait, &finding));
    ww_out_char(out, '{');
    ww_write_extent(out, ww_wait_window(&wait), explainer->timeline.window.start);
    write_member(out, "sentence", ww_say_finding(&explainer->account, &finding, NULL).text);
    ww_out_char(out, '}');
    return NULL;
}

static struct ww_error *write_folded(struct ww_why *why)
{
    struct ww_account *account = &why->explainer.account;
    size_t all = account->charges.count;
    size_t count = 0;
    for (size_t links = 0; count < all && links < MOST_FOLDED_LINKS; count++)
        links += account->links.items[account->charges.items[count].link].length;
    account->charges.count = count;
    struct ww_error *error = ww_why_write_folded(why);
    account->charges.count = all;
    return error;
}

static void write_stack(const struct ww_page_answer *answer, const char *key, ww_stack stack)
{
    const struct ww_tables *tables = answer->timeline->tables;
    ww_out_printf(answer->out, ",\"%s\":[", key);
    for (size_t level = 0; level < ww_stack_depth(&tables->stacks, stack); level++) {
        const struct ww_frame *frame = ww_stack_frame(&tables->stacks, stack, level);
        ww_out_text(answer->out, level ? ",{\"function\":" : "{\"function\":");
        ww_out_json_string(answer->out, ww_names_text(&tables->names, frame->function));
        write_member(answer->out, "file", ww_names_text(&tables->names, frame->file));
        ww_out_printf(answer->out, ",\"line\":%u}", frame->line);
    }
    ww_out_char(answer->out, ']');
}

static void write_wait(const struct ww_page_answer *answer)
{
    const struct ww_wait *wait = &answer->group.longest;
    const struct ww_wait_detail *detail = ww_wait_detail(answer->timeline, wait);
    struct ww_wait_texts texts = ww_describe_wait(&answer->why->explainer.waits, wait);
    ww_out_text(answer->out, ",\"wait\":{");
    ww_write_extent(answer->out, ww_wait_window(wait), answer->page.start);
    write_member(answer->out, "call", texts.call);
    write_member(answer->out, "object", texts.object);
    write_member(answer->out, "code", texts.code);
    write_member(answer->out, "span", texts.span);
    write_stack(answer, "stack", detail->site.stack);
    write_stack(answer, "wakerStack", detail->waker_stack);
    ww_out_char(answer->out, '}');
}

static void write_occurrence(const struct ww_page_answer *answer, struct ww_window extent,
                             int64_t index)
{
    if (index >= MOST_OCCURRENCES)
        return;
    ww_out_text(answer->out, index ? ",{" : "{");
    ww_write_extent(answer->out, extent, answer->page.start);
    ww_out_char(answer->out, '}');
}

/* `scope` says what lasts `ns`, and what the sentence is about; see viewer/explainer.js. */
static void write_lead(const struct ww_page_answer *answer, const char *scope, int64_t ns,
                       int64_t count)
{
    ww_out_printf(answer->out, ",\"scope\":\"%s\",\"ns\":%" PRId64 ",\"occurrenceCount\":%" PRId64,
                  scope, ns, count);
    write_member(answer->out, "sentence", answer->sentence.text);
}

/* Writes the stalls in all of the page that the list counts together with the answer's. Leaves
 * `*all` as it is if that is not among them. */
static struct ww_error *write_occurrences(const struct ww_page_answer *answer,
                                          struct ww_worst_stall *all)
{
    struct ww_stall_finder *finder = &answer->why->explainer.finder;
    const struct ww_wait *own = &answer->group.longest;
    WW_TRY(ww_find_stalls(finder, own->thread));
    const struct ww_stall_group *group = ww_group_of_stall(finder, own);
    if (!group)
        return NULL;
    struct ww_worst_stall found = ww_summarise_group(finder, group);
    WW_TRY(ww_find_recurrences(&answer->why->explainer, &found));
    bool is_among = group->adds_up;
    for (size_t i = 0; i < finder->sample.count; i++)
        is_among |= ww_same_window(ww_wait_window(&finder->sample.items[i]), ww_wait_window(own));
    for (size_t i = 0; is_among && i < finder->sample.count; i++)
        write_occurrence(answer, ww_wait_window(&finder->sample.items[i]), (int64_t)i);
    *all = is_among ? found : *all;
    return NULL;
}

/* A wait that was chosen by itself gets the sentence of a row, which says how often it happens. */
static struct ww_error *write_stall(struct ww_page_answer *answer)
{
    struct ww_explainer *explainer = &answer->why->explainer;
    const struct ww_stall_group *group = &answer->group;
    struct ww_window extent = ww_wait_window(&group->longest);
    struct ww_worst_stall alone = {.group = *group, .period = WW_NONE};
    struct ww_worst_stall all = alone;
    alone.group.counts_short = false;
    explainer->timeline.window = group->adds_up ? answer->asked.window : answer->page;
    ww_out_text(answer->out, ",\"occurrences\":[");
    WW_TRY(write_occurrences(answer, &all));
    ww_out_char(answer->out, ']');
    bool is_whole = ww_same_window(extent, answer->asked.window);
    all.group.longest = group->longest;
    explainer->timeline.window = answer->asked.window;
    WW_TRY(ww_explain_group(explainer, group, &answer->finding));
    answer->sentence = ww_say_finding(answer->account, &answer->finding,
                                      is_whole && !all.group.adds_up ? &all : &alone);
    write_wait(answer);
    write_lead(answer,
               group->adds_up ? "sum"
               : is_whole     ? "whole"
                              : "worst",
               ww_group_headline(group), all.group.adds_up ? all.group.count : all.alike);
    return NULL;
}

static bool is_deadlines_thread(const void *context, const struct ww_thread *thread)
{
    return thread->index == ((const struct ww_page_answer *)context)->deadline.thread;
}

static int by_start(const void *left, const void *right)
{
    return WW_COMPARE(((const struct ww_counted_work *)left)->extent.start,
                      ((const struct ww_counted_work *)right)->extent.start);
}

/* Writes the frames or start-ups that the list counts together with the answer's. Returns how many
 * they are, and whether the answer's is the slowest, for which the row speaks. */
static int64_t write_counted_work(const struct ww_page_answer *answer,
                                  struct ww_incidents *incidents, bool *is_slowest)
{
    const struct ww_counted_work *counted = incidents->counted_work.items;
    size_t own = 0;
    while (own < incidents->counted_work.count &&
           !ww_same_window(counted[own].extent, answer->deadline.extent))
        own++;
    if (own == incidents->counted_work.count)
        return 0;
    uint64_t cause = counted[own].cause;
    *is_slowest = true;
    for (size_t i = 0; i < own; i++)
        *is_slowest &= counted[i].cause != cause;
    WW_VEC_SORT(&incidents->counted_work, by_start);
    int64_t count = 0;
    for (size_t i = 0; i < incidents->counted_work.count; i++)
        if (counted[i].cause == cause)
            write_occurrence(answer, counted[i].extent, count++);
    return count;
}

static struct ww_error *write_deadline(struct ww_page_answer *answer)
{
    struct ww_explainer *explainer = &answer->why->explainer;
    struct ww_incidents incidents = {explainer, is_deadlines_thread, .context = answer};
    struct ww_work_story story;
    bool is_slowest = false;
    explainer->timeline.window = answer->page;
    struct ww_error *error = ww_add_deadline_rows(&incidents);
    ww_out_text(answer->out, ",\"occurrences\":[");
    int64_t count = write_counted_work(answer, &incidents, &is_slowest);
    ww_out_char(answer->out, ']');
    ww_incidents_deinit(&incidents);
    WW_TRY(error);
    explainer->account.steps = 0;
    WW_TRY(ww_explain_work(explainer, &answer->deadline, &story));
    answer->finding = story.finding;
    answer->sentence =
        ww_say_deadline(answer->timeline, &answer->deadline, &story, is_slowest ? count : 1);
    write_lead(answer, "whole", ww_window_length(answer->deadline.extent), count);
    struct ww_window life = ww_timeline_life(answer->timeline, answer->asked.thread);
    return story.finding.main
               ? NULL
               : ww_explain_time(explainer, answer->asked.thread,
                                 ww_window_cut(answer->asked.window, life.start, life.end),
                                 &answer->finding);
}

/* Explains the wait that was asked about, the worst stall in the window, or all the time there. */
static struct ww_error *write_window(struct ww_page_answer *answer)
{
    struct ww_explainer *explainer = &answer->why->explainer;
    uint32_t thread = answer->asked.thread;
    struct ww_window life = ww_timeline_life(answer->timeline, thread);
    struct ww_wait wait;
    WW_TRY(ww_find_stalls(&explainer->finder, thread));
    if (ww_why_finds_one_wait(answer->why, thread, &wait) ||
        (!explainer->finder.groups.count &&
         ww_wait_around(&explainer->waits, thread, life.start, &wait) && wait.end >= life.end))
        answer->group.longest = wait;
    else if (explainer->finder.groups.count)
        answer->group = ww_worst_of_stalls(&explainer->finder).group;
    if (answer->group.longest.thread)
        return write_stall(answer);
    WW_TRY(ww_explain_time(explainer, thread, life, &answer->finding));
    answer->sentence = ww_say_finding(answer->account, &answer->finding, NULL);
    ww_out_text(answer->out, ",\"occurrences\":[]");
    write_lead(answer, "whole", ww_window_length(answer->asked.window), 0);
    return NULL;
}

static bool is_asked_about(const void *context, const struct ww_work *work)
{
    const struct ww_page_answer *answer = context;
    return (work->late || work->is_startup) && work->thread &&
           ww_same_window(work->extent, answer->asked.window) &&
           (work->thread == answer->asked.thread || work->renderer == answer->asked.thread);
}

/* For a late frame or a start-up, `why` is asked about its main stage, as with --span. */
static struct ww_error *find_deadline(struct ww_page_answer *answer)
{
    struct ww_works works = {0};
    struct ww_error *error =
        ww_find_work(&answer->why->explainer.waits,
                     (struct ww_work_filter){true, is_asked_about, answer}, &works);
    /* A frame is listed for each layer that it drew, and the list has the first that is at fault.
     */
    for (size_t i = 0; i < works.count && !answer->deadline.at_fault; i++)
        answer->deadline = works.items[i];
    free(works.items);
    if (answer->deadline.name) {
        struct ww_work_stage stage = ww_main_stage(answer->timeline, &answer->deadline);
        answer->asked = stage.thread ? stage : answer->asked;
    }
    return error;
}

/* What `why --tid --time` does once it has the timeline, and then the JSON. */
static struct ww_error *write_answer(struct ww_page_answer *answer)
{
    struct ww_why *why = answer->why;
    WW_TRY(find_deadline(answer));
    uint32_t thread = answer->asked.thread;
    why->job->trace_options.window = why->explainer.timeline.window = answer->asked.window;
    if (ww_window_length(ww_timeline_life(answer->timeline, thread)) <= 0)
        return ww_error_new(WW_ERROR_USAGE, "the thread did not live at that time");
    WW_TRY(ww_why_attribute_thread(why, thread));
    WW_TRY(write_folded(why));
    ww_out_char(answer->out, '\f');
    WW_TRY(ww_why_write_text(why, &thread, 1));
    ww_out_printf(answer->out, "\f{\"asked\":{\"thread\":%u,", thread);
    ww_write_extent(answer->out, answer->asked.window, answer->page.start);
    ww_out_char(answer->out, '}');
    WW_TRY(answer->deadline.name ? write_deadline(answer) : write_window(answer));
    WW_TRY(ww_write_marks(answer));
    ww_out_char(answer->out, '}');
    return NULL;
}

struct ww_error *ww_write_answer(struct ww_why *why, uint32_t thread, struct ww_window window)
{
    struct ww_explainer *explainer = &why->explainer;
    struct ww_timeline *timeline = &explainer->timeline;
    const struct ww_stall_rule rule = explainer->finder.rule;
    struct ww_page_answer answer = {why,
                                    why->job->out,
                                    timeline,
                                    &explainer->account,
                                    timeline->window,
                                    .asked = {thread, window}};
    explainer->finder.rule.has_cpu = NULL;
    why->advice = NULL;
    explainer->account.steps = 0;
    struct ww_error *error = write_answer(&answer);
    timeline->window = answer.page;
    explainer->finder.rule = rule;
    return error;
}

/* What `why --request` does once it has the timeline. */
static struct ww_error *write_request(struct ww_page_answer *answer, struct ww_waterfall *waterfall,
                                      uint32_t number)
{
    struct ww_why *why = answer->why;
    WW_TRY(ww_why_take_request(why, number));
    WW_TRY(ww_waterfall_find(waterfall));
    if (!why->request.finding.main)
        return ww_error_new(WW_ERROR_INPUT, "the trace shows none of that request's time");
    WW_TRY(write_folded(why));
    ww_out_char(answer->out, '\f');
    WW_TRY(ww_why_write_request(why));
    answer->finding = why->request.finding;
    answer->sentence = ww_why_say_request(why);
    answer->waterfall = waterfall;
    ww_out_text(answer->out, "\f{\"occurrences\":[]");
    write_lead(answer, "whole", ww_window_length(answer->account->window), 0);
    WW_TRY(ww_waterfall_write(waterfall));
    WW_TRY(ww_write_marks(answer));
    ww_out_char(answer->out, '}');
    return NULL;
}

struct ww_error *ww_write_request_answer(struct ww_why *why, uint32_t number)
{
    struct ww_explainer *explainer = &why->explainer;
    struct ww_timeline *timeline = &explainer->timeline;
    const struct ww_window page = timeline->window;
    const struct ww_stall_rule rule = explainer->finder.rule;
    struct ww_page_answer answer = {why, why->job->out, timeline, &explainer->account,
                                    .page = page};
    struct ww_waterfall waterfall = {.why = why, .origin = page.start};
    /* As for the command that the page shows, which has no window, and no --min of the default. */
    explainer->finder.rule.has_cpu = NULL;
    explainer->finder.rule.is_chosen = rule.shortest != WW_DEFAULT_SHORTEST_STALL;
    timeline->window = (struct ww_window){timeline->facts.start, timeline->facts.end};
    explainer->account.steps = 0;
    struct ww_error *error = write_request(&answer, &waterfall, number);
    timeline->window = page;
    explainer->finder.rule = rule;
    why->request = (struct ww_request_finding){0};
    ww_waterfall_deinit(&waterfall);
    return error;
}
