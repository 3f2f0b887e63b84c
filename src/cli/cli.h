/* What the files of the command share. The command uses nothing of the library but whywait.h. */
#ifndef WW_CLI_CLI_H
#define WW_CLI_CLI_H

#include <whywait.h>

enum { EXIT_UNUSABLE = 2 };
#define DEFAULT_TRACE "perf.data"

/* ---- help.c ---- */

/* NULL if this build has no such command. */
const struct ww_report_info *find_report(const char *name);
/* For someone who has no trace yet. Goes to standard error. */
void print_first_steps(void);
void print_overview(void);
/* False, with nothing printed, unless this is the static program. */
bool print_licences(void);
void print_command_help(const struct ww_report_info *report, const struct ww_query *query);

/* ---- terminal.c ---- */

/* Writes "whywait: ", the two texts and a newline to standard error, or to what stands for it. */
void say(const char *label, const char *message);
/* NULL stands for standard error. */
void send_messages_to(FILE *stream);
/* Sends the query's warnings and progress to standard error. */
void listen_on_terminal(struct ww_query *query);
void clear_progress(void);
/* The WW_STYLE_ bits for standard output. */
unsigned output_style(void);
/* Says where a page was written, and shows it if there is a desktop. */
void show_page(const char *path);

/* ---- Each system has its own of these, in src/system ---- */

/* Makes the standard streams carry bytes, and a terminal show UTF-8 and colours. Standard error may
 * then need flushing. */
void prepare_terminal(void);
bool is_terminal(FILE *stream);
/* Makes signals that end the program remove the query's unfinished output. NULL undoes it. */
void guard_output(const struct ww_query *query);
bool path_exists(const char *path);
bool is_pipe(const char *path);
/* Does nothing where there is no desktop. */
void open_in_browser(const char *path);

/* ---- outlet.c, in builds that have `watch` ---- */

/* Stands for stdout or stderr, and never waits for a reader: a flush that finds no room is dropped
 * whole, is counted, and fails with EAGAIN. NULL, with errno set, if it cannot be made. */
FILE *open_outlet(FILE *standard);
/* Gives the readers a moment to take what is queued, and says how much they missed. */
void close_outlets(void);

#endif
