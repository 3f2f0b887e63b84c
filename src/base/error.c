#include "base/error.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct ww_error {
    enum ww_error_code code;
    const char *message;
    const char *better_report;
};

/* These two must exist without an allocation. They are never written to. */
static const struct ww_error no_memory = {WW_ERROR_MEMORY, "out of memory", NULL};
static const struct ww_error stopped = {WW_ERROR_STOPPED, "stopped", NULL};

enum { MESSAGE_SIZE = 2048 };

struct ww_error *ww_error_no_memory(void)
{
    return (struct ww_error *)&no_memory;
}
struct ww_error *ww_error_stopped(void)
{
    return (struct ww_error *)&stopped;
}

struct ww_error *ww_error_new(enum ww_error_code code, const char *format, ...)
{
    char raw[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);

    size_t room = strlen(raw) * WW_TEXT_GROWTH + 1;
    struct ww_error *error = malloc(sizeof *error + room);
    if (!error)
        return ww_error_no_memory();
    char *message = (char *)(error + 1);
    ww_text_printable(message, room, raw);
    *error = (struct ww_error){code, message, NULL};
    return error;
}

struct ww_error *ww_error_at(uint64_t offset, const char *format, ...)
{
    char cause[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return ww_error_new(WW_ERROR_INPUT, "offset %llu: %s", (unsigned long long)offset, cause);
}

struct ww_error *ww_error_errno(const char *format, ...)
{
    int number = errno;
    char action[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(action, sizeof action, format, arguments);
    va_end(arguments);
    return ww_error_new(WW_ERROR_SYSTEM, "%s: %s", action, strerror(number));
}

struct ww_error *ww_error_within(const char *place, struct ww_error *error)
{
    if (!error || error == &no_memory || error == &stopped)
        return error;
    struct ww_error *placed = ww_error_new(error->code, "%s: %s", place, error->message);
    ww_error_suggest(placed, error->better_report);
    ww_error_destroy(error);
    return placed;
}

struct ww_error *ww_error_suggest(struct ww_error *error, const char *report)
{
    if (error != &no_memory && error != &stopped)
        error->better_report = report;
    return error;
}

const char *ww_error_better_report(const struct ww_error *error)
{
    return error ? error->better_report : NULL;
}

void ww_error_keep(struct ww_error **slot, struct ww_error *error)
{
    if (*slot)
        ww_error_destroy(error);
    else
        *slot = error;
}

struct ww_error *ww_error_take(struct ww_error **slot)
{
    struct ww_error *error = *slot;
    *slot = NULL;
    return error;
}

struct ww_error *ww_error_unless_stopped(struct ww_error *error)
{
    return error == &stopped ? NULL : error;
}

enum ww_error_code ww_error_code(const struct ww_error *error)
{
    return error ? error->code : WW_ERROR_NONE;
}
const char *ww_error_message(const struct ww_error *error)
{
    return error ? error->message : "no error";
}

void ww_error_destroy(struct ww_error *error)
{
    if (error != &no_memory && error != &stopped)
        free(error);
}
