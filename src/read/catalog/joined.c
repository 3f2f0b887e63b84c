/* Finds where a trace ends that has another after it, as `cat a b` leaves them. Perfetto's format
 * is made to be joined, so such a file is one trace. */
#include "read/catalog/parts.h"
#include "read/ftrace_text/captures.h"
#include "read/systrace/wrapper.h"

enum { SEARCH_STEP = 4 << 20 };

/* The offset of the next `text` from `from` on, or the input's size. */
static size_t find(const struct ww_input *input, size_t from, const char *text)
{
    const char *data = (const char *)input->data;
    for (; from < input->size; from += SEARCH_STEP) {
        size_t to = from + WW_MIN(input->size - from, SEARCH_STEP + strlen(text));
        const char *found = ww_line_find((struct ww_line){data + from, data + to}, text);
        if (found)
            return (size_t)(found - data);
        ww_input_mark_read(input, data + from, to - from);
    }
    return input->size;
}

/* A file's header says where its records end. A pipe's does not, nor that of a killed perf. */
static size_t perf_size(const struct ww_input *input)
{
    enum { FILE_HEADER = 104, PIPE_HEADER = 16, DATA_AT = 40, ATTR_RECORD = 64 };
    if (input->size < FILE_HEADER)
        return input->size;
    bool big_endian = *input->data == '2';
    uint64_t from = PIPE_HEADER;
    if (ww_load64(input->data + 8, big_endian) == FILE_HEADER)
        from = ww_load64(input->data + DATA_AT, big_endian) +
               ww_load64(input->data + DATA_AT + 8, big_endian);
    for (size_t at = (size_t)WW_MIN(WW_MAX(from, PIPE_HEADER), input->size);; at++) {
        at = find(input, at, big_endian ? "2ELIFREP" : "PERFILE2");
        if (input->size - at < FILE_HEADER)
            return input->size;
        uint64_t header = ww_load64(input->data + at + 8, big_endian);
        if (header == FILE_HEADER ||
            (header == PIPE_HEADER &&
             ww_load32(input->data + at + PIPE_HEADER, big_endian) == ATTR_RECORD))
            return at;
    }
}

/* Each buffer begins with its size, and a session's first is what the reader recognises. */
static size_t etl_size(const struct ww_input *input, const struct ww_reader *reader)
{
    enum { BUFFER_HEADER = 72 };
    for (size_t at = 0; input->size - at >= BUFFER_HEADER;) {
        size_t size = ww_load32(input->data + at, false);
        if (size < BUFFER_HEADER || size >= input->size - at)
            break;
        ww_input_mark_read(input, input->data + at, size);
        at += size;
        if (reader->probe(input->data + at, input->size - at))
            return at;
    }
    return input->size;
}

/* An export of thread states, with those of other tables that come before and after it. */
static size_t xctrace_size(const struct ww_input *input)
{
    static const char table[] = "<schema name=\"thread-state\"";
    static const char root[] = "<trace-query-result";
    size_t next = find(input, find(input, 0, table), root);
    return find(input, next, table) < input->size ? next : input->size;
}

size_t ww_first_trace_size(const struct ww_input *input, const struct ww_reader *reader,
                           bool *pasted)
{
    if (strcmp(reader->name, "perf.data") == 0)
        return perf_size(input);
    if (strcmp(reader->name, "etl") == 0)
        return etl_size(input, reader);
    if (strcmp(reader->name, "xctrace") == 0)
        return xctrace_size(input);
    if (strcmp(reader->name, "ftrace") == 0 ||
        (strcmp(reader->name, "systrace") == 0 && ww_is_plain_atrace(input)))
        return ww_first_capture_size(input, pasted);
    return input->size;
}
