/* The notes that kernel/limits.h leaves for mechanisms/limits.c. */
#ifndef WW_LIVE_BPF_LIMIT_NOTES_H
#define WW_LIVE_BPF_LIMIT_NOTES_H

#include "model/mechanism.h"

/* In place of a mechanism: the stack decides which of the note's facts bear on the wait. Its key
 * is the file of the thread's latest fault. */
enum { WW_LIMIT_NOTE = 0x100 };

/* The parts of its value. */
enum {
    WW_LIMIT_HOLDS_READS = 1, /* io.max does, in one of the thread's cgroups */
    WW_LIMIT_HOLDS_WRITES = 2,
    WW_LIMIT_LACKS_MEMORY = 4, /* the kernel counts the wait as memory pressure */
    WW_LIMIT_LEVEL_SHIFT = 8,  /* 8 bits: how deep that cgroup is */
    WW_LIMIT_MAJOR_SHIFT = 16, /* 16 bits: the disk */
    WW_LIMIT_MINOR_SHIFT = 32,
};

#endif
