/* Which process has a pipe's end, a socket or a locked file open, from every process's descriptors.
 */
#ifndef WW_LIVE_PROC_OWNERS_H
#define WW_LIVE_PROC_OWNERS_H

#include "base/map.h"

/* The descriptors are listed once, when the first owner is asked for. A zeroed one is empty. */
struct ww_live_owners {
    struct ww_map pids;
    bool is_listed, is_whole;
};

/* The process that has the socket or the pipe's reading end with this inode. It is 0 if none or
 * several have, or if the machine has too many descriptors to list at once. */
int32_t ww_live_owner(struct ww_live_owners *owners, int proc, uint64_t inode, bool is_pipe);
/* Any one process that has the socket open, or 0. Of a server and its workers it is a worker. */
int32_t ww_some_live_owner(struct ww_live_owners *owners, int proc, uint64_t socket);
/* A lock outlives the process that took it, as after a script's `flock 9`. This is the first
 * process that has the locked descriptor, or 0. */
int32_t ww_live_lock_heir(int proc, const char *path);

#endif
