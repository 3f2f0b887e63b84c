/* Finding the trace's text inside what atrace, systrace and Chrome put around it. */
#ifndef WW_READ_SYSTRACE_WRAPPER_H
#define WW_READ_SYSTRACE_WRAPPER_H

#include "read/ftrace_text/ftrace_text.h"

enum ww_wrapper { WW_WRAPPER_NONE, WW_WRAPPER_ATRACE, WW_WRAPPER_HTML, WW_WRAPPER_JSON };

enum ww_coding {
    WW_CODING_PLAIN,
    WW_CODING_STRING, /* JSON's or JavaScript's escapes; a bare quote ends it */
    WW_CODING_ZLIB,   /* whatever follows the stream is ignored */
    WW_CODING_BASE64, /* of another wrapper or plain text, which may be compressed */
};

struct ww_part {
    struct ww_line text;
    enum ww_coding coding;
    unsigned added_returns; /* the CRs that adb has put before each LF, even in compressed data */
    bool lists_processes;   /* it holds the output of ps, not events */
};

/* Gets the parts in file order. */
typedef struct ww_error *ww_part_sink(void *context, const struct ww_part *part);

/* Judges by the opening alone. A page or a JSON file may yet hold no trace. */
enum ww_wrapper ww_wrapper_of(struct ww_line text);
/* Whether it is the output of atrace without -z. */
bool ww_is_plain_atrace(const struct ww_input *input);
struct ww_error *ww_wrapper_find_parts(const struct ww_input *input, ww_part_sink *sink,
                                       void *context);

/* Appends the part's content to the file `fd`. One that is cut short gives a warning. */
struct ww_error *ww_part_decode(const struct ww_input *input, const struct ww_part *part, int fd,
                                struct ww_warnings *warnings);

/* Adds the names and process ids of a "PROCESS DUMP" as timeless events. */
struct ww_error *ww_read_process_dump(struct ww_source *source, struct ww_line text);

#endif
