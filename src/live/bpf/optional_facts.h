/* What a recording can do without, if the kernel refuses one of the programs that tell it.
 *
 * Any other program is essential. Without those for interrupts, for one, a wake-up would be laid to
 * whichever thread was interrupted. */
#ifndef WW_LIVE_BPF_OPTIONAL_FACTS_H
#define WW_LIVE_BPF_OPTIONAL_FACTS_H

#include "live/bpf/output.h"

struct ww_optional_fact {
    /* Completes "the recording lacks". NULL if so many kernels refuse it that nothing is said. */
    const char *words;
    /* They run all or not at all: a beginning must not be noted without its end. */
    const char *const *programs;
    uint64_t events; /* a bit for each ww_output_event that the recording then leaves out */
};

enum { WW_MOST_OPTIONAL_FACTS = 32 };

/* NULL past the last. */
const struct ww_optional_fact *ww_optional_fact_at(size_t index);
/* The index of the fact that is lost with a program, or -1 if that is essential. */
int ww_fact_of_program(const char *program);
bool ww_fact_has_program(const struct ww_optional_fact *fact, const char *program);

#endif
