/* A fixed number of allocations by key, of which the least recently used give way. */
#ifndef WW_LIVE_LABELS_CACHE_H
#define WW_LIVE_LABELS_CACHE_H

#include <stddef.h>
#include <stdint.h>

/* Set `capacity` to a multiple of 8, and zero the rest. */
struct ww_cache {
    size_t capacity;
    struct ww_cache_slot *slots;
    uint64_t clock;
};

void ww_cache_deinit(struct ww_cache *cache);
/* NULL if there is none. */
void *ww_cache_find(struct ww_cache *cache, uint64_t key);
/* Gives `size` bytes that are not initialised, in place of any under that key; NULL without memory.
 */
void *ww_cache_add(struct ww_cache *cache, uint64_t key, size_t size);
void ww_cache_remove(struct ww_cache *cache, uint64_t key);

#endif
