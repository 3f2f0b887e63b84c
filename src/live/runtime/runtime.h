/* What is known of one language's runtime. Each is a file or folder here that defines
 * `const struct ww_runtime ww_runtime_NAME`, which the build finds.
 *
 * An interpreter that keeps its frames on the heap gives the second group of functions, and one
 * whose frames are on the native stack gives `step`. Frames have no module. They have WW_FRAME_JIT,
 * and WW_FRAME_LIBRARY too where their file lies among the language's own or installed libraries.
 */
#ifndef WW_LIVE_RUNTIME_RUNTIME_H
#define WW_LIVE_RUNTIME_RUNTIME_H

#include "live/runtime/chain.h"
#include "live/runtime/target.h"
#include "symbol/unwind.h"

struct ww_target_thread {
    int32_t inner_tid;       /* as the process itself counts */
    uint64_t thread_pointer; /* on x86-64 this is its pthread_t; 0 if it is not known */
    uint64_t stack_pointer;
};

enum { WW_MOST_INLINED = 16, WW_MOST_TELLING_WORDS = 2 };

/* One frame of the native stack, if the runtime generated or interprets it. */
struct ww_runtime_step {
    const struct ww_user_stack *stack;
    struct ww_guided_step *registers;
    /* The results: what it is, innermost first. A stub may be nothing. */
    struct ww_frame frames[WW_MOST_INLINED];
    size_t count;
    /* The addresses, rising, of the stack's words that say which code an interpreter's frame is at.
     * A stack is recognised by these and by its return addresses. */
    uint64_t telling_words[WW_MOST_TELLING_WORDS];
};

enum ww_chain_naming {
    WW_NAMED,        /* the frame is filled in, or left zero to leave it out */
    WW_NAMED_ENTRY,  /* the same, and it is the outermost of one native call of the interpreter */
    WW_NOT_NAMEABLE, /* its code has gone, or does not look as it should */
};

/* A lock of the language's that a thread waits for. */
struct ww_runtime_lock {
    uint64_t futex; /* that the thread sleeps on */
    /* Optional results. With an address the lock takes the futex's place as what is waited on. */
    uint64_t address;
    char name[128];
};

struct ww_mixed_frame {
    struct ww_frame frame;
    const struct ww_unwound_frame *native; /* NULL for one of the language's alone */
};

/* An interpreter's frames, and the native ones that the innermost has called. Both have the
 * innermost first. */
struct ww_native_call {
    const struct ww_chain_frame *chain;
    size_t depth;
    const struct ww_mixed_frame *natives;
    size_t count;
    struct ww_spaces *spaces; /* with `view`, for naming other addresses */
    ww_view view;
};

struct ww_runtime {
    const char *name; /* as users know it */
    /* Whether a native frame is in the runtime's own binary. */
    bool (*recognises)(const char *module, const char *function);
    /* Returns its state for this process, which may keep `target`. NULL if the layout is not known,
     * with the reason in `*problem`; or if it is too early to tell, with that left NULL. */
    void *(*attach)(const struct ww_target *target, const char **problem);
    void (*detach)(void *state);

    /* False if the thread does not run the language. `root` is the state's own address. */
    bool (*find_chain)(void *state, const struct ww_target_thread *thread,
                       struct ww_frame_chain *chain);
    /* Optional, for where it is not known: that of the thread whose state is at `root`, or 0. */
    uint64_t (*thread_pointer)(void *state, uint64_t root);
    /* `level` is 0 for the innermost frame. */
    enum ww_chain_naming (*name_frame)(void *state, const struct ww_chain_frame *raw, size_t level,
                                       struct ww_frame *frame);
    /* Whether a native function is the interpreter's loop, which those frames go before. */
    bool (*is_loop)(const char *function);
    /* Optional. The name of a frame to put below the innermost one, which says what kind of wait
     * this is; or NULL. */
    const char *(*name_wait)(void *state, const struct ww_native_call *call);

    /* False if the code is not the runtime's to unwind. */
    bool (*step)(void *state, struct ww_runtime_step *step);

    /* Optional. The inner tid of the thread that holds what `thread` waits for now, or 0. Only the
     * thread's `inner_tid` and `stack_pointer` are known. */
    int32_t (*holder)(void *state, const struct ww_target_thread *thread,
                      struct ww_runtime_lock *lock);
};

/* Reads a word of the stack's copy. False if that does not hold it. */
static inline bool ww_step_word(const struct ww_runtime_step *step, uint64_t address,
                                uint64_t *word)
{
    const struct ww_user_stack *stack = step->stack;
    uint64_t at =
        address - stack->registers[stack->architecture == WW_ARM64 ? WW_ARM64_SP : WW_X86_64_SP];
    if (stack->size < sizeof *word || at > stack->size - sizeof *word)
        return false;
    memcpy(word, stack->bytes + at, sizeof *word);
    return true;
}

/* Ended by NULL. */
extern const struct ww_runtime *const ww_all_runtimes[];

/* Follows the chain as the eBPF programs do, from a `root` that is the state's address. Returns the
 * number of frames. */
size_t ww_read_chain(const struct ww_target *target, const struct ww_frame_chain *chain,
                     struct ww_chain_frame frames[WW_CHAIN_FRAMES]);

#endif
