#include "live/labels/cache.h"

#include "base/map.h"

#include <stdlib.h>

enum { WAYS = 8 }; /* the slots that one key may take */

struct ww_cache_slot {
    uint64_t key, used_at; /* the latter is 0 in a free slot */
    void *data;
};

void ww_cache_deinit(struct ww_cache *cache)
{
    for (size_t i = 0; cache->slots && i < cache->capacity; i++)
        free(cache->slots[i].data);
    free(cache->slots);
    cache->slots = NULL;
}

/* The slot that has the key, or else the one that it would take. */
static struct ww_cache_slot *slot_for(const struct ww_cache *cache, uint64_t key)
{
    size_t set = (size_t)(key * WW_HASH_FACTOR >> 32) % (cache->capacity / WAYS);
    struct ww_cache_slot *first = &cache->slots[set * WAYS];
    struct ww_cache_slot *oldest = first;
    for (struct ww_cache_slot *slot = first; slot < first + WAYS; slot++) {
        if (slot->data && slot->key == key)
            return slot;
        oldest = slot->used_at < oldest->used_at ? slot : oldest;
    }
    return oldest;
}

void *ww_cache_find(struct ww_cache *cache, uint64_t key)
{
    struct ww_cache_slot *slot = cache->slots ? slot_for(cache, key) : NULL;
    if (!slot || !slot->data || slot->key != key)
        return NULL;
    slot->used_at = ++cache->clock;
    return slot->data;
}

void *ww_cache_add(struct ww_cache *cache, uint64_t key, size_t size)
{
    if (!cache->slots && !(cache->slots = calloc(cache->capacity, sizeof *cache->slots)))
        return NULL;
    struct ww_cache_slot *slot = slot_for(cache, key);
    free(slot->data);
    slot->data = malloc(size);
    slot->key = key;
    slot->used_at = ++cache->clock;
    return slot->data;
}

void ww_cache_remove(struct ww_cache *cache, uint64_t key)
{
    struct ww_cache_slot *slot = cache->slots ? slot_for(cache, key) : NULL;
    if (slot && slot->key == key) {
        free(slot->data);
        *slot = (struct ww_cache_slot){0};
    }
}
