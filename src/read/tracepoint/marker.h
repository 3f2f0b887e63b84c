/* The markers that applications write to trace_marker, in atrace's notation. */
#ifndef WW_READ_TRACEPOINT_MARKER_H
#define WW_READ_TRACEPOINT_MARKER_H

#include "model/event.h"

/* Makes the event a SPAN_BEGIN for "B|PID|NAME", or a SPAN_END for "E" or "E|...". The text ends
 * at `size`, a NUL or a line end. A begin's PID becomes the actor's if the event has none. Returns
 * false for counters, asynchronous spans and free text. */
bool ww_marker_decode(struct ww_names *names, const void *text, size_t size,
                      struct ww_event *event);

#endif
