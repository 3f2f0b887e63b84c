/* What the files of `view` share. viewer/data.js reads what they write, and describes it. */
#ifndef WW_REPORT_VIEW_H
#define WW_REPORT_VIEW_H

#include "report/explaining.h"

#include <zlib.h>

/* Bytes on their way into the page: deflated, and then in base64. */
struct ww_page_data {
    struct ww_out *out;
    z_stream packer;
    uint8_t plain[1 << 16];
    size_t plain_size;
    uint8_t packed[3 << 14];
};

struct ww_view {
    struct ww_job *job;
    struct ww_explainer explainer;
    int64_t grain;              /* shorter intervals are merged; 0 if none are */
    WW_VEC(uint32_t) threads;   /* those shown, process by process */
    WW_VEC(uint32_t) indices;   /* by thread index: its index among those, plus 1 */
    WW_VEC(const char *) texts; /* the reasons and stacks that were used */
    struct ww_map text_indices;
    struct ww_page_data data;
};

static inline uint32_t ww_view_number(const struct ww_view *view, size_t thread)
{
    return view->indices.items[thread];
}

/* view_tracks.c: sets `grain`, so that there are at most that many intervals. */
void ww_view_choose_grain(struct ww_view *view, size_t most);
struct ww_error *ww_view_write_tracks(struct ww_view *view);

/* view_facts.c: the JSON that describes the trace and its stalls. It follows the tracks. */
struct ww_error *ww_view_write_facts(struct ww_view *view);

#endif
