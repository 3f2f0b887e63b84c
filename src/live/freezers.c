#include "live/freezers.h"

#include <stdio.h>
#include <string.h>

void ww_note_freeze(struct ww_freezers *freezers, const char *device, int32_t tid)
{
    /* A device has one freezer at a time, and one freeze sleeps many times. */
    struct ww_freeze *freezes = freezers->freezes;
    size_t replaced = 0;
    while (replaced < freezers->count && (strcmp(freezes[replaced].device, device) != 0 ||
                                          (!*device && freezes[replaced].tid != tid)))
        replaced++;
    if (replaced == WW_REMEMBERED_FREEZES)
        replaced--;
    else if (replaced == freezers->count)
        freezers->count++;
    memmove(freezes + 1, freezes, replaced * sizeof *freezes);
    *freezes = (struct ww_freeze){.tid = tid, .thawed_at = INT64_MAX};
    snprintf(freezes->device, sizeof freezes->device, "%s", device);
}

void ww_note_thaw(struct ww_freezers *freezers, const char *device, int64_t time)
{
    for (size_t i = 0; i < freezers->count; i++) {
        struct ww_freeze *freeze = &freezers->freezes[i];
        if (strcmp(freeze->device, device) == 0 && freeze->thawed_at > time)
            freeze->thawed_at = time;
    }
}

struct ww_freezer ww_freezer_of(const struct ww_freezers *freezers, const char *device,
                                int64_t time)
{
    struct ww_freezer found = {0};
    for (size_t i = 0; i < freezers->count; i++) {
        const struct ww_freeze *freeze = &freezers->freezes[i];
        bool both_known = *device && *freeze->device;
        if (freeze->thawed_at < time || (both_known && strcmp(freeze->device, device) != 0))
            continue;
        if (found.tid && found.tid != freeze->tid)
            return (struct ww_freezer){0};
        found = (struct ww_freezer){freeze->tid, !both_known};
        if (both_known)
            break;
    }
    return found;
}
