#include "input/input.h"

#include "base/file.h"
#include "base/limits.h"
#include "input/mapping.h"
#include "input/unpack.h"
#include "input/utf16.h"

#include <stdlib.h>

enum { MOST_WRAPPINGS = 4 };

static struct ww_error *unwrap(struct ww_input *input, size_t outer_size, ww_member_test *wanted,
                               bool every, struct ww_warnings *warnings)
{
    int scratch;
    WW_TRY(ww_scratch_open(&scratch));
    struct ww_error *error = ww_is_utf16(input->data, input->size)
                                 ? ww_recode_utf16(input, scratch)
                                 : ww_unpack(input, outer_size, wanted, every, scratch, warnings);
    error = ww_input_outcome(input, error);
    ww_input_close(input);
    if (!error)
        error = ww_input_map(input, scratch);
    ww_scratch_close(scratch);
    return error;
}

struct ww_error *ww_input_unwrap(struct ww_input *input, ww_member_test *wanted, bool every,
                                 struct ww_warnings *warnings)
{
    struct ww_error *error = NULL;
    size_t outer_size = input->size;
    for (int depth = 0; !error && (ww_is_compressed(input->data, input->size) ||
                                   (wanted && ww_is_archive(input->data, input->size)));
         depth++)
        error = depth < MOST_WRAPPINGS
                    ? unwrap(input, outer_size, wanted, every, warnings)
                    : ww_error_new(WW_ERROR_LIMIT, "compressed more than %d times over",
                                   MOST_WRAPPINGS);
    if (!error && ww_is_utf16(input->data, input->size))
        error = unwrap(input, outer_size, wanted, every, warnings);
    return error;
}

struct ww_error *ww_input_open(struct ww_input *input, const char *path, ww_member_test *wanted,
                               struct ww_warnings *warnings)
{
    *input = (struct ww_input){0};
    struct ww_error *error = ww_input_open_plain(input, path);
    if (!error && wanted)
        error = ww_input_unwrap(input, wanted, false, warnings);
    if (error)
        ww_input_close(input);
    return error;
}

void ww_input_close(struct ww_input *input)
{
    if (!input->borrowed) {
        ww_mapping_destroy(input->mapping);
        /* NOLINTBEGIN(clang-analyzer-unix.Malloc): it misses the zeroing below */
        free(input->mark);
        free(input->folder);
        /* NOLINTEND(clang-analyzer-unix.Malloc) */
    }
    *input = (struct ww_input){0};
}

struct ww_error *ww_input_outcome(const struct ww_input *input, struct ww_error *outcome)
{
    if (!input->mapping || !ww_mapping_is_spoiled(input->mapping))
        return outcome;
    ww_error_destroy(outcome);
    return ww_error_new(WW_ERROR_INPUT,
                        "the file shrank or became unreadable while it was read; try a copy");
}

bool ww_input_mark_read(const struct ww_input *input, const void *piece, size_t size)
{
    /* A reader that takes turns among the CPUs' buffers must fault each in again after a release,
     * so it gets the longer step. */
    enum { STEP = 1 << 20, SCATTERED_STEP = 4 << 20 };
    struct ww_input_mark *mark = input->mark;
    const uint8_t *from = piece;
    size_t offset = (uintptr_t)from - (uintptr_t)input->data;
    if (!mark || offset > input->size)
        return false;
    const uint8_t *to = from + WW_MIN(size, input->size - offset);
    mark->from = mark->bytes ? WW_MIN(mark->from, from) : from;
    mark->to = mark->bytes ? WW_MAX(mark->to, to) : to;
    mark->bytes += size;
    if (mark->bytes < (mark->to - mark->from > SCATTERED_STEP ? SCATTERED_STEP : STEP))
        return false;
    ww_mapping_release(input->mapping, mark->from, mark->to);
    mark->bytes = 0;
    return true;
}

void ww_input_release(const struct ww_input *input)
{
    if (!input->mark)
        return;
    ww_mapping_release(input->mapping, input->data, input->data + input->size);
    if (input->mark->bytes) /* perhaps of another slice */
        ww_mapping_release(input->mapping, input->mark->from, input->mark->to);
    input->mark->bytes = 0;
}

struct ww_error *ww_check_expansion(uint64_t packed, uint64_t unpacked)
{
    if (unpacked <= WW_FREE_EXPANSION || unpacked / WW_MAX_EXPANSION_RATIO <= packed)
        return NULL;
    return ww_error_new(WW_ERROR_LIMIT,
                        "compressed data expands more than %d times, which no trace does",
                        WW_MAX_EXPANSION_RATIO);
}

struct ww_error *ww_refuse_zeros(void)
{
    return ww_error_at(0, "not a scheduler trace: it begins with nothing but zeros, as a file "
                          "does that was never written; copy or record it again");
}
