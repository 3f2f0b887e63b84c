/* What the files of `watch` share.
 *
 * The whole machine is recorded into memory. The trigger sees each wait go by, and calls for a
 * review. That opens the recent seconds as an ordinary trace, applies the stall rule or the budgets
 * to what is new in them, and has each incident told and saved. */
#ifndef WW_REPORT_WATCH_H
#define WW_REPORT_WATCH_H

#include "live/record/recent.h"
#include "report/check/check.h"
#include "report/watch/queue_times.h"
#include "report/watch/request_times.h"
#include "report/watch/store.h"
#include "report/watch/trigger.h"

enum {
    WW_WATCH_CAUSES = 1024,
    WW_WATCH_MOST_COLUMNS = 64,
    WW_WATCH_VERDICTS = WW_VERDICT_DEADLOCK + 1
};

/* What the kernel's buffers take together, unless that leaves each CPU too little. */
enum { WW_WATCH_BUFFERS = 8 << 20 };

/* How much is being recorded. */
enum ww_watch_detail { WW_DETAIL_PAUSED, WW_DETAIL_NO_STACKS, WW_DETAIL_FULL };

struct ww_known_cause {
    uint64_t cause;
    int64_t number; /* the key `incident`; 0 in a free place */
    int64_t stalls, seen_at;
    char *recording;  /* or NULL */
    int64_t saved_ns; /* the length of the stall for which that was saved */
};

struct ww_watch {
    struct ww_job *job;
    struct ww_recent recent;
    struct ww_probe_observer observer;
    struct ww_trigger trigger;
    struct ww_store store;
    struct ww_check check; /* has the budgets and, during a review, the explainer */
    bool wants_stalls;

    /* review.c */
    struct ww_review_pace pace;
    int64_t reviewed_until;
    int64_t undecided_from;    /* the first end of a wait that may yet be retried, or INT64_MAX */
    struct ww_map hangs;       /* the threads whose open stalls or requests have been told */
    struct ww_map seen_stalls; /* all that the last review found */

    /* journal.c */
    struct ww_known_cause causes[WW_WATCH_CAUSES];
    struct ww_column columns[WW_WATCH_MOST_COLUMNS];
    struct ww_map unclassed_sites; /* that have been shown */
    char *recording;               /* of the review in hand, once it is saved */
    bool tried_saving, writes_rows, output_fails;

    /* governor.c */
    struct ww_governor {
        size_t most_bytes;
        int64_t most_percent; /* of one CPU */
        enum ww_watch_detail detail, most_detail;
        enum ww_watch_detail told_detail; /* the least that a warning has told of */
        int64_t measured_at, own_ns; /* the last reading, and the CPU time that it did not excuse */
        uint64_t lost;
        int64_t debt_ns;                         /* CPU time above the limit */
        int64_t added_at, retry_at, patience_ns; /* of more detail */
        int64_t paused_at;
        bool told_of_memory, told_of_symbols;
    } governor;

    /* metrics.c */
    const char *metrics_path; /* or NULL */
    bool metrics_fail;
    struct ww_queue_times queue_times;
    struct ww_request_times request_times;
    struct ww_watch_counts {
        int64_t stalls[WW_WATCH_VERDICTS];
        int64_t kernel_stalls[WW_MECHANISM_COUNT];
        int64_t causes, breaches, saved, unsaved, untold, reviews;
        int64_t review_ns;
        int64_t blind_ns; /* without a pause that goes on */
    } counts;
};

/* ---- watch.c ---- */

/* Hands the job's warnings to its listener now, since the job may run for months. */
void ww_watch_pass_warnings(struct ww_watch *watch);
/* Turns an error, which may be NULL, into a warning. Returns whether there was one. */
bool ww_watch_survive(struct ww_watch *watch, struct ww_error *error);
WW_PRINTF(2, 3) void ww_watch_note(const struct ww_watch *watch, const char *format, ...);

/* ---- review.c ---- */

enum ww_occasion {
    WW_REVIEW_DUE,
    WW_REVIEW_LAST,  /* nothing that follows will be seen, so no open stall is left for later */
    WW_REVIEW_ASKED, /* saves a recording in any case */
};

/* INT64_MAX if none is called for. */
int64_t ww_watch_review_due(const struct ww_watch *watch);
/* Fails only with WW_ERROR_STOPPED, if nobody reads the output any more. */
struct ww_error *ww_watch_review(struct ww_watch *watch, enum ww_occasion occasion);
/* The part of a review that needs no recorder: tells of what is new in `job->trace`. */
struct ww_error *ww_watch_judge(struct ww_watch *watch, enum ww_occasion occasion);

/* ---- journal.c ---- */

struct ww_watch_incident {
    struct ww_stall_row lead;
    struct ww_words victims;
    int64_t stalls;     /* that have not been counted before */
    const char *budget; /* that it broke, or NULL */
};

void ww_watch_begin_journal(struct ww_watch *watch);
/* These three are for the time of a review. The first prints a line, and saves if the cause is new.
 */
struct ww_error *ww_watch_tell(struct ww_watch *watch, struct ww_watch_incident *incident);
/* Shows a wait that could not be classed, unless its site has been shown. That is no alarm, so it
 * goes with the notes, and never to the output. */
struct ww_error *ww_watch_tell_unclassed(struct ww_watch *watch, const struct ww_wait *wait);
/* Saves once at most in a review. Gives the path, or NULL after a warning. */
const char *ww_watch_save(struct ww_watch *watch, const char *subject);

/* ---- governor.c ---- */

void ww_watch_start_governor(struct ww_watch *watch);
/* Holds the cost in CPU time and memory to its limits. Call it about once a second. */
struct ww_error *ww_watch_govern(struct ww_watch *watch);
int64_t ww_resident_bytes(void);

/* ---- metrics.c ---- */

/* Does nothing without --metrics. */
void ww_watch_write_metrics(struct ww_watch *watch);

#endif
