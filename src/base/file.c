/* What the C library does alike on all systems. The rest is in src/system. */
#include "base/file.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

struct ww_error *ww_scratch_write(int fd, const void *data, size_t size)
{
    for (const char *at = data; size > 0;) {
        ssize_t written = write(fd, at, WW_MIN(size, INT_MAX));
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return ww_error_errno("cannot write a temporary file (set TMPDIR to a larger disk)");
        at += written;
        size -= (size_t)written;
    }
    return NULL;
}

void ww_scratch_close(int fd)
{
    close(fd);
}
