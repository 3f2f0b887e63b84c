#include "base/system.h"
#include "system/windows/win32.h"

#include <errno.h>

/* The C library has no errno for ERROR_NO_DATA, "the pipe is being closed". */
bool ww_means_closed_pipe(int number)
{
    return number == EPIPE || number == EINVAL;
}

struct ww_error *ww_error_windows(const char *action, const char *path)
{
    char cause[512] = "unknown error";
    DWORD length = FormatMessageA(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                                      FORMAT_MESSAGE_MAX_WIDTH_MASK,
                                  NULL, GetLastError(), 0, cause, sizeof cause, NULL);
    while (length && strchr(" .\r\n", cause[length - 1]))
        cause[--length] = '\0';
    return ww_error_new(WW_ERROR_SYSTEM, "%s%s%s: %s", action, path ? " " : "", path ? path : "",
                        cause);
}
