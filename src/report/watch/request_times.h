/* How long the slow requests of each service took, by their main cause. */
#ifndef WW_REPORT_WATCH_REQUEST_TIMES_H
#define WW_REPORT_WATCH_REQUEST_TIMES_H

#include "explain/incident/endpoints.h"

enum { WW_REQUEST_PORTS = 64, WW_REQUEST_BUCKETS = 10, WW_PORT_LABEL_SIZE = 128 };

/* These follow enum ww_cause. */
enum {
    WW_REQUEST_QUEUED = WW_CAUSE_SET_ASIDE + 1,
    WW_REQUEST_UNEXPLAINED,
    WW_REQUEST_CAUSES,
};

/* The upper bounds. The final bucket has none. */
extern const int64_t ww_request_bounds_ns[WW_REQUEST_BUCKETS - 1];

struct ww_port_times {
    char label[WW_PORT_LABEL_SIZE]; /* the port, or a Unix socket's path; "" in a free place */
    int64_t used_at;
    struct ww_request_histogram {
        int64_t total_ns;
        uint64_t counts[WW_REQUEST_BUCKETS];
    } by_cause[WW_REQUEST_CAUSES];
};

/* A zeroed one is empty. Ports that find no place share the last, which is labelled "other". */
struct ww_request_times {
    struct ww_port_times ports[WW_REQUEST_PORTS + 1];
};

/* Counts the finished requests with these numbers, and explains as many as it can afford to. */
struct ww_error *ww_request_times_add(struct ww_request_times *times,
                                      struct ww_explainer *explainer, const uint32_t *numbers,
                                      size_t count);
const char *ww_request_cause_name(size_t cause);

#endif
