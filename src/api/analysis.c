/* The public face of the timeline, its stalls and their accounts. */
#include "explain/incident.h"
#include "trace/timeline_loader.h"

/* The public struct comes first, so that a pointer to it leads here. */
struct thread {
    struct ww_thread_info info;
    uint32_t index; /* the model's */
};

struct ww_analysis {
    struct ww_warnings warnings;
    struct ww_trace *trace;
    struct ww_explainer explainer;
    struct ww_incidents incidents;
    const struct ww_thread_info *stalled; /* the thread whose stalls the finder holds */
    WW_VEC(struct thread) threads;        /* those outside the window lie past its count */
    WW_VEC(const struct ww_thread_info *) by_index; /* NULL for idle */

    /* What was handed out last. */
    struct ww_interval_info interval;
    struct ww_stall_info stall;
    struct ww_answer answer;
    struct ww_sentence sentence;
    struct ww_cause_info cause;
    WW_VEC(const struct ww_thread_info *) chain;
};

static uint32_t index_of(const struct ww_thread_info *thread)
{
    return ((const struct thread *)thread)->index;
}

static struct ww_error *list_threads(struct ww_analysis *analysis)
{
    const struct ww_timeline *timeline = &analysis->explainer.timeline;
    if (!WW_VEC_RESERVE(&analysis->threads, timeline->tracks.count) ||
        !WW_VEC_REACH(&analysis->by_index, timeline->tracks.count))
        return ww_error_no_memory();
    size_t unlisted = timeline->tracks.count;
    for (uint32_t i = 1; i < timeline->tracks.count; i++) {
        const struct ww_thread *thread = ww_timeline_thread(timeline, i);
        struct ww_window life = ww_timeline_life(timeline, i);
        /* A chain can lead out of the window, to a thread that had ended or was not born yet. */
        size_t slot = life.end > life.start ? analysis->threads.count++ : --unlisted;
        struct thread *listed = &analysis->threads.items[slot];
        *listed = (struct thread){
            {thread->tid, ww_thread_pid(thread), ww_timeline_name(timeline, i),
             ww_process_name(&analysis->trace->tables.names, thread->process), life.start, life.end,
             ww_timeline_text(timeline, thread->process ? thread->process->command : 0),
             ww_cgroup_path(&timeline->tables->objects, thread->cgroup)},
            i};
        analysis->by_index.items[i] = &listed->info;
    }
    return NULL;
}

static struct ww_error *load(struct ww_analysis *analysis, const char *path,
                             struct ww_analysis_options options)
{
    if (options.start < 0 || options.start >= WW_MAX_SPAN || options.stop >= WW_MAX_SPAN ||
        (options.stop && options.stop <= options.start) || options.shortest_stall < 0)
        return ww_error_new(WW_ERROR_USAGE, "the window must end after it starts, within 6 days of "
                                            "the trace's start, and no time may be negative");
    struct ww_trace_options trace_options = {.read.stacks = true,
                                             .window = {options.start, options.stop},
                                             .warnings = &analysis->warnings};
    analysis->incidents.explainer = &analysis->explainer;
    analysis->explainer.finder.rule.shortest =
        options.shortest_stall ? options.shortest_stall : WW_DEFAULT_SHORTEST_STALL;
    WW_TRY(ww_trace_create(path, &trace_options, &analysis->trace));
    WW_TRY(ww_timeline_load(&analysis->explainer.timeline, analysis->trace));
    ww_explainer_start(&analysis->explainer);
    WW_TRY(ww_find_incidents(&analysis->incidents, SIZE_MAX));
    return list_threads(analysis);
}

struct ww_error *ww_analysis_create(const char *path, const struct ww_analysis_options *options,
                                    struct ww_analysis **analysis)
{
    struct ww_analysis_options known = {0};
    if (options)
        memcpy(&known, options, WW_MIN(options->size, sizeof known));
    *analysis = calloc(1, sizeof **analysis);
    struct ww_error *error = *analysis ? load(*analysis, path, known) : ww_error_no_memory();
    if (error) {
        ww_analysis_destroy(*analysis);
        *analysis = NULL;
    }
    return error;
}

void ww_analysis_destroy(struct ww_analysis *analysis)
{
    if (!analysis)
        return;
    free(analysis->threads.items);
    free(analysis->by_index.items);
    free(analysis->chain.items);
    ww_incidents_deinit(&analysis->incidents);
    ww_explainer_deinit(&analysis->explainer);
    ww_trace_destroy(analysis->trace);
    ww_warnings_deinit(&analysis->warnings);
    free(analysis);
}

const char *ww_analysis_warning_at(const struct ww_analysis *analysis, size_t index)
{
    return index < analysis->warnings.messages.count ? analysis->warnings.messages.items[index]
                                                     : NULL;
}

const struct ww_thread_info *ww_analysis_thread_at(const struct ww_analysis *analysis, size_t index)
{
    return index < analysis->threads.count ? &analysis->threads.items[index].info : NULL;
}

