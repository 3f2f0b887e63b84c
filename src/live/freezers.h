/* Who has frozen which file system. A file system goes by its block device. That is "" where it is
 * not known, as for the device mapper's freezes and for a write through an overlay. */
#ifndef WW_LIVE_FREEZERS_H
#define WW_LIVE_FREEZERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WW_REMEMBERED_FREEZES = 32, WW_DEVICE_NAME_SIZE = 96 };

/* A zeroed one is empty. */
struct ww_freezers {
    struct ww_freeze {
        char device[WW_DEVICE_NAME_SIZE];
        int32_t tid;
        int64_t thawed_at;            /* INT64_MAX until that is seen */
    } freezes[WW_REMEMBERED_FREEZES]; /* the latest first */
    size_t count;
};

void ww_note_freeze(struct ww_freezers *freezers, const char *device, int32_t tid);
void ww_note_thaw(struct ww_freezers *freezers, const char *device, int64_t time);

struct ww_freezer {
    int32_t tid;   /* 0 if none or several could be it */
    bool inferred; /* it is the only one, but may have frozen another file system */
};

/* Who is behind a wait that began at that time. */
struct ww_freezer ww_freezer_of(const struct ww_freezers *freezers, const char *device,
                                int64_t time);

#endif
