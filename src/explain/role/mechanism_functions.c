#include "explain/role/mechanism_functions.h"

#include "base/error.h"

#include <string.h>

/* How a row stands to those of the functions further in. */
enum standing {
    SETTLES, /* the innermost such function decides */
    HINTS,   /* it holds unless a caller says more */
    REFINES, /* it says which lock a hinted one is, and nothing by itself */
    TAKES,   /* the same, but only if it calls the lock's functions directly */
    TOPS,    /* it decides if it is the innermost of all */
};

/* A name matches from its start, after any underscores. */
static const struct {
    const char *name;
    enum ww_mechanism mechanism;
    enum standing standing;
} functions[] = {
#include "explain/role/wait_functions/kernel_locks.def"
#include "explain/role/wait_functions/kernel_memory.def"
#include "explain/role/wait_functions/kernel_storage.def"
};

void ww_read_mechanism(struct ww_mechanism_reading *reading, const char *function, size_t size)
{
    bool is_innermost = !reading->has_begun;
    reading->has_begun = true;
    for (; size && *function == '_'; size--)
        function++;
    for (size_t i = 0; !reading->is_settled && i < WW_LENGTH(functions); i++) {
        if (!size || *function != *functions[i].name)
            continue;
        size_t length = strlen(functions[i].name);
        bool is_lock = reading->mechanism == WW_MECHANISM_KERNEL_LOCK;
        bool refines = functions[i].standing == REFINES || functions[i].standing == TAKES;
        if (length > size || memcmp(function, functions[i].name, length) != 0 ||
            (functions[i].standing == TAKES && reading->is_past_taker) ||
            (functions[i].standing == TOPS && !is_innermost))
            continue;
        if (is_lock && functions[i].mechanism == WW_MECHANISM_KERNEL_LOCK)
            return;
        /* A wait for a lock is that, whatever the thread wanted the lock for. */
        if (is_lock != refines || (reading->mechanism && functions[i].standing == HINTS))
            continue;
        reading->mechanism = functions[i].mechanism;
        reading->is_settled = functions[i].standing != HINTS;
        return;
    }
    reading->is_past_taker = reading->mechanism == WW_MECHANISM_KERNEL_LOCK;
}
