/* Output files. Only an ordinary file is ever replaced; NUL, CON and pipes are written through. */
#include "base/file.h"
#include "input/folder.h"
#include "system/windows/win32.h"

#include <fcntl.h>

static HANDLE open_existing(const char *path, DWORD access)
{
    return CreateFileA(path, access, WW_SHARE_ALL, NULL, OPEN_EXISTING, 0, NULL);
}

/* Creates the draft beside `file->path`, so that the rename stays on one volume. */
static HANDLE open_draft(struct ww_outfile *file)
{
    size_t size = strlen(file->path) + 40;
    char *draft = malloc(size);
    for (int attempt = 0; draft && attempt < 100; attempt++) {
        snprintf(draft, size, "%s.%lu-%d.part", file->path, GetCurrentProcessId(), attempt);
        HANDLE handle = CreateFileA(draft, GENERIC_WRITE, WW_SHARE_ALL, NULL, CREATE_NEW, 0, NULL);
        if (handle != INVALID_HANDLE_VALUE) {
            file->draft = draft;
            return handle;
        }
        if (GetLastError() != ERROR_FILE_EXISTS)
            break;
    }
    free(draft);
    return INVALID_HANDLE_VALUE;
}

/* Trying to open the file refuses one that is read-only, or that another program has locked. */
static HANDLE open_target(struct ww_outfile *file)
{
    BY_HANDLE_FILE_INFORMATION facts = {0};
    HANDLE handle = open_existing(file->path, GENERIC_WRITE);
    if (handle == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_FILE_NOT_FOUND ? open_draft(file) : handle;
    if (GetFileType(handle) != FILE_TYPE_DISK)
        return handle;
    GetFileInformationByHandle(handle, &facts);
    CloseHandle(handle);
    file->copies_back =
        facts.nNumberOfLinks > 1 || GetFileAttributesA(file->path) & FILE_ATTRIBUTE_REPARSE_POINT;
    return open_draft(file);
}

/* A new file has the access list of its folder. */
void ww_audience_narrow(struct ww_audience *audience, const char *input, const char *output)
{
    (void)audience, (void)input, (void)output;
}

struct ww_error *ww_outfile_open_for(struct ww_outfile *file, const char *path,
                                     struct ww_audience audience)
{
    (void)audience;
    *file = (struct ww_outfile){.path = _strdup(path)};
    if (!file->path)
        return ww_error_no_memory();
    HANDLE handle = open_target(file);
    if (handle == INVALID_HANDLE_VALUE)
        return ww_outfile_close(file, ww_error_windows("cannot write", path));
    int fd = _open_osfhandle((intptr_t)handle, _O_WRONLY | _O_BINARY);
    if (fd >= 0 && (file->stream = _fdopen(fd, "wb")))
        return NULL;
    struct ww_error *error = ww_error_errno("cannot write %s", path);
    if (fd >= 0)
        _close(fd);
    else
        CloseHandle(handle);
    return ww_outfile_close(file, error);
}

/* Unlike a move, ReplaceFile keeps who may read the file. */
static bool commit(const struct ww_outfile *file)
{
    if (file->copies_back)
        return CopyFileA(file->draft, file->path, FALSE);
    if (GetFileAttributesA(file->path) == INVALID_FILE_ATTRIBUTES)
        return MoveFileA(file->draft, file->path);
    /* wine's ReplaceFile fails on a name without a folder. */
    char path[WW_PATH_SIZE] = "";
    return GetFullPathNameA(file->path, sizeof path, path, NULL) &&
           ReplaceFileA(path, file->draft, NULL, REPLACEFILE_IGNORE_MERGE_ERRORS, NULL, NULL);
}

struct ww_error *ww_outfile_close(struct ww_outfile *file, struct ww_error *outcome)
{
    if (file->stream && fclose(file->stream) != 0 && !outcome)
        outcome = ww_error_errno("cannot write %s", file->path);
    if (file->draft && !outcome && !commit(file))
        outcome = ww_error_windows("cannot write", file->path);
    if (outcome || file->copies_back)
        ww_outfile_abandon(file);
    struct ww_outfile closed = *file;
    *file = (struct ww_outfile){0};
    free(closed.draft);
    free(closed.path);
    return outcome;
}

void ww_outfile_abandon(const struct ww_outfile *file)
{
    if (file->draft)
        DeleteFileA(file->draft);
}

static bool identify(const char *path, BY_HANDLE_FILE_INFORMATION *facts)
{
    bool is_stdin = strcmp(path, "-") == 0;
    if (!is_stdin && ww_path_kind(path) != WW_PATH_FILE)
        return false;
    HANDLE handle = is_stdin ? GetStdHandle(STD_INPUT_HANDLE) : open_existing(path, 0);
    bool known = GetFileType(handle) == FILE_TYPE_DISK && GetFileInformationByHandle(handle, facts);
    if (!is_stdin && handle != INVALID_HANDLE_VALUE)
        CloseHandle(handle);
    return known;
}

bool ww_same_file(const char *first, const char *second)
{
    BY_HANDLE_FILE_INFORMATION a;
    BY_HANDLE_FILE_INFORMATION b;
    return identify(first, &a) && identify(second, &b) &&
           a.dwVolumeSerialNumber == b.dwVolumeSerialNumber &&
           a.nFileIndexHigh == b.nFileIndexHigh && a.nFileIndexLow == b.nFileIndexLow;
}

bool ww_outputs_collide(const char *first, const char *second)
{
    char a[WW_PATH_SIZE] = "";
    char b[WW_PATH_SIZE] = "";
    if (ww_path_kind(first) != WW_PATH_MISSING)
        return ww_same_file(first, second);
    return GetFullPathNameA(first, sizeof a, a, NULL) &&
           GetFullPathNameA(second, sizeof b, b, NULL) && ww_path_kind(a) == WW_PATH_MISSING &&
           lstrcmpiA(a, b) == 0;
}
