/* What a format provides. A file under src/read defines ww_reader_NAME,
 * and the build lists it. A reader only translates: it keeps no state of threads or CPUs. */
#ifndef WW_READ_READER_H
#define WW_READ_READER_H

#include "base/ticks.h"
#include "input/input.h"
#include "model/facts.h"
#include "model/stream.h"
#include "model/tables.h"

/* What the user said about the trace. A zeroed one is the default. */
struct ww_read_options {
    const char *format;   /* a reader's name, in place of telling by content */
    const char *timebase; /* "125/3" */
    const char *kallsyms, *vmlinux, *symfs;
    bool stacks; /* whether the report shows them; if not, only declare WW_RECORDED_STACKS */
    struct ww_fetcher *fetcher; /* NULL unless the user allows debuginfod */
};

/* Sets `*timebase` if the user gave one. */
struct ww_error *ww_read_timebase(const struct ww_read_options *options,
                                  struct ww_timebase *timebase);

/* One pass over a file. A report may make several, and each must give the same events. */
struct ww_source {
    const struct ww_input *input;
    const struct ww_read_options *options;
    struct ww_names *names; /* the trace's tables */
    struct ww_stacks *stacks;
    struct ww_objects *objects;
    struct ww_facts *facts;
    struct ww_stream *stream;
    struct ww_warnings *warnings;
    /* The reader keeps this up to date, from 0 to 1, for the progress bar. */
    _Atomic double done;
};

struct ww_reader {
    const char *name;
    /* How sure it is that the file is its own: 0 not at all, 100 for a magic number, about 50 for
     * a guess from structure. `data` may be only the start of the file. */
    int (*probe)(const uint8_t *data, size_t size);
    /* Declares the facts and adds all events; the caller flushes the stream. A file that is cut
     * short gives what is whole and a warning. Errors name the offset or line, not the file. */
    struct ww_error *(*read)(struct ww_source *source);
};

/* The reader that is surest of these bytes, or NULL. */
const struct ww_reader *ww_reader_for(const uint8_t *data, size_t size);
/* NULL past the last. */
const struct ww_reader *ww_reader_at(size_t index);

#endif
