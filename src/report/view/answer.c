#include "report/view/answer.h"

#include "report/view/waterfall.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    CHAIN_ENDS = 6, /* of a long chain, so many threads are pinned at each end */
    MOST_NAMED = 6, /* further threads that are pinned because the sentence names them */
    MOST_OCCURRENCES = 20000,
    MOST_FOLDED_LINKS = 20000, /* in all lines of the flame graph, which has the longest charges */
};

struct answer {
    struct ww_why *why;
    struct ww_out *out;
    const struct ww_timeline *timeline;
    const struct ww_account *account;
    int64_t origin;
    struct ww_stall_group group; /* the stall that leads the text; of length 0 if there is none */
    struct ww_finding finding;
    struct ww_sentence sentence;
    uint32_t pinned[2 * CHAIN_ENDS + 1 + MOST_NAMED];
    size_t pinned_count;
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

static void write_extent(struct ww_out *out, struct ww_window window, int64_t origin)
{
    ww_out_printf(out, "\"start\":%" PRId64 ",\"end\":%" PRId64, window.start - origin,
                  window.end - origin);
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
    if (!ww_wait_around(&explainer->waits, thread, time, &wait)) {
        ww_out_text(out, "null");
        return NULL;
    }
    explainer->account.steps = 0;
    WW_TRY(ww_explain_wait(explainer, &wait, &finding));
    ww_out_char(out, '{');
    write_extent(out, ww_wait_window(&wait), explainer->timeline.window.start);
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

static void write_stack(const struct answer *answer, const char *key, ww_stack stack)
{
    const struct ww_tables *tables = answer->timeline->tables;
    ww_out_printf(answer->out, ",\"%s\":[", key);
    for (size_t level = 0; level < ww_stack_depth(&tables->stacks, stack); level++) {
        ww_out_text(answer->out, level ? "," : "");
        ww_write_frame(answer->out, &tables->names, ww_stack_frame(&tables->stacks, stack, level));
    }
    ww_out_char(answer->out, ']');
}

static void write_wait(const struct answer *answer)
{
    const struct ww_wait *wait = &answer->group.longest;
    const struct ww_wait_detail *detail = ww_wait_detail(answer->timeline, wait);
    struct ww_wait_texts texts = ww_describe_wait(&answer->why->explainer.waits, wait);
    ww_out_text(answer->out, ",\"wait\":{");
    write_extent(answer->out, ww_wait_window(wait), answer->origin);
    write_member(answer->out, "call", texts.call);
    write_member(answer->out, "object", texts.object);
    write_member(answer->out, "code", texts.code);
    write_member(answer->out, "span", texts.span);
    write_stack(answer, "stack", detail->site.stack);
    write_stack(answer, "wakerStack", detail->waker_stack);
    ww_out_char(answer->out, '}');
}

static void write_cause(const struct answer *answer)
{
    const struct ww_charge *main = answer->finding.main;
    uint32_t thread = ww_charge_thread(answer->account, main);
    const struct ww_thread_track *track = &answer->timeline->tracks.items[thread];
    /* Interrupts cut a charge into parts, so the whole interval around the longest is marked. */
    struct ww_window marked = {main->longest_start, main->longest_start + main->longest};
    struct ww_index_range range = ww_track_range(track, marked);
    if (range.after == range.first + 1)
        marked = ww_track_within(track, range.first, answer->account->window);
    bool is_about_cpu = main->cpu != WW_NO_CPU && ww_state_in(main->state, WW_QUEUED_STATES);
    ww_out_printf(answer->out, ",\"cause\":{\"thread\":%u,\"cpu\":%d,", thread,
                  is_about_cpu ? main->cpu : WW_NONE);
    write_extent(answer->out, marked, answer->origin);
    ww_out_char(answer->out, '}');
}

static void pin(struct answer *answer, uint32_t thread)
{
    for (size_t i = 0; i < answer->pinned_count; i++)
        if (answer->pinned[i] == thread)
            return;
    answer->pinned[answer->pinned_count++] = thread;
}

/* Writes the wake-ups from the subject towards the cause, and pins their threads. */
static void write_chain(struct answer *answer)
{
    const struct ww_link *links = answer->account->links.items;
    uint32_t last = answer->finding.main->link;
    int64_t *chain = ww_account_chain(answer->account, last);
    size_t length = links[last].length;
    for (size_t i = length; i--; last = links[last].parent)
        chain[i] = last;
    pin(answer, links->thread);
    ww_out_text(answer->out, ",\"wakes\":[");
    const char *comma = "";
    for (size_t i = 1; i < length; i++) {
        const struct ww_link *link = &links[chain[i]];
        if (i > CHAIN_ENDS && i + CHAIN_ENDS < length)
            continue;
        pin(answer, link->thread);
        if (link->wait.open || link->queue || link->is_handover) /* nobody has woken it */
            continue;
        ww_out_printf(answer->out, "%s{\"time\":%" PRId64 ",\"from\":%u,\"to\":%u}", comma,
                      link->wait.end - answer->origin, link->thread, links[link->parent].thread);
        comma = ",";
    }
    ww_out_char(answer->out, ']');
}

static bool is_in_word(char character)
{
    return isalnum((unsigned char)character) || character == '-' || character == '_';
}

static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; *word && (at = strstr(at, word)); at++)
        if ((at == text || !is_in_word(at[-1])) && !is_in_word(at[strlen(word)]))
            return true;
    return false;
}

