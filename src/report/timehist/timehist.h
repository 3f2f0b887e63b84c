/* What the parts of the timehist report share. */
#ifndef WW_REPORT_TIMEHIST_H
#define WW_REPORT_TIMEHIST_H

#include "report/report.h"
#include "write/times.h"

/* A complete slice within the window. With --idle-hist, an idle one under the name and stack of the
 * thread that ran before it. */
struct ww_timehist_line {
    const struct ww_slice *slice;
    const struct ww_thread *thread;
    int64_t start, end;
    int64_t before_migration; /* the part of the delay up to the last migration */
    ww_stack stack;
};

/* A wake-up or migration of `target`, or a loss. */
struct ww_timehist_note {
    enum { WW_NOTE_WAKEUP, WW_NOTE_MIGRATION, WW_NOTE_LOSS } kind;
    const struct ww_thread *actor, *target; /* may be NULL */
    uint16_t cpu, from, to;
    uint64_t lost;
};

struct ww_timehist_task {
    /* The task column, kept while it is that of this name, tid and process. */
    char text[40];
    uint8_t size;
    ww_name name;
    int64_t tid;
    const struct ww_process *process;
};

struct ww_timehist_totals {
    int64_t count, run, min, max, migrations;
    double squares;
    int64_t sleep, blocked, preempted, delay;
    uint8_t left_as;
};

struct ww_timehist {
    struct ww_job *job;
    struct ww_ranges priorities;
    bool lines, summary, visual, wakeups, migrations, next, idle, state, priority, before_migration;
    int64_t max_stack;
    unsigned cpus, recorded;
    bool header_printed;
    struct ww_clock_text clock;
    WW_VEC(struct ww_timehist_task) tasks;    /* by thread index */
    WW_VEC(struct ww_timehist_totals) totals; /* by thread index */
    WW_VEC(struct ww_timehist_cpu {
        int64_t idle;
        const struct ww_thread *last;
        ww_stack last_stack;
    })
    per_cpu;
    WW_VEC(struct ww_idle_stack {
        int64_t ns;
        ww_stack stack;
    })
    idle_stacks; /* by stack */
};

/* ---- timehist_text.c ---- */

void ww_timehist_print_header(struct ww_timehist *hist);
void ww_timehist_print_line(struct ww_timehist *hist, const struct ww_timehist_line *line);
/* Whether each complete slice is a line with the default columns, and counts for nothing else. */
bool ww_timehist_is_plain(const struct ww_timehist *hist);
/* Serves as an observer's `slice` if so. */
void ww_timehist_print_plain(void *context, const struct ww_slice *slice);
void ww_timehist_print_note(struct ww_timehist *hist, const struct ww_timehist_note *note);
/* "name[tid]" or "name[tid/pid]", printable. Returns the columns that it takes. */
enum { WW_TASK_ROOM = 256 };
size_t ww_timehist_say_task(const struct ww_trace *trace, const struct ww_thread *thread,
                            char text[WW_TASK_ROOM]);

/* ---- timehist_summary.c ---- */

/* False without memory. */
bool ww_timehist_count(struct ww_timehist *hist, const struct ww_timehist_line *line);
void ww_timehist_write_summary(struct ww_timehist *hist);

#endif
