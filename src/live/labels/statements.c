/* The shapes of each connection's prepared statements. */
#include "live/labels/protocol.h"

static uint64_t key_of(const struct ww_turn_start *turn, const void *name, size_t size)
{
    return ww_hash_add(ww_hash_bytes(name, size), turn->conversation->serial);
}

void ww_remember_statement(const struct ww_turn_start *turn, const void *name, size_t size,
                           const char *shape)
{
    size_t shape_size = strlen(shape) + 1;
    char *kept = ww_cache_add(&turn->labeler->statements, key_of(turn, name, size), shape_size);
    if (kept)
        memcpy(kept, shape, shape_size);
}

const char *ww_statement_named(const struct ww_turn_start *turn, const void *name, size_t size)
{
    return ww_cache_find(&turn->labeler->statements, key_of(turn, name, size));
}
