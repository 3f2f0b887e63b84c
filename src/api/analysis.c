/* The public face of the timeline, its stalls and their accounts. */
#include "api/arguments.h"
#include "explain/wording/rows.h"
#include "trace/timeline_loader.h"

struct thread {
    struct ww_thread_info info;
    uint32_t index; /* the model's */
};

struct ww_analysis {
    struct ww_warnings warnings;
    struct ww_arena texts; /* of the options */
    struct ww_trace *trace;
    struct ww_explainer explainer;
    struct ww_incidents incidents; /* found when they are first asked for */
    bool sought_incidents;
    struct ww_account spare_account; /* for them, so that the last answer's causes stay */
    const struct thread *stalled;    /* the thread whose stalls the finder holds */
    WW_VEC(struct thread) threads;   /* those outside the window lie past its count */
    WW_VEC(const struct ww_thread_info *) by_index; /* NULL for idle */
    WW_VEC(const struct ww_thread_info *) by_tid;   /* and then by life */

    /* What was handed out last. */
    struct ww_interval_info interval;
    struct ww_stall_info stall;
    struct ww_answer answer;
    struct ww_sentence sentence;
    struct ww_cause_info cause;
    WW_VEC(const struct ww_thread_info *) chain;
    WW_VEC(uint32_t) chain_links; /* the account's, of the threads in `chain` */
};

static int by_tid_and_life(const void *left, const void *right)
{
    const struct ww_thread_info *a = *(const struct ww_thread_info *const *)left;
    const struct ww_thread_info *b = *(const struct ww_thread_info *const *)right;
    if (a->tid != b->tid)
        return WW_COMPARE(a->tid, b->tid);
    if (a->start != b->start)
        return WW_COMPARE(a->start, b->start);
    return a->end != b->end ? WW_COMPARE(a->end, b->end)
                            : WW_COMPARE((uintptr_t)a->name, (uintptr_t)b->name);
}

/* The thread of which `info` is the original or a copy, or NULL. Each analysis has its own copy of
 * a name, so the name's address tells two analyses of one file apart. */
static const struct thread *own_thread(const struct ww_analysis *analysis,
                                       const struct ww_thread_info *info)
{
    if (!analysis || !info)
        return NULL;
    if ((uintptr_t)info - (uintptr_t)analysis->threads.items <
        analysis->threads.count * sizeof(struct thread))
        return (const struct thread *)info;
    size_t rank = WW_VEC_RANK(&analysis->by_tid, &info, by_tid_and_life);
    return rank && by_tid_and_life(&analysis->by_tid.items[rank - 1], &info) == 0
               ? (const struct thread *)analysis->by_tid.items[rank - 1]
               : NULL;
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
        if (!WW_VEC_PUSH(&analysis->by_tid, &listed->info))
            return ww_error_no_memory();
    }
    WW_VEC_SORT(&analysis->by_tid, by_tid_and_life);
    return NULL;
}

static struct ww_error *keep_texts(struct ww_analysis *analysis, struct ww_read_options *read)
{
    const char **texts[] = {&read->format, &read->timebase, &read->kallsyms, &read->vmlinux,
                            &read->symfs};
    for (size_t i = 0; i < WW_LENGTH(texts); i++)
        if (*texts[i] &&
            !(*texts[i] = ww_arena_text(&analysis->texts, *texts[i], strlen(*texts[i]))))
            return ww_error_no_memory();
    return NULL;
}

static struct ww_error *load(struct ww_analysis *analysis, const char *path,
                             struct ww_analysis_options options)
{
    if (options.start < 0 || options.start >= WW_MAX_SPAN || options.stop >= WW_MAX_SPAN ||
        (options.stop && options.stop <= options.start) || options.shortest_stall < 0)
        return ww_error_new(WW_ERROR_USAGE, "the window must end after it starts, within 6 days of "
                                            "the trace's start, and no time may be negative");
    struct ww_read_options read = {.format = options.input_format,
                                   .timebase = options.timebase,
                                   .kallsyms = options.kallsyms,
                                   .vmlinux = options.vmlinux,
                                   .symfs = options.symfs,
                                   .stacks = true};
    WW_TRY(keep_texts(analysis, &read));
    struct ww_trace_options trace_options = {.read = read,
                                             .cancelled = options.cancelled,
                                             .context = options.context,
                                             .window = {options.start, options.stop},
                                             .warnings = &analysis->warnings};
    analysis->incidents.explainer = &analysis->explainer;
    analysis->incidents.tells_on_demand = true;
    analysis->spare_account.waits = &analysis->explainer.waits;
    analysis->explainer.finder.rule.shortest =
        options.shortest_stall ? options.shortest_stall : WW_DEFAULT_SHORTEST_STALL;
    WW_TRY(ww_trace_create(path, &trace_options, &analysis->trace));
    WW_TRY(ww_timeline_load(&analysis->explainer.timeline, analysis->trace));
    ww_explainer_start(&analysis->explainer);
    return list_threads(analysis);
}

