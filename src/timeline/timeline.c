/* Looking things up in a finished timeline. */
#include "timeline/timeline.h"

#include "base/text.h"

void ww_timeline_deinit(struct ww_timeline *timeline)
{
    if (timeline->pager)
        timeline->pager->destroy(timeline->pager);
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        struct ww_thread_track *track = &timeline->tracks.items[i];
        free(track->intervals.items);
        free(track->details.items);
        if (track->extras) {
            free(track->extras->spans.items);
            free(track->extras->binder_calls.items);
            free(track->extras->samples.items);
            free(track->extras->calls.items);
            free(track->extras->marks.items);
            free(track->extras->stretches.items);
        }
        free(track->extras);
    }
    for (size_t i = 0; i < timeline->cpus.count; i++) {
        free(timeline->cpus.items[i].intervals.items);
        free(timeline->cpus.items[i].idle_marks.items);
        free(timeline->cpus.items[i].throttles.items);
        free(timeline->cpus.items[i].steals.items);
    }
    if (timeline->idle_sums)
        free(timeline->idle_sums->changes.items);
    free(timeline->idle_sums);
    free(timeline->tracks.items);
    free(timeline->cpus.items);
    free(timeline->details.items);
    free(timeline->turns.items);
    free(timeline->turn_indices.items);
    free(timeline->listed_calls.items);
    free(timeline->far_ends.items);
    free(timeline->packet_facts.items);
    free(timeline->connections.items);
    free(timeline->disk_requests.items);
    free(timeline->kills.items);
    free(timeline->goroutine_waits.items);
    free(timeline->quota_stops.items);
    free(timeline->process_spans.items);
    *timeline = (struct ww_timeline){0};
}

struct ww_track_extras *ww_timeline_make_extras(struct ww_timeline *timeline, size_t thread)
{
    struct ww_thread_track *track = WW_VEC_AT(&timeline->tracks, thread);
    if (track && !track->extras)
        track->extras = calloc(1, sizeof *track->extras);
    return track ? track->extras : NULL;
}

/* How many of the ascending times, which lie `stride` bytes apart, are at or before `time`. */
static inline size_t count_up_to(const void *first, size_t count, size_t stride, int64_t time)
{
    size_t low = 0;
    while (count) {
        size_t half = count / 2;
        int64_t middle;
        /* Long tracks lie outside the cache, so both of the next steps are fetched ahead. */
        __builtin_prefetch((const char *)first + (low + half / 2) * stride);
        __builtin_prefetch((const char *)first + (low + half + (count - half) / 2) * stride);
        memcpy(&middle, (const char *)first + (low + half) * stride, sizeof middle);
        low += middle <= time ? half + 1 : 0;
        count = middle <= time ? count - half - 1 : half;
    }
    return low;
}

/* The same for a vector whose items begin with their time. */
#define COUNT_UP_TO(vec, time) count_up_to((vec).items, (vec).count, sizeof *(vec).items, time)

size_t ww_track_find(const struct ww_thread_track *track, int64_t time)
{
    ww_pager_note(track->pager, WW_PAGER_SEARCH);
    size_t count = COUNT_UP_TO(track->intervals, time);
    return count ? count - 1 : 0;
}

struct ww_index_range ww_track_range(const struct ww_thread_track *track, struct ww_window window)
{
    if (window.start >= track->end || window.end <= window.start)
        return (struct ww_index_range){0, 0};
    return (struct ww_index_range){ww_track_find(track, window.start),
                                   COUNT_UP_TO(track->intervals, window.end - 1)};
}

static const struct ww_span *innermost_at(const struct ww_spans *spans, int64_t time)
{
    size_t number = COUNT_UP_TO(*spans, time);
    while (number && spans->items[number - 1].end <= time)
        number = spans->items[number - 1].parent;
    return number ? &spans->items[number - 1] : NULL;
}

const struct ww_span *ww_track_span_at(const struct ww_thread_track *track, int64_t time)
{
    return track->extras ? innermost_at(&track->extras->spans, time) : NULL;
}

const struct ww_span *ww_track_binder_call_at(const struct ww_thread_track *track, int64_t time)
{
    return track->extras ? innermost_at(&track->extras->binder_calls, time) : NULL;
}

