/*
 * whywait: what every CPU and thread was doing, and why a thread waited.
 *
 * A function that can fail returns an error, and NULL on success. The library never prints or
 * exits, and distinct objects may be used from distinct threads. A NULL in place of an object or a
 * string is an error, or gives NULL.
 * Times are nanoseconds on the trace's own clock.
 *
 * While a file is open, the library handles SIGBUS, so that the file's shrinking is only an error.
 * Other faults go on to the program's own handler. A CTF trace is decoded in a child process.
 */
#ifndef WHYWAIT_H
#define WHYWAIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define WW_API __attribute__((visibility("default")))
#else
#define WW_API
#endif

/* The library's version, such as "1.0.0". */
WW_API const char *ww_version(void);

/* ---- Errors ---- */

struct ww_error;

enum ww_error_code {
    WW_ERROR_USAGE = 1, /* a wrong option or argument */
    WW_ERROR_INPUT,     /* a damaged, foreign or insufficient file */
    WW_ERROR_SYSTEM,    /* the operating system refused */
    WW_ERROR_LIMIT,     /* the input is past a limit in docs/limits.md */
    WW_ERROR_MEMORY,
    WW_ERROR_STOPPED,   /* a callback asked to stop, or the output pipe was closed */
    WW_ERROR_CANCELLED, /* the callback `cancelled` said so */
    WW_ERROR_NONE = 0,  /* the code of NULL */
};

WW_API enum ww_error_code ww_error_code(const struct ww_error *error);
/* One sentence with the file, the place, the cause and what to do. Safe for a terminal. */
WW_API const char *ww_error_message(const struct ww_error *error);
/* The report that does read the file, such as "dump" for a thread dump; otherwise NULL. */
WW_API const char *ww_error_better_report(const struct ww_error *error);
/* Accepts NULL. */
WW_API void ww_error_destroy(struct ww_error *error);

/* ---- The model ---- */

/* Stands for an id, CPU or time that the trace did not record. */
#define WW_NONE (-1)

/* At each instant of its life a thread is in exactly one state. */
enum ww_state {
    WW_RUNNING,     /* on a CPU, outside interrupts */
    WW_INTERRUPTED, /* on a CPU that is serving an interrupt */
    WW_RUNNABLE,    /* woken, not yet on a CPU */
    WW_PREEMPTED,   /* left the CPU while able to run */
    WW_SLEEPING,    /* an interruptible wait */
    WW_BLOCKED,     /* an uninterruptible wait */
    WW_STOPPED,     /* stopped, suspended or traced */
    WW_UNKNOWN,     /* the trace cannot tell */
    WW_EXITED,      /* only ever the state that follows another */
};

/* The word that reports use: "running", "preempted"... */
WW_API const char *ww_state_name(enum ww_state state);

/* What a span of time is charged to. docs/why.md defines these and the verdicts. */
enum ww_cause {
    WW_CAUSE_RUNNING,
    WW_CAUSE_INTERRUPT, /* one that it served, or that ended its wait */
    WW_CAUSE_CPU,       /* another thread held the CPU */
    WW_CAUSE_IDLE_CPU,  /* it was queued on an idle CPU */
    WW_CAUSE_IO,
    WW_CAUSE_TIMER,
    WW_CAUSE_UNKNOWN,
    WW_CAUSE_THROTTLED, /* its cgroup had used up its CPU quota */
    WW_CAUSE_REPLY,     /* it waited for an answer from another machine, or one that never came */
    WW_CAUSE_DEADLOCK,  /* it waited for a thread that waits for it */
    WW_CAUSE_CLIENT,    /* it held a lock while it awaited its client's next request */
    WW_CAUSE_SET_ASIDE, /* a request waited inside its process, on something that no thread did */
};

/* What most of a stall was. */
enum ww_verdict {
    WW_VERDICT_CONTENTION,
    WW_VERDICT_INVERSION,
    WW_VERDICT_CHAIN,
    WW_VERDICT_IO,
    WW_VERDICT_THROTTLED,
    WW_VERDICT_OTHER,
    WW_VERDICT_DEADLOCK,
};

/* The words that reports use: "idle_cpu", "inversion"... */
WW_API const char *ww_cause_name(enum ww_cause cause);
WW_API const char *ww_verdict_name(enum ww_verdict verdict);

/* ---- Analyses: open a trace, walk its intervals, and ask why ----
 *
 * The structs of this part belong to the library, and later releases may add members at their end.
 * Threads and warnings last as long as the analysis; the others until the same function is next
 * called on it. Names are untrusted bytes from the trace, or NULL. */

/* A trace in memory, and a window on it. It takes about 40 bytes for each context switch. */
struct ww_analysis;

/* Set `size` to sizeof(struct ww_analysis_options), and zero what is not needed. */
struct ww_analysis_options {
    size_t size;
    int64_t start, stop;    /* the window, from the trace's start; a `stop` of 0 is its end */
    int64_t shortest_stall; /* 0 for 5 ms */
    /* As the command's --input-format, --timebase, --kallsyms, --vmlinux and --symfs. */
    const char *input_format, *timebase, *kallsyms, *vmlinux, *symfs;
    /* Asked often while the trace is read. True ends the call with WW_ERROR_CANCELLED. */
    bool (*cancelled)(void *context);
    void *context;
};

