/* Taking compression, a zip or a tar off a file. */
#ifndef WW_INPUT_UNPACK_H
#define WW_INPUT_UNPACK_H

#include "input/input.h"

bool ww_is_compressed(const uint8_t *data, size_t size);
bool ww_is_archive(const uint8_t *data, size_t size);

/* Writes members one after another to a file. */
struct ww_extraction {
    int fd;
    uint64_t outer_size; /* against which expansion is measured */
    uint64_t written;    /* so far; the next member begins here */
    struct ww_warnings *warnings;
    /* Sees each member that is not empty, with up to its first 64 KiB, and says whether to write
     * it. An error ends the extraction. */
    struct ww_error *(*choose)(struct ww_extraction *extraction, const char *name,
                               const uint8_t *head, size_t size, bool *wanted);
    void *context;
};

/* A compressed file has one member. Data that is cut short gives what it has, with a warning. */
struct ww_error *ww_extract(const struct ww_input *packed, struct ww_extraction *extraction);

/* Writes the content, or the first or `every` wanted member, to `fd`. */
struct ww_error *ww_unpack(const struct ww_input *packed, size_t outer_size, ww_member_test *wanted,
                           bool every, int fd, struct ww_warnings *warnings);

#endif
