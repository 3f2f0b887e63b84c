/* What waits.c and holders.c share. */
#ifndef WW_LIVE_PROC_LOOK_H
#define WW_LIVE_PROC_LOOK_H

#include "live/proc/waits.h"

/* One look at one thread. */
struct ww_look {
    struct ww_wait_reader *reader;
    struct ww_live_wait *wait;
    int32_t pid, tid;
    int folder;
    unsigned polled;
    unsigned bits; /* WW_PROBE_ ones */
};

static inline int32_t ww_identifying_pid(const struct ww_look *look)
{
    return look->reader->pid_in_kernel ? look->reader->pid_in_kernel : look->pid;
}

/* These fill in the wait's object and holder. */
void ww_look_at_futex(struct ww_look *look, enum ww_call_class class);
void ww_look_at_child(struct ww_look *look, enum ww_call_class class);
/* The wait's object is the file already. */
void ww_look_at_file_lock(struct ww_look *look);

#endif
