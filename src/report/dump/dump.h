/* What the files of the report `dump` share. */
#ifndef WW_REPORT_DUMP_DUMP_H
#define WW_REPORT_DUMP_DUMP_H

#include "read/thread_dump/dump.h"
#include "report/report.h"

/* ---- dump_locks.c ---- */

/* A thread's place among those that wait for each other's locks. */
struct ww_lock_link {
    struct ww_lock_link
        *holder; /* of the lock that it wants, or the child that it joins; or NULL */
    /* Where following `holder` ends: at a thread without one, or on reaching a cycle. */
    struct ww_lock_link *end;
    const struct ww_dump_thread *thread;
    const struct ww_dump_line *awaited; /* or NULL */
    /* Those who wait for monitors of this thread's that its stack does not show, one for each. */
    struct ww_lock_link *first_witness, *next_witness;
    size_t deadlock;     /* the cycle that it is part of, from 1; otherwise 0 */
    bool opens_deadlock; /* one member of each cycle */
    bool visited;
};

/* Gives a link for each of the dump's threads, to be freed by the caller. */
struct ww_error *ww_dump_link_locks(const struct ww_dump *dump, struct ww_lock_link **links);

/* ---- dump_rows.c ---- */

struct ww_dump_view {
    struct ww_job *job;
    const struct ww_dump *dump;
    const struct ww_lock_link *links;
};

/* The longest chain of holders that is spelled out. */
enum { WW_MAX_LOCK_CHAIN = 64 };

bool ww_dump_is_chosen(const struct ww_job *job, const struct ww_dump_process *process,
                       const struct ww_dump_thread *thread);
/* Whether it waited for a CPU longer than it ran; null if that is not known. */
struct ww_value ww_starved_cell(const int64_t counters[WW_COUNTER_COUNT]);
/* Whether that is so, and worth a warning in words. */
bool ww_is_starved(const struct ww_lock_link *link);
/* Its own name, or else its process's. */
static inline const char *ww_dump_name(const struct ww_dump_process *process,
                                       const struct ww_dump_thread *thread)
{
    return thread->name ? thread->name : process->name;
}
static inline struct ww_value ww_letter_cell(const struct ww_dump_thread *thread)
{
    return ww_string(*thread->state ? thread->state : NULL);
}
struct ww_error *ww_dump_write_rows(const struct ww_dump_view *view);

/* ---- dump_text.c: the layout of ART, which ww_dump_parse reads back ---- */

void ww_dump_write_text(const struct ww_dump_view *view);

/* ---- dump_findings.c: deadlocks, chains and starved threads, in words ---- */

void ww_dump_write_lock_waits(const struct ww_dump_view *view);
struct ww_error *ww_dump_write_starved(const struct ww_dump_view *view);

/* ---- dump_change.c ---- */

struct ww_error *ww_dump_write_change(struct ww_job *job, const struct ww_dump *before,
                                      const struct ww_dump *after);

/* ---- dump_instant.c ---- */

/* The threads of job->trace at the start of its window. */
struct ww_error *ww_dump_write_instant(struct ww_job *job);

#endif
