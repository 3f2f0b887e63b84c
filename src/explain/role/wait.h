/* A wait, and what can be said of it without looking at any other. */
#ifndef WW_EXPLAIN_ROLE_WAIT_H
#define WW_EXPLAIN_ROLE_WAIT_H

#include "explain/role/rules.h"
#include "timeline/threads.h"

#define WW_CALL_OF_TURN UINT32_MAX
#define WW_CALL_OF_GOROUTINE 0x80000000U /* plus an index in the timeline's goroutine_waits */

/* A thread's wait, which is several intervals if it was retried or moved between queues. */
struct ww_wait {
    int64_t start, end;
    uint32_t thread;
    uint32_t first, last; /* indices in its track; the last says how the wait ended */
    uint32_t detail;      /* the last one's, in the timeline's details */
    /* An event loop's call, as an index in its track's calls plus 1 or WW_CALL_OF_TURN; otherwise
     * 0. The wait then lasts from the request to the reply, whatever else the thread did in
     * between. A goroutine's wait lies beside the states of its process's first thread in the same
     * way. */
    uint32_t call;
    uint32_t turn; /* the number of the call that it waits on, or of the request that it is; or 0 */
    uint8_t rule;  /* enum ww_rule */
    uint8_t kind;  /* enum ww_wait_kind; the rule's */
    bool open;     /* the trace ended first */
    bool is_stretch; /* the thread ran in it, and it may begin and end within an interval */
    bool is_sampled; /* a stretch that is inferred from samples */
};

static inline const struct ww_thread_track *ww_track_of(const struct ww_timeline *timeline,
                                                        size_t thread)
{
    return &timeline->tracks.items[thread];
}

static inline struct ww_wait ww_with_rule(struct ww_wait wait, enum ww_rule rule)
{
    wait.rule = (uint8_t)rule;
    wait.kind = ww_rules[rule].kind;
    return wait;
}

static inline struct ww_wait ww_wait_over(const struct ww_thread_track *track, size_t thread,
                                          struct ww_index_range intervals)
{
    size_t last = intervals.after - 1;
    return (struct ww_wait){.start = track->intervals.items[intervals.first].start,
                            .end = ww_track_end(track, last),
                            .thread = (uint32_t)thread,
                            .first = (uint32_t)intervals.first,
                            .last = (uint32_t)last,
                            .detail = ww_track_detail_index(track, last),
                            .kind = WW_KIND_UNCLASSED,
                            .open = track->intervals.items[last].open};
}

/* One interval as a wait, not yet classed. */
static inline struct ww_wait ww_single_wait(const struct ww_thread_track *track, size_t thread,
                                            size_t index)
{
    return ww_wait_over(track, thread, (struct ww_index_range){index, index + 1});
}

static inline const struct ww_wait_detail *ww_wait_detail(const struct ww_timeline *timeline,
                                                          const struct ww_wait *wait)
{
    return &timeline->details.items[wait->detail];
}

/* Whether a timer ended the interval. On Linux a sleep that an unnamed interrupt ended counts too,
 * unless the recorder marks each timeout. */
static inline bool ww_ends_by_timer(const struct ww_timeline *timeline,
                                    const struct ww_track_interval *wait)
{
    return wait->waker_kind == WW_WAKER_TIMER ||
           (wait->waker_kind == WW_WAKER_INTERRUPT && !wait->interrupt &&
            wait->state == WW_SLEEPING && !timeline->facts.higher_priority_wins &&
            !(timeline->facts.recorded & WW_RECORDED_OBJECTS));
}

/* Whether a signal ended a wait for a lock, a reply or room, none of which a signal brings. */
static inline bool ww_is_interrupted(const struct ww_timeline *timeline,
                                     const struct ww_thread_track *track, size_t index)
{
    return track->intervals.items[index].by_signal &&
           (ww_track_detail(timeline, track, index)->site.flags &
            (WW_WAIT_FOR_LOCK | WW_WAIT_FOR_REPLY | WW_WAIT_FOR_ROOM));
}

