/* Applies the stall rule and the budgets to what is new in the recent events. */
#include "base/system.h"
#include "explain/role/classify.h"
#include "live/proc/proc.h"
#include "report/watch/watch.h"
#include "trace/servers.h"

/* The most stalls that one review explains. The longest come first. */
enum { MOST_STALLS = 1000 };

/* The values of `seen_stalls`. */
enum { SEEN_OPEN = 1, SEEN_ENDED, SEEN_UNDECIDED };

struct review {
    struct ww_watch *watch;
    const struct ww_timeline *timeline;
    enum ww_occasion occasion;
    int64_t since; /* what ended by then is not new */
    struct ww_map hangs, seen_stalls;
    WW_VEC(uint32_t) slow_requests; /* the numbers of those that are new and finished */
    bool failed;
};

static bool is_request(const struct review *review, const struct ww_wait *stall)
{
    const struct ww_turn *turn = ww_timeline_turn(review->timeline, stall->turn);
    return stall->kind == WW_KIND_SPAN && turn && !(turn->flags & WW_TURN_IS_CALL);
}

/* A request or a goroutine that hangs is told apart from a wait of its thread. */
static uint64_t hang_key(const struct review *review, const struct ww_wait *stall)
{
    const struct ww_goroutine_wait *goroutine = ww_wait_goroutine(review->timeline, stall);
    return (goroutine ? (uint64_t)goroutine->goroutine << 32 : 0) +
           2 * (uint64_t)ww_timeline_thread(review->timeline, stall->thread)->tid +
           is_request(review, stall);
}

static uint64_t stall_key(const struct review *review, const struct ww_wait *stall)
{
    return ww_hash_add(hang_key(review, stall), (uint64_t)stall->start);
}

static bool was_told_as_hang(const struct review *review, const struct ww_wait *stall)
{
    return stall->start <= WW_MAX(review->since, review->timeline->facts.start) &&
           ww_map_get(&review->watch->hangs, hang_key(review, stall));
}

static bool is_watched(const void *context, const struct ww_thread *thread)
{
    const struct review *review = context;
    return ww_choice_has_thread(&review->watch->job->choice, review->timeline->tables, thread);
}

/* A wait that has only just begun is left for the review that sees its end, and so its cause. */
static bool can_wait(const struct review *review, const struct ww_wait *wait)
{
    return wait->open && review->occasion != WW_REVIEW_LAST && ww_wait_length(wait) < WW_HANG_NS &&
           wait->start > review->timeline->facts.start;
}

/* A wait's start moves once it is older than the events in memory. Its end does not. */
static uint64_t end_key(const struct review *review, const struct ww_wait *stall)
{
    return ww_hash_add(~hang_key(review, stall), (uint64_t)stall->end);
}

/* A thread that is between two tries, as at a Java monitor, has not given up. The next review
 * knows. */
static bool leave_undecided(struct review *review, const struct ww_wait *stall)
{
    bool was_told = was_told_as_hang(review, stall);
    if (is_request(review, stall) || (review->occasion == WW_REVIEW_LAST && !was_told) ||
        !ww_may_be_tried_again(&review->watch->check.explainer.waits, stall))
        return false;
    review->failed |= !ww_map_put(&review->seen_stalls, end_key(review, stall), SEEN_UNDECIDED) ||
                      (was_told && !ww_map_put(&review->hangs, hang_key(review, stall), 1));
    review->watch->undecided_from = WW_MIN(review->watch->undecided_from, stall->end);
    return true;
}

