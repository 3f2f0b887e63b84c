/* Perf maps are not read on Windows, so generated code keeps its addresses. */
#include "symbol/jit.h"

struct ww_jit_map *ww_jit_map_under(struct ww_guard *guard, const char *root, int32_t pid)
{
    (void)guard, (void)root, (void)pid;
    return NULL;
}

void ww_jit_map_destroy(struct ww_jit_map *map)
{
    (void)map;
}

struct ww_frame ww_jit_frame(struct ww_jit_map *map, struct ww_names *names, uint64_t address)
{
    (void)map, (void)names, (void)address;
    return (struct ww_frame){0};
}
