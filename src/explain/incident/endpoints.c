#include "explain/incident/endpoints.h"

#include "explain/role/goroutines.h"
#include "explain/role/profile.h"
#include "explain/role/requests.h"

static int64_t length_of(struct ww_waits *waits, uint32_t request)
{
    return ww_request_end(waits, request) - ww_timeline_turn(waits->timeline, request)->start;
}

bool ww_request_of_turn(struct ww_waits *waits, uint32_t number, struct ww_request *request)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_turn *turn =
        number < timeline->turn_indices.count ? ww_timeline_turn(timeline, number) : NULL;
    if (!turn || (turn->flags & (WW_TURN_IS_CALL | WW_TURN_IS_PLUMBING)) ||
        turn->end < timeline->window.start || turn->start > timeline->window.end)
        return false;
    bool is_open = turn->flags & WW_TURN_IS_OPEN;
    /* A client that goes at once has only said goodbye. */
    if (!(turn->flags & WW_TURN_WAS_ANSWERED) &&
        ((!is_open && turn->end - turn->start < WW_DEFAULT_SLOW_REQUEST) ||
         ww_fate_of(waits, number) == WW_FATE_PARKED))
        return false;
    *request = (struct ww_request){number,
                                   ww_server_is_unseen(waits, number) ? 0 : ww_request_server(turn),
                                   {turn->start, ww_request_end(waits, number)},
                                   WW_MAX(turn->read_at - turn->start, 0),
                                   is_open};
    return true;
}

uint32_t ww_count_calls(struct ww_waits *waits, uint32_t request)
{
    uint32_t count = 0;
    for (uint32_t call = request; (call = ww_owner_of(waits, call).earlier);)
        count++;
    return count;
}

uint32_t ww_count_guessed_calls(struct ww_waits *waits, uint32_t request)
{
    uint32_t count = 0;
    for (uint32_t call = request; (call = ww_owner_of(waits, call).earlier);)
        count += ww_owner_is_guessed(waits, call);
    return count;
}

struct ww_wait ww_wait_of_request(const struct ww_timeline *timeline,
                                  const struct ww_request *request)
{
    const struct ww_thread_track *track = ww_track_of(timeline, request->thread);
    uint32_t last = (uint32_t)WW_MIN(ww_track_find(track, request->extent.end - 1),
                                     WW_MAX(track->intervals.count, 1) - 1);
    return (struct ww_wait){.start = request->extent.start,
                            .end = request->extent.end,
                            .thread = request->thread,
                            .first = last,
                            .last = last,
                            .turn = request->number,
                            .kind = WW_KIND_SPAN,
                            .open = request->is_open};
}

static const struct ww_process *process_of(const struct ww_timeline *timeline, uint32_t thread)
{
    return thread ? ww_timeline_thread(timeline, thread)->process : NULL;
}

static struct ww_endpoint name_endpoint(const struct ww_timeline *timeline,
                                        const struct ww_request *request, bool with_container)
{
    const struct ww_turn *turn = ww_timeline_turn(timeline, request->number);
    const struct ww_connection *connection = ww_turn_connection(timeline, turn);
    uint32_t server = ww_request_server(turn);
    struct ww_endpoint endpoint = {
        .port = connection->port,
        .path = connection->port
                    ? 0
                    : ww_object_at(&timeline->tables->objects, connection->object)->local,
        .label = turn->label,
        .cgroup = with_container && server ? ww_timeline_thread(timeline, server)->cgroup : 0,
        .process = process_of(timeline, server),
        .usual_stride = 1};
    endpoint.service =
        ww_hash_add(ww_hash_text(ww_process_name(&timeline->tables->names, endpoint.process)),
                    endpoint.port + ww_hash_text(ww_timeline_text(timeline, endpoint.path)));
    const struct ww_container *container =
        ww_container_of(&timeline->tables->objects, endpoint.cgroup);
    if (ww_is_container(container))
        endpoint.service = ww_hash_add(endpoint.service,
                                       ww_hash_text(ww_timeline_text(timeline, container->path)));
    return endpoint;
}