/* Reads a trace in any format; "-" is standard input. `options` may be NULL. */
WW_API struct ww_error *ww_analysis_create(const char *path,
                                           const struct ww_analysis_options *options,
                                           struct ww_analysis **analysis);
/* Accepts NULL. */
WW_API void ww_analysis_destroy(struct ww_analysis *analysis);

/* What was lost, cut short or guessed. Like the other `_at` functions, it counts from 0 and gives
 * NULL past the last. */
WW_API const char *ww_analysis_warning_at(const struct ww_analysis *analysis, size_t index);

/* One life of a tid, with the last names that it had. Functions also take a copy of one. They give
 * an error, or NULL, for one from another analysis. */
struct ww_thread_info {
    int64_t tid, pid; /* `pid` may be WW_NONE */
    const char *name, *process;
    int64_t start, end;           /* of its life within the window */
    const char *command, *cgroup; /* its process's command line, and the path of its cgroup */
};

/* The threads that lived in the window. */
WW_API const struct ww_thread_info *ww_analysis_thread_at(const struct ww_analysis *analysis,
                                                          size_t index);

/* The thread that had this tid at that time or, for WW_NONE, had it last. NULL if there is none. */
WW_API const struct ww_thread_info *ww_analysis_find_thread(const struct ww_analysis *analysis,
                                                            int64_t tid, int64_t time);

struct ww_interval_info {
    int64_t start, end; /* cut to the window */
    enum ww_state state;
    int cpu;                            /* where it ran or was queued; otherwise WW_NONE */
    const struct ww_thread_info *waker; /* NULL unless a thread ended this wait */
    bool inferred;                      /* the waker or the CPU is a guess */
    bool open;                          /* the trace ended first */
    /* What it waited on: the system's reason, the system call, the object, the program's function,
     * the innermost marker, and the stack with a function to a line. */
    const char *reason, *call, *object, *code, *span, *stack;
};

/* A thread's states in time order. They fill its life. A migration in a queue begins a new one. */
WW_API const struct ww_interval_info *ww_analysis_interval_at(struct ww_analysis *analysis,
                                                              const struct ww_thread_info *thread,
                                                              size_t index);

struct ww_stall_info {
    const struct ww_thread_info *thread;
    int64_t start, end; /* whole, also where the window cuts it */
    int64_t count;      /* of the stalls that it stands for */
    int64_t total;      /* their time */
    bool open;          /* the trace ended first, so it lasted at least this long */
    const char *kind;   /* "cpu", "disk", "lock", "call"... */
    const char *call, *object, *code, *span; /* as in ww_interval_info */
    /* Only from ww_analysis_stall_at. For the others, ask ww_analysis_why. */
    int incident;         /* from 1; equal for stalls with one cause */
    const char *sentence; /* safe for a terminal */
    enum ww_verdict verdict;
    const struct ww_thread_info *by; /* the culprit, with its pid and process, or NULL */
    const char *by_code;             /* the function in which it spent the time, or NULL */
};

/* Each thread's worst stall, which stands for all of them, in the order of `whywait stalls`. The
 * first call finds them all. If memory runs out, the list ends and a warning is added. */
WW_API const struct ww_stall_info *ww_analysis_stall_at(struct ww_analysis *analysis, size_t index);

/* Each of a thread's stalls of `shortest_stall` or more, in time order. */
WW_API const struct ww_stall_info *ww_analysis_thread_stall_at(struct ww_analysis *analysis,
                                                               const struct ww_thread_info *thread,
                                                               size_t index);

struct ww_answer {
    enum ww_verdict verdict;
    const struct ww_thread_info *by; /* whom the verdict names, or NULL */
    const char *sentence;            /* safe for a terminal */
    bool inferred;                   /* the verdict rests mostly on guesses */
    const char *by_code;             /* the function in which `by` spent the time, or NULL */
    const char *advice;              /* what usually helps, or NULL */
};

/* Explains what the thread did in [start, end), which must overlap its life and is cut to that. */
WW_API struct ww_error *ww_analysis_why(struct ww_analysis *analysis,
                                        const struct ww_thread_info *thread, int64_t start,
                                        int64_t end, const struct ww_answer **answer);

struct ww_cause_info {
    int64_t ns;
    enum ww_cause cause;
    /* The thread that was asked about, the one that it waited for, and so on. */
    const struct ww_thread_info *const *chain;
    size_t chain_length;
    const struct ww_thread_info *by; /* who held the CPU or used the disk, or NULL */
    bool inferred;
    const char *call, *object; /* what the chain's last thread waited on, or NULL */
    const char *code;          /* the function in which it spent the time, or NULL */
};

/* The causes behind the last answer, longest first. They add up to the time that was asked about.
 */
