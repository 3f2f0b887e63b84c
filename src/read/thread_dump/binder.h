/* A bug report's list of the binder calls in progress, with each thread's latest call first:
 *
 *     thread 4217: l 11 need_return 0 tr 0
 *       outgoing transaction 12630: 0000000000000000 from 4210:4217 to 4310:4310 code 3 ... */
#ifndef WW_READ_THREAD_DUMP_BINDER_H
#define WW_READ_THREAD_DUMP_BINDER_H

#include "read/thread_dump/fields.h"

/* A zeroed one is empty. */
struct ww_binder_calls {
    struct ww_map callees; /* tids, by the caller's */
    int64_t heading_tid;   /* of the line before, or 0 */
};

/* Takes any trimmed line outside a process's dump. */
void ww_binder_read(struct ww_binder_calls *calls, struct ww_dump *dump, struct ww_line line);
/* Tells each caller whose reply it waits for, and empties `calls`. */
void ww_binder_apply(struct ww_binder_calls *calls, struct ww_dump *dump);

#endif
