/* An open trace, which can be played through the machine any number of times. */
#ifndef WW_TRACE_TRACE_H
#define WW_TRACE_TRACE_H

#include "model/machine.h"
#include "read/reader.h"

/* Start included, end excluded. */
struct ww_window {
    int64_t start, end;
};

/* How long [start, end) lies in the window. */
static inline int64_t ww_window_overlap(struct ww_window window, int64_t start, int64_t end)
{
    int64_t length = WW_MIN(end, window.end) - WW_MAX(start, window.start);
    return WW_MAX(length, 0);
}

static inline bool ww_window_holds(struct ww_window window, int64_t time)
{
    return time >= window.start && time < window.end;
}

/* Whether [start, end) overlaps the window or, if empty, lies in it. */
static inline bool ww_window_touches(struct ww_window window, int64_t start, int64_t end)
{
    return start < window.end && (end > window.start || start >= window.start);
}

/* Everything that it points to must outlive the trace. */
struct ww_trace_options {
    struct ww_read_options read;
    struct ww_window window; /* an end of 0 is open */
    bool window_on_clock;    /* otherwise it counts from the trace's start */
    bool allow_no_switches;
    struct ww_warnings *warnings;
    struct ww_listener listener; /* for progress */
    /* Asked now and then; true ends the pass with WW_ERROR_STOPPED. May be NULL. */
    bool (*cancelled)(void *context);
    void *context;
};

struct ww_trace {
    char *path;
    struct ww_trace_options options;
    struct ww_input input;
    const struct ww_reader *reader;
    struct ww_names names;
    /* Known from the observer's `begin` on. An open end stays INT64_MAX: see ww_trace_extent. */
    struct ww_window window;
    /* Being filled during the first pass, and complete once `prescanned`. */
    struct ww_facts facts;
    bool scanned;
    /* The machine of the first whole pass. It keeps each thread's last name, tid and process. */
    struct ww_machine first_pass;
    /* The machine of the running or latest pass: `census` or `replayer`. */
    struct ww_machine *machine;

    struct ww_machine replayer;
    struct ww_facts replay_facts;
    struct ww_corrections corrections;
};

/* Opens the file and finds its format. Errors here and below begin with the path. */
struct ww_error *ww_trace_create(const char *path, const struct ww_trace_options *options,
                                 struct ww_trace **trace);
/* Accepts NULL. */
void ww_trace_destroy(struct ww_trace *trace);

/* Plays the whole trace to the observer. The first pass is also the prescan. Fails if there are no
 * context switches, or if the window lies outside the trace. */
struct ww_error *ww_trace_replay(struct ww_trace *trace, const struct ww_observer *observer);
/* Makes a first pass if there has been none. Later passes know the facts and each thread's final
 * identity from the start, and never take back what they have said. */
struct ww_error *ww_trace_prescan(struct ww_trace *trace);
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
    return thread->index < trace->first_pass.threads.count
               ? trace->first_pass.threads.items[thread->index]
               : thread;
}

/* The file's name without its folders. */
const char *ww_trace_title(const struct ww_trace *trace);

#endif
