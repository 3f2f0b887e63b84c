#include "explain/stall.h"

#include "explain/habit.h"

static int64_t length_of(const struct ww_stall *stall)
{
    return stall->end - stall->start;
}

struct ww_error *ww_find_stalls(struct ww_stall_finder *finder, size_t thread)
{
    const struct ww_timeline *timeline = finder->timeline;
    const struct ww_thread_track *line = &timeline->lines.items[thread];
    const struct ww_track_interval *intervals = line->intervals.items;
    struct ww_habit habit = {0};
    finder->stalls.count = 0;
    for (size_t first = 0, last; first < line->intervals.count; first = last + 1) {
        last = first;
        bool queued = ww_state_in(intervals[first].state, WW_QUEUED_STATES);
        while (queued && last + 1 < line->intervals.count && intervals[last + 1].moved)
            last++;
        int64_t end = ww_track_end(line, last);
        if (end - intervals[first].start < finder->shortest || intervals[last].cut ||
            !(queued || ww_state_in(intervals[first].state, WW_WAITING_STATES)))
            continue;
        struct ww_stall stall = {WW_MAX(intervals[first].start, timeline->window.start),
                                 WW_MIN(end, timeline->window.end),
                                 (uint32_t)thread,
                                 intervals[last].cpu,
                                 queued ? WW_RUNNABLE : intervals[first].state,
                                 ww_track_site(line, first)};
        if (length_of(&stall) < finder->shortest ||
            (finder->only && !ww_choice_has_cpu(finder->only, stall.cpu)))
            continue;
        if (!queued && !finder->every_wait) {
            WW_TRY(habit.timeline ? NULL
                                  : ww_habit_learn(&habit, timeline, thread, finder->shortest));
            if (!ww_habit_was_held_up(&habit, first))
                continue;
        }
        if (!WW_VEC_PUSH(&finder->stalls, stall))
            return ww_error_no_memory();
    }
    return NULL;
}

static bool is_alike(const struct ww_stall *stall, const struct ww_stall *worst)
{
    return stall->state == worst->state && length_of(stall) >= length_of(worst) / 3;
}

/* The mean gap between the ends of the stalls that are alike, if none is a tenth off it. */
static int64_t find_period(const struct ww_stall_finder *finder, const struct ww_worst_stall *worst)
{
    int64_t first = WW_NONE;
    int64_t last = WW_NONE;
    int64_t shortest = INT64_MAX;
    int64_t longest = 0;
    for (size_t i = 0; i < finder->stalls.count; i++) {
        const struct ww_stall *stall = &finder->stalls.items[i];
        if (!is_alike(stall, &worst->stall))
            continue;
        if (first == WW_NONE) {
            first = stall->end;
        } else {
            shortest = WW_MIN(shortest, stall->end - last);
            longest = WW_MAX(longest, stall->end - last);
        }
        last = stall->end;
    }
    int64_t mean = worst->alike >= 3 ? (last - first) / (worst->alike - 1) : 0;
    return mean && WW_MAX(longest - mean, mean - shortest) <= mean / 10 ? mean : WW_NONE;
}

struct ww_worst_stall ww_worst_of_stalls(const struct ww_stall_finder *finder)
{
    const struct ww_stall *stalls = finder->stalls.items;
    struct ww_worst_stall worst = {.stall = stalls[0], .count = (int64_t)finder->stalls.count};
    for (size_t i = 0; i < finder->stalls.count; i++) {
        worst.total_ns += length_of(&stalls[i]);
        if (length_of(&stalls[i]) > length_of(&worst.stall))
            worst.stall = stalls[i];
    }
    for (size_t i = 0; i < finder->stalls.count; i++)
        worst.alike += is_alike(&stalls[i], &worst.stall);
    worst.period = find_period(finder, &worst);
    return worst;
}

int ww_longest_stall_first(const void *left, const void *right)
{
    const struct ww_stall *a = left;
    const struct ww_stall *b = right;
    if (length_of(a) != length_of(b))
        return WW_COMPARE(length_of(b), length_of(a));
    return a->start != b->start ? WW_COMPARE(a->start, b->start) : WW_COMPARE(a->thread, b->thread);
}

struct ww_error *ww_find_worst_stalls(struct ww_stall_finder *finder)
{
    const struct ww_timeline *timeline = finder->timeline;
    finder->worst.count = 0;
    for (size_t i = 1; i < timeline->lines.count; i++) {
        if (finder->only && !ww_choice_has_thread(finder->only, timeline->machine->names,
                                                  ww_timeline_thread(timeline, i)))
            continue;
        WW_TRY(ww_find_stalls(finder, i));
        if (finder->stalls.count && !WW_VEC_PUSH(&finder->worst, ww_worst_of_stalls(finder)))
            return ww_error_no_memory();
    }
    WW_VEC_SORT(&finder->worst, ww_longest_stall_first);
    return NULL;
}

void ww_stall_finder_deinit(struct ww_stall_finder *finder)
{
    free(finder->stalls.items);
    free(finder->worst.items);
    *finder = (struct ww_stall_finder){0};
}
