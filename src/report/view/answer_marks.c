/* What an answer draws over the tracks: the wake-ups, the threads to pin, and the cause. */
#include "report/view/answer_parts.h"

#include <ctype.h>

static void pin(struct ww_page_answer *answer, uint32_t thread)
{
    for (size_t i = 0; i < answer->pinned_count; i++)
        if (answer->pinned[i] == thread)
            return;
    answer->pinned[answer->pinned_count++] = thread;
}

/* Writes the wake-ups from the subject towards the cause, and pins their threads. */
static void write_chain(struct ww_page_answer *answer)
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
        if (i > WW_CHAIN_ENDS && i + WW_CHAIN_ENDS < length)
            continue;
        pin(answer, link->thread);
        if (link->wait.open || link->queue || link->is_handover) /* nobody has woken it */
            continue;
        ww_out_printf(answer->out, "%s{\"time\":%" PRId64 ",\"from\":%u,\"to\":%u}", comma,
                      link->wait.end - answer->page.start, link->thread,
                      links[link->parent].thread);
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
static void pin_named(struct ww_page_answer *answer)
{
    enum { SEARCHED = 200 };
    const struct ww_account *account = answer->account;
    size_t room = answer->pinned_count + WW_MOST_NAMED;
    for (size_t i = 0; i < WW_MIN(account->charges.count, SEARCHED) && answer->pinned_count < room;
         i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        if (charge->by && charge->cause == answer->finding.main->cause &&
            (has_word(answer->sentence.text, ww_say_thread(answer->timeline, charge->by).text) ||
             has_word(answer->sentence.text, ww_say_pool(answer->timeline, charge->by).text)))
            pin(answer, charge->by);
    }
}

static void pin_tiers(struct ww_page_answer *answer, const struct ww_waterfall *waterfall)
{
    for (size_t i = 0;
         i < waterfall->tiers.count && answer->pinned_count < WW_LENGTH(answer->pinned); i++)
        if (waterfall->tiers.items[i].longest.thread)
            pin(answer, waterfall->tiers.items[i].longest.thread);
}

/* The times at which the culprit did what the finding says. */
struct cause_parts {
    const struct ww_account *account;
    uint32_t thread;
    uint8_t cause;
    WW_VEC(struct ww_window) windows;
    bool failed;
};

static uint8_t cause_of(const struct ww_charge *charge)
{
    return charge->state == WW_INTERRUPTED ? WW_CAUSE_RUNNING : charge->cause;
}

static void take_part(void *context, const struct ww_charge *part, struct ww_window window)
{
    struct cause_parts *parts = context;
    if (cause_of(part) == parts->cause && ww_charge_thread(parts->account, part) == parts->thread)
        parts->failed |= !WW_VEC_PUSH(&parts->windows, window);
}

/* A charge keeps only its longest part, so the walk is made once more. */
static struct ww_error *find_parts(const struct ww_page_answer *answer, struct cause_parts *parts)
{
    struct ww_explainer *explainer = &answer->why->explainer;
    struct ww_account *account = &explainer->account;
    struct ww_window window = account->window;
    account->steps = 0;
    account->on_part = take_part;
    account->context = parts;
    struct ww_error *error = answer->waterfall ? ww_why_attribute_request(answer->why)
                             : answer->group.longest.thread
                                 ? ww_attribute_sample(account, explainer->finder.sample.items,
                                                       explainer->finder.sample.count)
                                 : ww_attribute_time(account, answer->asked.thread, window);
    account->on_part = NULL;
    account->context = NULL;
    WW_VEC_SORT(&parts->windows, ww_by_window_start);
    return error || !parts->failed ? error : ww_error_no_memory();
}

/* Parts are joined over gaps that would be too narrow to see. */
static void write_parts(const struct ww_page_answer *answer, const struct cause_parts *parts)
{
    enum { MOST_PARTS = 200 };
    const struct ww_window *windows = parts->windows.items;
    int64_t gap = ww_window_length(answer->account->window) / MOST_PARTS;
    for (size_t i = 0; i < parts->windows.count;) {
        struct ww_window joined = windows[i];
        ww_out_text(answer->out, i ? ",{" : "{");
        for (; i < parts->windows.count && windows[i].start - joined.end <= gap; i++)
            joined.end = WW_MAX(joined.end, windows[i].end);
        ww_write_extent(answer->out, joined, answer->page.start);
        ww_out_char(answer->out, '}');
    }
}

static struct ww_error *write_cause(const struct ww_page_answer *answer)
{
    const struct ww_charge *main = answer->finding.main;
    struct cause_parts parts = {answer->account, ww_charge_thread(answer->account, main),
                                .cause = cause_of(main)};
    bool is_about_cpu = main->cpu != WW_NO_CPU && ww_state_in(main->state, WW_QUEUED_STATES);
    ww_out_printf(answer->out, ",\"cause\":{\"thread\":%u,\"cpu\":%d,\"parts\":[", parts.thread,
                  is_about_cpu ? main->cpu : WW_NONE);
    bool has_repeated_calls = answer->waterfall && answer->why->request.repeated_calls;
    struct ww_error *error = has_repeated_calls ? NULL : find_parts(answer, &parts);
    write_parts(answer, &parts);
    ww_out_text(answer->out, "]}");
    free(parts.windows.items);
    return error;
}

struct ww_error *ww_write_marks(struct ww_page_answer *answer)
{
    write_chain(answer);
    pin_named(answer);
    if (answer->waterfall)
        pin_tiers(answer, answer->waterfall);
    ww_out_text(answer->out, ",\"pinned\":[");
    for (size_t i = 0; i < answer->pinned_count; i++)
        ww_out_printf(answer->out, "%s%u", i ? "," : "", answer->pinned[i]);
    ww_out_char(answer->out, ']');
    return write_cause(answer);
}