struct ww_error *ww_analysis_create(const char *path, const struct ww_analysis_options *options,
                                    struct ww_analysis **analysis)
{
    struct ww_analysis_options known = {0};
    WW_REQUIRE(analysis);
    *analysis = NULL;
    WW_REQUIRE(path);
    if (options && !ww_copy_sized(&known, sizeof known,
                                  offsetof(struct ww_analysis_options, input_format), options))
        return ww_error_new(WW_ERROR_USAGE,
                            "set the options' `size` to sizeof(struct ww_analysis_options), and "
                            "use none that libwhywait " WW_VERSION " lacks");
    *analysis = calloc(1, sizeof **analysis);
    struct ww_error *error = *analysis ? load(*analysis, path, known) : ww_error_no_memory();
    if (error) {
        ww_analysis_destroy(*analysis);
        *analysis = NULL;
    }
    if (ww_error_code(error) != WW_ERROR_STOPPED)
        return error;
    ww_error_destroy(error);
    return ww_error_new(WW_ERROR_CANCELLED, "cancelled");
}

void ww_analysis_destroy(struct ww_analysis *analysis)
{
    if (!analysis)
        return;
    free(analysis->threads.items);
    free(analysis->by_index.items);
    free(analysis->chain.items);
    free(analysis->chain_links.items);
    ww_incidents_deinit(&analysis->incidents);
    ww_account_deinit(&analysis->spare_account);
    ww_explainer_deinit(&analysis->explainer);
    ww_trace_destroy(analysis->trace);
    ww_warnings_deinit(&analysis->warnings);
    free(analysis->by_tid.items);
    ww_arena_deinit(&analysis->texts);
    free(analysis);
}

const char *ww_analysis_warning_at(const struct ww_analysis *analysis, size_t index)
{
    return analysis && index < analysis->warnings.messages.count
               ? analysis->warnings.messages.items[index]
               : NULL;
}

const struct ww_thread_info *ww_analysis_thread_at(const struct ww_analysis *analysis, size_t index)
{
    return analysis && index < analysis->threads.count ? &analysis->threads.items[index].info
                                                       : NULL;
}

const struct ww_thread_info *ww_analysis_find_thread(const struct ww_analysis *analysis,
                                                     int64_t tid, int64_t time)
{
    const struct ww_thread_info latest = {
        .tid = tid, .start = time == WW_NONE ? INT64_MAX : time, .end = INT64_MAX};
    const struct ww_thread_info *key = &latest;
    for (size_t rank = analysis ? WW_VEC_RANK(&analysis->by_tid, &key, by_tid_and_life) : 0;
         rank && analysis->by_tid.items[rank - 1]->tid == tid; rank--) {
        const struct ww_thread_info *at = analysis->by_tid.items[rank - 1];
        if (at->start < at->end && (time == WW_NONE || time < at->end))
            return at;
    }
    return NULL;
}

