/* A file's bytes in memory, whether it is plain, piped, compressed or in an archive. */
#ifndef WW_INPUT_INPUT_H
#define WW_INPUT_INPUT_H

#include "base/error.h"
#include "base/warnings.h"

#include <string.h>

/* What was read of a mapping since its memory was last given back. */
struct ww_input_mark {
    const uint8_t *from, *to; /* all of it lies between these */
    size_t bytes;
};

struct ww_input {
    const uint8_t *data; /* not NUL-ended */
    size_t size;
    /* A trace may be a folder, of which `data` is the main file: "data" for perf record --threads,
     * and "metadata" for CTF. This is its path. */
    char *folder;
    /* If such a folder is in an archive, these are CTF's stream files. */
    const struct ww_input *streams;
    size_t stream_count;
    struct ww_mapping *mapping; /* that holds `data`, or NULL */
    struct ww_input_mark *mark; /* set with `mapping`; slices share it, so one thread reads them */
    bool borrowed;              /* another input owns what this one points to */
};

/* Says whether a member of an archive is the one to read, from its name and up to its first 64 KiB.
 */
typedef bool ww_member_test(const char *name, const uint8_t *head, size_t size);

/* Maps `path`, or standard input for "-". What cannot be mapped is first copied to a scratch file,
 * with gzip, zstd, xz, bzip2, zip and tar taken off and UTF-16 made UTF-8; with no `wanted` test,
 * nothing is taken off. Errors do not name the file. The input needs ww_input_close only after
 * success. */
struct ww_error *ww_input_open(struct ww_input *input, const char *path, ww_member_test *wanted,
                               struct ww_warnings *warnings);
/* Takes the wrappings off an open input, which needs ww_input_close in any case. With `every`, all
 * wanted members of an archive are joined by newlines. With no `wanted` test, an archive is left as
 * it is. */
struct ww_error *ww_input_unwrap(struct ww_input *input, ww_member_test *wanted, bool every,
                                 struct ww_warnings *warnings);
/* The first half of ww_input_open, which takes nothing off. */
struct ww_error *ww_input_open_plain(struct ww_input *input, const char *path);
/* Maps all of an open regular file, such as a scratch file. The caller keeps `fd`. */
struct ww_error *ww_input_map(struct ww_input *input, int fd);
void ww_input_close(struct ww_input *input);

/* A part of an input, which lasts as long as that does. */
static inline struct ww_input ww_input_slice(const struct ww_input *input, size_t from, size_t to)
{
    struct ww_input slice = *input;
    slice.data += from;
    slice.size = to - from;
    slice.borrowed = true;
    return slice;
}

/* Returns the outcome of reading the input, unless its file shrank meanwhile: then that. */
struct ww_error *ww_input_outcome(const struct ww_input *input, struct ww_error *outcome);

/* What messages call the input at that path. */
static inline const char *ww_input_title(const char *path)
{
    return path[0] == '-' && !path[1] ? "standard input" : path;
}

/* Readers report each piece that they have read, in any order, so that memory does not follow the
 * file's size. Every few MiB this gives those pieces' memory back to the system, and returns true.
 * They stay readable, at the price of a page fault. What lies outside the input is ignored. */
bool ww_input_mark_read(const struct ww_input *input, const void *piece, size_t size);
/* Gives back the memory of the whole input at once, as after a pass or a search. */
void ww_input_release(const struct ww_input *input);

/* Refuses data that has grown from `packed` to `unpacked` bytes, if that is past the limit. */
struct ww_error *ww_check_expansion(uint64_t packed, uint64_t unpacked);

/* An input that begins with this many zeros is refused, and not read further. */
enum { WW_TELLING_ZEROS = 1 << 20 };
WW_NEVER_NULL struct ww_error *ww_refuse_zeros(void);

static inline bool ww_is_all_zeros(const uint8_t *data, size_t size)
{
    return size && !data[0] && memcmp(data, data + 1, size - 1) == 0;
}

#endif
