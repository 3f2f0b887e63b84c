/* The warnings of one run. A zeroed list is empty. */
#ifndef WW_BASE_WARNINGS_H
#define WW_BASE_WARNINGS_H

#include "base/error.h"
#include "base/vec.h"

struct ww_warnings {
    WW_VEC(char *) messages;
};

/* Adds a sentence, made printable. Repeats are dropped, so a second pass adds nothing, and so is
 * whatever follows the first 100. */
WW_PRINTF(2, 3) void ww_warn(struct ww_warnings *warnings, const char *format, ...);
void ww_warnings_deinit(struct ww_warnings *warnings);

#endif
