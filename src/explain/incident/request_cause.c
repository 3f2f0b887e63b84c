/* What the account of some requests comes down to. */
#include "explain/incident/endpoints.h"
#include "explain/role/requests.h"

/* The first link on the way that is more than a hand-over within the service, or NULL. */
static const struct ww_link *first_step(const struct ww_account *account, uint32_t link)
{
    const struct ww_link *step = NULL;
    for (; link; link = account->links.items[link].parent)
        step = account->links.items[link].is_handover ? step : &account->links.items[link];
    return step;
}

/* Whether the thread is an event loop that passed its request on as it came. */
static bool relays(struct ww_waits *waits, const struct ww_turn *request,
                   const struct ww_turn *call)
{
    return request->reader && ww_profile_of(waits, request->reader)->runs_loop &&
           request->label == call->label;
}

struct shares {
    int64_t cpu_ns, relayed_ns, queued_ns;
};

static struct shares add_up_shares(const struct ww_account *account, const struct ww_turn *request)
{
    struct shares shares = {0};
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        const struct ww_link *step = first_step(account, charge->link);
        const struct ww_wait *wait = step ? &step->wait : &charge->wait;
        if (charge->cause == WW_CAUSE_CPU && !ww_queues_behind_own_pool(account, charge))
            shares.cpu_ns += charge->ns;
        if (step && step->queue) {
            shares.queued_ns += charge->ns;
        } else if (wait->turn) {
            const struct ww_turn *call = ww_timeline_turn(ww_account_timeline(account), wait->turn);
            shares.relayed_ns +=
                step && call->peer && relays(account->waits, request, call) ? charge->ns : 0;
        }
    }
    return shares;
}

static uint64_t kind_of_call(const struct ww_timeline *timeline, uint32_t number)
{
    const struct ww_turn *call = ww_timeline_turn(timeline, number);
    return (uint64_t)call->label << 32 | ww_turn_connection(timeline, call)->port;
}

/* Finds the kind of call that the request made most of, by a majority vote. It counts if there are
 * many, and no few of them have most of the time. */
static void find_repeated_call(struct ww_waits *waits, struct ww_request_finding *result)
{
    enum { MANY = 10, SHARE = 5 };
    const struct ww_timeline *timeline = waits->timeline;
    uint32_t leader = 0;
    uint32_t count = 0;
    for (uint32_t call = result->first.number; (call = ww_owner_of(waits, call).earlier);) {
        leader = count ? leader : call;
        count += kind_of_call(timeline, call) == kind_of_call(timeline, leader) ? 1 : -1U;
    }
    int64_t total_ns = 0;
    int64_t longest_ns = 0;
    int64_t first_at = INT64_MAX;
    int64_t last_at = INT64_MIN;
    uint32_t guesses = 0;
    count = 0;
    for (uint32_t call = result->first.number; (call = ww_owner_of(waits, call).earlier);) {
        const struct ww_turn *turn = ww_timeline_turn(timeline, call);
        if (kind_of_call(timeline, call) != kind_of_call(timeline, leader))
            continue;
        count++;
        guesses += ww_owner_is_guessed(waits, call);
        total_ns += turn->end - turn->start;
        longest_ns = WW_MAX(longest_ns, turn->end - turn->start);
        first_at = WW_MIN(first_at, turn->start);
        last_at = WW_MAX(last_at, turn->end);
    }
    int64_t ns = ww_window_length(result->first.extent);
    if (count >= MANY && total_ns >= ns / SHARE && longest_ns <= ns / SHARE &&
        last_at - first_at >= ns / 2) {
        result->repeated_calls = count;
        result->repeated_call = leader;
        result->repeats_are_guessed = guesses > count / 4;
        result->finding.inferred |= result->repeats_are_guessed;
    }
}

/* A request is slow for the number of its calls, even where most of their time was in a CPU's
 * queue. */
static void blame_callee(const struct ww_timeline *timeline, struct ww_request_finding *result)
{
    const struct ww_turn *served =
        ww_timeline_turn(timeline, ww_timeline_turn(timeline, result->repeated_call)->peer);
    result->finding.verdict = WW_VERDICT_CHAIN;
    result->finding.by = served ? served->reader : 0;
    result->finding.by_code = (struct ww_code){0};
}

/* The function from which the service made the repeated call, or else that of the main cause. The
 * former is often a helper that makes all calls, so its caller is noted too. */
