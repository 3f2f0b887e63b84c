/* The changes of `diff` as sentences, text and rows. */
#include "report/diff/diff.h"

#include <inttypes.h>
#include <math.h>

enum { CAUSES_IN_TEXT = 3, NAMES_IN_TEXT = 12 };

static const struct ww_column columns[] = {
    {.key = "process"},   {.key = "name"},       {.key = "only_in"},  {.key = "threads_a"},
    {.key = "threads_b"}, {.key = "measure"},    {.key = "cause"},    {.key = "through"},
    {.key = "by_name"},   {.key = "a"},          {.key = "b"},        {.key = "change"},
    {.key = "percent"},   {.key = "regression"}, {.key = "sentence"}, {.key = "object"},
    {.key = "code"},      {.key = "by_code"},    {.key = "count_a"},  {.key = "count_b"},
    {.key = "port"},      {.key = "label"}};

static struct ww_words say_measure(enum ww_measure measure)
{
    const char *word = WW_MEASURE_WORDS ",cause";
    struct ww_words words;
    for (unsigned i = 0; i < measure; i++)
        word += strcspn(word, ",") + 1;
    snprintf(words.text, sizeof words.text, "%.*s", (int)strcspn(word, ","), word);
    return words;
}

static struct ww_words say_amount(const struct ww_change *change, int64_t amount)
{
    struct ww_words words = ww_say_duration(amount);
    if (ww_measure_is_count(change->measure) || !amount)
        snprintf(words.text, sizeof words.text, "%" PRId64, amount);
    return words;
}

/* What follows "waits 5 ms": "behind indexer", "for loader, which sleeps". */
static void add_cause(struct ww_sentence *sentence, const struct ww_change *change)
{
    static const char *const own[] = {"while running",
                                      "for an interrupt",
                                      "behind",
                                      "beside an idle CPU",
                                      "for the disk",
                                      "for a timer",
                                      "for what the trace does not show",
                                      "for its CPU quota",
                                      "for an answer",
                                      "in a deadlock with"};
    static const char *const others[] = {"runs",
                                         "waits for an interrupt",
                                         "waits behind",
                                         "waits beside an idle CPU",
                                         "waits for the disk",
                                         "sleeps",
                                         "is out of the trace's sight",
                                         "is throttled",
                                         "waits for an answer",
                                         "is in a deadlock with"};
    if (change->code)
        ww_sentence_add(sentence, "in %s ", change->code);
    if (change->on && change->through)
        ww_sentence_add(sentence, "for %s %s %s, which ", change->on, change->joint,
                        change->through);
    else if (change->through)
        ww_sentence_add(sentence, "for %s, which ", change->through);
    else if (change->on && change->cause != WW_CAUSE_REPLY)
        ww_sentence_add(sentence, "(%s) ", change->on);
    if (change->never_ends)
        ww_sentence_add(sentence, change->through ? "waits too" : "until the trace ends");
    else
        ww_sentence_add(sentence, "%s", (change->through ? others : own)[change->cause]);
    if (change->by_code && change->cause != WW_CAUSE_DEADLOCK)
        ww_sentence_add(sentence, "%s %s", change->cause == WW_CAUSE_RUNNING ? "" : " in",
                        change->by_code);
    if (change->by)
        ww_sentence_add(sentence, change->cause == WW_CAUSE_IO ? ", used by %s" : " %s",
                        change->by);
}

/* "5 ms more". A pool's sum can be longer than the traces, and then says what it is made of. */
static struct ww_sentence say_time(const struct ww_diff *diff, const struct ww_pool *pool,
                                   const struct ww_change *change, const char *way)
{
    int64_t size = llabs(ww_change_size(change));
    uint32_t before = pool->sides[WW_BEFORE].threads;
    uint32_t after = pool->sides[WW_AFTER].threads;
    uint32_t threads = WW_MAX(before, after);
    struct ww_sentence words = {0};
    if (size <= diff->length || threads <= 1)
        ww_sentence_add(&words, "%s%s", say_amount(change, size).text, way);
    else if (before == after || !before || !after)
        ww_sentence_add(&words, "%s%s per thread", say_amount(change, size / threads).text, way);
    else
        ww_sentence_add(&words, "%s%s (the sum of up to %" PRIu32 " threads)",
                        say_amount(change, size).text, way, threads);
    return words;
}

