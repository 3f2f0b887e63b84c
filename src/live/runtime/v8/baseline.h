/* Which bytecode a return address in baseline code belongs to. */
#ifndef WW_LIVE_RUNTIME_V8_BASELINE_H
#define WW_LIVE_RUNTIME_V8_BASELINE_H

#include "live/runtime/v8/heap.h"

struct ww_v8_bytecode_sizes {
    size_t count;           /* of bytecodes, or 0 if they are not known */
    uint8_t sizes[3 * 256]; /* a row for each width of operands */
};

void ww_v8_read_bytecode_sizes(const struct ww_target *target, struct ww_v8_bytecode_sizes *sizes);
/* `table` gives the length of each bytecode's machine code. Returns -1 if that fails. */
int32_t ww_v8_baseline_offset(struct ww_v8_heap *heap, const struct ww_v8_bytecode_sizes *sizes,
                              uint64_t bytecode, uint64_t table, int64_t return_offset);

#endif
