/* What text picks up on its way through a terminal, a log, a web page or a mail. */
#ifndef WW_INPUT_PASTED_H
#define WW_INPUT_PASTED_H

#include "input/input.h"
#include "input/lines.h"

/* Whether the text has the code that ends a colour. One that only begins is somebody's name. */
bool ww_has_color(struct ww_line text);

/* The line without colour codes and with no-break spaces and lone dashes made plain. If that
 * changes it, the result is in `buffer`, which has room for the line. */
struct ww_line ww_line_plain(struct ww_line line, char *buffer);

/* Steps over a mail's "> ", a log's time, logcat's columns and ART's "runtime.cc:431] ". Returns
 * who logged the line, as a number that is the same for all their lines, or 0 if it does not say.
 */
uint64_t ww_line_skip_margin(struct ww_line *line);

/* Makes `plain` a copy of the text with both of these done to each line. */
struct ww_error *ww_input_plain(const struct ww_input *text, struct ww_input *plain);

#endif
