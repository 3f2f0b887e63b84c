/* What the parts of the summary report share. docs/commands.md defines the quantities. */
#ifndef WW_REPORT_SUMMARY_H
#define WW_REPORT_SUMMARY_H

#include "report/report.h"
#include "trace/queue_watch.h"

/* In the order of --sort's words. */
enum ww_quantity {
    WW_SUM_RUN,
    WW_SUM_QUEUED,
    WW_SUM_IDLE,
    WW_SUM_INTERRUPT,
    WW_SUM_SWITCHES,
    WW_SUM_FAULTS,
    WW_SUM_FAULT_NS,
    WW_SUM_IO_OPS,
    WW_SUM_IO_NS,
    WW_SUM_IO_BYTES,
    WW_SUM_PRESSURE,
    WW_SUM_KILLS,
    WW_SUM_FUTURE,
    WW_SUM_SWITCH_INS,
    WW_SUM_INTERRUPTS,
    WW_SUM_UNKNOWN,
    WW_SUM_WALLCLOCK,
    WW_SUM_COUNT,
};

/* The figures of one thread, process or CPU in one step. */
struct ww_tally {
    int64_t sums[WW_SUM_COUNT];
    int64_t kept_off;  /* interrupted or queued: the most that the look-ahead can add */
    int64_t key;       /* to sort by */
    uint32_t index;    /* of the thread, process or CPU */
    uint32_t threads;  /* that ran */
    bool stopped;      /* the look-ahead adds no more */
    bool chosen;       /* a process with a chosen thread */
    bool ran_unplaced; /* a thread that ran before its process was known */
};

/* Tallies that exist only for those who took part. */
struct ww_tallies {
    WW_VEC(struct ww_tally) list;
    WW_VEC(struct ww_tally *) by_index; /* or NULL */
};

enum { WW_IDLE_STATES = 10 };

struct ww_power_tally {
    double khz_ns;
    int64_t known_ns;
    int64_t idle_state_ns[WW_IDLE_STATES];
};

struct ww_step {
    struct ww_window window;
    int64_t horizon;       /* the end of its look-ahead; WW_NONE if that passes the trace's end */
    bool looks_ahead;      /* it is closed, and the horizon has not been reached */
    struct ww_tally total; /* only what belongs to no CPU */
    struct ww_tallies cpus, processes, threads;
    WW_VEC(struct ww_power_tally) power; /* by CPU */
    /* The most CPUs that were idle together, and for how long. */
    uint32_t most_idle;
    int64_t most_idle_ns;
};

/* The CPUs that count for one thing. */
struct ww_cover {
    int64_t ns;     /* with at least one of them; while there is one, less the time */
    uint32_t depth; /* how many */
    bool is_listed;
};

/* What a CPU counts for. A process's threads count for WW_COVER_PROCESS plus its index. */
enum { WW_COVER_NOTHING, WW_COVER_IDLE, WW_COVER_RUN, WW_COVER_PROCESS };
enum { WW_COVER_QUEUE = 1 << 16 };

struct ww_cover_change {
    int64_t time;
    uint32_t from, to;
};

struct ww_covers {
    /* By what they count for. The depth of WW_COVER_NOTHING falls from 0 as CPUs become known. */
    WW_VEC(struct ww_cover) all;
    WW_VEC(uint32_t) listed;       /* those that have had a CPU in the open step */
    struct ww_cover_change *queue; /* a ring of WW_COVER_QUEUE, in time order */
    size_t applied, queued;
    int64_t reached, latest; /* the times of the last applied and the last queued */
    bool too_late;           /* a change reached back further than the queue */
};

struct ww_summary_cpu {
    const struct ww_thread *last_runner;
    int64_t last_run_end;
    uint32_t cover; /* of its open interval */
    int64_t khz, khz_since, idle_state_since;
    uint8_t idle_state; /* + 1 */
};

/* The open activities of one kind that count towards the same rows, taken together so that a step
 * costs the same for any number of them. */
struct ww_open_sum {
    uint64_t key;
    const struct ww_thread *thread; /* whose tally takes them all, or NULL */
    int64_t count;
    int64_t late_ns; /* how long after the open step's start they began, added up */
    uint8_t kind;    /* enum ww_activity_kind */
};

/* See summary_queues.c. */
struct ww_crowds {
    WW_VEC(struct ww_crowd {
        uint64_t key;
        const struct ww_thread *stand_in; /* whose tally takes the time of all; it may have left */
        int64_t count;
        uint16_t cpu;
    })
    list;
    struct ww_map numbers; /* by key: an index plus 1 */
    WW_VEC(struct ww_crowd_member {
        uint64_t key;
        int64_t since; /* 0 if it is in no crowd */
    })
    members; /* by thread index */
};

enum { WW_LOOK_AHEAD_STEPS = 5, WW_HELD_STEPS = WW_LOOK_AHEAD_STEPS + 2 };
enum { WW_BY_CPU = 1, WW_BY_PROCESS = 2, WW_BY_THREAD = 4, WW_BY_CGROUP = 16 };

