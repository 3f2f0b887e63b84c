/* The line that begins a thread, as each producer writes it:
 *
 *     "main" prio=5 tid=1 Blocked                                   ART and Dalvik
 *     "main" sysTid=6100                                            debuggerd and whywait
 *     "main" #1 prio=5 os_prio=0 cpu=91.00ms tid=0x7f00 nid=0x17d5  HotSpot
 *     main (blocked):tid=1 systid=6100                              Crashlytics */
#ifndef WW_READ_THREAD_DUMP_HEADINGS_H
#define WW_READ_THREAD_DUMP_HEADINGS_H

#include "read/thread_dump/fields.h"

/* Text that the line lacks is empty, and a number WW_NONE. */
struct ww_heading {
    struct ww_line name, state;
    struct ww_line fields; /* what is left for ww_fields_of_thread */
    int64_t tid, vm_tid, vm_priority, run_ns, elapsed_ns;
    bool daemon;
};

/* `line` is trimmed. */
bool ww_heading_parse(struct ww_line line, struct ww_heading *heading);

#endif
