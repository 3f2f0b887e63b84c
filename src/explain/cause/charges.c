/* Gives a cause to each part of a thread's time that leads to no other thread. */
#include "explain/cause/walk.h"

#include "explain/role/stretches.h"

enum {
    FEW = 16, /* intervals or requests, which are quicker to go through than to estimate */
    /* What things cost, beside a step of the walk. A new charge is later sorted and judged. */
    STEPS_PER_CHARGE = 3,
    REQUESTS_PER_STEP = 4,
    SLIVER = 4, /* one part in this many */
};

/* Finds the charge that a part adds to, or makes it. NULL without memory. */
static struct ww_charge *charge_for(struct ww_account *account, uint32_t link,
                                    const struct ww_charge *part, bool inferred)
{
    /* Waits for different reasons, or at different sites, are different causes. */
    const struct ww_wait_site *site =
        &ww_wait_detail(ww_account_timeline(account), &part->wait)->site;
    uint64_t key = ww_hash_add((uint64_t)link << 32 | (uint64_t)part->by << 5 |
                                   (uint64_t)part->cause << 1 | inferred,
                               (uint64_t)site->reason << 32 | site->call);
    if (site->stack && part->cause != WW_CAUSE_IO && !part->wait.call)
        key = ww_hash_add(key, ww_place_of(account->waits, part->wait.detail));
    if (part->lost_packets)
        key = ww_hash_add(key, WW_CAUSE_REPLY);
    if (part->cause == WW_CAUSE_UNKNOWN)
        key = ww_hash_add(key, part->state * 2U + part->wait.open);
    uint64_t number = ww_map_get(&account->charge_numbers, key);
    if (number)
        return &account->charges.items[number - 1];
    if (!WW_VEC_PUSH(&account->charges, *part) ||
        !ww_map_put(&account->charge_numbers, key, account->charges.count))
        return NULL;
    struct ww_charge *made = &account->charges.items[account->charges.count - 1];
    made->link = link;
    made->id = (uint32_t)account->charges.count;
    made->inferred = inferred;
    made->byte_ns = made->own_byte_ns = 0;
    account->steps += STEPS_PER_CHARGE;
    return made;
}

uint32_t ww_charge_part(struct ww_account *account, const struct ww_visit *visit,
                        struct ww_window window, const struct ww_charge *part)
{
    if (ww_window_length(window) <= 0)
        return 0;
    int64_t ns = visit->weight ? visit->weight : ww_window_length(window);
    double scale = visit->weight ? (double)ns : 1;
    struct ww_charge *sum =
        charge_for(account, visit->link, part, part->inferred || visit->inferred || visit->weight);
    if (!sum) {
        account->failed = true;
        return 0;
    }
    if (account->on_part) {
        struct ww_charge told = *part;
        told.link = sum->link;
        told.id = sum->id;
        told.inferred = sum->inferred;
        account->on_part(account->context, &told, window);
    }
    sum->ns += ns;
    sum->byte_ns += scale * part->byte_ns;
    sum->own_byte_ns += scale * part->own_byte_ns;
    if (ns >= sum->longest) {
        sum->longest = ns;
        sum->longest_start = window.start;
        sum->wait = part->wait;
        sum->interrupt = part->interrupt;
        sum->cgroup = part->cgroup;
        sum->cpu = part->cpu;
        sum->state = part->state;
    }
    return sum->id;
}

void ww_charge_unknown(struct ww_account *account, const struct ww_visit *visit,
                       struct ww_window window)
{
    ww_charge_part(
        account, visit, window,
        &(struct ww_charge){.cause = WW_CAUSE_UNKNOWN, .cpu = WW_NO_CPU, .state = WW_UNKNOWN});
}

