/* `why --request`: one request, through all the services that it reached. */
#include "explain/role/requests.h"
#include "report/why/why.h"

#include <inttypes.h>

struct ww_error *ww_why_take_request(struct ww_why *why, uint32_t number)
{
    const struct ww_job *job = why->job;
    struct ww_request *request = &why->request.first;
    if (!ww_request_of_turn(&why->explainer.waits, number, request))
        return ww_error_new(WW_ERROR_USAGE,
                            "there is no request %" PRIu32 "%s; `whywait requests --each` lists "
                            "their numbers",
                            number,
                            job->trace_options.window.start || job->trace_options.window.end
                                ? " in the window"
                                : "");
    if (!request->thread || ww_window_length(request->extent) <= 0)
        return ww_error_new(WW_ERROR_INPUT, "the trace shows no thread at work on that request");
    return NULL;
}

struct ww_error *ww_why_find_request(struct ww_why *why)
{
    struct ww_job *job = why->job;
    int64_t number = 0;
    WW_TRY(ww_job_integer(job, "request", 1, WW_MOST_TURNS, &number));
    if (ww_job_option(job, "span") || ww_choice_names_threads(&job->choice))
        return ww_error_new(WW_ERROR_USAGE,
                            "--request says what to explain; leave out --span and the threads");
    WW_TRY(ww_job_load_explainer(job, &why->explainer));
    WW_TRY(ww_job_require_requests(job, &why->explainer.timeline));
    WW_TRY(ww_why_take_request(why, (uint32_t)number));
    return WW_VEC_PUSH(&why->subjects, why->request.first.thread) ? NULL : ww_error_no_memory();
}

struct ww_error *ww_why_attribute_request(struct ww_why *why)
{
    uint32_t number = why->request.first.number;
    return ww_explain_requests(&why->explainer, &number, 1, &why->request);
}

int64_t ww_why_queued_ns(const struct ww_request_finding *found)
{
    return WW_MAX(found->queued_ns, found->first.queued_ns);
}

static bool is_long_poll(struct ww_why *why)
{
    const struct ww_request *request = &why->request.first;
    return ww_window_length(request->extent) >= ww_slow_request_ns(&why->explainer.finder.rule) &&
           ww_fate_of(&why->explainer.waits, request->number) == WW_FATE_PARKED;
}

struct ww_sentence ww_why_say_request(struct ww_why *why)
{
    struct ww_request_finding found = why->request;
    struct ww_sentence sentence = {0};
    found.is_queued = false; /* the heading has those figures */
    ww_sentence_add(&sentence, "%s%s", is_long_poll(why) ? "A long poll: " : "",
                    ww_say_requests(&why->explainer.account, &found).text);
    return sentence;
}

struct ww_error *ww_why_write_request(struct ww_why *why)
{
    const struct ww_job *job = why->job;
    const struct ww_timeline *timeline = &why->explainer.timeline;
    const struct ww_account *account = &why->explainer.account;
    struct ww_request_finding found = why->request;
    const struct ww_request *request = &found.first;
    struct ww_endpoint endpoint = ww_endpoint_of(timeline, request);
    int64_t ns = ww_window_length(request->extent);
    uint32_t calls = ww_count_calls(&why->explainer.waits, request->number);
    uint32_t guesses = ww_count_guessed_calls(&why->explainer.waits, request->number);
    ww_out_printf(job->out, "%s%s, request %" PRIu32 ": %s%s from %s%s\n",
                  ww_job_color(job, "\033[1m"), ww_say_endpoint(timeline, &endpoint).text,
                  request->number, request->is_open ? "still open after " : "",
                  ww_say_duration(ns).text, ww_say_time(request->extent.start).text,
                  ww_job_color(job, "\033[0m"));
    ww_out_printf(job->out, "  queued %s", ww_say_duration(ww_why_queued_ns(&found)).text);
    if (ww_why_queued_ns(&found) - request->queued_ns > ns / 100)
        ww_out_printf(job->out, " (%s before it was read)",
                      ww_say_duration(request->queued_ns).text);
    ww_out_printf(job->out, ", served %s by %s, %s call%s",
                  ww_say_duration(ns - ww_why_queued_ns(&found)).text,
                  ww_say_thread_fully(timeline, request->thread, request->extent.end).text,
                  ww_say_count(calls).text, calls == 1 ? "" : "s");
    if (guesses)
        ww_out_printf(job->out, " (%s inferred)", ww_say_count(guesses).text);
    ww_out_printf(job->out, "%s\n",
                  ww_timeline_turn(timeline, request->number)->flags & WW_TURN_OVERLAPS
                      ? " (inferred, as requests overlap)"
                      : "");
    if (!found.finding.main)
        return NULL;
    ww_out_printf(job->out, "\n%s\n", ww_why_say_request(why).text);
    WW_TRY(ww_why_write_tree(why, &why->request.finding, ns));
    const char *advice = ww_advise_on_requests(account, &found);
    if (advice && !is_long_poll(why) && ns >= ww_slow_request_ns(&why->explainer.finder.rule))
        ww_out_printf(job->out, "  What usually helps: %s.\n", advice);
    ww_write_doubt(job->out, timeline, ns, account->inferred_ns, account->unknown_ns);
    return NULL;
}

void ww_why_write_request_keys(struct ww_why *why)
{
    const struct ww_timeline *timeline = &why->explainer.timeline;
    const struct ww_request *request = &why->request.first;
    struct ww_endpoint endpoint = ww_endpoint_of(timeline, request);
    struct ww_table *table = &why->job->table;
    ww_table_key(table, "request", ww_integer(request->number));
    ww_table_key(table, "port", ww_integer_if(endpoint.port, endpoint.port));
    ww_table_key(table, "label", ww_string(ww_timeline_text(timeline, endpoint.label)));
    ww_table_key(table, "queued_ns", ww_integer(request->queued_ns));
    ww_table_key(table, "calls",
                 ww_integer(ww_count_calls(&why->explainer.waits, request->number)));
    ww_table_key(table, "inferred_calls",
                 ww_integer(ww_count_guessed_calls(&why->explainer.waits, request->number)));
}
