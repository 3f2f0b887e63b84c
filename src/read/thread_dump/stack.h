/* The lines below a thread's heading: its frames, and the locks that it holds or waits for. */
#ifndef WW_READ_THREAD_DUMP_STACK_H
#define WW_READ_THREAD_DUMP_STACK_H

#include "read/thread_dump/headings.h"

/* What is remembered from one of a thread's lines to the next. */
struct ww_stack_reader {
    struct ww_dump_fields *fields;
    enum ww_heading_style style;
    int64_t owner_vm_tid; /* from the heading */
    bool lists_owned;     /* the frames are over, and locks of java.util.concurrent follow */
};

/* Whether the trimmed line belongs to the stack of the dump's latest thread. */
bool ww_stack_read(struct ww_stack_reader *reader, struct ww_line line);

#endif
