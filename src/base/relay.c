#include "base/relay.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

struct race {
    const struct ww_relay *relay;
    pthread_mutex_t lock;
    pthread_cond_t prepared, room;
    size_t taken, finished;
    bool ready[WW_RELAY_MAX_SLOTS];
    bool over;
};

/* Prepares the next job if it has a free slot. The lock is held before and after. */
static bool prepare_one(struct race *race)
{
    if (race->taken == race->relay->jobs || race->taken == race->finished + race->relay->slots)
        return false;
    size_t number = race->taken++;
    pthread_mutex_unlock(&race->lock);
    race->relay->prepare(race->relay->context, number);
    pthread_mutex_lock(&race->lock);
    race->ready[number % race->relay->slots] = true;
    pthread_cond_signal(&race->prepared);
    return true;
}

static void *help(void *context)
{
    struct race *race = context;
    pthread_mutex_lock(&race->lock);
    while (!race->over)
        if (!prepare_one(race))
            pthread_cond_wait(&race->room, &race->lock);
    pthread_mutex_unlock(&race->lock);
    return NULL;
}

/* The caller prepares jobs too while the one it needs is not ready. */
static struct ww_error *finish_all(struct race *race)
{
    struct ww_error *error = NULL;
    pthread_mutex_lock(&race->lock);
    while (!error && race->finished < race->relay->jobs) {
        bool *ready = &race->ready[race->finished % race->relay->slots];
        while (!*ready)
            if (!prepare_one(race))
                pthread_cond_wait(&race->prepared, &race->lock);
        pthread_mutex_unlock(&race->lock);
        error = race->relay->finish(race->relay->context, race->finished);
        pthread_mutex_lock(&race->lock);
        *ready = false;
        race->finished++;
        pthread_cond_signal(&race->room);
    }
    race->over = true;
    pthread_cond_broadcast(&race->room);
    pthread_mutex_unlock(&race->lock);
    return error;
}

/* Returns how many could be started. Signals stay with the caller's own threads. */
static size_t start_helpers(struct race *race, pthread_t *helpers)
{
    size_t wanted = WW_MIN(race->relay->threads, race->relay->jobs);
    size_t count = 0;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* as when a mapped file shrinks */
    sigdelset(&all, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    while (count + 1 < wanted && pthread_create(&helpers[count], NULL, help, race) == 0)
        count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return count;
}

struct ww_error *ww_relay_run(const struct ww_relay *relay)
{
    struct race race = {.relay = relay,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .prepared = PTHREAD_COND_INITIALIZER,
                        .room = PTHREAD_COND_INITIALIZER};
    pthread_t helpers[WW_RELAY_MAX_THREADS];
    size_t count = start_helpers(&race, helpers);
    struct ww_error *error = finish_all(&race);
    while (count)
        pthread_join(helpers[--count], NULL);
    pthread_cond_destroy(&race.room);
    pthread_cond_destroy(&race.prepared);
    pthread_mutex_destroy(&race.lock);
    return error;
}

size_t ww_relay_cores(size_t most)
{
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    return WW_MIN((size_t)WW_MAX(cores, 1), most);
}
