/* batch --merge: folds the lines of many traces into one row for each pool of threads. The result
 * does not depend on the order of the lines, and a pool's row only on that pool's lines. */
#include "input/line_file.h"
#include "report/batch/batch.h"

#include <inttypes.h>

/* A verdict with the pool that it blames, and the threads whose worst stall it explains. */
struct culprit {
    const char *verdict, *by;
    int64_t threads, ns;
    int64_t inferred; /* of those threads */
    size_t pool;      /* whose threads these are, from 1; 0 for the whole fleet's */
};

struct pool {
    const char *process, *name;
    int64_t threads, stalled_threads;
    int64_t ns[WW_STATE_COUNT];
    unsigned recorded_states;
    struct ww_histogram delays;
    int64_t p99; /* for ordering */
    int64_t worst_stall;
    const char *worst_trace;
    struct culprit culprit; /* the commonest */
};

struct fleet {
    struct ww_job *job;
    struct ww_json_reader json;
    struct ww_names texts;
    WW_VEC(struct pool) pools;
    WW_VEC(struct culprit) culprits;
    struct ww_map pool_indices, culprit_indices, traces;
    int64_t threads, failures;
};

/* Equal texts get one address. */
static const char *keep(struct fleet *fleet, const char *text)
{
    return text ? ww_names_text(&fleet->texts, ww_names_add_string(&fleet->texts, text)) : NULL;
}

