/* The markers that applications write to trace_marker, in atrace's notation. */
#ifndef WW_READ_TRACEPOINT_MARKER_H
#define WW_READ_TRACEPOINT_MARKER_H

#include "model/event.h"

/* Makes the event a SPAN_BEGIN for "B|PID|NAME", a SPAN_END for "E" or "E|...", an ASYNC_BEGIN or
 * _END for "S" or "F|PID|NAME|COOKIE" and for "G" or "H|PID|TRACK|NAME|COOKIE", and a VSYNC for
 * that counter. The text ends at `size`, a NUL or a line end. A begin's PID becomes the actor's if
 * the event has none. Returns false for other counters, and for free text. */
bool ww_marker_decode(struct ww_names *names, const void *text, size_t size,
                      struct ww_event *event);

#endif