static struct ww_sentence say_change(const struct ww_diff *diff, const struct ww_pool *pool,
                                     const struct ww_change *change)
{
    static const char *const verbs[] = {"runs",         "is interrupted",  "waits for a CPU",
                                        "is preempted", "sleeps",          "is blocked",
                                        "is stopped",   "is out of sight", "is stalled"};
    int only = ww_pool_only_side(pool);
    struct ww_words amount = say_amount(change, llabs(ww_change_size(change)));
    const char *way = only != WW_NONE ? "" : ww_change_size(change) > 0 ? " more" : " less";
    struct ww_sentence sentence = {0};
    ww_sentence_add(&sentence, "%s%s ", pool->name,
                    only == WW_NONE    ? ""
                    : only == WW_AFTER ? ", only in B,"
                                       : ", only in A,");
    if (change->measure == WW_MEASURE_CAUSE) {
        ww_sentence_add(&sentence, "waits %s ", say_time(diff, pool, change, way).text);
        add_cause(&sentence, change);
    } else if (change->measure == WW_MEASURE_CALLS) {
        ww_sentence_add(
            &sentence, "makes %s calls",
            ww_say_count(change->values[only == WW_BEFORE ? WW_BEFORE : WW_AFTER]).text);
        if (only == WW_NONE)
            ww_sentence_add(&sentence, " instead of %s",
                            ww_say_count(change->values[WW_BEFORE]).text);
    } else if (change->measure == WW_MEASURE_SWITCHES) {
        ww_sentence_add(&sentence, "switches %s times%s", amount.text, way);
    } else if (ww_measure_is_percentile(change->measure)) {
        ww_sentence_add(&sentence, "has %s%s of delay at %s", amount.text, way,
                        say_measure(change->measure).text);
    } else {
        ww_sentence_add(&sentence, "%s for %s", verbs[change->measure],
                        say_time(diff, pool, change, way).text);
    }
    return sentence;
}

/* The number of calls, if it has at least doubled or halved and the stalled time went with it: the
 * calls did not get slower, there are more of them. Otherwise NULL. */
static const struct ww_change *find_more_calls(const struct ww_diff *diff)
{
    const struct ww_change *calls = NULL;
    const struct ww_change *stalled = NULL;
    for (size_t i = 0; i < diff->changes.count; i++) {
        const struct ww_change *change = &diff->changes.items[i];
        calls = change->measure == WW_MEASURE_CALLS ? change : calls;
        stalled = change->measure == WW_MEASURE_STALLED ? change : stalled;
    }
    if (!calls || !stalled || (ww_change_size(calls) > 0) != (ww_change_size(stalled) > 0))
        return NULL;
    return llabs(ww_change_size(calls)) >= WW_MIN(calls->values[WW_BEFORE], calls->values[WW_AFTER])
               ? calls
               : NULL;
}

/* The weightiest figure or, where that is a wait, the largest cause that went the same way. */
static const struct ww_change *find_headline(const struct ww_diff *diff)
{
    const struct ww_change *best = diff->changes.items;
    const struct ww_change *calls = find_more_calls(diff);
    if (calls)
        return calls;
    for (size_t i = 1; i < diff->changes.count; i++) {
        const struct ww_change *change = &diff->changes.items[i];
        bool waits = !ww_measure_is_count(best->measure) &&
                     !ww_state_in(best->measure, WW_ON_CPU_STATES | WW_STATE_BIT(WW_SLEEPING));
        if (change->measure != WW_MEASURE_CAUSE) {
            best = ww_change_weight(change) > ww_change_weight(best) ? change : best;
        } else if (waits && (ww_change_size(change) > 0) == (ww_change_size(best) > 0)) {
            return change;
        }
    }
    return best;
}

static struct ww_sentence say_figure(const struct ww_change *change)
{
    struct ww_sentence label = {0};
    if (change->measure == WW_MEASURE_CAUSE)
        add_cause(&label, change);
    else
        ww_sentence_add(&label, "%s%s", ww_measure_is_percentile(change->measure) ? "delay " : "",
                        say_measure(change->measure).text);
    return label;
}

static void write_line(const struct ww_diff *diff, int only, const struct ww_change *change,
                       const char *figure)
{
    const struct ww_job *job = diff->job;
    int64_t size = ww_change_size(change);
    char percent[32] = "";
    if (only == WW_NONE && change->values[WW_BEFORE])
        snprintf(percent, sizeof percent, "%+.0f%%",
                 100 * (double)size / (double)change->values[WW_BEFORE]);
    ww_out_printf(job->out, "%12s %10s %8s  %s",
                  only == WW_AFTER ? "-" : say_amount(change, change->values[WW_BEFORE]).text,
                  only == WW_BEFORE ? "-" : say_amount(change, change->values[WW_AFTER]).text,
                  percent, figure);
    if (ww_change_is_regression(diff, change))
        ww_out_printf(job->out, "  %s<- regression%s", ww_job_color(job, "\033[31m"),
                      ww_job_color(job, "\033[0m"));
    ww_out_char(job->out, '\n');
}

