/* Many small allocations that keep their address and are freed together. A zeroed one is empty. */
#ifndef WW_BASE_ARENA_H
#define WW_BASE_ARENA_H

#include <stddef.h>

struct ww_arena {
    struct ww_arena_block *newest;
    size_t left;
};

/* Zeroed memory aligned to 8 bytes, or NULL. */
void *ww_arena_alloc(struct ww_arena *arena, size_t size);
/* A NUL-ended copy of `length` bytes, or NULL. */
char *ww_arena_text(struct ww_arena *arena, const char *text, size_t length);
/* Leaves the arena empty and usable. */
void ww_arena_deinit(struct ww_arena *arena);

#endif
