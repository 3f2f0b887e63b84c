#include "report/watch/request_times.h"

#include "base/text.h"

#include <stdio.h>

/* Longer than any usual interval between scrapes. */
static const int64_t SILENCE_NS = 600000000000;

const int64_t ww_request_bounds_ns[WW_REQUEST_BUCKETS - 1] = {25000000,   50000000,   100000000,
                                                              250000000,  500000000,  1000000000,
                                                              2500000000, 5000000000, 10000000000};

const char *ww_request_cause_name(size_t cause)
{
    return cause == WW_REQUEST_QUEUED        ? "queued"
           : cause == WW_REQUEST_UNEXPLAINED ? "unexplained"
                                             : ww_cause_name((enum ww_cause)cause);
}

/* A new port takes a free place, or else that of one which has long had no slow request. */
static struct ww_port_times *find_place(struct ww_request_times *times, const char *label,
                                        int64_t now)
{
    struct ww_port_times *other = &times->ports[WW_REQUEST_PORTS];
    struct ww_port_times *stalest = times->ports;
    snprintf(other->label, sizeof other->label, "other");
    for (struct ww_port_times *port = times->ports; *label && port <= other; port++) {
        if (strcmp(port->label, label) == 0)
            return port;
        stalest = port < other && port->used_at < stalest->used_at ? port : stalest;
    }
    if (!*label || (*stalest->label && now - stalest->used_at <= SILENCE_NS))
        return other;
    *stalest = (struct ww_port_times){0};
    snprintf(stalest->label, sizeof stalest->label, "%s", label);
    return stalest;
}

static void count_request(struct ww_request_times *times, const struct ww_timeline *timeline,
                          const struct ww_request *request, size_t cause)
{
    struct ww_endpoint endpoint = ww_endpoint_of(timeline, request);
    const char *path = ww_timeline_text(timeline, endpoint.path);
    char label[WW_PORT_LABEL_SIZE];
    if (endpoint.port)
        snprintf(label, sizeof label, "%u", endpoint.port);
    else
        ww_text_printable(label, sizeof label, path ? path : "");
    struct ww_port_times *port = find_place(times, label, request->extent.end);
    int64_t ns = ww_window_length(request->extent);
    size_t bucket = 0;
    while (bucket < WW_REQUEST_BUCKETS - 1 && ns > ww_request_bounds_ns[bucket])
        bucket++;
    port->used_at = request->extent.end;
    port->by_cause[cause].counts[bucket]++;
    port->by_cause[cause].total_ns += ns;
}

struct ww_error *ww_request_times_add(struct ww_request_times *times,
                                      struct ww_explainer *explainer, const uint32_t *numbers,
                                      size_t count)
{
    enum { MOST_EXPLAINED = 256 };
    size_t stride = (count + MOST_EXPLAINED - 1) / MOST_EXPLAINED;
    for (size_t i = 0; i < count; i++) {
        struct ww_request request;
        struct ww_request_finding found = {0};
        if (!ww_request_of_turn(&explainer->waits, numbers[i], &request))
            continue;
        WW_TRY(i % stride ? NULL : ww_explain_requests(explainer, &numbers[i], 1, &found));
        count_request(times, &explainer->timeline, &request,
                      !found.finding.main ? WW_REQUEST_UNEXPLAINED
                      : found.is_queued   ? WW_REQUEST_QUEUED
                                          : found.finding.main->cause);
    }
    return NULL;
}