struct ww_endpoint ww_endpoint_of(const struct ww_timeline *timeline,
                                  const struct ww_request *request)
{
    return name_endpoint(timeline, request, true);
}

bool ww_endpoints_want(const struct ww_endpoints *endpoints, const struct ww_request *request)
{
    const struct ww_timeline *timeline = &endpoints->explainer->timeline;
    const struct ww_map *ports = &timeline->tables->chosen_ports;
    const struct ww_turn *turn = ww_timeline_turn(timeline, request->number);
    uint32_t server = ww_request_server(turn);
    if (ports->count && !ww_map_get(ports, ww_turn_connection(timeline, turn)->port))
        return false;
    return !endpoints->has_thread ||
           (server &&
            endpoints->has_thread(endpoints->context, ww_timeline_thread(timeline, server)));
}

/* What starts several containers does not serve their requests. */
static bool is_outside_container(const struct ww_timeline *timeline,
                                 const struct ww_process *process, uint32_t thread)
{
    const struct ww_objects *objects = &timeline->tables->objects;
    const struct ww_container *own =
        ww_container_of(objects, ww_timeline_thread(timeline, thread)->cgroup);
    return ww_is_container(own) && process->leader &&
           own != ww_container_of(objects, process->leader->cgroup);
}

/* `indices` has each endpoint's plus 1, by its names and also by a quicker key. NULL without
 * memory. */
static struct ww_endpoint *find_endpoint(struct ww_endpoints *endpoints, struct ww_map *indices,
                                         const struct ww_request *request)
{
    const struct ww_timeline *timeline = &endpoints->explainer->timeline;
    const struct ww_turn *turn = ww_timeline_turn(timeline, request->number);
    const struct ww_connection *connection = ww_turn_connection(timeline, turn);
    uint64_t place = connection->port ? connection->port : ~(uint64_t)turn->connection;
    uint64_t quick = ww_hash_add((uint64_t)turn->label << 32 | ww_request_server(turn), place);
    uint64_t number = ww_map_get(indices, quick);
    if (number)
        return &endpoints->list.items[number - 1];
    struct ww_endpoint named = name_endpoint(timeline, request, !endpoints->joins_replicas);
    uint64_t key = ww_endpoint_key(&named);
    if (!(number = ww_map_get(indices, key)) &&
        !(WW_VEC_PUSH(&endpoints->list, named) &&
          ww_map_put(indices, key, number = endpoints->list.count)))
        return NULL;
    struct ww_endpoint *endpoint = &endpoints->list.items[number - 1];
    const struct ww_process *parent = named.process ? ww_process_parent(named.process) : NULL;
    if (endpoint->process != named.process && parent &&
        parent == ww_process_parent(endpoint->process) &&
        !is_outside_container(timeline, parent, ww_request_server(turn)))
        endpoint->process = parent;
    endpoints->has_labels |= named.label != 0;
    return ww_map_put(indices, quick, number) ? endpoint : NULL;
}

static void keep_if_slowest(struct ww_waits *waits, struct ww_endpoint *endpoint, uint32_t request,
                            int64_t ns)
{
    struct ww_request_sample *kept = &endpoint->slowest;
    size_t at = WW_MIN(kept->count, WW_EXPLAINED_REQUESTS - 1U);
    for (; at && length_of(waits, kept->numbers[at - 1]) < ns; at--)
        kept->numbers[at] = kept->numbers[at - 1];
    kept->numbers[at] = request;
    kept->count = WW_MIN(kept->count + 1, WW_EXPLAINED_REQUESTS);
    if (kept->count == WW_EXPLAINED_REQUESTS)
        endpoint->shortest_kept_ns = length_of(waits, kept->numbers[kept->count - 1]);
}

/* Keeps every nth, and doubles n when the sample is full. */
static void keep_if_due(struct ww_endpoint *endpoint, uint32_t request)
{
    struct ww_request_sample *kept = &endpoint->usual;
    if ((endpoint->times.count - 1) % endpoint->usual_stride)
        return;
    kept->numbers[kept->count++] = request;
    if (kept->count < WW_LENGTH(kept->numbers))
        return;
    kept->count /= 2;
    endpoint->usual_stride *= 2;
    for (size_t i = 0; i < kept->count; i++)
        kept->numbers[i] = kept->numbers[2 * i];
}

