/* The tables that are filled as the trace plays. */
#include "export/database_parts.h"

static struct ww_value text_of(const struct ww_filler *filler, ww_name name)
{
    return ww_string(ww_trace_text(filler->trace, name));
}

/* The values of the columns for an extent and for a waker. */
#define EXTENT_OF(window, from, to) \
    ww_integer(WW_MAX(from, (window).start)), ww_integer(WW_MIN(to, (window).end)), \
        ww_integer(ww_window_overlap(window, from, to))
#define WAKER_IS(waker) \
    ww_string(ww_waker_name((waker)->kind)), ww_sql_id((waker)->thread), \
        ww_sql_tid(filler, (waker)->thread), ww_integer_if((waker)->kind, (waker)->inferred)

static void on_slice(void *context, const struct ww_slice *slice)
{
    struct ww_filler *filler = context;
    struct ww_window window = filler->trace->window;
    const struct ww_thread *thread = slice->thread;
    if (thread->index && ww_window_touches(window, slice->start, slice->end))
        ww_sql_insert(filler, WW_SQL_SLICE,
                      (struct ww_value[]){EXTENT_OF(window, slice->start, slice->end),
                                          WW_SQL_WHO(filler, thread), ww_cpu_cell(slice->cpu),
                                          ww_string(ww_state_name(slice->end_state)),
                                          ww_priority_cell(thread->priority),
                                          ww_optional(slice->delay), ww_integer(slice->complete)});
}

static void on_interval(void *context, const struct ww_thread_interval *interval)
{
    struct ww_filler *filler = context;
    struct ww_trace *trace = filler->trace;
    if (!ww_window_overlap(trace->window, interval->start, interval->end) ||
        !ww_trace_final(trace, interval->thread)->seen)
        return;
    struct ww_interval_facts facts =
        ww_describe_interval(&filler->describer, interval, trace->window);
    uint32_t holder = ww_interval_site(interval)->holder;
    ww_sql_insert(
        filler, WW_SQL_STATE,
        (struct ww_value[]){
            EXTENT_OF(trace->window, interval->start, interval->end),
            WW_SQL_WHO(filler, interval->thread), ww_string(ww_state_name(interval->state)),
            ww_cpu_cell(ww_interval_cpu(interval)), WAKER_IS(facts.waker), ww_string(facts.reason),
            ww_string(ww_stack_text(&trace->tables.stacks, facts.stack)), ww_string(facts.call),
            ww_integer_if(facts.object, ww_interval_object(interval)), ww_string(facts.object),
            ww_string(facts.code), ww_string(facts.span), ww_string(facts.ending),
            ww_integer_if(holder, holder), ww_integer(facts.cut)});
}

static void on_wake(void *context, const struct ww_thread *thread, const struct ww_waker *waker)
{
    struct ww_filler *filler = context;
    int64_t now = ww_trace_now(filler->trace);
    if (ww_window_holds(filler->trace->window, now))
        ww_sql_insert(filler, WW_SQL_WAKEUP,
                      (struct ww_value[]){
                          ww_integer(now), WW_SQL_WHO(filler, thread), WAKER_IS(waker),
                          ww_cpu_cell(waker->cpu), text_of(filler, waker->interrupt),
                          ww_string(ww_stack_text(&filler->trace->tables.stacks, waker->stack))});
}

static void on_interrupt(void *context, const struct ww_interrupt *interrupt)
{
    struct ww_filler *filler = context;
    struct ww_window window = filler->trace->window;
    if (ww_window_touches(window, interrupt->start, interrupt->end))
        ww_sql_insert(
            filler, WW_SQL_INTERRUPT,
            (struct ww_value[]){EXTENT_OF(window, interrupt->start, interrupt->end),
                                ww_integer(interrupt->cpu), ww_integer(interrupt->id.number),
                                text_of(filler, interrupt->id.name), ww_integer(interrupt->id.soft),
                                ww_integer(interrupt->depth)});
}

static void on_activity(void *context, const struct ww_activity *activity)
{
    struct ww_filler *filler = context;
    struct ww_window window = filler->trace->window;
    if (activity->kind == WW_ACTIVITY_IO &&
        ww_window_touches(window, activity->start, activity->end))
        ww_sql_insert(filler, WW_SQL_IO,
                      (struct ww_value[]){EXTENT_OF(window, activity->start, activity->end),
                                          WW_SQL_WHO(filler, activity->thread),
                                          ww_integer(activity->device),
                                          ww_integer((int64_t)activity->bytes),
                                          ww_integer((activity->flags & WW_ACTIVITY_WRITE) != 0)});
}

static void on_message(void *context, const struct ww_message *message)
{
    struct ww_filler *filler = context;
    struct ww_words voucher = ww_say_voucher(&filler->messages, message->voucher);
    if (ww_window_holds(filler->trace->window,
                        message->send.time == WW_NONE ? message->receive.time : message->send.time))
        ww_sql_insert(filler, WW_SQL_MESSAGE,
                      (struct ww_value[]){
                          ww_optional(message->send.time), ww_optional(message->receive.time),
                          ww_sql_id(message->send.thread), ww_sql_tid(filler, message->send.thread),
                          ww_sql_id(message->receive.thread),
                          ww_sql_tid(filler, message->receive.thread), ww_integer(message->code),
                          ww_string(*voucher.text ? voucher.text : NULL),
                          ww_string(ww_message_status_name(message->status))});
}

static void on_other(void *context, const struct ww_event *event, const struct ww_thread *actor)
{
    struct ww_filler *filler = context;
    if (filler->inserts[WW_SQL_MESSAGE])
        ww_messages_note(&filler->messages, filler->trace->machine, event, actor);
    if (!ww_describer_note(&filler->describer, event, actor))
        ww_trace_fail(filler->trace, ww_error_no_memory());
}

struct ww_error *ww_sql_fill_events(struct ww_filler *filler)
{
    sqlite3_stmt *const *inserts = filler->inserts;
    struct ww_observer observer = {.context = filler,
                                   .slice = inserts[WW_SQL_SLICE] ? on_slice : NULL,
                                   .interval = inserts[WW_SQL_STATE] ? on_interval : NULL,
                                   .wants_details = true,
                                   .wake = inserts[WW_SQL_WAKEUP] ? on_wake : NULL,
                                   .interrupt = inserts[WW_SQL_INTERRUPT] ? on_interrupt : NULL,
                                   .activity = on_activity,
                                   .other = on_other};
    filler->messages = (struct ww_messages){.context = filler, .message = on_message};
    filler->describer.stacks.tables = &filler->trace->tables;
    struct ww_error *error = ww_trace_replay(filler->trace, &observer);
    if (!error && !filler->error)
        ww_messages_finish(&filler->messages, filler->trace->machine);
    ww_messages_deinit(&filler->messages);
    ww_interval_describer_deinit(&filler->describer);
    return error;
}
