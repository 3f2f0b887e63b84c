/* The meaning of sched_switch's prev_state, which has changed with the kernel's releases. */
#ifndef WW_READ_TRACEPOINT_TASK_STATE_H
#define WW_READ_TRACEPOINT_TASK_STATE_H

#include "model/event.h"
#include "model/facts.h"

enum ww_state_fault {
    WW_STATE_FAULT_NONE,
    WW_STATE_FAULT_POSITION, /* some 4.14 kernels store the bit's position, not the bit */
    WW_STATE_FAULT_SHIFTED,  /* about 4.15 to 4.19: every bit is one too high */
};

enum { WW_STATE_LETTERS = 16, WW_STATE_CACHE = 512 };

struct ww_task_state {
    uint8_t state; /* enum ww_state */
    uint8_t flags; /* WW_WAIT_ bits */
    char letter;
};

struct ww_state_code {
    char letters[WW_STATE_LETTERS]; /* by bit number; 0 where the bit is unused */
    uint64_t preempt_bit;
    enum ww_state_fault fault;
    bool guessed; /* neither a format nor a release gave the table */
    struct ww_task_state cache[WW_STATE_CACHE];
};

/* What the first switches of a file show. A zeroed one is empty. */
struct ww_state_evidence {
    uint64_t switches;
    uint64_t idle_left_sleeping, idle_left_runnable;
    uint64_t positions;  /* values that only the faulty encoding by position gives */
    uint64_t old_deaths; /* 64, which is "dead" before 4.14 and "parked" since */
    uint64_t alone;      /* the bits that occurred as a whole value */
    uint64_t all;
};

/* The table for a release such as "4.19.113"; for NULL or nonsense, the current one as a guess. */
void ww_state_code_init(struct ww_state_code *code, const char *release);
/* Replaces the table with the one in sched_switch's "print fmt", if it has one. */
void ww_state_code_from_format(struct ww_state_code *code, const char *format);
/* `name` is the leaving thread's, and may be NULL. */
void ww_state_evidence_add(struct ww_state_evidence *evidence, uint64_t raw, int64_t tid,
                           const char *name);
/* Corrects the code by the evidence. What it had to infer becomes the detail "prev_state". */
void ww_state_code_settle(struct ww_state_code *code, const struct ww_state_evidence *evidence,
                          struct ww_facts *facts);

/* From the letters of a text trace, such as "R+" or "D|K". */
struct ww_task_state ww_task_state_of_letters(const char *letters, size_t length);
struct ww_task_state ww_task_state_uncached(const struct ww_state_code *code, uint64_t raw,
                                            const char *name);

/* Sets a SWITCH event's state, letter and flags. Its `name` must be set already. */
static inline void ww_state_code_apply(const struct ww_state_code *code, uint64_t raw,
                                       const struct ww_names *names, struct ww_event *event)
{
    struct ww_task_state decoded =
        WW_UNLIKELY(raw >= WW_STATE_CACHE || code->fault == WW_STATE_FAULT_SHIFTED)
            ? ww_task_state_uncached(code, raw, ww_names_text(names, event->name))
            : code->cache[raw];
    event->change.state = decoded.state;
    event->change.letter = decoded.letter;
    event->flags = decoded.flags;
}

#endif
