/* A stretch of text, decoded on its own so that several threads can share a file. */
#ifndef WW_READ_FTRACE_TEXT_CHUNK_H
#define WW_READ_FTRACE_TEXT_CHUNK_H

#include "read/ftrace_text/body.h"
#include "read/ftrace_text/notes.h"

enum { WW_CHUNK_BYTES = 256 << 10, WW_KNOWN_EVENT_BITS = 8 };

/* What the lines held beside their events. Lines are numbered from 1, and 0 is none. */
struct ww_text_tally {
    uint64_t lines, event_lines;
    uint64_t counted_lines; /* event lines whose clock is a bare count */
    uint64_t damaged_lines, first_damaged;
    uint64_t cut_line; /* the last, if it ends too early to be understood */
    bool too_long;     /* the last line is past the limit */
    bool by_perf, by_android, mended_letters;
    unsigned recorded; /* WW_RECORDED_ bits */
    int64_t first_skipped, last_skipped;
};

/* A zeroed one is ready for use. It keeps its memory from one stretch to the next. */
struct ww_chunk {
    WW_VEC(struct ww_event) events;
    struct ww_text_tally tally;
    struct ww_text_header header;
    bool out_of_memory;
    /* The events' names are ids in this pool, which only one thread uses at a time. */
    struct ww_names names;
    /* By such an id: the same name in the trace's pool, or 0 if it has not been needed yet. */
    WW_VEC(ww_name) shared_names;

    struct ww_tracepoints tracepoints; /* with no layouts, and the pool above */
    unsigned cpus_named;
    /* By CPU: the event that a stack line would belong to. */
    WW_VEC(struct ww_stack_owner {
        size_t event;
        int stacks_left;
    })
    stack_owners;
    WW_VEC(char) stack_text;
    struct ww_known_event {
        struct ww_line label; /* as some line has it, system and colon included */
        struct ww_line name;
        const struct ww_tracepoint_kind *kind;
        ww_body_decoder *decode;
        unsigned recorded;
        bool is_stack;
    } known[1 << WW_KNOWN_EVENT_BITS];
};

static inline size_t ww_chunk_count(struct ww_lines text)
{
    return ((size_t)(text.end - text.at) + WW_CHUNK_BYTES - 1) / WW_CHUNK_BYTES;
}

/* The lines from the first that begins in the chunk of that number to the end of the text. */
struct ww_lines ww_chunk_lines(struct ww_lines text, size_t number);

/* Replaces the chunk's content with what the lines that begin in that chunk say. `clues` may be
 * NULL. A LOSS from a note has no time yet. */
void ww_chunk_decode(struct ww_chunk *chunk, struct ww_lines text, size_t number,
                     const struct ww_dialect *dialect, struct ww_clues *clues);
void ww_chunk_deinit(struct ww_chunk *chunk);

/* Appends to the event's stack the frame `first`, unless it is something else, and those that
 * `lines` begins with. */
void ww_chunk_add_stack(struct ww_chunk *chunk, struct ww_line first, const struct ww_lines *lines,
                        struct ww_event *event);

/* Whether the line is a frame of a stack, as perf, the kernel or trace-cmd prints one. */
static inline bool ww_is_frame(struct ww_line line)
{
    if (ww_line_take(&line, "\t"))
        return ww_line_length(line) && (line.end[-1] == ')' || !ww_line_find(line, ": "));
    ww_line_take(&line, " ");
    return ww_line_take(&line, "=> ") && !ww_line_find(line, ": ");
}

#endif