void ww_charge_running(struct ww_account *account, const struct ww_visit *visit,
                       struct ww_window window, const struct ww_track_interval *interval)
{
    const struct ww_thread_track *track =
        &ww_account_timeline(account)->tracks.items[account->links.items[visit->link].thread];
    struct ww_charge part = {.cause = interval->state == WW_RUNNING ? WW_CAUSE_RUNNING
                                                                    : WW_CAUSE_INTERRUPT,
                             .cpu = interval->cpu == WW_TRACK_NO_CPU ? WW_NO_CPU : interval->cpu,
                             .state = interval->state};
    uint32_t id = ww_charge_part(account, visit, window, &part);
    if (!id || !track->extras || interval->state != WW_RUNNING)
        return;
    /* A timer's interrupt takes the sample, so it lies just past the running that it saw. */
    size_t index = (size_t)(interval - track->intervals.items);
    if (window.end == ww_track_end(track, index) && index + 1 < track->intervals.count &&
        interval[1].state == WW_INTERRUPTED)
        window.end = ww_track_end(track, index + 1);
    struct ww_index_range samples = ww_track_samples(track, window);
    for (size_t i = samples.first; i < samples.after; i++) {
        struct ww_sample sample = track->extras->samples.items[i];
        account->failed |=
            !WW_VEC_PUSH(&account->samples,
                         (struct ww_charged_sample){sample.time, sample.stack, id, visit->number});
    }
}

static inline void charge_unseen_holder(struct ww_account *account, const struct ww_visit *visit,
                                        struct ww_window window,
                                        const struct ww_track_interval *queued)
{
    if (ww_window_length(window) > 0)
        ww_charge_part(account, visit, window,
                       &(struct ww_charge){
                           .cause = WW_CAUSE_UNKNOWN, .cpu = WW_NO_CPU, .state = queued->state});
}

