/* The owners of java.util.concurrent's locks. Without `jstack -l`, only HotSpot's report of a
 * deadlock, which follows the threads, names them:
 *
 *     waiting for ownable synchronizer 0x00000000c0000001, (a java.util...NonfairSync),
 *     which is held by "saver" */
#ifndef WW_READ_THREAD_DUMP_OWNERS_H
#define WW_READ_THREAD_DUMP_OWNERS_H

#include "read/thread_dump/fields.h"

/* What begins the name of a class that another thread is initialising, in HotSpot's words. */
#define WW_CLASS_INITIALIZATION "the Class initialization monitor for "

/* A zeroed one is empty. A lock is known by the hash of its address as text. */
struct ww_lock_owners {
    struct ww_map names; /* by lock */
    uint64_t pending;    /* the lock of the line before, or 0 */
};

/* Takes any trimmed line that follows a process's threads. */
void ww_owners_read(struct ww_lock_owners *owners, struct ww_dump_fields *fields,
                    struct ww_line line);
/* Gives the latest process's parked threads their holders, and likewise those that wait for a
 * class, and empties `owners`. */
void ww_owners_apply(struct ww_lock_owners *owners, struct ww_dump *dump);

#endif