static bool is_news(void *context, const struct ww_wait *stall)
{
    struct review *review = context;
    if (leave_undecided(review, stall))
        return false;
    uint64_t key = stall_key(review, stall);
    uint64_t before = ww_map_get(&review->watch->seen_stalls, key);
    review->failed |= !ww_map_put(&review->seen_stalls, key, stall->open ? SEEN_OPEN : SEEN_ENDED);
    if (!stall->open) {
        /* The event that ended it may have been on its way while the last review began. And a
         * reply that is sent in parts ends anew in each review. */
        bool is_new =
            stall->end > review->since || before == SEEN_OPEN ||
            ww_map_get(&review->watch->seen_stalls, end_key(review, stall)) == SEEN_UNDECIDED;
        if (is_new && before != SEEN_ENDED && review->watch->metrics_path &&
            is_request(review, stall))
            review->failed |= !WW_VEC_PUSH(&review->slow_requests, stall->turn);
        return is_new;
    }
    bool was_told = was_told_as_hang(review, stall);
    if (!was_told && can_wait(review, stall))
        return false;
    ww_map_put(&review->hangs, hang_key(review, stall), 1);
    return !was_told;
}

/* Short waits that add up are found by several reviews, and counted by that which has the longest.
 */
static int64_t count_new_stalls(const struct review *review, const struct ww_stall_row *row)
{
    const struct ww_wait *longest = &row->worst.group.longest;
    /* Goroutines that hang together share a row. */
    int64_t told = !was_told_as_hang(review, longest)             ? 0
                   : ww_wait_goroutine(review->timeline, longest) ? row->worst.count
                                                                  : 1;
    return row->worst.group.adds_up ? longest->end > review->since : row->worst.count - told;
}

/* The row after the first's line and those of further endpoints, which one cause can slow each in
 * its own way. */
static size_t end_of_lines(const struct ww_stall_row *rows, size_t first, size_t after)
{
    enum { MOST_LINES = 3 };
    size_t end = first + 1;
    while (end < WW_MIN(after, first + MOST_LINES) && ww_row_leads(&rows[end]) &&
           rows[end].endpoint && !rows[end].only_relays && !rows[end].serves_another)
        end++;
    return end;
}

/* A thread's stall within a slow request is that request's, and is not counted again. */
static struct ww_error *tell_incident(struct review *review, const struct ww_incidents *incidents,
                                      size_t first, size_t after)
{
    const struct ww_stall_row *rows = incidents->rows.items;
    int64_t stalls = 0;
    for (size_t i = first; i < after; i++) {
        bool counts = !rows[first].endpoint == !rows[i].endpoint;
        int64_t count = counts ? count_new_stalls(review, &rows[i]) : 0;
        review->watch->counts.stalls[rows[i].verdict] += count;
        review->watch->counts.kernel_stalls[rows[i].mechanism] += count;
        stalls += count;
    }
    for (size_t i = first, end = end_of_lines(rows, first, after); i < end; i++) {
        struct ww_watch_incident incident = {
            .lead = rows[i],
            .victims = rows[i].endpoint ? ww_say_service(review->timeline, rows[i].endpoint)
                                        : ww_say_victims(incidents, first, after),
            .stalls = i == first ? stalls : 0};
        WW_TRY(ww_watch_tell(review->watch, &incident));
    }
    return NULL;
}

static struct ww_error *tell_incidents(struct review *review, const struct ww_incidents *incidents)
{
    const struct ww_stall_row *rows = incidents->rows.items;
    for (size_t first = 0;
         first < incidents->rows.count && rows[first].class != WW_INCIDENT_HOUSEKEEPING;
         first = ww_incident_end(incidents, first))
        WW_TRY(tell_incident(review, incidents, first, ww_incident_end(incidents, first)));
    return review->failed
               ? ww_error_no_memory()
               : ww_request_times_add(&review->watch->request_times, incidents->explainer,
                                      review->slow_requests.items, review->slow_requests.count);
}

