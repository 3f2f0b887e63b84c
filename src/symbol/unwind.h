/* Finding the callers in a copy of a thread's stack.
 *
 * Each step follows the binary's call frame information. Where there is none, as in musl or
 * generated code, it follows the function's epilogue or else the frame pointer, and keeps the
 * result only if that is plausible. A failure makes the stack shorter. */
#ifndef WW_SYMBOL_UNWIND_H
#define WW_SYMBOL_UNWIND_H

#include "base/limits.h"
#include "symbol/spaces.h"

enum ww_unwind_abi { WW_X86_64, WW_ARM64 };

/* DWARF's numbers. x86-64 counts ax, dx, cx, bx, si, di, bp, sp, r8 to r15; arm64 x0 to x30. */
enum {
    WW_X86_64_FP = 6,
    WW_X86_64_SP = 7,
    WW_X86_64_PC = 16,
    WW_ARM64_FP = 29,
    WW_ARM64_LR = 30,
    WW_ARM64_SP = 31,
    WW_ARM64_PC = 32,
    WW_UNWIND_REGISTERS = 33,
};

struct ww_user_stack {
    enum ww_unwind_abi architecture;
    uint64_t registers[WW_UNWIND_REGISTERS];
    uint64_t valid;       /* a bit for each register; PC and SP are needed, the others help */
    const uint8_t *bytes; /* the copy, from the stack pointer up */
    size_t size;
    /* The word below the stack pointer, or 0. Go on arm64 saves the frame pointer there, and
     * OpenSSL's hashes on x86-64 the address of their frame. */
    uint64_t word_below;
};

enum { WW_MAX_UNWOUND = WW_MAX_STACK_FRAMES, WW_IN_REGISTER = -1 };

enum ww_unwind_end {
    WW_UNWIND_OUTERMOST, /* the stack is whole */
    WW_UNWIND_SHORT_COPY,
    WW_UNWIND_UNMAPPED, /* `unmapped` is in no known code: the mappings may be out of date */
    WW_UNWIND_NO_RULE,  /* or the rule needs an unknown register, or its result is implausible */
    WW_UNWIND_TOO_DEEP,
};

struct ww_unwound {
    size_t depth;
    struct ww_unwound_frame {
        uint64_t address;
        /* Where in the copy it was, or WW_IN_REGISTER. On arm64 the word there may also hold a
         * pointer authentication code. */
        int32_t offset;
        bool is_return;
    } frames[WW_MAX_UNWOUND]; /* innermost first; only the first may be unmapped */
    size_t needed;            /* a copy of so many bytes gives the same frames */
    enum ww_unwind_end end;
    uint64_t unmapped;
};

/* A frame whose layout only the program's runtime knows. */
struct ww_guided_step {
    uint64_t pc, sp, fp; /* the last two are 0 if they are not known */
    bool is_return;      /* `pc` is a return address, so the frame is complete */
    /* It is asked again, about a native frame that the usual rules cannot leave for lack of the
     * frame pointer. It may then skip to the next frame of its own. */
    bool is_stuck;
    /* Given too. Code in no known mapping counts as generated. */
    enum ww_code_origin { WW_CODE_GENERATED, WW_CODE_WITHOUT_RULE, WW_CODE_WITH_RULE } origin;
    /* The results: where on the stack the return address is, or 0 to end the stack there. */
    uint64_t return_at, caller_sp, caller_fp;
};

struct ww_unwind_guide {
    /* Asked first about each frame; false leaves it to the usual rules. May be NULL. */
    bool (*step)(void *context, size_t level, struct ww_guided_step *step);
    void *context;
};

void ww_unwind_guided(struct ww_spaces *spaces, ww_view view, const struct ww_user_stack *stack,
                      struct ww_unwind_guide guide, struct ww_unwound *result);

static inline void ww_unwind(struct ww_spaces *spaces, ww_view view,
                             const struct ww_user_stack *stack, struct ww_unwound *result)
{
    ww_unwind_guided(spaces, view, stack, (struct ww_unwind_guide){0}, result);
}

#endif
