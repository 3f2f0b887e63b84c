#include "read/tracepoint/marker.h"

enum { LONGEST_PID = 9 };

struct part {
    const char *text;
    size_t length;
};

static size_t line_length(const char *text, size_t size)
{
    size_t length = 0;
    while (length < size && text[length] && text[length] != '\n' && text[length] != '\r')
        length++;
    return length;
}

/* Takes what comes before the next bar, or else all, off `rest`. */
static struct part take_field(struct part *rest)
{
    const char *bar = memchr(rest->text, '|', rest->length);
    struct part field = {rest->text, bar ? (size_t)(bar - rest->text) : rest->length};
    size_t taken = field.length + (bar != NULL);
    *rest = (struct part){rest->text + taken, rest->length - taken};
    return field;
}

/* Takes what follows the last `separator` off the end of `rest`. It is empty if there is none. */
static struct part take_last(struct part *rest, char separator)
{
    size_t at = rest->length;
    while (at && rest->text[at - 1] != separator)
        at--;
    struct part last = {rest->text + at, at ? rest->length - at : 0};
    rest->length = at ? at - 1 : rest->length;
    return last;
}

/* WW_NONE unless it is all digits. */
static int32_t pid_in(struct part field)
{
    int32_t pid = field.length && field.length <= LONGEST_PID ? 0 : WW_NONE;
    for (size_t i = 0; pid >= 0 && i < field.length; i++)
        pid = field.text[i] >= '0' && field.text[i] <= '9' ? pid * 10 + (field.text[i] - '0')
                                                           : WW_NONE;
    return pid;
}

static bool equals(struct part part, const char *text)
{
    return part.length == strlen(text) && memcmp(part.text, text, part.length) == 0;
}

/* HarmonyOS begins each name so, and adds fields after it: a level with tags, and arguments. */
static bool is_harmonys(struct part rest)
{
    return rest.length > 2 && memcmp(rest.text, "H:", 2) == 0;
}

static bool decode_async(struct ww_names *names, char letter, int32_t pid, struct part rest,
                         struct ww_event *event)
{
    bool has_track = letter == 'G' || letter == 'H';
    struct part track = has_track ? take_field(&rest) : (struct part){"", 0};
    struct part name = rest;
    struct part cookie;
    if (is_harmonys(rest)) {
        name = take_field(&rest);
        cookie = rest.length ? take_field(&rest) : take_last(&name, ' ');
    } else {
        cookie = take_last(&name, '|');
    }
    cookie = letter == 'H' && !cookie.length ? name : cookie; /* its name may be left out */
    struct part scope = has_track ? track : name;
    bool begins = letter == 'S' || letter == 'G';
    event->kind = begins ? WW_EVENT_ASYNC_BEGIN : WW_EVENT_ASYNC_END;
    event->async.id =
        ww_hash_add(ww_hash_add(ww_hash_bytes(scope.text, scope.length), (uint64_t)pid),
                    ww_hash_bytes(cookie.text, cookie.length));
    event->async.name = begins ? ww_names_add(names, name.text, name.length) : 0;
    event->async.pid = pid;
    return cookie.length;
}

bool ww_marker_decode(struct ww_names *names, const void *text, size_t size, struct ww_event *event)
{
    struct part rest = {text, line_length(text, size)};
    struct part kind = take_field(&rest);
    if (kind.length != 1)
        return false;
    if (*kind.text == 'E') {
        event->kind = WW_EVENT_SPAN_END;
        event->span.name = 0;
        return true;
    }
    size_t before = rest.length;
    struct part number = take_field(&rest);
    int32_t pid = number.length < before ? pid_in(number) : WW_NONE;
    if (pid < 0)
        return false;
    if (*kind.text == 'C') {
        struct part counter = take_field(&rest);
        event->kind = WW_EVENT_VSYNC;
        return equals(counter, "VSYNC-app") || equals(counter, "VSYNC") ||
               equals(counter, "H:VSYNC-app");
    }
    if (*kind.text != 'B')
        return strchr("SFGH", *kind.text) && decode_async(names, *kind.text, pid, rest, event);
    struct part name = is_harmonys(rest) ? take_field(&rest) : rest;
    event->kind = WW_EVENT_SPAN_BEGIN;
    event->span.name = ww_names_add(names, name.text, name.length);
    if (event->pid == WW_NONE && pid > 0)
        event->pid = pid;
    return true;
}
