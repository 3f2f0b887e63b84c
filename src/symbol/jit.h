/* Names for generated code, from the perf map that a runtime writes: /tmp/perf-PID.map, whose
 * lines are "START SIZE NAME". The file is read again as it changes, and later lines win. */
#ifndef WW_SYMBOL_JIT_H
#define WW_SYMBOL_JIT_H

#include "model/stacks.h"
#include "symbol/guard.h"

struct ww_jit_map;

/* The map takes over `folder`, which may be closed. `pid` is the one that the process itself sees.
 * The file need not exist yet. NULL without memory. */
struct ww_jit_map *ww_jit_map_create(struct ww_guarded_file folder, int32_t pid);
/* The same in `root`/tmp or, if there is no such folder, in `root`. NULL stands for /. */
struct ww_jit_map *ww_jit_map_under(struct ww_guard *guard, const char *root, int32_t pid);
/* When the map outgrows `most_bytes`, its older lines are dropped, and `drops` is counted up. */
void ww_jit_map_limit(struct ww_jit_map *map, size_t most_bytes, uint64_t *drops);
/* Reads the file for the last time, if a name is missing, and closes the folder. */
void ww_jit_map_finish(struct ww_jit_map *map);
/* Accepts NULL. */
bool ww_jit_map_is_open(const struct ww_jit_map *map);
/* Accepts NULL. */
void ww_jit_map_destroy(struct ww_jit_map *map);

/* The function is 0 if the map does not cover the address. Accepts NULL. */
struct ww_frame ww_jit_frame(struct ww_jit_map *map, struct ww_names *names, uint64_t address);
/* Splits a name as Node, the JVM, .NET or Python write it into function, file and line. */
struct ww_frame ww_jit_tidy(struct ww_names *names, const char *name);

#endif
