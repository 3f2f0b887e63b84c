/* The scheduler's events of all CPUs as they happen, in time order and in bounded memory. */
#ifndef WW_LIVE_RECORD_FEED_H
#define WW_LIVE_RECORD_FEED_H

#include "base/warnings.h"
#include "model/facts.h"
#include "model/stream.h"

struct ww_feed;

/* Starts capturing, and declares `facts`. The error for want of rights says which are needed. The
 * threads that exist come first, as timeless events. All arguments must outlive the feed. */
struct ww_error *ww_feed_create(struct ww_names *names, struct ww_facts *facts,
                                struct ww_warnings *warnings, ww_event_sink *sink, void *context,
                                struct ww_feed **feed);
/* Accepts NULL. */
void ww_feed_destroy(struct ww_feed *feed);

/* For poll(2): readable when ww_feed_poll must be called soon, or events will be lost. */
int ww_feed_fd(const struct ww_feed *feed);
/* Without waiting, gives the sink every event up to `*until`, which it sets to a few milliseconds
 * ago on CLOCK_MONOTONIC. */
struct ww_error *ww_feed_poll(struct ww_feed *feed, int64_t *until);

#endif
