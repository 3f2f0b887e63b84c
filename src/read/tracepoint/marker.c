#include "read/tracepoint/marker.h"

enum { LONGEST_PID = 9 };

static size_t line_length(const char *text, size_t size)
{
    size_t length = 0;
    while (length < size && text[length] && text[length] != '\n' && text[length] != '\r')
        length++;
    return length;
}

static bool decode_begin(struct ww_names *names, const char *text, size_t length,
                         struct ww_event *event)
{
    int32_t pid = 0;
    size_t at = 0;
    for (; at < WW_MIN(length, LONGEST_PID) && text[at] >= '0' && text[at] <= '9'; at++)
        pid = pid * 10 + (text[at] - '0');
    if (at == 0 || at == length || text[at] != '|')
        return false;
    event->kind = WW_EVENT_SPAN_BEGIN;
    event->span.name = ww_names_add(names, text + at + 1, length - at - 1);
    if (event->pid == WW_NONE && pid > 0)
        event->pid = pid;
    return true;
}

bool ww_marker_decode(struct ww_names *names, const void *text, size_t size, struct ww_event *event)
{
    const char *letters = text;
    if (size == 0 || (letters[0] != 'B' && letters[0] != 'E'))
        return false;
    size_t length = line_length(letters, size);
    if (length > 1 && letters[1] != '|')
        return false;
    if (letters[0] == 'B')
        return length > 2 && decode_begin(names, letters + 2, length - 2, event);
    event->kind = WW_EVENT_SPAN_END;
    event->span.name = 0;
    return true;
}
