/* Runs a reader on a second thread, while the calling thread sorts its events and plays them.
 *
 * The reader gets a stream of its own, whose events and promises are repeated on the real one, so
 * the result is the same. Whenever the reader is about to change the names, stacks or objects, it
 * waits until the calling thread has caught up and is idle. In turn:
 *
 *   - the stream's sink must not add to those tables;
 *   - the reader must leave the facts alone, must call ww_names_before_change before it warns, and
 *     must not flush its stream. */
#ifndef WW_MODEL_RELAY_H
#define WW_MODEL_RELAY_H

#include "model/stream.h"

typedef struct ww_error *ww_relayed_reader(void *context, struct ww_stream *stream);

/* With one core, or if no thread can be started, it calls the reader with `stream` itself. */
struct ww_error *ww_relay_run(struct ww_stream *stream, struct ww_names *names,
                              ww_relayed_reader *read, void *context);

/* For stream.c. */
void ww_relay_grow(struct ww_relay *relay);
struct ww_error *ww_relay_promise(struct ww_relay *relay, int64_t time);

#endif