static void note_slow(struct ww_endpoints *endpoints, struct ww_endpoint *endpoint,
                      const struct ww_request *request)
{
    struct ww_explainer *explainer = endpoints->explainer;
    int64_t ns = ww_window_length(request->extent);
    if (ns >= ww_slow_request_ns(&explainer->finder.rule)) {
        struct ww_wait stall = ww_wait_of_request(&explainer->timeline, request);
        if (endpoints->has_stall && !endpoints->has_stall(endpoints->context, &stall))
            return;
        endpoint->slow_count++;
        endpoint->slow_ns += ns;
        endpoint->slow_queued_count += request->queued_ns > ns / 2;
    }
    if (ns > endpoint->shortest_kept_ns)
        keep_if_slowest(&explainer->waits, endpoint, request->number, ns);
}

/* Whether the request's last part came so late that the server had little time with the whole. */
static bool was_slow_to_arrive(const struct ww_timeline *timeline, const struct ww_request *request,
                               int64_t slow_ns)
{
    enum { REACH = 16 };
    const struct ww_turn *turn = ww_timeline_turn(timeline, request->number);
    const struct ww_thread_track *track = ww_track_of(timeline, turn->reader);
    size_t after =
        turn->flags & WW_TURN_OVERLAPS ? ww_track_mark_after(track, turn->answered_at) : 0;
    const struct ww_turn_mark *mark;
    for (size_t back = 1; back <= REACH && (mark = ww_track_mark(track, after - back)); back++)
        if (mark->turn == request->number && mark->edge == WW_TAKES_REQUEST)
            return mark->time > turn->read_at &&
                   request->queued_ns + request->extent.end - mark->time < slow_ns;
    return false;
}

/* No long poll waits for a mutex. */
static bool hangs_on_lock(const struct ww_timeline *timeline, uint32_t request)
{
    const struct ww_goroutine_wait *wait = ww_goroutine_wait_of(timeline, request);
    return wait && ww_go_is_lock(wait->reason) && (wait->flags & WW_GO_IS_OPEN);
}

/* An event loop may have made a call for the request before the recording began. */
static bool may_await_unseen_call(struct ww_waits *waits, uint32_t request)
{
    const struct ww_turn *turn = ww_timeline_turn(waits->timeline, request);
    return (turn->flags & WW_TURN_BEGAN_EARLIER) && turn->reader &&
           !ww_owner_of(waits, request).earlier && ww_profile_of(waits, turn->reader)->runs_loop &&
           ww_was_set_aside(waits, request);
}

static bool count_request(struct ww_endpoints *endpoints, struct ww_endpoint *endpoint,
                          const struct ww_request *request)
{
    struct ww_waits *waits = &endpoints->explainer->waits;
    const struct ww_turn *turn = ww_timeline_turn(waits->timeline, request->number);
    int64_t ns = ww_window_length(request->extent);
    int64_t slow_ns = ww_slow_request_ns(&endpoints->explainer->finder.rule);
    endpoint->open_count += request->is_open;
    endpoint->total_ns += ns;
    endpoint->queued_ns += request->queued_ns;
    endpoint->max_ns = WW_MAX(endpoint->max_ns, ns);
    endpoint->overlaps |= (turn->flags & WW_TURN_OVERLAPS) != 0;
    if (!request->is_open) {
        if (!ww_histogram_add(&endpoint->times, ns) ||
            !ww_histogram_add(&endpoint->calls, ww_count_calls(waits, request->number)))
            return false;
        keep_if_due(endpoint, request->number);
    }
    if (!request->thread || (ns < slow_ns && ns <= endpoint->shortest_kept_ns))
        return true;
    enum ww_fate fate = ww_fate_of(waits, request->number);
    bool is_unanswered = !(turn->flags & WW_TURN_WAS_ANSWERED) && ns >= slow_ns &&
                         (fate == WW_FATE_SET_ASIDE || ww_was_set_aside(waits, request->number) ||
                          ww_goroutine_wait_of(waits->timeline, request->number)) &&
                         !ww_owner_of(waits, request->number).earlier;
    struct ww_request_sample *unanswered = &endpoint->unanswered;
    endpoint->parked_count += fate == WW_FATE_PARKED && ns >= slow_ns;
    bool may_hang = is_unanswered && !(turn->flags & WW_TURN_BEGAN_EARLIER);
    bool hangs = may_hang && hangs_on_lock(waits->timeline, request->number);
    bool is_served =
        fate == WW_FATE_SERVED && !was_slow_to_arrive(waits->timeline, request, slow_ns);
    if (may_hang && !hangs && unanswered->count < WW_LENGTH(unanswered->numbers))
        unanswered->numbers[unanswered->count++] = request->number;
    else if (hangs || (is_served && !may_await_unseen_call(waits, request->number)))
        note_slow(endpoints, endpoint, request);
    else if (is_served && ns >= endpoint->max_ns)
        endpoint->longest_unjudged = request->number;
    return true;
}

