/* For dumps that name no locks: finds a wait for one in a stack, by the known wait functions. */
#ifndef WW_READ_THREAD_DUMP_NATIVE_STACK_H
#define WW_READ_THREAD_DUMP_NATIVE_STACK_H

#include "input/lines.h"
#include "read/thread_dump/dump.h"

/* Set `dump` and zero the rest. It is about the dump's latest thread. */
struct ww_native_stack {
    struct ww_dump *dump;
    struct ww_map locks;    /* by function, what the table has said of it */
    const char *lock;       /* "a mutex", or NULL */
    const char *caller;     /* the program's own function that wants it */
    struct ww_line address; /* the lock's, if the dialect has found it */
    bool is_settled;        /* frames further out say nothing of the wait */
};

/* Adds a thread with that `vm_tid`. An id that comes again begins another dump, unless it
 * `may_repeat`. `seen` starts empty. NULL on failure. */
struct ww_dump_thread *ww_native_add_thread(struct ww_dump *dump, struct ww_map *seen, int64_t id,
                                            bool may_repeat);
/* Adds "function (place)". Frames come from the innermost on; `place` may be empty. */
void ww_native_add_frame(struct ww_native_stack *stack, enum ww_dump_line_kind kind,
                         struct ww_line function, struct ww_line place);
/* Adds the line of the lock that is waited for, if there is one, and starts afresh. */
void ww_native_end_thread(struct ww_native_stack *stack);
/* After the last line. `unread` lines looked like a thread's heading and were not understood. */
struct ww_error *ww_native_finish(struct ww_native_stack *stack, const struct ww_lines *lines,
                                  size_t unread, struct ww_warnings *warnings);

/* Whether a line that holds `mark` passes the test, in a text that is no trace or Java dump. */
bool ww_native_recognises(const char *text, size_t size, const char *mark,
                          bool (*is_heading)(struct ww_line line));
/* A thread's state is one word: "chan send, 7 minutes" becomes "chan_send,7_minutes". */
const char *ww_native_state(struct ww_dump *dump, struct ww_line words);
/* Steps over a decimal number of up to 18 digits. */
bool ww_native_take_id(struct ww_line *line, int64_t *id);

/* What comes before `mark`, or all of the line. */
static inline struct ww_line ww_line_before(struct ww_line line, const char *mark)
{
    const char *found = ww_line_find(line, mark);
    return (struct ww_line){line.at, found ? found : line.end};
}

/* Steps past the first `mark`, if there is one. */
static inline bool ww_line_pass(struct ww_line *line, const char *mark)
{
    const char *found = ww_line_find(*line, mark);
    if (found)
        line->at = found + strlen(mark);
    return found;
}

#endif
