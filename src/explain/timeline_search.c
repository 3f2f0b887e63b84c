/* Looking things up in a finished timeline. */
#include "explain/timeline.h"

/* How many of the ascending times, which lie `stride` bytes apart, are at or before `time`. */
static inline size_t count_up_to(const void *first, size_t count, size_t stride, int64_t time)
{
    size_t low = 0;
    while (count) {
        size_t half = count / 2;
        int64_t middle;
        memcpy(&middle, (const char *)first + (low + half) * stride, sizeof middle);
        low += middle <= time ? half + 1 : 0;
        count = middle <= time ? count - half - 1 : half;
    }
    return low;
}

size_t ww_track_find(const struct ww_thread_track *line, int64_t time)
{
    size_t count = count_up_to(line->intervals.items, line->intervals.count,
                               sizeof(struct ww_track_interval), time);
    return count ? count - 1 : 0;
}

size_t ww_cpu_track_find(const struct ww_cpu_track *cpu, int64_t time)
{
    size_t count = count_up_to(cpu->intervals.items, cpu->intervals.count,
                               sizeof(struct ww_cpu_track_interval), time);
    return count ? count - 1 : 0;
}

size_t ww_timeline_first_request(const struct ww_timeline *timeline, int64_t time)
{
    if (!timeline->requests.count)
        return 0;
    return count_up_to(&timeline->requests.items->latest_end, timeline->requests.count,
                       sizeof(struct ww_request), time);
}

struct ww_window ww_timeline_life(const struct ww_timeline *timeline, size_t thread)
{
    const struct ww_thread_track *line = &timeline->lines.items[thread];
    if (!line->intervals.count)
        return (struct ww_window){timeline->window.start, timeline->window.start};
    return (struct ww_window){WW_MAX(line->intervals.items[0].start, timeline->window.start),
                              WW_MIN(line->end, timeline->window.end)};
}

int ww_timeline_priority(const struct ww_timeline *timeline, size_t thread, int64_t time)
{
    const struct ww_thread_track *line = &timeline->lines.items[thread];
    size_t place = ww_track_find(line, time);
    /* A wait has none, so look before it, where no wake-up has boosted it, and then after. */
    const size_t nearby[] = {place, place - 1, place + 1};
    for (size_t i = 0; i < WW_LENGTH(nearby); i++) {
        const struct ww_track_interval *interval =
            nearby[i] < line->intervals.count ? &line->intervals.items[nearby[i]] : NULL;
        if (interval && ww_state_in(interval->state, WW_ON_CPU_STATES | WW_QUEUED_STATES) &&
            interval->priority != WW_NO_PRIORITY)
            return interval->priority;
    }
    return ww_timeline_thread(timeline, thread)->priority;
}

double ww_timeline_idle_cpus(const struct ww_timeline *timeline, struct ww_window window)
{
    int64_t idle = 0;
    for (size_t i = 0; i < timeline->cpus.count; i++) {
        const struct ww_cpu_track *cpu = &timeline->cpus.items[i];
        for (size_t at = ww_cpu_track_find(cpu, window.start);
             at < cpu->intervals.count && cpu->intervals.items[at].start < window.end; at++)
            if (cpu->intervals.items[at].state == WW_CPU_IDLE)
                idle += ww_window_overlap(window, cpu->intervals.items[at].start,
                                          ww_cpu_track_end(cpu, at));
    }
    return window.end > window.start ? (double)idle / (double)(window.end - window.start) : 0;
}
