/* Gives a cause to each part of a wait for a CPU: whoever had it, or a cgroup's quota. */
#include "explain/cause/walk.h"

#include "explain/role/stretches.h"

enum { FEW = 16 }; /* intervals, which are quicker to go through than to estimate */

static inline void charge_unseen_holder(struct ww_account *account, const struct ww_visit *visit,
                                        struct ww_window window,
                                        const struct ww_track_interval *queued)
{
    if (ww_window_length(window) > 0)
        ww_charge_part(account, visit, window,
                       &(struct ww_charge){
                           .cause = WW_CAUSE_UNKNOWN, .cpu = WW_NO_CPU, .state = queued->state});
}

/* Whoever queues behind a kernel thread that frees memory waits for that memory. False if the
 * holder of the CPU did no such thing. */
static bool charge_shortage(struct ww_account *account, const struct ww_visit *visit,
                            struct ww_window held, uint32_t holder)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    struct ww_wait work;
    if (ww_window_length(held) <= 0 ||
        !ww_find_stretch(account->waits, holder, held.end - 1, &work) ||
        !ww_frees_memory_for_others(account->waits, &work))
        return false;
    work.is_stretch = false;
    ww_charge_part(account, visit, held,
                   &(struct ww_charge){.cause = WW_CAUSE_IO,
                                       .wait = work,
                                       .by = ww_wait_detail(timeline, &work)->site.holder,
                                       .cpu = WW_NO_CPU,
                                       .state = WW_BLOCKED});
    return true;
}

/* Returns the id of the charge to which the holder's other parts of the window add, or 0. */
static uint32_t charge_holder(struct ww_account *account, const struct ww_visit *visit,
                              struct ww_window held, const struct ww_track_interval *queued,
                              uint32_t holder)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_track_extras *extras = ww_track_of(timeline, holder)->extras;
    bool may_free_memory =
        extras && extras->stretches.count && ww_timeline_thread(timeline, holder)->in_kernel;
    if (may_free_memory && charge_shortage(account, visit, held, holder))
        return 0;
    uint32_t id =
        ww_charge_part(account, visit, held,
                       &(struct ww_charge){.cause = holder ? WW_CAUSE_CPU : WW_CAUSE_IDLE_CPU,
                                           .by = holder,
                                           .inferred = queued->inferred,
                                           .cpu = queued->cpu,
                                           .state = queued->state});
    return may_free_memory || visit->weight || account->on_part ? 0 : id;
}

/* `range` has the CPU's intervals in the window. Most only add to their holder's charge. */
static void charge_each_holder(struct ww_account *account, const struct ww_visit *visit,
                               struct ww_window window, const struct ww_track_interval *queued,
                               const struct ww_cpu_track *cpu, struct ww_index_range range)
{
    if (range.first < range.after) {
        int64_t end = WW_MIN(window.end, ww_cpu_track_end(cpu, range.after - 1));
        charge_unseen_holder(account, visit, (struct ww_window){end, window.end}, queued);
        window.end = end;
    }
    const struct ww_cpu_track_interval *intervals = cpu->intervals.items;
    struct ww_thread_scratch *scratch = account->scratch.items;
    struct ww_pager *pager = cpu->pager;
    const uint64_t number = ++account->queue_count;
    for (size_t at = range.after; at-- > range.first;) {
        struct ww_cpu_track_interval interval = intervals[at];
        struct ww_window held = {WW_MAX(window.start, interval.start), window.end};
        struct ww_thread_scratch *holder = &scratch[interval.thread];
        ww_pager_note(pager, WW_PAGER_STEP);
        window.end = held.start;
        if (WW_UNLIKELY(!interval.known)) {
            charge_unseen_holder(account, visit, held, queued);
        } else if (WW_UNLIKELY(holder->queue != number)) {
            holder->holding = charge_holder(account, visit, held, queued, interval.thread);
            holder->queue = holder->holding ? number : 0;
        } else {
            struct ww_charge *sum = &account->charges.items[holder->holding - 1];
            sum->ns += held.end - held.start;
            if (WW_UNLIKELY(held.end - held.start >= sum->longest)) {
                sum->longest = held.end - held.start;
                sum->longest_start = held.start;
                sum->cpu = queued->cpu;
                sum->state = queued->state;
            }
        }
    }
    charge_unseen_holder(account, visit, window, queued);
}

