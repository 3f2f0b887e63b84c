#include "trace/span_loader.h"

enum { DEEPEST_SPAN = 1024, IS_REPLY = 1 };

/* Opens a span inside `*innermost`, which it then is. */
static bool begin_span(struct ww_spans *spans, uint32_t *innermost, int64_t now, ww_name name)
{
    struct ww_span span = {
        .start = now, .end = now, .name = name, .parent = *innermost, .unfinished = true};
    if (!WW_VEC_PUSH(spans, span))
        return false;
    *innermost = (uint32_t)spans->count;
    return true;
}

static void end_span(struct ww_spans *spans, uint32_t *innermost, int64_t now, bool finished)
{
    struct ww_span *span = &spans->items[*innermost - 1];
    span->end = now;
    span->unfinished = !finished;
    *innermost = span->parent;
}

static bool take_marker(struct ww_open_spans *open, struct ww_spans *spans,
                        const struct ww_event *event, int64_t now)
{
    if (event->kind == WW_EVENT_SPAN_BEGIN)
        return open->depth++ >= DEEPEST_SPAN ||
               begin_span(spans, &open->marker, now, event->span.name);
    if (open->depth && open->depth-- <= DEEPEST_SPAN && open->marker)
        end_span(spans, &open->marker, now, true);
    return true;
}

static bool take_send(struct ww_span_loader *loader, struct ww_spans *calls, uint32_t thread,
                      const struct ww_event *event, int64_t now)
{
    struct ww_open_spans *open = &loader->open.items[thread];
    if (event->flags & WW_MESSAGE_REPLY)
        return ww_map_put(&loader->transactions, event->message.id, IS_REPLY);
    /* Only a thread that is called back can make a call inside another. Otherwise that one failed,
     * which has no event, so when it did is not known. */
    if (open->binder_call && (!open->called_back || open->binder_depth == DEEPEST_SPAN)) {
        end_span(calls, &open->binder_call, calls->items[open->binder_call - 1].start, false);
        open->binder_depth--;
    }
    open->called_back = false;
    open->binder_depth++;
    return begin_span(calls, &open->binder_call, now, 0) &&
           ww_map_put(&loader->transactions, event->message.id,
                      (uint64_t)thread << 32 | open->binder_call);
}

static void take_receive(struct ww_span_loader *loader, struct ww_timeline *timeline,
                         uint32_t thread, const struct ww_event *event, int64_t now)
{
    struct ww_open_spans *open = &loader->open.items[thread];
    uint64_t sender = ww_map_get(&loader->transactions, event->message.id);
    if (!sender)
        return;
    ww_map_remove(&loader->transactions, event->message.id);
    open->called_back = true;
    if (sender != IS_REPLY) {
        timeline->tracks.items[sender >> 32]
            .extras->binder_calls.items[(uint32_t)sender - 1]
            .server = thread;
    } else if (open->binder_call) {
        end_span(&timeline->tracks.items[thread].extras->binder_calls, &open->binder_call, now,
                 true);
        open->binder_depth--;
    }
}

static bool take_threads_event(struct ww_span_loader *loader, struct ww_timeline *timeline,
                               const struct ww_event *event, uint32_t thread, int64_t now)
{
    struct ww_track_extras *extras = ww_timeline_make_extras(timeline, thread);
    struct ww_open_spans *open = WW_VEC_AT(&loader->open, thread);
    if (!extras || !open || (!open->listed && !WW_VEC_PUSH(&loader->in_spans, thread)))
        return false;
    open->listed = true;
    if (event->kind == WW_EVENT_MESSAGE_SEND)
        return take_send(loader, &extras->binder_calls, thread, event, now);
    if (event->kind != WW_EVENT_MESSAGE_RECEIVE)
        return take_marker(open, &extras->spans, event, now);
    take_receive(loader, timeline, thread, event, now);
    return true;
}

/* An unfinished one has no thread. */
static bool take_async(struct ww_span_loader *loader, struct ww_timeline *timeline,
                       const struct ww_event *event, uint32_t thread, int64_t now)
{
    if (event->kind == WW_EVENT_ASYNC_BEGIN)
        return WW_VEC_PUSH(&timeline->process_spans,
                           (struct ww_process_span){
                               .start = now, .name = event->async.name, .pid = event->async.pid}) &&
               ww_map_put(&loader->open_async, event->async.id, timeline->process_spans.count);
    uint64_t number = ww_map_get(&loader->open_async, event->async.id);
    if (number) {
        timeline->process_spans.items[number - 1].end = now;
        timeline->process_spans.items[number - 1].thread = thread;
        ww_map_remove(&loader->open_async, event->async.id);
    }
    return true;
}