/* Whether a signal ended the wait before the thread had what it waited for: it was interrupted, or
 * killed, or taken out of a deadlock. Its waker then says nothing of the cause. */
bool ww_is_broken_off(const struct ww_timeline *timeline, const struct ww_wait *wait);

/* The interval that says how it ended. */
static inline const struct ww_track_interval *ww_wait_ending(const struct ww_timeline *timeline,
                                                             const struct ww_wait *wait)
{
    return &timeline->tracks.items[wait->thread].intervals.items[wait->last];
}

/* The goroutine's wait that it stands for, or NULL. */
static inline const struct ww_goroutine_wait *ww_wait_goroutine(const struct ww_timeline *timeline,
                                                                const struct ww_wait *wait)
{
    return wait->call >= WW_CALL_OF_GOROUTINE && wait->call != WW_CALL_OF_TURN
               ? &timeline->goroutine_waits.items[wait->call - WW_CALL_OF_GOROUTINE]
               : NULL;
}

/* For an event loop's call: its socket and who answered, as far as it says so itself. */
static inline struct ww_track_call ww_wait_call(const struct ww_timeline *timeline,
                                                const struct ww_wait *wait)
{
    if (wait->call < WW_CALL_OF_GOROUTINE)
        return timeline->tracks.items[wait->thread].extras->calls.items[wait->call - 1];
    if (wait->call != WW_CALL_OF_TURN)
        return (struct ww_track_call){0};
    return (struct ww_track_call){
        .object = ww_turn_connection(timeline, ww_timeline_turn(timeline, wait->turn))->object};
}

/* The id of what it was on, or 0. */
static inline uint32_t ww_wait_object(const struct ww_timeline *timeline,
                                      const struct ww_wait *wait)
{
    return wait->call ? ww_wait_call(timeline, wait).object
                      : ww_detail_object(ww_wait_detail(timeline, wait));
}

/* Whether it is a poll, select or epoll, as an event loop's waits are. True if that is not known.
 */
bool ww_is_poll(const struct ww_timeline *timeline, const struct ww_wait *wait);

/* Whether nothing speaks against two threads' waits being for one lock. */
bool ww_may_share_queue(const struct ww_timeline *timeline, const struct ww_wait *a,
                        const struct ww_wait *b);

static inline struct ww_window ww_wait_window(const struct ww_wait *wait)
{
    return (struct ww_window){wait->start, wait->end};
}

static inline bool ww_same_window(struct ww_window a, struct ww_window b)
{
    return a.start == b.start && a.end == b.end;
}

static inline int64_t ww_wait_length(const struct ww_wait *wait)
{
    return wait->end - wait->start;
}

/* The index of the thread that ended it, or 0. */
static inline uint32_t ww_wait_waker(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    const struct ww_track_interval *ending = ww_wait_ending(timeline, wait);
    return ending->waker_kind == WW_WAKER_THREAD ? ending->waker : 0;
}

/* What it was on, if that is of this kind; otherwise NULL. */
static inline const struct ww_object *
ww_wait_on(const struct ww_timeline *timeline, const struct ww_wait *wait, enum ww_object_kind kind)
{
    const struct ww_object *object =
        ww_object_at(&timeline->tables->objects, ww_wait_object(timeline, wait));
    return object && object->kind == kind ? object : NULL;
}

/* The waker's own wait that the thread had ended just before it began to wait, or NULL. */
const struct ww_track_interval *ww_wait_that_it_ended(const struct ww_timeline *timeline,
                                                      const struct ww_wait *wait);
/* Whether the waker is a descendant of the thread's that woke it by ending. */
bool ww_is_join(const struct ww_timeline *timeline, const struct ww_wait *wait);

static inline bool ww_is_nearly_all(int64_t part, int64_t whole)
{
    return part >= whole - whole / 10;
}

/* Which of the `count` waits in a part of a list stands for that part. Even spacing could fall into
 * step with a thread that goes round several servers. */
static inline size_t ww_choose_among(uint64_t part, size_t count)
{
    return (size_t)(ww_hash_add(part, count) >> 32) % count;
}

#endif
