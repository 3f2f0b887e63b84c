#include "base/warnings.h"

#include "base/text.h"

#include <stdarg.h>
#include <string.h>

enum { MOST_WARNINGS = 100, WARNING_SIZE = 1024 };

void ww_warn(struct ww_warnings *warnings, const char *format, ...)
{
    if (warnings->messages.count >= MOST_WARNINGS)
        return;
    char raw[WARNING_SIZE];
    char printable[WARNING_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    ww_text_printable(printable, sizeof printable, raw);

    for (size_t i = 0; i < warnings->messages.count; i++)
        if (strcmp(warnings->messages.items[i], printable) == 0)
            return;
    char *copy = strdup(printable);
    if (!copy || !WW_VEC_PUSH(&warnings->messages, copy))
        free(copy);
}

void ww_warnings_deinit(struct ww_warnings *warnings)
{
    for (size_t i = 0; i < warnings->messages.count; i++)
        free(warnings->messages.items[i]);
    free(warnings->messages.items);
    *warnings = (struct ww_warnings){0};
}
