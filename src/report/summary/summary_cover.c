/* The figures that need all CPUs at once: wall-clock run time and the time in which all are idle.
 * Changes wait in a queue, so that a repair which reaches back can still take its place in time. */
#include "report/summary/summary.h"

static void count_idle_together(struct ww_covers *covers, struct ww_step *step, int64_t time)
{
    int64_t ns = ww_window_overlap(step->window, covers->idle.since, time);
    covers->idle.since = time;
    if (!ns || covers->idle.depth < step->most_idle)
        return;
    step->most_idle_ns = ns + (covers->idle.depth == step->most_idle ? step->most_idle_ns : 0);
    step->most_idle = covers->idle.depth;
}

static inline void count_process(struct ww_summary *summary, uint32_t index, int64_t time)
{
    struct ww_step *step = summary->now;
    struct ww_cover *cover = &summary->covers.of_process.items[index];
    int64_t ns = ww_window_overlap(step->window, cover->since, time);
    cover->since = time;
    if (ns)
        ww_tally_of(summary, &step->processes, index)->sums[WW_SUM_WALLCLOCK] += ns;
}

static inline void apply(struct ww_summary *summary, struct ww_cover_change change)
{
    struct ww_covers *covers = &summary->covers;
    struct ww_step *step = summary->now;
    if (change.from == WW_COVER_IDLE || change.to == WW_COVER_IDLE) {
        count_idle_together(covers, step, change.time);
        covers->idle.depth += change.to == WW_COVER_IDLE ? 1 : UINT32_MAX;
    }
    if (covers->running.depth)
        step->total.sums[WW_SUM_WALLCLOCK] +=
            ww_window_overlap(step->window, covers->running.since, change.time);
    covers->running.since = change.time;
    covers->running.depth += (uint32_t)(change.to >= WW_COVER_RUN) - (change.from >= WW_COVER_RUN);
    if (change.from >= WW_COVER_PROCESS &&
        --covers->of_process.items[change.from - WW_COVER_PROCESS].depth == 0)
        count_process(summary, change.from - WW_COVER_PROCESS, change.time);
    if (change.to >= WW_COVER_PROCESS &&
        covers->of_process.items[change.to - WW_COVER_PROCESS].depth++ == 0)
        covers->of_process.items[change.to - WW_COVER_PROCESS].since = change.time;
}

static void apply_oldest(struct ww_summary *summary, size_t count)
{
    struct ww_covers *covers = &summary->covers;
    for (size_t end = covers->applied + count; covers->applied < end; covers->applied++)
        apply(summary, covers->queue[covers->applied % WW_COVER_QUEUE]);
}

void ww_covers_change(struct ww_summary *summary, struct ww_cover_change change)
{
    struct ww_covers *covers = &summary->covers;
    if (covers->queued - covers->applied == WW_COVER_QUEUE)
        apply_oldest(summary, 256);
    size_t at = covers->queued++;
    for (; at > covers->applied &&
           WW_UNLIKELY(covers->queue[(at - 1) % WW_COVER_QUEUE].time > change.time);
         at--)
        covers->queue[at % WW_COVER_QUEUE] = covers->queue[(at - 1) % WW_COVER_QUEUE];
    covers->queue[at % WW_COVER_QUEUE] = change;
    covers->too_late |= change.time < covers->running.since;
}

void ww_covers_settle(struct ww_summary *summary, int64_t time)
{
    apply_oldest(summary, summary->covers.queued - summary->covers.applied);
    apply(summary, (struct ww_cover_change){.time = time});
    count_idle_together(&summary->covers, summary->now, time);
    for (size_t i = 0; i < summary->cpus.count; i++)
        if (summary->cpus.items[i].cover >= WW_COVER_PROCESS)
            count_process(summary, summary->cpus.items[i].cover - WW_COVER_PROCESS, time);
}