static ww_name find_code(const struct ww_account *account, struct ww_request_finding *result)
{
    ww_name code = 0;
    const struct ww_timeline *timeline = ww_account_timeline(account);
    for (size_t i = 0; result->repeated_call && i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        const struct ww_link *step = first_step(account, charge->link);
        const struct ww_wait *wait = step ? &step->wait : &charge->wait;
        if (wait->turn && !wait->call && !(step && step->queue) &&
            kind_of_call(timeline, wait->turn) == kind_of_call(timeline, result->repeated_call) &&
            ww_code_at(account->waits, wait->detail)) {
            code = code ? code : ww_code_at(account->waits, wait->detail);
            if (ww_code_at(account->waits, wait->detail) == code &&
                (result->caller = ww_own_caller(&account->waits->stacks,
                                                ww_wait_detail(timeline, wait)->site.stack)))
                break;
        }
    }
    if (code)
        return code;
    const struct ww_link *step = first_step(account, result->finding.main->link);
    if (result->repeated_call || (step && (step->queue || step->wait.call)))
        return 0;
    return step ? ww_code_at(account->waits, step->wait.detail) : result->finding.code.function;
}

struct ww_error *ww_explain_requests(struct ww_explainer *explainer, const uint32_t *numbers,
                                     size_t count, struct ww_request_finding *result)
{
    struct ww_account *account = &explainer->account;
    struct ww_waits *waits = &explainer->waits;
    *result = (struct ww_request_finding){.count = (uint32_t)count};
    if (!count || !ww_request_of_turn(waits, *numbers, &result->first) || !result->first.thread)
        return NULL;
    WW_TRY(ww_attribute_requests(account, result->first.thread, numbers, count));
    const struct ww_turn *first = ww_timeline_turn(&explainer->timeline, *numbers);
    struct shares shares = add_up_shares(account, first);
    int64_t total = ww_account_total(account);
    int64_t slow_ns = ww_slow_request_ns(&explainer->finder.rule) * (int64_t)count;
    /* With a free CPU they would not have been slow, whatever else took longer. */
    account->blames_cpus = total >= slow_ns && total - shares.cpu_ns < slow_ns;
    WW_TRY(ww_account_judge(account, &result->finding));
    if (!result->finding.main)
        return NULL;
    const struct ww_turn *call = ww_timeline_turn(&explainer->timeline, first->peer);
    const struct ww_turn *outer =
        ww_timeline_turn(&explainer->timeline, ww_owner_of(waits, first->peer).request);
    const struct ww_link *step = first_step(account, result->finding.main->link);
    result->queued_ns = shares.queued_ns;
    result->is_queued = step && step->queue && result->finding.verdict != WW_VERDICT_CONTENTION;
    result->only_relays =
        ww_is_nearly_all(shares.relayed_ns, total) && ww_count_calls(waits, *numbers) <= 1;
    result->serves_another = outer && !relays(waits, outer, call);
    if (!account->blames_cpus)
        find_repeated_call(waits, result);
    if (result->repeated_calls && result->finding.verdict == WW_VERDICT_CONTENTION)
        blame_callee(&explainer->timeline, result);
    result->code = find_code(account, result);
    return NULL;
}

struct ww_error *ww_explain_slowest(struct ww_explainer *explainer,
                                    const struct ww_endpoint *endpoint,
                                    struct ww_request_finding *result)
{
    /* So that a few requests with thousands of calls each do not take long to explain. */
    enum { MOST_CALLS = 4096 };
    const struct ww_request_sample *slowest = &endpoint->slowest;
    int64_t shortest = endpoint->slow_count ? ww_slow_request_ns(&explainer->finder.rule) : 0;
    size_t count = 0;
    struct ww_request request;
    for (size_t calls = 0;
         count < slowest->count && calls < MOST_CALLS &&
         ww_request_of_turn(&explainer->waits, slowest->numbers[count], &request) &&
         ww_window_length(request.extent) >= shortest;
         count++) {
        shortest = WW_MAX(shortest, ww_window_length(request.extent) / 2);
        calls += ww_count_calls(&explainer->waits, request.number);
    }
    return ww_explain_requests(explainer, slowest->numbers, count, result);
}

struct ww_error *ww_explain_usual(struct ww_explainer *explainer,
                                  const struct ww_endpoint *endpoint,
                                  struct ww_request_finding *result)
{
    enum { LOWEST_PERCENT = 25, HIGHEST_PERCENT = 75 };
    struct ww_request_sample usual = {0};
    for (size_t i = 0; i < endpoint->usual.count; i++) {
        struct ww_request request;
        if (!ww_request_of_turn(&explainer->waits, endpoint->usual.numbers[i], &request))
            continue;
        int64_t ns = ww_window_length(request.extent);
        if (request.thread && ns >= ww_histogram_percentile(&endpoint->times, LOWEST_PERCENT) / 2 &&
            ns <= ww_histogram_percentile(&endpoint->times, HIGHEST_PERCENT))
            usual.numbers[usual.count++] = request.number;
    }
    return ww_explain_requests(explainer, usual.numbers, usual.count, result);
}
