#include "input/unpack.h"

#include "base/file.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

enum { PIECE_SIZE = 1 << 16 };

static bool begins(const uint8_t *data, size_t size, const char *magic)
{
    return size >= strlen(magic) && memcmp(data, magic, strlen(magic)) == 0;
}

static bool is_zip(const uint8_t *data, size_t size)
{
    return begins(data, size, "PK\3\4");
}

bool ww_is_packed(const uint8_t *data, size_t size)
{
    return is_zip(data, size) || begins(data, size, "\x1f\x8b\x08") ||
           begins(data, size, "\x28\xb5\x2f\xfd") || begins(data, size, "\3757zXZ") ||
           (begins(data, size, "BZh") && size > 10 && memcmp(data + 4, "1AY&SY", 6) == 0);
}

static const char *complaint(struct archive *archive)
{
    const char *text = archive_error_string(archive);
    return text ? text : "damaged data";
}

static struct ww_error *damaged(struct archive *archive)
{
    return ww_error_at((uint64_t)WW_MAX(archive_filter_bytes(archive, -1), 0),
                       "cannot decompress: %s", complaint(archive));
}

/* Copies the current member, whose first `size` bytes are in `piece`. */
static struct ww_error *copy_member(struct archive *archive, uint8_t *piece, la_ssize_t size,
                                    const struct ww_input *packed, size_t outer_size, int fd,
                                    uint64_t *written, struct ww_warnings *warnings)
{
    uint64_t total = 0;
    for (unsigned turn = 1; size > 0; turn++) {
        total += (uint64_t)size;
        *written += (uint64_t)size;
        WW_TRY(ww_check_expansion(outer_size, *written));
        WW_TRY(ww_scratch_write(fd, piece, (size_t)size));
        if (turn % 64 == 0)
            ww_input_release(packed, 0, packed->size);
        size = archive_read_data(archive, piece, PIECE_SIZE);
    }
    if (size == 0)
        return NULL;
    const char *cause = complaint(archive);
    if (!total || !(strstr(cause, "runcated") || strstr(cause, "No progress")))
        return damaged(archive);
    ww_warn(warnings, "the compressed file is cut short; its first %llu bytes were read",
            (unsigned long long)total);
    return NULL;
}

static struct ww_error *unpack(struct archive *archive, const struct ww_input *packed,
                               size_t outer_size, ww_member_test *wanted, bool every, int fd,
                               struct ww_warnings *warnings)
{
    bool zip = is_zip(packed->data, packed->size);
    if (zip) {
        archive_read_support_format_zip(archive);
    } else {
        archive_read_support_filter_gzip(archive);
        archive_read_support_filter_zstd(archive);
        archive_read_support_filter_xz(archive);
        archive_read_support_filter_bzip2(archive);
        archive_read_support_format_raw(archive);
        archive_read_support_format_empty(archive);
    }
    if (archive_read_open_memory(archive, packed->data, packed->size) != ARCHIVE_OK)
        return damaged(archive);

    uint8_t piece[PIECE_SIZE];
    struct archive_entry *entry;
    uint64_t written = 0;
    for (int status; (status = archive_read_next_header(archive, &entry)) != ARCHIVE_EOF;) {
        if (status < ARCHIVE_WARN)
            return damaged(archive);
        const char *name = archive_entry_pathname(entry);
        la_ssize_t size = archive_read_data(archive, piece, sizeof piece);
        if (zip && size >= 0 && !(size && wanted(name ? name : "", piece, (size_t)size)))
            continue;
        WW_TRY(written ? ww_scratch_write(fd, "\n", 1) : NULL);
        WW_TRY(copy_member(archive, piece, size, packed, outer_size, fd, &written, warnings));
        if (!zip || !every)
            return NULL;
    }
    return zip && !written
               ? ww_error_new(WW_ERROR_INPUT,
                              "no member of this zip is in a format that this command reads")
               : NULL;
}

struct ww_error *ww_unpack(const struct ww_input *packed, size_t outer_size, ww_member_test *wanted,
                           bool every, int fd, struct ww_warnings *warnings)
{
    struct archive *archive = archive_read_new();
    if (!archive)
        return ww_error_no_memory();
    struct ww_error *error = unpack(archive, packed, outer_size, wanted, every, fd, warnings);
    archive_read_free(archive);
    return error;
}
