#include "base/file.h"
#include "system/windows/win32.h"

#include <fcntl.h>

const char *ww_scratch_folder(void)
{
    static const char *const variables[] = {"TMPDIR", "TMP", "TEMP"};
    for (size_t i = 0; i < WW_LENGTH(variables); i++) {
        const char *folder = getenv(variables[i]);
        if (folder && *folder)
            return folder;
    }
    return ".";
}

/* Reading moves the file's position, so writes are made to append. */
struct ww_error *ww_scratch_open(int *fd)
{
    char path[WW_PATH_SIZE];
    if (!GetTempFileNameA(ww_scratch_folder(), "why", 0, path))
        return ww_error_windows("cannot make a temporary file (set TMPDIR) in",
                                ww_scratch_folder());
    *fd = _open(path, _O_RDWR | _O_APPEND | _O_BINARY | _O_NOINHERIT | _O_TEMPORARY);
    if (*fd >= 0)
        return NULL;
    struct ww_error *error = ww_error_errno("cannot open the temporary file %s", path);
    DeleteFileA(path);
    return error;
}

/* Only a sparse file could give the room back. */
void ww_scratch_discard(int fd, uint64_t offset, uint64_t size)
{
    (void)fd, (void)offset, (void)size;
}

struct ww_error *ww_scratch_read(int fd, uint64_t offset, void *data, size_t size)
{
    OVERLAPPED place = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    DWORD got;
    if (!ReadFile(ww_handle_of(fd), data, (DWORD)size, &got, &place) || got != size)
        return ww_error_windows("cannot read back a temporary file", NULL);
    return NULL;
}
