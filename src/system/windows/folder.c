#include "input/folder.h"

#include "base/file.h"
#include "system/windows/win32.h"

#include <fcntl.h>

enum ww_path_kind ww_path_kind(const char *path)
{
    /* Asking about a named pipe would use up a connection to it. */
    if (strncmp(path, "\\\\.\\", 4) == 0)
        return WW_PATH_OTHER;
    DWORD attributes = GetFileAttributesA(path);
    return attributes == INVALID_FILE_ATTRIBUTES   ? WW_PATH_MISSING
           : attributes & FILE_ATTRIBUTE_DIRECTORY ? WW_PATH_FOLDER
                                                   : WW_PATH_FILE;
}

int ww_open_to_read(const char *path)
{
    return _open(path, _O_RDONLY | _O_BINARY | _O_NOINHERIT);
}

const char *ww_path_name(const char *path)
{
    for (const char *separator; (separator = strpbrk(path, "/\\"));)
        path = separator + 1;
    return path;
}

static bool is_listed(const WIN32_FIND_DATAA *entry)
{
    const DWORD linked_folder = FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT;
    /* Other reparse points are ordinary folders, such as OneDrive's. */
    bool is_link = (entry->dwFileAttributes & linked_folder) == linked_folder &&
                   IsReparseTagNameSurrogate(entry->dwReserved0);
    return entry->cFileName[0] != '.' && !(entry->dwFileAttributes & FILE_ATTRIBUTE_HIDDEN) &&
           !is_link;
}

static int last_first(const void *left, const void *right)
{
    return strcmp(*(const char *const *)right, *(const char *const *)left);
}

struct ww_error *ww_folder_push_entries(const char *folder, struct ww_arena *texts,
                                        struct ww_paths *stack)
{
    WIN32_FIND_DATAA entry;
    const char *pattern = ww_path_join(texts, folder, "*");
    if (!pattern)
        return ww_error_no_memory();
    HANDLE search = FindFirstFileA(pattern, &entry);
    if (search == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_FILE_NOT_FOUND ? NULL
                                                      : ww_error_windows("cannot open it", NULL);
    size_t first = stack->count;
    bool ok = true;
    do {
        const char *path = ww_path_join(texts, folder, entry.cFileName);
        ok &= path && (!is_listed(&entry) || WW_VEC_PUSH(stack, path));
    } while (FindNextFileA(search, &entry));
    FindClose(search);
    ww_sort(stack->items + first, stack->count - first, sizeof *stack->items, last_first);
    return ok ? NULL : ww_error_no_memory();
}
