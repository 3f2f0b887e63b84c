#include "explain/role/marks.h"

/* Most searches are for the next wait of the thread that was last asked about. */
size_t ww_mark_after(struct ww_waits *waits, const struct ww_thread_track *track, int64_t time)
{
    enum { NEAR = 8 };
    const struct ww_turn_mark *before = ww_track_mark(track, waits->mark_hint - 1);
    for (size_t i = waits->mark_hint; before && before->time <= time && i < waits->mark_hint + NEAR;
         i++) {
        const struct ww_turn_mark *mark = ww_track_mark(track, i);
        if (!mark || mark->time > time)
            return waits->mark_hint = i;
    }
    return waits->mark_hint = ww_track_mark_after(track, time);
}

int64_t ww_awake_since(const struct ww_thread_track *track, int64_t time, int64_t earliest,
                       size_t *sleep)
{
    enum { REACH = 512 }; /* interrupts cut a slice into several intervals */
    size_t index = ww_track_find(track, time - 1);
    *sleep = 0;
    for (size_t back = 0; back < REACH && back <= index && index < track->intervals.count; back++) {
        int64_t end = ww_track_end(track, index - back);
        if (end <= earliest)
            break;
        if (track->intervals.items[index - back].state == WW_SLEEPING) {
            *sleep = index - back + 1;
            return WW_MIN(end, time);
        }
    }
    return earliest;
}