/* Pins those who were in the way and whom the sentence names, by themselves or by their pool. */
static void pin_named(struct answer *answer)
{
    enum { SEARCHED = 200 };
    const struct ww_account *account = answer->account;
    size_t room = answer->pinned_count + MOST_NAMED;
    for (size_t i = 0; i < WW_MIN(account->charges.count, SEARCHED) && answer->pinned_count < room;
         i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        if (charge->by && charge->cause == answer->finding.main->cause &&
            (has_word(answer->sentence.text, ww_say_thread(answer->timeline, charge->by).text) ||
             has_word(answer->sentence.text, ww_say_pool(answer->timeline, charge->by).text)))
            pin(answer, charge->by);
    }
}

static void write_pinned(const struct answer *answer)
{
    ww_out_text(answer->out, ",\"pinned\":[");
    for (size_t i = 0; i < answer->pinned_count; i++)
        ww_out_printf(answer->out, "%s%u", i ? "," : "", answer->pinned[i]);
    ww_out_char(answer->out, ']');
}

/* Explains the worst stall in the timeline's window, or else all of the thread's time there. */
static struct ww_error *write_marks(struct answer *answer, uint32_t thread)
{
    struct ww_explainer *explainer = &answer->why->explainer;
    struct ww_window window = ww_timeline_life(answer->timeline, thread);
    struct ww_wait wait;
    WW_TRY(ww_find_stalls(&explainer->finder, thread));
    if (explainer->finder.groups.count)
        answer->group = ww_worst_of_stalls(&explainer->finder).group;
    else if (ww_wait_around(&explainer->waits, thread, window.start, &wait) &&
             wait.end >= window.end)
        answer->group.longest = wait;
    if (answer->group.longest.thread) {
        WW_TRY(ww_explain_group(explainer, &answer->group, &answer->finding));
        write_wait(answer);
    } else {
        WW_TRY(ww_explain_time(explainer, thread, window, &answer->finding));
    }
    answer->sentence = ww_say_finding(answer->account, &answer->finding, NULL);
    write_member(answer->out, "sentence", answer->sentence.text);
    write_cause(answer);
    write_chain(answer);
    pin_named(answer);
    write_pinned(answer);
    return NULL;
}

/* The thread's stalls at the same site, in all of the page's window. */
static struct ww_error *write_occurrences(const struct answer *answer, uint32_t thread)
{
    struct ww_stall_finder *finder = &answer->why->explainer.finder;
    const struct ww_stall_group *group = NULL;
    if (answer->group.longest.thread) {
        WW_TRY(ww_find_stalls(finder, thread));
        group = ww_group_of_stall(finder, &answer->group.longest);
    }
    WW_TRY(group ? ww_sample_group(finder, group) : NULL);
    bool sampled = group && group->adds_up;
    const struct ww_wait *waits = sampled ? finder->sample.items : finder->stalls.items;
    size_t count = sampled ? finder->sample.count : finder->stalls.count;
    size_t found = 0;
    ww_out_text(answer->out, ",\"occurrences\":[");
    for (size_t i = 0; group && i < count; i++) {
        if (ww_stall_group_key(finder->waits, &waits[i]) != group->key ||
            found++ >= MOST_OCCURRENCES)
            continue;
        ww_out_text(answer->out, found > 1 ? ",{" : "{");
        write_extent(answer->out, ww_wait_window(&waits[i]), answer->origin);
        ww_out_char(answer->out, '}');
    }
    ww_out_printf(answer->out, "],\"occurrenceCount\":%" PRId64,
                  sampled ? group->count : (int64_t)found);
    return NULL;
}

