/* Tells a wait that held a thread up from one in which it had nothing to do, by comparing it with
 * how that thread usually waits. No name takes part in this. */
#ifndef WW_EXPLAIN_HABIT_H
#define WW_EXPLAIN_HABIT_H

#include "explain/timeline.h"

/* Of some of a thread's sleeps. */
struct ww_spread {
    int64_t count, low, median, high; /* the 25th, 50th and 90th percentile */
};

struct ww_habit {
    const struct ww_timeline *timeline;
    uint32_t thread;
    struct ww_spread all;
    struct ww_spread own;    /* ended by a timer or a device */
    struct ww_spread native; /* ended by `usual_waker` */
    uint32_t usual_waker;    /* the thread that ended more than half of all, or 0 */
    int64_t held_rounds;     /* own sleeps after which it at once waited long for a thread */
    ww_name idle_stack;      /* of its longest own sleep: a wait there merely beat its timeout */
    bool works;              /* it is on a CPU for more than a moment now and then */
    bool idles_blocked;      /* its only way to wait is uninterruptible, and it does little else */
};

/* `shortest` is the least that counts as long. */
struct ww_error *ww_habit_learn(struct ww_habit *habit, const struct ww_timeline *timeline,
                                size_t thread, int64_t shortest);
/* For the thread's wait at this place. */
bool ww_habit_was_held_up(const struct ww_habit *habit, size_t place);

#endif
