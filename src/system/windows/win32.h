/* What the files of this folder share. The program's manifest makes UTF-8 its code page, so the
 * functions of Windows that end in A take paths as they are. */
#ifndef WW_SYSTEM_WINDOWS_WIN32_H
#define WW_SYSTEM_WINDOWS_WIN32_H

#include "base/error.h"

#include <io.h>
#include <windows.h>

/* Others may go on using a file that is open here, as on POSIX systems. */
enum { WW_SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

/* A WW_ERROR_SYSTEM with the text of GetLastError. `path` follows `action`, and may be NULL. */
WW_NEVER_NULL struct ww_error *ww_error_windows(const char *action, const char *path);

static inline HANDLE ww_handle_of(int fd)
{
    return (HANDLE)_get_osfhandle(fd);
}

#endif
