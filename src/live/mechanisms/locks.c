/* Which of the kernel's locks it is: by its symbol, or else by the function that takes it. */
#include "explain/role/mechanism_functions.h"
#include "live/mechanisms/finder.h"

#include <stdio.h>

static void name_taker(const char *functions, struct ww_found_mechanism *found)
{
    bool is_in_lock = false;
    for (const char *at = functions; *at; at = strchr(at, '\n') + 1) {
        if (ww_is_part_of_locking(at)) {
            is_in_lock = true;
        } else if (is_in_lock) {
            snprintf(found->detail, sizeof found->detail, "taken in %.*s", (int)strcspn(at, ".\n"),
                     at);
            return;
        }
    }
}

static void complete(const struct ww_mechanism_search *search, struct ww_found_mechanism *found)
{
    const char *symbol = search->noted_symbol;
    if (found->mechanism < WW_MECHANISM_KERNEL_LOCK || found->mechanism > WW_MECHANISM_CGROUP_MUTEX)
        return;
    if (symbol) {
        found->mechanism = strcmp(symbol, "rtnl_mutex") == 0     ? WW_MECHANISM_RTNL
                           : strcmp(symbol, "cgroup_mutex") == 0 ? WW_MECHANISM_CGROUP_MUTEX
                                                                 : WW_MECHANISM_KERNEL_LOCK;
        if (found->mechanism == WW_MECHANISM_KERNEL_LOCK)
            snprintf(found->detail, sizeof found->detail, "%s", symbol);
    } else if (found->mechanism == WW_MECHANISM_KERNEL_LOCK) {
        name_taker(search->functions, found);
    } else if (found->mechanism == WW_MECHANISM_INODE_LOCK && search->file && search->noted &&
               search->noted->mechanism == WW_MECHANISM_KERNEL_LOCK) {
        /* Under PREEMPT_RT only the stack tells the kind of lock. */
        snprintf(found->subject, sizeof found->subject, "%s", search->file);
    } else if (found->mechanism == WW_MECHANISM_MMAP_LOCK && search->noted &&
               search->noted->value) {
        snprintf(found->subject, sizeof found->subject, "process %d", (int)search->noted->value);
    }
}

const struct ww_finder ww_finder_locks = {complete};
