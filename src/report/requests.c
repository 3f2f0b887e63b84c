/* requests: each service's requests by label, with where the slow ones' time went. */
#include "report/explaining.h"

static const struct ww_column endpoint_columns[] = {
    {"port", NULL, WW_PLAIN},          {"pid", NULL, WW_PLAIN},
    {"process", NULL, WW_PLAIN},       {"label", NULL, WW_PLAIN},
    {"count", "count", WW_PLAIN},      {"open_count", "open", WW_PLAIN},
    {"p50_ns", "p50 ms", WW_DURATION}, {"p99_ns", "p99 ms", WW_DURATION},
    {"max_ns", "max ms", WW_DURATION}, {"total_ns", NULL, WW_DURATION},
    {"queued_ns", NULL, WW_DURATION},  {"calls", "calls", WW_PLAIN},
    {"sentence", NULL, WW_PLAIN},      {"path", NULL, WW_PLAIN},
    {"slow_count", NULL, WW_PLAIN},    {"slowest_request", NULL, WW_PLAIN},
    {"container", NULL, WW_PLAIN},     {NULL, "service, and where the time went", WW_DRAWING}};

static const struct ww_column request_columns[] = {
    {"port", NULL, WW_PLAIN},
    {"pid", NULL, WW_PLAIN},
    {"process", NULL, WW_PLAIN},
    {"label", NULL, WW_PLAIN},
    {"request", "request", WW_PLAIN},
    {"start_ns", "start", WW_INSTANT},
    {"end_ns", NULL, WW_INSTANT},
    {"ns", "ms", WW_DURATION},
    {"queued_ns", "queued ms", WW_DURATION},
    {"open", NULL, WW_PLAIN},
    {"calls", "calls", WW_PLAIN},
    {"tid", NULL, WW_PLAIN},
    {"name", NULL, WW_PLAIN},
    {"sentence", NULL, WW_PLAIN},
    {"path", NULL, WW_PLAIN},
    {"container", NULL, WW_PLAIN},
    {"inferred_calls", NULL, WW_PLAIN},
    {NULL, "service, and where the time went", WW_DRAWING}};

/* The first four columns of both. */
#define NAME_CELLS(timeline, endpoint) \
    ww_integer_if((endpoint)->port, (endpoint)->port), \
        ww_optional((endpoint)->process ? (endpoint)->process->pid : WW_NONE), \
        ww_string(ww_process_name(&(timeline)->tables->names, (endpoint)->process)), \
        ww_string(ww_timeline_text(timeline, (endpoint)->label))

static struct ww_value percentile(const struct ww_histogram *histogram, double percent)
{
    return histogram->count ? ww_integer(ww_histogram_percentile(histogram, percent)) : ww_null();
}

static struct ww_error *write_endpoint(struct ww_job *job, struct ww_explainer *explainer,
                                       const struct ww_endpoint *endpoint)
{
    const struct ww_timeline *timeline = &explainer->timeline;
    struct ww_sentence sentence;
    struct ww_sentence shown = ww_say_endpoint(timeline, endpoint);
    WW_TRY(ww_tell_endpoint(explainer, endpoint, &sentence));
    if (endpoint->slow_count || endpoint->parked_count)
        ww_sentence_add(&shown, "; %s", sentence.text);
    ww_table_row(&job->table,
                 (struct ww_value[]){
                     NAME_CELLS(timeline, endpoint), ww_integer(endpoint->times.count),
                     ww_integer(endpoint->open_count), percentile(&endpoint->times, 50),
                     percentile(&endpoint->times, 99), ww_integer(endpoint->max_ns),
                     ww_integer(endpoint->total_ns), ww_integer(endpoint->queued_ns),
                     percentile(&endpoint->calls, 50), ww_string(sentence.text),
                     ww_string(ww_timeline_text(timeline, endpoint->path)),
                     ww_integer(endpoint->slow_count),
                     ww_integer_if(endpoint->slowest.count, *endpoint->slowest.numbers),
                     ww_string(ww_cgroup_container(&timeline->tables->objects, endpoint->cgroup)),
                     ww_string(shown.text)});
    return NULL;
}

static struct ww_error *write_request(struct ww_job *job, struct ww_explainer *explainer,
                                      uint32_t number)
{
    const struct ww_timeline *timeline = &explainer->timeline;
    struct ww_request_finding found;
    WW_TRY(ww_explain_requests(explainer, &number, 1, &found));
    const struct ww_request *request = &found.first;
    const struct ww_thread *thread = ww_timeline_thread_if(timeline, request->thread);
    struct ww_endpoint endpoint = ww_endpoint_of(timeline, request);
    struct ww_sentence sentence = ww_say_requests(&explainer->account, &found);
    struct ww_sentence shown = ww_say_endpoint(timeline, &endpoint);
    ww_sentence_add(&shown, "%s%s%s", request->is_open ? ", still open" : "",
                    sentence.used ? "; " : "", sentence.text);
    ww_table_row(
        &job->table,
        (struct ww_value[]){
            NAME_CELLS(timeline, &endpoint), ww_integer(number), ww_integer(request->extent.start),
            ww_integer(request->extent.end), ww_integer(ww_window_length(request->extent)),
            ww_integer(request->queued_ns), ww_boolean(request->is_open),
            ww_integer(ww_count_calls(&explainer->waits, number)), ww_tid_cell(thread),
            ww_name_cell(job->trace, thread), ww_string(sentence.used ? sentence.text : NULL),
            ww_string(ww_timeline_text(timeline, endpoint.path)),
            ww_string(ww_cgroup_container(&timeline->tables->objects, endpoint.cgroup)),
            ww_integer(ww_count_guessed_calls(&explainer->waits, number)), ww_string(shown.text)});
    return NULL;
}

