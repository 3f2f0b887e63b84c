/* check: holds a trace against budgets, and explains each breach. */
#include "report/check/check.h"

#include <inttypes.h>

enum { EXPLAINED_IN_TEXT = 5 };

static const struct ww_column columns[] = {
    {.key = "budget"},   {.key = "result"},  {.key = "tid"},    {.key = "name"},
    {.key = "value"},    {.key = "limit"},   {.key = "unit"},   {.key = "start_ns"},
    {.key = "end_ns"},   {.key = "verdict"}, {.key = "by_tid"}, {.key = "by_name"},
    {.key = "sentence"}, {.key = "port"},    {.key = "request"}};

static const char *result_of(enum ww_outcome outcome)
{
    return outcome == WW_KEPT ? "kept" : outcome == WW_BROKEN ? "broken" : "unmeasured";
}

static struct ww_words say_value(const struct ww_budget *budget, int64_t value)
{
    struct ww_words words = ww_say_duration(value);
    if (budget->is_share)
        snprintf(words.text, sizeof words.text, "%.3g%%", (double)value / 1e4);
    else if (budget->quantity == WW_QUANTITY_SWITCHES)
        snprintf(words.text, sizeof words.text, "%" PRId64 " switches", value);
    return words;
}

struct ww_error *ww_check_say_reading(struct ww_check *check, const struct ww_budget *budget,
                                      const struct ww_reading *reading, struct ww_finding *finding,
                                      struct ww_sentence *sentence)
{
    if (reading->request.number)
        return ww_check_say_requests(check, reading, finding, sentence);
    struct ww_window longest = reading->longest;
    ww_sentence_add(
        sentence, "%s: ",
        ww_say_thread_fully(&check->explainer.timeline, reading->thread, longest.start).text);
    if (reading->value == WW_NONE)
        ww_sentence_add(sentence, "no wait for a CPU was seen");
    else
        ww_sentence_add(sentence, "%s%s", reading->stall.open ? "at least " : "",
                        say_value(budget, reading->value).text);
    if (reading->outcome == WW_IN_DOUBT)
        ww_sentence_add(sentence, ", but time that the trace does not show may hide a breach");
    if (reading->outcome != WW_BROKEN || longest.end <= longest.start)
        return NULL;
    WW_TRY(reading->stall.thread
               ? ww_explain_wait(&check->explainer, &reading->stall, finding)
               : ww_explain_time(&check->explainer, reading->thread, longest, finding));
    if (longest.end - longest.start != reading->value)
        ww_sentence_add(sentence, "; the longest was %s",
                        ww_say_duration(longest.end - longest.start).text);
    ww_sentence_add(sentence, " at %s: %s", ww_say_time(longest.start).text,
                    ww_say_finding(&check->explainer.account, finding, NULL).text);
    return NULL;
}

static void write_row(struct ww_check *check, const struct ww_budget *budget,
                      const struct ww_reading *reading, const struct ww_finding *finding,
                      const char *sentence)
{
    const struct ww_trace *trace = check->job->trace;
    const struct ww_timeline *timeline = &check->explainer.timeline;
    const struct ww_thread *thread =
        reading->thread ? ww_timeline_thread(timeline, reading->thread) : NULL;
    const struct ww_thread *by = finding->by ? ww_timeline_thread(timeline, finding->by) : NULL;
    uint32_t request = reading->request.number;
    uint32_t port = request ? ww_endpoint_of(timeline, &reading->request).port : 0;
    if (ww_job_is_text(check->job))
        return;
    ww_table_row(
        &check->job->table,
        (struct ww_value[]){ww_string(budget->text), ww_string(result_of(reading->outcome)),
                            ww_tid_cell(thread), ww_name_cell(trace, thread),
                            ww_optional(reading->value), ww_integer(budget->limit),
                            ww_string(budget->is_share                           ? "ppm"
                                      : budget->quantity == WW_QUANTITY_SWITCHES ? "count"
                                                                                 : "ns"),
                            ww_integer_if(finding->main, reading->longest.start),
                            ww_integer_if(finding->main, reading->longest.end),
                            ww_string(finding->main ? ww_verdict_name(finding->verdict) : NULL),
                            ww_tid_cell(by), ww_name_cell(trace, by), ww_string(sentence),
                            ww_integer_if(port, port), ww_integer_if(request, request)});
}

static int worst_first(const void *left, const void *right)
{
    const struct ww_reading *a = left;
    const struct ww_reading *b = right;
    if (a->outcome != b->outcome)
        return WW_COMPARE(b->outcome, a->outcome);
    return a->value != b->value ? WW_COMPARE(b->value, a->value) : WW_COMPARE(a->thread, b->thread);
}

