#include "explain/role/helpers.h"

#include "explain/role/profile.h"

bool ww_helps_loop(struct ww_waits *waits, size_t thread, size_t loop)
{
    return ww_in_one_process(waits->timeline, thread, loop) &&
           !ww_track_mark(ww_track_of(waits->timeline, thread), 0) &&
           ww_profile_of(waits, loop)->runs_loop && !ww_profile_of(waits, thread)->runs_loop;
}

/* The pool's threads run `worker`, which rests in libuv or calls Node's job. */
static bool is_pools_stack(const struct ww_tables *tables, ww_stack stack)
{
    const char *callee = "";
    for (size_t level = 0; level < ww_stack_depth(&tables->stacks, stack); level++) {
        const char *function =
            ww_names_text(&tables->names, ww_stack_frame(&tables->stacks, stack, level)->function);
        if (function && strcmp(function, "worker") == 0 &&
            (ww_starts_with(callee, "uv_") || ww_starts_with(callee, "node::")))
            return true;
        callee = function ? function : "";
    }
    return false;
}

bool ww_is_in_libuv_pool(const struct ww_timeline *timeline, size_t thread)
{
    enum { MOST_STACKS = 64 };
    const struct ww_thread_track *track = ww_track_of(timeline, thread);
    for (size_t i = 0; i < MOST_STACKS; i++)
        if ((i < track->intervals.count &&
             is_pools_stack(timeline->tables, ww_track_detail(timeline, track, i)->site.stack)) ||
            (track->extras && i < track->extras->samples.count &&
             is_pools_stack(timeline->tables, track->extras->samples.items[i].stack)))
            return true;
    return false;
}

bool ww_was_busy_before(const struct ww_timeline *timeline, size_t thread, int64_t time)
{
    const struct ww_thread_track *track = ww_track_of(timeline, thread);
    size_t index = ww_track_find(track, time - 1);
    return index < track->intervals.count && track->intervals.items[index].start < time &&
           track->intervals.items[index].state != WW_SLEEPING &&
           track->intervals.items[index].state != WW_UNKNOWN;
}