static void write_text(const struct ww_diff *diff, const struct ww_pool *pool)
{
    const struct ww_job *job = diff->job;
    uint32_t before = pool->sides[WW_BEFORE].threads;
    uint32_t after = pool->sides[WW_AFTER].threads;
    struct ww_sentence more = {0};
    if (pool->process && pool->process != pool->name)
        ww_sentence_add(&more, ", in %s", pool->process);
    if (before && after && before != after)
        ww_sentence_add(&more, ", %" PRIu32 " threads in A and %" PRIu32 " in B", before, after);
    else if (WW_MAX(before, after) > 1)
        ww_sentence_add(&more, ", %" PRIu32 " threads together", WW_MAX(before, after));
    ww_out_printf(job->out, "\n%s%s%s", ww_job_color(job, "\033[1m"),
                  say_change(diff, pool, find_headline(diff)).text, ww_job_color(job, "\033[0m"));
    ww_out_printf(job->out, more.used ? "  (%s)\n" : "\n", more.text + 2);
    for (size_t i = 0, causes = 0; i < diff->changes.count; i++) {
        causes += diff->changes.items[i].measure == WW_MEASURE_CAUSE;
        if (causes <= CAUSES_IN_TEXT)
            write_line(diff, ww_pool_only_side(pool), &diff->changes.items[i],
                       say_figure(&diff->changes.items[i]).text);
    }
}

static void write_row(const struct ww_diff *diff, const struct ww_pool *pool,
                      const struct ww_change *change)
{
    int only = ww_pool_only_side(pool);
    int64_t before = change->values[WW_BEFORE];
    bool is_cause = change->measure == WW_MEASURE_CAUSE;
    ww_table_row(
        &diff->job->table,
        (struct ww_value[]){ww_string(pool->process),
                            ww_string(pool->name),
                            ww_string(only == WW_NONE    ? NULL
                                      : only == WW_AFTER ? "b"
                                                         : "a"),
                            ww_integer(pool->sides[WW_BEFORE].threads),
                            ww_integer(pool->sides[WW_AFTER].threads),
                            ww_string(say_measure(change->measure).text),
                            ww_string(is_cause ? ww_cause_name(change->cause) : NULL),
                            ww_string(change->through),
                            ww_string(change->by),
                            ww_integer_if(only != WW_AFTER, before),
                            ww_integer_if(only != WW_BEFORE, change->values[WW_AFTER]),
                            ww_integer(ww_change_size(change)),
                            only == WW_NONE && before
                                ? ww_real(100 * (double)ww_change_size(change) / (double)before)
                                : ww_null(),
                            ww_boolean(ww_change_is_regression(diff, change)),
                            ww_string(say_change(diff, pool, change).text),
                            ww_string(change->on),
                            ww_string(change->code),
                            ww_string(change->by_code),
                            ww_integer_if(is_cause, change->counts[WW_BEFORE]),
                            ww_integer_if(is_cause, change->counts[WW_AFTER]),
                            ww_null(),
                            ww_null()});
}

void ww_diff_write_pool(const struct ww_diff *diff, const struct ww_pool *pool)
{
    if (ww_job_is_text(diff->job)) {
        write_text(diff, pool);
        return;
    }
    const struct ww_change *headline = find_headline(diff);
    write_row(diff, pool, headline);
    for (size_t i = 0; i < diff->changes.count; i++)
        if (&diff->changes.items[i] != headline)
            write_row(diff, pool, &diff->changes.items[i]);
}

