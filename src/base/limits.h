/* The limits that all formats share. docs/limits.md explains them to users. */
#ifndef WW_BASE_LIMITS_H
#define WW_BASE_LIMITS_H

#include <stdint.h>

enum {
    WW_MAX_CPUS = 8192,
    WW_MAX_THREADS = 1 << 20,
    WW_MAX_NAME_BYTES = 256 << 10, /* a name, or the text of one stack */
    WW_MAX_LINE_BYTES = 1 << 20,
    WW_MAX_BLOCK_BYTES = 64 << 20, /* what is unpacked in memory at once */
    WW_MAX_STACK_FRAMES = 1024,
    WW_MAX_INTERRUPT_NESTING = 8,
    WW_MAX_STEPS = 1000000,
    WW_MAX_TRACES = 16384, /* in one archive, folder or file */
    /* Compressed data may expand to WW_FREE_EXPANSION, or to this many times its size. */
    WW_MAX_EXPANSION_RATIO = 1000,
};

#define WW_FREE_EXPANSION ((uint64_t)256 << 20)
#define WW_MAX_TIME ((int64_t)1 << 62)
/* 6.5 days: the time of WW_MAX_CPUS CPUs still adds up within 63 bits. */
#define WW_MAX_SPAN ((int64_t)1 << 49)

#endif
