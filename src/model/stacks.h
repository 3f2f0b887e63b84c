/* The call stacks of a trace. Equal frames and equal stacks have equal ids, so an event carries one
 * small number, and text is made only for the stacks that a report shows. */
#ifndef WW_MODEL_STACKS_H
#define WW_MODEL_STACKS_H

#include "base/names.h"

/* 0 is "no stack". Ids are dense from 1. */
typedef uint32_t ww_stack;

enum {
    WW_FRAME_KERNEL = 1,  /* known to be the kernel's code */
    WW_FRAME_UNNAMED = 2, /* `function` is an address, or a module and an offset */
    WW_FRAME_JIT = 4,     /* code in the program's own language, interpreted or generated */
    WW_FRAME_LIBRARY = 8, /* its file lies among that language's own or installed libraries */
};

struct ww_frame {
    ww_name function; /* never 0 */
    ww_name module;   /* the binary's file name without folders, or 0 */
    ww_name file;     /* the source file, or 0 */
    uint32_t line;    /* in that file, or 0 */
    uint32_t flags;   /* WW_FRAME_ bits */
};

enum ww_context_kind {
    WW_IN_NO_INTERRUPT,
    WW_IN_INTERRUPT, /* any other */
    WW_IN_TIMER,
    WW_IN_DISK,
    WW_IN_SENDER, /* the softirq in which a thread delivers its own packet */
};

/* The interrupt that a stack's kernel frames show. */
struct ww_stack_context {
    ww_name interrupt; /* its handler or softirq, or 0 */
    uint8_t kind;      /* enum ww_context_kind */
};

/* Set `names` and zero the rest. A failure to allocate goes to `names->error`. */
struct ww_stacks {
    struct ww_names *names;
    WW_VEC(struct ww_frame) frames;
    WW_VEC(struct ww_stack_entry {
        const uint32_t *frames; /* indices in `frames`, innermost first */
        uint32_t depth;
        ww_name call;     /* the system call that its kernel frames show, or 0 */
        const char *text; /* NULL until it is asked for */
        struct ww_stack_context context;
    })
    entries;                            /* by id - 1 */
    struct ww_map frame_ids, stack_ids; /* by a hash of the content */
    WW_VEC(ww_stack) by_text;           /* by the name that holds the text */
    struct ww_arena arena;
};

void ww_stacks_deinit(struct ww_stacks *stacks);

/* A frame of which only the address is known. */
struct ww_frame ww_address_frame(struct ww_names *names, uint64_t address);
/* A frame of the kernel's. `function` is 0 if the address has no name. */
struct ww_frame ww_kernel_frame(struct ww_names *names, ww_name function, uint64_t address);

/* `frames` is innermost first. Gives 0 for no frames. Those past WW_MAX_STACK_FRAMES are cut. */
ww_stack ww_stacks_add(struct ww_stacks *stacks, const struct ww_frame *frames, size_t depth);
/* The same for a name whose text has one function to a line. Repeats cost one lookup. */
ww_stack ww_stacks_add_text(struct ww_stacks *stacks, ww_name text);
/* Replaces a frame in all stacks that have it, also in those that are added later. */
void ww_stacks_rename_frame(struct ww_stacks *stacks, const struct ww_frame *old,
                            const struct ww_frame *frame);

static inline size_t ww_stack_depth(const struct ww_stacks *stacks, ww_stack stack)
{
    return stack ? stacks->entries.items[stack - 1].depth : 0;
}

/* `level` is 0 for the innermost frame, and must be below the depth. */
static inline const struct ww_frame *ww_stack_frame(const struct ww_stacks *stacks, ww_stack stack,
                                                    size_t level)
{
    return &stacks->frames.items[stacks->entries.items[stack - 1].frames[level]];
}

static inline ww_name ww_stack_call(const struct ww_stacks *stacks, ww_stack stack)
{
    return stack ? stacks->entries.items[stack - 1].call : 0;
}

/* `stack` must not be 0. */
static inline struct ww_stack_context ww_stack_context(const struct ww_stacks *stacks,
                                                       ww_stack stack)
{
    return stacks->entries.items[stack - 1].context;
}

/* The functions, innermost first and joined by newlines; NULL for 0 and without memory. The text
 * lasts as long as the table. */
const char *ww_stack_text(struct ww_stacks *stacks, ww_stack stack);

#endif
