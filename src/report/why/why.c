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
                                           {.key = "waker_stack", .look = WW_STACK},
                                           {.key = "open"},
                                           {.key = "kind"},
                                           {.key = "by_code"},
                                           {.key = "chain_length"},
                                           WW_WAIT_COLUMNS,
                                           {.key = "rule"}};

/* The wait that a row's call, object and code describe: the one that the time was spent in or,
 * where the chain's last thread did not wait, the one that led to that thread. */
static struct ww_wait wait_of(const struct ww_account *account, const struct ww_charge *charge)
{
    struct ww_wait own = {.start = charge->longest_start,
                          .thread = ww_charge_thread(account, charge)};
    if (charge->wait.thread)
        return charge->wait;
    return charge->link ? account->links.items[charge->link].wait : own;
}

static void write_row(struct ww_why *why, const struct ww_charge *charge)
{
    struct ww_explainer *explainer = &why->explainer;
    const struct ww_account *account = &explainer->account;
    const struct ww_timeline *timeline = &explainer->timeline;
    struct ww_trace *trace = why->job->trace;
    const struct ww_link *link = &account->links.items[charge->link];
    const struct ww_thread *last = ww_timeline_thread(timeline, link->thread);
    const struct ww_thread *by = ww_timeline_thread_if(timeline, charge->by);
    const struct ww_wait_detail *detail = ww_wait_detail(timeline, &charge->wait);
    struct ww_code code = ww_charge_code(account, charge);
    struct ww_wait wait = wait_of(account, charge);
    uint32_t listed[WW_LISTED_LINKS];
    int64_t chain[WW_LISTED_LINKS] = {0};
    size_t length = ww_listed_links(account, charge->link, listed);
    for (size_t i = 0; i < length; i++)
        chain[i] = ww_timeline_thread(timeline, account->links.items[listed[i]].thread)->tid;
    struct ww_value cells[WW_LENGTH(columns)] = {
        ww_integer(charge->ns),
        ww_string(ww_cause_name(charge->cause)),
        ww_list(chain, length),
        ww_tid_cell(last),
        ww_name_cell(trace, last),
        ww_tid_cell(by),
        ww_name_cell(trace, by),
        ww_boolean(charge->inferred),
        ww_integer(chain[0]),
        ww_cpu_cell(charge->cpu),
        ww_string(ww_trace_text(trace, charge->interrupt)),
        ww_integer_if(by && charge->cause == WW_CAUSE_IO, ww_charge_bytes(charge, charge->byte_ns)),
        ww_integer(charge->longest),
        ww_integer(charge->longest_start),
        ww_string(ww_trace_text(trace, detail->site.reason)),
        ww_stack_cell(trace, code.stack),
        ww_stack_cell(trace, detail->waker_stack),
        ww_boolean(wait.open),
        ww_string(wait.end ? ww_wait_kind_name(wait.kind) : NULL),
        ww_string(ww_trace_text(trace, code.function)),
        ww_integer(link->length)};
    ww_wait_cells(&explainer->waits, &wait, cells + WW_LENGTH(columns) - WW_WAIT_CELLS - 1);
    cells[WW_LENGTH(columns) - 1] = ww_string(ww_rules[wait.rule].key);
    ww_table_row(&why->job->table, cells);
}

static void write_rows(struct ww_why *why)
{
    const struct ww_account *account = &why->explainer.account;
    for (size_t i = 0; i < account->charges.count && !why->job->table.stopped; i++)
        write_row(why, &account->charges.items[i]);
}

static struct ww_error *attribute(struct ww_why *why, const uint32_t *subjects, size_t count)
{
    if (why->request.first.number)
        return ww_why_attribute_request(why);
    return count > 1 ? ww_attribute_pool(&why->explainer.account, subjects, count)
                     : ww_why_attribute_thread(why, *subjects);
}

static struct ww_error *report(struct ww_why *why)
{
    struct ww_job *job = why->job;
    bool own = job->table.format == WW_FORMAT_OWN;
    bool graph = own && strcmp(job->format_name, "dot") == 0;
    int64_t inferred_ns = 0;
    int64_t unknown_ns = 0;
    WW_TRY(ww_job_integer(job, "limit", 0, INT32_MAX, &why->limit));
    WW_TRY(ww_job_integer(job, "stalls", 0, INT32_MAX, &why->tree_limit));
    WW_TRY(ww_why_find_subjects(why));
    if (!own && !ww_job_is_text(job))
        ww_table_begin(&job->table, columns, WW_LENGTH(columns));
    bool is_text = !own && ww_job_is_text(job);
    if (is_text && !ww_why_sort_by_pool(why))
        return ww_error_no_memory();
    for (size_t i = 0, count; i < why->subjects.count && !job->out->failure; i += count) {
        const uint32_t *subjects = &why->subjects.items[i];
        count = is_text ? ww_why_pool_size(why, i) : 1;
        WW_TRY(attribute(why, subjects, count));
        inferred_ns += why->explainer.account.inferred_ns;
        unknown_ns += why->explainer.account.unknown_ns;
        if (graph) {
            WW_TRY(ww_why_add_to_graph(why));
        } else if (own) {
            WW_TRY(ww_why_write_folded(why));
        } else if (is_text) {
            ww_out_text(job->out, i ? "\n\n" : "");
            WW_TRY(why->request.first.number ? ww_why_write_request(why)
                                             : ww_why_write_text(why, subjects, count));
        } else {
            write_rows(why);
        }
    }
    if (graph)
        ww_why_write_graph(why);
    bool one = why->subjects.count == 1;
    struct ww_window window = one ? why->explainer.account.window : why->explainer.timeline.window;
    ww_table_key(&job->table, "start_ns", ww_integer(window.start));
    ww_table_key(&job->table, "end_ns", ww_integer(window.end));
    ww_table_key(&job->table, "inferred_ns", ww_integer(inferred_ns));
    ww_table_key(&job->table, "unknown_ns", ww_integer(unknown_ns));
    ww_table_key(&job->table, "span", ww_string(why->span));
    if (why->request.first.number)
        ww_why_write_request_keys(why);
    return NULL;
}

static struct ww_error *run(struct ww_job *job)
{
    struct ww_why why = {.job = job,
                         .limit = 12,
                         .tree_limit = 3,
                         .all_frames = ww_job_option(job, "all-frames") != NULL};
    struct ww_error *error = report(&why);
    free(why.subjects.items);
    free(why.edges.items);
    ww_map_deinit(&why.edge_indices);
    ww_explainer_deinit(&why.explainer);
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
            {"span", 0, "GLOB",
             "explain the slowest span of this name; `whywait spans` lists them"},
            {"request", 0, "N", "explain this request; `whywait requests --each` lists them"},
            WW_FAMILY_OPTION,
            {"limit", 'n', "N", "causes in the text (default: 12; 0 for all)"},
            {"stalls", 0, "N", "stalls drawn as trees (default: 3)"},
            {"all-frames", 0, NULL,
             "show whole stacks, with the kernel's and the libraries' plumbing"},
            WW_STALL_OPTIONS,
            {"format", 0, "FORMAT",
             "text (default), json, csv, folded for a flame graph, or dot for the wait-for graph"},
            {0}},
    .run = run,
};
