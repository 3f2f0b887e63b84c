/* An open trace, which can be played through the machine any number of times. */
#ifndef WW_TRACE_TRACE_H
#define WW_TRACE_TRACE_H

#include "base/window.h"
#include "model/machine.h"
#include "read/catalog/catalog.h"
#include "trace/choice.h"

/* Everything that it points to must outlive the trace. */
struct ww_trace_options {
    struct ww_read_options read;
    struct ww_window window; /* an end of 0 is open */
    bool window_on_clock;    /* otherwise it counts from the trace's start */
    bool allow_no_switches;
    const struct ww_ranges *ports; /* whose servers are found before the first pass; or NULL */
    struct ww_warnings *warnings;
    struct ww_listener listener; /* for progress */
    /* Asked now and then; true ends the pass with WW_ERROR_STOPPED. May be NULL. */
    bool (*cancelled)(void *context);
    void *context;
};

struct ww_trace {
    char *path;
    struct ww_trace_options options;
    struct ww_catalog catalog; /* that holds `input`, unless the creator does */
    struct ww_input input;
    const struct ww_reader *reader;
    /* Its tasks are those of the first whole pass, and so end with their last names and ids. */
    struct ww_tables tables;
    /* Known from the observer's `begin` on. An open end stays INT64_MAX: see ww_trace_extent. */
    struct ww_window window;
    struct ww_facts facts;    /* being filled during the first pass */
    bool scanned;             /* a pass has finished, so `tables` and `facts` are complete */
    WW_VEC(bool) active_cpus; /* once scanned: whether each CPU's state was known at some time */

    /* Of the running or latest pass. */
    struct ww_machine *machine;
    struct ww_tasks *tasks; /* `tables.tasks` in the first pass, and then `later_tasks` */

    struct ww_tasks later_tasks;
    struct ww_facts later_facts;
    struct ww_corrections corrections; /* complete after ww_trace_prepare_sweep */
};

/* Opens the file and finds its format. Errors here and below begin with the path. */
struct ww_error *ww_trace_create(const char *path, const struct ww_trace_options *options,
                                 struct ww_trace **trace);
/* Accepts NULL. */
void ww_trace_destroy(struct ww_trace *trace);

/* A trace whose events come from `reader`, which finds `data` as its input's. */
struct ww_error *ww_trace_create_with(const char *title, const struct ww_reader *reader,
                                      const void *data, const struct ww_trace_options *options,
                                      struct ww_trace **trace);

/* Plays the whole trace to the observer. Fails if there are no context switches, or if the window
 * lies outside the trace. */
struct ww_error *ww_trace_replay(struct ww_trace *trace, const struct ww_observer *observer);
/* Makes a first pass if there has been none, so that the facts and each thread's last identity are
 * known from the start of the next. */
struct ww_error *ww_trace_prescan(struct ww_trace *trace);
/* The same for an observer that looks at open intervals: the passes that follow have corrections.
 */
struct ww_error *ww_trace_prepare_sweep(struct ww_trace *trace);

/* For an observer: the time of the event in hand, and a way to end the pass with an error. */
static inline int64_t ww_trace_now(const struct ww_trace *trace)
{
    return ww_machine_now(trace->machine);
}
void ww_trace_fail(const struct ww_trace *trace, struct ww_error *error);

/* Finds the number of CPUs and what was recorded: from the header, or else by a prescan. */
struct ww_error *ww_trace_describe(struct ww_trace *trace, unsigned *cpus, unsigned *recorded);

/* The window within the trace, once that is prescanned. */
static inline struct ww_window ww_trace_extent(const struct ww_trace *trace)
{
    return (struct ww_window){trace->window.start, WW_MIN(trace->window.end, trace->facts.end)};
}

/* Refuses a step that cuts a prescanned trace's window into more than WW_MAX_STEPS. */
struct ww_error *ww_trace_check_step(const struct ww_trace *trace, int64_t step);

/* The thread as it is at the end of the trace or, during the first pass, as it is now. */
static inline const struct ww_thread *ww_trace_final(const struct ww_trace *trace,
                                                     const struct ww_thread *thread)
{
    const struct ww_tasks *tasks = &trace->tables.tasks;
    return thread->index < tasks->threads.count ? tasks->threads.items[thread->index] : thread;
}

/* The same for a process. */
static inline const struct ww_process *ww_trace_final_process(const struct ww_trace *trace,
                                                              const struct ww_process *process)
{
    const struct ww_tasks *tasks = &trace->tables.tasks;
    return process->index < tasks->processes.count ? tasks->processes.items[process->index]
                                                   : process;
}

/* The end of a thread's life within a scanned trace. */
static inline int64_t ww_thread_end_time(const struct ww_facts *facts,
                                         const struct ww_thread *thread)
{
    return thread->end == WW_NONE ? facts->end : thread->end;
}

static inline const char *ww_trace_text(const struct ww_trace *trace, ww_name name)
{
    return ww_names_text(&trace->tables.names, name);
}

/* The file's name without its folders. */
const char *ww_trace_title(const struct ww_trace *trace);

#endif
