/* One build of a binary or debug file on this machine. An open file keeps its mount busy and its
 * blocks taken, so it stays open only while it is read or mapped, and is opened again when needed.
 * Once the file has been overwritten, it can no longer be read. */
#ifndef WW_SYMBOL_LIVE_FILE_H
#define WW_SYMBOL_LIVE_FILE_H

#include "symbol/guard.h"

/* Executable memory, as a line of /proc/PID/maps or an MMAP2 record describes it. */
struct ww_live_mapping {
    uint64_t start, size, offset;
    uint32_t major, minor;
    uint64_t inode; /* 0 if it is not known */
    const char *path;
};

/* Stands for a mapping's time if the process has it now. */
#define WW_MAPPED_NOW INT64_MAX

struct ww_live_file {
    struct ww_guarded_file file;
    /* The process that was last seen to map it, or 0, and where. */
    int32_t pid;
    uint64_t start, mapped_size;
    bool was_used; /* since the last ww_live_file_let_go */
    bool failed;   /* a read has, since the owner cleared this */

    /* Private. */
    uint64_t device, inode;
    struct ww_file_facts first; /* when it was first opened */
    int64_t same_at;            /* a ctime at which it was still that build */
    int64_t checked_at, retry_at;
    uint64_t head; /* a hash of the first bytes, which hold the build id */
    char path[];
};

/* The file that the process mapped at that time of CLOCK_MONOTONIC. NULL if it is no ELF file, is
 * out of reach, or may have been overwritten since. */
struct ww_live_file *ww_live_file_of_mapping(struct ww_guard *guard, int32_t pid, int64_t time,
                                             const struct ww_live_mapping *mapping);
/* Whether a mapping of the same inode is of this build. */
bool ww_live_file_matches(struct ww_live_file *file, int32_t pid, int64_t time,
                          const struct ww_live_mapping *mapping);
/* Whether a path may lead to another file in the process than here. False once it has ended. */
bool ww_live_file_has_other_root(const struct ww_live_file *file);
/* A debug file for `binary`, or NULL. */
struct ww_live_file *ww_live_file_for(const struct ww_live_file *binary, const char *path);
/* Accepts NULL. */
void ww_live_file_destroy(struct ww_live_file *file);

/* False unless all `size` bytes are there. */
bool ww_live_file_read(struct ww_live_file *file, uint64_t offset, void *to, size_t size);
/* Closes it, unless it was used since the last call or is still mapped. Accepts NULL. */
void ww_live_file_let_go(struct ww_live_file *file);

#endif