static void warn_of_unclassed(struct ww_check *check, const struct ww_budget *budget,
                              const struct ww_reading *reading)
{
    const struct ww_timeline *timeline = &check->explainer.timeline;
    const struct ww_wait *wait = &reading->unclassed;
    const char *advice = ww_advise_on_unclassed(&timeline->facts);
    if (reading->outcome != WW_BROKEN && ww_wait_length(wait) > budget->limit)
        ww_warn(&check->job->warnings,
                "%s: %s waited %s at %s, which may or may not be idleness and is not counted%s%s",
                budget->text, ww_say_thread_fully(timeline, wait->thread, wait->start).text,
                ww_say_duration(ww_wait_length(wait)).text, ww_say_time(wait->start).text,
                advice ? "; " : "", advice ? advice : "");
}

static int in_name_order(const void *left, const void *right)
{
    const struct ww_named_thread *a = left;
    const struct ww_named_thread *b = right;
    int order = a->name == b->name ? 0 : strcmp(a->name, b->name);
    return order ? order : WW_COMPARE(a->thread, b->thread);
}

static struct ww_error *index_names(struct ww_check *check)
{
    const struct ww_timeline *timeline = &check->explainer.timeline;
    const struct ww_names *names = &check->job->trace->tables.names;
    for (uint32_t i = 1; i < timeline->tracks.count; i++) {
        const struct ww_thread *thread = ww_timeline_thread(timeline, i);
        struct ww_named_thread own = {ww_thread_name(names, thread), i};
        struct ww_named_thread member = {ww_process_name(names, thread->process), i};
        if (!ww_timeline_shows(timeline, i) || !ww_job_has_thread(check->job, thread))
            continue;
        if ((own.name && !WW_VEC_PUSH(&check->by_name, own)) ||
            (member.name && member.name != own.name && !WW_VEC_PUSH(&check->by_name, member)))
            return ww_error_no_memory();
    }
    WW_VEC_SORT(&check->by_name, in_name_order);
    return NULL;
}

/* Only the names that begin with a pattern's plain letters can match it. */
static struct ww_index_range find_candidates(const struct ww_check *check, const char *pattern)
{
    char prefix[64];
    snprintf(prefix, sizeof prefix, "%.*s", (int)strcspn(pattern, "*?[\\"), pattern);
    struct ww_named_thread before = {prefix, 0};
    size_t first = WW_VEC_RANK(&check->by_name, &before, in_name_order);
    size_t after = first;
    while (after < check->by_name.count &&
           strncmp(check->by_name.items[after].name, prefix, strlen(prefix)) == 0)
        after++;
    return (struct ww_index_range){first, after};
}

struct ww_error *ww_check_take_readings(struct ww_check *check, const struct ww_budget *budget)
{
    WW_TRY(check->by_name.count ? NULL : index_names(check));
    struct ww_index_range range = find_candidates(check, budget->pattern);
    check->readings.count = 0;
    for (size_t i = range.first; !budget->port && i < range.after; i++) {
        struct ww_named_thread named = check->by_name.items[i];
        const char *own = ww_timeline_name(&check->explainer.timeline, named.thread);
        struct ww_reading reading;
        /* A thread that matches by both names is measured once. */
        if (!ww_name_matches(budget->pattern, named.name) ||
            (named.name != own && ww_name_matches(budget->pattern, own)))
            continue;
        WW_TRY(ww_check_measure(check, budget, named.thread, &reading));
        warn_of_unclassed(check, budget, &reading);
        if (!WW_VEC_PUSH(&check->readings, reading))
            return ww_error_no_memory();
    }
    if (!check->readings.count && ww_budget_suits_requests(budget))
        WW_TRY(ww_check_measure_requests(check, budget));
    WW_VEC_SORT(&check->readings, worst_first);
    return NULL;
}

/* Tells of the worst thread, and of each that broke the budget. Rows get all; `text` the first. */
static struct ww_error *tell_readings(struct ww_check *check, struct ww_budget *budget,
                                      struct ww_out *text)
{
    size_t told = 1;
    const char *what = check->readings.items->request.number ? "services" : "threads";
    budget->outcome = check->readings.items[0].outcome;
    while (told < check->readings.count && check->readings.items[told].outcome == WW_BROKEN)
        told++;
    for (size_t i = 0; i < (ww_job_is_text(check->job) ? WW_MIN(told, EXPLAINED_IN_TEXT) : told);
         i++) {
        struct ww_finding finding = {0};
        struct ww_sentence sentence = {0};
        WW_TRY(ww_check_say_reading(check, budget, &check->readings.items[i], &finding, &sentence));
        /* Not for `watch`, whose recordings number their requests anew. */
        if (finding.main && check->readings.items[i].request.number)
            ww_sentence_add(&sentence, "; see `why --request %" PRIu32 "`",
                            check->readings.items[i].request.number);
        write_row(check, budget, &check->readings.items[i], &finding, sentence.text);
        if (i < EXPLAINED_IN_TEXT)
            ww_out_printf(text, "%s%s", i ? "\n" : "", sentence.text);
    }
    if (told > EXPLAINED_IN_TEXT)
        ww_out_printf(text, "\nand %zu more %s, which --format csv lists", told - EXPLAINED_IN_TEXT,
                      what);
    else if (budget->outcome == WW_KEPT && check->readings.count > 1)
        ww_out_printf(text, ", the worst of %zu %s", check->readings.count, what);
    return NULL;
}

