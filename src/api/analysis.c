/* The public face of the timeline, its stalls and their accounts. */
#include "explain/sentence.h"

/* The public struct comes first, so that a pointer to it leads here. */
struct thread {
    struct ww_thread_info info;
    uint32_t index; /* the model's */
};

struct ww_analysis {
    struct ww_warnings warnings;
    struct ww_trace *trace;
    struct ww_timeline timeline;
    struct ww_stall_finder finder;
    struct ww_account account;
    WW_VEC(struct thread) threads;
    WW_VEC(const struct ww_thread_info *) by_index; /* NULL for one outside the window */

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
    const struct ww_timeline *timeline = &analysis->timeline;
    if (!WW_VEC_RESERVE(&analysis->threads, timeline->lines.count) ||
        !WW_VEC_REACH(&analysis->by_index, timeline->lines.count))
        return ww_error_no_memory();
    for (uint32_t i = 1; i < timeline->lines.count; i++) {
        const struct ww_thread *thread = ww_timeline_thread(timeline, i);
        struct ww_window life = ww_timeline_life(timeline, i);
        if (life.end <= life.start)
            continue;
        struct thread *listed = &analysis->threads.items[analysis->threads.count++];
        *listed = (struct thread){
            {thread->tid, ww_thread_pid(thread), ww_timeline_name(timeline, i),
             ww_process_name(&analysis->trace->names, thread->process), life.start, life.end},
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
    analysis->finder.timeline = analysis->account.timeline = &analysis->timeline;
    analysis->finder.shortest =
        options.shortest_stall ? options.shortest_stall : WW_DEFAULT_SHORTEST_STALL;
    WW_TRY(ww_trace_create(path, &trace_options, &analysis->trace));
    WW_TRY(ww_timeline_load(&analysis->timeline, analysis->trace));
    WW_TRY(ww_find_worst_stalls(&analysis->finder));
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
    ww_account_deinit(&analysis->account);
    ww_stall_finder_deinit(&analysis->finder);
    ww_timeline_deinit(&analysis->timeline);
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
    const struct ww_thread_track *line = &analysis->timeline.lines.items[index_of(thread)];
    if (index >= line->intervals.count || line->intervals.items[index].start >= thread->end)
        return NULL;
    const struct ww_track_interval *interval = &line->intervals.items[index];
    bool has_cpu = ww_state_in(interval->state, WW_ON_CPU_STATES | WW_QUEUED_STATES) &&
                   interval->cpu != WW_TRACK_NO_CPU;
    bool has_waker =
        ww_state_in(interval->state, WW_WAITING_STATES) && interval->waker_kind == WW_WAKER_THREAD;
    struct ww_window part = ww_track_within(line, index, analysis->timeline.window);
    analysis->interval =
        (struct ww_interval_info){part.start,
                                  part.end,
                                  interval->state,
                                  has_cpu ? (int)interval->cpu : WW_NONE,
                                  has_waker ? analysis->by_index.items[interval->waker] : NULL,
                                  interval->inferred};
    return &analysis->interval;
}

const struct ww_stall_info *ww_analysis_stall_at(struct ww_analysis *analysis, size_t index)
{
    if (index >= analysis->finder.worst.count)
        return NULL;
    const struct ww_worst_stall *worst = &analysis->finder.worst.items[index];
    analysis->stall = (struct ww_stall_info){analysis->by_index.items[worst->stall.thread],
                                             worst->stall.start, worst->stall.end, worst->count};
    return &analysis->stall;
}

static struct ww_error *explain(struct ww_analysis *analysis, uint32_t thread,
                                struct ww_window window)
{
    struct ww_account *account = &analysis->account;
    struct ww_finding finding;
    WW_TRY(ww_attribute_time(account, thread, window));
    WW_TRY(ww_account_judge(account, &finding));
    analysis->sentence = ww_say_finding(account, &finding, NULL);
    analysis->answer = (struct ww_answer){finding.verdict, analysis->by_index.items[finding.by],
                                          analysis->sentence.text, finding.inferred};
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
        analysis->account.charges.count = 0;
    return error;
}

const struct ww_cause_info *ww_analysis_cause_at(struct ww_analysis *analysis, size_t index)
{
    const struct ww_account *account = &analysis->account;
    if (index >= account->charges.count)
        return NULL;
    const struct ww_charge *charge = &account->charges.items[index];
    const int64_t *chain = ww_account_chain(account, charge->link);
    size_t length = account->links.items[charge->link].length;
    for (size_t i = 0; i < length; i++)
        analysis->chain.items[i] = analysis->by_index.items[chain[i]];
    analysis->cause = (struct ww_cause_info){charge->ns,
                                             charge->cause,
                                             analysis->chain.items,
                                             length,
                                             analysis->by_index.items[charge->by],
                                             charge->inferred};
    return &analysis->cause;
}
