/* Text as PowerShell's ">" saves it. */
#ifndef WW_INPUT_UTF16_H
#define WW_INPUT_UTF16_H

#include "input/input.h"

/* Whether the data begins with a byte order mark of UTF-16. */
bool ww_is_utf16(const uint8_t *data, size_t size);
/* Writes the text to `fd` as UTF-8. Half a character at the end is left out. */
struct ww_error *ww_recode_utf16(const struct ww_input *input, int fd);

#endif
