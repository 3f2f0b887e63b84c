/* In a trace that does not mark interrupts, a wake-up from one seems to come from whichever thread
 * it landed on. Those that landed on an idle CPU give it away, and tell how often that happens. */
#include "timeline/timeline.h"

enum {
    /* A thread that wakes another this many times more often than chance would is its waker. */
    BEYOND_CHANCE = 8,
    FEWEST_INTERRUPTS = 2,
};

/* A thread's waits in one state that an interrupt is known to have ended. */
struct interrupted_waits {
    int64_t count, shortest, longest;
};

struct search {
    struct ww_timeline *timeline;
    int64_t *running_ns; /* by thread; the first is the idle time of all CPUs */
    uint32_t *wakeups;   /* by waker, of the waits in hand */
};

/* Threads of one process and the two ends of a binder call have reason to wake each other. */
static bool is_doubtful(const struct ww_timeline *timeline, size_t thread,
                        const struct ww_track_interval *wait, unsigned state)
{
    ww_pager_note(timeline->pager, WW_PAGER_STEP);
    if (wait->state != state || wait->waker_kind != WW_WAKER_THREAD || !wait->inferred ||
        wait->by_packet)
        return false;
    const struct ww_process *own = ww_timeline_thread(timeline, thread)->process;
    return (!own || own != ww_timeline_thread(timeline, wait->waker)->process) &&
           !ww_track_binder_call_at(&timeline->tracks.items[thread], wait->start);
}

static bool is_chance(const struct search *search, const struct interrupted_waits *known,
                      const struct ww_thread_track *track, size_t index)
{
    const struct ww_track_interval *wait = &track->intervals.items[index];
    int64_t ns = ww_track_length(track, index);
    double expected = (double)known->count * (double)search->running_ns[wait->waker] /
                      (double)WW_MAX(search->running_ns[0], 1);
    /* A sleep that is unlike any that a timer or device has ended is not one of them. */
    bool alike =
        wait->state == WW_BLOCKED || (ns >= known->shortest / 2 && ns / 2 <= known->longest);
    return alike && search->wakeups[wait->waker] <= known->count &&
           search->wakeups[wait->waker] <= expected * BEYOND_CHANCE;
}

static void clear_thread(struct search *search, size_t thread, unsigned state)
{
    struct ww_thread_track *track = &search->timeline->tracks.items[thread];
    struct ww_track_interval *waits = track->intervals.items;
    struct interrupted_waits known = {.shortest = INT64_MAX};
    for (size_t i = 0; i < track->intervals.count; i++) {
        if (waits[i].state == state && waits[i].waker_kind == WW_WAKER_INTERRUPT)
            known = (struct interrupted_waits){known.count + 1,
                                               WW_MIN(known.shortest, ww_track_length(track, i)),
                                               WW_MAX(known.longest, ww_track_length(track, i))};
        else if (is_doubtful(search->timeline, thread, &waits[i], state))
            search->wakeups[waits[i].waker] = 0;
    }
    if (known.count < FEWEST_INTERRUPTS)
        return;
    for (size_t i = 0; i < track->intervals.count; i++)
        if (is_doubtful(search->timeline, thread, &waits[i], state))
            search->wakeups[waits[i].waker]++;
    for (size_t i = 0; i < track->intervals.count; i++) {
        if (is_doubtful(search->timeline, thread, &waits[i], state) &&
            is_chance(search, &known, track, i)) {
            waits[i].waker_kind = WW_WAKER_INTERRUPT;
            waits[i].interrupt = 0;
        }
    }
}

bool ww_timeline_clear_bystanders(struct ww_timeline *timeline)
{
    struct search search = {timeline, calloc(timeline->tracks.count, sizeof *search.running_ns),
                            calloc(timeline->tracks.count, sizeof *search.wakeups)};
    bool ok = search.running_ns && search.wakeups;
    for (size_t number = 0; ok && number < timeline->cpus.count; number++) {
        const struct ww_cpu_track *cpu = &timeline->cpus.items[number];
        for (size_t i = 0; i < cpu->intervals.count; i++)
            if (cpu->intervals.items[i].known)
                search.running_ns[cpu->intervals.items[i].thread] +=
                    ww_cpu_track_end(cpu, i) - cpu->intervals.items[i].start;
    }
    for (size_t thread = 1; ok && thread < timeline->tracks.count; thread++) {
        clear_thread(&search, thread, WW_SLEEPING);
        clear_thread(&search, thread, WW_BLOCKED);
    }
    free(search.running_ns);
    free(search.wakeups);
    return ok;
}
