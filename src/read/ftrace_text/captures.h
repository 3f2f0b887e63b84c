/* One look at all of a text before it is read: whether it is several captures, or was pasted. */
#ifndef WW_READ_FTRACE_TEXT_CAPTURES_H
#define WW_READ_FTRACE_TEXT_CAPTURES_H

#include "read/ftrace_text/ftrace_text.h"

/* Where the header of a second capture begins; otherwise the input's size. Sets `*pasted` if the
 * first has colour codes, or a margin before its lines. */
size_t ww_first_capture_size(const struct ww_input *input, bool *pasted);

#endif