struct timed_request {
    int64_t ns;
    uint32_t number;
};

static int slowest_first(const void *left, const void *right)
{
    const struct timed_request *a = left;
    const struct timed_request *b = right;
    return a->ns != b->ns ? WW_COMPARE(b->ns, a->ns) : WW_COMPARE(a->number, b->number);
}

static bool goes_on(const struct ww_job *job)
{
    return !job->table.stopped && !job->out->failure;
}

static struct ww_error *write_each(struct ww_job *job, const struct ww_endpoints *endpoints,
                                   size_t limit, size_t *count)
{
    enum { SPARE = 4096 }; /* how many more than the limit are kept between two sorts */
    struct ww_explainer *explainer = endpoints->explainer;
    WW_VEC(struct timed_request) kept = {0};
    struct ww_error *error = NULL;
    int64_t shortest = explainer->finder.rule.is_chosen ? explainer->finder.rule.shortest : 0;
    for (uint32_t number = 1; !error && number < explainer->timeline.turn_indices.count; number++) {
        struct ww_request request;
        if (!ww_request_of_turn(&explainer->waits, number, &request) ||
            ww_window_length(request.extent) < shortest || !ww_endpoints_want(endpoints, &request))
            continue;
        ++*count;
        if (!WW_VEC_PUSH(&kept, (struct timed_request){ww_window_length(request.extent), number}))
            error = ww_error_no_memory();
        if (kept.count >= 2 * limit + SPARE) {
            WW_VEC_SORT(&kept, slowest_first);
            kept.count = limit;
        }
    }
    WW_VEC_SORT(&kept, slowest_first);
    if (*count || !ww_job_is_text(job))
        ww_table_begin(&job->table, request_columns, WW_LENGTH(request_columns));
    for (size_t i = 0; !error && i < WW_MIN(kept.count, limit) && goes_on(job); i++)
        error = write_request(job, explainer, kept.items[i].number);
    free(kept.items);
    return error;
}

static struct ww_error *write_endpoints(struct ww_job *job, struct ww_endpoints *endpoints,
                                        size_t limit, size_t *count)
{
    WW_TRY(ww_find_endpoints(endpoints));
    *count = endpoints->list.count;
    if (*count || !ww_job_is_text(job))
        ww_table_begin(&job->table, endpoint_columns, WW_LENGTH(endpoint_columns));
    for (size_t i = 0; i < WW_MIN(*count, limit) && goes_on(job); i++)
        WW_TRY(write_endpoint(job, endpoints->explainer, &endpoints->list.items[i]));
    return NULL;
}

static struct ww_error *report(struct ww_job *job, struct ww_endpoints *endpoints)
{
    bool each = ww_job_option(job, "each");
    int64_t limit = each || ww_job_is_text(job) ? 20 : 0;
    size_t count = 0;
    WW_TRY(ww_job_integer(job, "limit", 0, INT32_MAX, &limit));
    WW_TRY(ww_job_load_explainer(job, endpoints->explainer));
    WW_TRY(ww_job_require_requests(job, &endpoints->explainer->timeline));
    WW_TRY(ww_job_require_threads(job, &endpoints->explainer->timeline));
    limit = limit ? limit : INT32_MAX;
    WW_TRY((each ? write_each(job, endpoints, (size_t)limit, &count)
                 : write_endpoints(job, endpoints, (size_t)limit, &count)));
    if (!ww_job_is_text(job))
        return NULL;
    if (count)
        ww_table_end(&job->table);
    else
        ww_out_text(job->out, "No request came to a TCP or Unix socket.\n");
    if (count > (size_t)limit)
        ww_out_printf(job->out, "%zu more; --limit lists them.\n", count - (size_t)limit);
    ww_write_label_advice(job->out, endpoints);
    return NULL;
}

static struct ww_error *run(struct ww_job *job)
{
    struct ww_explainer explainer = {0};
    struct ww_endpoints endpoints = ww_job_endpoints(job, &explainer);
    struct ww_error *error = report(job, &endpoints);
    ww_endpoints_deinit(&endpoints);
    ww_explainer_deinit(&explainer);
    return error;
}

const struct ww_report ww_report_requests = {
    .info = {"requests", "[TRACE]", "each service's requests, and why the slow ones were slow",
             "whywait requests service.data\nwhywait requests service.data --each --name gunicorn",
             0},
    .rank = 12,
    .takes = (WW_ANALYSIS & ~WW_TAKES_CPUS) | WW_TAKES_SYMBOLS,
    .max_operands = 1,
    .options =
        (const struct ww_option[]){
            {"each", 0, NULL, "a row for each request, slowest first"},
            {"min", 0, "TIME", "the shortest slow request (default: 20ms)"},
            {"limit", 'n', "N", "list this many (default: 20, or all labels as rows; 0 for all)"},
            {0}},
    .run = run,
};