/* Ends the text, and begins the JSON. */
static void write_rule(const struct answer *answer)
{
    const struct ww_stall_rule *rule = &answer->why->explainer.finder.rule;
    ww_out_printf(answer->out, "\f{\"shortest\":%" PRId64 ",\"everyWait\":%s", rule->shortest,
                  rule->every_wait ? "true" : "false");
}

/* What `why --tid --time` does once it has the timeline. */
static struct ww_error *write_in_window(struct answer *answer, uint32_t thread)
{
    struct ww_why *why = answer->why;
    struct ww_window life = ww_timeline_life(answer->timeline, thread);
    if (ww_window_length(life) <= 0)
        return ww_error_new(WW_ERROR_USAGE, "the thread did not live at that time");
    WW_TRY(ww_attribute_time(&why->explainer.account, thread, life));
    WW_TRY(write_folded(why));
    ww_out_char(answer->out, '\f');
    WW_TRY(ww_why_write_text(why, &thread, 1));
    write_rule(answer);
    return write_marks(answer, thread);
}

struct ww_error *ww_write_answer(struct ww_why *why, uint32_t thread, struct ww_window window)
{
    struct ww_explainer *explainer = &why->explainer;
    struct ww_timeline *timeline = &explainer->timeline;
    const struct ww_window page = timeline->window;
    const struct ww_stall_rule rule = explainer->finder.rule;
    struct answer answer = {why, why->job->out, timeline, &explainer->account,
                            .origin = page.start};
    struct ww_wait wait;
    explainer->finder.rule.has_cpu = NULL;
    /* A wait that is asked about is drawn as a tree, however short or idle it is. */
    if (ww_wait_around(&explainer->waits, thread, window.start, &wait) &&
        wait.start == window.start && wait.end == window.end) {
        explainer->finder.rule.shortest = WW_MIN(rule.shortest, ww_window_length(window));
        explainer->finder.rule.every_wait |= !ww_kind_holds_up(wait.kind) && wait.last > wait.first;
    }
    why->advice = NULL;
    explainer->account.steps = 0;
    why->job->trace_options.window = timeline->window = window;
    struct ww_error *error = write_in_window(&answer, thread);
    timeline->window = page;
    explainer->finder.rule = rule;
    WW_TRY(error);
    WW_TRY(write_occurrences(&answer, thread));
    ww_out_char(answer.out, '}');
    return NULL;
}

/* What `why --request` does once it has the timeline. */
static struct ww_error *write_request(struct answer *answer, struct ww_waterfall *waterfall,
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
    write_rule(answer);
    answer->finding = why->request.finding;
    answer->sentence = ww_why_say_request(why);
    write_member(answer->out, "sentence", answer->sentence.text);
    write_cause(answer);
    write_chain(answer);
    pin_named(answer);
    for (size_t i = 0;
         i < waterfall->tiers.count && answer->pinned_count < WW_LENGTH(answer->pinned); i++)
        if (waterfall->tiers.items[i].longest.thread)
            pin(answer, waterfall->tiers.items[i].longest.thread);
    write_pinned(answer);
    WW_TRY(ww_waterfall_write(waterfall));
    ww_out_text(answer->out, ",\"occurrences\":[],\"occurrenceCount\":0}");
    return NULL;
}

struct ww_error *ww_write_request_answer(struct ww_why *why, uint32_t number)
{
    struct ww_explainer *explainer = &why->explainer;
    struct ww_timeline *timeline = &explainer->timeline;
    const struct ww_window page = timeline->window;
    const struct ww_stall_rule rule = explainer->finder.rule;
    struct answer answer = {why, why->job->out, timeline, &explainer->account,
                            .origin = page.start};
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