const struct ww_interval_info *ww_analysis_interval_at(struct ww_analysis *analysis,
                                                       const struct ww_thread_info *thread,
                                                       size_t index)
{
    const struct thread *own = own_thread(analysis, thread);
    if (!own)
        return NULL;
    struct ww_timeline *timeline = &analysis->explainer.timeline;
    const struct ww_thread_track *track = &timeline->tracks.items[own->index];
    struct ww_index_range range = ww_track_range(track, timeline->window);
    if (index >= range.after - range.first)
        return NULL;
    index += range.first;
    const struct ww_track_interval *interval = &track->intervals.items[index];
    const struct ww_wait_site *site = &ww_track_detail(timeline, track, index)->site;
    struct ww_window part = ww_track_within(track, index, timeline->window);
    struct ww_wait wait = ww_single_wait(track, own->index, index);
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

static void swap_accounts(struct ww_analysis *analysis)
{
    struct ww_account other = analysis->spare_account;
    analysis->spare_account = analysis->explainer.account;
    analysis->explainer.account = other;
}

/* NULL past the last. */
static const struct ww_stall_row *told_row(struct ww_analysis *analysis, size_t index)
{
    struct ww_incidents *incidents = &analysis->incidents;
    swap_accounts(analysis);
    struct ww_error *error =
        analysis->sought_incidents ? NULL : ww_find_incidents(incidents, SIZE_MAX);
    if (!error && index < incidents->rows.count)
        error = ww_tell_row(incidents, &incidents->rows.items[index]);
    swap_accounts(analysis);
    analysis->stalled = NULL;
    analysis->sought_incidents = true;
    if (error) {
        incidents->rows.count = 0;
        ww_warn(&analysis->warnings, "the stalls cannot be listed: %s", ww_error_message(error));
    }
    ww_error_destroy(error);
    return index < incidents->rows.count ? &incidents->rows.items[index] : NULL;
}

const struct ww_stall_info *ww_analysis_stall_at(struct ww_analysis *analysis, size_t index)
{
    const struct ww_stall_row *row = analysis ? told_row(analysis, index) : NULL;
    if (!row)
        return NULL;
    describe_stall(analysis, &row->worst.group.longest, row->worst.count, row->worst.total_ns);
    analysis->stall.incident = (int)row->incident;
    analysis->stall.sentence = row->sentence;
    analysis->stall.verdict = row->verdict;
    analysis->stall.by = analysis->by_index.items[row->by];
    analysis->stall.by_code = ww_timeline_text(&analysis->explainer.timeline, row->by_code);
    return &analysis->stall;
}

const struct ww_stall_info *ww_analysis_thread_stall_at(struct ww_analysis *analysis,
                                                        const struct ww_thread_info *thread,
                                                        size_t index)
{
    const struct thread *own = own_thread(analysis, thread);
    if (!own)
        return NULL;
    struct ww_stall_finder *finder = &analysis->explainer.finder;
    struct ww_error *error = analysis->stalled == own ? NULL : ww_find_stalls(finder, own->index);
    analysis->stalled = error ? NULL : own;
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
    account->steps = 0;
    WW_TRY(ww_explain_time(&analysis->explainer, thread, window, &finding));
    analysis->sentence = ww_say_finding(account, &finding, NULL);
    analysis->answer = (struct ww_answer){finding.verdict,
                                          analysis->by_index.items[finding.by],
                                          analysis->sentence.text,
                                          finding.inferred,
                                          ww_timeline_text(timeline, finding.by_code.function),
                                          ww_advise_on_finding(account, &finding, NULL)};
    analysis->chain_links.count = 0;
    return WW_VEC_RESERVE(&analysis->chain, account->chain.capacity) &&
                   WW_VEC_RESERVE(&analysis->chain_links, account->chain.capacity)
               ? NULL
               : ww_error_no_memory();
}

struct ww_error *ww_analysis_why(struct ww_analysis *analysis, const struct ww_thread_info *thread,
                                 int64_t start, int64_t end, const struct ww_answer **answer)
{
    WW_REQUIRE(answer);
    *answer = NULL;
    WW_REQUIRE(analysis);
    analysis->explainer.account.charges.count = 0;
    WW_REQUIRE(thread);
    const struct thread *own = own_thread(analysis, thread);
    if (!own)
        return ww_error_new(WW_ERROR_USAGE,
                            "the thread is not one of this analysis, or was changed");
    struct ww_window window = {WW_MAX(start, thread->start), WW_MIN(end, thread->end)};
    struct ww_error *error =
        window.start < window.end
            ? explain(analysis, own->index, window)
            : ww_error_new(WW_ERROR_USAGE, "the time asked about lies outside the thread's life");
    *answer = error ? NULL : &analysis->answer;
    if (error)
        analysis->explainer.account.charges.count = 0;
    return error;
}

/* Causes share the start of their chains, which may have thousands of threads. So this writes only
 * what differs from the chain that is there. */
static void fill_chain(struct ww_analysis *analysis, uint32_t last)
{
    const struct ww_link *links = analysis->explainer.account.links.items;
    size_t length = links[last].length;
    size_t at = length;
    for (uint32_t link = last; at; link = links[link].parent) {
        if (at <= analysis->chain_links.count && analysis->chain_links.items[at - 1] == link)
            break;
        analysis->chain_links.items[--at] = link;
        analysis->chain.items[at] = analysis->by_index.items[links[link].thread];
    }
    if (at < length)
        analysis->chain_links.count = length;
}

const struct ww_cause_info *ww_analysis_cause_at(struct ww_analysis *analysis, size_t index)
{
    if (!analysis || index >= analysis->explainer.account.charges.count)
        return NULL;
    const struct ww_account *account = &analysis->explainer.account;
    const struct ww_charge *charge = &account->charges.items[index];
    size_t length = account->links.items[charge->link].length;
    fill_chain(analysis, charge->link);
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
