/* What the files of the report `dump` share. */
#ifndef WW_REPORT_DUMP_DUMP_H
#define WW_REPORT_DUMP_DUMP_H

#include "read/thread_dump/dump.h"
#include "report/report.h"

/* ---- dump_places.c ---- */

struct ww_dump_place {
    /* The innermost frame of the program's own code, or else the one that says most; or NULL. */
    const char *frame;
    const char *called; /* the platform's function that it called there, or NULL */
};

struct ww_dump_place ww_dump_place_of(const struct ww_dump *dump,
                                      const struct ww_dump_thread *thread);
/* Whether one of its managed frames begins so. */
bool ww_dump_has_frame(const struct ww_dump *dump, const struct ww_dump_thread *thread,
                       const char *start);
/* Whether it waits for a mutex that its program keeps locked while there is no work. */
bool ww_dump_is_at_gate(const struct ww_dump *dump, const struct ww_dump_thread *thread);
uint64_t ww_dump_stack_hash(const struct ww_dump *dump, const struct ww_dump_thread *thread);
/* The kind of lock that its innermost frames wait for, such as "a mutex"; or NULL. */
const char *ww_dump_lock_in_stack(const struct ww_dump *dump, const struct ww_dump_thread *thread);

/* ---- dump_locks.c ---- */

/* A thread's place among those that wait for each other's locks. */
struct ww_lock_link {
    struct ww_lock_link
        *holder; /* of the lock that it wants, or the child that it joins; or NULL */
    /* Where following `holder` ends: at a thread without one, or on reaching a cycle. */
    struct ww_lock_link *end;
    const struct ww_dump_process *process;
    const struct ww_dump_thread *thread;
    const struct ww_dump_line *awaited; /* or NULL */
    /* Those who wait for monitors of this thread's that its stack does not show, one for each. */
    struct ww_lock_link *first_witness, *next_witness;
    size_t deadlock;     /* the cycle that it is part of, from 1; otherwise 0 */
    bool opens_deadlock; /* one member of each cycle */
    bool holds_up;       /* it is another's holder */
    bool is_at_gate;
    bool visited;

    /* Kept by dump_findings.c. */
    bool shown;
    struct ww_dump_place place;
    struct ww_lock_link *next; /* in its group */
};

/* Gives a link for each of the dump's threads, to be freed by the caller. */
struct ww_error *ww_dump_link_locks(const struct ww_dump *dump, struct ww_lock_link **links);

/* ---- dump_rows.c ---- */

struct ww_dump_view {
    struct ww_job *job;
    const struct ww_dump *dump;
    struct ww_lock_link *links;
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

/* ---- dump_steps.c: parts of sentences ---- */

bool ww_dump_is_held_up(const struct ww_lock_link *link);
void ww_dump_say_thread(struct ww_out *out, const struct ww_dump_thread *thread);
void ww_dump_say_process(struct ww_out *out, const struct ww_dump_process *process);
/* " waits for ...", of `count` threads like this one. False, with no words, if that is not known.
 */
bool ww_dump_say_wait(struct ww_out *out, const struct ww_lock_link *link, size_t count);
void ww_dump_say_state(struct ww_out *out, const struct ww_dump_thread *thread);
/* Begins a new line, if the place is known. */
void ww_dump_say_place(struct ww_out *out, const struct ww_lock_link *link);

/* ---- dump_findings.c and dump_starved.c ---- */

struct ww_error *ww_dump_write_findings(const struct ww_dump_view *view);
struct ww_error *ww_dump_write_starved(const struct ww_dump_view *view);

/* ---- dump_change.c ---- */

struct ww_error *ww_dump_write_change(struct ww_job *job, const struct ww_dump *before,
                                      const struct ww_dump *after);

/* ---- dump_instant.c ---- */

/* The threads of job->trace at the start of its window. */
struct ww_error *ww_dump_write_instant(struct ww_job *job);

#endif
