/* The LZ4 blocks in which a device sends kdebug to Instruments. */
#include "read/kdebug/file.h"

#include "base/file.h"

#include <lz4.h>

enum { HISTORY = 64 << 10, LARGEST_BLOCK = 16 << 20 };

bool ww_kdebug_is_packed(const uint8_t *data, size_t size)
{
    return size >= 16 && (memcmp(data + 4, "bv41", 4) == 0 || memcmp(data, "bv41", 4) == 0);
}

/* A match may reach into earlier blocks, so `window` keeps their end before each new one. */
static struct ww_error *unpack_blocks(struct ww_kdebug *file, char *window, int scratch)
{
    const struct ww_input *input = file->source->input;
    struct ww_cursor rest = ww_cursor_over(input->data, input->size, false);
    size_t kept = 0;
    for (uint64_t total = 0; ww_cursor_left(&rest);) {
        size_t offset = (size_t)(rest.at - input->data);
        const uint8_t *mark = ww_cursor_take(&rest, 4);
        bool stored = mark && memcmp(mark, "bv4-", 4) == 0;
        if (mark && !stored && memcmp(mark, "bv41", 4) != 0) {
            /* A stream's end, or the length with which the next begins. */
            if (memcmp(mark, "bv4$", 4) != 0 && ww_cursor_left(&rest) >= 3 &&
                memcmp(rest.at, "bv4", 3) != 0)
                return ww_error_at(offset, "the LZ4 stream is damaged: no block begins here");
            continue;
        }
        uint32_t size = ww_cursor_u32(&rest);
        uint32_t packed_size = stored ? size : ww_cursor_u32(&rest);
        const char *packed = (const char *)ww_cursor_take(&rest, packed_size);
        if (!packed) {
            ww_warn(file->source->warnings,
                    "the file is cut short; the whole blocks up to offset %zu were read", offset);
            break;
        }
        WW_TRY(ww_check_expansion(input->size, total += size));
        if (size > LARGEST_BLOCK || packed_size > 2 * LARGEST_BLOCK ||
            (!stored && LZ4_decompress_safe_usingDict(packed, window + kept, (int)packed_size,
                                                      (int)size, window, (int)kept) != (int)size))
            return ww_error_at(offset, "an LZ4 block is damaged");
        if (stored)
            memcpy(window + kept, packed, size);
        WW_TRY(ww_scratch_write(scratch, window + kept, size));
        if ((kept += size) > 2 * HISTORY) {
            memmove(window, window + kept - HISTORY, HISTORY);
            kept = HISTORY;
        }
        ww_input_mark_read(input, packed, packed_size);
    }
    return ww_input_map(&file->unpacked, scratch);
}

struct ww_error *ww_kdebug_unpack(struct ww_kdebug *file)
{
    int scratch;
    WW_TRY(ww_scratch_open(&scratch));
    char *window = malloc(2 * HISTORY + LARGEST_BLOCK);
    struct ww_error *error = window ? unpack_blocks(file, window, scratch) : ww_error_no_memory();
    free(window);
    ww_scratch_close(scratch);
    return error;
}
