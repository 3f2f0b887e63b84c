#include "explain/role/holds.h"

#include "explain/role/evidence.h"
#include "explain/role/mechanism_functions.h"

bool ww_is_for_kernel_lock(struct ww_waits *waits, const struct ww_wait *wait)
{
    enum ww_mechanism mechanism = ww_mechanism_of(waits, wait);
    return mechanism && ww_mechanisms[mechanism].link == WW_HOLDS;
}

struct ww_hold ww_hold_of(struct ww_waits *waits, const struct ww_wait *wait, uint32_t holder)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_wait_detail *detail = ww_wait_detail(timeline, wait);
    if (!ww_is_for_kernel_lock(waits, wait) || ww_wait_waker(timeline, wait) != holder ||
        ww_is_broken_off(timeline, wait))
        return (struct ww_hold){0};
    /* A writer may go on as a reader, as munmap does. */
    if (detail->site.holder == holder)
        return (struct ww_hold){detail->waker_stack, WW_HELD_ALONE};
    size_t depth = ww_read_stack(&waits->stacks, detail->waker_stack).user_level;
    for (size_t level = 0; level < depth; level++) {
        const char *function = ww_timeline_text(
            timeline,
            ww_stack_frame(&timeline->tables->stacks, detail->waker_stack, level)->function);
        if (function && ww_releases_read_lock(function))
            return (struct ww_hold){detail->waker_stack, WW_HELD_AS_READER};
    }
    enum ww_mechanism mechanism = ww_mechanism_of(waits, wait);
    bool is_mutex = mechanism == WW_MECHANISM_RTNL || mechanism == WW_MECHANISM_CGROUP_MUTEX;
    return (struct ww_hold){detail->waker_stack, depth || is_mutex ? WW_HELD_ALONE : WW_HELD_LAST};
}
