/* Services, and where the time of their requests went. */
#include "explain/role/helpers.h"
#include "explain/wording/rows.h"
#include "explain/wording/sentence_parts.h"

struct ww_words ww_say_service(const struct ww_timeline *timeline,
                               const struct ww_endpoint *endpoint)
{
    const char *process = ww_process_name(&timeline->tables->names, endpoint->process);
    const char *path = ww_timeline_text(timeline, endpoint->path);
    struct ww_sentence name = {0};
    if (process)
        ww_sentence_add(&name, "%.40s ", ww_say_process(process).text);
    if (endpoint->port)
        ww_sentence_add(&name, ":%u", endpoint->port);
    else
        ww_sentence_add(&name, "%.48s", path ? ww_say_process(path).text : "socket");
    ww_sentence_add(&name, "%s", ww_say_container(timeline, endpoint->cgroup).text);
    return ww_say_name(name.text);
}

struct ww_sentence ww_say_endpoint(const struct ww_timeline *timeline,
                                   const struct ww_endpoint *endpoint)
{
    struct ww_sentence name = {0};
    ww_sentence_add(&name, "%s%s%s", ww_say_service(timeline, endpoint).text,
                    endpoint->label ? " " : "",
                    endpoint->label ? ww_say_label(timeline, endpoint->label).text : "");
    return name;
}

/* "901 calls to postgres a request (N+1), from article_title: ..." */
static void add_repeated_calls(struct ww_sentence *sentence, const struct ww_timeline *timeline,
                               const struct ww_request_finding *found)
{
    const struct ww_turn *call = ww_timeline_turn(timeline, found->repeated_call);
    const struct ww_turn *served = ww_timeline_turn(timeline, call->peer);
    ww_sentence_add(sentence, "%s calls to %s a request (N+1)",
                    ww_say_count(found->repeated_calls).text,
                    served && served->reader
                        ? ww_say_pool(timeline, served->reader).text
                        : ww_say_object(timeline, ww_turn_connection(timeline, call)->object).text);
    if (found->code)
        ww_sentence_add(sentence, ", from %s", ww_say_function(timeline, found->code).text);
    if (found->caller)
        ww_sentence_add(sentence, " in %s", ww_say_function(timeline, found->caller).text);
    if (call->label)
        ww_sentence_add(sentence, ": %s", ww_say_label(timeline, call->label).text);
    if (found->repeats_are_guessed)
        ww_sentence_add(sentence, " (inferred)");
}

struct ww_sentence ww_say_requests(const struct ww_account *account,
                                   const struct ww_request_finding *found)
{
    struct ww_sentence sentence = {0};
    if (!found->finding.main)
        return sentence;
    int64_t total = ww_account_total(account);
    if (found->repeated_calls) {
        add_repeated_calls(&sentence, ww_account_timeline(account), found);
        return sentence;
    }
    if (found->is_queued)
        ww_sentence_add(&sentence, "queued %s, served in %s: ",
                        ww_say_duration(found->queued_ns / found->count).text,
                        ww_say_duration((total - found->queued_ns) / found->count).text);
    ww_sentence_add(&sentence, "%s", ww_say_finding(account, &found->finding, NULL).text);
    return sentence;
}

void ww_add_endpoint_figures(struct ww_sentence *sentence, const struct ww_endpoint *endpoint,
                             const struct ww_request_finding *found)
{
    ww_sentence_add(sentence, "; %s of %s slow", ww_say_count(endpoint->slow_count).text,
                    ww_say_count(endpoint->times.count + endpoint->open_count).text);
    /* Without labels, a few slow requests and the many that queue behind them are one endpoint. */
    if (!found->is_queued && found->finding.verdict != WW_VERDICT_CONTENTION &&
        endpoint->slow_queued_count > endpoint->slow_count / 2)
        ww_sentence_add(sentence, " (%s mostly queued)",
                        ww_say_count(endpoint->slow_queued_count).text);
    if (endpoint->times.count > 1)
        ww_sentence_add(sentence, ", p50 %s",
                        ww_say_duration(ww_histogram_percentile(&endpoint->times, 50)).text);
    if (endpoint->overlaps)
        ww_sentence_add(sentence, " (inferred, as requests overlap)");
}

const char *ww_advise_on_requests(const struct ww_account *account,
                                  const struct ww_request_finding *found)
{
    const struct ww_charge *main = found->finding.main;
    if (found->repeated_calls)
        return "make fewer calls: fetch these in one, or pipeline them";
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_link *last = &account->links.items[main->link];
    if (found->finding.verdict != WW_VERDICT_CONTENTION && ww_leads_to_helper(account, last) &&
        ww_was_busy_before(timeline, last->thread, last->wait.start))
        return ww_is_in_libuv_pool(timeline, last->thread)
                   ? "raise UV_THREADPOOL_SIZE, or run fewer of those jobs at once"
                   : "enlarge that pool of threads, or give the long jobs one of their own";
    enum ww_queue queue = WW_NOT_QUEUED;
    for (uint32_t link = main->link; link; link = account->links.items[link].parent)
        queue = account->links.items[link].queue ? account->links.items[link].queue : queue;
    if (found->finding.verdict != WW_VERDICT_CHAIN || !queue ||
        found->queued_ns < ww_account_total(account) / 2 ||
        ww_ends_at_interpreters_lock(account, main)) /* which more workers would wait for too */
        return ww_advise_on_finding(account, &found->finding, NULL);
    return queue == WW_QUEUED_FOR_LOOP ? "move that work off the event loop"
           : queue == WW_QUEUED_FOR_WORKER
               ? "add workers, or give the slow requests workers of their own"
               : "enlarge that pool or limit, or hold it for less time";
}

struct ww_error *ww_tell_endpoint(struct ww_explainer *explainer,
                                  const struct ww_endpoint *endpoint, struct ww_sentence *sentence)
{
    struct ww_request_finding found;
    WW_TRY(ww_explain_slowest(explainer, endpoint, &found));
    *sentence = (struct ww_sentence){0};
    if (!endpoint->slow_count && (endpoint->parked_count || !found.finding.main)) {
        ww_sentence_add(sentence,
                        endpoint->parked_count
                            ? "long polls: the server rested until it had something to say"
                            : "no thread was seen at work on them");
        return NULL;
    }
    int64_t median = endpoint->times.count ? ww_histogram_percentile(&endpoint->times, 50) : 0;
    bool has_tail = median && ww_window_length(found.first.extent) >= 2 * median;
    struct ww_sentence slowest = ww_say_requests(&explainer->account, &found);
    ww_sentence_add(sentence, "%s%.700s", has_tail ? "the slowest: " : "", slowest.text);
    if (endpoint->overlaps)
        ww_sentence_add(sentence, " (inferred, as requests overlap)");
    if (!has_tail || !endpoint->slow_count)
        return NULL;
    WW_TRY(ww_explain_usual(explainer, endpoint, &found));
    struct ww_sentence usual = ww_say_requests(&explainer->account, &found);
    if (found.finding.main)
        ww_sentence_add(sentence, ". The usual: %s",
                        strcmp(usual.text, slowest.text) ? usual.text : "the same, for less long");
    return NULL;
}
