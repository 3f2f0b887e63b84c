/* Scratch files, and output files that appear whole or not at all. */
#ifndef WW_BASE_FILE_H
#define WW_BASE_FILE_H

#include "base/error.h"

/* $TMPDIR or /tmp. */
const char *ww_scratch_folder(void);
/* Opens an unlinked file there. */
struct ww_error *ww_scratch_open(int *fd);
struct ww_error *ww_scratch_write(int fd, const void *data, size_t size);

struct ww_outfile {
    FILE *stream;
    char *path;
    /* Where the bytes go until the commit; NULL for a descriptor, device or pipe, which is written
     * directly. */
    char *draft;
    bool copies_back; /* a rename would change the file's owner, or part it from its other names */
};

/* Follows links, also to a file that does not exist yet. Refuses a read-only file. */
struct ww_error *ww_outfile_open(struct ww_outfile *file, const char *path);
/* Closes the file. If `outcome` is NULL it gets its name, otherwise it is removed. Returns
 * `outcome`, or what went wrong on closing. */
struct ww_error *ww_outfile_close(struct ww_outfile *file, struct ww_error *outcome);

/* Whether both paths exist and lead to one regular file; "-" is standard input. */
bool ww_same_file(const char *first, const char *second);
/* Whether writing to one path would replace what was written to the other. */
bool ww_outputs_collide(const char *first, const char *second);

#endif
