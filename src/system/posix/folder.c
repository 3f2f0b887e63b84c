#include "input/folder.h"

#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum ww_path_kind ww_path_kind(const char *path)
{
    struct stat status;
    return stat(path, &status) != 0  ? WW_PATH_MISSING
           : S_ISREG(status.st_mode) ? WW_PATH_FILE
           : S_ISDIR(status.st_mode) ? WW_PATH_FOLDER
                                     : WW_PATH_OTHER;
}

int ww_open_to_read(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC);
}

int ww_open_regular(const char *path)
{
    return ww_path_kind(path) == WW_PATH_FILE ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
}

const char *ww_path_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int in_byte_order(const struct dirent **left, const struct dirent **right)
{
    return strcmp((*left)->d_name, (*right)->d_name);
}

static bool is_safe_to_open(const char *path)
{
    struct stat status;
    enum ww_path_kind kind = ww_path_kind(path);
    return kind == WW_PATH_FOLDER ? lstat(path, &status) == 0 && S_ISDIR(status.st_mode)
                                  : kind != WW_PATH_OTHER;
}

struct ww_error *ww_folder_push_entries(const char *folder, struct ww_arena *texts,
                                        struct ww_paths *stack)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, in_byte_order);
    if (count < 0)
        return ww_error_errno("cannot open it");
    bool ok = true;
    while (count--) {
        const char *path = ww_path_join(texts, folder, entries[count]->d_name);
        free(entries[count]);
        ok &= path && (!is_safe_to_open(path) || WW_VEC_PUSH(stack, path));
    }
    free(entries);
    return ok ? NULL : ww_error_no_memory();
}
