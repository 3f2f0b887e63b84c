/* Scratch files, and output files that appear whole or not at all. */
#ifndef WW_BASE_FILE_H
#define WW_BASE_FILE_H

#include "base/error.h"

enum { WW_PATH_SIZE = 4096 };

/* $TMPDIR, or else the system's folder for temporary files. */
const char *ww_scratch_folder(void);
/* Opens an unlinked file there. */
struct ww_error *ww_scratch_open(int *fd);
struct ww_error *ww_scratch_write(int fd, const void *data, size_t size);
struct ww_error *ww_scratch_read(int fd, uint64_t offset, void *data, size_t size);
/* Says that these bytes will not be read again. Where the system can, it gives their room back. */
void ww_scratch_discard(int fd, uint64_t offset, uint64_t size);
void ww_scratch_close(int fd);

/* Makes an empty folder there, for a library that takes only paths. On failure, `path` is "". */
struct ww_error *ww_scratch_folder_create(char path[WW_PATH_SIZE]);
struct ww_error *ww_scratch_folder_add(const char *folder, const char *name, const void *data,
                                       size_t size);
/* Adds a link to a file that lies elsewhere. */
struct ww_error *ww_scratch_folder_link(const char *folder, const char *name, const char *file);
/* Removes it with its files. Accepts NULL, and a folder that is gone. */
void ww_scratch_folder_remove(const char *folder);

struct ww_outfile {
    FILE *stream;
    char *path;
    /* Where the bytes go until the commit; NULL for a descriptor, device or pipe, which is written
     * directly. */
    char *draft;
    bool copies_back; /* a rename would change the file's owner, or part it from its other names */
};

/* Who may read an output. A zeroed one is everybody whom the umask allows. */
struct ww_audience {
    enum { WW_EVERYBODY, WW_ONE_GROUP, WW_ONLY_OWNER } reach;
    uint32_t group;
    bool has_inputs;
    int64_t input_owner; /* of all inputs, or WW_NONE if they differ */
};

/* Leaves those who can also read `input`: a file, all of a folder, or "-". Nobody else can read a
 * pipe. A folder above it counts unless `output` is in there too. Does nothing on Windows. */
void ww_audience_narrow(struct ww_audience *audience, const char *input, const char *output);

/* Follows links, also to a file that does not exist yet. Refuses a read-only file. One that is
 * replaced keeps its owner, mode and other names, unless they reach beyond the audience. */
struct ww_error *ww_outfile_open_for(struct ww_outfile *file, const char *path,
                                     struct ww_audience audience);

static inline struct ww_error *ww_outfile_open(struct ww_outfile *file, const char *path)
{
    return ww_outfile_open_for(file, path, (struct ww_audience){0});
}

/* Closes the file. If `outcome` is NULL it gets its name, otherwise it is removed. Returns
 * `outcome`, or what went wrong on closing. */
struct ww_error *ww_outfile_close(struct ww_outfile *file, struct ww_error *outcome);
/* Removes the unfinished file. Safe in a signal handler. */
void ww_outfile_abandon(const struct ww_outfile *file);

/* A descriptor that child processes do not get. -1 on failure, with errno set. */
int ww_open_to_read(const char *path);
/* Opens a path that a trace names, unless it is a device or pipe. -1 on failure. */
int ww_open_regular(const char *path);

/* Whether both paths exist and lead to one regular file; "-" is standard input. */
bool ww_same_file(const char *first, const char *second);
/* Whether writing to one path would replace what was written to the other. */
bool ww_outputs_collide(const char *first, const char *second);

#endif
