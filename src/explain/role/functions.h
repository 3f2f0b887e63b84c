/* What a stack says about a wait: the one table of the wait functions of kernels and well-known
 * runtimes, and which frames are plumbing. Nothing here knows a thread's or a program's name. */
#ifndef WW_EXPLAIN_ROLE_FUNCTIONS_H
#define WW_EXPLAIN_ROLE_FUNCTIONS_H

#include "model/interval.h"
#include "model/tables.h"

enum ww_meaning {
    WW_MEANS_NOTHING,
    WW_MEANS_LOCK,
    WW_MEANS_ROOM, /* a full pipe or socket */
    WW_MEANS_CALL,
    WW_MEANS_DISK,
    WW_MEANS_TIMER,
    WW_MEANS_CHILD,
    WW_MEANS_IDLE,
};

struct ww_stack_reading {
    const char *lock; /* for WW_MEANS_LOCK: "a mutex", "the GIL"; otherwise NULL */
    ww_name code;     /* the program's own function that waited, or 0 */
    uint16_t code_level;
    uint16_t user_level; /* of the first frame outside the kernel; the depth if there is none */
    uint8_t mechanism;   /* enum ww_mechanism */
    uint8_t meaning;     /* enum ww_meaning */
    bool done;
};

/* Keeps the reading of each stack and reason. Set `tables` and zero the rest. */
struct ww_stack_reader {
    const struct ww_tables *tables;
    WW_VEC(struct ww_stack_reading) by_stack;
    struct ww_map by_function; /* to the index of its entry in the table, plus 2; 1 for none */
};

void ww_stack_reader_deinit(struct ww_stack_reader *reader);

struct ww_stack_reading ww_read_stack(struct ww_stack_reader *reader, ww_stack stack);
/* False for a stack that ends in the C library, for lack of frame pointers. */
bool ww_stack_reaches_program(struct ww_stack_reader *reader, ww_stack stack);
/* The program's function or a near caller, if its name says that it takes a lock; otherwise 0. */
ww_name ww_locking_function(struct ww_stack_reader *reader, ww_stack stack);
/* The application's function that called the one which waited, or 0. */
ww_name ww_own_caller(struct ww_stack_reader *reader, ww_stack stack);
/* The reading of a site: where its stack says nothing, its reason or its call may. */
struct ww_stack_reading ww_read_site(struct ww_stack_reader *reader,
                                     const struct ww_wait_site *site);

/* `lock` is a reading's, and may be NULL. */
static inline bool ww_is_interpreters_lock(const char *lock)
{
    return lock && (strcmp(lock, "the GIL") == 0 || strcmp(lock, "the GVL") == 0);
}

/* Whether the table has the function. Sets `lock` as in a reading. */
bool ww_is_wait_function(const char *function, const char **lock);
/* The lock that a stack which ends in this function waits for, such as "a mutex"; otherwise NULL.
 */
const char *ww_lock_awaited_in(const char *function);
/* Whether every wait or system call passes through this kernel function, so that it says nothing.
 */
bool ww_is_kernel_plumbing(const char *function);
/* Whether the frame is the C library's, or has no name. */
bool ww_is_library_frame(const struct ww_names *names, const struct ww_frame *frame);
/* Whether it is that, or part of a language's runtime, or a wrapper such as WaitLatch. */
bool ww_is_runtime_frame(const struct ww_names *names, const struct ww_frame *frame);

/* 2 for the application's own code in its language, 1 for a library's, and 0 for native code. */
static inline int ww_frame_standing(const struct ww_frame *frame)
{
    return !(frame->flags & WW_FRAME_JIT) ? 0 : frame->flags & WW_FRAME_LIBRARY ? 1 : 2;
}

/* The text of a stack without the tracer's and scheduler's frames on top; NULL if none is left. */
const char *ww_telling_frames(const char *stack);

#endif
