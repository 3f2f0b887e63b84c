/* Runs a reader and its stream on a second thread, while the calling thread runs the stream's sink.
 *
 * The sink gets the same events as without it. Whenever the reader is about to change the names,
 * stacks or objects, it waits until the sink has had all events so far and is idle. It also waits
 * for the sink until that has had an event with a time. In turn:
 *
 *   - the sink must not look at the stream after that event. It may add a name, which stops the
 *     reader, but no stack or object;
 *   - the reader must leave the facts alone, and call ww_names_before_change before it warns. */
#ifndef WW_MODEL_RELAY_H
#define WW_MODEL_RELAY_H

#include "model/stream.h"

/* With one core, or if no thread can be started, it only calls `read`. */
struct ww_error *ww_relay_run(struct ww_stream *stream, struct ww_names *names,
                              struct ww_error *(*read)(void *context), void *context);

#endif
