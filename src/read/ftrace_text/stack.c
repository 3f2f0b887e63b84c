/* The frames that follow an event:
 *
 *     <tab>ffffffff810d3bd2 try_to_wake_up+0x2d2 ([kernel.kallsyms])      perf
 *      => try_to_wake_up+0x2d2/0x5f0                                      the kernel
 *     => try_to_wake_up (ffffffff810d3bd2)                                trace-cmd */
#include "read/ftrace_text/chunk.h"

static const char *find_last(struct ww_line line, const char *text)
{
    const char *last = NULL;
    for (; (line.at = ww_line_find(line, text)); line.at++)
        last = line.at;
    return last;
}

/* Gives the function's name or, setting `*is_address`, the address in hex. */
static struct ww_line function_of(struct ww_line line, bool *is_address)
{
    struct ww_line address = {line.at, line.at};
    uint64_t unused;
    bool by_perf = *line.at == '\t';
    ww_scan_blanks(&line);
    if (by_perf)
        address = ww_scan_word(&line);
    else
        ww_line_take(&line, "=>");
    const char *file = line.at < line.end && line.end[-1] == ')' ? find_last(line, " (") : NULL;
    line.end = file ? file : line.end;
    const char *offset = find_last(line, "+0x");
    line.end = offset ? offset : line.end;
    line = ww_line_trim(line);

    struct ww_line rest = line;
    if (!by_perf && (ww_line_take(&rest, "<") || ww_line_take(&rest, "0x"))) {
        address.at = rest.at;
        ww_scan_hex(&rest, &unused);
        address.end = rest.at;
    }
    *is_address = address.at < address.end &&
                  (!by_perf || line.at == line.end || ww_line_is(line, "[unknown]"));
    while (ww_line_length(address) > 1 && *address.at == '0')
        address.at++;
    return *is_address ? address : line;
}

static void append(struct ww_chunk *chunk, const char *text, size_t length)
{
    if (!WW_VEC_RESERVE(&chunk->stack_text, chunk->stack_text.count + length + 1)) {
        chunk->out_of_memory = true;
        return;
    }
    memcpy(chunk->stack_text.items + chunk->stack_text.count, text, length);
    chunk->stack_text.count += length;
}

void ww_chunk_add_stack(struct ww_chunk *chunk, const struct ww_lines *lines,
                        struct ww_event *event)
{
    enum { JOINT = sizeof "\n0x" };
    const char *inner = ww_names_text(&chunk->names, event->stack);
    struct ww_lines ahead = *lines;
    struct ww_line line;
    chunk->stack_text.count = 0;
    if (inner)
        append(chunk, inner, strlen(inner));
    for (int i = 0; i < WW_MAX_STACK_FRAMES && ww_lines_next(&ahead, &line); i++) {
        if (!ww_is_frame(line))
            break;
        bool is_address;
        struct ww_line function = function_of(line, &is_address);
        size_t length = ww_line_length(function);
        if (chunk->stack_text.count + JOINT + length > WW_MAX_NAME_BYTES)
            break;
        if (length && chunk->stack_text.count)
            append(chunk, "\n", 1);
        if (is_address)
            append(chunk, "0x", 2);
        append(chunk, function.at, length);
    }
    event->stack = ww_names_add(&chunk->names, chunk->stack_text.items, chunk->stack_text.count);
}