/* A server at rest may have hung, or be keeping a long poll. It has hung if it has no long polls,
 * and several requests stay unanswered where it answers others. */
static void settle_unanswered(struct ww_endpoints *endpoints, struct ww_endpoint *endpoint)
{
    enum { SHORTEST_HANG_NS = 500000000 };
    struct ww_waits *waits = &endpoints->explainer->waits;
    const struct ww_request_sample *unanswered = &endpoint->unanswered;
    size_t long_ones = 0;
    for (size_t i = 0; i < unanswered->count; i++)
        long_ones += length_of(waits, unanswered->numbers[i]) >= SHORTEST_HANG_NS;
    if (long_ones < 2 || endpoint->parked_count || !endpoint->times.count)
        return;
    for (size_t i = 0; i < unanswered->count; i++) {
        struct ww_request request;
        if (ww_request_of_turn(waits, unanswered->numbers[i], &request))
            note_slow(endpoints, endpoint, &request);
    }
}

static int most_harm_first(const void *left, const void *right)
{
    const struct ww_endpoint *a = left;
    const struct ww_endpoint *b = right;
    if (ww_endpoint_harm(a) != ww_endpoint_harm(b))
        return WW_COMPARE(ww_endpoint_harm(b), ww_endpoint_harm(a));
    if (!a->parked_count != !b->parked_count)
        return a->parked_count ? 1 : -1;
    return a->total_ns != b->total_ns ? WW_COMPARE(b->total_ns, a->total_ns)
                                      : WW_COMPARE(ww_endpoint_key(a), ww_endpoint_key(b));
}

struct ww_error *ww_find_endpoints(struct ww_endpoints *endpoints)
{
    struct ww_waits *waits = &endpoints->explainer->waits;
    struct ww_map indices = {0};
    bool ok = true;
    for (uint32_t number = 1; ok && number < waits->timeline->turn_indices.count; number++) {
        struct ww_request request;
        if (!ww_request_of_turn(waits, number, &request) || !ww_endpoints_want(endpoints, &request))
            continue;
        struct ww_endpoint *endpoint = find_endpoint(endpoints, &indices, &request);
        ok = endpoint && count_request(endpoints, endpoint, &request);
    }
    ww_map_deinit(&indices);
    for (size_t i = 0; i < endpoints->list.count; i++) {
        struct ww_endpoint *endpoint = &endpoints->list.items[i];
        settle_unanswered(endpoints, endpoint);
        if (!endpoint->slowest.count && endpoint->longest_unjudged)
            endpoint->slowest.numbers[endpoint->slowest.count++] = endpoint->longest_unjudged;
    }
    WW_VEC_SORT(&endpoints->list, most_harm_first);
    return ok && !waits->failed ? NULL : ww_error_no_memory();
}

void ww_endpoints_deinit(struct ww_endpoints *endpoints)
{
    for (size_t i = 0; i < endpoints->list.count; i++) {
        ww_histogram_deinit(&endpoints->list.items[i].times);
        ww_histogram_deinit(&endpoints->list.items[i].calls);
    }
    free(endpoints->list.items);
    endpoints->list.items = NULL;
    endpoints->list.count = endpoints->list.capacity = 0;
}
