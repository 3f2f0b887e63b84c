/* The memory of a process that runs on. It is never stopped, so any read may fail or give what has
 * just changed, and nothing in it is to be trusted. */
#ifndef WW_LIVE_RUNTIME_TARGET_H
#define WW_LIVE_RUNTIME_TARGET_H

#include "base/names.h"

struct ww_target {
    struct ww_names *names; /* for the frames that are made of it */
    int32_t pid;            /* in this process's /proc */
    /* False unless all `size` bytes are there. */
    bool (*read)(const struct ww_target *target, uint64_t address, void *to, size_t size);
    /* The address of a variable of the runtime's own binary, or 0. Only for use while attaching. */
    uint64_t (*variable)(const struct ww_target *target, const char *name);
    void *context;
};

/* These two give 0 for what cannot be read. */

static inline uint64_t ww_target_word(const struct ww_target *target, uint64_t address)
{
    uint64_t word;
    return target->read(target, address, &word, sizeof word) ? word : 0;
}

static inline uint32_t ww_target_u32(const struct ww_target *target, uint64_t address)
{
    uint32_t number;
    return target->read(target, address, &number, sizeof number) ? number : 0;
}

#endif
