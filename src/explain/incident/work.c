/* Gathers markers, binder calls, frames and start-ups. */
#include "explain/incident/work.h"

const char *ww_work_kind_name(enum ww_work_kind kind)
{
    static const char *const names[] = {"marker", "async", "frame", "binder"};
    return names[kind];
}

/* An app's main thread resumes an activity or makes a frame, and another thread draws that. */
enum role { RESUMES, MAKES, DRAWS };

/* A marker with one of those roles. */
struct stage {
    int32_t pid; /* 0 for RESUMES, which is looked up by time alone */
    enum role role;
    int64_t start, end;
    uint32_t thread;
};

struct search {
    struct ww_waits *waits;
    const struct ww_timeline *timeline;
    struct ww_work_filter filter;
    struct ww_works *works;
    WW_VEC(struct stage) stages; /* in the order of by_role_and_time */
    bool ok;
};

static bool begins_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *text_of(const struct search *search, ww_name name)
{
    return name ? ww_timeline_text(search->timeline, name) : "";
}

static void add(struct search *search, struct ww_work work)
{
    const struct ww_work_filter *filter = &search->filter;
    if (ww_window_touches(search->timeline->window, work.extent.start, work.extent.end) &&
        (!filter->wants || filter->wants(filter->context, &work)))
        search->ok &= WW_VEC_PUSH(search->works, work);
}

static void add_spans(struct search *search, uint32_t thread, const struct ww_spans *spans,
                      enum ww_work_kind kind)
{
    for (size_t i = 0; i < spans->count; i++) {
        const struct ww_span *span = &spans->items[i];
        if (!span->unfinished)
            add(search,
                (struct ww_work){.extent = {span->start, span->end},
                                 .name = kind == WW_WORK_BINDER ? "binder transaction"
                                                                : text_of(search, span->name),
                                 .thread = thread,
                                 .pid = ww_thread_pid(ww_timeline_thread(search->timeline, thread)),
                                 .kind = (uint8_t)kind});
    }
}

static void note_stages(struct search *search, uint32_t thread, const struct ww_spans *markers)
{
    int32_t pid = ww_thread_pid(ww_timeline_thread(search->timeline, thread));
    for (size_t i = 0; i < markers->count; i++) {
        const struct ww_span *span = &markers->items[i];
        const char *name = text_of(search, span->name);
        bool draws = begins_with(name, "DrawFrame");
        /* Before Android 6 a frame had no marker of its own. A second one says "resynced". */
        bool makes = (begins_with(name, "Choreographer#doFrame") && !strstr(name, "resynced")) ||
                     (!span->parent && strcmp(name, "performTraversals") == 0);
        struct stage stage = {draws || makes ? pid : 0,
                              draws   ? DRAWS
                              : makes ? MAKES
                                      : RESUMES,
                              span->start, span->end, thread};
        if ((draws || makes || strcmp(name, "activityResume") == 0) && !span->unfinished)
            search->ok &= WW_VEC_PUSH(&search->stages, stage);
    }
}

static int by_role_and_time(const void *left, const void *right)
{
    const struct stage *a = left;
    const struct stage *b = right;
    if (a->role != b->role)
        return WW_COMPARE(a->role, b->role);
    return a->pid != b->pid ? WW_COMPARE(a->pid, b->pid) : WW_COMPARE(a->start, b->start);
}

/* The process's first such stage that begins in the window, or NULL. */
static const struct stage *first_stage(const struct search *search, int32_t pid, enum role role,
                                       struct ww_window window)
{
    const struct stage before = {.pid = pid, .role = role, .start = window.start - 1};
    size_t index = WW_VEC_RANK(&search->stages, &before, by_role_and_time);
    const struct stage *next = index < search->stages.count ? &search->stages.items[index] : NULL;
    return next && next->pid == pid && next->role == role && next->start < window.end ? next : NULL;
}

/* The main thread waits while the renderer takes a frame over, so that begins inside `making`. */
static void take_stages(const struct search *search, const struct stage *making,
                        struct ww_work *frame)
{
    const struct stage *drawing =
        first_stage(search, making->pid, DRAWS, (struct ww_window){making->start, making->end});
    frame->thread = making->thread;
    frame->handed_on = making->end;
    frame->renderer = drawing ? drawing->thread : 0;
    frame->drawn = drawing ? WW_MAX(drawing->end, making->end) : making->end;
}

static void add_inferred_frames(struct search *search)
{
    enum { AT_60_HZ_NS = 16666667 };
    int64_t period = search->timeline->vsync_period ? search->timeline->vsync_period : AT_60_HZ_NS;
    for (size_t i = 0; i < search->stages.count; i++) {
        const struct stage *making = &search->stages.items[i];
        struct ww_work frame = {.name = "frame",
                                .pid = making->pid,
                                .kind = WW_WORK_FRAME,
                                .inferred = true,
                                .budget_ns = period};
        if (making->role != MAKES)
            continue;
        take_stages(search, making, &frame);
        frame.extent = (struct ww_window){making->start, frame.drawn};
        frame.late = frame.at_fault = ww_window_length(frame.extent) > period;
        add(search, frame);
    }
}

