/* How many CPUs were idle in a window. */
#include "timeline/timeline.h"

/* An instant at which a CPU became idle or busy. */
struct ww_idle_change {
    int64_t time;
    int64_t idle_ns; /* of all CPUs before it; until they are summed, the change in idle CPUs */
};

static int by_time(const void *left, const void *right)
{
    return WW_COMPARE(((const struct ww_idle_change *)left)->time,
                      ((const struct ww_idle_change *)right)->time);
}

static bool add_changes(struct ww_idle_sums *sums, const struct ww_cpu_track *cpu)
{
    for (size_t i = 0; i < cpu->intervals.count; i++) {
        struct ww_idle_change idle = {cpu->intervals.items[i].start, 1};
        struct ww_idle_change busy = {ww_cpu_track_end(cpu, i), -1};
        if (cpu->intervals.items[i].state == WW_CPU_IDLE &&
            !(WW_VEC_PUSH(&sums->changes, idle) && WW_VEC_PUSH(&sums->changes, busy)))
            return false;
    }
    return true;
}

static bool make_sums(struct ww_idle_sums *sums, const struct ww_timeline *timeline)
{
    for (size_t i = 0; i < timeline->cpus.count; i++)
        if (!add_changes(sums, &timeline->cpus.items[i]))
            return false;
    WW_VEC_SORT(&sums->changes, by_time);
    struct ww_idle_change *changes = sums->changes.items;
    int64_t idle_cpus = 0;
    for (size_t i = 0; i < sums->changes.count; i++) {
        int64_t step = changes[i].idle_ns;
        changes[i].idle_ns =
            i ? changes[i - 1].idle_ns + idle_cpus * (changes[i].time - changes[i - 1].time) : 0;
        idle_cpus += step;
    }
    return true;
}

/* The sums are made once asking each CPU has cost about as much as making them would. */
static bool has_sums(const struct ww_timeline *timeline)
{
    enum { SEARCHES_PER_INTERVAL = 2 };
    struct ww_idle_sums *sums = timeline->idle_sums;
    if (!sums || sums->tried)
        return sums && sums->made;
    size_t intervals = 0;
    for (size_t i = 0; i < timeline->cpus.count; i++)
        intervals += timeline->cpus.items[i].intervals.count;
    sums->searches += timeline->cpus.count;
    sums->tried = sums->searches > SEARCHES_PER_INTERVAL * intervals;
    sums->made = sums->tried && make_sums(sums, timeline);
    return sums->made;
}

static int64_t idle_before(const struct ww_idle_sums *sums, int64_t time)
{
    const struct ww_idle_change instant = {time, 0};
    size_t count = WW_VEC_RANK(&sums->changes, &instant, by_time);
    if (!count)
        return 0;
    const struct ww_idle_change *last = &sums->changes.items[count - 1];
    if (count == sums->changes.count)
        return last->idle_ns;
    int64_t idle_cpus = (last[1].idle_ns - last->idle_ns) / (last[1].time - last->time);
    return last->idle_ns + idle_cpus * (time - last->time);
}

double ww_timeline_idle_cpus(const struct ww_timeline *timeline, struct ww_window window)
{
    int64_t idle = 0;
    if (window.end <= window.start)
        return 0;
    if (has_sums(timeline))
        idle = idle_before(timeline->idle_sums, window.end) -
               idle_before(timeline->idle_sums, window.start);
    else
        for (size_t i = 0; i < timeline->cpus.count; i++)
            idle += ww_cpu_track_idle(&timeline->cpus.items[i], window);
    return (double)idle / (double)ww_window_length(window);
}
