/* The objects of V8's heap. A collection may move one at any time, so each is asked for its type.
 * References are tagged, as the heap holds them, and 0 stands for what is not as it should be. */
#ifndef WW_LIVE_RUNTIME_V8_HEAP_H
#define WW_LIVE_RUNTIME_V8_HEAP_H

#include "live/runtime/target.h"

/* Instance types, offsets in bytes and indices, which differ between versions. */
struct ww_v8_layout {
    int32_t function_type, shared_type, script_type, scope_type, code_type, bytecode_type;
    int32_t bytes_type, trusted_bytes_type, interpreter_data_type, first_context, last_context;
    int32_t function_shared, shared_name, shared_script, bytecode_start, bytecode_positions;
    int32_t code_data, code_size, scope_locals;
    int32_t literals_index, shared_index, inlinings_index;
    int32_t regexp_frame, wasm_frame;
};

struct ww_v8_heap {
    const struct ww_target *target;
    struct ww_v8_layout layout;
    struct ww_map types;   /* by map */
    WW_VEC(uint8_t) bytes; /* of the latest array or string that was read */
};

/* Those that all versions share. Arrays have their length, and then their items. */
enum { WW_V8_LENGTH = 8, WW_V8_ITEMS = 16, WW_V8_SHARED_DATA = 8, WW_V8_FIRST_NONSTRING = 128 };

static inline bool ww_v8_is_object(uint64_t word)
{
    return word % 8 == 1 && word > UINT16_MAX && !(word >> 56);
}

/* The value of a small integer that is not negative, or else -1. */
static inline int32_t ww_v8_number(uint64_t word)
{
    return (uint32_t)word || word >> 63 ? -1 : (int32_t)(word >> 32);
}

static inline uint64_t ww_v8_field(const struct ww_v8_heap *heap, uint64_t object, int64_t offset)
{
    return ww_v8_is_object(object) ? ww_target_word(heap->target, object - 1 + (uint64_t)offset)
                                   : 0;
}

/* Returns why the layout is not known, or NULL. */
const char *ww_v8_read_layout(const struct ww_target *target, struct ww_v8_layout *layout);
/* -1 if it is no object. */
int32_t ww_v8_type(struct ww_v8_heap *heap, uint64_t object);

static inline uint64_t ww_v8_as(struct ww_v8_heap *heap, uint64_t object, int32_t type)
{
    return ww_v8_type(heap, object) == type ? object : 0;
}

uint64_t ww_v8_item(const struct ww_v8_heap *heap, uint64_t array, int32_t index);
/* Leaves the contents of an array of bytes or bytecodes in `bytes`. */
bool ww_v8_read_bytes(struct ww_v8_heap *heap, uint64_t array);
/* Leaves a string of up to `most` characters in `bytes`, and returns the size of one, or 0. */
size_t ww_v8_read_string(struct ww_v8_heap *heap, uint64_t string, size_t most);
ww_name ww_v8_name(struct ww_v8_heap *heap, uint64_t string);

#endif
