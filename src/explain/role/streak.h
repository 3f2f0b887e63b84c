/* A busy thread has hundreds of thousands of brief sleeps, and mostly each is like the one before:
 * the same site, waker and ending. A pass over its track looks at the first of such a streak, and
 * only sums the rest. */
#ifndef WW_EXPLAIN_ROLE_STREAK_H
#define WW_EXPLAIN_ROLE_STREAK_H

#include "timeline/timeline.h"

/* What would be news to the pass, and so ends a streak. Any other kind of wait does too. */
struct ww_streak_limits {
    size_t after;     /* the index at which the pass ends */
    int64_t count;    /* the most sleeps */
    int64_t sleep_ns; /* the longest sleep */
    int64_t queue_ns; /* the longest wait for a CPU */
    int64_t until;    /* the latest end of any interval */
};

/* The sleeps that follow the first. */
struct ww_streak {
    int64_t count, total_ns;
    size_t last; /* the index of the last sleep, which may be the first */
    size_t next; /* that of the first interval which is no part of it */
};

/* All that an interval says but for its time and its CPU. */
static inline uint64_t ww_ending_bits(struct ww_track_interval interval)
{
    uint64_t bits;
    _Static_assert(sizeof interval == sizeof interval.start + sizeof bits, "the rest is one word");
    interval.cpu = 0;
    memcpy(&bits, (const char *)&interval + sizeof interval.start, sizeof bits);
    return bits;
}

/* `between` is optional, and gets each interval on a CPU or in its queue. */
WW_HOT struct ww_streak
ww_streak_after(const struct ww_thread_track *track, size_t first, struct ww_streak_limits limits,
                void (*between)(void *context, const struct ww_track_interval *, int64_t ns),
                void *context)
{
    enum { MOST_INTERVALS = 4096 }; /* between two notes to the pager */
    const struct ww_track_interval *intervals = track->intervals.items;
    const uint64_t ending = ww_ending_bits(intervals[first]);
    const uint32_t detail = ww_track_detail_index(track, first);
    /* The pass keeps its last interval, so each one here has another that gives its end. */
    const size_t stop = WW_MIN(limits.after - 1, first + MOST_INTERVALS);
    struct ww_streak streak = {.last = first, .next = first + 1};
    for (; streak.next < stop && intervals[streak.next + 1].start <= limits.until; streak.next++) {
        const struct ww_track_interval *interval = &intervals[streak.next];
        int64_t ns = interval[1].start - interval->start;
        if (ww_ending_bits(*interval) == ending) {
            if (ns > limits.sleep_ns || streak.count == limits.count ||
                ww_track_detail_index(track, streak.next) != detail)
                break;
            streak.count++;
            streak.total_ns += ns;
            streak.last = streak.next;
        } else if (!ww_state_in(interval->state, WW_ON_CPU_STATES | WW_QUEUED_STATES) ||
                   interval->moved ||
                   (ns > limits.queue_ns && ww_state_in(interval->state, WW_QUEUED_STATES))) {
            break;
        } else if (between) {
            between(context, interval, ns);
        }
    }
    ww_pager_note(track->pager, (int)(streak.next - first) * WW_PAGER_STEP);
    return streak;
}

#endif
