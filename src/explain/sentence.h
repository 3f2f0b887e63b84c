/* Causes in words. All text made here is safe for a terminal. */
#ifndef WW_EXPLAIN_SENTENCE_H
#define WW_EXPLAIN_SENTENCE_H

#include "base/text.h"
#include "explain/verdict.h"

/* A zeroed one is empty. What does not fit is dropped. */
struct ww_sentence {
    char text[1024];
    size_t used;
};

WW_PRINTF(2, 3) void ww_sentence_add(struct ww_sentence *sentence, const char *format, ...);

/* "priority inversion: logger could not run behind planner". `worst` adds how often it happens,
 * and may be NULL. */
struct ww_sentence ww_say_finding(const struct ww_account *account,
                                  const struct ww_finding *finding,
                                  const struct ww_worst_stall *worst);
/* What the last thread of the charge's chain did: "slept on a timer in do_nanosleep". */
struct ww_sentence ww_say_charge(const struct ww_account *account, const struct ww_charge *charge);
/* The same with the chain before it: "waited for loader, which slept on a timer". */
struct ww_sentence ww_say_cause(const struct ww_account *account, const struct ww_charge *charge);
/* What to record to settle an account's inferred and unknown time; NULL if nothing would. */
const char *ww_advise_on_doubt(const struct ww_timeline *timeline, bool inferred);

/* Its name, or "thread 12". */
struct ww_words ww_say_thread(const struct ww_timeline *timeline, size_t thread);
/* "control (154, RT 30)", with its priority at that time. */
struct ww_words ww_say_thread_fully(const struct ww_timeline *timeline, size_t thread,
                                    int64_t time);
/* The stack without the tracer's and scheduler's frames on top; NULL for NULL or no others. */
const char *ww_telling_frames(const char *stack);
/* " in futex_wait", from the wait's reason or stack; "" if neither says. */
struct ww_words ww_say_place(const struct ww_timeline *timeline, struct ww_wait_site where);

/* What the threads of a pool have in common: "encode-*" for "encode-2", "Binder:*_*" for
 * "Binder:612_A". A name without a number is its own stem. */
struct ww_words ww_pool_stem(const char *name);

#endif