static bool take_frame(struct ww_timeline *timeline, const struct ww_event *event, int64_t now)
{
    return event->frame.start < 0 || event->frame.start >= now ||
           WW_VEC_PUSH(&timeline->process_spans,
                       (struct ww_process_span){event->frame.start, now, event->frame.layer,
                                                event->frame.pid, 0, event->frame.budget_ns,
                                                event->frame.jank, event->frame.delay_ms, true});
}

static bool take_vsync(struct ww_span_loader *loader, int64_t now)
{
    /* Displays refresh at 24 to 250 Hz. A longer gap is a pause, while nothing is drawn. */
    enum { SHORTEST_NS = 4000000, LONGEST_NS = 42000000 };
    int64_t gap = now - loader->last_vsync;
    loader->last_vsync = now;
    return gap < SHORTEST_NS || gap > LONGEST_NS || WW_VEC_PUSH(&loader->vsync_gaps, gap);
}

/* After a loss an end may be missing, and another would be taken for it. */
static void abandon_spans(struct ww_span_loader *loader, struct ww_timeline *timeline, int64_t now)
{
    for (size_t i = 0; i < loader->in_spans.count; i++) {
        struct ww_open_spans *open = &loader->open.items[loader->in_spans.items[i]];
        struct ww_track_extras *extras = timeline->tracks.items[loader->in_spans.items[i]].extras;
        while (open->marker)
            end_span(&extras->spans, &open->marker, now, false);
        while (open->binder_call)
            end_span(&extras->binder_calls, &open->binder_call, now, false);
        *open = (struct ww_open_spans){0};
    }
    loader->in_spans.count = 0;
}

bool ww_span_loader_note(struct ww_span_loader *loader, struct ww_timeline *timeline,
                         const struct ww_event *event, const struct ww_thread *actor, int64_t now)
{
    uint32_t thread = actor ? actor->index : 0;
    switch (event->kind) {
    case WW_EVENT_LOSS:
        abandon_spans(loader, timeline, now);
        return true;
    case WW_EVENT_MESSAGE_SEND:
    case WW_EVENT_MESSAGE_RECEIVE:
        if (!loader->has_binder || (event->flags & WW_MESSAGE_ONE_WAY))
            return true;
        __attribute__((fallthrough));
    case WW_EVENT_SPAN_BEGIN:
    case WW_EVENT_SPAN_END:
        return !thread || take_threads_event(loader, timeline, event, thread, now);
    case WW_EVENT_ASYNC_BEGIN:
    case WW_EVENT_ASYNC_END:
        return take_async(loader, timeline, event, thread, now);
    case WW_EVENT_FRAME:
        return take_frame(timeline, event, now);
    case WW_EVENT_VSYNC:
        return take_vsync(loader, now);
    default:
        return true;
    }
}

static int ascending(const void *left, const void *right)
{
    return WW_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* Text does not say which system it is from. These markers are the runtime's and the toolkit's. */
static bool has_androids_markers(const struct ww_names *names)
{
    static const char *const starts[] = {"Lock contention on ", "Choreographer#doFrame"};
    for (size_t i = 1; i < names->texts.count; i++)
        for (size_t j = 0; j < WW_LENGTH(starts); j++)
            if (strncmp(names->texts.items[i], starts[j], strlen(starts[j])) == 0)
                return true;
    return false;
}

void ww_span_loader_finish(struct ww_span_loader *loader, struct ww_timeline *timeline)
{
    size_t kept = 0;
    abandon_spans(loader, timeline, timeline->facts.end);
    for (size_t i = 0; i < timeline->process_spans.count; i++) {
        struct ww_process_span span = timeline->process_spans.items[i];
        if (span.is_frame || span.thread)
            timeline->process_spans.items[kept++] = span;
    }
    timeline->process_spans.count = kept;
    if ((timeline->facts.recorded & WW_RECORDED_SPANS) && !timeline->facts.higher_priority_wins &&
        has_androids_markers(&timeline->tables->names))
        timeline->facts.os = "android";
    WW_VEC_SORT(&loader->vsync_gaps, ascending);
    if (loader->vsync_gaps.count)
        timeline->vsync_period = loader->vsync_gaps.items[loader->vsync_gaps.count / 2];
}

void ww_span_loader_deinit(struct ww_span_loader *loader)
{
    free(loader->open.items);
    free(loader->in_spans.items);
    free(loader->vsync_gaps.items);
    ww_map_deinit(&loader->transactions);
    ww_map_deinit(&loader->open_async);
}
