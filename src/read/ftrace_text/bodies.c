/* Chooses how an event's text is read, and reads the events that have no fields. */
#include "read/ftrace_text/body.h"
#include "read/tracepoint/marker.h"

/* A sample that stands for many faults cannot place them in time. */
static enum ww_outcome decode_counted_fault(struct ww_body *body, struct ww_event *event)
{
    bool single = body->prefix->period == 1;
    if (body->clues)
        body->clues->sampled_faults |= !single;
    ww_event_set_instant_fault(event);
    return single && body->dialect->counts_faults ? WW_LINE_EVENT : WW_LINE_SKIPPED;
}

static enum ww_outcome decode_marker(struct ww_body *body, struct ww_event *event)
{
    struct ww_line text = ww_line_trim(body->text);
    if (ww_marker_decode(body->names, text.at, ww_line_length(text), event))
        return WW_LINE_EVENT;
    /* Old systrace ends its data with a made-up marker at time 0. */
    return event->time ? WW_LINE_SKIPPED : WW_LINE_IGNORED;
}

/* trace-cmd's name for a marker, whose text follows "FUNCTION: " or, raw, "ip=FUNCTION buf=". */
static enum ww_outcome decode_print(struct ww_body *body, struct ww_event *event)
{
    if (!ww_scan_past(&body->text, ww_line_take(&body->text, "ip=") ? " buf=" : ": "))
        return WW_LINE_SKIPPED;
    return decode_marker(body, event);
}

ww_body_decoder *ww_body_decoder_for(struct ww_line event_name,
                                     const struct ww_tracepoint_kind *kind)
{
    /* The frequent events have readers of their own, for speed and for the plugins' short forms. */
    static const struct {
        const char *name;
        ww_body_decoder *decode;
    } own[] = {{"sched_switch", ww_decode_switch},
               {"sched_waking", ww_decode_waking},
               {"sched_wakeup", ww_decode_wakeup},
               {"sched_wakeup_new", ww_decode_wakeup_new},
               {"print", decode_print},
               {"kernel_stack", NULL}};
    for (size_t i = 0; i < WW_LENGTH(own); i++)
        if (ww_line_is(event_name, own[i].name))
            return own[i].decode;
    if (kind)
        return ww_decode_by_fields;
    /* A marker goes by the function that wrote it: with a compiler's suffix, or as an address. */
    bool is_marker =
        ww_line_take(&event_name, "tracing_mark_write") || ww_line_take(&event_name, "0");
    return is_marker ? decode_marker : NULL;
}

ww_body_decoder *ww_counter_decoder_for(struct ww_line event_name)
{
    bool is_fault =
        ww_line_take(&event_name, "page-faults") || ww_line_take(&event_name, "faults") ||
        ww_line_take(&event_name, "minor-faults") || ww_line_take(&event_name, "major-faults");
    return is_fault ? decode_counted_fault : NULL;
}
