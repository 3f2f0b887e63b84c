/* Passes decoded chunks to the stream in file order, and adds what only that order tells. */
#ifndef WW_READ_FTRACE_TEXT_SEQUENCE_H
#define WW_READ_FTRACE_TEXT_SEQUENCE_H

#include "read/ftrace_text/chunk.h"
#include "read/reader.h"

/* A line may come this many chunks later than its time would have it. */
enum { WW_REORDER_CHUNKS = 16 };

/* Zeroed but for the first three members, it is ready for use. */
struct ww_sequence {
    struct ww_source *source;
    unsigned declared_cpus;
    size_t ordered_from; /* the chunk from which on the text is roughly in time order */

    size_t chunks;
    int64_t earliest[WW_REORDER_CHUNKS]; /* in each of the latest chunks */
    WW_VEC(struct ww_cpu_trail {
        int64_t time;      /* of its latest event */
        int64_t announced; /* the thread that its latest OUT record named */
        bool seen, has_announced;
        bool starts_late;
    })
    cpus;
    int64_t latest;
    int64_t whole_from; /* where the last overwritten ring begins, or 0 */
};

struct ww_error *ww_sequence_add(struct ww_sequence *sequence, struct ww_chunk *chunk);
void ww_sequence_deinit(struct ww_sequence *sequence);

#endif
