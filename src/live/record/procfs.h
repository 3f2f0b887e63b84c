/* The little that the recorder asks of /proc. A task that is gone is no error. */
#ifndef WW_LIVE_RECORD_PROCFS_H
#define WW_LIVE_RECORD_PROCFS_H

#include "base/error.h"
#include "base/vec.h"

struct ww_ids {
    int32_t *items;
    size_t count, capacity;
};

/* These two append. */
struct ww_error *ww_procfs_processes(struct ww_ids *pids);
struct ww_error *ww_procfs_threads(int32_t pid, struct ww_ids *tids);

/* Reads the start of a file as a string, which is empty on failure. Returns its length. */
size_t ww_procfs_text(const char *path, char *text, size_t size);
/* 0 on failure. */
long ww_procfs_number(const char *path);
/* The process that a pid or tid belongs to, or 0 if that has ended. */
int32_t ww_procfs_living_process(int32_t id);
/* Whether this process sees other ids than tracepoints report. */
bool ww_procfs_in_pid_namespace(void);

#endif
