/* A whole trace in compact arrays, for what needs random access.
 *
 * It holds finished intervals only, and refers to the trace's tables and to no machine. It covers
 * the whole trace even where a window is asked for, so that a wait which crosses the window's edge
 * keeps its length and its waker, and gets the same explanation in every window. */
#ifndef WW_TIMELINE_TIMELINE_H
#define WW_TIMELINE_TIMELINE_H

#include "base/window.h"
#include "model/facts.h"
#include "model/goroutine_wait.h"
#include "model/interval.h"
#include "model/tables.h"
#include "timeline/turns.h"

enum { WW_TRACK_NO_CPU = 0x3fff, WW_TRACK_FLAGS = 0x1f };

/* One state of a thread. It lasts until the next one starts, and is never empty. */
struct ww_track_interval {
    int64_t start;
    union {
        uint32_t waker;    /* a wait that a thread ended: that thread's index */
        uint32_t device;   /* a wait with `has_device` */
        ww_name interrupt; /* any other wait: the name of the interrupt that ended it, or 0 */
        int32_t priority;  /* on a CPU or queued */
    };
    unsigned cpu : 14;       /* where it ran, was queued or last ran; or WW_TRACK_NO_CPU */
    unsigned state : 3;      /* enum ww_state */
    unsigned waker_kind : 3; /* enum ww_waker_kind */
    unsigned flags : 5;      /* the WW_WAIT_ bits within WW_TRACK_FLAGS */
    unsigned inferred : 1;   /* the waker of a wait, or the CPU of a queued thread */
    unsigned has_device : 1;
    unsigned moved : 1; /* the interval before goes on here, in another CPU's queue */
    unsigned open : 1;  /* the trace ended first */
    unsigned by_signal : 1, by_reply : 1, by_packet : 1; /* as in struct ww_waker */
};

/* What is known of a wait beyond its interval. Equal ones are stored once. */
struct ww_wait_detail {
    struct ww_wait_site site;
    ww_stack waker_stack;
    uint32_t ready_object; /* the descriptor that ended a poll, or 0 */
};

/* An application's marker, or a binder call from request to reply. Each kind nests in a thread. */
struct ww_span {
    int64_t start, end;
    ww_name name;
    uint32_t parent; /* the index of the one around it, plus 1; or 0 */
    uint32_t server; /* of a binder call: the index of the thread that received it, or 0 */
    bool unfinished; /* its end is not in the trace, so `end` is where sight of it was lost */
};

struct ww_spans {
    struct ww_span *items; /* by start, the outer one first */
    size_t count, capacity;
};

/* A finished span of a whole process: an async marker, or a frame of the frame timeline. */
struct ww_process_span {
    int64_t start, end;
    ww_name name; /* for a frame its layer, or 0 for the whole display */
    int32_t pid;
    uint32_t thread;    /* that ended the marker; 0 for a frame */
    uint32_t budget_ns; /* this and the next two are as in the event */
    uint16_t jank, delay_ms;
    bool is_frame;
};

/* A profiler's sight of a running thread. */
struct __attribute__((packed, aligned(4))) ww_sample {
    int64_t time;
    ww_stack stack;
};

/* A call that its thread did not sleep on alone, as an event loop's. */
struct ww_track_call {
    int64_t end, start;
    uint32_t object;
    uint32_t replier; /* a thread's index, or 0 for another machine */
    uint32_t turn;    /* its number, which then gives the replier; 0 where turns are not recorded */
    bool inferred;    /* the replier is */
};

/* Time in one of the kernel's mechanisms, in which the thread ran. It may have slept there too. */
struct ww_stretch {
    int64_t start, end;
    uint32_t detail; /* in the timeline's `details`; its object is the mechanism */
    bool continues;  /* it and the one before are one wait, whose holder may have changed */
    bool open;       /* the wait went on, and its end is not in the trace */
    bool inferred;   /* from a sample */
};

/* A long trace's largest arrays lie in a mapped scratch file. The look-ups below tell the pager of
 * their work, so that it can give back the pages that they have touched. */
struct ww_pager {
    int work_left;
    void (*relieve)(struct ww_pager *pager); /* when that is used up; it sets a new amount */
    void (*destroy)(struct ww_pager *pager); /* first takes the arrays out of the timeline */
};

enum { WW_PAGER_STEP = 1, WW_PAGER_TURN = 16, WW_PAGER_SEARCH = 256 };

/* `pager` is NULL where all is in memory. */
static inline void ww_pager_note(struct ww_pager *pager, int work)
{
    if (WW_UNLIKELY(pager) && (pager->work_left -= work) < 0)
        pager->relieve(pager);
}

