/* Taking compression or a zip off a file. */
#ifndef WW_INPUT_UNPACK_H
#define WW_INPUT_UNPACK_H

#include "input/input.h"

bool ww_is_packed(const uint8_t *data, size_t size);

/* Writes the content, or the first or `every` wanted member, to `fd`. Data that is cut short gives
 * what it has, with a warning. Expansion is measured against `outer_size`. */
struct ww_error *ww_unpack(const struct ww_input *packed, size_t outer_size, ww_member_test *wanted,
                           bool every, int fd, struct ww_warnings *warnings);

#endif
