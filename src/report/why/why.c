/* why: every nanosecond of a thread's time, by cause. */
#include "report/why/why.h"

static const struct ww_column columns[] = {{.key = "ns"},
                                           {.key = "cause"},
                                           {.key = "chain"},
                                           {.key = "tid"},
                                           {.key = "name"},
                                           {.key = "by_tid"},
                                           {.key = "by_name"},
                                           {.key = "inferred"},
                                           {.key = "subject_tid"},
                                           {.key = "cpu"},
                                           {.key = "interrupt"},
                                           {.key = "in_flight_bytes"},
                                           {.key = "longest_ns"},
                                           {.key = "longest_start_ns"},
                                           {.key = "reason"},
                                           {.key = "stack", .look = WW_STACK},
                                           {.key = "waker_stack", .look = WW_STACK}};

static void write_rows(struct ww_why *why)
{
    const struct ww_account *account = &why->account;
    const struct ww_timeline *timeline = &why->timeline;
    const struct ww_trace *trace = why->job->trace;
    const struct ww_names *names = &trace->names;
    for (size_t i = 0; i < account->charges.count && !why->job->table.stopped; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        const struct ww_link *link = &account->links.items[charge->link];
        const struct ww_thread *last = ww_timeline_thread(timeline, link->thread);
        const struct ww_thread *by = charge->by ? ww_timeline_thread(timeline, charge->by) : NULL;
        int64_t *chain = ww_account_chain(account, charge->link);
        for (size_t j = 0; j < link->length; j++)
            chain[j] = ww_timeline_thread(timeline, (size_t)chain[j])->tid;
        ww_table_row(&why->job->table,
                     (struct ww_value[]){
                         ww_integer(charge->ns), ww_string(ww_cause_name(charge->cause)),
                         ww_list(chain, link->length), ww_tid_cell(last), ww_name_cell(trace, last),
                         ww_tid_cell(by), ww_name_cell(trace, by), ww_boolean(charge->inferred),
                         ww_integer(chain[0]), ww_cpu_cell(charge->cpu),
                         ww_string(ww_names_text(names, charge->interrupt)),
                         ww_integer_if(by && charge->cause == WW_CAUSE_IO,
                                       ww_charge_bytes(charge, charge->byte_ns)),
                         ww_integer(charge->longest), ww_integer(charge->longest_start),
                         ww_string(ww_names_text(names, charge->where.reason)),
                         ww_string(ww_names_text(names, charge->where.stack)),
                         ww_string(ww_names_text(names, charge->where.waker_stack))});
    }
}

static struct ww_error *report(struct ww_why *why)
{
    struct ww_job *job = why->job;
    bool own = job->table.format == WW_FORMAT_OWN;
    bool graph = own && strcmp(job->format_name, "dot") == 0;
    int64_t inferred_ns = 0;
    int64_t unknown_ns = 0;
    WW_TRY(ww_job_stall_rule(job, &why->finder));
    WW_TRY(ww_job_integer(job, "limit", 0, INT32_MAX, &why->limit));
    WW_TRY(ww_job_integer(job, "stalls", 0, INT32_MAX, &why->tree_limit));
    WW_TRY(ww_why_find_subjects(why));
    if (!own && !ww_job_is_text(job))
        ww_table_begin(&job->table, columns, WW_LENGTH(columns));
    for (size_t i = 0; i < why->subjects.count && !job->out->failure; i++) {
        uint32_t subject = why->subjects.items[i];
        WW_TRY(
            ww_attribute_time(&why->account, subject, ww_timeline_life(&why->timeline, subject)));
        inferred_ns += why->account.inferred_ns;
        unknown_ns += why->account.unknown_ns;
        if (graph) {
            WW_TRY(ww_why_add_to_graph(why));
        } else if (own) {
            ww_why_write_folded(why);
        } else if (ww_job_is_text(job)) {
            ww_out_text(job->out, i ? "\n\n" : "");
            WW_TRY(ww_why_write_text(why));
        } else {
            write_rows(why);
        }
    }
    if (graph)
        ww_why_write_graph(why);
    bool one = why->subjects.count == 1;
    struct ww_window window = one ? why->account.window : why->timeline.window;
    ww_table_key(&job->table, "start_ns", ww_integer(window.start));
    ww_table_key(&job->table, "end_ns", ww_integer(window.end));
    ww_table_key(&job->table, "inferred_ns", ww_integer(inferred_ns));
    ww_table_key(&job->table, "unknown_ns", ww_integer(unknown_ns));
    ww_table_key(&job->table, "span", ww_string(ww_names_text(&job->trace->names, why->span.name)));
    return NULL;
}

static struct ww_error *run(struct ww_job *job)
{
    struct ww_why why = {.job = job, .limit = 12, .tree_limit = 3};
    why.finder.timeline = why.account.timeline = &why.timeline;
    struct ww_error *error = report(&why);
    free(why.subjects.items);
    free(why.edges.items);
    ww_map_deinit(&why.edge_indices);
    ww_account_deinit(&why.account);
    ww_stall_finder_deinit(&why.finder);
    ww_timeline_deinit(&why.timeline);
    return error;
}

const struct ww_report ww_report_why = {
    .info = {"why", "[TRACE]", "a thread's time by cause, and its worst stalls as trees",
             "whywait why perf.data --name control\n"
             "whywait why perf.data --tid 442 --time 32.91,33.11 --format dot",
             0},
    .rank = 20,
    .takes = WW_ANALYSIS | WW_TAKES_SYMBOLS,
    .max_operands = 1,
    .own_formats = "folded,dot",
    .options =
        (const struct ww_option[]){
            {"span", 0, "GLOB", "explain the slowest application marker of this name"},
            {"limit", 'n', "N", "causes in the text (default: 12; 0 for all)"},
            {"stalls", 0, "N", "stalls drawn as trees (default: 3)"},
            WW_STALL_OPTIONS,
            {"format", 0, "FORMAT",
             "text (default), json, csv, folded for a flame graph, or dot for the wait-for graph"},
            {0}},
    .run = run,
};