/* All that one thread did. */
struct ww_thread_track {
    WW_VEC(struct ww_track_interval) intervals;
    int64_t end; /* of the last interval */
    struct ww_pager *pager;
    /* By interval, as far as the last that has one: an index in the timeline's `details`. */
    WW_VEC(uint32_t) details;
    struct ww_track_extras {
        struct ww_spans spans, binder_calls;
        WW_VEC(struct ww_sample) samples;    /* by time */
        WW_VEC(struct ww_track_call) calls;  /* by end */
        WW_VEC(struct ww_turn_mark) marks;   /* by time */
        WW_VEC(struct ww_stretch) stretches; /* by time; none overlap */
    } * extras;                              /* NULL if it has none of these */
};

/* One state of a CPU, until the next. */
struct __attribute__((packed, aligned(4))) ww_cpu_track_interval {
    int64_t start;
    unsigned thread : 29; /* an index; 0 for idle, and where it is not known */
    unsigned state : 2;   /* enum ww_cpu_state */
    unsigned known : 1;   /* whether the thread is; it need not be during an interrupt */
};

/* A cgroup could not run on a CPU, having used up its quota. */
struct ww_throttle {
    int64_t start, end;
    uint32_t cgroup;
};

/* The same by inference, where throttles are not recorded: a process could not run at all. */
struct ww_quota_stop {
    int64_t owner; /* its pid, or the tid of a thread whose process is not known */
    int64_t start, end;
};

/* The host ran something else on a virtual CPU for `ns`, somewhere between the two times. */
struct ww_steal {
    int64_t start, end, ns;
};

enum { WW_IDLE_MARK_STRIDE = 256 };

struct ww_cpu_track {
    WW_VEC(struct ww_cpu_track_interval) intervals;
    int64_t end;
    struct ww_pager *pager;
    /* Optional: its idle time before every WW_IDLE_MARK_STRIDEth interval, and in all. */
    WW_VEC(int64_t) idle_marks;
    int64_t idle_ns;
    WW_VEC(struct ww_throttle) throttles; /* by start */
    WW_VEC(struct ww_steal) steals;       /* by start */
};

enum { WW_FEW_CPUS = 16 };

/* The idle time of all CPUs together, which spares ww_timeline_idle_cpus a search of each. That
 * function fills it, if it is called often. */
struct ww_idle_sums {
    WW_VEC(struct ww_idle_change) changes;
    uint64_t searches;
    bool tried, made;
};

/* A request to a disk. */
struct ww_disk_request {
    int64_t start, end;
    int64_t latest_end; /* of this request and all that started before it */
    uint64_t bytes : 63, writes : 1;
    uint32_t thread; /* the index of its submitter or of its pages' dirtier, or 0 */
    uint32_t device;
};

/* A zeroed one is empty. */
struct ww_timeline {
    struct ww_tables *tables; /* not owned; its threads have their last identity */
    struct ww_facts facts;
    struct ww_window window;               /* that was asked for, cut to the trace */
    WW_VEC(struct ww_thread_track) tracks; /* by thread index, one for each */
    WW_VEC(struct ww_cpu_track) cpus;
    WW_VEC(struct ww_wait_detail) details; /* the first is empty */
    WW_VEC(struct ww_turn) turns;          /* in the order in which they were finished */
    WW_VEC(uint32_t) turn_indices;         /* by number */
    WW_VEC(uint32_t) listed_calls; /* by object: the number of its call from before the trace */
    WW_VEC(uint32_t) far_ends;     /* by object: the socket that last had the same SYN, or 0 */
    WW_VEC(struct ww_connection) connections;
    WW_VEC(struct ww_packet_fact) packet_facts;   /* by ports, then by time */
    WW_VEC(struct ww_disk_request) disk_requests; /* by start */
    WW_VEC(struct ww_kill) kills;                 /* in the window */
    WW_VEC(struct ww_process_span) process_spans;
    WW_VEC(struct ww_goroutine_wait) goroutine_waits; /* by pid, then by start */
    WW_VEC(struct ww_quota_stop) quota_stops;         /* by owner, then by time */
    struct ww_pager *pager;
    struct ww_idle_sums *idle_sums; /* optional; for more than WW_FEW_CPUS */
    int64_t vsync_period;           /* 0 if the trace does not show it */
};

/* From `first` up to but not `after`. */
struct ww_index_range {
    size_t first, after;
};

