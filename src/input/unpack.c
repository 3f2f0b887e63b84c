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

bool ww_is_archive(const uint8_t *data, size_t size)
{
    enum { TAR_HEADER = 512, MAGIC_AT = 257 };
    return is_zip(data, size) ||
           (size >= TAR_HEADER && (memcmp(data + MAGIC_AT, "ustar", 6) == 0 ||
                                   memcmp(data + MAGIC_AT, "ustar  ", 8) == 0));
}

bool ww_is_compressed(const uint8_t *data, size_t size)
{
    return begins(data, size, "\x1f\x8b\x08") || begins(data, size, "\x28\xb5\x2f\xfd") ||
           begins(data, size, "\3757zXZ") ||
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

static bool is_cut_short(struct archive *archive)
{
    return strstr(complaint(archive), "runcated") || strstr(complaint(archive), "No progress");
}

/* Copies the current member, whose first `size` bytes are in `piece`. Sets `*cut` if it ends early.
 */
static struct ww_error *copy_member(struct archive *archive, uint8_t *piece, la_ssize_t size,
                                    const struct ww_input *packed, struct ww_extraction *to,
                                    bool *cut)
{
    for (unsigned turn = 1; size > 0; turn++) {
        to->written += (uint64_t)size;
        WW_TRY(ww_check_expansion(to->outer_size, to->written));
        WW_TRY(ww_scratch_write(to->fd, piece, (size_t)size));
        if (turn % 64 == 0)
            ww_input_release(packed);
        size = archive_read_data(archive, piece, PIECE_SIZE);
    }
    *cut = size < 0;
    return NULL;
}

static struct ww_error *extract(struct archive *archive, const struct ww_input *packed,
                                struct ww_extraction *to)
{
    if (is_zip(packed->data, packed->size)) {
        archive_read_support_format_zip(archive);
    } else if (ww_is_archive(packed->data, packed->size)) {
        archive_read_support_format_tar(archive);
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
    for (bool cut = false; !cut;) {
        int status = archive_read_next_header(archive, &entry);
        if (status == ARCHIVE_EOF)
            return NULL;
        la_ssize_t size =
            status < ARCHIVE_WARN ? -1 : archive_read_data(archive, piece, sizeof piece);
        if (size < 0)
            break;
        const char *name = archive_entry_pathname(entry);
        bool wanted = false;
        WW_TRY(size ? to->choose(to, name ? name : "", piece, (size_t)size, &wanted) : NULL);
        WW_TRY(wanted ? copy_member(archive, piece, size, packed, to, &cut) : NULL);
    }
    if (!to->written || !is_cut_short(archive))
        return damaged(archive);
    ww_warn(to->warnings, "the compressed file is cut short; its first %llu bytes were read",
            (unsigned long long)to->written);
    return NULL;
}

struct ww_error *ww_extract(const struct ww_input *packed, struct ww_extraction *extraction)
{
    struct archive *archive = archive_read_new();
    if (!archive)
        return ww_error_no_memory();
    struct ww_error *error = extract(archive, packed, extraction);
    archive_read_free(archive);
    return ww_input_outcome(packed, error);
}

struct selection {
    ww_member_test *wanted; /* NULL for a compressed file */
    bool every;
};

static struct ww_error *select_member(struct ww_extraction *to, const char *name,
                                      const uint8_t *head, size_t size, bool *wanted)
{
    const struct selection *selection = to->context;
    if (to->written && !selection->every)
        return ww_error_stopped();
    *wanted = !selection->wanted || selection->wanted(name, head, size);
    return *wanted && to->written ? ww_scratch_write(to->fd, "\n", 1) : NULL;
}

struct ww_error *ww_unpack(const struct ww_input *packed, size_t outer_size, ww_member_test *wanted,
                           bool every, int fd, struct ww_warnings *warnings)
{
    struct selection selection = {ww_is_archive(packed->data, packed->size) ? wanted : NULL, every};
    struct ww_extraction to = {fd, outer_size, 0, warnings, select_member, &selection};
    WW_TRY(ww_error_unless_stopped(ww_extract(packed, &to)));
    if (selection.wanted && !to.written)
        return ww_error_new(WW_ERROR_INPUT,
                            "no member of this %s is in a format that this command reads",
                            is_zip(packed->data, packed->size) ? "zip" : "archive");
    return NULL;
}
