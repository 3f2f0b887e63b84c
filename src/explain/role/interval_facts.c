#include "explain/role/interval_facts.h"

enum { DEEPEST_MARKER = 1024 };

void ww_interval_describer_deinit(struct ww_interval_describer *describer)
{
    for (size_t i = 0; i < describer->markers.count; i++)
        free(describer->markers.items[i].names.items);
    free(describer->markers.items);
    ww_stack_reader_deinit(&describer->stacks);
}

bool ww_describer_note(struct ww_interval_describer *describer, const struct ww_event *event,
                       const struct ww_thread *actor)
{
    /* After a loss an end may be missing, so the markers that were open count no more. */
    describer->losses += event->kind == WW_EVENT_LOSS;
    if (!actor || (event->kind != WW_EVENT_SPAN_BEGIN && event->kind != WW_EVENT_SPAN_END))
        return true;
    struct ww_open_markers *open = WW_VEC_AT(&describer->markers, actor->index);
    if (!open)
        return false;
    if (open->losses != describer->losses)
        open->depth = open->names.count = 0;
    open->losses = describer->losses;
    if (event->kind == WW_EVENT_SPAN_BEGIN)
        return open->depth++ >= DEEPEST_MARKER || WW_VEC_PUSH(&open->names, event->span.name);
    open->depth -= open->depth != 0;
    open->names.count = WW_MIN(open->names.count, open->depth);
    return true;
}

static ww_name innermost_marker(const struct ww_interval_describer *describer,
                                const struct ww_thread_interval *interval)
{
    size_t index = interval->thread->index;
    const struct ww_open_markers *open =
        index < describer->markers.count ? &describer->markers.items[index] : NULL;
    bool holds = open && open->names.count && open->losses == describer->losses &&
                 ww_state_in(interval->state, WW_QUEUED_STATES | WW_WAITING_STATES);
    return holds ? open->names.items[open->names.count - 1] : 0;
}

static const char *ending_of(const struct ww_thread_interval *interval,
                             const struct ww_waker *waker, struct ww_window window)
{
    static const char *const endings[] = {NULL, "woken", "timeout", "device", "device"};
    if (!ww_state_in(interval->state, WW_WAITING_STATES) || interval->end > window.end)
        return NULL;
    return interval->open                                   ? "open"
           : waker->signal && waker->kind != WW_WAKER_TIMER ? "signal"
                                                            : endings[waker->kind];
}

struct ww_interval_facts ww_describe_interval(struct ww_interval_describer *describer,
                                              const struct ww_thread_interval *interval,
                                              struct ww_window window)
{
    static const struct ww_waker nobody;
    const struct ww_tables *tables = describer->stacks.tables;
    const struct ww_wait_site *site = ww_interval_site(interval);
    const struct ww_waker *waker =
        interval->waker && interval->end <= window.end ? interval->waker : &nobody;
    return (struct ww_interval_facts){
        .reason = ww_names_text(&tables->names, site->reason),
        .call = ww_names_text(&tables->names, ww_site_call(&tables->stacks, site)),
        .object = ww_object_text(&tables->objects, ww_interval_object(interval)),
        .code = ww_names_text(&tables->names, ww_read_stack(&describer->stacks, site->stack).code),
        .span = ww_names_text(&tables->names, innermost_marker(describer, interval)),
        .ending = ending_of(interval, waker, window),
        .stack = site->stack,
        .waker = waker,
        .cut = interval->start < window.start || interval->end > window.end};
}
