/* Puts a reader's events in time order and hands them on in batches. Ties keep the order in which
 * they were added.
 *
 * A reader adds events in any order. Whenever it knows that nothing earlier than some time will
 * follow, it promises so, and the stream passes on what is settled. Without promises the result is
 * the same, but all but WW_STREAM_HOLD events wait in a scratch file until the end. The cost
 * follows the number of ascending runs, so add long ones where there is a choice. */
#ifndef WW_MODEL_STREAM_H
#define WW_MODEL_STREAM_H

#include "model/event.h"

enum { WW_STREAM_HOLD = 400000 };

/* Gets events in order, except for those that broke a promise. */
typedef struct ww_error *ww_event_sink(void *context, const struct ww_event *events, size_t count);

struct ww_stream {
    struct ww_event *next, *limit; /* the free part of the newest block */
    int64_t previous_time;
    /* The extent of the events that the reader skipped. */
    int64_t first_skipped, last_skipped;
    struct ww_error *error;
    struct ww_sorter *sorter;
};

/* `hold` is how many events may wait in memory. */
struct ww_error *ww_stream_init(struct ww_stream *stream, size_t hold, ww_event_sink *sink,
                                void *context);
void ww_stream_deinit(struct ww_stream *stream);

/* The address need not be valid, so it is worked out as a number. */
static inline void ww_prefetch_ahead(const void *at, size_t bytes)
{
    __builtin_prefetch((const void *)((uintptr_t)at + bytes));
}

/* For the inline functions below. */
void ww_stream_grow(struct ww_stream *stream);
void ww_stream_break_run(struct ww_stream *stream);

/* Room for one event, with stale content. It is added only if ww_stream_commit is the next call
 * that changes the stream. A failure is kept for the next promise or check. */
static inline struct ww_event *ww_stream_draft(struct ww_stream *stream)
{
    if (WW_UNLIKELY(stream->next == stream->limit))
        ww_stream_grow(stream);
    ww_prefetch_ahead(stream->next, 512);
    return stream->next;
}

static inline void ww_stream_commit(struct ww_stream *stream)
{
    int64_t time = stream->next->time;
    if (WW_UNLIKELY(time < stream->previous_time))
        ww_stream_break_run(stream);
    stream->previous_time = time;
    stream->next++;
}

static inline void ww_stream_add(struct ww_stream *stream, const struct ww_event *event)
{
    *ww_stream_draft(stream) = *event;
    ww_stream_commit(stream);
}

/* Notes an event of no interest to the model, which still counts for the trace's extent. */
static inline void ww_stream_skip(struct ww_stream *stream, int64_t time)
{
    stream->first_skipped = WW_MIN(stream->first_skipped, time);
    stream->last_skipped = WW_MAX(stream->last_skipped, time);
}

/* No event added from now on is earlier than `time`. Cheap enough for every page or buffer.
 * Returns the first failure of the stream or its sink, on which the reader must return. */
struct ww_error *ww_stream_promise(struct ww_stream *stream, int64_t time);

/* Returns that failure without promising anything. */
static inline struct ww_error *ww_stream_check(struct ww_stream *stream)
{
    return ww_stream_promise(stream, INT64_MIN);
}

/* Passes on everything up to `time` now, however little that is. */
struct ww_error *ww_stream_flush(struct ww_stream *stream, int64_t time);

#endif
