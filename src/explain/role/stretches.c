#include "explain/role/stretches.h"

struct ww_wait ww_wait_in_stretch(struct ww_waits *waits, size_t thread,
                                  const struct ww_stretch *stretch, struct ww_window window)
{
    const struct ww_thread_track *track = ww_track_of(waits->timeline, thread);
    struct ww_wait wait = {.start = window.start,
                           .end = window.end,
                           .thread = (uint32_t)thread,
                           .first = (uint32_t)ww_track_find(track, window.start),
                           .last = (uint32_t)ww_track_find(track, window.end - 1),
                           .detail = stretch->detail,
                           .is_stretch = true,
                           .is_sampled = stretch->inferred};
    return ww_with_rule(wait, ww_detail_evidence(waits, stretch->detail));
}

struct ww_wait ww_wait_of_stretch(struct ww_waits *waits, size_t thread, size_t index)
{
    const struct ww_track_extras *extras = ww_track_of(waits->timeline, thread)->extras;
    const struct ww_stretch *first = &extras->stretches.items[index];
    while (first->continues)
        first--;
    const struct ww_stretch *last = first;
    const struct ww_stretch *longest = first;
    while (last + 1 < extras->stretches.items + extras->stretches.count && last[1].continues) {
        last++;
        longest = last->end - last->start > longest->end - longest->start ? last : longest;
    }
    struct ww_wait wait =
        ww_wait_in_stretch(waits, thread, longest, (struct ww_window){first->start, last->end});
    wait.open = last->open;
    return wait;
}

bool ww_find_stretch(struct ww_waits *waits, size_t thread, int64_t time, struct ww_wait *wait)
{
    struct ww_index_range range = ww_track_stretches(ww_track_of(waits->timeline, thread),
                                                     (struct ww_window){time, time + 1});
    if (range.first < range.after)
        *wait = ww_wait_of_stretch(waits, thread, range.first);
    return range.first < range.after;
}

bool ww_frees_memory_for_others(struct ww_waits *waits, const struct ww_wait *stretch)
{
    enum ww_mechanism mechanism = ww_mechanism_of(waits, stretch);
    return (mechanism == WW_MECHANISM_RECLAIM || mechanism == WW_MECHANISM_COMPACTION) &&
           ww_timeline_thread(waits->timeline, stretch->thread)->in_kernel;
}