/* Charges a window to whatever held the CPU. */
static void charge_holders(struct ww_account *account, const struct ww_visit *visit,
                           struct ww_window window, const struct ww_track_interval *queued,
                           const struct ww_cpu_track *cpu)
{
    struct ww_index_range range = ww_cpu_track_range(cpu, window);
    size_t count = range.after - range.first;
    if (count <= FEW || ww_take_steps(account, count)) {
        charge_each_holder(account, visit, window, queued, cpu, range);
        return;
    }
    struct ww_visit estimate = *visit;
    for (uint32_t parts = ww_count_instants(account, window); parts; parts--) {
        struct ww_window instant = ww_choose_instant(&window, parts, &estimate.weight);
        charge_each_holder(account, &estimate, instant, queued, cpu,
                           ww_cpu_track_range(cpu, instant));
    }
}

/* A preempted thread that next ran elsewhere was in one of two queues, and the trace does not say
 * when it moved. An idle CPU would have run it, so it is taken to have been on the busier one. */
static unsigned likelier_cpu(const struct ww_timeline *timeline, struct ww_window window,
                             const struct ww_track_interval *queued)
{
    unsigned left = queued[-1].cpu;
    return left < timeline->cpus.count && queued->cpu < timeline->cpus.count &&
                   ww_cpu_track_idle(&timeline->cpus.items[left], window) <
                       ww_cpu_track_idle(&timeline->cpus.items[queued->cpu], window)
               ? left
               : queued->cpu;
}

/* The part of a window in which a throttle held a cgroup. It may be empty. */
static struct ww_window held_by(const struct ww_timeline *timeline,
                                const struct ww_throttle *throttle, const char *cgroup,
                                struct ww_window window)
{
    struct ww_window held = ww_window_cut(window, throttle->start, throttle->end);
    return ww_window_length(held) > 0 &&
                   ww_cgroup_is_within(cgroup,
                                       ww_cgroup_path(&timeline->tables->objects, throttle->cgroup))
               ? held
               : (struct ww_window){0, 0};
}

static int64_t throttled_ns(const struct ww_timeline *timeline, const struct ww_cpu_track *cpu,
                            const char *cgroup, struct ww_window window)
{
    int64_t ns = 0;
    struct ww_index_range range = ww_cpu_track_throttles(cpu, window);
    for (size_t i = range.first; i < range.after; i++)
        ns += ww_window_length(held_by(timeline, &cpu->throttles.items[i], cgroup, window));
    return ns;
}

/* The CPU whose throttles stand for those of `cpu`, which has none in the window. No event tells of
 * a thread that is throttled as the balancer pulls it to an idle CPU, or of a CPU that gets no
 * share of the next period. All CPUs draw on one quota, so the others show it. */
static const struct ww_cpu_track *witness_of_throttling(const struct ww_timeline *timeline,
                                                        const struct ww_cpu_track *cpu,
                                                        const char *cgroup, struct ww_window window)
{
    enum { SHORTEST_PERIOD_NS = 1000000 }; /* the kernel's limit for cpu.max */
    int64_t half = ww_window_length(window) / 2;
    if (ww_window_length(window) < SHORTEST_PERIOD_NS || ww_cpu_track_idle(cpu, window) <= half)
        return cpu;
    for (size_t i = 0; i < timeline->cpus.count; i++)
        if (throttled_ns(timeline, &timeline->cpus.items[i], cgroup, window) > half)
            return &timeline->cpus.items[i];
    return cpu;
}

/* The cgroup's last throttle on a CPU in the window, or NULL. */
static const struct ww_throttle *last_throttle(const struct ww_timeline *timeline,
                                               const struct ww_cpu_track *cpu, const char *cgroup,
                                               struct ww_window window)
{
    struct ww_index_range range = ww_cpu_track_throttles(cpu, window);
    for (size_t i = range.after; i-- > range.first;)
        if (ww_window_length(held_by(timeline, &cpu->throttles.items[i], cgroup, window)))
            return &cpu->throttles.items[i];
    return NULL;
}

/* A cgroup that overran its quota, as in a long system call, pays that off over further periods, of
 * which no event tells. `rest` is the wait that follows the throttle. */
