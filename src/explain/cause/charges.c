/* Gives a cause to each part of a thread's time that leads to no other thread. */
#include "explain/cause/walk.h"

enum {
    FEW = 16, /* requests, which are quicker to go through than to estimate */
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

bool ww_stands_in_for_disk(const struct ww_account *account, const struct ww_visit *visit,
                           const struct ww_wait *wait)
{
    enum { MOST_WORKERS = 4 };
    uint32_t link = visit->link;
    for (int i = 0; i < MOST_WORKERS && link && !ww_kind_holds_up(wait->kind) &&
                    ww_profile_of(account->waits, wait->thread)->in_kernel;
         i++, link = account->links.items[link].parent) {
        wait = &account->links.items[link].wait;
        if (wait->kind == WW_KIND_DISK)
            return true;
    }
    return false;
}

void ww_charge_wait(struct ww_account *account, const struct ww_visit *visit,
                    struct ww_window window, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    const struct ww_track_interval *ending = ww_wait_ending(timeline, wait);
    if (ww_window_length(window) <= 0)
        return;
    struct ww_charge part = {.wait = *wait,
                             .inferred = wait->is_sampled,
                             .cpu = WW_NO_CPU,
                             .state = wait->call         ? WW_SLEEPING
                                      : wait->is_stretch ? WW_BLOCKED
                                                         : ending->state};
    part.cause = ww_stands_in_for_disk(account, visit, wait) ? WW_CAUSE_IO
                 : wait->rule == WW_RULE_HELD_BACK
                     ? WW_CAUSE_TIMER
                     : (uint8_t)cause_of(account->waits, wait, &part.inferred);
    enum ww_mechanism mechanism = ww_mechanism_of(account->waits, wait);
    uint32_t holder = mechanism ? ww_wait_detail(timeline, wait)->site.holder : 0;
    if (mechanism && ww_mechanisms[mechanism].link >= WW_PRESSES) {
        part.cause = ww_mechanisms[mechanism].link == WW_IMPOSES ? WW_CAUSE_THROTTLED : WW_CAUSE_IO;
        part.inferred = false;
    }
    /* The tries before the last one timed out. A wait for a lock is its holder's all the same. */
    if (part.cause == WW_CAUSE_UNKNOWN && !wait->call && ending->start > window.start &&
        wait->first != wait->last &&
        !ww_locking_function(&account->waits->stacks, ww_wait_detail(timeline, wait)->site.stack)) {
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