/* Most parts of a busy CPU's time only add to a charge that is there. False if this is no such. */
static inline bool add_to_holding(struct ww_account *account, const struct ww_visit *visit,
                                  uint32_t holder, const struct ww_track_interval *queued,
                                  struct ww_window held)
{
    uint32_t id = account->scratch.items[holder].holding;
    int64_t ns = ww_window_length(held);
    if (!id || id > account->charges.count || visit->weight || account->on_part)
        return false;
    struct ww_charge *sum = &account->charges.items[id - 1];
    if (sum->cause != WW_CAUSE_CPU || sum->by != holder || sum->link != visit->link ||
        sum->inferred != (queued->inferred || visit->inferred) || ns <= 0)
        return false;
    sum->ns += ns;
    if (ns >= sum->longest) {
        sum->longest = ns;
        sum->longest_start = held.start;
        sum->cpu = queued->cpu;
        sum->state = queued->state;
    }
    return true;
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

static void charge_holder(struct ww_account *account, const struct ww_visit *visit,
                          struct ww_window held, const struct ww_track_interval *queued,
                          uint32_t holder)
{
    bool may_free_memory = ww_timeline_thread(ww_account_timeline(account), holder)->in_kernel;
    if (may_free_memory && charge_shortage(account, visit, held, holder))
        return;
    uint32_t id =
        ww_charge_part(account, visit, held,
                       &(struct ww_charge){.cause = holder ? WW_CAUSE_CPU : WW_CAUSE_IDLE_CPU,
                                           .by = holder,
                                           .inferred = queued->inferred,
                                           .cpu = queued->cpu,
                                           .state = queued->state});
    account->scratch.items[holder].holding = may_free_memory ? 0 : id;
}

/* `range` has the CPU's intervals in the window. */
static void charge_each_holder(struct ww_account *account, const struct ww_visit *visit,
                               struct ww_window window, const struct ww_track_interval *queued,
                               const struct ww_cpu_track *cpu, struct ww_index_range range)
{
    if (range.first < range.after) {
        int64_t end = WW_MIN(window.end, ww_cpu_track_end(cpu, range.after - 1));
        charge_unseen_holder(account, visit, (struct ww_window){end, window.end}, queued);
        window.end = end;
    }
    for (size_t at = range.after; at-- > range.first;) {
        struct ww_cpu_track_interval holder = cpu->intervals.items[at];
        struct ww_window held = {WW_MAX(window.start, holder.start), window.end};
        ww_pager_note(cpu->pager, WW_PAGER_STEP);
        window.end = held.start;
        if (!holder.known)
            charge_unseen_holder(account, visit, held, queued);
        else if (!add_to_holding(account, visit, holder.thread, queued, held))
            charge_holder(account, visit, held, queued, holder.thread);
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

/* The part of a window that follows the cgroup's last throttle on a CPU. */
static struct ww_window after_throttles(const struct ww_timeline *timeline,
                                        const struct ww_cpu_track *cpu, const char *cgroup,
                                        struct ww_window window)
{
    struct ww_index_range range = ww_cpu_track_throttles(cpu, window);
    for (size_t i = range.first; i < range.after; i++) {
        struct ww_window held = held_by(timeline, &cpu->throttles.items[i], cgroup, window);
        window.start = ww_window_length(held) ? held.end : window.start;
    }
    return window;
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
        charge_holders(account, visit, window, &placed, cpu);
        return;
    }
    struct ww_window rest = after_throttles(timeline, cpu, own, window);
    charge_throttles(account, visit, rest, &placed, own, cpu,
                     witness_of_throttling(timeline, cpu, own, rest));
    if (rest.start > window.start)
        charge_throttles(account, visit, (struct ww_window){window.start, rest.start}, &placed, own,
                         cpu, cpu);
}

/* Finds the thread outside the chain that kept the disk busiest. The kernel's threads work for
 * others: they are never behind a mechanism, and otherwise only where no program's thread is. */
static void blame_disk(struct ww_account *account, struct ww_window window,
                       const struct ww_track_interval *wait, enum ww_mechanism mechanism,
                       struct ww_charge *part)
{
    enum { FEW_BLOCKS = 128 << 10 }; /* in bytes */
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_disk_request *requests = timeline->disk_requests.items;
    struct ww_index_range range = ww_timeline_disk_requests(timeline, window);
    size_t count = range.after - range.first;
    size_t stride = ww_take_steps(account, count / REQUESTS_PER_STEP) ? 1 : count / FEW / FEW + 1;
    struct {
        uint32_t thread;
        double byte_ns;
    } busiest[2] = {0};      /* of programs, and of the kernel */
    int64_t flushing_ns = 0; /* or discarding */
    part->inferred |= stride > 1;
    for (size_t i = range.first; i < range.after; i += stride) {
        const struct ww_disk_request *request = &requests[i];
        struct ww_thread_scratch *issuer = &account->scratch.items[request->thread];
        int64_t ns = ww_window_overlap(window, request->start, request->end);
        double byte_ns = (double)stride * (double)request->bytes * (double)ns;
        if (wait->has_device && wait->device != request->device)
            continue;
        flushing_ns = request->bytes ? flushing_ns : WW_MAX(flushing_ns, ns);
        if (!request->thread || (ww_mechanism_is_of_dirty_pages(mechanism) && !request->writes))
            continue;
        *(issuer->link ? &part->own_byte_ns : &issuer->byte_ns) += byte_ns;
        bool in_kernel = ww_profile_of(account->waits, request->thread)->in_kernel;
        if (issuer->byte_ns > busiest[in_kernel].byte_ns) {
            busiest[in_kernel].byte_ns = issuer->byte_ns;
            busiest[in_kernel].thread = request->thread;
        }
    }
    /* A program with a sliver of the disk is not what the kernel's threads wrote for. */
    bool in_kernel = busiest[1].byte_ns > busiest[0].byte_ns * SLIVER;
    /* A few blocks that are the journal's, fewer than those, or beside a flush, are victims too. */
    int64_t length = ww_window_length(window);
    bool is_bystander = (busiest[1].byte_ns > busiest[0].byte_ns || flushing_ns > length / 2) &&
                        busiest[in_kernel].byte_ns < FEW_BLOCKS * (double)length;
    if (!is_bystander && (!mechanism || (!in_kernel && busiest[0].byte_ns > part->own_byte_ns))) {
        part->byte_ns = busiest[in_kernel].byte_ns;
        part->by = busiest[in_kernel].thread;
    } else if (busiest[is_bystander ? in_kernel : 1].byte_ns > part->own_byte_ns) {
        part->own_byte_ns = 0;
    }
    for (size_t i = range.first; i < range.after; i += stride)
        account->scratch.items[requests[i].thread].byte_ns = 0;
}

static enum ww_cause cause_of(struct ww_waits *waits, const struct ww_wait *wait, bool *inferred)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_track_interval *ending = ww_wait_ending(timeline, wait);
    bool rests_on_timer =
        wait->kind == WW_KIND_TIMER ||
        (wait->kind == WW_KIND_SPAN && ww_evidence_of(waits, wait) == WW_RULE_TIMER);
    if (wait->kind == WW_KIND_CALL || wait->turn)
        return WW_CAUSE_REPLY;
    if (wait->kind == WW_KIND_DISK || ending->waker_kind == WW_WAKER_IO)
        return WW_CAUSE_IO;
    if (ending->waker_kind == WW_WAKER_TIMER || (ending->flags & WW_WAIT_FOR_TIMER))
        return WW_CAUSE_TIMER;
    if (ending->waker_kind != WW_WAKER_INTERRUPT)
        return rests_on_timer ? WW_CAUSE_TIMER : WW_CAUSE_UNKNOWN;
    if (ending->interrupt)
        return WW_CAUSE_INTERRUPT;
    /* It was some interrupt, and the trace does not say which. */
    const struct ww_wait_site *site = &ww_wait_detail(timeline, wait)->site;
    if (ending->state == WW_BLOCKED &&
        ((ending->flags & WW_WAIT_NOT_FOR_IO) || (timeline->facts.recorded & WW_RECORDED_IO)))
        return WW_CAUSE_INTERRUPT;
    /* On a phone, most uninterruptible waits are a driver's. */
    if (ending->state == WW_BLOCKED ? ww_facts_are_androids(&timeline->facts) : !rests_on_timer)
        return WW_CAUSE_INTERRUPT;
    if (site->reason && timeline->facts.higher_priority_wins)
        return WW_CAUSE_INTERRUPT;
    *inferred = true;
    return ending->state == WW_BLOCKED ? WW_CAUSE_IO : WW_CAUSE_TIMER;
}

/* The kernel hands the end of some IO to a worker. Until then the worker idles, and whatever wakes
 * it, the wait that led here was for the disk. */
static bool stands_in_for_disk(const struct ww_account *account, const struct ww_visit *visit,
                               const struct ww_wait *wait)
{
    return visit->link && account->links.items[visit->link].wait.kind == WW_KIND_DISK &&
           !ww_kind_holds_up(wait->kind) && ww_profile_of(account->waits, wait->thread)->in_kernel;
}

void ww_charge_wait(struct ww_account *account, const struct ww_visit *visit,
                    struct ww_window window, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_track_interval *ending = ww_wait_ending(timeline, wait);
    if (ww_window_length(window) <= 0)
        return;
    struct ww_charge part = {.wait = *wait,
                             .cpu = WW_NO_CPU,
                             .state = wait->call         ? WW_SLEEPING
                                      : wait->is_stretch ? WW_BLOCKED
                                                         : ending->state};
    part.cause = stands_in_for_disk(account, visit, wait) ? WW_CAUSE_IO
                 : wait->rule == WW_RULE_HELD_BACK
                     ? WW_CAUSE_TIMER
                     : (uint8_t)cause_of(account->waits, wait, &part.inferred);
    enum ww_mechanism mechanism = ww_mechanism_of(account->waits, wait);
    uint32_t holder = mechanism ? ww_wait_detail(timeline, wait)->site.holder : 0;
    if (mechanism && ww_mechanisms[mechanism].link >= WW_PRESSES) {
        part.cause = ww_mechanisms[mechanism].link == WW_IMPOSES ? WW_CAUSE_THROTTLED : WW_CAUSE_IO;
        part.inferred = false;
    }
    /* The tries before the last one timed out. */
    if (part.cause == WW_CAUSE_UNKNOWN && !wait->call && ending->start > window.start &&
        wait->first != wait->last) {
        part.cause = WW_CAUSE_TIMER;
        part.inferred = true;
    }
    if (part.cause == WW_CAUSE_INTERRUPT)
        part.interrupt = ending->interrupt;
    else if (part.cause == WW_CAUSE_IO &&
             (!mechanism || ww_mechanism_is_of_dirty_pages(mechanism) ||
              ww_mechanism_queues_for_disk(mechanism)))
        blame_disk(account, window, ending, mechanism, &part);
    part.by = holder ? holder : part.by;
    ww_charge_part(account, visit, window, &part);
}