const struct ww_interval_info *ww_analysis_interval_at(struct ww_analysis *analysis,
                                                       const struct ww_thread_info *thread,
                                                       size_t index)
{
    struct ww_timeline *timeline = &analysis->explainer.timeline;
    const struct ww_thread_track *track = &timeline->tracks.items[index_of(thread)];
    struct ww_index_range range = ww_track_range(track, timeline->window);
    if (index >= range.after - range.first)
        return NULL;
    index += range.first;
    const struct ww_track_interval *interval = &track->intervals.items[index];
    const struct ww_wait_site *site = &ww_track_detail(timeline, track, index)->site;
    struct ww_window part = ww_track_within(track, index, timeline->window);
    struct ww_wait wait = ww_single_wait(track, index_of(thread), index);
    struct ww_wait_texts texts = ww_describe_wait(&analysis->explainer.waits, &wait);
    bool on_cpu = ww_state_in(interval->state, WW_ON_CPU_STATES);
    bool waits = ww_state_in(interval->state, WW_WAITING_STATES);
    bool has_cpu = !waits && interval->state != WW_UNKNOWN && interval->cpu != WW_TRACK_NO_CPU;
    bool has_waker = waits && interval->waker_kind == WW_WAKER_THREAD && part.end == wait.end;
    analysis->interval =
        (struct ww_interval_info){part.start,
                                  part.end,
                                  interval->state,
                                  has_cpu ? (int)interval->cpu : WW_NONE,
                                  has_waker ? analysis->by_index.items[interval->waker] : NULL,
                                  interval->inferred && (!waits || part.end == wait.end),
                                  interval->open,
                                  ww_timeline_text(timeline, site->reason),
                                  texts.call,
                                  texts.object,
                                  texts.code,
                                  on_cpu || interval->state == WW_UNKNOWN ? NULL : texts.span,
                                  ww_stack_text(&timeline->tables->stacks, site->stack)};
    return &analysis->interval;
}

static const struct ww_stall_info *describe_stall(struct ww_analysis *analysis,
                                                  const struct ww_wait *stall, int64_t count,
                                                  int64_t total)
{
    struct ww_wait_texts texts = ww_describe_wait(&analysis->explainer.waits, stall);
    analysis->stall = (struct ww_stall_info){.thread = analysis->by_index.items[stall->thread],
                                             .start = stall->start,
                                             .end = stall->end,
                                             .count = count,
                                             .total = total,
                                             .open = stall->open,
                                             .kind = ww_wait_kind_name(stall->kind),
                                             .call = texts.call,
                                             .object = texts.object,
                                             .code = texts.code,
                                             .span = texts.span};
    return &analysis->stall;
}

const struct ww_stall_info *ww_analysis_stall_at(struct ww_analysis *analysis, size_t index)
{
    if (index >= analysis->incidents.rows.count)
        return NULL;
    const struct ww_stall_row *row = &analysis->incidents.rows.items[index];
    describe_stall(analysis, &row->worst.group.longest, row->worst.count, row->worst.total_ns);
    analysis->stall.incident = (int)row->incident;
    analysis->stall.sentence = row->sentence;
    return &analysis->stall;
}

const struct ww_stall_info *ww_analysis_thread_stall_at(struct ww_analysis *analysis,
                                                        const struct ww_thread_info *thread,
                                                        size_t index)
{
    struct ww_stall_finder *finder = &analysis->explainer.finder;
    struct ww_error *error =
        analysis->stalled == thread ? NULL : ww_find_stalls(finder, index_of(thread));
    analysis->stalled = error ? NULL : thread;
    ww_error_destroy(error);
    if (error || index >= finder->stalls.count)
        return NULL;
    return describe_stall(analysis, &finder->stalls.items[index], 1,
                          ww_wait_length(&finder->stalls.items[index]));
}

static struct ww_error *explain(struct ww_analysis *analysis, uint32_t thread,
                                struct ww_window window)
{
    struct ww_account *account = &analysis->explainer.account;
    struct ww_finding finding;
    const struct ww_timeline *timeline = &analysis->explainer.timeline;
    WW_TRY(ww_explain_time(&analysis->explainer, thread, window, &finding));
    analysis->sentence = ww_say_finding(account, &finding, NULL);
    analysis->answer = (struct ww_answer){finding.verdict,
                                          analysis->by_index.items[finding.by],
                                          analysis->sentence.text,
                                          finding.inferred,
                                          ww_timeline_text(timeline, finding.by_code.function),
                                          ww_advise_on_finding(account, &finding, NULL)};
    return WW_VEC_RESERVE(&analysis->chain, account->chain.capacity) ? NULL : ww_error_no_memory();
}

struct ww_error *ww_analysis_why(struct ww_analysis *analysis, const struct ww_thread_info *thread,
                                 int64_t start, int64_t end, const struct ww_answer **answer)
{
    struct ww_window window = {WW_MAX(start, thread->start), WW_MIN(end, thread->end)};
    struct ww_error *error =
        window.start < window.end
            ? explain(analysis, index_of(thread), window)
            : ww_error_new(WW_ERROR_USAGE, "the time asked about lies outside the thread's life");
    *answer = error ? NULL : &analysis->answer;
    if (error)
        analysis->explainer.account.charges.count = 0;
    return error;
}

const struct ww_cause_info *ww_analysis_cause_at(struct ww_analysis *analysis, size_t index)
{
    const struct ww_account *account = &analysis->explainer.account;
    if (index >= account->charges.count)
        return NULL;
    const struct ww_charge *charge = &account->charges.items[index];
    const int64_t *chain = ww_account_chain(account, charge->link);
    size_t length = account->links.items[charge->link].length;
    for (size_t i = 0; i < length; i++)
        analysis->chain.items[i] = analysis->by_index.items[chain[i]];
    struct ww_wait_texts texts = charge->wait.thread
                                     ? ww_describe_wait(&analysis->explainer.waits, &charge->wait)
                                     : (struct ww_wait_texts){0};
    analysis->cause = (struct ww_cause_info){
        charge->ns,
        charge->cause,
        analysis->chain.items,
        length,
        analysis->by_index.items[charge->by],
        charge->inferred,
        texts.call,
        texts.object,
        ww_timeline_text(&analysis->explainer.timeline, ww_charge_code(account, charge).function)};
    return &analysis->cause;
}
