/* The figures that need all CPUs at once: wall-clock run time and the time in which all are idle.
 * Changes wait in a queue, so that a repair which reaches back is still applied in time order. */
#include "report/summary/summary.h"

static inline int64_t within(struct ww_window window, int64_t time)
{
    return WW_MIN(WW_MAX(time, window.start), window.end);
}

WW_COLD void list_cover(struct ww_summary *summary, uint32_t number)
{
    summary->covers.all.items[number].is_listed = true;
    if (!WW_VEC_PUSH(&summary->covers.listed, number))
        ww_summary_fail(summary);
}

/* `count` is above 0. The CPUs take turns at random, so no common branch depends on a change. */
static void apply(struct ww_summary *summary, size_t count)
{
    struct ww_covers *covers = &summary->covers;
    struct ww_step *step = summary->now;
    const struct ww_window window = step->window;
    const struct ww_cover_change *queue = covers->queue;
    struct ww_cover *all = covers->all.items;
    int64_t since = within(window, covers->reached);
    int64_t wallclock = 0;
    int64_t most_idle_ns = step->most_idle_ns;
    for (size_t at = covers->applied, end = at + count; at < end; at++) {
        const struct ww_cover_change *change = &queue[at % WW_COVER_QUEUE];
        struct ww_cover *from = &all[change->from];
        struct ww_cover *to = &all[change->to];
        int64_t time = within(window, change->time);
        uint32_t idle = all[WW_COVER_IDLE].depth;
        if (WW_UNLIKELY(idle > step->most_idle) && time != since) {
            step->most_idle = idle;
            most_idle_ns = 0;
        }
        most_idle_ns += (time - since) & -(int64_t)(idle == step->most_idle);
        wallclock += (time - since) & -(int64_t)(idle + all[WW_COVER_NOTHING].depth != 0);
        since = time;
        from->ns += time & -(int64_t)(--from->depth == 0);
        to->ns -= time & -(int64_t)(to->depth++ == 0);
        if (WW_UNLIKELY(!to->is_listed))
            list_cover(summary, change->to);
    }
    covers->applied += count;
    covers->reached = queue[(covers->applied - 1) % WW_COVER_QUEUE].time;
    step->most_idle_ns = most_idle_ns;
    step->total.sums[WW_SUM_WALLCLOCK] += wallclock;
}

void ww_covers_insert(struct ww_summary *summary, struct ww_cover_change change)
{
    struct ww_covers *covers = &summary->covers;
    size_t at = covers->queued++;
    for (; at > covers->applied && covers->queue[(at - 1) % WW_COVER_QUEUE].time > change.time;
         at--)
        covers->queue[at % WW_COVER_QUEUE] = covers->queue[(at - 1) % WW_COVER_QUEUE];
    covers->queue[at % WW_COVER_QUEUE] = change;
    covers->latest = WW_MAX(covers->latest, change.time);
    covers->too_late |= change.time < covers->reached;
    if (covers->queued - covers->applied == WW_COVER_QUEUE)
        apply(summary, 256);
}

void ww_covers_settle(struct ww_summary *summary, int64_t time)
{
    struct ww_covers *covers = &summary->covers;
    size_t kept = 0;
    ww_covers_change(summary, (struct ww_cover_change){.time = time});
    apply(summary, covers->queued - covers->applied);
    time = within(summary->now->window, time);
    for (size_t i = 0; i < covers->listed.count; i++) {
        uint32_t number = covers->listed.items[i];
        struct ww_cover *cover = &covers->all.items[number];
        int64_t ns = cover->ns + (cover->depth ? time : 0);
        if (ns && number >= WW_COVER_PROCESS)
            ww_tally_of(summary, &summary->now->processes, number - WW_COVER_PROCESS)
                ->sums[WW_SUM_WALLCLOCK] += ns;
        cover->ns -= ns;
        if ((cover->is_listed = cover->depth))
            covers->listed.items[kept++] = number;
    }
    covers->listed.count = kept;
}
