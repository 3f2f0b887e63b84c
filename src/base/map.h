/* A hash map from 64-bit keys to nonzero 64-bit values. A zeroed one is empty. */
#ifndef WW_BASE_MAP_H
#define WW_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ww_map {
    struct ww_map_slot {
        uint64_t key, value; /* a free slot has the value 0 */
    } * slots;
    size_t capacity, count;
    unsigned shift;
};

#define WW_HASH_FACTOR 0x9e3779b97f4a7c15ULL

/* Folds `word` into a running hash, as for a key made of several numbers. */
static inline uint64_t ww_hash_add(uint64_t hash, uint64_t word)
{
    hash = (hash ^ (hash >> 29)) * 0xbf58476d1ce4e5b9ULL;
    return ((hash ^ (hash >> 32)) + word) * WW_HASH_FACTOR;
}

uint64_t ww_hash_bytes(const void *data, size_t size);
/* The same for a string; 0 for NULL. */
uint64_t ww_hash_text(const char *text);

/* The slot that holds `key`, or the free one where it belongs. The map must have slots. */
static inline struct ww_map_slot *ww_map_slot(const struct ww_map *map, uint64_t key)
{
    size_t at = (size_t)(key * WW_HASH_FACTOR >> map->shift);
    while (map->slots[at].key != key && map->slots[at].value)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

/* 0 if the key is absent. */
static inline uint64_t ww_map_get(const struct ww_map *map, uint64_t key)
{
    return map->slots ? ww_map_slot(map, key)->value : 0;
}

/* Adds or replaces; `value` must not be 0. False without memory. */
bool ww_map_put(struct ww_map *map, uint64_t key, uint64_t value);
void ww_map_remove(struct ww_map *map, uint64_t key);
/* Leaves the map empty and usable. */
void ww_map_deinit(struct ww_map *map);

#endif
