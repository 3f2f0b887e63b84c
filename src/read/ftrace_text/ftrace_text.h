/* Reading event lines, also for the formats that wrap them. */
#ifndef WW_READ_FTRACE_TEXT_FTRACE_TEXT_H
#define WW_READ_FTRACE_TEXT_FTRACE_TEXT_H

#include "input/lines.h"
#include "read/reader.h"

/* Whether the opening of the text has the kernel's header or an event line. */
bool ww_ftrace_text_opens(struct ww_line text);

/* Reads `text`, which lies in `input` after `lines_before` lines. The facts' format, system and
 * advice are set unless the caller has set them. */
struct ww_error *ww_ftrace_text_read(struct ww_source *source, const struct ww_input *input,
                                     struct ww_line text, uint64_t lines_before);

static inline struct ww_line ww_input_text(const struct ww_input *input)
{
    return (struct ww_line){(const char *)input->data, (const char *)input->data + input->size};
}

#endif
