/* The line that begins a thread, as each producer writes it:
 *
 *     "main" prio=5 tid=1 Blocked                                   ART and Dalvik
 *     "main" sysTid=6100                                            debuggerd and whywait
 *     "main" #1 prio=5 os_prio=0 cpu=91.00ms tid=0x7f00 nid=0x17d5  HotSpot
 *     main (blocked):tid=1 systid=6100                              Crashlytics
 *     "main" prio=5 Id=1 BLOCKED on Shelf@2f owned by "saver" Id=9  ThreadInfo, as in Jenkins
 *     "main" - Thread t@1                                           VisualVM and Spring Boot
 *     #1 "main" BLOCKED 2026-03-04T10:00:00Z                        jcmd Thread.dump_to_file */
#ifndef WW_READ_THREAD_DUMP_HEADINGS_H
#define WW_READ_THREAD_DUMP_HEADINGS_H

#include "read/thread_dump/fields.h"

/* Which tells how the stack below is written. */
enum ww_heading_style {
    WW_HEADING_VM,
    WW_HEADING_MANAGEMENT, /* by way of java.lang.management */
    WW_HEADING_FILE        /* Thread.dump_to_file */
};

/* Text that the line lacks is empty, and a number WW_NONE. */
struct ww_heading {
    struct ww_line name, state;
    struct ww_line fields; /* what is left for ww_fields_of_thread */
    int64_t tid, vm_tid, vm_priority, run_ns, elapsed_ns;
    int64_t owner_vm_tid; /* of the lock that it waits for */
    bool daemon;
    enum ww_heading_style style;
};

/* `line` is trimmed. */
bool ww_heading_parse(struct ww_line line, struct ww_heading *heading);
/* Whether a line that the above refuses has the marks of a heading all the same. */
bool ww_resembles_heading(struct ww_line line);

#endif
