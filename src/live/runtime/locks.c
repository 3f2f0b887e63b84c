#include "live/runtime/locks.h"

#include "model/event.h"

bool ww_knows_holders(const struct ww_runtimes *runtimes, int32_t pid)
{
    const struct ww_attached_runtime *attached = ww_runtime_of(runtimes, pid);
    return attached && attached->runtime->holder;
}

int32_t ww_look_at_runtime_lock(const struct ww_runtimes *runtimes, int32_t pid,
                                int32_t pid_in_kernel, int32_t inner_tid, struct ww_live_wait *wait)
{
    if (!ww_knows_holders(runtimes, pid) || wait->holder || !wait->has_object ||
        wait->object.kind != WW_OBJECT_FUTEX)
        return 0;
    const struct ww_attached_runtime *attached = ww_runtime_of(runtimes, pid);
    struct ww_target_thread thread = {inner_tid, 0, wait->stack_pointer};
    struct ww_runtime_lock lock = {.futex = wait->arguments[0]};
    int32_t holder = attached->runtime->holder(attached->state, &thread, &lock);
    if (holder > 0 || lock.address)
        wait->flags |= WW_WAIT_FOR_LOCK;
    if (lock.address)
        ww_describe_futex(&wait->object, pid_in_kernel, lock.address,
                          lock.name[0] ? lock.name : NULL);
    return WW_MAX(holder, 0);
}