struct ww_index_range ww_track_spans(const struct ww_thread_track *track, struct ww_window window)
{
    if (!track->extras)
        return (struct ww_index_range){0, 0};
    return (struct ww_index_range){COUNT_UP_TO(track->extras->spans, window.start - 1),
                                   COUNT_UP_TO(track->extras->spans, window.end - 1)};
}

struct ww_index_range ww_track_samples(const struct ww_thread_track *track, struct ww_window window)
{
    if (!track->extras)
        return (struct ww_index_range){0, 0};
    return (struct ww_index_range){COUNT_UP_TO(track->extras->samples, window.start - 1),
                                   COUNT_UP_TO(track->extras->samples, window.end - 1)};
}

struct ww_index_range ww_track_calls(const struct ww_thread_track *track, struct ww_window window)
{
    if (!track->extras)
        return (struct ww_index_range){0, 0};
    return (struct ww_index_range){COUNT_UP_TO(track->extras->calls, window.start),
                                   COUNT_UP_TO(track->extras->calls, window.end)};
}

struct ww_index_range ww_track_stretches(const struct ww_thread_track *track,
                                         struct ww_window window)
{
    if (!track->extras || !track->extras->stretches.count || window.end <= window.start)
        return (struct ww_index_range){0, 0};
    size_t first = COUNT_UP_TO(track->extras->stretches, window.start);
    first -= first && track->extras->stretches.items[first - 1].end > window.start;
    return (struct ww_index_range){first, COUNT_UP_TO(track->extras->stretches, window.end - 1)};
}

size_t ww_track_mark_after(const struct ww_thread_track *track, int64_t time)
{
    if (!track->extras)
        return 0;
    ww_pager_note(track->pager, WW_PAGER_SEARCH);
    return COUNT_UP_TO(track->extras->marks, time);
}

size_t ww_cpu_track_find(const struct ww_cpu_track *cpu, int64_t time)
{
    ww_pager_note(cpu->pager, WW_PAGER_SEARCH);
    size_t count = COUNT_UP_TO(cpu->intervals, time);
    return count ? count - 1 : 0;
}

struct ww_index_range ww_cpu_track_range(const struct ww_cpu_track *cpu, struct ww_window window)
{
    if (window.start >= cpu->end || window.end <= window.start)
        return (struct ww_index_range){0, 0};
    enum { FEW = 4 }; /* most waits for a CPU are over within this many of its intervals */
    size_t first = ww_cpu_track_find(cpu, window.start);
    for (size_t after = first; after < WW_MIN(first + FEW, cpu->intervals.count); after++)
        if (cpu->intervals.items[after].start >= window.end)
            return (struct ww_index_range){first, after};
    return (struct ww_index_range){first, COUNT_UP_TO(cpu->intervals, window.end - 1)};
}

struct ww_index_range ww_cpu_track_throttles(const struct ww_cpu_track *cpu,
                                             struct ww_window window)
{
    enum { LONGEST_PERIOD_NS = 1000000000 }; /* the kernel's limit for cpu.max */
    return (struct ww_index_range){COUNT_UP_TO(cpu->throttles, window.start - LONGEST_PERIOD_NS),
                                   COUNT_UP_TO(cpu->throttles, window.end - 1)};
}

int64_t ww_cpu_track_stolen(const struct ww_cpu_track *cpu, struct ww_window window)
{
    int64_t ns = 0;
    for (size_t i = COUNT_UP_TO(cpu->steals, window.end);
         i-- && cpu->steals.items[i].end > window.start;) {
        const struct ww_steal *steal = &cpu->steals.items[i];
        ns += WW_MIN(steal->ns, ww_window_overlap(window, steal->start, steal->end));
    }
    return ns;
}

struct ww_index_range ww_timeline_disk_requests(const struct ww_timeline *timeline,
                                                struct ww_window window)
{
    if (!timeline->disk_requests.count)
        return (struct ww_index_range){0, 0};
    size_t first =
        count_up_to(&timeline->disk_requests.items->latest_end, timeline->disk_requests.count,
                    sizeof(struct ww_disk_request), window.start);
    size_t after = COUNT_UP_TO(timeline->disk_requests, window.end - 1);
    return (struct ww_index_range){first, WW_MAX(first, after)};
}

/* A recorder holds its command back until it is ready, which is no part of the command's life. The
 * command's first sleep is that wait. */
