#include "base/ordered_pool.h"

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

struct ww_error *ww_ordered_pool_run(const struct ww_ordered_pool *pool)
{
    struct pool_state state = {.pool = pool,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .prepared = PTHREAD_COND_INITIALIZER,
                               .room = PTHREAD_COND_INITIALIZER};
    pthread_t helpers[WW_POOL_MAX_THREADS];
    size_t count = 0;
    while (count + 1 < WW_MIN(pool->threads, pool->jobs) &&
           ww_start_helper(&helpers[count], help, &state))
        count++;
    struct ww_error *error = finish_all(&state);
    while (count)
        pthread_join(helpers[--count], NULL);
    pthread_cond_destroy(&state.room);
    pthread_cond_destroy(&state.prepared);
    pthread_mutex_destroy(&state.lock);
    return error;
}
