/* Finds the threads that `why` is asked about, or says what came nearest. */
#include "report/why/why.h"

#include <ctype.h>

enum { MAX_SPAN_DEPTH = 1024 };

struct span_search {
    struct ww_why *why;
    const char *pattern;
    WW_VEC(struct open_spans {
        WW_VEC(struct ww_span) spans;
        size_t unkept; /* those past MAX_SPAN_DEPTH */
    })
    threads;
};

static void end_span(struct span_search *search, struct ww_span span, const struct ww_thread *actor)
{
    struct ww_why *why = search->why;
    const struct ww_trace *trace = why->job->trace;
    if (!ww_name_matches(search->pattern, ww_names_text(&trace->names, span.name)) ||
        !ww_window_holds(trace->window, span.start) ||
        !ww_job_has_thread(why->job, ww_trace_final(trace, actor)))
        return;
    why->span_count++;
    if (span.end - span.start > why->span.end - why->span.start)
        why->span = span;
}

static void on_marker(void *context, const struct ww_event *event, const struct ww_thread *actor)
{
    struct span_search *search = context;
    struct ww_machine *machine = search->why->job->trace->machine;
    if (event->kind == WW_EVENT_LOSS) /* an end may be missing, and another would take its place */
        for (size_t i = 0; i < search->threads.count; i++)
            search->threads.items[i].spans.count = search->threads.items[i].unkept = 0;
    if (!actor || (event->kind != WW_EVENT_SPAN_BEGIN && event->kind != WW_EVENT_SPAN_END))
        return;
    struct open_spans *open = WW_VEC_AT(&search->threads, actor->index);
    if (!open || !WW_VEC_RESERVE(&open->spans, open->spans.count + 1)) {
        ww_machine_fail(machine, ww_error_no_memory());
    } else if (event->kind == WW_EVENT_SPAN_BEGIN && open->spans.count < MAX_SPAN_DEPTH) {
        open->spans.items[open->spans.count++] =
            (struct ww_span){machine->now, WW_NONE, actor->index, event->span.name};
    } else if (event->kind == WW_EVENT_SPAN_BEGIN) {
        open->unkept++;
    } else if (open->unkept) {
        open->unkept--;
    } else if (open->spans.count) {
        struct ww_span span = open->spans.items[--open->spans.count];
        span.end = machine->now;
        end_span(search, span, actor);
    }
}

static struct ww_error *find_span(struct ww_why *why, const char *pattern)
{
    struct ww_trace *trace = why->job->trace;
    struct span_search search = {.why = why, .pattern = pattern};
    WW_TRY(ww_choice_names_threads(&why->job->choice) ? ww_trace_prescan(trace) : NULL);
    struct ww_error *error =
        ww_trace_replay(trace, &(struct ww_observer){.context = &search, .other = on_marker});
    for (size_t i = 0; i < search.threads.count; i++)
        free(search.threads.items[i].spans.items);
    free(search.threads.items);
    WW_TRY(error);
    if (!(trace->facts.recorded & WW_RECORDED_SPANS))
        return ww_error_new(WW_ERROR_INPUT,
                            "%s holds no application markers; record ftrace's print events, as "
                            "atrace and Perfetto do",
                            ww_trace_title(trace));
    if (!why->span.thread)
        return ww_error_new(WW_ERROR_USAGE,
                            "no finished span matches '%s'; try a glob such as '*%s*'", pattern,
                            pattern);
    trace->options.window = (struct ww_window){why->span.start, why->span.end};
    trace->options.window_on_clock = true;
    WW_TRY(ww_timeline_load(&why->timeline, trace));
    return WW_VEC_PUSH(&why->subjects, why->span.thread) ? NULL : ww_error_no_memory();
}

/* The edits that turn `asked` into some part of `name`, whatever the case; then their lengths'
 * difference, so that a whole match comes first. */
static size_t distance(const char *asked, const char *name)
{
    enum { LONGEST = 64 };
    size_t size = strnlen(asked, LONGEST);
    size_t name_size = strnlen(name, LONGEST);
    size_t costs[LONGEST + 1];
    size_t best = size;
    for (size_t i = 0; i <= size; i++)
        costs[i] = i;
    for (size_t j = 0; j < name_size; j++) {
        for (size_t i = 1, diagonal = 0; i <= size; i++) {
            bool differs = tolower((unsigned char)asked[i - 1]) != tolower((unsigned char)name[j]);
            size_t cost = WW_MIN(diagonal + differs, WW_MIN(costs[i], costs[i - 1]) + 1);
            diagonal = costs[i];
            costs[i] = cost;
        }
        best = WW_MIN(best, costs[size]);
    }
    return best * LONGEST + WW_MAX(size, name_size) - WW_MIN(size, name_size);
}

static struct ww_error *refuse_name(const struct ww_timeline *timeline, const char *asked)
{
    enum { NEAREST = 5 };
    struct near {
        const char *name;
        size_t distance;
    } nearest[NEAREST + 1] = {0};
    for (size_t i = 1; i < timeline->lines.count; i++) {
        struct near near = {ww_timeline_name(timeline, i), 0};
        for (size_t j = 0; j < NEAREST; j++)
            near.name = nearest[j].name == near.name ? NULL : near.name;
        if (!near.name || !ww_timeline_thread(timeline, i)->seen)
            continue;
        near.distance = distance(asked, near.name);
        size_t at = NEAREST;
        for (; at && (!nearest[at - 1].name || nearest[at - 1].distance > near.distance); at--)
            nearest[at] = nearest[at - 1];
        nearest[at] = near;
    }
    struct ww_sentence names = {0};
    for (size_t i = 0; i < NEAREST && nearest[i].name; i++)
        ww_sentence_add(&names, "%s%s", i ? ", " : "; the nearest are ",
                        ww_say_name(nearest[i].name).text);
    return ww_error_new(WW_ERROR_USAGE, "no thread matches '%s'%s", asked, names.text);
}

struct ww_error *ww_why_find_subjects(struct ww_why *why)
{
    struct ww_job *job = why->job;
    const struct ww_timeline *timeline = &why->timeline;
    const char *span = ww_job_option(job, "span");
    if (job->choice.cpus.list.count)
        return ww_error_new(WW_ERROR_USAGE, "an account covers all CPUs; leave out --cpu");
    if (span)
        return find_span(why, span);
    if (!ww_choice_names_threads(&job->choice))
        return ww_error_new(WW_ERROR_USAGE, "say which thread with --tid, --name or --pid, or "
                                            "which marker with --span; `whywait stalls` finds "
                                            "the threads that stalled");
    WW_TRY(ww_timeline_load(&why->timeline, job->trace));
    bool matched = false;
    for (size_t i = 1; i < timeline->lines.count; i++) {
        struct ww_window life = ww_timeline_life(timeline, i);
        if (!ww_job_has_thread(job, ww_timeline_thread(timeline, i)))
            continue;
        matched = true;
        if (life.end > life.start && !WW_VEC_PUSH(&why->subjects, (uint32_t)i))
            return ww_error_no_memory();
    }
    if (why->subjects.count)
        return NULL;
    if (matched)
        return ww_error_new(WW_ERROR_USAGE, "that thread did not live in the window; `whywait "
                                            "threads` gives its start and end");
    if (job->choice.names.count && !job->choice.pids.list.count && !job->choice.tids.list.count)
        return refuse_name(timeline, job->choice.names.items[0]);
    return ww_error_new(WW_ERROR_USAGE,
                        "no thread has that --tid, --pid or --name; `whywait threads` lists them");
}