static int64_t start_of_life(const struct ww_timeline *timeline, size_t thread)
{
    enum { REACH = 16 }; /* it may be preempted on its way to that sleep */
    const struct ww_thread_track *track = &timeline->tracks.items[thread];
    const struct ww_process *process = ww_timeline_thread(timeline, thread)->process;
    const struct ww_process *parent = process ? ww_process_parent(process) : NULL;
    bool is_command = parent && parent->pid && parent->pid == timeline->facts.recorder_pid;
    for (size_t i = 0; is_command && i < WW_MIN(track->intervals.count, REACH); i++) {
        const struct ww_track_interval *wait = &track->intervals.items[i];
        if (wait->waker_kind == WW_WAKER_THREAD && !wait->by_signal &&
            ww_timeline_thread(timeline, wait->waker)->process == parent)
            return ww_track_end(track, i);
        if (wait->state == WW_SLEEPING)
            break;
    }
    return track->intervals.items->start;
}

struct ww_window ww_timeline_life(const struct ww_timeline *timeline, size_t thread)
{
    const struct ww_thread_track *track = &timeline->tracks.items[thread];
    struct ww_window none = {timeline->window.start, timeline->window.start};
    if (!track->intervals.count)
        return none;
    struct ww_window life =
        ww_window_cut(timeline->window, start_of_life(timeline, thread), track->end);
    return life.end > life.start ? life : none;
}

bool ww_timeline_shows(const struct ww_timeline *timeline, size_t thread)
{
    return ww_window_length(ww_timeline_life(timeline, thread)) > 0 &&
           ww_timeline_thread(timeline, thread)->seen;
}

int ww_timeline_priority(const struct ww_timeline *timeline, size_t thread, int64_t time)
{
    const struct ww_thread_track *track = &timeline->tracks.items[thread];
    size_t index = ww_track_find(track, time);
    /* A wait has none, so look before it, where no wake-up has boosted it, and then after. */
    const size_t nearby[] = {index, index - 1, index + 1};
    for (size_t i = 0; i < WW_LENGTH(nearby); i++) {
        const struct ww_track_interval *interval =
            nearby[i] < track->intervals.count ? &track->intervals.items[nearby[i]] : NULL;
        if (interval && ww_state_in(interval->state, WW_ON_CPU_STATES | WW_QUEUED_STATES) &&
            interval->priority != WW_NO_PRIORITY)
            return interval->priority;
    }
    return ww_timeline_thread(timeline, thread)->priority;
}

static int64_t add_up_idle(const struct ww_cpu_track *cpu, struct ww_window window, size_t first,
                           size_t after)
{
    int64_t idle = 0;
    for (size_t at = first; at < after; at++) {
        int64_t end = ww_cpu_track_end(cpu, at);
        if (cpu->intervals.items[at].state == WW_CPU_IDLE)
            idle += ww_window_overlap(window, cpu->intervals.items[at].start, end);
    }
    return idle;
}

int64_t ww_cpu_track_idle(const struct ww_cpu_track *cpu, struct ww_window window)
{
    struct ww_index_range range = ww_cpu_track_range(cpu, window);
    /* The marks between the first and the last interval, either of which the window may cut. */
    size_t first = range.first / WW_IDLE_MARK_STRIDE + 1;
    size_t last = range.after ? (range.after - 1) / WW_IDLE_MARK_STRIDE : 0;
    if (first >= last || last >= cpu->idle_marks.count)
        return add_up_idle(cpu, window, range.first, range.after);
    return add_up_idle(cpu, window, range.first, first * WW_IDLE_MARK_STRIDE) +
           cpu->idle_marks.items[last] - cpu->idle_marks.items[first] +
           add_up_idle(cpu, window, last * WW_IDLE_MARK_STRIDE, range.after);
}

bool ww_socket_is_on_loopback(const struct ww_timeline *timeline, const struct ww_object *socket)
{
    const char *address = socket->local ? ww_timeline_text(timeline, socket->local) : "";
    return ww_starts_with(address, "127.") || ww_starts_with(address, "[::1]");
}

uint32_t ww_socket_port(const struct ww_timeline *timeline, const struct ww_object *socket,
                        ww_name address)
{
    const char *colon =
        address && !socket->identity ? strrchr(ww_timeline_text(timeline, address), ':') : NULL;
    uint32_t port = 0;
    for (const char *digit = colon ? colon + 1 : ""; *digit >= '0' && *digit <= '9'; digit++)
        port = port * 10 + (uint32_t)(*digit - '0');
    return port & UINT16_MAX;
}
