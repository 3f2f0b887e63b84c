/* The lines of a text trace that are not events: headers, and notes of loss. */
#ifndef WW_READ_FTRACE_TEXT_NOTES_H
#define WW_READ_FTRACE_TEXT_NOTES_H

#include "input/lines.h"
#include "model/event.h"
#include "read/tracepoint/system_calls.h"

/* A zeroed one says nothing. */
struct ww_text_header {
    unsigned cpus;
    uint64_t overwritten; /* events that the ring had dropped before it was read */
    char release[64];
    enum ww_architecture architecture;
    bool is_graph; /* the tracer is function_graph */
    bool by_kernel, by_trace_cmd;
};

/* Each takes a trimmed line and says whether it was of its sort. */
bool ww_note_header(struct ww_line line, struct ww_text_header *header);
/* The event has the time WW_TIMELESS, since the line has none. */
bool ww_note_loss(struct ww_line line, struct ww_event *event);

#endif
