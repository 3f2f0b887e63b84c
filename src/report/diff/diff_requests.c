/* Compares the requests of each service and label. */
#include "report/diff/diff.h"

static const struct ww_timeline *timeline_of(const struct ww_diff *diff, int which)
{
    return &diff->sides[which].explainer.timeline;
}

static bool has_thread(const void *context, const struct ww_thread *thread)
{
    const struct ww_diff_side *side = context;
    return ww_choice_has_thread(side->choice, &side->trace->tables, thread);
}

static uint64_t add_text(uint64_t key, const char *text)
{
    return ww_hash_add(key, ww_hash_text(text));
}

static uint64_t key_of(const struct ww_diff *diff, int which, const struct ww_endpoint *endpoint,
                       bool with_port)
{
    const struct ww_timeline *timeline = timeline_of(diff, which);
    uint64_t service =
        with_port ? endpoint->service
                  : add_text(1, ww_process_name(&timeline->tables->names, endpoint->process));
    return add_text(service, ww_timeline_text(timeline, endpoint->label));
}

/* Joins entries of one side to the other side's with the same key, where that is unambiguous. */
static bool join(struct ww_diff *diff, bool with_port)
{
    struct ww_map numbers[WW_SIDES] = {0}; /* an index in `services` plus 1, or UINT64_MAX */
    bool ok = true;
    for (size_t i = 0; ok && i < diff->services.count; i++) {
        const struct ww_endpoint *const *sides = diff->services.items[i].sides;
        int which = sides[WW_BEFORE] ? WW_BEFORE : WW_AFTER;
        if (!sides[WW_BEFORE] == !sides[WW_AFTER])
            continue;
        uint64_t key = key_of(diff, which, sides[which], with_port);
        ok =
            ww_map_put(&numbers[which], key, ww_map_get(&numbers[which], key) ? UINT64_MAX : i + 1);
    }
    for (size_t i = 0; ok && i < diff->services.count; i++) {
        const struct ww_endpoint **sides = diff->services.items[i].sides;
        if (!sides[WW_BEFORE] || sides[WW_AFTER])
            continue;
        uint64_t key = key_of(diff, WW_BEFORE, sides[WW_BEFORE], with_port);
        uint64_t other = ww_map_get(&numbers[WW_AFTER], key);
        if (!other || other == UINT64_MAX || ww_map_get(&numbers[WW_BEFORE], key) != i + 1)
            continue;
        sides[WW_AFTER] = diff->services.items[other - 1].sides[WW_AFTER];
        diff->services.items[other - 1].sides[WW_AFTER] = NULL;
    }
    for (int which = 0; which < WW_SIDES; which++)
        ww_map_deinit(&numbers[which]);
    return ok;
}

/* Lists the figures that changed by more than noise. A service of one side has only its count. */
static void compare(const struct ww_diff *diff, struct ww_service_pair *pair)
{
    static const struct {
        enum ww_measure measure;
        double percent;
    } figures[] = {{WW_MEASURE_P99, 99}, {WW_MEASURE_P50, 50}, {WW_MEASURE_CALLS, 0}};
    for (size_t i = 0; i < WW_LENGTH(figures); i++) {
        struct ww_change change = {.measure = figures[i].measure};
        bool is_known = true;
        for (int which = 0; which < WW_SIDES; which++) {
            const struct ww_endpoint *endpoint = pair->sides[which];
            if (!figures[i].percent)
                change.values[which] =
                    endpoint ? ww_diff_scaled(diff, which, endpoint->times.count) : 0;
            else if (endpoint && endpoint->times.count &&
                     (endpoint->slow_count || !endpoint->parked_count))
                change.values[which] =
                    ww_histogram_percentile(&endpoint->times, figures[i].percent);
            else
                is_known = false;
        }
        if (!is_known || !ww_change_is_above_noise(diff, &change))
            continue;
        pair->weight = WW_MAX(pair->weight, ww_change_weight(&change));
        pair->changes[pair->change_count++] = change;
    }
}

static int weightiest_first(const void *left, const void *right)
{
    const struct ww_service_pair *a = left;
    const struct ww_service_pair *b = right;
    return a->weight != b->weight ? WW_COMPARE(b->weight, a->weight)
                                  : WW_COMPARE(a->order, b->order);
}

