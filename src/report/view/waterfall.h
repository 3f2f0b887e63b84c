/* One request as steps over time: the tiers that it reached, and the chain to its cause.
 * viewer/waterfall.js describes what is written. */
#ifndef WW_REPORT_VIEW_WATERFALL_H
#define WW_REPORT_VIEW_WATERFALL_H

#include "report/why/why.h"

/* Set the first group and zero the rest. */
struct ww_waterfall {
    struct ww_why *why;
    int64_t origin; /* from which the written times count */

    /* The unbroken parts of the account's charges, the latest first. */
    WW_VEC(struct ww_waterfall_part {
        struct ww_window window;
        uint32_t link, charge;
    })
    parts;
    /* A tier has the like calls that were made for the requests of its parent. */
    WW_VEC(struct ww_tier {
        struct ww_request longest;
        uint32_t parent, depth, count;
        int64_t ns;
        bool is_served; /* the trace has the server's end of these calls */
    })
    tiers;
    WW_VEC(struct ww_tier_member {
        struct ww_request request; /* or a call, with the thread that made it */
        uint32_t tier;
    })
    members;
    struct ww_map tier_numbers;
    size_t calls_left_out;
    bool failed;
};

/* Explains `why->request.first` as ww_why_attribute_request does, and finds its tiers. */
struct ww_error *ww_waterfall_find(struct ww_waterfall *waterfall);
/* Writes members of a JSON object, each with a comma before it. */
struct ww_error *ww_waterfall_write(const struct ww_waterfall *waterfall);
void ww_waterfall_deinit(struct ww_waterfall *waterfall);

/* Writes a frame of a stack as a JSON object. */
void ww_write_frame(struct ww_out *out, const struct ww_names *names, const struct ww_frame *frame);

#endif
