/* Dumps in a log that begins each line with the time and its writer, such as journald's. */
#ifndef WW_READ_THREAD_DUMP_PREFIX_H
#define WW_READ_THREAD_DUMP_PREFIX_H

#include "read/thread_dump/dump.h"

typedef struct ww_error *ww_bare_parser(struct ww_dump *dump, const char *text, size_t size,
                                        struct ww_warnings *warnings);

/* Gives `parse` the lines of each writer of a dump in turn, without their prefix. Messages get the
 * line numbers of the whole text. It does nothing to logcat, a bug report, or any text in which a
 * dump has no prefix. */
struct ww_error *ww_parse_behind_prefixes(struct ww_dump *dump, const char *text, size_t size,
                                          ww_bare_parser *parse, struct ww_warnings *warnings);

#endif