static struct ww_error *judge(struct ww_check *check, struct ww_budget *budget, struct ww_out *text)
{
    const char *lacking = ww_check_lacking(check, budget);
    struct ww_sentence sentence = {0};
    WW_TRY(ww_check_take_readings(check, budget));
    if (check->readings.count && !lacking)
        return tell_readings(check, budget, text);
    if (check->readings.count)
        ww_sentence_add(&sentence, "the trace holds no %s; record with: %s", lacking,
                        check->job->trace->facts.advice);
    else if (budget->port)
        ww_check_say_no_requests(check, budget, &sentence);
    else
        ww_sentence_add(
            &sentence, "no thread or process is called %s; `whywait threads` lists them%s",
            ww_say_name(budget->pattern).text,
            check->explainer.timeline.turn_indices.count && ww_budget_suits_requests(budget)
                ? ". No request has that label either"
                : "");
    write_row(check, budget, &(struct ww_reading){.value = WW_NONE}, &(struct ww_finding){0},
              sentence.text);
    ww_out_text(text, sentence.text);
    return NULL;
}

static struct ww_error *judge_and_keep(struct ww_check *check, struct ww_budget *budget)
{
    struct ww_out *text = calloc(1, sizeof *text); /* with no stream, it only collects */
    if (!text)
        return ww_error_no_memory();
    struct ww_error *error = judge(check, budget, text);
    if (!(budget->finding = ww_arena_text(&check->texts, text->buffer, text->used)))
        ww_error_keep(&error, ww_error_no_memory());
    free(text);
    return error;
}

static void write_text(const struct ww_job *job, const struct ww_budget *budget)
{
    ww_out_printf(job->out, "%s%-10s%s  ",
                  ww_job_color(job, budget->outcome == WW_KEPT ? "\033[32m" : "\033[1;31m"),
                  result_of(budget->outcome), ww_job_color(job, "\033[0m"));
    ww_out_name(job->out, budget->text);
    for (const char *line = budget->finding; *line;) {
        size_t size = strcspn(line, "\n");
        ww_out_printf(job->out, "\n%14s%.*s", "", (int)size, line);
        line += size + (line[size] != 0);
    }
    ww_out_char(job->out, '\n');
}

static struct ww_error *report(struct ww_check *check)
{
    struct ww_job *job = check->job;
    WW_TRY(ww_check_read_budgets(check));
    WW_TRY(ww_figures_load(&check->figures, &check->explainer.timeline, job->trace));
    ww_explainer_start(&check->explainer);
    if (!ww_job_is_text(job))
        ww_table_begin(&job->table, columns, WW_LENGTH(columns));
    for (size_t i = 0; i < check->budgets.count; i++) {
        struct ww_budget *budget = &check->budgets.items[i];
        WW_TRY(judge_and_keep(check, budget));
        if (ww_job_is_text(job))
            write_text(job, budget);
        if (budget->outcome == WW_BROKEN) {
            job->status = WW_MAX(job->status, WW_STATUS_BROKEN);
        } else if (budget->outcome != WW_KEPT) {
            job->status = WW_STATUS_UNUSABLE;
            ww_warn(&job->warnings, "cannot check '%s': %s", ww_say_name(budget->text).text,
                    budget->finding);
        }
    }
    return ww_check_write_junit(check);
}

void ww_check_deinit(struct ww_check *check)
{
    free(check->budgets.items);
    free(check->by_name.items);
    free(check->delays.items);
    free(check->readings.items);
    ww_arena_deinit(&check->texts);
    ww_explainer_deinit(&check->explainer);
    ww_thread_figures_deinit(&check->figures);
}

static struct ww_error *run(struct ww_job *job)
{
    struct ww_check check = {.job = job};
    struct ww_error *error = report(&check);
    ww_check_deinit(&check);
    return error;
}

const struct ww_report ww_report_check = {
    .info = {"check", "[TRACE]", "hold a trace against budgets, for CI",
             "whywait check perf.data --budget 'audio:p99<2ms' --budget 'ui:stall<16ms'\n"
             "whywait check perf.data --budgets budgets.txt --junit report.xml",
             0},
    .rank = 170,
    .takes = (WW_ANALYSIS & ~WW_TAKES_CPUS) | WW_TAKES_SYMBOLS,
    .max_operands = 1,
    .options =
        (const struct ww_option[]){
            {"budget", 'b', "BUDGET",
             "NAME:FIGURE<LIMIT for a thread, :PORT or label: p99, max, stall, a state..."},
            {"budgets", 0, "FILE", "budgets, one to a line; # begins a comment"},
            {"junit", 0, "FILE", "also write the outcomes as JUnit XML"},
            {0}},
    .run = run,
};
