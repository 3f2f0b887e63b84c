/* A timeline and its tables as bytes, which the page's WebAssembly module turns back into a
 * timeline. An image is read only by the build that wrote it, so it has no version. */
#ifndef WW_REPORT_VIEW_IMAGE_H
#define WW_REPORT_VIEW_IMAGE_H

#include "timeline/timeline.h"
#include "write/out.h"

/* Of each thread and CPU, only the intervals that overlap `kept` are written. */
void ww_image_write(struct ww_out *out, const struct ww_timeline *timeline, struct ww_window kept);

/* `timeline` and `tables` must be zeroed, and need their deinit in any case. */
struct ww_error *ww_image_read(const uint8_t *bytes, size_t size, struct ww_timeline *timeline,
                               struct ww_tables *tables);

/* Seven bits to a byte, the lowest first. */
static inline void ww_out_varint(struct ww_out *out, uint64_t number)
{
    char *to = ww_out_room(out, 10);
    for (; number >= 0x80; number >>= 7)
        *to++ = (char)(number | 0x80);
    *to++ = (char)number;
    ww_out_advance(out, to);
}

#endif