struct ww_error *ww_diff_find_services(struct ww_diff *diff)
{
    if (!(diff->recorded & WW_RECORDED_REQUESTS))
        return NULL;
    for (int which = 0; which < WW_SIDES; which++) {
        struct ww_diff_side *side = &diff->sides[which];
        side->choice = &diff->job->choice;
        side->endpoints = (struct ww_endpoints){
            .explainer = &side->explainer,
            .has_thread = ww_choice_names_threads(side->choice) ? has_thread : NULL,
            .context = side,
            .joins_replicas = true}; /* which have other names after a deployment */
        WW_TRY(ww_find_endpoints(&side->endpoints));
        for (size_t i = 0; i < side->endpoints.list.count; i++) {
            struct ww_service_pair pair = {.order = diff->services.count};
            pair.sides[which] = &side->endpoints.list.items[i];
            if (!WW_VEC_PUSH(&diff->services, pair))
                return ww_error_no_memory();
        }
    }
    const struct ww_endpoints *before = &diff->sides[WW_BEFORE].endpoints;
    const struct ww_endpoints *after = &diff->sides[WW_AFTER].endpoints;
    if (before->list.count && after->list.count && before->has_labels != after->has_labels) {
        ww_warn(&diff->job->warnings, "only one trace has labels, so requests are not compared");
        diff->services.count = 0;
    }
    /* A test's server often gets another port in each run. */
    if (!join(diff, true) || !join(diff, false))
        return ww_error_no_memory();
    for (size_t i = 0; i < diff->services.count; i++)
        compare(diff, &diff->services.items[i]);
    WW_VEC_SORT(&diff->services, weightiest_first);
    while (diff->services.count && !diff->services.items[diff->services.count - 1].change_count)
        diff->services.count--;
    return NULL;
}

/* "nginx :80 GET /cart takes 5 ms more at p99" */
static struct ww_sentence say_change(const struct ww_diff *diff, const struct ww_service_pair *pair,
                                     const struct ww_change *change)
{
    int named = pair->sides[WW_AFTER] ? WW_AFTER : WW_BEFORE;
    struct ww_sentence sentence = ww_say_endpoint(timeline_of(diff, named), pair->sides[named]);
    if (!pair->sides[!named])
        ww_sentence_add(&sentence, ", only in %c, gets %s requests", 'A' + named,
                        ww_say_count(change->values[named]).text);
    else if (ww_measure_is_count(change->measure))
        ww_sentence_add(&sentence, " gets %s requests instead of %s",
                        ww_say_count(change->values[WW_AFTER]).text,
                        ww_say_count(change->values[WW_BEFORE]).text);
    else
        ww_sentence_add(&sentence, " takes %s %s at %s",
                        ww_say_duration(llabs(ww_change_size(change))).text,
                        ww_change_size(change) > 0 ? "more" : "less",
                        change->measure == WW_MEASURE_P99 ? "p99" : "p50");
    return sentence;
}

/* Adds where the time went on the slower side. */
static struct ww_error *add_cause(struct ww_diff *diff, const struct ww_service_pair *pair,
                                  const struct ww_change *change, struct ww_sentence *sentence)
{
    int slower = ww_change_size(change) > 0 ? WW_AFTER : WW_BEFORE;
    struct ww_explainer *explainer = &diff->sides[slower].explainer;
    struct ww_request_finding found;
    WW_TRY((change->measure == WW_MEASURE_P99 ? ww_explain_slowest : ww_explain_usual)(
        explainer, pair->sides[slower], &found));
    if (found.finding.main)
        ww_sentence_add(sentence, "; in %c: %s", 'A' + slower,
                        ww_say_requests(&explainer->account, &found).text);
    return NULL;
}

struct ww_error *ww_diff_write_service(struct ww_diff *diff, const struct ww_service_pair *pair)
{
    for (size_t i = 0; i < pair->change_count; i++) {
        const struct ww_change *change = &pair->changes[i];
        struct ww_sentence sentence = say_change(diff, pair, change);
        if (ww_measure_is_percentile(change->measure) && (!i || !ww_job_is_text(diff->job)))
            WW_TRY(add_cause(diff, pair, change, &sentence));
        ww_diff_write_service_change(diff, pair, change, sentence.text);
    }
    return NULL;
}