void ww_timeline_deinit(struct ww_timeline *timeline);

/* The port in one of the socket's two addresses; 0 for a Unix socket. */
uint32_t ww_socket_port(const struct ww_timeline *timeline, const struct ww_object *socket,
                        ww_name address);

/* Whether its address is the loopback's, so that a socket of another network namespace with the
 * same ports is of another connection. */
bool ww_socket_is_on_loopback(const struct ww_timeline *timeline, const struct ww_object *socket);

/* The other end of a TCP connection by its sequence number, whatever its addresses; or 0. */
static inline uint32_t ww_far_end(const struct ww_timeline *timeline, uint32_t socket)
{
    return socket < timeline->far_ends.count ? timeline->far_ends.items[socket] : 0;
}

/* A socket's key among those of its network namespace, or with the network 0 among those of all. */
static inline uint64_t ww_ends_key(uint32_t network, ww_name local, ww_name remote)
{
    return ww_hash_add(ww_hash_add(network, local), remote);
}

static inline uint32_t ww_socket_ports(const struct ww_timeline *timeline,
                                       const struct ww_object *socket)
{
    return ww_port_pair(ww_socket_port(timeline, socket, socket->local),
                        ww_socket_port(timeline, socket, socket->remote));
}

/* For whoever fills the timeline: the thread's extras, made if need be. NULL without memory. */
struct ww_track_extras *ww_timeline_make_extras(struct ww_timeline *timeline, size_t thread);

/* For the same, where `facts.guesses_wakers`: puts the wake-ups that chance explains down to an
 * interrupt. False without memory. */
bool ww_timeline_clear_bystanders(struct ww_timeline *timeline);

/* For the same: fills `quota_stops`. False without memory. */
bool ww_timeline_find_quotas(struct ww_timeline *timeline);
/* Those of the thread's process that overlap the window. */
struct ww_index_range ww_timeline_quota_stops(const struct ww_timeline *timeline, size_t thread,
                                              struct ww_window window);

/* The name of a softirq that only a wake-up's context flags show. */
#define WW_SOME_SOFTIRQ "softirq"

/* A sleep that such a softirq ended. */
struct ww_softirq_wakeup {
    uint32_t thread, interval; /* the sleeper's index, and the index in its track */
    uint32_t host;             /* the thread that the softirq ran on; 0 for idle */
};

/* For whoever fills the timeline: makes the host the waker, as the sender of a packet, where chance
 * does not explain that the softirq ran on it. False without memory. */
bool ww_timeline_find_senders(struct ww_timeline *timeline, const struct ww_softirq_wakeup *wakeups,
                              size_t count);

/* ---- Threads ---- */

static inline const struct ww_thread *ww_timeline_thread(const struct ww_timeline *timeline,
                                                         size_t index)
{
    return timeline->tables->tasks.threads.items[index];
}

/* NULL for the index 0, which stands for "no thread" wherever idle cannot be meant. */
static inline const struct ww_thread *ww_timeline_thread_if(const struct ww_timeline *timeline,
                                                            size_t index)
{
    return index ? ww_timeline_thread(timeline, index) : NULL;
}

static inline const char *ww_timeline_text(const struct ww_timeline *timeline, ww_name name)
{
    return ww_names_text(&timeline->tables->names, name);
}

/* NULL if the thread has none. */
static inline const char *ww_timeline_name(const struct ww_timeline *timeline, size_t index)
{
    return ww_thread_name(&timeline->tables->names, ww_timeline_thread(timeline, index));
}

/* The part of the window in which the thread lived; it may be empty. A recorded command lives from
 * when the recorder lets it go. */
struct ww_window ww_timeline_life(const struct ww_timeline *timeline, size_t thread);
/* Whether the thread lived in the window, and the trace does more than list it. */
bool ww_timeline_shows(const struct ww_timeline *timeline, size_t thread);
/* The thread's priority at or near that time, or WW_NO_PRIORITY. */
int ww_timeline_priority(const struct ww_timeline *timeline, size_t thread, int64_t time);

/* ---- A thread's track ---- */

/* The index of the last interval that starts at or before `time`, or else 0. */
size_t ww_track_find(const struct ww_thread_track *track, int64_t time);

static inline int64_t ww_track_end(const struct ww_thread_track *track, size_t index)
{
    ww_pager_note(track->pager, WW_PAGER_STEP);
    return index + 1 < track->intervals.count ? track->intervals.items[index + 1].start
                                              : track->end;
}

static inline int64_t ww_track_length(const struct ww_thread_track *track, size_t index)
{
    return ww_track_end(track, index) - track->intervals.items[index].start;
}

