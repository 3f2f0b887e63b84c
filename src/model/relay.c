#include "model/relay.h"

#include "base/threads.h"

/* A stream passes its events on in bursts, so the ring holds about one of perf's rounds. */
enum { PARCEL_EVENTS = 2048, PARCELS = 16 };

struct parcel {
    size_t count;
    struct ww_event events[PARCEL_EVENTS];
};

struct relay {
    pthread_t caller;

    /* The second thread's. */
    struct ww_error *(*read)(void *context);
    void *context;
    struct ww_error *outcome;
    size_t filled;  /* events in the parcel that is next to be sent */
    bool has_begun; /* an event with a time has been played */
    bool caught_up; /* no event has come since the calling thread was last seen idle */
    bool told_to_stop;

    pthread_mutex_t lock; /* for the next five */
    size_t sent, played;  /* parcels */
    size_t awaited;       /* the value of `played` that the second thread waits for */
    bool failed, over;
    pthread_cond_t has_work, has_played;
    struct parcel parcels[PARCELS];
};

/* ---- The second thread ---- */

/* Sends the parcel, and waits until there is room for the next or, with `drain`, all are played. */
static void send_parcel(struct relay *relay, bool drain)
{
    relay->parcels[relay->sent % PARCELS].count = relay->filled;
    relay->filled = 0;
    pthread_mutex_lock(&relay->lock);
    bool full = ++relay->sent - relay->played == PARCELS;
    pthread_cond_signal(&relay->has_work);
    /* Waking costs as much as a few hundred events, so a full ring is left to get half empty. */
    relay->awaited = drain ? relay->sent : full ? relay->sent - PARCELS / 2 : 0;
    while (relay->played < relay->awaited)
        pthread_cond_wait(&relay->has_played, &relay->lock);
    relay->told_to_stop = relay->failed;
    pthread_mutex_unlock(&relay->lock);
}

static void catch_up(struct relay *relay)
{
    if (!relay->caught_up)
        send_parcel(relay, true);
    relay->caught_up = true;
}

static struct ww_error *pack(void *context, const struct ww_event *events, size_t count)
{
    struct relay *relay = context;
    relay->caught_up = false;
    for (size_t done = 0; done < count;) {
        size_t part = WW_MIN(count - done, PARCEL_EVENTS - relay->filled);
        memcpy(relay->parcels[relay->sent % PARCELS].events + relay->filled, events + done,
               part * sizeof *events);
        done += part;
        relay->filled += part;
        if (relay->filled == PARCEL_EVENTS)
            send_parcel(relay, false);
    }
    if (!relay->has_begun && count) {
        catch_up(relay);
        relay->has_begun = events[count - 1].time >= 0;
    }
    return relay->told_to_stop ? ww_error_stopped() : NULL;
}

/* The calling thread plays nothing meanwhile, so the reader soon stops at a full ring, and stays.
 */
static void wait_for_reader(struct relay *relay)
{
    pthread_mutex_lock(&relay->lock);
    while (relay->played >= relay->awaited && !relay->over)
        pthread_cond_wait(&relay->has_work, &relay->lock);
    pthread_mutex_unlock(&relay->lock);
}

/* On either thread, before it changes a table. */
static void wait_for_other(void *context)
{
    struct relay *relay = context;
    if (pthread_equal(pthread_self(), relay->caller))
        wait_for_reader(relay);
    else
        catch_up(relay);
}

static void *run_reader(void *context)
{
    struct relay *relay = context;
    relay->outcome = relay->read(relay->context);
    send_parcel(relay, false);
    pthread_mutex_lock(&relay->lock);
    relay->over = true;
    pthread_cond_signal(&relay->has_work);
    pthread_mutex_unlock(&relay->lock);
    return NULL;
}

/* ---- The calling thread ---- */

/* The events are in the other core's cache, so each batch fetches the next. */
static struct ww_error *play_parcel(const struct parcel *parcel, ww_event_sink *sink, void *context)
{
    enum { BATCH = 64, CACHE_LINE = 64 };
    for (size_t at = 0; at < parcel->count; at += BATCH) {
        const size_t bytes = BATCH * sizeof *parcel->events;
        for (size_t line = 0; at + BATCH < parcel->count && line < bytes; line += CACHE_LINE)
            ww_prefetch_ahead(parcel->events + at, bytes + line);
        WW_TRY(sink(context, parcel->events + at, WW_MIN(parcel->count - at, BATCH)));
    }
    return NULL;
}

/* After a failure it still takes the parcels, until the reader has noticed. */
static struct ww_error *play_all(struct relay *relay, ww_event_sink *sink, void *context)
{
    struct ww_error *error = NULL;
    pthread_mutex_lock(&relay->lock);
    while (relay->played < relay->sent || !relay->over) {
        if (relay->played == relay->sent) {
            pthread_cond_wait(&relay->has_work, &relay->lock);
            continue;
        }
        pthread_mutex_unlock(&relay->lock);
        error =
            error ? error : play_parcel(&relay->parcels[relay->played % PARCELS], sink, context);
        pthread_mutex_lock(&relay->lock);
        relay->failed = error;
        if (++relay->played == relay->awaited)
            pthread_cond_signal(&relay->has_played);
    }
    pthread_mutex_unlock(&relay->lock);
    return error;
}

struct ww_error *ww_relay_run(struct ww_stream *stream, struct ww_names *names,
                              struct ww_error *(*read)(void *context), void *context)
{
    struct relay *relay = ww_core_count(2) > 1 ? calloc(1, sizeof *relay) : NULL;
    if (!relay)
        return read(context);
    relay->caller = pthread_self();
    relay->read = read;
    relay->context = context;
    pthread_mutex_init(&relay->lock, NULL);
    pthread_cond_init(&relay->has_work, NULL);
    pthread_cond_init(&relay->has_played, NULL);
    ww_event_sink *sink = pack;
    void *sink_context = relay;
    ww_stream_swap_sink(stream, &sink, &sink_context);
    names->wait_for_readers = wait_for_other;
    names->readers = relay;

    pthread_t helper;
    struct ww_error *error = NULL;
    bool started = ww_start_helper(&helper, run_reader, relay);
    if (started) {
        error = play_all(relay, sink, sink_context);
        pthread_join(helper, NULL);
        ww_error_keep(&error, relay->outcome);
    }
    names->wait_for_readers = NULL;
    ww_stream_swap_sink(stream, &sink, &sink_context);
    pthread_cond_destroy(&relay->has_played);
    pthread_cond_destroy(&relay->has_work);
    pthread_mutex_destroy(&relay->lock);
    free(relay);
    return started ? error : read(context);
}
