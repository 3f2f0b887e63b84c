/* The name, file and lines of a JavaScript function, from its SharedFunctionInfo. */
#ifndef WW_LIVE_RUNTIME_V8_FUNCTIONS_H
#define WW_LIVE_RUNTIME_V8_FUNCTIONS_H

#include "live/runtime/v8/heap.h"
#include "model/stacks.h"

struct ww_v8_functions {
    struct ww_v8_function {
        uint64_t key;
        struct ww_frame frame;
    } known[2048];
    struct ww_map scripts;      /* the index in `line_ends` of the count that precedes its own */
    WW_VEC(uint32_t) line_ends; /* in characters */
};

/* A place in the source. */
struct ww_v8_position {
    int32_t offset;   /* in its script, or -1 */
    int32_t inlining; /* the index of the inlined call that it is in, or -1 */
};

static inline struct ww_v8_position ww_v8_unpack_position(uint64_t bits)
{
    return (struct ww_v8_position){bits & 1 ? -1 : (int32_t)(bits >> 1 & 0x3fffffff) - 1,
                                   (int32_t)(bits >> 31 & 0xffff) - 1};
}

/* Where a table of source positions puts the code at `offset`. */
struct ww_v8_position ww_v8_find_position(struct ww_v8_heap *heap, uint64_t table, int64_t offset);

/* Zero unless `shared` is a function of a script. Without an `offset`, which is -1 then, it has
 * no line. */
struct ww_frame ww_v8_frame(struct ww_v8_heap *heap, struct ww_v8_functions *functions,
                            uint64_t shared, int32_t offset);

#endif
