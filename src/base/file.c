#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

const char *ww_scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

struct ww_error *ww_scratch_open(int *fd)
{
    const char *folder = ww_scratch_folder();
    char path[4096];
    snprintf(path, sizeof path, "%s/whywait.XXXXXX", folder);
    *fd = mkstemp(path);
    if (*fd < 0)
        return ww_error_errno("cannot make a temporary file in %s (set TMPDIR)", folder);
    unlink(path);
    fcntl(*fd, F_SETFD, FD_CLOEXEC);
    return NULL;
}

struct ww_error *ww_scratch_write(int fd, const void *data, size_t size)
{
    for (const char *at = data; size > 0;) {
        ssize_t written = write(fd, at, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return ww_error_errno("cannot write a temporary file (set TMPDIR to a larger disk)");
        at += written;
        size -= (size_t)written;
    }
    return NULL;
}
