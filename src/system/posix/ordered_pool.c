#include "base/ordered_pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

struct pool_state {
    const struct ww_ordered_pool *pool;
    pthread_mutex_t lock;
    pthread_cond_t prepared, room;
    size_t taken, finished;
    bool ready[WW_POOL_MAX_SLOTS];
    bool over;
};

/* Prepares the next job if it has a free slot. The lock is held before and after. */
static bool prepare_one(struct pool_state *state)
{
    if (state->taken == state->pool->jobs || state->taken == state->finished + state->pool->slots)
        return false;
    size_t number = state->taken++;
    pthread_mutex_unlock(&state->lock);
    state->pool->prepare(state->pool->context, number);
    pthread_mutex_lock(&state->lock);
    state->ready[number % state->pool->slots] = true;
    pthread_cond_signal(&state->prepared);
    return true;
}

static void *help(void *context)
{
    struct pool_state *state = context;
    pthread_mutex_lock(&state->lock);
    while (!state->over)
        if (!prepare_one(state))
            pthread_cond_wait(&state->room, &state->lock);
    pthread_mutex_unlock(&state->lock);
    return NULL;
}

/* The caller prepares jobs too while the one it needs is not ready. */
static struct ww_error *finish_all(struct pool_state *state)
{
    struct ww_error *error = NULL;
    pthread_mutex_lock(&state->lock);
    while (!error && state->finished < state->pool->jobs) {
        bool *ready = &state->ready[state->finished % state->pool->slots];
        while (!*ready)
            if (!prepare_one(state))
                pthread_cond_wait(&state->prepared, &state->lock);
        pthread_mutex_unlock(&state->lock);
        error = state->pool->finish(state->pool->context, state->finished);
        pthread_mutex_lock(&state->lock);
        *ready = false;
        state->finished++;
        pthread_cond_signal(&state->room);
    }
    state->over = true;
    pthread_cond_broadcast(&state->room);
    pthread_mutex_unlock(&state->lock);
    return error;
}

/* Returns how many could be started. Signals stay with the caller's own threads. */
static size_t start_helpers(struct pool_state *state, pthread_t *helpers)
{
    size_t wanted = WW_MIN(state->pool->threads, state->pool->jobs);
    size_t count = 0;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* as when a mapped file shrinks */
    sigdelset(&all, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    while (count + 1 < wanted && pthread_create(&helpers[count], NULL, help, state) == 0)
        count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return count;
}

struct ww_error *ww_ordered_pool_run(const struct ww_ordered_pool *pool)
{
    struct pool_state state = {.pool = pool,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .prepared = PTHREAD_COND_INITIALIZER,
                               .room = PTHREAD_COND_INITIALIZER};
    pthread_t helpers[WW_POOL_MAX_THREADS];
    size_t count = start_helpers(&state, helpers);
    struct ww_error *error = finish_all(&state);
    while (count)
        pthread_join(helpers[--count], NULL);
    pthread_cond_destroy(&state.room);
    pthread_cond_destroy(&state.prepared);
    pthread_mutex_destroy(&state.lock);
    return error;
}

size_t ww_core_count(size_t most)
{
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    return WW_MIN((size_t)WW_MAX(cores, 1), most);
}