void ww_diff_write_service_change(const struct ww_diff *diff, const struct ww_service_pair *pair,
                                  const struct ww_change *change, const char *sentence)
{
    struct ww_job *job = diff->job;
    const struct ww_endpoint *a = pair->sides[WW_BEFORE];
    const struct ww_endpoint *b = pair->sides[WW_AFTER];
    int only = !a ? WW_AFTER : !b ? WW_BEFORE : WW_NONE;
    bool is_count = ww_measure_is_count(change->measure);
    bool is_p99 = change->measure == WW_MEASURE_P99;
    if (!a && !b)
        return;
    if (ww_job_is_text(job)) {
        if (change == pair->changes)
            ww_out_printf(job->out, "\n%s%s%s\n", ww_job_color(job, "\033[1m"), sentence,
                          ww_job_color(job, "\033[0m"));
        write_line(diff, only, change,
                   is_count ? "requests"
                   : is_p99 ? "request p99"
                            : "request p50");
        return;
    }
    const struct ww_endpoint *named = pair->sides[b ? WW_AFTER : WW_BEFORE];
    const struct ww_timeline *timeline = &diff->sides[b ? WW_AFTER : WW_BEFORE].explainer.timeline;
    int64_t before = change->values[WW_BEFORE];
    ww_table_row(
        &job->table,
        (struct ww_value[]){ww_string(ww_process_name(&timeline->tables->names, named->process)),
                            ww_string(ww_say_service(timeline, named).text),
                            ww_string(!a   ? "b"
                                      : !b ? "a"
                                           : NULL),
                            ww_null(),
                            ww_null(),
                            ww_string(is_count ? "requests"
                                      : is_p99 ? "request_p99"
                                               : "request_p50"),
                            ww_null(),
                            ww_null(),
                            ww_null(),
                            ww_integer_if(a, before),
                            ww_integer_if(b, change->values[WW_AFTER]),
                            ww_integer(ww_change_size(change)),
                            only == WW_NONE && before
                                ? ww_real(100 * (double)ww_change_size(change) / (double)before)
                                : ww_null(),
                            ww_boolean(ww_change_is_regression(diff, change)),
                            ww_string(sentence),
                            ww_null(),
                            ww_null(),
                            ww_null(),
                            a ? ww_integer(a->times.count) : ww_null(),
                            b ? ww_integer(b->times.count) : ww_null(),
                            ww_integer_if(named->port, named->port),
                            ww_string(ww_timeline_text(timeline, named->label))});
}

void ww_diff_write_heading(const struct ww_diff *diff)
{
    struct ww_job *job = diff->job;
    if (!ww_job_is_text(job)) {
        ww_table_begin(&job->table, columns, WW_LENGTH(columns));
        ww_table_key(&job->table, "scale",
                     ww_real(diff->sides[WW_AFTER].scale / diff->sides[WW_BEFORE].scale));
        return;
    }
    for (int which = 0; which < WW_SIDES; which++) {
        double scale = diff->sides[which].scale;
        struct ww_window window = diff->sides[which].explainer.timeline.window;
        ww_out_printf(job->out, "%c: %s, %s", 'A' + which,
                      ww_say_name(diff->sides[which].trace->path).text,
                      ww_say_duration(window.end - window.start).text);
        ww_out_printf(job->out,
                      fabs(scale - 1) >= 0.005 ? "; its totals are scaled by %.3g\n" : "\n", scale);
    }
    if (diff->pools.items[0].weight > 0 || diff->services.count)
        ww_out_printf(job->out, "%12s %10s %8s", "A", "B", "change");
}

/* Text names those of one side that were not written; JSON names all. */
static void write_one_sided(const struct ww_diff *diff, int side, size_t shown)
{
    static const struct ww_column keys[] = {
        {.key = "process"}, {.key = "name"}, {.key = "threads"}};
    struct ww_job *job = diff->job;
    size_t count = 0;
    ww_table_open_list(&job->table, side == WW_AFTER ? "only_in_b" : "only_in_a");
    for (size_t i = 0; i < diff->pools.count; i++) {
        const struct ww_pool *pool = &diff->pools.items[i];
        if (ww_pool_only_side(pool) != side)
            continue;
        ww_table_list_item(&job->table, keys, WW_LENGTH(keys),
                           (struct ww_value[]){ww_string(pool->process), ww_string(pool->name),
                                               ww_integer(pool->sides[side].threads)});
        if (!ww_job_is_text(job) || i < shown || ++count > NAMES_IN_TEXT)
            continue;
        ww_out_printf(job->out, count == 1 ? "Also only in %c: " : ", ", 'A' + side);
        ww_out_text(job->out, pool->name);
    }
    ww_table_close_list(&job->table);
    if (count)
        ww_out_printf(job->out, count > NAMES_IN_TEXT ? " and %zu more\n" : "\n",
                      count - NAMES_IN_TEXT);
}

void ww_diff_write_ending(const struct ww_diff *diff, size_t shown, size_t changed,
                          size_t regressions)
{
    struct ww_job *job = diff->job;
    if (ww_job_is_text(job) && !changed && !diff->services.count)
        ww_out_text(job->out, "No change above the noise floor; --floor lowers that.\n");
    else if (ww_job_is_text(job))
        ww_out_printf(job->out,
                      shown < changed ? "\n%zu more changed; --limit lists them.\n" : "\n",
                      changed - shown);
    write_one_sided(diff, WW_BEFORE, shown);
    write_one_sided(diff, WW_AFTER, shown);
    ww_table_key(&job->table, "regressions",
                 ww_integer_if(diff->fail_share >= 0, (int64_t)regressions));
    if (ww_job_is_text(job) && diff->fail_share >= 0)
        ww_out_printf(job->out, "%zu figure%s grew by more than %g%%.\n", regressions,
                      regressions == 1 ? "" : "s", diff->fail_share * 100);
}