/* The part of an interval that lies in the window. */
static inline struct ww_window ww_track_within(const struct ww_thread_track *track, size_t index,
                                               struct ww_window window)
{
    return ww_window_cut(window, track->intervals.items[index].start, ww_track_end(track, index));
}

/* The intervals that overlap a window. */
struct ww_index_range ww_track_range(const struct ww_thread_track *track, struct ww_window window);

/* The index of an interval's entry in the timeline's `details`; 0 if nothing more is known. */
static inline uint32_t ww_track_detail_index(const struct ww_thread_track *track, size_t index)
{
    return index < track->details.count ? track->details.items[index] : 0;
}

static inline const struct ww_wait_detail *ww_track_detail(const struct ww_timeline *timeline,
                                                           const struct ww_thread_track *track,
                                                           size_t index)
{
    return &timeline->details.items[ww_track_detail_index(track, index)];
}

/* The descriptor that ended a poll, or else the object that the wait began on. */
static inline uint32_t ww_detail_object(const struct ww_wait_detail *detail)
{
    return detail->ready_object ? detail->ready_object : detail->site.object;
}

/* The innermost marker, or binder call, that is open at `time`; or NULL. */
const struct ww_span *ww_track_span_at(const struct ww_thread_track *track, int64_t time);
const struct ww_span *ww_track_binder_call_at(const struct ww_thread_track *track, int64_t time);
/* The marker around one of the track's, or NULL. */
static inline const struct ww_span *ww_span_parent(const struct ww_thread_track *track,
                                                   const struct ww_span *span)
{
    return span->parent ? &track->extras->spans.items[span->parent - 1] : NULL;
}
/* The markers that begin in the window. */
struct ww_index_range ww_track_spans(const struct ww_thread_track *track, struct ww_window window);
/* The samples taken in the window, and the calls that end in it or at its end. */
struct ww_index_range ww_track_samples(const struct ww_thread_track *track,
                                       struct ww_window window);
struct ww_index_range ww_track_calls(const struct ww_thread_track *track, struct ww_window window);

/* The stretches that overlap the window. */
struct ww_index_range ww_track_stretches(const struct ww_thread_track *track,
                                         struct ww_window window);

/* The index of the thread's first mark after `time`, which is their count if there is none. */
size_t ww_track_mark_after(const struct ww_thread_track *track, int64_t time);

/* NULL past either end. */
static inline const struct ww_turn_mark *ww_track_mark(const struct ww_thread_track *track,
                                                       size_t index)
{
    return track->extras && index < track->extras->marks.count ? &track->extras->marks.items[index]
                                                               : NULL;
}

/* ---- Turns ---- */

/* NULL for the number 0. */
static inline const struct ww_turn *ww_timeline_turn(const struct ww_timeline *timeline,
                                                     size_t number)
{
    ww_pager_note(timeline->pager, WW_PAGER_TURN);
    return number ? &timeline->turns.items[timeline->turn_indices.items[number]] : NULL;
}

static inline const struct ww_connection *ww_turn_connection(const struct ww_timeline *timeline,
                                                             const struct ww_turn *turn)
{
    return &timeline->connections.items[turn->connection];
}

/* ---- CPUs and disks ---- */

size_t ww_cpu_track_find(const struct ww_cpu_track *cpu, int64_t time);
struct ww_index_range ww_cpu_track_range(const struct ww_cpu_track *cpu, struct ww_window window);

static inline int64_t ww_cpu_track_end(const struct ww_cpu_track *cpu, size_t index)
{
    ww_pager_note(cpu->pager, WW_PAGER_STEP);
    return index + 1 < cpu->intervals.count ? cpu->intervals.items[index + 1].start : cpu->end;
}

/* The throttles that can overlap the window, of any cgroup. */
struct ww_index_range ww_cpu_track_throttles(const struct ww_cpu_track *cpu,
                                             struct ww_window window);
/* The most that the host can have taken from the CPU in the window. */
int64_t ww_cpu_track_stolen(const struct ww_cpu_track *cpu, struct ww_window window);
int64_t ww_cpu_track_idle(const struct ww_cpu_track *cpu, struct ww_window window);
/* How many CPUs were idle, on average. */
double ww_timeline_idle_cpus(const struct ww_timeline *timeline, struct ww_window window);
/* The requests from the first to the last that overlaps the window. */
struct ww_index_range ww_timeline_disk_requests(const struct ww_timeline *timeline,
                                                struct ww_window window);

#endif
