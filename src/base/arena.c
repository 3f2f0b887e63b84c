#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_WORDS = 8192 };

struct ww_arena_block {
    struct ww_arena_block *older;
    size_t used;
    uint64_t words[];
};

void *ww_arena_alloc(struct ww_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size_t words = (size + 7) / 8;
    if (!arena->newest || words > arena->left) {
        size_t room = words > BLOCK_WORDS ? words : BLOCK_WORDS;
        struct ww_arena_block *block = calloc(1, sizeof *block + room * 8);
        if (!block)
            return NULL;
        block->older = arena->newest;
        *arena = (struct ww_arena){block, room};
    }
    void *memory = arena->newest->words + arena->newest->used;
    arena->newest->used += words;
    arena->left -= words;
    return memory;
}

char *ww_arena_text(struct ww_arena *arena, const char *text, size_t length)
{
    char *copy = ww_arena_alloc(arena, length + 1);
    return copy && length ? memcpy(copy, text, length) : copy;
}

void ww_arena_deinit(struct ww_arena *arena)
{
    while (arena->newest) {
        struct ww_arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
    arena->left = 0;
}
