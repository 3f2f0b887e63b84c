#include "base/map.h"

#include <stdlib.h>
#include <string.h>

uint64_t ww_hash_bytes(const void *data, size_t size)
{
    const char *at = data;
    uint64_t hash = size;
    uint64_t word;
    for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = ww_hash_add(hash, word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | (unsigned char)*at++;
    return ww_hash_add(hash, word);
}

static bool grow(struct ww_map *map)
{
    struct ww_map larger = {.capacity = map->slots ? map->capacity * 2 : 16,
                            .count = map->count,
                            .shift = map->slots ? map->shift - 1 : 60};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; map->slots && i < map->capacity; i++)
        if (map->slots[i].value)
            *ww_map_slot(&larger, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = larger;
    return true;
}

bool ww_map_put(struct ww_map *map, uint64_t key, uint64_t value)
{
    if (map->count * 2 >= map->capacity && !grow(map))
        return false;
    struct ww_map_slot *slot = ww_map_slot(map, key);
    map->count += !slot->value;
    *slot = (struct ww_map_slot){key, value};
    return true;
}

void ww_map_remove(struct ww_map *map, uint64_t key)
{
    if (!ww_map_get(map, key))
        return;
    struct ww_map_slot *gap = ww_map_slot(map, key);
    size_t at = (size_t)(gap - map->slots);
    *gap = (struct ww_map_slot){0};
    map->count--;
    /* Entries that had to probe past the gap are placed again. */
    while (map->slots[at = (at + 1) & (map->capacity - 1)].value) {
        struct ww_map_slot moved = map->slots[at];
        map->slots[at] = (struct ww_map_slot){0};
        *ww_map_slot(map, moved.key) = moved;
    }
}

void ww_map_deinit(struct ww_map *map)
{
    free(map->slots);
    *map = (struct ww_map){0};
}

uint64_t ww_hash_text(const char *text)
{
    return text ? ww_hash_bytes(text, strlen(text)) : 0;
}
