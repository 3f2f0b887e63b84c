/* The pieces of work that a trace marks, of all kinds in one form, and why each took its time.
 * docs/android.md has the rules. */
#ifndef WW_EXPLAIN_INCIDENT_WORK_H
#define WW_EXPLAIN_INCIDENT_WORK_H

#include "explain/incident/explainer.h"

enum ww_work_kind { WW_WORK_MARKER, WW_WORK_ASYNC, WW_WORK_FRAME, WW_WORK_BINDER };

/* A finished span. */
struct ww_work {
    struct ww_window extent;
    const char *name; /* never NULL; it lasts as long as the tables */
    /* The thread that it belongs to, or 0: for a start-up and a frame, the app's main thread, and
     * for any other async marker the one that ended it. */
    uint32_t thread;
    int32_t pid;  /* or WW_NONE */
    uint8_t kind; /* enum ww_work_kind */
    bool is_startup;
    bool lacks_app; /* a start-up whose `thread` is only the one that ended it */

    /* The rest is of a frame. */
    bool late;
    bool at_fault;     /* it is late through its own process, and not through a later stage */
    bool inferred;     /* there is no frame timeline, so its length is compared with the vsync's */
    uint32_t jank;     /* WW_JANK_ bits */
    int64_t budget_ns; /* or 0 */
    int64_t delay_ns;  /* how long after its time it began */
    uint32_t renderer; /* the thread that drew it, or 0 */
    int64_t handed_on; /* when the main thread was done with it */
    int64_t drawn;     /* when the renderer was */
};

struct ww_works {
    struct ww_work *items;
    size_t count, capacity;
};

/* "marker", "async", "frame" or "binder". */
const char *ww_work_kind_name(enum ww_work_kind kind);

/* Which work is wanted. A zeroed one takes all. */
struct ww_work_filter {
    bool only_deadlines; /* frames and start-ups */
    bool (*wants)(const void *context, const struct ww_work *work);
    const void *context;
};

/* Appends the work that overlaps the timeline's window, slowest first. */
struct ww_error *ww_find_work(struct ww_waits *waits, struct ww_work_filter filter,
                              struct ww_works *works);

/* ---- work_shares.c ---- */

/* The thread and the time that explain the work. For a frame that is its longest stage. */
struct ww_work_stage {
    uint32_t thread;
    struct ww_window window;
};
struct ww_work_stage ww_main_stage(const struct ww_timeline *timeline, const struct ww_work *work);

enum { WW_MOST_WORK_SHARES = 32 };

struct ww_work_finding {
    struct ww_work_stage stage;
    struct ww_finding finding; /* its `main` is NULL if no thread explains the work */
    uint64_t cause;            /* equal for work that was slow for one reason */
    /* The charges that begin in one way: with a state of the thread's own, whose key is its enum
     * ww_cause, or with a wait for one process. The largest comes first. */
    struct ww_work_share {
        uint64_t key;
        const struct ww_charge *longest;
        int64_t ns;
    } shares[WW_MOST_WORK_SHARES];
    size_t share_count;
    /* The marker inside the work in which the thread ran longest. */
    struct ww_work_step {
        const struct ww_span *span; /* NULL if there is none */
        int64_t running_ns;
    } step;
};

/* Fills the explainer's account with the main stage. */
struct ww_error *ww_judge_work(struct ww_explainer *explainer, const struct ww_work *work,
                               struct ww_work_finding *found);

#endif
