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

/* `starts` ends with NULL. */
static bool begins_with_any(const char *function, const char *const *starts)
{
    function += strspn(function, "_");
    while (*starts && strncmp(function, *starts, strlen(*starts)) != 0)
        starts++;
    return *starts;
}

enum ww_spin ww_spin_in(const char *function)
{
    static const char *const for_spinlock[] = {
        "queued_spin_lock_slowpath",    "native_queued_spin_lock_slowpath",
        "pv_queued_spin_lock_slowpath", "queued_read_lock_slowpath",
        "queued_write_lock_slowpath",   NULL};
    static const char *const for_owner[] = {"osq_lock",
                                            "mutex_spin_on_owner",
                                            "mutex_optimistic_spin",
                                            "rwsem_spin_on_owner",
                                            "rwsem_optimistic_spin",
                                            "rtmutex_spin_on_owner",
                                            NULL};
    return begins_with_any(function, for_spinlock) ? WW_SPINS_FOR_SPINLOCK
           : begins_with_any(function, for_owner)  ? WW_SPINS_FOR_OWNER
                                                   : WW_NO_SPIN;
}

bool ww_is_part_of_locking(const char *function)
{
    static const char *const starts[] = {
        "mutex_lock",    "rwsem_",        "down",           "percpu_",          "rt_mutex",
        "rwbase_",       "rtlock_",       "rt_spin_lock",   "rt_read_lock",     "rt_write_lock",
        "raw_spin_lock", "raw_read_lock", "raw_write_lock", "do_raw_spin_lock", NULL};
    return begins_with_any(function, starts) || ww_spin_in(function);
}

bool ww_releases_read_lock(const char *function)
{
    static const char *const starts[] = {"up_read",        "percpu_up_read",   "rwbase_read_unlock",
                                         "rt_read_unlock", "mmap_read_unlock", NULL};
    return begins_with_any(function, starts);
}

bool ww_ends_masked_spinlock(const char *function)
{
    return begins_with_any(function, (const char *const[]){"raw_spin_unlock_irq", NULL});
}
