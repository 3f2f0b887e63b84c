/* Decides when the recent events are worth a review. It sees every wait and turn, and classes none:
 * it only remembers what reviews said of the long ones at each site or port, so that idle threads
 * and long polls, which make nearly all of them, seldom cost a review. */
#ifndef WW_REPORT_WATCH_TRIGGER_H
#define WW_REPORT_WATCH_TRIGGER_H

#include "explain/role/classify.h"
#include "live/bpf/observer.h"
#include "trace/choice.h"

/* A wait that goes on is reported once it has lasted this long. */
enum { WW_HANG_NS = 1000000000, WW_TRIGGER_SITES = 4096 };

enum ww_urgency {
    WW_REVIEW_SOON,     /* nothing like it has been seen */
    WW_REVIEW_IN_TIME,  /* before it is dropped from memory */
    WW_REVIEW_IF_CHEAP, /* it is probably idleness */
    WW_URGENCY_COUNT,
};

struct ww_trigger_site {
    uint64_t key;
    int64_t longest_ns; /* of the waits that have been reviewed */
    int64_t idle_until; /* its waits count as idleness up to then */
    int64_t reviewed_at;
    uint8_t idle_reviews;
    bool stalls;
    /* The longest wait that awaits a review; `tid` is 0 if there is none, and for a port. */
    int32_t tid;
    struct ww_window wait;
    bool is_sum; /* it is the last of many short ones */
};

/* Set the first group and zero the rest. Its size is fixed. */
struct ww_trigger {
    int64_t shortest;
    const struct ww_choice *choice;
    const struct ww_known_threads *threads;
    const struct ww_open_turns *turns;
    int32_t own_pid;
    int64_t started_at; /* of the events, since the last pause */

    /* The first and last time that called for a review with each urgency; zero if none has. */
    struct ww_window calls[WW_URGENCY_COUNT];
    struct ww_trigger_site sites[WW_TRIGGER_SITES];
};

/* These three take what a ww_probe_observer is told. */
void ww_trigger_woken(struct ww_trigger *trigger, struct ww_known_thread *thread,
                      struct ww_wait_ending ending);
void ww_trigger_stretch(struct ww_trigger *trigger, struct ww_known_thread *thread,
                        struct ww_window wait);
void ww_trigger_queued(struct ww_trigger *trigger, struct ww_known_thread *thread,
                       struct ww_window wait);
void ww_trigger_turn_ended(struct ww_trigger *trigger, const struct ww_known_end *turn,
                           int64_t time);
/* Looks for waits and turns that go on. Call it about once a second. */
void ww_trigger_find_hangs(struct ww_trigger *trigger, int64_t now);

struct ww_review_pace {
    int64_t last_at, cost_ns; /* when the last review ended, and the CPU time that it took */
    int64_t affordable_at;    /* when the next fits in the time that reviews may take at most */
    int64_t held_ns;          /* how long events stay in memory */
};

/* When the next review is due; INT64_MAX if none is called for. */
int64_t ww_trigger_due(const struct ww_trigger *trigger, struct ww_review_pace pace);
/* Learns from a review of the events up to the end of the timeline. */
void ww_trigger_learn(struct ww_trigger *trigger, struct ww_waits *waits);
/* Drops the calls for a review up to that time. */
void ww_trigger_settle(struct ww_trigger *trigger, int64_t until);

/* When a stall that reaches back beyond the timeline really began, as far as that was seen. */
int64_t ww_trigger_true_start(const struct ww_trigger *trigger, const struct ww_timeline *timeline,
                              const struct ww_wait *stall);

#endif