static struct ww_error *find_stalls(struct review *review)
{
    struct ww_explainer *explainer = &review->watch->check.explainer;
    struct ww_incidents incidents = {.explainer = explainer,
                                     .has_thread = is_watched,
                                     .has_stall = is_news,
                                     .context = review,
                                     .with_requests = true};
    explainer->finder.rule.shortest = review->watch->trigger.shortest;
    explainer->finder.rule.is_chosen = true;
    struct ww_error *error = ww_find_incidents(&incidents, MOST_STALLS);
    error = error ? error : tell_incidents(review, &incidents);
    for (size_t i = 0; !error && i < incidents.unclassed.count; i++)
        if (!can_wait(review, &incidents.unclassed.items[i]))
            error = ww_watch_tell_unclassed(review->watch, &incidents.unclassed.items[i]);
    ww_incidents_deinit(&incidents);
    return error;
}

/* The worst thread or service stands for all that broke the budget. */
static struct ww_error *check_budget(struct review *review, const struct ww_budget *budget)
{
    struct ww_watch *watch = review->watch;
    struct ww_check *check = &watch->check;
    WW_TRY(ww_check_take_readings(check, budget));
    const struct ww_reading *reading = check->readings.items;
    if (!check->readings.count || reading->outcome != WW_BROKEN)
        return NULL;
    struct ww_finding finding = {.verdict = WW_VERDICT_OTHER};
    struct ww_sentence sentence = {0};
    WW_TRY(ww_check_say_reading(check, budget, reading, &finding, &sentence));
    struct ww_window window =
        ww_window_length(reading->longest) > 0 ? reading->longest : review->timeline->window;
    const struct ww_wait whole = {window.start, window.end, .thread = reading->thread};
    uint64_t cause = ww_hash_add((uintptr_t)budget, finding.verdict);
    struct ww_words culprit = ww_say_pool(review->timeline, finding.by);
    struct ww_watch_incident incident = {
        {.worst = {.group.longest = reading->stall.thread ? reading->stall : whole,
                   .count = 1,
                   .total_ns = ww_window_length(window),
                   .period = WW_NONE},
         .verdict = finding.verdict,
         .by = finding.by,
         .by_code = finding.by_code.function,
         .sentence = sentence.text,
         .deadline = "budget",
         .cause = ww_hash_add(cause, ww_hash_text(culprit.text)),
         .inferred = finding.inferred},
        ww_say_thread(review->timeline, reading->thread),
        1,
        budget->text};
    struct ww_endpoint endpoint;
    if (reading->request.number) {
        endpoint = ww_endpoint_of(review->timeline, &reading->request);
        incident.lead.endpoint = &endpoint;
        incident.lead.worst.group.longest.turn = reading->request.number;
        incident.victims = ww_say_name(ww_say_endpoint(review->timeline, &endpoint).text);
    }
    watch->counts.breaches++;
    return ww_watch_tell(watch, &incident);
}

/* Budgets hold for the time since the last review. Stalls are judged with all that is held. */
static struct ww_error *analyse(struct review *review)
{
    struct ww_watch *watch = review->watch;
    struct ww_check *check = &watch->check;
    struct ww_timeline *timeline = &check->explainer.timeline;
    struct ww_trace *trace = watch->job->trace;
    trace->options.window.start = review->since;
    trace->options.window_on_clock = true;
    WW_TRY(check->budgets.count ? ww_figures_load(&check->figures, timeline, trace)
                                : ww_timeline_load(timeline, trace));
    ww_explainer_start(&check->explainer);
    for (size_t i = 0; i < check->budgets.count; i++)
        WW_TRY(check_budget(review, &check->budgets.items[i]));
    ww_warnings_deinit(&watch->job->warnings); /* of unclassed waits, which would never end */
    timeline->window.start = timeline->facts.start;
    WW_TRY(watch->wants_stalls ? find_stalls(review) : NULL);
    ww_trigger_learn(&watch->trigger, &check->explainer.waits);
    return NULL;
}