static void add_frame(struct search *search, const struct ww_process_span *span)
{
    enum {
        COMPOSITOR = WW_JANK_COMPOSITOR_SCHEDULING | WW_JANK_DISPLAY | WW_JANK_COMPOSITOR_CPU |
                     WW_JANK_COMPOSITOR_GPU,
        SLACK_NS = 1000000, /* a frame's start is taken just inside its marker */
    };
    struct ww_work frame = {
        .extent = {span->start, span->end},
        .name = span->name ? text_of(search, span->name) : "display frame",
        .thread = ww_thread_with_tid(search->waits, span->pid, span->start),
        .pid = span->pid,
        .kind = WW_WORK_FRAME,
        .late = span->jank & (COMPOSITOR | WW_JANK_APPLICATION | WW_JANK_DROPPED),
        .at_fault = span->jank & (span->name ? WW_JANK_APPLICATION : COMPOSITOR),
        .jank = span->jank,
        .budget_ns = span->budget_ns,
        .delay_ns = span->delay_ms * INT64_C(1000000),
        .handed_on = span->end,
        .drawn = span->end};
    const struct stage *making = first_stage(search, span->pid, MAKES,
                                             (struct ww_window){span->start - SLACK_NS, span->end});
    if (making)
        take_stages(search, making, &frame);
    add(search, frame);
}

/* The main thread of the package's process. Linux keeps the last 15 letters as its name. */
static uint32_t find_app(const struct ww_timeline *timeline, const char *package,
                         struct ww_window window)
{
    enum { LONGEST_NAME = 15 };
    const char *ending = package + strlen(package) - WW_MIN(strlen(package), LONGEST_NAME);
    const struct ww_tasks *tasks = &timeline->tables->tasks;
    uint32_t found = 0;
    for (size_t i = 0; i < tasks->processes.count; i++) {
        const struct ww_process *process = tasks->processes.items[i];
        const char *name = ww_process_name(&timeline->tables->names, process);
        const struct ww_thread *leader = process->leader;
        const char *own = leader ? ww_timeline_name(timeline, leader->index) : NULL;
        if (own && leader->start < window.end &&
            (leader->end == WW_NONE || leader->end > window.start) &&
            ((name && strcmp(name, package) == 0) || strcmp(own, ending) == 0))
            found = leader->index;
    }
    return found;
}

/* For an activity whose process is not named after its package: the last to resume one. */
static uint32_t find_resumer(const struct search *search, struct ww_window window)
{
    const struct stage after = {.role = RESUMES, .start = window.end};
    size_t index = WW_VEC_RANK(&search->stages, &after, by_role_and_time);
    const struct stage *last = index ? &search->stages.items[index - 1] : NULL;
    return last && last->role == RESUMES && last->start >= window.start ? last->thread : 0;
}

static const char launching[] = "launching: ";

/* "launchingActivity#7" begins just before the marker that names the package. NULL if none does. */
static const char *package_within(const struct search *search, const struct ww_process_span *outer)
{
    enum { REACH = 256 };
    const struct ww_timeline *timeline = search->timeline;
    size_t left = timeline->process_spans.count - (size_t)(outer - timeline->process_spans.items);
    for (size_t i = 1; i < WW_MIN(left, REACH); i++)
        if (outer[i].start < outer->end && begins_with(text_of(search, outer[i].name), launching))
            return text_of(search, outer[i].name) + strlen(launching);
    return NULL;
}

static void add_async(struct search *search, const struct ww_process_span *span)
{
    struct ww_work work = {.extent = {span->start, span->end},
                           .name = text_of(search, span->name),
                           .thread = span->thread,
                           .pid = span->pid,
                           .kind = WW_WORK_ASYNC};
    work.is_startup = begins_with(work.name, launching);
    const char *package = work.is_startup ? work.name + strlen(launching)
                          : begins_with(work.name, "launchingActivity#")
                              ? package_within(search, span)
                              : NULL;
    uint32_t app = package ? find_app(search->timeline, package, work.extent) : 0;
    app = app || !package ? app : find_resumer(search, work.extent);
    work.lacks_app = package && !app;
    if (app) {
        work.thread = app;
        work.pid = ww_thread_pid(ww_timeline_thread(search->timeline, app));
    }
    if (work.is_startup || !search->filter.only_deadlines)
        add(search, work);
}

static int slowest_first(const void *left, const void *right)
{
    const struct ww_work *a = left;
    const struct ww_work *b = right;
    if (ww_window_length(a->extent) != ww_window_length(b->extent))
        return WW_COMPARE(ww_window_length(b->extent), ww_window_length(a->extent));
    if (a->extent.start != b->extent.start)
        return WW_COMPARE(a->extent.start, b->extent.start);
    return a->thread != b->thread ? WW_COMPARE(a->thread, b->thread) : strcmp(a->name, b->name);
}

struct ww_error *ww_find_work(struct ww_waits *waits, struct ww_work_filter filter,
                              struct ww_works *works)
{
    const struct ww_timeline *timeline = waits->timeline;
    struct search search = {waits, timeline, filter, works, .ok = true};
    bool has_frame_timeline = false;
    for (uint32_t i = 1; i < timeline->tracks.count; i++) {
        const struct ww_track_extras *extras = timeline->tracks.items[i].extras;
        if (extras)
            note_stages(&search, i, &extras->spans);
        if (extras && !filter.only_deadlines) {
            add_spans(&search, i, &extras->spans, WW_WORK_MARKER);
            add_spans(&search, i, &extras->binder_calls, WW_WORK_BINDER);
        }
    }
    WW_VEC_SORT(&search.stages, by_role_and_time);
    for (size_t i = 0; i < timeline->process_spans.count; i++) {
        const struct ww_process_span *span = &timeline->process_spans.items[i];
        has_frame_timeline |= span->is_frame;
        if (span->is_frame)
            add_frame(&search, span);
        else
            add_async(&search, span);
    }
    if (!has_frame_timeline)
        add_inferred_frames(&search);
    free(search.stages.items);
    WW_VEC_SORT(works, slowest_first);
    return search.ok && !waits->failed ? NULL : ww_error_no_memory();
}
