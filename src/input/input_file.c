/* Opening an input, be it a file, a pipe or standard input. */
#include "base/file.h"
#include "input/folder.h"
#include "input/input.h"
#include "input/mapping.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COPY_SIZE = 1 << 16 };

struct ww_error *ww_input_map(struct ww_input *input, int fd)
{
    struct stat status;
    *input = (struct ww_input){.data = (const uint8_t *)""};
    if (fstat(fd, &status) != 0)
        return ww_error_errno("cannot read it");
    if ((uint64_t)status.st_size > SIZE_MAX / 2)
        return ww_error_new(WW_ERROR_LIMIT, "too large for a 32-bit build");
    if (status.st_size == 0)
        return NULL;
    WW_TRY(ww_mapping_create(fd, (size_t)status.st_size, false, &input->mapping));
    if (!(input->mark = calloc(1, sizeof *input->mark))) {
        ww_input_close(input);
        return ww_error_no_memory();
    }
    input->data = ww_mapping_data(input->mapping);
    input->size = (size_t)status.st_size;
    return NULL;
}

static struct ww_error *copy_all(int from, int to)
{
    uint8_t buffer[COPY_SIZE];
    size_t leading_zeros = 0;
    bool only_zeros = true;
    for (ssize_t size; (size = read(from, buffer, sizeof buffer)) != 0;) {
        if (size < 0 && errno != EINTR)
            return ww_error_errno("cannot read it");
        if (size < 0)
            continue;
        /* An endless stream of zeros would fill the disk. */
        only_zeros = only_zeros && ww_is_all_zeros(buffer, (size_t)size);
        if (only_zeros && (leading_zeros += (size_t)size) >= WW_TELLING_ZEROS)
            return ww_refuse_zeros();
        WW_TRY(ww_scratch_write(to, buffer, (size_t)size));
    }
    return NULL;
}

static struct ww_error *map_or_spool(struct ww_input *input, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return ww_error_errno("cannot read it");
    /* Files of /proc and tracefs claim to be empty. */
    if (S_ISREG(status.st_mode) && status.st_size > 0)
        return ww_input_map(input, fd);
    if (S_ISCHR(status.st_mode))
        return ww_error_new(WW_ERROR_INPUT,
                            "this is a terminal or device; name a file or pipe one in");
    int scratch;
    WW_TRY(ww_scratch_open(&scratch));
    struct ww_error *error = copy_all(fd, scratch);
    if (!error)
        error = ww_input_map(input, scratch);
    close(scratch);
    return error;
}

struct ww_error *ww_input_open_plain(struct ww_input *input, const char *path)
{
    if (strcmp(path, "-") == 0)
        return map_or_spool(input, STDIN_FILENO);
    if (ww_path_kind(path) == WW_PATH_FOLDER)
        return ww_error_new(WW_ERROR_INPUT, "this is a folder; name a file");
    int fd = ww_open_to_read(path);
    if (fd < 0)
        return ww_error_errno("cannot open it");
    struct ww_error *error = map_or_spool(input, fd);
    close(fd);
    return error;
}
