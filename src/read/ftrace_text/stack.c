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
    ww_scan_blanks(&line);
    bool by_perf = !ww_line_take(&line, "=>");
    if (by_perf)
        address = ww_scan_word(&line);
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

/* The tracer's own frames say nothing about the thread. */
static bool is_tracer(struct ww_line function)
{
    return ww_line_take(&function, "trace_event_raw_event_") ||
           ww_line_take(&function, "__traceiter_") || ww_line_take(&function, "perf_trace_");
}

static void append_frame(struct ww_chunk *chunk, struct ww_line line)
{
    enum { JOINT = sizeof "\n0x" };
    bool is_address;
    struct ww_line function = function_of(line, &is_address);
    size_t length = ww_line_length(function);
    size_t used = chunk->stack_text.count;
    if (!length || used + JOINT + length > WW_MAX_NAME_BYTES || (!used && is_tracer(function)))
        return;
    if (used)
        append(chunk, "\n", 1);
    if (is_address)
        append(chunk, "0x", 2);
    append(chunk, function.at, length);
}

void ww_chunk_add_stack(struct ww_chunk *chunk, struct ww_line first, const struct ww_lines *lines,
                        struct ww_event *event)
{
    const char *inner = ww_names_text(&chunk->names, event->stack);
    struct ww_lines ahead = *lines;
    struct ww_line line;
    chunk->stack_text.count = 0;
    if (inner)
        append(chunk, inner, strlen(inner));
    if (ww_is_frame(first))
        append_frame(chunk, first);
    for (int i = 0; i < WW_MAX_STACK_FRAMES && ww_lines_next(&ahead, &line) && ww_is_frame(line);
         i++)
        append_frame(chunk, line);
    event->stack = ww_names_add(&chunk->names, chunk->stack_text.items, chunk->stack_text.count);
}