WW_API const struct ww_cause_info *ww_analysis_cause_at(struct ww_analysis *analysis, size_t index);

/* ---- Reports: each subcommand of whywait, as text, JSON, CSV or rows ---- */

struct ww_option {
    const char *name;     /* the long flag without its dashes */
    char letter;          /* the short flag, or 0 */
    const char *argument; /* a placeholder such as "LIST", or NULL for a switch */
    const char *help;
};

struct ww_report_info {
    const char *name;
    const char *operands; /* such as "[TRACE]" */
    const char *summary;  /* one line */
    const char *example;  /* command lines, one to a line */
    unsigned flags;       /* WW_REPORT_ bits */
};

enum {
    WW_REPORT_RUNS_COMMAND = 1, /* its operands are a command line to run */
    WW_REPORT_WRITES_PAGE = 2,  /* its output is for a browser */
};

/* The reports in the order of the manual; NULL past the last. */
WW_API const struct ww_report_info *ww_report_at(size_t index);
/* The heading under which that report is listed, such as "Compare runs"; NULL past the last. */
WW_API const char *ww_report_group_at(size_t index);

/* A report's name with its operands and options. It can be run more than once. */
struct ww_query;

WW_API struct ww_error *ww_query_create(const char *report, struct ww_query **query);
/* Accepts NULL. */
WW_API void ww_query_destroy(struct ww_query *query);

/* The options that this query accepts; NULL past the last. */
WW_API const struct ww_option *ww_query_option_at(const struct ww_query *query, size_t index);
/* Sets an option by its long name. `value` is copied, and is NULL for a switch. */
WW_API struct ww_error *ww_query_set(struct ww_query *query, const char *option, const char *value);
/* Appends an operand, usually a trace's path; "-" is standard input. It is copied. */
WW_API struct ww_error *ww_query_add_operand(struct ww_query *query, const char *operand);

/* Optional callbacks. Set `size` to sizeof(struct ww_listener). */
struct ww_listener {
    size_t size;
    void *context;
    /* Called once for each warning, when the report has ended. */
    void (*warning)(void *context, const char *message);
    /* Called now and then while a trace is read; `done` runs from 0 to 1 in each pass. */
    void (*progress)(void *context, double done);
    /* News from a recording under way, whose warnings also come at once. */
    void (*note)(void *context, const char *message);
    /* Asked often while a trace is read. True ends the run with WW_ERROR_CANCELLED. */
    bool (*cancelled)(void *context);
};

/* It is copied, and NULL removes it. With a wrong `size`, the query's runs fail. */
WW_API void ww_query_listen(struct ww_query *query, const struct ww_listener *listener);

/* How text is dressed. */
enum { WW_STYLE_TERMINAL = 1, WW_STYLE_COLOR = 2 };

/* Runs the report and writes it to `stream`, or to the file that the option "output" names.
 * That file appears whole or not at all. `style` is a mask of WW_STYLE_ values. */
WW_API struct ww_error *ww_query_write(struct ww_query *query, FILE *stream, unsigned style);

enum ww_value_kind {
    WW_VALUE_NULL, /* not recorded */
    WW_VALUE_INTEGER,
    WW_VALUE_REAL,
    WW_VALUE_BOOLEAN, /* in `integer` */
    WW_VALUE_TEXT,    /* untrusted bytes from the trace, ended by NUL */
    WW_VALUE_LIST,    /* `count` integers */
};

struct ww_value {
    enum ww_value_kind kind;
    uint32_t count;
    union {
        int64_t integer;
        double real;
        const char *text;
        const int64_t *list;
    };
};

/* Gets a row under the keys that JSON has. Pointers last for the call. Returns false to stop. */
typedef bool ww_row_callback(void *context, size_t count, const char *const *keys,
                             const struct ww_value *values);

/* Runs the report and hands over its rows. Stopping early is not an error. */
WW_API struct ww_error *ww_query_rows(struct ww_query *query, ww_row_callback *callback,
                                      void *context);

/* The last run's verdict: 0; 1 for a broken budget or a regression; 2 for a budget that could not
 * be checked, or a batch without one usable trace; or the exit status of a recorded command. */
WW_API int ww_query_status(const struct ww_query *query);
/* The file that a run writes, or NULL. */
WW_API const char *ww_query_output_path(const struct ww_query *query);
/* Removes the unfinished output file of a running query. Safe in a signal handler. */
WW_API void ww_query_abandon(const struct ww_query *query);

/* ---- Running threads ---- */

/* Writes the scheduler figures of every thread of a process, as `whywait dump -p PID` does, and
 * flushes the stream. A `pid` of 0 is the caller's own. It needs no rights and stops no thread, but
 * it allocates: call it from a watchdog thread, not from a signal handler. For rows, run the query
 * "dump" with the option "pid". Fails in a build without WHYWAIT_LIVE. */
WW_API struct ww_error *ww_dump_threads(int32_t pid, FILE *stream);

#ifdef __cplusplus
}
#endif

#endif
