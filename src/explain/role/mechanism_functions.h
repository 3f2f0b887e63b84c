/* The kernel's mechanism that a stack shows. */
#ifndef WW_EXPLAIN_ROLE_MECHANISM_FUNCTIONS_H
#define WW_EXPLAIN_ROLE_MECHANISM_FUNCTIONS_H

#include "model/mechanism.h"

#include <stdbool.h>
#include <stddef.h>

/* Zero it, and give it the kernel's functions from the innermost on. */
struct ww_mechanism_reading {
    enum ww_mechanism mechanism;
    bool has_begun, is_settled;
    bool is_past_taker; /* the function that takes a lock has been read */
};

void ww_read_mechanism(struct ww_mechanism_reading *reading, const char *function, size_t size);

#endif
