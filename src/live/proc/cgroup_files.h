/* The files of cgroup v2, also from inside a container, which has only its own part mounted. */
#ifndef WW_LIVE_PROC_CGROUP_FILES_H
#define WW_LIVE_PROC_CGROUP_FILES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* `cgroup` is a path, and "" for the root. These two give -1 or NULL if there is no such file. */
int ww_open_cgroup_file(const char *cgroup, const char *name);
FILE *ww_open_cgroup_stream(const char *cgroup, const char *name);

/* What io.max allows in a second, in one direction; 0 where there is no limit. */
struct ww_io_limit {
    uint64_t bytes, operations;
} ww_read_io_limit(const char *cgroup, dev_t disk, bool reads);

/* Whether the process is in that cgroup or below it. */
bool ww_cgroup_holds(const char *cgroup, long pid);

#endif