static bool pays_off_debt(const struct ww_timeline *timeline, const struct ww_cpu_track *cpu,
                          const struct ww_throttle *throttle, struct ww_window rest)
{
    int64_t period = ww_cgroup_at(&timeline->tables->objects, throttle->cgroup)->period_ns;
    return period > 0 && ww_window_length(rest) >= period &&
           ww_cpu_track_idle(cpu, rest) > ww_window_length(rest) / 2;
}

/* Charges a window in the queue of `cpu` to the throttles of `witness`, and the rest to holders. */
static void charge_throttles(struct ww_account *account, const struct ww_visit *visit,
                             struct ww_window window, const struct ww_track_interval *queued,
                             const char *cgroup, const struct ww_cpu_track *cpu,
                             const struct ww_cpu_track *witness)
{
    struct ww_index_range range = ww_cpu_track_throttles(witness, window);
    for (size_t i = range.after; i-- > range.first;) {
        const struct ww_throttle *throttle = &witness->throttles.items[i];
        struct ww_window held = held_by(ww_account_timeline(account), throttle, cgroup, window);
        if (!ww_window_length(held))
            continue;
        charge_holders(account, visit, (struct ww_window){held.end, window.end}, queued, cpu);
        ww_charge_part(account, visit, held,
                       &(struct ww_charge){.cause = WW_CAUSE_THROTTLED,
                                           .cgroup = throttle->cgroup,
                                           .inferred = witness != cpu,
                                           .cpu = queued->cpu,
                                           .state = queued->state});
        window.end = held.start;
    }
    charge_holders(account, visit, window, queued, cpu);
}

/* The same for a trace that does not record throttles. */
static void charge_quota_stops(struct ww_account *account, const struct ww_visit *visit,
                               struct ww_window window, const struct ww_track_interval *queued,
                               const struct ww_cpu_track *cpu)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    struct ww_index_range range =
        ww_timeline_quota_stops(timeline, account->links.items[visit->link].thread, window);
    for (size_t i = range.after; i-- > range.first;) {
        const struct ww_quota_stop *stop = &timeline->quota_stops.items[i];
        struct ww_window held = ww_window_cut(window, stop->start, stop->end);
        charge_holders(account, visit, (struct ww_window){held.end, window.end}, queued, cpu);
        ww_charge_part(account, visit, held,
                       &(struct ww_charge){.cause = WW_CAUSE_THROTTLED,
                                           .inferred = true,
                                           .cpu = queued->cpu,
                                           .state = queued->state});
        window.end = held.start;
    }
    charge_holders(account, visit, window, queued, cpu);
}

void ww_charge_queueing(struct ww_account *account, const struct ww_visit *visit,
                        struct ww_window window, const struct ww_track_interval *queued)
{
    static const struct ww_cpu_track nowhere;
    const struct ww_timeline *timeline = ww_account_timeline(account);
    struct ww_track_interval placed = *queued;
    if (queued->inferred)
        placed.cpu = likelier_cpu(timeline, window, queued) & WW_TRACK_NO_CPU;
    const struct ww_objects *objects = &timeline->tables->objects;
    const struct ww_cpu_track *cpu =
        placed.cpu < timeline->cpus.count ? &timeline->cpus.items[placed.cpu] : &nowhere;
    const char *own = ww_cgroup_path(
        objects, ww_timeline_thread(timeline, account->links.items[visit->link].thread)->cgroup);
    if (!own) {
        if (timeline->quota_stops.count &&
            !ww_facts_is_real_time(&timeline->facts, queued->priority))
            charge_quota_stops(account, visit, window, &placed, cpu);
        else
            charge_holders(account, visit, window, &placed, cpu);
        return;
    }
    const struct ww_throttle *last = last_throttle(timeline, cpu, own, window);
    struct ww_window rest = {last ? WW_MIN(last->end, window.end) : window.start, window.end};
    if (last && pays_off_debt(timeline, cpu, last, rest))
        ww_charge_part(account, visit, rest,
                       &(struct ww_charge){.cause = WW_CAUSE_THROTTLED,
                                           .cgroup = last->cgroup,
                                           .inferred = true,
                                           .cpu = placed.cpu,
                                           .state = placed.state});
    else
        charge_throttles(account, visit, rest, &placed, own, cpu,
                         witness_of_throttling(timeline, cpu, own, rest));
    if (last)
        charge_throttles(account, visit, (struct ww_window){window.start, rest.start}, &placed, own,
                         cpu, cpu);
}
