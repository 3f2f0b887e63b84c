/* Turns the stacks that the eBPF programs copy into named ones, and teaches the programs to
 * recognise each, so that it is copied and unwound only once. */
#ifndef WW_LIVE_BPF_UNWINDER_H
#define WW_LIVE_BPF_UNWINDER_H

#include "live/bpf/loader.h"
#include "live/bpf/threads.h"
#include "live/runtime/runtimes.h"

/* A stack in both forms. The chain holds until the unwinder's next call. */
struct ww_named_stack {
    struct ww_definition *definition; /* NULL if nothing is known */
    struct ww_call_chain chain;
};

enum { WW_DEEPEST_STACK = WW_PROBE_KERNEL_FRAMES + WW_MAX_UNWOUND };

/* Set the first group and zero the rest. */
struct ww_unwinder {
    struct ww_dictionary *dictionary;
    struct ww_loader *loader;
    struct ww_spaces *spaces; /* by the pids of this process's /proc */

    struct ww_runtimes runtimes; /* its `spaces` must be set too */

    struct ww_map tracer_addresses; /* 2 if one leads from a tracepoint to its program, else 1 */
    struct ww_known_stack *known[WW_PROBE_SITES * WW_PROBE_SITE_STACKS];
    uint32_t generation;
    uint32_t name_pool; /* raise it when the spaces' names are made anew */
    struct ww_map unnamed_ids;
    WW_VEC(struct ww_unnamed_frame {
        uint64_t address;
        int32_t pid;
        uint32_t id;
    })
    unnamed; /* generated code that had no name yet */

    /* The stack that is being put together. */
    struct ww_definition *frames[WW_DEEPEST_STACK];
    uint64_t words[WW_DEEPEST_STACK + 2];
    size_t depth, word_count;
    struct ww_mixed_stack user;
};

/* What a ring has delivered of a stack so far. */
struct ww_stack_copy {
    struct ww_probe_stack head;
    bool is_there;
    uint64_t start; /* the address of `bytes` */
    WW_VEC(uint8_t) bytes;
    bool has_chain_chunk;
    struct ww_chain_frame chain[WW_CHAIN_FRAMES];
};

void ww_unwinder_deinit(struct ww_unwinder *unwinder);

void ww_stack_copy_begin(struct ww_stack_copy *copy, const struct ww_probe_stack *head);
void ww_stack_copy_add(struct ww_stack_copy *copy, const struct ww_probe_chunk *chunk);

/* By the id that the programs were given for it. */
struct ww_named_stack ww_known_stack(struct ww_unwinder *unwinder, uint32_t id);
/* Uses the copy up. `thread` may be NULL. */
struct ww_named_stack ww_name_copy(struct ww_unwinder *unwinder, struct ww_stack_copy *copy,
                                   const struct ww_known_thread *thread, int64_t time);
/* For a thread that waits now. `kernel` is the text of its file "stack" in /proc. */
struct ww_definition *ww_name_live_stack(struct ww_unwinder *unwinder,
                                         const struct ww_known_thread *thread, char *kernel,
                                         const struct ww_user_stack *user, uint64_t thread_pointer);

/* For a stack that is named already, innermost first. */
struct ww_definition *ww_define_frames(struct ww_unwinder *unwinder, const struct ww_frame *frames,
                                       size_t depth);

/* Defines again the generated code that a perf map has named since it was met. */
void ww_name_late_frames(struct ww_unwinder *unwinder);
/* Drops what was not used in the epoch that ends. Call it before the dictionary is collected. */
void ww_unwinder_collect(struct ww_unwinder *unwinder);

#endif
