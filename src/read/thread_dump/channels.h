/* Android's "Waiting Channels" of a process, which stand just before or just after its dump, or in
 * place of one that could not be taken. */
#ifndef WW_READ_THREAD_DUMP_CHANNELS_H
#define WW_READ_THREAD_DUMP_CHANNELS_H

#include "read/thread_dump/fields.h"

/* A zeroed one is empty. */
struct ww_channels {
    struct ww_dump_process process; /* as their heading describes it */
    WW_VEC(struct ww_channel {
        int64_t tid;
        const char *function;
        char state;
    })
    threads;
};

/* Takes any trimmed line of the list. */
void ww_channels_read(struct ww_channels *channels, struct ww_dump_fields *fields,
                      struct ww_line line);
/* If they are the latest process's, moves them to its threads, or makes them its threads if it has
 * none. Returns whether they were. */
bool ww_channels_apply(struct ww_channels *channels, struct ww_dump *dump);
/* Makes a process of any that no dump has taken, and leaves `channels` zeroed. */
void ww_channels_flush(struct ww_channels *channels, struct ww_dump *dump);

#endif
