#include "input/line_file.h"

#include "input/input.h"

#include <inttypes.h>

static bool is_text(const char *name, const uint8_t *head, size_t size)
{
    (void)name;
    return size && !memchr(head, 0, size);
}

static struct ww_error *take_all(const struct ww_input *input, ww_line_taker *take, void *context)
{
    struct ww_lines lines = ww_lines_over(input->data, input->size);
    struct ww_line line;
    while (ww_lines_next(&lines, &line)) {
        ww_input_mark_read(input, line.at, (size_t)(lines.at - line.at));
        line = ww_line_trim(line);
        struct ww_error *error = ww_line_length(line) ? take(context, line, lines.cut) : NULL;
        if (error) {
            char index[32];
            snprintf(index, sizeof index, "line %" PRIu64, lines.number);
            return ww_error_within(index, error);
        }
    }
    return ww_lines_check(&lines);
}

struct ww_error *ww_read_lines(const char *path, struct ww_warnings *warnings, ww_line_taker *take,
                               void *context)
{
    struct ww_input input;
    struct ww_error *error = ww_input_open(&input, path, is_text, warnings);
    if (!error) {
        error = ww_input_outcome(&input, take_all(&input, take, context));
        ww_input_close(&input);
    }
    return ww_error_within(ww_input_title(path), error);
}
