/* The start of an event line, as the kernel, atrace, trace-cmd and perf each print it:
 *
 *     NAME-TID [CPU] FLAGS SECONDS:         the flags are optional
 *     NAME-TID (TGID) [CPU] FLAGS SECONDS:
 *     NAME-TID CPUFLAGS SECONDS:            the latency form; the kernel's has "123us+:" as time
 *     NAME PID/TID [CPU] SECONDS:           perf; the pid and the CPU are optional
 *     NAME TID [CPU] MISC DATE TIME SECONDS:    perf with -F; the name and tid are optional
 *     SECONDS | CPU) NAME-TID | DURATION |      function_graph, where events are C comments */
#ifndef WW_READ_FTRACE_TEXT_PREFIX_H
#define WW_READ_FTRACE_TEXT_PREFIX_H

#include "input/lines.h"

struct ww_prefix {
    struct ww_line name;  /* with padding after it */
    struct ww_line flags; /* empty if the line has none */
    struct ww_line rest;  /* what follows the colon */
    int64_t time;
    uint64_t period;  /* how many events a sample of perf's stands for; 0 where not given */
    int32_t tid, pid; /* WW_NONE where not given */
    uint16_t cpu;
    bool by_perf;
    bool counted; /* `time` is a bare count, of a clock whose rate the file does not give */
    bool
        without_ids; /* perf printed none, so what looks like one in another line is a name's end */
};

bool ww_prefix_parse(struct ww_line line, struct ww_prefix *prefix);

/* Whether a line that does not parse may be an event line's start. */
bool ww_prefix_may_begin(struct ww_line line);

/* The thread's name; empty for a stand-in such as "<...>". */
struct ww_line ww_prefix_name(const struct ww_prefix *prefix);

/* The WW_WAKE_ flags that tell in which context the event fired. */
uint8_t ww_prefix_context(const struct ww_prefix *prefix);

#endif
