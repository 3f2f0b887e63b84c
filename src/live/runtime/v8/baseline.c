#include "live/runtime/v8/baseline.h"

/* Nothing gives a row's length, but each starts with five bytecodes without operands, and one
 * with a single operand. */
void ww_v8_read_bytecode_sizes(const struct ww_target *target, struct ww_v8_bytecode_sizes *sizes)
{
    enum { START = 6 };
    uint64_t address =
        target->variable(target, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE");
    if (!target->read(target, address, sizes->sizes, sizeof sizes->sizes))
        return;
    for (size_t count = START; count < 256 && !sizes->count; count++)
        if (memcmp(sizes->sizes, "\1\1\1\1\1\2", START) == 0 &&
            memcmp(sizes->sizes + count, "\1\1\1\1\1\3", START) == 0 &&
            memcmp(sizes->sizes + 2 * count, "\1\1\1\1\1\5", START) == 0)
            sizes->count = count;
}

/* The table's first length is the prologue's. Each is in groups of seven bits. */
static int64_t count_preceding(struct ww_v8_heap *heap, uint64_t table, int64_t return_offset)
{
    int64_t index = -1;
    size_t at = ww_v8_read_bytes(heap, table) ? 0 : SIZE_MAX;
    for (int shift = 0; at < heap->bytes.count && shift < 32; at++) {
        uint8_t byte = heap->bytes.items[at];
        return_offset -= (int64_t)(byte & 0x7f) << shift;
        if (return_offset <= 0)
            return index;
        shift = byte < 0x80 ? 0 : shift + 7;
        index += byte < 0x80;
    }
    return -1;
}

int32_t ww_v8_baseline_offset(struct ww_v8_heap *heap, const struct ww_v8_bytecode_sizes *sizes,
                              uint64_t bytecode, uint64_t table, int64_t return_offset)
{
    enum { EXTRA_WIDE = 1 }; /* this prefix and the one before it choose the row */
    int64_t preceding = count_preceding(heap, table, return_offset);
    if (preceding < 0 || !ww_v8_read_bytes(heap, bytecode))
        return -1;
    const uint8_t *code = heap->bytes.items;
    for (size_t at = 0; at + 1 < heap->bytes.count; preceding--) {
        if (!preceding)
            return (int32_t)at;
        size_t row = code[at] <= EXTRA_WIDE ? code[at++] + 1U : 0;
        if (code[at] >= sizes->count)
            break;
        at += sizes->sizes[row * sizes->count + code[at]];
    }
    return -1;
}
