/* The code of processes that run on this machine, from Linux's /proc.
 *
 * Binaries are opened at once, so they outlast the process, its container and their own removal,
 * until ww_spaces_let_go closes them. Processes that map the same file share it. */
#ifndef WW_SYMBOL_LIVE_PROCESS_H
#define WW_SYMBOL_LIVE_PROCESS_H

#include "symbol/spaces.h"

/* Replaces all that is known of the process's code by what it has mapped now, as of the time 0.
 * False, with nothing changed, if it has exited, is a kernel thread or may not be inspected. */
bool ww_spaces_load_process(struct ww_spaces *spaces, int32_t pid);

/* Adds one mapping. The process may have exited; the file is then opened by its path, if that still
 * has the inode and has not changed since. False without memory. */
bool ww_spaces_add_live(struct ww_spaces *spaces, int32_t pid, int64_t time,
                        const struct ww_live_mapping *mapping);

#endif
