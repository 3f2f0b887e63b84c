#include "report/watch/store.h"

#include "base/file.h"
#include "base/text.h"
#include "base/vec.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { NAME_SIZE = 80, LONGEST_SUBJECT = 24, ENDING_LENGTH = sizeof "-12345678.data" - 1 };

struct kept_file {
    char name[NAME_SIZE];
    size_t size;
};

/* Completes a name of which the first `length` bytes are there. */
static void add_ending(char name[NAME_SIZE], size_t length, size_t size)
{
    uLong checksum = crc32((uint32_t)size, (const Bytef *)name, (uInt)length);
    snprintf(name + length, NAME_SIZE - length, "-%08lx.data", checksum);
}

/* "20260314T031502.250Z-postgres-5f3a9c01.data", so that names sort by age. */
static void make_name(struct kept_file *file, struct timespec time, const char *subject)
{
    struct tm utc;
    size_t length = strftime(file->name, NAME_SIZE, "%Y%m%dT%H%M%S", gmtime_r(&time.tv_sec, &utc));
    length += (size_t)snprintf(file->name + length, NAME_SIZE - length, ".%03dZ-",
                               (int)(time.tv_nsec / 1000000));
    for (size_t i = 0; i < LONGEST_SUBJECT && subject[i]; i++)
        file->name[length++] =
            (char)(isalnum(subject[i] & 0xff) || subject[i] == '-' ? subject[i] : '_');
    add_ending(file->name, length, file->size);
}

static bool is_own(DIR *folder, const char *name, struct kept_file *file)
{
    size_t length = strlen(name);
    struct stat status;
    if (length <= ENDING_LENGTH || length >= NAME_SIZE ||
        fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
        return false;
    memcpy(file->name, name, length);
    add_ending(file->name, length - ENDING_LENGTH, file->size = (size_t)status.st_size);
    return strcmp(file->name, name) == 0;
}

static int oldest_first(const void *left, const void *right)
{
    return strcmp(((const struct kept_file *)left)->name, ((const struct kept_file *)right)->name);
}

static struct ww_error *make_room(const struct ww_store *store, size_t total)
{
    DIR *folder = opendir(store->folder);
    if (!folder)
        return ww_error_errno("cannot save a recording in %s", store->folder);
    WW_VEC(struct kept_file) files = {0};
    struct kept_file file;
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(folder));) {
        if (!is_own(folder, entry->d_name, &file))
            continue;
        ok = WW_VEC_PUSH(&files, file);
        total += file.size;
    }
    WW_VEC_SORT(&files, oldest_first);
    for (size_t i = 0; ok && i < files.count && total > store->most_bytes; i++)
        if (unlinkat(dirfd(folder), files.items[i].name, 0) == 0)
            total -= files.items[i].size;
    closedir(folder);
    free(files.items);
    return ok ? NULL : ww_error_no_memory();
}

/* The draft has mode 0600, since command lines can hold secrets. */
static struct ww_error *copy_file(const struct ww_store *store, int from, size_t size,
                                  const char *path)
{
    char draft[WW_PATH_SIZE];
    snprintf(draft, sizeof draft, "%s/.whywait-XXXXXX", store->folder);
    int to = mkstemp(draft);
    off_t copied = 0;
    while (to >= 0 && (size_t)copied < size && sendfile(to, from, &copied, size) > 0)
        continue;
    if (to >= 0 && close(to) == 0 && (size_t)copied == size && rename(draft, path) == 0)
        return NULL;
    struct ww_error *error = ww_error_errno("cannot save a recording in %s", store->folder);
    if (to >= 0)
        unlink(draft);
    return error;
}

struct ww_error *ww_store_prepare(const struct ww_store *store)
{
    if (mkdir(store->folder, 0700) != 0 && errno != EEXIST)
        return ww_error_errno("cannot make the folder %s", store->folder);
    /* The dot refuses what is no folder, and AT_EACCESS lets capabilities count. */
    char inside[WW_PATH_SIZE];
    snprintf(inside, sizeof inside, "%s/.", store->folder);
    return faccessat(AT_FDCWD, inside, W_OK, AT_EACCESS) == 0
               ? NULL
               : ww_error_errno("cannot save recordings in %s", store->folder);
}

struct ww_error *ww_store_save(const struct ww_store *store, int fd, struct timespec time,
                               const char *subject, char **path)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return ww_error_errno("cannot save a recording");
    struct kept_file file = {.size = (size_t)status.st_size};
    if (file.size > store->most_bytes)
        return ww_error_new(WW_ERROR_LIMIT, "cannot save a recording of %s; raise --disk",
                            ww_say_bytes(status.st_size).text);
    WW_TRY(make_room(store, file.size));
    make_name(&file, time, subject);
    char whole[WW_PATH_SIZE];
    bool has_slash = *store->folder && store->folder[strlen(store->folder) - 1] == '/';
    snprintf(whole, sizeof whole, "%s%s%s", store->folder, has_slash ? "" : "/", file.name);
    WW_TRY(copy_file(store, fd, file.size, whole));
    return (*path = strdup(whole)) ? NULL : ww_error_no_memory();
}
