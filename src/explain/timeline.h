/* A window of a trace in compact arrays, for what needs random access. */
#ifndef WW_EXPLAIN_TIMELINE_H
#define WW_EXPLAIN_TIMELINE_H

#include "trace/trace.h"

enum { WW_TRACK_NO_CPU = 0x3fff };

/* One state of a thread. It lasts until the next one starts, and is never empty. */
struct ww_track_interval {
    int64_t start;
    union {
        uint32_t waker;    /* a wait that a thread ended: its index */
        uint32_t device;   /* with `has_device` */
        ww_name interrupt; /* any other wait: the name of the interrupt that ended it */
        int32_t priority;  /* on a CPU or queued */
    };
    unsigned cpu : 14;
    unsigned state : 3;      /* enum ww_state */
    unsigned waker_kind : 3; /* enum ww_waker_kind */
    unsigned wait_flags : 3;
    unsigned inferred : 1; /* the waker of a wait, or the CPU of a queued thread */
    unsigned has_device : 1;
    unsigned moved : 1; /* the interval before goes on here, in another CPU's queue */
    unsigned cut : 1;   /* the trace or the thread's life ended it */
};

/* Where a wait began, and where its waker was. */
struct ww_wait_site {
    ww_name reason, stack, waker_stack;
};

/* A thread's stays that overlap the window. The first and last keep their true extent. */
struct ww_thread_track {
    WW_VEC(struct ww_track_interval) intervals;
    WW_VEC(struct ww_wait_site) sites; /* by stay, as far as the last that has any */
    int64_t end;

    /* While it is built. */
    uint32_t open_stays; /* the last ones, which belong to an interval that has not ended */
    ww_name early_reason;
    uint16_t waker_cpu;
    uint8_t early_flags;
};

/* One state of a CPU, until the next. */
struct __attribute__((packed, aligned(4))) ww_cpu_track_interval {
    int64_t start;
    unsigned thread : 29; /* an index; 0 for idle, and where it is not known */
    unsigned state : 2;   /* enum ww_cpu_state */
    unsigned known : 1;   /* whether the thread is; it need not be during an interrupt */
};

struct ww_cpu_track {
    WW_VEC(struct ww_cpu_track_interval) intervals;
    int64_t end;
};

struct ww_request {
    int64_t start, end;
    int64_t latest_end; /* of this request and all before it */
    uint64_t bytes;
    uint32_t thread; /* an index, or 0 */
    uint32_t device;
};

struct ww_kill {
    int64_t time;
    const struct ww_thread *thread, *actor; /* any of these three may be NULL */
    const struct ww_process *process;
};

/* A zeroed one is empty. It refers to its machine, whose threads have their last identity. */
struct ww_timeline {
    struct ww_machine *machine;
    struct ww_window window; /* cut to the trace once that has ended */
    const struct ww_window *asked;
    WW_VEC(struct ww_thread_track) lines; /* by thread index */
    WW_VEC(struct ww_cpu_track) cpus;
    WW_VEC(struct ww_request) requests; /* IO, by start */
    WW_VEC(struct ww_kill) kills;
};

/* An observer that fills the timeline. `*window` is read when the trace begins. */
struct ww_observer ww_timeline_observer(struct ww_timeline *timeline,
                                        const struct ww_window *window);
/* Plays the trace into the timeline, which lasts until the trace's next pass. */
struct ww_error *ww_timeline_load(struct ww_timeline *timeline, struct ww_trace *trace);
void ww_timeline_deinit(struct ww_timeline *timeline);

static inline const struct ww_thread *ww_timeline_thread(const struct ww_timeline *timeline,
                                                         size_t index)
{
    return timeline->machine->threads.items[index];
}

/* NULL if the thread has none. */
static inline const char *ww_timeline_name(const struct ww_timeline *timeline, size_t index)
{
    return ww_thread_name(timeline->machine->names, ww_timeline_thread(timeline, index));
}

/* Whether the thread lived in the window and took part in the trace, as against only being listed.
 */
static inline bool ww_timeline_shows(const struct ww_timeline *timeline, size_t index)
{
    return timeline->lines.items[index].intervals.count &&
           ww_timeline_thread(timeline, index)->seen;
}

static inline int64_t ww_track_end(const struct ww_thread_track *line, size_t place)
{
    return place + 1 < line->intervals.count ? line->intervals.items[place + 1].start : line->end;
}

/* The part of a stay that lies in the window. */
static inline struct ww_window ww_track_within(const struct ww_thread_track *line, size_t place,
                                               struct ww_window window)
{
    return (struct ww_window){WW_MAX(line->intervals.items[place].start, window.start),
                              WW_MIN(ww_track_end(line, place), window.end)};
}

static inline int64_t ww_cpu_track_end(const struct ww_cpu_track *cpu, size_t place)
{
    return place + 1 < cpu->intervals.count ? cpu->intervals.items[place + 1].start : cpu->end;
}

static inline struct ww_wait_site ww_track_site(const struct ww_thread_track *line, size_t place)
{
    return place < line->sites.count ? line->sites.items[place] : (struct ww_wait_site){0};
}

/* The place of the last one that starts at or before `time`, or else 0. */
size_t ww_track_find(const struct ww_thread_track *line, int64_t time);
size_t ww_cpu_track_find(const struct ww_cpu_track *cpu, int64_t time);
/* The place of the first request that can end after `time`. */
size_t ww_timeline_first_request(const struct ww_timeline *timeline, int64_t time);

/* The part of the timeline's window in which the thread lived; it may be empty. */
struct ww_window ww_timeline_life(const struct ww_timeline *timeline, size_t thread);
/* The thread's priority at or near that time, or WW_NO_PRIORITY. */
int ww_timeline_priority(const struct ww_timeline *timeline, size_t thread, int64_t time);
/* How many CPUs were idle, on average. */
double ww_timeline_idle_cpus(const struct ww_timeline *timeline, struct ww_window window);

#endif
