/* Names for generated code, from the perf map that a runtime writes: /tmp/perf-PID.map, whose
 * lines are "START SIZE NAME". The file is read again as it changes, and later lines win. */
#ifndef WW_SYMBOL_JIT_H
#define WW_SYMBOL_JIT_H

#include "model/stacks.h"

struct ww_jit_map;

/* `folder` is an open directory, which the map takes over, or -1. `pid` is the one that the process
 * itself sees. The file need not exist yet. NULL without memory. */
struct ww_jit_map *ww_jit_map_create(int folder, int32_t pid);
/* The same in `root`/tmp or, if there is no such folder, in `root`. NULL stands for /. */
struct ww_jit_map *ww_jit_map_under(const char *root, int32_t pid);
/* Accepts NULL. */
void ww_jit_map_destroy(struct ww_jit_map *map);

/* The function is 0 if the map does not cover the address. Accepts NULL. */
struct ww_frame ww_jit_frame(struct ww_jit_map *map, struct ww_names *names, uint64_t address);
/* Splits a name as Node, the JVM, .NET or Python write it into function, file and line. */
struct ww_frame ww_jit_tidy(struct ww_names *names, const char *name);

#endif
