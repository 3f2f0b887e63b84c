/* The requests of a trace, gathered by service and label. A service is a port or the path of a Unix
 * socket, with the name of the processes that serve it and their container. */
#ifndef WW_EXPLAIN_INCIDENT_ENDPOINTS_H
#define WW_EXPLAIN_INCIDENT_ENDPOINTS_H

#include "base/histogram.h"
#include "explain/incident/explainer.h"

/* What a turn is as a request. */
struct ww_request {
    uint32_t number;
    uint32_t thread; /* that served it, or should have; 0 if the trace does not show one */
    struct ww_window extent;
    int64_t queued_ns; /* before its first read */
    bool is_open;      /* so its length is a lower bound */
};

/* False if the turn is a call or a handshake, needs no answer, or lies outside the window. */
bool ww_request_of_turn(struct ww_waits *waits, uint32_t number, struct ww_request *request);
/* How many calls were made for the request. */
uint32_t ww_count_calls(struct ww_waits *waits, uint32_t request);
/* How many of those may have been made for another. */
uint32_t ww_count_guessed_calls(struct ww_waits *waits, uint32_t request);

enum { WW_EXPLAINED_REQUESTS = 16 };

struct ww_request_sample {
    uint32_t numbers[2 * WW_EXPLAINED_REQUESTS];
    uint32_t count;
};

struct ww_endpoint {
    uint64_t service; /* equal for one service, in any trace of the same programs */
    uint32_t port;    /* or 0 */
    ww_name path;     /* without a port */
    ww_name label;    /* or 0 */
    uint32_t cgroup;  /* of a thread that serves it, or 0 */
    /* That serves it, or the parent where several do; may be NULL. */
    const struct ww_process *process;

    struct ww_histogram times, calls; /* of the finished requests */
    int64_t open_count;
    int64_t total_ns, queued_ns, max_ns; /* the open ones too */
    int64_t parked_count;                /* of the finished long ones, those that were long polls */
    int64_t slow_count, slow_ns;         /* of the requests that are stalls */
    int64_t slow_queued_count;           /* of those, the ones that mostly waited to be read */
    bool overlaps;                       /* some turns may be several requests */

    /* The slowest that the server worked on, slowest first, and some from all over the trace. */
    struct ww_request_sample slowest, usual;
    int64_t shortest_kept_ns; /* of `slowest`, once that is full */
    int64_t usual_stride;
    /* Requests that got no answer from a server at rest, which are stalls only in numbers. */
    struct ww_request_sample unanswered;
    /* One from before the recording that is no stall, since too little of it is seen; or 0. */
    uint32_t longest_unjudged;
};

/* Set the first group and zero the rest. */
struct ww_endpoints {
    struct ww_explainer *explainer;
    /* Optional: whether the requests that this thread serves are wanted. */
    bool (*has_thread)(const void *context, const struct ww_thread *thread);
    /* Optional: whether a slow request is wanted as a stall. It is given as a wait of its thread.
     */
    bool (*has_stall)(void *context, const struct ww_wait *stall);
    void *context;
    bool joins_replicas; /* containers do not tell services apart */

    WW_VEC(struct ww_endpoint) list; /* the most harm first */
    bool has_labels;
};

struct ww_error *ww_find_endpoints(struct ww_endpoints *endpoints);
void ww_endpoints_deinit(struct ww_endpoints *endpoints);
bool ww_endpoints_want(const struct ww_endpoints *endpoints, const struct ww_request *request);
/* A new endpoint, with the names of this request's and no figures. */
struct ww_endpoint ww_endpoint_of(const struct ww_timeline *timeline,
                                  const struct ww_request *request);

/* Equal for one service and label. */
static inline uint64_t ww_endpoint_key(const struct ww_endpoint *endpoint)
{
    return ww_hash_add(endpoint->service, endpoint->label);
}

/* One slow request hurts more than the same time in many, as with any stall. */
static inline int64_t ww_endpoint_harm(const struct ww_endpoint *endpoint)
{
    return endpoint->slow_count ? WW_MAX(endpoint->max_ns, endpoint->slow_ns / 4) : 0;
}

/* The request as a wait of its thread's, for a row of stalls. */
struct ww_wait ww_wait_of_request(const struct ww_timeline *timeline,
                                  const struct ww_request *request);

/* ---- request_cause.c ---- */

/* Where the time of some requests went. The explainer's account holds what it rests on. */
struct ww_request_finding {
    struct ww_finding finding; /* its `main` is NULL if there was nothing to explain */
    struct ww_request first;
    uint32_t count;
    int64_t queued_ns; /* all of theirs that went to other requests' work, also after the read */
    bool is_queued;    /* the main cause lies in that time */
    /* Where many like calls take much of the time: how many the first made, and one of those. */
    uint32_t repeated_calls, repeated_call;
    bool repeats_are_guessed; /* over a quarter of them may be another request's */
    ww_name code;        /* the serving program's function in which most of the time went, or 0 */
    ww_name caller;      /* of that function, where it makes the repeated call; or 0 */
    bool only_relays;    /* the service is a proxy, and the time went to the one behind it */
    bool serves_another; /* the first is the call of a request to another service */
};

struct ww_error *ww_explain_requests(struct ww_explainer *explainer, const uint32_t *numbers,
                                     size_t count, struct ww_request_finding *result);
/* The same for an endpoint's slowest, as far as they are alike in length. */
struct ww_error *ww_explain_slowest(struct ww_explainer *explainer,
                                    const struct ww_endpoint *endpoint,
                                    struct ww_request_finding *result);
/* The same for those of about the median's length. */
struct ww_error *ww_explain_usual(struct ww_explainer *explainer,
                                  const struct ww_endpoint *endpoint,
                                  struct ww_request_finding *result);

#endif