struct ww_error *ww_watch_judge(struct ww_watch *watch, enum ww_occasion occasion)
{
    struct review review = {watch, &watch->check.explainer.timeline, occasion,
                            .since = watch->reviewed_until};
    struct ww_error *error = analyse(&review);
    watch->reviewed_until = WW_MAX(watch->reviewed_until, review.timeline->facts.end);
    free(review.slow_requests.items);
    ww_map_deinit(&watch->hangs);
    watch->hangs = review.hangs;
    ww_map_deinit(&watch->seen_stalls);
    watch->seen_stalls = review.seen_stalls;
    ww_explainer_deinit(&watch->check.explainer);
    ww_thread_figures_deinit(&watch->check.figures);
    watch->check.by_name.count = 0;
    watch->check.explainer = (struct ww_explainer){0};
    watch->check.figures = (struct ww_thread_figures){0};
    return error;
}

static void end_review(struct ww_watch *watch)
{
    watch->job->trace = NULL;
    ww_recent_end_look(&watch->recent);
    free(watch->recording);
    watch->recording = NULL;
    watch->tried_saving = false;
    ww_release_free_memory();
}

/* Counts the time that called for a review, but was dropped from memory before it got one. */
static void count_blind_time(struct ww_watch *watch)
{
    int64_t blind = 0;
    for (size_t urgency = 0; urgency <= WW_REVIEW_IN_TIME; urgency++)
        if (watch->trigger.calls[urgency].start)
            blind = WW_MAX(blind, watch->recent.flight.start - watch->trigger.calls[urgency].start);
    if (blind && !watch->counts.blind_ns)
        ww_warn(&watch->job->warnings,
                "the machine is too busy for every long wait to be reviewed, so stalls may be "
                "missed; choose threads with --name or --cgroup, or raise --min or --memory");
    watch->counts.blind_ns += blind;
}

/* Reviews may take a tenth of a CPU, on average over a minute. */
static void account_for_review(struct ww_watch *watch, int64_t cost_ns)
{
    enum { SHARE = 10 };
    const int64_t minute_ns = 60000000000;
    struct ww_review_pace *pace = &watch->pace;
    pace->last_at = ww_capture_now();
    pace->cost_ns = cost_ns;
    pace->affordable_at = WW_MAX(pace->affordable_at, pace->last_at - minute_ns) + SHARE * cost_ns;
    watch->counts.review_ns += cost_ns;
    watch->counts.reviews++;
}

struct ww_error *ww_watch_review(struct ww_watch *watch, enum ww_occasion occasion)
{
    int64_t cpu_before = ww_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    count_blind_time(watch);
    ww_watch_pass_warnings(watch);
    watch->undecided_from = INT64_MAX;
    struct ww_error *error = ww_recent_look(&watch->recent);
    watch->job->trace = watch->recent.trace;
    if (!error && watch->job->choice.ports.list.count)
        error = ww_find_servers(watch->recent.trace, &watch->job->choice.ports, false);
    error = error ? error : ww_watch_judge(watch, occasion);
    if (!error && occasion == WW_REVIEW_ASKED && ww_watch_save(watch, "asked"))
        ww_watch_note(watch, "saved %s", watch->recording);
    ww_trigger_settle(
        &watch->trigger,
        WW_MIN(WW_MAX(watch->reviewed_until, watch->recent.looked_at), watch->undecided_from - 1));
    end_review(watch);
    account_for_review(watch, ww_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_before);
    if (error && ww_error_code(error) == WW_ERROR_STOPPED)
        return error;
    ww_watch_survive(watch, error);
    return NULL;
}

int64_t ww_watch_review_due(const struct ww_watch *watch)
{
    const struct ww_flight *flight = &watch->recent.flight;
    struct ww_review_pace pace = watch->pace;
    pace.held_ns = ww_flight_reach(flight);
    /* No trigger can tell when a budget breaks, and there is none without eBPF. */
    bool is_regular = watch->check.budgets.count || !watch->recent.capture.probes;
    return WW_MIN(ww_trigger_due(&watch->trigger, pace),
                  is_regular ? WW_MAX(pace.last_at + pace.held_ns / 2, pace.affordable_at)
                             : INT64_MAX);
}
