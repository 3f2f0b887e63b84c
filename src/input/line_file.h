/* Reads a text file of the user's, such as a list of budgets, line by line. */
#ifndef WW_INPUT_LINE_FILE_H
#define WW_INPUT_LINE_FILE_H

#include "base/warnings.h"
#include "input/lines.h"

/* `cut` is true for a last line without a newline. */
typedef struct ww_error *ww_line_taker(void *context, struct ww_line line, bool cut);

/* Opens `path` as ww_input_open does, and hands over each trimmed line that is not blank. An error
 * begins with the path and the line's number. */
struct ww_error *ww_read_lines(const char *path, struct ww_warnings *warnings, ww_line_taker *take,
                               void *context);

#endif
