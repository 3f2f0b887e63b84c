/* Output files. Only an ordinary file is ever replaced; all else is written through. */
#include "base/file.h"
#include "input/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

enum { MOST_LINKS = 40, MOST_INPUTS = 100000 };

/* Where a path leads once its links are followed, whether or not a file is there yet. */
struct target {
    char path[WW_PATH_SIZE];
    int descriptor; /* that it names, as /dev/stdout does; otherwise WW_NONE */
};

static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static const char *base_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static bool stat_folder_of(const char *path, struct stat *status)
{
    char folder[WW_PATH_SIZE + 1];
    snprintf(folder, sizeof folder, "%.*s.", (int)(base_name(path) - path), path);
    return stat(folder, status) == 0;
}

static int descriptor_named(const char *path)
{
    struct stat folder;
    struct stat descriptors;
    const char *name = base_name(path);
    bool named = *name && strlen(name) < 10 && !name[strspn(name, "0123456789")] &&
                 stat_folder_of(path, &folder) && stat("/dev/fd/.", &descriptors) == 0 &&
                 is_same(&folder, &descriptors);
    return named ? (int)strtol(name, NULL, 10) : WW_NONE;
}

/* Sets errno on failure. */
static bool find_target(const char *path, struct target *target)
{
    char link[WW_PATH_SIZE];
    size_t kept = 0;
    for (int links = 0; links < MOST_LINKS; links++, path = link) {
        if (kept + strlen(path) >= WW_PATH_SIZE) {
            errno = ENAMETOOLONG;
            return false;
        }
        memcpy(target->path + kept, path, strlen(path) + 1);
        target->descriptor = descriptor_named(target->path);
        ssize_t size = readlink(target->path, link, sizeof link - 1);
        if (size < 0 || target->descriptor != WW_NONE)
            return true;
        link[size] = '\0';
        kept = *link == '/' ? 0 : (size_t)(base_name(target->path) - target->path);
    }
    errno = ELOOP;
    return false;
}

/* Whether an access list makes the mode's group bits stand for others than the file's group. */
static bool has_access_list(const char *path)
{
#ifdef __linux__
    return getxattr(path, "system.posix_acl_access", NULL, 0) > 0;
#else
    (void)path;
    return false;
#endif
}

/* `others` is the bit that opens the file to others. */
static void narrow_by_mode(struct ww_audience *audience, const char *path,
                           const struct stat *status, mode_t others)
{
    bool by_group = status->st_mode & others << 3;
    if (by_group && status->st_mode & others)
        return;
    bool one_group = by_group && !has_access_list(path) &&
                     (audience->reach == WW_EVERYBODY ||
                      (audience->reach == WW_ONE_GROUP && audience->group == status->st_gid));
    audience->reach = one_group ? WW_ONE_GROUP : WW_ONLY_OWNER;
    audience->group = status->st_gid;
}

/* `output_folder` is a real path that ends in a slash, or "". */
static void narrow_by_path(struct ww_audience *audience, const char *input,
                           const char *output_folder)
{
    char path[PATH_MAX];
    struct stat status;
    if (!realpath(input, path) || stat(path, &status) != 0 ||
        !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))) {
        *audience = (struct ww_audience){WW_ONLY_OWNER, 0, true, WW_NONE};
        return;
    }
    bool one_owner = !audience->has_inputs || audience->input_owner == status.st_uid;
    audience->input_owner = one_owner ? (int64_t)status.st_uid : WW_NONE;
    audience->has_inputs = true;
    if (S_ISREG(status.st_mode))
        narrow_by_mode(audience, path, &status, S_IROTH);
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        slash[1] = '\0';
        if (strncmp(output_folder, path, strlen(path)) == 0)
            break;
        if (stat(path, &status) == 0)
            narrow_by_mode(audience, path, &status, S_IXOTH);
    }
}

void ww_audience_narrow(struct ww_audience *audience, const char *input, const char *output)
{
    struct target target;
    char folder[PATH_MAX + 1] = "";
    if (find_target(output, &target)) {
        char named[WW_PATH_SIZE + 1];
        snprintf(named, sizeof named, "%.*s.", (int)(base_name(target.path) - target.path),
                 target.path);
        size_t length = realpath(named, folder) ? strlen(folder) : 0;
        memcpy(folder + length, length > 1 ? "/" : "", length > 1 ? 2 : 1);
    }
    struct ww_arena arena = {0};
    struct ww_paths waiting = {0};
    const char *path = strcmp(input, "-") == 0 ? "/dev/stdin" : input;
    for (size_t seen = 1; path; seen++) {
        narrow_by_path(audience, path, folder);
        struct ww_error *error = ww_path_kind(path) == WW_PATH_FOLDER
                                     ? ww_folder_push_entries(path, &arena, &waiting)
                                     : NULL;
        if (error || seen == MOST_INPUTS)
            audience->reach = WW_ONLY_OWNER;
        ww_error_destroy(error);
        path = waiting.count ? waiting.items[--waiting.count] : NULL;
        if (path && audience->reach == WW_ONLY_OWNER) {
            audience->input_owner = WW_NONE;
            break;
        }
    }
    free(waiting.items);
    ww_arena_deinit(&arena);
}

/* The bits that a file of this group may have. */
static mode_t allowed_mode(struct ww_audience audience, const char *path, gid_t group)
{
    if (audience.reach == WW_EVERYBODY)
        return 0777;
    return audience.reach == WW_ONE_GROUP && audience.group == group && !has_access_list(path)
               ? 0770
               : 0700;
}

