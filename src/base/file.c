#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct ww_error *ww_scratch_open(int *fd)
{
    const char *folder = getenv("TMPDIR");
    char path[4096];
    folder = folder && *folder ? folder : "/tmp";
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

/* Creates the draft beside `file->path`, so that the rename stays on one file system. */
static int open_draft(struct ww_outfile *file, const struct stat *replaced)
{
    size_t size = strlen(file->path) + 40;
    int fd = -1;
    file->draft = malloc(size);
    for (int attempt = 0; file->draft && fd < 0 && attempt < 100; attempt++) {
        snprintf(file->draft, size, "%s.%ld-%d.part", file->path, (long)getpid(), attempt);
        fd = open(file->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                  replaced ? replaced->st_mode & 0777 : 0666);
        if (fd < 0 && errno != EEXIST)
            break;
    }
    return fd;
}

struct ww_error *ww_outfile_open(struct ww_outfile *file, const char *path)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    bool regular = !exists || S_ISREG(status.st_mode);
    /* Writing through a link replaces its target, not the link. */
    *file = (struct ww_outfile){.path = exists && regular ? realpath(path, NULL) : strdup(path)};
    int fd = -1;
    if (file->path)
        fd = regular ? open_draft(file, exists ? &status : NULL) : open(path, O_WRONLY | O_CLOEXEC);
    if (fd >= 0 && (file->stream = fdopen(fd, "w")))
        return NULL;
    struct ww_error *error = ww_error_errno("cannot write %s", path);
    if (fd >= 0) {
        close(fd);
    } else {
        free(file->draft);
        file->draft = NULL;
    }
    return ww_outfile_close(file, error);
}

struct ww_error *ww_outfile_close(struct ww_outfile *file, struct ww_error *outcome)
{
    if (file->stream && fclose(file->stream) != 0 && !outcome)
        outcome = ww_error_errno("cannot write %s", file->path);
    if (file->draft && !outcome && rename(file->draft, file->path) != 0)
        outcome = ww_error_errno("cannot write %s", file->path);
    if (file->draft && outcome)
        unlink(file->draft);
    struct ww_outfile closed = *file;
    *file = (struct ww_outfile){0};
    free(closed.draft);
    free(closed.path);
    return outcome;
}

static bool identify(const char *path, struct stat *status)
{
    int failed = strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, status) : stat(path, status);
    return !failed && S_ISREG(status->st_mode);
}

bool ww_same_file(const char *first, const char *second)
{
    struct stat a;
    struct stat b;
    return identify(first, &a) && identify(second, &b) && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}
