/* What a report provides, and what it is given. A file under src/report that defines
 * `const struct ww_report ww_report_NAME` is listed by the build and becomes a subcommand. */
#ifndef WW_REPORT_REPORT_H
#define WW_REPORT_REPORT_H

#include "base/file.h"
#include "trace/choice.h"
#include "trace/trace.h"
#include "write/cells.h"

/* The shared options that a report takes, and what is done for it. An option of its own replaces
 * a shared one of the same name, and takes away a letter that they have in common. */
enum {
    WW_TAKES_FORMAT = 1,   /* --format; without it the format is WW_FORMAT_OWN */
    WW_TAKES_OUTPUT = 2,   /* -o, to which job->out then leads */
    WW_TAKES_READING = 4,  /* --input-format, --timebase */
    WW_TAKES_WINDOW = 8,   /* --start, --stop, --time */
    WW_TAKES_THREADS = 16, /* --pid, --tid, --name, --cgroup, --container */
    WW_TAKES_SYMBOLS = 32, /* --kallsyms, --vmlinux, --symfs; stacks are read */
    WW_TAKES_TRACE = 64,   /* -i or the first operand, by default perf.data, is job->trace */
    WW_TAKES_CPUS = 128,   /* --cpu */
    WW_TAKES_CHOICE = WW_TAKES_THREADS | WW_TAKES_CPUS,
    WW_ANALYSIS = WW_TAKES_FORMAT | WW_TAKES_OUTPUT | WW_TAKES_READING | WW_TAKES_WINDOW |
                  WW_TAKES_CHOICE | WW_TAKES_TRACE,
};

enum { WW_STATUS_BROKEN = 1, WW_STATUS_UNUSABLE = 2 };

/* Of the reports whose output is made to be passed on. */
#define WW_ARGS_OPTION \
    { \
        "args", 0, NULL, "keep command lines, which can hold secrets" \
    }

struct ww_job;

struct ww_report {
    struct ww_report_info info;
    unsigned rank; /* its place in --help; registry.c groups the reports by it */
    unsigned takes;
    size_t max_operands;
    const struct ww_option *options; /* ended by one with no name; may be NULL */
    const char *own_formats;         /* further values of --format, such as "folded,dot" */
    const char *default_output;      /* in place of standard output */
    struct ww_error *(*run)(struct ww_job *job);
};

struct ww_setting {
    const char *name;
    const char *value; /* "" for a switch */
};

/* One run of a report. */
struct ww_job {
    const struct ww_report *report;
    const struct ww_setting *settings; /* in the order given */
    size_t setting_count;
    const char *const *operands; /* ended by NULL */
    size_t operand_count;
    unsigned style; /* WW_STYLE_ bits */
    struct ww_listener listener;

    const char *format_name;
    struct ww_table table;
    struct ww_out *out; /* for what the table does not write */
    struct ww_outfile outfile;
    struct ww_warnings warnings;
    struct ww_choice choice;
    struct ww_trace_options trace_options;
    struct ww_trace *trace;
    bool cancelled; /* by the listener */
    int status;     /* for ww_query_status */
};

/* The reports by rank; NULL past the last. */
const struct ww_report *ww_report_by_rank(size_t index);
const char *ww_report_group(const struct ww_report *report);
/* NULL if there is none of that name. */
const struct ww_report *ww_report_named(const char *name);
/* Writes the report's own and shared options to `options`, and returns how many. */
enum { WW_MAX_OPTIONS = 64 };
size_t ww_report_options(const struct ww_report *report, struct ww_option options[WW_MAX_OPTIONS]);

/* Runs a job whose first group of members is filled, with `table.callback` set to get rows in place
 * of output on `stream`. Warnings go to the listener. Frees all that it makes. */
struct ww_error *ww_job_run(struct ww_job *job, FILE *stream);

/* Whether the job was cancelled, or nobody takes its output any more. `context` is the job. */
bool ww_job_should_stop(void *context);

/* Refuses an output that is `trace`, which may be NULL, or another input of the job. */
struct ww_error *ww_job_protect_inputs(const struct ww_job *job, const char *trace,
                                       const char *output);

/* Opens an output that only those can read who can read the job's inputs. */
struct ww_error *ww_job_open_output(const struct ww_job *job, const char *trace, const char *path,
                                    struct ww_outfile *file);

/* The option's last value, "" for a switch, or NULL if it was not given. */
const char *ww_job_option(const struct ww_job *job, const char *name);
/* Each value of a repeated option in turn, then NULL. `*cursor` starts at 0. */
const char *ww_job_next_option(const struct ww_job *job, const char *name, size_t *cursor);
/* These four leave the result as it is if the option was not given. A duration is above zero. */
struct ww_error *ww_job_duration(const struct ww_job *job, const char *name, int64_t *ns);
struct ww_error *ww_job_integer(const struct ww_job *job, const char *name, int64_t low,
                                int64_t high, int64_t *value);
struct ww_error *ww_job_size(const struct ww_job *job, const char *name, size_t *bytes);
struct ww_error *ww_job_ranges(const struct ww_job *job, const char *name,
                               struct ww_ranges *ranges);
/* Reads a comma-separated list drawn from `words`, which is such a list too, as indices in it.
 * `*count` is the room in `places` and becomes the number read; it stays if the option is absent.
 */
struct ww_error *ww_job_words(const struct ww_job *job, const char *name, const char *words,
                              unsigned *indices, size_t *count);
/* The same, as a mask with bit N for the Nth word. */
struct ww_error *ww_job_word_mask(const struct ww_job *job, const char *name, const char *words,
                                  unsigned *mask);
/* The index of the first `size` bytes of `word` in a comma-separated list, or WW_NONE. */
int ww_word_index(const char *words, const char *word, size_t size);

static inline bool ww_job_is_text(const struct ww_job *job)
{
    return job->table.format == WW_FORMAT_TEXT;
}

/* Whether neither a window nor CPUs were chosen. */
static inline bool ww_job_has_all_time(const struct ww_job *job)
{
    struct ww_window asked = job->trace->options.window;
    return !asked.start && !asked.end && !job->choice.cpus.list.count;
}

/* An ANSI escape sequence, or "" where there is no colour. */
static inline const char *ww_job_color(const struct ww_job *job, const char *sequence)
{
    return job->style & WW_STYLE_COLOR ? sequence : "";
}

static inline bool ww_job_has_thread(const struct ww_job *job, const struct ww_thread *thread)
{
    return ww_choice_has_thread(&job->choice, &job->trace->tables, thread);
}

/* Cells for a thread, which may be NULL. */

static inline struct ww_value ww_tid_cell(const struct ww_thread *thread)
{
    return thread ? ww_integer(thread->tid) : ww_null();
}

static inline struct ww_value ww_name_cell(const struct ww_trace *trace,
                                           const struct ww_thread *thread)
{
    return ww_string(thread ? ww_thread_name(&trace->tables.names, thread) : NULL);
}

static inline struct ww_value ww_stack_cell(struct ww_trace *trace, ww_stack stack)
{
    return ww_string(ww_stack_text(&trace->tables.stacks, stack));
}

/* Whether the trace can tell time in this state from time in others. */
bool ww_state_is_recorded(unsigned recorded, enum ww_state state);

#endif
