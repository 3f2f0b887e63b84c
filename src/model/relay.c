#include "model/relay.h"

#include "base/threads.h"

/* Playing comes in bursts, after each promise, so the ring holds one of perf's rounds. */
enum { PARCEL_EVENTS = 4096, PARCELS = 16 };

struct parcel {
    size_t count;
    int64_t promise; /* that follows its events, or INT64_MIN */
    int64_t first_skipped, last_skipped;
    struct ww_event events[PARCEL_EVENTS];
};

struct ww_relay {
    /* The second thread's. */
    struct ww_stream stream;
    ww_relayed_reader *read;
    void *context;
    struct ww_error *outcome;
    bool caught_up; /* nothing was sent since the calling thread was last seen idle */
    bool told_to_stop;

    pthread_mutex_t lock; /* for the next five */
    size_t sent, played;  /* parcels */
    size_t awaited;       /* the value of `played` that the second thread waits for */
    bool failed, over;
    pthread_cond_t has_work, has_played;
    struct parcel parcels[PARCELS];
};

/* ---- The second thread ---- */

/* The lock is held. */
static void wait_until_played(struct ww_relay *relay, size_t count)
{
    relay->awaited = count;
    while (relay->played < count)
        pthread_cond_wait(&relay->has_played, &relay->lock);
    relay->told_to_stop = relay->failed;
}

static void begin_parcel(struct ww_relay *relay)
{
    relay->stream.next = relay->parcels[relay->sent % PARCELS].events;
    relay->stream.limit = relay->stream.next + PARCEL_EVENTS;
}

static void send_parcel(struct ww_relay *relay, int64_t promise)
{
    struct parcel *parcel = &relay->parcels[relay->sent % PARCELS];
    parcel->count = (size_t)(relay->stream.next - parcel->events);
    parcel->promise = promise;
    parcel->first_skipped = relay->stream.first_skipped;
    parcel->last_skipped = relay->stream.last_skipped;
    relay->caught_up = false;
    pthread_mutex_lock(&relay->lock);
    relay->sent++;
    pthread_cond_signal(&relay->has_work);
    /* Waking costs as much as a few hundred events, so a full ring is left to get half empty. */
    wait_until_played(relay,
                      relay->sent - relay->played == PARCELS ? relay->sent - PARCELS / 2 : 0);
    pthread_mutex_unlock(&relay->lock);
    begin_parcel(relay);
}

void ww_relay_grow(struct ww_relay *relay)
{
    send_parcel(relay, INT64_MIN);
}

struct ww_error *ww_relay_promise(struct ww_relay *relay, int64_t time)
{
    if (time != INT64_MIN)
        send_parcel(relay, time);
    return relay->told_to_stop ? ww_error_stopped() : NULL;
}

static void wait_for_player(void *context)
{
    struct ww_relay *relay = context;
    if (relay->caught_up)
        return;
    pthread_mutex_lock(&relay->lock);
    wait_until_played(relay, relay->sent);
    pthread_mutex_unlock(&relay->lock);
    relay->caught_up = true;
}

static void *run_reader(void *context)
{
    struct ww_relay *relay = context;
    relay->outcome = relay->read(relay->context, &relay->stream);
    send_parcel(relay, INT64_MIN);
    pthread_mutex_lock(&relay->lock);
    relay->over = true;
    pthread_cond_signal(&relay->has_work);
    pthread_mutex_unlock(&relay->lock);
    return NULL;
}

/* ---- The calling thread ---- */

static struct ww_error *play_parcel(struct ww_stream *stream, const struct parcel *parcel)
{
    stream->first_skipped = parcel->first_skipped;
    stream->last_skipped = parcel->last_skipped;
    for (const struct ww_event *event = parcel->events; event < parcel->events + parcel->count;
         event++) {
        ww_prefetch_ahead(event, 1024);
        ww_stream_add(stream, event);
    }
    return ww_stream_promise(stream, parcel->promise);
}

/* After a failure it still takes the parcels, until the reader has noticed. */
static struct ww_error *play_all(struct ww_relay *relay, struct ww_stream *stream)
{
    struct ww_error *error = NULL;
    pthread_mutex_lock(&relay->lock);
    while (relay->played < relay->sent || !relay->over) {
        if (relay->played == relay->sent) {
            pthread_cond_wait(&relay->has_work, &relay->lock);
            continue;
        }
        pthread_mutex_unlock(&relay->lock);
        error = error ? error : play_parcel(stream, &relay->parcels[relay->played % PARCELS]);
        pthread_mutex_lock(&relay->lock);
        relay->failed = error;
        if (++relay->played == relay->awaited)
            pthread_cond_signal(&relay->has_played);
    }
    pthread_mutex_unlock(&relay->lock);
    return error;
}

struct ww_error *ww_relay_run(struct ww_stream *stream, struct ww_names *names,
                              ww_relayed_reader *read, void *context)
{
    struct ww_relay *relay = ww_core_count(2) > 1 ? calloc(1, sizeof *relay) : NULL;
    if (!relay)
        return read(context, stream);
    relay->stream = (struct ww_stream){.previous_time = stream->previous_time,
                                       .first_skipped = stream->first_skipped,
                                       .last_skipped = stream->last_skipped,
                                       .relay = relay};
    relay->read = read;
    relay->context = context;
    begin_parcel(relay);
    pthread_mutex_init(&relay->lock, NULL);
    pthread_cond_init(&relay->has_work, NULL);
    pthread_cond_init(&relay->has_played, NULL);
    names->wait_for_readers = wait_for_player;
    names->readers = relay;

    pthread_t helper;
    struct ww_error *error = NULL;
    bool started = ww_start_helper(&helper, run_reader, relay);
    if (started) {
        error = play_all(relay, stream);
        pthread_join(helper, NULL);
        ww_error_keep(&error, relay->outcome);
    }
    names->wait_for_readers = NULL;
    pthread_cond_destroy(&relay->has_played);
    pthread_cond_destroy(&relay->has_work);
    pthread_mutex_destroy(&relay->lock);
    free(relay);
    return started ? error : read(context, stream);
}