static int compare_texts(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static bool blame(struct fleet *fleet, struct culprit culprit, int64_t ns, bool inferred)
{
    uint64_t key =
        ww_hash_add(ww_hash_add((uintptr_t)culprit.verdict, (uintptr_t)culprit.by), culprit.pool);
    if (!ww_map_get(&fleet->culprit_indices, key) &&
        !(WW_VEC_PUSH(&fleet->culprits, culprit) &&
          ww_map_put(&fleet->culprit_indices, key, fleet->culprits.count)))
        return false;
    struct culprit *sum = &fleet->culprits.items[ww_map_get(&fleet->culprit_indices, key) - 1];
    sum->threads++;
    sum->ns += ns;
    sum->inferred += inferred;
    return true;
}

static bool add_stall(struct fleet *fleet, struct pool *pool, const struct ww_value *values)
{
    int64_t ns = values[WW_BATCH_STALL_NS].integer;
    const char *by = values[WW_BATCH_BY_NAME].text;
    const char *trace = values[WW_BATCH_TRACE].text;
    struct culprit everyones = {.verdict = keep(fleet, values[WW_BATCH_VERDICT].text),
                                .by = by ? keep(fleet, ww_pool_stem(by).text) : NULL};
    struct culprit its = everyones;
    its.pool = (size_t)(pool - fleet->pools.items) + 1;
    pool->stalled_threads++;
    if (ns > pool->worst_stall ||
        (ns == pool->worst_stall && compare_texts(trace, pool->worst_trace) < 0)) {
        pool->worst_stall = ns;
        pool->worst_trace = keep(fleet, trace);
    }
    bool inferred = values[WW_BATCH_INFERRED].integer;
    return blame(fleet, everyones, ns, inferred) && blame(fleet, its, ns, inferred);
}

static bool add_delays(struct ww_histogram *delays, const struct ww_value *values)
{
    const struct ww_value *pairs = &values[WW_BATCH_HISTOGRAM];
    int64_t min = values[WW_BATCH_DELAY_MIN].integer;
    delays->min = delays->count ? WW_MIN(delays->min, min) : min;
    delays->max = WW_MAX(delays->max, values[WW_BATCH_DELAY_MAX].integer);
    delays->total += values[WW_BATCH_DELAY_TOTAL].integer;
    for (size_t i = 0; i < pairs->count; i += 2)
        if (!ww_histogram_add_bucket(delays, (unsigned)pairs->list[i],
                                     (uint64_t)pairs->list[i + 1]))
            return false;
    return true;
}

static bool add_thread(struct fleet *fleet, const struct ww_value *values)
{
    struct pool fresh = {.process = keep(fleet, values[WW_BATCH_PROCESS_POOL].text),
                         .name = keep(fleet, values[WW_BATCH_POOL].text)};
    uint64_t key = ww_hash_add((uintptr_t)fresh.name, (uintptr_t)fresh.process);
    if (!ww_map_get(&fleet->pool_indices, key) &&
        !(WW_VEC_PUSH(&fleet->pools, fresh) &&
          ww_map_put(&fleet->pool_indices, key, fleet->pools.count)))
        return false;
    struct pool *pool = &fleet->pools.items[ww_map_get(&fleet->pool_indices, key) - 1];
    const char *trace = values[WW_BATCH_TRACE].text;
    fleet->threads++;
    pool->threads++;
    for (size_t state = 0; state < WW_STATE_COUNT; state++) {
        pool->ns[state] += values[WW_BATCH_STATES + state].integer;
        pool->recorded_states |= values[WW_BATCH_STATES + state].kind ? WW_STATE_BIT(state) : 0;
    }
    return ww_map_put(&fleet->traces, ww_hash_text(trace), 1) &&
           (!values[WW_BATCH_VERDICT].kind || add_stall(fleet, pool, values)) &&
           (!values[WW_BATCH_HISTOGRAM].count || add_delays(&pool->delays, values));
}

static struct ww_error *take_line(void *context, struct ww_line text, bool cut)
{
    struct fleet *fleet = context;
    struct ww_arena data = {0};
    struct ww_batch_line line;
    struct ww_error *error = ww_batch_parse(&fleet->json, text, &data, &line);
    const struct ww_value *values = line.values;
    if (error && cut && *text.at == '{' && text.end[-1] != '}') {
        ww_error_destroy(ww_error_take(&error));
        ww_warn(&fleet->job->warnings, "an input is cut short; its last line is left out");
    } else if (!error && values[WW_BATCH_ERROR].kind) {
        fleet->failures++;
    } else if (!error && ww_choice_matches(&fleet->job->choice, values[WW_BATCH_TID].integer,
                                           values[WW_BATCH_PID].integer, values[WW_BATCH_NAME].text,
                                           values[WW_BATCH_PROCESS].text)) {
        error =
            add_thread(fleet, values) ? ww_error_take(&fleet->texts.error) : ww_error_no_memory();
    }
    ww_arena_deinit(&data);
    return error;
}

static int commonest_first(const void *left, const void *right)
{
    const struct culprit *a = left;
    const struct culprit *b = right;
    int order =
        a->threads != b->threads ? WW_COMPARE(b->threads, a->threads) : WW_COMPARE(b->ns, a->ns);
    order = order ? order : compare_texts(a->verdict, b->verdict);
    return order ? order : compare_texts(a->by, b->by);
}

static int worst_first(const void *left, const void *right)
{
    const struct pool *a = left;
    const struct pool *b = right;
    int order = WW_COMPARE(WW_MAX(b->worst_stall, b->p99), WW_MAX(a->worst_stall, a->p99));
    order = order ? order : compare_texts(a->name, b->name);
    return order ? order : compare_texts(a->process, b->process);
}

static struct ww_value percentile_cell(const struct pool *pool, double percent)
{
    return pool->delays.count > 0 ? ww_integer(ww_histogram_percentile(&pool->delays, percent))
                                  : ww_null();
}

static void write_pools(struct fleet *fleet, size_t limit)
{
    static const struct ww_column columns[] = {{"name", "name", WW_PLAIN},
                                               {"process", "process", WW_PLAIN},
                                               {"threads", "threads", WW_PLAIN},
                                               {"delays", "delays", WW_PLAIN},
                                               {"p50_ns", "p50 ms", WW_DURATION},
                                               {"p90_ns", "p90", WW_DURATION},
                                               {"p99_ns", "p99", WW_DURATION},
                                               {"max_ns", "max", WW_DURATION},
                                               {"stalled_threads", "stalled", WW_PLAIN},
                                               {"worst_stall_ns", "worst stall", WW_DURATION},
                                               {"worst_trace", NULL, WW_PLAIN},
                                               {"verdict", "mostly", WW_PLAIN},
                                               {"by_name", "by", WW_PLAIN},
                                               {"inferred", "inferred", WW_PLAIN},
                                               WW_STATE_COLUMNS};
    ww_table_begin(&fleet->job->table, columns, WW_LENGTH(columns));
    for (size_t i = 0; i < WW_MIN(fleet->pools.count, limit); i++) {
        const struct pool *pool = &fleet->pools.items[i];
        struct ww_value row[WW_LENGTH(columns)] = {
            ww_string(pool->name),
            ww_string(pool->process),
            ww_integer(pool->threads),
            ww_integer(pool->delays.count),
            percentile_cell(pool, 50),
            percentile_cell(pool, 90),
            percentile_cell(pool, 99),
            percentile_cell(pool, 100),
            ww_integer(pool->stalled_threads),
            ww_integer_if(pool->stalled_threads, pool->worst_stall),
            ww_string(pool->worst_trace),
            ww_string(pool->culprit.verdict),
            ww_string(pool->culprit.by),
            pool->stalled_threads ? ww_boolean(pool->culprit.inferred * 2 > pool->culprit.threads)
                                  : ww_null()};
        for (size_t state = 0; state < WW_STATE_COUNT; state++)
            row[WW_LENGTH(columns) - WW_STATE_COUNT + state] =
                ww_integer_if(ww_state_in(state, pool->recorded_states), pool->ns[state]);
        ww_table_row(&fleet->job->table, row);
    }
    ww_table_end(&fleet->job->table);
}

static void write_culprits(struct fleet *fleet, size_t limit)
{
    static const struct ww_column columns[] = {{"threads", "threads", WW_PLAIN},
                                               {"inferred_threads", "inferred", WW_PLAIN},
                                               {"ns", "stalled ms", WW_DURATION},
                                               {"verdict", "verdict", WW_PLAIN},
                                               {"by_name", "by", WW_PLAIN}};
    struct ww_job *job = fleet->job;
    if (ww_job_is_text(job) && fleet->culprits.count) {
        ww_out_text(job->out,
                    "\nThe commonest culprits, by the threads whose worst stall they caused:\n");
        ww_table_begin(&job->table, columns, WW_LENGTH(columns));
    }
    ww_table_open_list(&job->table, "culprits");
    for (size_t i = 0; i < fleet->culprits.count && limit; i++) {
        const struct culprit *culprit = &fleet->culprits.items[i];
        struct ww_value row[] = {ww_integer(culprit->threads), ww_integer(culprit->inferred),
                                 ww_integer(culprit->ns), ww_string(culprit->verdict),
                                 ww_string(culprit->by)};
        if (culprit->pool)
            continue;
        limit--;
        if (ww_job_is_text(job))
            ww_table_row(&job->table, row);
        ww_table_list_item(&job->table, columns, WW_LENGTH(columns), row);
    }
    ww_table_close_list(&job->table);
    ww_table_end(&job->table);
}

static struct ww_error *report(struct fleet *fleet, const char *const *paths, size_t count)
{
    struct ww_job *job = fleet->job;
    int64_t limit = ww_job_is_text(job) ? 20 : 0;
    WW_TRY(ww_job_integer(job, "limit", 0, INT32_MAX, &limit));
    for (size_t i = 0; i < count; i++)
        WW_TRY(ww_read_lines(paths[i], &job->warnings, take_line, fleet));
    if (!fleet->threads && !fleet->failures)
        return ww_error_new(WW_ERROR_INPUT, "no line of a chosen thread to merge; make them with: "
                                            "whywait batch TRACES -o lines.jsonl");
    WW_VEC_SORT(&fleet->culprits, commonest_first);
    for (size_t i = fleet->culprits.count; i--;)
        if (fleet->culprits.items[i].pool)
            fleet->pools.items[fleet->culprits.items[i].pool - 1].culprit =
                fleet->culprits.items[i];
    for (size_t i = 0; i < fleet->pools.count; i++)
        fleet->pools.items[i].p99 = percentile_cell(&fleet->pools.items[i], 99).integer;
    WW_VEC_SORT(&fleet->pools, worst_first);
    if (ww_job_is_text(job))
        ww_out_printf(job->out,
                      "%zu traces, %" PRId64 " threads in %zu pools; %" PRId64 " unreadable\n",
                      fleet->traces.count, fleet->threads, fleet->pools.count, fleet->failures);
    ww_table_key(&job->table, "traces", ww_integer((int64_t)fleet->traces.count));
    ww_table_key(&job->table, "failed_traces", ww_integer(fleet->failures));
    write_pools(fleet, limit ? (size_t)limit : SIZE_MAX);
    write_culprits(fleet, limit ? (size_t)limit : SIZE_MAX);
    return NULL;
}

struct ww_error *ww_batch_merge(struct ww_job *job, const char *const *paths, size_t count)
{
    struct fleet fleet = {.job = job};
    struct ww_error *error = report(&fleet, paths, count);
    for (size_t i = 0; i < fleet.pools.count; i++)
        ww_histogram_deinit(&fleet.pools.items[i].delays);
    free(fleet.pools.items);
    free(fleet.culprits.items);
    ww_map_deinit(&fleet.pool_indices);
    ww_map_deinit(&fleet.culprit_indices);
    ww_map_deinit(&fleet.traces);
    ww_names_deinit(&fleet.texts);
    ww_json_reader_deinit(&fleet.json);
    return error;
}
