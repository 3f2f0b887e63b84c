/* The notes that kernel/limits.h and kernel/reclaim.h leave for mechanisms/limits.c. */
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

/* In place of a mechanism, for a stretch in which a thread worked to free memory. */
enum { WW_RECLAIM_NOTE = 0x180 };

/* The parts of its value. */
enum ww_reclaim_bit {
    WW_RECLAIMS_FOR_MACHINE = 1,
    WW_RECLAIMS_FOR_CGROUP = 2,
    WW_COMPACTS = 4,
    WW_RECLAIM_IS_HARD = 8,     /* one pass was long, or most freed nothing */
    WW_RECLAIM_IS_DAEMONS = 16, /* the thread is kswapd or kcompactd */
};

#endif
