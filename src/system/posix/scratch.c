/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): for fallocate */
#define _GNU_SOURCE
#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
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
    char path[WW_PATH_SIZE];
    snprintf(path, sizeof path, "%s/whywait.XXXXXX", folder);
    *fd = mkstemp(path);
    if (*fd < 0)
        return ww_error_errno("cannot make a temporary file in %s (set TMPDIR)", folder);
    unlink(path);
    fcntl(*fd, F_SETFD, FD_CLOEXEC);
    return NULL;
}

struct ww_error *ww_scratch_read(int fd, uint64_t offset, void *data, size_t size)
{
    if (pread(fd, data, size, (off_t)offset) != (ssize_t)size)
        return ww_error_errno("cannot read back a temporary file");
    return NULL;
}

void ww_scratch_discard(int fd, uint64_t offset, uint64_t size)
{
#ifdef FALLOC_FL_PUNCH_HOLE
    (void)fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
#else
    (void)fd, (void)offset, (void)size;
#endif
}

struct ww_error *ww_scratch_folder_create(char path[WW_PATH_SIZE])
{
    snprintf(path, WW_PATH_SIZE, "%s/whywait.XXXXXX", ww_scratch_folder());
    if (mkdtemp(path))
        return NULL;
    *path = '\0';
    return ww_error_errno("cannot make a temporary folder in %s (set TMPDIR)", ww_scratch_folder());
}

struct ww_error *ww_scratch_folder_add(const char *folder, const char *name, const void *data,
                                       size_t size)
{
    char path[2 * WW_PATH_SIZE];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return ww_error_errno("cannot make a temporary file in %s", folder);
    struct ww_error *error = ww_scratch_write(fd, data, size);
    close(fd);
    return error;
}

struct ww_error *ww_scratch_folder_link(const char *folder, const char *name, const char *file)
{
    char path[2 * WW_PATH_SIZE];
    char target[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return realpath(file, target) && symlink(target, path) == 0
               ? NULL
               : ww_error_errno("cannot make a link to %s in %s", file, folder);
}

void ww_scratch_folder_remove(const char *folder)
{
    DIR *listing = folder ? opendir(folder) : NULL;
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
    rmdir(folder);
}
