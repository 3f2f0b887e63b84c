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

enum ww_spin { WW_NO_SPIN, WW_SPINS_FOR_SPINLOCK, WW_SPINS_FOR_OWNER /* of a mutex or rwsem */ };

/* What a thread does in one of the kernel's functions. The name may end in a newline. */
enum ww_spin ww_spin_in(const char *function);
/* Whether it is a lock's own function, and not one that takes the lock. */
bool ww_is_part_of_locking(const char *function);
/* Whether it lets go of a lock that several readers can hold. */
bool ww_releases_read_lock(const char *function);
/* Whether it lets go of a spinlock, and with that lets a timer take the sample that was due. */
bool ww_ends_masked_spinlock(const char *function);

#endif
