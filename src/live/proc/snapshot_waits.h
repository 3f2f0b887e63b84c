/* The part of a live dump that says what each thread waits on, and where in its code. */
#ifndef WW_LIVE_PROC_SNAPSHOT_WAITS_H
#define WW_LIVE_PROC_SNAPSHOT_WAITS_H

#include "live/proc/held_io.h"
#include "live/proc/waits.h"
#include "live/runtime/runtimes.h"
#include "read/thread_dump/dump.h"

struct ww_wait_dumper {
    struct ww_dump *dump;
    int32_t pid;
    struct ww_spaces spaces;
    struct ww_wait_reader reader;
    struct ww_objects objects;
    struct ww_runtimes runtimes;
    struct ww_map outer_tids; /* by inner ones; filled when it is first needed */
    struct ww_held_io_finder held_io;
};

void ww_wait_dumper_init(struct ww_wait_dumper *dumper, int proc, int32_t pid,
                         struct ww_dump *dump);
void ww_wait_dumper_deinit(struct ww_wait_dumper *dumper);
/* Adds the wait and the user stack of the dump's latest thread, as far as rights allow. */
void ww_dump_wait(struct ww_wait_dumper *dumper, struct ww_dump_thread *thread);
/* Adds a Go process's goroutines as threads without a tid. Call it after its real threads. */
void ww_dump_goroutines(struct ww_wait_dumper *dumper);

#endif
