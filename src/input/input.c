#include "input/input.h"

#include "base/file.h"
#include "base/limits.h"
#include "input/unpack.h"
#include "input/utf16.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_WRAPPINGS = 3, COPY_SIZE = 1 << 16 };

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
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return ww_error_errno("cannot map it into memory");
    *input = (struct ww_input){.data = data, .size = (size_t)status.st_size, .mapped = true};
    return NULL;
}

static struct ww_error *copy_all(int from, int to)
{
    char buffer[COPY_SIZE];
    for (ssize_t size; (size = read(from, buffer, sizeof buffer)) != 0;) {
        if (size < 0 && errno != EINTR)
            return ww_error_errno("cannot read it");
        if (size > 0)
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

static struct ww_error *open_folder(struct ww_input *input, int folder, const char *path)
{
    int fd = openat(folder, "data", O_RDONLY | O_CLOEXEC);
    if (fd < 0 && strstr(path, ".trace"))
        return ww_error_new(
            WW_ERROR_INPUT,
            "an Instruments bundle cannot be read directly; on a Mac, run: xctrace export "
            "--input %s --xpath '/trace-toc/run[@number=\"1\"]/data/table"
            "[@schema=\"thread-state\"]' --output thread-state.xml",
            path);
    if (fd < 0)
        return ww_error_new(
            WW_ERROR_INPUT,
            "this is a folder, and not one from perf record --threads; name a trace file");
    struct ww_error *error = map_or_spool(input, fd);
    close(fd);
    if (!error && !(input->folder = strdup(path)))
        error = ww_error_no_memory();
    return error;
}

static struct ww_error *open_plain(struct ww_input *input, const char *path)
{
    if (strcmp(path, "-") == 0)
        return map_or_spool(input, STDIN_FILENO);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return ww_error_errno("cannot open it");
    struct stat status;
    bool folder = fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);
    struct ww_error *error = folder ? open_folder(input, fd, path) : map_or_spool(input, fd);
    close(fd);
    return error;
}

static struct ww_error *unwrap(struct ww_input *input, size_t outer_size, ww_member_test *wanted,
                               bool every, struct ww_warnings *warnings)
{
    int scratch;
    WW_TRY(ww_scratch_open(&scratch));
    struct ww_error *error = ww_is_utf16(input->data, input->size)
                                 ? ww_recode_utf16(input, scratch)
                                 : ww_unpack(input, outer_size, wanted, every, scratch, warnings);
    ww_input_close(input);
    if (!error)
        error = ww_input_map(input, scratch);
    close(scratch);
    return error;
}

struct ww_error *ww_input_unwrap(struct ww_input *input, ww_member_test *wanted, bool every,
                                 struct ww_warnings *warnings)
{
    struct ww_error *error = NULL;
    size_t outer_size = input->size;
    for (int depth = 0; !error && ww_is_packed(input->data, input->size); depth++)
        error = depth < MOST_WRAPPINGS
                    ? unwrap(input, outer_size, wanted, every, warnings)
                    : ww_error_new(WW_ERROR_LIMIT, "compressed more than %d times over",
                                   MOST_WRAPPINGS);
    if (!error && ww_is_utf16(input->data, input->size))
        error = unwrap(input, outer_size, wanted, every, warnings);
    return error;
}

struct ww_error *ww_input_open(struct ww_input *input, const char *path, ww_member_test *wanted,
                               struct ww_warnings *warnings)
{
    *input = (struct ww_input){0};
    struct ww_error *error = open_plain(input, path);
    if (!error && wanted)
        error = ww_input_unwrap(input, wanted, false, warnings);
    if (error)
        ww_input_close(input);
    return error;
}

void ww_input_close(struct ww_input *input)
{
    if (input->mapped)
        munmap((void *)input->data, input->size);
    free(input->folder); /* NOLINT(clang-analyzer-unix.Malloc): it misses the zeroing below */
    *input = (struct ww_input){0};
}

void ww_input_release(const struct ww_input *input, size_t from, size_t to)
{
#ifdef MADV_DONTNEED /* not POSIX; without it the system reclaims the pages when it needs them */
    /* A fault maps a whole folio, up to this size, and with it pages that were given back. A glance
     * at the byte before `from` does so for the folio before. */
    enum { LARGEST_FOLIO = 2 << 20 };
    from = from ? (from - 1) - (from - 1) % LARGEST_FOLIO : 0;
    to = WW_MIN(to, input->size);
    if (input->mapped && from < to)
        madvise((void *)(input->data + from), to - from, MADV_DONTNEED);
#else
    (void)input, (void)from, (void)to;
#endif
}

struct ww_error *ww_check_expansion(uint64_t packed, uint64_t unpacked)
{
    if (unpacked <= WW_FREE_EXPANSION || unpacked / WW_MAX_EXPANSION_RATIO <= packed)
        return NULL;
    return ww_error_new(WW_ERROR_LIMIT,
                        "compressed data expands more than %d times, which no trace does",
                        WW_MAX_EXPANSION_RATIO);
}
