/* The figures that need all CPUs at once: wall-clock run time and the time in which all are idle.
 * Changes wait in a queue, so that a repair which reaches back is still applied in time order. */
#include "report/summary/summary.h"

/* Below, every time has been brought into the open step's window. */

WW_HOT void count_idle_together(struct ww_covers *covers, struct ww_step *step, int64_t time)
{
    int64_t ns = time - covers->idle.since;
    covers->idle.since = time;
    if (covers->idle.depth < step->most_idle || !ns)
        return;
    step->most_idle_ns = ns + (covers->idle.depth == step->most_idle ? step->most_idle_ns : 0);
    step->most_idle = covers->idle.depth;
}

WW_HOT void count_process(struct ww_summary *summary, uint32_t index, int64_t time)
{
    struct ww_cover *cover = &summary->covers.of_process.items[index];
    int64_t ns = time - cover->since;
    cover->since = time;
    if (ns)
        ww_tally_of(summary, &summary->now->processes, index)->sums[WW_SUM_WALLCLOCK] += ns;
}

static inline int64_t within(struct ww_window window, int64_t time)
{
    return WW_MIN(WW_MAX(time, window.start), window.end);
}

void ww_covers_apply(struct ww_summary *summary, size_t count)
{
    struct ww_covers *covers = &summary->covers;
    struct ww_step *step = summary->now;
    const struct ww_window window = step->window;
    struct ww_cover running = covers->running;
    int64_t wallclock = 0;
    running.since = within(window, running.since);
    covers->idle.since = within(window, covers->idle.since);
    for (size_t at = covers->applied; at < covers->applied + count; at++) {
        const struct ww_cover_change change = covers->queue[at % WW_COVER_QUEUE];
        int64_t time = within(window, change.time);
        if (change.from == WW_COVER_IDLE || change.to == WW_COVER_IDLE) {
            count_idle_together(covers, step, time);
            covers->idle.depth += change.to == WW_COVER_IDLE ? 1 : UINT32_MAX;
        }
        wallclock += running.depth ? time - running.since : 0;
        running.since = time;
        running.depth += (uint32_t)(change.to >= WW_COVER_RUN) - (change.from >= WW_COVER_RUN);
        if (change.from >= WW_COVER_PROCESS &&
            --covers->of_process.items[change.from - WW_COVER_PROCESS].depth == 0)
            count_process(summary, change.from - WW_COVER_PROCESS, time);
        if (change.to >= WW_COVER_PROCESS &&
            covers->of_process.items[change.to - WW_COVER_PROCESS].depth++ == 0)
            covers->of_process.items[change.to - WW_COVER_PROCESS].since = time;
    }
    covers->applied += count;
    covers->reached = covers->queue[(covers->applied - 1) % WW_COVER_QUEUE].time;
    covers->running = running;
    step->total.sums[WW_SUM_WALLCLOCK] += wallclock;
}

void ww_covers_insert(struct ww_covers *covers, struct ww_cover_change change)
{
    size_t at = covers->queued++;
    for (; at > covers->applied && covers->queue[(at - 1) % WW_COVER_QUEUE].time > change.time;
         at--)
        covers->queue[at % WW_COVER_QUEUE] = covers->queue[(at - 1) % WW_COVER_QUEUE];
    covers->queue[at % WW_COVER_QUEUE] = change;
    covers->too_late |= change.time < covers->reached;
}

void ww_covers_settle(struct ww_summary *summary, int64_t time)
{
    ww_covers_change(summary, (struct ww_cover_change){.time = time});
    ww_covers_apply(summary, summary->covers.queued - summary->covers.applied);
    time = within(summary->now->window, time);
    count_idle_together(&summary->covers, summary->now, time);
    for (size_t i = 0; i < summary->cpus.count; i++)
        if (summary->cpus.items[i].cover >= WW_COVER_PROCESS)
            count_process(summary, summary->cpus.items[i].cover - WW_COVER_PROCESS, time);
}
