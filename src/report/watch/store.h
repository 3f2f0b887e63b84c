/* The folder of recordings, kept under a limit.
 *
 * A name ends in a checksum of its beginning and of the file's size. That tells the files which a
 * watcher wrote, in this run or an earlier one, from all others; one that is renamed is safe. */
#ifndef WW_REPORT_WATCH_STORE_H
#define WW_REPORT_WATCH_STORE_H

#include "base/error.h"

#include <time.h>

struct ww_store {
    const char *folder;
    size_t most_bytes;
};

/* Makes the folder, but not its parents. Fails if it cannot take files. */
struct ww_error *ww_store_prepare(const struct ww_store *store);
/* Copies the open file to the folder, whole or not at all, after removing the oldest recordings
 * that are in the way. `subject` goes into the name. The caller frees `*path`. */
struct ww_error *ww_store_save(const struct ww_store *store, int fd, struct timespec time,
                               const char *subject, char **path);

#endif
