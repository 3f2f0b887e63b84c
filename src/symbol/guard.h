/* Opens and reads other processes' files without hanging when their mount does.
 *
 * A thread that waits for a FUSE server cannot even be killed, and keeps its process from ending.
 * So a helper process makes each call that may go to a server, and is left behind if it hangs. It
 * keeps no file between calls. Files on a local disk, once open, are read without it. */
#ifndef WW_SYMBOL_GUARD_H
#define WW_SYMBOL_GUARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WW_MOST_HUNG_HELPERS = 16 };

/* A zeroed one is ready. */
struct ww_guard {
    struct ww_helper {
        int32_t pid; /* 0 if there is none */
        int socket;
        uint64_t place; /* where it hangs */
    } helper, hung[WW_MOST_HUNG_HELPERS];
    uint64_t hangs;      /* calls that were given up */
    uint64_t bytes_read; /* in all */
};

/* A zeroed one is closed. */
struct ww_guarded_file {
    struct ww_guard *guard; /* NULL for a file that the user has named, which needs none */
    /* Stands for the mount. While a call hangs, others at its place fail at once. */
    uint64_t place;
    bool is_open, is_local;
    int fd; /* unless it is local, with O_PATH: closing another kind asks the server */
    struct ww_file_facts {
        uint64_t inode, size;
        int64_t modified_at, changed_at; /* mtime and ctime, in ns */
    } facts;                             /* as of the last call */
};

void ww_guard_deinit(struct ww_guard *guard);
bool ww_guard_is_hung(struct ww_guard *guard, uint64_t place);

/* These give a closed file on failure. Only regular files are opened as files. */
struct ww_guarded_file ww_guarded_open(struct ww_guard *guard, uint64_t place, const char *path);
struct ww_guarded_file ww_guarded_open_folder(struct ww_guard *guard, uint64_t place,
                                              const char *path);
/* Follows no link. */
struct ww_guarded_file ww_guarded_open_in(const struct ww_guarded_file *folder, const char *name);
bool ww_guarded_stat_in(const struct ww_guarded_file *folder, const char *name,
                        struct ww_file_facts *facts);
/* False unless all `size` bytes are there. Renews the facts, also if `size` is 0. */
bool ww_guarded_read(struct ww_guarded_file *file, uint64_t offset, void *to, size_t size);
void ww_guarded_close(struct ww_guarded_file *file);

#endif
