/* What kind of wait an interval is: one that held the thread up, or one in which it had nothing to
 * do. The stall rule and the chain walk both ask here. docs/why.md gives the rules and reasons. */
#ifndef WW_EXPLAIN_WAIT_H
#define WW_EXPLAIN_WAIT_H

#include "explain/functions.h"
#include "timeline/timeline.h"

enum ww_wait_kind {
    /* These hold a thread up. */
    WW_KIND_CPU,
    WW_KIND_DISK,
    WW_KIND_KERNEL, /* any other uninterruptible wait */
    WW_KIND_LOCK,
    WW_KIND_ROOM, /* a full pipe or socket */
    WW_KIND_STOPPED,
    WW_KIND_CALL,
    WW_KIND_THREAD,  /* for another thread, in the middle of its own work */
    WW_KIND_STARVED, /* for work from a producer that is always busy */
    WW_KIND_SPAN,    /* any other wait inside a marked piece of work */

    WW_KIND_UNCLASSED,
    /* These do not. */
    WW_KIND_TIMER,
    WW_KIND_CHILD,
    WW_KIND_IDLE,

    WW_KIND_DOUBTFUL, /* not a result: its own evidence does not settle it */
};

static inline bool ww_kind_holds_up(enum ww_wait_kind kind)
{
    return kind < WW_KIND_UNCLASSED;
}

/* "cpu", "disk", "lock"... */
const char *ww_wait_kind_name(enum ww_wait_kind kind);

/* A thread's wait, which is several intervals if it was retried or moved between queues. */
struct ww_wait {
    int64_t start, end;
    uint32_t thread;
    uint32_t first, last; /* indices in its track; the last says how the wait ended */
    uint32_t detail;      /* the last one's, in the timeline's details */
    /* An event loop's call, as an index in its track's calls plus 1; otherwise 0. The wait then
     * lasts from the request to the reply, whatever else the thread did in between. */
    uint32_t call;
    uint8_t kind; /* enum ww_wait_kind */
    bool open;    /* the trace ended first */
};

/* A thread's waits at one site, or, without sites, those that ended in one way. */
struct ww_site_profile {
    uint64_t key;
    int64_t total_ns, longest_ns;
    uint32_t count;
    uint32_t woken; /* how many did not time out */
    /* Of its waits for a reply: how many that socket ended, and how many another descriptor. */
    uint32_t answered, passed_over;
    uint32_t first, last, last_woken; /* indices in the track */
    uint8_t evidence;                 /* enum ww_wait_kind, of the longest */
    uint8_t usual_kind; /* enum ww_wait_kind plus 1, of most; 0 until it is asked for */
    uint8_t long_poll;  /* whether it is one, plus 1; 0 until it is asked for */
};

/* How a thread spends its time, over the whole trace. */
struct ww_thread_profile {
    WW_VEC(struct ww_site_profile) sites;
    int64_t ns[WW_STATE_COUNT];
    int64_t longest_timer_ns; /* of the sleeps that its own timer ended */
    int64_t longest_ended_ns; /* of the sleeps that ended inside the trace */
    uint32_t preemptions, waits, sleeps, timer_sleeps;
    bool in_kernel; /* see ww_is_kernel_thread */
    bool changes_priority;
};

/* Set `timeline` and `stacks.tables`, and zero the rest. What it learns is kept for later calls. */
struct ww_waits {
    const struct ww_timeline *timeline;
    struct ww_stack_reader stacks;
    WW_VEC(uint8_t) evidence;                    /* by detail: its enum ww_wait_kind plus 1 */
    WW_VEC(struct ww_thread_profile *) profiles; /* by thread; NULL until it is needed */
    struct ww_map site_indices;                  /* by thread and key, plus 1 */
    struct ww_map users;                         /* see ww_other_end */
    struct ww_map by_tid;                        /* the first thread's index; filled on demand */
    bool users_known;
    bool failed; /* memory ran out, so some answer may have been wrong */
};

void ww_waits_deinit(struct ww_waits *waits);

/* The whole wait that a queued or waiting interval is part of. */
struct ww_wait ww_wait_at(struct ww_waits *waits, size_t thread, size_t index);
/* The wait that one of an event loop's calls stands for. */
struct ww_wait ww_wait_of_call(struct ww_waits *waits, size_t thread, size_t call);
/* Whether a short wait is of a kind that holds up. It is judged with the others at its site, which
 * is much cheaper than ww_wait_at. Returns WW_KIND_IDLE if not. */
enum ww_wait_kind ww_short_wait_kind(struct ww_waits *waits, size_t thread, size_t index);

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

/* Whether the thread may go back to the wait that this interval ends. */
static inline bool ww_may_resume(const struct ww_timeline *timeline,
                                 const struct ww_thread_track *track, size_t index)
{
    return ww_ends_by_timer(timeline, &track->intervals.items[index]) ||
           ww_is_interrupted(timeline, track, index);
}

/* Whether a signal ended the wait before the thread had what it waited for: it was interrupted, or
 * killed. Its waker then says nothing of the cause. */
bool ww_is_broken_off(const struct ww_timeline *timeline, const struct ww_wait *wait);

/* The interval that says how it ended. */
static inline const struct ww_track_interval *ww_wait_ending(const struct ww_timeline *timeline,
                                                             const struct ww_wait *wait)
{
    return &timeline->tracks.items[wait->thread].intervals.items[wait->last];
}

/* NULL unless it is an event loop's call. */
static inline const struct ww_track_call *ww_wait_call(const struct ww_timeline *timeline,
                                                       const struct ww_wait *wait)
{
    return wait->call ? &timeline->tracks.items[wait->thread].extras->calls.items[wait->call - 1]
                      : NULL;
}

