#include "input/folder.h"

#include <string.h>

const char *ww_path_join(struct ww_arena *texts, const char *folder, const char *name)
{
    size_t size = strlen(folder) + strlen(name) + 2;
    char *path = ww_arena_alloc(texts, size);
    if (path)
        snprintf(path, size, "%s%s%s", folder, *ww_path_name(folder) ? "/" : "", name);
    return path;
}

bool ww_folder_has(const char *folder, const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return ww_path_kind(path) == WW_PATH_FILE;
}
