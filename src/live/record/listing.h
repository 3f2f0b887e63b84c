/* The threads that exist at some instant, and the code that their processes have mapped. A
 * recording opens with this, as the records that would have led to it. A zeroed one is empty. */
#ifndef WW_LIVE_RECORD_LISTING_H
#define WW_LIVE_RECORD_LISTING_H

#include "base/map.h"
#include "live/record/capture.h"
#include "symbol/build_id.h"

struct ww_listing {
    struct ww_map by_tid;
};

/* Adds from /proc all that the capture covers, with mappings if it has stacks. */
struct ww_error *ww_listing_scan(struct ww_listing *tasks, const struct ww_capture *capture);
void ww_listing_deinit(struct ww_listing *tasks);

/* Whether ww_listing_apply has a use for the record. */
static inline bool ww_is_task_record(const struct perf_event_header *record)
{
    return record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_FORK ||
           record->type == PERF_RECORD_EXIT || record->type == PERF_RECORD_MMAP2;
}

/* What follows the header of a FORK or EXIT record. */
struct ww_fork_body {
    uint32_t pid, parent_pid, tid, parent_tid;
    uint64_t time;
};

/* An MMAP2 record. */
struct ww_mapping_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        } file;
        struct {
            uint8_t size, reserved[3], bytes[WW_BUILD_ID_SIZE];
        } id;
    };
    uint32_t protection, flags;
    char path[]; /* padded to 8 bytes; the trailer follows */
};

/* Moves the instant past a record. */
struct ww_error *ww_listing_apply(struct ww_listing *tasks, const struct perf_event_header *record);
/* Hands over COMM and MMAP2 records with the time 0, one in each call. */
struct ww_error *ww_listing_list(const struct ww_listing *tasks, ww_span_sink *sink, void *context);

#endif
