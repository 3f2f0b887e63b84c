/* User stacks with the frames of the program's own language among the native ones. A process's
 * runtime is recognised by the first native frame that is seen of it. */
#ifndef WW_LIVE_RUNTIME_RUNTIMES_H
#define WW_LIVE_RUNTIME_RUNTIMES_H

#include "live/runtime/runtime.h"

struct ww_attached_runtime {
    const struct ww_runtime *runtime;
    void *state; /* NULL until its layout is known */
    struct ww_target target;
    uint64_t program;
    unsigned attempts; /* to attach */
    int64_t attempted_at;
    int64_t local_root; /* where its threads keep their state, from the thread pointer; or 0 */
};

/* Set `spaces` and zero the rest. */
struct ww_runtimes {
    struct ww_spaces *spaces;
    struct ww_map by_pid;     /* to its struct ww_attached_runtime */
    struct ww_map plain;      /* the functions that no runtime recognises, by module and name */
    struct ww_warnings notes; /* on layouts that were not recognised */
    /* Optional, for saving what a runtime reads: they stand in for the target's own two functions,
     * and see each step first. */
    const struct ww_runtime_spy {
        bool (*read)(const struct ww_target *target, uint64_t address, void *to, size_t size);
        void (*note_variable)(const char *name, uint64_t address);
        void (*note_step)(const struct ww_runtime_step *step);
    } * spy;
};

/* Forgets all processes and names. It can be used again, and keeps its notes. */
void ww_runtimes_clear(struct ww_runtimes *runtimes);
void ww_runtimes_deinit(struct ww_runtimes *runtimes);
/* NULL unless the process has a runtime whose layout is known. */
struct ww_attached_runtime *ww_runtime_of(const struct ww_runtimes *runtimes, int32_t pid);

/* One thread at one instant. */
struct ww_stack_sighting {
    int32_t pid;
    int64_t time;     /* INT64_MAX for now */
    uint64_t program; /* differs after an exec, and for another process with the pid; or 0 */
    struct ww_target_thread thread;
    const struct ww_user_stack *stack;
    /* The interpreter's frames at that instant. With NULL they are read now, and kept if the thread
     * has not moved. */
    const struct ww_chain_frame *chain;
    size_t chain_depth;
};

struct ww_mixed_stack {
    struct ww_unwound native;
    size_t depth;
    struct ww_mixed_frame frames[WW_MAX_UNWOUND]; /* innermost first */
    /* For each native frame, as in struct ww_runtime_step. */
    uint64_t telling_words[WW_MAX_UNWOUND][WW_MOST_TELLING_WORDS];
    /* If the sighting had no chain: the thread's, for the eBPF programs. Its `root` may be 0. */
    struct ww_frame_chain chain;
    size_t unnamed; /* of the interpreter's frames */
};

void ww_name_user_stack(struct ww_runtimes *runtimes, const struct ww_stack_sighting *sighting,
                        struct ww_mixed_stack *result);

#endif
