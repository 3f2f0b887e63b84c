/* Measures the requests of a port or a label against a budget. Each service gets a reading. */
#include "explain/role/requests.h"
#include "report/check/check.h"

#include <math.h>

struct timed_request {
    uint64_t place; /* its port, or its socket's path */
    int64_t ns;
    uint32_t number;
    bool is_in_doubt; /* unanswered at a resting server: a hang, or a long poll */
};

struct timed_requests {
    struct timed_request *items;
    size_t count, capacity;
};

static int by_place_and_slowest_first(const void *left, const void *right)
{
    const struct timed_request *a = left;
    const struct timed_request *b = right;
    if (a->place != b->place)
        return WW_COMPARE(a->place, b->place);
    return a->ns != b->ns ? WW_COMPARE(b->ns, a->ns) : WW_COMPARE(a->number, b->number);
}

static bool gather(struct ww_check *check, const struct ww_budget *budget,
                   struct timed_requests *all)
{
    const struct ww_timeline *timeline = &check->explainer.timeline;
    struct ww_waits *waits = &check->explainer.waits;
    struct ww_endpoints chosen = ww_job_endpoints(check->job, &check->explainer);
    for (uint32_t number = 1; number < timeline->turn_indices.count; number++) {
        const struct ww_turn *turn = ww_timeline_turn(timeline, number);
        struct ww_request request;
        if ((budget->port && ww_turn_connection(timeline, turn)->port != budget->port) ||
            (budget->label &&
             !ww_name_matches(budget->label, ww_timeline_text(timeline, turn->label))) ||
            !ww_request_of_turn(waits, number, &request) || !ww_endpoints_want(&chosen, &request))
            continue;
        int64_t ns = ww_window_length(request.extent);
        enum ww_fate fate = request.is_open || ns >= WW_DEFAULT_SLOW_REQUEST
                                ? ww_fate_of(waits, number)
                                : WW_FATE_SERVED;
        if (fate == WW_FATE_PARKED || (request.is_open && !ww_budget_breaks(budget, ns)))
            continue;
        struct ww_endpoint endpoint = ww_endpoint_of(timeline, &request);
        if (!WW_VEC_PUSH(all, (struct timed_request){(uint64_t)endpoint.path << 16 | endpoint.port,
                                                     ns, number, fate != WW_FATE_SERVED}))
            return false;
    }
    return true;
}

/* The exact nearest-rank percentile of requests that come slowest first, or WW_NONE. */
static int64_t percentile_of(const struct timed_request *requests, size_t count, double percent,
                             bool with_doubtful)
{
    int64_t counted = 0;
    for (size_t i = 0; i < count; i++)
        counted += with_doubtful || !requests[i].is_in_doubt;
    int64_t slower = counted - WW_MAX((int64_t)ceil(percent * (double)counted / 100 - 1e-9), 1);
    for (size_t i = 0; i < count; i++)
        if ((with_doubtful || !requests[i].is_in_doubt) && !slower--)
            return requests[i].ns;
    return WW_NONE;
}

static struct ww_reading read_service(struct ww_check *check, const struct ww_budget *budget,
                                      const struct timed_request *requests, size_t count)
{
    double percent = budget->quantity == WW_QUANTITY_MAX ? 100 : budget->percentile;
    struct ww_reading reading = {.value = percentile_of(requests, count, percent, false),
                                 .worst_case = percentile_of(requests, count, percent, true)};
    struct ww_request_sample *slowest = &reading.slowest;
    reading.outcome = ww_budget_breaks(budget, reading.value)        ? WW_BROKEN
                      : ww_budget_breaks(budget, reading.worst_case) ? WW_IN_DOUBT
                                                                     : WW_KEPT;
    for (size_t i = 0; i < count; i++) {
        if (requests[i].is_in_doubt)
            continue;
        bool is_over = ww_budget_breaks(budget, requests[i].ns);
        reading.request_count++;
        reading.over_count += is_over;
        if (is_over && slowest->count < WW_EXPLAINED_REQUESTS)
            slowest->numbers[slowest->count++] = requests[i].number;
    }
    ww_request_of_turn(&check->explainer.waits,
                       slowest->count ? *slowest->numbers : requests->number, &reading.request);
    reading.thread = reading.request.thread;
    reading.longest = reading.request.extent;
    if (reading.thread)
        reading.stall = ww_wait_of_request(&check->explainer.timeline, &reading.request);
    return reading;
}

struct ww_error *ww_check_measure_requests(struct ww_check *check, const struct ww_budget *budget)
{
    struct timed_requests all = {0};
    bool ok = gather(check, budget, &all);
    WW_VEC_SORT(&all, by_place_and_slowest_first);
    for (size_t first = 0, after = 0; ok && first < all.count; first = after) {
        while (after < all.count && all.items[after].place == all.items[first].place)
            after++;
        ok = WW_VEC_PUSH(&check->readings,
                         read_service(check, budget, all.items + first, after - first));
    }
    free(all.items);
    return ok ? NULL : ww_error_no_memory();
}

struct ww_error *ww_check_say_requests(struct ww_check *check, const struct ww_reading *reading,
                                       struct ww_finding *finding, struct ww_sentence *sentence)
{
    const struct ww_timeline *timeline = &check->explainer.timeline;
    struct ww_endpoint endpoint = ww_endpoint_of(timeline, &reading->request);
    struct ww_request_finding found;
    ww_sentence_add(sentence, "%s: ", ww_say_service(timeline, &endpoint).text);
    if (reading->value == WW_NONE)
        ww_sentence_add(sentence, "no request was answered");
    else
        ww_sentence_add(
            sentence, "%s; %s of %s requests over the limit", ww_say_duration(reading->value).text,
            ww_say_count(reading->over_count).text, ww_say_count(reading->request_count).text);
    if (reading->outcome == WW_IN_DOUBT)
        ww_sentence_add(sentence, "; those still open may have hung, or be long polls");
    if (reading->outcome != WW_BROKEN)
        return NULL;
    endpoint.slowest = reading->slowest;
    WW_TRY(ww_explain_slowest(&check->explainer, &endpoint, &found));
    *finding = found.finding;
    ww_sentence_add(sentence, "; the slowest%s%s%s took %s%s", endpoint.label ? " (" : "",
                    endpoint.label ? ww_say_label(timeline, endpoint.label).text : "",
                    endpoint.label ? ")" : "", reading->request.is_open ? "at least " : "",
                    ww_say_duration(ww_window_length(reading->longest)).text);
    if (finding->main)
        ww_sentence_add(sentence, ": %s", ww_say_requests(&check->explainer.account, &found).text);
    return NULL;
}

void ww_check_say_no_requests(const struct ww_check *check, const struct ww_budget *budget,
                              struct ww_sentence *sentence)
{
    if (!(check->explainer.timeline.facts.recorded & WW_RECORDED_REQUESTS))
        ww_sentence_add(sentence, "the trace holds no requests; `whywait record` records them");
    else
        ww_sentence_add(sentence, "no request%s came to port %u; `whywait requests` lists them%s",
                        budget->label ? " with that label" : "", budget->port,
                        budget->label ? ", and labels need `record --labels`" : "");
}