/* A draft is never too open, even while empty: whoever opened it then could read on. */
static int create_draft(const char *draft, struct ww_audience audience)
{
    enum { FLAGS = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC };
    struct stat status;
    int fd = open(draft, FLAGS, allowed_mode(audience, draft, audience.group) & 0666);
    if (fd < 0 || audience.reach != WW_ONE_GROUP ||
        (fstat(fd, &status) == 0 && allowed_mode(audience, draft, status.st_gid) & S_IRGRP))
        return fd;
    close(fd);
    unlink(draft);
    return open(draft, FLAGS, 0600);
}

/* Makes the draft like the file that it replaces, as far as the audience allows. */
static void take_place(struct ww_outfile *file, int fd, const struct stat *replaced,
                       struct ww_audience audience)
{
    if (audience.reach != WW_EVERYBODY && replaced->st_uid != geteuid() &&
        !(audience.has_inputs && audience.input_owner == replaced->st_uid))
        return;
    mode_t mode = replaced->st_mode & allowed_mode(audience, file->path, replaced->st_gid) &
                  allowed_mode(audience, file->draft, replaced->st_gid);
    bool is_alike = fchown(fd, replaced->st_uid, replaced->st_gid) == 0 && fchmod(fd, mode) == 0;
    file->copies_back = mode == (replaced->st_mode & 0777) && (replaced->st_nlink > 1 || !is_alike);
}

/* Creates the draft beside `file->path`, so that the rename stays on one file system. */
static int open_draft(struct ww_outfile *file, const struct stat *replaced,
                      struct ww_audience audience)
{
    size_t size = strlen(file->path) + 40;
    char *draft = malloc(size);
    int fd = -1;
    for (int attempt = 0; draft && fd < 0 && attempt < 100; attempt++) {
        snprintf(draft, size, "%s.%ld-%d.part", file->path, (long)getpid(), attempt);
        fd =
            create_draft(draft, replaced ? (struct ww_audience){.reach = WW_ONLY_OWNER} : audience);
        if (fd < 0 && errno != EEXIST)
            break;
    }
    if (fd < 0) {
        free(draft);
        return fd;
    }
    file->draft = draft;
    if (replaced)
        take_place(file, fd, replaced, audience);
    return fd;
}

/* Standard output or error, if the shell has sent it to this file; otherwise WW_NONE. */
static int redirected_to(const struct stat *file)
{
    struct stat status;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &status) == 0 && is_same(file, &status))
            return fd;
    return WW_NONE;
}

static int open_target(struct ww_outfile *file, const char *path, struct ww_audience audience)
{
    struct target target;
    struct stat status;
    if (!find_target(path, &target) || !(file->path = strdup(target.path)))
        return -1;
    bool exists = stat(path, &status) == 0;
    bool ordinary = exists && S_ISREG(status.st_mode);
    if (target.descriptor == WW_NONE && ordinary)
        target.descriptor = redirected_to(&status);
    /* A copy of the descriptor shares its position and appends if it does. */
    if (target.descriptor != WW_NONE)
        return fcntl(target.descriptor, F_DUPFD_CLOEXEC, 0);
    if (exists && !ordinary)
        return open(path, O_WRONLY | O_CLOEXEC);
    /* A rename asks only the folder, and root may write anything. */
    if (exists && (!(status.st_mode & 0222) || access(path, W_OK) != 0)) {
        errno = EACCES;
        return -1;
    }
    return open_draft(file, exists ? &status : NULL, audience);
}

struct ww_error *ww_outfile_open_for(struct ww_outfile *file, const char *path,
                                     struct ww_audience audience)
{
    *file = (struct ww_outfile){0};
    int fd = open_target(file, path, audience);
    if (fd >= 0 && (file->stream = fdopen(fd, "w")))
        return NULL;
    struct ww_error *error = ww_error_errno("cannot write %s", path);
    if (fd >= 0)
        close(fd);
    return ww_outfile_close(file, error);
}

static bool copy_back(const struct ww_outfile *file)
{
    char buffer[1 << 16];
    FILE *from = fopen(file->draft, "rb");
    FILE *to = from ? fopen(file->path, "wb") : NULL;
    bool ok = to;
    for (size_t size = sizeof buffer; ok && size == sizeof buffer;) {
        size = fread(buffer, 1, sizeof buffer, from);
        ok = !ferror(from) && fwrite(buffer, 1, size, to) == size;
    }
    if (to)
        ok &= fclose(to) == 0;
    if (from)
        fclose(from);
    return ok;
}

struct ww_error *ww_outfile_close(struct ww_outfile *file, struct ww_error *outcome)
{
    if (file->stream && fclose(file->stream) != 0 && !outcome)
        outcome = ww_error_errno("cannot write %s", file->path);
    if (file->draft && !outcome &&
        !(file->copies_back ? copy_back(file) : rename(file->draft, file->path) == 0))
        outcome = ww_error_errno("cannot write %s", file->path);
    if (file->draft && (outcome || file->copies_back))
        unlink(file->draft);
    struct ww_outfile closed = *file;
    *file = (struct ww_outfile){0};
    free(closed.draft);
    free(closed.path);
    return outcome;
}

void ww_outfile_abandon(const struct ww_outfile *file)
{
    if (file->draft)
        unlink(file->draft);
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
    return identify(first, &a) && identify(second, &b) && is_same(&a, &b);
}

bool ww_outputs_collide(const char *first, const char *second)
{
    struct target a;
    struct target b;
    struct stat status;
    struct stat other;
    if (!find_target(first, &a) || !find_target(second, &b) || a.descriptor != WW_NONE ||
        b.descriptor != WW_NONE)
        return false;
    if (stat(a.path, &status) == 0)
        return ww_same_file(a.path, b.path);
    return strcmp(base_name(a.path), base_name(b.path)) == 0 && stat_folder_of(a.path, &status) &&
           stat_folder_of(b.path, &other) && is_same(&status, &other);
}