struct ww_summary {
    struct ww_job *job;
    unsigned levels;
    unsigned sort; /* a quantity, or past WW_SUM_FUTURE for the id */
    int64_t length, limit;
    bool stepping; /* otherwise the whole trace is one step, whose end is not known yet */

    /* A ring: steps [oldest, newest) are closed and wait for their horizon; `now` is `newest`. */
    struct ww_step steps[WW_HELD_STEPS];
    size_t oldest, newest;
    struct ww_step *now;

    WW_VEC(struct ww_summary_cpu) cpus;
    struct ww_covers covers;
    struct ww_queue_watch watch; /* has the queued threads that are in no crowd */
    struct ww_crowds crowds;
    WW_VEC(struct ww_open_sum) open_sums; /* only while stepping */
    struct ww_map open_sum_numbers;       /* by key: an index plus 1 */
    struct ww_tally spare;                /* takes what could not get memory */
    struct ww_summary_cpu spare_cpu;
    bool out_of_memory;
};

/* ---- summary_tally.c ---- */

/* Ends the pass for want of memory. */
void ww_summary_fail(struct ww_summary *summary);

__attribute__((cold)) struct ww_tally *ww_tally_add(struct ww_summary *summary,
                                                    struct ww_tallies *tallies, uint32_t index);

/* NULL if there is none. */
static inline struct ww_tally *ww_tally_find(const struct ww_tallies *tallies, uint32_t index)
{
    return index < tallies->by_index.count ? tallies->by_index.items[index] : NULL;
}

/* Never NULL. Valid until the next tally is made. */
static inline struct ww_tally *ww_tally_of(struct ww_summary *summary, struct ww_tallies *tallies,
                                           uint32_t index)
{
    struct ww_tally *tally = ww_tally_find(tallies, index);
    return WW_UNLIKELY(!tally) ? ww_tally_add(summary, tallies, index) : tally;
}

/* Empties a step, keeping its memory. */
void ww_step_reset(struct ww_step *step, struct ww_window window);
void ww_summary_release(struct ww_summary *summary);

/* ---- summary_queues.c ---- */

/* Adds to the open step. Returns the thread's tally. */
static inline struct ww_tally *
ww_add_queued(struct ww_summary *summary, const struct ww_thread *thread, uint16_t cpu, int64_t ns)
{
    struct ww_step *step = summary->now;
    struct ww_tally *tally = ww_tally_of(summary, &step->threads, thread->index);
    tally->sums[WW_SUM_QUEUED] += ns;
    (cpu == WW_NO_CPU ? &step->total : ww_tally_of(summary, &step->cpus, cpu))
        ->sums[WW_SUM_QUEUED] += ns;
    return tally;
}

static inline void ww_count_queued(struct ww_summary *summary,
                                   const struct ww_thread_interval *interval, int64_t end)
{
    int64_t ns = ww_window_overlap(summary->now->window, interval->start, end);
    if (ns && ww_choice_has_cpu(&summary->job->choice, interval->cpu))
        ww_add_queued(summary, interval->thread, interval->cpu, ns)->kept_off += ns;
}

/* Counts the threads that are queued as the open step ends. */
void ww_count_queues(struct ww_summary *summary);
/* Call it as a thread's interval ends or changes its CPU. */
void ww_leave_crowd(struct ww_summary *summary, const struct ww_thread *thread);

/* ---- summary_cover.c ---- */

/* For the next function, where the change reaches back or fills the queue. */
void ww_covers_insert(struct ww_summary *summary, struct ww_cover_change change);

/* `from` and `to` differ or are both nothing, and `all` reaches both. */
WW_HOT void ww_covers_change(struct ww_summary *summary, struct ww_cover_change change)
{
    struct ww_covers *covers = &summary->covers;
    if (WW_UNLIKELY(change.time < covers->latest ||
                    covers->queued - covers->applied == WW_COVER_QUEUE - 1)) {
        ww_covers_insert(summary, change);
        return;
    }
    covers->queue[covers->queued++ % WW_COVER_QUEUE] = change;
    covers->latest = change.time;
}

/* Counts everything up to `time` into the open step. */
void ww_covers_settle(struct ww_summary *summary, int64_t time);

/* ---- summary_sweep.c ---- */

/* Plays the trace and writes each step, except one that lasts to its end: that is left in `now`. */
struct ww_error *ww_summary_sweep(struct ww_summary *summary);

/* ---- summary_rows.c ---- */

void ww_summary_begin_table(struct ww_summary *summary);
bool ww_summary_lists_threads(const struct ww_summary *summary);
/* Equal for threads that count towards the same rows. `thread` may be NULL. */
uint64_t ww_summary_rows_key(const struct ww_summary *summary, const struct ww_thread *thread);
/* Adds threads to their processes. */
void ww_summary_roll_up(struct ww_summary *summary, struct ww_step *step);
/* Writes a step that has been rolled up. This reorders its tallies. */
void ww_summary_write(struct ww_summary *summary, struct ww_step *step);

#endif