/* The id of what it was on, or 0. */
static inline uint32_t ww_wait_object(const struct ww_timeline *timeline,
                                      const struct ww_wait *wait)
{
    return wait->call ? ww_wait_call(timeline, wait)->object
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

/* A wait's facts as text, which lasts as long as the tables. Each is NULL if it is not recorded. */
struct ww_wait_texts {
    const char *call, *object;
    const char *code; /* the program's function that waited */
    const char *span; /* the innermost marker around it */
};
struct ww_wait_texts ww_describe_wait(struct ww_waits *waits, const struct ww_wait *wait);

/* Whether the trace shows that it is one of the kernel's own threads. Names are no evidence. */
bool ww_is_kernel_thread(const struct ww_timeline *timeline, size_t thread);
/* Whether the thread exits soon after that time, without sleeping again. */
bool ww_exits_after(const struct ww_timeline *timeline, size_t thread, int64_t time);
/* Whether it belongs to the program that made the recording. */
bool ww_is_recorder_thread(const struct ww_timeline *timeline, size_t thread);

/* The index of the thread that has this tid at that time, or has it next; 0 if there is none. */
uint32_t ww_thread_with_tid(struct ww_waits *waits, int64_t tid, int64_t time);

/* Which of the `count` waits in a part of a list stands for that part. Even spacing could fall into
 * step with a thread that goes round several servers. */
static inline size_t ww_choose_among(uint64_t part, size_t count)
{
    return (size_t)(ww_hash_add(part, count) >> 32) % count;
}

/* How a thread spent a window. */
struct ww_time_by_kind {
    int64_t running_ns, unknown_ns;
    int64_t ns[WW_KIND_DOUBTFUL]; /* of waits */
};
struct ww_time_by_kind ww_time_by_kind(struct ww_waits *waits, size_t thread,
                                       struct ww_window window);

/* For the function below. */
const struct ww_thread_profile *ww_make_profile(struct ww_waits *waits, size_t thread);

/* Never NULL. */
static inline const struct ww_thread_profile *ww_profile_of(struct ww_waits *waits, size_t thread)
{
    return thread < waits->profiles.count && waits->profiles.items[thread]
               ? waits->profiles.items[thread]
               : ww_make_profile(waits, thread);
}

/* Whether the thread seldom leaves a CPU of its own accord, like a batch job or a busy loop. */
bool ww_is_cpu_bound(struct ww_waits *waits, size_t thread);
/* Whether `thread` has ended a sleep of `sleeper`'s. Always false in a trace that has sites. */
bool ww_has_woken(struct ww_waits *waits, size_t thread, size_t sleeper);

/* ---- For wait.c, sites.c, replies.c and peers.c ---- */

/* What one interval's own evidence says; WW_KIND_DOUBTFUL if that is not enough. */
enum ww_wait_kind ww_evidence_at(struct ww_waits *waits, const struct ww_thread_track *track,
                                 size_t index);
/* Tells a thread's sites apart; 0 if the trace does not. */
static inline uint64_t ww_site_key(const struct ww_timeline *timeline,
                                   const struct ww_thread_track *track, size_t index)
{
    const struct ww_wait_site *site = &ww_track_detail(timeline, track, index)->site;
    return site->stack_pointer ? (uint64_t)site->stack_pointer << 32 | site->call : site->stack;
}

static inline struct ww_wait ww_wait_over(const struct ww_thread_track *track, size_t thread,
                                          struct ww_index_range intervals, enum ww_wait_kind kind)
{
    size_t last = intervals.after - 1;
    return (struct ww_wait){.start = track->intervals.items[intervals.first].start,
                            .end = ww_track_end(track, last),
                            .thread = (uint32_t)thread,
                            .first = (uint32_t)intervals.first,
                            .last = (uint32_t)last,
                            .detail = ww_track_detail_index(track, last),
                            .kind = (uint8_t)kind,
                            .open = track->intervals.items[last].open};
}

/* One interval as a wait, whose kind is not set. */
static inline struct ww_wait ww_single_wait(const struct ww_thread_track *track, size_t thread,
                                            size_t index)
{
    return ww_wait_over(track, thread, (struct ww_index_range){index, index + 1}, 0);
}

/* False if the interval is certainly no part of a wait with retries. */
bool ww_may_be_retried(struct ww_waits *waits, size_t thread, size_t index);
/* The nearest wait in `direction` from `index`, if the thread did next to nothing in between;
 * otherwise `index`. */
size_t ww_adjacent_wait(const struct ww_thread_track *track, size_t index, int direction);
/* Whether what looks like a call at this interval's site is none: a long poll that only asks for
 * work, or a poll that includes a socket on which messages go one way. */
bool ww_expects_no_reply(struct ww_waits *waits, size_t thread, size_t index);
/* Whether the thread breaks off its usual rounds to wait for the end of another of its process. */
bool ww_joins_in_mid_loop(struct ww_waits *waits, const struct ww_wait *wait);
/* Settles a doubtful wait by the thread's other waits, and by what its waker did. */
enum ww_wait_kind ww_settle_doubt(struct ww_waits *waits, const struct ww_wait *wait);

/* The thread that last waited at the other end of a socket or pipe, or 0. */
uint32_t ww_other_end(struct ww_waits *waits, const struct ww_wait *wait);
/* Whether the object with this id is a pipe that more than one thread waits to read. */
bool ww_has_several_readers(struct ww_waits *waits, uint32_t id);
/* Whether the thread waits on that object, but for room, or at that stack, at some time. */
bool ww_thread_waits_like(struct ww_waits *waits, size_t thread, const struct ww_wait_site *site);

#endif
